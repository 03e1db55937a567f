//! The atomics that views of numbers have, for half floats. `atomic_add` and `atomic_sub` are those of any element.

use crate::array::raw::Raw;
use crate::array::{SliceMut, View, ViewIndex};
use granum_macros::{builtin, device};
use half::{bf16, f16};

macro_rules! atomics {
    ($($ty:ident),*) => {$(
        impl<const N: usize> View<$ty, N> {
            #[builtin(View)]
            fn bits_mut(&mut self) -> SliceMut<'_, u16, N> {
                let Raw { start, shape, strides, origin, space } = self.raw;
                SliceMut::new(Raw { start: start.cast(), shape, strides, origin, space })
            }
        }

        /// These are as for numbers, and need the feature `half-2`.
        #[device]
        impl<const N: usize> View<$ty, N> {
            /// Reads an element that other threads change with atomics.
            #[track_caller]
            pub fn atomic_load(&mut self, index: impl ViewIndex<N>) -> $ty {
                $ty::from_bits(self.bits_mut().atomic_load(index))
            }

            /// Stores `value`.
            #[track_caller]
            pub fn atomic_store(&mut self, index: impl ViewIndex<N>, value: $ty) {
                self.atomic_swap(index, value);
            }

            /// Stores `value`, and returns the old one.
            #[track_caller]
            pub fn atomic_swap(&mut self, index: impl ViewIndex<N>, value: $ty) -> $ty {
                $ty::from_bits(self.bits_mut().atomic_swap(index, value.to_bits()))
            }

            /// Stores `new` if the element has the bits of `current`. The old value is `Ok` if it had, and `Err` if
            /// not.
            #[track_caller]
            pub fn atomic_compare_exchange(&mut self, index: impl ViewIndex<N>, current: $ty, new: $ty) -> Result<$ty, $ty> {
                match self.bits_mut().atomic_compare_exchange(index, current.to_bits(), new.to_bits()) {
                    Ok(old) => Ok($ty::from_bits(old)),
                    Err(old) => Err($ty::from_bits(old)),
                }
            }

            /// Keeps the lesser number, passing over NaN.
            #[track_caller]
            pub fn atomic_min(&mut self, index: impl ViewIndex<N>, value: $ty) -> $ty {
                self.keep(index, |old| $ty::from_f32(old.to_f32().min(value.to_f32())))
            }

            /// Keeps the greater number, passing over NaN.
            #[track_caller]
            pub fn atomic_max(&mut self, index: impl ViewIndex<N>, value: $ty) -> $ty {
                self.keep(index, |old| $ty::from_f32(old.to_f32().max(value.to_f32())))
            }

            #[track_caller]
            fn keep(&mut self, index: impl ViewIndex<N>, choose: impl Fn($ty) -> $ty) -> $ty {
                let mut guess = $ty::ZERO;
                while let Err(old) = self.atomic_compare_exchange(index, guess, choose(guess)) {
                    guess = old;
                }
                guess
            }
        }
    )*};
}

atomics!(f16, bf16);
