//! Picks the variant of a kernel for a launch, and compiles each variant once.

use super::Driver;
use crate::Result;
use crate::backend::{Memory, diagnostics, fault, on_deep_stack};
use crate::pattern::Launch;
use crate::sync::lock;
use granum_ir::legalise::{Geometry, Target, Variant, configure, layout::word, legalise, team_shape};
use granum_ir::print::print;
use std::any::Any;

/// With this many variants on a device, a kernel's further launches take the general one, which assumes least.
const SPECIAL_VARIANTS: usize = 16;

pub(crate) struct Compiled {
    device: Memory,
    variant: Variant,
    /// The [`Modules`] of that device's driver.
    modules: &'static (dyn Any + Send + Sync),
}

pub(super) struct Modules<D: Driver> {
    pub in_order: Vec<D::Module>,
    pub can_fault: bool,
}

/// Appends the geometry's words to the launch's, and returns the programs to run in order.
pub(super) fn prepare<D: Driver>(driver: &D, launch: &mut Launch) -> Result<(Geometry, &'static Modules<D>)> {
    let (Launch { label, plan, kernel, domain, .. }, target) = (&*launch, driver.target());
    let (label, plan, kernel, domain, device) = (*label, *plan, *kernel, *domain, driver.memory());
    let team_size = if kernel.is_team { team_shape(kernel, &target, domain).0 } else { 1 };
    let proof = plan.proof(kernel, launch.words, domain, team_size);
    let mut lay_out = |proof| {
        configure(kernel, &target, domain, proof, launch.words).ok_or_else(|| fault::uncountable_scratch(label))
    };

    let mut compiled = lock(&plan.compiled);
    let ours = || compiled.iter().filter(|old| old.device == device);
    let find = |geometry: &Geometry| ours().find(|old| old.variant == geometry.variant).map(|old| old.modules);
    let mut geometry = lay_out(Some(proof))?;
    let mut found = find(&geometry);
    if found.is_none() && ours().count() >= SPECIAL_VARIANTS {
        geometry = lay_out(None)?;
        found = find(&geometry);
    }
    let modules = match found {
        Some(modules) => modules,
        None => {
            let build = || -> Result<Modules<D>> {
                let programs = |target| legalise(kernel, &target, &geometry.variant, domain.rank);
                diagnostics::dump(label, || {
                    programs(Target { watches_for_races: false, ..target }).iter().map(print).collect()
                })?;
                let programs = programs(target);
                let mut parameters = programs.iter().flat_map(|program| &program.parameters);
                Ok(Modules {
                    in_order: programs.iter().map(|program| driver.compile(program)).collect::<Result<_>>()?,
                    can_fault: target.watches_for_races
                        || parameters.any(|used| used.word == kernel.words + word::REPORT),
                })
            };
            let modules = Box::leak(Box::new(on_deep_stack(build)??));
            compiled.push_mut(Compiled { device, variant: geometry.variant.clone(), modules }).modules
        }
    };
    Ok((geometry, modules.downcast_ref().expect("a device has one kind of driver")))
}

/// For `GRANUM_EXPLAIN`.
pub(super) fn describe(Launch { kernel, .. }: &Launch, Geometry { variant, chip_bytes, .. }: &Geometry) -> String {
    let threads = match kernel.is_team {
        true => {
            format!("teams of {} threads with {} lanes and {chip_bytes} bytes on the chip", variant.size, variant.lanes)
        }
        false => format!("blocks of {} threads, unrolled by {}", variant.size, variant.unroll),
    };
    let is_checked = |&access: &usize| variant.proof.as_ref().is_none_or(|proof| !proof.in_bounds[access]);
    let checked: Vec<_> =
        (0..kernel.accesses.len()).filter(is_checked).map(|access| &kernel.accesses[access]).collect();
    let checks = match checked.first() {
        None => "no bounds checks".into(),
        Some(first) => format!("{} bounds checks, the first at {}", checked.len(), kernel.sites[first.site].location),
    };
    format!("{threads}, {}-bit offsets, {checks}", if variant.narrow { 32 } else { 64 })
}
