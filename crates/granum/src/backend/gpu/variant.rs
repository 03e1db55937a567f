//! Picks the variant of a kernel for a launch, and compiles each variant once.

use super::Driver;
use super::compilation::Compilation;
use super::habits::Habits;
use crate::backend::diagnostics::{self, counted};
use crate::backend::{Launch, fault, on_deep_stack};
use crate::device::Device;
use crate::error::{Error, ErrorKind, Result};
use crate::profile::{self, Activity};
use crate::sync::lock;
use crate::work::Memory;
use granum_ir::ir::{AccessId, Program};
use granum_ir::legalise::{Feature, Geometry, SmallWords, Target, Variant, can_fault, configure, legalise, team_shape};
use granum_ir::print::{Dialect, print};
use std::any::Any;

/// With this many variants on a device, a kernel's further launches take the general one, which assumes least.
const SPECIAL_VARIANTS: usize = 16;

/// What is kept of a kernel for GPUs.
#[derive(Default)]
pub(crate) struct Variants {
    compiled: Vec<Compiled>,
    habits: Habits,
}

struct Compiled {
    device: Memory,
    variant: Variant,
    /// The label that it is named after, under Nsight.
    label: Option<String>,
    /// The [`Modules`] of that device's driver.
    modules: &'static (dyn Any + Send + Sync),
}

pub(super) struct Modules<D: Driver> {
    pub in_order: Vec<&'static Compilation<D::Module>>,
    pub can_fault: bool,
    /// Whether some read the launch's words from memory.
    pub copy_words: bool,
}

/// Appends the geometry's words to the launch's, and returns the programs to run in order. `breaks` says that the
/// launch may end a loop.
pub(super) fn prepare<D: Driver>(
    driver: &D,
    name: &Device,
    launch: &mut Launch,
    breaks: bool,
) -> Result<(Geometry, &'static Modules<D>)> {
    let (Launch { label, plan, kernel, domain, .. }, target) = (&*launch, driver.target());
    let label = *label;
    let plan = *plan;
    let kernel = *kernel;
    let domain = *domain;
    let device = driver.memory();
    if let Some(size) = domain.team_size.filter(|&size| size > target.most_threads) {
        let limit = format!("use a size from 1 to {}, which is the most that {name} has", target.most_threads);
        return Err(Error::invalid(format!("kernel {label:?} cannot run: its teams have {size} threads; {limit}")));
    }
    let team_size = if kernel.is_team { team_shape(kernel, &target, domain).0 } else { 1 };
    let proof = plan.proof(launch.words, domain, team_size);
    let Variants { compiled, habits } = &mut *lock(&plan.variants);
    let small_words = habits.choose(kernel, domain, SmallWords::of(kernel, launch.words));
    let mut lay_out = |proof, small_words| -> Result<Geometry> {
        let geometry = configure(kernel, &target, domain, proof, small_words, launch.words);
        let mut geometry = geometry.ok_or_else(|| fault::uncountable_scratch(label))?;
        geometry.variant.breaks = breaks;
        Ok(geometry)
    };

    let shown = profile::is_under_nsight().then_some(label);
    let ours = || compiled.iter().filter(|old| old.device == device && old.label.as_deref() == shown);
    let find = |geometry: &Geometry| {
        let old = ours().find(|old| old.variant == geometry.variant)?;
        let modules: &Modules<D> = old.modules.downcast_ref().expect("a device has one kind of driver");
        // A compilation may have failed for lack of memory, so it is tried again.
        (!modules.in_order.iter().any(|module| module.has_failed())).then_some(modules)
    };
    let mut geometry = lay_out(Some(proof), small_words)?;
    let mut found = find(&geometry);
    if found.is_none() && ours().count() >= SPECIAL_VARIANTS {
        geometry = lay_out(None, SmallWords::default())?;
        found = find(&geometry);
    }
    let modules = match found {
        Some(modules) => modules,
        None => {
            let modules = &*Box::leak(Box::new(compile(driver, name, launch, &geometry.variant, shown)?));
            let variant = geometry.variant.clone();
            let label = shown.map(String::from);
            compiled.retain(|old| (old.device, &old.variant, &old.label) != (device, &variant, &label));
            compiled.push(Compiled { device, variant, label, modules });
            modules
        }
    };
    Ok((geometry, modules))
}

