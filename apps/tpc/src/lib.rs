//! A cluster finder for the time projection chamber (TPC) of the STAR experiment.
//!
//! An [`Event`] is read on the host, any number of events form a [`Batch`] on a device, and [`find_clusters`] measures
//! each connected patch of charge in them.
//!
//! ```
//! use granum::Queue;
//! use granum_tpc::{Batch, Event, find_clusters};
//!
//! // Pads 40 and 41 of one row both saw charge in time bin 100.
//! let event = Event::parse(b"2 5 40  1 -1 100 30  0\n2 5 41  1 -1 100 10  0")?;
//! let q = Queue::auto()?;
//! let clusters = find_clusters(&q, &Batch::new(&q, [&event])?)?.of_event(0)?;
//! assert_eq!((clusters.len(), clusters[0].charge, clusters[0].pad), (1, 40, 40.25));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod batch;
mod error;
mod event;
mod finder;
pub mod geometry;
mod reader;
pub mod report;

pub use batch::Batch;
pub use error::{Error, Result};
pub use event::Event;
pub use finder::{Cluster, Clusters, find_clusters};
pub use reader::ParseError;
