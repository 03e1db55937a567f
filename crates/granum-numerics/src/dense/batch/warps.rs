//! LU on a GPU, with a row of a matrix in the registers of each thread.
//!
//! A *group* of threads within a warp has one matrix, extended to `N` rows and columns by zeros. Rows never move: each
//! thread only notes the position that its row would have. The arithmetic is that of `small::lu`, in the same order.
//!
//! Matrices come and go through scratch, so that memory is read in its own order whatever the layout.

use super::report::{Report, SUCCESS, earlier, first_of_teams, of_pivots, of_solution, of_solve, of_suspicion, review};
use crate::dense::arithmetic::{magnitude, multiply_add, reciprocal, zero};
use crate::dense::operand::spacings;
use crate::dense::small::{
    ROUNDINGS, Thread, Unrolled, Workers, check_divisor, check_drowning, drowns_in_lu, pivot_size,
};
use crate::scalar::Scalar;
use granum::{Result, Warp, device, prelude::*};
use std::array;

const WARP: usize = 32;
const THREADS: usize = 128;

/// Whether the device exchanges the values of a warp in registers, and a warp has enough threads.
pub(super) fn suit(q: &Queue, order: usize) -> bool {
    let limits = q.device().limits();
    order <= WARP
        && limits.lanes.is_some_and(|lanes| lanes >= WARP)
        && limits.team_size >= THREADS
        && limits.has_64_bit_atomics
}

/// How the threads of a team move its matrices between memory and scratch. Each takes one *line*: a row, or a column if
/// the matrices are row-major.
#[derive(Clone, Copy, DeviceType)]
struct Staging<const N: usize> {
    is_row_major: bool,
    /// Whether the same entries of neighbouring matrices are neighbours in memory.
    is_interleaved: bool,
}

impl<const N: usize> Staging<N> {
    const GROUP: usize = N.next_power_of_two();
    const MATRICES: usize = THREADS / Self::GROUP;
    const ROUNDS: usize = Self::GROUP.ilog2() as usize;
    /// The odd length spreads both a row and a column over the banks of scratch.
    const SHAPE: [usize; 3] = [Self::MATRICES, N, N + 1];

    fn of<T: Scalar>(a: &View<T, 3>) -> Self {
        let [between, down, across] = spacings(a);
        Self { is_row_major: across < down, is_interleaved: between < down.min(across) }
    }

    /// Makes the second axis count the lines.
    fn axes(&self) -> [usize; 3] {
        if self.is_row_major { [0, 2, 1] } else { [0, 1, 2] }
    }

    /// `repeats` teams for each *bundle*: the matrices that one team has room for.
    fn teams(&self, count: usize, repeats: usize) -> Teams {
        Teams::new(count.div_ceil(Self::MATRICES) * repeats).size(THREADS)
    }
}

#[device]
impl<const N: usize> Staging<N> {
    /// Visits the thread's entries, with their indices in a view of this shape and in scratch.
    fn each_entry(&self, seat: Seat<N>, [count, n, _]: [usize; 3], mut visit: impl FnMut([usize; 3], [usize; 3])) {
        let thread = seat.slot * Self::GROUP + seat.row;
        let slot = if self.is_interleaved { thread % Self::MATRICES } else { thread / Self::GROUP };
        let line = if self.is_interleaved { thread / Self::MATRICES } else { thread % Self::GROUP };
        let m = seat.bundle * Self::MATRICES + slot;
        if m < count && line < n {
            Unrolled::<N>.each(0..N, |k| {
                if k < n {
                    visit([m, line, k], if self.is_row_major { [slot, k, line] } else { [slot, line, k] });
                }
            });
        }
    }

    /// Brings the team's matrices into `stage`, and gives the thread its row.
    fn load<T: Scalar>(&self, team: Team, seat: Seat<N>, stage: &mut View<T, 3>, lines: &View<T, 3>) -> [T; N] {
        self.each_entry(seat, lines.shape(), |from, to| stage[to] = lines[from]);
        team.barrier();
        // A thread beyond the rows copies the last, and never becomes a pivot.
        array::from_fn(|j| stage[[seat.slot, seat.row.min(N - 1), j]])
    }
}

