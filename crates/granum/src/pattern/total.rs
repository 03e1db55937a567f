//! The running total of a reduction or a scan, as the host has it: a value, then the words of its exact sums.

use crate::backend::Joining;
use crate::language::DeviceType;
use crate::reducer::exact::sums;
use crate::reducer::{Reducer, describe_reducer, identity, join};
use granum_ir::source;
use std::alloc::Layout;
use std::cell::{Cell, RefCell};

/// A reducer, and the place for its result.
pub(crate) struct Total<T, R> {
    pub reducer: R,
    /// Its exact floats have not been replaced by their sums yet.
    result: Cell<Option<T>>,
    result_sums: RefCell<Vec<u64>>,
    /// The element that receives the result, which a GPU stores itself.
    element: Option<*mut T>,
}

impl<T: DeviceType + Copy, R: Reducer<T>> Total<T, R> {
    pub fn new(reducer: R) -> Self {
        Total { reducer, result: Cell::new(None), result_sums: RefCell::default(), element: None }
    }

    pub fn stored_at(reducer: R, element: *mut T) -> Self {
        Total { element: Some(element), ..Total::new(reducer) }
    }

    #[inline(never)]
    pub fn result(&self) -> T {
        let (value, mut sums) = self.unrounded();
        sums::round(&self.reducer, &mut sums, value)
    }

    /// That of a reducer without exact sums, if the launch has been made.
    pub fn received(&self) -> Option<T> {
        self.result.get()
    }

    /// Takes the result and its exact sums.
    pub fn unrounded(&self) -> (T, Vec<u64>) {
        (self.result.get().expect("a launch that succeeds has a result"), self.result_sums.take())
    }

    pub fn describe() -> (source::Type, source::Reducer) {
        (R::ty(), describe_reducer::<T, R>())
    }

    /// # Safety
    /// The pointer must be to a total that has been set, whose sums nothing else uses meanwhile.
    #[inline(always)]
    pub unsafe fn sums<'a>(&self, total: *const u8) -> &'a mut [u64] {
        if const { R::EXACT.is_none() } {
            return &mut [];
        }
        let first = size_of::<T>().next_multiple_of(size_of::<u64>());
        // SAFETY: this is where `layout` puts them.
        unsafe { std::slice::from_raw_parts_mut(total.add(first).cast_mut().cast(), sums::len(&self.reducer)) }
    }

    fn decoded(words: &[u64]) -> (T, &[u64]) {
        (T::decode(words).expect("lowering admits only values of scalars"), &words[T::WORDS..])
    }

    /// # Safety
    /// As for [`sums`](Self::sums).
    #[inline(always)]
    unsafe fn join_to(&self, total: *mut u8, (value, sums): (T, &[u64])) {
        // SAFETY: as the caller promises.
        unsafe {
            *total.cast() = join(&self.reducer, *total.cast::<T>(), value);
            sums::merge(&self.reducer, self.sums(total), sums);
        }
    }
}

impl<T: DeviceType + Copy, R: Reducer<T>> Joining for Total<T, R> {
    fn layout(&self) -> Layout {
        if const { R::EXACT.is_none() } {
            return Layout::new::<T>();
        }
        let whole = Layout::array::<u64>(sums::len(&self.reducer)).and_then(|sums| Layout::new::<T>().extend(sums));
        whole.expect("lowering limits the size of a value").0.pad_to_align()
    }

    unsafe fn set_identity(&self, value: *mut u8) {
        // SAFETY: the caller gives room for a total, and zeroes are the sums of nothing.
        unsafe {
            if const { R::EXACT.is_some() } {
                value.write_bytes(0, self.layout().size());
            }
            value.cast::<T>().write(identity(&self.reducer));
        }
    }

    unsafe fn join(&self, total: *mut u8, value: *const u8) {
        // SAFETY: the caller gives two totals.
        unsafe { self.join_to(total, (*value.cast(), self.sums(value))) };
    }

    unsafe fn encode(&self, value: *const u8, words: &mut [u64]) {
        // SAFETY: the caller gives a total.
        let (value, sums) = unsafe { (&*value.cast::<T>(), self.sums(value)) };
        value.encode(words);
        words[T::WORDS..].copy_from_slice(sums);
    }

    unsafe fn decode(&self, words: &[u64], value: *mut u8) {
        let (decoded, sums) = Self::decoded(words);
        // SAFETY: the caller gives a total.
        unsafe {
            value.cast::<T>().write(decoded);
            self.sums(value).copy_from_slice(sums);
        }
    }

    unsafe fn join_words(&self, total: *mut u8, words: &[u64]) {
        // SAFETY: the caller gives a total.
        unsafe { self.join_to(total, Self::decoded(words)) };
    }

    unsafe fn finish(&self, total: *const u8) {
        // SAFETY: the caller gives a total.
        let (value, sums) = unsafe { (*total.cast::<T>(), self.sums(total)) };
        match self.element {
            // SAFETY: the launch borrows the element mutably, and has found it in the host's memory.
            Some(element) => unsafe { element.write(sums::round(&self.reducer, sums, value)) },
            None => {
                self.result.set(Some(value));
                self.result_sums.replace(sums.to_vec());
            }
        }
    }

    fn receive(&self, words: &[u64]) {
        let (value, sums) = Self::decoded(words);
        self.result.set(Some(value));
        self.result_sums.replace(sums.to_vec());
    }
}
