//! The prover: shows, for the numbers of one launch, that accesses are in bounds and free of races.
//!
//! Generated code omits the checks that it proves, so it says no whenever it is unsure. With the captures known,
//! most indices are linear in the loop variables; anything else is a new variable within an interval.
//!
//! It knows nothing of floats, and lowering folds only what IEEE 754 fixes, so the CPU may have its own `exp` and
//! `sin`.

pub mod conflict;
mod digits;
mod linear;
mod overflow;
mod race;
mod reach;
mod sharing;
#[cfg(test)]
mod tests;
mod value;

use crate::ir::{
    AccessId, Accumulation, ArrayId, BinaryOp, Domain, Effect, Exchange, Expr, Func, Home, Kernel, Label, Level,
    Location, Nested, Register, SiteId, Stmt, Table, Val, jumps_out,
};
use digits::Digits;
use linear::{Interval, Knowledge, Linear};
use race::{Coordinate, Footprint};
pub use reach::Reach;
pub use sharing::Sharers;
use sharing::{Phases, Range, Update};
use std::collections::HashMap;

/// A loop is *short* if it has fewer iterations than this.
pub(crate) const SHORT: u64 = 1 << 31;
/// How many definitions the prover may look at for one statement.
const FUEL: usize = 2000;
/// How many times a proof may begin again, with one more digit.
const SPLITS: usize = 3;

/// It is `Eq` so that two `Arc`s of one proof, which each launch compares, are equal by their address.
#[derive(Debug, PartialEq, Eq)]
pub struct Proof {
    /// For each access, whether its check cannot fail.
    pub in_bounds: Table<AccessId, bool>,
    /// For each access, a bit for each axis that is in bounds, whether the others are or not.
    pub axes_in_bounds: Table<AccessId, u8>,
    /// For each site, whether it is that of a check for overflow which cannot fail, or ends an arm that is never taken.
    pub cannot_fail: Table<SiteId, bool>,
    /// The divisions and remainders whose operands are both in `0..SHORT`, by their results, in order.
    pub short_divisions: Vec<Register>,
    /// The short loops, by their counter or first index, in order.
    pub short_loops: Vec<Register>,
    /// For each array, whether no two *owners* reach one of its elements. The owners are the indices of the launch, or
    /// its teams. It holds trivially for scratch, and is also set for an array that is only read, which cannot race.
    pub exclusive: Table<ArrayId, bool>,
    /// For each access that accumulates, who else may update its scalars at the same time.
    pub sharers: Table<AccessId, Sharers>,
}

impl Proof {
    pub fn is_axis_in_bounds(&self, access: AccessId, axis: usize) -> bool {
        self.in_bounds[access] || self.axes_in_bounds[access] >> axis & 1 == 1
    }

    /// If the statement is a branch with an arm that faults and is never taken, the other arm.
    pub fn passed_check<'a>(&self, stmt: &'a Stmt<Effect>) -> Option<&'a [Stmt<Effect>]> {
        let Stmt::If(_, then, otherwise) = stmt else { return None };
        let is_dead = |arm: &[_]| certain_fault(arm).is_some_and(|site| self.cannot_fail[site]);
        [(then, otherwise), (otherwise, then)].into_iter().find(|arms| is_dead(arms.0)).map(|arms| &arms.1[..])
    }

    /// The first place where the launch may fault.
    pub fn possible_fault(&self, kernel: &Kernel) -> Option<Location> {
        let site = kernel.functions().find_map(|function| self.fallible_site(kernel, &function.body))?;
        Some(kernel.sites[site].location)
    }

    fn fallible_site(&self, kernel: &Kernel, body: &[Stmt<Effect>]) -> Option<SiteId> {
        body.iter().find_map(|stmt| match *stmt {
            _ if let Some(arm) = self.passed_check(stmt) => self.fallible_site(kernel, arm),
            Stmt::Do(Effect::Locate { access, .. }) => {
                (!self.in_bounds[access]).then_some(kernel.accesses[access].site)
            }
            Stmt::Do(Effect::Overflow { site, .. }) => (!self.cannot_fail[site]).then_some(site),
            Stmt::Do(Effect::Accumulate(accumulation)) => accumulation.overflow,
            Stmt::Do(Effect::Fault { site, .. } | Effect::Barrier { site } | Effect::Clear { site, .. }) => Some(site),
            Stmt::Do(Effect::Collective { site, .. }) => Some(site),
            Stmt::Do(ref effect) => effect.functions().iter().find_map(|inner| self.fallible_site(kernel, &inner.body)),
            _ => stmt.bodies().find_map(|inner| self.fallible_site(kernel, inner)),
        })
    }

    /// Whether two owners may accumulate into one element of the array.
    pub fn is_shared(&self, kernel: &Kernel, array: ArrayId) -> bool {
        self.sharers.enumerate().any(|(id, &sharers)| sharers == Sharers::Launch && kernel.accesses[id].array == array)
    }
}

