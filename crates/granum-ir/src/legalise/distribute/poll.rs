//! Ends a launch soon after its first fault.
//!
//! The thread that faults stops by itself. The others *poll*: they read the queue's record of the fault, and stop as
//! if they had faulted too. Every thread does so when it starts, which is also how later launches are skipped. A
//! program that has a way to fault also polls now and then in each loop that may be long.

use super::{DEAD, Distributor, position};
use crate::ir::{Effect, Func, Instruction, Position, Reduction, Scalar, Stmt, Val, walk_deep};
use crate::legalise::layout::{state, word};
use crate::prove::SHORT;

/// A loop of at most this many trips is over before a poll would matter.
const FEW_TRIPS: u64 = 1024;
/// A thread of a GPU gets through this many trips of a simple loop in a fraction of a second.
const UNPOLLED_TRIPS: u64 = 1 << 20;

/// The trips of a loop from one poll to the next: a power of two. A poll waits for the device's memory.
#[derive(Clone, Copy)]
pub(super) struct Period(u64);

impl Period {
    const INNER_LOOP: Period = Period(4096);
    const OUTER_LOOP: Period = Period(256);
    /// For the loop in which a block takes its parts of a launch.
    pub const LAUNCH: Period = Period(64);
}

fn is_constant_up_to(counts: &[Val], most: u64) -> bool {
    let trips = counts.iter().try_fold(1u64, |trips, count| trips.checked_mul(count.constant()?));
    trips.is_some_and(|trips| trips <= most)
}

