//! Launches derived kernels. Consecutive ones fuse where they can, so the last is held back until the next is known.

use super::runner::Runner;
use super::source::Planned;
use super::window::Window;
use crate::backend::fusion::Chain;
use crate::backend::{Generated, Launch, Plan};
use crate::device::{Device, Kind};
use crate::error::Result;
use crate::queue::Queue;
use granum_ir::ir::Domain;
use std::sync::RwLockReadGuard;

/// Launches that have become one, and have not been made yet.
pub(super) struct Pending {
    chain: Chain,
    plans: Vec<&'static Plan>,
    windows: Vec<Window>,
}

impl Runner {
    fn queue_for_derived(&self) -> Result<&Queue> {
        if self.q.backend().generates_code() {
            return Ok(&self.q);
        } else if let Some(known) = self.stand_in.get() {
            return Ok(known);
        }
        let one_thread = Queue::new(&Device(Kind::Cpu(Some(1))))?;
        let queue =
            if one_thread.backend().generates_code() { one_thread } else { Queue::new(&Device(Kind::Check(None)))? };
        Ok(self.stand_in.get_or_init(|| queue))
    }

    /// Keeps the user's arrays among the windows as the tape has left them.
    fn hold<'w>(&self, label: &str, windows: &'w [Window]) -> Result<Vec<Option<RwLockReadGuard<'w, ()>>>> {
        self.q.refuse_if_interrupted(format_args!("kernel {label:?}"))?;
        self.q.release()?;
        let mut memories: Vec<_> = windows.iter().map(|window| &*window.memory).collect();
        memories.sort_by_key(|memory| memory.id);
        memories.dedup_by_key(|memory| memory.id);
        memories.iter().try_for_each(|memory| memory.queue.release())?;
        memories.into_iter().map(|memory| self.ledger.hold_released(memory)).collect()
    }

    /// # Safety
    /// The words must be those of the pass but for its views, and the windows as for [`run`](Self::run).
    pub(super) unsafe fn launch(
        &self,
        label: &str,
        pass: &Planned,
        domain: &Domain,
        mut words: Vec<u64>,
        windows: &[Window],
    ) -> Result<()> {
        if domain.count() == Some(0) {
            return Ok(());
        }
        let q = self.queue_for_derived()?;
        let kernel = pass.kernel.kernel(label)?;
        words.resize(kernel.words, 0);
        let launch = &mut Launch { label, plan: pass.kernel, kernel, domain, words: &mut words, job: &Generated };
        let mut encode = |windows: &[Window]| {
            pass.views
                .iter()
                .zip(windows)
                .for_each(|(view, window)| window.encode(&mut launch.words[view.first_word..]));
        };
        if q.shares_memory_with(&self.q) {
            encode(windows);
            return self.append(q, launch, windows);
        }
        let _held = self.hold(label, windows)?;
        // SAFETY: writes are held, the copies are on the device of `q`, and the pass checks each index. The caller vouches
        // for the windows that are written.
        unsafe {
            let copies = windows.iter().map(|window| window.duplicate(q)).collect::<Result<Vec<_>>>()?;
            encode(&copies);
            q.submit_as_it_is(launch)?;
            let results = pass.views.iter().zip(windows).zip(&copies).filter(|((view, _), _)| view.is_written);
            results.into_iter().try_for_each(|((_, window), copy)| window.copy_from(q, copy))
        }
    }

    fn append(&self, q: &Queue, launch: &Launch, windows: &[Window]) -> Result<()> {
        // A time loop would otherwise compile a chain for each number of its steps.
        let is_new = |pending: &&mut Pending| !pending.plans.iter().any(|&plan| std::ptr::eq(plan, launch.plan));
        if let Some(pending) = self.pending.borrow_mut().as_mut().filter(is_new)
            && pending.chain.append(launch, q.backend(), q.device())?
        {
            pending.plans.push(launch.plan);
            pending.windows.extend_from_slice(windows);
            return Ok(());
        }
        self.flush()?;
        self.pending.replace(Some(Pending {
            chain: Chain::of(launch),
            plans: vec![launch.plan],
            windows: windows.to_vec(),
        }));
        Ok(())
    }

    /// Makes the launch that is held back. It must come before anything else uses a window that a pass writes.
    pub fn flush(&self) -> Result<()> {
        let Some(Pending { mut chain, windows, .. }) = self.pending.take() else { return Ok(()) };
        let _held = self.hold(&chain.label, &windows)?;
        // SAFETY: the words are those of passes, which check each index. Their views are alive and on this device, nothing
        // else writes them, and the callers of `launch` have vouched for those that they write.
        unsafe { self.queue_for_derived()?.submit_as_it_is(&mut chain.launch(&Generated)) }
    }
}
