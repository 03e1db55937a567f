//! How a product with a vector is divided among threads. That is chosen once, from the lengths of the rows.

use super::pattern::Pattern;
use granum::{Result, device, prelude::*};

pub(super) fn knob(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
pub(super) enum Method {
    /// A thread takes each row.
    Rows,
    /// So does each thread of a CPU, in small chunks, because the work of a row cannot be foreseen.
    UnevenRows,
    /// This many lanes of a GPU share each row.
    Lanes(usize),
    /// A team of a GPU takes each [`Tile`].
    Tiles,
}

/// One long row, or consecutive short ones whose entries fit in a team's scratch.
#[derive(Clone, Copy, Debug, Element)]
#[repr(align(16))]
pub(super) struct Tile {
    pub first_row: u32,
    pub rows: u32,
    pub first_entry: u32,
    pub entries: u32,
}

#[derive(Debug, DeviceType)]
pub(super) struct Schedule {
    pub method: Method,
    /// Empty, unless the method uses them.
    pub tiles: Array<Tile, 1>,
    /// The most entries in a tile of short rows.
    pub widest: usize,
    pub long: usize,
    pub threads: usize,
    pub unroll: usize,
}

impl Schedule {
    pub fn new(q: &Queue, label: &str, pattern: &Pattern) -> Result<Schedule> {
        let rows = pattern.rows();
        let longest =
            q.parallel_reduce("sparse: longest row", 0..rows, Max, kernel!(|row| pattern.range(row).len()))?;
        let mean = pattern.entries().div_ceil(rows.max(1));
        let is_even = longest <= (4 * mean).max(32) && mean <= 1024;
        let method = match q.device().limits().lanes {
            None if is_even => Method::Rows,
            None => Method::UnevenRows,
            Some(_) if !is_even => Method::Tiles,
            Some(_) if mean <= 8 => Method::Rows,
            Some(most) => Method::Lanes((mean / 4).next_power_of_two().min(most).min(32)),
        };
        let method = match knob("SP_METHOD", 0) {
            0 => method,
            100 => Method::Rows,
            101 => Method::UnevenRows,
            102 => Method::Tiles,
            lanes => Method::Lanes(lanes),
        };
        let long = knob("SP_LONG", 256);
        let step = knob("SP_STEP", 512);
        let tiles = match method {
            Method::Tiles => cut_into_tiles(q, label, pattern, long, step)?,
            _ => Array::zeros(q, label, [0])?,
        };
        let threads = knob("SP_THREADS", if method == Method::Tiles { 128 } else { 256 });
        Ok(Schedule { method, tiles, widest: step + long.min(longest), long, threads, unroll: knob("SP_UNROLL", 1) })
    }
}

/// A tile begins on each side of a long row, and wherever the count of rows and entries passes a multiple of `step`.
#[device]
fn begins_tile(pattern: &Pattern, row: usize, long: usize, step: usize) -> bool {
    if (row == 0) | (row == pattern.rows()) {
        return true;
    }
    let above = pattern.range(row - 1);
    let own = pattern.range(row);
    (above.len().max(own.len()) > long) | ((above.start + row - 1) / step != (own.start + row) / step)
}

fn cut_into_tiles(q: &Queue, label: &str, pattern: &Pattern, long: usize, step: usize) -> Result<Array<Tile, 1>> {
    let rows = Array::from_fn(q, label, [pattern.rows() + 1], kernel!(|[row]| row as u32))?;
    let firsts = q.copy_if(label, &rows, kernel!(|row: u32| begins_tile(pattern, row as usize, long, step)))?;
    let count = firsts.len() - 1;
    let starts = &pattern.row_starts;
    // A very long row that began last would keep the whole GPU waiting, so the longest go first. The rest keep their
    // order, in which neighbours read the same parts of the vector.
    let urgency = kernel!(|k: usize| {
        let entries = starts[firsts[k + 1] as usize] - starts[firsts[k] as usize];
        (entries / 4096).leading_zeros() as usize
    });
    let order = q.bin(label, count, u32::BITS as usize + 1, urgency)?.order;
    let tile = kernel!(|[place]: [usize; 1]| {
        let k = order[place] as usize;
        let first_row = firsts[k];
        let first_entry = starts[first_row as usize];
        let entries = starts[firsts[k + 1] as usize] - first_entry;
        Tile { first_row, rows: firsts[k + 1] - first_row, first_entry, entries }
    });
    Array::from_fn(q, label, [count], tile)
}
