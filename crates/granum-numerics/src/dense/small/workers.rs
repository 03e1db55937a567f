//! Who runs the loops of a routine. Each algorithm is written once, in terms of these.

use granum::{DeviceType, Max, Real, Team, device};
use std::{array, ops::Range};

/// [`Thread`], [`Unrolled`] or a [`Team`].
///
/// All threads of a team must call a routine together, on views or scratch whose entries are visible to all of them.
/// They get the same result, and see the outputs when it returns.
#[device]
pub trait Workers: DeviceType + Copy {
    /// Every worker visits each index, in order.
    fn each(self, range: Range<usize>, mut visit: impl FnMut(usize)) {
        for index in range {
            visit(index);
        }
    }

    /// The workers divide the indices, and then wait for each other.
    fn share(self, range: Range<usize>, visit: impl FnMut(usize)) {
        self.each(range, visit);
    }

    /// As [`share`](Self::share), for the rows and columns of a block.
    fn share_block(self, rows: Range<usize>, columns: Range<usize>, mut visit: impl FnMut(usize, usize)) {
        self.each(rows, |i| self.each(columns.start..columns.end, |j| visit(i, j)));
    }

    /// The workers divide the indices, and all get the largest of the sizes, none of which is negative.
    fn largest<R: Real>(self, range: Range<usize>, size: impl Fn(usize) -> R) -> R {
        let mut largest = R::of(0.0);
        self.each(range, |index| largest = largest.max(size(index)));
        largest
    }

    /// Must stand between what all workers read and a shared loop that overwrites it.
    fn meet(self) {}

    /// Every worker visits `index`, which depends on data, if it is among the `candidates`.
    fn pick(self, candidates: Range<usize>, index: usize, mut visit: impl FnMut(usize)) {
        if candidates.contains(&index) {
            visit(index);
        }
    }
}

/// The calling thread, with plain loops, for matrices of any size.
#[derive(Clone, Copy, Debug, DeviceType)]
pub struct Thread;

#[device]
impl Workers for Thread {}

/// The calling thread, for matrices with at most `N` rows and columns. No loop remains and no index depends on data, so
/// arrays stay in registers, and on a CPU each lane takes a matrix. The code grows as `N³`: this suits `N` up to about
/// 8.
#[derive(Clone, Copy, Debug, DeviceType)]
pub struct Unrolled<const N: usize>;

#[device]
impl<const N: usize> Workers for Unrolled<N> {
    fn each(self, range: Range<usize>, mut visit: impl FnMut(usize)) {
        let limit = N;
        let end = range.end;
        assert!(end <= limit, "`Unrolled<{limit}>` cannot reach {end} rows or columns; use a larger one, or `Thread`");
        let _: [(); N] = array::from_fn(|index| {
            if range.start <= index && index < end {
                visit(index);
            }
        });
    }

    fn pick(self, candidates: Range<usize>, index: usize, mut visit: impl FnMut(usize)) {
        self.each(candidates, |candidate| {
            if candidate == index {
                visit(candidate);
            }
        });
    }
}

// `all` refuses a closure that assigns to a variable, so a team cannot mistake each thread's own array for a shared
// one.
#[device]
impl Workers for Team {
    fn share(self, range: Range<usize>, visit: impl FnMut(usize)) {
        self.all(range).for_each(visit);
    }

    fn share_block(self, rows: Range<usize>, columns: Range<usize>, mut visit: impl FnMut(usize, usize)) {
        self.all([rows, columns]).for_each(|[i, j]| visit(i, j));
    }

    fn largest<R: Real>(self, range: Range<usize>, size: impl Fn(usize) -> R) -> R {
        self.all(range).reduce(Max, size).max(R::of(0.0))
    }

    fn meet(self) {
        self.barrier();
    }
}