/// Who else may update the scalars of an access that accumulates, if there may be no proof.
pub fn sharers(proof: Option<&Proof>, kernel: &Kernel, access: AccessId) -> Sharers {
    let unproved = || if kernel.accesses[access].is_distinct { Sharers::None } else { Sharers::Launch };
    proof.map_or_else(unproved, |proof| proof.sharers[access])
}

/// The fault that ends an arm, if the arm has no other way out.
fn certain_fault(arm: &[Stmt<Effect>]) -> Option<SiteId> {
    let &Stmt::Do(Effect::Fault { site, .. }) = arm.last()? else { return None };
    (!jumps_out(arm)).then_some(site)
}

/// An access, with its index, its shape and its root.
type Located<'a> = (AccessId, &'a [Val], &'a [Val], &'a [Val]);

struct Prover<'a> {
    kernel: &'a Kernel,
    words: &'a [u64],
    domain: &'a Domain,
    team_size: usize,
    digits: &'a Digits,
    /// The first digit that the kernel divides, and the divisor.
    division: Option<(usize, i128)>,
    /// How far the launch's index is from the first, on each axis.
    indices: Vec<Linear>,
    team_rank: Linear,
    known: Knowledge,
    /// The registers that have been evaluated, and the order in which that happened.
    forms: Table<Register, Option<Linear>>,
    defined: Vec<Register>,
    /// The variables that stand for operands whose forms may wrap.
    wrapped: Vec<(Val, Linear)>,
    unreachable: bool,
    /// Whether the words that are not among the kernel's `proof_words` count as unknown.
    hides_other_words: bool,
    fuel: usize,
    depth: usize,
    /// The owners of the launch, then those of the enclosing `grid`.
    owners: Vec<Vec<(usize, Interval)>>,
    /// For each reachable access to a written array, a footprint for each kind of owner.
    footprints: Vec<(AccessId, Vec<Footprint>)>,
    /// The index of each of those accesses.
    roots: Vec<Vec<Linear>>,
    /// The elements of the arrays into which the kernel accumulates.
    located: HashMap<Val, Located<'a>>,
    updates: Vec<Update>,
    /// The enclosing nested ranges, and how many loops there are around here.
    ranges: Vec<Range>,
    loops: usize,
    is_single: bool,
    phases: Phases,
    /// The phase of each jump so far.
    jumps: Vec<(Label, usize)>,
    /// The sites that end an arm which may be taken. Another arm may end in the same one.
    reached: Vec<SiteId>,
    /// For each access, if anyone has asked.
    reaches: Table<AccessId, Reach>,
    proof: Proof,
}

/// The result depends only on the domain, the team size and the kernel's `proof_words`.
pub fn prove(kernel: &Kernel, words: &[u64], domain: &Domain, team_size: usize) -> Proof {
    let mut digits = Digits::of(domain);
    let (mut proof, mut division) = survey(kernel, words, domain, team_size, &digits).conclude();
    // An index that is taken apart with `/` and `%` may own its elements through those parts.
    for _ in 0..SPLITS {
        let Some((digit, radix)) = division.filter(|_| proof.exclusive.iter().any(|&holds| !holds)) else { break };
        digits.split(digit, radix);
        let finer;
        (finer, division) = survey(kernel, words, domain, team_size, &digits).conclude();
        for array in kernel.arrays.ids() {
            proof.exclusive[array] |= finer.exclusive[array];
        }
        for access in kernel.accesses.ids() {
            proof.sharers[access] = proof.sharers[access].min(finer.sharers[access]);
        }
    }
    proof
}

