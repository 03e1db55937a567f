//! Copies within the host's memory, on the CPU's threads. Padding stays uninitialised, so no kernel can do this.

use super::route::{Axis, FROM, Route};
use super::streaming;
use crate::backend::cpu;
use crate::error::Result;
use crate::profile::{self, Work};
use crate::queue::Queue;
use crate::work::Memory;
use std::ptr::copy_nonoverlapping;

/// The least that repays waking a thread.
const BLOCK_BYTES: usize = 256 << 10;
const MOST_BLOCKS: usize = 256;
/// From this size on, the target would not stay in the cache anyway.
const UNCACHED_BYTES: usize = 64 << 20;
/// Where the ends differ in their fastest axis, the runs of a tile along that of the target and of the source. The
/// lines that one row of it reads fill half of a first-level cache, and serve the next rows too.
const TILE: [usize; 2] = [256, 64];

/// # Safety
/// Both ends must be valid and apart, and nothing else may write either or read the target meanwhile.
pub(super) unsafe fn copy(q: &Queue, label: &str, route: Route) -> Result<()> {
    let work = Work::Copy { memories: [Memory::Host; 2], addresses: route.starts, bytes: route.bytes() };
    let _span = profile::span(q.backend(), label, work);
    let cuts = (route.bytes() / BLOCK_BYTES).clamp(1, MOST_BLOCKS).ilog2();
    cpu::share(q.backend().host_threads(), 1 << cuts, &|block| {
        let halve = |part: Route, cut: u32| part.halves(axis_to_cut(&part))[(block >> cut & 1) as usize];
        // SAFETY: the blocks are the parts of the route.
        unsafe { copy_part(&(0..cuts).rev().fold(route, halve), route.bytes() >= UNCACHED_BYTES) }
    })
}

/// Leaves the fastest axis of each end whole for as long as possible, and then cuts the longer.
fn axis_to_cut(route: &Route) -> Option<usize> {
    let axes = route.axes();
    let across = route.fastest(FROM)?;
    let longer = if axes[0].extent > axes[across].extent { 0 } else { across };
    (1..axes.len()).rfind(|&axis| axis != across).or(Some(longer))
}

/// # Safety
/// As for [`copy`].
unsafe fn copy_part(route: &Route, is_uncached: bool) {
    // A constant length makes each run one load and one store.
    macro_rules! dispatch {
        ($($run:literal)*) => {
            match route.run {
                0 => {}
                $($run => each_run(route, |from, to| copy_nonoverlapping(from, to, $run)),)*
                run @ streaming::LEAST.. if is_uncached => each_run(route, |from, to| streaming::copy(from, to, run)),
                run => each_run(route, |from, to| copy_nonoverlapping(from, to, run)),
            }
        };
    }
    // SAFETY: as the caller promises.
    unsafe { dispatch!(1 2 4 8 16) }
}

/// Visits the source and the target of each run.
#[inline(always)]
fn each_run(route: &Route, visit: impl Fn(*const u8, *mut u8)) {
    let axes = route.axes();
    let second = route.fastest(FROM).filter(|&axis| axis > 0).unwrap_or(1);
    let [along, across] = [0, second].map(|axis| axes.get(axis).copied().unwrap_or(Axis::SINGLE));
    let outer = || axes.iter().enumerate().skip(1).filter(|(axis, _)| *axis != second).map(|(_, axis)| axis);
    let tile = if across.distance(FROM) < along.distance(FROM) && across.extent > 1 { TILE } else { [usize::MAX; 2] };
    for mut plane in 0..outer().map(|axis| axis.extent).product() {
        let mut starts = route.starts;
        for axis in outer() {
            starts = axis.moved(starts, plane % axis.extent);
            plane /= axis.extent;
        }
        for b in (0..across.extent).step_by(tile[1]) {
            for a in (0..along.extent).step_by(tile[0]) {
                let edges = [tile[0].min(along.extent - a), tile[1].min(across.extent - b)];
                each_in_tile(along.moved(across.moved(starts, b), a), [along, across], edges, &visit);
            }
        }
    }
}

/// Inlined, its loop would lose registers to those around it.
#[inline(never)]
fn each_in_tile(corner: [u64; 2], [along, across]: [Axis; 2], edges: [usize; 2], visit: &impl Fn(*const u8, *mut u8)) {
    for row in (0..edges[1]).map(|b| across.moved(corner, b)) {
        for [to, from] in (0..edges[0]).map(|a| along.moved(row, a)) {
            visit(from as *const u8, to as *mut u8);
        }
    }
}