/// Starts the compilation of a variant's programs. `shown` is the label that they are named after.
fn compile<D: Driver>(
    driver: &D,
    name: &Device,
    &Launch { label, kernel, domain, .. }: &Launch,
    variant: &Variant,
    shown: Option<&str>,
) -> Result<Modules<D>> {
    let _compiling = profile::stopwatch(Activity::Compilation, label);
    let target = driver.target();
    let subject = format!("kernel {label:?} cannot run on {name}");
    let named = move |error: Error| Error::new(error.kind(), format!("{subject}: {error}"));
    let (builds, can_fault, copy_words) = on_deep_stack(|| -> Result<_> {
        let legalised = |target| legalise(kernel, &target, variant, domain.rank, shown);
        let programs = legalised(target);
        programs.iter().try_for_each(|program| admit(label, name, &target, program))?;
        diagnostics::dump(label, || {
            let programs = legalised(Target { watches_for_races: false, ..target });
            let sources =
                |&dialect: &Dialect| programs.iter().map(move |program| (dialect.extension(), print(program, dialect)));
            driver.dialects().iter().flat_map(sources).collect()
        })?;
        let can_fault = target.watches_for_races || programs.iter().any(can_fault);
        let copies_words = |dialect: &Dialect| programs.iter().any(|program| dialect.copies_words(program));
        let copy_words = driver.dialects().iter().any(copies_words);
        let builds = programs.into_iter().map(|program| driver.compile(program).map_err(&named));
        Ok((builds.collect::<Result<Vec<_>>>()?, can_fault, copy_words))
    })??;
    let in_order =
        builds.into_iter().map(|build| Compilation::start(build, named.clone())).collect::<Result<Vec<_>>>()?;
    // A profile would otherwise take the wait for the kernel's time.
    if profile::is_on() {
        in_order.iter().try_for_each(|module| module.wait().map(drop))?;
    }
    Ok(Modules { in_order, can_fault, copy_words })
}

/// Refuses a program that needs more than the device has.
fn admit(label: &str, device: &Device, target: &Target, program: &Program) -> Result<()> {
    let bytes = program.local_bytes();
    let most = target.local_bytes;
    if bytes > most {
        let problem = format!("kernel {label:?} has {bytes} bytes of variables, and {device} allows {most}");
        return Err(Error::new(ErrorKind::Unsupported, format!("{problem}; put large arrays in `thread_scratch`")));
    }
    let Some(feature) = target.missing(program) else { return Ok(()) };
    let (needed, remedy) = match feature {
        Feature::F64 => ("`f64`", "use `f32`"),
        Feature::Atomics64 => ("atomics on 64 bits", "use a 32-bit type"),
        Feature::RoundedF32 => {
            ("correctly rounded `f32` division and square root", "allow less with `kernel!(fast_math ..)`")
        }
        Feature::SubnormalF32 => ("subnormal `f32` numbers", "let them be zero with `kernel!(fast_math ..)`"),
        Feature::Fence => (
            "a memory fence between teams, as reductions, scans, `Scatter` and ordered atomics do",
            "use atomics, a driver for OpenCL 2.0 or later",
        ),
    };
    let text = format!("kernel {label:?} needs {needed}, which {device} lacks; {remedy}, or another device");
    Err(Error::new(ErrorKind::Unsupported, text))
}

/// For `GRANUM_EXPLAIN`.
pub(super) fn describe(Launch { kernel, .. }: &Launch, Geometry { variant, chip_bytes, .. }: &Geometry) -> String {
    let threads = match kernel.is_team {
        true => {
            let [threads, lanes] = [counted(variant.size, "thread"), counted(variant.lanes, "lane")];
            format!("teams of {threads} with {lanes} and {chip_bytes} bytes on the chip")
        }
        false if variant.chain.is_some() => format!("one pass, in tiles of {} values", variant.size * variant.unroll),
        false => {
            let shape = if variant.tiled { "tiles" } else { "blocks" };
            format!("{shape} of {} threads, unrolled by {}", variant.size, variant.unroll)
        }
    };
    let is_checked = |&access: &AccessId| variant.proof.as_ref().is_none_or(|proof| !proof.in_bounds[access]);
    let checked: Vec<_> = kernel.accesses.ids().filter(is_checked).map(|access| &kernel.accesses[access]).collect();
    let checks = match checked.first() {
        None => "no bounds checks".into(),
        Some(first) => {
            format!("{}, the first at {}", counted(checked.len(), "bounds check"), kernel.sites[first.site].location)
        }
    };
    let constants = match variant.small_words.count() {
        0 => String::new(),
        count => format!(", {count} of its small numbers as constants"),
    };
    format!("{threads}, {}-bit offsets, {checks}{constants}", if variant.narrow { 32 } else { 64 })
}
