//! Takes any number of events through a device, a batch at a time.
//!
//! Four threads each hold one batch: they read, load, find and hand over. Each that uses the device has a queue of its own,
//! so all four overlap, and the memory does not grow with the number of events.

use std::{
    iter,
    num::NonZeroUsize,
    ops::Range,
    sync::mpsc,
    thread::{self, Scope},
};

use granum::{Queue, region};
use rayon::prelude::*;

use crate::{Batch, Cluster, Event, MAX_FILE_BYTES, Method, Result, Source};

/// How to work through a source.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    /// How to find the clusters.
    pub method: Method,
    /// The most events in a batch. It has fewer if they would take more than [`MAX_FILE_BYTES`] as text.
    pub batch: NonZeroUsize,
}

/// An event and its clusters.
#[derive(Debug)]
pub struct Found {
    /// Its place in the source, from 0.
    pub number: usize,
    /// What was read.
    pub event: Event,
    /// In the order of their first signals.
    pub clusters: Vec<Cluster>,
}

impl Stream {
    /// Gives `consume` each batch in order. The kernels run on `q`.
    ///
    /// # Errors
    /// The first in the order of the events: from reading one, from the device, or from `consume`.
    pub fn run(self, q: &Queue, source: &Source, mut consume: impl FnMut(Vec<Found>) -> Result<()>) -> Result<()> {
        let (uploads, downloads) = (Queue::new(q.device())?, Queue::new(q.device())?);
        let read = |numbers: Range<usize>| {
            let _region = region("read");
            let read = |number| source.event(number).map(|event| Found { number, event, clusters: Vec::new() });
            // Collecting errors in parallel would give any of them.
            numbers.into_par_iter().map(read).collect::<Vec<_>>().into_iter().collect()
        };
        let load = |found: Vec<Found>| {
            let _region = region("load");
            Ok((Batch::new(&uploads, self.method, found.iter().map(|one| &one.event))?, found))
        };
        let find = |(batch, found): (Batch, Vec<Found>)| Ok((batch.find_clusters(q)?, found));
        thread::scope(|scope| {
            let events = ahead(scope, "read", self.batches(source).map(read));
            let batches = ahead(scope, "load", events.map(|events| events.and_then(load)));
            ahead(scope, "find", batches.map(|batch| batch.and_then(find))).try_for_each(|result| {
                let (clusters, mut found) = result?;
                let _region = region("write");
                clusters.prefetch(&downloads)?;
                for (event, one) in found.iter_mut().enumerate() {
                    one.clusters = clusters.of_event(event)?;
                }
                consume(found)
            })
        })
    }

    fn batches(self, source: &Source) -> impl Iterator<Item = Range<usize>> {
        let batch = move |first: usize| {
            let mut bytes = 0;
            let fits = |&number: &usize| {
                bytes = source.bytes(number).saturating_add(bytes);
                number == first || bytes <= MAX_FILE_BYTES
            };
            (first..source.events()).take(self.batch.get()).take_while(fits).last().map(|last| first..last + 1)
        };
        iter::successors(batch(0), move |before| batch(before.end))
    }
}

/// Makes the items on a thread of their own, which stays one ahead. It stops after an error, or once nobody takes them.
fn ahead<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    name: &str,
    items: impl Iterator<Item = Result<T>> + Send + 'scope,
) -> mpsc::IntoIter<Result<T>> {
    let (sender, receiver) = mpsc::sync_channel(0);
    let work = move || {
        for item in items {
            let is_last = item.is_err();
            if sender.send(item).is_err() || is_last {
                break;
            }
        }
    };
    thread::Builder::new().name(name.into()).spawn_scoped(scope, work).expect("the system has room for a thread");
    receiver.into_iter()
}
