//! The functions of floats whose results IEEE 754 leaves open, as every device computes them.
//!
//! The system's functions differ between vendors, and vector code would have to call them once for each lane. So each
//! function here is one formula of exact steps, generic over a `Machine`. One machine computes the steps, which gives
//! the functions of [`Elementary`]. Another, in [`crate::pass::elementary`], writes them down as IR. Both give the same
//! bits with every instruction set, because a formula fuses only where it says `mul_add`.
//!
//! A formula is shaped for vectors. It has no loops. It chooses with `select`, and branches with `rarely` only for
//! unusual arguments, which alone may need a table or a product of 64 bits. A plain `if` or a loop over an array is
//! settled when the formula is compiled or traced.
//!
//! The functions that `std` has err by less than one last place, and those of `f32` use no `f64`, which some GPUs lack.
//! Many have little to spare, so run the check `ulp` after any change.
//!
//! Each polynomial minimises the greatest error of the function that it serves, by Lawson's iteration on 240 values
//! from mpmath. Its terms were rounded from the lowest power up, and the higher ones fitted again after each.

pub(crate) mod angle;
pub(crate) mod bessel;
pub(crate) mod error_function;
pub(crate) mod exponential;
pub(crate) mod gamma;
pub(crate) mod hyperbolic;
pub(crate) mod logarithm;
pub(crate) mod machine;
pub(crate) mod modified_bessel;
mod native;
mod pair;
pub(crate) mod power;
pub(crate) mod primitive;
mod quadrant;
#[cfg(test)]
mod tests;
pub(crate) mod trigonometric;
pub(crate) mod value;

pub use native::Elementary;
#[cfg(target_arch = "x86_64")]
pub use native::Fused;
