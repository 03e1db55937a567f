//! Linear maps that are given as launches.

use crate::error::invalid;
use crate::scalar::Scalar;
use crate::sparse::Csr;
use granum::{Arrays, Graph, Loans, Result, View, kernel};

/// A square matrix or a preconditioner, as the launches that multiply a vector by it.
///
/// A `&Csr` is one, and [`operator`] makes one of a closure. Implement it for one that has arrays to work in.
pub trait Operator<T: Scalar> {
    /// The length of its vectors.
    ///
    /// # Errors
    /// If it is not square.
    fn size(&self) -> Result<usize>;

    /// Records the launches that set all of `y` to the product with `x`. A solver calls it a few times, before it first runs.
    fn record(&mut self, graph: &mut Graph, y: &mut View<T, 1>, x: &View<T, 1>) -> Result<()>;

    /// Adds each array that the launches use but for their two vectors, mutably if they write it.
    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>);

    /// Its entries, if it has them. A solver can then tell a residual that rounding would hide.
    fn matrix(&self) -> Option<&Csr<T>> {
        None
    }

    /// Its product, if a graph cannot hold that. A [`Solver`](super::Solver) then calls this in place of recording its
    /// operator, and has the host in each iteration. A preconditioner is always recorded.
    fn on_host(&mut self) -> Option<&mut dyn HostProduct<T>> {
        None
    }

    /// As [`record`](Self::record), and also sets `dot` to the sum of the conjugates of `x` times `y`.
    fn record_with_dot(
        &mut self,
        graph: &mut Graph,
        dot: &mut View<T, 0>,
        y: &mut View<T, 1>,
        x: &View<T, 1>,
    ) -> Result<()> {
        self.record(graph, y, x)?;
        graph.parallel_reduce_into("solve: dot", 0..x.len(), T::SUM, dot, kernel!(|i: usize| x[i].conjugate() * y[i]))
    }
}

/// The product of an [`Operator`] that runs at once, and so may wait or allocate.
pub trait HostProduct<T: Scalar> {
    /// Sets all of `y` to the product with `x`.
    fn multiply(&mut self, y: &mut View<T, 1>, x: &View<T, 1>) -> Result<()>;
}

/// So that several solvers can use one preconditioner in turn.
impl<T: Scalar, O: Operator<T> + ?Sized> Operator<T> for &mut O {
    fn size(&self) -> Result<usize> {
        O::size(self)
    }

    fn record(&mut self, graph: &mut Graph, y: &mut View<T, 1>, x: &View<T, 1>) -> Result<()> {
        O::record(self, graph, y, x)
    }

    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) {
        O::lend(self, loans);
    }

    fn matrix(&self) -> Option<&Csr<T>> {
        O::matrix(self)
    }

    fn on_host(&mut self) -> Option<&mut dyn HostProduct<T>> {
        O::on_host(self)
    }

    fn record_with_dot(
        &mut self,
        graph: &mut Graph,
        dot: &mut View<T, 0>,
        y: &mut View<T, 1>,
        x: &View<T, 1>,
    ) -> Result<()> {
        O::record_with_dot(self, graph, dot, y, x)
    }
}

pub(super) fn order_of<T: Scalar>(a: &Csr<T>) -> Result<usize> {
    if a.rows() == a.columns() {
        return Ok(a.rows());
    }
    let problem = format!("{:?} has {} rows and {} columns", a.label(), a.rows(), a.columns());
    Err(invalid(format!("{problem}; a solver needs a square matrix")))
}

impl<T: Scalar> Operator<T> for &Csr<T> {
    fn size(&self) -> Result<usize> {
        order_of(self)
    }

    fn record(&mut self, graph: &mut Graph, y: &mut View<T, 1>, x: &View<T, 1>) -> Result<()> {
        self.multiply(graph, y, x)
    }

    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) {
        loans.add(self.arrays());
    }

    fn matrix(&self) -> Option<&Csr<T>> {
        Some(self)
    }

    fn record_with_dot(
        &mut self,
        graph: &mut Graph,
        dot: &mut View<T, 0>,
        y: &mut View<T, 1>,
        x: &View<T, 1>,
    ) -> Result<()> {
        let keep = kernel!(|(row, product): (usize, T)| {
            y[row] = product;
            x[row].conjugate() * product
        });
        self.multiply_and_sum(graph, "solve: product and dot", dot, x, keep)
    }
}

/// An [`Operator`] without a matrix, on vectors of this size. `record(graph, y, x)` records the launches that set `y` to
/// the product with `x`. `arrays` has a reference to each other array that they read, as for [`Graph::run`].
pub fn operator<T: Scalar>(
    size: usize,
    arrays: impl Arrays + Copy,
    record: impl FnMut(&mut Graph, &mut View<T, 1>, &View<T, 1>) -> Result<()>,
) -> impl Operator<T> {
    Launches { size, arrays, record }
}

struct Launches<A, F> {
    size: usize,
    arrays: A,
    record: F,
}

impl<T: Scalar, A: Arrays + Copy, F> Operator<T> for Launches<A, F>
where
    F: FnMut(&mut Graph, &mut View<T, 1>, &View<T, 1>) -> Result<()>,
{
    fn size(&self) -> Result<usize> {
        Ok(self.size)
    }

    fn record(&mut self, graph: &mut Graph, y: &mut View<T, 1>, x: &View<T, 1>) -> Result<()> {
        (self.record)(graph, y, x)
    }

    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) {
        loans.add(self.arrays);
    }
}
