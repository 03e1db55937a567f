//! The types that arrays store.

use super::DeviceType;
use crate::language::nesting::{Depth, Nesting};
use granum_ir::ir::Scalar;

/// A type that an array can store: a number, `bool`, or an array, a tuple or a `#[derive(Element)]` struct of elements.
///
/// An element is made of scalars alone, so zeroes are a valid value, and so is whatever a data race leaves behind.
///
/// # Safety
/// Implement this only with the derive macro: the hidden items must list every scalar exactly.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored in an array",
    note = "elements are numbers, `bool`, and arrays, tuples and `#[derive(Element)]` structs of them",
    note = "an enum is not one, because a data race could tear it; store its number instead"
)]
pub unsafe trait Element: DeviceType + Copy + 'static {
    /// What is inside all levels of `[T; K]`, which for any other element is the element itself.
    #[doc(hidden)]
    type Leaf: Element;

    /// The number of those levels.
    #[doc(hidden)]
    type Depth: Nesting;

    /// The length of one of those levels, counted from the outside.
    #[doc(hidden)]
    #[inline(always)]
    fn level_len(_level: usize) -> usize {
        1
    }

    /// Whether some bits are not a valid value.
    #[doc(hidden)]
    const HOLDS_BOOL: bool;

    /// Visits the offset and the type of each scalar of an element that lies at offset `at`.
    #[doc(hidden)]
    fn scalars(at: usize, visit: &mut impl FnMut(usize, Scalar));
}

// SAFETY: the items are elements, one after another.
unsafe impl<T: Element, const K: usize> Element for [T; K] {
    type Leaf = T::Leaf;
    type Depth = <T::Depth as Nesting>::Deeper;
    const HOLDS_BOOL: bool = T::HOLDS_BOOL;

    #[inline(always)]
    fn level_len(level: usize) -> usize {
        if level == 0 { K } else { T::level_len(level - 1) }
    }

    #[inline(always)]
    fn scalars(at: usize, visit: &mut impl FnMut(usize, Scalar)) {
        for position in 0..K {
            T::scalars(at + position * size_of::<T>(), visit);
        }
    }
}

// SAFETY: it has no scalars.
unsafe impl<T: ?Sized + 'static> Element for std::marker::PhantomData<T> {
    type Leaf = Self;
    type Depth = Depth<0>;
    const HOLDS_BOOL: bool = false;

    fn scalars(_: usize, _: &mut impl FnMut(usize, Scalar)) {}
}
