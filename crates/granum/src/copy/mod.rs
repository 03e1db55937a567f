//! Fills and copies. They launch kernels, so they lie above the patterns.

mod construct;
mod device;
pub(crate) mod engine;
mod host;
pub(crate) mod route;
mod streaming;

use crate::array::allocation::Allocation;
use crate::array::layout::{checked_len, dense_strides};
use crate::array::raw::{self, Raw, Space};
use crate::array::{Selection, SliceMut, View, cell};
use crate::backend::fault::too_large;
use crate::error::{Error, Result};
use crate::language::Element;
use crate::order::Order;
use crate::queue::Queue;
use engine::End;
use granum_macros::kernel;
use route::{Axis, Route};

impl Queue {
    /// Copies between views of one shape, which may have any layouts and strides, and be on any devices.
    ///
    /// Within one GPU this returns at once, as a launch does. Any other copy waits, and so reports the faults of
    /// earlier work; [`prefetch_to_device`](crate::Array::prefetch_to_device) and its counterpart do not. An array
    /// of another device than this queue's does its part on the queue that made it.
    ///
    /// # Errors
    /// If the shapes differ.
    pub fn copy<T: Element, const N: usize>(&self, to: &mut View<T, N>, from: &View<T, N>) -> Result<()> {
        check_shapes((to.label(), &to.shape()), (from.label(), &from.shape()))?;
        // SAFETY: the views have one shape, and their borrows keep them apart.
        unsafe { to.raw.copy_from(self, &from.raw) }
    }
}

/// These run on the queue that made the array, as [`Queue::copy`] does.
impl<T: Element, const N: usize> View<T, N> {
    /// Sets every element to `value`.
    #[doc(alias("deep_copy", "memset"))]
    pub fn fill(&mut self, value: T) -> Result<()> {
        let q = self.queue().clone();
        if self.raw.space == Space::Host {
            // SAFETY: every index of the source is `value`.
            return unsafe { self.raw.copy_from(&q, &Raw::outside(&raw const value, self.shape(), [0; N])) };
        }
        let span = self.raw.span();
        if span.is_dense {
            let Raw { origin, space, .. } = self.raw;
            let start = self.raw.start.with_addr(span.addresses.start as usize);
            let mut flat = SliceMut::new(Raw { start, shape: [self.len()], strides: [1], origin, space });
            let fill = || q.parallel_for("fill", 0..flat.len(), kernel!(|i| flat[i] = value));
            return self.allocation().overwrite(&span, fill);
        }
        q.parallel_for("fill", self.indices(), kernel!(|at| self[at] = value))
    }

    /// Copies `source`, which may have any layout and be on any device.
    ///
    /// # Errors
    /// If the shapes differ.
    #[doc(alias("deep_copy", "memcpy"))]
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        self.queue().clone().copy(self, source)
    }

    /// Copies one part of the view to another. They are selected as in [`slice`](Self::slice), and may overlap.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let mut x = Array::from_slice(&q, "x", [5], &[1, 2, 3, 4, 5])?;
    /// x.copy_within(0..3, 1..4)?;
    /// assert_eq!(x.to_vec()?, [1, 1, 2, 3, 5]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the parts' shapes differ.
    ///
    /// # Panics
    /// If a selection is out of bounds.
    #[track_caller]
    pub fn copy_within<const M: usize>(&mut self, from: impl Selection<N, M>, to: impl Selection<N, M>) -> Result<()> {
        let q = self.queue();
        let selectors = [to.selectors(), from.selectors()];
        let to = self.raw.select::<M>(selectors[0]);
        let from = self.raw.select::<M>(selectors[1]);
        check_shapes((self.label(), &to.shape), (self.label(), &from.shape))?;
        if (0..N).any(|axis| selectors[0][axis].misses(selectors[1][axis], self.extent(axis))) {
            // SAFETY: the parts have one shape and no element in common, and the view is borrowed mutably.
            return unsafe { to.copy_from(q, &from) };
        }
        self.raw.begin_write()?;
        // SAFETY: the parts have one shape, and the view is borrowed mutably.
        unsafe { engine::copy_overlapping(q, self.label(), to.end(), to.route_from(&from)) }
    }

    /// Copies `data`, which is in row-major order.
    ///
    /// # Errors
    /// If `data` does not have one value for each element.
    pub fn copy_from_slice(&mut self, data: &[T]) -> Result<()> {
        check_len(self.label(), &self.shape(), data.len())?;
        // SAFETY: `data` has a value for each element, and the view is borrowed mutably.
        unsafe { self.raw.copy_from(self.queue(), &self.packed(data.as_ptr())) }
    }

    /// Copies the elements into `data`, in row-major order.
    ///
    /// # Errors
    /// If `data` does not have one value for each element.
    pub fn copy_to_slice(&self, data: &mut [T]) -> Result<()> {
        check_len(self.label(), &self.shape(), data.len())?;
        // SAFETY: `data` has room for the elements.
        unsafe { self.packed(data.as_mut_ptr()).copy_from(self.queue(), &self.raw) }
    }

    /// The elements, in row-major order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let mut data = room_for(self.label(), self.len())?;
        // SAFETY: the vector has room for the elements, and the copy writes all of them.
        unsafe {
            self.packed(data.as_mut_ptr()).copy_from(self.queue(), &self.raw)?;
            data.set_len(self.len());
        }
        Ok(data)
    }

    /// The queue that made the array.
    pub fn queue(&self) -> &Queue {
        &self.allocation().queue
    }

    /// Fails if a fault has damaged the elements. The faults of all work that writes them must have been looked for.
    pub(crate) fn ensure_intact(&self) -> Result<()> {
        self.allocation().ensure_intact(&self.raw.span())
    }

    pub(crate) fn allocation(&self) -> &Allocation {
        // SAFETY: a view borrows its array, which owns the allocation.
        unsafe { self.raw.origin.as_ref() }.expect("scratch exists only in kernels")
    }

    /// Row-major elements of this view's shape.
    fn packed(&self, start: *const T) -> Raw<T, N> {
        Raw::outside(start, self.shape(), dense_strides(self.shape(), Order::Right))
    }
}

