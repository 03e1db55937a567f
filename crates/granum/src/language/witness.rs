//! Slots, which carry the types that rustc infers in a body's witness out to its description.
//!
//! The witness never runs, so neither do the functions here that only it calls.

use super::fact::Facts;
use granum_ir::source::{Def, Describer, Fact, Family, Implementation, Intrinsic, Receiver};
use std::{any::type_name, marker::PhantomData, mem::ManuallyDrop};

/// A type, as a value without bytes.
pub struct Slot<T>(PhantomData<fn() -> T>);

impl<T> Copy for Slot<T> {}

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Slot<T> {
    pub fn get(self) -> T {
        never()
    }

    /// The tuple of slots that this one stands for.
    pub fn open(self) -> T
    where
        T: Copy,
    {
        conjure()
    }
}

#[inline(always)]
pub fn slot<T>() -> Slot<T> {
    Slot(PhantomData)
}

#[inline(always)]
pub fn slot_of<T>(_: &T) -> Slot<T> {
    slot()
}

#[inline(always)]
pub fn slot_of_iterator<Item, I: IntoIterator<Item = Item>>() -> Slot<I> {
    slot()
}

pub fn never() -> ! {
    unreachable!("a witness never runs")
}

pub fn probe<T>(_: Slot<T>, value: T) -> T {
    value
}

/// A place of the same type, which can be used any number of times.
pub fn place<'a, T: ?Sized>(_: &T) -> &'a mut T {
    never()
}

/// Compiles only if both values have one type. That of a function identifies it.
pub fn same<T>(_: Slot<T>, _: Slot<T>) {}

/// Compiles only if `value` is an `E`, perhaps behind references.
pub fn is_variant_of<E>(_: Slot<E>, _value: &E) {}

pub fn peek<'a, T>(_: Slot<T>, _: &T) -> &'a mut T {
    never()
}

pub fn peek_unsized<'a, T: ?Sized>(_: Slot<*const T>, _: &T) -> &'a mut T {
    never()
}

/// As [`probe`], for a value that may be coerced afterwards.
pub fn observe<T>(_: Slot<T>, value: (T,)) -> (T,) {
    value
}

/// The result is in a tuple so that rustc infers `T` from the constant, and coerces afterwards. In
/// `let row: &[u8] = ROW`, it would otherwise take `T` to be the slice, and not the reference to an array that `ROW`
/// is.
pub fn named<T, F: Fn() -> T>(_: Slot<F>, constant: F) -> (T,) {
    (constant(),)
}

/// The verdict of a witness in which each call and index has a meaning.
#[derive(Clone, Copy)]
pub struct Sound;

impl Sound {
    #[inline(always)]
    pub fn holds(self) -> bool {
        true
    }
}

pub fn returns<R>(_: Slot<R>, _: impl FnOnce() -> R) {}

/// Gives the body of an operator a `return` of its own.
#[inline(always)]
pub fn immediately<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// What a twin returns: the result, and a closure without bytes that describes the function.
pub struct Call<R, D>(pub R, pub D);

impl<R, D: Copy> Call<R, D> {
    /// Taking the field would leave a temporary, which borrows the arguments to the end of the statement. The unit is
    /// for the [stand-ins](super::explain) that refuse a call.
    #[inline(always)]
    pub fn result(self, (): ()) -> R {
        self.0
    }

    /// Ties the slot to the description of the callee, and gives one for its result.
    pub fn tie(self, (): (), _: Slot<D>) -> Slot<R> {
        never()
    }
}

pub trait Describe: Copy {
    fn describe() -> Def;
}

/// After an error, rustc silently gives up a call of this on a value of unknown type.
pub trait Described: Sized {
    fn granum_is_described(self) {}
}

impl<T> Described for T {}

impl<F: Fn() -> Def + Copy> Describe for F {
    fn describe() -> Def {
        conjure::<F>()()
    }
}

