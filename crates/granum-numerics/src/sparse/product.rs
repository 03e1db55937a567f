//! The product of two sparse matrices.
//!
//! Row `i` of `A B` is the sum of `A[i, k]` times row `k` of `B`. Each product of two entries is a *term*.
//!
//! A *light* row belongs to one thread, which finds its columns with a small hash table: once to count them, and again to
//! add the terms. A row is *heavy* if its columns overflow that table, or its terms would keep one thread too long.
//! The terms of heavy rows are written out in batches, and assembled as triplets are.
//!
//! Both ways add the terms of an entry in the order of `k`, so the bits do not depend on the way or the device.

use super::assembly::{key, row_of_key};
use super::pattern::{Pattern, check_size};
use super::{Assembly, Csr};
use crate::Scalar;
use crate::error::invalid;
use granum::{Dynamic, Result, device, prelude::*};
use std::ops::Range;

/// The most entries in a light row of the result.
const LIGHT_ENTRIES: usize = 255;
/// The slots of its table, which is thus at most half full.
const SLOTS: usize = 512;
/// The most terms in a light row, on a GPU and on a CPU.
const LIGHT_TERMS: [usize; 2] = [1 << 15, 1 << 22];
/// The most terms in a batch, unless one row has more. Each takes about 40 bytes.
const BATCH: u64 = 1 << 24;
/// The length that stands for a heavy row, until its own is known.
const HEAVY: u32 = u32::MAX;

/// Numbers the distinct columns of a row as they come.
#[derive(DeviceType)]
struct Table {
    /// The number of a column plus one, or zero if the slot is free.
    slots: [u8; SLOTS],
    columns: [u32; LIGHT_ENTRIES + 1],
    len: usize,
}

#[device]
impl Table {
    fn new() -> Table {
        Table { slots: [0; SLOTS], columns: [0; LIGHT_ENTRIES + 1], len: 0 }
    }

    /// The number of a column. It is `LIGHT_ENTRIES` for a new one that finds no room.
    fn number(&mut self, column: u32) -> usize {
        let mut slot = (column.wrapping_mul(0x9E37_79B9) >> (u32::BITS - SLOTS.ilog2())) as usize;
        while self.slots[slot % SLOTS] != 0 {
            let number = self.slots[slot % SLOTS] as usize - 1;
            if self.columns[number] == column {
                return number;
            }
            slot += 1;
        }
        let number = self.len;
        if number < LIGHT_ENTRIES {
            self.slots[slot % SLOTS] = number as u8 + 1;
            self.columns[number] = column;
            self.len += 1;
        }
        number
    }
}

/// The entries of some heavy rows.
struct Batch<T: Scalar> {
    keys: Array<u64, 1>,
    values: Array<T, 1>,
}

impl<T: Scalar> Csr<T> {
    /// `A B`, as a new matrix. An entry whose terms cancel stays in the pattern. This waits.
    ///
    /// It has the same bits on every device, and needs memory in proportion to the factors and the result, however many
    /// terms there are. Rows of the result with over 255 entries take several times as long for each term.
    ///
    /// # Errors
    /// If the shapes disagree, or the result would have 2^32 entries or more.
    #[doc(alias = "spgemm")]
    pub fn product(&self, q: &Queue, b: &Csr<T>) -> Result<Self> {
        if self.columns() != b.rows() {
            return Err(invalid(format!(
                "{:?} has {} columns, and {:?} has {} rows; a product needs as many of each",
                self.label(),
                self.columns(),
                b.label(),
                b.rows(),
            )));
        }
        let label = &label_of_product(self.label(), b.label());
        let shape = [self.rows(), b.columns()];
        let light = light_lengths(q, label, &self.pattern, &b.pattern)?;
        let (mut entries, has_heavy_rows) = totals(q, &light)?;
        check_size(label, shape, entries)?;

        let mut batches = Vec::new();
        if has_heavy_rows {
            let terms = HeavyTerms::new(q, label, &self.pattern, &b.pattern, &light)?;
            for range in terms.batches(q, &self.pattern)? {
                let batch = self.heavy_batch(q, label, b, &terms, range)?;
                entries += batch.keys.len();
                check_size(label, shape, entries)?;
                batches.push(batch);
            }
        }

        let row_starts = row_starts(q, label, &light, batches.iter().map(|batch| &batch.keys))?;
        let mut pattern = Pattern { row_starts, column_indices: Array::zeros(q, label, [entries])?, columns: shape[1] };
        let mut values = Array::zeros(q, label, [entries])?;
        self.fill_light_rows(q, &mut pattern, &mut values, b, &light)?;
        for batch in batches {
            batch.place(q, &mut pattern, &mut values)?;
        }
        Self::new(q, label, pattern, values)
    }

