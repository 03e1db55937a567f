//! Fills and copies.

use super::allocation::{Allocation, too_large};
use super::layout::checked_len;
use super::raw::{Raw, Space};
use super::{Array, SliceMut, View, region::Region, row_major};
use crate::backend::host_memory::HostMemory;
use crate::{Element, Error, Result, kernel};

/// These run on the queue that made the array, after all work that uses it. Those that move data to or from the host
/// wait, and so report the faults of earlier work.
impl<T: Element, const N: usize> View<T, N> {
    /// Sets every element to `value`.
    pub fn fill(&mut self, value: T) -> Result<()> {
        if self.raw.space == Space::Host {
            return self.write_dense(&vec![value; self.len()]);
        }
        let q = self.allocation().queue.clone();
        match self.flat() {
            Some(flat) => {
                let mut flat = SliceMut::new(flat);
                q.parallel_for("fill", 0..flat.len(), kernel!(|i| flat[i] = value))
            }
            None => q.parallel_for("fill", self.indices(), kernel!(|at| self[at] = value)),
        }
    }

    /// Copies `source`, which may have any layout and be on any device.
    ///
    /// # Errors
    /// If the shapes differ.
    pub fn copy_from(&mut self, source: &Self) -> Result<()> {
        if self.shape() != source.shape() {
            return Err(different_shapes((self.label(), &self.shape()), (source.label(), &source.shape())));
        }
        let q = self.allocation().queue.clone();
        let is_reachable = |view: &Self| view.raw.space == Space::Device && q.reaches(view.allocation());
        if !is_reachable(self) || !is_reachable(source) {
            return self.copy_from_slice(&source.to_vec()?);
        }
        self.copy_on_device(source)
    }

    fn copy_on_device(&mut self, source: &Self) -> Result<()> {
        let q = self.allocation().queue.clone();
        let is_alike = (0..N).all(|axis| self.extent(axis) < 2 || self.raw.strides[axis] == source.raw.strides[axis]);
        match (self.flat(), source.flat()) {
            (Some(to), Some(from)) if is_alike || self.is_empty() => {
                let (mut to, from) = (SliceMut::new(to), View::of(&from));
                q.parallel_for("copy", 0..to.len(), kernel!(|i| to[i] = from[i]))
            }
            _ => q.parallel_for("copy", self.indices(), kernel!(|at| self[at] = source[at])),
        }
    }

    /// Copies `data`, which is in row-major order.
    ///
    /// # Errors
    /// If `data` does not have one value for each element.
    pub fn copy_from_slice(&mut self, data: &[T]) -> Result<()> {
        check_len(self.label(), &self.shape(), data.len())?;
        if self.is_addressable() || Region::of(&self.raw).is_dense() {
            return self.write_dense(data);
        }
        // The gaps belong to someone else, so a kernel spreads the elements out.
        let packed = Array::from_slice(&self.allocation().queue, self.label(), row_major(self.shape()), data)?;
        self.copy_on_device(&packed)
    }

    /// Copies the elements into `data`, in row-major order.
    ///
    /// # Errors
    /// If `data` does not have one value for each element.
    pub fn copy_to_slice(&self, data: &mut [T]) -> Result<()> {
        check_len(self.label(), &self.shape(), data.len())?;
        // SAFETY: `data` has room for the elements.
        unsafe { self.read_into(data.as_mut_ptr()) }
    }

