//! BLAS 1. What makes sense for arrays of any rank takes them.

use super::arithmetic::{magnitude, zero};
use super::operand::require_shape;
use crate::error::numerical;
use crate::launcher::Launcher;
use crate::scalar::Scalar;
use granum::{Result, prelude::*};

fn require_same_shape<T: Scalar, const N: usize>(routine: &str, x: &View<T, N>, y: &View<T, N>) -> Result<()> {
    require_shape(x, y.shape(), format_args!("`{routine}` with {:?}", y.label()))
}

/// `x = alpha * x`.
pub fn scal<T: Scalar, const N: usize>(mut on: impl Launcher, x: &mut View<T, N>, alpha: T) -> Result<()> {
    on.parallel_for("scal", x.indices(), kernel!(|at: [usize; N]| x[at] = alpha * x[at]))
}

/// `y = alpha * x + y`.
///
/// # Errors
/// If the shapes differ, as in all routines with two vectors.
pub fn axpy<T: Scalar, const N: usize>(
    mut on: impl Launcher,
    y: &mut View<T, N>,
    alpha: T,
    x: &View<T, N>,
) -> Result<()> {
    require_same_shape("axpy", x, y)?;
    on.parallel_for("axpy", y.indices(), kernel!(|at: [usize; N]| y[at] += alpha * x[at]))
}

/// `y = alpha * x + beta * y`. If `beta` is zero, `y` is not read.
pub fn axpby<T: Scalar, const N: usize>(
    mut on: impl Launcher,
    y: &mut View<T, N>,
    alpha: T,
    x: &View<T, N>,
    beta: T,
) -> Result<()> {
    require_same_shape("axpby", x, y)?;
    if beta == zero() {
        return on.parallel_for("axpby", y.indices(), kernel!(|at: [usize; N]| y[at] = alpha * x[at]));
    }
    on.parallel_for("axpby", y.indices(), kernel!(|at: [usize; N]| y[at] = alpha * x[at] + beta * y[at]))
}

/// Exchanges the elements of `x` and `y`.
pub fn swap<T: Scalar, const N: usize>(mut on: impl Launcher, x: &mut View<T, N>, y: &mut View<T, N>) -> Result<()> {
    require_same_shape("swap", x, y)?;
    let indices = x.indices();
    let exchange = kernel!(|at: [usize; N]| std::mem::swap(&mut x[at], &mut y[at]));
    on.parallel_for("swap", indices, exchange)
}

/// A plane rotation: `(x, y) = (cos * x + sin * y, cos * y - conj(sin) * x)`.
pub fn rot<T: Scalar, const N: usize>(
    mut on: impl Launcher,
    x: &mut View<T, N>,
    y: &mut View<T, N>,
    cos: T::Real,
    sin: T,
) -> Result<()> {
    require_same_shape("rot", x, y)?;
    let indices = x.indices();
    let rotate = kernel!(|at: [usize; N]| {
        let old = x[at];
        x[at] = old.scaled(cos) + sin * y[at];
        y[at] = y[at].scaled(cos) - sin.conjugate() * old;
    });
    on.parallel_for("rot", indices, rotate)
}

fn product<'a, T: Scalar, const N: usize, const IS_CONJUGATED: bool>(
    x: &'a View<T, N>,
    y: &'a View<T, N>,
) -> Result<Kernel<[usize; N], T, impl Body<[usize; N], T>>> {
    require_same_shape(if IS_CONJUGATED { "dotc" } else { "dot" }, x, y)?;
    Ok(kernel!(move |at: [usize; N]| if IS_CONJUGATED { x[at].conjugate() * y[at] } else { x[at] * y[at] }))
}

/// The sum of `x * y`.
pub fn dot<T: Scalar, const N: usize>(q: &Queue, x: &View<T, N>, y: &View<T, N>) -> Result<T> {
    q.parallel_reduce("dot", x.indices(), T::SUM, product::<T, N, false>(x, y)?)
}

/// The sum of `conj(x) * y`.
pub fn dotc<T: Scalar, const N: usize>(q: &Queue, x: &View<T, N>, y: &View<T, N>) -> Result<T> {
    q.parallel_reduce("dotc", x.indices(), T::SUM, product::<T, N, true>(x, y)?)
}

