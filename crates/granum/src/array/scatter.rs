//! Reductions into the elements of an array.

use super::layout::dense_strides;
use super::{View, ViewIndex, cell, raw::Raw};
use crate::backend::cpu::residue;
use crate::backend::cpu::worker::{Route, Worker};
use crate::fork::ForkSafe;
use crate::language::{DeviceType, Element};
use crate::order::Order;
use crate::policy::point::Points;
use crate::reducer::exact::tally::{DOUBLE, SINGLE, Tally};
use crate::reducer::exact::{Exact, each_exact};
use crate::reducer::{Reducer, describe_reducer, identity, join};
use crate::sync::lock;
use granum_ir::{ir::Scalar, source::Type};
use granum_macros::builtin;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::Mutex;

/// Lets the threads of a kernel contribute to any elements of an array, with any reducer.
///
/// Contributions are joined to what the target already holds, by the end of each launch. Their order varies, so sums of
/// floats may round differently from run to run. With [`Sum`](crate::Sum), what rounding takes from small contributions
/// to an `f32` is made up for, so it does not stall at 2^24. With a reducer of your own it may.
///
/// With [`ExactSum`](crate::ExactSum) each element is rounded once in a launch, so it has the same bits on every device.
/// That launch takes 648 bytes for each `f64` of the target, and 112 for each `f32`.
///
/// ```
/// # use granum::prelude::*;
/// # let q = Queue::auto()?;
/// let mut counts = Array::<u32, 1>::zeros(&q, "counts", [3])?;
/// let mut sums = Scatter::new(&mut counts, Sum);
/// q.parallel_for("count", 0..10, kernel!(|i| sums.add(i % 3, 1)))?;
/// assert_eq!(counts.to_vec()?, [4, 3, 3]);
/// # Ok::<(), granum::Error>(())
/// ```
#[doc(alias = "ScatterView")]
pub struct Scatter<'a, T, R, const N: usize> {
    target: Raw<T, N>,
    reducer: R,
    /// Found at the first contribution of a thread of the CPU, in that thread's copy of this struct.
    sink: Sink<T, N>,
    borrow: PhantomData<&'a mut ()>,
}

enum Sink<T, const N: usize> {
    Unknown,
    /// Elements that no other thread uses: the target itself, or a private copy.
    Own(Raw<T, N>),
    Shared,
}

impl<'a, T: Element, R: Reducer<T>, const N: usize> Scatter<'a, T, R, N> {
    /// Borrows the target for as long as kernels may contribute to it.
    ///
    /// If its elements hold an enum or an `Option`, a launch that contributes is an `Err`.
    pub fn new(target: &'a mut View<T, N>, reducer: R) -> Self {
        target.raw.note_variable();
        Scatter { target: target.raw, reducer, sink: Sink::Unknown, borrow: PhantomData }
    }

    /// Joins `value` to an element of the target. A bad index is a fault.
    #[builtin(View)]
    pub fn add(&mut self, index: impl ViewIndex<N>, value: T) {
        let index = index.coordinates();
        self.target.check(index, caller);
        let value = if const { R::EXACT.is_some() } && !caller.is_host() { self.tally(index, value) } else { value };
        if let Sink::Unknown = self.sink {
            // The copy keeps the address of `self` from escaping, so that its fields can stay in registers.
            self.sink =
                if caller.is_host() { Sink::Own(self.target) } else { Self::find_sink(DeviceType::flatten(self)) };
        }
        match self.sink {
            // SAFETY: the index is checked, the sink has the target's shape, and no other thread uses it.
            Sink::Own(own) => unsafe { join_own(own.element(index), &self.reducer, value) },
            // SAFETY: the index is checked, and other threads reach the target only in this way.
            _ => unsafe { join_shared(self.target.element(index), &self.reducer, value) },
        }
    }

    /// The limbs of the tallies of one element.
    fn limbs(&self) -> usize {
        let mut limbs = 0;
        each_exact::<T, R>(&mut identity(&self.reducer), &mut |float| limbs += limbs_of(&float));
        limbs
    }