/// A thread's place in its group.
#[derive(Clone, Copy, DeviceType)]
struct Seat<const N: usize> {
    warp: Warp<WARP>,
    bundle: usize,
    /// The number of its matrix in the batch, and in the team's scratch.
    matrix: usize,
    slot: usize,
    row: usize,
}

#[device]
impl<const N: usize> Seat<N> {
    fn of(team: Team, bundle: usize) -> Self {
        let slot = team.rank() / Staging::<N>::GROUP;
        let matrix = bundle * Staging::<N>::MATRICES + slot;
        Seat { warp: team.warp::<WARP>(), bundle, matrix, slot, row: team.rank() % Staging::<N>::GROUP }
    }

    /// The value of the thread that has this row of the same matrix.
    fn of_row<V: DeviceType + Copy>(&self, value: V, row: usize) -> V {
        let group = Staging::<N>::GROUP;
        self.warp.shuffle(value, (self.warp.rank() / group * group + row % group) % WARP)
    }

    /// The tag of the group's largest size, and the lowest such tag if there are several.
    fn largest<R: Real>(&self, size: R, tag: u32) -> u32 {
        let mut best = (size, tag);
        Unrolled::<5>.each(0..Staging::<N>::ROUNDS, |round| {
            let other = self.of_row(best, self.row ^ (1 << round));
            let wins = (other.0 > best.0) | ((other.0 == best.0) & (other.1 < best.1));
            best = if wins { other } else { best };
        });
        best.1
    }
}

pub(super) fn lu<T: Scalar, const N: usize>(
    q: &Queue,
    a: &mut View<T, 3>,
    pivots: &mut View<u32, 2>,
) -> Result<Report> {
    let [count, n, _] = a.shape();
    let staging = Staging::<N>::of(a);
    let mut lines = a.permute(staging.axes());
    let factor = kernel!(|team: Team| {
        let mut stage = team.scratch::<T, 3>(Staging::<N>::SHAPE);
        let seat = Seat::<N>::of(team, team.league_rank());
        let mut entries = staging.load(team, seat, &mut stage, &lines);
        let is_real = (seat.matrix < count) & (seat.row < n);
        let mut position = seat.row as u32;
        let mut exchanged_with = position;
        Unrolled::<N>.each(0..N, |k| {
            let step = k as u32;
            let is_candidate = (position >= step) & (seat.row < n.max(k + 1));
            let size = if is_candidate { pivot_size(entries[k]) } else { T::Real::of(-1.0) };
            let tag = seat.largest(size, position << 8 | seat.warp.rank() as u32);
            let chosen = tag >> 8;
            exchanged_with = if seat.row == k { chosen } else { exchanged_with };
            let displaced = if position == step { chosen } else { position };
            position = if position == chosen { step } else { displaced };

            // A finished row subtracts zero, which is faster than leaving it out.
            let lane = tag as usize % WARP;
            let is_below = (position > step) & (k < n);
            let quotient = entries[k] * reciprocal(seat.warp.shuffle(entries[k], lane));
            let multiplier = if is_below { quotient } else { zero::<T>() };
            entries[k] = if is_below { quotient } else { entries[k] };
            Unrolled::<N>.each(k + 1..N, |j| {
                entries[j] = multiply_add(-multiplier, seat.warp.shuffle(entries[j], lane), entries[j]);
            });
        });

        team.barrier();
        let k = (position as usize).min(N - 1);
        if is_real {
            Unrolled::<N>.each(0..N, |j| stage[[seat.slot, k, j]] = entries[j]);
            pivots[[seat.matrix, seat.row]] = exchanged_with;
        }
        team.barrier();
        staging.each_entry(seat, lines.shape(), |to, from| lines[to] = stage[from]);
        let mut terms = T::Real::of(0.0);
        Unrolled::<N>.each(0..N, |j| {
            let with_term = magnitude(entries[j]).mul_add(magnitude(stage[[seat.slot, j, k]]), terms);
            terms = if j < k { with_term } else { terms };
        });
        if is_real { of_pivots(seat.matrix, check_divisor(stage[[seat.slot, k, k]], terms, k)) } else { SUCCESS }
    });
    first_of_teams(q, "batched lu", staging.teams(count, 1), factor)
}

