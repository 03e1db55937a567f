//! Gives the passes of a call their indices, their views and their stacks.

use super::call::{KernelCall, range};
use super::ledger::Ledger;
use super::source::{Floats, Planned, addition};
use super::submit::Pending;
use super::window::{Placement, Window};
use crate::array::Array;
use crate::error::Result;
use crate::queue::Queue;
use crate::reducer::Max;
use granum_ir::derivative::{Indices, Operand, Role, SLOT, View, word};
use granum_ir::ir::Domain;
use granum_ir::source::view_words;
use granum_macros::kernel;
use std::cell::{OnceCell, RefCell};

/// A launch whose stack would be larger is made in parts, as far as its first axis allows.
const STACK_BYTES: u64 = 256 << 20;

pub(super) struct Runner {
    pub q: Queue,
    pub ledger: Ledger,
    /// A derived kernel has no native copy. This runs it where `q` runs nothing else.
    pub stand_in: OnceCell<Queue>,
    pub pending: RefCell<Option<Pending>>,
}

/// Gives a pass one of its views.
pub(super) type Bind<'b> = &'b mut dyn FnMut(&View) -> Result<Window>;

impl Runner {
    pub fn new(q: &Queue) -> Runner {
        Runner { q: q.clone(), ledger: Ledger::default(), stand_in: OnceCell::new(), pending: RefCell::new(None) }
    }

    /// A copy of values that may still be in a user's array.
    pub fn duplicate(&self, kept: &Window) -> Result<Window> {
        let _held = self.ledger.hold(&kept.memory)?;
        // SAFETY: writes are held, or the memory is the tape's own.
        unsafe { kept.duplicate(&self.q) }
    }

    /// Makes the passes of a call. The last may wait for a [flush](Self::flush).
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
                    let extents: Vec<_> = axes.iter().map(|&axis| view[view_words::extent(axis)]).collect();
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
                self.flush()?;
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
}

/// At most `slabs` positions of the first axis, from `first` on.
fn part(whole: &Domain, first: u64, slabs: u64) -> Domain {
    let mut part = *whole;
    part.lower[0] = whole.lower[0].wrapping_add(first);
    part.extents[0] = slabs.min(whole.extents[0] - first);
    part
}
