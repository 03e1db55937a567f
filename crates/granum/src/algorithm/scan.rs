//! Scans of whole views.

use super::check_lengths;
use super::launcher::Launcher;
use crate::array::{SliceMut, View};
use crate::error::Result;
use crate::language::Element;
use crate::queue::Queue;
use crate::reducer::Reducer;
use crate::reducer::exact::EachExact;
use granum_macros::{DeviceType, device, kernel};

/// Lets a scan's kernels use its reducer too.
#[derive(DeviceType)]
pub struct Lent<'a, R>(pub &'a R);

#[device]
#[diagnostic::do_not_recommend]
impl<T, R: Reducer<T>> Reducer<T> for Lent<'_, R> {
    const ROUNDS_F32: bool = R::ROUNDS_F32;
    const EXACT: Option<EachExact<T>> = R::EXACT;

    fn identity(&self) -> T {
        self.0.identity()
    }

    fn join(&self, a: T, b: T) -> T {
        self.0.join(a, b)
    }
}

/// Whether a reducer has exact sums, and so must not be given what it has rounded.
#[inline(always)]
pub fn is_exact<T, R: Reducer<T>>(_: &R) -> bool {
    const { R::EXACT.is_some() }
}

/// None of these waits. The reducer need not be commutative.
///
/// ```
/// # use granum::prelude::*;
/// # let q = Queue::auto()?;
/// let mut counts = Array::from_slice(&q, "counts", [4], &[2, 5, 1, 0])?;
/// let mut ends = Array::zeros(&q, "ends", [4])?;
/// q.inclusive_scan(Sum, &mut ends, &counts)?;
/// q.scan_in_place(Sum, &mut counts)?;
/// assert_eq!([counts.to_vec()?, ends.to_vec()?], [[0, 2, 7, 8], [2, 7, 8, 8]]);
/// # Ok::<(), granum::Error>(())
/// ```
impl Queue {
    /// Sets each `to[i]` to the join of the elements of `from` before `i`.
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn exclusive_scan<T: Element>(
        &self,
        reducer: impl Reducer<T>,
        to: &mut View<T, 1>,
        from: &View<T, 1>,
    ) -> Result<()> {
        exclusive(self, reducer, to, from)
    }

    /// Sets each `to[i]` to the join of the elements of `from` up to and including `i`.
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn inclusive_scan<T: Element>(
        &self,
        reducer: impl Reducer<T>,
        to: &mut View<T, 1>,
        from: &View<T, 1>,
    ) -> Result<()> {
        inclusive(self, reducer, to, from)
    }

    /// Replaces each element with the join of those before it. A spare element at the end receives the total.
    pub fn scan_in_place<T: Element>(&self, reducer: impl Reducer<T>, values: &mut View<T, 1>) -> Result<()> {
        in_place(self, reducer, values)
    }

    /// Replaces each element with the join of those up to and including it.
    pub fn inclusive_scan_in_place<T: Element>(&self, reducer: impl Reducer<T>, values: &mut View<T, 1>) -> Result<()> {
        inclusive_in_place(self, reducer, values)
    }
}

pub(super) fn exclusive<T: Element>(
    q: &impl Launcher,
    reducer: impl Reducer<T>,
    to: &mut View<T, 1>,
    from: &View<T, 1>,
) -> Result<()> {
    check_lengths("scan", to, from)?;
    q.scan_without_total("scan", from.len(), reducer, kernel!(|i| from[i]), kernel!(|i, before| to[i] = before))
}

pub(super) fn inclusive<T: Element>(
    q: &impl Launcher,
    reducer: impl Reducer<T>,
    to: &mut View<T, 1>,
    from: &View<T, 1>,
) -> Result<()> {
    check_lengths("scan", to, from)?;
    if is_exact(&reducer) {
        return shifted(q, &reducer, to, from);
    }
    let output = kernel!(|i: usize, before: T| to[i] = reducer.join(before, from[i]));
    q.scan_without_total("scan", from.len(), Lent(&reducer), kernel!(|i| from[i]), output)
}

pub(super) fn in_place<T: Element>(q: &impl Launcher, reducer: impl Reducer<T>, values: &mut View<T, 1>) -> Result<()> {
    values.raw.note_variable();
    let [from, mut to] = [SliceMut::new(values.raw), SliceMut::new(values.raw)];
    let input = kernel!(|i: usize| from[i]);
    let output = kernel!(|i: usize, before: T| to[i] = before);
    // SAFETY: each kernel captures only its name for `values`, and uses element `i` alone.
    unsafe { q.scan_only::<true, T>("scan", values.len(), reducer, input, output) }
}

pub(super) fn inclusive_in_place<T: Element>(
    q: &impl Launcher,
    reducer: impl Reducer<T>,
    values: &mut View<T, 1>,
) -> Result<()> {
    if is_exact(&reducer) {
        let mut from = q.temporary("scan", values.shape())?;
        q.assign(&mut from, values)?;
        return shifted(q, &reducer, values, &from);
    }
    values.raw.note_variable();
    let [from, mut to] = [(); 2].map(|()| Inclusive { values: SliceMut::new(values.raw), reducer: &reducer });
    let input = kernel!(|i: usize| from.get(i));
    let output = kernel!(|i: usize, before: T| to.join(i, before));
    // SAFETY: each kernel captures only its copy of the struct, and uses element `i` alone.
    unsafe { q.scan_only::<true, T>("scan", values.len(), Lent(&reducer), input, output) }
}

/// An inclusive scan that gives each element the prefix of the next. Joining its own to it would round again.
fn shifted<T: Element>(
    q: &impl Launcher,
    reducer: &impl Reducer<T>,
    to: &mut View<T, 1>,
    from: &View<T, 1>,
) -> Result<()> {
    let input = kernel!(|i: usize| if i < from.len() { from[i] } else { reducer.identity() });
    let output = kernel!(|i: usize, before: T| {
        if i > 0 {
            to[i - 1] = before;
        }
    });
    q.scan_without_total("scan", from.len() + 1, Lent(reducer), input, output)
}

#[derive(DeviceType)]
struct Inclusive<'a, T: Element, R> {
    values: SliceMut<'a, T, 1>,
    reducer: &'a R,
}

#[device]
impl<T: Element, R: Reducer<T>> Inclusive<'_, T, R> {
    fn get(&self, i: usize) -> T {
        self.values[i]
    }

    fn join(&mut self, i: usize, before: T) {
        self.values[i] = self.reducer.join(before, self.values[i]);
    }
}