    /// The elements, in row-major order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let (mut data, len) = (Vec::new(), self.len());
        data.try_reserve_exact(len).map_err(|_| too_large(self.label(), len * size_of::<T>(), "the host"))?;
        // SAFETY: the vector has room for the elements, and `read_into` writes all of them.
        unsafe {
            self.read_into(data.as_mut_ptr())?;
            data.set_len(len);
        }
        Ok(data)
    }

    pub(crate) fn allocation(&self) -> &Allocation {
        // SAFETY: a view borrows its array, which owns the allocation.
        unsafe { self.raw.origin.as_ref() }.expect("scratch exists only in kernels")
    }

    /// Whether the host can follow the view's pointer.
    fn is_addressable(&self) -> bool {
        self.raw.space == Space::Host || self.allocation().is_on_host()
    }

    /// The elements in the order of memory, if they have no gaps.
    fn flat(&self) -> Option<Raw<T, 1>> {
        let Raw { start, origin, space, .. } = self.raw;
        Region::of(&self.raw).is_dense().then(|| Raw { start, shape: [self.len()], strides: [1], origin, space })
    }

    /// `data` must have the view's length, and the view be addressable or dense.
    pub(super) fn write_dense(&mut self, data: &[T]) -> Result<()> {
        let (region, start) = (Region::of(&self.raw), self.raw.start.cast());
        assert!(data.len() == self.len() && (self.is_addressable() || region.is_dense()));
        // SAFETY: the view is borrowed mutably, and the assertion holds.
        unsafe {
            match self.is_addressable() {
                true => region.spread(data.as_ptr().cast(), start),
                false => upload(self.allocation(), &region, data.as_ptr().cast(), start as u64)?,
            }
        }
        Ok(())
    }

    /// # Safety
    /// `packed` must have room for the elements.
    unsafe fn read_into(&self, packed: *mut T) -> Result<()> {
        let (region, start) = (Region::of(&self.raw), self.raw.start.cast());
        // SAFETY: the view is borrowed, and the caller provides the room.
        unsafe {
            match self.is_addressable() {
                true => region.gather(start, packed.cast()),
                false => download(self.allocation(), &region, start as u64, packed.cast())?,
            }
        }
        Ok(())
    }
}

impl<T: Element> View<T, 0> {
    /// The one element. This waits for the work that writes it.
    pub fn get(&self) -> Result<T> {
        let mut value = [super::cell::zeroed()];
        self.copy_to_slice(&mut value).map(|()| value[0])
    }
}

fn staging(allocation: &Allocation, bytes: usize) -> Result<HostMemory> {
    HostMemory::new(bytes, false).ok_or_else(|| too_large(&allocation.label, bytes, "the host"))
}

/// # Safety
/// The region at `address` must be dense and borrowed mutably, and `packed` must hold its elements.
unsafe fn upload(allocation: &Allocation, region: &Region, packed: *const u8, address: u64) -> Result<()> {
    let (queue, bytes) = (&allocation.queue, region.bytes());
    let reordered = (!region.is_row_major()).then(|| staging(allocation, bytes)).transpose()?;
    allocation.acquire(queue, true)?;
    // SAFETY: the staging memory spans the region, and the caller vouches for the rest.
    unsafe {
        reordered.iter().for_each(|memory| region.spread(packed, memory.start()));
        queue.backend().upload(address, reordered.as_ref().map_or(packed, |memory| memory.start()), bytes)
    }
}

/// # Safety
/// The region at `address` must be borrowed, and `packed` must have room for its elements.
unsafe fn download(allocation: &Allocation, region: &Region, address: u64, packed: *mut u8) -> Result<()> {
    let (queue, bytes) = (&allocation.queue, region.span());
    let spanned = (!region.is_row_major()).then(|| staging(allocation, bytes)).transpose()?;
    allocation.acquire(queue, false)?;
    // SAFETY: the staging memory spans the region, and the caller vouches for the rest. The gaps are never looked at.
    unsafe {
        queue.backend().download(address, spanned.as_ref().map_or(packed, HostMemory::start), bytes)?;
        spanned.iter().for_each(|memory| region.gather(memory.start(), packed));
    }
    Ok(())
}

pub(super) fn check_len(label: &str, shape: &[usize], given: usize) -> Result<()> {
    if checked_len(shape) == Some(given) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the slice has {given} values, but {label:?} has the shape {shape:?}; give one value for each element"
    )))
}

fn different_shapes(to: (&str, &[usize]), from: (&str, &[usize])) -> Error {
    Error::invalid(format!(
        "cannot copy {:?} of shape {:?} to {:?} of shape {:?}; slice them to one shape",
        from.0, from.1, to.0, to.1
    ))
}
