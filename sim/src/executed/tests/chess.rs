//! Stock matmul kernels that Chess compiled for AIE2, called out of their object files.

use designs::Dtype;
use half::bf16;
use isa::Generation::Aie2;
use isa::Operand;
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::rig::{Rig, oracle};
use crate::seam::{Bus, Core};

/// The stack, then the bytes for the rounding and saturation modes, which are zero.
const MODES: usize = 0x3F0;
const BUFFERS: usize = 0x400;

/// The vector kernel's code, linked at address 0.
fn link(file: &[u8]) -> Vec<u8> {
    let file = object::File::parse(file).unwrap();
    let is_kernel = |name: &str| name.starts_with("matmul") && !name.contains("scalar");
    let kernel = file
        .symbols()
        .find(|it| it.name().is_ok_and(is_kernel))
        .unwrap();
    let section = file
        .section_by_index(kernel.section_index().unwrap())
        .unwrap();
    let mut code = section.data().unwrap().to_vec();
    for (at, relocation) in section.relocations() {
        let RelocationTarget::Symbol(symbol) = relocation.target() else {
            panic!("{relocation:?}");
        };
        let symbol = file.symbol_by_index(symbol).unwrap();
        let value = if symbol.is_undefined() {
            u64::from(Bus::OWN_ADDRESS) + MODES as u64
        } else {
            symbol.address()
        };
        relocate(
            &mut code[at as usize..],
            (value as i64 + relocation.addend()) as u32,
        );
    }
    code
}

/// Finds by trial where the bundle's long slot keeps its immediate, and puts `value` there.
fn relocate(code: &mut [u8], value: u32) {
    let before = isa::decode(Aie2, code).unwrap();
    let mut wanted = before.instructions.clone();
    let long = wanted
        .iter_mut()
        .find(|it| it.slot == isa::Slot::Long)
        .unwrap();
    *long.operands.last_mut().unwrap() = Operand::Immediate(value as i32);
    let value = u128::from(value);
    let field = match long.mnemonic {
        "movxm" => value & 0xFFF | value >> 12 << 19,
        _ => value,
    };
    let mut bytes = [0; 16];
    bytes[..before.size].copy_from_slice(&code[..before.size]);
    let patched = (0..96)
        .map(|shift| (u128::from_le_bytes(bytes) | field << shift).to_le_bytes())
        .find(|bytes| isa::decode(Aie2, bytes).is_ok_and(|it| it.instructions == wanted));
    code[..before.size].copy_from_slice(&patched.unwrap()[..before.size]);
}

/// A matrix as micro-tiles.
fn tiled(
    dtype: Dtype,
    [rows, columns]: [usize; 2],
    [r, c]: [usize; 2],
    value: impl Fn(usize, usize) -> i64,
) -> Vec<u8> {
    let element = |index: usize| {
        let (tile, within) = (index / (r * c), index % (r * c));
        let value = value(
            tile / (columns / c) * r + within / c,
            tile % (columns / c) * c + within % c,
        );
        let bits = match dtype {
            Dtype::Bf16 => bf16::from_f32(value as f32).to_bits().into(),
            _ => value,
        };
        bits.to_le_bytes().into_iter().take(dtype.bytes())
    };
    (0..rows * columns).flat_map(element).collect()
}

#[test]
#[ignore = "needs compiled kernels in NPU_MATMUL_ORACLES"]
fn kernels_from_chess_add_the_exact_product() {
    let paths = ["aie2-kernels-row-major", "aie2-kernels-column-major"]
        .map(oracle)
        .concat();
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    for path in paths {
        // Such as mm_b_col_maj_80x88x96_i8_i16.
        let name = path.file_stem().unwrap().to_str().unwrap();
        let [_, _, order, _, shape, dtype_in, dtype_out] = name.split('_').collect::<Vec<_>>()[..]
        else {
            panic!("{name}");
        };
        let [dtype_in, dtype_out]: [Dtype; 2] = [dtype_in, dtype_out].map(|it| it.parse().unwrap());
        let shape: Vec<usize> = shape.split('x').map(|size| size.parse().unwrap()).collect();
        let (m, k, n) = (shape[0], shape[1], shape[2]);
        let (s, t, limit) = match dtype_in {
            Dtype::I8 => (8, 8, 127),
            Dtype::I16 => (4, 4, 32767),
            _ => (8, 4, 1),
        };
        let mut values = |count| -> Vec<i64> {
            (0..count)
                .map(|_| random.random_range(-limit..=limit))
                .collect()
        };
        let (a, b, c) = (values(m * k), values(k * n), values(m * n));
        let sum = |row, column| {
            c[row * n + column]
                + (0..k)
                    .map(|i| a[row * k + i] * b[i * n + column])
                    .sum::<i64>()
        };
        let buffers = [
            tiled(dtype_in, [m, k], [4, s], |row, column| a[row * k + column]),
            match order {
                "row" => tiled(dtype_in, [k, n], [s, t], |row, column| b[row * n + column]),
                _ => tiled(dtype_in, [n, k], [t, s], |column, row| b[row * n + column]),
            },
            tiled(dtype_out, [m, n], [4, t], |row, column| c[row * n + column]),
        ];
        let mut code = link(&std::fs::read(&path).unwrap());
        let end = code.len() as u32;
        code.extend(isa::assemble(Aie2, "done").unwrap());
        let counters = [true, false].map(|optimise| {
            let mut rig = Rig::with_bytes(Aie2, &code, optimise);
            rig.set("sp", Bus::OWN_ADDRESS).set("lr", end);
            let mut at = BUFFERS;
            for (pointer, buffer) in ["p0", "p1", "p2"].into_iter().zip(&buffers) {
                rig.set(pointer, Bus::OWN_ADDRESS + at as u32)
                    .write(at, buffer);
                at += buffer.len();
            }
            let result: Vec<u8> = rig.run().read(at - buffers[2].len(), buffers[2].len());
            assert!(result == tiled(dtype_out, [m, n], [4, t], sum), "{name}");
            rig.core.take_counters()
        });
        assert_eq!((counters[0].calls, counters[0]), (1, counters[1]), "{name}");
    }
}
