//! Cuts a launch into blocks, which threads take one at a time.
//!
//! Where rounding could show it, the cut depends on the kernel and the policy alone. That is why reductions and scans
//! give the same bits with any number of threads.

use granum_ir::ir::{Domain, Kernel, MAX_RANK};
use granum_ir::vectorise::machine::MAX_LANES;
use granum_ir::vectorise::variant::{Row, lane_axis};
use std::ops::Range;

/// The least work in a block, in statements. It is a few microseconds: less would not repay waking a thread.
const GRAIN: u64 = 1 << 16;
/// Enough to balance the load of a large machine.
const MOST_BLOCKS: u64 = 1024;
/// A kernel with loops may do any amount of work, so even a small launch of one is cut into this many.
const BLOCKS_WITH_LOOPS: u64 = 64;
/// How many blocks there must be before they grow to fill vectors.
pub(super) const BLOCKS_FOR_A_THREAD: u64 = 4;
const BLOCKS_FOR_ANY_MACHINE: u64 = 128;
/// Fewer indices in a row than this are not worth a vector, in a launch of at least [`LARGE_LAUNCH`].
const SHORT_ROW: u64 = 4;
const LARGE_LAUNCH: u64 = 256;
/// A block of a scan is read twice, and must stay in the cache meanwhile.
const SCAN_BLOCK: u64 = 1 << 13;
/// Longer blocks are a multiple of this, so that they begin on cache lines and vector loops have no tails.
const ALIGNMENT: u64 = 64;
/// Smaller tiles are lengthened: tiles that suit a GPU would spend their time outside the inner loop.
const LEAST_TILE: u64 = 1024;
/// Three planes of this many numbers overflow a core's own cache.
const LARGE_PLANE: u64 = 1 << 17;
/// The planes of a tile for reuse, and the indices that it takes from each.
const REUSE_TILE: [u64; 2] = [16, 1 << 13];

pub(super) struct Blocks<'a> {
    domain: &'a Domain,
    tile: Option<[u64; MAX_RANK]>,
    /// The indices of the launch, or its tiles.
    units: u64,
    per_block: u64,
    pub count: u64,
}

impl<'a> Blocks<'a> {
    /// `repeats` is how often the kernel runs for each index: for each thread of a team, or along an unrolled row.
    pub fn new(kernel: &Kernel, domain: &'a Domain, repeats: usize, threads: usize) -> Self {
        let indices = domain.count().expect("the policy checked it");
        if let Some(chunk) = domain.chunk {
            return Blocks { domain, tile: None, units: indices, per_block: chunk, count: indices.div_ceil(chunk) };
        }
        let tile = match domain.tile[0] {
            _ if indices == 0 || domain.rank < 2 => None,
            0 => tile_for_reuse(kernel, domain),
            _ => Some(tile_of(domain)),
        };
        let units =
            tile.map_or(indices, |tile| axes(domain).map(|axis| domain.extents[axis].div_ceil(tile[axis])).product());
        let work = indices.saturating_mul(kernel.analysis.cost).saturating_mul(repeats as u64);
        if work <= GRAIN && !kernel.analysis.has_loops {
            // The divisions below would be a good part of such a short launch.
            return Blocks { domain, tile, units, per_block: units.max(1), count: units.min(1) };
        }
        let least = if kernel.analysis.has_loops { BLOCKS_WITH_LOOPS } else { 1 };
        let is_rounded = kernel.body.results.iter().any(|result| result.ty.is_float());
        // With equal shares, a thread gets the same indices in one launch after another, and finds them in its cache.
        let wanted = match (work / GRAIN).clamp(least, MOST_BLOCKS) {
            wanted if is_rounded || 2 * wanted <= threads as u64 => wanted.next_power_of_two(),
            wanted => wanted.next_multiple_of(threads as u64),
        };
        let mut per_block = units.div_ceil(wanted).max(1);
        // Blocks hold whole vectors, if that leaves enough of them for the threads.
        let enough = if is_rounded { BLOCKS_FOR_ANY_MACHINE } else { BLOCKS_FOR_A_THREAD * threads as u64 };
        if tile.is_none() && !kernel.is_team {
            let lanes = 1 << (units / enough).clamp(1, MAX_LANES as u64).ilog2();
            per_block = per_block.checked_next_multiple_of(lanes).unwrap_or(per_block);
        }
        if kernel.output.is_some() && work > GRAIN {
            per_block = per_block.min(SCAN_BLOCK);
        }
        if per_block > 8 * ALIGNMENT {
            per_block = per_block.checked_next_multiple_of(ALIGNMENT).unwrap_or(per_block);
        }
        if threads == 1 && !is_rounded {
            per_block = units.max(1);
        }
        Blocks { domain, tile, units, per_block, count: units.div_ceil(per_block) }
    }

