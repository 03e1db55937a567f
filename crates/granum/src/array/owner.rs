//! `Array`.

use super::allocation::Allocation;
use super::layout::{checked_len, dense_strides};
use super::raw::{Raw, Space};
use super::{Layout, Shape, Slice, SliceMut, View, view_handle};
use crate::{Body, Element, Error, Kernel, Queue, Result, kernel};
use granum_ir::ir::MAX_RANK;

/// Labelled memory on a device, of rank 0 to 8. It dereferences to a [`View`].
///
/// Any queue of its device may use it: `&` and `&mut` order those uses as they would on the host.
///
/// Each constructor fails if the shape is too large for the device's memory.
pub struct Array<T, const N: usize> {
    /// Owns `origin`, which is a `Box`.
    raw: Raw<T, N>,
}

view_handle!(mut Array<T, N>);

impl<T: Element, const N: usize> Array<T, N> {
    /// An array whose numbers are all 0, and whose `bool`s are `false`.
    pub fn zeros(q: &Queue, label: &str, shape: impl Shape<N>) -> Result<Self> {
        Self::allocate(q, label, shape.into_layout(), true)
    }

    /// An array whose elements are all `value`.
    pub fn full(q: &Queue, label: &str, shape: impl Shape<N>, value: T) -> Result<Self> {
        let mut array = Self::unfilled(q, label, shape.into_layout())?;
        array.fill(value).map(|()| array)
    }

    /// A copy of `data`, which is in row-major order whatever the layout of the array.
    ///
    /// # Errors
    /// If `data` does not have one value for each element.
    pub fn from_slice(q: &Queue, label: &str, shape: impl Shape<N>, data: &[T]) -> Result<Self> {
        let layout = shape.into_layout();
        super::transfer::check_len(label, &layout.shape, data.len())?;
        let mut array = Self::unfilled(q, label, layout)?;
        array.write_dense(data).map(|()| array)
    }

    /// An array that holds the kernel's value for each index. The launch has the array's label.
    ///
    /// # Errors
    /// As [`Queue::parallel_for`].
    pub fn from_fn(
        q: &Queue,
        label: &str,
        shape: impl Shape<N>,
        mut kernel: Kernel<[usize; N], T, impl Body<[usize; N], T>>,
    ) -> Result<Self> {
        let mut array = Self::unfilled(q, label, shape.into_layout())?;
        let (indices, fast_math) = (array.indices(), kernel.has_fast_math());
        if const { N == 0 } {
            q.for_each(label, 0..1, fast_math, kernel!(|_| array[[0; N]] = kernel.call([0; N])))?;
        } else {
            q.for_each(label, indices, fast_math, kernel!(|at| array[at] = kernel.call(at)))?;
        }
        Ok(array)
    }

    /// An array that is about to be filled. On a GPU a fault can prevent that, and leave any bits behind.
    pub(super) fn unfilled(q: &Queue, label: &str, layout: Layout<N>) -> Result<Self> {
        Self::allocate(q, label, layout, T::HOLDS_BOOL)
    }

    fn allocate(q: &Queue, label: &str, Layout { shape, order }: Layout<N>, zeroed: bool) -> Result<Self> {
        const { assert!(N <= MAX_RANK, "the rank of an array is at most 8") };
        const { assert!(align_of::<T>() <= 64, "the alignment of an element is at most 64 bytes") };
        let allocation = Allocation::new(q, label, bytes(label, &shape, size_of::<T>())?, zeroed)?;
        let (start, strides) =
            (allocation.address as *mut T, dense_strides(shape, order.unwrap_or(q.backend().order())));
        Ok(Array {
            raw: Raw { start, shape, strides, origin: Box::into_raw(Box::new(allocation)), space: Space::Device },
        })
    }

    /// The elements on the host, where they can be indexed. They are copied only if the device has changed them.
    ///
    /// # Errors
    /// If work on the array failed, or the host has no room for a copy.
    pub fn host(&self) -> Result<Slice<'_, T, N>> {
        self.on_host(false).map(Slice::new)
    }

    /// As [`host`](Self::host), but mutably. The device gets the changes when it next uses the array.
    pub fn host_mut(&mut self) -> Result<SliceMut<'_, T, N>> {
        self.on_host(true).map(SliceMut::new)
    }

    fn on_host(&self, writes: bool) -> Result<Raw<T, N>> {
        Ok(Raw { start: self.allocation().on_host(writes)?.cast(), space: Space::Host, ..self.raw })
    }
}

fn bytes(label: &str, shape: &[usize], element_size: usize) -> Result<usize> {
    const LIMIT: usize = isize::MAX as usize;
    let bytes = checked_len(shape).and_then(|len| len.checked_mul(element_size)).filter(|&bytes| bytes <= LIMIT);
    bytes.ok_or_else(|| {
        Error::invalid(format!("the shape {shape:?} of {label:?} needs more than {LIMIT} bytes; use a smaller one"))
    })
}

impl<T, const N: usize> Drop for Array<T, N> {
    fn drop(&mut self) {
        // SAFETY: `allocate` made the box, and every view of the array has ended.
        drop(unsafe { Box::from_raw(self.raw.origin.cast_mut()) });
    }
}
