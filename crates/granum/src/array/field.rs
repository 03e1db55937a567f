//! Views of one field of each element.

use super::raw::Raw;
use super::slice::{Rank, Successor};
use super::{Slice, SliceMut, View, cell};
use crate::language::Element;
use std::ptr;

/// None of these copies anything. Call them on the host, and let a kernel capture the result.
///
/// The closure runs once, on a blank element, and only shows where the field lies. The elements must hold no enum or
/// `Option`, and the size of what the result holds must divide theirs, as that of any number does.
///
/// # Panics
/// If the closure gives something that is no part of its argument.
impl<T: Element, const N: usize> View<T, N> {
    /// Borrows one field of each element.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// #[derive(Clone, Copy, Element)]
    /// struct Body {
    ///     position: [f64; 3],
    ///     mass: f64,
    /// }
    ///
    /// # let q = Queue::auto()?;
    /// let mut bodies = Array::<Body, 1>::zeros(&q, "bodies", [2])?;
    /// bodies.field_mut(|body| &mut body.mass).fill(1.5)?;
    /// assert_eq!(bodies.field(|body| &body.mass).to_vec()?, [1.5; 2]);
    /// assert_eq!(bodies.components(|body| &body.position).shape(), [2, 3]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    #[track_caller]
    pub fn field<F: Element>(&self, field: impl FnOnce(&T) -> &F) -> Slice<'_, F, N> {
        Slice::new(self.raw.parts_at(offset_of(|blank| field(blank))))
    }

    /// As [`field`](Self::field), but mutably.
    #[track_caller]
    pub fn field_mut<F: Element>(&mut self, field: impl FnOnce(&mut T) -> &mut F) -> SliceMut<'_, F, N> {
        SliceMut::new(self.raw.parts_at(offset_of(|blank| field(blank))))
    }

    /// Borrows a field that is an array, whose items become one more axis after the last.
    #[track_caller]
    pub fn components<F: Element, const K: usize, const M: usize>(
        &self,
        field: impl FnOnce(&T) -> &[F; K],
    ) -> Slice<'_, F, M>
    where
        Rank<N>: Successor<Next = Rank<M>>,
    {
        Slice::new(self.raw.parts_at(offset_of(|blank| field(blank))).with_items(K))
    }

    /// As [`components`](Self::components), but mutably.
    #[track_caller]
    pub fn components_mut<F: Element, const K: usize, const M: usize>(
        &mut self,
        field: impl FnOnce(&mut T) -> &mut [F; K],
    ) -> SliceMut<'_, F, M>
    where
        Rank<N>: Successor<Next = Rank<M>>,
    {
        SliceMut::new(self.raw.parts_at(offset_of(|blank| field(blank))).with_items(K))
    }
}

/// Where every element has an `F`.
#[track_caller]
fn offset_of<T: Element, F>(field: impl FnOnce(&mut T) -> &F) -> usize {
    // Only some elements would have the field of a variant.
    const { assert!(!T::MAKEUP.holds_enum, "a view of a field needs elements without enums and `Option`s") };
    let mut blank = cell::zeroed::<T>();
    let start = (&raw const blank).addr();
    let offset = ptr::from_ref(field(&mut blank)).addr().wrapping_sub(start);
    let is_within = offset.checked_add(size_of::<F>()).is_some_and(|end| end <= size_of::<T>());
    assert!(is_within && align_of::<F>() <= align_of::<T>(), "the closure must give a field of its argument");
    offset
}

impl<T: Element, const N: usize> Raw<T, N> {
    /// Each element must have an `F` at the offset.
    fn parts_at<F: Element>(&self, offset: usize) -> Raw<F, N> {
        const {
            assert!(
                size_of::<F>() > 0 && size_of::<T>().is_multiple_of(size_of::<F>()),
                "the size of a field must divide that of the element; pick a number in it, or use `components`"
            );
        }
        let strides = self.strides.map(|stride| stride.wrapping_mul(size_of::<T>() / size_of::<F>()));
        let Raw { start, shape, strides, origin, space } = self.with_axes(self.shape, strides);
        Raw { start: start.wrapping_byte_add(offset).cast(), shape, strides, origin, space }
    }

    /// Each element must be the first of `count` in a row.
    fn with_items<const M: usize>(&self, count: usize) -> Raw<T, M> {
        let longer = |axes: [usize; N], last| std::array::from_fn(|axis| axes.get(axis).copied().unwrap_or(last));
        self.with_axes(longer(self.shape, count), longer(self.strides, 1))
    }
}
