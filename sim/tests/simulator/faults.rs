//! Each injected fault does what its name says, or is refused.

use designs::generate::{Family, Recipe};
use designs::{Dtype, Layout, Problem, Shape};
use npu_matmul_sim::{Failure, Fault, Limits, Options, Simulator};

use crate::rig::{Operands, POISON, Rig, small};

fn with_fault(rig: &Rig, fault: Fault, seed: u64) -> Result<Simulator, Failure> {
    rig.load(Options {
        fault: Some(fault),
        seed,
        ..Options::default()
    })
}

/// A launch of the small whole-array design (256x48x64, tiles of 16x8) under one fault.
struct Spoilt {
    operands: Operands,
    outcome: Result<(), Failure>,
    c: Vec<i32>,
    right: Vec<i32>,
}

impl Spoilt {
    fn by(fault: Fault) -> Self {
        let rig = Rig::new(small(Family::WholeArray));
        let operands = Operands::new(&rig.problem, 1);
        let mut c = operands.poisoned_c();
        let outcome = operands.launch_into(
            &mut c,
            &mut with_fault(&rig, fault, 7).unwrap(),
            Limits::default(),
        );
        let [c, right] = [&c, &operands.product].map(|bytes| bytemuck::pod_collect_to_vec(bytes));
        Self {
            operands,
            outcome: outcome.map(drop),
            c,
            right,
        }
    }

    fn wrong(&self) -> impl Iterator<Item = usize> {
        (0..self.c.len()).filter(|&at| self.c[at] != self.right[at])
    }

    fn wrong_tiles(&self) -> usize {
        let tiles = self.wrong().map(|at| (at / 64 / 16, at % 64 / 8));
        tiles.collect::<std::collections::BTreeSet<_>>().len()
    }

    /// The sum over `inner` of `term` of the elements of A and B that meet in element `at` of C.
    fn sum(&self, at: usize, inner: std::ops::Range<usize>, term: impl Fn(i16, i16) -> i64) -> i64 {
        let element =
            |bytes: &[u8], at: usize| i16::from_le_bytes([bytes[2 * at], bytes[2 * at + 1]]);
        let Operands { a, b, .. } = &self.operands;
        inner
            .map(|k| term(element(a, at / 64 * 48 + k), element(b, k * 64 + at % 64)))
            .sum()
    }

    fn k_tile(&self, at: usize, step: usize) -> i64 {
        self.sum(at, 16 * step..16 * (step + 1), |a, b| {
            i64::from(a) * i64::from(b)
        })
    }

    #[track_caller]
    fn is(&self, expected: impl Fn(usize) -> i32) {
        assert!(
            self.c
                .iter()
                .enumerate()
                .all(|(at, &found)| found == expected(at))
        );
    }
}

#[test]
fn every_fault_spoils_every_type_pair_or_is_refused() {
    for &(dtype_in, dtype_out) in Dtype::PAIRS {
        for &layout in Layout::ALL {
            let problem = Problem {
                shape: Shape::new(32, 32, 48),
                dtype_in,
                dtype_out,
                b_layout: layout,
                c_layout: layout,
            };
            let rig = Rig::new(Recipe {
                family: Family::SingleCore,
                tile: Shape::new(16, 16, 16),
                ..Recipe::new(problem)
            });
            let mut refused = Vec::new();
            for (seed, &fault) in (0..).zip(Fault::PLAIN) {
                let loaded = with_fault(&rig, fault, seed);
                if let Err(Failure::InapplicableFault(_)) = loaded {
                    refused.push(fault.to_string());
                    continue;
                }
                let mut simulator = loaded.unwrap();
                let shows = (0..fault.launches_needed() as u64).any(|launch| {
                    let operands = Operands::new(&problem, launch);
                    let [mut c, right] = [operands.poisoned_c(), operands.product.clone()]
                        .map(|bytes| [bytes, vec![POISON; 64]].concat());
                    let _ = operands.launch_into(&mut c, &mut simulator, Limits::default());
                    simulator.after_read(2, 0, &mut c);
                    c != right
                });
                assert!(shows, "{fault} on {problem:?}");
            }
            let expected: &[&str] = match (dtype_in, dtype_out) {
                (Dtype::I8, Dtype::I8) => &["unsigned", "i16-as-bf16", "nan"],
                (Dtype::I8, Dtype::I16) => &["i16-as-bf16", "nan"],
                (Dtype::I8, _) => &["saturate", "i16-as-bf16", "nan"],
                (Dtype::I16, Dtype::I16) => &["unsigned", "nan"],
                (Dtype::I16, _) => &["nan"],
                _ => &["unsigned", "saturate"],
            };
            assert_eq!(refused, expected);
        }
    }
}

