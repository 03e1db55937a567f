//! Picks the variant of a kernel for a launch, and compiles each variant once.

use super::call::Entry;
use super::llvm::Compiler;
use crate::backend::{Launch, diagnostics, on_deep_stack};
use crate::error::{Error, Result};
use crate::fork::{self, ForkSafe};
use crate::profile::{self, Activity};
use crate::sync::lock;
use granum_ir::ir::text::to_text;
use granum_ir::ir::{Domain, Kernel, Location};
use granum_ir::vectorise::variant::{Sharing, Variant};
use granum_ir::vectorise::{llvm, report, vectorise};
use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Mutex, OnceLock};

/// With this many variants, a kernel's further launches take a general one, which assumes little.
const SPECIAL_VARIANTS: usize = 16;
/// How many kinds of launch a kernel remembers.
const RECENT: usize = 32;

/// What is kept of a kernel for the CPU.
pub(crate) struct Routines {
    /// Those on which the variant depends.
    words: Vec<usize>,
    /// Most kernels have only this kind of launch, which then takes no lock.
    first: OnceLock<Recent>,
    known: ForkSafe<Mutex<Known>>,
}

#[derive(Default)]
struct Known {
    /// The newest first.
    recent: VecDeque<Recent>,
    compiled: Vec<&'static Compiled>,
}

struct Recent {
    domain: Domain,
    sharing: Sharing,
    words: Vec<u64>,
    compiled: &'static Compiled,
}

pub(super) struct Compiled {
    pub variant: Variant,
    pub entry: Entry,
    pub workspace_bytes: usize,
    /// The most words that a fault or a line to print has.
    pub message_words: usize,
    /// For `GRANUM_EXPLAIN`.
    pub explanation: Vec<String>,
}

impl Routines {
    pub fn new(kernel: &Kernel) -> Routines {
        let mut words: Vec<_> = Variant::words(kernel).chain(kernel.analysis.proof_words.iter().copied()).collect();
        words.sort_unstable();
        words.dedup();
        Routines { words, first: OnceLock::new(), known: ForkSafe::default() }
    }

    /// The routine for a launch whose domain has its order and its team size filled in.
    #[inline]
    pub(super) fn prepare(
        &'static self,
        compiler: &Compiler,
        launch: &Launch,
        sharing: Sharing,
    ) -> Result<&'static Compiled> {
        let applies = |old: &&Recent| {
            let has_words = || self.words.iter().zip(&old.words).all(|(&word, &value)| launch.words[word] == value);
            old.sharing == sharing && old.domain == *launch.domain && has_words()
        };
        let recent = || lock(self.known.get()).recent.iter().find(applies).map(|old| old.compiled);
        let known = self.first.get().filter(applies).map(|first| first.compiled).or_else(recent);
        known.map_or_else(|| self.prepare_new(compiler, launch, sharing), Ok)
    }

    fn prepare_new(&'static self, compiler: &Compiler, launch: &Launch, sharing: Sharing) -> Result<&'static Compiled> {
        let Launch { plan, kernel, domain, words, .. } = launch;
        let proof = plan.proof(words, domain, domain.team_size.unwrap_or(1));
        // LLVM has locks of its own. The delay comes before our lock, which is the order in which a fork takes them.
        let _delay = fork::delay();
        let mut known = lock(self.known.get());
        let find = |variant: &Variant| known.compiled.iter().copied().find(|old| old.variant == *variant);
        let mut variant = Variant::of(kernel, domain, words, Some(proof), sharing);
        if known.compiled.len() >= SPECIAL_VARIANTS && find(&variant).is_none() {
            variant = Variant::of(kernel, domain, words, None, sharing);
        }
        let compiled = match find(&variant) {
            Some(compiled) => compiled,
            None => *known.compiled.push_mut(Box::leak(Box::new(compile(compiler, launch, variant)?))),
        };
        let words = self.words.iter().map(|&word| words[word]).collect();
        if let Err(later) = self.first.set(Recent { domain: **domain, sharing, words, compiled }) {
            known.recent.truncate(RECENT - 1);
            known.recent.push_front(later);
        }
        Ok(compiled)
    }
}

/// Where the kernel begins, or the user's part of it if the library has wrapped that, as `Array::from_fn` does.
fn users_line(kernel: &Kernel) -> Location {
    let library = Path::new(file!()).ancestors().nth(3).expect("this file is in `src/backend/cpu`");
    let mut lines = [&kernel.start].into_iter().chain(kernel.locations.iter().flatten());
    *lines.find(|line| !Path::new(line.file).starts_with(library)).unwrap_or(&kernel.start)
}

/// The caller must delay forks.
fn compile(compiler: &Compiler, &Launch { label, kernel, .. }: &Launch, variant: Variant) -> Result<Compiled> {
    let _compiling = profile::stopwatch(Activity::Compilation, label);
    on_deep_stack(|| {
        let (routine, choices) = vectorise(kernel, &variant, compiler.machine);
        let module = llvm::print(&routine, compiler.machine);
        diagnostics::dump(label, || {
            vec![("ir", to_text(&routine)), ("ll", module.text.clone()), ("s", compiler.assembly(&module))]
        })?;
        let named = |error: Error| Error::new(error.kind(), format!("kernel {label:?} cannot run on the CPU: {error}"));
        let address = compiler.build(&module).map_err(named)?;
        let mut explanation = Vec::new();
        if diagnostics::is_explaining() {
            explanation = report::explain(kernel, users_line(kernel), &variant, &routine, &choices);
            explanation.extend(compiler.vectorises(&module).then(|| "LLVM has vectorised a loop without lanes".into()));
        }
        Ok(Compiled {
            // SAFETY: this is the type of the function in every module, and its code is never freed.
            entry: unsafe { std::mem::transmute::<*const (), Entry>(address as *const ()) },
            workspace_bytes: module.workspace_bytes,
            message_words: kernel.sites.iter().map(|site| site.words).max().unwrap_or(0),
            explanation,
            variant,
        })
    })?
}
