//! A core's program, as bytes and as assembly. Whatever decodes must assemble from its own text.

#![no_main]

use designs::registers::Register;
use designs::{Configuration, DecodedDesign, Operation, Target, Tile};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let words = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
    let operations = vec![Operation::BlockWrite {
        address: Register::Program(0).address(Tile::new(0, 2)),
        data: words.collect(),
    }];
    let programs = DecodedDesign::bare(Configuration { operations }, None).programs();
    for &target in Target::ALL {
        let generation = target.cores();
        let _ = isa::assemble(generation, &String::from_utf8_lossy(bytes));
        for mut program in programs.iter().cloned() {
            program.target = target;
            program.arithmetic();
            for line in program.listing().into_iter().filter(|line| line.is_known()) {
                let again = isa::assemble(generation, &line.text()).unwrap();
                assert_eq!(
                    isa::decode(generation, &again).unwrap().instructions,
                    line.bundle.unwrap().instructions
                );
            }
        }
    }
});
