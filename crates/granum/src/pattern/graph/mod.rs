//! Launches that are recorded once and run many times.

mod lend;
mod slots;

pub use lend::{Arrays, Loans};
pub(crate) use lend::{Loan, Owner};

use super::job::{For, Reduce, Scan};
use super::launch::cannot_launch;
use super::total::Total;
use crate::array::allocation::Allocation;
use crate::array::users::Work;
use crate::array::{Array, SliceMut, View};
use crate::backend::recording::{MakeJob, Recording, Saved, Step};
use crate::error::Result;
use crate::language::redirect::{Base, Redirection};
use crate::language::{Body, DeviceType, Element, Integer, Kernel};
use crate::policy::{Described, Policy};
use crate::queue::Queue;
use crate::reducer::{Any, Reducer};
use slots::Slots;
use std::{fmt, mem::ManuallyDrop, panic::Location, ptr};

/// How many combinations of arrays a graph stays prepared for. A rotation of `k` arrays goes through `k` of them.
const MOST_INSTANCES: usize = 16;
/// A GPU that may be interrupted still gets so many rounds at once, because the host may wait after each stretch.
const ROUNDS_BETWEEN_INTERRUPTS: usize = 32;

/// A sequence of launches that is recorded once, and then runs as often as needed. On CUDA it is a CUDA graph, which
/// saves most of the cost of each launch, and overlaps those that are independent and cannot fault. Elsewhere it is a
/// loop. Launches fuse as they do in [`Queue::fused`]. It can also hold [fills](Self::fill), [copies](Self::copy),
/// [sorts](Self::sort) and [scans](Self::exclusive_scan).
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
    steps: Vec<Recorded>,
    slots: Slots,
    /// The arrays in which the recorded algorithms work. They have no slots.
    temporaries: Vec<Box<dyn Temporary>>,
    /// The most recently used comes last.
    instances: Vec<Instance>,
}

trait Temporary: Send + Sync {
    fn allocation(&self) -> &Allocation;
}

impl<T: Element, const N: usize> Temporary for Array<T, N> {
    fn allocation(&self) -> &Allocation {
        View::allocation(self)
    }
}

struct Recorded {
    step: Step,
    /// The slot of each allocation that the step was recorded with.
    arrays: Vec<(usize, Base)>,
}

/// The steps, for one combination of arrays.
struct Instance {
    /// The allocation in each slot.
    ids: Vec<u64>,
    separate: Recording,
    fused: Recording,
}

/// The patterns are those of [`Queue`] that do not wait. Each fails at once for what would prevent its launch, and is
/// then not recorded.
impl Graph {
    /// An empty graph that runs on this queue.
    pub fn new(q: &Queue) -> Graph {
        Graph {
            queue: q.clone(),
            steps: Vec::new(),
            slots: Slots::default(),
            temporaries: Vec::new(),
            instances: Vec::new(),
        }
    }

    /// Records a [`Queue::parallel_for`].
    pub fn parallel_for<P: Policy, B: Body<P::Index, ()>>(
        &mut self,
        label: &str,
        policy: P,
        kernel: Kernel<P::Index, (), B>,
    ) -> Result<()> {
        self.for_each::<true, P, B>(label, policy, kernel)
    }

