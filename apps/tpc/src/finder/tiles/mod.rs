//! The fast method. A team takes a tile, its threads take signals, and all that they share is in scratch.
//!
//! The signals of a tile form a forest, in which each tree becomes a blob. `back` holds how far each signal lies behind
//! its parent, and 0 for a root. So new scratch is a forest of single signals, and a root is the first of its tree.

mod layout;

use granum::{Result, prelude::*};

use super::{Cluster, Clusters, Sums};
pub(super) use layout::Tiles;
use layout::{Cells, GROUP, PAD, ROW};

pub(super) fn find_clusters(q: &Queue, tiles: &Tiles) -> Result<Clusters> {
    let (blob_of, blobs_in_tile) = label(q, tiles)?;

    let count = tiles.count();
    let mut first_blob = Array::<u32, 1>::zeros(q, "first_blob", [count + 1])?;
    let (total, most) = q.parallel_scan(
        "place blobs",
        0..count + 1,
        (Sum, Max),
        kernel!(|tile| (blobs_in_tile[tile], blobs_in_tile[tile])),
        kernel!(|tile, (before, _)| first_blob[tile] = before),
    )?;

    let all = measure(q, tiles, &blob_of, &first_blob, total as usize, most as usize)?;
    let first_tile = &tiles.first_tile;
    let first_of_event = kernel!(|[event]: [usize; 1]| first_blob[first_tile[event] as usize]);
    Ok(Clusters { all, first_of_event: Array::from_fn(q, "first_of_event", [first_tile.len()], first_of_event)? })
}

/// Returns the number of each signal's blob within its tile, and how many blobs each tile has, with a 0 at the end.
fn label(q: &Queue, tiles: &Tiles) -> Result<(Array<u16, 1>, Array<u32, 1>)> {
    let mut blob_of = Array::<u16, 1>::zeros(q, "blob_of", [tiles.cells.len()])?;
    let mut blobs_in_tile = Array::<u32, 1>::zeros(q, "blobs_in_tile", [tiles.count() + 1])?;
    q.parallel_for(
        "label",
        Teams::new(tiles.count()),
        kernel!(|team| {
            let signals = tiles.signals_of_tile(team.league_rank());
            let (cells, count) = (tiles.cells.slice(signals.clone()), signals.len());
            let mut back = team.scratch::<u32, 1>([tiles.largest]);
            let mut number = team.scratch::<u16, 1>([tiles.largest]);

            team.threads(0..count).for_each(|signal| join_neighbours(&cells, &mut back, signal));
            let is_root = |signal: usize| u32::from(back[signal] == 0);
            let blobs = team.threads(0..count).scan(Sum, is_root, |signal, before| number[signal] = before as u16);
            team.threads(0..count)
                .nowait()
                .for_each(|signal| blob_of[signals.start + signal] = number[root(&back, signal)]);
            if team.rank() == 0 {
                blobs_in_tile[team.league_rank()] = blobs;
            }
        }),
    )?;
    Ok((blob_of, blobs_in_tile))
}

/// Joins a signal to those on the pad before that share a time bin with it.
#[granum::device]
fn join_neighbours(cells: &View<Cells, 1>, back: &mut View<u32, 1>, signal: usize) {
    let own = cells[signal];
    for other in (0..signal).rev() {
        let theirs = cells[other];
        if theirs.last + PAD < own.first {
            break;
        }
        if theirs.first + PAD <= own.last {
            // The neighbour's parent is as good, and keeps the tree flat. Others may be changing it, so this reads it
            // atomically.
            let parent = other - back.atomic_max(other, 0) as usize;
            join(back, signal, parent);
        }
    }
}

/// Puts two signals into one tree, while other threads do the same. A signal keeps the earlier of its old and its new
/// parent, and those two are joined in turn. The later signal falls with each round, so this ends.
#[granum::device]
fn join(back: &mut View<u32, 1>, mut later: usize, mut earlier: usize) {
    while later != earlier {
        let old = back.atomic_max(later, (later - earlier) as u32) as usize;
        if old == 0 {
            break;
        }
        (later, earlier) = ((later - old).max(earlier), (later - old).min(earlier));
    }
}

#[granum::device]
fn root(back: &View<u32, 1>, mut signal: usize) -> usize {
    while back[signal] != 0 {
        signal -= back[signal] as usize;
    }
    signal
}

/// `most` is the most blobs that one tile has.
fn measure(
    q: &Queue,
    tiles: &Tiles,
    blob_of: &View<u16, 1>,
    first_blob: &View<u32, 1>,
    total: usize,
    most: usize,
) -> Result<Array<Cluster, 1>> {
    let mut clusters = Array::<Cluster, 1>::zeros(q, "clusters", [total])?;
    q.parallel_for(
        "measure",
        Teams::new(tiles.count()),
        kernel!(|team| {
            let tile = team.league_rank();
            let mut sums = team.scratch::<Sums, 1>([most]);
            let mut row = team.scratch::<u32, 1>([most]);
            team.threads(tiles.signals_of_tile(tile)).for_each(|signal| {
                let (blob, cell) = (blob_of[signal] as usize, tiles.cells[signal].first);
                sums.atomic_add(blob, weigh(tiles, signal, cell));
                row.atomic_swap(blob, cell / ROW);
            });
            let (first, end) = (first_blob[tile] as usize, first_blob[tile + 1] as usize);
            team.threads(0..end - first).nowait().for_each(|blob| {
                let total = sums[blob];
                clusters[first + blob] = total.cluster(row[blob] as usize);
            });
        }),
    )?;
    Ok(clusters)
}

/// What one signal adds to its blob, given its first cell. Each sum stays below 2^28.
#[granum::device]
fn weigh(tiles: &Tiles, signal: usize, cell: u32) -> Sums {
    let (mut charge, mut moment, mut time) = (0, 0, PAD - 1 - cell % PAD);
    for group in tiles.groups_of_signal(signal) {
        let (sum, delay) = tiles.groups[group].sums();
        charge += sum;
        moment += sum * time - delay;
        time = time.wrapping_sub(GROUP as u32);
    }
    Sums { signals: 1, charge, pad_moment: u64::from(charge * (cell % ROW / PAD)), time_moment: moment.into() }
}
