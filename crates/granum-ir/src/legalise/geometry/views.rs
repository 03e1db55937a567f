//! What the shapes and strides of a launch's views allow, and what they favour.

use crate::ir::{Array, Domain, Home, Kernel, MAX_RANK};
use crate::legalise::offset::MOST_IMMEDIATE;
use crate::prove::SHORT;
use crate::source::view_words;

/// Padding may add one item for so many indices.
const INDICES_PER_PAD: u64 = 8;
/// The bytes that a GPU writes to its memory as one.
const SECTOR: u64 = 32;

fn axes_of(rank: usize, view: &[u64]) -> impl Iterator<Item = (u64, u64)> {
    (0..rank).map(move |axis| (view[view_words::extent(axis)], view[view_words::stride(rank, axis)]))
}

/// Whether the extents and the offsets fit 31 bits.
pub(super) fn is_narrow((&Array { rank, .. }, view): (&Array, &[u64])) -> bool {
    let reach = axes_of(rank, view).map(|(extent, stride)| extent.saturating_sub(1).saturating_mul(stride));
    axes_of(rank, view).all(|(extent, _)| extent < SHORT)
        && reach.fold(MOST_IMMEDIATE.into(), u64::saturating_add) < SHORT
}

/// The longest axis with a stride of 1.
fn unit_axis(rank: usize, view: &[u64]) -> Option<usize> {
    axes_of(rank, view).enumerate().filter(|(_, axis)| axis.1 == 1).max_by_key(|(_, axis)| axis.0).map(|(axis, _)| axis)
}

/// See [`Variant::unit_axes`](crate::legalise::Variant::unit_axes).
pub(super) fn unit_axes(kernel: &Kernel, words: &[u64]) -> u128 {
    kernel.arrays.iter().enumerate().fold(0, |axes, (number, array)| match array.home {
        Home::Captured(first) => {
            let code = unit_axis(array.rank, &words[first..]).map_or(0, |axis| axis as u128 + 1);
            axes | code.unbounded_shl(4 * number as u32)
        }
        Home::Scratch { .. } => axes,
    })
}

/// Follows the layout of the arrays that have the rank of the index space, written ones above all.
pub(super) fn prefers_first_fastest(kernel: &Kernel, domain: &Domain, words: &[u64]) -> bool {
    let alike = kernel.views(words).filter(|(array, _)| array.rank == domain.rank && array.rank > 1);
    let votes = alike.map(|(array, view)| {
        let weight = if array.written { 2 } else { 1 };
        if unit_axis(array.rank, view) == Some(array.rank - 1) { -weight } else { weight }
    });
    votes.sum::<i32>() >= 0
}

/// The lead and the padded extent of the fastest axis, if that aligns the warps with what they write at little cost.
pub(super) fn padding(
    kernel: &Kernel,
    warp: u64,
    domain: &Domain,
    fastest: usize,
    words: &[u64],
) -> Option<(u64, u64)> {
    let lead = domain.lower[fastest] % warp;
    let extent = domain.extents[fastest];
    let padded = extent.checked_add(lead)?.checked_next_multiple_of(warp)?;
    let has_whole_rows = |(array, view): (&Array, &[u64])| {
        let is_whole = |(_, stride): (u64, u64)| stride.wrapping_mul(array.element_size as u64) % SECTOR == 0;
        let mut rows = axes_of(array.rank, view).enumerate().filter(|&(axis, _)| axis != fastest);
        array.written && array.rank == domain.rank && rows.all(|(_, axis)| is_whole(axis))
    };
    let is_cheap = (1..=extent / INDICES_PER_PAD).contains(&(padded - extent));
    let is_plain_box = domain.rank > 1 && domain.tile == [0; MAX_RANK];
    (is_plain_box && is_cheap && kernel.views(words).any(has_whole_rows)).then_some((lead, padded))
}
