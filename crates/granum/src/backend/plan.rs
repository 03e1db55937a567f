//! What is kept for each kernel between launches: its IR, its proofs and its compiled variants.

use super::cpu::routines::Routines;
use super::gpu::Variants;
use crate::device::{Device, Kind};
use crate::error::{Error, ErrorKind, Result};
use crate::fork::{self, ForkSafe};
use crate::profile::{self, Activity};
use crate::sync::lock;
use granum_ir::ir::{ArrayId, Domain, Kernel, Table};
use granum_ir::lower::{Refusal, Request, lower};
use granum_ir::pass::fuse::fuse;
use granum_ir::prove::conflict::{Conflict, Suspects};
use granum_ir::prove::{Proof, prove};
use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

/// How many kinds of launch a kernel keeps its findings for.
const RECENT: usize = 32;
/// How many chains may begin with one kernel. Each is kept, and most are compiled.
const MOST_FUSIONS: usize = 64;
/// How many plans a thread finds without a lock.
const KNOWN_PLANS: usize = 31;
const FUNCTION_ALIGNMENT: usize = 16;

/// Plans last as long as the process. There is one for each instantiation of a pattern in the program.
pub(crate) struct Plan {
    lowered: Result<Lowered, Refusal>,
    proofs: Findings<Arc<Proof>>,
    conflicts: Findings<Option<Arc<Conflict>>>,
    fusions: ForkSafe<Mutex<Vec<Fusion>>>,
    /// The plan of the first kernel, if this one is fused.
    first: Option<&'static Plan>,
    /// How many fused plans begin with this one.
    descendants: AtomicUsize,
    pub variants: Mutex<Variants>,
    /// The number of CPU threads that have all run the kernel, and so hold the memory that it needs.
    pub warm_threads: AtomicUsize,
    /// The largest team for which they hold it.
    pub warm_team: AtomicUsize,
}

/// The plan of a kernel together with the one that follows it.
struct Fusion {
    next: &'static Plan,
    shared: Table<ArrayId, Option<ArrayId>>,
    fused: &'static Plan,
}

struct Lowered {
    kernel: Kernel,
    routines: Routines,
    suspects: Option<Suspects>,
}

/// What the prover has found for recent launches, the newest first.
struct Findings<T>(ForkSafe<Mutex<VecDeque<Finding<T>>>>);

struct Finding<T> {
    domain: Domain,
    /// Zero if it is not known.
    team_size: usize,
    /// The kernel's `proof_words`.
    words: Vec<u64>,
    found: T,
}

impl<T: Clone + Send> Findings<T> {
    fn get(
        &'static self,
        kernel: &Kernel,
        words: &[u64],
        domain: &Domain,
        team_size: usize,
        find: impl FnOnce() -> T,
    ) -> T {
        let relevant = || kernel.analysis.proof_words.iter().map(|&word| words[word]);
        let applies = |old: &&Finding<T>| {
            (old.domain.extents, old.domain.lower, old.team_size) == (domain.extents, domain.lower, team_size)
                && relevant().eq(old.words.iter().copied())
        };
        if let Some(old) = lock(self.0.get()).iter().find(applies) {
            return old.found.clone();
        }
        // Finding may take another lock, and a fork takes them in any order.
        let new = Finding { domain: *domain, team_size, words: relevant().collect(), found: find() };
        let mut findings = lock(self.0.get());
        findings.truncate(RECENT - 1);
        findings.push_front_mut(new).found.clone()
    }
}

/// The address of a request's function, `fast_math` and `traps`.
type Key = (usize, bool, bool);

impl Plan {
    /// Functions share an address only if they have the same code, and then they make the same request.
    #[inline]
    pub fn of(label: &str, request: fn() -> Request, fast_math: bool, device: &Device) -> Result<&'static Plan> {
        // Taking the lock of all plans would be a tenth of a short launch.
        thread_local!(static KNOWN: [Cell<Option<(Key, &'static Plan)>>; KNOWN_PLANS] = const {
            [const { Cell::new(None) }; KNOWN_PLANS]
        });
        let traps = matches!(device.0, Kind::Check(_));
        let key = (request as usize, fast_math, traps);
        let place = key.0 / FUNCTION_ALIGNMENT % KNOWN_PLANS;
        if let Some((_, plan)) = KNOWN.with(|known| known[place].get()).filter(|(known, _)| *known == key) {
            return Ok(plan);
        }
        let plan = Plan::find_or_lower(label, request, fast_math, traps)?;
        KNOWN.with(|known| known[place].set(Some((key, plan))));
        Ok(plan)
    }