    /// Adds the exact floats of a value to their tallies. Returns it with zeroes in their place that change nothing.
    fn tally(&self, index: [usize; N], mut value: T) -> T {
        let row = index.into_iter().zip(self.target.shape).fold(0, |row, (position, extent)| row * extent + position);
        let mut first = Worker::tallies(self.target.start.cast()).wrapping_add(row * self.limbs());
        each_exact::<T, R>(&mut value, &mut |float| {
            let parts = if float.is_single() { Tally::<SINGLE>::parts } else { Tally::<DOUBLE>::parts };
            for (limb, part) in parts(float.get()) {
                // SAFETY: the index has been checked, so the limb is one of those that the launch has provided.
                unsafe { cell::add(first.add(limb).cast(), Scalar::I64, part as u64) };
            }
            first = first.wrapping_add(limbs_of(&float));
            float.set(-0.0);
        });
        value
    }

    /// A private copy is this struct, then the elements in row-major order.
    const HEADER: usize = size_of::<Self>().next_multiple_of(align_of::<T>());

    #[cold]
    fn find_sink(copy: MaybeUninit<Self>) -> Sink<T, N> {
        // SAFETY: the caller passes a copy of a live value.
        let Scatter { target, reducer, .. } = unsafe { copy.assume_init_ref() };
        let bytes = Self::HEADER + target.len() * size_of::<T>();
        let (memory, is_new) = match Worker::route(target.start.cast(), bytes, align_of::<Self>(), Self::merge) {
            Route::Direct => return Sink::Own(*target),
            Route::Shared => return Sink::Shared,
            Route::Private { memory, is_new } => (memory, is_new),
        };
        let own = Self::private(memory, target);
        if is_new {
            let mut identity = identity(reducer);
            each_exact::<T, R>(&mut identity, &mut |float| float.set(-0.0));
            // SAFETY: the memory has `bytes` bytes, and is aligned for the header and the elements.
            unsafe {
                (0..own.len()).for_each(|at| own.start.add(at).write(identity));
                memory.cast::<MaybeUninit<Self>>().write(copy);
            }
        }
        Sink::Own(own)
    }

    fn private(memory: *mut u8, target: &Raw<T, N>) -> Raw<T, N> {
        let strides = dense_strides(target.shape, Order::Right);
        Raw { start: memory.wrapping_add(Self::HEADER).cast(), strides, ..*target }
    }

    /// # Safety
    /// `memory` must be a private copy from the current launch.
    unsafe fn merge(memory: *mut u8) {
        // SAFETY: `find_sink` wrote the header, and the launch keeps what it refers to borrowed.
        let Scatter { target, reducer, .. } = unsafe { &*memory.cast::<Self>() };
        let own = Self::private(memory, target);
        Points::whole([0; N], target.shape.map(|extent| extent as u64)).each(&mut |index| {
            // SAFETY: the index is within the shape of both. Threads that have no copy still add to the target.
            unsafe { join_shared(target.element(index), reducer, own.element(index).read()) }
        });
    }
}

fn limbs_of(float: &Exact) -> usize {
    if float.is_single() { Tally::<SINGLE>::LIMBS } else { Tally::<DOUBLE>::LIMBS }
}

/// # Safety
/// `at` must be a valid element that no other thread uses meanwhile.
#[inline(always)]
unsafe fn join_own<T: Element, R: Reducer<T>>(at: *mut T, reducer: &R, value: T) {
    // SAFETY: as the caller promises.
    let old = unsafe { at.read() };
    let mut new = join(reducer, old, value);
    if const { R::ROUNDS_F32 && !T::MAKEUP.holds_enum } {
        new = cell::assemble(
            #[inline(always)]
            |offset, scalar| {
                let float = |element| f32::from_bits(cell::part(element, offset, scalar) as u32);
                if scalar == Scalar::F32 && R::ADDS_AT(offset) {
                    let owed = residue::owed(at.cast::<u8>().wrapping_add(offset), float(&old), float(&value));
                    (float(&new) + owed).to_bits().into()
                } else {
                    cell::part(&new, offset, scalar)
                }
            },
        );
    }
    // SAFETY: as the caller promises.
    unsafe { at.write(new) };
}

