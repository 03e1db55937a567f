//! The product of two sparse matrices.
//!
//! Row `i` of `A B` is the sum of `A[i, k]` times row `k` of `B`. Each product of two entries is a *term*.
//!
//! A *light* row belongs to one thread, which finds its columns with a small hash table: once to count them, and again
//! to add the terms. A row is *heavy* if its columns overflow that table, or its terms would keep one thread too long.
//! The terms of heavy rows are written out in batches, and assembled as triplets are.
//!
//! Both ways add the terms of an entry in the order of `k`, so the bits do not depend on the way or the device.

use super::assembly::{Places, row_of_key};
use super::pattern::{Pattern, check_size};
use super::{Assembly, Csr};
use crate::error::invalid;
use crate::scalar::Scalar;
use granum::{Dynamic, Result, device, prelude::*};
use std::ops::Range;

/// A light row of the result has fewer entries than this.
const LARGE: usize = 256;
/// Most have fewer than this, and a smaller table is quicker to clear and stays in a GPU's cache.
const SMALL: usize = 48;
/// The most terms in a light row on a GPU, whose single thread is slow.
const GPU_TERMS: usize = 1 << 15;
/// The same on a CPU.
const CPU_TERMS: usize = 1 << 22;
/// The most terms in a batch, unless one row has more. Each takes about 40 bytes.
const BATCH: u64 = 1 << 24;
/// The length that stands for a heavy row, until its own is known.
const HEAVY: u32 = u32::MAX;

/// Numbers up to `N - 1` distinct columns as they come.
#[derive(DeviceType)]
struct Table<const N: usize> {
    /// Twice as many as there are columns. Each has the number of one plus 1, or zero if it is free.
    slots: [[u8; 2]; N],
    columns: [u32; N],
    len: usize,
}

#[device]
impl<const N: usize> Table<N> {
    fn new() -> Self {
        Table { slots: [[0; 2]; N], columns: [0; N], len: 0 }
    }

    /// The number of a column. It is `N - 1` for a new one that finds no room.
    fn number(&mut self, column: u32) -> usize {
        let hash = column.wrapping_mul(0x9E37_79B9) >> 16;
        let mut slot = (hash as usize * 2 * N) >> 16;
        while self.slots[slot / 2][slot % 2] != 0 {
            let number = self.slots[slot / 2][slot % 2] as usize - 1;
            if self.columns[number] == column {
                return number;
            }
            slot = if slot + 1 < 2 * N { slot + 1 } else { 0 };
        }
        let number = self.len;
        if number < N - 1 {
            self.slots[slot / 2][slot % 2] = number as u8 + 1;
            self.columns[number] = column;
            self.len += 1;
        }
        number
    }

    /// How many columns are less than this one. Counting takes no branch, which suits so few.
    fn rank(&self, column: u32) -> usize {
        (0..self.len).fold(0u32, |rank, other| rank.wrapping_add(u32::from(self.columns[other] < column))) as usize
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
        let mut light = Array::full(q, label, [self.rows()], HEAVY)?;
        count_light_rows::<SMALL>(q, &mut light, &self.pattern, &b.pattern)?;
        let (mut entries, has_larger_rows) = totals(q, &light)?;
        let mut has_heavy_rows = false;
        if has_larger_rows {
            count_light_rows::<LARGE>(q, &mut light, &self.pattern, &b.pattern)?;
            (entries, has_heavy_rows) = totals(q, &light)?;
        }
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
        let mut pattern = Pattern {
            row_starts,
            column_indices: Array::zeros(q, label, [entries])?,
            columns: shape[1],
            fingerprint: None,
        };
        let mut values = Array::zeros(q, label, [entries])?;
        self.fill_light_rows::<SMALL>(q, &mut pattern, &mut values, b, &light, 0)?;
        if has_larger_rows {
            self.fill_light_rows::<LARGE>(q, &mut pattern, &mut values, b, &light, SMALL)?;
        }
        for batch in batches {
            batch.place(q, &mut pattern, &mut values)?;
        }
        Self::new(q, label, pattern, values)
    }

    /// Computes those that have from `least` to `N - 1` entries.
    fn fill_light_rows<const N: usize>(
        &self,
        q: &Queue,
        pattern: &mut Pattern,
        values: &mut View<T, 1>,
        b: &Csr<T>,
        light: &View<u32, 1>,
        least: usize,
    ) -> Result<()> {
        let Pattern { row_starts, column_indices, .. } = pattern;
        let kernel = kernel!(|row: usize| {
            if !(least..N).contains(&(light[row] as usize)) {
                return;
            }
            let mut table = Table::<N>::new();
            let mut sums = [T::from_f64(0.0); N];
            for left in self.range(row) {
                let factor = self.values[left];
                for right in b.range(self.pattern.column(left)) {
                    let term = factor * b.values[right];
                    sums[table.number(b.pattern.column_indices[right])] += term;
                }
            }
            let start = row_starts[row] as usize;
            for (&column, &sum) in table.columns.iter().zip(&sums).take(table.len) {
                let entry = start + table.rank(column);
                column_indices[entry] = column;
                values[entry] = sum;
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
        let matrix = Places::new([self.rows(), b.columns()]);
        let mut places = Array::zeros(q, label, [len])?;
        let mut products = Array::zeros(q, label, [len])?;
        let expand = kernel!(|k: usize| {
            let term = first + k as u64;
            let left = terms.before.partition_point(|before| before <= term) - 1;
            let right = b.range(self.pattern.column(left)).start + (term - terms.before[left]) as usize;
            places[k] = matrix.of(terms.rows[left], b.pattern.column_indices[right]);
            products[k] = self.values[left] * b.values[right];
        });
        q.parallel_for("sparse: expand heavy rows", 0..len, expand)?;
        let (assembly, keys) = Assembly::of_places(q, label, matrix, places)?;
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

/// Replaces [`HEAVY`] with the length of each row that has under `N` entries, and not too many terms.
fn count_light_rows<const N: usize>(q: &Queue, light: &mut View<u32, 1>, a: &Pattern, b: &Pattern) -> Result<()> {
    let most_terms = if q.device().limits().lanes.is_some() { GPU_TERMS } else { CPU_TERMS };
    let kernel = kernel!(|row: usize| {
        if light[row] == HEAVY {
            light[row] = light_length::<N>(a, b, row, most_terms);
        }
    });
    q.parallel_for("sparse: count light rows", Dynamic::new(0..a.rows()), kernel)
}

#[device]
fn light_length<const N: usize>(a: &Pattern, b: &Pattern, row: usize, most_terms: usize) -> u32 {
    let mut table = Table::<N>::new();
    let mut terms = 0;
    for left in a.range(row) {
        let range = b.range(a.column(left));
        terms += range.len();
        if (terms > most_terms) | (range.len() >= N) {
            return HEAVY;
        }
        for right in range {
            if table.number(b.column_indices[right]) == N - 1 {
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
