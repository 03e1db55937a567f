//! What the host asks of a solver's vectors.

use crate::error::invalid;
use crate::scalar::Scalar;
use granum::{Array, Number, Real, Result, Rng, Sum, device, kernel};

/// The unknowns of [`stepwise_cg`](super::stepwise_cg): an [`Array`] of any rank, or a distributed array of
/// `granum-mpi`. All ranks must get the same result from each method.
pub trait Vector: Sized {
    /// Its elements.
    type Scalar: Scalar;

    /// Its name in errors.
    fn name(&self) -> &str;

    /// Zeroes of the same shape.
    fn zeros_like(&self, label: &str) -> Result<Self>;

    /// Fails unless the other has the same shape.
    fn check_like(&self, other: &Self) -> Result<()>;

    /// Becomes `own` times itself, plus `factor` times the other. If `own` is zero, the old values do not matter.
    fn combine(&mut self, own: Self::Scalar, factor: Self::Scalar, other: &Self) -> Result<()>;

    /// Becomes the other, with each element times the [`jitter`] of a number that tells it from its neighbours.
    fn copy_jittered(&mut self, other: &Self) -> Result<()>;

    /// The sum of its conjugates times the other's elements.
    fn dot(&self, other: &Self) -> Result<Self::Scalar>;

    /// The sum of the squared moduli of `scale` times its elements.
    fn sum_of_squares(&self, scale: f64) -> Result<f64>;

    /// An index at which it is infinite or NaN, as text.
    fn find_not_finite(&self) -> Result<Option<String>>;
}

/// A factor that looks random. It has either sign, and a size between 0.5 and 1.5.
#[device]
pub fn jitter<R: Real>(number: usize) -> R {
    let uniform = Rng::new(0, [number as u64, 0]).range(R::of(-1.0)..R::ONE);
    uniform + R::of(0.5).copysign(uniform)
}

/// The Euclidean norm. Where the squares overflow or underflow, a second pass scales them.
pub(super) fn norm<V: Vector>(vector: &V) -> Result<f64> {
    let is_single = V::Scalar::ROUNDING > f64::EPSILON;
    let least_safe = if is_single { 1e-25 } else { 1e-280 };
    let step = 2.0f64.powi(if is_single { 80 } else { 600 });
    let scale = match vector.sum_of_squares(1.0)? {
        sum if sum < least_safe => step,
        f64::INFINITY => 1.0 / step,
        sum => return Ok(sum.sqrt()),
    };
    Ok(vector.sum_of_squares(scale)?.sqrt() / scale)
}

impl<T: Scalar, const N: usize> Vector for Array<T, N> {
    type Scalar = T;

    fn name(&self) -> &str {
        self.label()
    }

    fn zeros_like(&self, label: &str) -> Result<Self> {
        Array::zeros(self.queue(), label, self.shape())
    }

    fn check_like(&self, other: &Self) -> Result<()> {
        if self.shape() == other.shape() {
            return Ok(());
        }
        let [own, other] = [self, other].map(|array| format!("{:?} has the shape {:?}", array.label(), array.shape()));
        Err(invalid(format!("{own}, and {other}; give them one shape")))
    }

    fn combine(&mut self, own: T, factor: T, other: &Self) -> Result<()> {
        let q = self.queue().clone();
        let indices = self.indices();
        let keeps = own != T::from_f64(0.0);
        let combine = kernel!(|at: [usize; N]| {
            self[at] = if keeps { own * self[at] + factor * other[at] } else { factor * other[at] };
        });
        q.parallel_for("solve: combine", indices, combine)
    }

    fn copy_jittered(&mut self, other: &Self) -> Result<()> {
        let shape = other.shape();
        let copy = kernel!(|at: [usize; N]| {
            self[at] = other[at].scaled(jitter((0..N).fold(0, |number, axis| number * shape[axis] + at[axis])));
        });
        other.queue().parallel_for("solve: jitter", other.indices(), copy)
    }

    fn dot(&self, other: &Self) -> Result<T> {
        let term = kernel!(|at: [usize; N]| self[at].conjugate() * other[at]);
        self.queue().parallel_reduce("solve: dot", self.indices(), T::SUM, term)
    }

    fn sum_of_squares(&self, scale: f64) -> Result<f64> {
        let scale = T::Real::of(scale);
        let square = kernel!(|at: [usize; N]| self[at].scaled(scale).modulus_squared());
        Ok(self.queue().parallel_reduce("solve: norm", self.indices(), Sum, square)?.to_f64())
    }

    fn find_not_finite(&self) -> Result<Option<String>> {
        let found = self.to_vec()?.into_iter().position(|value| !value.has_finite_parts());
        Ok(found.map(|mut position| {
            let mut index = self.shape();
            for place in index.iter_mut().rev() {
                let extent = std::mem::replace(place, position % *place);
                position /= extent;
            }
            format!("{index:?}")
        }))
    }
}
