//! Results in forms that can be compared with those of other implementations.

use std::{io, num::NonZeroU32, time::Instant};

use granum::Queue;
use serde::Serialize;

use crate::{Batch, Cluster, Clusters, Error, Result, find_clusters};

/// Writes a header and one line per cluster, sorted by sector, row, pad, time, charge and signals.
///
/// # Errors
/// If writing fails.
pub fn write_csv(mut out: impl io::Write, mut clusters: Vec<Cluster>) -> io::Result<()> {
    // Centroids are never negative, so their bits sort as they do.
    clusters.sort_by_key(|c| (c.sector, c.row, c.pad.to_bits(), c.time.to_bits(), c.charge, c.signals));
    writeln!(out, "sector,row,signals,charge,pad,time")?;
    for Cluster { sector, row, signals, charge, pad, time } in clusters {
        writeln!(out, "{sector},{row},{signals},{charge},{pad:.6},{time:.6}")?;
    }
    Ok(())
}

/// A fingerprint of a batch's clusters that does not depend on their order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Summary {
    /// How many there are.
    pub clusters: usize,
    /// The sum of their hashes modulo 2^53, which any JSON reader holds exactly.
    pub checksum: u64,
}

impl Summary {
    /// Fetches the clusters event by event and adds them up.
    ///
    /// # Errors
    /// If the device fails.
    pub fn of(clusters: &Clusters) -> Result<Self> {
        let mut summary = Self::default();
        for event in 0..clusters.events() {
            for cluster in clusters.of_event(event)? {
                summary.clusters += 1;
                summary.checksum = summary.checksum.wrapping_add(hash(&cluster)) % (1 << 53);
            }
        }
        Ok(summary)
    }
}

fn hash(c: &Cluster) -> u64 {
    let columns = [c.sector.into(), c.row.into(), c.signals.into(), c.charge.into(), c.pad.to_bits(), c.time.to_bits()];
    columns.into_iter().fold(0, |state, column| {
        let mixed = (state ^ column).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        mixed ^ (mixed >> 32)
    })
}

/// How long a batch takes to cluster. Serialises to the JSON line that the README describes.
#[derive(Debug, Serialize)]
pub struct Timing {
    workload: &'static str,
    #[serde(rename = "impl")]
    implementation: &'static str,
    backend: String,
    events: usize,
    median_us: f64,
    #[serde(flatten)]
    summary: Summary,
}

impl Timing {
    /// Clusters the batch once to warm up, then `repeats` times on the clock, which covers the allocation of scratch
    /// and output.
    ///
    /// # Errors
    /// If the device fails, or two runs disagree.
    pub fn measure(q: &Queue, batch: &Batch, repeats: NonZeroU32) -> Result<Self> {
        let summary = Summary::of(&find_clusters(q, batch)?)?;
        let mut times = Vec::new();
        for run in 1..=repeats.get() {
            q.fence()?;
            let start = Instant::now();
            let clusters = find_clusters(q, batch)?;
            q.fence()?;
            times.push(start.elapsed());
            if Summary::of(&clusters)? != summary {
                return Err(Error::Unrepeatable { run });
            }
        }
        times.sort();
        let median = (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2;
        Ok(Self {
            workload: "tpc",
            implementation: "granum",
            backend: q.device().to_string(),
            events: batch.events(),
            median_us: (median.as_secs_f64() * 1e7).round() / 10.0,
            summary,
        })
    }
}
