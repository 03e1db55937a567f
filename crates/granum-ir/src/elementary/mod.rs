//! The functions of floats that kernels do not take from `std`, on the CPU and in the interpreter.
//!
//! A loop that calls the system's `exp`, `ln`, `sin` or `cos` cannot be vectorised. These have no calls, tables in
//! memory or loops, and the compiler can turn each of their branches into a choice between lanes. They fuse only with
//! `mul_add`, so they give the same bits with every instruction set. The polynomials are Chebyshev approximations,
//! lowest power first.

pub(crate) mod exponential;
pub(crate) mod machine;
pub(crate) mod primitive;
pub(crate) mod trigonometric;
pub(crate) mod value;

use machine::Native;
use value::Value;

/// `f32` and `f64`.
pub trait Elementary: Sized {
    fn exp(self) -> Self;
    fn ln(self) -> Self;
    fn sin_cos(self) -> (Self, Self);
    // `std` computes these by formulas that overflow for large arguments, and lose most digits near ±1.
    fn asinh(self) -> Self;
    fn acosh(self) -> Self;
    fn atanh(self) -> Self;
}

macro_rules! elementary {
    ($float:ident) => {
        impl Elementary for $float {
            #[inline(always)]
            fn exp(self) -> Self {
                exponential::exp(Value::<_, $float> { machine: Native, register: self }).register
            }

            #[inline(always)]
            fn ln(self) -> Self {
                exponential::ln(Value::<_, $float> { machine: Native, register: self }).register
            }

            #[inline(always)]
            fn sin_cos(self) -> (Self, Self) {
                let (sine, cosine) = trigonometric::sin_cos(Value::<_, $float> { machine: Native, register: self });
                (sine.register, cosine.register)
            }

            fn asinh(self) -> Self {
                libm::asinh(self.into()) as Self
            }

            // `libm` alone gives a number for some negative arguments.
            fn acosh(self) -> Self {
                if self < 1.0 { Self::NAN } else { libm::acosh(self.into()) as Self }
            }

            fn atanh(self) -> Self {
                libm::atanh(self.into()) as Self
            }
        }
    };
}

elementary!(f32);
elementary!(f64);

#[cfg(test)]
mod tests {
    use super::Elementary;

    /// `libm` is within one ulp of the truth, and in `f64` is as good as exact for `f32`.
    macro_rules! assert_close {
        ($float:ident, $arguments:expr) => {
            for x in $arguments.into_iter().flat_map(|x: $float| [x, -x]) {
                let (sine, cosine) = Elementary::sin_cos(x);
                let found = [Elementary::exp(x), Elementary::ln(x), sine, cosine];
                let expected = [libm::exp, libm::log, libm::sin, libm::cos].map(|exact| exact(x.into()) as $float);
                for (a, b) in found.into_iter().zip(expected) {
                    let is_close = a.to_bits().abs_diff(b.to_bits()) <= 1 || a.is_nan() && b.is_nan();
                    assert!(is_close, "{found:?} at {x:e}, but expected {expected:?}");
                }
            }
        };
    }

    #[test]
    fn every_exponent_is_within_one_ulp() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut fraction = |number: u64| if number.is_multiple_of(64) { 0 } else { random.u64(..1 << 52) };
        assert_close!(f64, (0..2048 * 64).map(|number| f64::from_bits((number / 64) << 52 | fraction(number))));
        assert_close!(f32, (0..256 * 64).map(|n| f32::from_bits(((n / 64) << 23 | fraction(n) >> 29) as u32)));
    }

    #[test]
    fn so_are_the_arguments_that_cancel_or_come_near_the_ends_of_the_type() {
        let quarters = || (0..40).flat_map(|shift| (1..500).map(move |k| (k << shift | 1u64) as f64));
        let hard = || {
            let ends = (0..2000).flat_map(|step| [87.0, 707.0].map(|start| start + 0.02 * f64::from(step)));
            // No `f64` and no `f32` is nearer to a multiple of π/2 than these.
            let nearest = [6381956970095103.0 * 2f64.powi(797), 16367173.0 * 2f64.powi(72)];
            quarters().map(|k| k * std::f64::consts::FRAC_PI_2).chain(ends).chain(nearest)
        };
        assert_close!(f64, hard());
        assert_close!(f32, hard().map(|x| x as f32));
    }
}
