//! Fences, and the atomics that come with them.

use super::{View, ViewIndex};
use crate::language::{Element, Integer, Number};
use granum_macros::{DeviceType, builtin, device};
use std::sync::atomic::{self, Ordering};

/// What a [`fence`] or an [ordered](View::ordered) atomic promises about a thread's other reads and writes.
///
/// Say that one thread *releases* and then changes an element with an atomic. Another applies any atomic to that
/// element later, and then *acquires*. All that the first did before its release, and its atomic, then happen before
/// all that the second does after its acquire. Such edges form chains, also with the barriers of teams.
///
/// No thread may wait in a loop for another index or team, which need not be running. Let the last to arrive do the
/// work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, DeviceType)]
pub enum MemoryOrder {
    /// What follows sees what others have released.
    Acquire,
    /// Those who acquire see what came before.
    Release,
    /// Both.
    AcqRel,
}

/// Acquires, releases or does both, towards all threads of the launch. [`MemoryOrder`] has the rule.
#[doc(alias("memory_fence", "mem_fence", "threadfence"))]
#[device]
pub fn fence(order: MemoryOrder) {
    order.fence(true);
}

#[device]
impl MemoryOrder {
    pub(crate) fn fence(self, is_device_wide: bool) {
        match self {
            MemoryOrder::Acquire => Self::emit(true, false, is_device_wide),
            MemoryOrder::Release => Self::emit(false, true, is_device_wide),
            MemoryOrder::AcqRel => Self::emit(true, true, is_device_wide),
        }
    }
}

impl MemoryOrder {
    #[builtin(Fence)]
    fn emit(_acquires: bool, _releases: bool, _is_device_wide: bool) {
        atomic::fence(Ordering::AcqRel);
    }
}

#[device]
fn release(order: MemoryOrder) {
    if order != MemoryOrder::Acquire {
        fence(MemoryOrder::Release);
    }
}

#[device]
fn acquire(order: MemoryOrder) {
    if order != MemoryOrder::Release {
        fence(MemoryOrder::Acquire);
    }
}

/// A view for one atomic that orders other reads and writes. [`View::ordered`] gives it.
#[derive(DeviceType)]
#[must_use]
pub struct Ordered<'a, T: Element, const N: usize> {
    view: &'a mut View<T, N>,
    order: MemoryOrder,
}

#[device]
impl<T: Element, const N: usize> View<T, N> {
    /// Makes the next atomic release before it acts, acquire after it, or both.
    ///
    /// ```
    /// # use granum::{MemoryOrder::AcqRel, prelude::*};
    /// # let q = Queue::auto()?;
    /// let mut parts = Array::<u32, 1>::zeros(&q, "parts", [100])?;
    /// let mut arrived = Array::<u32, 0>::zeros(&q, "arrived", [])?;
    /// let mut total = Array::<u32, 0>::zeros(&q, "total", [])?;
    /// q.parallel_for("the last one adds up", 0..100, kernel!(|i| {
    ///     parts[i] = i as u32;
    ///     if arrived.ordered(AcqRel).atomic_add([], 1) == 99 {
    ///         total[[]] = parts.iter().sum();
    ///     }
    /// }))?;
    /// assert_eq!(total.get()?, 4950);
    /// # Ok::<(), granum::Error>(())
    /// ```
    pub fn ordered(&mut self, order: MemoryOrder) -> Ordered<'_, T, N> {
        Ordered { view: self, order }
    }
}

/// Defines each atomic as that of the view, between its fences.
macro_rules! atomics {
    ($($bound:ident { $($name:ident($($operand:ident),*) -> $result:ty;)* })*) => {$(
        #[device]
        impl<T: $bound, const N: usize> Ordered<'_, T, N> {$(
            #[doc = concat!("As [`View::", stringify!($name), "`].")]
            #[track_caller]
            pub fn $name(self, index: impl ViewIndex<N> $(, $operand: T)*) -> $result {
                release(self.order);
                let old = self.view.$name(index $(, $operand)*);
                acquire(self.order);
                old
            }
        )*}
    )*};
}

atomics! {
    Element {
        atomic_add(value) -> T;
        atomic_sub(value) -> T;
    }
    Number {
        atomic_load() -> T;
        atomic_store(value) -> ();
        atomic_swap(value) -> T;
        atomic_min(value) -> T;
        atomic_max(value) -> T;
        atomic_compare_exchange(current, new) -> Result<T, T>;
    }
    Integer {
        atomic_and(value) -> T;
        atomic_or(value) -> T;
        atomic_xor(value) -> T;
    }
}
