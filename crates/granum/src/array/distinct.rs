//! Views into whose elements no two indices accumulate.

use super::raw::Raw;
use super::{View, view_handle};
use crate::language::Element;
use granum_macros::builtin;
use std::marker::PhantomData;

/// A view whose `+=` needs no atomics. It comes from [`View::distinct`], and dereferences to a [`View`].
pub struct Distinct<'a, T, const N: usize> {
    raw: Raw<T, N>,
    borrow: PhantomData<&'a mut ()>,
}

view_handle!(mut Distinct<'_, T, N>, is_distinct: true);

impl<T: Element, const N: usize> View<T, N> {
    /// Says that no two indices or threads of a launch reach one element through the result, as with a permutation or
    /// one colour of a mesh. Its `+=`, `-=`, `|=`, `&=` and `^=` are then a plain load and store. Call it on the host or
    /// in a kernel.
    ///
    /// If that is false, updates may be lost, but no memory is corrupted. The `check` device reports it.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let order = Array::from_slice(&q, "order", [3], &[2usize, 0, 1])?;
    /// let mut y = Array::full(&q, "y", [3], 10)?;
    /// q.parallel_for("permute", 0..3, kernel!(|i| y.distinct()[order[i]] += i))?;
    /// assert_eq!(y.to_vec()?, [11, 12, 10]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    #[builtin(View)]
    pub fn distinct(&mut self) -> Distinct<'_, T, N> {
        if caller.is_host() {
            self.raw.note_variable();
        }
        Distinct { raw: self.raw, borrow: PhantomData }
    }
}
