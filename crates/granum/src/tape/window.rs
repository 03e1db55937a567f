//! Views that have no element type, and that keep their memory alive.

use crate::array::SliceMut;
use crate::array::allocation::Allocation;
use crate::array::raw::{Raw, Space};
use crate::copy::engine::{self, End};
use crate::copy::route::{Axis, Route};
use crate::error::{Error, Result};
use crate::language::Element;
use crate::queue::Queue;
use granum_ir::source::view_words;
use std::ops::Range;
use std::sync::Arc;

/// Where the elements of a view lie in their allocation. It holds for every allocation that mirrors that one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Placement {
    /// In bytes, of the element whose index is all zeros.
    pub offset: u64,
    pub element_size: usize,
    /// The extent and the stride of each, as in [`view_words`].
    pub axes: Vec<(u64, u64)>,
}

impl Placement {
    /// `base` is the address of the allocation.
    pub fn of_words(view: &[u64], rank: usize, element_size: usize, base: u64) -> Placement {
        let offset = view[view_words::ADDRESS].wrapping_sub(base);
        Placement { offset, element_size, axes: view_words::axes(rank, view).collect() }
    }

    /// Elements without gaps, the first axis fastest.
    pub fn dense(element_size: usize, extents: &[u64]) -> Placement {
        let stride = |axis: usize| extents[..axis].iter().fold(1u64, |stride, &extent| stride.wrapping_mul(extent));
        Placement {
            offset: 0,
            element_size,
            axes: extents.iter().enumerate().map(|(axis, &extent)| (extent, stride(axis))).collect(),
        }
    }

    pub fn extents(&self) -> impl Iterator<Item = u64> + Clone {
        self.axes.iter().map(|axis| axis.0)
    }

    pub fn len(&self) -> u64 {
        if self.extents().any(|extent| extent == 0) { 0 } else { self.extents().fold(1, u64::saturating_mul) }
    }

    pub fn bytes(&self) -> u64 {
        self.len().saturating_mul(self.element_size as u64)
    }

    fn span(&self) -> Range<u64> {
        view_words::addresses(self.offset, self.element_size, self.axes.iter().copied())
    }

    pub fn may_overlap(&self, other: &Placement) -> bool {
        let [ours, theirs] = [self, other].map(Placement::span);
        ours.start.max(theirs.start) < ours.end.min(theirs.end)
    }

    fn fastest_first(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.axes.len()).collect();
        order.sort_by_key(|&axis| view_words::distance(self.axes[axis].1));
        order
    }

    /// Whether two indices may give one element, as they do in a broadcast.
    pub fn may_repeat(&self) -> bool {
        let mut reach = 0u64;
        let mut long_axes = self.fastest_first().into_iter().map(|axis| self.axes[axis]).filter(|axis| axis.0 > 1);
        self.len() > 0
            && long_axes.any(|(extent, stride)| {
                let distance = view_words::distance(stride);
                let is_within = distance <= reach;
                reach += distance * (extent - 1);
                is_within
            })
    }

    /// The same elements without gaps, with the axes in the same order.
    pub fn packed(&self) -> Placement {
        let mut packed = Placement { offset: 0, ..self.clone() };
        let mut stride = 1u64;
        for axis in self.fastest_first() {
            packed.axes[axis].1 = stride;
            stride = stride.wrapping_mul(packed.axes[axis].0);
        }
        packed
    }
}

#[derive(Clone)]
pub(super) struct Window {
    pub memory: Arc<Allocation>,
    pub placement: Placement,
}

impl Window {
    /// New memory for a placement without gaps.
    pub fn new(q: &Queue, label: &str, placement: Placement, zeroed: bool) -> Result<Window> {
        let too_large =
            |_| Error::invalid(format!("{label:?} needs more than {} bytes; use a smaller problem", isize::MAX));
        let bytes = isize::try_from(placement.bytes()).map_err(too_large)?;
        Ok(Window { memory: Arc::new(Allocation::new(q, label, bytes.cast_unsigned(), zeroed)?), placement })
    }

    /// It outlives the borrow, which the tape makes up for by [holding writes](Allocation::hold_writes).
    pub fn of<T: Element, const N: usize>(view: &Raw<T, N>) -> Window {
        let mut words = vec![0; view_words::count(N)];
        view.encode(&mut words);
        // SAFETY: a user has the view.
        let memory = unsafe { Allocation::share(view.origin) };
        Window { placement: Placement::of_words(&words, N, size_of::<T>(), memory.address), memory }
    }

    /// A copy of elements that lie without gaps in the host's memory.
    ///
    /// # Safety
    /// They must be valid at `start`, and borrowed.
    pub unsafe fn upload(q: &Queue, label: &str, start: u64, placement: Placement) -> Result<Window> {
        let window = Window::new(q, label, placement, false)?;
        let route = Route::new([window.start(), start], window.memory.bytes, &[]);
        // SAFETY: the window is new, and the caller vouches for the other end.
        unsafe { engine::copy(q, label, [window.end(), None], route) }.map(|()| window)
    }

    fn start(&self) -> u64 {
        self.memory.address.wrapping_add(self.placement.offset)
    }

    fn end(&self) -> End<'_> {
        Some(&*self.memory).filter(|memory| !memory.is_on_host())
    }

    pub fn encode(&self, words: &mut [u64]) {
        let axes = &self.placement.axes;
        words[view_words::ADDRESS] = self.start();
        words[view_words::ORIGIN] = Arc::as_ptr(&self.memory) as u64;
        for (axis, &(extent, stride)) in axes.iter().enumerate() {
            words[view_words::extent(axis)] = extent;
            words[view_words::stride(axes.len(), axis)] = stride;
        }
    }

    /// # Safety
    /// The elements must be valid ones of this type and rank. Nothing else may use them while the result writes, nor
    /// write them while it reads.
    pub unsafe fn typed<T: Element, const N: usize>(&self) -> SliceMut<'_, T, N> {
        let axes = &self.placement.axes;
        SliceMut::new(Raw {
            start: self.start() as *mut T,
            shape: std::array::from_fn(|axis| axes[axis].0 as usize),
            strides: std::array::from_fn(|axis| axes[axis].1 as usize),
            origin: Arc::as_ptr(&self.memory),
            space: Space::Device,
        })
    }

    /// # Safety
    /// The two must have one shape and no element in common. Nothing else may use this one, nor write the source.
    pub unsafe fn copy_from(&self, q: &Queue, source: &Window) -> Result<()> {
        let size = self.placement.element_size;
        let bytes = |stride: u64| stride.wrapping_mul(size as u64) as isize;
        let axes = self.placement.axes.iter().zip(&source.placement.axes);
        let axes: Vec<_> =
            axes.map(|(to, from)| Axis { extent: to.0 as usize, strides: [to.1, from.1].map(bytes) }).collect();
        let route = Route::new([self.start(), source.start()], size, &axes);
        // SAFETY: as the caller promises.
        unsafe { engine::copy(q, &source.memory.label, [self.end(), source.end()], route) }
    }

    /// A copy in the memory of `q`.
    ///
    /// # Safety
    /// Nothing may write the elements meanwhile.
    pub unsafe fn duplicate(&self, q: &Queue) -> Result<Window> {
        let copy = Window::new(q, &self.memory.label, self.placement.packed(), false)?;
        // SAFETY: the copy is new.
        unsafe { copy.copy_from(q, self) }.map(|()| copy)
    }
}
