//! Ends a launch soon after its first fault.
//!
//! The thread that faults stops by itself. The others *poll*: they read the queue's record of the fault, and stop as
//! if they had faulted too. A thread polls when it starts, and now and then in each loop that may be long. A program
//! that has no way to fault has no polls.

use super::layout::{state, word};
use super::{DEAD, Legaliser, position};
use crate::ir::{Effect, Func, Instruction, Position, Reduction, Scalar, Stmt, Val, walk_deep};
use crate::prove::SHORT;

/// A loop of at most this many trips is over before a poll would matter.
const FEW_TRIPS: u64 = 1024;

/// The trips of a loop from one poll to the next: a power of two. A poll waits for the device's memory.
#[derive(Clone, Copy)]
pub(super) struct Period(u64);

impl Period {
    const INNER_LOOP: Period = Period(4096);
    const OUTER_LOOP: Period = Period(256);
    /// For the loop in which a block takes its parts of a launch.
    pub const LAUNCH: Period = Period(64);

    /// For a loop whose length nothing bounds.
    pub fn of_unbounded(body: &[Stmt<Effect>]) -> Period {
        if has_long_loop(body) { Period::OUTER_LOOP } else { Period::INNER_LOOP }
    }

    /// For a loop with a counter of type `counter`, over a box whose extents are the kernel's operands `counts`.
    ///
    /// An innermost loop that is proved to be short has no polls, so that compilers still unroll it.
    pub fn of_counted(counter: Scalar, counts: &[Val], body: &[Stmt<Effect>]) -> Option<Period> {
        let is_short = counter == Scalar::U32 || is_constant_up_to(counts, SHORT);
        let may_last = !is_short || (has_long_loop(body) && !is_constant_up_to(counts, FEW_TRIPS));
        may_last.then(|| Period::of_unbounded(body))
    }
}

fn is_constant_up_to(counts: &[Val], most: u64) -> bool {
    let trips = counts.iter().try_fold(1u64, |trips, count| trips.checked_mul(count.constant()?));
    trips.is_some_and(|trips| trips <= most)
}

fn has_long_loop(body: &[Stmt<Effect>]) -> bool {
    let mut found = false;
    walk_deep(body, &mut |stmt| {
        found |= match stmt {
            Stmt::Loop(_) => true,
            Stmt::For(_, count, _) => !is_constant_up_to(&[*count], FEW_TRIPS),
            Stmt::Do(Effect::Nested(nested)) => !is_constant_up_to(&nested.counts, FEW_TRIPS),
            _ => false,
        }
    });
    found
}

impl Legaliser<'_> {
    fn has_failed_by_now(&self) -> Val {
        let failed = self.load(Scalar::U32, self.fixed(word::STATE, state::FAILED), true);
        self.b.not(self.b.is(failed, 0))
    }

    /// Ends the thread, with all its lanes, if the condition holds in one of them.
    fn stop_if(&mut self, has_failed: Val) {
        let has_failed = if self.lanes_apart { has_failed } else { self.group_vote(has_failed, self.variant.lanes) };
        self.faults += 1;
        self.b.when(has_failed, || self.suspend(DEAD));
    }

    /// Ends a thread that starts after a fault of its own launch. It reuses the value that every program loads first.
    pub(super) fn poll_at_start(&mut self) {
        if self.polls {
            self.stop_if(self.had_failed_at_start);
        }
    }

    /// Whether a poll is due. The first is in the last trip of a period, so most loops never have one.
    fn is_due(&self, trip: Val, Period(trips): Period) -> Val {
        let last = trip.like((trips - 1).into());
        self.b.eq(self.b.and(trip, last), last)
    }

    /// Ends the thread if a poll is due in this trip, and finds a fault.
    pub(super) fn poll(&mut self, trip: Val, period: Option<Period>) {
        if let Some(period) = period.filter(|_| self.polls) {
            self.b.when(self.is_due(trip, period), || self.stop_if(self.has_failed_by_now()));
        }
    }

    /// Prepares the polls of a loop that has no counter. The result emits that of one trip.
    pub(super) fn poller(&self, period: Option<Period>) -> impl Fn(&mut Legaliser) + use<> {
        let trips = period.filter(|_| self.polls).map(|_| self.b.variable(Val::u32(0)));
        move |l| {
            if let Some(trips) = trips {
                let trip = l.b.get(trips);
                l.b.set(trips, l.b.add(trip, Val::u32(1)));
                l.poll(trip, period);
            }
        }
    }

    /// A loop that each group of `width` threads leaves together after a fault. They must agree on `trips`. A group
    /// is a warp or the whole block.
    pub(super) fn count_until_fault(&mut self, trips: Val, width: usize, body: impl FnOnce(&mut Self, Val)) {
        let b = self.b;
        let zero = trips.like(0);
        if !self.polls {
            return self.share_rolled(zero, trips, trips.like(1), body);
        }
        // One loop with a barrier in only some of its trips would crash PoCL's compiler.
        let period = trips.like(Period::LAUNCH.0.into());
        b.block(|stopped| {
            self.share_rolled(zero, trips, period, |l, first| {
                let own = b.min(period, b.sub(trips, first));
                l.share_rolled(zero, own, trips.like(1), |l, trip| body(l, b.add(first, trip)));
                let has_failed = l.has_failed_by_now();
                let is_block = width == l.variant.threads();
                b.leave_if(if is_block { l.vote(has_failed) } else { l.group_vote(has_failed, width) }, stopped);
            });
        });
    }

    /// As [`Self::share`], for the rounds in which a group of `width` threads scans its segment.
    pub(super) fn share_until_fault(
        &mut self,
        first: Val,
        end: Val,
        step: Val,
        width: usize,
        body: impl FnOnce(&mut Self, Val),
    ) {
        if self.polls && self.variant.is_long {
            let (trips, nth) = self.steps(first, end, step);
            self.count_until_fault(trips, width, |l, trip| body(l, nth(trip)));
        } else {
            self.share(first, end, step, body);
        }
    }

    /// A scan by one block, in one pass. Its range is far too long to finish, so it is most likely a mistake that the
    /// output kernel will soon run into. In two passes that kernel would never start.
    pub(super) fn endless_scan(&mut self, reduction: &Reduction, output: &Func) {
        let b = self.b;
        let threads = self.variant.threads();
        let thread = b.cast(position(Position::Thread), Scalar::U64);
        let running = self.accumulator(reduction);
        self.share_until_fault(Val::size(0), self.word(word::EXTENT), Val::size(threads), threads, |l, first| {
            let offset = b.add(first, thread);
            let value = l.scan_input(reduction, offset);
            b.effect(Instruction::Barrier);
            let round = l.block_scan(reduction, &value, 1);
            let before = l.read(&running);
            l.scan_output(reduction, output, offset, &before, &round.prefix);
            l.join(reduction, &running, &before, &round.total);
        });
        self.deliver(&self.read(&running));
    }
}
