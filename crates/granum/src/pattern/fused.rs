//! A scope in which launches fuse.

use crate::backend::damage::Damage;
use crate::backend::failure::Failure;
use crate::backend::fusion::Chain;
use crate::backend::{Generated, Launch};
use crate::error::Result;
use crate::queue::Queue;
use crate::queue::held::Holding;
use granum_ir::pass::fuse;
use std::sync::Arc;

impl Queue {
    /// Runs `work`, in which consecutive launches become one wherever that gives the same bits and the same faults.
    /// Values then pass from one kernel to the next in registers, and not through memory.
    ///
    /// `work` gets this queue again. A launch on that may be held back until the next is known, something uses one of
    /// the queue's arrays, or the scope ends. `GRANUM_EXPLAIN=1` tells what has fused, and what stopped it.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let (mut x, mut v) = (Array::full(&q, "x", [100], 1.0)?, Array::full(&q, "v", [100], 0.0)?);
    /// let energy = q.fused(|q| {
    ///     q.parallel_for("kick", 0..100, kernel!(|i| v[i] -= 0.5 * x[i]))?;
    ///     q.parallel_for("drift", 0..100, kernel!(|i| x[i] += 0.5 * v[i]))?;
    ///     q.parallel_reduce("energy", 0..100, Sum, kernel!(|i| x[i] * x[i] + v[i] * v[i]))
    /// })?;
    /// assert_eq!(energy, 81.25);
    /// # Ok::<(), granum::Error>(())
    /// ```
    ///
    /// # Errors
    /// Whatever `work` returns. If the device cannot make a launch that was held back, every use of the queue fails
    /// until the scope has returned that error.
    pub fn fused<R>(&self, work: impl FnOnce(&Queue) -> Result<R>) -> Result<R> {
        self.with_holding(|holding| holding.scopes += 1);
        let scope = Scope(self.holding());
        work(&scope.0).and_then(|value| self.release().map(|()| value))
    }

    /// Fuses the launch with those that are held, or holds it, or makes it. It gives `false` if the launch is left to
    /// the caller.
    ///
    /// # Safety
    /// The words must be those of the lowered job. Its views must be borrowed, and on this device.
    pub(super) unsafe fn hold(&self, launch: &Launch) -> Result<bool> {
        self.with_holding(|holding| {
            let is_skipped = holding.chain.is_some() && holding.new_failure(self).is_some();
            let is_joined = match &mut holding.chain {
                Some((chain, _)) if !is_skipped && !chain.ends_before(launch, self.device()) => {
                    self.owns_intact_arrays(launch) && chain.append(launch, self.backend(), self.device())?
                }
                _ => false,
            };
            if !is_joined {
                holding.release(self)?;
                holding.known_failure = self.backend().last_failure();
                if !self.can_hold(launch) {
                    return Ok(false);
                }
            }
            // SAFETY: as the caller promises.
            unsafe { self.go_on(holding, launch) }.map(|()| true)
        })
    }

    /// # Safety
    /// As for [`hold`](Self::hold). If a chain is held, the launch must have joined it.
    unsafe fn go_on(&self, holding: &mut Holding, launch: &Launch) -> Result<()> {
        let mut chain = holding.chain.take().map_or_else(|| Chain::of(launch), |(chain, _)| chain);
        if launch.kernel.reduction.is_none() {
            holding.chain = Some((chain, submit_loops));
            return Ok(());
        }
        // SAFETY: as the caller promises, and the job is that of the chain's last launch.
        let result = unsafe { self.submit_chain(&mut chain.launch(launch.job), holding) };
        // Nothing marks the arrays of a CPU as damaged.
        holding.error = result.clone().err().filter(|_| self.is_host());
        result
    }

    /// Another queue's arrays would not release the launch, and another owner's memory may be gone by then.
    fn owns_intact_arrays(&self, launch: &Launch) -> bool {
        let is_plain = |view: &[u64]| launch.allocation(view).is_some_and(|allocation| allocation.is_plain_on(self));
        launch.kernel.views(launch.words).all(|(_, view)| is_plain(view))
    }

    fn can_hold(&self, launch: &Launch) -> bool {
        let Launch { plan, kernel, domain, words, .. } = launch;
        kernel.reduction.is_none()
            && fuse::obstacle(kernel).is_none()
            && self.backend().obstacle_to_fusing(kernel, domain).is_none()
            && self.owns_intact_arrays(launch)
            && plan.proof(words, domain, 1).possible_fault(kernel).is_none()
    }

    /// # Safety
    /// The launch must be that of a chain whose arrays nothing else has used since.
    unsafe fn submit_chain(&self, launch: &mut Launch, holding: &Holding) -> Result<()> {
        if let Some(failure) = holding.new_failure(self) {
            mark_skipped(launch, &failure);
            // A reduction's caller waits for its total.
            return if launch.kernel.reduction.is_some() { Err(failure.tell()) } else { Ok(()) };
        }
        let acquired = launch.uses().try_for_each(|view| view.allocation.make_ready(self, view.writes));
        // SAFETY: `prepare` has checked each part of the launch, and its views are ready.
        let result = acquired.and_then(|()| unsafe { self.launch_when_ready(launch) });
        let own_failure = result.clone().err().filter(|_| !self.is_host()).map(|error| Arc::new(Failure::new(error)));
        // Another thread may have collected a fault just before the launch.
        if let Some(failure) = own_failure.or_else(|| holding.new_failure(self)) {
            mark_skipped(launch, &failure);
        }
        result
    }
}

/// The launches that were held have returned, so their loss is like that of work which a fault has skipped.
fn mark_skipped(launch: &Launch, cause: &Arc<Failure>) {
    let Launch { kernel, words, .. } = launch;
    for array in kernel.arrays.ids().filter(|&array| kernel.arrays[array].written) {
        let view = &words[kernel.first_word(array)..];
        let damage = Damage { addresses: kernel.addresses(array, words), cause: cause.clone(), launcher: None };
        launch.allocation(view).expect("the queue has made its arrays").condition().add(damage);
    }
}

/// # Safety
/// As for [`Submit`](crate::queue::held::Submit).
unsafe fn submit_loops(queue: &Queue, mut chain: Chain, holding: &Holding) -> Result<()> {
    // SAFETY: as the caller promises. Only generated code runs a launch that was held.
    unsafe { queue.submit_chain(&mut chain.launch(&Generated), holding) }
}

/// Releases the launches also if the scope panics.
struct Scope(Queue);

impl Drop for Scope {
    fn drop(&mut self) {
        self.0.with_holding(|holding| {
            holding.release(&self.0).ok();
            // A forked child does not count the scopes that it has inherited.
            holding.scopes = holding.scopes.saturating_sub(1);
            // Each scope that is open may have lost a launch.
            holding.error.take_if(|_| holding.scopes == 0);
        });
    }
}
