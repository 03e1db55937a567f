//! A kernel as a tape knows it, and the kernels that have been derived from it. All last as long as the process.

use super::numbers::{CapturedFloat, captured_floats};
use crate::backend::{self, Launch, Plan};
use crate::error::{Error, ErrorKind, Result};
use crate::fork::{self, ForkSafe};
use crate::profile::{self, Activity};
use crate::queue::Queue;
use crate::sync::lock;
use granum_ir::derivative::{self, Operand, Pass, Stage, Subject, Usage, Wish};
use granum_ir::ir::{Kernel, Scalar};
use granum_ir::lower::{Refusal, Request, lower};
use std::collections::BTreeMap;
use std::sync::Mutex;

/// The results of a part of the compiler.
struct Memo<K, V: 'static>(ForkSafe<Mutex<BTreeMap<K, &'static V>>>);

impl<K: Ord + Clone + Send, V: Send + Sync> Memo<K, V> {
    const fn new() -> Self {
        Memo(ForkSafe::new(Mutex::new(BTreeMap::new())))
    }

    fn get(&'static self, label: &str, key: &K, compute: impl FnOnce() -> V + Send) -> Result<&'static V> {
        if let Some(known) = lock(self.0.get()).get(key) {
            return Ok(known);
        }
        let _compiling = profile::stopwatch(Activity::Compilation, label);
        let delay = fork::delay();
        let value = backend::on_deep_stack(compute)?;
        drop(delay);
        Ok(lock(self.0.get()).entry(key.clone()).or_insert_with(|| Box::leak(Box::new(value))))
    }
}

pub(super) type Planned = Pass<&'static Plan>;

fn planned(Pass { kernel, views, indices }: Pass) -> Planned {
    Pass { kernel: Plan::generated(kernel), views, indices }
}

pub(super) struct Source {
    /// It has the words and the arrays of the kernel that runs.
    pub kernel: Kernel,
    pub floats: Vec<CapturedFloat>,
    stages: Memo<(Stage, Vec<usize>, bool), Staged>,
}

impl Source {
    pub fn new(kernel: Kernel, floats: Vec<CapturedFloat>) -> Source {
        Source { kernel, floats, stages: Memo::new() }
    }

    pub fn of(launch: &Launch) -> Result<&'static Source> {
        static SOURCES: Memo<usize, Result<Source, Refusal>> = Memo::new();
        let request = launch.job.request();
        let fast_math = launch.kernel.fast_math;
        let source = SOURCES.get(launch.label, &std::ptr::from_ref(launch.plan).addr(), || {
            let request = Request { fast_math, for_derivatives: true, ..request() };
            Ok(Source::new(lower(&request)?, captured_floats(&request)))
        })?;
        source.as_ref().map_err(|refusal| refused(launch.label, refusal))
    }

    /// `numbers` are the words of the captured numbers that are watched.
    pub fn stage(&'static self, q: &Queue, label: &str, stage: Stage, numbers: &[usize]) -> Result<&'static Staged> {
        let shares_in_runs = self.kernel.is_team && q.is_host();
        self.stages.get(label, &(stage, numbers.to_vec(), shares_in_runs), || {
            let subject = Subject { kernel: &self.kernel, stage, numbers: numbers.to_vec().leak(), shares_in_runs };
            Staged { subject, usage: subject.usage(), activities: Memo::new(), passes: Memo::new() }
        })
    }
}

pub(super) struct Staged {
    pub subject: Subject<'static>,
    pub usage: Usage,
    activities: Memo<Vec<Operand>, Vec<Operand>>,
    passes: Memo<Wish, Result<Vec<Planned>, Refusal>>,
}

impl Staged {
    pub fn varied_after(&'static self, label: &str, varied: &Vec<Operand>) -> Result<&'static [Operand]> {
        self.activities.get(label, varied, || self.subject.varied_after(varied)).map(Vec::as_slice)
    }

    pub fn passes(&'static self, label: &str, wish: &Wish) -> Result<&'static [Planned]> {
        let plan = || self.subject.passes(wish).map(|passes| passes.into_iter().map(planned).collect());
        self.passes.get(label, wish, plan)?.as_deref().map_err(|refusal| refused(label, refusal))
    }
}

/// The floats of an element: the offset and the type of each.
pub(super) type Floats = Vec<(usize, Scalar)>;

/// See [`derivative::addition`].
pub(super) fn addition(label: &str, rank: usize, element_size: usize, floats: &Floats) -> Result<&'static Planned> {
    static ADDITIONS: Memo<(usize, usize, Floats), Planned> = Memo::new();
    ADDITIONS.get(label, &(rank, element_size, floats.clone()), || {
        planned(derivative::addition(rank, element_size, floats.clone()))
    })
}

fn refused(label: &str, refusal: &Refusal) -> Error {
    Error::new(ErrorKind::Unsupported, format!("kernel {label:?} cannot be differentiated: {refusal}"))
}
