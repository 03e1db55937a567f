//! The same elements under another shape: reshaped, with permuted axes, or broadcast.

use super::layout::{checked_len, dense_strides};
use super::raw::{Raw, label};
use super::{Slice, SliceMut, View};
use crate::backend::fault::name;
use crate::language::Element;
use crate::order::Order;
use granum_ir::ir::MAX_RANK;
use granum_macros::builtin;

/// None of these copies anything. Call them on the host, and let a kernel capture the result.
impl<T: Element, const N: usize> View<T, N> {
    /// Borrows the elements mutably under another shape, which has them in the same row-major order.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let mut a = Array::from_slice(&q, "a", row_major([2, 2]), &[4, 3, 2, 1])?;
    /// q.sort(&mut a.reshape([4]))?;
    /// assert_eq!(a.to_vec()?, [1, 2, 3, 4]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the number of elements differs, or if the shape joins axes that are not row-major without gaps. Those of an
    /// array that has the device's layout never count as such, so that all devices agree. Any axis can be split.
    #[track_caller]
    pub fn reshape<const M: usize>(&mut self, shape: [usize; M]) -> SliceMut<'_, T, M> {
        SliceMut::new(self.raw.reshaped(shape))
    }

    /// As [`reshape`](Self::reshape), for reading.
    #[track_caller]
    pub fn reshaped<const M: usize>(&self, shape: [usize; M]) -> Slice<'_, T, M> {
        Slice::new(self.raw.reshaped(shape))
    }

    /// Borrows the elements mutably with their axes in another order: axis `k` of the result is `axes[k]` of this view.
    ///
    /// # Panics
    /// Unless `axes` has each axis once.
    #[track_caller]
    pub fn permute(&mut self, axes: [usize; N]) -> SliceMut<'_, T, N> {
        SliceMut::new(self.raw.permuted(axes))
    }

    /// As [`permute`](Self::permute), for reading. `a.permuted([1, 0])` is the transpose of a matrix.
    #[doc(alias = "transpose")]
    #[track_caller]
    pub fn permuted(&self, axes: [usize; N]) -> Slice<'_, T, N> {
        Slice::new(self.raw.permuted(axes))
    }

    /// Repeats the elements to fill a larger shape, for reading. As in NumPy, the last axes of the two are matched, and
    /// an axis that this view lacks or whose extent is 1 is repeated.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let x = Array::from_slice(&q, "x", [2], &[1, 2])?;
    /// assert_eq!(x.broadcast([3, 2]).to_vec()?, [1, 2, 1, 2, 1, 2]);
    /// assert_eq!(x.reshaped([2, 1]).broadcast([2, 3]).to_vec()?, [1, 1, 1, 2, 2, 2]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    ///
    /// # Panics
    /// If two matched extents differ otherwise, or no array could have the shape.
    #[track_caller]
    pub fn broadcast<const M: usize>(&self, shape: [usize; M]) -> Slice<'_, T, M> {
        const { assert!(N <= M, "`broadcast` cannot lower the rank; use `slice`") };
        let own = self.shape();
        let problem = || format!("cannot broadcast {:?} of shape {own:?} to {shape:?}", self.label());
        let bytes = checked_len(&shape).and_then(|len| len.checked_mul(size_of::<T>()));
        if bytes.is_none_or(|bytes| bytes > isize::MAX as usize) {
            panic!("{}; use a shape of at most {} bytes", problem(), isize::MAX);
        }
        let mut strides = [0; M];
        for (axis, &extent) in own.iter().enumerate().filter(|(_, extent)| **extent != 1) {
            if extent != shape[M - N + axis] {
                panic!("{}; each extent must be 1, or that of the same axis counted from the last", problem());
            }
            strides[M - N + axis] = self.raw.strides[axis];
        }
        Slice::new(self.raw.with_axes(shape, strides))
    }
}

