//! Checks who the prover says may share an accumulation.

use super::execute::{Touch, Trace};
use super::{Launch, tight_launch};
use crate::ir::Usage;
use crate::prove::{Sharers, prove};
use std::collections::HashMap;

/// The narrowest group within which two uses may happen at the same time.
fn concurrency(a: &Touch, b: &Touch) -> Sharers {
    if a.owner != b.owner {
        return Sharers::Launch;
    }
    // Every thread runs all items here. Really just one runs each, and the same one if the range is the same.
    let is_one_item = a.items[0].as_ref().zip(b.items[0].as_ref()).is_some_and(|(a, b)| {
        (a.site, &a.index) == (b.site, &b.index) && (a.execution == b.execution || a.range == b.range)
    });
    let are_threads = a.rank != b.rank && a.barriers == b.barriers && !is_one_item;
    let lanes = a.items[1].as_ref().zip(b.items[1].as_ref()).filter(|_| (a.rank, a.barriers) == (b.rank, b.barriers));
    let are_lanes = lanes.is_some_and(|(a, b)| (a.site, a.execution) == (b.site, b.execution) && a.index != b.index);
    if are_threads || are_lanes { Sharers::Team } else { Sharers::None }
}

/// Returns whether an accumulation of several indices, and one of several threads, was proved to be unshared.
fn check(seed: u64) -> [bool; 2] {
    let launch @ Launch { kernel, words, domain, team_size } = &tight_launch(seed);
    let proof = prove(kernel, words, domain, *team_size);
    let trace = Trace::of(launch, seed);
    let mut by_scalar = HashMap::<_, Vec<_>>::new();
    for touch in trace.touches.iter().filter(|touch| touch.usage == Usage::Atomic) {
        by_scalar.entry((kernel.accesses[touch.access].array, touch.root, touch.offset)).or_default().push(touch);
    }
    for touches in by_scalar.values() {
        // A few from each end keep the number of pairs small.
        let few = || touches.iter().take(24).chain(touches.iter().rev().take(24));
        for (a, b) in few().flat_map(|a| few().map(move |b| (a, b))) {
            let sharers = proof.sharers[a.access];
            assert!(
                concurrency(a, b) <= sharers,
                "false proof for seed {seed}: {:?} has more than {sharers:?}",
                a.root
            );
        }
    }
    let unshared = || by_scalar.values().flatten().filter(|touch| proof.sharers[touch.access] == Sharers::None);
    [unshared().any(|touch| touch.owner > 0), unshared().any(|touch| touch.rank > 0)]
}

pub(super) fn check_programs(count: u64) {
    let [of_indices, of_threads] = super::tally((0..count).map(check));
    println!(
        "of {count} programs, {of_indices} had an accumulation proved to be its index's, and {of_threads} its thread's"
    );
    assert!(of_indices > count / 50 && of_threads > count / 1000, "a prover that always says no would pass");
}
