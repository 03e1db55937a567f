//! How the host and the native copy compute the functions of `granum::math`.

use super::standard::float::formula;

/// A bound of `Real` brings this into scope. A method for each function would clash with a user's own `erf`.
pub trait Special {
    fn special_function(self, function: Function) -> Self;
}

macro_rules! special {
    ($($name:ident)*) => {
        /// One of the functions that `std` lacks.
        #[derive(Clone, Copy)]
        #[expect(non_camel_case_types, reason = "a variant has the name of its function")]
        pub enum Function { $($name,)* }

        special!(for f32: $($name)*);
        special!(for f64: $($name)*);
    };
    (for $float:ident: $($name:ident)*) => {
        impl Special for $float {
            #[inline(always)]
            fn special_function(self, function: Function) -> Self {
                match function { $(Function::$name => formula!($float, $name(self)),)* }
            }
        }
    };
}

special! {
    erf erfc gamma ln_gamma
    bessel_j0 bessel_j1 bessel_y0 bessel_y1 bessel_i0 bessel_i1 bessel_k0 bessel_k1
}
