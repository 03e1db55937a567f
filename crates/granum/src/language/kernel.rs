//! The value that `kernel!` makes.

use super::DeviceType;
use super::caller::Caller;
use super::captured::{Captured, Captures, Copied};
use super::method::{ByMut, Method, OfType};
use super::redirect::recapturing;
use super::witness::{Call, Describe, Slot, conjure, refused, slot};
use granum_ir::source::{Def, Receiver, Type};
use std::marker::PhantomData;

/// A function from `A` to `R` that can run on any device. [`kernel!`](crate::kernel!) makes one.
///
/// It borrows what it captures for as long as it lives. To take one as a parameter, write
/// `Kernel<A, R, impl Body<A, R>>`.
#[must_use = "a kernel does nothing until a queue runs it"]
pub struct Kernel<A, R, B>(B, PhantomData<fn(A) -> R>);

/// The code and the captures of a [`Kernel`].
pub trait Body<A, R>: HasParts<A, R> {}

impl<A, R, B: HasParts<A, R>> Body<A, R> for B {}

pub trait HasParts<A, R>: Sized {
    type Code: Code<Argument = A, Output = R>;
    type Original: FnMut(A) -> R;
    fn new(parts: Parts<Self::Code, Self::Original>) -> Self;
    fn parts(&self) -> &Parts<Self::Code, Self::Original>;
    fn parts_mut(&mut self) -> &mut Parts<Self::Code, Self::Original>;
}

pub struct Parts<K: Code, O> {
    captured: Captured<K::Captures>,
    /// The closure as the user wrote it, which holds the borrows. Another kernel's copy of this one has none.
    original: Option<O>,
}

impl<K: Code, O: FnMut(K::Argument) -> K::Output> HasParts<K::Argument, K::Output> for Parts<K, O> {
    type Code = K;
    type Original = O;

    #[inline(always)]
    fn new(parts: Self) -> Self {
        parts
    }

    #[inline(always)]
    fn parts(&self) -> &Self {
        self
    }

    #[inline(always)]
    fn parts_mut(&mut self) -> &mut Self {
        self
    }
}

/// The part of a kernel that lives in its type.
pub trait Code {
    type Argument;
    type Output;
    type Captures: Captures;
    const FAST_MATH: bool;
    fn run(captures: &mut Self::Captures, argument: Self::Argument, caller: Caller) -> Self::Output;
    fn describe() -> Def;
}

pub struct Closures<const FAST_MATH: bool, A, R, C, N, D, V>(Slot<(A, R, C, N, D, V)>);

impl<const FAST_MATH: bool, A, R, C: Captures, N, D, V> Code for Closures<FAST_MATH, A, R, C, N, D, V>
where
    N: Fn(&mut C, A, Caller, Slot<V>) -> R + Copy,
    D: Fn(Slot<&mut C>, Slot<A>, Slot<R>, Slot<V>) -> Def + Copy,
{
    type Argument = A;
    type Output = R;
    type Captures = C;
    const FAST_MATH: bool = FAST_MATH;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn run(captures: &mut C, argument: A, caller: Caller) -> R {
        conjure::<N>()(captures, argument, caller, slot())
    }

    fn describe() -> Def {
        conjure::<D>()(slot(), slot(), slot(), slot())
    }
}

/// The leading slot hands the types that the launch expects to the closures before rustc looks at them. The
/// witness makes `Verdict` [`Sound`](super::witness::Sound).
#[inline(always)]
#[expect(clippy::type_complexity, reason = "an opaque type would hold the borrows to the end of the scope")]
pub fn kernel<const FAST_MATH: bool, A, R, C: Captures, O, N, D, Verdict>(
    _: Slot<(A, R)>,
    captured: Captured<C>,
    original: O,
    _describe: D,
    _run: N,
) -> Kernel<A, R, Parts<Closures<FAST_MATH, A, R, C, N, D, Verdict>, O>>
where
    O: FnMut(A) -> R,
    N: Fn(&mut C, A, Caller, Slot<Verdict>) -> R + Copy,
    D: Fn(Slot<&mut C>, Slot<A>, Slot<R>, Slot<Verdict>) -> Def + Copy,
{
    Kernel(Parts { captured, original: Some(original) }, PhantomData)
}

impl<A, R, B: Body<A, R>> Kernel<A, R, B> {
    /// Lends the kernel to a launch, so that it can be used again.
    pub fn by_ref(&mut self) -> Kernel<A, R, Parts<B::Code, &mut B::Original>> {
        let Parts { captured, original } = self.0.parts_mut();
        // SAFETY: the result borrows this kernel mutably.
        let mut lent = unsafe { Captured::lent(captured.as_mut_ptr()) };
        lent.addresses = captured.addresses;
        Kernel(Parts { captured: lent, original: original.as_mut() }, PhantomData)
    }

    /// Calls the kernel from inside another one. On the host this calls the closure as it was written.
    pub fn call(&mut self, argument: A) -> R {
        self.0.parts_mut().original.as_mut().expect("only copies within kernels lack it")(argument)
    }

    #[doc(hidden)]
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn call_marked_granum_device(
        &mut self,
        argument: A,
        caller: Caller,
    ) -> Call<R, Method<impl Describe, OfType, ByMut, Self>>
    where
        R: DeviceType,
    {
        assert!(!caller.is_host(), "on the host, the `impl` of a trait of `std` cannot call a kernel");
        // SAFETY: the values are used during this call alone: lowering refuses a result that could refer to them.
        let mut captures = unsafe { (*self.0.parts_mut().captured.as_mut_ptr()).bind() };
        let describer = || match R::ty().scalars() {
            Some(_) => Def { receiver: Receiver::Shared, ..B::Code::describe() },
            None => refused("a kernel cannot return a reference or a view"),
        };
        Call(B::Code::run(&mut captures, argument, caller), Method::new(describer))
    }

    pub(crate) fn has_fast_math(&self) -> bool {
        B::Code::FAST_MATH
    }

    pub(crate) fn captured(&self) -> &Captured<<B::Code as Code>::Captures> {
        &self.0.parts().captured
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: to lowering a kernel is its captures, which `call` passes as the first parameter of its code.
unsafe impl<A, R, B: Body<A, R>> DeviceType for Kernel<A, R, B> {
    type Flat = Copied<<B::Code as Code>::Captures>;
    type Owned = Self;
    const WORDS: usize = <B::Code as Code>::Captures::WORDS;

    #[inline(always)]
    fn flatten(&self) -> Self::Flat {
        // A graph redirects its views as they are flattened, so a copy of the bits would not do.
        let mut copy = self.captured().copy();
        // SAFETY: the values are used within this statement.
        recapturing(|| Copied(DeviceType::flatten(&*unsafe { copy.bind() })))
    }

    #[inline(always)]
    unsafe fn bind(flat: &mut Self::Flat) -> Self {
        // SAFETY: the caller keeps `flat` in place while the result is used.
        let captured = unsafe { Captured::lent(flat) };
        Kernel(B::new(Parts { captured, original: None }), PhantomData)
    }

    fn ty() -> Type {
        <B::Code as Code>::Captures::ty()
    }

    fn encode(&self, words: &mut [u64]) {
        self.captured().encode(words);
    }
}

impl<A, R, B> std::fmt::Debug for Kernel<A, R, B> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Kernel").finish_non_exhaustive()
    }
}
