//! A solve as a step of a tape.
//!
//! The derivatives come from `A x = b` itself, and not from the iterations. Forwards, `A dx = db - dA x`. Backwards, the
//! gradient by `b` is the solution `g` of `Aᴴ g = seed`, and that by the entry in row `i` and column `j` is
//! `-g[i] conj(x[j])`.

use super::operator::order_of;
use crate::error::invalid;
use crate::scalar::Scalar;
use crate::sparse::{Csr, Mirror};
use granum::{Array, Point, Queue, Result, Rule, Tape, View, kernel};
use std::cell::RefCell;
use std::fmt;
use std::rc::Rc;

type Solve<'a, T> = dyn FnMut(&Csr<T>, &mut View<T, 1>, &View<T, 1>) -> Result<()> + 'a;

/// Solves `A x = b` as a step of a [`Tape`], which gives derivatives by `b` and by the values of `A`.
///
/// It serves any number of steps and tapes, whose matrices have one pattern. A derivative costs one more solve, and is as
/// accurate as that. `docs/solve.md` in the repository has an example.
#[derive(Clone)]
pub struct TapedSolver<'a, T: Scalar>(Rc<RefCell<Shared<'a, T>>>);

struct Shared<'a, T: Scalar> {
    q: Queue,
    /// Each solve first gives it the values of its step.
    matrix: Csr<T>,
    /// The first sweep backwards makes it.
    adjoint: Option<Mirror<T>>,
    solve: Box<Solve<'a, T>>,
}

impl<'a, T: Scalar> TapedSolver<'a, T> {
    /// A solver for matrices with the pattern of `a`, which it copies.
    ///
    /// `solve(matrix, x, b)` is to solve one system, as [`Solver::solve`](super::Solver::solve) does. It gets the matrix
    /// of a step or its conjugate transpose, and zeros in `x`.
    ///
    /// # Errors
    /// If the matrix is not square.
    pub fn new<R>(
        q: &Queue,
        a: &Csr<T>,
        mut solve: impl FnMut(&Csr<T>, &mut View<T, 1>, &View<T, 1>) -> Result<R> + 'a,
    ) -> Result<Self> {
        order_of(a)?;
        let solve: Box<Solve<'a, T>> = Box::new(move |matrix, x, b| {
            x.fill(T::from_f64(0.0))?;
            solve(matrix, x, b).map(drop)
        });
        let shared = Shared { q: q.clone(), matrix: a.zeros_like(q)?, adjoint: None, solve };
        Ok(TapedSolver(Rc::new(RefCell::new(shared))))
    }

    /// Sets `x` to the solution for the matrix with these `values`, which are in the order of [`Csr::values`].
    ///
    /// # Errors
    /// If a length does not suit the pattern. Or whatever the closure returns, now or in a sweep.
    pub fn solve<'t>(&self, tape: &mut Tape<'t>, x: &mut View<T, 1>, values: &View<T, 1>, b: &View<T, 1>) -> Result<()>
    where
        'a: 't,
    {
        self.0.borrow().check_lengths(x, values, b)?;
        tape.custom("solve", x, [values, b], Step(self.0.clone()))
    }
}

impl<T: Scalar> fmt::Debug for TapedSolver<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("TapedSolver").finish_non_exhaustive()
    }
}

impl<T: Scalar> Shared<'_, T> {
    fn check_lengths(&self, x: &View<T, 1>, values: &View<T, 1>, b: &View<T, 1>) -> Result<()> {
        let a = &self.matrix;
        for (view, needed, what) in [(x, a.rows(), "rows"), (values, a.entries(), "entries"), (b, a.rows(), "rows")] {
            if view.len() != needed {
                let problem = format!("{:?} has {} elements", view.label(), view.len());
                return Err(invalid(format!("{problem}, and {:?} has {needed} {what}; give one for each", a.label())));
            }
        }
        Ok(())
    }

    fn solve(&mut self, x: &mut View<T, 1>, values: &View<T, 1>, b: &View<T, 1>) -> Result<()> {
        self.matrix.values_mut().copy_from(values)?;
        (self.solve)(&self.matrix, x, b)
    }
}

struct Step<'a, T: Scalar>(Rc<RefCell<Shared<'a, T>>>);

impl<T: Scalar> Rule<T, 1, T, 1, 2> for Step<'_, T> {
    fn run(&mut self, x: &mut View<T, 1>, [values, b]: [&View<T, 1>; 2]) -> Result<()> {
        self.0.borrow_mut().solve(x, values, b)
    }

    fn backward(
        &mut self,
        at: Point<T, 1, T, 1, 2>,
        [by_values, by_b]: [Option<&mut View<T, 1>>; 2],
        seed: &View<T, 1>,
    ) -> Result<()> {
        let Shared { q, matrix, adjoint, solve } = &mut *self.0.borrow_mut();
        let adjoint = match adjoint {
            Some(adjoint) => adjoint,
            none => none.insert(Mirror::new(q, matrix)?),
        };
        let mut gradient = Array::zeros(q, "adjoint solution", [matrix.rows()])?;
        solve(adjoint.of(q, at.inputs[0])?, &mut gradient, seed)?;
        if let Some(by_values) = by_values {
            let x = at.output;
            let outer_product = kernel!(|row: usize| {
                for entry in matrix.range(row) {
                    by_values[entry] = -(gradient[row] * x[matrix.column_indices()[entry] as usize].conjugate());
                }
            });
            q.parallel_for("solve: gradient by the values", 0..gradient.len(), outer_product)?;
        }
        by_b.map_or(Ok(()), |by_b| by_b.copy_from(&gradient))
    }

    fn forward(
        &mut self,
        at: Point<T, 1, T, 1, 2>,
        result: &mut View<T, 1>,
        [of_values, of_b]: [Option<&View<T, 1>>; 2],
    ) -> Result<()> {
        let shared = &mut *self.0.borrow_mut();
        let Shared { q, matrix, .. } = shared;
        let mut side = Array::zeros(q, "tangent of the right-hand side", [matrix.rows()])?;
        of_b.map_or(Ok(()), |of_b| side.copy_from(of_b))?;
        if let Some(of_values) = of_values {
            matrix.values_mut().copy_from(of_values)?;
            let x = at.output;
            let subtract = kernel!(|row: usize| side[row] -= matrix.row_product(row, x));
            q.parallel_for("solve: tangent by the values", 0..x.len(), subtract)?;
        }
        shared.solve(result, at.inputs[0], &side)
    }
}
