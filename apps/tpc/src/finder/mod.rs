//! Loads batches of events on a device, and finds their clusters by either of two methods.
//!
//! A blob is a connected set of signals, and never leaves its row. Both methods list the blobs in the order of their
//! first signals, and give the same bits on every device.

mod sweeps;
mod tables;
mod tiles;

use granum::prelude::*;

use crate::{
    Error, Event, Result,
    geometry::{ROWS, ROWS_PER_EVENT},
};

/// A way to find clusters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Method {
    /// Union-find in the scratch of a team, which takes a few rows
    #[default]
    Tiles,
    /// That of the original program: sweeps over a row's pairs of pads until no label changes
    Sweeps,
}

/// Events on a device, each with its own copy of its data. They lie end to end, so that one launch serves them all.
pub struct Batch(Layout);

enum Layout {
    Tiles(tiles::Tiles),
    Sweeps(tables::Tables),
}

impl Batch {
    /// Copies events to the device of `q`, in the layout of a method. The host needs room for only one at a time.
    ///
    /// # Errors
    /// If the batch has more than `u32::MAX` rows or samples, or does not fit on the device.
    pub fn new<'a>(
        q: &Queue,
        method: Method,
        events: impl IntoIterator<Item = &'a Event, IntoIter: ExactSizeIterator + Clone>,
    ) -> Result<Self> {
        let (events, limit) = (events.into_iter(), u64::from(u32::MAX));
        let check = |what, count, limit| {
            if count <= limit { Ok(()) } else { Err(Error::BatchTooLarge { what, count, limit }) }
        };
        check("events", events.len() as u64, limit / ROWS_PER_EVENT as u64)?;
        // Whatever else a layout numbers holds a sample, so this bounds that too.
        check("samples", events.clone().map(|event| event.samples() as u64).sum(), limit)?;
        Ok(Self(match method {
            Method::Tiles => Layout::Tiles(tiles::Tiles::new(q, events)?),
            Method::Sweeps => Layout::Sweeps(tables::Tables::new(q, events)?),
        }))
    }

    /// Finds the clusters of every event. The device may still be at work when this returns.
    ///
    /// # Errors
    /// If the device fails or runs out of memory, or is not that of the batch.
    pub fn find_clusters(&self, q: &Queue) -> Result<Clusters> {
        let _region = granum::region("find clusters");
        Ok(match &self.0 {
            Layout::Tiles(tiles) => tiles::find_clusters(q, tiles)?,
            Layout::Sweeps(tables) => sweeps::find_clusters(q, tables)?,
        })
    }
}

fn shifted(offsets: &[u32], by: usize) -> Vec<u32> {
    offsets.iter().map(|offset| offset + by as u32).collect()
}

fn write<T: Element>(table: &mut View<T, 1>, at: usize, values: &[T]) -> granum::Result<()> {
    table.slice_mut(at..at + values.len()).copy_from_slice(values)
}

/// The measurement of one blob.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub struct Cluster {
    /// The sector, from 1.
    pub sector: u8,
    /// The row in that sector, from 1.
    pub row: u8,
    /// How many signals the blob has. A row has room for 182 x 256.
    pub signals: u16,
    /// The sum of its samples.
    pub charge: u32,
    /// The mean pad number, weighted by charge; 0 if there is no charge.
    pub pad: f64,
    /// The mean time bin, weighted by charge; 0 if there is no charge.
    pub time: f64,
}

/// What the signals of a blob add up to. They are integers, so their order does not matter.
#[derive(Clone, Copy, Element)]
struct Sums {
    signals: u32,
    charge: u32,
    pad_moment: u64,
    time_moment: u64,
}

#[granum::device]
impl Sums {
    /// `row` counts through the detector, from 0.
    fn cluster(self, row: usize) -> Cluster {
        let weight = self.charge.max(1) as f64;
        Cluster {
            sector: (row / ROWS + 1) as u8,
            row: (row % ROWS + 1) as u8,
            signals: self.signals as u16,
            charge: self.charge,
            pad: self.pad_moment as f64 / weight,
            time: self.time_moment as f64 / weight,
        }
    }
}

/// The clusters of a batch, in device memory.
pub struct Clusters {
    all: Array<Cluster, 1>,
    /// Per event, with an end marker.
    first_of_event: Array<u32, 1>,
}

impl Clusters {
    /// How many events the batch had.
    pub fn events(&self) -> usize {
        self.first_of_event.len() - 1
    }

    /// Starts to move all clusters to the host on `q`, where that overlaps the work of other queues.
    ///
    /// # Errors
    /// If the device fails, or is not that of the batch.
    pub fn prefetch(&self, q: &Queue) -> Result<()> {
        Ok(self.first_of_event.prefetch_to_host(q).and_then(|()| self.all.prefetch_to_host(q))?)
    }

    /// Fetches the clusters of one event, in the order of their first signals.
    ///
    /// # Errors
    /// If the device fails.
    ///
    /// # Panics
    /// If the batch has no such event.
    pub fn of_event(&self, event: usize) -> Result<Vec<Cluster>> {
        let first = self.first_of_event.host()?;
        Ok(self.all.slice(first[event] as usize..first[event + 1] as usize).to_vec()?)
    }
}
