//! Reductions in the native copy, in the order that [`grouping`] lays down for generated code too.

use super::cascade::Cascade;
use super::point::{Point, Points};
use crate::language::device_type::DeviceType;
use crate::reducer::exact::sums;
use crate::reducer::{Reducer, identity, join};
use granum_ir::vectorise::grouping::{self, POLL_PERIOD, REDUCTION_RUN, SCAN_RUN};
use std::cell::Cell;

/// Joins the values to `total`, in the order of their indices.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn in_order<P: Point, T: Copy>(
    points: &Points<P>,
    reducer: &impl Reducer<T>,
    total: T,
    value: &mut impl FnMut(P) -> T,
) -> T {
    walk::<false, _, _, _>(points, reducer, total, value, |_, _| {})
}

/// Passes each index the join of `total` and the values before it, and returns the join of all.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn scan<P: Point, T: Copy>(
    points: &Points<P>,
    reducer: &impl Reducer<T>,
    total: T,
    input: &mut impl FnMut(P) -> T,
    output: impl FnMut(P, T),
) -> T {
    walk::<true, _, _, _>(points, reducer, total, input, output)
}

/// As [`scan`], for any reducer. `sums` are the exact ones of `total`, and become those of the result.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn scan_with_sums<P: Point, T: Copy, R: Reducer<T>>(
    points: &Points<P>,
    reducer: &R,
    (total, sums): (T, &mut [u64]),
    input: &mut impl FnMut(P) -> T,
    mut output: impl FnMut(P, T),
) -> T {
    if const { R::EXACT.is_none() } {
        return scan(points, reducer, total, input, output);
    }
    let latest = Cell::new(total);
    let input = &mut |at| {
        latest.set(input(at));
        latest.get()
    };
    scan(points, reducer, total, input, |at, before| {
        output(at, sums::round(reducer, sums, before));
        sums::add(reducer, sums, latest.get());
    })
}

/// Adds each value to the exact sums, on its way to a function here.
#[inline(always)]
pub(crate) fn summing<P, T>(
    reducer: &impl Reducer<T>,
    sums: &mut [u64],
    mut value: impl FnMut(P) -> T,
) -> impl FnMut(P) -> T {
    inlined(
        #[inline(always)]
        move |at| sums::add(reducer, sums, value(at)),
    )
}

/// A scan from `start`, which computes no prefixes unless it `EMITS` them.
#[cfg_attr(not(debug_assertions), inline(always))]
fn walk<const EMITS: bool, P: Point, T: Copy, R: Reducer<T>>(
    points: &Points<P>,
    reducer: &R,
    start: T,
    input: &mut impl FnMut(P) -> T,
    mut output: impl FnMut(P, T),
) -> T {
    if const { !R::ROUNDS_F32 } {
        let mut total = start;
        points.each(&mut inlined(
            #[inline(always)]
            |at| {
                let after = join(reducer, total, input(at));
                output(at, std::mem::replace(&mut total, after));
            },
        ));
        return total;
    }
    let mut earlier_runs = Cascade::new();
    let mut before_run = start;
    let mut in_run = identity(reducer);
    points.runs(
        SCAN_RUN,
        #[inline(always)]
        |first, len, follows_run| {
            if follows_run {
                if EMITS {
                    before_run = join(reducer, start, earlier_runs.total_with(reducer, in_run));
                }
                earlier_runs.push(reducer, std::mem::replace(&mut in_run, identity(reducer)));
            }
            for k in 0..len {
                let at = first.step(k, points.first_fastest);
                let after = join(reducer, in_run, input(at));
                if EMITS {
                    output(at, join(reducer, before_run, in_run));
                }
                in_run = after;
            }
        },
    );
    join(reducer, start, earlier_runs.total_with(reducer, in_run))
}

/// Joins the values in an order that suits vectors, and that depends on the points alone. It calls `poll` now and then.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn reduce<const IS_NESTED: bool, P: Point, T: DeviceType + Copy, R: Reducer<T>>(
    points: &Points<P>,
    reducer: &R,
    value: &mut impl FnMut(P) -> T,
    poll: impl Fn(),
) -> T {
    let mut until_poll = POLL_PERIOD;
    let value = &mut inlined(
        #[inline(always)]
        |at| {
            until_poll -= 1;
            if until_poll == 0 {
                until_poll = POLL_PERIOD;
                poll();
            }
            value(at)
        },
    );
    if const { grouping::partials(T::WORDS, R::ROUNDS_F32, R::EXACT.is_some(), IS_NESTED) == 32 } {
        in_runs::<32, _, _, _>(points, reducer, value)
    } else if const { grouping::partials(T::WORDS, R::ROUNDS_F32, R::EXACT.is_some(), IS_NESTED) == 16 } {
        in_runs::<16, _, _, _>(points, reducer, value)
    } else if const { grouping::partials(T::WORDS, R::ROUNDS_F32, R::EXACT.is_some(), IS_NESTED) == 8 } {
        in_runs::<8, _, _, _>(points, reducer, value)
    } else {
        in_order(points, reducer, identity(reducer), value)
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn in_runs<const PARTIALS: usize, P: Point, T: Copy, R: Reducer<T>>(
    points: &Points<P>,
    reducer: &R,
    value: &mut impl FnMut(P) -> T,
) -> T {
    if const { !R::ROUNDS_F32 } {
        return in_partials::<PARTIALS, _, _>(points, reducer, value);
    }
    // A short row does not reach all partial results.
    let run = REDUCTION_RUN * P::row_len(points).min(PARTIALS as u64);
    let mut earlier_runs = Cascade::new();
    let mut rest = Points { positions: points.positions.clone(), ..*points };
    loop {
        let total = in_partials::<PARTIALS, _, _>(&rest.take(run), reducer, value);
        if rest.len() == 0 {
            return earlier_runs.total_with(reducer, total);
        }
        earlier_runs.push(reducer, total);
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
fn in_partials<const PARTIALS: usize, P: Point, T: Copy>(
    points: &Points<P>,
    reducer: &impl Reducer<T>,
    value: &mut impl FnMut(P) -> T,
) -> T {
    let mut partials = [identity(reducer); PARTIALS];
    P::rows(
        points,
        #[inline(always)]
        |first, len| {
            for step in 0..len {
                let partial = &mut partials[step as usize % PARTIALS];
                *partial = join(reducer, *partial, value(first.step(step, points.first_fastest)));
            }
        },
    );
    for half in (0..PARTIALS.ilog2()).rev().map(|level| 1 << level) {
        for lower in 0..half {
            partials[lower] = join(reducer, partials[lower], partials[lower + half]);
        }
    }
    partials[0]
}

/// Gives a closure a position in which it can take an attribute.
#[inline(always)]
pub(crate) fn inlined<A, R, F: FnMut(A) -> R>(closure: F) -> F {
    closure
}
