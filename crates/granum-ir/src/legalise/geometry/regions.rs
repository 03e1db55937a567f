//! Places a block's memory on the chip or, failing that, in the device's memory.

use crate::ir::Kernel;
use crate::legalise::target::Target;
use crate::legalise::variant::Variant;
use crate::prove::SHORT;

/// Regions begin at multiples of this.
pub(super) const REGION_ALIGN: u64 = 16;

/// The bytes of each region. Region 0 serves collectives, and region `1 + k` is array `k`.
fn region_bytes<'a>(
    kernel: &'a Kernel,
    warp: usize,
    variant: &Variant,
    words: &'a [u64],
) -> impl Iterator<Item = Option<u64>> + use<'a> {
    let analysis = &kernel.analysis;
    let size = variant.size;
    let exchange = 8 * (analysis.exchanged * variant.threads().div_ceil(warp)).max(analysis.broadcast * size);
    let arrays = kernel.arrays.iter().map(move |array| kernel.scratch_bytes(array, words, size));
    [Some(exchange as u64)].into_iter().chain(arrays)
}

/// The place of a region on the chip, if it is the same in every launch of the variant.
pub(in crate::legalise) fn fixed_place(kernel: &Kernel, warp: usize, variant: &Variant, region: usize) -> Option<u64> {
    let earlier = region_bytes(kernel, warp, variant, &[]).take(region).enumerate();
    earlier.filter(|&(k, _)| variant.is_on_chip(k)).map(|(_, bytes)| Some(bytes?.next_multiple_of(REGION_ALIGN))).sum()
}

/// Gives each region its place. Returns the bytes on the chip and in device memory.
pub(super) fn place_regions(
    kernel: &Kernel,
    target: &Target,
    variant: &mut Variant,
    words: &[u64],
    regions: &mut [u64],
) -> Option<(usize, u64)> {
    let mut chip = 0;
    let mut spill = 0u64;
    let sizes = region_bytes(kernel, target.warp, variant, words);
    for (region, (bytes, place)) in sizes.zip(regions.chunks_mut(2)).enumerate() {
        let padded = bytes?.checked_next_multiple_of(REGION_ALIGN)?;
        let fits = padded <= target.chip_bytes as u64 - chip && region < u128::BITS as usize;
        variant.on_chip |= u128::from(fits).unbounded_shl(region as u32);
        let end = if fits { &mut chip } else { &mut spill };
        place.copy_from_slice(&[*end, bytes?]);
        *end = end.checked_add(padded)?;
    }
    variant.narrow &= spill < SHORT;
    Some((chip as usize, spill))
}