/// What describes the function whose twin the closure calls.
pub(crate) fn describer<T, D: Describe>(_never_called: impl FnOnce() -> Call<T, D>) -> Describer {
    D::describe
}

/// The value of a closure that captures only slots, or of a tuple of slots.
#[inline(always)]
pub(crate) fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "device code uses a variable that the macro did not see as a capture") };
    // SAFETY: the type has no bytes, and it is inhabited because slots are.
    unsafe { std::mem::zeroed() }
}

#[inline(never)]
pub fn definition(body: Implementation, receiver: Receiver, facts: Facts) -> Def {
    Def { body, receiver, facts: ManuallyDrop::into_inner(facts.0) }
}

pub fn intrinsic<const K: usize>(intrinsic: Intrinsic, receiver: Receiver, facts: [Fact; K]) -> Def {
    Def { body: Implementation::Intrinsic(intrinsic), receiver, facts: facts.into() }
}

/// The fact for an intrinsic that looks up an `impl` for these types.
pub(crate) fn types<Subject: ?Sized, Right: ?Sized>() -> Fact {
    Fact::Operator(super::overload::unresolved::<Subject, Right>)
}

/// Describes such an intrinsic.
pub(crate) fn builtin_def<Subject, Right>(which: Intrinsic) -> Def {
    intrinsic(which, Receiver::Value, [types::<Subject, Right>()])
}

pub fn builtin<const K: usize>(family: Family, name: &'static str, receiver: Receiver, facts: [Fact; K]) -> Def {
    Def { body: Implementation::Builtin(family, name), receiver, facts: facts.into() }
}

/// Describes a function that has `#[track_caller]`.
pub fn tracking_caller(mut def: Def) -> Def {
    if let Implementation::Source { tracks_caller, .. } = &mut def.body {
        *tracks_caller = true;
    }
    def
}

/// Describes a method of `S`. Lowering does not record rustc's borrows, so it must be told if `S` is itself one.
pub fn method_of<S: ?Sized>(def: Def) -> Def {
    let name = type_name::<S>();
    match def.receiver {
        _ if !name.starts_with('&') => def,
        Receiver::Mutable | Receiver::Exhausted => def,
        Receiver::Value if name.starts_with("&mut ") => match def.body {
            // What `#[exhausts]` has taken by value keeps the type of a reference, and must stay out of a variable.
            Implementation::Library { .. } => Def { receiver: Receiver::Exhausted, ..def },
            _ => Def { receiver: Receiver::Mutable, ..def },
        },
        _ => Def { receiver: Receiver::Shared, ..def },
    }
}

/// How many references a type begins with.
pub(crate) fn references_in<T: ?Sized>() -> usize {
    std::iter::successors(Some(type_name::<T>()), |name| name.strip_prefix("&mut ").or(name.strip_prefix('&'))).count()
        - 1
}

/// Makes the twin of a function of `std` confirm that the caller has named that.
#[inline(always)]
pub fn identified<R, D: Describe, Named, Own: Copy>(
    call: Call<R, D>,
    named: &Named,
    own: Own,
) -> Call<R, impl Describe + use<R, D, Named, Own>> {
    let named = slot_of(named);
    Call(call.0, move || function(named, own, D::describe()))
}

/// Describes a free function, given the one that the caller named and the twin's own. A function without a twin can
/// shadow one that has, because the twin lives in another namespace.
pub fn function<Named, Own>(_: Slot<Named>, _: Own, def: Def) -> Def {
    let reason = "this function lacks `#[granum::device]`, although another of its name is device code; \
                  add it, or import a function of `std` under its own name";
    if typeid::of::<Named>() == typeid::of::<Own>() { def } else { refused(reason) }
}

pub(crate) fn refused(reason: &'static str) -> Def {
    Def { body: Implementation::Refused(reason), receiver: Receiver::Shared, facts: Vec::new() }
}
