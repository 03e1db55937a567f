//! What is kept of queued launches, to name the one that faults. Its arrays may be gone by then.

use crate::backend::Launch;
use granum_ir::ir::{Home, Kernel};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{ops::Range, sync::Arc};

#[derive(Default)]
pub(super) struct Log {
    entries: Vec<Entry>,
    labels: String,
    array_labels: Vec<Option<Arc<str>>>,
}

struct Entry {
    thread: u64,
    work: Work,
}

enum Work {
    Launch {
        number: u64,
        kernel: &'static Kernel,
        label: Range<usize>,
        first_array_label: usize,
    },
    /// Its launches have the same numbers in every run.
    Graph(Arc<Log>),
}

pub(super) struct Names<'a> {
    pub kernel: &'static Kernel,
    pub label: &'a str,
    pub arrays: &'a [Option<Arc<str>>],
}

/// Unlike `thread::current`, this works while the process exits.
pub(super) fn this_thread() -> u64 {
    static THREADS: AtomicU64 = AtomicU64::new(0);
    thread_local!(static NUMBER: u64 = THREADS.fetch_add(1, Relaxed));
    NUMBER.with(|number| *number)
}

impl Log {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.labels.clear();
        self.array_labels.clear();
    }

    pub fn push_launch(&mut self, number: u64, launch: &Launch) {
        let (kernel, label) = (launch.kernel, self.labels.len()..self.labels.len() + launch.label.len());
        let work = Work::Launch { number, kernel, label, first_array_label: self.array_labels.len() };
        self.entries.push(Entry { thread: this_thread(), work });
        self.labels.push_str(launch.label);
        self.array_labels.extend(kernel.arrays.iter().map(|array| match array.home {
            Home::Captured(first) => {
                launch.allocation(&launch.words[first..]).map(|allocation| allocation.label.clone())
            }
            Home::Scratch { .. } => None,
        }));
    }

    pub fn push_graph(&mut self, graph: Arc<Log>) {
        self.entries.push(Entry { thread: this_thread(), work: Work::Graph(graph) });
    }

    /// The launch with this number, and the threads that queued it and all that follows.
    pub fn find(&self, wanted: u64) -> Option<(Names<'_>, Vec<u64>)> {
        self.entries.iter().enumerate().find_map(|(position, entry)| {
            let names = match entry.work {
                Work::Launch { number, kernel, ref label, first_array_label } => {
                    let (label, arrays) = (&self.labels[label.clone()], &self.array_labels[first_array_label..]);
                    (number == wanted).then_some(Names { kernel, label, arrays })
                }
                Work::Graph(ref graph) => graph.find(wanted).map(|found| found.0),
            };
            Some((names?, self.entries[position..].iter().map(|entry| entry.thread).collect()))
        })
    }
}
