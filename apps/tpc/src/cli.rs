//! The command line.

use std::{
    error::Error,
    io::{self, BufWriter, Write},
    iter,
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
};

use clap::{ArgGroup, Parser};
use granum::Queue;
use granum_tpc::{
    Batch, Event, find_clusters,
    report::{Timing, write_csv},
};

/// Finds the clusters in an event of the STAR time projection chamber.
///
/// Runs on the best device, or on the one that GRANUM_DEVICE names.
#[derive(Parser)]
#[command(version, group(ArgGroup::new("output").required(true)))]
pub struct Cli {
    /// The event, as text
    file: PathBuf,
    /// Print the clusters as CSV
    #[arg(long, group = "output")]
    csv: bool,
    /// Time a batch of N copies of the event, and print a line of JSON
    #[arg(long, group = "output", value_name = "N")]
    events: Option<NonZeroUsize>,
    /// Report the median of R timed runs
    #[arg(long, conflicts_with = "csv", value_name = "R", default_value = "5")]
    repeats: NonZeroU32,
}

impl Cli {
    pub fn run(self) -> Result<(), Box<dyn Error>> {
        let event = Event::read(&self.file)?;
        let q = Queue::auto()?;
        let batch = Batch::new(&q, iter::repeat_n(&event, self.events.map_or(1, NonZeroUsize::get)))?;
        let mut out = BufWriter::new(io::stdout());
        if self.csv {
            write_csv(&mut out, find_clusters(&q, &batch)?.of_event(0)?)?;
        } else {
            writeln!(out, "{}", serde_json::to_string(&Timing::measure(&q, &batch, self.repeats)?)?)?;
        }
        Ok(out.flush()?)
    }
}
