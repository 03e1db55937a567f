//! The cells of a cell list, and the bins that hold them.
//!
//! Along each axis, a coordinate's cell is `floor(x * scale)` modulo the number of cells. That never falls as `x` rises,
//! but for the wrap, so a search takes the cells from that of `x - reach` to that of `x + reach`. It thus misses no point
//! however the coordinates round, and visits no cell twice however few there are.
//!
//! A *row* is the cells that differ only along axis 0. They have consecutive bins. If there are too many cells to give
//! each a bin, a hash of the row picks its first bin, so rows overlap.

use super::coordinate::{Bounds, Coordinate};
use granum::{device, prelude::*};
use std::array::from_fn;

/// More bins than this many for each point would be mostly empty.
const BINS_PER_POINT: usize = 4;
const MOST_BINS: usize = 1 << 31;
/// A distance and a cell are together off by under five roundings of the largest number that enters them.
const ROUNDINGS: f64 = 8.0;

#[derive(Clone, Copy, Debug, DeviceType)]
pub(super) struct Grid<T: Coordinate, const D: usize> {
    /// The inverse of a cell's width.
    scale: [T; D],
    /// The cutoff, with a margin for rounding.
    reach: T,
    /// Along a periodic axis, the reach grows by this share of the size of a coordinate.
    slack: [T; D],
    /// The size of the largest coordinate.
    largest: [T; D],
    /// It is 1 along an axis that the points lack.
    pub cells: [u32; 3],
    /// The number of bins at which a row may begin, or 0 if each cell has its own.
    pub hashed_starts: u32,
}

/// The cells around a point. They wrap around, and none comes twice.
#[derive(Clone, Copy, DeviceType)]
pub(super) struct Span {
    pub first: [u32; 3],
    pub count: [u32; 3],
    /// The point is so many periods away that rounding hides its cell. The span is then one cell, which stands for all.
    pub is_lost: bool,
}

impl<T: Coordinate, const D: usize> Grid<T, D> {
    pub fn new(len: usize, bounds: Bounds<T, D>, periods: [Option<T>; D], cutoff: T) -> Self {
        let rounding = T::of(ROUNDINGS) * T::SPACING_AT_ONE;
        let Bounds { low, high } = if len > 0 { bounds } else { Bounds { low: [T::ZERO; D], high: [T::ZERO; D] } };
        let mut grid = Grid {
            scale: [T::ZERO; D],
            reach: cutoff + rounding * cutoff,
            slack: periods.map(|period| period.map_or(T::ZERO, |_| rounding)),
            largest: from_fn(|axis| high[axis].max(-low[axis])),
            cells: [1; 3],
            hashed_starts: 0,
        };
        let most_bins = (BINS_PER_POINT * len).clamp(1, MOST_BINS);
        for axis in 0..D {
            // A longer axis is folded, so that a row fits among the bins and its number in a `u32`.
            let most = if axis == 0 { most_bins.div_ceil(2) } else { (1 << (32 / (D - 1))) - 1 } as f64;
            let width = (grid.reach + grid.slack[axis] * grid.largest[axis]).to_f64();
            let (scale, cells) = match periods[axis].map(T::to_f64) {
                Some(period) => {
                    let fitting = (period / width).floor().clamp(1.0, 1.0 / f64::EPSILON);
                    let folds = (fitting / most).ceil();
                    let cells = (fitting / folds).floor();
                    (cells * folds / period, cells)
                }
                // Both ends may lie in a cell of their own, and an empty one keeps the wrap from joining those.
                None => (1.0 / width, (((high[axis] - low[axis]).to_f64() / width).floor() + 3.0).min(most)),
            };
            grid.scale[axis] = T::of(scale);
            grid.cells[axis] = cells as u32;
        }
        if grid.cells.into_iter().map(u128::from).product::<u128>() > most_bins as u128 {
            grid.hashed_starts = most_bins.div_ceil(2) as u32;
        }
        grid
    }

    pub fn bins(&self) -> usize {
        match self.hashed_starts {
            0 => self.cells.into_iter().product::<u32>() as usize,
            starts => (starts + self.cells[0]) as usize,
        }
    }
}

#[device]
impl<T: Coordinate, const D: usize> Grid<T, D> {
    pub fn cell(&self, point: [T; D]) -> [u32; 3] {
        let mut cell = [0; 3];
        for axis in 0..D {
            cell[axis] = self.wrapped(axis, self.unwrapped(axis, point[axis]));
        }
        cell
    }

    pub fn span(&self, point: [T; D]) -> Span {
        let mut span = Span { first: [0; 3], count: [1; 3], is_lost: false };
        for (axis, x) in point.into_iter().enumerate() {
            let reach = self.reach + self.slack[axis] * self.largest[axis].max(x.abs());
            let first = self.unwrapped(axis, x - reach);
            let last = self.unwrapped(axis, x + reach);
            span.first[axis] = self.wrapped(axis, first);
            span.count[axis] = (last - first + 1).min(i64::from(self.cells[axis])) as u32;
            span.is_lost |= reach * self.scale[axis] > T::of(4.0);
        }
        if span.is_lost { Span { first: [0; 3], count: [1; 3], is_lost: true } } else { span }
    }

    /// The number of the row with these cells along axes 1 and 2.
    pub fn row(&self, y: u32, z: u32) -> u32 {
        z * self.cells[1] + y
    }

    pub fn first_bin(&self, row: u32) -> u32 {
        if self.hashed_starts == 0 {
            return row * self.cells[0];
        }
        // Multiples of the golden ratio spread consecutive rows evenly.
        ((u64::from(row.wrapping_mul(0x9E37_79B9)) * u64::from(self.hashed_starts)) >> 32) as u32
    }

    /// The limits keep the difference of two from overflowing.
    fn unwrapped(&self, axis: usize, x: T) -> i64 {
        (x * self.scale[axis]).floor().truncated().clamp(-(1 << 61), 1 << 61)
    }

    fn wrapped(&self, axis: usize, cell: i64) -> u32 {
        cell.rem_euclid(i64::from(self.cells[axis])) as u32
    }
}
