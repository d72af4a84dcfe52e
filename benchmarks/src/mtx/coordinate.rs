//! The coordinate format: entries in any order, sorted into CSR in two steps.
//!
//! Each chunk of text sorts its own entries into bands of rows. Then each band gathers its entries
//! from all chunks, in the file's order, so that duplicates sum alike on any number of threads.

use std::marker::PhantomData;

use kernels::csr::{Csr, MAX_INDEX};
use kernels::{Complex64, Scalar};
use measure::Result;
use rayon::prelude::*;

use super::body::{Body, Parser};
use super::header::Symmetry;
use super::lines::{LineError, Lines};

const BANDS: usize = 256;

#[derive(Clone, Copy, Default)]
struct Entry<T> {
    row: u32,
    col: u32,
    value: T,
}

/// One chunk's entries, band after band.
struct Part<T> {
    entries: Vec<Entry<T>>,
    starts: [u32; BANDS + 1],
}

impl<T> Part<T> {
    fn band(&self, band: usize) -> &[Entry<T>] {
        &self.entries[self.starts[band] as usize..self.starts[band + 1] as usize]
    }
}

struct Entries<'a, T> {
    body: &'a Body<'a>,
    /// A band has `1 << band_bits` rows.
    band_bits: u32,
    element: PhantomData<T>,
}

impl<T: Scalar> Parser for Entries<'_, T> {
    type Item = Entry<T>;
    type Part = Part<T>;

    #[inline]
    fn parse_line(&self, line: &mut Lines, entries: &mut Vec<Entry<T>>) -> Result<(), LineError> {
        let header = self.body.header;
        let row = index(line.count("a row index")?, header.rows, "row")?;
        let col = index(line.count("a column index")?, header.cols, "column")?;
        let value = line.value(header.field, self.body.precision)?;
        let mut push = |row, col, value| {
            let value = T::narrow(value);
            entries.push(Entry { row, col, value });
        };
        push(row, col, value);
        if row == col {
            if header.symmetry == Symmetry::Skew && value != Complex64::ZERO {
                return Err("the diagonal of a skew-symmetric matrix must be zero".into());
            }
        } else if let Some(mirrored) = header.symmetry.mirror(value) {
            push(col, row, mirrored);
        }
        Ok(())
    }

    fn pack(&self, unsorted: &[Entry<T>]) -> Part<T> {
        let band = |entry: &Entry<T>| (entry.row >> self.band_bits) as usize;
        let mut starts = [0; BANDS + 1];
        if unsorted.is_sorted_by_key(band) {
            let start = |of| unsorted.partition_point(|entry| band(entry) < of) as u32;
            let (entries, starts) = (unsorted.to_vec(), std::array::from_fn(start));
            return Part { entries, starts };
        }
        let mut entries = vec![Entry::default(); unsorted.len()];
        unsorted
            .iter()
            .for_each(|entry| starts[band(entry) + 1] += 1);
        counts_to_starts(&mut starts[1..]);
        for entry in unsorted {
            let next = &mut starts[band(entry) + 1];
            entries[*next as usize] = *entry;
            *next += 1;
        }
        Part { entries, starts }
    }
}

/// The index from 0 of what the file counts from 1.
#[inline]
fn index(number: u64, count: usize, what: &str) -> Result<u32, LineError> {
    match number {
        0 => Err(format!("{what} 0 does not exist: indices start at 1")),
        _ if number > count as u64 => Err(format!(
            "{what} {number} is outside the matrix, which has {count} {what}s"
        )),
        _ => Ok(number as u32 - 1),
    }
}

fn counts_to_starts(counts: &mut [u32]) {
    let mut total = 0;
    for count in counts {
        total += std::mem::replace(count, total);
    }
}