/// Looks at every statement.
fn survey<'a>(
    kernel: &'a Kernel,
    words: &'a [u64],
    domain: &'a Domain,
    team_size: usize,
    digits: &'a Digits,
) -> Prover<'a> {
    survey_with(kernel, words, domain, team_size, digits, false)
}

fn survey_with<'a>(
    kernel: &'a Kernel,
    words: &'a [u64],
    domain: &'a Domain,
    team_size: usize,
    digits: &'a Digits,
    finds_reaches: bool,
) -> Prover<'a> {
    let mut known = Knowledge::default();
    let (owners, indices) = digits.declare(&mut known);
    let team_rank = if team_size == 1 { Linear::constant(0) } else { known.fresh((0, team_size as i128 - 1)) };
    let in_bounds = Table::filled(false, kernel.accesses.len());
    let cannot_fail = Table::filled(false, kernel.sites.len());
    let mut prover = Prover {
        kernel,
        words,
        domain,
        team_size,
        digits,
        division: None,
        indices,
        team_rank,
        known,
        forms: Table::filled(None, kernel.definitions.len()),
        defined: Vec::new(),
        wrapped: Vec::new(),
        unreachable: false,
        hides_other_words: false,
        fuel: FUEL,
        depth: 0,
        owners: vec![owners],
        footprints: Vec::new(),
        roots: Vec::new(),
        located: HashMap::new(),
        updates: Vec::new(),
        ranges: Vec::new(),
        loops: 0,
        is_single: false,
        phases: Phases::default(),
        jumps: Vec::new(),
        reached: Vec::new(),
        reaches: Table::filled(Reach::default(), if finds_reaches { kernel.accesses.len() } else { 0 }),
        proof: Proof {
            in_bounds,
            axes_in_bounds: Table::filled(0, kernel.accesses.len()),
            cannot_fail,
            short_divisions: Vec::new(),
            short_loops: Vec::new(),
            exclusive: Table::new(),
            sharers: Table::new(),
        },
    };
    for function in [&kernel.body].into_iter().chain(&kernel.output) {
        prover.scoped(|p| {
            for (axis, &index) in function.parameters.iter().enumerate().take(domain.rank) {
                let lower = index.ty.integer(domain.lower[axis] & index.ty.mask());
                p.define(index, p.indices[axis].offset(lower).expect("an index has 64 bits"));
            }
            p.body(&function.body);
        });
    }
    // These belong to no owner: a reducer cannot write, and `finish` runs once, after all owners.
    prover.owners.clear();
    for function in kernel.finish.iter().chain(kernel.reduction.iter().flat_map(|reduction| reduction.functions())) {
        prover.body(&function.body);
    }
    prover
}

impl<'a> Prover<'a> {
    /// Also returns a digit that the kernel divides, and the divisor.
    fn conclude(mut self) -> (Proof, Option<(usize, i128)>) {
        let kernel = self.kernel;
        let is_exclusive = |array: ArrayId| {
            let all: Vec<_> = self.footprints.iter().filter(|entry| kernel.accesses[entry.0].array == array).collect();
            let of_kind = |kind: usize| all.iter().map(|entry| entry.1.get(kind)).collect::<Option<Vec<_>>>();
            (0..2).filter_map(of_kind).any(|footprints| race::are_exclusive(&footprints))
        };
        self.proof.exclusive = kernel.arrays.ids().map(is_exclusive).collect();
        self.proof.sharers = self.sharers();
        self.proof.short_loops.sort_unstable();
        self.proof.short_divisions.sort_unstable();
        self.reached.iter().for_each(|&site| self.proof.cannot_fail[site] = false);
        (self.proof, self.division)
    }

    /// Forgets afterwards all that `look` learns.
    fn scoped<R>(&mut self, look: impl FnOnce(&mut Self) -> R) -> R {
        let before = (self.known.facts.len(), self.defined.len(), self.wrapped.len(), self.unreachable);
        let result = look(self);
        self.known.facts.truncate(before.0);
        self.defined.drain(before.1..).for_each(|register| self.forms[register] = None);
        self.wrapped.truncate(before.2);
        self.unreachable = before.3;
        result
    }

