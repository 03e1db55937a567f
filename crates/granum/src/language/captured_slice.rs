//! The slices and `Vec`s that a kernel captures. It can only read them, so every thread uses the original.

use super::{DeviceType, Element};
use granum_ir::source::{Type, view_words};
use std::mem::MaybeUninit;

fn slice_type<T: Element>() -> Type {
    Type::Slice { element: Box::new(T::stored_type()), element_size: size_of::<T>() }
}

fn encode_slice<T>(items: &[T], words: &mut [u64]) {
    words[view_words::ADDRESS] = items.as_ptr() as u64;
    words[view_words::extent(0)] = items.len() as u64;
    words[view_words::stride(1, 0)] = 1;
}

macro_rules! slices {
    ($($slice:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: the words are those of a view without an origin, which a launch uploads while the items are borrowed.
        unsafe impl<T: Element> DeviceType for $slice {
            type Flat = MaybeUninit<Self>;
            type Owned = Self;
            const WORDS: usize = view_words::count(1);

            #[inline(always)]
            fn flatten(&self) -> Self::Flat {
                // SAFETY: the copy is never dropped, and is used only while `self` is borrowed.
                MaybeUninit::new(unsafe { std::ptr::read(self) })
            }

            #[inline(always)]
            unsafe fn bind(flat: &mut Self::Flat) -> Self {
                // SAFETY: `flatten` wrote it, and the caller does not drop the copy.
                unsafe { flat.assume_init_read() }
            }

            fn ty() -> Type {
                slice_type::<T>()
            }

            fn encode(&self, words: &mut [u64]) {
                encode_slice(self, words);
            }
        }
    )*};
}
slices!(&[T], Vec<T>);
