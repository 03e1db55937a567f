//! Picks the end at which a launch begins.
//!
//! After a launch, the caches hold the end of its arrays at which it finished. If the next began at the other end, it
//! would push those lines out before it got to them. So a launch *sweeps* its blocks in the opposite direction to the
//! last one that used its largest arrays. No result depends on that order.

use super::Launch;
use granum_ir::ir::Home;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A launch of fewer indices leaves all its data in the caches.
const LEAST_INDICES: u64 = 1 << 15;

/// The last sweep over an allocation: a number that grows from launch to launch, and is odd if that went forwards.
#[derive(Default)]
pub(crate) struct LastSweep(AtomicU64);

/// Whether the launch is to take its blocks from the last to the first, which is never so unless it `may`.
#[inline]
pub(super) fn goes_backwards(launch: &Launch, may: bool) -> bool {
    launch.domain.count().is_some_and(|indices| indices >= LEAST_INDICES && choose(launch, indices, may))
}

fn choose(launch: &Launch, indices: u64, may: bool) -> bool {
    static SWEEPS: AtomicU64 = AtomicU64::new(1);
    let Launch { kernel, words, .. } = launch;
    let views = || {
        kernel.arrays.enumerate().filter_map(|(id, array)| {
            let Home::Captured(first) = array.home else { return None };
            let addresses = kernel.addresses(id, words);
            Some((addresses.end - addresses.start, &launch.allocation(&words[first..])?.last_sweep.0))
        })
    };
    let largest = views().map(|(bytes, _)| bytes).max().unwrap_or(0);
    let large = || views().filter(|&(bytes, _)| bytes >= largest / 2).map(|(_, last)| last);
    let latest = large().map(|last| last.load(Relaxed)).max().unwrap_or(0);
    // A range that is longer than its arrays may be endless, and meant to stop at an early fault.
    let is_backwards = may && kernel.is_reversible() && indices <= largest && latest % 2 == 1;
    let sweep = 2 * SWEEPS.fetch_add(1, Relaxed) + u64::from(!is_backwards);
    views().for_each(|(_, last)| last.store(sweep, Relaxed));
    is_backwards
}
