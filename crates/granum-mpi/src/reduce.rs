//! Reductions over the ranks.
//!
//! MPI's own would need the reducer as a callback on the host, and promise no order. These move the values and join
//! them in the order of the ranks, so every rank gets the same bits on every run.

use crate::comm::Comm;
use crate::signature::Signature;
use crate::staging::unpack;
use granum::__private::messages::{Lent, is_exact, reduce_unrounded, reshape, round};
use granum::{Array, BitOr, Body, Element, Kernel, Order, Policy, Queue, Reducer, Result, View, kernel, region, simd};
use std::any::type_name_of_val;

/// Up to this many bytes from all ranks together, each rank joins all elements, which saves two steps.
const SMALL: usize = 64 << 10;

/// These are [collective](Comm). They join in the order of the ranks, so for a given number of ranks all get the same
/// bits on every run.
impl Comm {
    /// Replaces each element of the view by the join of that element on all ranks. The view's device does the joining.
    #[doc(alias = "MPI_Allreduce")]
    pub fn all_reduce<T: Element, const N: usize>(
        &self,
        reducer: impl Reducer<T>,
        view: &mut View<T, N>,
    ) -> Result<()> {
        let _region = region("all_reduce");
        let by = type_name_of_val(&reducer);
        let shape = view.shape();
        let signature = Signature::of::<T>(format_args!("`all_reduce` by `{by}` of the shape {shape:?}"));
        let channel = &self.collectives;
        let staging = &self.staging;
        let q = self.staging.queue_near(view);
        let label = view.label();
        let len = view.len();
        let ranks = self.size();
        // Otherwise each rank joins one share of the elements.
        let joins_all = (len * size_of::<T>()).saturating_mul(ranks) <= SMALL;
        let share = if joins_all { len } else { len.div_ceil(ranks) };
        let padded = if joins_all { len } else { share * ranks };
        let count = if joins_all { len } else { len.saturating_sub(self.rank() * share).min(share) };

        // SAFETY: the ranks agree on the sizes before each step. Each buffer outlasts its step, and is read after it.
        // The padding at the end of the last shares travels, but is not read.
        let joined = unsafe {
            let prepare = || {
                let mine = staging.pack_padded(view, padded)?;
                Ok((staging.source(&mine)?, mine, staging.room(q, label, share * ranks)?))
            };
            let (source, mut mine, (target, parts)) = channel.agree(signature, prepare())?;
            if joins_all {
                channel.all_gather(source, target);
                join(q, &reducer, &reshape(&parts, 0, [ranks, share], Order::Right), &mut mine, count)?;
            } else {
                channel.all_to_all(source, target);
                let mut prepare = || {
                    let mut joined = staging.buffer(q, label, share)?;
                    join(q, &reducer, &reshape(&parts, 0, [ranks, share], Order::Right), &mut joined, count)?;
                    Ok((staging.source(&joined)?, joined, staging.target(&mut mine)?))
                };
                let (source, _joined, target) = channel.agree(signature, prepare())?;
                channel.all_gather(source, target);
            }
            mine
        };
        unpack(view, &joined)
    }

    /// The join of the values of all ranks.
    pub fn all_reduce_value<T: Element>(&self, reducer: impl Reducer<T>, value: T) -> Result<T> {
        self.join_values("all_reduce_value", reducer, Ok(value))
    }

    /// As [`Queue::parallel_reduce`], over the policies of all ranks. If the kernel faults on one rank, all get its
    /// error.
    #[rustfmt::skip]
    pub fn parallel_reduce<P: Policy, T: Element>( // Wrap the closure in `kernel!(..)`.
        &self,
        label: &str,
        policy: P,
        reducer: impl Reducer<T> + Clone,
        kernel: Kernel<P::Index, T, impl Body<P::Index, T>>,
    ) -> Result<T> {
        let mine = reduce_unrounded(self.queue(), label, policy, reducer.clone(), kernel);
        let sums = mine.as_ref().map_or(Vec::new(), |(_, sums)| sums.clone());
        let value = self.join_values("parallel_reduce", reducer.clone(), mine.map(|(value, _)| value))?;
        if sums.is_empty() {
            return Ok(value);
        }
        // Each rank fills in its own row of exact sums.
        let mut rows = vec![0; self.size() * sums.len()];
        rows[self.rank() * sums.len()..][..sums.len()].copy_from_slice(&sums);
        let mut rows = Array::from_slice(&self.staging.host, label, [rows.len()], &rows)?;
        self.all_reduce(BitOr, &mut rows)?;
        Ok(round(&reducer, value, rows.to_vec()?.chunks(sums.len())))
    }

    fn join_values<T: Element>(&self, name: &str, reducer: impl Reducer<T>, mine: Result<T>) -> Result<T> {
        let _region = region("all_reduce");
        let signature = Signature::of::<T>(format_args!("`{name}` by `{}`", type_name_of_val(&reducer)));
        // A reducer with fields may hold arrays, which only a kernel on their device can read.
        let q = if size_of_val(&reducer) == 0 { &self.staging.host } else { self.queue() };
        let ((), values) = self.collectives.share(signature, mine.and_then(|value| Ok((q.fence()?, value))))?;
        let parts = Array::from_slice(q, name, [values.len(), 1], &values)?;
        let mut joined = Array::zeros(q, name, [1])?;
        join(q, &reducer, &parts, &mut joined, 1)?;
        joined.slice(0).get()
    }
}

/// Joins the rows of `parts`, in the first `count` columns.
fn join<T: Element>(
    q: &Queue,
    reducer: &impl Reducer<T>,
    parts: &View<T, 2>,
    joined: &mut View<T, 1>,
    count: usize,
) -> Result<()> {
    if is_exact(reducer) {
        let join = kernel!(|i| joined[i] = simd(0..parts.extent(0)).reduce(Lent(reducer), |rank| parts[[rank, i]]));
        return q.parallel_for("all_reduce", 0..count, join);
    }
    let join = kernel!(|i| {
        let mut total = parts[[0, i]];
        for rank in 1..parts.extent(0) {
            total = reducer.join(total, parts[[rank, i]]);
        }
        joined[i] = total;
    });
    q.parallel_for("all_reduce", 0..count, join)
}
