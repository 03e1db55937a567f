//! The two types of floats, and the engines that are compiled for them.

use super::lines::LineEngine;
use crate::engine::Engine;
use crate::scalar::Scalar;
use granum::{Queue, Real, device};

/// `f32` or `f64`: the bound for generic code that makes transforms.
#[device]
pub trait Precision: Real + Scalar<Real = Self> + Sealed {
    /// `count as Self`. Unlike `of`, it does not pass through `f64`, which some devices lack.
    fn of_count(count: usize) -> Self;
}

/// Its method is not generic, so the engines are compiled once with this crate, and not with each of its users.
pub trait Sealed: Real {
    #[doc(hidden)]
    fn line_engine(q: &Queue, engine: Engine) -> Box<dyn LineEngine<Self>>;
}

macro_rules! precisions {
    ($($real:ident),*) => {$(
        #[device]
        impl Precision for $real {
            fn of_count(count: usize) -> $real {
                count as $real
            }
        }

        impl Sealed for $real {
            fn line_engine(q: &Queue, engine: Engine) -> Box<dyn LineEngine<Self>> {
                match engine {
                    #[cfg(feature = "rustfft")]
                    Engine::Fastest if super::lines::is_host(q) => Box::new(super::host::Host::new(q)),
                    _ => Box::new(super::kernels::Kernels::new(q)),
                }
            }
        }
    )*};
}

precisions!(f32, f64);
