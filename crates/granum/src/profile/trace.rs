//! Writes a timeline in the JSON trace format of Chrome, which Perfetto opens.

use super::{Timeline, recorder::Record};
use crate::device::Device;
use crate::error::{Error, ErrorKind, Result};
use crate::fork::Process;
use escape8259::escape;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::thread::{self, Thread, ThreadId};
use std::time::{Duration, Instant};
use std::{collections::HashMap, fmt, fs::File, fs::TryLockError, process};

/// A row of the timeline: a host thread, a GPU's queue, or what one thread does for a queue. Threads that share a queue
/// of the CPU work at the same time, and the slices of a row must not overlap.
pub(super) struct Track<'a> {
    queue: Option<&'a Timeline>,
    thread: Option<Thread>,
}

impl<'a> Track<'a> {
    pub fn of_queue(queue: &'a Timeline) -> Self {
        Track { queue: Some(queue), thread: None }
    }

    pub fn of_this_thread(queue: Option<&'a Timeline>) -> Self {
        Track { queue, thread: Some(thread::current()) }
    }

    fn name(&self) -> String {
        let queue = self.queue.map(|queue| format!("queue {} on {}", queue.number, queue.device));
        let thread = self.thread.as_ref().map(|thread| match thread.name() {
            Some(name) => format!("thread {name}"),
            None => format!("{:?}", thread.id()),
        });
        queue.into_iter().chain(thread).collect::<Vec<_>>().join(", ")
    }
}

/// Events go to the file as they come, so a long run needs no more memory than a short one.
pub(super) struct Trace {
    path: PathBuf,
    /// A forked child shares the file and has a copy of the buffer, so it must not write.
    owner: Process,
    /// The first failure ends the writing.
    file: io::Result<BufWriter<File>>,
    origin: Instant,
    tracks: HashMap<(Option<u32>, Option<ThreadId>), usize>,
}

fn unwritable(path: &Path, error: io::Error) -> Error {
    let text = format!("GRANUM_PROFILE: cannot write the trace to {path:?}: {error}; name a file that can be written");
    Error::new(ErrorKind::Io, text)
}

/// An empty file that no other trace writes, or `None` if one does.
fn claim(path: &Path) -> io::Result<Option<File>> {
    let file = File::options().write(true).create(true).truncate(false).open(path)?;
    if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        return Ok(None);
    } else if file.metadata()?.is_file() {
        file.set_len(0)?;
    }
    Ok(Some(file))
}

impl Trace {
    /// Workers and ranks inherit the setting. So while `run.json` is being written, this makes `run.PID.json`.
    pub fn create(path: &Path) -> Result<Trace> {
        let mut path = path.to_owned();
        let mut file = loop {
            match claim(&path).map_err(|error| unwritable(&path, error))? {
                Some(file) => break BufWriter::new(file),
                None => {
                    let extension = path.extension().unwrap_or_default().to_owned();
                    path = path.with_extension(process::id().to_string()).with_added_extension(extension);
                }
            }
        };
        let first = r#""name":"process_name","ph":"M","args":{"name":"Granum"}"#;
        let file = write!(file, r#"[{{"pid":{},{first}}}"#, process::id()).map(|()| file);
        Ok(Trace { path, owner: Process::current(), file, origin: Instant::now(), tracks: HashMap::new() })
    }

    /// `fields` and `details` are the insides of JSON objects.
    fn event(&mut self, name: &str, fields: fmt::Arguments, details: fmt::Arguments) {
        let process = process::id();
        let name = escape(name);
        let write = |file: &mut BufWriter<File>| {
            write!(file, ",\n{{\"pid\":{process},\"name\":\"{name}\",{fields},\"args\":{{{details}}}}}")
        };
        if self.owner.is_current()
            && let Ok(Err(error)) = self.file.as_mut().map(write)
        {
            self.file = Err(error);
        }
    }

    fn number(&mut self, track: &Track) -> usize {
        let key = (track.queue.map(|queue| queue.number), track.thread.as_ref().map(Thread::id));
        let new = self.tracks.len() + 1;
        let number = *self.tracks.entry(key).or_insert(new);
        if number == new {
            let title = escape(track.name());
            self.event("thread_name", format_args!(r#""ph":"M","tid":{number}"#), format_args!(r#""name":"{title}""#));
        }
        number
    }

    pub fn slice(&mut self, &Record { activity, label, bytes, ref track, start, duration, .. }: &Record) {
        let track = self.number(track);
        let category = activity.name();
        let [start, duration] = [start - self.origin, duration].map(microseconds);
        let fields = format_args!(r#""ph":"X","cat":"{category}","tid":{track},"ts":{start},"dur":{duration}"#);
        let size = format_args!(r#""bytes":{bytes}"#);
        self.event(&activity.marked(label), fields, if bytes > 0 { size } else { format_args!("") });
    }

    pub fn memory(&mut self, device: &Device, in_use: usize) {
        let name = format!("arrays on {device}");
        let now = microseconds(self.origin.elapsed());
        self.event(&name, format_args!(r#""ph":"C","ts":{now}"#), format_args!(r#""bytes":{in_use}"#));
    }

    pub fn finish(self) -> Result<()> {
        let ended = self.file.and_then(|mut file| file.write_all(b"]\n").and_then(|()| file.flush()));
        ended.map_err(|error| unwritable(&self.path, error))
    }
}

fn microseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}
