//! Square test matrices of any size, with random values. A seed gives the same matrix whatever
//! the number of threads.

mod mesh;

use std::fmt;
use std::str::FromStr;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use rayon::prelude::*;

use super::{Csr, MAX_INDEX, Pattern, checked_pattern};
use crate::{Complex64, Scalar};
use mesh::{Mesh, Numbering};

/// The rows, or values, drawn from one random stream.
const BATCH: usize = 1 << 12;
const BAND_WIDTH: usize = 500;
const POWER_LAW_EXPONENT: f64 = 1.2;
const POWER_LAW_MAX_DRAWS: f64 = 1e6;
/// The share of a web graph's links that leave the neighbourhood of their page.
const WEB_FAR_SHARE: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Family {
    Stencil5,
    Stencil27,
    Uniform,
    PowerLaw,
    Web,
    Band,
    Mesh(Numbering),
}

/// Each family's name, default size and default density, if it takes one.
const FAMILIES: [(&str, Family, u32, Option<u32>); 9] = [
    ("stencil5", Family::Stencil5, 4096, None),
    ("stencil27", Family::Stencil27, 160, None),
    ("uniform", Family::Uniform, 1 << 22, Some(16)),
    ("power-law", Family::PowerLaw, 1 << 22, Some(3)),
    ("web", Family::Web, 1 << 22, Some(3)),
    ("band", Family::Band, 20_000, Some(20)),
    ("mesh", Family::Mesh(Numbering::Sweep), 160, Some(1)),
    ("mesh-curve", Family::Mesh(Numbering::Curve), 160, Some(1)),
    ("mesh-random", Family::Mesh(Numbering::Random), 160, Some(1)),
];

/// A family of matrices at one size, written `NAME[:SIZE[:DENSITY]]`.
///
/// The size is the side of the grid for stencils and meshes, and otherwise the number of rows.
/// The density is the draws for each row (the fewest, for `power-law` and `web`), or a mesh's unknowns for
/// each node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Generator {
    name: &'static str,
    family: Family,
    size: u32,
    density: Option<u32>,
}

impl FromStr for Generator {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts = text.split(':');
        let asked = parts.next().unwrap_or_default();
        let Some((name, family, size, density)) = FAMILIES.into_iter().find(|f| f.0 == asked)
        else {
            let names = FAMILIES.map(|family| family.0).join(", ");
            return Err(format!("no generator {asked:?}: expected one of {names}"));
        };
        let mut number = |default| match parts.next() {
            None => Ok(default),
            Some(part) => (part.parse().ok().filter(|&number| number > 0))
                .ok_or_else(|| format!("expected a number from 1 to {MAX_INDEX}, found {part:?}")),
        };
        let generator = Self {
            name,
            family,
            size: number(size)?,
            density: density.map(&mut number).transpose()?,
        };
        if let Some(extra) = parts.next() {
            return Err(format!("nothing can follow {generator}, found {extra:?}"));
        }
        match generator.rows().max(generator.expected_nnz()) {
            count if count > MAX_INDEX as u64 => Err(generator.too_large()),
            _ => Ok(generator),
        }
    }
}

impl fmt::Display for Generator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.name, self.size)?;
        self.density
            .map_or(Ok(()), |density| write!(f, ":{density}"))
    }
}

impl Generator {
    /// The number of rows, and of columns.
    pub fn rows(&self) -> u64 {
        let size = u64::from(self.size);
        match self.family {
            Family::Stencil5 => size.pow(2),
            Family::Stencil27 => size.saturating_pow(3),
            Family::Mesh(_) => size.saturating_pow(3).saturating_mul(self.density()),
            Family::Uniform | Family::PowerLaw | Family::Web | Family::Band => size,
        }
    }

    /// About how many entries are drawn, erring on the high side.
    pub fn expected_nnz(&self) -> u64 {
        self.rows().saturating_mul(match self.family {
            Family::Stencil5 => 5,
            Family::Stencil27 => 27,
            Family::Uniform | Family::Band => self.density(),
            // The mean of u^(-1/1.2) is 6.
            Family::PowerLaw | Family::Web => 6 * self.density(),
            Family::Mesh(_) => mesh::NEIGHBOURS * self.density(),
        })
    }

    /// Draws the matrix. Real and imaginary parts are uniform in -1..1.
    pub fn build<T: Scalar>(&self, seed: u64) -> Result<Csr<T>, String> {
        self.build_unless(seed, &|| false)
    }

    /// As [`Self::build`], but gives up soon after `stop` turns true.
    pub fn build_unless<T: Scalar>(&self, seed: u64, stop: &Stop) -> Result<Csr<T>, String> {
        let pattern = self.pattern(seed, stop)?;
        let mut values: Vec<T> = bytemuck::zeroed_vec(pattern.nnz());
        let batches = values.par_chunks_mut(BATCH).enumerate();
        batches.filter(|_| !stop()).for_each(|(batch, values)| {
            let mut random = stream(!seed, batch);
            let mut part = || 2.0 * random.random::<f64>() - 1.0;
            values.fill_with(|| T::narrow(Complex64::new(part(), part())));
        });
        go_on(stop).map(|()| Csr { pattern, values })
    }

