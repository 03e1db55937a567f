//! The operations on single numbers that all routines share, so that they round alike.

use crate::scalar::Scalar;
use granum::{Number, Real, device};

#[device]
pub(super) fn zero<T: Scalar>() -> T {
    T::from_parts(T::Real::of(0.0), T::Real::of(0.0))
}

#[device]
pub(super) fn one<T: Scalar>() -> T {
    from_real(T::Real::of(1.0))
}

#[device]
pub(super) fn from_real<T: Scalar>(re: T::Real) -> T {
    T::from_parts(re, T::Real::of(0.0))
}

/// `a * b + c`, with each real product fused into its sum.
#[device]
pub(super) fn multiply_add<T: Scalar>(a: T, b: T, c: T) -> T {
    let re = a.re().mul_add(b.re(), c.re());
    if !T::IS_COMPLEX {
        return from_real(re);
    }
    let im = a.re().mul_add(b.im(), c.im());
    T::from_parts((-a.im()).mul_add(b.im(), re), a.im().mul_add(b.re(), im))
}

#[device]
pub(super) fn conjugate_if<T: Scalar>(is_conjugated: bool, value: T) -> T {
    if T::IS_COMPLEX && is_conjugated { value.conjugate() } else { value }
}

/// `|re| + |im|`, by which BLAS compares numbers because it needs no root.
#[device]
pub(super) fn magnitude<T: Scalar>(value: T) -> T::Real {
    if T::IS_COMPLEX { value.re().abs() + value.im().abs() } else { value.re().abs() }
}

#[device]
pub(super) fn largest_part<T: Scalar>(value: T) -> T::Real {
    if T::IS_COMPLEX { value.re().abs().max(value.im().abs()) } else { value.re().abs() }
}

#[device]
pub(super) fn divided<T: Scalar>(value: T, divisor: T::Real) -> T {
    T::from_parts(value.re() / divisor, value.im() / divisor)
}

/// The quotient of complex numbers squares its divisor, and so fails for half of all exponents. This does not.
#[device]
pub(super) fn reciprocal<T: Scalar>(value: T) -> T {
    if !T::IS_COMPLEX {
        return from_real(value.re().recip());
    }
    let shrink = largest_part(value).recip();
    let near_one = value.scaled(shrink);
    near_one.conjugate().scaled(shrink / near_one.modulus_squared())
}

/// Whether `value` is no larger than the rounding errors of a sum whose terms have magnitudes that add up to `terms`.
/// Scaling a row or a column of a matrix scales both alike, so a matrix that is merely badly scaled passes.
#[device]
pub(super) fn is_noise<T: Scalar>(value: T, terms: T::Real) -> bool {
    magnitude(value) <= T::Real::of(4.0 * T::ROUNDING) * terms
}

/// As [`is_noise`], for a value that has lost half of its digits.
#[device]
pub(super) fn is_weak<T: Scalar>(value: T, terms: T::Real) -> bool {
    magnitude(value) < T::Real::of(T::ROUNDING).sqrt() * terms
}
