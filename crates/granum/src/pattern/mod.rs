//! The patterns: for, reduce and scan, and graphs of them.

mod fused;
mod graph;
pub(crate) mod job;
mod launch;
mod tallies;
mod teams;
pub(crate) mod total;
mod uploads;

pub use graph::{Arrays, Graph, Loans};
pub(crate) use graph::{Loan, Owner};
pub use teams::{TeamSizes, Teams};

use crate::array::View;
use crate::backend::Plan;
use crate::error::Result;
use crate::language::{Body, DeviceType, Element, Integer, Kernel};
use crate::policy::Policy;
use crate::queue::Queue;
use crate::reducer::Reducer;
use crate::team::Team;
use job::{For, Reduce, Scan};
use total::Total;

// Given a bare closure, rustc shows the first line of the method, so each has the remedy in a comment.
/// Every pattern takes a label for error messages, a [`Policy`] and a [`Kernel`]. Each can fail with:
///
/// - [`Fault`](crate::ErrorKind::Fault), if this kernel or an earlier one on the queue faults;
/// - [`Race`](crate::ErrorKind::Race), if one is certain, in which case nothing runs, or if the `check` device finds one;
/// - [`Unsupported`](crate::ErrorKind::Unsupported), if the kernel would not mean the same on every device;
/// - [`InvalidInput`](crate::ErrorKind::InvalidInput), if the policy is out of bounds, or the kernel captures memory
///   that this queue's device cannot reach.
impl Queue {
    /// Runs the kernel once for each index, in no particular order.
    #[rustfmt::skip]
    pub fn parallel_for<P: Policy>( // Wrap the closure in `kernel!(..)`.
        &self,
        label: &str,
        policy: P,
        kernel: Kernel<P::Index, (), impl Body<P::Index, ()>>,
    ) -> Result<()> {
        self.for_each(label, policy, kernel.has_fast_math(), kernel)
    }

    pub(crate) fn for_each<P: Policy, B: Body<P::Index, ()>>(
        &self,
        label: &str,
        policy: P,
        fast_math: bool,
        kernel: Kernel<P::Index, (), B>,
    ) -> Result<()> {
        let job = For::<B::Code, P::Steps> { kernel: kernel.captured(), steps: policy.steps() };
        self.launch(label, policy, fast_math, &job)
    }

    /// The device must have memory of its own.
    pub(crate) fn for_each_on_gpu<P: Policy, B: Body<P::Index, ()>>(
        &self,
        label: &str,
        policy: P,
        kernel: Kernel<P::Index, (), B>,
    ) -> Result<()> {
        let job = For::<B::Code, P::Steps, false> { kernel: kernel.captured(), steps: policy.steps() };
        self.launch(label, policy, false, &job)
    }

    /// Joins the kernel's values for all indices, and waits for the result. An empty policy gives the identity.
    ///
    /// For one device model, policy and version of Granum the result has the same bits on every run, with any number
    /// of CPU threads.
    #[rustfmt::skip]
    pub fn parallel_reduce<P: Policy, T: DeviceType + Copy>( // Wrap the closure in `kernel!(..)`.
        &self,
        label: &str,
        policy: P,
        reducer: impl Reducer<T>,
        kernel: Kernel<P::Index, T, impl Body<P::Index, T>>,
    ) -> Result<T> {
        let total = Total::new(reducer);
        self.reduce(label, policy, &total, (), kernel).map(|()| total.result())
    }

    /// As [`parallel_reduce`](Self::parallel_reduce), but gives the exact sums apart, to be joined with others.
    pub(crate) fn reduce_unrounded<P: Policy, T: DeviceType + Copy>(
        &self,
        label: &str,
        policy: P,
        reducer: impl Reducer<T>,
        kernel: Kernel<P::Index, T, impl Body<P::Index, T>>,
    ) -> Result<(T, Vec<u64>)> {
        let total = Total::new(reducer);
        self.reduce(label, policy, &total, (), kernel).map(|()| total.unrounded())
    }

    /// As [`parallel_reduce`](Self::parallel_reduce), but overwrites `result` on the device, and does not wait.
    #[rustfmt::skip]
    pub fn parallel_reduce_into<P: Policy, T: Element>( // Wrap the closure in `kernel!(..)`.
        &self,
        label: &str,
        policy: P,
        reducer: impl Reducer<T>,
        result: &mut View<T, 0>,
        kernel: Kernel<P::Index, T, impl Body<P::Index, T>>,
    ) -> Result<()> {
        self.reduce(label, policy, &Total::stored_at(reducer, result.raw.start), result, kernel)
    }

