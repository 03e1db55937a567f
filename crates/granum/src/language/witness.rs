//! Slots, which carry the types that rustc infers in a body's witness out to its description.
//!
//! The witness never runs, so neither do the functions here that only it calls.

use super::fact::Facts;
use granum_ir::source::{Def, Describer, Fact, Family, Implementation, Receiver, tree::Function};
use std::{any::type_name, marker::PhantomData};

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

    /// A slot for both types. The result is in a tuple so that rustc knows both before it looks at a bound on them:
    /// if `T` has just one `impl`, it would otherwise demand that one's `U` and not show the bound's own message.
    pub fn and<U>(self, _: Slot<U>) -> (Slot<(T, U)>,) {
        (slot(),)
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

/// The result is in a tuple so that rustc infers `T` from the constant, and coerces afterwards. In
/// `let row: &[u8] = ROW`, it would otherwise take `T` to be the slice, and not the reference to an array that `ROW` is.
pub fn named<T, F: Fn() -> T>(_: Slot<F>, constant: F) -> (T,) {
    (constant(),)
}

/// Ties the slot to the description of a callee, and gives one for its result.
pub fn called<R, D>(_: Slot<D>, _: Call<R, D>) -> Slot<R> {
    never()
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
    /// Taking the field would leave a temporary, which borrows the arguments to the end of the statement.
    #[inline(always)]
    pub fn result(self) -> R {
        self.0
    }
}

pub trait Describe: Copy {
    fn describe() -> Def;
}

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

pub fn source(
    tree: &'static Function,
    file: &'static str,
    checks_overflow: bool,
    receiver: Receiver,
    facts: Facts,
) -> Def {
    Def { body: Implementation::Source { tree, file, checks_overflow }, receiver, facts: facts.0 }
}

pub fn builtin<const K: usize>(family: Family, name: &'static str, receiver: Receiver, facts: [Fact; K]) -> Def {
    Def { body: Implementation::Builtin(family, name), receiver, facts: facts.into() }
}

/// Describes a method of `S`. Lowering does not record rustc's borrows, so it must be told if `S` is itself one.
pub fn method_of<S: ?Sized>(def: Def) -> Def {
    let name = type_name::<S>();
    match def.receiver {
        _ if !name.starts_with('&') => def,
        Receiver::Mutable => refused("a method of a reference cannot take `&mut self`; take `self`"),
        Receiver::Value if name.starts_with("&mut ") => Def { receiver: Receiver::Mutable, ..def },
        _ => Def { receiver: Receiver::Shared, ..def },
    }
}

/// Describes a free function, given the one that the caller named and the twin's own. A function without a twin can
/// shadow one that has, because the twin lives in another namespace.
pub fn function<Named, Own>(_: Slot<Named>, _: Own, def: Def) -> Def {
    let reason = "this function lacks `#[granum::device]`, although another of its name is device code; \
                  add it, or import a function of `std` under its own name";
    if typeid::of::<Named>() == typeid::of::<Own>() { def } else { refused(reason) }
}

/// Whether two functions are the same one. Their names do not tell: those of two blocks can have one path.
pub fn is_same_function<A, B>(_: A, _: B) -> bool {
    typeid::of::<A>() == typeid::of::<B>()
}

pub(crate) fn refused(reason: &'static str) -> Def {
    Def { body: Implementation::Refused(reason), receiver: Receiver::Shared, facts: Vec::new() }
}
