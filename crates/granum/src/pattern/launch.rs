//! What every launch does before and after its back end runs it.

use crate::array::allocation::Allocation;
use crate::array::raw::ON_HOST;
use crate::array::users::Work;
use crate::backend::{Job, Launch, Plan, race};
use crate::error::{Error, Result};
use crate::policy::{Described, Policy};
use crate::queue::Queue;
use granum_ir::ir::{ArrayId, Home};
use granum_ir::prove::conflict::Conflict;
use granum_ir::source::view_words;
use std::cell::Cell;

/// A view that a launch captures.
pub(super) struct Use<'a> {
    pub allocation: &'a Allocation,
    address: u64,
    is_empty: bool,
    on_host: bool,
    pub writes: bool,
}

impl Launch<'_> {
    pub(crate) fn has_nothing_to_do(&self) -> bool {
        self.domain.count() == Some(0) && self.kernel.reduction.is_none()
    }

    /// The allocation of the view whose words these are. A view in a variant that its enum is not has none.
    pub fn allocation(&self, view: &[u64]) -> Option<&Allocation> {
        // SAFETY: the word is a view's origin, and the job borrows the view's array.
        unsafe { ((view[view_words::ORIGIN] & !ON_HOST) as *const Allocation).as_ref() }
    }

    /// `None` for scratch.
    pub fn label_of(&self, array: ArrayId) -> Option<&str> {
        match self.kernel.arrays[array].home {
            Home::Captured(first) => self.allocation(&self.words[first..]).map(|allocation| &*allocation.label),
            Home::Scratch { .. } => None,
        }
    }

    pub(super) fn uses(&self) -> impl Iterator<Item = Use<'_>> {
        self.kernel.views(self.words).filter_map(|(array, view)| {
            Some(Use {
                allocation: self.allocation(view)?,
                address: view[view_words::ADDRESS],
                is_empty: array.element_size == 0 || view[view_words::extent(0)..][..array.rank].contains(&0),
                on_host: view[view_words::ORIGIN] & ON_HOST != 0,
                writes: array.written,
            })
        })
    }

    /// Whether the kernel is written in this crate.
    fn is_granums_own(&self) -> bool {
        const SOURCES: &str = file!().split_at(file!().len() - "pattern/launch.rs".len()).0;
        self.kernel.start.file.starts_with(SOURCES)
    }

    fn check_views(&self, queue: &Queue) -> Result<()> {
        for view in self.uses() {
            let name = &view.allocation.label;
            let problem = if view.on_host {
                format!("it captures the host's copy of {name:?}; capture the array itself")
            } else if let Some(obstacle) = view.allocation.obstacle(queue) {
                obstacle
            } else {
                continue;
            };
            return Err(cannot_launch(self.label, &problem));
        }
        // Borrows keep a written view apart from all others, except where `Deref` gives it a second name. This comes
        // last, because arrays on different devices may have the same address.
        for view in self.uses().filter(|view| view.writes && !view.is_empty) {
            if self.uses().filter(|other| other.address == view.address && !other.is_empty).count() > 1 {
                let name = &view.allocation.label;
                let problem = format!("it writes to {name:?} and captures it by two paths; use one of them");
                return Err(cannot_launch(self.label, &problem));
            }
        }
        Ok(())
    }

    fn check_for_races(&self) -> Result<()> {
        let Some(conflict) = self.plan.conflict(self.words, self.domain) else { return Ok(()) };
        let Conflict { race, element, rivals } = &*conflict;
        let rivals = rivals.clone().map(|mut counters| {
            let axes = counters.iter_mut().zip(&self.kernel.steps).zip(&self.kernel.body.parameters);
            for ((counter, &step), parameter) in axes {
                let first = parameter.ty.integer(self.words[step - 1]);
                *counter = first + (*counter - first) * i128::from(self.words[step]);
            }
            counters
        });
        Err(race::error(self.label, self.kernel, *race, element, Some(&rivals), |array| self.label_of(array)))
    }
}