    fn find_or_lower(label: &str, request: fn() -> Request, fast_math: bool, traps: bool) -> Result<&'static Plan> {
        static PLANS: ForkSafe<RwLock<BTreeMap<Key, &Plan>>> = ForkSafe::new(RwLock::new(BTreeMap::new()));
        let key = (request as usize, fast_math, traps);
        if let Some(plan) = PLANS.get().read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(plan);
        }
        let _compiling = profile::stopwatch(Activity::Compilation, label);
        // A child that is forked while a thread starts or ends may be unable to start one.
        let _delay = fork::delay();
        let lowered = super::on_deep_stack(|| {
            let kernel = lower(&Request { fast_math, traps, ..request() })?;
            Ok(Lowered { routines: Routines::new(&kernel), suspects: Suspects::of(&kernel), kernel })
        })?;
        let mut plans = PLANS.get().write().unwrap_or_else(PoisonError::into_inner);
        Ok(plans.entry(key).or_insert_with(|| Plan::new(lowered, None)))
    }

    fn new(lowered: Result<Lowered, Refusal>, first: Option<&'static Plan>) -> &'static Plan {
        Box::leak(Box::new(Plan {
            lowered,
            proofs: Findings(ForkSafe::default()),
            conflicts: Findings(ForkSafe::default()),
            fusions: ForkSafe::default(),
            first,
            descendants: AtomicUsize::new(0),
            variants: Mutex::default(),
            warm_threads: AtomicUsize::new(0),
            warm_team: AtomicUsize::new(0),
        }))
    }

    /// The plan of a kernel that the compiler has made, and that has no races unless its source has.
    pub fn generated(kernel: Kernel) -> &'static Plan {
        Plan::new(Ok(Lowered { routines: Routines::new(&kernel), suspects: None, kernel }), None)
    }

    /// The plan of [`fuse`], unless its first kernel has too many.
    pub fn fused_with(
        &'static self,
        label: &str,
        next: &'static Plan,
        shared: Table<ArrayId, Option<ArrayId>>,
    ) -> Result<Option<&'static Plan>> {
        let fusions = lock(self.fusions.get());
        let known = fusions.iter().find(|old| std::ptr::eq(old.next, next) && old.shared == shared);
        let first = self.first.unwrap_or(self);
        if known.is_some() || first.descendants.fetch_add(1, Relaxed) >= MOST_FUSIONS {
            return Ok(known.map(|old| old.fused));
        }
        drop(fusions);
        let _compiling = profile::stopwatch(Activity::Compilation, label);
        let _delay = fork::delay();
        let kernel = super::on_deep_stack(|| fuse(&self.lowered().kernel, &next.lowered().kernel, &shared))?;
        // It runs only where it is proved to have no race.
        let fused = Plan::new(Ok(Lowered { routines: Routines::new(&kernel), suspects: None, kernel }), Some(first));
        lock(self.fusions.get()).push(Fusion { next, shared, fused });
        Ok(Some(fused))
    }

    pub fn kernel(&self, label: &str) -> Result<&Kernel> {
        let refused = |refusal| Error::new(ErrorKind::Unsupported, format!("kernel {label:?} cannot run: {refusal}"));
        self.lowered.as_ref().map(|lowered| &lowered.kernel).map_err(refused)
    }

    fn lowered(&self) -> &Lowered {
        self.lowered.as_ref().expect("a launch has a kernel")
    }

    pub fn routines(&self) -> &Routines {
        &self.lowered().routines
    }

    pub fn proof(&'static self, words: &[u64], domain: &Domain, team_size: usize) -> Arc<Proof> {
        let kernel = &self.lowered().kernel;
        self.proofs.get(kernel, words, domain, team_size, || Arc::new(prove(kernel, words, domain, team_size)))
    }

    /// A race that the launch is certain to have, on any device.
    #[inline]
    pub fn conflict(&'static self, words: &[u64], domain: &Domain) -> Option<Arc<Conflict>> {
        let Lowered { kernel, suspects, .. } = self.lowered();
        let suspects = suspects.as_ref()?;
        self.conflicts.get(kernel, words, domain, domain.team_size.unwrap_or(0), || {
            // The launch needs this proof anyway.
            let proof = (!kernel.is_team).then(|| self.proof(words, domain, 1));
            let is_cleared = proof.is_some_and(|proof| suspects.arrays().all(|array| proof.exclusive[array]));
            if is_cleared { None } else { suspects.find_conflict(kernel, words, domain).map(Arc::new) }
        })
    }
}
