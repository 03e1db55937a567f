//! The functions of floats whose results IEEE 754 leaves open, as the CPU and the interpreter compute them.
//!
//! The system's functions differ between libraries, and vector code would have to call them once for each lane. So each
//! function here is one formula of exact steps, generic over a `Machine`. One machine computes the steps, which gives
//! the functions of [`Elementary`]. Another, in [`crate::pass::elementary`], writes them down as IR. Both give the same
//! bits with every instruction set, because a formula fuses only where it says `mul_add`.
//!
//! A formula is shaped for vectors. It has no loops. It chooses with `select`, and branches with `rarely` only for
//! unusual arguments, which alone may need a table or a product of 64 bits. A plain `if` or a loop over an array is
//! settled when the formula is compiled or traced.
//!
//! Each result is the correctly rounded one or its neighbour. The polynomials are Chebyshev approximations, from
//! `chebyfit` of mpmath, lowest power first.

pub(crate) mod angle;
pub(crate) mod exponential;
pub(crate) mod hyperbolic;
pub(crate) mod logarithm;
pub(crate) mod machine;
mod native;
mod pair;
pub(crate) mod power;
pub(crate) mod primitive;
#[cfg(test)]
mod tests;
pub(crate) mod trigonometric;
pub(crate) mod value;

pub use native::Elementary;
#[cfg(target_arch = "x86_64")]
pub use native::Fused;
