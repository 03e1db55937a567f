//! Chooses how a launch is laid out on a GPU. This runs at every launch, so it does not allocate.

pub(super) mod regions;
mod reuse;
pub(super) mod scan;
mod views;

use super::distribute::reciprocal;
use super::layout::word;
use super::target::{MAX_THREADS, Target};
use super::variant::{SmallWords, Variant};
use crate::ir::{Domain, Kernel, MAX_RANK};
use crate::prove::{Proof, SHORT};
use regions::{REGION_ALIGN, choose_copies, may_have_copies, place_regions};
use scan::Chain;
use std::sync::Arc;
use views::{alignments, defers_checks, is_narrow, padding, unit_axes};

/// The lanes of a kernel that has lanes loops, where the policy does not decide.
const LANES: usize = 8;
/// The blocks for each processor, where blocks loop over the work.
const RESIDENT_BLOCKS: u64 = 16;
/// As [`RESIDENT_BLOCKS`], where each block needs scratch in device memory.
const SPILLING_BLOCKS: u64 = 2;
/// The threads of a reduction with uneven loops drift apart from index to index, and then stop finding each other's
/// loads in the cache. So its blocks are *brief*: a thread has just the statements that repay a partial result, if
/// those stay few enough.
const BRIEF_WORK: u64 = 1 << 13;
const MOST_BRIEF_BLOCKS: u64 = 1 << 17;
/// A compiler moves all that it can out of a block's loop over teams, which may double the registers of a kernel with more
/// statements than this. In a reduction each such team gets a block of its own.
const LONG_TEAM: usize = 500;
/// Not so with this many teams, because each block takes its turn at one counter, for some nanoseconds.
const MANY_TEAMS: u64 = 1 << 14;
/// A launch of loops with no more indices for each processor is *sparse*: it cannot hide its latencies behind other
/// threads. So it spreads over the processors in small blocks, and may have all the registers that it wants.
const SPARSE_INDICES: u64 = 1024;
const SPARSE_THREADS: usize = 64;
/// A block gives back its registers only when its last warp ends, and a heavy kernel has room for few blocks.
const HEAVY_THREADS: usize = 128;
/// How many indices a thread takes at once, so that it has several loads in flight.
const UNROLL: usize = 2;
/// An exact sum takes many registers, and long to join across a block. So it has few blocks, and more loads in each.
const EXACT_BLOCKS: usize = 2;
const EXACT_UNROLL: usize = 8;
/// Kernels with more statements are not unrolled.
const LIGHT: usize = 200;
/// A launch is *long* if each resident block would have more parts of the work than this. Up to here a light kernel
/// takes a GPU some tens of milliseconds.
const LONG_PARTS: u64 = 1 << 16;
/// The same for the interpreter, which is about a thousand times slower.
const LONG_INTERPRETED_PARTS: u64 = 1 << 6;
/// A scan is *endless* if it is this many times as long as that.
const ENDLESS: u64 = 1 << 12;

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
    let least_size = kernel.analysis.widest_warp.clamp(1, target.most_threads);
    let most = target.warp.min(target.most_threads / domain.team_size.unwrap_or(least_size));
    let lanes = 1 << wanted.clamp(1, most).ilog2();
    (domain.team_size.unwrap_or(least_size.max(target.threads() / lanes)), lanes)
}

