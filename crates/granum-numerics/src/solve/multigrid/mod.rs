//! Algebraic multigrid by smoothed aggregation, after Vaněk, Mandel and Brezina.

mod aggregation;
mod coarsest;
mod transfer;

use super::chebyshev::{Iterates, Smoother};
use super::jacobi::{Jacobi, check_vectors};
use super::operator::Operator;
use crate::scalar::Scalar;
use crate::sparse::Csr;
use coarsest::Inverse;
use granum::{Array, Graph, Loans, Queue, Result, View, kernel};

/// A level of at most this many rows is solved directly.
const COARSEST: usize = 128;
/// The smoother's steps, both before and after the coarser level.
const STEPS: usize = 2;

/// One V-cycle over ever coarser matrices, which it makes from the entries alone. With it, the iterations of CG hardly
/// grow with the mesh.
///
/// It suits matrices like those of diffusion, whose product with a constant is small: Poisson's equation with any
/// coefficients, or a step of the heat equation. For strong convection, and for systems such as elasticity, it is right, but gains less.
#[derive(Debug)]
pub struct Multigrid<'a, T: Scalar> {
    a: &'a Csr<T>,
    top: Level<T>,
}

/// How to solve roughly with a matrix, which the level above owns.
#[derive(Debug)]
enum Level<T: Scalar> {
    Direct(Inverse<T>),
    Smoothed {
        smoother: Smoother<T>,
        spare: Array<T, 1>,
        /// There is none if the rows are so loosely coupled that smoothing is enough.
        coarser: Option<Box<Coarser<T>>>,
    },
}

#[derive(Debug)]
struct Coarser<T: Scalar> {
    prolongation: Csr<T>,
    restriction: Csr<T>,
    a: Csr<T>,
    side: Array<T, 1>,
    solution: Array<T, 1>,
    level: Level<T>,
}

impl<'a, T: Scalar> Multigrid<'a, T> {
    /// Makes the levels on the device, in the time of a few solves.
    ///
    /// # Errors
    /// If an entry is not finite, or as [`Jacobi::new`].
    pub fn new(q: &Queue, a: &'a Csr<T>) -> Result<Self> {
        Ok(Multigrid { a, top: Level::new(q, a, Jacobi::new(q, a)?)? })
    }

    /// The rows and the entries of each level's matrix, the finest first.
    pub fn levels(&self) -> Vec<[usize; 2]> {
        let coarser = std::iter::successors(self.top.coarser(), |coarser| coarser.level.coarser());
        [self.a].into_iter().chain(coarser.map(|coarser| &coarser.a)).map(|a| [a.rows(), a.entries()]).collect()
    }
}

impl<T: Scalar> Operator<T> for Multigrid<'_, T> {
    fn size(&self) -> Result<usize> {
        Ok(self.a.rows())
    }

    fn record(&mut self, graph: &mut Graph, y: &mut View<T, 1>, x: &View<T, 1>) -> Result<()> {
        check_vectors(self.a.rows(), [y, x])?;
        self.top.record(graph, self.a, y, x)
    }

    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) {
        loans.add(self.a.arrays());
        self.top.lend(loans);
    }
}

impl<T: Scalar> Level<T> {
    fn new(q: &Queue, a: &Csr<T>, jacobi: Jacobi<T>) -> Result<Self> {
        let smoother = Smoother::new(q, a, jacobi)?;
        if a.rows() <= COARSEST {
            return Inverse::new(q, a).map(Level::Direct);
        }
        let coarser = transfer::prolongation(q, a, &smoother)?.map(|prolongation| Coarser::new(q, a, prolongation));
        let spare = Array::zeros(q, "spare", [a.rows()])?;
        Ok(Level::Smoothed { smoother, spare, coarser: coarser.transpose()?.map(Box::new) })
    }

    fn coarser(&self) -> Option<&Coarser<T>> {
        match self {
            Level::Direct(_) => None,
            Level::Smoothed { coarser, .. } => coarser.as_deref(),
        }
    }

    /// Records the cycle that sets `x` to nearly the solution of `A x = b`.
    fn record(&mut self, graph: &mut Graph, a: &Csr<T>, x: &mut View<T, 1>, b: &View<T, 1>) -> Result<()> {
        let (smoother, spare, coarser) = match self {
            Level::Direct(inverse) => return inverse.record(graph, x, b),
            Level::Smoothed { smoother, spare, coarser } => (smoother, spare, coarser),
        };
        let mut iterates = Iterates::ending_in(x, spare, 2 * STEPS);
        smoother.record(graph, a, STEPS, &mut iterates, b)?;
        if let Some(coarser) = coarser {
            let Iterates { latest, earlier: residual, .. } = &mut iterates;
            let subtract = kernel!(|(row, product): (usize, T)| residual[row] = b[row] - product);
            a.multiply_then(&mut *graph, "multigrid: residual", latest, subtract)?;
            coarser.record(graph, latest, residual)?;
        }
        smoother.record(graph, a, STEPS, &mut iterates, b)
    }

    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) {
        match self {
            Level::Direct(inverse) => loans.add(&inverse.0),
            Level::Smoothed { smoother, spare, coarser } => {
                loans.add((&smoother.inverse, spare));
                if let Some(Coarser { prolongation, restriction, a, side, solution, level }) = coarser.as_deref_mut() {
                    loans.add((prolongation.arrays(), restriction.arrays(), a.arrays(), side, solution));
                    level.lend(loans);
                }
            }
        }
    }
}

impl<T: Scalar> Coarser<T> {
    fn new(q: &Queue, fine: &Csr<T>, prolongation: Csr<T>) -> Result<Self> {
        let restriction = prolongation.adjoint(q)?;
        let a = restriction.product(q, &fine.product(q, &prolongation)?)?;
        // Where the fine matrix is singular, an aggregate may be all of its null space.
        let level = Level::new(q, &a, Jacobi::passing_over_zeroes(q, &*a.diagonal(q)?)?)?;
        let side = Array::zeros(q, "coarse side", [a.rows()])?;
        let solution = Array::zeros(q, "coarse solution", [a.rows()])?;
        Ok(Coarser { prolongation, restriction, a, side, solution, level })
    }

    /// Records the correction of the fine solution `x`.
    fn record(&mut self, graph: &mut Graph, x: &mut View<T, 1>, residual: &View<T, 1>) -> Result<()> {
        self.restriction.multiply(&mut *graph, &mut self.side, residual)?;
        self.level.record(graph, &self.a, &mut self.solution, &self.side)?;
        let add = kernel!(|(row, product): (usize, T)| x[row] += product);
        self.prolongation.multiply_then(graph, "multigrid: prolong", &self.solution, add)
    }
}
