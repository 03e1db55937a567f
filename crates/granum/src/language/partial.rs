//! Lets a kernel call device methods of a struct that is no device type, such as a solver that also holds a queue.
//!
//! Beside each inherent method, `#[device]` writes a function that lists the fields which the method uses. A kernel that
//! uses a captured value only for its methods and its fields takes the whole if that is a device type. Otherwise it takes
//! a [`Partial`] copy, which has the listed fields and no others. The module [`usage`](super::usage) makes the lists.

use super::DeviceType;
use super::method::{First, Pointer};
use super::overload::identity;
use super::witness::conjure;
use granum_ir::source::{Class, Kind, Scalar, Type};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};

/// Fields of `S`, as a type. One may be listed more than once. The items are as in [`DeviceType`].
pub trait List<S> {
    type Flat;
    const WORDS: usize;
    fn flatten(owner: &S) -> Self::Flat;
    /// # Safety
    /// As for [`DeviceType::bind`], and `owner` must be room for an `S`.
    unsafe fn bind(flat: &mut Self::Flat, owner: *mut S);
    fn describe(fields: &mut Vec<(&'static str, Type)>);
    fn has(name: &str) -> bool;
    /// `is_earlier` tells the fields that are listed before these.
    fn encode(owner: &S, words: &mut [u64], is_earlier: impl Fn(&str) -> bool + Copy);
}

/// A field of type `T`, which the closure `Reach` finds and the closure `Name` names.
pub struct Field<T, Reach, Name>(PhantomData<fn(T, Reach, Name)>);

impl<S, T: DeviceType, Reach: Fn(&S) -> &T + Copy, Name: Fn() -> &'static str + Copy> List<S>
    for Field<T, Reach, Name>
{
    /// With its offset.
    type Flat = (usize, T::Flat);
    const WORDS: usize = T::WORDS;

    #[inline(always)]
    fn flatten(owner: &S) -> Self::Flat {
        let field = conjure::<Reach>()(owner);
        let offset = std::ptr::from_ref(field).addr().wrapping_sub(std::ptr::from_ref(owner).addr());
        assert!(offset <= size_of::<S>() && size_of::<T>() <= size_of::<S>() - offset, "a field lies in its struct");
        (offset, field.flatten())
    }

    #[inline(always)]
    unsafe fn bind((offset, flat): &mut Self::Flat, owner: *mut S) {
        // SAFETY: one `S` has a `T` at this offset, so all have. The caller's promise covers the field.
        unsafe { owner.byte_add(*offset).cast::<T>().write(T::bind(flat)) }
    }

    fn describe(fields: &mut Vec<(&'static str, Type)>) {
        let name = conjure::<Name>()();
        // Described twice, one array would look like two.
        let unused = Type::Array { len: T::WORDS, stride: 0, element: Box::new(Type::Scalar(Scalar::U64)) };
        fields.push(if fields.iter().any(|field| field.0 == name) { ("", unused) } else { (name, T::ty()) });
    }

    fn has(name: &str) -> bool {
        name == conjure::<Name>()()
    }

    fn encode(owner: &S, words: &mut [u64], is_earlier: impl Fn(&str) -> bool + Copy) {
        if is_earlier(conjure::<Name>()()) {
            words[..T::WORDS].fill(0)
        } else {
            conjure::<Reach>()(owner).encode(words)
        }
    }
}

/// What is used but cannot be copied. Lowering refuses the kernel with the text of the closure.
pub struct Missing<Name>(PhantomData<Name>);

impl<S, Name: Fn() -> &'static str + Copy> List<S> for Missing<Name> {
    type Flat = ();
    const WORDS: usize = 0;

    fn flatten(_: &S) {}

    unsafe fn bind((): &mut (), _: *mut S) {}

    fn describe(fields: &mut Vec<(&'static str, Type)>) {
        fields.push((conjure::<Name>()(), Type::Unknown));
    }

    fn has(_: &str) -> bool {
        false
    }

    fn encode(_: &S, _: &mut [u64], _: impl Fn(&str) -> bool + Copy) {}
}

impl<S> List<S> for () {
    type Flat = ();
    const WORDS: usize = 0;

    fn flatten(_: &S) {}

    unsafe fn bind((): &mut (), _: *mut S) {}

    fn describe(_: &mut Vec<(&'static str, Type)>) {}

    fn has(_: &str) -> bool {
        false
    }

    fn encode(_: &S, _: &mut [u64], _: impl Fn(&str) -> bool + Copy) {}
}

impl<S, A: List<S>, B: List<S>> List<S> for (A, B) {
    type Flat = (A::Flat, B::Flat);
    const WORDS: usize = A::WORDS + B::WORDS;

    #[inline(always)]
    fn flatten(owner: &S) -> Self::Flat {
        (A::flatten(owner), B::flatten(owner))
    }

    #[inline(always)]
    unsafe fn bind(flat: &mut Self::Flat, owner: *mut S) {
        // SAFETY: the caller's promise covers both.
        unsafe {
            A::bind(&mut flat.0, owner);
            B::bind(&mut flat.1, owner);
        }
    }

    fn describe(fields: &mut Vec<(&'static str, Type)>) {
        A::describe(fields);
        B::describe(fields);
    }

    fn has(name: &str) -> bool {
        A::has(name) || B::has(name)
    }

    fn encode(owner: &S, words: &mut [u64], is_earlier: impl Fn(&str) -> bool + Copy) {
        A::encode(owner, words, is_earlier);
        B::encode(owner, &mut words[A::WORDS..], move |name| is_earlier(name) || A::has(name));
    }
}

/// An `S` of which only the fields of `L` have values. Device code reaches no other, and lowering refuses it if it would.
#[repr(transparent)]
pub struct Partial<S, L>(MaybeUninit<S>, PhantomData<L>);

impl<S, L> Deref for Partial<S, L> {
    type Target = S;

    #[inline(always)]
    fn deref(&self) -> &S {
        // SAFETY: the memory is that of an `S`, and only the listed fields are read through the reference.
        unsafe { &*self.0.as_ptr() }
    }
}

impl<S, L> DerefMut for Partial<S, L> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut S {
        // SAFETY: as in `deref`. Lowering refuses an assignment to a field.
        unsafe { &mut *self.0.as_mut_ptr() }
    }
}

impl<S, L> Pointer for Partial<S, L> {
    type Target = S;
    type Kind = First;
}

#[diagnostic::do_not_recommend]
// SAFETY: to lowering it is a struct of the listed fields, which are described and encoded in order.
unsafe impl<S, L: List<S>> DeviceType for Partial<S, L> {
    type Flat = L::Flat;
    type Owned = Self;
    const WORDS: usize = L::WORDS;

    #[inline(always)]
    fn flatten(&self) -> L::Flat {
        L::flatten(self)
    }

    #[inline(always)]
    unsafe fn bind(flat: &mut L::Flat) -> Self {
        let mut owner = MaybeUninit::uninit();
        // SAFETY: as the caller promises.
        unsafe { L::bind(flat, owner.as_mut_ptr()) };
        Partial(owner, PhantomData)
    }

    fn ty() -> Type {
        let mut fields = Vec::new();
        L::describe(&mut fields);
        Type::record(Kind::Struct(|| Class { derived: &[], ..Class::deriving(identity::<S>()) }), fields)
    }

    fn encode(&self, words: &mut [u64]) {
        L::encode(self, words, |_| false);
    }
}
