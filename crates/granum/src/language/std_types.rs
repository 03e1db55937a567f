//! The device types of `std`, apart from the scalars.

use super::device_type::{Referent, array_of, tuple};
use super::element::{EnumVisitor, with_field_types};
use super::makeup::Makeup;
use super::{DeviceType, Element};
use crate::language::nesting::Depth;
use granum_ir::ir::Scalar;
use granum_ir::source::{Class, Kind, Type};
use std::ops::{Range, RangeInclusive};
use std::{marker::PhantomData, mem::offset_of};

macro_rules! references {
    ($($reference:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: lowering reads a reference as the words of its target.
        unsafe impl<T: Referent + ?Sized> DeviceType for $reference {
            type Flat = T::Flat;
            type Owned = T::Owned;
            const WORDS: usize = T::WORDS;

            #[inline(always)]
            fn flatten(&self) -> T::Flat {
                T::flatten_referent(self)
            }

            #[inline(always)]
            unsafe fn bind(flat: &mut T::Flat) -> Self {
                // SAFETY: the pointer is into `flat`, which the caller keeps in place while the result is used.
                unsafe { &mut *T::bind_referent(flat) }
            }

            fn ty() -> Type {
                Type::Ref(Box::new(T::referent_type()))
            }

            #[inline]
            fn encode(&self, words: &mut [u64]) {
                T::encode_referent(self, words);
            }

            #[inline(always)]
            fn granum_address(value: &Self) -> usize {
                T::referent_address(value)
            }
        }
    )*};
}
references!(&T, &mut T);

#[diagnostic::do_not_recommend]
// SAFETY: the items are described and encoded in order.
unsafe impl<T: DeviceType, const K: usize> DeviceType for [T; K] {
    type Flat = [T::Flat; K];
    type Owned = [T::Owned; K];
    const WORDS: usize = K * T::WORDS;

    #[inline(always)]
    fn flatten(&self) -> Self::Flat {
        array_of(|k| self[k].flatten())
    }

    #[inline(always)]
    unsafe fn bind(flat: &mut Self::Flat) -> Self {
        let items = flat.as_mut_ptr();
        // SAFETY: each item is bound once, under the caller's promise.
        array_of(|k| unsafe { T::bind(&mut *items.add(k)) })
    }

    fn ty() -> Type {
        Type::Array { len: K, stride: size_of::<T>(), element: Box::new(T::ty()) }
    }

    #[inline]
    fn encode(&self, words: &mut [u64]) {
        self.iter().enumerate().for_each(|(k, item)| item.encode(&mut words[k * T::WORDS..]));
    }

    fn decode(words: &[u64]) -> Option<Self> {
        let items: [Option<T>; K] = array_of(|k| T::decode(&words[k * T::WORDS..]));
        items.iter().all(Option::is_some).then(|| items.map(Option::unwrap))
    }
}

