//! Parts of views.

use super::raw::{Raw, label};
use super::{View, allocation::Allocation, view_handle};
use crate::backend::{fault, unwind};
use crate::language::Element;
use crate::language::device_type::array_of;
use granum_macros::builtin;
use std::iter::{Rev, StepBy};
use std::marker::PhantomData;
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

/// A borrowed part of an array. It dereferences to a [`View`].
#[derive(Clone, Copy)]
pub struct Slice<'a, T, const N: usize> {
    raw: Raw<T, N>,
    borrow: PhantomData<&'a ()>,
}

/// A mutably borrowed part of an array. It dereferences to a [`View`].
pub struct SliceMut<'a, T, const N: usize> {
    raw: Raw<T, N>,
    borrow: PhantomData<&'a mut ()>,
}

view_handle!(Slice<'_, T, N>);
view_handle!(mut SliceMut<'_, T, N>);

impl<T, const N: usize> Slice<'_, T, N> {
    /// The caller picks a lifetime for which it has borrowed the elements.
    #[inline(always)]
    pub(crate) fn new(raw: Raw<T, N>) -> Self {
        Slice { raw, borrow: PhantomData }
    }
}

impl<'a, T: Element, const N: usize> Slice<'a, T, N> {
    /// As [`View::slice`], but the part borrows the array and not this slice, so that calls can be chained.
    #[doc(alias("subview", "ViewSubView"))]
    #[builtin(View)]
    pub fn slice<S: Selection<N, M>, const M: usize>(self, selection: S) -> Slice<'a, T, M> {
        Slice::new(self.raw.select(selection.selectors()))
    }
}

impl<T, const N: usize> SliceMut<'_, T, N> {
    /// The caller picks a lifetime for which it has borrowed the elements mutably.
    #[inline(always)]
    pub(crate) fn new(raw: Raw<T, N>) -> Self {
        SliceMut { raw, borrow: PhantomData }
    }
}

impl<T: Element, const N: usize> View<T, N> {
    /// Borrows a part, on the host or in a kernel. Give each axis a range, or an index to leave the axis out:
    /// `a.slice((1..n - 1, 0))`. A range with both ends may have a step, be reversed, or both:
    /// `x.slice((0..n).step_by(2))`, `x.slice((0..n).rev())`.
    ///
    /// # Panics
    /// If the selection is out of bounds. In a kernel that is a fault.
    #[builtin(View)]
    pub fn slice<S: Selection<N, M>, const M: usize>(&self, selection: S) -> Slice<'_, T, M> {
        if caller.is_host() {
            self.raw.note_variable();
        }
        Slice::new(self.raw.select(selection.selectors()))
    }

    /// As [`slice`](Self::slice), but mutably.
    #[builtin(View)]
    pub fn slice_mut<S: Selection<N, M>, const M: usize>(&mut self, selection: S) -> SliceMut<'_, T, M> {
        if caller.is_host() {
            self.raw.note_variable();
        }
        SliceMut::new(self.raw.select(selection.selectors()))
    }

    /// A second name for the view, to read an element before the first name writes it. It must not outlive the first.
    #[builtin(View)]
    pub(crate) fn alias(&self) -> Slice<'static, T, N> {
        Slice::new(self.raw)
    }

    /// The parts before and from index `at` of one axis.
    ///
    /// # Panics
    /// If `axis` is not below the rank, or `at` is above its extent.
    #[track_caller]
    pub fn split_at_mut(&mut self, axis: usize, at: usize) -> (SliceMut<'_, T, N>, SliceMut<'_, T, N>) {
        assert!(axis < N, "axis {axis} is out of bounds for {:?}, whose rank is {N}", self.label());
        self.raw.note_variable();
        let mut low = [(..).selector(); N];
        let mut high = [(..).selector(); N];
        (low[axis], high[axis]) = ((..at).selector(), (at..).selector());
        (SliceMut::new(self.raw.select(low)), SliceMut::new(self.raw.select(high)))
    }
}

