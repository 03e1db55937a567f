//! Launches that are recorded once and run many times.

mod lend;

pub use lend::Arrays;
pub(crate) use lend::Owner;

use super::job::{For, Reduce, Scan, Total};
use crate::array::users::Work;
use crate::backend::recording::{Recording, Saved, Step, Visit};
use crate::policy::Described;
use crate::{Body, DeviceType, Element, Error, Integer, Kernel, Policy, Queue, Reducer, Result, View};
use std::collections::BTreeMap;
use std::{fmt, mem::ManuallyDrop, ptr, sync::Arc};

/// A sequence of launches that is recorded once, and then runs as often as needed. On CUDA it is a CUDA graph, which
/// saves most of the cost of each launch. Elsewhere it is a loop.
///
/// Recording runs nothing. It copies the numbers that a kernel captures and notes its arrays, and the kernel's borrows
/// then end. Each run borrows the arrays again, so between runs they are free for any other use.
///
/// ```
/// # use granum::{Graph, prelude::*};
/// # let q = Queue::auto()?;
/// let (mut x, mut v) = (Array::full(&q, "x", [100], 1.0)?, Array::<f64, 1>::zeros(&q, "v", [100])?);
/// let mut step = Graph::new(&q);
/// step.parallel_for("kick", 0..100, kernel!(|i| v[i] -= 0.5 * x[i]))?;
/// step.parallel_for("drift", 0..100, kernel!(|i| x[i] += 0.5 * v[i]))?;
/// while x.host()?[0] > 0.0 {
///     step.run((&mut x, &mut v))?;
/// }
/// assert_eq!(x.host()?[0], -0.203125);
/// # Ok::<(), granum::Error>(())
/// ```
pub struct Graph {
    queue: Queue,
    recording: Recording,
    /// The label of each allocation that a launch uses, and whether any writes it.
    needs: BTreeMap<u64, (Arc<str>, bool)>,
}

/// The patterns are those of [`Queue`] that do not wait. Each fails at once for what would prevent its launch, and is
/// then not recorded.
impl Graph {
    /// An empty graph that runs on this queue.
    pub fn new(q: &Queue) -> Graph {
        Graph { queue: q.clone(), recording: Recording::default(), needs: BTreeMap::new() }
    }

    /// Records a [`Queue::parallel_for`].
    pub fn parallel_for<P: Policy, B: Body<P::Index, ()>>(
        &mut self,
        label: &str,
        policy: P,
        kernel: Kernel<P::Index, (), B>,
    ) -> Result<()> {
        let fast_math = kernel.has_fast_math();
        self.record(label, policy.domain(), fast_math, kernel, |kernel, visit| {
            visit(&For::<B::Code>(kernel.captured()))
        })
    }

    /// Records a [`Queue::parallel_reduce_into`].
    pub fn parallel_reduce_into<P: Policy, T: Element, R: Reducer<T>, B: Body<P::Index, T>>(
        &mut self,
        label: &str,
        policy: P,
        reducer: R,
        result: &mut View<T, 0>,
        kernel: Kernel<P::Index, T, B>,
    ) -> Result<()> {
        let fast_math = kernel.has_fast_math();
        self.record(label, policy.domain(), fast_math, (reducer, result, kernel), |(reducer, target, kernel), visit| {
            let (total, kernel) = (&total(reducer, target), kernel.captured());
            visit(&Reduce::<B::Code, R, &mut View<T, 0>> { kernel, total, target })
        })
    }

    /// Records a [`Queue::parallel_scan_into`].
    pub fn parallel_scan_into<I: Integer, T: Element, R: Reducer<T>, B: Body<I, T>, O: Body<(I, T), ()>>(
        &mut self,
        label: &str,
        range: impl Policy<Index = I>,
        reducer: R,
        total: &mut View<T, 0>,
        input: Kernel<I, T, B>,
        output: Kernel<(I, T), (), O>,
    ) -> Result<()> {
        let (fast_math, parts) = (input.has_fast_math() && output.has_fast_math(), (reducer, total, input, output));
        self.record(label, range.domain(), fast_math, parts, |(reducer, target, input, output), visit| {
            let (total, input, output) = (&self::total(reducer, target), input.captured(), output.captured());
            visit(&Scan::<B::Code, O::Code, R, &mut View<T, 0>> { input, output, total, target })
        })
    }

    /// `job` makes the job of a launch from its `parts`.
    fn record<A: DeviceType>(
        &mut self,
        label: &str,
        domain: Result<Described, String>,
        fast_math: bool,
        mut parts: A,
        job: fn(&mut A, Visit) -> Result<()>,
    ) -> Result<()> {
        let (mut saved, mut domain) = (Some(Saved::new(&parts, job)), Some(domain));
        job(&mut parts, &mut |job| {
            self.queue.prepare(label, domain.take().expect("there is one job"), fast_math, job, &mut |launch| {
                for view in launch.uses() {
                    let (id, label) = (view.allocation.id, &view.allocation.label);
                    self.needs.entry(id).or_insert_with(|| (label.clone(), false)).1 |= view.writes;
                }
                self.recording.push(Step::new(launch, saved.take().expect("there is one launch")));
                Ok(())
            })
        })
    }

    /// Queues the launches in their order. Faults arrive as they do for single launches.
    ///
    /// `arrays` has a reference to each array that the kernels use, mutable if one of them writes it: `(&mut u, &f)`.
    ///
    /// # Errors
    /// If an array is missing, or is not mutable where it must be. Nothing runs then. An array that was resized or
    /// replaced counts as another one, and one that was moved or swapped does not.
    pub fn run(&mut self, arrays: impl Arrays) -> Result<()> {
        let mut lent = Vec::new();
        arrays.lend(&mut lent);
        lent.sort_unstable_by_key(|(allocation, _)| allocation.id);
        let find = |(id, &(ref label, writes)): (&u64, &(Arc<str>, bool))| {
            let found = lent.binary_search_by_key(id, |(allocation, _)| allocation.id).map(|at| lent[at]).ok();
            let (verb, reference) = if writes { ("writes", "&mut") } else { ("reads", "&") };
            let remedy = "or record the graph again if that array was resized or dropped";
            let missing = || format!("the graph {verb} {label:?}; pass a `{reference}` to it to `run`, {remedy}");
            let found = found.filter(|&(_, is_mutable)| is_mutable || !writes);
            found.map(|(allocation, _)| (allocation, writes)).ok_or_else(|| Error::invalid(missing()))
        };
        let uses = self.needs.iter().map(find).collect::<Result<Vec<_>>>()?;
        uses.iter().try_for_each(|(allocation, writes)| allocation.acquire(&self.queue, *writes))?;
        // SAFETY: the steps were checked for this queue. Their arrays exist, are borrowed as they need, and are ready.
        let result = unsafe { self.queue.backend().replay(&mut self.recording) };
        let mut work = Work::last_on(&self.queue);
        uses.iter().for_each(|(allocation, writes)| allocation.record(&mut work, *writes));
        result
    }
}

fn total<T: Element, R: Reducer<T>>(reducer: &R, target: &View<T, 0>) -> ManuallyDrop<Total<T, R>> {
    // SAFETY: the copy is never dropped, and stands in for the reducer during one launch.
    ManuallyDrop::new(Total::stored_at(unsafe { ptr::read(reducer) }, target.raw.start))
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Graph").field("queue", &self.queue).field("launches", &self.recording).finish()
    }
}
