//! One call of a pattern, behind traits that are not generic. All code that exists once for each kernel is here.

use super::total::Total;
use crate::backend::cpu::Part;
use crate::backend::{Job, Joining};
use crate::language::DeviceType;
use crate::language::caller::Caller;
use crate::language::captured::{Captured, with_room};
use crate::language::kernel::Code;
use crate::policy::fold::{self, inlined};
use crate::policy::point::Point;
use crate::policy::{Argument, Steps};
use crate::reducer::exact::sums;
use crate::reducer::{Reducer, join};
use granum_ir::lower::{Closure, Index, Request};
use granum_ir::source::{self, Describer, Type};

/// The generic side of [`Job`].
pub(super) trait Native {
    /// The captures that [`run`](Self::run) copies to its stack.
    type Captures: DeviceType;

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
        if part.member.is_some() { run() } else { with_room::<J::Captures, _>(run) }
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

pub(super) fn request<K: Code<Argument: Argument>, S: DeviceType>() -> Request {
    const { Pattern::of::<K, S>() }.request()
}

#[inline(always)]
fn encode_last<S: DeviceType>(value: S, words: &mut [u64]) {
    let first = words.len() - S::WORDS;
    value.encode(&mut words[first..]);
}

/// The parts of a [`Request`], as functions. A kernel's own code then only fills this in.
struct Pattern {
    index: Index,
    kernel: LazyClosure,
    output: Option<LazyClosure>,
    shares_captures: bool,
    reducer: Option<fn() -> (Type, source::Reducer)>,
    target: Option<fn() -> Type>,
    is_stepped: bool,
}

type LazyClosure = (fn() -> Type, Describer);

const fn closure_of<K: Code>() -> LazyClosure {
    (K::Captures::ty, K::describe)
}

impl Pattern {
    const fn of<K: Code<Argument: Argument>, S: DeviceType>() -> Pattern {
        let kernel = closure_of::<K>();
        Pattern {
            index: K::Argument::KIND,
            kernel,
            output: None,
            shares_captures: false,
            reducer: None,
            target: None,
            is_stepped: S::WORDS > 0,
        }
    }

    const fn joining<K, R: Reducer<K::Output>, V: DeviceType, S: DeviceType>() -> Pattern
    where
        K: Code<Argument: Argument, Output: DeviceType + Copy>,
    {
        let target = if V::WORDS > 0 { Some(V::ty as fn() -> Type) } else { None };
        Pattern { reducer: Some(Total::<K::Output, R>::describe), target, ..Pattern::of::<K, S>() }
    }

    #[inline(never)]
    fn request(&self) -> Request {
        let closure = |(captures, describe): LazyClosure| Closure { captures: captures(), describe };
        Request {
            entries: crate::language::overload::enter_all,
            index: self.index,
            kernel: closure(self.kernel),
            output: self.output.map(closure),
            shares_captures: self.shares_captures,
            reducer: self.reducer.map(|describe| describe()),
            target: self.target.map(|ty| ty()),
            is_stepped: self.is_stepped,
            fast_math: false,
            traps: false,
            for_derivatives: false,
        }
    }
}

/// A kernel of the library that only a GPU runs is not `NATIVE`, which spares each user's crate its code.
pub(crate) struct For<'a, K: Code, S, const NATIVE: bool = true> {
    pub kernel: &'a Captured<K::Captures>,
    pub steps: S,
}

impl<K: Code<Argument: Argument, Output = ()>, S: Steps<K::Argument>, const NATIVE: bool> Native
    for For<'_, K, S, NATIVE>
{
    type Captures = K::Captures;

    fn request() -> Request {
        request::<K, S>()
    }

    fn encode(&self, words: &mut [u64]) {
        self.kernel.encode(words);
        encode_last(self.steps, words);
    }

    fn total(&self) -> Option<&dyn Joining> {
        None
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run(&self, part: &Part) {
        if !NATIVE {
            unreachable!("the queue is that of a GPU");
        }
        bind!(captures = self.kernel);
        K::Argument::each(
            part,
            #[inline(always)]
            |at| K::run(&mut captures, self.steps.index(at), Caller::Kernel),
        );
    }
}

pub(crate) struct Reduce<'a, K: Code, R, V, S> {
    pub kernel: &'a Captured<K::Captures>,
    pub total: &'a Total<K::Output, R>,
    /// The view that receives the result, or `()`.
    pub target: V,
    pub steps: S,
}

