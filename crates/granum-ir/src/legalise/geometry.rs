//! Chooses how a launch is laid out on a GPU. This runs at every launch, so it does not allocate.

use super::{Target, chain, layout::word, offset::MOST_IMMEDIATE, scan};
use crate::ir::{Array, Domain, Home, Kernel, MAX_RANK};
use crate::prove::{Proof, SHORT};
use crate::source::view_words;
use std::sync::Arc;

/// The lanes of a kernel that has lanes loops, where the policy does not decide.
const LANES: usize = 8;
/// The blocks for each processor, where blocks loop over the work.
const RESIDENT_BLOCKS: u64 = 16;
/// As [`RESIDENT_BLOCKS`], where each block needs scratch in device memory.
const SPILLING_BLOCKS: u64 = 2;
/// A launch of loops with no more indices for each processor is *sparse*: it cannot hide its latencies behind other
/// threads. So it spreads over the processors in small blocks, and may have all the registers that it wants.
const SPARSE_INDICES: u64 = 1024;
const SPARSE_THREADS: usize = 64;
/// How many indices a thread takes at once, so that it has several loads in flight.
const UNROLL: usize = 2;
/// Kernels with more statements are not unrolled.
const LIGHT: usize = 200;
/// The bytes of values that a thread of a chained scan holds, and the fewest and the most values that they may be.
const CHAINED_BYTES: usize = 128;
const CHAINED_VALUES: [usize; 2] = [8, 16];
/// The blocks of a chained scan that a processor runs at once, so that some load while others wait.
const CHAINED_BLOCKS: usize = 4;
/// A longer scan takes two passes, whose memory does not grow with the range.
const MOST_TILES: u64 = 1 << 22;
/// Padding may add one item for so many indices.
const INDICES_PER_PAD: u64 = 8;
/// The bytes that a GPU writes to its memory as one.
const SECTOR: u64 = 32;

/// Everything that a program assumes about its launches.
#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    /// Lets checks go that cannot fail.
    pub proof: Option<Arc<Proof>>,
    /// Whether all extents, element offsets and item numbers fit 31 bits.
    pub narrow: bool,
    /// Four bits for each of the first arrays: one more than an axis whose stride is 1, or zero.
    pub(super) unit_axes: u128,
    pub(super) first_fastest: bool,
    pub(super) tiled: bool,
    pub(super) padded: bool,
    /// The tiles of a group, if this is a chained scan.
    pub(super) chain: Option<usize>,
    pub unroll: usize,
    /// Whether a block takes several parts of the work.
    pub(super) looping: bool,
    /// The threads of a team, or of a block if there are no teams.
    pub size: usize,
    pub lanes: usize,
    /// See [`Program::least_blocks`](crate::ir::Program::least_blocks).
    pub(super) least_blocks: usize,
    /// One bit for each of the first regions that is on the chip.
    pub(super) on_chip: u128,
}

impl Variant {
    pub(super) fn threads(&self) -> usize {
        self.size * self.lanes
    }

    pub(super) fn is_unit(&self, array: usize, axis: usize) -> bool {
        self.unit_axes.unbounded_shr(4 * array as u32) & 15 == axis as u128 + 1
    }

    pub(super) fn is_on_chip(&self, region: usize) -> bool {
        self.on_chip.unbounded_shr(region as u32) & 1 == 1
    }

    /// The axes of an index space, fastest first.
    pub(super) fn axes(&self, rank: usize) -> impl Iterator<Item = usize> + Clone + use<> {
        let first_fastest = self.first_fastest;
        (0..rank).map(move |k| if first_fastest { k } else { rank - 1 - k })
    }
}

#[derive(Clone)]
pub struct Geometry {
    pub variant: Variant,
    pub blocks: u64,
    pub chip_bytes: usize,
    pub work_bytes: u64,
}

/// The threads and the lanes of a team, which must not be larger than the target allows.
pub fn team_shape(kernel: &Kernel, target: &Target, domain: &Domain) -> (usize, usize) {
    let wanted = if kernel.analysis.has_lanes { domain.lanes.unwrap_or(LANES) } else { 1 };
    let most = target.warp.min(target.most_threads / domain.team_size.unwrap_or(1));
    let lanes = 1 << wanted.clamp(1, most).ilog2();
    (domain.team_size.unwrap_or(target.threads() / lanes), lanes)
}