    fn density(&self) -> u64 {
        self.density.unwrap_or(1).into()
    }

    fn too_large(&self) -> String {
        format!("{self} has more rows or entries than the limit of {MAX_INDEX}")
    }

    fn pattern(&self, seed: u64, stop: &Stop) -> Result<Pattern, String> {
        let (rows, side) = (self.rows() as usize, i64::from(self.size));
        let density = self.density() as usize;
        let stencil = |offsets: &[i64]| {
            self.collect(seed, stop, &|row, _, columns| {
                let all = offsets.iter().map(|offset| row as i64 + offset);
                let inside = all.filter(|col| (0..rows as i64).contains(col));
                columns.extend(inside.map(|col| col as u32));
            })
        };
        match self.family {
            Family::Stencil5 => stencil(&[-side, -1, 0, 1, side]),
            Family::Stencil27 => {
                let offset = |k: i64| ((k / 9 - 1) * side + k / 3 % 3 - 1) * side + k % 3 - 1;
                stencil(&(0..27).map(offset).collect::<Vec<_>>())
            }
            Family::Uniform => self.collect(seed, stop, &|_, random, columns| {
                columns.extend((0..density).map(|_| random.random_range(0..rows as u32)));
            }),
            Family::PowerLaw => self.collect(seed, stop, &|_, random, columns| {
                let draws = power_law_draws(density, random);
                let column = |_| (rows as f64 * random.random::<f64>().powi(3)) as u32;
                columns.extend((0..draws).map(column));
            }),
            Family::Web => self.collect(seed, stop, &|row, random, columns| {
                let draws = power_law_draws(density, random);
                columns.extend((0..draws).map(|_| {
                    let far = random.random_bool(WEB_FAR_SHARE);
                    let reach = if far { rows } else { BAND_WIDTH + 4 * draws };
                    ((row + random.random_range(0..reach)) % rows) as u32
                }));
            }),
            Family::Band => self.collect(seed, stop, &|row, random, columns| {
                let column = |_| ((row + random.random_range(0..BAND_WIDTH)) % rows) as u32;
                columns.extend((0..density).map(column));
            }),
            Family::Mesh(numbering) => {
                let mesh = Mesh::new(self.size as usize, numbering, &mut stream(seed, usize::MAX));
                self.collect(seed, stop, &|row, _, columns| {
                    mesh.neighbours(row / density, |node| {
                        columns.extend((node * density..(node + 1) * density).map(|c| c as u32));
                    });
                })
            }
        }
    }

    /// The pattern of what `draw` gives for each row, sorted and without repeats.
    fn collect(&self, seed: u64, stop: &Stop, draw: &DrawRow) -> Result<Pattern, String> {
        let rows = self.rows() as usize;
        let mut offsets = vec![0_u32; rows + 1];
        let batch = |(batch, lengths): (usize, &mut [u32])| {
            let mut random = stream(seed, batch);
            let (mut all, mut drawn) = (Vec::new(), Vec::new());
            for (row, length) in (batch * BATCH..).zip(lengths).take_while(|_| !stop()) {
                draw(row, &mut random, &mut drawn);
                drawn.sort_unstable();
                drawn.dedup();
                *length = drawn.len() as u32;
                all.append(&mut drawn);
            }
            all
        };
        let batches = offsets[1..].par_chunks_mut(BATCH).enumerate().map(batch);
        let batches: Vec<Vec<u32>> = batches.collect();
        go_on(stop)?;
        if batches.iter().map(Vec::len).sum::<usize>() > MAX_INDEX {
            return Err(self.too_large());
        }
        for row in 0..rows {
            offsets[row + 1] += offsets[row];
        }
        Ok(checked_pattern(rows, offsets, batches.concat()))
    }
}

type Stop<'a> = dyn Fn() -> bool + Sync + 'a;

fn go_on(stop: &Stop) -> Result<(), String> {
    if stop() {
        Err("stopped".into())
    } else {
        Ok(())
    }
}

type DrawRow<'a> = dyn Fn(usize, &mut Random, &mut Vec<u32>) + Sync + 'a;

fn power_law_draws(fewest: usize, random: &mut Random) -> usize {
    let tail = random.random::<f64>().powf(-1.0 / POWER_LAW_EXPONENT);
    (fewest as f64 * tail).min(POWER_LAW_MAX_DRAWS) as usize
}

fn stream(seed: u64, batch: usize) -> Random {
    Random::seed_from_u64(seed.rotate_left(32) ^ batch as u64)
}

#[cfg(test)]
mod tests;
