//! Fills, copies and algorithms in graphs.

use super::launcher::Launcher;
use super::{radix, scan, select};
use crate::array::{SliceMut, View};
use crate::copy::check_shapes;
use crate::error::Result;
use crate::language::{Body, Element, Kernel, Number};
use crate::pattern::Graph;
use crate::policy::Policy;
use crate::queue::Queue;
use crate::reducer::Reducer;
use granum_macros::kernel;
use std::{cell::RefCell, ops::Range};

/// Each records what the method of that name does on a view or a [`Queue`], and records nothing if it fails. The graph
/// keeps the room that an algorithm needs. All views must be on the graph's device.
///
/// ```
/// # use granum::{Graph, prelude::*};
/// # let q = Queue::auto()?;
/// let cells = Array::from_slice(&q, "cells", [4], &[2usize, 0, 2, 1])?;
/// let mut starts = Array::<u32, 1>::zeros(&q, "starts", [4])?;
/// let mut step = Graph::new(&q);
/// step.fill(&mut starts, 0)?;
/// step.parallel_for("count", 0..4, kernel!(|i| starts[cells[i]] += 1))?;
/// step.scan_in_place(Sum, &mut starts)?;
/// step.repeat(2, (&cells, &mut starts))?;
/// assert_eq!(starts.to_vec()?, [0, 1, 2, 4]);
/// # Ok::<(), granum::Error>(())
/// ```
impl Graph {
    /// Records a [`View::fill`].
    pub fn fill<T: Element, const N: usize>(&mut self, view: &mut View<T, N>, value: T) -> Result<()> {
        if const { N == 0 } {
            self.parallel_for("fill", 0..1, kernel!(|_| view[[0; N]] = value))
        } else {
            self.parallel_for("fill", view.indices(), kernel!(|at| view[at] = value))
        }
    }

    /// Records a [`Queue::copy`].
    pub fn copy<T: Element, const N: usize>(&mut self, to: &mut View<T, N>, from: &View<T, N>) -> Result<()> {
        check_shapes((to.label(), &to.shape()), (from.label(), &from.shape()))?;
        if const { N == 0 } {
            self.parallel_for("copy", 0..1, kernel!(|_| to[[0; N]] = from[[0; N]]))
        } else {
            self.parallel_for("copy", to.indices(), kernel!(|at| to[at] = from[at]))
        }
    }

    /// Records a [`Queue::sort`].
    pub fn sort<K: Number>(&mut self, keys: &mut View<K, 1>) -> Result<()> {
        self.algorithm(|recorder| radix::sort(recorder, keys))
    }

    /// Records a [`Queue::sort_by_key`].
    pub fn sort_by_key<K: Number, V: Element>(&mut self, keys: &mut View<K, 1>, values: &mut View<V, 1>) -> Result<()> {
        self.algorithm(|recorder| radix::sort_by_low_bits(recorder, keys, values, K::SORT_BITS))
    }

    /// Records a [`Queue::sort_by_key_in`].
    pub fn sort_by_key_in<K: Number + Ord, V: Element>(
        &mut self,
        keys: &mut View<K, 1>,
        values: &mut View<V, 1>,
        range: Range<K>,
    ) -> Result<()> {
        self.algorithm(|recorder| radix::sort_in_range(recorder, keys, values, range))
    }

    /// Records a [`Queue::exclusive_scan`].
    pub fn exclusive_scan<T: Element>(
        &mut self,
        reducer: impl Reducer<T>,
        to: &mut View<T, 1>,
        from: &View<T, 1>,
    ) -> Result<()> {
        self.algorithm(|recorder| scan::exclusive(recorder, reducer, to, from))
    }

    /// Records a [`Queue::inclusive_scan`].
    pub fn inclusive_scan<T: Element>(
        &mut self,
        reducer: impl Reducer<T>,
        to: &mut View<T, 1>,
        from: &View<T, 1>,
    ) -> Result<()> {
        self.algorithm(|recorder| scan::inclusive(recorder, reducer, to, from))
    }

    /// Records a [`Queue::scan_in_place`].
    pub fn scan_in_place<T: Element>(&mut self, reducer: impl Reducer<T>, values: &mut View<T, 1>) -> Result<()> {
        self.algorithm(|recorder| scan::in_place(recorder, reducer, values))
    }

    /// Records a [`Queue::inclusive_scan_in_place`].
    pub fn inclusive_scan_in_place<T: Element>(
        &mut self,
        reducer: impl Reducer<T>,
        values: &mut View<T, 1>,
    ) -> Result<()> {
        self.algorithm(|recorder| scan::inclusive_in_place(recorder, reducer, values))
    }

    /// Records a [`Queue::reverse`].
    pub fn reverse<T: Element>(&mut self, values: &mut View<T, 1>) -> Result<()> {
        self.algorithm(|recorder| select::reverse(recorder, values))
    }

    fn algorithm(&mut self, record: impl FnOnce(&Recorder) -> Result<()>) -> Result<()> {
        self.all_or_nothing(|graph| record(&Recorder { queue: graph.queue().clone(), graph: RefCell::new(graph) }))
    }
}

struct Recorder<'g> {
    queue: Queue,
    graph: RefCell<&'g mut Graph>,
}

impl<'g> Launcher for Recorder<'g> {
    type Temporary<T: Element, const N: usize> = SliceMut<'g, T, N>;

    fn queue(&self) -> &Queue {
        &self.queue
    }

    fn temporary<T: Element, const N: usize>(&self, label: &str, shape: [usize; N]) -> Result<SliceMut<'g, T, N>> {
        // SAFETY: the lifetime is that of the borrow which `all_or_nothing` gave.
        unsafe { self.graph.borrow_mut().temporary(label, shape) }
    }

    fn each<P: Policy>(
        &self,
        label: &str,
        policy: P,
        kernel: Kernel<P::Index, (), impl Body<P::Index, ()>>,
    ) -> Result<()> {
        self.graph.borrow_mut().parallel_for(label, policy, kernel)
    }

    fn each_on_gpu<P: Policy>(
        &self,
        label: &str,
        policy: P,
        kernel: Kernel<P::Index, (), impl Body<P::Index, ()>>,
    ) -> Result<()> {
        self.graph.borrow_mut().for_each::<false, P, _>(label, policy, kernel)
    }

    fn assign<T: Element>(&self, to: &mut View<T, 1>, from: &View<T, 1>) -> Result<()> {
        self.graph.borrow_mut().copy(to, from)
    }

    unsafe fn scan_only<const IN_PLACE: bool, T: Element>(
        &self,
        label: &str,
        len: usize,
        reducer: impl Reducer<T>,
        input: Kernel<usize, T, impl Body<usize, T>>,
        output: Kernel<(usize, T), (), impl Body<(usize, T), ()>>,
    ) -> Result<()> {
        let mut total = self.temporary(label, [])?;
        let mut graph = self.graph.borrow_mut();
        // SAFETY: as the caller promises.
        unsafe { graph.scan_into::<IN_PLACE, _, _, _, _, _>(label, 0..len, reducer, &mut total, input, output) }
    }
}
