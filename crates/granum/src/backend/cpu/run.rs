//! Runs the blocks of a launch, and joins their values.

use super::call::Call;
use super::pool::{Pool, first_block};
use super::routines::Compiled;
use super::worker::Worker;
use super::{Part, blocks::Blocks, fiber};
use crate::backend::{Joining, Launch, fault, sweep, unwind};
use crate::error::{Error, Result};
use crate::sync::{lock, spin_until};
use granum_ir::ir::Scalar;
use granum_ir::vectorise::frame::{LOCK_COUNT, STRIPES, Task};
use granum_ir::vectorise::machine::MAX_LANES;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::*};
use std::sync::{Mutex, RwLock};

/// A thread looks for the faults of others at least once in this many statements, which take some milliseconds.
const PIECE_WORK: u64 = 1 << 24;
/// However much work an index is guessed to have, pieces grow to this many.
const LEAST_PIECE: u64 = 64;

/// Cuts a range that is longer than `most`. The first pieces double from one vector, because
/// the work of an index is only a guess. So a thread goes on after a fault for no longer than it had run before.
fn pieces(mut rest: Range<u64>, least: u64, most: u64) -> impl Iterator<Item = Range<u64>> {
    let first = rest.start;
    let is_cut = rest.end - first > most;
    std::iter::from_fn(move || {
        let start = rest.start;
        rest.start =
            if is_cut { start.saturating_add((start - first).clamp(least, most)).min(rest.end) } else { rest.end };
        (start < rest.start).then_some(start..rest.start)
    })
}

/// The block that a thread takes in place of this one when it [sweeps](sweep) backwards. It cuts its share into a few
/// runs, and goes forwards within each, as the processor's prefetchers expect.
fn mirrored(block: u64, blocks: u64, threads: usize) -> u64 {
    const RUNS: u64 = 8;
    let owner = ((u128::from(block + 1) * threads as u128 - 1) / u128::from(blocks)) as usize;
    let first = first_block(owner, blocks, threads);
    let share = first_block(owner + 1, blocks, threads) - first;
    let run = share.div_ceil(RUNS);
    let position = block - first;
    first + share.saturating_sub((position / run + 1) * run) + position % run
}

/// Drops the news that another thread has had a fault, which that thread reports.
fn own_fault(outcome: Result<(), Option<Error>>) -> Result<()> {
    outcome.err().flatten().map_or(Ok(()), Err)
}

pub(super) struct Run<'a> {
    launch: &'a Launch<'a>,
    /// `None` for the native copy.
    compiled: Option<&'a Compiled>,
    blocks: Blocks<'a>,
    team_size: usize,
    /// A reduction keeps a value for each block here. A scan keeps two for each thread, then the total so far,
    /// then one for each bit of the number of blocks.
    values: *mut u8,
    value_bytes: usize,
    /// Those with which a routine guards elements.
    locks: *mut u8,
    /// Guards each stripe of the arrays of which the threads have private copies.
    originals: [RwLock<()>; STRIPES],
    threads: usize,
    has_failed: AtomicBool,
    error: Mutex<Option<Error>>,
    /// The next block of a scan that no thread has taken, and the next whose turn it is to use the total.
    ticket: AtomicU64,
    turn: AtomicU64,
}

