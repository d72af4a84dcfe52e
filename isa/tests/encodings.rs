//! Encodings that the toolchains give, and what the assembler and the decoder refuse.

use npu_matmul_isa::Generation::{self, Aie2, Aie2p};
use npu_matmul_isa::{Address, DecodeError, File, Mode, Operand, Slot, assemble, decode};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

fn bytes(hex: &str) -> Vec<u8> {
    let pairs = (0..hex.len()).step_by(2).map(|at| &hex[at..at + 2]);
    pairs
        .map(|it| u8::from_str_radix(it, 16).unwrap())
        .collect()
}

fn pin(generation: Generation, cases: &[(&str, &str)]) {
    for &(hex, text) in cases {
        let bundle = decode(generation, &bytes(hex)).unwrap();
        assert_eq!((bundle.size, &*bundle.to_string()), (hex.len() / 2, text));
        let again = decode(generation, &assemble(generation, text).unwrap()).unwrap();
        assert_eq!(again.instructions, bundle.instructions);
    }
}

// One table serves both directions, so only bytes from elsewhere can show its mistakes. These
// are from Chess's listings and the encoding tests of Xilinx/llvm-aie.
#[test]
fn aie2_has_the_toolchains_encodings() {
    let cases = [
        ("0100", "nop"),
        ("150100c00300", "jl #1920"),
        ("55f87ffcffff", "movxm p6, #-4"),
        ("4d768cdcf0df", "lda p0, [p6], #-4; mov r18, p6"),
        (
            "23602dc400881500",
            "vldb wl6, [p0], #32; vmac cm8, cm8, x11, x5, r24",
        ),
        ("99572c0a", "vst.srs.s16.s32 bmh5, s0, [p2, #32]"),
        ("19d0753b", "vldb.2d.unpack.d16.d8 x7, [p3], d3"),
        ("1970243c", "vldb.unpack.s16.s8 x1, [p4, dj1]"),
        ("19085b3b", "paddb.3d [p3], d2"),
        ("5931600e", "padds.3d [p6], d3"),
        ("59d74c1d", "vmov wh10, wh5"),
        ("598f551c", "vmov amhl8, amhl5"),
        ("59072f1a", "vmov q1, q2"),
        ("79bbc41e", "vshuffle bmh5, x7, x6, r9"),
        ("3906e61c", "vinsert.64 x9, x0, r29, r23:r22"),
        ("b9b66a1b", "vextract.s32 dn5, x6, r17"),
        ("79e5a41b", "vpush.lo.16 x7, r9, x10"),
        ("19891a1a", "vmax_lt.s8 x4, r19:r18, x1, x2"),
        ("c9cfff2b", "vaddmsc.f bmh7, bmh7, bmh3, y5, qx3, r5"),
        ("990b0000", "vmov bmh2, scd"),
        ("99247c08", "vmov mcd, x9"),
        ("1919090e", "mov.ph.nb ms, r12, #2, r28"),
        ("1904f309", "mov.cph.tlast ms, m7, #1, #2, r2"),
    ];
    pin(Aie2, &cases);
}

#[test]
fn aie2p_has_the_toolchains_encodings() {
    let cases = [
        ("0000", "nop"),
        ("040100080a00", "jl #5136"),
        ("18200110", "jnzd r0, r0, p4"),
        (
            "22014f2a00740a01",
            "vldb x9, [p1], m0; vmac dm2, dm2, x7, x8, r5",
        ),
        ("02a0443003b007fb", "st lr, [sp, #-40]; add.nc p6, r1, r2"),
        ("0270e06d00b00efc", "st r3, [sp, #-32]; mov r3, packSign1"),
        ("0270c54a01609190", "movs p4, p1; vconv.fp32.bf16 cmh2, x10"),
        (
            "0c6c1078ade3",
            "vlda.conv.fp32.bf16 cmh2, [p7], #64; vconv.bfp16ebs8.fp32 ex8, dm0",
        ),
        ("f8f2de1c", "vexp2 wl9, bmhh3"),
        ("5892b31c", "vmax_lt.32 x9, r16, x6, x7, vaddSign1"),
        ("5850c01a", "vmax_lt.8 x5, r17:r16, x8, x0, vaddSign0"),
    ];
    pin(Aie2p, &cases);
}