impl Distributor<'_> {
    /// Whether a loop with a counter of this type, over a box whose extents are `counts`, has under 2^31 trips.
    fn is_short(counter: Scalar, counts: &[Val]) -> bool {
        counter == Scalar::U32 || is_constant_up_to(counts, SHORT)
    }

    /// Whether the body has a loop of more than a few trips that `is_wanted`, given whether it is short.
    fn has_inner_loop(&self, body: &[Stmt<Effect>], is_wanted: impl Fn(bool) -> bool) -> bool {
        let counted = |name: Val, counts: &[Val]| {
            !is_constant_up_to(counts, FEW_TRIPS) && is_wanted(Self::is_short(self.loop_type(name), counts))
        };
        let mut found = false;
        walk_deep(body, &mut |stmt| {
            found |= match stmt {
                Stmt::Loop(_) => is_wanted(false),
                Stmt::For(counter, count, _) => counted(*counter, &[*count]),
                Stmt::Do(Effect::Nested(nested)) => counted(nested.body.parameters[0], &nested.counts),
                _ => false,
            }
        });
        found
    }

    /// For a loop whose length nothing bounds.
    pub(super) fn period_of_unbounded(&self, body: &[Stmt<Effect>]) -> Period {
        if self.has_inner_loop(body, |_| true) { Period::OUTER_LOOP } else { Period::INNER_LOOP }
    }

    /// For a loop with a counter of this type, over a box whose extents are the kernel's operands `counts`.
    ///
    /// A loop that is proved to be short has no polls, so that compilers still unroll it. But two of them, one within
    /// the other, can last for ever, and then the outer one polls.
    pub(super) fn period_of_counted(&self, counter: Scalar, counts: &[Val], body: &[Stmt<Effect>]) -> Option<Period> {
        let multiplies = || !is_constant_up_to(counts, FEW_TRIPS) && self.has_inner_loop(body, |is_short| is_short);
        (!Self::is_short(counter, counts) || multiplies()).then(|| self.period_of_unbounded(body))
    }

    pub(super) fn has_failed_by_now(&self) -> Val {
        let failed = self.b.load(Scalar::U32, self.host.fixed(word::STATE, state::FAILED), true);
        self.b.not(self.b.is(failed, 0))
    }

    /// Leaves the program if a fault came before this thread's start. Threads that will wait for each other may see a
    /// fault of their own launch at different times, so they vote.
    pub(super) fn leave_if_failed(&self, has_barriers: bool) {
        let failed = self.b.load(Scalar::U32, self.host.fixed(word::STATE, state::FAILED), false);
        let has_failed = self.b.not(self.b.is(failed, 0));
        let is_alone = !self.kernel.is_team && self.kernel.reduction.is_none();
        let leaves = match has_barriers {
            _ if !self.polls => has_failed,
            true => self.b.vote(has_failed),
            false if is_alone => has_failed,
            false => self.b.group_vote(has_failed, self.warp),
        };
        self.b.leave_if(leaves, self.catch);
    }

    /// Whether a poll is due. The first is in the last trip of a period, so most loops never have one.
    fn is_due(&self, trip: Val, period: Option<Period>) -> Val {
        let Some(Period(trips)) = period.filter(|_| self.polls) else { return Val::FALSE };
        let last = Val::u32(trips as usize - 1);
        self.b.eq(self.b.and(self.b.cast(trip, Scalar::U32), last), last)
    }

    /// How many trips of a loop may run in its quick form, which has no polls because one would cost as much as a load.
    pub(super) fn most_unpolled_trips(&self, period: Option<Period>) -> u64 {
        match period.filter(|_| self.polls) {
            None => SHORT,
            Some(_) if self.watcher.is_some() => FEW_TRIPS,
            Some(_) => UNPOLLED_TRIPS,
        }
    }

    /// Ends the thread, with all its lanes, if a poll is due in this trip and finds a fault.
    pub(super) fn poll(&mut self, trip: Val, period: Option<Period>) {
        self.b.when(self.is_due(trip, period), || self.poll_now());
    }

    fn poll_now(&mut self) {
        let lanes = if self.is_per_lane { 1 } else { self.variant.lanes };
        let has_failed = self.b.group_vote(self.has_failed_by_now(), lanes);
        self.faults += 1;
        self.b.when(has_failed, || self.suspend(DEAD));
    }

    /// The trips between two polls are a loop of their own, so that each costs only its count.
    pub(super) fn unbounded_loop(&mut self, body: &[Stmt<Effect>], emit_trip: impl FnOnce(&mut Self)) {
        let b = self.b;
        let (round, ()) = b.capture(|| {
            if !self.polls {
                return emit_trip(self);
            }
            b.count(Val::u32(self.period_of_unbounded(body).0 as usize), |trip| {
                self.rolled.push(trip);
                emit_trip(self);
            });
            self.poll_now();
        });
        b.push(Stmt::Loop(round));
    }

    /// Prepares the polls of a loop that has no counter. The result emits that of one trip.
    pub(super) fn poller(&self, period: Option<Period>) -> impl Fn(&mut Distributor) + use<> {
        let trips = period.filter(|_| self.polls).map(|_| self.b.variable(Val::u32(0)));
        move |d| {
            if let Some(trips) = trips {
                let trip = d.b.get(trips);
                d.b.set(trips, d.b.add(trip, Val::u32(1)));
                d.poll(trip, period);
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
            self.share_rolled(zero, trips, period, |d, first| {
                let own = b.min(period, b.sub(trips, first));
                d.share_rolled(zero, own, trips.like(1), |d, trip| body(d, b.add(first, trip)));
                let has_failed = d.has_failed_by_now();
                let is_block = width == d.variant.threads();
                b.leave_if(if is_block { b.vote(has_failed) } else { b.group_vote(has_failed, width) }, stopped);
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
            self.count_until_fault(trips, width, |d, trip| body(d, nth(trip)));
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
        self.share_until_fault(Val::size(0), self.word(word::EXTENT), Val::size(threads), threads, |d, first| {
            let offset = b.add(first, thread);
            let value = d.scan_input(reduction, offset);
            b.effect(Instruction::Barrier);
            let round = d.block_scan(reduction, &value, 1);
            let before = d.read(&running);
            d.scan_output(reduction, output, offset, &before, &round.prefix);
            d.join(reduction, &running, &before, &round.total);
        });
        self.deliver(&self.read(&running));
    }
}
