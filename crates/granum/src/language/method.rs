//! Has rustc confirm that a call of a method runs the twin of the method that Rust would call.
//!
//! Device code calls `x.area()` as `x.area_marked_granum_device()`, and rustc looks the two names up separately. For
//! either it tries one type of receiver after another: `X`, `&X`, `&mut X`, then the same for what `X` points to. At
//! each of these *steps* an inherent method wins over that of a trait. Wherever a twin exists its method does too, so
//! the lookups can differ in two ways only, and the witness of each call excludes both.
//!
//! 1. **A method without a twin stands at an earlier step,** as `Ord::max(self, ..)` does before an inherent
//!    `max(&self, ..)`. [`earlier_steps`] gives a value for each step before the twin's. The witness calls the method
//!    on each, beside a trait of its own that gives every type a method of that name. Any other is then an error.
//! 2. **An inherent method without a twin stands at the step of a trait's twin.** Types cannot show this, because both
//!    methods may have one signature, but a lint can. `#[device]` marks each method of a trait as deprecated since
//!    "TBD", for which rustc has a lint that is off by default. The witness calls the method by its own name and
//!    *expects* that lint. Where the twin is not a trait's, [`OfType::confirm`] meets the expectation instead.
//!    Cargo turns lints off for a crate that it has downloaded, so this is confirmed when its author builds it.

use super::witness::{Describe, Slot, never, slot};
use granum_ir::source::Def;
use std::marker::PhantomData;

/// Describes a method of `S` as `D` does, and says how its twin was found.
pub struct Method<D, Owner, By, S: ?Sized>(D, PhantomData<fn(Owner, By, &S)>);

/// The owner of a method that a user's inherent method could hide.
pub struct OfTrait;
/// The owner of a method that nothing at its step can hide: it is inherent, or belongs to a type of another crate.
pub struct OfType;
/// The owner of a method of the trait of `std` whose marker is `O`. The module `excuse` deals with those.
pub struct OfStd<O>(O);

/// How a method of `S` takes its receiver.
pub trait Passing {
    type Receiver<'a, S: ?Sized + 'a>: ?Sized;
}

pub struct ByValue;
pub struct ByRef;
pub struct ByMut;

impl Passing for ByValue {
    type Receiver<'a, S: ?Sized + 'a> = S;
}

impl Passing for ByRef {
    type Receiver<'a, S: ?Sized + 'a> = &'a S;
}

impl Passing for ByMut {
    type Receiver<'a, S: ?Sized + 'a> = &'a mut S;
}

impl<D, Owner, By, S: ?Sized> Method<D, Owner, By, S> {
    #[inline(always)]
    pub fn new(describer: D) -> Self {
        Method(describer, PhantomData)
    }

    pub fn owner(self) -> Owner {
        never()
    }

    pub fn passing(self) -> By {
        never()
    }
}

impl<D: Copy, Owner, By, S: ?Sized> Copy for Method<D, Owner, By, S> {}

impl<D: Copy, Owner, By, S: ?Sized> Clone for Method<D, Owner, By, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Describe, Owner, By, S: ?Sized> Describe for Method<D, Owner, By, S> {
    fn describe() -> Def {
        D::describe()
    }
}

/// The types that choose the `impl` of `From`, `Sum` or `Product` for a call.
impl<D, Owner, By, S> Slot<Method<D, Owner, By, S>> {
    pub fn receiver(self) -> Slot<S> {
        slot()
    }
}

impl<D, Owner, By, S: Iterator> Slot<Method<D, Owner, By, S>> {
    pub fn item(self) -> Slot<S::Item> {
        slot()
    }
}

/// Stands in where a user's own function has the name of one of those.
pub trait NoOperand {
    fn receiver(&self) -> Slot<()> {
        slot()
    }

    fn item(&self) -> Slot<()> {
        slot()
    }
}

impl<T> NoOperand for Slot<T> {}

impl OfType {
    #[deprecated(since = "TBD")]
    pub fn confirm(self) {}
}

impl<O> OfStd<O> {
    #[deprecated(since = "TBD")]
    pub fn confirm(self) {}
}

impl OfTrait {
    pub fn confirm(self) {}
}

#[diagnostic::on_unimplemented(
    message = "in device code, a method named like `iter_mut` must take `&mut self` to be called on an element",
    label = "does not take `&mut self`",
    note = "give the method another name"
)]
pub trait Changes: Sized {
    /// The CPU borrows an element mutably for a method of this name, so Rust must do so too.
    fn confirm(self) {}
}

#[diagnostic::do_not_recommend]
impl Changes for ByMut {}

/// The types of the results of a twin and of its method.
pub struct Results<A, B>(Slot<(A, B)>);

impl<A> Slot<A> {
    pub fn beside<B>(self, _: B) -> Results<A, B> {
        Results(slot())
    }
}

impl<T> Results<T, T> {
    /// Lets rustc infer the method's generics from the use of the twin's result, as in `let n: u32 = x.into()`.
    pub fn unify(self) {}
}

/// Takes the results that cannot be one type: each `impl Trait` is a type of its own.
pub trait DistinctResults: Sized {
    fn unify(self) {}
}

impl<A, B> DistinctResults for Results<A, B> {}

/// What the witness's own method is made to return.
pub struct NoOtherMethod;

#[diagnostic::on_unimplemented(
    message = "Rust calls a method without `#[granum::device]` here, which hides the device method",
    label = "not the device method",
    note = "mark that method too, or call the device method by its path, as in `Trait::method(&x)`"
)]
pub trait AllFree: Sized {
    /// Takes the results of a call at each earlier step.
    fn confirm(self) {}
}

