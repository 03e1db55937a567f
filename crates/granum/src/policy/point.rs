//! How the native copy goes through a range or a box: row by row, as generated code does.

use crate::language::device_type::array_of;
use crate::language::{DeviceType, Integer};
use granum_ir::lower::Index;
use std::ops::Range;

/// An index in a range, or in a box.
pub trait Point: DeviceType + Copy {
    type Extents: Copy;
    const KIND: Index;

    /// The first index and the extents, from those of a `Domain`.
    fn from_words(lower: &[u64], extents: &[u64]) -> (Self, Self::Extents);

    fn count(extents: Self::Extents) -> u64;

    /// The index `by` steps further along the fastest axis.
    fn step(self, by: u64, first_fastest: bool) -> Self;

    /// The extent of the fastest axis.
    fn row_len(points: &Points<Self>) -> u64;

    /// Visits the first index and the length of each row.
    fn rows(points: &Points<Self>, row: impl FnMut(Self, u64));
}

/// Some of the indices of a box.
pub struct Points<P: Point> {
    pub(crate) lower: P,
    pub(crate) extents: P::Extents,
    /// Counted in the order of traversal.
    pub(crate) positions: Range<u64>,
    pub(crate) first_fastest: bool,
}

impl<P: Point> Points<P> {
    #[inline(always)]
    pub(crate) fn whole(lower: P, extents: P::Extents) -> Self {
        Points { lower, extents, positions: 0..P::count(extents), first_fastest: false }
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> u64 {
        self.positions.end - self.positions.start
    }

    /// One of `parts` consecutive shares, which differ in length by at most one.
    #[inline(always)]
    pub(crate) fn share(self, part: u64, parts: u64) -> Self {
        let each = self.len() / parts;
        let spare = self.len() % parts;
        let start = self.positions.start + part * each + part.min(spare);
        Points { positions: start..start + each + u64::from(part < spare), ..self }
    }

    /// Removes the first `most` points, or all if there are fewer, and returns them.
    #[inline(always)]
    pub(crate) fn take(&mut self, most: u64) -> Self {
        let start = self.positions.start;
        self.positions.start += self.len().min(most);
        Points { positions: start..self.positions.start, ..*self }
    }

    /// Cuts the points into runs of `run`, and visits the part of each row that lies in one run: its first index, its
    /// length, and whether a run has ended just before it.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn runs(&self, run: u64, mut visit: impl FnMut(P, u64, bool)) {
        let mut room = run;
        P::rows(
            self,
            #[inline(always)]
            |first, len| {
                let mut done = 0;
                while done < len {
                    let follows_run = room == 0;
                    if follows_run {
                        room = run;
                    }
                    let part = room.min(len - done);
                    visit(first.step(done, self.first_fastest), part, follows_run);
                    done += part;
                    room -= part;
                }
            },
        );
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn each(&self, visit: &mut impl FnMut(P)) {
        P::rows(
            self,
            #[inline(always)]
            |first, len| {
                for k in 0..len {
                    visit(first.step(k, self.first_fastest));
                }
            },
        );
    }
}

impl<I: Integer> Point for I {
    type Extents = u64;
    const KIND: Index = Index::One(I::SCALAR);

    #[inline(always)]
    fn from_words(lower: &[u64], extents: &[u64]) -> (I, u64) {
        (I::from_word(lower[0]), extents[0])
    }

    #[inline(always)]
    fn count(extent: u64) -> u64 {
        extent
    }

    #[inline(always)]
    fn step(self, by: u64, _: bool) -> I {
        self.wrapping_add(I::from_word(by))
    }

    #[inline(always)]
    fn row_len(points: &Points<I>) -> u64 {
        points.extents
    }

    #[inline(always)]
    fn rows(points: &Points<I>, mut row: impl FnMut(I, u64)) {
        row(points.lower.step(points.positions.start, false), points.len());
    }
}

impl<I: Integer, const N: usize> Point for [I; N] {
    type Extents = [u64; N];
    const KIND: Index = Index::Many(I::SCALAR, N);

    #[inline(always)]
    fn from_words(lower: &[u64], extents: &[u64]) -> (Self, [u64; N]) {
        (array_of(|axis| I::from_word(lower[axis])), array_of(|axis| extents[axis]))
    }

    #[inline(always)]
    fn count(extents: [u64; N]) -> u64 {
        extents.into_iter().fold(1, u64::saturating_mul)
    }

    #[inline(always)]
    fn step(self, by: u64, first_fastest: bool) -> Self {
        let fastest = if first_fastest { 0 } else { N.wrapping_sub(1) };
        array_of(
            #[inline(always)]
            |axis| if axis == fastest { self[axis].step(by, false) } else { self[axis] },
        )
    }

    #[inline(always)]
    fn row_len(points: &Points<Self>) -> u64 {
        *if points.first_fastest { points.extents.first() } else { points.extents.last() }.unwrap_or(&1)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn rows(points: &Points<Self>, mut row: impl FnMut(Self, u64)) {
        // `radix` and `digits` list the axes from the fastest to the slowest.
        let flip = |k: usize| if points.first_fastest { k } else { N - 1 - k };
        let radix: [u64; N] = array_of(|k| points.extents[flip(k)]);
        let mut before = points.positions.start;
        let mut left = points.len();
        let mut digits = [0; N];
        if before != 0 && left != 0 {
            digits = array_of(|k| {
                let digit = before % radix[k];
                before /= radix[k];
                digit
            });
        }
        while left != 0 {
            let len = if N == 0 { 1 } else { left.min(radix[0] - digits[0]) };
            row(
                array_of(
                    #[inline(always)]
                    |axis| points.lower[axis].step(digits[flip(axis)], false),
                ),
                len,
            );
            left -= len;
            let mut carry = len;
            for k in 0..N {
                let sum = digits[k] + carry;
                (digits[k], carry) = if sum == radix[k] { (0, 1) } else { (sum, 0) };
            }
        }
    }
}
