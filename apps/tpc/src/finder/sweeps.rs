//! The method of the original program: neighbours exchange labels until a row has settled. Then the blobs are listed
//! and measured.
//!
//! A blob's *root* is its signal of lowest index.

use granum::{Result, prelude::*};

use super::{Cluster, Clusters, Sums, tables::Tables};
use crate::geometry::{ROWS, ROWS_PER_EVENT, SECTORS};

#[derive(Clone, Copy, Element)]
struct Blob {
    row: u32,
    root: u32,
}

pub(super) fn find_clusters(q: &Queue, batch: &Tables) -> Result<Clusters> {
    let (label, blobs_in_row) = label_signals(q, batch)?;

    let mut first_blob = Array::<u32, 1>::zeros(q, "first_blob", [batch.rows()])?;
    let total = q.parallel_scan(
        "number blobs",
        0..batch.rows(),
        Sum,
        kernel!(|row| blobs_in_row[row]),
        kernel!(|row, before| first_blob[row] = before),
    )?;
    let blobs = list_blobs(q, batch, &label, &first_blob, total as usize)?;

    let events = batch.events();
    let first_of_event = Array::from_fn(
        q,
        "first_of_event",
        [events + 1],
        kernel!(|[event]| if event < events { first_blob[event * ROWS_PER_EVENT] } else { total }),
    )?;
    let all = Array::from_fn(q, "clusters", [blobs.len()], kernel!(|[b]| measure(batch, &label, blobs[b])))?;
    Ok(Clusters { all, first_of_event })
}

/// Returns the root of each signal's blob, and the number of blobs in each row.
///
/// A team takes a sector of one event, a thread a row, and a lane a pair of pads.
fn label_signals(q: &Queue, batch: &Tables) -> Result<(Array<u32, 1>, Array<u32, 1>)> {
    let mut label = Array::from_fn(q, "label", [batch.signals()], kernel!(|[signal]| signal as u32))?;
    let mut blobs_in_row = Array::<u32, 1>::zeros(q, "blobs_in_row", [batch.rows()])?;
    q.parallel_for(
        "label signals",
        Teams::new(batch.events() * SECTORS).lanes(32),
        kernel!(|team| {
            let first_row = team.league_rank() * ROWS;
            team.threads(first_row..first_row + ROWS).for_each(|row| {
                let pads = batch.pads_of_row(row);
                let mut changed = pads.len() > 1;
                while changed {
                    changed = false;
                    // Even and odd pairs take turns, so no two lanes touch one pad. Each lanes loop orders its
                    // writes before the reads of the next.
                    for first in pads.start..pads.start + 2 {
                        let pairs = (pads.end - first) / 2;
                        changed |= team.lanes(0..pairs).any(|pair| link_pads(batch, &mut label, first + 2 * pair));
                    }
                }
                let roots = team.lanes(batch.signals_of_row(row)).sum(|s| (label[s] == s as u32) as u32);
                blobs_in_row[row] = roots;
            });
        }),
    )?;
    Ok((label, blobs_in_row))
}

/// Gives neighbouring signals on pads `left` and `left + 1` the lower of their labels. Says whether any changed.
#[granum::device]
fn link_pads(batch: &Tables, label: &mut View<u32, 1>, left: usize) -> bool {
    let (ours, theirs) = (batch.signals_of_pad(left), batch.signals_of_pad(left + 1));
    let (mut a, mut b) = (ours.start, theirs.start);
    if batch.pad[a] + 1 != batch.pad[b] {
        return false;
    }
    let mut changed = false;
    while a < ours.end && b < theirs.end {
        let (span_a, span_b) = (batch.span[a], batch.span[b]);
        if span_a.earliest <= span_b.latest && span_b.earliest <= span_a.latest {
            let (label_a, label_b) = (label[a], label[b]);
            let lower = label_a.min(label_b);
            label[a] = lower;
            label[b] = lower;
            changed |= label_a != label_b;
        }
        // Both pads run backwards in time, so the signal that reaches less far back can meet no further one.
        if span_a.earliest > span_b.earliest {
            a += 1;
        } else {
            b += 1;
        }
    }
    changed
}

fn list_blobs(
    q: &Queue,
    batch: &Tables,
    label: &View<u32, 1>,
    first_blob: &View<u32, 1>,
    total: usize,
) -> Result<Array<Blob, 1>> {
    let mut blobs = Array::<Blob, 1>::zeros(q, "blobs", [total])?;
    q.parallel_for(
        "list blobs",
        0..batch.rows(),
        kernel!(|row| {
            let mut next = first_blob[row] as usize;
            for signal in batch.signals_of_row(row) {
                if label[signal] == signal as u32 {
                    blobs[next] = Blob { row: row as u32, root: signal as u32 };
                    next += 1;
                }
            }
        }),
    )?;
    Ok(blobs)
}

#[granum::device]
fn measure(batch: &Tables, label: &View<u32, 1>, blob: Blob) -> Cluster {
    let (row, root) = (blob.row as usize, blob.root as usize);
    let (mut signals, mut charge, mut pad_moment, mut time_moment) = (0u32, 0u32, 0u64, 0u64);
    let mut last_pad = batch.pad[root];
    for signal in root..batch.signals_of_row(row).end {
        let pad = batch.pad[signal];
        // A blob has a signal on every pad that it spans, so the first pad without one ends the search.
        if pad > last_pad + 1 {
            break;
        }
        if label[signal] == blob.root {
            let (signal_charge, signal_moment) = weigh(batch, signal);
            signals += 1;
            charge += signal_charge;
            pad_moment += signal_charge as u64 * pad as u64;
            time_moment += signal_moment as u64;
            last_pad = pad;
        }
    }
    Sums { signals, charge, pad_moment, time_moment }.cluster(row % ROWS_PER_EVENT)
}

/// The sum of a signal's samples, and that of each sample times its time bin. Both stay below 2^28.
#[granum::device]
fn weigh(batch: &Tables, signal: usize) -> (u32, u32) {
    let (mut charge, mut moment) = (0u32, 0u32);
    let mut time = batch.span[signal].latest as u32 + 1;
    for at in batch.samples_of_signal(signal) {
        let sample = batch.samples[at] as u32;
        time -= 1;
        charge += sample;
        moment += sample * time;
    }
    (charge, moment)
}