    /// Whether most lanes would be idle. A small launch is not worth a routine of its own.
    pub fn has_short_rows(&self, unrolled_row: Option<Row>) -> bool {
        let row =
            self.domain.extents[lane_axis(self.domain.rank, self.domain.first_fastest == Some(true), unrolled_row)];
        self.tile.is_none() && self.count > 1 && self.per_block < SHORT_ROW
            || row < SHORT_ROW && self.units >= LARGE_LAUNCH
    }

    /// Visits the boxes of a block: the first index and the extents of each, and which of its positions are meant.
    pub fn boxes<E>(
        &self,
        block: u64,
        mut visit: impl FnMut(&[u64; MAX_RANK], &[u64; MAX_RANK], Range<u64>) -> Result<(), E>,
    ) -> Result<(), E> {
        let domain = self.domain;
        let start = block * self.per_block;
        let mut units = start..start + self.per_block.min(self.units - start);
        let Some(tile) = self.tile else { return visit(&domain.lower, &domain.extents, units) };
        units.try_for_each(|mut number| {
            let mut lower = domain.lower;
            let mut extents = domain.extents;
            for axis in axes(domain) {
                let tiles = extents[axis].div_ceil(tile[axis]);
                let offset = number % tiles * tile[axis];
                (lower[axis], extents[axis]) =
                    (lower[axis].wrapping_add(offset), tile[axis].min(extents[axis] - offset));
                number /= tiles;
            }
            visit(&lower, &extents, 0..extents[..domain.rank].iter().product())
        })
    }
}

/// Takes a very short fastest axis out of a large box, as the components out of `[0..n, 0..3]`. A reduction keeps it,
/// since its order depends on the rows.
pub(super) fn without_short_row(kernel: &Kernel, domain: &Domain) -> Option<(Domain, Row)> {
    let fastest =
        axes(domain).next().filter(|_| domain.rank > 1 && kernel.reduction.is_none() && domain.tile[0] == 0)?;
    let row = Row { lower: domain.lower[fastest], extent: domain.extents[fastest] };
    (row.lower <= SHORT_ROW && row.extent <= SHORT_ROW && domain.count()? >= LARGE_LAUNCH).then(|| {
        let mut rows = *domain;
        rows.extents[fastest] = 1;
        (rows, row)
    })
}

/// The axes, fastest first.
fn axes(domain: &Domain) -> impl Iterator<Item = usize> {
    (0..domain.rank).map(|k| if domain.first_fastest == Some(true) { k } else { domain.rank - 1 - k })
}

fn tile_of(domain: &Domain) -> [u64; MAX_RANK] {
    let mut tile = std::array::from_fn(|axis| domain.tile[axis].min(domain.extents[axis]).max(1));
    for axis in axes(domain) {
        let missing = LEAST_TILE.div_ceil(tile.iter().product());
        tile[axis] = (tile[axis] * missing).min(domain.extents[axis]);
    }
    tile
}

/// A kernel that indexes one array in many places probably comes back to each plane, so large ones are cut into strips.
fn tile_for_reuse(kernel: &Kernel, domain: &Domain) -> Option<[u64; MAX_RANK]> {
    let last = domain.rank - 1;
    let [slowest, second] = if domain.first_fastest == Some(true) { [last, last - 1] } else { [0, 1] };
    let row: u64 = axes(domain).take(domain.rank - 2).map(|axis| domain.extents[axis]).product();
    let is_large = domain.rank > 2 && row * domain.extents[second] >= LARGE_PLANE;
    let is_reused = |array| kernel.accesses.iter().filter(|access| access.array == array).count() > 2;
    (is_large && kernel.arrays.ids().any(is_reused)).then(|| {
        let mut tile = domain.extents;
        tile[slowest] = REUSE_TILE[0];
        tile[second] = REUSE_TILE[1].div_ceil(row);
        tile
    })
}
