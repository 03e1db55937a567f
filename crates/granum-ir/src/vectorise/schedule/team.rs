//! Teams of several threads, on one thread of the CPU.
//!
//! The kernel is cut at its collectives into *segments*, and each becomes a loop over the threads. What a thread needs
//! in a later segment is computed again if it follows from its rank, and is otherwise kept in a list with a place for
//! each thread.
//!
//! Branches and loops around collectives are taken by the whole team if it is sure to agree on them. Otherwise a thread
//! that does not take one *waits* under a code, and skips the segments until that code is released. A collective that
//! only some threads reach is then a fault.

use super::points::Points;
use super::{Exit, Scheduler};
use crate::ir::{
    Effect, Exchange, Expr, Label, Level, Local, LocalId, Nested, Reduction, Scalar, SiteId, Stmt, Val, walk,
};
use crate::vectorise::routine::{Op, Purpose};
use std::collections::{HashMap, HashSet};

const ACTIVE: i128 = 0;
/// The most operations that are repeated to recompute a register, and not keep it.
const RECOMPUTED: usize = 32;

#[derive(Default)]
pub(super) struct Team {
    /// The segment that is being emitted.
    segment: Option<Segment>,
    segments: usize,
    /// Whether code outside any segment has asked for something that belongs to a thread.
    needs_thread: bool,
    /// For each thread, the code under which it waits.
    waiting: Option<Local>,
    codes: usize,
    /// Whether no thread can be waiting.
    all_active: bool,
    /// Registers that have one value for the whole team, and the variable that holds it.
    common: HashMap<Val, Local>,
    /// Registers that a later segment uses, and their lists.
    kept: HashMap<Val, Local>,
    /// The segment that first used each local, and the locals that others use too.
    first_use: HashMap<LocalId, usize>,
    lasting: HashSet<LocalId>,
}

#[derive(Clone, Copy)]
struct Segment {
    rank: Val,
    end: Label,
}

impl Team {
    pub fn forget(&mut self, local: LocalId) {
        self.first_use.remove(&local);
    }

    /// Keeps only what has been found to outlast a segment.
    pub fn begin_again(&mut self) {
        *self = Team {
            kept: std::mem::take(&mut self.kept),
            lasting: std::mem::take(&mut self.lasting),
            ..Team::default()
        };
    }
}

/// Whether some jump goes to a block outside the statements.
fn is_left(body: &[Stmt<Effect>]) -> bool {
    let mut blocks = HashSet::new();
    let mut is_left = false;
    walk(body, &mut |stmt| match stmt {
        Stmt::Block(label, _) => _ = blocks.insert(*label),
        Stmt::Break(label) => is_left |= !blocks.contains(label),
        _ => {}
    });
    is_left
}

