//! The command line.

use std::{
    io::{self, Write},
    num::{NonZeroU32, NonZeroUsize},
    path::PathBuf,
};

use clap::{ArgGroup, Parser, value_parser};
use granum::Queue;
use granum_tpc::{
    Batch, Error, Found, Method, Output, Picture, Result, Source, Stream,
    geometry::Row,
    report::{Summary, Timing, csv_header, csv_lines},
};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;

/// Finds the clusters in events of the STAR time projection chamber, and prints their number and checksum.
///
/// Runs on the best device, or on the one that GRANUM_DEVICE names. GRANUM_PROFILE=summary shows where the time goes.
#[derive(Parser)]
#[command(version, group(ArgGroup::new("input").required(true)))]
pub struct Cli {
    /// Files of one event each, or folders of such files named *.txt
    #[arg(group = "input", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Make up N events in place of reading any [default: 1]
    #[arg(long, group = "input", value_name = "N", num_args = 0..=1, default_missing_value = "1")]
    generate: Option<NonZeroUsize>,
    /// The seed of those events
    #[arg(long, conflicts_with = "paths", default_value = "0")]
    seed: u64,
    /// The tracks in each of them, up to 20000
    #[arg(long, conflicts_with = "paths", value_name = "N", default_value = "300", value_parser = value_parser!(u16).range(..=20_000))]
    tracks: u16,

    /// Print the clusters as CSV, and nothing else
    #[arg(long, conflicts_with = "output")]
    csv: bool,
    /// Write the clusters to FILE as CSV
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Draw one row of the first event to FILE as SVG
    #[arg(long, value_name = "FILE")]
    picture: Option<PathBuf>,
    /// The row to draw [default: the one with most signals]
    #[arg(long, requires = "picture", value_name = "SECTOR:ROW")]
    row: Option<Row>,

    /// How to find the clusters
    #[arg(long, value_enum, default_value_t)]
    method: Method,
    /// The most events that go to the device at once
    #[arg(long, value_name = "N", default_value = "16")]
    batch: NonZeroUsize,
    /// Time one batch of N events, which repeats the input as needed, and print a line of JSON
    #[arg(long, conflicts_with_all = ["csv", "output", "picture", "row", "batch"], value_name = "N")]
    events: Option<NonZeroUsize>,
    /// Report the median of R timed runs
    #[arg(long, requires = "events", conflicts_with_all = ["csv", "output", "picture"], value_name = "R", default_value = "5")]
    repeats: NonZeroU32,
}

impl Cli {
    pub fn run(self) -> Result<()> {
        let source = match self.generate {
            Some(events) => Source::Generated { events: events.get(), seed: self.seed, tracks: self.tracks },
            None => Source::find(&self.paths)?,
        };
        match self.events {
            Some(events) => self.time(&source, events.get()),
            None => self.cluster(&source),
        }
    }

    fn time(&self, source: &Source, count: usize) -> Result<()> {
        let events = (0..source.events().min(count)).map(|number| source.event(number)).collect::<Result<Vec<_>>>()?;
        let q = Queue::auto()?;
        let batch = Batch::new(&q, self.method, (0..count).map(|number| &events[number % events.len()]))?;
        print(&serde_json::to_string(&Timing::measure(&q, &batch, self.repeats)?).expect("a timing is plain data"))
    }

    fn cluster(&self, source: &Source) -> Result<()> {
        let file =
            |path: &Option<PathBuf>, other| path.as_ref().map(|path| Output::file(path, source, other)).transpose();
        let mut table = if self.csv { Some(Output::stdout()?) } else { file(&self.output, None)? };
        let mut picture = file(&self.picture, table.as_ref())?;
        // The columns follow from the command alone, so that a folder gives the same ones however many files it has.
        let has_names = !matches!(&self.paths[..], [path] if !path.is_dir());
        table.iter_mut().try_for_each(|table| table.write(csv_header(has_names).as_bytes()))?;

        let (q, mut summary) = (Queue::auto()?, Summary::default());
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} events, {eta} left").expect("it is valid");
        let progress = ProgressBar::new(source.events() as u64).with_style(style).with_finish(ProgressFinish::AndClear);
        progress.tick();
        Stream { method: self.method, batch: self.batch }.run(&q, source, |found| {
            if let (Some(picture), Found { event: Some(event), clusters, .. }) = (&mut picture, &found[0]) {
                let row = self.row.unwrap_or_else(|| event.busiest_row());
                picture.write(Picture { event, clusters, row }.to_string().as_bytes())?;
            }
            found.iter().for_each(|one| summary.add(&one.clusters));
            progress.inc(found.len() as u64);
            let Some(table) = &mut table else { return Ok(()) };
            let lines = |one: Found| csv_lines(has_names.then(|| source.name(one.number)).as_deref(), one.clusters);
            let texts: Vec<_> = found.into_par_iter().map(lines).collect();
            texts.iter().try_for_each(|text| table.write(text.as_bytes()))
        })?;
        drop(progress);

        Output::finish(picture.into_iter().chain(table))?;
        let Summary { clusters, checksum } = summary;
        if self.csv {
            Ok(())
        } else {
            print(&format!("events {}, clusters {clusters}, checksum {checksum}", source.events()))
        }
    }
}

fn print(line: &str) -> Result<()> {
    writeln!(io::stdout(), "{line}").map_err(|cause| Error::File { path: "standard output".into(), cause })
}
