//! Cell lists.

use super::blocks::{Blocks, WIDTH, for_each_place, mask_of};
use super::coordinate::{Bounds, Coordinate, assert_valid, squared_length};
use super::grid::Grid;
use super::periodic::{PeriodicBox, check_length};
use crate::error::invalid;
use granum::math::without_derivative;
use granum::{Dynamic, Ragged, Result, device, prelude::*};
use std::{array::from_fn, ops::Range};

/// How often a list has each pair of points. No point is paired with itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairs {
    /// Twice: each point is in the row of the other.
    Full,
    /// Once: in the row of the point that comes first in the [order of the cells](CellList::order).
    Half,
}

/// A copy of some points, sorted into cells as wide as a cutoff, which finds those within that cutoff of any position.
///
/// Its memory is linear in the points, however large the box is.
///
/// ```
/// # use granum::prelude::*;
/// # use granum_numerics::neighbours::{CellList, Pairs, PeriodicBox};
/// # let q = Queue::auto()?;
/// let points = Array::from_slice(&q, "points", [3], &[[0.5], [5.0], [9.75]])?;
/// let cells = CellList::new(&q, &points, PeriodicBox::new([Some(10.0)])?, 1.0)?;
/// assert_eq!(cells.pairs(&q, Pairs::Full)?.to_vecs()?, [vec![2], vec![], vec![0]]);
/// # Ok::<(), granum::Error>(())
/// ```
#[doc(alias = "LinkedCellList")]
#[derive(Debug, DeviceType)]
pub struct CellList<T: Coordinate, const D: usize> {
    points: Blocks<T, D>,
    space: PeriodicBox<T, D>,
    is_periodic: bool,
    cutoff: T,
    grid: Grid<T, D>,
    /// The place of the first point of each bin, and then the number of points.
    offsets: Array<u32, 1>,
    /// If rows overlap, the row of each point. A search of two that do would otherwise find a point twice.
    rows: Array<[u32; WIDTH], 1>,
}

/// For the host. These wait.
impl<T: Coordinate, const D: usize> CellList<T, D> {
    /// Sorts the points into cells.
    ///
    /// # Errors
    /// If a coordinate is NaN or beyond [`Coordinate::LIMIT`], or there are over 2^31 points. If the cutoff is not
    /// positive, or is over half a period, so that two images of a point could be within it.
    pub fn new(q: &Queue, points: &View<[T; D], 1>, space: PeriodicBox<T, D>, cutoff: T) -> Result<Self> {
        check_cutoff(&format!("the cutoff for {:?}", points.label()), cutoff, space)?;
        let len = points.len();
        let bounds = Bounds::of(q, points)?;
        if len > 0 && (space.is_far(bounds.low) || space.is_far(bounds.high)) {
            let images = Array::from_fn(q, points.label(), [len], kernel!(|[i]| space.near_image(points[i])))?;
            return Self::new(q, &images, space, cutoff);
        }
        let grid = Grid::new(len, bounds, space.periods(), cutoff);
        let bin = kernel!(|i: usize| {
            let [x, y, z] = grid.cell(points[i]);
            (grid.first_bin(grid.row(y, z)) + x) as usize
        });
        let bins = q.bin("cells: bins", len, grid.bins(), bin)?;
        let points = Blocks::new(q, points, bins.order)?;

        let is_hashed = grid.hashed_starts > 0;
        let blocks = if is_hashed { points.coordinates.len() } else { 0 };
        let mut rows = Array::<[u32; WIDTH], 1>::zeros(q, "cells: rows", [blocks])?;
        if is_hashed {
            let note_row = kernel!(|place: usize| {
                let [_, y, z] = grid.cell(points.point(place));
                rows[place / WIDTH][place % WIDTH] = grid.row(y, z);
            });
            q.parallel_for("cells: rows", 0..len, note_row)?;
        }
        let is_periodic = space != PeriodicBox::open();
        Ok(CellList { points, space, is_periodic, cutoff, grid, offsets: bins.offsets, rows })
    }

    /// For each point, the indices of the others that are within the cutoff. [`Queue::sort_rows`] makes them ascend.
    pub fn pairs(&self, q: &Queue, pairs: Pairs) -> Result<Ragged<u32>> {
        let order = self.order();
        let is_half = pairs == Pairs::Half;
        let len = order.len();
        let mut counts = Array::<u32, 1>::zeros(q, "cells: counts", [len])?;
        let count = kernel!(|own: usize| {
            let mut found = 0;
            self.for_each_block_of_partners(own, is_half, |_, mask| found += mask.count_ones());
            counts[order[own] as usize] = found;
        });
        q.parallel_for("cells: count", Dynamic::new(0..len), count)?;

        let mut rows = Ragged::zeros(q, "neighbours", len, kernel!(|i| counts[i] as usize))?;
        let list = kernel!(|own: usize| {
            let mut next = rows.offsets()[order[own] as usize];
            self.for_each_block_of_partners(own, is_half, |block, mask| {
                for_each_place(block, mask, |place| {
                    rows.values_mut()[next] = order[place];
                    next += 1;
                });
            });
        });
        q.parallel_for("cells: list", Dynamic::new(0..len), list)?;
        Ok(rows)
    }
}

