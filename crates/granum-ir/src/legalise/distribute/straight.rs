//! Straight-line code: unrolls short loops, and makes one test of the checks of neighbouring loads.
//!
//! A compiler moves no load above a check, so in `x[nodes[a]]` for several `a` each load would wait for the one before.
//! The check of an array that nothing writes is therefore *deferred*: a bad index reads element zero, and the thread
//! goes on computing. Before it branches, or does anything that could be seen, it *settles*, and reports the first.
//!
//! A check that the thread has passed is not made again, as in `x[i][lane]` for each lane.
//!
//! Compilers do that and unroll too, but too late for deferring, for [`widen`](crate::legalise::widen) and for
//! [`postpone`](crate::legalise::postpone). Other loops are left to them.

use super::Distributor;
use crate::ir::{
    AccessId, Accumulation, ArrayId, Effect, Func, Home, Level, Nested, SiteId, Stmt, Val, jumps_out, walk,
};

/// A loop is unrolled if it has no more trips than this, and no more statements in all.
const UNROLLED_TRIPS: u64 = 32;
const UNROLLED_STATEMENTS: u64 = 3000;
/// After this many statements no more loops are unrolled, which bounds the time to compile.
const UNROLLING_BUDGET: usize = 8000;
/// The index of a deferred check stays in a register. So there are at most this many, and they are settled once no
/// other has come for this many statements.
const MOST_DEFERRED: usize = 32;
const REACH: usize = 64;
/// A check is left out if it is among so many of the latest.
const REMEMBERED: usize = 64;

#[derive(Default)]
pub(super) struct Deferred {
    /// Whether each has passed, and its report.
    checks: Vec<(Val, SiteId, Vec<Val>)>,
    /// How many statements had been emitted at the last.
    position: usize,
}

