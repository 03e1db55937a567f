//! The ways to make an [`Array`] that need a kernel or a copy.

use super::check_len;
use crate::array::raw::Raw;
use crate::array::{Array, Layout, Shape, View};
use crate::error::Result;
use crate::language::{Body, Element, Kernel};
use crate::queue::Queue;
use granum_macros::kernel;

impl<T: Element, const N: usize> Array<T, N> {
    /// An array whose elements are all `value`.
    pub fn full(q: &Queue, label: &str, shape: impl Shape<N>, value: T) -> Result<Self> {
        Self::filled(q, label, shape, |array| array.fill(value))
    }

    /// A copy of `data`, which is in row-major order whatever the layout of the array.
    ///
    /// # Errors
    /// If `data` does not have one value for each element.
    pub fn from_slice(q: &Queue, label: &str, shape: impl Shape<N>, data: &[T]) -> Result<Self> {
        let layout = shape.into_layout();
        check_len(label, &layout.shape, data.len())?;
        Self::copied(q, label, layout, |array| array.copy_from_slice(data))
    }

    /// An array whose elements all come from `copy`.
    pub(crate) fn copied(
        q: &Queue,
        label: &str,
        shape: impl Shape<N>,
        copy: impl FnOnce(&mut View<T, N>) -> Result<()>,
    ) -> Result<Self> {
        let mut array = Self::unwritten(q, label, shape)?;
        // A fault would skip a copy that needs a kernel.
        copy(&mut array).and_then(|()| q.backend().settle())?;
        array.allocation().note_written();
        Ok(array)
    }

    /// An array that holds the kernel's value for each index. The launch has the array's label.
    ///
    /// # Errors
    /// As [`Queue::parallel_for`].
    #[rustfmt::skip]
    pub fn from_fn( // Wrap the closure in `kernel!(..)`.
        q: &Queue,
        label: &str,
        shape: impl Shape<N>,
        mut kernel: Kernel<[usize; N], T, impl Body<[usize; N], T>>,
    ) -> Result<Self> {
        Self::filled(q, label, shape, |array| {
            let indices = array.indices();
            let fast_math = kernel.has_fast_math();
            if const { N == 0 } {
                q.for_each(label, 0..1, fast_math, kernel!(|_| array[[0; N]] = kernel.call([0; N])))
            } else {
                q.for_each(label, indices, fast_math, kernel!(|at| array[at] = kernel.call(at)))
            }
        })
    }

    /// An array whose elements all come from the kernel that `fill` launches.
    pub(crate) fn filled(
        q: &Queue,
        label: &str,
        shape: impl Shape<N>,
        fill: impl FnOnce(&mut View<T, N>) -> Result<()>,
    ) -> Result<Self> {
        let mut array = Self::unwritten(q, label, shape)?;
        if !q.is_host() {
            array.allocation().condition().set_blank(true);
        }
        fill(&mut array)?;
        array.allocation().note_written();
        // On a GPU a fault can stop the kernel. Any bytes are a number, but they must not be taken for a `bool` or a
        // tag.
        if T::MAKEUP.is_restricted {
            q.backend().settle()?;
        }
        Ok(array)
    }

    /// Changes the shape. The elements that both shapes have keep their values, and new ones are as in
    /// [`zeros`](Self::zeros). The order in memory stays.
    ///
    /// # Errors
    /// If the device has no room for both shapes at once, or earlier work failed. The array is then unchanged.
    pub fn resize(&mut self, shape: [usize; N]) -> Result<()> {
        if shape == self.shape() {
            return Ok(());
        }
        let q = &self.allocation().queue;
        let common = std::array::from_fn(|axis| shape[axis].min(self.extent(axis)));
        let order = (!self.allocation().form.is_order_open()).then_some(self.order);
        let resized = Self::allocate(q, self.label(), Layout { shape, order }, common != shape)?;
        // SAFETY: both arrays have the common shape, and the new one is nobody else's.
        unsafe { Raw { shape: common, ..resized.raw }.copy_from(q, &Raw { shape: common, ..self.raw })? };
        // A fault would skip the copy.
        q.backend().settle()?;
        *self = resized;
        Ok(())
    }
}