/// Lays out a launch, and appends its words to the kernel's. Without a proof the variant is the most general one.
/// Returns `None` if the scratch has more bytes than a `u64` counts.
pub fn configure(
    kernel: &Kernel,
    target: &Target,
    domain: &Domain,
    proof: Option<Arc<Proof>>,
    words: &mut Vec<u64>,
) -> Option<Geometry> {
    words.truncate(kernel.words);
    words.resize(kernel.words + word::REGIONS + 2 * (1 + kernel.arrays.len()), 0);
    let (own, extra) = words.split_at_mut(kernel.words);
    extra[word::LOWER..][..MAX_RANK].copy_from_slice(&domain.lower);
    extra[word::EXTENT..][..MAX_RANK].copy_from_slice(&domain.extents);

    let (count, resident) = (domain.count()?, target.processors as u64 * RESIDENT_BLOCKS);
    let is_sparse = kernel.analysis.has_loops
        && !kernel.is_team
        && kernel.reduction.is_none()
        && count <= target.processors as u64 * SPARSE_INDICES;
    let threads = if is_sparse { target.threads().min(SPARSE_THREADS) } else { target.threads() };
    let (size, lanes) = if kernel.is_team { team_shape(kernel, target, domain) } else { (threads, 1) };
    let is_light = !kernel.analysis.has_loops && kernel.analysis.statements <= LIGHT;
    let mut variant = Variant {
        narrow: proof.is_some() && count < SHORT && kernel.views(own).all(|(array, view)| is_narrow(array.rank, view)),
        unit_axes: if proof.is_some() { unit_axes(kernel, own) } else { 0 },
        proof,
        first_fastest: domain.first_fastest.unwrap_or_else(|| prefers_first_fastest(kernel, domain, own)),
        tiled: false,
        padded: false,
        chain: None,
        unroll: if is_light && !kernel.is_team && count >= resident * size as u64 { UNROLL } else { 1 },
        looping: false,
        size,
        lanes,
        least_blocks: usize::from(is_sparse),
        on_chip: 0,
    };

    let group = scan::group_size(target.warp, size);
    let mut blocks = if kernel.is_team {
        count
    } else if let Some(values) = chained_values(kernel, target, count).filter(|_| is_light) {
        let (tiles, group) =
            (count.div_ceil((values * size) as u64), target.processors.next_power_of_two().min(size / 2));
        (variant.chain, variant.unroll, variant.least_blocks) = (Some(group), values, CHAINED_BLOCKS);
        variant.narrow &= tiles * ((values * size) as u64) < SHORT;
        (extra[word::ITEMS], extra[word::TABLE]) = (tiles, chain::table_words(kernel, tiles, group));
        tiles.min((target.processors * CHAINED_BLOCKS) as u64)
    } else if kernel.output.is_some() {
        let (step, groups) = ((group * variant.unroll) as u64, (size / group) as u64);
        extra[word::ITEMS] = count.div_ceil(resident * groups).max(1).next_multiple_of(step);
        variant.narrow &= count + extra[word::ITEMS] * groups < SHORT;
        count.div_ceil(extra[word::ITEMS] * groups)
    } else {
        let mut items = *domain;
        if let Some((axis, lead, padded)) = padding(kernel, target, &variant, domain, own) {
            (variant.padded, extra[word::LEAD], items.extents[axis]) = (true, lead, padded);
        }
        extra[word::ITEMS] = number_items(&mut variant, &items, &mut extra[word::DIGITS..word::REGIONS]);
        variant.narrow &= extra[word::ITEMS] < SHORT;
        extra[word::ITEMS].div_ceil(size as u64)
    };

    let (chip_bytes, spill) = place_regions(kernel, target, &mut variant, own, &mut extra[word::REGIONS..])?;
    // HIP counts the threads of a launch in 32 bits.
    let is_huge = blocks >= SHORT || blocks * variant.threads() as u64 > u32::MAX.into();
    variant.looping = spill > 0 || kernel.reduction.is_some() || is_huge;
    if variant.looping && kernel.output.is_none() {
        blocks = blocks.min(if spill > 0 { target.processors as u64 * SPILLING_BLOCKS } else { resident });
    }
    blocks = blocks.max(1);

    // A partial result for each block comes first in the work memory, and for a scan one for each group too.
    let partials = if kernel.output.is_some() { 1 + size / group } else { 1 };
    let partial_words = extra[word::TABLE].max(blocks * (partials * kernel.body.results.len()) as u64);
    let partial_bytes = (8 * partial_words).next_multiple_of(REGION_ALIGN);
    for region in (0..=kernel.arrays.len()).filter(|&region| !variant.is_on_chip(region)) {
        extra[word::REGIONS + 2 * region] = extra[word::REGIONS + 2 * region].checked_add(partial_bytes)?;
    }
    extra[word::SPILL] = spill;
    Some(Geometry { variant, blocks, chip_bytes, work_bytes: spill.checked_mul(blocks)?.checked_add(partial_bytes)? })
}

