//! The types that kernels can capture and build.

use super::captured::Capture;
use super::fact::Facts;
use super::witness::{Slot, conjure, slot};
use granum_ir::source::{Class, ClassOf, Field, Kind, Type};
use std::mem::MaybeUninit;

/// A type that a kernel can capture, build and pass around.
///
/// These are the [`Element`](trait@crate::Element)s, arrays and views, slices and `Vec`s of elements, references, `Option`,
/// `Result`, ranges, and tuples and arrays of device types. Use `#[derive(DeviceType)]` for your own structs and enums, which must implement
/// neither `Deref` nor `Drop`.
///
/// # Safety
/// Implement this only with the derive macro: the hidden items must describe the type exactly.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be used in device code",
    label = "not a device type",
    note = "put `#[derive(DeviceType)]` on your own type (a slice needs `Element`s, and `[T; N]` does not), or take the numbers that you need out of it beforehand",
    note = "use an `Array` for bulk data, a generic for `dyn` or a function pointer, and a `kernel!` for a closure; \
            numbers have up to 64 bits (`carrying_mul` gives a wider product), and tuples up to 12 parts"
)]
pub unsafe trait DeviceType: Sized {
    /// A copy of the value and of everything behind its references. It needs no drop, and may be copied bitwise.
    ///
    /// A view that stayed behind a pointer would be loaded again after every store, so each thread works on its own.
    #[doc(hidden)]
    type Flat;

    /// The same without references, where there is such a type.
    #[doc(hidden)]
    type Owned: DeviceType;

    /// How many words carry a value to a device.
    #[doc(hidden)]
    const WORDS: usize;

    /// See [`Checked`].
    #[doc(hidden)]
    const IS_DEVICE_TYPE: bool = true;

    #[doc(hidden)]
    fn flatten(&self) -> Self::Flat;

    /// Rebuilds the value, with references that point into `flat`.
    ///
    /// # Safety
    /// The original must stay borrowed. The result must not be dropped, nor be used once `flat` has moved.
    #[doc(hidden)]
    unsafe fn bind(flat: &mut Self::Flat) -> Self;

    #[doc(hidden)]
    fn ty() -> Type;

    /// Writes the first [`WORDS`](Self::WORDS) words, which are zero to begin with.
    #[doc(hidden)]
    fn encode(&self, words: &mut [u64]);

    /// `None` for a value that holds references or views.
    #[doc(hidden)]
    fn decode(_words: &[u64]) -> Option<Self> {
        None
    }

    /// The address of the value, or of what it refers to.
    #[doc(hidden)]
    #[inline(always)]
    fn granum_address(value: &Self) -> usize {
        std::ptr::from_ref(value).addr()
    }

    /// Generated code requires this trait by calling its own functions. The error for a bound on any other function
    /// would go on to quote that function.
    #[doc(hidden)]
    #[inline(always)]
    fn granum_capture(value: &Self) -> Capture<'_, Self> {
        Capture(value)
    }

    #[doc(hidden)]
    fn granum_type(_: Slot<Self>) -> fn() -> Type {
        Self::ty
    }

    #[doc(hidden)]
    #[inline(never)]
    fn granum_literal(_: Slot<Self>, value: Self, facts: &mut Facts) {
        facts.value(&value);
    }

    #[doc(hidden)]
    #[inline(never)]
    fn granum_constant<F: Fn() -> Self + Copy>(_: Slot<F>, facts: &mut Facts) {
        Self::granum_literal(slot(), conjure::<F>()(), facts);
    }
}

/// The derives name the type of a field through this, with a constant of the trait that it needs for the length.
pub trait Checked {
    /// The type of the items.
    type Field;
}

impl<T> Checked for [T; 1] {
    type Field = T;
}

/// A struct or an enum that has one of the derives.
pub trait OwnType {
    /// What its values know of it.
    fn class() -> Class;
}

/// A type that device code can build even where its fields are of any types.
pub trait Outlined {
    /// Its type, with unknown ones for the fields.
    fn outline() -> Type;
}

fn fields<const K: usize>(fields: [(&'static str, usize, Type); K]) -> Vec<Field> {
    fields.into_iter().map(|(name, offset, ty)| Field { name, offset, ty }).collect()
}

/// A struct, from the name, the offset and the type of each field.
pub fn record<const K: usize>(class: ClassOf, members: [(&'static str, usize, Type); K]) -> Type {
    Type::Record(Kind::Struct(class), fields(members))
}

/// Likewise a tuple, or the fields of a variant.
pub fn tuple<const K: usize>(members: [(&'static str, usize, Type); K]) -> Type {
    Type::Record(Kind::Tuple, fields(members))
}

/// What a reference can point to: any device type, and a view, which is unsized. The items are as in [`DeviceType`].
#[diagnostic::on_unimplemented(
    message = "a reference to `{Self}` cannot be used in device code",
    note = "use an `Array` for bulk data, `#[derive(DeviceType)]` on your own type, and a generic for `dyn`"
)]
pub trait Referent {
    type Flat;
    type Owned: DeviceType;
    const WORDS: usize;
    fn flatten_referent(&self) -> Self::Flat;
    /// # Safety
    /// As for [`DeviceType::bind`].
    unsafe fn bind_referent(flat: &mut Self::Flat) -> *mut Self;
    fn referent_type() -> Type;
    fn encode_referent(&self, words: &mut [u64]);

    /// As [`DeviceType::granum_address`]. Only that of a number matters.
    #[inline(always)]
    fn referent_address(&self) -> usize {
        0
    }
}

#[diagnostic::do_not_recommend]
impl<T: DeviceType> Referent for T {
    type Flat = (T::Flat, MaybeUninit<T>);
    type Owned = T::Owned;
    const WORDS: usize = T::WORDS;

    #[inline(always)]
    fn flatten_referent(&self) -> Self::Flat {
        (self.flatten(), MaybeUninit::uninit())
    }

    #[inline(always)]
    unsafe fn bind_referent((flat, room): &mut Self::Flat) -> *mut T {
        // SAFETY: the caller keeps `flat` in place, and `MaybeUninit` never drops the value.
        room.write(unsafe { T::bind(flat) })
    }

    fn referent_type() -> Type {
        T::ty()
    }

    #[inline]
    fn encode_referent(&self, words: &mut [u64]) {
        self.encode(words);
    }

    #[inline(always)]
    fn referent_address(&self) -> usize {
        T::granum_address(self)
    }
}

/// `array::from_fn`, but certain to be inlined, and so compiled for the caller's instruction set.
#[inline(always)]
pub(crate) fn array_of<T, const K: usize>(mut item: impl FnMut(usize) -> T) -> [T; K] {
    let mut items = MaybeUninit::<[T; K]>::uninit();
    for position in 0..K {
        // SAFETY: the position is within the array.
        unsafe { items.as_mut_ptr().cast::<T>().add(position).write(item(position)) };
    }
    // SAFETY: the loop wrote every item.
    unsafe { items.assume_init() }
}
