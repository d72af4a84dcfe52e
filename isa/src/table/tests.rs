//! Properties of every row of both tables.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::*;
use crate::{assemble, decode};

const GENERATIONS: [Generation; 2] = [Generation::Aie2, Generation::Aie2p];

/// Words of a form with random operands.
fn samples(form: &Form, count: usize) -> Vec<u64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(form.opcode);
    let words = (0..100_000).map(|_| form.opcode | (rng.random::<u64>() & form.variable));
    let words: Vec<_> = (words
        .filter(|&bits| form.decode(bits).is_some())
        .take(count))
    .collect();
    assert_eq!(words.len(), count, "{form:?} takes no operands");
    words
}

#[test]
fn no_word_is_two_instructions() {
    for table in GENERATIONS.map(Table::of) {
        for form in table.all_forms() {
            for bits in samples(form, 100) {
                let readings: Vec<_> = (table.forms(form.slot).iter())
                    .filter_map(|form| Some(form.decode(bits)?.to_string()))
                    .collect();
                assert_eq!(readings.len(), 1, "{bits:#x} is {readings:?}");
            }
        }
    }
}

#[test]
fn no_bytes_are_two_formats() {
    for table in GENERATIONS.map(Table::of) {
        for (index, one) in table.formats.iter().enumerate() {
            for other in &table.formats[..index] {
                let differ = (one.fixed ^ other.fixed) & one.mask & other.mask;
                assert_ne!(differ, 0, "{:x} and {:x}", one.fixed, other.fixed);
            }
        }
    }
}

#[test]
fn every_form_is_assembled_from_its_own_text() {
    for generation in GENERATIONS {
        for form in Table::of(generation).all_forms() {
            for bits in samples(form, 10) {
                let instruction = form.decode(bits).unwrap();
                let bytes = assemble(generation, &instruction.to_string()).unwrap();
                let mut expected = vec![instruction];
                expected.retain(|instruction| !instruction.is_nop());
                assert_eq!(decode(generation, &bytes).unwrap().instructions, expected);
            }
        }
    }
}

#[test]
fn every_format_gives_back_what_its_slots_hold() {
    for generation in GENERATIONS {
        let table = Table::of(generation);
        for (index, format) in table.formats.iter().enumerate() {
            let (mut word, mut expected) = (format.fixed, Vec::new());
            for &(slot, piece) in &format.slots {
                let forms = &table.forms(slot)[1..];
                let form = &forms[1 + index % (forms.len() - 1)];
                let bits = samples(form, 1)[0];
                word |= piece.write(bits);
                expected.extend(form.decode(bits));
            }
            let bundle = decode(generation, &word.to_le_bytes()).unwrap();
            assert_eq!((bundle.size, bundle.instructions), (format.size, expected));
        }
    }
}
