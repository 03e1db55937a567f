//! The points of an image.

use std::array::from_fn;

/// Evenly spaced points in one to three dimensions. Axis 0 of an array runs along x, axis 1 along y and axis 2 along z.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid<const D: usize> {
    /// The number of points along each axis.
    pub points: [usize; D],
    /// The position of the first point.
    pub origin: [f64; D],
    /// The distance from each point to the next.
    pub spacing: [f64; D],
}

impl<const D: usize> Grid<D> {
    /// A grid of this many points, from 0 in steps of 1.
    pub fn of_points(shape: [usize; D]) -> Self {
        Grid { points: shape, origin: [0.0; D], spacing: [1.0; D] }
    }

    /// A grid of this many cells, which has one more point along each axis.
    pub fn of_cells(shape: [usize; D]) -> Self {
        Grid::of_points(shape.map(|cells| if cells == 0 { 0 } else { cells.saturating_add(1) }))
    }

    /// Sets the position of the first point.
    #[must_use]
    pub fn origin(self, origin: [f64; D]) -> Self {
        Grid { origin, ..self }
    }

    /// Sets the distances between points.
    #[must_use]
    pub fn spacing(self, spacing: [f64; D]) -> Self {
        Grid { spacing, ..self }
    }

    /// The number of cells along each axis. An axis with one point counts as one layer of flat cells.
    pub fn cells(&self) -> [usize; D] {
        self.points.map(|points| if points > 1 { points - 1 } else { points })
    }

    /// VTK's images always have three axes.
    pub(super) fn in_space(&self) -> Grid<3> {
        const { assert!(1 <= D && D <= 3, "an image has one, two or three dimensions") };
        Grid {
            points: from_fn(|axis| self.points.get(axis).copied().unwrap_or(1)),
            origin: from_fn(|axis| self.origin.get(axis).copied().unwrap_or(0.0)),
            spacing: from_fn(|axis| self.spacing.get(axis).copied().unwrap_or(1.0)),
        }
    }
}
