//! Views of someone else's memory, with any strides.

mod claim;
mod overlap;

use crate::array::allocation::{Allocation, Keeper};
use crate::array::form::Form;
use crate::array::layout::{check_alignment, checked_len, dense_strides};
use crate::array::raw::{Raw, Space};
use crate::array::{Slice, View, view_handle};
use crate::error::{Error, Result};
use crate::language::Element;
use crate::order::Order;
use crate::pattern::{Loan, Owner};
use crate::queue::Queue;
use claim::Claim;
use granum_ir::ir::MAX_RANK;
use overlap::Bytes;

/// Elements in someone else's memory, for reading. It dereferences to a [`View`].
///
/// Dropping it waits for the work on it, so that the owner may then change or free the memory. A queue on the owner's
/// [stream](Queue::from_stream) needs no such wait.
#[doc(alias("MemoryUnmanaged", "LayoutStride", "createView"))]
pub struct Import<T, const N: usize> {
    raw: Raw<T, N>,
    _tenure: Box<Tenure>,
}

/// As [`Import`], for reading and writing. No other import may overlap it.
///
/// ```
/// # use granum::{ImportMut, prelude::*};
/// let q = Queue::new(&"cpu".parse()?)?;
/// let mut padded_rows = [1.0, 2.0, -1.0, 3.0, 4.0, -1.0];
/// // SAFETY: the elements lie in the array, which nothing else uses until the import is dropped.
/// let mut u = unsafe { ImportMut::from_raw_parts(&q, "u", [2, 2], [3, 1], padded_rows.as_mut_ptr())? };
/// q.parallel_for("scale", u.indices(), kernel!(|at| u[at] *= 10.0))?;
/// drop(u);
/// assert_eq!(padded_rows, [10.0, 20.0, -1.0, 30.0, 40.0, -1.0]);
/// # Ok::<(), granum::Error>(())
/// ```
pub struct ImportMut<T, const N: usize> {
    raw: Raw<T, N>,
    _tenure: Box<Tenure>,
}

view_handle!(Import<T, N>);
view_handle!(mut ImportMut<T, N>);

/// What ends with an import, in this order.
struct Tenure {
    origin: *const Allocation,
    _claim: Option<Claim>,
    _lease: Option<Lease>,
}

/// Dropping it tells the memory's owner that the import has ended.
pub(super) type Lease = Box<dyn Send + Sync>;

// SAFETY: it owns the allocation, which is `Send` and `Sync`.
unsafe impl Send for Tenure {}
// SAFETY: as above.
unsafe impl Sync for Tenure {}

impl Drop for Tenure {
    fn drop(&mut self) {
        // SAFETY: `Parts::import` made the origin, and every view of the import has ended.
        unsafe { Allocation::free(self.origin) };
    }
}

/// Where the elements of an import lie.
pub(super) struct Parts<T, const N: usize> {
    pub shape: [usize; N],
    pub strides: [isize; N],
    pub start: *mut T,
    pub lease: Option<Lease>,
}

impl<T: Element, const N: usize> Parts<T, N> {
    /// # Safety
    /// As for [`Import::from_raw_parts`].
    pub unsafe fn for_reading(self, q: &Queue, label: &str) -> Result<Import<T, N>> {
        self.import::<Import<T, N>>(q, label, false).map(|(raw, _tenure)| Import { raw, _tenure })
    }

    /// # Safety
    /// As for [`ImportMut::from_raw_parts`].
    pub unsafe fn for_writing(self, q: &Queue, label: &str) -> Result<ImportMut<T, N>> {
        self.import::<ImportMut<T, N>>(q, label, true).map(|(raw, _tenure)| ImportMut { raw, _tenure })
    }

