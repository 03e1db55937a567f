//! The devices' own libraries. Each function gives `false`, and changes nothing, if none of them can do the work.
//!
//! Callers have checked the shapes, and pass no empty matrix.

#![cfg_attr(not(any(feature = "faer", feature = "cuda-libraries")), allow(unused_variables))]

#[cfg(feature = "cuda-libraries")]
mod cublas;
#[cfg(feature = "faer")]
mod host;

use super::operand::{Operand, Triangular};
use super::tiles::{Factors, Region};
use super::triangular::Action;
use crate::scalar::Scalar;
use granum::{Queue, Result, View};

/// If `region` is a triangle, `b` is the transpose or the adjoint of `a`.
pub(super) fn product<T: Scalar>(
    q: &Queue,
    c: &mut View<T, 2>,
    region: Region,
    factors: Factors<T>,
    a: Operand<T>,
    b: Operand<T>,
) -> Result<bool> {
    #[cfg(feature = "cuda-libraries")]
    if let Some(card) = cublas::card(q) {
        return cublas::product(q, card, c, region, factors, a, b);
    }
    #[cfg(feature = "faer")]
    if host::suits(q) {
        return host::product(q, c, region, factors, a, b);
    }
    Ok(false)
}

/// `t` stands on the left of `b`.
pub(super) fn triangular<T: Scalar>(
    q: &Queue,
    action: Action,
    b: &mut View<T, 2>,
    alpha: T,
    t: Triangular<T>,
) -> Result<bool> {
    #[cfg(feature = "cuda-libraries")]
    if let Some(card) = cublas::card(q) {
        return cublas::triangular(q, card, action, b, alpha, t);
    }
    #[cfg(feature = "faer")]
    if host::suits(q) {
        return host::triangular(q, action, b, alpha, t);
    }
    Ok(false)
}

/// Whether `$scalar` is `$known`, which is no foregone conclusion since others may implement `Scalar`. The constant
/// part keeps rustc from compiling a branch for each of the types that it is not.
#[cfg(any(feature = "faer", feature = "cuda-libraries"))]
macro_rules! is_type {
    ($scalar:ty, $known:ty) => {
        const { <$scalar>::IS_COMPLEX == <$known>::IS_COMPLEX && size_of::<$scalar>() == size_of::<$known>() }
        &&std::any::TypeId::of::<$scalar>() == std::any::TypeId::of::<$known>()
    };
}
#[cfg(any(feature = "faer", feature = "cuda-libraries"))]
use is_type;