pub(super) fn cannot_launch(label: &str, problem: &str) -> Error {
    Error::invalid(format!("kernel {label:?} cannot be launched: {problem}"))
}

impl Queue {
    /// It exists once for each type of policy, where inlining would copy it for each kernel.
    #[inline(never)]
    pub(super) fn launch(&self, label: &str, policy: impl Policy, fast_math: bool, job: &dyn Job) -> Result<()> {
        self.submit_job(label, &policy.domain(), fast_math, job)
    }

    fn submit_job(
        &self,
        label: &str,
        domain: &Result<Described, String>,
        fast_math: bool,
        job: &dyn Job,
    ) -> Result<()> {
        self.prepare(label, domain, fast_math, job, &mut |launch| self.submit(launch))
    }

    /// Checks a launch, and passes it on unless it has nothing to do.
    pub(crate) fn prepare(
        &self,
        label: &str,
        domain: &Result<Described, String>,
        fast_math: bool,
        job: &dyn Job,
        then: &mut dyn FnMut(&mut Launch) -> Result<()>,
    ) -> Result<()> {
        let unless_empty = &mut |launch: &mut Launch| if launch.has_nothing_to_do() { Ok(()) } else { then(launch) };
        self.prepare_even_if_empty(label, domain, fast_math, job, unless_empty)
    }

    pub(crate) fn prepare_even_if_empty(
        &self,
        label: &str,
        domain: &Result<Described, String>,
        fast_math: bool,
        job: &dyn Job,
        then: &mut dyn FnMut(&mut Launch) -> Result<()>,
    ) -> Result<()> {
        thread_local!(static WORDS: Cell<Vec<u64>> = const { Cell::new(Vec::new()) });

        let Described(domain) = domain.as_ref().map_err(|problem| cannot_launch(label, problem))?;
        let plan = Plan::of(label, job.request(), fast_math, self.device())?;
        let kernel = plan.kernel(label)?;
        let mut words = WORDS.try_with(Cell::take).unwrap_or_default();
        words.clear();
        words.resize(kernel.words, 0);
        job.encode(&mut words);
        let launch = &mut Launch { label, plan, kernel, domain, words: &mut words, job };
        let checked = launch.check_views(self).and_then(|()| launch.check_for_races());
        let result = checked.and_then(|()| then(launch));
        // A thread that is ending has nowhere to keep the buffer.
        WORDS.try_with(|spare| spare.set(words)).ok();
        result
    }

    pub(crate) fn submit(&self, launch: &mut Launch) -> Result<()> {
        if self.is_interruptible() && !launch.is_granums_own() {
            self.refuse_if_interrupted(format_args!("kernel {:?}", launch.label))?;
        }
        // SAFETY: `prepare` has made the words of the lowered job, and has found its views on this device.
        unsafe {
            if self.holds && self.hold(launch)? {
                return Ok(());
            }
            self.release()?;
            let _copies = if launch.kernel.uploads.is_empty() { Vec::new() } else { self.upload_slices(launch)? };
            if launch.kernel.tallies.is_empty() {
                self.submit_as_it_is(launch)
            } else {
                self.launch_with_tallies(launch)
            }
        }
    }

    /// # Safety
    /// The words must be those of the lowered job, with its tallies. Its views must be borrowed, and on this device.
    pub(crate) unsafe fn submit_as_it_is(&self, launch: &mut Launch) -> Result<()> {
        launch.uses().try_for_each(|view| view.allocation.acquire(self, view.writes))?;
        // SAFETY: as the caller promises, and the views are ready.
        unsafe { self.launch_when_ready(launch) }
    }

    /// # Safety
    /// As for [`Backend::launch`](crate::backend::Backend::launch).
    pub(super) unsafe fn launch_when_ready(&self, launch: &mut Launch) -> Result<()> {
        // SAFETY: as the caller promises.
        let result = unsafe { self.backend().launch(launch) };
        let mut work = Work::last_on(self);
        launch.uses().for_each(|view| view.allocation.record(&mut work, view.writes));
        result
    }
}
