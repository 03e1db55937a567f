//! Reductions on one thread of the CPU.

use super::cascade::Cascade;
use super::point::{Point, Points};
use crate::reducer::{Reducer, identity, join};
use std::{hint::black_box, mem::MaybeUninit};

const MOST_LANES: usize = 32;
/// For fewer values than this, that many lanes would cost more than they gain.
const FEW: u64 = 64;
/// Larger values are joined in order: their lanes would not fit in registers.
const LARGE_BYTES: usize = 64;
/// Where an `f32` is rounded, this many values are joined in a row before they go to a [`Cascade`].
const RUN: u64 = 32;
/// Likewise for each lane. Joining the lanes takes a while, and a reduction need not be as exact as a scan.
const LANE_RUN: u64 = 512;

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
        RUN,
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

/// Joins the values in an order that suits SIMD, and that depends on the points alone.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn in_lanes<P: Point, T: Copy, R: Reducer<T>>(
    points: &Points<P>,
    reducer: &R,
    value: &mut impl FnMut(P) -> T,
) -> T {
    if const { size_of::<T>() > LARGE_BYTES } {
        return in_order(points, reducer, identity(reducer), value);
    } else if points.len() < FEW {
        return in_fours(points, reducer, value);
    } else if const { !R::ROUNDS_F32 } {
        return run_in_lanes(points, reducer, value);
    }
    // A short row does not reach all lanes.
    let run = LANE_RUN * P::row_len(points).min(Lanes::<T>::COUNT as u64);
    let mut earlier_runs = Cascade::new();
    let mut rest = Points { positions: points.positions.clone(), ..*points };
    loop {
        let total = run_in_lanes(&rest.take(run), reducer, value);
        if rest.len() == 0 {
            return earlier_runs.total_with(reducer, total);
        }
        earlier_runs.push(reducer, total);
    }
}

/// Each lane joins its values in a row.
#[cfg_attr(not(debug_assertions), inline(always))]
fn run_in_lanes<P: Point, T: Copy>(points: &Points<P>, reducer: &impl Reducer<T>, value: &mut impl FnMut(P) -> T) -> T {
    let mut lanes = Lanes::filled(identity(reducer));
    P::rows(
        points,
        #[inline(always)]
        |first, len| {
            let whole = len - len % Lanes::<T>::COUNT as u64;
            // The copy can live in registers, because only constant lanes of it are used.
            let mut running = lanes;
            for start in (0..whole / Lanes::<T>::COUNT as u64).map(|round| round * Lanes::<T>::COUNT as u64) {
                for lane in 0..Lanes::<T>::COUNT {
                    let at = first.step(start + lane as u64, points.first_fastest);
                    running.set(lane, join(reducer, running.get(lane), value(at)));
                }
            }
            lanes = running;
            // Otherwise the compiler picks its vector width from the tree below, and not from the loop above.
            let lanes = black_box(&mut lanes);
            for lane in 0..len as usize % Lanes::<T>::COUNT {
                lanes.set(
                    lane,
                    join(reducer, lanes.get(lane), value(first.step(whole + lane as u64, points.first_fastest))),
                );
            }
        },
    );
    for width in [16, 8, 4, 2, 1] {
        for lane in 0..if width < Lanes::<T>::COUNT { width } else { 0 } {
            lanes.set(lane, join(reducer, lanes.get(lane), lanes.get(lane + width)));
        }
    }
    lanes.get(0)
}

/// Four partial results shorten the chain of dependent joins in a short range, and need no memory.
#[cfg_attr(not(debug_assertions), inline(always))]
fn in_fours<P: Point, T: Copy>(points: &Points<P>, reducer: &impl Reducer<T>, value: &mut impl FnMut(P) -> T) -> T {
    let mut totals = [identity(reducer); 4];
    P::rows(
        points,
        #[inline(always)]
        |first, len| {
            for start in (0..len / 4).map(|round| 4 * round) {
                for (lane, total) in totals.iter_mut().enumerate() {
                    *total = join(reducer, *total, value(first.step(start + lane as u64, points.first_fastest)));
                }
            }
            for k in len - len % 4..len {
                totals[0] = join(reducer, totals[0], value(first.step(k, points.first_fastest)));
            }
        },
    );
    join(reducer, join(reducer, totals[0], totals[1]), join(reducer, totals[2], totals[3]))
}

/// Gives a closure a position in which it can take an attribute.
#[inline(always)]
pub(crate) fn inlined<A, R, F: FnMut(A) -> R>(closure: F) -> F {
    closure
}

/// A value for each lane, stored piece by piece: the lanes of each component of `[f32; 3]` are adjacent.
#[derive(Clone, Copy)]
struct Lanes<T: Copy>(MaybeUninit<[T; MOST_LANES]>);

impl<T: Copy> Lanes<T> {
    const PIECE: usize = align_of::<T>();
    /// As many as leave half of AVX2's registers free, but enough to fill one of AVX-512. It is the same for every
    /// instruction set, and so are the bits of a sum.
    const COUNT: usize = match size_of::<T>() {
        ..=8 => MOST_LANES,
        17.. if Self::PIECE >= 8 => 8,
        _ => 16,
    };

    #[inline(always)]
    fn filled(value: T) -> Self {
        let mut lanes = Lanes(MaybeUninit::uninit());
        for lane in 0..Self::COUNT {
            lanes.set(lane, value);
        }
        lanes
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, value: T) {
        assert!(lane < Self::COUNT);
        let (from, to) = ((&raw const value).cast::<u8>(), self.0.as_mut_ptr().cast::<u8>());
        for piece in 0..size_of::<T>() / Self::PIECE {
            // SAFETY: the piece is within the value, and its place within the `MOST_LANES` values of storage.
            unsafe {
                from.add(piece * Self::PIECE)
                    .copy_to_nonoverlapping(to.add((piece * Self::COUNT + lane) * Self::PIECE), Self::PIECE)
            };
        }
    }

    #[inline(always)]
    fn get(&self, lane: usize) -> T {
        assert!(lane < Self::COUNT);
        let mut value = MaybeUninit::<T>::uninit();
        let (from, to) = (self.0.as_ptr().cast::<u8>(), value.as_mut_ptr().cast::<u8>());
        for piece in 0..size_of::<T>() / Self::PIECE {
            // SAFETY: as in `set`.
            unsafe {
                from.add((piece * Self::COUNT + lane) * Self::PIECE)
                    .copy_to_nonoverlapping(to.add(piece * Self::PIECE), Self::PIECE)
            };
        }
        // SAFETY: these are the bytes that `set` stored for this lane, and `filled` set every lane.
        unsafe { value.assume_init() }
    }
}
