//! Launches that outlive the borrows of their kernels.

use super::{Job, Launch, Plan};
use crate::language::kernel::Captured;
use crate::{DeviceType, Result};
use granum_ir::ir::{Domain, Kernel};
use std::{any::Any, fmt};

pub(crate) type Visit<'a> = &'a mut dyn FnMut(&dyn Job) -> Result<()>;

#[derive(Default)]
pub(crate) struct Recording {
    steps: Vec<Step>,
    /// What the back end made of the steps at an earlier run.
    pub prepared: Option<Box<dyn Any + Send>>,
}

// SAFETY: the saved captures are plain data and handles, as those of any job are.
unsafe impl Send for Recording {}
// SAFETY: a shared recording shows only its labels.
unsafe impl Sync for Recording {}

pub(crate) struct Step {
    label: String,
    plan: &'static Plan,
    kernel: &'static Kernel,
    domain: Domain,
    words: Vec<u64>,
    saved: Saved,
}

/// Makes a job again from a copy of its parts. The copy holds no references, but its views point into arrays.
pub(crate) struct Saved(Box<Remake<'static>>);

type Remake<'a> = dyn Fn(Visit) -> Result<()> + 'a;

impl Saved {
    pub fn new<'a, A: DeviceType + 'a>(parts: &A, job: fn(&mut A, Visit) -> Result<()>) -> Saved {
        let captured = Captured::with(parts, Captured::NOTHING);
        let remake: Box<Remake<'a>> = Box::new(move |visit| {
            let mut copy = captured.copy();
            // SAFETY: the copy stays in place, and `Recording::each` is given the borrows of the arrays.
            job(&mut unsafe { copy.bind() }.0, visit)
        });
        // SAFETY: the lifetime is that of the parts' borrows. The copy needs no drop, and is used only as above.
        Saved(unsafe { std::mem::transmute::<Box<Remake<'a>>, Box<Remake<'static>>>(remake) })
    }
}

impl Step {
    pub fn new(&Launch { label, plan, kernel, domain, ref words, .. }: &Launch, saved: Saved) -> Step {
        Step { label: label.into(), plan, kernel, domain: *domain, words: words.to_vec(), saved }
    }
}

impl Recording {
    pub(crate) fn push(&mut self, step: Step) {
        self.steps.push(step);
        self.prepared = None;
    }

    /// Visits the launches in order, up to the first error.
    ///
    /// # Safety
    /// Each array that they use must be borrowed, and mutably if it is written.
    pub unsafe fn each(&mut self, mut visit: impl FnMut(&mut Launch) -> Result<()>) -> Result<()> {
        self.steps.iter_mut().try_for_each(
            |&mut Step { ref label, plan, kernel, ref domain, ref mut words, ref saved }| {
                words.truncate(kernel.words);
                saved.0(&mut |job| visit(&mut Launch { label, plan, kernel, domain, words, job }))
            },
        )
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.steps.iter().map(|step| &step.label)).finish()
    }
}
