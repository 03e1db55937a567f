//! One call of a pattern, behind traits that are not generic. All code that exists once for each kernel is here.

use crate::backend::cpu::Part;
use crate::backend::{Job, Joining};
use crate::language::DeviceType;
use crate::language::caller::Caller;
use crate::language::captured::{Captured, with_room};
use crate::language::kernel::{Code, closure_of};
use crate::policy::Argument;
use crate::policy::fold::{self, inlined};
use crate::policy::point::Point;
use crate::reducer::{Reducer, describe_reducer, identity, join};
use granum_ir::lower::Request;
use std::{alloc::Layout, cell::Cell};

/// The generic side of [`Job`].
pub(super) trait Native {
    /// The size of the captures that [`run`](Self::run) copies to its stack.
    const CAPTURED_BYTES: usize;

    fn request() -> Request;
    fn encode(&self, words: &mut [u64]);
    fn total(&self) -> Option<&dyn Joining>;
    /// # Safety
    /// As for [`Job::run`].
    unsafe fn run(&self, part: &Part);
}

impl<J: Native> Job for J {
    fn request(&self) -> fn() -> Request {
        J::request
    }

    fn encode(&self, words: &mut [u64]) {
        Native::encode(self, words);
    }

    fn total(&self) -> Option<&dyn Joining> {
        Native::total(self)
    }

    unsafe fn run(&self, part: &Part) {
        // A frame of its own, which begins only once there is room for it.
        #[inline(never)]
        unsafe fn entry(job: &impl Native, part: &Part) {
            // SAFETY: as the caller promises.
            unsafe { job.run(part) }
        }
        // SAFETY: as the caller promises.
        let run = || unsafe { entry(self, part) };
        // The stack of a fiber is made to fit its kernel.
        if part.member.is_some() { run() } else { with_room(J::CAPTURED_BYTES, run) }
    }
}

/// Declares `$values` as this thread's own copy of the captures.
macro_rules! bind {
    ($values:ident = $captured:expr) => {
        let mut copy = $captured.copy();
        // SAFETY: `copy` stays in place until the end of the scope, and lowering refuses results that refer to it.
        let mut $values = unsafe { copy.bind() };
    };
}

pub(super) fn request<K: Code<Argument: Argument>>() -> Request {
    let index = K::Argument::KIND;
    Request {
        index,
        kernel: closure_of::<K>(),
        output: None,
        shares_captures: false,
        reducer: None,
        target: None,
        fast_math: false,
    }
}

/// A kernel of the library that only a GPU runs is not `NATIVE`, which spares each user's crate its code.
pub(super) struct For<'a, K: Code, const NATIVE: bool = true>(pub &'a Captured<K::Captures>);

impl<K: Code<Argument: Argument, Output = ()>, const NATIVE: bool> Native for For<'_, K, NATIVE> {
    const CAPTURED_BYTES: usize = Captured::<K::Captures>::BYTES;

    fn request() -> Request {
        request::<K>()
    }

    fn encode(&self, words: &mut [u64]) {
        self.0.encode(words);
    }

    fn total(&self) -> Option<&dyn Joining> {
        None
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run(&self, part: &Part) {
        if !NATIVE {
            unreachable!("the queue is that of a GPU");
        }
        bind!(captures = self.0);
        K::Argument::each(
            part,
            #[inline(always)]
            |at| K::run(&mut captures, at, Caller::Kernel),
        );
    }
}

/// A reducer, and the place for its result.
pub(super) struct Total<T, R> {
    reducer: R,
    result: Cell<Option<T>>,
    /// The element that receives the result, which a GPU stores itself.
    element: Option<*mut T>,
}

impl<T: DeviceType + Copy, R: Reducer<T>> Total<T, R> {
    pub fn new(reducer: R) -> Self {
        Total { reducer, result: Cell::new(None), element: None }
    }

    pub fn stored_at(reducer: R, element: *mut T) -> Self {
        Total { element: Some(element), ..Total::new(reducer) }
    }

    pub fn result(&self) -> T {
        self.result.get().expect("a launch that succeeds has a result")
    }

    fn describe() -> Option<(granum_ir::source::Type, granum_ir::source::Reducer)> {
        Some((R::ty(), describe_reducer::<T, R>()))
    }
}

impl<T: DeviceType + Copy, R: Reducer<T>> Joining for Total<T, R> {
    fn layout(&self) -> Layout {
        Layout::new::<T>()
    }

    unsafe fn set_identity(&self, value: *mut u8) {
        // SAFETY: the caller gives room for a `T`.
        unsafe { value.cast::<T>().write(identity(&self.reducer)) };
    }

    unsafe fn join(&self, total: *mut u8, value: *const u8) {
        // SAFETY: the caller gives two `T`s.
        unsafe { *total.cast() = join(&self.reducer, *total.cast::<T>(), *value.cast()) };
    }

