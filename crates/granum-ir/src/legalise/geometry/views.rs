//! What the shapes and strides of a launch's views allow, and what they favour.

use crate::ir::{Array, Domain, Home, Kernel, MAX_RANK, TraversedView};
use crate::legalise::offset::MOST_IMMEDIATE;
use crate::legalise::widen::WIDEST;
use crate::prove::{Proof, SHORT};
use crate::source::view_words;

/// Padding may add one item for so many indices.
const INDICES_PER_PAD: u64 = 8;
/// The bytes that a GPU writes to its memory as one.
const SECTOR: u64 = 32;

/// Whether the extents and the offsets fit 31 bits.
pub(super) fn is_narrow((&Array { rank, .. }, view): (&Array, &[u64])) -> bool {
    let reach = view_words::axes(rank, view)
        .map(|(extent, stride)| extent.saturating_sub(1).saturating_mul(view_words::distance(stride)));
    view_words::axes(rank, view).all(|(extent, _)| extent < SHORT)
        && reach.fold(MOST_IMMEDIATE.into(), u64::saturating_add) < SHORT
}

/// The longest axis with a stride of 1.
fn unit_axis(rank: usize, view: &[u64]) -> Option<usize> {
    view_words::axes(rank, view)
        .enumerate()
        .filter(|(_, axis)| axis.1 == 1)
        .max_by_key(|(_, axis)| axis.0)
        .map(|(axis, _)| axis)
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

/// See [`Variant::alignments`](crate::legalise::Variant::alignments). Other arrays must not tell variants apart.
pub(super) fn alignments(kernel: &Kernel, words: &[u64]) -> u128 {
    let code = |traversed: &TraversedView| {
        let Array { rank, element_size, narrowest_scalar, .. } = kernel.arrays[traversed.array];
        let view = &words[traversed.first_word..];
        let unit_axis = unit_axis(rank, view);
        let has_records = unit_axis.is_some_and(|axis| traversed.has_records_along(axis));
        // The variant has no room for the unit axes of further arrays.
        if element_size < 4 || element_size <= narrowest_scalar && !has_records || traversed.array.index() >= 32 {
            return 0;
        }
        let outer = view_words::axes(rank, view).enumerate().filter(|&(axis, _)| Some(axis) != unit_axis);
        let steps = outer.map(|(_, (_, stride))| stride.wrapping_mul(element_size as u64));
        let bytes = 1 << steps.fold(view[view_words::ADDRESS] | WIDEST, |all, step| all | step).trailing_zeros();
        if bytes > narrowest_scalar.max(4) { (bytes.ilog2() as u128 - 2) << (2 * traversed.array.index()) } else { 0 }
    };
    kernel.analysis.traversal.views.iter().map(code).sum()
}

/// See [`Variant::defers_checks`](crate::legalise::Variant::defers_checks).
pub(super) fn defers_checks(kernel: &Kernel, proof: &Proof, words: &[u64]) -> bool {
    let is_checked =
        |(access, &is_proved): (_, &bool)| !is_proved && !kernel.arrays[kernel.accesses[access].array].written;
    let has_elements =
        |(array, view): (&Array, &[u64])| array.written || view_words::axes(array.rank, view).all(|axis| axis.0 > 0);
    // The threads of a warp part in an uneven loop. It then waits for instructions, not loads, and deferring adds some.
    !kernel.analysis.has_uneven_loops
        && proof.in_bounds.enumerate().any(is_checked)
        && kernel.views(words).all(has_elements)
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
        let mut rows = view_words::axes(array.rank, view).enumerate().filter(|&(axis, _)| axis != fastest);
        array.written && array.rank == domain.rank && rows.all(|(_, axis)| is_whole(axis))
    };
    let is_cheap = (1..=extent / INDICES_PER_PAD).contains(&(padded - extent));
    let is_plain_box = domain.rank > 1 && domain.tile == [0; MAX_RANK];
    (is_plain_box && is_cheap && kernel.views(words).any(has_whole_rows)).then_some((lead, padded))
}