    fn import<Handle: 'static>(self, q: &Queue, label: &str, writes: bool) -> Result<(Raw<T, N>, Box<Tenure>)> {
        const { assert!(N <= MAX_RANK, "the rank of an array is at most 8") };
        check_alignment::<T>();
        let Parts { shape, strides, start, lease } = self;
        let refused =
            |why: &str| Error::invalid(format!("{label:?} has the shape {shape:?} and the strides {strides:?}, {why}"));
        let too_large = || refused(&format!("which take over {} bytes or leave the memory; check both", isize::MAX));
        let size = checked_len(&shape).and_then(|len| len.checked_mul(size_of::<T>()));
        let is_empty = size.filter(|&size| size <= isize::MAX as usize).ok_or_else(too_large)? == 0;
        // Other libraries leave anything in the address of an empty array, and in the stride of an axis with one index.
        let start = if is_empty { std::ptr::dangling_mut() } else { start };
        q.admit_memory(label, start)?;
        let dense = dense_strides(shape, Order::Right);
        let stride =
            |axis: usize| if is_empty || shape[axis] == 1 { dense[axis] } else { strides[axis].cast_unsigned() };

        let mut addresses = start as u64..start as u64;
        let mut claim = None;
        if !is_empty {
            let bytes =
                Bytes::of(start as u64, size_of::<T>(), shape.into_iter().zip(strides)).ok_or_else(too_large)?;
            if writes && !bytes.is_nested() {
                return Err(refused("so that two indices may give one element; to write it, pass a copy"));
            }
            addresses = bytes.addresses();
            claim = Some(Claim::new(label, q.backend().memory(), bytes, writes)?);
        }
        let keeper = if q.embedding().owns_stream && lease.is_none() { Keeper::StreamOwner } else { Keeper::Foreign };
        let allocation = Allocation::at(q, label, addresses.start, (addresses.end - addresses.start) as usize, keeper);
        let strides = std::array::from_fn(stride);
        let origin = allocation.into_origin(Form::of::<Handle>(&shape, Order::Right).with_strides(&strides));
        let raw = Raw { start, shape, strides, origin, space: Space::Device };
        Ok((raw, Box::new(Tenure { origin, _claim: claim, _lease: lease })))
    }
}

impl<T: Element, const N: usize> Import<T, N> {
    /// Imports elements in the memory of the device of `q`. `start` is the one whose index is all zeroes. `strides`
    /// counts elements, and may be negative or zero.
    ///
    /// # Errors
    /// If the elements overlap an [`ImportMut`], `start` is null or misaligned, or the device is one of OpenCL or
    /// `check`.
    ///
    /// # Safety
    /// - Each index must give a valid element, within one block of the device's memory, once the work so far on the stream of
    ///   `q` is done.
    /// - Nothing may change or free the elements until the import is dropped. On a queue from [`Queue::from_stream`], the work
    ///   on that stream must be over too.
    pub unsafe fn from_raw_parts(
        q: &Queue,
        label: &str,
        shape: [usize; N],
        strides: [isize; N],
        start: *const T,
    ) -> Result<Self> {
        // SAFETY: as the caller promises.
        unsafe { Parts { shape, strides, start: start.cast_mut(), lease: None }.for_reading(q, label) }
    }
}

impl<T: Element, const N: usize> ImportMut<T, N> {
    /// As [`Import::from_raw_parts`].
    ///
    /// # Errors
    /// Also if the elements overlap any other import, or if an axis does not step over all that the faster ones reach.
    ///
    /// # Safety
    /// As there, and nothing else may read the elements either. On a GPU, an atomic on fewer than 4 bytes needs the
    /// whole aligned word around them to be allocated.
    pub unsafe fn from_raw_parts(
        q: &Queue,
        label: &str,
        shape: [usize; N],
        strides: [isize; N],
        start: *mut T,
    ) -> Result<Self> {
        // SAFETY: as the caller promises.
        unsafe { Parts { shape, strides, start, lease: None }.for_writing(q, label) }
    }
}

macro_rules! imports {
    ($($import:ident),*) => {$(
        impl<T: Element, const N: usize> $import<T, N> {
            /// As [`Array::host`](crate::Array::host). A GPU copies the gaps between the elements too.
            pub fn host(&self) -> Result<Slice<'_, T, N>> {
                self.raw.on_host_side(false).map(Slice::new)
            }
        }

        impl<T: Element, const N: usize> Owner for $import<T, N> {
            fn allocations<'a>(&'a self, visit: &mut dyn FnMut(Loan<'a>)) {
                visit(Loan::of(self));
            }
        }
    )*};
}
imports!(Import, ImportMut);
