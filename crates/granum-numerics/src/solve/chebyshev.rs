//! Polynomials in `D⁻¹ A`, where `D` is the diagonal, as a preconditioner and as multigrid's smoother.
//!
//! They are Chebyshev's of the fourth kind, as Lottes proposed. Those need only a bound on the largest eigenvalue.

use super::jacobi::{Jacobi, check_vectors};
use super::operator::Operator;
use super::vector::{jitter, norm};
use crate::error::{invalid, numerical};
use crate::scalar::Scalar;
use crate::sparse::Csr;
use granum::{Array, Graph, Loans, Max, Number, Queue, Real, Result, Sum, View, kernel};

const POWER_ITERATIONS: usize = 12;
/// The power method approaches the largest eigenvalue from below.
const MARGIN: f64 = 1.15;
/// A matrix is *skew* if an average row differs from its column by more than this share of the diagonal.
const MOST_ASYMMETRY: f64 = 0.1;

/// A few products with the matrix, in place of as many iterations and their dot products. The matrix should be symmetric
/// and definite, or nearly so. One with strong convection gets as many damped steps of Jacobi's method.
#[derive(Debug)]
pub struct Chebyshev<'a, T: Scalar> {
    a: &'a Csr<T>,
    degree: usize,
    smoother: Smoother<T>,
    spare: Array<T, 1>,
}

impl<'a, T: Scalar> Chebyshev<'a, T> {
    /// It takes `degree - 1` products each time. 2 to 8 is usual.
    ///
    /// # Errors
    /// If the degree is zero, an entry is not finite, or as [`Jacobi::new`].
    pub fn new(q: &Queue, a: &'a Csr<T>, degree: usize) -> Result<Self> {
        if degree == 0 {
            return Err(invalid("Chebyshev's polynomial cannot have the degree 0; try 4"));
        }
        let smoother = Smoother::new(q, a, Jacobi::new(q, a)?)?;
        Ok(Chebyshev { a, degree, smoother, spare: Array::zeros(q, "spare", [a.rows()])? })
    }
}

impl<T: Scalar> Operator<T> for Chebyshev<'_, T> {
    fn size(&self) -> Result<usize> {
        Ok(self.a.rows())
    }

    fn record(&mut self, graph: &mut Graph, y: &mut View<T, 1>, x: &View<T, 1>) -> Result<()> {
        check_vectors(self.a.rows(), [y, x])?;
        let mut iterates = Iterates::ending_in(y, &mut self.spare, self.degree);
        self.smoother.record(graph, self.a, self.degree, &mut iterates, x)
    }

    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) {
        loans.add((self.a.arrays(), &self.smoother.inverse, &mut self.spare));
    }
}

/// Each step reads the latest solution, and overwrites the one before.
pub(super) struct Iterates<'a, T> {
    pub latest: &'a mut View<T, 1>,
    pub earlier: &'a mut View<T, 1>,
    /// Whether the solution is still zero, whatever the views hold.
    is_zero: bool,
}

impl<'a, T> Iterates<'a, T> {
    /// They start from zero. After this many steps the latest is `result`.
    pub fn ending_in(result: &'a mut View<T, 1>, spare: &'a mut View<T, 1>, steps: usize) -> Self {
        let [latest, earlier] = if steps.is_multiple_of(2) { [result, spare] } else { [spare, result] };
        Iterates { latest, earlier, is_zero: true }
    }
}

#[derive(Debug)]
pub(super) struct Smoother<T: Scalar> {
    /// That of the diagonal.
    pub inverse: Array<T, 1>,
    /// No eigenvalue of `D⁻¹ A` is larger.
    pub radius: f64,
    /// Eigenvalues that are far from real would make the polynomial grow.
    pub is_skew: bool,
}

