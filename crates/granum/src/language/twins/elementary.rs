//! The methods of floats whose last bits `std` leaves open. The twins give those of generated code.

use crate::language::Number;
use crate::language::number::with_elementary_methods;
use granum_macros::builtin_twin;

/// Calls the formula of this name for `Self`, with fused multiply-adds where the processor has them.
macro_rules! formula {
    ($name:ident($($argument:expr),*)) => {
        match () {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: the guard finds the feature in the processor.
            () if is_x86_feature_detected!("fma") => unsafe {
                granum_ir::elementary::Fused::<Self>::$name($($argument),*)
            },
            () => granum_ir::elementary::Elementary::$name($($argument),*),
        }
    };
}
pub(in crate::language) use formula;

/// Declares the twins, or defines them for one type.
macro_rules! twins {
    (declare { $($name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)* }) => {$(
        #[builtin_twin(Number)]
        fn $name(self $(, $argument: $ty)*) -> $result;
    )*};
    (define { $($name:ident($($argument:ident: $ty:ty),*) -> $result:ty;)* }) => {$(
        #[builtin_twin(Number)]
        fn $name(self $(, $argument: $ty)*) -> $result {
            formula!($name(self $(, $argument)*))
        }
    )*};
}

pub trait ElementaryTwins: Number {
    with_elementary_methods!(twins declare);

    // `std` leaves the rounding open. These are the steps that lowering takes.
    #[builtin_twin(Number)]
    fn powi(self, exponent: i32) -> Self {
        let mut power = Self::ONE;
        let mut square = self;
        let mut rest = exponent.unsigned_abs();
        while rest != 0 {
            if rest & 1 == 1 {
                power *= square;
            }
            square *= square;
            rest >>= 1;
        }
        if exponent < 0 { Self::ONE / power } else { power }
    }
}

impl ElementaryTwins for f32 {
    with_elementary_methods!(twins define);
}

impl ElementaryTwins for f64 {
    with_elementary_methods!(twins define);
}