/// The values that a thread takes of each tile, if this is a scan that is better chained.
fn chained_values(kernel: &Kernel, target: &Target, count: u64) -> Option<usize> {
    let bytes: usize = kernel.body.results.iter().map(|value| value.ty.bytes().max(4)).sum();
    let values = CHAINED_VALUES.into_iter().rfind(|values| (1..=CHAINED_BYTES).contains(&(values * bytes)))?;
    let tiles = count / (values * target.threads()) as u64;
    (kernel.output.is_some() && target.is_fair && (target.processors as u64..MOST_TILES).contains(&tiles))
        .then_some(values)
}

/// The fastest axis, its lead and its padded extent, if that aligns the warps with what they write at little cost.
fn padding(
    kernel: &Kernel,
    target: &Target,
    variant: &Variant,
    domain: &Domain,
    words: &[u64],
) -> Option<(usize, u64, u64)> {
    let (fastest, warp) = (variant.axes(domain.rank).next()?, target.warp as u64);
    let (lead, extent) = (domain.lower[fastest] % warp, domain.extents[fastest]);
    let is_small_box = variant.narrow && domain.rank > 1 && domain.tile == [0; MAX_RANK];
    let padded = is_small_box.then(|| extent.checked_add(lead)?.checked_next_multiple_of(warp))??;
    let has_whole_rows = |(array, view): (&Array, &[u64])| {
        let mut strides = axes_of(array.rank, view).map(|(_, stride)| stride.wrapping_mul(array.element_size as u64));
        array.written
            && array.rank == domain.rank
            && (0..array.rank).zip(&mut strides).all(|(axis, bytes)| axis == fastest || bytes % SECTOR == 0)
    };
    ((1..=extent / INDICES_PER_PAD).contains(&(padded - extent)) && kernel.views(words).any(has_whole_rows))
        .then_some((fastest, lead, padded))
}

fn axes_of(rank: usize, view: &[u64]) -> impl Iterator<Item = (u64, u64)> {
    (0..rank).map(move |axis| (view[view_words::extent(axis)], view[view_words::stride(rank, axis)]))
}

fn is_narrow(rank: usize, view: &[u64]) -> bool {
    let reach = axes_of(rank, view).map(|(extent, stride)| extent.saturating_sub(1).saturating_mul(stride));
    axes_of(rank, view).all(|(extent, _)| extent < SHORT)
        && reach.fold(MOST_IMMEDIATE.into(), u64::saturating_add) < SHORT
}

/// The longest axis with a stride of 1.
fn unit_axis(rank: usize, view: &[u64]) -> Option<usize> {
    axes_of(rank, view).enumerate().filter(|(_, axis)| axis.1 == 1).max_by_key(|(_, axis)| axis.0).map(|(axis, _)| axis)
}

fn unit_axes(kernel: &Kernel, words: &[u64]) -> u128 {
    kernel.arrays.iter().enumerate().fold(0, |axes, (number, array)| match array.home {
        Home::Captured(first) => {
            let code = unit_axis(array.rank, &words[first..]).map_or(0, |axis| axis as u128 + 1);
            axes | code.unbounded_shl(4 * number as u32)
        }
        Home::Scratch { .. } => axes,
    })
}