impl<K, R: Reducer<K::Output>, V: DeviceType, S: Steps<K::Argument>> Native for Reduce<'_, K, R, V, S>
where
    K: Code<Argument: Argument, Output: DeviceType + Copy>,
{
    type Captures = K::Captures;

    fn request() -> Request {
        const { Pattern::joining::<K, R, V, S>() }.request()
    }

    fn encode(&self, words: &mut [u64]) {
        self.kernel.encode(words);
        self.total.reducer.encode(&mut words[K::Captures::WORDS..]);
        self.target.encode(&mut words[K::Captures::WORDS + R::WORDS..]);
        encode_last(self.steps, words);
    }

    fn total(&self) -> Option<&dyn Joining> {
        Some(self.total)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    unsafe fn run(&self, part: &Part) {
        bind!(captures = self.kernel);
        let reducer = &self.total.reducer;
        let value = K::Argument::fold(
            part,
            reducer,
            #[inline(always)]
            |at| {
                let value = K::run(&mut captures, self.steps.index(at), Caller::Kernel);
                // SAFETY: the caller gives a total. The threads of a team share it, but take turns only at barriers.
                sums::add(reducer, unsafe { self.total.sums(part.total) }, value)
            },
        );
        let total = part.total.cast::<K::Output>();
        // SAFETY: as above.
        unsafe { total.write(join(reducer, total.read(), value)) };
    }
}

/// `IN_PLACE` says that both kernels capture the same values, in the same order.
pub(crate) struct Scan<'a, K: Code, O: Code, R, V, S, const IN_PLACE: bool> {
    pub input: &'a Captured<K::Captures>,
    pub output: &'a Captured<O::Captures>,
    pub total: &'a Total<K::Output, R>,
    /// The view that receives the total, or `()`.
    pub target: V,
    pub steps: S,
}

impl<K, O, R: Reducer<K::Output>, V: DeviceType, S: Steps<K::Argument>, const IN_PLACE: bool> Native
    for Scan<'_, K, O, R, V, S, IN_PLACE>
where
    K: Code<Argument: Point, Output: DeviceType + Copy>,
    O: Code<Argument = (K::Argument, K::Output), Output = ()>,
{
    type Captures = (K::Captures, O::Captures);

    fn request() -> Request {
        const { Pattern { output: Some(closure_of::<O>()), shares_captures: IN_PLACE, ..Pattern::joining::<K, R, V, S>() } }.request()
    }

    fn encode(&self, words: &mut [u64]) {
        self.input.encode(words);
        let (first, rest) = words.split_at_mut(K::Captures::WORDS);
        self.output.encode(rest);
        assert!(!IN_PLACE || *first == rest[..O::Captures::WORDS], "both kernels capture the same");
        if IN_PLACE {
            // Nothing reads the second copy, and so a graph does not redirect it.
            rest[..O::Captures::WORDS].fill(0);
        }
        self.total.reducer.encode(&mut rest[O::Captures::WORDS..]);
        self.target.encode(&mut rest[O::Captures::WORDS + R::WORDS..]);
        encode_last(self.steps, words);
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
            |at| K::run(&mut inputs, self.steps.index(at), Caller::Kernel),
        );
        // SAFETY: the caller gives a value of the scan's type.
        let (before, sums) = unsafe { (total.read(), self.total.sums(part.total)) };
        let after = match part.emits {
            true => fold::scan_with_sums(
                &points,
                reducer,
                (before, sums),
                input,
                #[inline(always)]
                |at, before| O::run(&mut outputs, (self.steps.index(at), before), Caller::Kernel),
            ),
            false => fold::in_order(&points, reducer, before, &mut fold::summing(reducer, sums, input)),
        };
        // SAFETY: as above.
        unsafe { total.write(after) };
    }
}