pub(super) fn lu_solve<T: Scalar, const N: usize>(
    q: &Queue,
    b: &mut View<T, 3>,
    factors: &View<T, 3>,
    pivots: &View<u32, 2>,
) -> Result<Report> {
    let [count, n, sides] = b.shape();
    let staging = Staging::<N>::of(factors);
    let lines = factors.permuted(staging.axes());
    let mut suspects = Array::<u32, 1>::zeros(q, "suspects", [count])?;
    let solve = kernel!(|team: Team| {
        let mut stage = team.scratch::<T, 3>(Staging::<N>::SHAPE);
        // Each right-hand side has teams of its own, because a loop around exchanges would need a barrier in each trip.
        let side = team.league_rank() % sides;
        let seat = Seat::<N>::of(team, team.league_rank() / sides);
        let entries = staging.load(team, seat, &mut stage, &lines);
        let is_real = (seat.matrix < count) & (seat.row < n);
        let diagonal = stage[[seat.slot, seat.row.min(N - 1), seat.row.min(N - 1)]];
        let inverse = reciprocal(diagonal);

        // Undoing the exchanges leads to the row of `b` that ends up here.
        let exchanged_with = if is_real { pivots[[seat.matrix, seat.row]] } else { seat.row as u32 };
        let mut source = seat.row as u32;
        Unrolled::<N>.each(0..N, |step| {
            let k = (N - 1 - step) as u32;
            let other = seat.of_row(exchanged_with, k as usize);
            let moved = if source == other { k } else { source };
            source = if source == k { other } else { moved };
        });

        let mut x = if is_real { b[[seat.matrix, (source as usize).min(n - 1), side]] } else { zero::<T>() };
        let mut mean_side = T::Real::of(0.0);
        Unrolled::<N>.each(0..N, |k| {
            let known = seat.of_row(x, k);
            mean_side = magnitude(known).mul_add(T::Real::of(1.0 / N as f64), mean_side);
            let rest = multiply_add(-entries[k], known, x);
            x = if seat.row > k { rest } else { x };
        });
        let mut terms = T::Real::of(0.0);
        Unrolled::<N>.each(0..N, |step| {
            let k = N - 1 - step;
            let known = seat.of_row(x * inverse, k);
            let is_above = (seat.row < k) & (k < n);
            let rest = multiply_add(-entries[k], known, x);
            let with_term = magnitude(entries[k]).mul_add(magnitude(known), terms);
            x = if is_above { rest } else { x };
            terms = if is_above { with_term } else { terms };
        });
        // Another thread has read the entry that this one overwrites.
        team.barrier();
        if !is_real {
            return SUCCESS;
        }
        let solved = x * inverse;
        b[[seat.matrix, seat.row, side]] = solved;

        // If the side has drowned, the row with the largest terms is suspect by a wide margin, which needs no exchange.
        let is_suspect = T::Real::of(4.0 * ROUNDINGS * T::ROUNDING) * (terms + magnitude(x)) > mean_side;
        if is_suspect {
            suspects.atomic_max(seat.matrix, 1);
        }
        let of_diagonal = of_solve(seat.matrix, check_divisor(diagonal, T::Real::of(0.0), seat.row));
        let failure = earlier(of_diagonal, of_solution(seat.matrix, solved.has_finite_parts()));
        earlier(failure, of_suspicion(count, is_suspect))
    });
    let report = first_of_teams(q, "batched lu solve", staging.teams(count, sides), solve)?;
    let judge = kernel!(|m: usize| {
        if suspects[m] == 0 {
            return SUCCESS;
        }
        let entry = |i: usize, j: usize| factors[[m, i, j]];
        let has_drowned = (0..sides).any(|side| drowns_in_lu(Thread, n, entry, |i| b[[m, i, side]]));
        of_pivots(m, check_drowning(Thread, has_drowned, n, entry))
    });
    review(q, report, count, judge)
}
