//! The geometry of a copy, in bytes, so that the code that moves elements exists once.
//!
//! A *route* is runs of bytes and the axes along which they repeat, sorted and merged. It has no element type, so
//! reading an array adds no kernel to a user's crate.

use crate::backend::damage::Span;
use granum_ir::ir::MAX_RANK;

/// The two ends of a copy, as indices.
pub(super) const TO: usize = 0;
pub(super) const FROM: usize = 1;

#[derive(Clone, Copy)]
pub(crate) struct Axis {
    pub extent: usize,
    /// At each end. They are negative along a reversed axis, and zero along a broadcast one.
    pub strides: [isize; 2],
}

impl Axis {
    pub(super) const SINGLE: Axis = Axis { extent: 1, strides: [0; 2] };

    /// The addresses that lie this many positions further at each end.
    #[inline(always)]
    pub(super) fn moved(&self, starts: [u64; 2], positions: usize) -> [u64; 2] {
        [TO, FROM].map(|end| starts[end].wrapping_add((positions as u64).wrapping_mul(self.strides[end] as u64)))
    }

    /// The bytes between neighbours at an end.
    pub(super) fn distance(&self, end: usize) -> usize {
        self.strides[end].unsigned_abs()
    }
}

/// Runs of bytes that are contiguous at both ends, and the axes along which they repeat.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    /// The address of the first run at each end.
    pub(super) starts: [u64; 2],
    /// Zero if there is nothing to copy.
    pub(super) run: usize,
    /// In the target's order, fastest first, and ascending there. None has an extent of 1, or continues the one before
    /// it.
    axes: [Axis; MAX_RANK],
    rank: usize,
}

impl Route {
    pub fn new(starts: [u64; 2], element_size: usize, axes: &[Axis]) -> Route {
        let mut route = Route { starts, run: 0, axes: [Axis::SINGLE; MAX_RANK], rank: 0 };
        if element_size == 0 || axes.iter().any(|axis| axis.extent == 0) {
            return route;
        }
        let mut sorted = route.axes;
        sorted[..axes.len()].copy_from_slice(axes);
        for axis in sorted.iter_mut().filter(|axis| axis.extent > 1 && axis.strides[TO] < 0) {
            route.starts = axis.moved(route.starts, axis.extent - 1);
            axis.strides = axis.strides.map(isize::wrapping_neg);
        }
        sorted.sort_unstable_by_key(|axis| axis.strides[TO]);
        route.run = element_size;
        for axis in sorted.into_iter().filter(|axis| axis.extent > 1) {
            match route.axes[..route.rank].last_mut() {
                None if axis.strides == [route.run as isize; 2] => route.run *= axis.extent,
                Some(last) if axis.strides == last.strides.map(|stride| stride.wrapping_mul(last.extent as isize)) => {
                    last.extent *= axis.extent
                }
                _ => (route.axes[route.rank], route.rank) = (axis, route.rank + 1),
            }
        }
        route
    }

    pub(super) fn axes(&self) -> &[Axis] {
        &self.axes[..self.rank]
    }

    pub(super) fn bytes(&self) -> usize {
        self.axes().iter().fold(self.run, |bytes, axis| bytes * axis.extent)
    }

    pub(super) fn span(&self, end: usize) -> Span {
        let axes = self.axes().iter().map(|axis| (axis.extent as u64, axis.strides[end] as u64));
        Span::of_view(self.starts[end], 1, axes.chain([(self.run as u64, 1)]))
    }

    /// Whether an end ascends without gaps.
    pub(super) fn is_dense(&self, end: usize) -> bool {
        self.span(end).is_dense && self.axes().iter().all(|axis| axis.strides[end] > 0)
    }

    /// The axis with the least stride at an end.
    pub(super) fn fastest(&self, end: usize) -> Option<usize> {
        (0..self.rank).min_by_key(|&axis| self.axes[axis].distance(end))
    }

    pub(super) fn slowest(&self, end: usize) -> Option<usize> {
        (0..self.rank).max_by_key(|&axis| self.axes[axis].distance(end))
    }

    /// The part of the route that has these positions of an axis.
    pub(super) fn part(&self, axis: usize, positions: std::ops::Range<usize>) -> Route {
        let mut axes = self.axes;
        axes[axis].extent = positions.len();
        Route::new(axes[axis].moved(self.starts, positions.start), self.run, &axes)
    }

    /// Cuts an axis, or else the run, near its middle. A long one is cut at a multiple of a cache line.
    pub(super) fn halves(&self, axis: Option<usize>) -> [Route; 2] {
        let extent = axis.map_or(self.run, |axis| self.axes[axis].extent);
        let middle = if extent > 128 { (extent / 2).next_multiple_of(64) } else { extent / 2 };
        [0..middle, middle..extent].map(|half| match axis {
            Some(axis) => self.part(axis, half),
            None => Route { starts: self.starts.map(|start| start + half.start as u64), run: half.len(), ..*self },
        })
    }

    /// The routes to and from a buffer without gaps, which has the order of one end.
    pub(super) fn through(&self, buffer: u64, like: usize) -> [Route; 2] {
        let mut axes = self.axes;
        let mut stride = self.run as isize;
        axes.sort_unstable_by_key(|axis| axis.distance(like));
        let mut inward = axes;
        let mut outward = axes;
        for (inward, outward) in inward.iter_mut().zip(&mut outward) {
            (inward.strides[TO], outward.strides[FROM]) = (stride, stride);
            stride *= inward.extent as isize;
        }
        [
            Route::new([buffer, self.starts[FROM]], self.run, &inward),
            Route::new([self.starts[TO], buffer], self.run, &outward),
        ]
    }
}
