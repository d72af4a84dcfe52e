//! On any operands, every sound device passes, and the faults that can show fail.

use designs::{Dtype, Rounding, Shape};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use rayon::prelude::*;
use strum::VariantArray;

use super::device::{Device, Round, Style};
use super::kinds::Kind;
use crate::matrix::Matrix;
use crate::selection::{Block, all, select};
use crate::{Operands, Settings, judge};

fn one_of<T: Copy>(choices: &[T], random: &mut Random) -> T {
    *choices.choose(random).unwrap()
}

/// A launch of a sound device.
struct Launch {
    kind: Kind,
    operands: Operands,
    device: Device,
    settings: Settings,
    c: Matrix,
}

impl Launch {
    fn new(seed: u64) -> Self {
        let random = &mut Random::seed_from_u64(seed);
        let kind = Kind::VARIANTS[seed as usize % Kind::VARIANTS.len()];
        let (m, n) = one_of(&[(64, 64), (96, 64), (40, 96), (7, 128)], random);
        // Subnormals are very slow on some CPUs.
        let is_slow = matches!(kind, Kind::Tiny | Kind::Subnormal);
        let depths = [128, 512, 640, 2048, 4096];
        let shape = Shape::new(m, one_of(&depths[..if is_slow { 2 } else { 5 }], random), n);
        let stage = |random: &mut Random| match random.random_bool(0.5) {
            true => one_of(&[Round::Floor, Round::Nearest], random),
            false => one_of(Round::VARIANTS, random),
        };
        let (f32, bf16) = (Dtype::F32, Dtype::Bf16);
        let pairs = [(f32, f32), (bf16, f32), (bf16, bf16)];
        let (dtype_in, dtype_out) = pairs[random.random_range(0..8u32).min(2) as usize];
        let device = Device {
            dtype_out,
            k_tile: one_of(&[32, 64, 64], random),
            round: stage(random),
            bfp16: dtype_in == bf16 && random.random_bool(0.25),
            inputs: random.random_bool(0.3).then(|| stage(random)),
            output: random.random_bool(0.2).then(|| stage(random)),
            flushes: random.random_bool(0.2),
            style: match random.random_bool(0.3) {
                true => Style::Stock,
                false => one_of(Style::VARIANTS, random),
            },
        };
        // Where C has a single value, one that floor gives too is held against a declared nearest.
        let is_ambiguous = kind == Kind::Constants && device.style != Style::Stock;
        let settings = Settings {
            tile: (random.random_bool(0.7)).then_some(Shape::new(32, device.k_tile, 32)),
            k_block: (device.style == Style::Blocks && random.random_bool(0.5))
                .then_some(Style::BLOCK),
            rounding: (device.is_nearest() && random.random_bool(0.5) && !is_ambiguous)
                .then_some(Rounding::Nearest),
            bfp16: device.bfp16,
            seed,
            ..Settings::default()
        };
        let operands = kind.operands(shape, dtype_in, seed);
        let c = device.multiply(&operands);
        Self {
            kind,
            operands,
            device,
            settings,
            c,
        }
    }

    fn with(&self, block: &Block, value: impl Fn(usize, usize) -> f64) -> Matrix {
        let mut c = self.c.clone();
        (block.positions()).for_each(|(row, col)| c.set(row, col, value(row, col)));
        c
    }

    /// Whether the device is right to within a tenth in `block`, so that a fault there stands out.
    fn is_accurate(&self, block: &Block) -> bool {
        let Operands { a, b } = &self.operands;
        let is_near = |&(row, col): &(usize, usize)| {
            let exact: f64 = (0..a.cols()).map(|k| a.get(row, k) * b.get(k, col)).sum();
            (self.c.get(row, col) - exact).abs() < 0.1 * exact.abs()
        };
        4 * block.positions().filter(is_near).count() >= 3 * block.len()
    }

