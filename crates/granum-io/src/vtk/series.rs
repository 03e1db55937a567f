//! ParaView's `.pvd` files, which list other files with their times.

use super::data_set::DataSet;
use super::output::Output;
use super::xml::{self, Attributes};
use crate::error::Context;
use crate::replace::replace;
use crate::stream::Options;
use granum::{Replacement, Result};
use quick_xml::events::Event;
use std::path::{Path, PathBuf};
use std::{ffi::OsStr, fs, io};

/// A time series: a `.pvd` file, and beside it a file for each step. The steps of `flow.pvd` are `flow_000000.vti`
/// and so on.
///
/// The `.pvd` file is complete after each step, and lists only complete files. So ParaView can open it while the
/// program runs, or after it has crashed.
#[derive(Debug)]
pub struct Series {
    path: PathBuf,
    stem: String,
    steps: Vec<Step>,
    /// Whether this has written a step, and so has replaced the list of any earlier run.
    has_written: bool,
}

#[derive(Clone, Debug)]
struct Step {
    time: f64,
    file: String,
    /// Those of another program's list are kept as they are.
    attributes: Attributes,
}

impl Series {
    /// Begins a series. It takes the place of any at `path` when its first step has been written.
    ///
    /// # Errors
    /// If the path does not end with `.pvd`, or its name is not text that XML can hold.
    pub fn create(path: impl AsRef<Path>) -> Result<Series> {
        let path = path.as_ref();
        let context = Context::writing(path);
        // The steps lie beside the list, which names them without a folder.
        let path = Replacement::target_of(path).map_err(|error| context.failed(error))?;
        let is_named = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pvd"));
        let Some(stem) = path.file_stem().and_then(OsStr::to_str).filter(|_| is_named).map(String::from) else {
            return Err(context.invalid("ParaView knows a series by its extension; give it a name in UTF-8 with .pvd"));
        };
        xml::check_text(&stem, &context)?;
        Ok(Series { path, stem, steps: Vec::new(), has_written: false })
    }

    /// Continues the series at `path` after a restart, or begins one if there is none.
    ///
    /// The first step that is then written takes the place of all at or after its time, since a program that restarts
    /// from a checkpoint computes those again.
    ///
    /// # Errors
    /// Also if the file is not a series, or is cut short.
    pub fn resume(path: impl AsRef<Path>) -> Result<Series> {
        let mut series = Series::create(&path)?;
        let context = Context::reading(path.as_ref());
        match fs::read_to_string(&series.path) {
            Ok(text) => series.steps = parse(&text, &context)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(context.unreadable(error)),
        }
        Ok(series)
    }

    /// The time and the file of each step.
    pub fn steps(&self) -> Vec<(f64, PathBuf)> {
        self.steps.iter().map(|step| (step.time, self.path.with_file_name(&step.file))).collect()
    }

    /// Writes a step, and adds it to the list.
    ///
    /// # Errors
    /// As [`DataSet::write`], and if the time is not finite or not after that of the last call.
    pub fn write(&mut self, time: f64, data: &DataSet) -> Result<()> {
        let last = self.steps.last().filter(|_| self.has_written).map_or(f64::NEG_INFINITY, |step| step.time);
        if !time.is_finite() || time <= last {
            let remedy =
                if time.is_finite() { format!("give a time after {last:?}") } else { "give a finite one".into() };
            return Err(Context::writing(&self.path).invalid(format_args!("a step has the time {time:?}; {remedy}")));
        }
        let mut steps: Vec<Step> = self.steps.iter().filter(|step| step.time < time).cloned().collect();
        let mut files = (steps.len()..).map(|number| format!("{}_{number:06}.{}", self.stem, data.extension()));
        let file = files.find(|file| steps.iter().all(|step| step.file != *file)).expect("few names are taken");

        let path = self.path.with_file_name(&file);
        replace(&path, |new| {
            data.write_to(new.file(), &path)?;
            // An earlier run's list may have this file at another time, and must lose it before the file changes.
            if self.has_written { Ok(()) } else { self.write_list(&steps) }
        })?;
        let attributes = Attributes(vec![("timestep".into(), format!("{time:?}")), ("file".into(), file.clone())]);
        self.steps.retain(|step| step.time < time);
        steps.push(Step { time, file, attributes });
        self.write_list(&steps)?;
        self.steps = steps;
        self.has_written = true;
        Ok(())
    }

    fn write_list(&self, steps: &[Step]) -> Result<()> {
        let write_step = |output: &mut Output, step: &Step| {
            let attributes: Vec<_> = step.attributes.0.iter().map(|(key, value)| (&**key, &**value)).collect();
            output.empty_element("DataSet", &attributes)
        };
        replace(&self.path, |new| {
            let context = Context::writing(&self.path);
            Output::document(new.file(), "Collection", &Options::new(), &context, &mut |output| {
                output.element("Collection", &[], &mut |output| {
                    steps.iter().try_for_each(|step| write_step(output, step))
                })
            })
        })
    }
}

fn parse(text: &str, context: &Context) -> Result<Vec<Step>> {
    let mut reader = quick_xml::Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut steps = Vec::new();
    loop {
        match reader.read_event().map_err(|error| xml::malformed(error, context))? {
            Event::Start(tag) if tag.name().0 == "DataSet" => {
                let attributes = Attributes::of(&tag, context)?;
                let [time] = attributes.numbers("timestep", None, context)?;
                let file = attributes.get("file").ok_or_else(|| context.damaged("a step lacks its file"))?.into();
                steps.push(Step { time, file, attributes });
            }
            Event::End(tag) if tag.name().0 == "Collection" => return Ok(steps),
            Event::Eof => {
                let remedy = "copy it again, or begin anew with `Series::create`";
                return Err(context.invalid(format_args!("the file is cut short, or is not a series; {remedy}")));
            }
            _ => {}
        }
    }
}
