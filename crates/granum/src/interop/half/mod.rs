//! `f16` and `bf16` of the crate `half`. To lowering each is a struct of its bits, so every device has them.

mod arithmetic;
mod atomic;
mod conversion;

use crate::language::device_type::{Outlined, record};
use crate::language::makeup::Makeup;
use crate::language::nesting::Depth;
use crate::language::overload::identity;
use crate::language::{DeviceType, Element};
use granum_ir::ir::Scalar;
use granum_ir::lower::HALF_BITS;
use granum_ir::source::{Class, Method, Type};
use half::{bf16, f16};

/// The traits of twins, which every body imports.
pub mod twins {
    pub use super::arithmetic::{BrainFloatTwins as _, HalfFloatTwins as _};
    pub use super::conversion::{BrainConversionTwins as _, HalfConversionTwins as _};
}

macro_rules! elements {
    ($($ty:ident $enter:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: it is described and encoded as its bits.
        unsafe impl DeviceType for $ty {
            type Flat = Self;
            type Owned = Self;
            const WORDS: usize = 1;

            #[inline(always)]
            fn flatten(&self) -> Self {
                *self
            }

            #[inline(always)]
            unsafe fn bind(flat: &mut Self) -> Self {
                *flat
            }

            fn ty() -> Type {
                let class = || Class {
                    entries: arithmetic::$enter,
                    derived: &[Method::Clone, Method::Default],
                    ..Class::deriving(identity::<Self>())
                };
                record(class, [(HALF_BITS, 0, u16::ty())])
            }

            fn encode(&self, words: &mut [u64]) {
                self.to_bits().encode(words);
            }

            fn decode(words: &[u64]) -> Option<Self> {
                u16::decode(words).map(Self::from_bits)
            }
        }

        #[diagnostic::do_not_recommend]
        // SAFETY: it is `repr(transparent)` around a `u16`, any value of which is valid.
        unsafe impl Element for $ty {
            type Leaf = Self;
            type Depth = Depth<0>;
            const MAKEUP: Makeup =
                Makeup::of_half(Self::MANTISSA_DIGITS, |a, b| (Self::from_bits(a) + Self::from_bits(b)).to_bits());
            const BLANK_ELEMENT: Self = Self::ZERO;

            #[inline(always)]
            fn scalars(at: usize, visit: &mut impl FnMut(usize, Scalar)) {
                u16::scalars(at, visit);
            }
        }

        impl Outlined for $ty {
            fn outline() -> Type {
                Self::ty()
            }
        }
    )*};
}

elements!(f16 enter_half, bf16 enter_brain);
