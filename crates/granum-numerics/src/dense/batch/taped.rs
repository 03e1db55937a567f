//! Batches of solves as steps of a tape.
//!
//! The derivatives come from `A x = b` itself. Forwards, `A dx = db - dA x`. Backwards, the gradient by `b` is the solution
//! `g` of `Aᴴ g = seed`, and that by `A` is `-g xᴴ`.

use super::systems::{lu, lu_solve};
use super::tridiagonal::tridiagonal_solve;
use crate::dense::arithmetic::zero;
use crate::scalar::Scalar;
use granum::{Point, Result, Rule, Tape, prelude::*};
use std::ops::Range;

/// Sets `x` to the solutions of the systems `a[[m, .., ..]] x[[m, .., ..]] = b[[m, .., ..]]`, as a step of a tape. Each
/// derivative, by `a` or by `b`, costs as much as this again.
///
/// # Errors
/// As [`lu`] and [`lu_solve`], which it calls on copies.
pub fn solve_on<T: Scalar>(tape: &mut Tape, x: &mut View<T, 3>, a: &View<T, 3>, b: &View<T, 3>) -> Result<()> {
    let rule = Full(tape.queue().clone());
    tape.custom("batched solve", x, [a, b], rule)
}

/// As [`tridiagonal_solve`], as a step of a tape, and with the solutions in `x`. It has derivatives by all four inputs.
///
/// # Errors
/// As [`tridiagonal_solve`].
pub fn tridiagonal_solve_on<T: Scalar>(
    tape: &mut Tape,
    x: &mut View<T, 2>,
    below: &View<T, 2>,
    diagonal: &View<T, 2>,
    above: &View<T, 2>,
    b: &View<T, 2>,
) -> Result<()> {
    let rule = Tridiagonal(tape.queue().clone());
    tape.custom("tridiagonal solve", x, [below, diagonal, above, b], rule)
}

fn copy_of<T: Scalar, const N: usize>(q: &Queue, view: &View<T, N>) -> Result<Array<T, N>> {
    let mut copy = Array::zeros(q, view.label(), view.shape())?;
    copy.copy_from(view).map(|()| copy)
}

fn conjugate_of<T: Scalar, const N: usize>(q: &Queue, view: &View<T, N>) -> Result<Array<T, N>> {
    Array::from_fn(q, view.label(), view.shape(), kernel!(|at: [usize; N]| view[at].conjugate()))
}

fn set_or_clear<T: Scalar, const N: usize>(to: &mut View<T, N>, from: Option<&View<T, N>>) -> Result<()> {
    match from {
        Some(from) => to.copy_from(from),
        None => to.fill(zero()),
    }
}

struct Full(Queue);

impl Full {
    fn solve_in_place<T: Scalar>(&self, b: &mut View<T, 3>, mut a: Array<T, 3>) -> Result<()> {
        let q = &self.0;
        let mut pivots = Array::zeros(q, "pivots", [a.extent(0), a.extent(1)])?;
        lu(q, &mut a, &mut pivots)?;
        lu_solve(q, b, &a, &pivots)
    }
}

impl<T: Scalar> Rule<T, 3, T, 3, 2> for Full {
    fn run(&mut self, x: &mut View<T, 3>, [a, b]: [&View<T, 3>; 2]) -> Result<()> {
        x.copy_from(b)?;
        self.solve_in_place(x, copy_of(&self.0, a)?)
    }

    fn backward(
        &mut self,
        at: Point<T, 3, T, 3, 2>,
        [by_a, by_b]: [Option<&mut View<T, 3>>; 2],
        seed: &View<T, 3>,
    ) -> Result<()> {
        let q = &self.0;
        let mut gradient = copy_of(q, seed)?;
        self.solve_in_place(&mut gradient, conjugate_of(q, &at.inputs[0].permuted([0, 2, 1]))?)?;
        if let Some(by_a) = by_a {
            let x = at.output;
            let entries = by_a.indices();
            let outer_product = kernel!(|[m, i, j]: [usize; 3]| {
                let mut sum = zero::<T>();
                for side in 0..x.extent(2) {
                    sum -= gradient[[m, i, side]] * x[[m, j, side]].conjugate();
                }
                by_a[[m, i, j]] = sum;
            });
            q.parallel_for("batched solve: gradient by the matrices", entries, outer_product)?;
        }
        by_b.map_or(Ok(()), |by_b| by_b.copy_from(&gradient))
    }

