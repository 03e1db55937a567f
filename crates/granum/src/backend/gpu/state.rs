//! The memory that a queue shares with its kernels, and the faults and messages that come back through it.

use super::log::{Log, Names};
use super::stream::Stream;
use super::{Driver, branches};
use crate::backend::failure::{Failure, Thread};
use crate::backend::{Launch, fault, race, sweep, with_room};
use crate::error::{Error, ErrorKind, Result};
use crate::work::{Direction, Transfer};
use granum_ir::ir::{Kernel, Race, Site, SiteId};
use granum_ir::legalise::Geometry;
use granum_ir::legalise::layout::{END_OF_PRINTS, PRINT_WORDS, report, state, word};
use std::time::{Duration, Instant};
use std::{ops::Range, sync::Arc};

/// A launch waits once this many are in flight, which bounds the memory that describes them.
const MOST_PENDING: usize = 4096;
/// A result of up to this many words needs no larger mailbox than the first.
const RESULT_WORDS: usize = 256;
/// A word that hardly any total has. As an `f64` it is a NaN.
const BLANK: u64 = 0xfff6_b1a9_4c3d_52e7;
/// Beside a longer launch, the driver's delay does not matter.
const LONGEST_WATCH: Duration = Duration::from_micros(500);

pub(super) struct State {
    /// Laid out as [`state`] says.
    shared: Buffer,
    /// A [`report`], then a result.
    mailbox: Buffer,
    work: Buffer,
    prints: Buffer,
    /// The words of a launch that has too many for its parameters.
    copy: Buffer,
    /// The number of the last launch.
    launches: u64,
    /// The launches since the last wait.
    pub pending: Log,
    /// The threads that have lost work to a fault, and have not had its error from this queue yet.
    unheard: Vec<(Thread, Arc<Failure>)>,
    pub last_failure: Option<Arc<Failure>>,
    words: Vec<u64>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Buffer {
    address: u64,
    bytes: usize,
}

fn no_room() -> Error {
    Error::new(ErrorKind::OutOfMemory, "the device has no room for another queue; free some arrays")
}

impl Buffer {
    /// Makes a buffer of ordinary memory hold at least `bytes`, or returns `None`.
    fn reserve(&mut self, stream: &Stream<impl Driver>, bytes: usize) -> Result<Option<u64>> {
        if self.bytes < bytes {
            self.release(stream);
            let Some(address) = with_room(|| stream.driver.allocate(bytes), || stream.caught_up().trim())? else {
                return Ok(None);
            };
            *self = Buffer { address, bytes };
        }
        Ok(Some(self.address))
    }

    fn release(&mut self, stream: &Stream<impl Driver>) {
        if let Buffer { address, bytes: bytes @ 1.. } = std::mem::take(self) {
            // SAFETY: the buffer came from this driver, which frees it after the launches that use it.
            unsafe { stream.free(address, bytes) };
        }
    }

    fn mailbox(stream: &Stream<impl Driver>, result_words: usize) -> Result<Buffer> {
        let bytes = 8 * (report::WORDS + result_words);
        let address = stream.driver.allocate_mailbox(bytes)?.ok_or_else(no_room)?;
        // SAFETY: the mailbox is new, and has this size.
        unsafe { stream.driver.zero(address, bytes)? };
        // The zeroes must not arrive after the host has written there.
        stream.synchronise().map(|()| Buffer { address, bytes })
    }
}

impl State {
    pub fn new(stream: &Stream<impl Driver>) -> Result<State> {
        let mut shared = Buffer::default();
        shared.reserve(stream, state::BYTES)?.ok_or_else(no_room)?;
        // SAFETY: the memory is new, and has this size.
        unsafe { stream.driver.zero(shared.address, state::BYTES)? };
        let (work, prints, copy, pending, unheard, words) = Default::default();
        let mailbox = Buffer::mailbox(stream, RESULT_WORDS)?;
        Ok(State { shared, mailbox, work, prints, copy, launches: 0, pending, unheard, last_failure: None, words })
    }

    /// # Safety
    /// The state must not be used again.
    pub unsafe fn release(&mut self, stream: &Stream<impl Driver>) {
        for buffer in [&mut self.shared, &mut self.work, &mut self.prints, &mut self.copy] {
            buffer.release(stream);
        }
        if stream.synchronise().is_ok() {
            // SAFETY: the mailbox came from this driver, and the stream is idle.
            unsafe { stream.driver.free_mailbox(self.mailbox.address, self.mailbox.bytes) };
        }
    }

    /// Whether this thread should wait before it launches again.
    pub fn must_wait(&self) -> bool {
        self.pending.len() >= MOST_PENDING || self.unheard.iter().any(|(thread, _)| *thread == Thread::current())
    }

