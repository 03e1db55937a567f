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
/// Where the ends differ in their fastest axis, the runs of a tile along that of the target and of the source.
/// It touches few enough pages for the TLB.
const TILE: [usize; 2] = [256, 64];
/// A tile is copied in squares of this edge. One uses whole lines of both ends, even if all its rows compete for one set of
/// the cache.
const SQUARE: usize = 8;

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
    let is_transposed = across.distance(FROM) < along.distance(FROM) && across.extent > 1;
    for mut plane in 0..outer().map(|axis| axis.extent).product() {
        let mut starts = route.starts;
        for axis in outer() {
            starts = axis.moved(starts, plane % axis.extent);
            plane /= axis.extent;
        }
        let corner = |[a, b]: [usize; 2]| along.moved(across.moved(starts, b), a);
        let plane = [along.extent, across.extent];
        if !is_transposed {
            rectangle(starts, [along, across], plane, &visit);
            continue;
        }
        each_part([0; 2], plane, TILE, |first, tile| {
            each_part(first, tile, [SQUARE; 2], |first, edges| match edges {
                [SQUARE, SQUARE] => square(corner(first), &[along, across], &visit),
                _ => rectangle(corner(first), [along, across], edges, &visit),
            });
        });
    }
}

#[inline(always)]
fn rectangle(corner: [u64; 2], [along, across]: [Axis; 2], edges: [usize; 2], visit: &impl Fn(*const u8, *mut u8)) {
    for row in (0..edges[1]).map(|b| across.moved(corner, b)) {
        for [to, from] in (0..edges[0]).map(|a| along.moved(row, a)) {
            visit(from as *const u8, to as *mut u8);
        }
    }
}

/// Inlined, each of its addresses would become a counter of the loops around it.
#[inline(never)]
fn square(corner: [u64; 2], axes: &[Axis; 2], visit: &impl Fn(*const u8, *mut u8)) {
    rectangle(corner, *axes, [SQUARE; 2], visit);
}

/// Cuts a rectangle into parts of at most these edges, and visits the first index and the edges of each.
#[inline(always)]
fn each_part(first: [usize; 2], edges: [usize; 2], most: [usize; 2], visit: impl Fn([usize; 2], [usize; 2])) {
    for b in (0..edges[1]).step_by(most[1]) {
        for a in (0..edges[0]).step_by(most[0]) {
            visit([first[0] + a, first[1] + b], [most[0].min(edges[0] - a), most[1].min(edges[1] - b)]);
        }
    }
}