impl<T: Scalar> Smoother<T> {
    pub fn new(q: &Queue, a: &Csr<T>, Jacobi { inverse }: Jacobi<T>) -> Result<Self> {
        let rows = 0..a.rows();
        let row_sum = kernel!(|[row]: [usize; 1]| {
            a.range(row).map(|at| a.values()[at].modulus()).fold(T::Real::ZERO, |sum, term| sum + term)
                * inverse[row].modulus()
        });
        let sums = Array::from_fn(q, "row sums", [a.rows()], row_sum)?;
        let is_unfit = kernel!(|row: usize| !sums[row].has_finite_parts());
        if let Some(row) = q.find("Chebyshev: check", rows.clone(), is_unfit)? {
            return Err(numerical(format!("row {row} of {:?} is not finite; check what computes it", a.label())));
        }
        let asymmetry = kernel!(|row: usize| {
            let mirrored = |at: usize| a.get(a.column_indices()[at] as usize, row);
            let differences = a.range(row).map(|at| (a.values()[at].modulus() - mirrored(at).modulus()).abs());
            // A few rows, such as those of a boundary, must not decide for all.
            let share = differences.fold(T::Real::ZERO, |sum, term| sum + term) * inverse[row].modulus();
            (sums[row], share.min(T::Real::ONE))
        });
        let (gershgorin, asymmetry) = q.parallel_reduce("Chebyshev: bounds", rows, (Max, Sum), asymmetry)?;
        let is_skew = asymmetry.to_f64() > MOST_ASYMMETRY * a.rows() as f64;
        let estimate = if is_skew { f64::INFINITY } else { MARGIN * largest_eigenvalue(q, a, &inverse)? };
        // The trace makes it at least 1.
        let radius = gershgorin.to_f64().min(estimate).max(1.0);
        Ok(Smoother { inverse, radius, is_skew })
    }

    /// Records steps towards the solution of `A x = b`.
    pub fn record(
        &self,
        graph: &mut Graph,
        a: &Csr<T>,
        steps: usize,
        iterates: &mut Iterates<T>,
        b: &View<T, 1>,
    ) -> Result<()> {
        let inverse = &self.inverse;
        let from_zero = std::mem::take(&mut iterates.is_zero);
        for step in 0..steps {
            let Iterates { latest, earlier, .. } = iterates;
            let k = if self.is_skew { 0.0 } else { step as f64 };
            let momentum = T::Real::of(((2.0 * k - 1.0) / (2.0 * k + 3.0)).max(0.0));
            let weight = T::Real::of((8.0 * k + 4.0) / (2.0 * k + 3.0) / self.radius);
            if from_zero && step == 0 {
                let first = kernel!(|row: usize| earlier[row] = (inverse[row] * b[row]).scaled(weight));
                graph.parallel_for("Chebyshev: first step", 0..b.len(), first)?;
            } else {
                let has_earlier = step > usize::from(from_zero);
                let latest: &View<T, 1> = latest;
                let next = kernel!(|(row, product): (usize, T)| {
                    let change = if has_earlier { latest[row] - earlier[row] } else { latest[row] };
                    let correction = inverse[row] * (b[row] - product);
                    earlier[row] = latest[row] + change.scaled(momentum) + correction.scaled(weight);
                });
                a.multiply_then(&mut *graph, "Chebyshev: step", latest, next)?;
            }
            std::mem::swap(latest, earlier);
        }
        Ok(())
    }
}

/// That of `D⁻¹ A`, by the power method on the similar matrix that is scaled alike on both sides.
fn largest_eigenvalue<T: Scalar>(q: &Queue, a: &Csr<T>, inverse: &View<T, 1>) -> Result<f64> {
    let shape = inverse.shape();
    let random = kernel!(|[row]: [usize; 1]| T::from_parts(jitter(row), T::Real::ZERO));
    let mut vector = Array::from_fn(q, "eigenvector", shape, random)?;
    let mut scaled = Array::zeros(q, "scaled eigenvector", shape)?;
    let mut length = norm(&vector)?;
    for _ in 0..POWER_ITERATIONS {
        let factor = T::Real::of(1.0 / length);
        let scale = kernel!(|row: usize| scaled[row] = vector[row].scaled(factor * inverse[row].modulus().sqrt()));
        q.parallel_for("Chebyshev: scale", 0..shape[0], scale)?;
        let keep = kernel!(|(row, product): (usize, T)| vector[row] = product.scaled(inverse[row].modulus().sqrt()));
        a.multiply_then(q, "Chebyshev: power", &scaled, keep)?;
        length = norm(&vector)?;
    }
    Ok(length)
}