impl<T: Element> View<T, 0> {
    /// The one element. This waits for the work that writes it.
    pub fn get(&self) -> Result<T> {
        let mut value = [cell::zeroed()];
        self.copy_to_slice(&mut value).map(|()| value[0])
    }
}

impl<T: Element, const N: usize> Raw<T, N> {
    /// Memory that is not an array's, as one end of a copy.
    pub(crate) fn outside(start: *const T, shape: [usize; N], strides: [usize; N]) -> Self {
        Raw { start: start.cast_mut(), shape, strides, origin: std::ptr::null(), space: Space::Host }
    }

    fn end(&self) -> End<'_> {
        // SAFETY: whoever holds a handle borrows its array, which owns the allocation.
        unsafe { self.origin.as_ref() }.filter(|allocation| self.space == Space::Device && !allocation.is_on_host())
    }

    /// Makes the launches that the array's queue holds back.
    pub(crate) fn release(&self) -> Result<()> {
        // SAFETY: as above.
        unsafe { self.origin.as_ref() }.map_or(Ok(()), |allocation| allocation.queue.release())
    }

    pub(crate) fn begin_write(&self) -> Result<()> {
        // SAFETY: as above.
        self.release().map(|()| unsafe { self.origin.as_ref() }.into_iter().for_each(Allocation::note_change))
    }

    fn route_from(&self, source: &Self) -> Route {
        let strides =
            |axis: usize| [self, source].map(|end| end.strides[axis].wrapping_mul(size_of::<T>()).cast_signed());
        let axes: [_; N] = std::array::from_fn(|axis| Axis { extent: self.shape[axis], strides: strides(axis) });
        Route::new([self.start as u64, source.start as u64], size_of::<T>(), &axes)
    }

    /// # Safety
    /// The two must have one shape and no element in common, and be borrowed: this one mutably.
    pub(crate) unsafe fn copy_from(&self, q: &Queue, source: &Self) -> Result<()> {
        self.begin_write().and_then(|()| source.release())?;
        let label = raw::label(self.origin).or(raw::label(source.origin)).unwrap_or_default();
        // SAFETY: as the caller promises.
        let copy = || unsafe { engine::copy(q, label, [self.end(), source.end()], self.route_from(source)) };
        match self.end() {
            Some(target) => target.overwrite(&self.span(), copy),
            None => copy(),
        }
    }
}

/// An empty vector with room for the elements of `label`.
pub(crate) fn room_for<T>(label: &str, len: usize) -> Result<Vec<T>> {
    let mut data = Vec::new();
    data.try_reserve_exact(len).map_err(|_| too_large(label, len * size_of::<T>(), "the host")).map(|()| data)
}

pub(super) fn check_len(label: &str, shape: &[usize], given: usize) -> Result<()> {
    if checked_len(shape) == Some(given) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the slice has {given} values, but {label:?} has the shape {shape:?}; give one value for each element"
    )))
}

pub(crate) fn check_shapes(to: (&str, &[usize]), from: (&str, &[usize])) -> Result<()> {
    if to.1 == from.1 {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "cannot copy {:?} of shape {:?} to {:?} of shape {:?}; slice them to one shape",
        from.0, from.1, to.0, to.1
    )))
}