/// As [`dot`], but leaves the result on the device and does not wait.
pub fn dot_into<T: Scalar, const N: usize>(
    mut on: impl Launcher,
    result: &mut View<T, 0>,
    x: &View<T, N>,
    y: &View<T, N>,
) -> Result<()> {
    on.parallel_reduce_into("dot", x.indices(), T::SUM, result, product::<T, N, false>(x, y)?)
}

/// As [`dotc`], but leaves the result on the device and does not wait.
pub fn dotc_into<T: Scalar, const N: usize>(
    mut on: impl Launcher,
    result: &mut View<T, 0>,
    x: &View<T, N>,
    y: &View<T, N>,
) -> Result<()> {
    on.parallel_reduce_into("dotc", x.indices(), T::SUM, result, product::<T, N, true>(x, y)?)
}

/// The sum of `|re| + |im|`.
pub fn asum<T: Scalar, const N: usize>(q: &Queue, x: &View<T, N>) -> Result<T::Real> {
    q.parallel_reduce("asum", x.indices(), Sum, kernel!(|at: [usize; N]| magnitude(x[at])))
}

/// The first index at which `|re| + |im|` is largest, or `None` if `x` is empty.
///
/// # Errors
/// If `x` has a NaN, which is neither large nor small.
pub fn iamax<T: Scalar>(q: &Queue, x: &View<T, 1>) -> Result<Option<usize>> {
    let candidate = kernel!(|i: usize| {
        let size = magnitude(x[i]);
        ((size, i), if size.is_nan() { i } else { usize::MAX })
    });
    match q.parallel_reduce("iamax", 0..x.len(), (MaxLoc, Min), candidate)? {
        ((_, largest), usize::MAX) => Ok((!x.is_empty()).then_some(largest)),
        (_, nan) => Err(numerical(format!("{:?} has no largest element, because element {nan} is NaN", x.label()))),
    }
}

/// Blue's division of numbers into those whose squares can be added as they are, and those that must be scaled first.
#[derive(Clone, Copy, DeviceType)]
struct Scales<R: Real> {
    small: R,
    large: R,
    enlarge: R,
    shrink: R,
}

impl<R: Real> Scales<R> {
    fn new() -> Self {
        let exponents = if size_of::<R>() == 4 { [-63, 40, 86, -88] } else { [-511, 486, 563, -538] };
        let [small, large, enlarge, shrink] = exponents.map(|exponent| R::of(2f64.powi(exponent)));
        Self { small, large, enlarge, shrink }
    }

    fn root(&self, sums: [R; 3]) -> R {
        let [small, middle, large] = sums.map(|sum| sum.to_f64().sqrt());
        // `hypot` of an infinity and NaN is infinite.
        if middle.is_nan() {
            return R::of(middle);
        }
        R::of((small / self.enlarge.to_f64()).hypot(middle).hypot(large / self.shrink.to_f64()))
    }
}

#[granum::device]
impl<R: Real> Scales<R> {
    /// The scaled square, in the place of the small, the middling or the large. NaN is middling.
    fn square(&self, value: R) -> [R; 3] {
        let is_small = value.abs() < self.small;
        let is_large = value.abs() > self.large;
        let factor = if is_small {
            self.enlarge
        } else if is_large {
            self.shrink
        } else {
            R::ONE
        };
        let square = (factor * value) * (factor * value);
        [is_small, !(is_small | is_large), is_large].map(|is_here| if is_here { square } else { R::ZERO })
    }
}

/// The Euclidean norm, which for a matrix is that of Frobenius. It overflows or underflows only if the result does.
pub fn nrm2<T: Scalar, const N: usize>(q: &Queue, x: &View<T, N>) -> Result<T::Real> {
    let scales = Scales::<T::Real>::new();
    let squares = kernel!(|at: [usize; N]| {
        let re = scales.square(x[at].re());
        let im = scales.square(x[at].im());
        if T::IS_COMPLEX { [re[0] + im[0], re[1] + im[1], re[2] + im[2]] } else { re }
    });
    Ok(scales.root(q.parallel_reduce("nrm2", x.indices(), Sum, squares)?))
}