    /// The wrong results that must fail.
    fn faults(&self) -> Vec<(&'static str, Matrix)> {
        let (Shape { m, k, n }, c, device) = (self.operands.shape(), &self.c, self.device);
        let height = m.min(if self.kind == Kind::ZeroPadded { 8 } else { 32 });
        let (row, tile) = (
            Block::spanning(5..6, 0..n),
            Block::spanning(0..height, 32..64),
        );
        let mut faults = Vec::new();
        for (name, block, factor) in [
            ("a row of zeros", &row, 0.0),
            ("a negated row", &row, -1.0),
            ("a tile of zeros", &tile, 0.0),
            ("a doubled tile", &tile, 2.0),
        ] {
            if self.is_accurate(block) {
                faults.push((name, self.with(block, |row, col| factor * c.get(row, col))));
            }
        }
        let is_plain = device.style == Style::Stock && device.output.is_none() && !device.flushes;
        if !is_plain || matches!(self.kind, Kind::Tiny | Kind::Decaying) {
            return faults;
        }
        let Operands { a, b } = &self.operands;
        let kept = Vec::from_iter(device.k_tile..k);
        let (a, b) = (select(a, &all(m), &kept), select(b, &kept, &all(n)));
        let lacking = device.multiply(&Operands { a, b });
        let changed =
            (tile.positions()).filter(|&(row, col)| lacking.get(row, col) != c.get(row, col));
        if 4 * changed.count() >= 3 * tile.len() {
            faults.push((
                "a tile lacks a k-tile",
                self.with(&tile, |row, col| lacking.get(row, col)),
            ));
        }
        if !matches!(self.kind, Kind::Ones | Kind::Constants) && self.is_accurate(&tile) {
            let whole = Block::spanning(0..m, 0..n);
            faults.push((
                "scaled by 1.05",
                self.with(&whole, |row, col| 1.05 * c.get(row, col)),
            ));
        }
        faults
    }

    /// What the verdict gets wrong, and how many faults were tried.
    fn mistakes(&self) -> (Vec<String>, usize) {
        let Self {
            kind,
            operands,
            device,
            settings,
            c,
        } = self;
        let (mut found, faults) = (Vec::new(), self.faults());
        let judgement = judge(operands, c, settings);
        if !judgement.passed() {
            let (errors, findings) = (judgement.errors, judgement.findings);
            found.push(format!(
                "false alarm, {errors} errors {:?} {:?}",
                findings.worst, findings.warnings
            ));
        }
        let passing = faults
            .iter()
            .filter(|(_, c)| judge(operands, c, settings).passed());
        found.extend(passing.map(|(name, _)| format!("false pass, {name}")));
        let describe = |what| {
            format!(
                "{what}: {kind:?} {} {device:?} {settings:?}",
                operands.shape()
            )
        };
        (found.into_iter().map(describe).collect(), faults.len())
    }
}

/// Fails unless the verdict is right on the launches of `seeds`, and returns the number of faults.
pub(super) fn assert_verdicts(seeds: impl IntoParallelIterator<Item = u64>) -> usize {
    let outcomes = seeds
        .into_par_iter()
        .map(|seed| Launch::new(seed).mistakes());
    let (mistakes, faults): (Vec<Vec<String>>, Vec<usize>) = outcomes.unzip();
    let (mistakes, faults) = (mistakes.concat(), faults.into_iter().sum());
    assert!(
        mistakes.is_empty(),
        "{faults} faults\n{}",
        mistakes.join("\n")
    );
    faults
}

#[test]
fn sound_devices_pass_and_faults_fail_on_every_kind_of_operands() {
    assert!(assert_verdicts(0..4 * Kind::VARIANTS.len() as u64) > 300);
}

/// Equal k-tiles tip the same rounding many times over.
#[test]
fn an_accumulator_that_tips_every_rounding_passes() {
    assert_verdicts([207, 255, 687, 768]);
}

/// A chance match with a forbidden model; ties up of narrowed terms; a band in several orders of k;
/// whole numbers that round in one order and not in another.
#[test]
fn a_device_that_the_sample_mistakes_passes() {
    assert_verdicts([622, 892, 938, 410]);
}

#[test]
fn a_lost_k_tile_fails_on_the_smallest_blocks_of_bfp16() {
    assert_eq!(assert_verdicts([134, 728]), 2);
}
