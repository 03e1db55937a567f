//! Takes any number of events through a device, a batch at a time.
//!
//! Four threads each hold one batch: they read, load, find and hand over. Each that uses the device has a queue of its
//! own, so all four overlap, and the memory does not grow with the number of events.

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

/// The clusters of one event.
#[derive(Debug)]
pub struct Found {
    /// The event's place in the source, from 0.
    pub number: usize,
    /// In the order of their first signals.
    pub clusters: Vec<Cluster>,
    /// What was read, if the event is the first. Others are dropped once they are on the device.
    pub event: Option<Event>,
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
            // Collecting errors in parallel would give any of them.
            let events: Vec<_> = numbers.clone().into_par_iter().map(|number| source.event(number)).collect();
            Ok((numbers, events.into_iter().collect::<Result<_>>()?))
        };
        let load = |(numbers, events): (Range<usize>, Vec<Event>)| {
            let _region = region("load");
            let batch = Batch::new(&uploads, self.method, &events)?;
            let found = |(number, event)| Found { number, clusters: Vec::new(), event: (number == 0).then_some(event) };
            Ok((batch, numbers.zip(events).map(found).collect()))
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