#[test]
fn registers_are_numbered_in_the_order_of_storage() {
    for generation in [Aie2, Aie2p] {
        let bytes = assemble(generation, "vlda.2d wh3, [p5], d6").unwrap();
        let load = decode(generation, &bytes).unwrap().instructions.remove(0);
        assert_eq!((load.slot, load.mnemonic), (Slot::LoadA, "vlda"));
        let [
            Operand::Register(half),
            Operand::Address(Address { pointer, mode, .. }),
        ] = load.operands[..]
        else {
            panic!("{load}");
        };
        assert_eq!((half.file, half.number), (File::W, 7));
        assert_eq!((pointer.number, mode), (5, Mode::Step2d(6)));
    }
}

#[test]
fn an_unknown_operation_is_told_from_bytes_that_are_no_bundle() {
    // A multiply into cm9, beside a load.
    let bundle = decode(Aie2, &bytes("23642dc400881500")).unwrap();
    assert_eq!(
        bundle.to_string(),
        "vldb wl6, [p0], #32; unknown vector operation 0x310b590"
    );
    let error = |hex| decode(Aie2, &bytes(hex)).unwrap_err();
    assert_eq!(error("19000020"), DecodeError::NoFormat { size: 4 });
    assert_eq!(error("23602dc4"), DecodeError::Truncated { size: 8 });
    assert_eq!(error(""), DecodeError::Truncated { size: 2 });
}

#[test]
fn labels_are_addresses_before_and_after() {
    let text = "top: j #end // forward\n nop 2\n .bytes 00 00\n end: again: jnz r1, #top";
    let program = assemble(Aie2p, text).unwrap();
    let at = |address: usize| decode(Aie2p, &program[address..]).unwrap().to_string();
    assert_eq!(program.len(), 66);
    assert_eq!(
        [0, 32, 48, 50].map(at),
        ["j #50", "nop", "nop", "jnz r1, #0"]
    );
    let saved = format!(
        "\u{feff}{}\r\n\r\n",
        text.replace('\n', " \r\n").replace(' ', "\t")
    );
    assert_eq!(assemble(Aie2p, &saved), Ok(program));
}

#[test]
fn a_bad_line_is_named_with_its_cause() {
    for (text, problem) in [
        ("frob r0", "there is no instruction `frob`"),
        ("add r0, r32, r1", "there is no register `r32`"),
        ("add r0, r1, #64", "no form of `add` takes `r0, r1, #64`"),
        ("add r0, r1", "no form of `add` takes `r0, r1`"),
        ("lda r0, [p0, #2]", "no form of `lda` takes"),
        ("lda r0, [p0], d0", "no form of `lda` takes"),
        ("lda.2d r0, [p0], m0", "no form of `lda.2d` takes"),
        ("lda.3d r0, [p0], d4", "no form of `lda.3d` takes"),
        ("mac r0, r1, r2, r3", "no form of `mac` takes"),
        ("lda r0, [p0", "`[p0` is not an address"),
        ("vlda.fill.512 [p0, lf1, r25]", "is not an address"),
        (
            "j #nowhere",
            "`#nowhere` is neither a number of 32 bits nor a label",
        ),
        ("movxm r0, #4294967296", "is neither a number"),
        (
            "add r0, r0, r0; eqz r1, r1",
            "needs the scalar slot, which is taken",
        ),
        (
            "j #0; mov r0, r1",
            "a long instruction leaves no scalar or move slot",
        ),
        ("top: nop", "the label `top` is defined twice"),
        ("nop many", "`many` is not a number of bundles"),
        ("nop 99999999999", "the program passes the last address"),
        (".bytes 100", "`100` is not a byte in hex"),
    ] {
        let error = assemble(Aie2p, &format!("top:\n{text}")).unwrap_err();
        assert!(
            error.line == 2 && error.problem.contains(problem),
            "{text}: {error}"
        );
    }
}

#[test]
fn random_bundles_come_back_from_their_text() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for generation in [Aie2, Aie2p] {
        let mut known = 0;
        for _ in 0..20_000 {
            // Most bits between the slots must be zero.
            let word = rng.random::<u128>() & rng.random::<u128>();
            let bundle = decode(generation, &word.to_le_bytes());
            if let Some(bundle) = bundle.ok().filter(|it| it.unknown.is_empty()) {
                let again = assemble(generation, &bundle.to_string()).unwrap();
                let again = decode(generation, &again).unwrap();
                assert_eq!(again.instructions, bundle.instructions);
                known += 1;
            }
        }
        assert!(known > 100, "only {known} were bundles");
    }
}