    fn body(&mut self, body: &'a [Stmt<Effect>]) {
        let is_barrier = |stmt: &Stmt<Effect>| matches!(stmt, Stmt::Do(Effect::Barrier { .. }));
        self.scoped(|p| {
            for (position, stmt) in body.iter().enumerate() {
                let ends_phase = matches!(stmt, Stmt::Do(effect) if effect.is_barrier(&p.kernel.arrays));
                p.statement(stmt, ends_phase || body.get(position + 1).is_some_and(is_barrier));
                if ends_phase {
                    p.phases.begin();
                }
            }
        });
    }

    fn loop_body(&mut self, body: &'a [Stmt<Effect>]) {
        let first = self.phases.current;
        self.loops += 1;
        self.body(body);
        self.loops -= 1;
        self.phases.join(first);
    }

    /// `waits` says that the team meets right after the statement.
    fn statement(&mut self, stmt: &'a Stmt<Effect>, waits: bool) {
        self.fuel = FUEL;
        match stmt {
            Stmt::If(condition, then, otherwise) => {
                let arms = [(true, then), (false, otherwise)];
                let before = self.phases.current;
                let [after_then, _] = arms.map(|(holds, arm)| {
                    self.phases.current = before;
                    if !arm.is_empty() {
                        self.scoped(|p| {
                            p.assume(*condition, holds);
                            match certain_fault(arm) {
                                Some(site) if p.unreachable => p.proof.cannot_fail[site] = true,
                                site => p.reached.extend(site),
                            }
                            p.body(arm);
                        });
                    }
                    self.phases.current
                });
                self.phases.join(after_then);
                for (holds, arm) in arms {
                    if matches!(arm.last(), Some(Stmt::Break(_) | Stmt::Do(Effect::Fault { .. }))) {
                        self.assume(*condition, !holds);
                    }
                }
            }
            Stmt::For(counter, count, body) => self.scoped(|p| {
                let (position, trips) = p.counter(*count);
                p.define(*counter, position);
                p.note_loop(*counter, Some(trips.1));
                p.loop_body(body);
            }),
            Stmt::Loop(body) => self.loop_body(body),
            Stmt::Block(label, body) => {
                self.body(body);
                self.jumps.extract_if(.., |jump| jump.0 == *label).for_each(|jump| self.phases.join(jump.1));
            }
            Stmt::Break(label) => self.jumps.push((*label, self.phases.current)),
            Stmt::Do(Effect::Locate { element, access, index, shape, root }) => {
                if self.kernel.analysis.treatments[self.kernel.accesses[*access].array].accumulates {
                    self.located.insert(*element, (*access, index, shape, root));
                }
                self.locate(*access, index, shape, root);
            }
            Stmt::Do(Effect::Accumulate(Accumulation { cell, .. }) | Effect::Atomic(_, _, cell, _)) => {
                self.update(cell.element, cell.offset.constant());
            }
            Stmt::Do(Effect::Critical(critical)) => {
                self.update(critical.element, None);
                self.body(&critical.body.body);
            }
            Stmt::Do(Effect::Collective { exchange: Exchange::Single(function), .. }) => {
                self.is_single = true;
                self.body(&function.body);
                self.is_single = false;
            }
            &Stmt::Do(Effect::Overflow { op, left, right, when, site }) => {
                self.proof.cannot_fail[site] = self.cannot_overflow(op, left, right, when);
            }
            Stmt::Do(Effect::Nested(nested)) => self.nested(nested, waits),
            Stmt::Do(effect) => effect.functions().into_iter().for_each(|function| self.body(&function.body)),
            &Stmt::Let(to, Expr::Binary(BinaryOp::Div | BinaryOp::Rem, left, right)) if to.ty.is_integer() => {
                if self.are_short([left, right]) {
                    self.proof.short_divisions.extend(to.register());
                }
            }
            Stmt::Let(..) | Stmt::Set(..) => {}
        }
    }