impl<T: Element> View<T, 1> {
    /// The elements from `first` on, as a row-major box. Unlike the public methods, kernels can call this.
    #[builtin(View)]
    pub(crate) fn block<const M: usize>(&self, first: usize, shape: [usize; M]) -> Slice<'_, T, M> {
        Slice::new(self.raw.block(first, shape))
    }

    #[builtin(View)]
    pub(crate) fn block_mut<const M: usize>(&mut self, first: usize, shape: [usize; M]) -> SliceMut<'_, T, M> {
        SliceMut::new(self.raw.block(first, shape))
    }
}

impl<T: Element> Raw<T, 1> {
    #[inline(always)]
    #[track_caller]
    fn block<const M: usize>(&self, first: usize, shape: [usize; M]) -> Raw<T, M> {
        let Raw { start, shape: [extent], strides: [stride], origin, space } = *self;
        let end = shape.into_iter().try_rfold(1, usize::checked_mul).and_then(|len| len.checked_add(first));
        assert!(end.is_some_and(|end| end <= extent), "a block does not fit its array");
        let strides = dense_strides(shape, Order::Right).map(|dense| dense.wrapping_mul(stride));
        Raw { start: start.wrapping_add(first.wrapping_mul(stride)), shape, strides, origin, space }
    }
}

impl<T: Element, const N: usize> Raw<T, N> {
    /// The caller sees to it that the new indices reach only elements of this handle.
    pub(super) fn with_axes<const M: usize>(&self, shape: [usize; M], strides: [usize; M]) -> Raw<T, M> {
        const { assert!(M <= MAX_RANK, "the rank of a view is at most 8") };
        self.note_variable();
        Raw { start: self.start, shape, strides, origin: self.origin, space: self.space }
    }

    #[track_caller]
    fn permuted(&self, axes: [usize; N]) -> Self {
        assert!(
            (0..N).all(|axis| axes.contains(&axis)),
            "{axes:?} is no order of the axes of {}; name each axis below {N} once",
            name(label(self.origin))
        );
        self.with_axes(axes.map(|axis| self.shape[axis]), axes.map(|axis| self.strides[axis]))
    }

    #[track_caller]
    fn reshaped<const M: usize>(&self, shape: [usize; M]) -> Raw<T, M> {
        let strides = match checked_len(&shape) {
            len if len != Some(self.len()) => Err(format!("the new shape must have {} elements too", self.len())),
            Some(0) => Ok([0; M]),
            _ => self.strides_for(shape).map_err(String::from),
        };
        match strides {
            Ok(strides) => self.with_axes(shape, strides),
            Err(remedy) => {
                panic!("cannot reshape {} from {:?} to {shape:?}; {remedy}", name(label(self.origin)), self.shape)
            }
        }
    }

    /// Goes through both shapes from the last axis. They have one number of elements, which is not zero.
    fn strides_for<const M: usize>(&self, shape: [usize; M]) -> Result<[usize; M], &'static str> {
        let mut old = self.shape.into_iter().zip(self.strides).rev().filter(|&(extent, _)| extent > 1);
        let mut strides = [1; M];
        // The elements that lie at even distances and have no new axis yet, and that distance.
        let mut left = 1usize;
        let mut stride = 1usize;
        for axis in (0..M).rev() {
            while !left.is_multiple_of(shape[axis]) {
                let (extent, own) = old.next().expect("the old shape has as many elements");
                if left == 1 {
                    stride = own;
                } else if View::of(self).allocation().form.is_order_open() {
                    return Err("its layout depends on the device, so make it with `row_major(shape)`");
                } else if own != stride.wrapping_mul(left) {
                    return Err("the axes to be joined are not row-major without gaps, so copy it to an array that is");
                }
                left *= extent;
            }
            strides[axis] = stride;
            stride = stride.wrapping_mul(shape[axis]);
            left /= shape[axis];
        }
        Ok(strides)
    }
}