    fn forward(
        &mut self,
        at: Point<T, 3, T, 3, 2>,
        result: &mut View<T, 3>,
        [of_a, of_b]: [Option<&View<T, 3>>; 2],
    ) -> Result<()> {
        let q = &self.0;
        set_or_clear(result, of_b)?;
        if let Some(of_a) = of_a {
            let x = at.output;
            let subtract = kernel!(|[m, i, side]: [usize; 3]| {
                let mut sum = result[[m, i, side]];
                for j in 0..x.extent(1) {
                    sum -= of_a[[m, i, j]] * x[[m, j, side]];
                }
                result[[m, i, side]] = sum;
            });
            q.parallel_for("batched solve: tangent by the matrices", x.indices(), subtract)?;
        }
        self.solve_in_place(result, copy_of(q, at.inputs[0])?)
    }
}

struct Tridiagonal(Queue);

/// The rows and the columns of the entries below, on and above the diagonal of a matrix of order `n`.
fn bands(n: usize) -> [[Range<usize>; 2]; 3] {
    let but_first = n.min(1)..n;
    let but_last = 0..n.saturating_sub(1);
    [[but_first.clone(), but_last.clone()], [0..n, 0..n], [but_last, but_first]]
}

impl<T: Scalar> Rule<T, 2, T, 2, 4> for Tridiagonal {
    fn run(&mut self, x: &mut View<T, 2>, [below, diagonal, above, b]: [&View<T, 2>; 4]) -> Result<()> {
        x.copy_from(b)?;
        tridiagonal_solve(&self.0, x, below, diagonal, above)
    }

    fn backward(
        &mut self,
        at: Point<T, 2, T, 2, 4>,
        [by_bands @ .., by_b]: [Option<&mut View<T, 2>>; 4],
        seed: &View<T, 2>,
    ) -> Result<()> {
        let q = &self.0;
        let [below, diagonal, above, _] = at.inputs;
        // `Aᴴ g = seed` is `Aᵀ conj(g) = conj(seed)`, which needs no copy of the matrix.
        let mut conjugate = conjugate_of(q, seed)?;
        tridiagonal_solve(q, &mut conjugate, above, diagonal, below)?;
        let gradient = conjugate_of(q, &conjugate)?;
        for (by_band, [rows, columns]) in by_bands.into_iter().zip(bands(seed.extent(1))) {
            let Some(by_band) = by_band else { continue };
            let gradient = gradient.slice((.., rows));
            let x = at.output.slice((.., columns));
            let product = kernel!(|entry: [usize; 2]| by_band[entry] = -(gradient[entry] * x[entry].conjugate()));
            q.parallel_for("tridiagonal solve: gradient by a band", x.indices(), product)?;
        }
        by_b.map_or(Ok(()), |by_b| by_b.copy_from(&gradient))
    }

    fn forward(
        &mut self,
        at: Point<T, 2, T, 2, 4>,
        result: &mut View<T, 2>,
        [of_bands @ .., of_b]: [Option<&View<T, 2>>; 4],
    ) -> Result<()> {
        let q = &self.0;
        let [below, diagonal, above, b] = at.inputs;
        set_or_clear(result, of_b)?;
        for (of_band, [rows, columns]) in of_bands.into_iter().zip(bands(b.extent(1))) {
            let Some(of_band) = of_band else { continue };
            let mut side = result.slice_mut((.., rows));
            let x = at.output.slice((.., columns));
            let subtract = kernel!(|entry: [usize; 2]| side[entry] -= of_band[entry] * x[entry]);
            q.parallel_for("tridiagonal solve: tangent by a band", x.indices(), subtract)?;
        }
        tridiagonal_solve(q, result, below, diagonal, above)
    }
}