    fn fill_light_rows(
        &self,
        q: &Queue,
        pattern: &mut Pattern,
        values: &mut View<T, 1>,
        b: &Csr<T>,
        light: &View<u32, 1>,
    ) -> Result<()> {
        let Pattern { row_starts, column_indices, .. } = pattern;
        let kernel = kernel!(|row: usize| {
            if light[row] == HEAVY {
                return;
            }
            let start = row_starts[row] as usize;
            let mut table = Table::new();
            // A first pass finds the columns, so that each term can go straight to its final place.
            for left in self.range(row) {
                for right in b.range(self.pattern.column(left)) {
                    table.number(b.pattern.column_indices[right]);
                }
            }
            let mut ranks = [0u8; LIGHT_ENTRIES + 1];
            for number in 0..table.len {
                let column = table.columns[number];
                let mut rank = 0u32;
                for other in 0..table.len {
                    rank = rank.wrapping_add(u32::from(table.columns[other] < column));
                }
                ranks[number] = rank as u8;
                column_indices[start + rank as usize] = column;
            }
            for left in self.range(row) {
                let factor = self.values[left];
                for right in b.range(self.pattern.column(left)) {
                    let entry = start + ranks[table.number(b.pattern.column_indices[right])] as usize;
                    values.distinct()[entry] += factor * b.values[right];
                }
            }
        });
        q.parallel_for("sparse: add light rows", Dynamic::new(0..self.rows()), kernel)
    }

    fn heavy_batch(
        &self,
        q: &Queue,
        label: &str,
        b: &Csr<T>,
        terms: &HeavyTerms,
        range: Range<u64>,
    ) -> Result<Batch<T>> {
        let first = range.start;
        let len = (range.end - first) as usize;
        let mut keys = Array::zeros(q, label, [len])?;
        let mut products = Array::zeros(q, label, [len])?;
        let expand = kernel!(|k: usize| {
            let term = first + k as u64;
            let left = terms.before.partition_point(|before| before <= term) - 1;
            let right = b.range(self.pattern.column(left)).start + (term - terms.before[left]) as usize;
            keys[k] = key(terms.rows[left], b.pattern.column_indices[right]);
            products[k] = self.values[left] * b.values[right];
        });
        q.parallel_for("sparse: expand heavy rows", 0..len, expand)?;
        let (assembly, keys) = Assembly::of_keys(q, label, keys)?;
        // A light row begins with +0, which matters to a sum of -0.
        let sum = kernel!(|[entry]: [usize; 1]| T::from_f64(0.0) + assembly.sum(entry, |k| products[k]));
        Ok(Batch { values: Array::from_fn(q, label, keys.shape(), sum)?, keys })
    }
}

impl<T: Scalar> Batch<T> {
    fn place(&self, q: &Queue, pattern: &mut Pattern, values: &mut View<T, 1>) -> Result<()> {
        let Pattern { row_starts, column_indices, .. } = pattern;
        let keys = &self.keys;
        let sums = &self.values;
        let kernel = kernel!(|k: usize| {
            let row = row_of_key(keys[k]);
            let entry = row_starts[row] as usize + k - keys.partition_point(|key| row_of_key(key) < row);
            column_indices[entry] = keys[k] as u32;
            values[entry] = sums[k];
        });
        q.parallel_for("sparse: place heavy rows", 0..keys.len(), kernel)
    }
}

/// Numbers the terms of all heavy rows.
#[derive(DeviceType)]
struct HeavyTerms {
    /// The terms before each entry of `A`, and then their number.
    before: Array<u64, 1>,
    /// The row of each entry of `A`.
    rows: Array<u32, 1>,
}