type Free = NoOtherMethod;

#[diagnostic::do_not_recommend]
impl AllFree for (Free, Free, Free, Free, Free, Free, Free, Free) {}

/// A value for each step before that of the twin, for a receiver of type `X`. The type `N` fills the other places.
pub fn earlier_steps<'a, N, X, D, Owner, By: Passing, S, Path>(
    _: N,
    _: &X,
    _: Slot<Method<D, Owner, By, S>>,
) -> (<X::Steps as Padded>::Seven, Whole<N, X::Borrowed>)
where
    X: Lookup<'a, N, By::Receiver<'a, S>, First, Path> + ?Sized,
    X::Steps: Padded,
    S: ?Sized + 'a,
{
    never()
}

/// The lookup of a method that takes a `Receiver`, which has come to the type `Self` from a pointer of the kind `From`.
/// rustc infers `Path`, which keeps the `impl`s from overlapping.
#[diagnostic::on_unimplemented(
    message = "device code cannot call this method through `{Self}`",
    note = "dereference the receiver first, as in `(*x).len()`"
)]
pub trait Lookup<'a, N, Receiver: ?Sized, From, Path> {
    /// The steps from here on that come before the method's, as nested pairs. They lack that of `Borrowed`.
    type Steps;
    /// The type that is borrowed to give the receiver, or else `N`.
    type Borrowed: ?Sized;
}

pub struct End<N>(N);

/// The lookup has come from no pointer, or from one that is none of the steps of its target.
pub struct First;
pub struct Shared;
pub struct Unique;

/// The steps of a type, without the one that was already tried as the pointer to it.
pub trait Arrival {
    type Steps<'a, X: 'a, Rest>;
}

impl Arrival for First {
    type Steps<'a, X: 'a, Rest> = (X, (&'a X, (&'a mut X, Rest)));
}

impl Arrival for Shared {
    type Steps<'a, X: 'a, Rest> = (X, (&'a mut X, Rest));
}

impl Arrival for Unique {
    type Steps<'a, X: 'a, Rest> = (X, (&'a X, Rest));
}

/// A type that a lookup goes through.
pub trait Pointer {
    type Target: ?Sized;
    type Kind: Arrival;
}

impl<T: ?Sized> Pointer for &T {
    type Target = T;
    type Kind = Shared;
}

impl<T: ?Sized> Pointer for &mut T {
    type Target = T;
    type Kind = Unique;
}

impl<T, const K: usize> Pointer for [T; K] {
    type Target = [T];
    type Kind = First;
}

impl<T> Pointer for Vec<T> {
    type Target = [T];
    type Kind = First;
}

/// The step at which a method would take an `X` by value.
pub struct Whole<N, X: ?Sized>(Slot<(N, *const X)>);

impl<N, X> Whole<N, X> {
    pub fn granum_step(self) -> X {
        never()
    }
}

/// Takes the types that may be unsized: slices, views, and parameters with `?Sized`. Rust passes none of them by value.
pub trait NoStep<N>: Sized {
    fn granum_step(self) -> N {
        never()
    }
}

impl<N, X: ?Sized> NoStep<N> for Whole<N, X> {}

/// The paths of a lookup: the receiver is the type itself, a borrow of it, or lies behind it.
pub struct Itself;
pub struct Borrowed;
pub struct Behind<Path>(Path);

/// Implements [`Lookup`] where it ends, for each listed way to arrive.
macro_rules! ends {
    ($($receiver:ty, $path:ident, [$($from:ident)*] => $steps:ty, $borrowed:ty;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl<'a, N, X: ?Sized + 'a> Lookup<'a, N, $receiver, $from, $path> for X {
            type Steps = $steps;
            type Borrowed = $borrowed;
        }
    )*)*};
}

ends! {
    X, Itself, [First Shared Unique] => End<N>, N;
    &X, Borrowed, [First Unique] => End<N>, X;
    &mut X, Borrowed, [First Shared] => (&'a X, End<N>), X;
}

#[diagnostic::do_not_recommend]
impl<'a, N, Receiver: ?Sized, From: Arrival, Path, X> Lookup<'a, N, Receiver, From, Behind<Path>> for X
where
    X: Pointer<Target: Lookup<'a, N, Receiver, X::Kind, Path>> + 'a,
{
    type Steps = From::Steps<'a, X, <X::Target as Lookup<'a, N, Receiver, X::Kind, Path>>::Steps>;
    type Borrowed = <X::Target as Lookup<'a, N, Receiver, X::Kind, Path>>::Borrowed;
}

/// A list of at most seven steps.
#[diagnostic::on_unimplemented(
    message = "device code cannot call a method through so many references",
    note = "dereference the receiver first, as in `(**x).len()`"
)]
pub trait Padded {
    type Seven;
}

macro_rules! padded {
    (@list) => { End<N> };
    (@list $first:ident $($rest:ident)*) => { ($first, padded!(@list $($rest)*)) };
    (@padding $unused:ident) => { N };
    ($($step:ident)* | $($unused:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<N, $($step),*> Padded for padded!(@list $($step)*) {
            type Seven = ($($step,)* $(padded!(@padding $unused),)*);
        }
        padded!(@longer $($step)* | $($unused)*);
    };
    (@longer $($step:ident)* |) => {};
    (@longer $($step:ident)* | $next:ident $($unused:ident)*) => { padded!($($step)* $next | $($unused)*); };
}
padded!(| A B C D E F G);