    /// Enters a loop. Returns its counter, and the bounds of its count.
    fn counter(&mut self, mut count: Val) -> (Linear, Interval) {
        if let Some(register) = count.register()
            && let Some(Expr::Select(inhabited, length, none)) = self.kernel.definitions[register]
            && none.constant() == Some(0)
        {
            self.assume(inhabited, true);
            count = length;
        }
        let count = self.exact(count);
        let trips =
            self.known.bounds(&count).map_or((0, u64::MAX.into()), |(low, high)| (low, high.min(u64::MAX.into())));
        let position = self.known.fresh((0, (trips.1 - 1).max(0)));
        self.learn(&position, 1, &count);
        (position, trips)
    }

    fn note_loop(&mut self, name: Val, trips: Option<i128>) {
        if trips.is_some_and(|trips| trips < SHORT.into()) {
            self.proof.short_loops.extend(name.register());
        }
    }

    fn nested(&mut self, nested: &'a Nested, waits: bool) {
        let run = |p: &mut Self, function: &'a Func| {
            // A grid gives each team the same indices every time only if all teams agree on the range.
            let constant = |p: &mut Self, value: Val| p.exact(value).as_constant();
            let ranges: Option<Vec<_>> = (nested.lower.iter().zip(&nested.counts))
                .map(|(&lower, &count)| constant(p, lower).zip(constant(p, count)).map(|(at, n)| (at, at + n - 1)))
                .collect();
            let mut trips = Some(1i128);
            let mut positions = Vec::new();
            let mut items = Vec::new();
            for ((&lower, &count), &index) in nested.lower.iter().zip(&nested.counts).zip(&function.parameters) {
                let (position, (_, most)) = p.counter(count);
                let origin = p.exact(lower);
                if let Some(form) = origin.plus(1, &position) {
                    p.define(index, form);
                }
                trips = trips.and_then(|trips| trips.checked_mul(most.max(1)));
                positions.push(position.terms[0].0);
                items.push(Coordinate { variable: position.terms[0].0, origin });
            }
            p.note_loop(function.parameters[0], trips);
            let is_dealt_once = waits || p.loops == 0 || ranges.is_some();
            p.ranges.push(Range { site: nested.site, level: nested.level, items, is_dealt_once });
            let kinds = p.owners.len();
            p.owners
                .extend(ranges.filter(|_| nested.level == Level::Grid).map(|r| positions.into_iter().zip(r).collect()));
            p.body(&function.body);
            p.owners.truncate(kinds);
            p.ranges.pop();
        };
        [&nested.body].into_iter().chain(&nested.output).for_each(|function| self.scoped(|p| run(p, function)));
        nested
            .reduction
            .iter()
            .flat_map(|reduction| reduction.functions())
            .for_each(|function| self.body(&function.body));
    }

    fn locate(&mut self, access: AccessId, index: &[Val], shape: &[Val], root: &[Val]) {
        self.scoped(|p| {
            let axes: Vec<_> = index.iter().zip(shape).map(|(&index, &end)| (p.exact(index), p.exact(end))).collect();
            let fits = |(index, extent): &(Linear, Linear)| p.unreachable || p.known.is_ordered(index, 1, extent);
            let proved = axes.iter().rfold(0u8, |bits, axis| bits << 1 | u8::from(fits(axis)));
            p.proof.axes_in_bounds[access] = proved;
            p.proof.in_bounds[access] = proved.count_ones() as usize == axes.len();
            // Only an index that passes its check touches memory.
            axes.iter().for_each(|(index, extent)| p.known.order(index, 1, extent));
            if !p.reaches.is_empty() && !p.unreachable {
                let bounds = root.iter().map(|&index| p.bounded(index).map_or((0, i128::MAX), |bounded| bounded.1));
                let reach = Reach(Some(bounds.collect()));
                p.reaches[access].extend(&reach);
            }
            let array = &p.kernel.arrays[p.kernel.accesses[access].array];
            if array.written && matches!(array.home, Home::Captured(_)) && !p.unreachable && !p.owners.is_empty() {
                let root: Vec<_> = root.iter().map(|&index| p.exact(index)).collect();
                let footprints = p.owners.iter().map(|owners| Footprint::new(&p.known, owners, &root));
                p.footprints.push((access, footprints.collect()));
                p.roots.push(root);
            }
        });
    }
}