/// Follows the layout of the arrays that have the rank of the index space, written ones above all.
fn prefers_first_fastest(kernel: &Kernel, domain: &Domain, words: &[u64]) -> bool {
    let alike = kernel.views(words).filter(|(array, _)| array.rank == domain.rank && array.rank > 1);
    let votes = alike.map(|(array, view)| {
        let weight = if array.written { 2 } else { 1 };
        if unit_axis(array.rank, view) == Some(array.rank - 1) { -weight } else { weight }
    });
    votes.sum::<i32>() >= 0
}

/// Numbers the items of an index space in a mixed radix, and returns how many there are.
fn number_items(variant: &mut Variant, domain: &Domain, digits: &mut [u64]) -> u64 {
    let (axes, rank) = (variant.axes(domain.rank), domain.rank);
    let extent = |axis: usize| domain.extents[axis];
    let tile = |axis: usize| domain.tile[axis].clamp(1, extent(axis).max(1));
    let tiles = axes.clone().map(tile).chain(axes.clone().map(|axis| extent(axis).div_ceil(tile(axis))));
    let mut number = |radices: &mut dyn Iterator<Item = u64>| {
        radices.zip(digits.chunks_mut(3)).try_fold(1u64, |items, (radix, digit)| {
            // The multiplier is valid for 31 bits, and is used only then.
            let divisor = radix.clamp(1, SHORT);
            let shift = divisor.next_power_of_two().ilog2();
            digit.copy_from_slice(&[radix, (((1 << shift) - divisor) << 32) / divisor + 1, shift.into()]);
            items.checked_mul(radix)
        })
    };
    if domain.count() == Some(0) {
        return 0;
    } else if rank > 1
        && domain.tile[..rank].iter().any(|&tile| tile > 0)
        && let Some(items) = number(&mut { tiles })
    {
        (variant.tiled, variant.unroll) = (true, 1);
        return items;
    }
    let slowest = axes.clone().last().map_or(1, extent);
    if slowest < 2 * UNROLL as u64 {
        variant.unroll = 1;
    }
    let rounds = match variant.unroll as u64 {
        unroll @ 2.. if rank == 1 => slowest.div_ceil(unroll * variant.size as u64) * variant.size as u64,
        unroll => slowest.div_ceil(unroll),
    };
    number(&mut axes.take(rank - 1).map(extent).chain([rounds])).expect("no more items than indices")
}

/// Regions begin at multiples of this.
const REGION_ALIGN: u64 = 16;

/// The bytes of each region. Region 0 serves collectives, and region `1 + k` is array `k`.
fn region_bytes<'a>(
    kernel: &'a Kernel,
    warp: usize,
    variant: &Variant,
    words: &'a [u64],
) -> impl Iterator<Item = Option<u64>> + use<'a> {
    let (analysis, size) = (&kernel.analysis, variant.size);
    let exchange = 8 * (analysis.exchanged * variant.threads().div_ceil(warp)).max(analysis.broadcast * size);
    let arrays = kernel.arrays.iter().map(move |array| kernel.scratch_bytes(array, words, size));
    [Some(exchange as u64)].into_iter().chain(arrays)
}

/// The place of a region on the chip, if it is the same in every launch of the variant.
pub(super) fn fixed_place(kernel: &Kernel, warp: usize, variant: &Variant, region: usize) -> Option<u64> {
    let earlier = region_bytes(kernel, warp, variant, &[]).take(region).enumerate();
    earlier.filter(|&(k, _)| variant.is_on_chip(k)).map(|(_, bytes)| Some(bytes?.next_multiple_of(REGION_ALIGN))).sum()
}

/// Gives each region its place. Returns the bytes on the chip and in device memory.
fn place_regions(
    kernel: &Kernel,
    target: &Target,
    variant: &mut Variant,
    words: &[u64],
    regions: &mut [u64],
) -> Option<(usize, u64)> {
    let (mut chip, mut spill) = (0, 0u64);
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