impl HeavyTerms {
    fn new(q: &Queue, label: &str, a: &Pattern, b: &Pattern, light: &View<u32, 1>) -> Result<HeavyTerms> {
        let rows = a.row_indices(q, label)?;
        let count = kernel!(|[left]: [usize; 1]| {
            let is_heavy = left < rows.len() && light[rows[left] as usize] == HEAVY;
            if is_heavy { b.range(a.column(left)).len() as u64 } else { 0 }
        });
        let mut before = Array::from_fn(q, label, [rows.len() + 1], count)?;
        q.scan_in_place(Sum, &mut before)?;
        Ok(HeavyTerms { before, rows })
    }

    /// Ranges of terms that make up whole rows. One row has no more terms than `B` has entries, so 32 bits count them.
    fn batches(&self, q: &Queue, a: &Pattern) -> Result<Vec<Range<u64>>> {
        let before_row = kernel!(|[row]: [usize; 1]| self.before[a.row_starts[row] as usize]);
        let bounds = Array::from_fn(q, self.rows.label(), a.row_starts.shape(), before_row)?.to_vec()?;
        let mut batches: Vec<Range<u64>> = Vec::new();
        for row in bounds.windows(2).filter(|row| row[0] < row[1]) {
            match batches.last_mut() {
                Some(batch) if row[1] - batch.start <= BATCH => batch.end = row[1],
                _ => batches.push(row[0]..row[1]),
            }
        }
        Ok(batches)
    }
}

/// The length of each row of the result, or [`HEAVY`].
fn light_lengths(q: &Queue, label: &str, a: &Pattern, b: &Pattern) -> Result<Array<u32, 1>> {
    let most_terms = LIGHT_TERMS[usize::from(q.device().limits().lanes.is_none())];
    let mut lengths = Array::zeros(q, label, [a.rows()])?;
    let kernel = kernel!(|row: usize| lengths[row] = light_length(a, b, row, most_terms));
    q.parallel_for("sparse: count light rows", Dynamic::new(0..a.rows()), kernel)?;
    Ok(lengths)
}

#[device]
fn light_length(a: &Pattern, b: &Pattern, row: usize, most_terms: usize) -> u32 {
    let mut table = Table::new();
    let mut terms = 0;
    for left in a.range(row) {
        let range = b.range(a.column(left));
        terms += range.len();
        if (terms > most_terms) | (range.len() > LIGHT_ENTRIES) {
            return HEAVY;
        }
        for right in range {
            if table.number(b.column_indices[right]) == LIGHT_ENTRIES {
                return HEAVY;
            }
        }
    }
    table.len as u32
}

/// The entries of all light rows, and whether there are other rows.
fn totals(q: &Queue, light: &View<u32, 1>) -> Result<(usize, bool)> {
    let kernel = kernel!(|row: usize| if light[row] == HEAVY { (0, true) } else { (light[row] as usize, false) });
    q.parallel_reduce("sparse: count entries", 0..light.len(), (Sum, Any), kernel)
}

fn row_starts<'a>(
    q: &Queue,
    label: &str,
    light: &View<u32, 1>,
    batches: impl Iterator<Item = &'a Array<u64, 1>>,
) -> Result<Array<u32, 1>> {
    let length = kernel!(|[row]: [usize; 1]| if row < light.len() && light[row] != HEAVY { light[row] } else { 0 });
    let mut starts = Array::from_fn(q, label, [light.len() + 1], length)?;
    for keys in batches {
        let count = kernel!(|k: usize| {
            let row = row_of_key(keys[k]);
            if k == 0 || row_of_key(keys[k - 1]) != row {
                starts[row] = (keys.partition_point(|key| row_of_key(key) <= row) - k) as u32;
            }
        });
        q.parallel_for("sparse: count heavy rows", 0..keys.len(), count)?;
    }
    q.scan_in_place(Sum, &mut starts)?;
    Ok(starts)
}

/// The label of a product of products would otherwise grow by a factor with each level of a multigrid.
fn label_of_product(left: &str, right: &str) -> String {
    if left.len() + right.len() <= 60 { format!("{left} * {right}") } else { "sparse product".into() }
}