    /// Sets the launch's words that hold the addresses of this state, and its direction. A launch that overlaps with no
    /// other is in [branch](branches) 0, and may take the memory of all.
    pub fn provide(
        &mut self,
        stream: &Stream<impl Driver>,
        launch: &mut Launch,
        geometry: &Geometry,
        branch: usize,
    ) -> Result<()> {
        let kernel = launch.kernel;
        let work_offset = if geometry.work_bytes == 0 { 0 } else { branch as u64 * branches::WORK_BYTES };
        let bytes = (work_offset + geometry.work_bytes) as usize;
        let no_room = |what| fault::no_room(launch.label, what);
        let work = self.work.reserve(stream, bytes)?;
        let work =
            work.ok_or_else(|| no_room(format!("{bytes} bytes of scratch and partial results; use smaller shapes")))?;
        let prints = self.prints.reserve(stream, if kernel.analysis.prints { 8 * (PRINT_WORDS + 1) } else { 0 })?;
        let prints = prints.ok_or_else(|| no_room("its messages".into()))?;
        if self.mailbox.bytes < 8 * (report::WORDS + kernel.body.results.len()) {
            // The old mailbox may hold a report.
            stream.synchronise().and_then(|()| self.collect(stream))?;
            let old = std::mem::replace(&mut self.mailbox, Buffer::mailbox(stream, kernel.body.results.len())?);
            // SAFETY: no launch is left that uses it.
            unsafe { stream.driver.free_mailbox(old.address, old.bytes) };
        }
        let is_backwards = sweep::goes_backwards(launch, !geometry.variant.looping);
        let words = &mut launch.words[kernel.words..];
        words[word::BACKWARDS] = is_backwards.into();
        words[word::STATE] = self.shared.address;
        words[word::TICKET] = self.shared.address + (state::TICKETS + 4 * branch) as u64;
        words[word::WORK] = work + work_offset;
        words[word::PRINTS] = prints;
        words[word::REPORT] = self.mailbox.address;
        words[word::RESULT] = self.result_address();
        Ok(())
    }

    /// Gives the device a copy of the launch's words.
    pub fn copy_words(&mut self, stream: &Stream<impl Driver>, launch: &mut Launch) -> Result<()> {
        let address = self.copy.reserve(stream, size_of_val(&launch.words[..]))?;
        let address = address.ok_or_else(|| fault::no_room(launch.label, "its captures; free some arrays"))?;
        launch.words[launch.kernel.words + word::COPY] = address;
        // SAFETY: the buffer has room for the words.
        unsafe { stream.caught_up().upload(address, launch.words) }
    }

    fn result_address(&self) -> u64 {
        self.mailbox.address + 8 * report::WORDS as u64
    }

    /// The buffers that `provide` gives to a launch that does not print, and that may change.
    pub fn buffers(&self) -> [Buffer; 2] {
        [self.work, self.mailbox]
    }

    /// The numbers for the programs of the next launch.
    pub fn numbers(&mut self, programs: usize) -> Range<u64> {
        let first = self.launches + 1;
        self.launches += programs as u64;
        first..self.launches + 1
    }

    fn read(&mut self, stream: &Stream<impl Driver>, address: u64, count: usize) -> Result<&[u64]> {
        self.words.resize(count, 0);
        // SAFETY: the callers stay within the mailbox.
        unsafe { stream.driver.read_mailbox(address, &mut self.words) }.map(|()| &self.words[..])
    }

    /// Marks each word of the next launch's total as missing. No earlier launch still writes there, since the host has
    /// had each total before it went on.
    ///
    /// # Safety
    /// The driver must have a [live mailbox](Driver::HAS_LIVE_MAILBOX).
    pub unsafe fn blank_result(&mut self, kernel: &Kernel) {
        for word in 0..kernel.body.results.len() {
            // SAFETY: the mailbox is the host's memory, and `provide` has made room for the total.
            unsafe { (self.result_address() as *mut u64).add(word).write_volatile(BLANK) };
        }
    }

    /// Watches for a total that was blanked, which arrives some microseconds before the driver knows that its launch is
    /// over. It gives up soon, because the launch may have been skipped, or its total may look blank.
    pub fn result_arrives(&mut self, stream: &Stream<impl Driver>, kernel: &Kernel) -> Result<bool> {
        let start = Instant::now();
        while !kernel.body.results.is_empty() && start.elapsed() < LONGEST_WATCH {
            if !self.result(stream, kernel)?.contains(&BLANK) {
                return Ok(true);
            }
            std::hint::spin_loop();
        }
        Ok(false)
    }

    /// The total of the last launch. The stream must be idle, or the total must have arrived.
    pub fn result(&mut self, stream: &Stream<impl Driver>, kernel: &Kernel) -> Result<&[u64]> {
        self.read(stream, self.result_address(), kernel.body.results.len())
    }

    /// Makes the queue work again after a batch of rounds. If one has ended the loop, this gives the number of launches
    /// before it that could have. The stream must be idle.
    pub fn end_batch(&mut self, stream: &Stream<impl Driver>) -> Result<Option<usize>> {
        // SAFETY: the counters begin the shared memory.
        unsafe { stream.driver.zero(self.shared.address, state::LOOP_BYTES)? };
        let result = self.read(stream, self.result_address(), 2)?;
        Ok((result[0] & 1 == 1).then_some(result[1] as u32 as usize))
    }