    unsafe fn encode(&self, value: *const u8, words: &mut [u64]) {
        // SAFETY: the caller gives a `T`.
        unsafe { &*value.cast::<T>() }.encode(words);
    }

    unsafe fn decode(&self, words: &[u64], value: *mut u8) {
        // SAFETY: the caller gives room for a `T`.
        unsafe { value.cast::<T>().write(T::decode(words).expect("lowering admits only values of scalars")) };
    }

    unsafe fn join_words(&self, total: *mut u8, words: &[u64]) {
        let value = T::decode(words).expect("lowering admits only values of scalars");
        // SAFETY: the caller gives a `T`.
        unsafe { self.join(total, (&raw const value).cast()) };
    }

    unsafe fn finish(&self, total: *const u8) {
        // SAFETY: the caller gives a `T`. The launch borrows the element mutably, and has found it in the host's
        // memory.
        unsafe {
            self.result.set(Some(*total.cast()));
            self.element.inspect(|element| element.write(*total.cast()));
        }
    }

    fn receive(&self, words: &[u64]) {
        self.result.set(T::decode(words));
    }
}

pub(super) struct Reduce<'a, K: Code, R, V> {
    pub kernel: &'a Captured<K::Captures>,
    pub total: &'a Total<K::Output, R>,
    /// The view that receives the result, or `()`.
    pub target: V,
}

impl<K, R: Reducer<K::Output>, V: DeviceType> Native for Reduce<'_, K, R, V>
where
    K: Code<Argument: Argument, Output: DeviceType + Copy>,
{
    const CAPTURED_BYTES: usize = Captured::<K::Captures>::BYTES;

    fn request() -> Request {
        Request { reducer: Total::<K::Output, R>::describe(), target: (V::WORDS > 0).then(V::ty), ..request::<K>() }
    }

    fn encode(&self, words: &mut [u64]) {
        self.kernel.encode(words);
        self.total.reducer.encode(&mut words[K::Captures::WORDS..]);
        self.target.encode(&mut words[K::Captures::WORDS + R::WORDS..]);
    }

    fn total(&self) -> Option<&dyn Joining> {
        Some(self.total)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run(&self, part: &Part) {
        bind!(captures = self.kernel);
        let value = K::Argument::fold(
            part,
            &self.total.reducer,
            #[inline(always)]
            |at| K::run(&mut captures, at, Caller::Kernel),
        );
        // SAFETY: the caller gives a value of the reduction's type.
        unsafe { self.total.join(part.total, (&raw const value).cast()) };
    }
}

/// `IN_PLACE` says that both kernels capture the same values, in the same order.
pub(super) struct Scan<'a, K: Code, O: Code, R, V, const IN_PLACE: bool = false> {
    pub input: &'a Captured<K::Captures>,
    pub output: &'a Captured<O::Captures>,
    pub total: &'a Total<K::Output, R>,
    /// The view that receives the total, or `()`.
    pub target: V,
}

impl<K, O, R: Reducer<K::Output>, V: DeviceType, const IN_PLACE: bool> Native for Scan<'_, K, O, R, V, IN_PLACE>
where
    K: Code<Argument: Point, Output: DeviceType + Copy>,
    O: Code<Argument = (K::Argument, K::Output), Output = ()>,
{
    const CAPTURED_BYTES: usize = Captured::<K::Captures>::BYTES + Captured::<O::Captures>::BYTES;

    fn request() -> Request {
        Request {
            output: Some(closure_of::<O>()),
            shares_captures: IN_PLACE,
            reducer: Total::<K::Output, R>::describe(),
            target: (V::WORDS > 0).then(V::ty),
            ..request::<K>()
        }
    }

    fn encode(&self, words: &mut [u64]) {
        self.input.encode(words);
        let (first, rest) = words.split_at_mut(K::Captures::WORDS);
        self.output.encode(rest);
        assert!(!IN_PLACE || *first == rest[..O::Captures::WORDS], "both kernels capture the same");
        self.total.reducer.encode(&mut rest[O::Captures::WORDS..]);
        self.target.encode(&mut rest[O::Captures::WORDS + R::WORDS..]);
    }

    fn total(&self) -> Option<&dyn Joining> {
        Some(self.total)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run(&self, part: &Part) {
        bind!(inputs = self.input);
        bind!(outputs = self.output);
        let points = part.points();
        let reducer = &self.total.reducer;
        let total = part.total.cast::<K::Output>();
        let input = &mut inlined(
            #[inline(always)]
            |at| K::run(&mut inputs, at, Caller::Kernel),
        );
        // SAFETY: the caller gives a value of the scan's type.
        let before = unsafe { total.read() };
        let after = match part.emits {
            true => fold::scan(
                &points,
                reducer,
                before,
                input,
                #[inline(always)]
                |at, before| O::run(&mut outputs, (at, before), Caller::Kernel),
            ),
            false => fold::in_order(&points, reducer, before, input),
        };
        // SAFETY: as above.
        unsafe { total.write(after) };
    }
}
