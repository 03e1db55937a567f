//! Launches that outlive the borrows of their kernels.

use super::{Job, Launch, Plan};
use crate::error::{Error, ErrorKind, Result};
use crate::language::DeviceType;
use crate::language::captured::Captured;
use crate::language::redirect::{Redirection, redirecting};
use granum_ir::ir::{Domain, Home, Kernel};
use granum_ir::source::view_words;
use std::any::Any;

pub(crate) type Visit<'a> = &'a mut dyn FnMut(&dyn Job) -> Result<()>;

pub(crate) struct Recording {
    steps: Vec<Step>,
    /// What the back end made of the steps at an earlier run.
    pub prepared: Option<Box<dyn Any + Send>>,
}

// SAFETY: the saved captures are plain data and handles, as those of any job are.
unsafe impl Send for Step {}
// SAFETY: as above, and a shared step is only copied.
unsafe impl Sync for Step {}
// SAFETY: a shared recording gives no access to what the back end has prepared.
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
pub(crate) struct Saved(Box<dyn Remake>);

trait Remake {
    /// # Safety
    /// The job may be run only while the arrays of its views are borrowed.
    unsafe fn visit(&self, visit: Visit) -> Result<()>;

    fn redirected(&self, redirections: &[Redirection]) -> Saved;
}

struct Parts<A: DeviceType> {
    captured: Captured<(A, ())>,
    job: fn(&mut A, Visit) -> Result<()>,
}

impl<A: DeviceType> Remake for Parts<A> {
    unsafe fn visit(&self, visit: Visit) -> Result<()> {
        self.captured.with_values(|(parts, ())| (self.job)(parts, visit))
    }

    fn redirected(&self, redirections: &[Redirection]) -> Saved {
        // Copying the views does not touch their arrays.
        self.captured.with_values(|(parts, ())| redirecting(redirections, || Saved::new(parts, self.job)))
    }
}

impl Saved {
    pub fn new<'a, A: DeviceType + 'a>(parts: &A, job: fn(&mut A, Visit) -> Result<()>) -> Saved {
        let remake: Box<dyn Remake + 'a> = Box::new(Parts { captured: Captured::of((parts, ())), job });
        // SAFETY: the lifetime is that of the parts' borrows. The copy needs no drop, and is used only as above.
        Saved(unsafe { std::mem::transmute::<Box<dyn Remake + 'a>, Box<dyn Remake>>(remake) })
    }
}

impl Step {
    pub fn new(&Launch { label, plan, kernel, domain, ref words, .. }: &Launch, saved: Saved) -> Step {
        Step { label: label.into(), plan, kernel, domain: *domain, words: words.to_vec(), saved }
    }

    pub fn label(&self) -> &str {
        &self.label
    }

    /// The same launch on other arrays.
    pub fn redirected(&self, redirections: &[Redirection]) -> Result<Step> {
        let mut words = self.words.clone();
        for array in &self.kernel.arrays {
            if let Home::Captured(first) = array.home
                && let view = &mut words[first..]
                && let Some(found) = Redirection::find(redirections, self.words[first + view_words::ORIGIN] as _)
            {
                view[view_words::ADDRESS] = found.moved(self.words[first + view_words::ADDRESS]);
                view[view_words::ORIGIN] = found.to.origin as u64;
            }
        }
        // The native copy uses the saved captures, and generated code uses the words. Both must reach the same arrays.
        let saved = self.saved.0.redirected(redirections);
        let mut encoded = vec![0; words.len()];
        let mut encode = |job: &dyn Job| {
            job.encode(&mut encoded);
            Ok(())
        };
        // SAFETY: the job is not run.
        unsafe { saved.0.visit(&mut encode)? };
        if encoded != words {
            let problem = format!("kernel {:?} captures its arrays in a way that a graph cannot exchange", self.label);
            return Err(Error::new(ErrorKind::Unsupported, format!("{problem}; record the graph again")));
        }
        Ok(Step { label: self.label.clone(), words, saved, ..*self })
    }
}

impl FromIterator<Step> for Recording {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Recording {
        Recording { steps: steps.into_iter().collect(), prepared: None }
    }
}

impl Recording {
    /// Whether a step needs memory and a launch of its own, which a back end cannot provide.
    pub fn has_tallies(&self) -> bool {
        self.steps.iter().any(|step| !step.kernel.tallies.is_empty())
    }

    /// Visits the launches in order, up to the first error.
    ///
    /// # Safety
    /// Each array that they use must be borrowed, and mutably if it is written.
    pub unsafe fn each(&mut self, mut visit: impl FnMut(&mut Launch) -> Result<()>) -> Result<()> {
        self.steps.iter_mut().try_for_each(
            |&mut Step { ref label, plan, kernel, ref domain, ref mut words, ref saved }| {
                words.truncate(kernel.words);
                // SAFETY: as the caller promises.
                unsafe { saved.0.visit(&mut |job| visit(&mut Launch { label, plan, kernel, domain, words, job })) }
            },
        )
    }
}
