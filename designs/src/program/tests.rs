use proptest::prelude::*;

use super::*;
use crate::bytes::to_words;
use crate::{Dtype, Rounding, Shape};

const CORE: Tile = Tile::new(0, 2);

fn load(tile: Tile, register: Register, bytes: &[u8]) -> Operation {
    let (address, data) = (register.address(tile), to_words(bytes));
    Operation::BlockWrite { address, data }
}

fn program(target: Target, text: &str, data: &[u8]) -> Program {
    let code = isa::assemble(target.cores(), text).unwrap();
    let operations = [
        load(CORE, Register::Program(0), &code),
        load(CORE, Register::Memory(0x100), data),
    ];
    Program::loaded_by(operations.iter(), target).remove(0)
}

fn types(target: Target, text: &str) -> (Option<Dtype>, Option<Dtype>) {
    let arithmetic = program(target, text, &[]).arithmetic();
    (arithmetic.dtype_in, arithmetic.dtype_out)
}

#[test]
fn cores_with_the_same_bytes_share_a_program() {
    let tiles = [2, 3, 4].map(|row| Tile::new(0, row));
    let operations = [
        load(tiles[0], Register::Program(0), &[1; 8]),
        load(tiles[1], Register::Program(0), &[2; 4]),
        load(tiles[2], Register::Program(0), &[1; 8]),
        load(Tile::new(0, 5), Register::Memory(0), &[1; 8]),
    ];
    let programs = Program::loaded_by(operations.iter(), Target::Npu1);
    let found: Vec<_> = programs
        .iter()
        .map(|it| (&it.cores[..], it.size()))
        .collect();
    assert_eq!(found, [(&[tiles[0], tiles[2]][..], 8), (&[tiles[1]], 4)]);
}

#[test]
fn a_word_is_followed_into_a_call_and_through_the_stack() {
    let text = "movxm sp, #0x70000
                jl #kernel
                mova r0, #776
                nop 4
                done
        kernel: padda [sp], #32
                st r0, [sp, #-4]
                lda r1, [sp, #-4]; movx r0, #0
                nop 6
                vmac cm0, cm0, x0, x1, r1
                nop 4
                vst.srs.s16.s32 bml0, s0, [p2]
                ret lr
                nop 5";
    let expected = Arithmetic {
        dtype_in: Some(Dtype::I8),
        dtype_out: Some(Dtype::I16),
        micro_tile: Some(Shape::new(4, 8, 8)),
        ..Arithmetic::default()
    };
    assert_eq!(program(Target::Npu1, text, &[]).arithmetic(), expected);
}

#[test]
fn a_register_keeps_its_value_until_a_load_lands() {
    let after = |wait| {
        let text = format!("mova r1, #826\n lda r1, [p0]\n nop {wait}\n vmul cm0, x0, x1, r1");
        types(Target::Npu1, &text).0
    };
    assert_eq!((after(5), after(6)), (Some(Dtype::I16), None));
}

#[test]
fn rounding_is_read_from_data_memory() {
    let text = "movxm p0, #0x70401
                lda.u8 r0, [p0]; movx r1, #28
                nop 6
                movx crRnd, r0; vmul.f bml0, x0, x1, r1
                nop 6
                vst.conv.bf16.fp32 bml0, [p2]";
    let rounding = |data: &[u8]| program(Target::Npu1, text, data).arithmetic().rounding;
    assert_eq!(rounding(&[12, 0, 12, 12]), Some(Rounding::Floor));
    assert_eq!(rounding(&[0, 12, 1, 0]), Some(Rounding::Nearest));
    assert_eq!((rounding(&[0, 3, 0, 0]), rounding(&[])), (None, None));
}

#[test]
fn sums_that_are_narrowed_in_a_later_pass_have_the_narrow_type() {
    let sums = "mova r1, #60\n vmul.f dm0, x0, x1, r1\n nop 6\n vst bmll0, [p2]";
    let pass = "vlda bmll1, [p2]\n nop 6\n vst.conv.bf16.fp32 bmll1, [p3]";
    let bf16 = Some(Dtype::Bf16);
    assert_eq!(types(Target::Npu2, sums), (bf16, Some(Dtype::F32)));
    assert_eq!(
        types(Target::Npu2, &format!("{sums}\n{pass}")),
        (bf16, bf16)
    );
}

#[test]
fn factors_that_are_split_from_f32_are_f32() {
    let text = "vconv.bf16.fp32 wl0, bml1; mova r1, #60
                nop 3
                vmul.f bml0, x0, x0, r1
                nop 6
                vst amll0, [p2]";
    assert_eq!(
        types(Target::Npu1, text),
        (Some(Dtype::F32), Some(Dtype::F32))
    );
}

#[test]
fn a_scalar_kernel_has_the_types_of_its_loads_and_stores() {
    let text = "lda.s8 r0, [p0]\n lda.s8 r1, [p1]\n nop 6\n mac r2, r2, r0, r1\n nop\n";
    let stored = |store| types(Target::Npu2, &format!("{text}{store} r2, [p2]"));
    assert_eq!(stored("st"), (Some(Dtype::I8), Some(Dtype::I32)));
    assert_eq!(stored("st.s16"), (Some(Dtype::I8), Some(Dtype::I16)));
}

#[test]
fn multiplies_of_two_types_show_neither() {
    let text = "mova r0, #776; movx r1, #826
                vmul cm0, x0, x1, r0
                vmul cm1, x0, x1, r1";
    assert_eq!(types(Target::Npu1, text), (None, None));
}

#[test]
fn only_bytes_that_can_be_reached_count_as_unknown() {
    let with = |branch| {
        let junk = ".bytes 19 00 00 20 ff ff ff ff 01 00 01 00 01 00 01 00";
        let text = format!("{branch} #end\n nop 5\n{junk}\n end: done");
        program(Target::Npu1, &text, &[])
    };
    assert_eq!(with("j").first_unknown(), None);
    let listing: Vec<_> = with("j").listing().iter().map(Line::text).collect();
    assert_eq!(listing[5..], ["nop", "padding", "done"]);
    assert_eq!(
        with("jz r0,").first_unknown().unwrap().to_string(),
        "4 bytes that fit no bundle format at 96 (bytes 19000020)"
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_bytes_are_listed_whole(words in prop::collection::vec(any::<[u8; 4]>(), 1..200)) {
        let bytes = words.concat();
        for &target in Target::ALL {
            let operations = [load(CORE, Register::Program(0), &bytes)];
            let program = Program::loaded_by(operations.iter(), target).remove(0);
            let mut end = 0;
            for line in program.listing() {
                let start = line.address as usize;
                prop_assert!(start <= end && bytes[start..].starts_with(&line.bytes));
                end = start + line.bytes.len();
            }
            prop_assert_eq!(end, bytes.len());
        }
    }
}
