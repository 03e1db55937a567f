//! BLAS 3: general products and updates of rank k.

use super::arithmetic::from_real;
use super::library;
use super::operand::{Operand, Triangle, require_shape};
use super::tiles::{self, Factors, Region};
use crate::engine::Engine;
use crate::error::invalid;
use crate::launcher::Launcher;
use crate::scalar::Scalar;
use granum::{Queue, Result, View};

/// `c = alpha * a * b + beta * c`. If `beta` is zero, `c` is not read.
///
/// ```
/// use granum::prelude::*;
/// use granum_numerics::{Engine, dense::{gemm, transposed}};
///
/// let q = Queue::auto()?;
/// let a = Array::from_slice(&q, "a", [3, 2], &[1.0, 0.0, 2.0, 1.0, 0.0, 3.0])?;
/// let mut gram = Array::zeros(&q, "gram", [2, 2])?;
/// gemm(&q, Engine::Fastest, &mut gram, 1.0, transposed(&a), &a, 0.0)?;
/// assert_eq!(gram.to_vec()?, [5.0, 2.0, 2.0, 10.0]);
/// # Ok::<(), granum::Error>(())
/// ```
///
/// # Errors
/// If the shapes do not fit, or the device's library fails.
pub fn gemm<'a, T: Scalar>(
    q: &Queue,
    engine: Engine,
    c: &mut View<T, 2>,
    alpha: T,
    a: impl Into<Operand<'a, T>>,
    b: impl Into<Operand<'a, T>>,
    beta: T,
) -> Result<()> {
    product(q, engine, c, Region::WHOLE, Factors::new(alpha, beta), a.into(), b.into())
}

/// As [`gemm`] with [`Engine::Kernels`], and a graph can record it.
pub fn gemm_kernel<'a, T: Scalar>(
    on: impl Launcher,
    c: &mut View<T, 2>,
    alpha: T,
    a: impl Into<Operand<'a, T>>,
    b: impl Into<Operand<'a, T>>,
    beta: T,
) -> Result<()> {
    let a = a.into();
    let b = b.into();
    check_shapes(c, a, b)?;
    tiles::multiply(on, c, Region::WHOLE, Factors::new(alpha, beta), a, b)
}

/// `c = alpha * a * aᵀ + beta * c`, in one triangle of `c`. The rest is left alone. Otherwise as [`gemm`].
pub fn syrk<'a, T: Scalar>(
    q: &Queue,
    engine: Engine,
    c: &mut View<T, 2>,
    triangle: Triangle,
    alpha: T,
    a: impl Into<Operand<'a, T>>,
    beta: T,
) -> Result<()> {
    let a = a.into();
    product(q, engine, c, Region::half(triangle, false), Factors::new(alpha, beta), a, a.transposed())
}

/// `c = alpha * a * aᴴ + beta * c`, whose diagonal is real. Otherwise as [`syrk`].
pub fn herk<'a, T: Scalar>(
    q: &Queue,
    engine: Engine,
    c: &mut View<T, 2>,
    triangle: Triangle,
    alpha: T::Real,
    a: impl Into<Operand<'a, T>>,
    beta: T::Real,
) -> Result<()> {
    let a = a.into();
    let factors = Factors::new(from_real(alpha), from_real(beta));
    product(q, engine, c, Region::half(triangle, T::IS_COMPLEX), factors, a, a.transposed().conjugated())
}

fn product<T: Scalar>(
    q: &Queue,
    engine: Engine,
    c: &mut View<T, 2>,
    region: Region,
    factors: Factors<T>,
    a: Operand<T>,
    b: Operand<T>,
) -> Result<()> {
    check_shapes(c, a, b)?;
    let has_terms = !c.is_empty() && factors.terms(a.shape()[1]) > 0;
    if engine == Engine::Fastest && has_terms && library::product(q, c, region, factors, a, b)? {
        return Ok(());
    }
    tiles::multiply(q, c, region, factors, a, b)
}

fn check_shapes<T: Scalar>(c: &View<T, 2>, a: Operand<T>, b: Operand<T>) -> Result<()> {
    let [rows, inner] = a.shape();
    let [rows_of_b, columns] = b.shape();
    let views = [a.view(), b.view()];
    let [a, b] = views.each_ref().map(|view| view.label());
    let product = format_args!("the product of {a:?} ({rows} x {inner}) and {b:?} ({rows_of_b} x {columns})");
    if inner != rows_of_b {
        return Err(invalid(format!(
            "{product} does not exist; the second needs {inner} rows, so transpose or slice one"
        )));
    }
    require_shape(c, [rows, columns], product)
}
