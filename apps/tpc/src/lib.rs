//! A cluster finder for the time projection chamber (TPC) of the STAR experiment.
//!
//! An [`Event`] is read on the host, events form a [`Batch`] on a device, and [`Batch::find_clusters`] measures each
//! connected patch of charge in them. A [`Stream`] does all that for any number of events.
//!
//! ```
//! use granum::Queue;
//! use granum_tpc::{Batch, Event, Method};
//!
//! // Pads 40 and 41 of one row both saw charge in time bin 100.
//! let event = Event::parse(b"2 5 40  1 -1 100 30  0\n2 5 41  1 -1 100 10  0")?;
//! let q = Queue::auto()?;
//! let clusters = Batch::new(&q, Method::Tiles, [&event])?.find_clusters(&q)?.of_event(0)?;
//! assert_eq!((clusters.len(), clusters[0].charge, clusters[0].pad), (1, 40, 40.25));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod error;
mod event;
mod finder;
mod generate;
pub mod geometry;
mod output;
mod picture;
mod reader;
pub mod report;
mod source;
mod stream;

pub use error::{Error, Result};
pub use event::Event;
pub use finder::{Batch, Cluster, Clusters, Method};
pub use output::Output;
pub use picture::Picture;
pub use reader::{MAX_FILE_BYTES, MAX_LINE_BYTES, ParseError};
pub use source::Source;
pub use stream::{Found, Stream};