macro_rules! tuples {
    ($(($($part:ident $position:tt),*))*) => {$(
        #[allow(clippy::unused_unit, unused, reason = "the empty tuple has no parts")]
        #[diagnostic::do_not_recommend]
        // SAFETY: the parts are described and encoded in order.
        unsafe impl<$($part: DeviceType),*> DeviceType for ($($part,)*) {
            type Flat = ($($part::Flat,)*);
            type Owned = ($($part::Owned,)*);
            const WORDS: usize = 0 $(+ $part::WORDS)*;

            #[inline(always)]
            fn flatten(&self) -> Self::Flat {
                ($(self.$position.flatten(),)*)
            }

            #[inline(always)]
            unsafe fn bind(flat: &mut Self::Flat) -> Self {
                // SAFETY: the caller's promise covers each part.
                unsafe { ($($part::bind(&mut flat.$position),)*) }
            }

            fn ty() -> Type {
                tuple([$((stringify!($position), offset_of!(Self, $position), $part::ty())),*])
            }

            #[inline]
            fn encode(&self, mut words: &mut [u64]) {
                $(self.$position.encode(words); words = &mut words[$part::WORDS..];)*
            }

            #[inline]
            fn decode(mut words: &[u64]) -> Option<Self> {
                Some(($($part::decode(words.split_off(..$part::WORDS)?)?,)*))
            }
        }

        #[allow(clippy::unused_unit, unused, reason = "the empty tuple has no parts")]
        #[diagnostic::do_not_recommend]
        // SAFETY: the parts are elements, at these offsets.
        unsafe impl<$($part: Element),*> Element for ($($part,)*) {
            type Leaf = Self;
            type Depth = Depth<0>;
            const MAKEUP: Makeup =
                Makeup::of_tuple(size_of::<Self>(), &[$((offset_of!(Self, $position), $part::MAKEUP)),*]);
            const BLANK_ELEMENT: Self = ($($part::BLANK_ELEMENT,)*);

            #[inline(always)]
            fn scalars(at: usize, visit: &mut impl FnMut(usize, Scalar)) {
                $($part::scalars(at + offset_of!(Self, $position), visit);)*
            }

            #[inline(always)]
            fn wide_enums(at: usize, visitor: &mut impl EnumVisitor) {
                $($part::wide_enums(at + offset_of!(Self, $position), visitor);)*
            }

            fn stored_type() -> Type {
                with_field_types(Self::ty(), [$($part::stored_type()),*])
            }
        }
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11)
}

#[diagnostic::do_not_recommend]
// SAFETY: a tag, then the empty `None`, then the payload.
unsafe impl<T: DeviceType> DeviceType for Option<T> {
    type Flat = Option<T::Flat>;
    type Owned = Option<T::Owned>;
    const WORDS: usize = 1 + T::WORDS;

    #[inline(always)]
    fn flatten(&self) -> Self::Flat {
        self.as_ref().map(T::flatten)
    }

    #[inline(always)]
    unsafe fn bind(flat: &mut Self::Flat) -> Self {
        // SAFETY: the caller's promise covers the payload.
        flat.as_mut().map(|flat| unsafe { T::bind(flat) })
    }

    fn ty() -> Type {
        Type::enumeration(Class::of_optional, [("None", <()>::ty()), ("Some", <(T,)>::ty())])
    }

    fn encode(&self, words: &mut [u64]) {
        if let Some(value) = self {
            words[0] = 1;
            value.encode(&mut words[1..]);
        }
    }

    fn decode(words: &[u64]) -> Option<Self> {
        if words[0] == 0 { Some(None) } else { T::decode(&words[1..]).map(Some) }
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: a tag, then both payloads.
unsafe impl<T: DeviceType, E: DeviceType> DeviceType for Result<T, E> {
    type Flat = Result<T::Flat, E::Flat>;
    type Owned = Result<T::Owned, E::Owned>;
    const WORDS: usize = 1 + T::WORDS + E::WORDS;

    #[inline(always)]
    fn flatten(&self) -> Self::Flat {
        self.as_ref().map(T::flatten).map_err(E::flatten)
    }

    #[inline(always)]
    unsafe fn bind(flat: &mut Self::Flat) -> Self {
        // SAFETY: the caller's promise covers the payload.
        unsafe { flat.as_mut().map(|flat| T::bind(flat)).map_err(|flat| E::bind(flat)) }
    }

    fn ty() -> Type {
        Type::enumeration(Class::of_optional, [("Ok", <(T,)>::ty()), ("Err", <(E,)>::ty())])
    }

    fn encode(&self, words: &mut [u64]) {
        words[0] = self.is_err().into();
        match self {
            Ok(value) => value.encode(&mut words[1..]),
            Err(error) => error.encode(&mut words[1 + T::WORDS..]),
        }
    }

    fn decode(words: &[u64]) -> Option<Self> {
        if words[0] == 0 { T::decode(&words[1..]).map(Ok) } else { E::decode(&words[1 + T::WORDS..]).map(Err) }
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: it has no contents.
unsafe impl<T: ?Sized> DeviceType for PhantomData<T> {
    type Flat = ();
    type Owned = Self;
    const WORDS: usize = 0;

    fn flatten(&self) {}

    unsafe fn bind((): &mut ()) -> Self {
        PhantomData
    }

    fn ty() -> Type {
        tuple([])
    }

    fn encode(&self, _: &mut [u64]) {}

    fn decode(_: &[u64]) -> Option<Self> {
        Some(PhantomData)
    }
}

macro_rules! ranges {
    ($($range:ident $inclusive:literal $limits:tt |$this:ident| $bounds:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        // SAFETY: every copy is built from the two bounds that are encoded.
        unsafe impl<T: super::Number> DeviceType for $range<T> {
            type Flat = [T; 2];
            type Owned = Self;
            const WORDS: usize = 2;

            #[inline(always)]
            fn flatten(&self) -> [T; 2] {
                let $this = self;
                $bounds
            }

            #[inline(always)]
            unsafe fn bind(&mut [start, end]: &mut [T; 2]) -> Self {
                start $limits end
            }

            fn ty() -> Type {
                Type::record(Kind::Range { inclusive: $inclusive }, [("start", T::ty()), ("end", T::ty())])
            }

            fn encode(&self, words: &mut [u64]) {
                DeviceType::flatten(self).encode(words);
            }

            fn decode(words: &[u64]) -> Option<Self> {
                <[T; 2]>::decode(words).map(|[start, end]| start $limits end)
            }
        }
    )*};
}

ranges! {
    Range false .. |range| [range.start, range.end];
    // An iterator that has ended is empty although its bounds are equal.
    RangeInclusive true ..= |range| match (*range.start(), *range.end()) {
        (start, end) if start == end && range.is_empty() => [T::ONE, T::ZERO],
        (start, end) => [start, end],
    };
}
