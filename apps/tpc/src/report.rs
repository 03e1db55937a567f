//! Results in forms that can be compared with those of other implementations.

use std::{fmt::Write, num::NonZeroU32, time::Instant};

use granum::Queue;
use serde::Serialize;

use crate::{Batch, Cluster, Clusters, Error, Result};

/// The first line of CSV, for lines with or without the name of their event.
pub fn csv_header(has_names: bool) -> String {
    format!("{}sector,row,signals,charge,pad,time\n", if has_names { "event," } else { "" })
}

/// One line per cluster, sorted by sector, row, pad, time, charge and signals.
pub fn csv_lines(event: Option<&str>, mut clusters: Vec<Cluster>) -> String {
    // Centroids are never negative, so their bits sort as they do.
    clusters.sort_by_key(|c| (c.sector, c.row, c.pad.to_bits(), c.time.to_bits(), c.charge, c.signals));
    let (event, mut lines) = (event.map(first_field).unwrap_or_default(), String::new());
    for Cluster { sector, row, signals, charge, pad, time } in clusters {
        writeln!(lines, "{event}{sector},{row},{signals},{charge},{pad:.6},{time:.6}")
            .expect("a string takes any text");
    }
    lines
}

/// The text in quotes if it needs them, and a comma.
fn first_field(text: &str) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    [text, ""].iter().try_for_each(|field| writer.write_field(field)).expect("a vector takes any bytes");
    String::from_utf8(writer.into_inner().expect("as above")).expect("quoting keeps text valid")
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
            summary.add(&clusters.of_event(event)?);
        }
        Ok(summary)
    }

    /// Adds the clusters of one more event.
    pub fn add(&mut self, clusters: &[Cluster]) {
        self.clusters += clusters.len();
        self.checksum = clusters.iter().map(hash).fold(self.checksum, u64::wrapping_add) % (1 << 53);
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
        let (events, summary) = batch.find_clusters(q).and_then(|found| Ok((found.events(), Summary::of(&found)?)))?;
        let mut times = Vec::new();
        for run in 1..=repeats.get() {
            q.fence()?;
            let start = Instant::now();
            let clusters = batch.find_clusters(q)?;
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
            events,
            median_us: (median.as_secs_f64() * 1e7).round() / 10.0,
            summary,
        })
    }
}