impl<T, const N: usize> Raw<T, N> {
    /// `M` of the selectors keep their axis.
    #[inline(always)]
    #[track_caller]
    pub(crate) fn select<const M: usize>(&self, selectors: [Selector; N]) -> Raw<T, M> {
        let mut part =
            Raw { start: self.start, shape: [0; M], strides: [0; M], origin: self.origin, space: self.space };
        let mut kept = 0;
        for (axis, Selector { start, end, step, is_closed, is_reversed, keeps_axis }) in
            selectors.into_iter().enumerate()
        {
            let extent = self.shape[axis];
            let stride = self.strides[axis];
            let limit = end.unwrap_or(extent);
            let end = limit.wrapping_add(is_closed.into());
            if start > end || if is_closed { limit >= extent } else { limit > extent } {
                out_of_bounds(self.origin, [axis, start, end, extent]);
            }
            part.start = part.start.wrapping_add(start.wrapping_mul(stride));
            if keeps_axis {
                part.shape[kept] = (end - start).div_ceil(step);
                part.strides[kept] = stride.wrapping_mul(step);
                if is_reversed {
                    part.start = part.start.wrapping_add((limit - start).wrapping_mul(stride));
                    part.strides[kept] = part.strides[kept].wrapping_neg();
                }
                kept += 1;
            }
        }
        part
    }
}

#[cold]
#[track_caller]
fn out_of_bounds(origin: *const Allocation, details: [usize; 4]) -> ! {
    unwind::raise(fault::bad_slice(label(origin), details))
}

/// What [`View::slice`] takes to make a view of rank `M` from one of rank `N`: a tuple with a range of `usize`, perhaps
/// with `step_by` or `rev`, or a `usize` for each axis, or just one of them for rank 1. Code that is generic over the
/// rank can use `[Range<usize>; N]`.
#[diagnostic::on_unimplemented(message = "`{Self}` does not give a range or an index for each of {N} axes")]
pub trait Selection<const N: usize, const M: usize>: Selectors<N, M> {}

#[diagnostic::do_not_recommend]
impl<S: Selectors<N, M>, const N: usize, const M: usize> Selection<N, M> for S {}

pub trait Selectors<const N: usize, const M: usize> {
    fn selectors(self) -> [Selector; N];
}

#[derive(Clone, Copy)]
pub struct Selector {
    start: usize,
    end: Option<usize>,
    step: usize,
    is_closed: bool,
    /// Whether the indices go down. `end` is then closed, and the first of them.
    is_reversed: bool,
    keeps_axis: bool,
}

impl Selector {
    /// Whether the two are certain to have no index in common. Both must be within the extent.
    pub(crate) fn misses(self, other: Selector, extent: usize) -> bool {
        let end = |selector: Selector| selector.end.unwrap_or(extent) + usize::from(selector.is_closed);
        let interleave = self.step == other.step && self.start % self.step != other.start % self.step;
        interleave || end(self) <= other.start || end(other) <= self.start
    }
}

/// A number of axes, as a type.
pub struct Rank<const N: usize>;

pub trait Successor {
    type Next;
}

macro_rules! successors {
    ($($rank:literal)*) => { $(impl Successor for Rank<$rank> { type Next = Rank<{ $rank + 1 }>; })* };
}
successors!(0 1 2 3 4 5 6 7 8);

/// The selection on one axis.
pub trait Axis {
    /// The axes that are kept, if `R` were before this one.
    type Kept<R: Successor>;
    fn selector(self) -> Selector;
}

impl Axis for usize {
    type Kept<R: Successor> = R;

    #[inline(always)]
    fn selector(self) -> Selector {
        Selector { start: self, end: Some(self), step: 1, is_closed: true, is_reversed: false, keeps_axis: false }
    }
}