    fn reduce<P: Policy, T: DeviceType + Copy, R: Reducer<T>, V: DeviceType, B: Body<P::Index, T>>(
        &self,
        label: &str,
        policy: P,
        total: &Total<T, R>,
        target: V,
        kernel: Kernel<P::Index, T, B>,
    ) -> Result<()> {
        let job = Reduce::<B::Code, R, V, _> { kernel: kernel.captured(), total, target, steps: policy.steps() };
        self.launch(label, policy, kernel.has_fast_math(), &job)
    }

    /// An exclusive scan. `output` gets each index with the join of `input`'s values for all indices before it. This
    /// waits, and returns the join of all values.
    ///
    /// The reducer need not be commutative. `input` may run more than once for an index, so it may not write. Results
    /// repeat as those of [`parallel_reduce`](Self::parallel_reduce) do.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let count = Array::from_slice(&q, "count", [3], &[2u32, 5, 1])?;
    /// let mut offset = Array::<u32, 1>::zeros(&q, "offset", [3])?;
    /// let total = q.parallel_scan("offsets", 0..3, Sum, kernel!(|i| count[i]), kernel!(|i, sum| offset[i] = sum))?;
    /// assert_eq!((offset.to_vec()?, total), (vec![0, 2, 7], 8));
    /// # Ok::<(), granum::Error>(())
    /// ```
    #[rustfmt::skip]
    pub fn parallel_scan<I: Integer, T: DeviceType + Copy>( // Wrap the closure in `kernel!(..)`.
        &self,
        label: &str,
        range: impl Policy<Index = I>,
        reducer: impl Reducer<T>,
        input: Kernel<I, T, impl Body<I, T>>,
        output: Kernel<(I, T), (), impl Body<(I, T), ()>>,
    ) -> Result<T> {
        let total = Total::new(reducer);
        self.scan::<false, _, _, _, _, _, _>(label, range, &total, (), input, output).map(|()| total.result())
    }

    /// As [`parallel_scan`](Self::parallel_scan), but overwrites `total` on the device, and does not wait.
    #[rustfmt::skip]
    pub fn parallel_scan_into<I: Integer, T: Element>( // Wrap the closure in `kernel!(..)`.
        &self,
        label: &str,
        range: impl Policy<Index = I>,
        reducer: impl Reducer<T>,
        total: &mut View<T, 0>,
        input: Kernel<I, T, impl Body<I, T>>,
        output: Kernel<(I, T), (), impl Body<(I, T), ()>>,
    ) -> Result<()> {
        // SAFETY: the scan is not in place.
        unsafe { self.scan_into::<false, I, T>(label, range, reducer, total, input, output) }
    }

    /// As [`parallel_scan_into`](Self::parallel_scan_into).
    ///
    /// # Safety
    /// If `IN_PLACE`, the kernels must capture the same values of the same types. They may then both have a view that
    /// the second writes, if each index keeps to its own element.
    pub(crate) unsafe fn scan_into<const IN_PLACE: bool, I: Integer, T: Element>(
        &self,
        label: &str,
        range: impl Policy<Index = I>,
        reducer: impl Reducer<T>,
        total: &mut View<T, 0>,
        input: Kernel<I, T, impl Body<I, T>>,
        output: Kernel<(I, T), (), impl Body<(I, T), ()>>,
    ) -> Result<()> {
        let stored = Total::stored_at(reducer, total.raw.start);
        self.scan::<IN_PLACE, _, _, _, _, _, _>(label, range, &stored, total, input, output)
    }

    fn scan<const IN_PLACE: bool, I: Integer, T, R: Reducer<T>, V: DeviceType, B: Body<I, T>, O: Body<(I, T), ()>>(
        &self,
        label: &str,
        range: impl Policy<Index = I>,
        total: &Total<T, R>,
        target: V,
        input: Kernel<I, T, B>,
        output: Kernel<(I, T), (), O>,
    ) -> Result<()>
    where
        T: DeviceType + Copy,
    {
        let fast_math = input.has_fast_math() && output.has_fast_math();
        let input = input.captured();
        let output = output.captured();
        let job = Scan::<B::Code, O::Code, R, V, _, IN_PLACE> { input, output, total, target, steps: range.steps() };
        self.launch(label, range, fast_math, &job)
    }

    /// The sizes that the teams of `policy` can have for this kernel. The policy's own size is ignored.
    #[doc(alias("team_size_max", "team_size_recommended", "getValidWorkDiv"))]
    pub fn team_sizes<T, B: Body<Team, T>>(&self, policy: &Teams, kernel: &Kernel<Team, T, B>) -> Result<TeamSizes> {
        let label = "team_sizes";
        let lowered =
            Plan::of(label, job::request::<B::Code, ()>, kernel.has_fast_math(), self.device())?.kernel(label)?;
        Ok(TeamSizes {
            max: self.backend().largest_team(),
            recommended: self.backend().team_size(lowered, policy.lanes),
        })
    }
}