    /// The number of a launch whose fault or refusal has not been collected. Those of launches that are still running
    /// may be missed.
    pub fn failed_launch(&mut self, stream: &Stream<impl Driver>) -> Result<Option<u64>> {
        if self.pending.len() == 0 {
            return Ok(None);
        }
        // No launch follows one that was refused, so a fault came before it.
        let faulted = self.read(stream, self.mailbox.address, 1)?[report::LAUNCH];
        Ok(if faulted > 0 { Some(faulted) } else { stream.refusal().map(|refusal| refusal.launch) })
    }

    /// Reports a fault of the pending launches, or an earlier one that cost this thread work. The stream must be idle.
    pub fn collect(&mut self, stream: &Stream<impl Driver>) -> Result<()> {
        let found = self.find_fault(stream)?;
        let own = self.unheard.iter().position(|(thread, _)| *thread == Thread::current());
        let failure = own.map(|position| self.unheard.remove(position).1).or(found);
        failure.map_or(Ok(()), |failure| Err(failure.tell()))
    }

    /// Looks for a fault of the pending launches, and makes the queue work again. The stream must be idle.
    pub fn find_fault(&mut self, stream: &Stream<impl Driver>) -> Result<Option<Arc<Failure>>> {
        let failure = self.failed_launch(stream)?.map(|failed| self.recover(stream, failed)).transpose();
        self.pending.clear();
        failure
    }

    /// Takes the errors that no thread has had.
    pub fn uncollected(&self) -> impl Iterator<Item = Error> {
        self.unheard.iter().filter(|(_, failure)| !failure.is_collected()).map(|(_, failure)| failure.tell())
    }

    /// The error of the fault that the mailbox reports.
    fn reported(&mut self, stream: &Stream<impl Driver>, failed: u64) -> Result<Error> {
        self.read(stream, self.mailbox.address, report::WORDS)?;
        let Names { kernel, label, arrays } = self.pending.names(failed);
        Ok(match (self.words[report::SITE], &self.words[report::DETAILS..]) {
            (report::RACE, details) => {
                race::error(label, kernel, Race::decode(details), &details[Race::WORDS..], None, |id| {
                    arrays[id].as_deref()
                })
            }
            (site, details) => {
                let Site { location, message, words } = &kernel.sites[SiteId::new(site as usize)];
                fault::failed(
                    label,
                    location,
                    &fault::text(message, &details[..*words], |array| arrays[array].as_deref()),
                )
            }
        })
    }

    fn recover(&mut self, stream: &Stream<impl Driver>, failed: u64) -> Result<Arc<Failure>> {
        let refusal = stream.refusal().filter(|refusal| refusal.launch == failed);
        let error = refusal.map_or_else(|| self.reported(stream, failed), |refusal| Ok(refusal.error))?;
        let failure = Arc::new(Failure::new(error));
        stream.forget_refusal();
        self.last_failure = Some(failure.clone());
        let losers = self.pending.mark_damage(failed, &failure);
        self.unheard.extend(losers.into_iter().map(|thread| (thread, failure.clone())));
        // SAFETY: both have these sizes.
        unsafe {
            stream.driver.zero(self.shared.address, state::BYTES).and(stream.driver.zero(self.mailbox.address, 8))?
        };
        stream.synchronise().map(|()| failure)
    }

    /// Prints the messages of the last launch. The stream must be idle.
    pub fn print(&mut self, stream: &Stream<impl Driver>, Launch { label, kernel, .. }: &Launch) -> Result<()> {
        let fetch = |device: u64, count: usize| {
            let mut words = vec![0u64; count];
            let direction = Direction::Download;
            let host = words.as_mut_ptr() as u64;
            let bytes = 8 * count;
            // SAFETY: the callers stay within the device's buffers, and `words` lasts until the copy is done.
            unsafe { stream.driver.transfer(Transfer { direction, device, host, bytes }) }
                .and_then(|()| stream.synchronise())
                .map(|()| words)
        };
        let counter = |offset: usize| -> Result<u64> {
            let value = fetch(self.shared.address + offset as u64, 1)?[0];
            // SAFETY: the counter is a word of the shared memory.
            unsafe { stream.driver.zero(self.shared.address + offset as u64, 8) }.map(|()| value)
        };
        let printed = counter(state::PRINTED)?;
        let dropped = counter(state::DROPPED)?;
        let records = fetch(self.prints.address, (printed as usize).min(PRINT_WORDS + 1))?;
        let mut rest = &records[..];
        while let Some(&site) = rest.split_off_first().filter(|&&site| site != END_OF_PRINTS) {
            let Site { message, words, .. } = &kernel.sites[SiteId::new(site as usize)];
            let line = fault::text(message, rest.split_off(..*words).expect("records are whole"), |_| None);
            fault::print(message, &line);
        }
        if dropped > 0 {
            eprintln!(
                "granum: kernel {label:?} printed over {PRINT_WORDS} words, so {dropped} messages were dropped; print less"
            );
        }
        Ok(())
    }
}