macro_rules! range_axes {
    ($($range:ty: |$this:pat_param| $start:expr, $end:expr, $is_closed:literal;)*) => {$(
        impl Axis for $range {
            type Kept<R: Successor> = R::Next;

            #[inline(always)]
            fn selector(self) -> Selector {
                let $this = self;
                Selector { start: $start, end: $end, step: 1, is_closed: $is_closed, is_reversed: false, keeps_axis: true }
            }
        }
    )*};
}

range_axes! {
    Range<usize>: |range| range.start, Some(range.end), false;
    RangeFrom<usize>: |range| range.start, None, false;
    RangeTo<usize>: |range| 0, Some(range.end), false;
    RangeFull: |_| 0, None, false;
    RangeInclusive<usize>: |range| *range.start(), Some(*range.end()), true;
    RangeToInclusive<usize>: |range| 0, Some(range.end), true;
}

macro_rules! stepped_axes {
    ($($indices:ty),*) => {$(
        /// Only the indices that it gives must be in bounds.
        impl Axis for $indices {
            type Kept<R: Successor> = R::Next;

            #[inline(always)]
            fn selector(mut self) -> Selector {
                let Some(first) = self.next() else { return (0..0).selector() };
                let second = self.clone().next().unwrap_or(first);
                let step = first.abs_diff(second).max(1);
                let is_reversed = second < first;
                // The number of indices that are left fits, and lets the last be found without counting to it.
                let reach = self.size_hint().0 * step;
                let indices = if is_reversed { first - reach..=first } else { first..=first + reach };
                Selector { step, is_reversed, ..indices.selector() }
            }
        }
    )*};
}

stepped_axes! {
    StepBy<Range<usize>>,
    StepBy<RangeInclusive<usize>>,
    Rev<Range<usize>>,
    Rev<RangeInclusive<usize>>,
    StepBy<Rev<Range<usize>>>,
    StepBy<Rev<RangeInclusive<usize>>>,
    Rev<StepBy<Range<usize>>>
}

impl<A: Axis<Kept<Rank<0>> = Rank<M>>, const M: usize> Selectors<1, M> for A {
    #[inline(always)]
    fn selectors(self) -> [Selector; 1] {
        [self.selector()]
    }
}

impl<const N: usize> Selectors<N, N> for [Range<usize>; N] {
    #[inline(always)]
    fn selectors(self) -> [Selector; N] {
        array_of(|axis| self[axis].clone().selector())
    }
}

/// Each `$axis` finds `$before` kept axes and leaves `$after`.
macro_rules! selections {
    ($($rank:literal: $($axis:ident $position:tt $before:tt $after:ident),*;)*) => {$(
        impl<$($axis, const $after: usize),*> Selectors<$rank, M> for ($($axis,)*)
        where
            $(Rank<$before>: Successor, $axis: Axis<Kept<Rank<$before>> = Rank<$after>>,)*
        {
            #[inline(always)]
            fn selectors(self) -> [Selector; $rank] {
                [$(self.$position.selector()),*]
            }
        }
    )*};
}

selections! {
    2: A 0 0 K1, B 1 K1 M;
    3: A 0 0 K1, B 1 K1 K2, C 2 K2 M;
    4: A 0 0 K1, B 1 K1 K2, C 2 K2 K3, D 3 K3 M;
    5: A 0 0 K1, B 1 K1 K2, C 2 K2 K3, D 3 K3 K4, E 4 K4 M;
    6: A 0 0 K1, B 1 K1 K2, C 2 K2 K3, D 3 K3 K4, E 4 K4 K5, F 5 K5 M;
    7: A 0 0 K1, B 1 K1 K2, C 2 K2 K3, D 3 K3 K4, E 4 K4 K5, F 5 K5 K6, G 6 K6 M;
    8: A 0 0 K1, B 1 K1 K2, C 2 K2 K3, D 3 K3 K4, E 4 K4 K5, F 5 K5 K6, G 6 K6 K7, H 7 K7 M;
}