/// What one thread runs the parts of a launch with.
enum Runner<'a> {
    Native(&'a Worker),
    Generated(Call<'a>),
}

// SAFETY: a job may be shared, and each of the values belongs to one thread at a time.
unsafe impl Sync for Run<'_> {}

impl<'a> Run<'a> {
    #[inline]
    pub fn new(launch: &'a Launch<'a>, compiled: Option<&'a Compiled>, blocks: Blocks<'a>, team_size: usize) -> Self {
        let value_bytes = launch.job.total().map_or(0, |total| total.layout().size());
        Run {
            launch,
            compiled,
            blocks,
            team_size,
            values: std::ptr::null_mut(),
            value_bytes,
            locks: std::ptr::null_mut(),
            originals: Default::default(),
            threads: 1,
            has_failed: AtomicBool::new(false),
            error: Mutex::new(None),
            ticket: AtomicU64::new(0),
            turn: AtomicU64::new(0),
        }
    }

    /// # Safety
    /// The launch must be as [`Job::run`](crate::backend::Job::run) needs.
    pub unsafe fn on(&mut self, pool: &Pool, threads: usize) -> Result<()> {
        let Launch { label, plan, kernel, job, .. } = *self.launch;
        self.threads = threads;
        Worker::with(|worker| {
            if let Some(total) = job.total() {
                let bits = (u64::BITS - self.blocks.count.leading_zeros()) as usize;
                let count = 1 + if kernel.output.is_some() { 2 * threads + bits } else { self.blocks.count as usize };
                let values = worker.values(count * self.value_bytes, total.layout().align());
                self.values = values.ok_or_else(|| fault::no_room(label, "its partial results"))?;
                // SAFETY: there is room for this value.
                unwind::catch(label, || unsafe { total.set_identity(self.total()) })?;
            }
            if self.compiled.is_some() && kernel.analysis.may_lock && threads > 1 {
                self.locks = worker.locks(LOCK_COUNT).ok_or_else(|| fault::no_room(label, "its locks"))?;
            }
            match pool.hire(threads, self.blocks.count) {
                None => self.take_part(worker, 0, true, 0..self.blocks.count),
                Some(crew) => {
                    // In a kernel's first launch each thread does its own share. That is when it allocates what it
                    // needs, and when the pages of a new array are first touched.
                    let is_first =
                        plan.warm_threads.load(Relaxed) != threads || plan.warm_team.load(Relaxed) < self.team_size;
                    if is_first {
                        plan.warm_threads.store(threads, Relaxed);
                        plan.warm_team.store(self.team_size, Relaxed);
                    }
                    let run = &*self;
                    let is_backwards = sweep::goes_backwards(self.launch, true);
                    let order = |block| if is_backwards { mirrored(block, run.blocks.count, threads) } else { block };
                    let steals = !is_first || self.launch.domain.chunk.is_some();
                    let share =
                        |worker: &Worker, me| run.take_part(worker, me, false, crew.blocks(me, steals).map(order));
                    crew.run(is_first, || share(worker, 0), &|me| Worker::with(|worker| share(worker, me)));
                }
            }
            if *self.has_failed.get_mut()
                && let Some(error) = lock(&self.error).take()
            {
                return Err(error);
            }
            // SAFETY: every block has run, and the other threads are done.
            job.total().map_or(Ok(()), |total| unwind::catch(label, || unsafe { self.finish(total) }))
        })
    }

    fn value(&self, number: usize) -> *mut u8 {
        self.values.wrapping_add(number * self.value_bytes)
    }

    fn total(&self) -> *mut u8 {
        self.value(if self.launch.kernel.output.is_some() { 2 * self.threads } else { self.blocks.count as usize })
    }

    unsafe fn finish(&self, joining: &dyn Joining) {
        // SAFETY: the total has been set, and so has the value of each block of a reduction.
        unsafe {
            if self.launch.kernel.output.is_none() {
                (0..self.blocks.count).for_each(|block| joining.join(self.total(), self.value(block as usize)));
            }
            joining.finish(self.total());
        }
    }

    fn take_part(&self, worker: &Worker, me: usize, is_alone: bool, blocks: impl Iterator<Item = u64>) {
        let joining = self.launch.job.total();
        worker.begin(self.launch, is_alone, &self.has_failed);
        let outcome = unwind::catch(self.launch.label, || {
            let runner = &self.runner(worker)?;
            self.open_copies(runner, me)?;
            match joining {
                Some(joining) if self.launch.kernel.output.is_some() => self.scan(runner, me, joining)?,
                _ => blocks.take_while(|_| !self.has_failed.load(Relaxed)).try_for_each(|block| {
                    let value = self.value(block as usize);
                    // SAFETY: each block has a value, and is taken once.
                    joining.inspect(|joining| unsafe { joining.set_identity(value) });
                    self.block(runner, block, value, false)
                })?,
            }
            self.merge_copies(runner, me)
        });
        if let Err(error) = outcome.flatten() {
            // In this order, a thread that the flag stops cannot put its own error first.
            lock(&self.error).get_or_insert(error);
            self.has_failed.store(true, Release);
        }
    }

    #[inline(always)]
    fn runner<'w>(&'w self, worker: &'w Worker) -> Result<Runner<'w>> {
        let Some(compiled) = self.compiled else { return Ok(Runner::Native(worker)) };
        Call::new(self.launch, compiled, worker, &self.has_failed, self.locks).map(Runner::Generated)
    }

    fn open_copies(&self, runner: &Runner, me: usize) -> Result<()> {
        let Runner::Generated(call) = runner else { return Ok(()) };
        self.stripes(call, me).try_for_each(|stripe| {
            let _reading = self.originals[stripe].read();
            // SAFETY: the copies are this thread's own, and no thread is merging the stripe.
            own_fault(unsafe { call.on_stripe(Task::OpenCopies, stripe) })
        })
    }

    /// Each thread begins at another, so that few have to wait.
    fn stripes(&self, call: &Call, me: usize) -> impl Iterator<Item = usize> + use<> {
        let stripes = if call.has_copies() { STRIPES } else { 0 };
        let threads = self.threads;
        (0..stripes).map(move |step| (me * STRIPES / threads + step) % STRIPES)
    }

    fn merge_copies(&self, runner: &Runner, me: usize) -> Result<()> {
        match runner {
            Runner::Native(worker) => worker.merge_copies(),
            Runner::Generated(call) => {
                for stripe in self.stripes(call, me) {
                    let _writing = self.originals[stripe].write();
                    // SAFETY: the copies are open, and threads reach their targets only here.
                    own_fault(unsafe { call.on_stripe(Task::MergeCopies, stripe) })?;
                }
            }
        }
        Ok(())
    }

    fn block(&self, runner: &Runner, block: u64, total: *mut u8, emits: bool) -> Result<()> {
        let first_fastest = self.launch.domain.first_fastest == Some(true);
        let least = if self.launch.kernel.is_team { 1 } else { MAX_LANES as u64 };
        let most = self.longest_piece();
        let outcome = self.blocks.boxes(block, |lower, extents, positions| {
            pieces(positions, least, most).try_for_each(|positions| {
                if self.has_failed.load(Relaxed) {
                    return Err(None);
                }
                self.part(runner, Part { lower, extents, positions, first_fastest, total, emits, member: None })
            })
        });
        own_fault(outcome)
    }

    fn longest_piece(&self) -> u64 {
        let (kernel, _) = self.launch.kernel.leader(self.launch.words);
        let index_work = kernel.analysis.cost.saturating_mul(self.team_size as u64);
        // The blocks that threads share in a scan are short already.
        if kernel.output.is_some() { u64::MAX } else { PIECE_WORK.unbounded_shr(index_work.ilog2()).max(LEAST_PIECE) }
    }

    /// The error is `None` if the fault is another thread's.
    fn part(&self, runner: &Runner, part: Part) -> Result<(), Option<Error>> {
        let worker = match runner {
            Runner::Native(worker) => worker,
            // SAFETY: the caller of `on` vouches for the launch, and that of `block` for the total.
            Runner::Generated(call) => return unsafe { call.run(&part) },
        };
        // SAFETY: the caller of `on` vouches for the launch, and that of `block` for the total.
        let run = |member| unsafe { self.launch.job.run(&Part { member, ..part.clone() }) };
        if self.team_size > 1 {
            return fiber::run(worker, self.launch, self.team_size, &|member| run(Some(member))).map_err(Some);
        }
        run(None);
        Ok(())
    }

    /// Joins the value of a block to the total of a scan. An `f32` would be rounded thousands of times, so its blocks
    /// are joined as a tree: for each bit `k` that is set in the number of blocks so far, one value holds 2^k of them.
    ///
    /// # Safety
    /// It must be the block's turn, and `own` must be a value.
    unsafe fn extend_total(&self, joining: &dyn Joining, block: u64, own: *const u8) {
        let subtree = |bit: u32| self.value(2 * self.threads + 1 + bit as usize);
        // SAFETY: the values are this thread's during its turn, and those of the bits of `block` have been set.
        unsafe {
            if !self.launch.kernel.body.results.iter().any(|result| result.ty == Scalar::F32) {
                return joining.join(self.total(), own);
            }
            let new_bit = block.trailing_ones();
            joining.set_identity(subtree(new_bit));
            (0..new_bit).rev().for_each(|bit| joining.join(subtree(new_bit), subtree(bit)));
            joining.join(subtree(new_bit), own);
            joining.set_identity(self.total());
            for bit in (new_bit..=(block + 1).ilog2()).rev().filter(|bit| (block + 1) >> bit & 1 == 1) {
                joining.join(self.total(), subtree(bit));
            }
        }
    }

    /// One pass over memory: a thread joins a block's values, waits for the total before it, and goes over the block
    /// again while it is in the cache. Blocks are taken in order, so the one that is waited for is always running.
    fn scan(&self, runner: &Runner, me: usize, joining: &dyn Joining) -> Result<()> {
        let own = self.value(2 * me);
        let before = self.value(2 * me + 1);
        loop {
            let block = self.ticket.fetch_add(1, Relaxed);
            if block >= self.blocks.count {
                return Ok(());
            } else if block + 1 < self.blocks.count {
                // SAFETY: the value is this thread's.
                unsafe { joining.set_identity(own) };
                self.block(runner, block, own, false)?;
            }
            while !spin_until(|| self.turn.load(Acquire) == block || self.has_failed.load(Relaxed)) {
                std::thread::yield_now();
            }
            if self.has_failed.load(Relaxed) {
                return Ok(());
            } else if block + 1 == self.blocks.count {
                return self.block(runner, block, self.total(), true);
            }
            // SAFETY: the total is this thread's until it passes the turn on.
            unsafe {
                before.copy_from_nonoverlapping(self.total(), self.value_bytes);
                self.extend_total(joining, block, own);
            }
            self.turn.store(block + 1, Release);
            self.block(runner, block, before, true)?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{first_block, mirrored};

    #[test]
    fn going_backwards_keeps_each_share_whole() {
        for (blocks, threads) in (2..150).flat_map(|blocks| (2..=blocks.min(9)).map(move |threads| (blocks, threads))) {
            for thread in 0..threads as usize {
                let [first, end] = [thread, thread + 1].map(|thread| first_block(thread, blocks, threads as usize));
                let mut taken: Vec<_> = (first..end).map(|block| mirrored(block, blocks, threads as usize)).collect();
                assert!(taken.len() == 1 || taken[0] > taken[taken.len() - 1]);
                taken.sort_unstable();
                assert_eq!(taken, Vec::from_iter(first..end));
            }
        }
    }
}
