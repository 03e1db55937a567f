//! The memory and the streams of the interpreted devices.
//!
//! Work runs as late as a GPU could run it: when something waits for it. A missing wait then gives a wrong result here
//! too.

use crate::backend::float_mode::StandardFloats;
use crate::error::{Error, ErrorKind, Result};
use crate::sync::lock;
use crate::work::{Direction, Transfer};
use granum_ir::interpret::{self, Code, Memory, Trap};
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock};
use std::time::Instant;

/// A stream with more work than this runs the oldest, so that freed memory does not pile up.
const MOST_PENDING: u64 = 32;

pub(super) enum Work {
    Free(u64),
    Zero { address: u64, bytes: usize },
    Transfer(Transfer),
    Launch { code: &'static Code, words: Box<[u64]>, blocks: u64, chip_bytes: usize },
    Clock(Arc<OnceLock<Instant>>),
    Follow(Point),
}

/// The end of the first `count` pieces of a stream's work.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub stream: u64,
    pub count: u64,
}

#[derive(Default)]
struct Stream {
    pending: VecDeque<Work>,
    done: u64,
    failure: Option<Error>,
}

#[derive(Default)]
pub(super) struct Machine {
    pub memory: Memory,
    streams: BTreeMap<u64, Stream>,
    opened: u64,
}

pub(super) fn machine() -> MutexGuard<'static, Machine> {
    static MACHINE: LazyLock<Mutex<Machine>> = LazyLock::new(Mutex::default);
    lock(&MACHINE)
}

fn trapped(Trap(what): Trap) -> Error {
    Error::new(ErrorKind::Driver, format!("the interpreter found {what}; this is a bug in Granum, please report it"))
}

impl Machine {
    pub fn open(&mut self) -> u64 {
        self.opened += 1;
        self.streams.insert(self.opened, Stream::default());
        self.opened
    }

    pub fn close(&mut self, stream: u64) {
        self.run_to(Point { stream, count: u64::MAX });
        self.streams.remove(&stream);
    }

    pub fn bytes(&mut self, address: u64, len: usize) -> Result<&mut [u8]> {
        self.memory.bytes(address, len).map_err(trapped)
    }

    pub fn push(&mut self, stream: u64, work: Work) -> Point {
        let Stream { pending, done, .. } = self.streams.get_mut(&stream).expect("the stream is open");
        pending.push_back(work);
        let count = *done + pending.len() as u64;
        self.run_to(Point { stream, count: count.saturating_sub(MOST_PENDING) });
        Point { stream, count }
    }

    /// Runs the work before a point, and fails if its stream ever has.
    pub fn reach(&mut self, point: Point) -> Result<()> {
        self.run_to(point);
        self.streams.get(&point.stream).and_then(|stream| stream.failure.clone()).map_or(Ok(()), Err)
    }

    pub fn finish_all(&mut self) {
        for stream in self.streams.keys().copied().collect::<Vec<_>>() {
            self.run_to(Point { stream, count: u64::MAX });
        }
    }

    fn run_to(&mut self, point: Point) {
        while let Some(stream) = self.streams.get_mut(&point.stream).filter(|stream| stream.done < point.count)
            && let Some(work) = stream.pending.pop_front()
        {
            stream.done += 1;
            if let Err(error) = self.run(work) {
                self.streams.entry(point.stream).and_modify(|stream| stream.failure = Some(error));
            }
        }
    }

    fn run(&mut self, work: Work) -> Result<()> {
        match work {
            Work::Free(address) => self.memory.free(address),
            Work::Zero { address, bytes } => self.bytes(address, bytes)?.fill(0),
            Work::Transfer(Transfer { direction, device, host, bytes }) => {
                let device = self.bytes(device, bytes)?.as_mut_ptr();
                let host = host as *mut u8;
                // SAFETY: whoever queued the transfer keeps the host's range valid until it is done.
                unsafe {
                    match direction {
                        Direction::Upload => device.copy_from_nonoverlapping(host, bytes),
                        Direction::Download => device.copy_to_nonoverlapping(host, bytes),
                    }
                }
                freeze(device);
            }
            Work::Launch { code, words, blocks, chip_bytes } => {
                let _floats = StandardFloats::enter();
                interpret::run(code, &words, blocks, chip_bytes, &mut self.memory).map_err(trapped)?;
            }
            Work::Clock(time) => _ = time.get_or_init(Instant::now),
            Work::Follow(point) => self.run_to(point),
        }
        Ok(())
    }
}

/// Gives bytes that were copied from padding some fixed value: as far as the compiler knows, this writes them.
fn freeze(start: *mut u8) {
    // SAFETY: the instruction is a comment.
    unsafe { std::arch::asm!("/* {0} */", in(reg) start, options(nostack, preserves_flags)) };
}
