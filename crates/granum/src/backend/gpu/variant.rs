//! Picks the variant of a kernel for a launch, and compiles each variant once.

use super::Driver;
use crate::Result;
use crate::backend::{Memory, diagnostics, fault, on_deep_stack};
use crate::pattern::Launch;
use crate::sync::lock;
use granum_ir::legalise::{Geometry, Target, Variant, configure, legalise, team_shape};
use granum_ir::print::print;
use std::any::Any;

/// With this many variants on a device, a kernel's further launches take the general one, which assumes least.
const SPECIAL_VARIANTS: usize = 16;

pub(crate) struct Compiled {
    /// The device, and its warp.
    target: (Memory, usize),
    variant: Variant,
    /// A `Vec` of the driver's modules.
    modules: &'static (dyn Any + Send + Sync),
}

/// Appends the geometry's words to the launch's, and returns the programs to run in order.
pub(super) fn prepare<D: Driver>(driver: &D, launch: &mut Launch) -> Result<(Geometry, &'static [D::Module])> {
    let (Launch { label, plan, kernel, domain, .. }, target) = (&*launch, driver.target());
    let (label, plan, kernel, domain, key) = (*label, *plan, *kernel, *domain, (driver.memory(), target.warp));
    let team_size = if kernel.is_team { team_shape(kernel, &target, domain).0 } else { 1 };
    let proof = plan.proof(kernel, launch.words, domain, team_size);
    let mut lay_out = |proof| {
        configure(kernel, &target, domain, proof, launch.words).ok_or_else(|| fault::uncountable_scratch(label))
    };

    let mut compiled = lock(&plan.compiled);
    let ours = || compiled.iter().filter(|old| old.target == key);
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
            let build = || -> Result<Vec<D::Module>> {
                let programs = |target| legalise(kernel, &target, &geometry.variant, domain.rank);
                diagnostics::dump(label, || {
                    programs(Target { watches_for_races: false, ..target }).iter().map(print).collect()
                })?;
                programs(target).iter().map(|program| driver.compile(program)).collect()
            };
            let modules = Box::leak(Box::new(on_deep_stack(build)??));
            compiled.push_mut(Compiled { target: key, variant: geometry.variant.clone(), modules }).modules
        }
    };
    Ok((geometry, modules.downcast_ref::<Vec<D::Module>>().expect("a device has one kind of driver")))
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
