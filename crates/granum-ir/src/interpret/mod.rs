//! Runs a [`Program`](crate::ir::Program) as a GPU would, one block after another.
//!
//! A thread runs until it needs others. Whatever would be undefined on a GPU, such as a barrier that the threads reach
//! in different places, is a [`Trap`]: legalising promises that no kernel can cause one.
//!
//! A thread that keeps polling for a fault is *paused*, so that the thread that will have the fault gets its turn.

mod code;
mod fenced;
mod memory;
mod race;

pub use code::Code;
pub use memory::Memory;

use crate::ir::{
    Address, AtomicOp, Base, BinaryOp, Expr, Fork, Instruction, Local, Position, Scalar, Source, Strand, Val, Watch,
};
use crate::legalise::layout::{is_fault_flag, report, state, word};
use code::Op;
use fenced::FencedDetector;
use race::Detector;
use std::ops::Range;

/// A mistake of the compiler, not of the kernel.
#[derive(Debug)]
pub struct Trap(pub &'static str);

pub fn run(code: &Code, words: &[u64], blocks: u64, chip_bytes: usize, memory: &mut Memory) -> Result<(), Trap> {
    let slots = vec![0; code.slots * code.threads];
    let next = vec![0; code.threads];
    let has_fences = code.ops.iter().any(|op| matches!(op, Op::Do(Instruction::WatchFence(..))));
    let mut block = Block {
        code,
        words,
        memory,
        number: 0,
        blocks,
        chip: vec![0; chip_bytes],
        slots,
        next,
        polls: vec![0; code.threads],
        detector: (!has_fences).then(Detector::new),
        fenced: has_fences.then(FencedDetector::default),
    };
    for number in 0..blocks {
        block.number = number;
        block.chip.fill(memory::RUBBISH);
        block.next.fill(0);
        block.detector.iter_mut().for_each(|detector| detector.is_interleaved = false);
        block.run()?;
    }
    Ok(())
}

/// Why a thread has stopped running.
#[derive(PartialEq)]
enum Halt {
    /// It has ended, or needs others.
    Waiting,
    Paused,
}

struct Block<'a> {
    code: &'a Code,
    words: &'a [u64],
    memory: &'a mut Memory,
    number: u64,
    blocks: u64,
    chip: Vec<u8>,
    /// The registers and locals of all threads.
    slots: Vec<u64>,
    /// The operation at which each thread stands.
    next: Vec<usize>,
    /// How often each thread has polled since the block's last barrier, or since its last pause.
    polls: Vec<usize>,
    /// One of these two is at work, until the first race.
    detector: Option<Detector>,
    fenced: Option<FencedDetector>,
}