/// For kernels. The host may call those that read no element.
#[device]
impl<T: Coordinate, const D: usize> CellList<T, D> {
    /// The index of each point, cell by cell. Searches around the points are fastest in this order.
    pub fn order(&self) -> &View<u32, 1> {
        &self.points.order
    }

    /// Visits each point within the cutoff of this position, with its index, the [vector](PeriodicBox::separation) to
    /// it, and the squared length of that. A point at the position itself is visited too.
    ///
    /// The search has its own copy of the points, so a tape refuses derivatives through the distances. Compute those from
    /// the index and your array.
    ///
    /// # Panics
    /// It is a fault if a coordinate is NaN or beyond [`Coordinate::LIMIT`].
    pub fn for_each_within(&self, point: [T; D], mut visit: impl FnMut(usize, [T; D], T)) {
        assert_valid(point);
        let point = point.map(|coordinate| without_derivative(coordinate, []));
        let point = self.space.near_image(point);
        self.for_each_block(point, 0, |block, mask| {
            for_each_place(block, mask, |place| {
                let other = self.points.point(place);
                let separation: [T; D] = from_fn(|axis| self.space.shortest(axis, other[axis] - point[axis]));
                visit(self.points.order[place] as usize, separation, squared_length::<T, D>(|axis| separation[axis]));
            });
        });
    }

    fn for_each_block_of_partners(&self, own: usize, is_half: bool, mut visit: impl FnMut(usize, u32)) {
        let least = if is_half { own as u32 + 1 } else { 0 };
        self.for_each_block(self.points.point(own), least, |block, mask| {
            visit(block, mask & !(u32::from(block == own / WIDTH) << (own % WIDTH)));
        });
    }

    /// Visits blocks, with masks of the points within the cutoff whose place is at least `least`.
    fn for_each_block(&self, point: [T; D], least: u32, mut visit: impl FnMut(usize, u32)) {
        let width = WIDTH as u32;
        self.for_each_stretch(point, |places, row| {
            let mut start = places.start.max(least);
            while start < places.end {
                let block = (start / width) as usize;
                let end = places.end.min((start / width + 1) * width);
                let mut mask = self.mask_within(point, block) & ((1 << (end - start)) - 1) << (start % width);
                if let Some(row) = row {
                    mask &= mask_of(|lane| self.rows[block][lane] == row);
                }
                visit(block, mask);
                start = end;
            }
        });
    }

    /// Visits the places in each stretch of a row around a point, and that row if others may have points among them.
    fn for_each_stretch(&self, point: [T; D], mut visit: impl FnMut(Range<u32>, Option<u32>)) {
        let grid = self.grid;
        let span = grid.span(point);
        let cell = |axis: usize, step: u32| {
            let room = grid.cells[axis] - span.first[axis];
            if step < room { span.first[axis] + step } else { step - room }
        };
        let end = span.first[0] + span.count[0];
        let stretches = if end > grid.cells[0] { 2 } else { 1 };
        for z in 0..span.count[2] {
            for y in 0..span.count[1] {
                let row = grid.row(cell(1, y), cell(2, z));
                let first_bin = grid.first_bin(row);
                let offset = |x: u32| self.offsets[(first_bin + x) as usize];
                for stretch in 0..stretches {
                    let from = if stretch == 0 { span.first[0] } else { 0 };
                    let to = if stretch == 0 { end.min(grid.cells[0]) } else { end - grid.cells[0] };
                    let places = if span.is_lost { 0..self.order().len() as u32 } else { offset(from)..offset(to) };
                    visit(places, (grid.hashed_starts > 0 && !span.is_lost).then_some(row));
                }
            }
        }
    }

    fn mask_within(&self, point: [T; D], block: usize) -> u32 {
        let difference = |axis: usize, lane: usize| self.points.coordinates[block][axis][lane] - point[axis];
        let space = self.space;
        let reach = self.cutoff * self.cutoff;
        if self.is_periodic {
            mask_of(|lane| squared_length::<T, D>(|axis| space.shortest(axis, difference(axis, lane))) <= reach)
        } else {
            mask_of(|lane| squared_length::<T, D>(|axis| difference(axis, lane)) <= reach)
        }
    }
}

pub(super) fn check_cutoff<T: Coordinate, const D: usize>(
    name: &str,
    cutoff: T,
    space: PeriodicBox<T, D>,
) -> Result<()> {
    check_length(name, cutoff)?;
    for (axis, period) in space.periods().into_iter().enumerate() {
        if let Some(period) = period.filter(|&period| cutoff + cutoff > period) {
            return Err(invalid(format!(
                "{name} is {cutoff}, which is over half the period {period} along axis {axis}, so two images of a point \
                 could be within it; shorten it, or repeat the points in a larger box"
            )));
        }
    }
    Ok(())
}
