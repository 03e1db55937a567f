//! `Array`.

use super::allocation::Allocation;
use super::form::Form;
use super::layout::{check_alignment, checked_len, dense_strides};
use super::raw::{Raw, Space};
use super::{Layout, Shape, Slice, SliceMut, View, cell, view_handle};
use crate::error::{Error, Result};
use crate::language::Element;
use crate::order::Order;
use crate::queue::Queue;
use crate::work::Direction;
use granum_ir::ir::MAX_RANK;

/// Labelled memory on a device, of rank 0 to 8. It dereferences to a [`View`].
///
/// Any queue of its device may use it: `&` and `&mut` order those uses as they would on the host.
///
/// Each constructor fails if the shape is too large for the device's memory.
#[doc(alias("Buf", "DualView"))]
pub struct Array<T, const N: usize> {
    /// Owns `origin`, which is in an `Arc`.
    pub(crate) raw: Raw<T, N>,
    pub(crate) order: Order,
}

view_handle!(mut Array<T, N>);

impl<T: Element, const N: usize> Array<T, N> {
    /// An array whose numbers are all 0, and whose `bool`s are `false`, whose `Option`s are `None`, and whose enums are
    /// their first variant.
    #[doc(alias = "allocBuf")]
    pub fn zeros(q: &Queue, label: &str, shape: impl Shape<N>) -> Result<Self> {
        Self::allocate(q, label, shape.into_layout(), true)
    }

    /// The caller must write each element before anything reads it, and drop the array if it cannot.
    pub(crate) fn unwritten(q: &Queue, label: &str, shape: impl Shape<N>) -> Result<Self> {
        Self::allocate(q, label, shape.into_layout(), false)
    }

    pub(crate) fn allocate(q: &Queue, label: &str, layout: Layout<N>, zeroed: bool) -> Result<Self> {
        let is_zero_enough = T::MAKEUP.is_blank_zero;
        let array = Self::around(q, label, layout, |bytes| Allocation::new(q, label, bytes, zeroed && is_zero_enough))?;
        if zeroed && !is_zero_enough {
            // A fault could skip a kernel, but not the transfer of the host's copy.
            let start = array.allocation().begin_on_host()?;
            // SAFETY: the host's copy has room for the elements, and the array is nobody else's yet.
            unsafe { cell::make_blank(start as *mut T, array.len()) };
        }
        Ok(array)
    }

    pub(crate) fn around(
        q: &Queue,
        label: &str,
        Layout { shape, order }: Layout<N>,
        allocate: impl FnOnce(usize) -> Result<Allocation>,
    ) -> Result<Self> {
        const { assert!(N <= MAX_RANK, "the rank of an array is at most 8") };
        check_alignment::<T>();
        let allocation = allocate(bytes(label, &shape, size_of::<T>())?)?;
        let start = allocation.address as *mut T;
        let is_open = order.is_none();
        let order = order.unwrap_or(q.backend().order());
        let strides = dense_strides(shape, order);
        let origin =
            allocation.into_origin(Form::of::<Self>(&shape, order).with_strides(&strides).with_open_order(is_open));
        Ok(Array { raw: Raw { start, shape, strides, origin, space: Space::Device }, order })
    }

    /// The elements on the host, where they can be indexed. They are copied only if the device has changed them.
    ///
    /// A GPU's array keeps this copy, in pinned memory, until it is dropped. A CPU's array needs none.
    ///
    /// # Errors
    /// If work on the array failed, or the host has no room for a copy.
    #[doc(alias("create_mirror_view", "sync_host"))]
    pub fn host(&self) -> Result<Slice<'_, T, N>> {
        self.raw.on_host_side(false).map(Slice::new)
    }

    /// As [`host`](Self::host), but mutably. The device gets the changes when it next uses the array.
    #[doc(alias = "modify_host")]
    pub fn host_mut(&mut self) -> Result<SliceMut<'_, T, N>> {
        self.raw.on_host_side(true).map(SliceMut::new)
    }

    /// Queues on `q` the transfer that the next kernel would need after [`host_mut`](Self::host_mut), and returns at
    /// once. The transfer overlaps the kernels of other queues.
    ///
    /// # Errors
    /// If `q` is of another device.
    #[doc(alias = "sync_device")]
    pub fn prefetch_to_device(&self, q: &Queue) -> Result<()> {
        self.allocation().prefetch(q, Direction::Upload)
    }

    /// As [`prefetch_to_device`](Self::prefetch_to_device), for the transfer that the next [`host`](Self::host) would
    /// need. That call then waits for this transfer, and not for later work.
    pub fn prefetch_to_host(&self, q: &Queue) -> Result<()> {
        self.allocation().prefetch(q, Direction::Download)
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
        // SAFETY: `around` made the origin, and every view of the array has ended.
        unsafe { Allocation::free(self.raw.origin) };
    }
}
