//! What is kept for each kernel between launches: its IR, its proofs and its compiled variants.

use super::cpu::routines::Routines;
use super::gpu::Compiled;
use crate::error::{Error, ErrorKind, Result};
use crate::fork::{self, ForkSafe};
use crate::profile::{self, Activity};
use crate::sync::lock;
use granum_ir::ir::{Domain, Kernel};
use granum_ir::lower::{Refusal, Request, lower};
use granum_ir::prove::{Proof, prove};
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError, RwLock, atomic::AtomicUsize};

/// How many proofs a kernel keeps.
const PROOFS: usize = 32;

/// Plans last as long as the process. There is one for each instantiation of a pattern in the program.
pub(crate) struct Plan {
    lowered: Result<(Kernel, Routines), Refusal>,
    /// The newest first.
    proofs: ForkSafe<Mutex<VecDeque<Proved>>>,
    pub compiled: Mutex<Vec<Compiled>>,
    /// The number of CPU threads that have all run the kernel, and so hold the memory that it needs.
    pub warm_threads: AtomicUsize,
    /// The largest team for which they hold it.
    pub warm_team: AtomicUsize,
}

struct Proved {
    domain: Domain,
    team_size: usize,
    /// The words that the proof depends on.
    words: Vec<u64>,
    proof: Arc<Proof>,
}

impl Plan {
    /// Functions share an address only if they have the same code, and then they make the same request.
    pub fn of(label: &str, request: fn() -> Request, fast_math: bool) -> Result<&'static Plan> {
        static PLANS: ForkSafe<RwLock<BTreeMap<(usize, bool), &Plan>>> = ForkSafe::new(RwLock::new(BTreeMap::new()));
        let key = (request as usize, fast_math);
        if let Some(plan) = PLANS.get().read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(plan);
        }
        let _compiling = profile::stopwatch(Activity::Compilation, label);
        // A child that is forked while a thread starts or ends may be unable to start one.
        let _delay = fork::delay();
        let lowered = super::on_deep_stack(|| {
            let kernel = lower(&Request { fast_math, ..request() })?;
            let routines = Routines::new(&kernel);
            Ok((kernel, routines))
        })?;
        let (proofs, compiled, warm_threads, warm_team) = Default::default();
        let mut plans = PLANS.get().write().unwrap_or_else(PoisonError::into_inner);
        let plan = || &*Box::leak(Box::new(Plan { lowered, proofs, compiled, warm_threads, warm_team }));
        Ok(plans.entry(key).or_insert_with(plan))
    }

    pub fn kernel(&self, label: &str) -> Result<&Kernel> {
        let refused = |refusal| Error::new(ErrorKind::Unsupported, format!("kernel {label:?} cannot run: {refusal}"));
        self.lowered.as_ref().map(|(kernel, _)| kernel).map_err(refused)
    }

    pub fn routines(&self) -> &Routines {
        &self.lowered.as_ref().expect("a launch has a kernel").1
    }

    pub fn proof(&'static self, kernel: &Kernel, words: &[u64], domain: &Domain, team_size: usize) -> Arc<Proof> {
        let relevant = || kernel.analysis.proof_words.iter().map(|&word| words[word]);
        let mut proofs = lock(self.proofs.get());
        let applies = |old: &&Proved| {
            old.domain == *domain && old.team_size == team_size && relevant().eq(old.words.iter().copied())
        };
        if let Some(old) = proofs.iter().find(applies) {
            return old.proof.clone();
        }
        let proof = Arc::new(prove(kernel, words, domain, team_size));
        proofs.truncate(PROOFS - 1);
        proofs.push_front(Proved { domain: *domain, team_size, words: relevant().collect(), proof: proof.clone() });
        proof
    }
}
