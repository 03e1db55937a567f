//! Atomic updates of elements.

use super::raw::Space;
use super::{View, ViewIndex, cell};
use crate::language::caller::Caller;
use crate::language::makeup::Shorts;
use crate::language::{Element, Integer, Number};
use granum_ir::ir::Scalar;
use granum_macros::{builtin, device};

/// Each of these updates one element indivisibly and returns its old value. Integers wrap. They order nothing else,
/// unless they are [`ordered`](Self::ordered) or stand between [fences](crate::fence()).
///
/// A bad index is a fault in a kernel. Outside one they panic as indexing does.
impl<T: Element, const N: usize> View<T, N> {
    /// Adds to a number, or to each number of an array, tuple or struct, one after another.
    #[doc(alias("atomic_fetch_add", "atomicAdd"))]
    #[builtin(View)]
    pub fn atomic_add(&mut self, index: impl ViewIndex<N>, value: T) -> T {
        self.add_each(index.coordinates(), value, false, caller)
    }

    /// Subtracts, as [`atomic_add`](Self::atomic_add) adds.
    #[builtin(View)]
    pub fn atomic_sub(&mut self, index: impl ViewIndex<N>, value: T) -> T {
        self.add_each(index.coordinates(), value, true, caller)
    }

    #[inline(always)]
    #[track_caller]
    fn add_each(&mut self, index: [usize; N], value: T, negate: bool, caller: Caller) -> T {
        const { assert!(!T::MAKEUP.is_restricted, "`atomic_add` and `atomic_sub` need elements that are made of numbers") };
        const {
            assert!(
                T::MAKEUP.is_restricted || !matches!(T::MAKEUP.shorts, Shorts::Mixed),
                "`atomic_add` and `atomic_sub` cannot mix `f16`, `bf16` and 16-bit integers in an element; use `field_mut`"
            );
        }
        let (element, is_shared) = self.atomic_element(index, caller);
        cell::assemble(
            #[inline(always)]
            |offset, scalar| {
                let at = element.wrapping_add(offset);
                let bits = cell::part(&value, offset, scalar);
                let sign = 1 << (scalar.width() - 1);
                let add_halves = match T::MAKEUP.shorts {
                    Shorts::Floats(_, add) if scalar == Scalar::U16 => Some(add),
                    _ => None,
                };
                let bits = match (negate, scalar.is_float() || add_halves.is_some()) {
                    (false, _) => bits,
                    (true, false) => bits.wrapping_neg(),
                    (true, true) => bits ^ sign,
                };
                // SAFETY: `at` is a scalar of an element that `atomic_element` checked.
                unsafe {
                    match scalar {
                        Scalar::F32 => {
                            update(at, is_shared, |old: f32| old + f32::from_bits(bits as u32)).to_bits().into()
                        }
                        Scalar::F64 => update(at, is_shared, |old: f64| old + f64::from_bits(bits)).to_bits(),
                        _ if let Some(add) = add_halves => update(at, is_shared, |old| add(old, bits as u16)).into(),
                        _ if is_shared => cell::add(at, scalar, bits),
                        _ => {
                            let old = cell::get(at, scalar);
                            cell::set(at, scalar, old.wrapping_add(bits));
                            old
                        }
                    }
                }
            },
        )
    }

    /// The address of an element, and whether other threads of the host can reach it. A team runs on one of them.
    #[inline(always)]
    #[track_caller]
    fn atomic_element(&mut self, index: [usize; N], caller: Caller) -> (*mut u8, bool) {
        self.raw.check(index, caller);
        // SAFETY: the check passed, and native code sees only views of the host's memory.
        (unsafe { self.raw.element(index) }.cast(), self.raw.space == Space::Device)
    }
}

/// # Safety
/// `at` must be a valid `T`. If `is_shared`, other threads may use it atomically, and otherwise not at all.
#[inline(always)]
unsafe fn update<T: Number>(at: *mut u8, is_shared: bool, change: impl Fn(T) -> T) -> T {
    // SAFETY: as the caller promises.
    unsafe {
        match is_shared {
            true => T::from_word(cell::update(at, T::SCALAR, |old| change(T::from_word(old)).to_word())),
            false => at.cast::<T>().replace(change(at.cast::<T>().read())),
        }
    }
}

impl<T: Number, const N: usize> View<T, N> {
    #[inline(always)]
    #[track_caller]
    fn update(&mut self, index: [usize; N], caller: Caller, change: impl Fn(T) -> T) -> T {
        let (at, is_shared) = self.atomic_element(index, caller);
        // SAFETY: `atomic_element` checked the index. Other threads reach a shared element only with atomics.
        unsafe { update(at, is_shared, change) }
    }

    /// Keeps the lesser number, passing over NaN.
    #[builtin(View)]
    pub fn atomic_min(&mut self, index: impl ViewIndex<N>, value: T) -> T {
        self.update(index.coordinates(), caller, |old| old.portable_min(value))
    }

    /// Keeps the greater number, passing over NaN.
    #[builtin(View)]
    pub fn atomic_max(&mut self, index: impl ViewIndex<N>, value: T) -> T {
        self.update(index.coordinates(), caller, |old| old.portable_max(value))
    }

    /// Stores `value`.
    #[doc(alias("atomic_exchange", "atomicExch"))]
    #[builtin(View)]
    pub fn atomic_swap(&mut self, index: impl ViewIndex<N>, value: T) -> T {
        self.update(index.coordinates(), caller, |_| value)
    }

    /// Stores `new` if the element has the bits of `current`. The old value is `Ok` if it had, and `Err` if not.
    #[doc(alias = "atomicCas")]
    #[builtin(View)]
    pub fn atomic_compare_exchange(&mut self, index: impl ViewIndex<N>, current: T, new: T) -> Result<T, T> {
        let matches = |old: T| old.to_word() == current.to_word();
        let old = self.update(index.coordinates(), caller, |old| if matches(old) { new } else { old });
        if matches(old) { Ok(old) } else { Err(old) }
    }
}

#[device]
impl<T: Number, const N: usize> View<T, N> {
    /// Reads an element that other threads change with atomics. It costs as much as they do.
    #[track_caller]
    pub fn atomic_load(&mut self, index: impl ViewIndex<N>) -> T {
        self.atomic_compare_exchange(index, T::ZERO, T::ZERO).unwrap_or_else(|old| old)
    }

    /// As [`atomic_swap`](Self::atomic_swap), without a result.
    #[track_caller]
    pub fn atomic_store(&mut self, index: impl ViewIndex<N>, value: T) {
        self.atomic_swap(index, value);
    }
}

impl<T: Integer, const N: usize> View<T, N> {
    /// Applies `&=`.
    #[builtin(View)]
    pub fn atomic_and(&mut self, index: impl ViewIndex<N>, value: T) -> T {
        self.update(index.coordinates(), caller, |old| old & value)
    }

    /// Applies `|=`.
    #[builtin(View)]
    pub fn atomic_or(&mut self, index: impl ViewIndex<N>, value: T) -> T {
        self.update(index.coordinates(), caller, |old| old | value)
    }

    /// Applies `^=`.
    #[builtin(View)]
    pub fn atomic_xor(&mut self, index: impl ViewIndex<N>, value: T) -> T {
        self.update(index.coordinates(), caller, |old| old ^ value)
    }
}