impl Scheduler<'_> {
    /// Runs one team, and returns the join of its threads' results.
    pub(super) fn team(&mut self, league_rank: Val) -> Vec<Val> {
        let kernel = self.kernel;
        self.league_rank = league_rank;
        if self.variant.team_size == 1 {
            return self.inline(&kernel.body, &[]);
        }
        let waiting = self.b.local(Scalar::U32, self.variant.team_size);
        self.team.waiting = Some(waiting);
        self.each_thread(&mut |s, rank| s.write(&[waiting], rank, &[Val::number(Scalar::U32, ACTIVE)]));
        self.team.all_active = true;
        self.lockstep(&kernel.body.body);
        let Some(reduction) = &kernel.reduction else { return Vec::new() };
        self.team.all_active = true;
        let results = self.gather(&kernel.body.results, &mut |s| s.all_values(&kernel.body.results));
        self.scan_threads(reduction, &results)
    }

    pub(super) fn rank(&mut self) -> Val {
        self.team.needs_thread |= self.team.segment.is_none();
        self.team.segment.map_or(Val::size(0), |segment| segment.rank)
    }

    /// Where this thread has an element of one of the kernel's locals.
    pub(super) fn slot(&mut self, local: Local, at: Val) -> (Local, Val) {
        let b = self.b;
        let size = self.variant.team_size;
        let at = b.cast(self.value(at), Scalar::U32);
        if size > 1 && *self.team.first_use.entry(local.id).or_insert(self.team.segments) != self.team.segments {
            self.team.lasting.insert(local.id);
        }
        let is_lasting = self.team.lasting.contains(&local.id);
        let len = if is_lasting { local.len * size } else { local.len };
        let own = *self.locals.entry(local.id).or_insert_with(|| b.local(local.ty, len));
        if is_lasting { (own, b.add(b.mul(at, Val::u32(size)), b.cast(self.rank(), Scalar::U32))) } else { (own, at) }
    }

    /// Saves the value of a register, if a later segment needs it.
    pub(super) fn keep(&mut self, register: Val, value: Val) {
        if let (Some(&list), Some(segment)) = (self.team.kept.get(&register), self.team.segment) {
            self.write(&[list], segment.rank, &[value]);
        }
    }

    /// The value of a register from an earlier segment.
    pub(super) fn recall(&mut self, register: Val) -> Val {
        let b = self.b;
        if let Some(&variable) = self.team.common.get(&register) {
            return b.get(variable);
        } else if let Some(expr) = self.recomputable(register, &mut { RECOMPUTED }) {
            return self.computed(register.ty, &expr);
        }
        let rank = self.rank();
        let size = self.variant.team_size;
        let list = *self.team.kept.entry(register).or_insert_with(|| b.local(register.ty, size));
        self.read(&[list], rank)[0]
    }

    fn recomputable(&self, register: Val, fuel: &mut usize) -> Option<Expr> {
        *fuel = fuel.checked_sub(1)?;
        let expr =
            self.kernel.definitions[register.register()?].clone().filter(|expr| !matches!(expr, Expr::Get(..)))?;
        let is_at_hand = |operand: Val| {
            operand.register().is_none()
                || self.team.common.contains_key(&operand)
                || self.recomputable(operand, fuel).is_some()
        };
        expr.operands().into_iter().all(is_at_hand).then_some(expr)
    }

    /// Makes the current thread wait under a code.
    pub(super) fn suspend(&mut self, code: Val) {
        let segment = self.team.segment.expect("jumps are in segments");
        self.write(&[self.waiting()], segment.rank, &[code]);
        self.b.push(Stmt::Break(segment.end));
    }

    fn waiting(&self) -> Local {
        self.team.waiting.expect("the team has begun")
    }

    fn new_code(&mut self) -> Val {
        self.team.codes += 1;
        Val::u32(self.team.codes)
    }

    /// Forgets the registers of the code that has just been emitted, which the next cannot see.
    fn end_segment(&mut self) {
        self.values.clear();
        self.team.segments += 1;
    }

    fn each_thread(&mut self, body: &mut dyn FnMut(&mut Self, Val)) {
        self.counted([Val::size(0), Val::size(self.variant.team_size)], Some(Purpose::Upkeep), None, body);
    }

    /// Emits code for each thread that is active.
    fn segment(&mut self, emit: &mut dyn FnMut(&mut Self, Val)) {
        let b = self.b;
        self.end_segment();
        self.counted(
            [Val::size(0), Val::size(self.variant.team_size)],
            Some(Purpose::Threads),
            None,
            &mut |s, rank| {
                let is_active =
                    if s.team.all_active { Val::TRUE } else { b.is(s.read(&[s.waiting()], rank)[0], ACTIVE) };
                b.when(is_active, || {
                    b.block(|end| {
                        s.team.segment = Some(Segment { rank, end });
                        emit(s, rank);
                        s.team.segment = None;
                    });
                });
            },
        );
        self.end_segment();
    }

    /// Emits code once for the whole team, unless it turns out to need something of a thread.
    fn for_team<R>(&mut self, emit: impl FnOnce(&mut Self) -> R) -> Option<R> {
        if !self.team.all_active {
            return None;
        }
        let b = self.b;
        self.team.needs_thread = false;
        let first_use = self.team.first_use.clone();
        let (body, result) = b.capture(|| emit(self));
        self.end_segment();
        if self.team.needs_thread {
            self.team.first_use = first_use;
            return None;
        }
        b.splice(body);
        Some(result)
    }

    /// Changes the code of the threads that have `from`.
    fn recode(&mut self, from: Val, to: Val) {
        let b = self.b;
        let waiting = self.waiting();
        self.each_thread(&mut |s, rank| {
            let code = s.read(&[waiting], rank)[0];
            s.write(&[waiting], rank, &[b.select(b.eq(code, from), to, code)]);
        });
    }

    fn count_active(&mut self) -> Val {
        let b = self.b;
        let count = b.variable(Val::u32(0));
        b.count(Val::size(self.variant.team_size), |rank| {
            let is_active = b.is(self.read(&[self.waiting()], rank)[0], ACTIVE);
            b.set(count, b.add(b.get(count), b.cast(is_active, Scalar::U32)));
        });
        b.get(count)
    }

    fn involves_team(&self, stmt: &Stmt<Effect>) -> bool {
        let mut found = false;
        walk(std::slice::from_ref(stmt), &mut |stmt| {
            found |= matches!(stmt, Stmt::Do(effect) if effect.is_collective(&self.kernel.arrays));
        });
        found || matches!(stmt, Stmt::Do(Effect::Nested(nested)) if !matches!(nested.level, Level::Lanes | Level::Simd))
    }

    fn lockstep(&mut self, mut body: &[Stmt<Effect>]) {
        let b = self.b;
        while let Some(first) = body.first() {
            let (plain, rest) = body.split_at(body.iter().take_while(|stmt| !self.involves_team(stmt)).count());
            if !plain.is_empty() {
                self.segment(&mut |s, _| s.body(plain));
                self.team.all_active &= !is_left(plain);
                body = rest;
                continue;
            }
            match first {
                Stmt::Do(effect) if effect.is_barrier(&self.kernel.arrays) && !self.team.all_active => {
                    // If no thread comes here, none runs the rest. If all do, none is waiting.
                    let active = self.count_active();
                    b.when(b.not(b.is(active, 0)), || {
                        let is_divergent = b.ne(active, Val::u32(self.variant.team_size));
                        b.when(is_divergent, || b.effect(Op::Fault(meeting_site(effect), Vec::new())));
                        self.team.all_active = true;
                        self.lockstep(body);
                    });
                    self.team.all_active = false;
                    return;
                }
                Stmt::Do(effect) => self.collective(effect),
                _ => self.control(first),
            }
            body = &body[1..];
        }
    }

    /// A branch, a loop or a block that holds a collective.
    fn control(&mut self, stmt: &Stmt<Effect>) {
        let b = self.b;
        let active = Val::number(Scalar::U32, ACTIVE);
        let was_all_active = self.team.all_active;
        let stays_together = !is_left(std::slice::from_ref(stmt));
        let arm = |s: &mut Self, body, all_active| {
            s.team.all_active = all_active;
            s.lockstep(body);
        };
        match stmt {
            Stmt::Block(label, body) => {
                let code = self.new_code();
                self.labels.insert(*label, Exit::Deferred(code));
                self.lockstep(body);
                self.recode(code, active);
            }
            Stmt::If(condition, then, otherwise) => match self.for_team(|s| s.value(*condition)) {
                Some(condition) => b.branch(condition, |holds| arm(self, if holds { then } else { otherwise }, true)),
                None => {
                    let [second, done] = [self.new_code(), self.new_code()];
                    self.segment(&mut |s, _| b.when(b.not(s.value(*condition)), || s.suspend(second)));
                    arm(self, then, false);
                    self.recode(active, done);
                    self.recode(second, active);
                    arm(self, otherwise, false);
                    self.recode(done, active);
                }
            },
            Stmt::For(counter, count, body)
                if stays_together && let Some(count) = self.for_team(|s| s.value(*count)) =>
            {
                b.count(count, |trip| {
                    self.share_with_team(&[*counter], &[trip]);
                    arm(self, body, true);
                });
            }
            Stmt::For(counter, count, body) => {
                let done = self.new_code();
                let next = b.variable(counter.like(0));
                b.repeat(|end| {
                    let trip = b.get(next);
                    self.team.all_active = false;
                    self.segment(&mut |s, _| {
                        b.when(b.le(s.value(*count), trip), || s.suspend(done));
                        s.assign(&[*counter], &[trip]);
                    });
                    b.leave_if(b.is(self.count_active(), 0), end);
                    arm(self, body, false);
                    b.set(next, b.add(trip, trip.like(1)));
                });
                self.recode(done, active);
            }
            Stmt::Loop(body) => b.repeat(|end| {
                b.leave_if(b.is(self.count_active(), 0), end);
                arm(self, body, false);
            }),
            _ => unreachable!("only these hold other statements"),
        }
        self.team.all_active = was_all_active && stays_together;
    }

    fn share_with_team(&mut self, registers: &[Val], values: &[Val]) {
        let variables = self.variables(values);
        self.team.common.extend(registers.iter().copied().zip(variables));
        self.end_segment();
    }

    /// Lists what each thread computes. The values have the types of `like`.
    fn gather(&mut self, like: &[Val], values: &mut dyn FnMut(&mut Self) -> Vec<Val>) -> Vec<Local> {
        let lists: Vec<_> = like.iter().map(|value| self.b.local(value.ty, self.variant.team_size)).collect();
        self.segment(&mut |s, rank| {
            let values = values(s);
            s.write(&lists, rank, &values);
        });
        lists
    }

    /// Replaces each thread's value by the join of those before it, and returns the join of all.
    fn scan_threads(&mut self, reduction: &Reduction, lists: &[Local]) -> Vec<Val> {
        let ranks = Points {
            lower: vec![Val::size(0)],
            extents: vec![Val::size(self.variant.team_size)],
            positions: None,
            first_fastest: false,
            purpose: None,
            is_nested: true,
            polls: false,
        };
        let total = self.list(reduction, 1);
        self.as_first_thread(&mut |s| {
            let identity = s.inline(&reduction.identity, &[]);
            let keep_prefix = &mut |s: &mut Self, inputs: &[Val]| s.write(lists, inputs[0], &inputs[1..]);
            let all = s.scan(&ranks, reduction, &identity, &mut |s, rank| s.read(lists, rank[0]), Some(keep_prefix));
            s.write(&total, Val::u32(0), &all);
        });
        self.read(&total, Val::u32(0))
    }

    fn as_first_thread(&mut self, emit: &mut dyn FnMut(&mut Self)) {
        self.end_segment();
        self.b.block(|end| {
            self.team.segment = Some(Segment { rank: Val::size(0), end });
            emit(self);
            self.team.segment = None;
        });
        self.end_segment();
    }

    /// An effect that concerns the whole team. If it is a barrier, all threads are active.
    fn collective(&mut self, effect: &Effect) {
        match effect {
            Effect::Clear { array, .. } => self.as_first_thread(&mut |s| s.clear(*array)),
            Effect::Nested(nested) => self.shared_range(nested),
            Effect::Collective { exchange: Exchange::Single(body), results, .. } => {
                let variables: Vec<_> = results.iter().map(|result| self.b.local(result.ty, 1)).collect();
                self.as_first_thread(&mut |s| {
                    let values = s.inline(body, &[]);
                    s.write(&variables, Val::u32(0), &values);
                });
                self.share_with_team(results, &self.read(&variables, Val::u32(0)));
            }
            Effect::Collective { site, exchange: Exchange::Shuffle { width, from }, values, results } => {
                self.shuffle(*site, *width, *from, values, results);
            }
            Effect::Collective { exchange, values, results, .. } => {
                let lists = self.gather(values, &mut |s| s.all_values(values));
                match exchange {
                    Exchange::Reduce(reduction) => {
                        let total = self.scan_threads(reduction, &lists);
                        self.share_with_team(results, &total);
                    }
                    Exchange::Scan(reduction) => {
                        self.scan_threads(reduction, &lists);
                        self.segment(&mut |s, rank| s.assign(results, &s.read(&lists, rank)));
                    }
                    Exchange::Broadcast(source) => self.segment(&mut |s, _| {
                        let source = s.value(*source);
                        s.assign(results, &s.read(&lists, source));
                    }),
                    Exchange::Single(_) | Exchange::Shuffle { .. } => unreachable!("it has an arm of its own"),
                }
            }
            _ => {}
        }
    }

    /// If only some threads of a warp are active, one of them has a waiting one next in the ring of that warp.
    fn shuffle(&mut self, site: SiteId, width: usize, from: Val, values: &[Val], results: &[Val]) {
        let b = self.b;
        let in_warp_of =
            |rank, position| b.or(b.and(rank, Val::size(!(width - 1))), b.and(position, Val::size(width - 1)));
        let lists = self.gather(values, &mut |s| {
            if !s.team.all_active {
                let rank = s.rank();
                let next = s.read(&[s.waiting()], in_warp_of(rank, b.add(rank, Val::size(1))))[0];
                b.when(b.not(b.is(next, ACTIVE)), || b.effect(Op::Fault(site, Vec::new())));
            }
            s.all_values(values)
        });
        self.segment(&mut |s, rank| {
            let source = in_warp_of(rank, s.value(from));
            s.assign(results, &s.read(&lists, source));
        });
    }

    fn shared_range(&mut self, nested: &Nested) {
        let size = self.variant.team_size;
        let Some(reduction) = &nested.reduction else {
            // Unless the threads' shares can be told apart, they are one loop.
            let as_one = |s: &mut Self| {
                let points = s.nested_points(nested, Val::size(0), 1);
                s.run_nested(nested, &points, None);
            };
            return self.for_team(as_one).unwrap_or_else(|| self.segment(&mut |s, _| s.nested(nested)));
        };
        let own_points = |s: &mut Self| {
            let rank = s.rank();
            s.nested_points(nested, rank, size)
        };
        let lists = self.gather(&nested.results, &mut |s| {
            let points = own_points(s);
            if nested.output.is_none() {
                return s.run_nested(nested, &points, None);
            }
            let identity = s.inline(&reduction.identity, &[]);
            s.scan(&points, reduction, &identity, &mut |s, index| s.inline(&nested.body, index), None)
        });
        let total = self.scan_threads(reduction, &lists);
        if nested.output.is_some() {
            self.segment(&mut |s, rank| {
                let points = own_points(s);
                s.run_nested(nested, &points, Some(s.read(&lists, rank)));
            });
        }
        self.share_with_team(&nested.results, &total);
    }
}

fn meeting_site(effect: &Effect) -> SiteId {
    match effect {
        Effect::Barrier { site } | Effect::Collective { site, .. } | Effect::Clear { site, .. } => *site,
        Effect::Nested(nested) => nested.site,
        _ => unreachable!("only these are collective"),
    }
}