/// Lays out a launch, and appends its words to the kernel's. Without a proof the variant is the most general one.
/// Returns `None` if the scratch has more bytes than a `u64` counts.
pub fn configure(
    kernel: &Kernel,
    target: &Target,
    domain: &Domain,
    proof: Option<Arc<Proof>>,
    small_words: SmallWords,
    words: &mut Vec<u64>,
) -> Option<Geometry> {
    words.truncate(kernel.words);
    let divisors = &kernel.analysis.traversal.divisors;
    words.resize(kernel.words + word::reciprocal(kernel, divisors.len()), 0);
    let (own, extra) = words.split_at_mut(kernel.words);
    for (number, &divisor) in divisors.iter().enumerate() {
        // One that has no value is never reached.
        let size = kernel
            .evaluate(divisor, own, 0)
            .map_or(1, |bits| divisor.ty.integer(bits & divisor.ty.mask()).unsigned_abs());
        extra[word::reciprocal(kernel, number)..][..2].copy_from_slice(&reciprocal(size as u64));
    }
    extra[word::LOWER..][..MAX_RANK].copy_from_slice(&domain.lower);
    extra[word::EXTENT..][..MAX_RANK].copy_from_slice(&domain.extents);

    let count = domain.count()?;
    let is_exact = kernel.reduction.as_ref().is_some_and(|reduction| reduction.is_exact);
    let resident = target.processors as u64 * if is_exact { EXACT_BLOCKS as u64 } else { RESIDENT_BLOCKS };
    let unroll = if is_exact { EXACT_UNROLL } else { UNROLL };
    let (leader, leading) = kernel.leader(own);
    let is_light = !leader.analysis.has_loops && leader.analysis.statements <= LIGHT;
    let is_plain = !kernel.is_team && kernel.reduction.is_none();
    let is_sparse = is_plain && kernel.analysis.has_loops && count <= target.processors as u64 * SPARSE_INDICES;
    let may_be_narrow = proof.is_some() && count < SHORT;
    // Where the accesses leave it open, it is the first axis, as in a GPU's own arrays.
    let first_fastest =
        domain.first_fastest.unwrap_or_else(|| leader.analysis.traversal.compare(domain, leading).is_le());
    // The layout of a reduction decides the order of its sum, which fusing must keep.
    let may_reuse = is_plain && may_be_narrow && count > 0 && domain.rank > 1 && domain.tile == [0; MAX_RANK];
    let has_columns = may_reuse
        && count >= 2 * resident * target.threads() as u64
        && reuse::has_columns(kernel, domain, first_fastest);
    let is_brief = brief_blocks(leader, count.div_ceil(HEAVY_THREADS as u64)) > resident;
    let is_heavy = (is_plain && !is_light && !has_columns || is_brief) && !may_have_copies(leader, leading);
    let most_threads = match (is_sparse, is_heavy) {
        (true, _) => SPARSE_THREADS,
        (false, true) => HEAVY_THREADS,
        (false, false) => MAX_THREADS,
    };
    let threads = target.threads().min(most_threads);
    let (size, lanes) = if kernel.is_team { team_shape(kernel, target, domain) } else { (threads, 1) };
    let parts = if kernel.is_team { count } else { count.div_ceil(size as u64) };
    let parts_of_block = if target.watches_for_races { LONG_INTERPRETED_PARTS } else { LONG_PARTS };
    let long_parts = target.processors as u64 * RESIDENT_BLOCKS * parts_of_block;
    let is_long = parts > long_parts;
    let mut variant = Variant {
        narrow: may_be_narrow && kernel.views(own).all(is_narrow),
        unit_axes: if proof.is_some() { unit_axes(kernel, own) } else { 0 },
        alignments: if proof.is_some() { alignments(kernel, own) } else { 0 },
        defers_checks: proof.as_ref().is_some_and(|proof| defers_checks(kernel, proof, own)),
        small_words,
        proof,
        first_fastest,
        tiled: false,
        padded: false,
        chain: None,
        unroll: if has_columns {
            reuse::COLUMN
        } else if is_light && !kernel.is_team && count >= resident * size as u64 {
            unroll
        } else {
            1
        },
        looping: false,
        is_long,
        is_endless_scan: kernel.output.is_some() && parts > long_parts * ENDLESS,
        size,
        lanes,
        least_blocks: if is_exact { EXACT_BLOCKS } else { usize::from(is_sparse) },
        on_chip: 0,
        copied: 0,
        breaks: false,
    };

    let group = scan::group_size(target.warp, size);
    let mut blocks = if kernel.is_team {
        count
    } else if variant.is_endless_scan {
        variant.narrow = false;
        1
    } else if let Some(chain) = Chain::of(kernel, target, count).filter(|_| is_light && !is_long) {
        variant.chain = Some(chain.group);
        variant.unroll = chain.values;
        variant.least_blocks = Chain::BLOCKS;
        variant.narrow &= chain.tiles * ((chain.values * size) as u64) < SHORT;
        extra[word::ITEMS] = chain.tiles;
        extra[word::TABLE] = chain.table_words(kernel);
        chain.tiles.min((target.processors * Chain::BLOCKS) as u64)
    } else if kernel.output.is_some() {
        let step = (group * variant.unroll) as u64;
        let groups = (size / group) as u64;
        extra[word::ITEMS] = count.div_ceil(resident * groups).max(1).next_multiple_of(step);
        variant.narrow &= count + extra[word::ITEMS] * groups < SHORT;
        count.div_ceil(extra[word::ITEMS] * groups)
    } else {
        let mut items = *domain;
        let fastest = variant.axes(domain.rank).next().expect("an index space has an axis");
        if may_be_narrow
            && let Some((lead, padded)) = padding(leader, target.warp as u64, domain, fastest, leading)
            && leader.views(leading).all(is_narrow)
        {
            variant.padded = true;
            extra[word::LEAD] = lead;
            items.extents[fastest] = padded;
        }
        if domain.rank > 1 && domain.tile != [0; MAX_RANK] {
            variant.unroll = 1;
        } else if may_reuse && let Some(tile) = reuse::tile(kernel, target.warp as u64, &variant, domain, &items) {
            items.tile = tile;
        }
        extra[word::ITEMS] = number_items(&mut variant, &items, &mut extra[word::DIGITS..word::REGIONS]);
        variant.narrow &= extra[word::ITEMS] < SHORT;
        extra[word::ITEMS].div_ceil(size as u64)
    };

    blocks = choose_copies(kernel, target, &mut variant, own, count, blocks);
    let (chip_bytes, spill) = place_regions(kernel, target, &mut variant, own, &mut extra[word::REGIONS..])?;
    // HIP counts the threads of a launch in 32 bits.
    let is_huge = blocks >= SHORT || blocks * variant.threads() as u64 > u32::MAX.into();
    let has_block_for_each = kernel.is_team && leader.analysis.statements > LONG_TEAM && count < MANY_TEAMS;
    let gathers = kernel.reduction.is_some() && (is_exact || !has_block_for_each);
    variant.looping = spill > 0 || variant.copied != 0 || gathers || is_huge || is_long;
    if variant.looping && kernel.output.is_none() {
        let most = match spill {
            0 if is_brief && !is_long && variant.copied == 0 => resident.max(brief_blocks(leader, parts)),
            0 => resident,
            _ => target.processors as u64 * SPILLING_BLOCKS,
        };
        blocks = blocks.min(most);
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

/// The blocks that a reduction with this many parts wants, if they should be [brief](BRIEF_WORK).
fn brief_blocks(kernel: &Kernel, parts: u64) -> u64 {
    let reduces = kernel.reduction.as_ref().is_some_and(|reduction| !reduction.is_exact);
    let drifts = reduces && !kernel.is_team && kernel.output.is_none() && kernel.analysis.has_uneven_loops;
    let work = if drifts { parts.saturating_mul(kernel.analysis.cost) } else { 0 };
    (work / BRIEF_WORK).min(MOST_BRIEF_BLOCKS)
}

/// Numbers the items of an index space in a mixed radix, and returns how many there are.
fn number_items(variant: &mut Variant, domain: &Domain, digits: &mut [u64]) -> u64 {
    let axes = variant.axes(domain.rank);
    let rank = domain.rank;
    let slowest = axes.clone().last().expect("an index space has an axis");
    let mut extents = domain.extents;
    if extents[slowest] < 2 * variant.unroll as u64 {
        variant.unroll = 1;
    }
    extents[slowest] = match variant.unroll as u64 {
        unroll @ 2.. if rank == 1 => extents[slowest].div_ceil(unroll * variant.size as u64) * variant.size as u64,
        unroll => extents[slowest].div_ceil(unroll),
    };
    let extent = |axis: usize| extents[axis];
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
        variant.tiled = true;
        return items;
    }
    number(&mut axes.map(extent)).expect("no more items than indices")
}