pub(super) fn read<T: Scalar>(body: &Body) -> Result<Csr<T>> {
    let rows = body.header.rows;
    let band_rows = rows.div_ceil(BANDS).next_power_of_two();
    let parser = Entries::<T> {
        body,
        band_bits: band_rows.ilog2(),
        element: PhantomData,
    };
    let parts = body.parse(&parser, 0)?;
    let total: usize = parts.iter().map(|part| part.entries.len()).sum();
    if total > MAX_INDEX {
        return Err(body.error(format!(
            "with its symmetry written out the matrix has {total} entries, and the limit is \
             {MAX_INDEX}"
        )));
    }

    let (mut offsets, mut columns) = (vec![0; rows + 1], vec![0; total]);
    let mut values: Vec<T> = bytemuck::zeroed_vec(total);
    let (mut later_columns, mut later_values) = (&mut columns[..], &mut values[..]);
    let mut bands = Vec::new();
    for (band, ends) in offsets[1..].chunks_mut(band_rows).enumerate() {
        let len = parts.iter().map(|part| part.band(band).len()).sum();
        bands.push(Band {
            first_row: band * band_rows,
            ends,
            columns: later_columns.split_off_mut(..len).unwrap_or_default(),
            values: later_values.split_off_mut(..len).unwrap_or_default(),
        });
    }
    (bands.par_iter_mut().enumerate()).for_each(|(index, band)| band.gather(&parts, index));
    drop(parts);
    let tidy = |mut band: Band<T>| Ok((band.columns.len(), band.tidy(body)?));
    let sizes: Vec<Result<_>> = bands.into_par_iter().map(tidy).collect();

    // Closes the gaps that duplicates have left between the bands.
    let (mut from, mut to) = (0, 0);
    for (size, ends) in sizes.into_iter().zip(offsets[1..].chunks_mut(band_rows)) {
        let (len, kept) = size?;
        if from > to {
            columns.copy_within(from..from + kept, to);
            values.copy_within(from..from + kept, to);
        }
        ends.iter_mut().for_each(|end| *end += to as u32);
        (from, to) = (from + len, to + kept);
    }
    columns.truncate(to);
    values.truncate(to);
    Ok(Csr::new(body.header.cols, offsets, columns, values))
}

/// One band's share of the CSR arrays.
struct Band<'a, T> {
    first_row: usize,
    /// Where each row ends, counted from the band's first entry.
    ends: &'a mut [u32],
    columns: &'a mut [u32],
    values: &'a mut [T],
}

impl<T: Scalar> Band<'_, T> {
    /// Puts the entries of band `index` in their rows.
    fn gather(&mut self, parts: &[Part<T>], index: usize) {
        let entries = || parts.iter().flat_map(|part| part.band(index));
        entries().for_each(|entry| self.ends[entry.row as usize - self.first_row] += 1);
        counts_to_starts(self.ends);
        entries().for_each(|entry| {
            let end = &mut self.ends[entry.row as usize - self.first_row];
            self.columns[*end as usize] = entry.col;
            self.values[*end as usize] = entry.value;
            *end += 1;
        });
    }

    /// Orders each row and sums its duplicates. Returns how many entries are left.
    fn tidy(&mut self, body: &Body) -> Result<usize> {
        let (mut start, mut kept) = (0, 0);
        let mut unsorted = Vec::new();
        for (row, end) in (self.first_row..).zip(&mut *self.ends) {
            let range = std::mem::replace(&mut start, *end as usize)..*end as usize;
            if self.columns[range.clone()].is_sorted_by(|a, b| a < b) {
                if range.start > kept {
                    self.columns.copy_within(range.clone(), kept);
                    self.values.copy_within(range.clone(), kept);
                }
                kept += range.len();
            } else {
                unsorted.clear();
                unsorted.extend(range.map(|at| (self.columns[at], self.values[at])));
                unsorted.sort_by_key(|&(col, _)| col);
                for twins in unsorted.chunk_by(|a, b| a.0 == b.0) {
                    let col = twins[0].0;
                    self.columns[kept] = col;
                    self.values[kept] = sum(twins).ok_or_else(|| {
                        let (row, col, precision) = (row + 1, col + 1, body.precision);
                        body.error(format!(
                            "the sum of the entries for row {row}, column {col} overflows {precision}"
                        ))
                    })?;
                    kept += 1;
                }
            }
            *end = kept as u32;
        }
        Ok(kept)
    }
}

/// `None` if finite values overflow.
#[inline]
fn sum<T: Scalar>(twins: &[(u32, T)]) -> Option<T> {
    if let [(_, only)] = twins {
        return Some(*only);
    }
    let mut values = twins.iter().map(|(_, value)| value.widen());
    let total = T::narrow(values.clone().sum());
    (total.widen().is_finite() || values.any(|value| !value.is_finite())).then_some(total)
}