impl Distributor<'_> {
    pub(super) fn body(&mut self, body: &[Stmt<Effect>]) {
        let passed = self.passed.len();
        self.straight(body, false);
        self.settle();
        self.passed.truncate(passed);
    }

    /// What tells one check from another. A register of the kernel is one of the program's in each copy of its statement.
    fn check_of(&self, index: Val, extent: Val) -> [Val; 2] {
        [index, extent].map(|value| value.register().map_or(value, |register| self.values[register]))
    }

    pub(super) fn has_passed(&self, index: Val, extent: Val) -> bool {
        let check = self.check_of(index, extent);
        self.passed.iter().rev().take(REMEMBERED).any(|&passed| passed == check)
    }

    fn note_passed(&mut self, access: AccessId, index: &[Val], shape: &[Val]) {
        for axis in 0..index.len() {
            if !self.is_axis_proved(access, axis) && !self.has_passed(index[axis], shape[axis]) {
                self.passed.push(self.check_of(index[axis], shape[axis]));
            }
        }
    }

    /// May leave checks deferred. `repeats` says that another trip follows.
    fn straight(&mut self, body: &[Stmt<Effect>], repeats: bool) {
        for (position, stmt) in body.iter().enumerate() {
            self.go_to(stmt);
            if self.deferred.checks.len() == MOST_DEFERRED || self.b.statements() > self.deferred.position + REACH {
                self.settle();
            }
            match stmt {
                _ if let Some(inner) = self.contents(stmt) => self.straight(inner, repeats),
                Stmt::For(counter, count, inner) if let Some(trips) = self.unrolled_trips(*count, inner) => {
                    for trip in 0..trips {
                        self.assign(&[*counter], &[Val::bits(counter.ty, trip)]);
                        self.straight(inner, repeats || trip + 1 < trips);
                    }
                }
                Stmt::Do(Effect::Nested(nested)) if let Some(trips) = self.unrolled_lanes(nested) => {
                    self.straight_lanes(nested, trips, repeats)
                }
                Stmt::Do(Effect::Locate { element, access, index, shape, root })
                    if self.can_defer(*access)
                        && (repeats || !self.deferred.checks.is_empty() || self.loads_again(&body[position + 1..])) =>
                {
                    let root = self.defer(*access, index, shape, root);
                    self.place(*element, *access, root);
                }
                _ => {
                    if !self.is_unseen(stmt) {
                        self.settle();
                    }
                    self.statement(stmt);
                    if let Stmt::Do(Effect::Locate { access, index, shape, .. }) = stmt {
                        self.note_passed(*access, index, shape);
                    }
                }
            }
        }
    }

    /// A `simd` range is a plain loop here, and is unrolled as one. Its count must not be a small word, on which the
    /// order of a sum may not depend.
    fn unrolled_lanes(&self, nested: &Nested) -> Option<u64> {
        let (Level::Simd, &[count], None) = (nested.level, &nested.counts[..], &nested.output) else { return None };
        let only_computes = |body: &[Stmt<Effect>]| body.iter().all(|stmt| matches!(stmt, Stmt::Let(..)));
        let is_simple =
            nested.reduction.iter().all(|own| only_computes(&own.identity.body) && only_computes(&own.join.body));
        self.unrolled_trips(count, &nested.body.body).filter(|_| is_simple && count.constant().is_some())
    }

    fn straight_lanes(&mut self, nested: &Nested, trips: u64, repeats: bool) {
        let call = |d: &mut Self, function: &Func, arguments: &[Val], repeats: bool| {
            d.assign(&function.parameters, arguments);
            d.straight(&function.body, repeats);
            d.all_values(&function.results)
        };
        let first = self.value(nested.lower[0]);
        let mut total = nested.reduction.as_ref().map_or(Vec::new(), |own| call(self, &own.identity, &[], false));
        for trip in 0..trips {
            let index = self.b.add(first, first.like(trip.into()));
            let values = call(self, &nested.body, &[index], repeats || trip + 1 < trips);
            if let Some(reduction) = &nested.reduction {
                total = call(self, &reduction.join, &[total, values].concat(), false);
            }
        }
        self.assign(&nested.results, &total);
    }

    /// The statements that take the place of one which needs no code of its own.
    fn contents<'s>(&self, stmt: &'s Stmt<Effect>) -> Option<&'s [Stmt<Effect>]> {
        match stmt {
            Stmt::Block(_, inner) if !jumps_out(inner) => Some(inner),
            _ => self.variant.proof.as_ref()?.passed_check(stmt),
        }
    }

    fn is_input(&self, access: AccessId) -> bool {
        let array = &self.kernel.arrays[self.kernel.accesses[access].array];
        !array.written && matches!(array.home, Home::Captured(_))
    }

    fn can_defer(&self, access: AccessId) -> bool {
        self.variant.defers_checks && self.is_input(access) && !self.is_proved(access)
    }

    /// Whether a thread that should have stopped may run the statement. No proof relies on the check of an access, or
    /// on what a load gives.
    fn is_unseen(&self, stmt: &Stmt<Effect>) -> bool {
        match *stmt {
            Stmt::Let(..) | Stmt::Set(..) => true,
            Stmt::Do(Effect::Locate { access, .. }) => self.is_proved(access),
            Stmt::Do(Effect::Load(_, cell)) => !self.kernel.arrays[cell.array].written,
            Stmt::Do(Effect::Overflow { site, .. }) => self.cannot_fail(site),
            _ => false,
        }
    }

    /// Whether another input is indexed before the thread would have to settle.
    fn loads_again(&self, rest: &[Stmt<Effect>]) -> bool {
        let is_input =
            |stmt: &Stmt<_>| matches!(*stmt, Stmt::Do(Effect::Locate { access, .. }) if self.is_input(access));
        let stops = |stmt: &&Stmt<_>| is_input(stmt) || !self.is_unseen(stmt) && self.contents(stmt).is_none();
        rest.iter().take(REACH).find(stops).is_some_and(is_input)
    }

    /// Returns an index into the array that is in bounds, and is `root` if the check passes.
    fn defer(&mut self, access: AccessId, index: &[Val], shape: &[Val], root: &[Val]) -> Vec<Val> {
        let b = self.b;
        let fits = self.fits(access, index, shape);
        let passes = b.all(fits.iter().copied());
        let (site, words) = self.report_of(access, index, shape);
        self.deferred.checks.push((passes, site, words));
        self.deferred.position = b.statements();
        // An axis that is proved keeps its index, so that neighbours still share their offsets. A slice may be empty.
        let is_whole = index == root;
        let safe = |(axis, &at)| b.select(if is_whole { fits[axis] } else { passes }, self.value(at), Val::size(0));
        root.iter().enumerate().map(safe).collect()
    }

    fn settle(&mut self) {
        let b = self.b;
        let checks = std::mem::take(&mut self.deferred.checks);
        b.when(b.not(b.all(checks.iter().map(|check| check.0))), || {
            let Some(((_, site, words), earlier)) = checks.split_last() else { return };
            for (passes, site, words) in earlier {
                b.when(b.not(*passes), || self.fault(*site, words));
            }
            self.fault(*site, words);
        });
    }

    fn unrolled_trips(&self, count: Val, body: &[Stmt<Effect>]) -> Option<u64> {
        let trips = self.value(count).constant().filter(|trips| (1..=UNROLLED_TRIPS).contains(trips))?;
        let is_own = |array: ArrayId| {
            let is_exclusive = self.variant.proof.as_ref().is_some_and(|proof| proof.exclusive[array]);
            is_exclusive && self.kernel.arrays[array].written && !self.kernel.is_team
        };
        let mut gains = false;
        walk(body, &mut |stmt| {
            gains |= match *stmt {
                Stmt::Do(Effect::Locate { access, .. }) => self.can_defer(access),
                Stmt::Do(Effect::Load(_, cell)) => self.variant.alignment(cell.array).is_some() || is_own(cell.array),
                Stmt::Do(Effect::Store(cell, _)) => self.variant.alignment(cell.array).is_some(),
                Stmt::Do(Effect::Accumulate(Accumulation { cell, .. })) => {
                    self.variant.alignment(cell.array).is_some() || is_own(cell.array)
                }
                _ => false,
            }
        });
        // What follows a loop may use the registers of the trip that left it, so that must have one copy.
        let may_unroll = gains && self.b.statements() < UNROLLING_BUDGET && !jumps_out(body);
        (may_unroll && trips * self.unrolled_size(body)? <= UNROLLED_STATEMENTS).then_some(trips)
    }

    /// `None` if the statements have a loop that would stay.
    fn unrolled_size(&self, body: &[Stmt<Effect>]) -> Option<u64> {
        let size = |stmt: &Stmt<Effect>| match stmt {
            _ if let Some(inner) = self.contents(stmt) => self.unrolled_size(inner),
            Stmt::For(_, count, inner) => {
                let trips = self.known(*count).filter(|&trips| trips <= UNROLLED_TRIPS)?;
                Some(trips * self.unrolled_size(inner)?)
            }
            Stmt::Loop(_) | Stmt::Do(Effect::Nested(_)) => None,
            // A build with these checks makes the same choices as one without.
            Stmt::Do(Effect::Overflow { .. }) => Some(0),
            _ => stmt.bodies().try_fold(1, |sum, inner| Some(sum + self.unrolled_size(inner)?)),
        };
        body.iter().map(size).sum::<Option<u64>>().filter(|&size| size <= UNROLLED_STATEMENTS)
    }
}