impl Block<'_> {
    fn run(&mut self) -> Result<(), Trap> {
        let threads = self.code.threads;
        let mut thread = 0;
        loop {
            // A group runs on to the next barrier before the threads after it start, so that missing barriers show.
            let mut has_paused = false;
            while thread < threads {
                has_paused |= self.advance(thread)? == Halt::Paused;
                thread = match self.group(thread) {
                    Some(group) if thread + 1 == group.end && self.agree(group.clone()) => self.exchange(group),
                    _ => thread + 1,
                };
            }
            if has_paused {
                thread = 0;
                continue;
            }
            self.polls.fill(0);
            if !self.agree(0..threads) || self.group(0).is_some() {
                return Err(Trap("threads wait for each other in different places"));
            } else if self.next[0] == self.code.ops.len() {
                return Ok(());
            }
            thread = self.exchange(0..threads);
        }
    }

    fn agree(&self, threads: Range<usize>) -> bool {
        self.next[threads.clone()].iter().all(|&next| next == self.next[threads.start])
    }

    /// The group that a thread waits for, unless it waits for the block or has ended.
    fn group(&self, thread: usize) -> Option<Range<usize>> {
        use Instruction::*;
        let Op::Do(GroupBarrier { width } | GroupVote { width, .. } | Shuffle { width, .. }) =
            self.code.ops.get(self.next[thread])?
        else {
            return None;
        };
        let first = thread / width * width;
        Some(first..self.code.threads.min(first + width))
    }

    /// Runs the instruction at which these threads have met, and returns the first of them.
    fn exchange(&mut self, threads: Range<usize>) -> usize {
        match self.code.ops[self.next[threads.start]] {
            Op::Do(Instruction::Vote { any, condition } | Instruction::GroupVote { any, condition, .. }) => {
                let holds = threads.clone().any(|thread| self.read(thread, condition) != 0);
                threads.clone().for_each(|thread| self.write(thread, any, holds.into()));
            }
            Op::Do(Instruction::Shuffle { to, value, from, .. }) => {
                for thread in threads.clone() {
                    let source = threads.clone().nth(self.read(thread, from) as usize);
                    self.write(thread, to, source.map_or(to.ty.mask() / 3, |source| self.read(source, value)));
                }
            }
            _ => {}
        }
        self.next[threads.clone()].iter_mut().for_each(|next| *next += 1);
        threads.start
    }

    #[inline(always)]
    fn read(&self, thread: usize, value: Val) -> u64 {
        match value.source {
            Source::Register(register) => self.slots[thread * self.code.slots + register.index()],
            Source::Const(bits) => bits,
            Source::Word(word) => self.words[word] & value.ty.mask(),
            Source::Position(Position::Thread) => thread as u64,
            Source::Position(Position::Block) => self.number,
            Source::Position(_) => self.blocks,
        }
    }

    #[inline(always)]
    fn write(&mut self, thread: usize, to: Val, bits: u64) {
        if let Source::Register(register) = to.source {
            self.slots[thread * self.code.slots + register.index()] = bits;
        }
    }

    fn local(&mut self, thread: usize, local: Local, at: Val) -> Result<&mut u64, Trap> {
        let at = self.read(thread, at) as usize;
        let first = thread * self.code.slots + self.code.locals[local.id];
        self.slots[first..first + local.len].get_mut(at).ok_or(Trap("an access outside a local"))
    }

    fn address(&self, thread: usize, at: Address) -> u64 {
        let offset = self.read(thread, at.offset);
        if let Base::Word(word) = at.base { self.words[word].wrapping_add(offset) } else { offset }
    }

    /// The place of each scalar of a wide load or store.
    fn places(
        &self,
        thread: usize,
        at: Address,
        values: &[Val],
    ) -> Result<impl Iterator<Item = Address> + use<>, Trap> {
        let size = values[0].ty.bytes() as u64;
        if !self.address(thread, at).is_multiple_of(size * values.len() as u64) {
            return Err(Trap("a misaligned wide access"));
        }
        let first = self.read(thread, at.offset);
        Ok((0..).map(move |k| Address { offset: Val::bits(at.offset.ty, first.wrapping_add(k * size)), ..at }))
    }

    /// Replaces a scalar in memory, and returns what was there.
    fn update(&mut self, thread: usize, at: Address, ty: Scalar, new: impl FnOnce(u64) -> u64) -> Result<u64, Trap> {
        let len = ty.bytes();
        let address = self.address(thread, at);
        let bytes = match at.base {
            _ if !address.is_multiple_of(len as u64) => return Err(Trap("a misaligned access")),
            Base::Word(_) => self.memory.bytes(address, len)?,
            Base::Chip => {
                self.chip.get_mut(address as usize..address as usize + len).ok_or(Trap("an access off the chip"))?
            }
        };
        let old = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        bytes.iter_mut().zip(new(old).to_le_bytes()).for_each(|(byte, new)| *byte = new);
        // Memory from another library may have any byte for `true`.
        Ok(if ty == Scalar::Bool { (old != 0).into() } else { old })
    }

    fn advance(&mut self, thread: usize) -> Result<Halt, Trap> {
        let code = self.code;
        let mut next = self.next[thread];
        let state = Base::Word(code.kernel_words + word::STATE);
        let mut polls = std::mem::take(&mut self.polls[thread]);
        while let Some(op) = code.ops.get(next) {
            if polls > 1 {
                self.next[thread] = next;
                self.detector.iter_mut().for_each(|detector| detector.is_interleaved = true);
                return Ok(Halt::Paused);
            }
            let mut after = next + 1;
            match *op {
                Op::Let(to, Expr::Get(local, at)) => {
                    let bits = *self.local(thread, local, at)?;
                    self.write(thread, to, bits);
                }
                Op::Let(to, ref expr) => {
                    let read = |value| Some(self.read(thread, value));
                    if !expr.is_defined(read) {
                        return Err(Trap("an operation on operands for which it is not defined"));
                    }
                    let bits = expr.evaluate(to.ty, read);
                    self.write(thread, to, bits.unwrap_or_default());
                }
                Op::Set(local, at, value) => *self.local(thread, local, at)? = self.read(thread, value),
                Op::Unless(condition, to) => after = if self.read(thread, condition) == 0 { to } else { after },
                Op::Jump(to) => after = to,
                Op::Enter(counter, count, end) => {
                    self.write(thread, counter, 0);
                    after = if self.read(thread, count) == 0 { end } else { after };
                }
                Op::Next(counter, count, top) => {
                    let trip = self.read(thread, counter) + 1;
                    if trip < self.read(thread, count) {
                        self.write(thread, counter, trip);
                        after = top;
                    }
                }
                Op::Do(Instruction::Load { to, from, volatile }) => {
                    polls += usize::from(volatile && is_fault_flag(code.kernel_words, from));
                    let bits = self.update(thread, from, to.ty, |old| old)?;
                    self.write(thread, to, bits);
                }
                Op::Do(Instruction::Store { to, value }) => {
                    let bits = self.read(thread, value);
                    self.update(thread, to, value.ty, |_| bits)?;
                }
                Op::Do(Instruction::WideLoad { ref to, from }) => {
                    for (&to, place) in to.iter().zip(self.places(thread, from, to)?) {
                        let bits = self.update(thread, place, to.ty, |old| old)?;
                        self.write(thread, to, bits);
                    }
                }
                Op::Do(Instruction::WideStore { to, ref values }) => {
                    for (&value, place) in values.iter().zip(self.places(thread, to, values)?) {
                        let bits = self.read(thread, value);
                        self.update(thread, place, value.ty, |_| bits)?;
                    }
                }
                Op::Do(Instruction::Atomic { old, op, at, value }) => {
                    let bits = self.atomic(thread, op, at, value)?;
                    // Waiting for a lock counts as polling, because a paused thread may hold it.
                    polls += usize::from(at.base == state && matches!(op, AtomicOp::CompareExchange(_)) && bits != 0);
                    self.write(thread, old, bits);
                }
                Op::Do(Instruction::Watch(ref watch)) => self.watch(thread, watch)?,
                Op::Do(Instruction::WatchFence(fence, ref strand)) => {
                    let strand = self.strand(thread, strand);
                    self.fenced.iter_mut().for_each(|detector| detector.pass(fence, strand));
                }
                // No two threads are ever here together.
                Op::Do(Instruction::Combine { to, value, .. }) => self.write(thread, to, self.read(thread, value)),
                Op::Do(Instruction::Fence) => {}
                Op::Do(Instruction::Pseudo(_)) => return Err(Trap("a pseudo-instruction")),
                Op::Do(_) => break,
            }
            next = after;
        }
        self.next[thread] = next;
        self.polls[thread] = polls;
        Ok(Halt::Waiting)
    }

    fn strand(&self, thread: usize, strand: &Strand<Val>) -> Strand<u32> {
        let read = |value| self.read(thread, value) as u32;
        strand.map(|fork| Fork { split: read(fork.split), branch: read(fork.branch) })
    }

    /// A race is reported as a fault is, unless one came first. The threads run on.
    fn watch(&mut self, thread: usize, watch: &Watch) -> Result<(), Trap> {
        let strand = self.strand(thread, &watch.strand);
        let scalar = self.read(thread, watch.scalar);
        let repeats = watch.repeats.is_some_and(|repeats| self.read(thread, repeats) != 0);
        let outcome = match (&mut self.detector, &mut self.fenced) {
            (Some(detector), _) => detector.observe(watch, scalar, strand, repeats),
            (_, Some(detector)) => detector.observe(watch, scalar, strand, repeats),
            (None, None) => Ok(()),
        };
        let Err(race) = outcome else { return Ok(()) };
        self.detector = None;
        self.fenced = None;
        let first = self.code.kernel_words;
        let launch = self.words[self.code.kernel_words + word::LAUNCH];
        let at = |word, offset| Address { base: Base::Word(first + word), offset: Val::size(offset) };
        if self.update(thread, at(word::STATE, state::FAILED), Scalar::U32, |_| 1)? == 0 {
            let index: Vec<_> = watch.index.iter().map(|&value| self.read(thread, value)).collect();
            let details = (report::DETAILS..).zip(race.encode().into_iter().chain(index));
            for (position, value) in [(report::LAUNCH, launch), (report::SITE, report::RACE)].into_iter().chain(details)
            {
                self.update(thread, at(word::REPORT, 8 * position), Scalar::U64, |_| value)?;
            }
        }
        Ok(())
    }

    fn atomic(&mut self, thread: usize, op: AtomicOp, at: Address, value: Val) -> Result<u64, Trap> {
        let ty = value.ty;
        let bits = self.read(thread, value);
        let expected =
            if let AtomicOp::CompareExchange(expected) = op { Some(self.read(thread, expected)) } else { None };
        self.update(thread, at, ty, |old| match op.arithmetic() {
            Some(op) => BinaryOp::apply(op, ty, old, bits),
            None if expected.is_some_and(|expected| expected != old) => old,
            None => bits,
        })
    }
}
