//! Keeps the neighbours that indices share near the threads that load them.
//!
//! A block that takes a piece of one row shares little. So where rows load the same elements, it takes a *tile* of
//! several, which meet in its processor's cache. Along the slowest axis a thread takes a *column* of indices, whose
//! common loads the compiler makes once. Nothing is staged in shared memory, so no barrier is needed.

use crate::ir::{Domain, Kernel, MAX_RANK, Traversal};
use crate::legalise::Variant;

/// The indices of a column.
pub(super) const COLUMN: usize = 4;
/// A kernel with a column is compiled five times over, so it may execute no more statements than this.
const MOST_COST: u64 = 1200;
/// The widths that are tried, in warps, each with the number of indices for which it may add an idle thread.
const WIDTHS: [(u64, u64); 2] = [(2, 6), (1, 3)];

/// Whether the threads of a large launch should take columns.
pub(super) fn has_columns(kernel: &Kernel, domain: &Domain, first_fastest: bool) -> bool {
    let analysis = &kernel.analysis;
    let slowest = if first_fastest { domain.rank - 1 } else { 0 };
    let is_reused = analysis.traversal.stencil_axes >> slowest & 1 == 1 && domain.extents[slowest] >= 2 * COLUMN as u64;
    is_reused && !analysis.has_variable_loops && analysis.cost <= MOST_COST
}

/// The tile of a block, if one gains. `items` is the domain with its padding.
pub(super) fn tile(
    kernel: &Kernel,
    warp: u64,
    variant: &Variant,
    domain: &Domain,
    items: &Domain,
) -> Option<[u64; MAX_RANK]> {
    let mut axes = variant.axes(domain.rank);
    let fastest = axes.next()?;
    let Traversal { stencil_axes, shared_axes, .. } = kernel.analysis.traversal;
    // For a single index of a stencil, finding its place in a tile takes longer than the cache saves.
    let reused = if variant.unroll == COLUMN { stencil_axes | shared_axes } else { shared_axes };
    let second = axes.next().filter(|&axis| reused >> axis & 1 == 1)?;
    let rows = domain.extents[second].div_ceil(if domain.rank == 2 { variant.unroll as u64 } else { 1 });
    let indices = domain.extents[fastest] * rows;
    WIDTHS.into_iter().find_map(|(warps, indices_per_idle)| {
        let mut tile = [1; MAX_RANK];
        tile[fastest] = warps * warp;
        tile[second] = Some(variant.size as u64 / tile[fastest]).filter(|&rows| rows > 2)?;
        let threads = items.extents[fastest].next_multiple_of(tile[fastest]) * rows.next_multiple_of(tile[second]);
        (threads - indices <= indices / indices_per_idle).then_some(tile)
    })
}
