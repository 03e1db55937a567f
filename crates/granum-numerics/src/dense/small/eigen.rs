//! Eigenvalues of symmetric and Hermitian matrices, by Jacobi's rotations.
//!
//! For small matrices these are about as fast as a reduction to three diagonals, need no room, and have no index that
//! depends on data. They also find the small eigenvalues of a graded definite matrix to full relative accuracy.

use super::failure::{check_finite, require};
use super::matrix::{assert_shape, exchange};
use super::{Cause, Failure, MatrixMut, Workers};
use crate::dense::arithmetic::{divided, from_real, largest_part, one, zero};
use crate::scalar::Scalar;
use granum::math::without_derivative;
use granum::{Number, Real, device};

/// Convergence is quadratic, and seldom takes ten.
const MOST_SWEEPS: u32 = 60;

/// The eigenvalues of a symmetric or Hermitian matrix in rising order, and orthonormal eigenvectors as the columns of
/// `vectors`. It reads the lower triangle of `a`, and overwrites all of it.
///
/// A tape has the derivatives of the values. It refuses those of the vectors, which need rotations that are skipped here.
/// For those use `with_derivative`, and the formula of first-order perturbation.
///
/// # Errors
/// If `a` is not finite, or the iteration does not converge.
#[device]
pub fn eigh<T: Scalar>(
    by: impl Workers,
    values: &mut (impl MatrixMut<Entry = T::Real> + ?Sized),
    vectors: &mut (impl MatrixMut<Entry = T> + ?Sized),
    a: &mut (impl MatrixMut<Entry = T> + ?Sized),
) -> Result<(), Failure> {
    let n = a.rows();
    assert_shape(vectors, n, n);
    by.share_block(0..n, 0..n, |i, j| vectors.put(i, j, if i == j { one::<T>() } else { zero::<T>() }));
    let outcome = diagonalise(by, values, vectors, true, a);
    by.share_block(0..n, 0..n, |i, j| {
        let entry = vectors.at(i, j).scaled(without_derivative(T::Real::of(1.0), [values.at(j, 0)]));
        vectors.put(i, j, entry);
    });
    outcome
}

/// As [`eigh`], without the vectors.
#[device]
pub fn eigvalsh<T: Scalar>(
    by: impl Workers,
    values: &mut (impl MatrixMut<Entry = T::Real> + ?Sized),
    a: &mut (impl MatrixMut<Entry = T> + ?Sized),
) -> Result<(), Failure> {
    let mut unused = [zero::<T>()];
    diagonalise(by, values, &mut unused, false, a)
}

#[device]
fn diagonalise<T: Scalar>(
    by: impl Workers,
    values: &mut (impl MatrixMut<Entry = T::Real> + ?Sized),
    vectors: &mut (impl MatrixMut<Entry = T> + ?Sized),
    has_vectors: bool,
    a: &mut (impl MatrixMut<Entry = T> + ?Sized),
) -> Result<(), Failure> {
    let n = a.rows();
    assert_shape(a, n, n);
    assert_shape(values, n, 1);
    by.share_block(0..n, 0..n, |i, j| {
        if i < j {
            let mirrored = a.at(j, i).conjugate();
            a.put(i, j, mirrored);
        }
    });
    let input = check_finite(by, a, n);

    let mut progress = require(input.is_err(), Cause::NoConvergence, 0);
    let mut sweeps = 0;
    while progress.is_err() && sweeps < MOST_SWEEPS {
        progress = sweep(by, vectors, has_vectors, a);
        sweeps += 1;
    }
    let overflow = check_finite(by, a, n);

    by.share(0..n, |i| values.put(i, 0, a.at(i, i).re()));
    by.each(0..n, |k| {
        let mut chosen = k;
        let mut least = values.at(k, 0);
        by.each(k + 1..n, |i| {
            if values.at(i, 0) < least {
                chosen = i;
                least = values.at(i, 0);
            }
        });
        by.meet();
        by.pick(k + 1..n, chosen, |j| {
            by.share(0..n, |i| {
                if i == 0 {
                    exchange(values, [k, 0], [j, 0]);
                }
                if has_vectors {
                    exchange(vectors, [i, k], [i, j]);
                }
            });
        });
    });
    input.and(overflow).and(progress)
}

/// Rotates away each entry above the diagonal that still matters. It is `Ok` if there was none.
#[device]
fn sweep<T: Scalar>(
    by: impl Workers,
    vectors: &mut (impl MatrixMut<Entry = T> + ?Sized),
    has_vectors: bool,
    a: &mut (impl MatrixMut<Entry = T> + ?Sized),
) -> Result<(), Failure> {
    let n = a.rows();
    let unity = T::Real::of(1.0);
    let half = T::Real::of(0.5);
    let mut outcome = Ok(());
    by.each(0..n, |p| {
        by.each(p + 1..n, |q| {
            let first = a.at(p, p).re();
            let second = a.at(q, q).re();
            let coupling = a.at(p, q);
            let largest = largest_part(coupling);
            let matters = largest > T::Real::of(0.5 * T::ROUNDING) * first.abs().sqrt() * second.abs().sqrt();
            outcome = outcome.and(require(!matters, Cause::NoConvergence, p));
            if matters {
                // Scaled first, a subnormal coupling still gives a phase of modulus 1.
                let near_one = divided(coupling, largest);
                let stretch = if T::IS_COMPLEX { near_one.modulus_squared().sqrt() } else { unity };
                let size = largest * stretch;
                // That of twice the angle, from which the smaller of two angles follows.
                let cotangent = (half * second - half * first) / size;
                let square = cotangent.mul_add(cotangent, unity);
                let cosecant = if square.is_finite() { square.sqrt() } else { cotangent.abs() };
                // Unlike `abs`, this has a slope at 0, where the two diagonal entries are equal.
                let side = unity.copysign(cotangent);
                let tan = side * (side * cotangent + cosecant).recip();
                let cos = tan.mul_add(tan, unity).sqrt().recip();
                let sin = near_one.scaled(tan * cos / stretch);
                let rotated = |x: T, y: T| (x.scaled(cos) - sin.conjugate() * y, sin * x + y.scaled(cos));
                by.meet();
                by.share(0..n, |i| {
                    if i == p {
                        a.put(p, p, from_real(first - tan * size));
                        a.put(q, q, from_real(second + tan * size));
                        a.put(p, q, zero::<T>());
                        a.put(q, p, zero::<T>());
                    } else if i != q {
                        let (x, y) = rotated(a.at(i, p), a.at(i, q));
                        a.put(i, p, x);
                        a.put(i, q, y);
                        a.put(p, i, x.conjugate());
                        a.put(q, i, y.conjugate());
                    }
                    if has_vectors {
                        let (x, y) = rotated(vectors.at(i, p), vectors.at(i, q));
                        vectors.put(i, p, x);
                        vectors.put(i, q, y);
                    }
                });
            }
        });
    });
    outcome
}
