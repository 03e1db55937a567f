//! Launches derived kernels on windows.

use super::call::{KernelCall, range};
use super::ledger::Ledger;
use super::source::{Floats, Planned, addition};
use super::window::{Placement, Window};
use crate::array::Array;
use crate::backend::{Generated, Launch};
use crate::device::{Device, Kind};
use crate::error::Result;
use crate::queue::Queue;
use crate::reducer::Max;
use granum_ir::derivative::{Indices, Operand, Role, SLOT, View, word};
use granum_ir::ir::Domain;
use granum_macros::kernel;
use std::cell::OnceCell;

/// A launch whose stack would be larger is made in parts, as far as its first axis allows.
const STACK_BYTES: u64 = 256 << 20;

pub(super) struct Runner {
    pub q: Queue,
    pub ledger: Ledger,
    /// A derived kernel has no native copy. This runs it where `q` runs nothing else.
    stand_in: OnceCell<Queue>,
}

/// Gives a pass one of its views.
pub(super) type Bind<'b> = &'b mut dyn FnMut(&View) -> Result<Window>;

impl Runner {
    pub fn new(q: &Queue) -> Runner {
        Runner { q: q.clone(), ledger: Ledger::default(), stand_in: OnceCell::new() }
    }

    /// A copy of values that may still be in a user's array.
    pub fn duplicate(&self, kept: &Window) -> Result<Window> {
        let _held = self.ledger.hold(&kept.memory)?;
        // SAFETY: writes are held, or the memory is the tape's own.
        unsafe { kept.duplicate(&self.q) }
    }

    /// Makes the passes of a call.
    ///
    /// # Safety
    /// `bind` must give windows of the shapes of the arguments. Those that are written must be the tape's own, and
    /// have no element in common with any other.
    pub unsafe fn run(&self, label: &str, call: &KernelCall, passes: &[Planned], bind: Bind) -> Result<()> {
        let whole = &*call.domain;
        let threads_per_slab =
            whole.extents[1..whole.rank].iter().product::<u64>() * whole.team_size.unwrap_or(1) as u64;
        let mut depth = 0;
        for pass in passes {
            let mut parts = vec![*whole];
            let mut own = None;
            let mut depths = None;
            match &pass.indices {
                Indices::Elements(array, axes) => {
                    let view = &call.words[call.staged.subject.kernel.first_word(*array)..];
                    let extents: Vec<_> =
                        axes.iter().map(|&axis| view[granum_ir::source::view_words::extent(axis)]).collect();
                    parts = vec![range(&extents)];
                }
                Indices::Measuring => {
                    let threads = (threads_per_slab * whole.extents[0]) as usize;
                    own = Some(Window::of(&depths.insert(Array::<u64, 1>::zeros(&self.q, label, [threads])?).raw));
                }
                Indices::Own if pass.views.iter().any(|view| view.operand == Operand::Stack) => {
                    let slab_bytes = threads_per_slab.saturating_mul(depth).saturating_mul(SLOT as u64);
                    let slabs = (STACK_BYTES / slab_bytes.max(1)).min(whole.extents[0]).max(1);
                    let stack = Placement::dense(SLOT, &[slabs * threads_per_slab, depth]);
                    own = Some(Window::new(
                        &self.q,
                        &format!("the values that {label} saves in its loops"),
                        stack,
                        false,
                    )?);
                    parts =
                        (0..whole.extents[0]).step_by(slabs as usize).map(|first| part(whole, first, slabs)).collect();
                }
                Indices::Own => {}
            }
            let mut window = |view: &View| match view.operand {
                Operand::Stack | Operand::Depths => Ok(own.clone().expect("it has been made above")),
                _ => bind(view),
            };
            let windows = pass.views.iter().map(&mut window).collect::<Result<Vec<_>>>()?;
            for mut domain in parts {
                let mut words = call.words.to_vec();
                word::append(&mut words, whole, domain.lower[0], call.level_len);
                // Teams count from zero.
                domain.lower[0] *= u64::from(domain.team_size.is_none());
                // SAFETY: as the caller promises.
                unsafe { self.launch(label, pass, &domain, words, &windows) }?;
            }
            if let Some(depths) = depths {
                depth = self.q.parallel_reduce(label, 0..depths.len(), Max, kernel!(|thread| depths[thread]))?;
            }
        }
        Ok(())
    }

    /// Adds the floats of one window to those of another.
    ///
    /// # Safety
    /// They must have one shape and these floats, be the tape's own, and have no element in common.
    pub unsafe fn add(&self, label: &str, to: &Window, from: &Window, floats: &Floats) -> Result<()> {
        let pass = addition(label, to.placement.axes.len(), to.placement.element_size, floats)?;
        let windows: Vec<_> =
            pass.views.iter().map(|view| if view.role == Role::Shadow { to } else { from }.clone()).collect();
        // SAFETY: as the caller promises.
        unsafe { self.launch(label, pass, &range(&Vec::from_iter(to.placement.extents())), Vec::new(), &windows) }
    }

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

    unsafe fn launch(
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
        self.q.refuse_if_interrupted(format_args!("kernel {label:?}"))?;
        q.release()?;
        let mut memories: Vec<_> = windows.iter().map(|window| &*window.memory).collect();
        memories.sort_by_key(|memory| memory.id);
        memories.dedup_by_key(|memory| memory.id);
        memories.iter().try_for_each(|memory| memory.queue.release())?;
        let _held = memories.into_iter().map(|memory| self.ledger.hold_released(memory)).collect::<Result<Vec<_>>>()?;
        let copies = match q.shares_memory_with(&self.q) {
            true => None,
            // SAFETY: writes are held.
            false => Some(windows.iter().map(|window| unsafe { window.duplicate(q) }).collect::<Result<Vec<_>>>()?),
        };
        let kernel = pass.kernel.kernel(label)?;
        words.resize(kernel.words, 0);
        for (view, window) in pass.views.iter().zip(copies.as_deref().unwrap_or(windows)) {
            window.encode(&mut words[view.first_word..]);
        }
        // SAFETY: the words are those of the pass, which checks each index. Its views are on this device, nothing else
        // writes them, and the caller vouches for those that it writes.
        unsafe {
            q.submit_as_it_is(&mut Launch {
                label,
                plan: pass.kernel,
                kernel,
                domain,
                words: &mut words,
                job: &Generated,
            })?;
            let results = pass.views.iter().zip(windows).zip(copies.iter().flatten());
            results
                .filter(|((view, _), _)| view.is_written)
                .try_for_each(|((_, window), copy)| window.copy_from(q, copy))
        }
    }
}

/// At most `slabs` positions of the first axis, from `first` on.
fn part(whole: &Domain, first: u64, slabs: u64) -> Domain {
    let mut part = *whole;
    part.lower[0] = whole.lower[0].wrapping_add(first);
    part.extents[0] = slabs.min(whole.extents[0] - first);
    part
}
