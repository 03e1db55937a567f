//! The methods of floats for which `std` is too slow, too vague or too rough.

use crate::Number;
use granum_ir::elementary::Elementary;
use granum_macros::builtin_twin;

pub trait ElementaryTwins: Number {
    /// Not a supertrait, whose methods would clash with those of `Real`.
    type Same: Elementary + Into<Self> + From<Self>;

    #[builtin_twin(Number)]
    fn exp(self) -> Self {
        with_fma(
            #[inline(always)]
            |x: Self::Same| x.exp(),
            self.into(),
        )
        .into()
    }

    #[builtin_twin(Number)]
    fn ln(self) -> Self {
        with_fma(
            #[inline(always)]
            |x: Self::Same| x.ln(),
            self.into(),
        )
        .into()
    }

    #[builtin_twin(Number)]
    fn log(self, base: Self) -> Self {
        self.ln_marked_granum_device(caller).0 / base.ln_marked_granum_device(caller).0
    }

    #[builtin_twin(Number)]
    fn sin_cos(self) -> (Self, Self) {
        let (sine, cosine) = with_fma(
            #[inline(always)]
            |x: Self::Same| x.sin_cos(),
            self.into(),
        );
        (sine.into(), cosine.into())
    }

    #[builtin_twin(Number)]
    fn sin(self) -> Self {
        self.sin_cos_marked_granum_device(caller).0.0
    }

    #[builtin_twin(Number)]
    fn cos(self) -> Self {
        self.sin_cos_marked_granum_device(caller).0.1
    }

    #[builtin_twin(Number)]
    fn asinh(self) -> Self {
        Self::Same::asinh(self.into()).into()
    }

    #[builtin_twin(Number)]
    fn acosh(self) -> Self {
        Self::Same::acosh(self.into()).into()
    }

    #[builtin_twin(Number)]
    fn atanh(self) -> Self {
        Self::Same::atanh(self.into()).into()
    }

    // `std` leaves the rounding open. These are the steps that lowering takes.
    #[builtin_twin(Number)]
    fn powi(self, exponent: i32) -> Self {
        let (mut power, mut square, mut rest) = (Self::ONE, self, exponent.unsigned_abs());
        while rest != 0 {
            if rest & 1 == 1 {
                power *= square;
            }
            (square, rest) = (square * square, rest >> 1);
        }
        if exponent < 0 { Self::ONE / power } else { power }
    }
}

impl ElementaryTwins for f32 {
    type Same = f32;
}

impl ElementaryTwins for f64 {
    type Same = f64;
}

/// Runs `function` with fused multiply-adds where the processor has them. Otherwise on x86-64 each would be a call.
#[inline(never)]
fn with_fma<T, R>(function: impl FnOnce(T) -> R, x: T) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        #[target_feature(enable = "fma")]
        fn fused<T, R>(function: impl FnOnce(T) -> R, x: T) -> R {
            function(x)
        }
        // SAFETY: the processor has the instructions.
        return unsafe { fused(function, x) };
    }
    function(x)
}