    /// Unless it is `NATIVE`, the device must have memory of its own.
    pub(crate) fn for_each<const NATIVE: bool, P: Policy, B: Body<P::Index, ()>>(
        &mut self,
        label: &str,
        policy: P,
        kernel: Kernel<P::Index, (), B>,
    ) -> Result<()> {
        let fast_math = kernel.has_fast_math();
        let parts = (policy.steps(), kernel);
        self.record(label, policy.domain(), fast_math, false, parts, |(steps, kernel), visit| {
            visit(&For::<B::Code, P::Steps, NATIVE> { kernel: kernel.captured(), steps: *steps }).map(|()| false)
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
        let parts = (policy.steps(), reducer, result, kernel);
        self.record(label, policy.domain(), fast_math, false, parts, |(steps, reducer, target, kernel), visit| {
            let total = &total(reducer, target);
            let kernel = kernel.captured();
            visit(&Reduce::<B::Code, R, &mut View<T, 0>, _> { kernel, total, target, steps: *steps }).map(|()| false)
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
        // SAFETY: the scan is not in place.
        unsafe { self.scan_into::<false, I, T, R, B, O>(label, range, reducer, total, input, output) }
    }

    /// # Safety
    /// As for [`Queue::scan_into`].
    pub(crate) unsafe fn scan_into<const IN_PLACE: bool, I: Integer, T: Element, R, B, O>(
        &mut self,
        label: &str,
        range: impl Policy<Index = I>,
        reducer: R,
        total: &mut View<T, 0>,
        input: Kernel<I, T, B>,
        output: Kernel<(I, T), (), O>,
    ) -> Result<()>
    where
        R: Reducer<T>,
        B: Body<I, T>,
        O: Body<(I, T), ()>,
    {
        let fast_math = input.has_fast_math() && output.has_fast_math();
        let parts = (range.steps(), reducer, total, input, output);
        self.record(label, range.domain(), fast_math, false, parts, |(steps, reducer, target, input, output), visit| {
            let total = &self::total(reducer, target);
            let input = input.captured();
            let output = output.captured();
            let job = Scan::<B::Code, O::Code, R, &mut View<T, 0>, _, IN_PLACE> {
                input,
                output,
                total,
                target,
                steps: *steps,
            };
            visit(&job).map(|()| false)
        })
    }

    /// Records a way out of the loop of [`repeat`](Self::repeat), which is taken if the kernel gives `true`. That runs
    /// once in each round, on the device. Its parameter is always 0, and does not count the rounds.
    pub fn break_if<B: Body<usize, bool>>(&mut self, label: &str, condition: Kernel<usize, bool, B>) -> Result<()> {
        let fast_math = condition.has_fast_math();
        self.record(label, (0..1usize).domain(), fast_math, true, condition, |condition, visit| {
            let total = &Total::new(Any);
            visit(&Reduce::<B::Code, Any, (), ()> { kernel: condition.captured(), total, target: (), steps: () })?;
            Ok(total.received() == Some(true))
        })
    }

    /// The queue on which it runs.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// An array that lasts as long as the graph.
    ///
    /// # Safety
    /// The result may be used only within the call of [`all_or_nothing`](Self::all_or_nothing) that makes it.
    pub(crate) unsafe fn temporary<T: Element, const N: usize>(
        &mut self,
        label: &str,
        shape: [usize; N],
    ) -> Result<SliceMut<'static, T, N>> {
        let array = Array::<T, N>::zeros(&self.queue, label, shape)?;
        let whole = SliceMut::new(array.raw);
        self.temporaries.push(Box::new(array));
        Ok(whole)
    }

    /// Forgets what `record` has recorded, if it fails.
    pub(crate) fn all_or_nothing(&mut self, record: impl FnOnce(&mut Graph) -> Result<()>) -> Result<()> {
        let steps = self.steps.len();
        let temporaries = self.temporaries.len();
        let slots = self.slots.clone();
        record(self).inspect_err(|_| {
            self.steps.truncate(steps);
            self.temporaries.truncate(temporaries);
            self.slots = slots;
        })
    }

    fn record<A: DeviceType>(
        &mut self,
        label: &str,
        domain: Result<Described, String>,
        fast_math: bool,
        breaks: bool,
        mut parts: A,
        job: MakeJob<A>,
    ) -> Result<()> {
        let mut saved = Some(Saved::new(&parts, job));
        job(&mut parts, &mut |job| {
            self.queue.prepare(label, &domain, fast_math, job, &mut |launch| {
                if !launch.kernel.uploads.is_empty() {
                    let problem =
                        "a graph would outlive the slice or the `Vec` that it captures; put that in an `Array`";
                    return Err(cannot_launch(label, problem));
                }
                let mut uses: Vec<_> = launch.uses().map(|view| (view.allocation, view.writes)).collect();
                uses.retain(|(allocation, _)| self.temporaries.iter().all(|own| own.allocation().id != allocation.id));
                uses.sort_unstable_by_key(|&(allocation, writes)| (allocation.id, !writes));
                uses.dedup_by_key(|(allocation, _)| allocation.id);
                let bases = uses.iter().map(|(allocation, _)| allocation.base());
                let arrays = self.slots.enrol(&uses).into_iter().zip(bases).collect();
                let step = Step::new(launch, saved.take().expect("there is one launch"), breaks);
                self.steps.push(Recorded { step, arrays });
                self.instances.clear();
                Ok(())
            })
        })?;
        Ok(())
    }

    /// Queues the launches in their order. Faults arrive as they do for single launches.
    ///
    /// `arrays` has a reference to each array that the kernels use, mutable if one of them writes it: `(&mut u, &f)`.
    ///
    /// The arguments work as those of a function do: an array takes the place of the one that had its position in the
    /// last run. So the graph follows arrays that are swapped, rotated or replaced between runs.
    ///
    /// ```
    /// # use granum::{Graph, prelude::*};
    /// # let q = Queue::auto()?;
    /// let mut old = Array::<u32, 1>::zeros(&q, "even", [2])?;
    /// let mut new = Array::<u32, 1>::zeros(&q, "odd", [2])?;
    /// let mut step = Graph::new(&q);
    /// step.parallel_for("step", 0..2, kernel!(|i| new[i] = old[i] + 1))?;
    /// for _ in 0..10 {
    ///     step.run((&old, &mut new))?;
    ///     std::mem::swap(&mut old, &mut new);
    /// }
    /// assert_eq!(old.to_vec()?, [10; 2]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an array is missing, is not mutable where it must be, or differs from the recorded one in its type, shape,
    /// layout or device; or if two calls in different places list interchangeable arrays in different orders. Nothing
    /// runs then.
    #[track_caller]
    pub fn run(&mut self, arrays: impl Arrays) -> Result<()> {
        self.repeat(1, arrays).map(drop)
    }

    /// Does as [`run`](Self::run), up to `rounds` times. If a [`break_if`](Self::break_if) ends the loop, this gives
    /// the number of whole rounds before that, and otherwise `None`.
    ///
    /// A GPU goes from round to round without the host. If the graph has a `break_if`, this waits for the loop's end.
    /// If not, it only queues the rounds, and a fault arrives as it does for single launches.
    ///
    /// ```
    /// # use granum::{Graph, prelude::*};
    /// # let q = Queue::auto()?;
    /// let mut x = Array::full(&q, "x", [100], 1.0)?;
    /// let mut largest = Array::<f64, 0>::zeros(&q, "largest", [])?;
    /// let mut step = Graph::new(&q);
    /// step.parallel_reduce_into("largest", 0..100, Max, &mut largest, kernel!(|i| x[i]))?;
    /// step.break_if("small", kernel!(|_| largest[[]] < 1e-3))?;
    /// step.parallel_for("halve", 0..100, kernel!(|i| x[i] *= 0.5))?;
    /// assert_eq!(step.repeat(1000, (&mut x, &mut largest))?, Some(10));
    /// # Ok::<(), granum::Error>(())
    /// ```
    ///
    /// # Errors
    /// As `run`.
    #[track_caller]
    pub fn repeat(&mut self, rounds: usize, arrays: impl Arrays) -> Result<Option<usize>> {
        let mut loans = Vec::new();
        arrays.lend(&mut loans);
        self.run_on(&loans, rounds, Location::caller())
    }

    fn run_on(&mut self, loans: &[Loan], rounds: usize, caller: &'static Location) -> Result<Option<usize>> {
        self.queue.release()?;
        let backend = self.queue.backend();
        let assignment = self.slots.assign(&self.queue, loans, caller)?;
        let allocations: Vec<_> = assignment.into_iter().map(|position| loans[position].allocation).collect();
        let ids = || allocations.iter().map(|allocation| allocation.id);
        let known = self.instances.iter().position(|instance| ids().eq(instance.ids.iter().copied()));
        // Preparing costs more than a run, and would be wasted on an array that is replaced every time.
        let is_worth_preparing = known.is_some() || self.instances.is_empty() || rounds > 1;
        let instance = match known {
            Some(position) => self.instances.remove(position),
            None => {
                let mut separate = self.redirected(&allocations)?;
                // SAFETY: the steps now point into the arrays that are lent.
                let fused = unsafe { separate.fused(backend, self.queue.device())? };
                Instance { ids: ids().collect(), separate, fused }
            }
        };
        if self.instances.len() == MOST_INSTANCES {
            self.instances.remove(0);
        }
        let Instance { separate, fused, .. } = self.instances.push_mut(instance);

        let temporaries = || self.temporaries.iter().map(|own| own.allocation());
        // Each run writes them before it reads them.
        temporaries().for_each(Allocation::salvage);
        let lent =
            || allocations.iter().enumerate().map(|(slot, &allocation)| (allocation, self.slots.is_written(slot)));
        let uses = || lent().chain(temporaries().map(|allocation| (allocation, true)));
        uses().try_for_each(|(allocation, writes)| allocation.acquire(&self.queue, writes))?;
        // Only a single launch shows whether it reads what a fault has damaged, or overwrites it.
        let recording = if allocations.iter().all(|allocation| allocation.is_intact()) { fused } else { separate };
        // SAFETY: the steps were checked for this queue, with arrays of the same forms. They now point into these
        // arrays, which are on its device, are borrowed as they need, and are ready. One that is written is borrowed
        // mutably and has one slot, so no two views overlap that did not when they were recorded.
        let result = in_stretches(&self.queue, rounds, |rounds| unsafe {
            match is_worth_preparing && !recording.has_tallies() {
                true => backend.replay(recording, rounds),
                false => recording.repeat(rounds, |launch| match launch.kernel.tallies.is_empty() {
                    true => backend.launch(launch),
                    false => self.queue.launch_with_tallies(launch),
                }),
            }
        });
        let mut work = Work::last_on(&self.queue);
        uses().for_each(|(allocation, writes)| allocation.record(&mut work, writes));
        result
    }

    /// The steps, with these allocations in the slots.
    fn redirected(&self, allocations: &[&Allocation]) -> Result<Recording> {
        let redirect = |Recorded { step, arrays }: &Recorded| {
            let redirection = |&(slot, from): &(usize, Base)| Redirection { from, to: allocations[slot].base() };
            step.redirected(&arrays.iter().map(redirection).collect::<Vec<_>>())
        };
        self.steps.iter().map(redirect).collect()
    }
}

/// Has `repeat` run the rounds, in stretches between which the queue may be interrupted.
fn in_stretches(
    queue: &Queue,
    rounds: usize,
    mut repeat: impl FnMut(usize) -> Result<Option<usize>>,
) -> Result<Option<usize>> {
    if !queue.is_interruptible() {
        return repeat(rounds);
    }
    let stretch = if queue.is_host() { 1 } else { ROUNDS_BETWEEN_INTERRUPTS };
    for done in (0..rounds).step_by(stretch) {
        queue.refuse_if_interrupted(format_args!("round {done} of a graph"))?;
        if let Some(round) = repeat(stretch.min(rounds - done))? {
            return Ok(Some(done + round));
        }
    }
    Ok(None)
}

fn total<T: Element, R: Reducer<T>>(reducer: &R, target: &View<T, 0>) -> ManuallyDrop<Total<T, R>> {
    // SAFETY: the copy is never dropped, and stands in for the reducer during one launch.
    ManuallyDrop::new(Total::stored_at(unsafe { ptr::read(reducer) }, target.raw.start))
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let labels: Vec<_> = self.steps.iter().map(|recorded| recorded.step.label()).collect();
        f.debug_struct("Graph").field("queue", &self.queue).field("launches", &labels).finish()
    }
}
