//! Arrays whose indices start anywhere.

use crate::array::element_access::{At, Atomically, Changed, Indexed, IndexedMut, Lent};
use crate::array::located::Located;
use crate::array::{Array, View};
use crate::backend::{fault, unwind};
use crate::error::{Error, Result};
use crate::language::Element;
use crate::language::caller::Caller;
use crate::language::device_type::array_of;
use crate::language::fact::BuiltIn;
use crate::pattern::{Loan, Owner};
use crate::queue::Queue;
use granum_macros::{DeviceType, device};
use std::array::from_fn;
use std::ops::{Index, IndexMut, Range};

/// An array whose axes start at any index, such as -1 for a ghost cell. A kernel indexes it with `isize` for rank 1, or
/// with `[isize; N]`.
///
/// ```
/// # use granum::{OffsetArray, prelude::*};
/// # let q = Queue::auto()?;
/// let mut u = OffsetArray::<isize, 2>::zeros(&q, "u", [-1..5, -1..5])?;
/// q.parallel_for("fill", u.indices(), kernel!(|[i, j]| u[[i, j]] = i * j))?;
/// let corners = q.parallel_reduce("corners", [0..4, 0..4], Sum, kernel!(|[i, j]| u[[i - 1, j - 1]]))?;
/// assert_eq!((corners, u.array().host()?[[0, 0]]), (4, 1));
/// # Ok::<(), granum::Error>(())
/// ```
// Lowering knows the order of the fields.
#[doc(alias = "OffsetView")]
#[derive(Debug, DeviceType)]
pub struct OffsetArray<T: Element, const N: usize> {
    array: Array<T, N>,
    starts: [isize; N],
}

/// An index of an [`OffsetArray`] of rank `N`: `[isize; N]`, or `isize` for rank 1.
#[diagnostic::on_unimplemented(
    message = "an `OffsetArray` of rank {N} cannot be indexed by `{Self}`",
    label = "an index is `[isize; {N}]`, or `isize` for rank 1; convert other integers with `as isize`"
)]
pub trait OffsetIndex<const N: usize>: Coordinates<N> {}

impl OffsetIndex<1> for isize {}
impl<const N: usize> OffsetIndex<N> for [isize; N] {}

pub trait Coordinates<const N: usize> {
    fn coordinates(self) -> [isize; N];
}

impl Coordinates<1> for isize {
    #[inline(always)]
    fn coordinates(self) -> [isize; 1] {
        [self]
    }
}

impl<const N: usize> Coordinates<N> for [isize; N] {
    #[inline(always)]
    fn coordinates(self) -> Self {
        self
    }
}

impl<T: Element, const N: usize> OffsetArray<T, N> {
    /// An array of zeroes with these indices, in the device's layout. A reversed range is empty.
    pub fn zeros(q: &Queue, label: &str, indices: [Range<isize>; N]) -> Result<Self> {
        Self::new(Array::zeros(q, label, indices.each_ref().map(Range::len))?, indices.map(|range| range.start))
    }

    /// Gives the first element of an array the index `starts`.
    ///
    /// # Errors
    /// If an axis would end above `isize::MAX`.
    pub fn new(array: Array<T, N>, starts: [isize; N]) -> Result<Self> {
        if (0..N).any(|axis| starts[axis].checked_add_unsigned(array.extent(axis)).is_none()) {
            let problem = format!("{:?} of shape {:?} cannot start at {starts:?}", array.label(), array.shape());
            return Err(Error::invalid(format!("{problem}: its axes must end by {}; start lower", isize::MAX)));
        }
        Ok(OffsetArray { array, starts })
    }

    /// The same elements with indices from 0, for copies, slices and the host.
    pub fn array(&self) -> &Array<T, N> {
        &self.array
    }

    /// As [`array`](Self::array), but mutably.
    pub fn array_mut(&mut self) -> &mut Array<T, N> {
        &mut self.array
    }

    /// Gives up the offsets.
    pub fn into_array(self) -> Array<T, N> {
        self.array
    }

    /// The index within the array. It is checked here, so that a fault shows the index that the user gave.
    #[inline(always)]
    #[track_caller]
    fn position(&self, index: impl OffsetIndex<N>) -> [usize; N] {
        let index = index.coordinates();
        let shape = self.array.shape();
        let position = array_of(|axis| index[axis].wrapping_sub(self.starts[axis]) as usize);
        if (0..N).any(|axis| position[axis] >= shape[axis]) {
            let starts = self.starts.map(|start| start as usize);
            let words = [position, shape, starts].as_flattened().iter().map(|&word| word as u64).collect::<Vec<_>>();
            unwind::raise(fault::bad_offset_index(Some(self.array.label()), &words));
        }
        position
    }
}

#[device]
impl<T: Element, const N: usize> OffsetArray<T, N> {
    /// The policy that visits every element.
    pub fn indices(&self) -> [Range<isize>; N] {
        from_fn(|axis| self.starts[axis]..self.starts[axis].wrapping_add(self.array.extent(axis) as isize))
    }
}

impl<T: Element, I: OffsetIndex<N>, const N: usize> Indexed<I> for OffsetArray<T, N> {
    type Item = T;
    type Indexing = BuiltIn;
    type Reader = Atomically;

    #[inline(always)]
    #[track_caller]
    fn device_read(&self, index: I, caller: Caller) -> Located<'_, T> {
        self.array.located(self.position(index), caller)
    }
}

impl<T: Element, I: OffsetIndex<N>, const N: usize> IndexedMut<I> for OffsetArray<T, N> {
    #[inline(always)]
    #[track_caller]
    fn device_change(&mut self, index: I, caller: Caller) -> Changed<'_, T> {
        let position = self.position(index);
        self.array.changed(position, caller, true)
    }

    #[inline(always)]
    #[track_caller]
    fn device_replace(&mut self, index: I, caller: Caller) -> Changed<'_, T> {
        let position = self.position(index);
        self.array.changed(position, caller, false)
    }
}

#[doc(hidden)]
impl<'h, T: Element, I: OffsetIndex<N>, const N: usize> Index<At<'h, I, T>> for OffsetArray<T, N> {
    type Output = Lent<'h, T>;

    #[inline(always)]
    fn index(&self, At(index, caller, held): At<'h, I, T>) -> &Lent<'h, T> {
        &self.array[At(self.position(index), caller, held)]
    }
}

#[doc(hidden)]
impl<'h, T: Element, I: OffsetIndex<N>, const N: usize> IndexMut<At<'h, I, T>> for OffsetArray<T, N> {
    #[inline(always)]
    fn index_mut(&mut self, At(index, caller, held): At<'h, I, T>) -> &mut Lent<'h, T> {
        let position = self.position(index);
        &mut self.array[At(position, caller, held)]
    }
}

/// Outside a kernel this panics, as indexing an array does.
impl<T: Element, I: OffsetIndex<N>, const N: usize> Index<I> for OffsetArray<T, N> {
    type Output = T;

    fn index(&self, index: I) -> &T {
        View::index(&self.array, self.position(index))
    }
}

impl<T: Element, I: OffsetIndex<N>, const N: usize> IndexMut<I> for OffsetArray<T, N> {
    fn index_mut(&mut self, index: I) -> &mut T {
        let position = self.position(index);
        View::index_mut(&mut self.array, position)
    }
}

impl<T: Element, const N: usize> Owner for OffsetArray<T, N> {
    fn allocations<'a>(&'a self, visit: &mut dyn FnMut(Loan<'a>)) {
        self.array.allocations(visit);
    }

    fn parameters(&self) -> Vec<isize> {
        self.starts.to_vec()
    }
}