#[test]
fn local_faults_stay_local() {
    for (fault, tiles) in [
        (Fault::UnwrittenTile, 1),
        (Fault::ZeroTile, 1),
        (Fault::TilesSwapped, 2),
        (Fault::WrongRows, 8),
        (Fault::BitFlip, 1),
    ] {
        assert_eq!(Spoilt::by(fault).wrong_tiles(), tiles, "{fault}");
    }
    let flipped = Spoilt::by(Fault::BitFlip);
    assert_eq!(
        flipped
            .wrong()
            .map(|at| (flipped.c[at] ^ flipped.right[at]).count_ones())
            .sum::<u32>(),
        1
    );
}

#[test]
fn a_miscounted_k_tile_is_exactly_one() {
    for (fault, sign) in [(Fault::KDropped, -1), (Fault::KDoubled, 1)] {
        let spoilt = Spoilt::by(fault);
        let explains = |step| {
            spoilt.wrong().all(|at| {
                spoilt.c[at]
                    == spoilt.right[at].wrapping_add((sign * spoilt.k_tile(at, step)) as i32)
            })
        };
        assert_eq!(spoilt.wrong_tiles(), 1);
        assert!((0..3).any(explains));
    }
}

#[test]
fn wrong_arithmetic_is_as_named() {
    let spoilt = Spoilt::by(Fault::Unsigned);
    spoilt.is(|at| spoilt.sum(at, 0..48, |a, b| i64::from(a as u16) * i64::from(b as u16)) as i32);
    let spoilt = Spoilt::by(Fault::Saturate);
    let clamp = |sum: i64| sum.clamp(i32::MIN.into(), i32::MAX.into());
    spoilt.is(|at| (0..3).fold(0, |sum, step| clamp(sum + spoilt.k_tile(at, step))) as i32);
    let spoilt = Spoilt::by(Fault::Scaled);
    spoilt.is(|at| (1.08 * f64::from(spoilt.right[at])).round() as i64 as i32);
}

#[test]
fn wrong_layouts_are_as_named() {
    let spoilt = Spoilt::by(Fault::Transposed);
    spoilt.is(|at| spoilt.right[at % 256 * 64 + at / 256]);

    let spoilt = Spoilt::by(Fault::BLayout);
    let mut by_column = small(Family::WholeArray);
    by_column.problem.b_layout = Layout::ColumnMajor;
    let other = Rig::new(by_column);
    let c = spoilt
        .operands
        .launch(&mut other.load(Options::default()).unwrap());
    assert!(bytemuck::cast_slice::<i32, u8>(&spoilt.c) == c.unwrap());
}

#[test]
fn a_hang_or_a_bad_state_leaves_a_quarter_of_c() {
    for (fault, failure) in [
        (Fault::Hang, Failure::Timeout),
        (Fault::State(6), Failure::State(6)),
    ] {
        let spoilt = Spoilt::by(fault);
        assert_eq!(spoilt.outcome, Err(failure));
        spoilt.is(|at| {
            if at < 64 * 64 {
                spoilt.right[at]
            } else {
                i32::from_le_bytes([POISON; 4])
            }
        });
    }
}

#[test]
fn only_the_first_read_is_stale() {
    let rig = Rig::new(small(Family::SingleCore));
    let (operands, mut simulator) = (
        Operands::new(&rig.problem, 1),
        with_fault(&rig, Fault::StaleRead, 3).unwrap(),
    );
    let c = operands.launch(&mut simulator).unwrap();
    let [first, second] = [(); 2].map(|()| {
        let mut copy = c.clone();
        simulator.after_read(2, 0, &mut copy);
        copy
    });
    assert_eq!(
        first
            .chunks(64)
            .filter(|line| *line == [POISON; 64])
            .count(),
        1
    );
    assert!(second == operands.product);
}

#[test]
fn names_read_back_and_bad_ones_list_the_good() {
    for &fault in Fault::PLAIN.iter().chain(&[Fault::State(8)]) {
        assert_eq!(fault.to_string().parse(), Ok(fault));
    }
    assert!("flip".parse::<Fault>().unwrap_err().contains("bit-flip"));
    assert!(
        "state=4"
            .parse::<Fault>()
            .unwrap_err()
            .contains("completed")
    );
}
