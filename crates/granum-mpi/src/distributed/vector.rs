//! A distributed array as the unknowns of a solver.

use super::DistributedArray;
use super::blocks::position_in;
use crate::error::invalid;
use granum::{Min, Number, Result, Sum, device, kernel};
use granum_numerics::Scalar;
use granum_numerics::solve::{Vector, jitter};

/// In row-major order.
#[device]
fn number_in<const N: usize>(shape: [usize; N], at: [isize; N]) -> usize {
    (0..N).fold(0, |number, axis| number * shape[axis] + at[axis] as usize)
}

/// Only the cells that the ranks own take part, and not their ghosts.
impl<T: Scalar, const N: usize> Vector for DistributedArray<'_, T, N> {
    type Scalar = T;

    fn name(&self) -> &str {
        self.local.array().label()
    }

    fn zeros_like(&self, label: &str) -> Result<Self> {
        DistributedArray::zeros(self.comm, label, self.blocks)
    }

    fn check_like(&self, other: &Self) -> Result<()> {
        if std::ptr::eq(self.comm, other.comm) && self.blocks == other.blocks {
            return Ok(());
        }
        let [own, other] = [self, other].map(|array| format!("{:?} has {:?}", array.name(), array.blocks));
        Err(invalid(format!("{own}, and {other}; make both with the same blocks and communicator")))
    }

    fn combine(&mut self, own: T, factor: T, other: &Self) -> Result<()> {
        let cells = self.owned();
        let to = &mut self.local;
        let from = &other.local;
        let keeps = own != T::from_f64(0.0);
        let combine = kernel!(|at: [isize; N]| {
            to[at] = if keeps { own * to[at] + factor * from[at] } else { factor * from[at] };
        });
        self.comm.queue().parallel_for("solve: combine", cells, combine)
    }

    fn copy_jittered(&mut self, other: &Self) -> Result<()> {
        let shape = other.shape();
        let to = &mut self.local;
        let copy = kernel!(|at: [isize; N]| to[at] = other.local[at].scaled(jitter(number_in(shape, at))));
        self.comm.queue().parallel_for("solve: jitter", other.owned(), copy)
    }

    fn dot(&self, other: &Self) -> Result<T> {
        let term = kernel!(|at: [isize; N]| self.local[at].conjugate() * other.local[at]);
        self.comm.parallel_reduce("solve: dot", self.owned(), T::SUM, term)
    }

    fn sum_of_squares(&self, scale: f64) -> Result<f64> {
        let scale = T::Real::of(scale);
        let square = kernel!(|at: [isize; N]| self.local[at].scaled(scale).modulus_squared());
        Ok(self.comm.parallel_reduce("solve: norm", self.owned(), Sum, square)?.to_f64())
    }

    fn find_not_finite(&self) -> Result<Option<String>> {
        let shape = self.shape();
        let number = kernel!(|at: [isize; N]| {
            if self.local[at].has_finite_parts() { usize::MAX } else { number_in(shape, at) }
        });
        let first = self.comm.parallel_reduce("solve: check", self.owned(), Min, number)?;
        Ok((first != usize::MAX).then(|| format!("{:?}", position_in(shape, first))))
    }
}