/// # Safety
/// `at` must be a valid `f32` that other threads reach only atomically.
#[inline]
unsafe fn add_shared(at: *mut u8, mut addend: f32) {
    let float = |bits: u64| f32::from_bits(bits as u32);
    loop {
        // SAFETY: as the caller promises.
        let old = unsafe { cell::update(at, Scalar::F32, |old| (float(old) + addend).to_bits().into()) };
        addend = residue::owed(at, float(old), addend);
        if addend == 0.0 {
            return;
        }
    }
}

/// # Safety
/// `at` must be a valid element that other threads reach only through this function.
#[inline]
unsafe fn join_shared<T: Element, R: Reducer<T>>(at: *mut T, reducer: &R, value: T) {
    static LOCKS: [ForkSafe<Mutex<()>>; 1021] = [const { ForkSafe::new(Mutex::new(())) }; 1021];
    if T::WORDS == 1 {
        T::scalars(0, &mut |offset, scalar| {
            let change = |old| cell::part(&join(reducer, cell::assemble(|_, _| old), value), offset, scalar);
            // SAFETY: the element is this one scalar.
            unsafe {
                let at = at.cast::<u8>().add(offset);
                if scalar == Scalar::F32 && R::ADDS_AT(offset) {
                    add_shared(at, f32::from_bits(cell::part(&value, offset, scalar) as u32));
                } else {
                    cell::update(at, scalar, change);
                }
            }
        });
    } else {
        let _guard = lock(LOCKS[at.addr() % LOCKS.len()].get());
        // SAFETY: the lock of this address is held.
        unsafe { join_own(at, reducer, value) };
    }
}

#[diagnostic::do_not_recommend]
// SAFETY: lowering reads the target, the reducer's state, and the view of the tallies if there are any.
unsafe impl<T: Element, R: Reducer<T>, const N: usize> DeviceType for Scatter<'_, T, R, N> {
    type Flat = MaybeUninit<Self>;
    type Owned = Self;
    const WORDS: usize = Raw::<T, N>::WORDS + R::WORDS + if R::EXACT.is_some() { Raw::<i64, 2>::WORDS } else { 0 };

    #[inline(always)]
    fn flatten(&self) -> Self::Flat {
        // SAFETY: the copy is never dropped, and is used only while `self` is borrowed.
        let copy = unsafe { std::ptr::read(self) };
        MaybeUninit::new(Scatter { target: copy.target.redirected(), sink: Sink::Unknown, ..copy })
    }

    #[inline(always)]
    unsafe fn bind(flat: &mut Self::Flat) -> Self {
        // SAFETY: `flatten` wrote it, and the caller does not drop the copy.
        unsafe { flat.assume_init_read() }
    }

    fn ty() -> Type {
        let target = Box::new(Raw::<T, N>::ty());
        let state = Box::new(R::ty());
        Type::Scatter { target, state, reducer: Box::new(describe_reducer::<T, R>()) }
    }

    fn encode(&self, words: &mut [u64]) {
        self.target.encode(words);
        self.reducer.encode(&mut words[Raw::<T, N>::WORDS..]);
        if const { R::EXACT.is_some() } {
            // The launch provides the memory.
            let tallies = Raw::<i64, 2>::scratch(std::ptr::null_mut(), [self.target.len(), self.limbs()]);
            tallies.encode(&mut words[Raw::<T, N>::WORDS + R::WORDS..]);
        }
    }
}

impl<T, R, const N: usize> std::fmt::Debug for Scatter<'_, T, R, N> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Scatter").field("shape", &self.target.shape).finish_non_exhaustive()
    }
}
