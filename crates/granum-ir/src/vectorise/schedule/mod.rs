//! Scheduling: spells out how one thread of a CPU goes through its part of a launch.
//!
//! Ranges become loops, elements become addresses, and reductions become partial results. A loop whose trips are
//! independent becomes an [`Op::Parallel`], and whether it gets lanes is decided later.

mod accumulation;
pub(super) mod append;
mod atomic;
mod fold;
mod memory;
mod nested;
mod points;
mod team;

use super::frame::{self, Task};
use super::routine::{Address, Memory, Op, Parallel, Purpose};
use super::variant::{Row, Variant, lane_axis};
use crate::ir::{
    AccessId, Append, Body, Builder, Effect, Expr, Func, Home, Kernel, Label, Local, LocalId, Position, Scalar, Source,
    Stmt, Val, walk_deep,
};
use points::Points;
use std::collections::HashMap;

struct Scheduler<'a> {
    b: &'a Builder<Op>,
    kernel: &'a Kernel,
    variant: &'a Variant,
    /// What stands for each of the kernel's registers, locals and labels.
    values: HashMap<Val, Val>,
    locals: HashMap<LocalId, Local>,
    labels: HashMap<Label, Exit>,
    /// How many statements of the kernel use each local.
    uses: HashMap<LocalId, usize>,
    /// The access that each located element belongs to.
    accesses: HashMap<Val, AccessId>,
    /// Whether the thread has the element of a critical section to itself.
    holds_element: bool,
    league_rank: Val,
    team: team::Team,
}

#[derive(Clone, Copy)]
enum Exit {
    Direct(Label),
    /// The end of a block with a collective in it, which a thread waits for under this code.
    Deferred(Val),
}

/// The statements of the routine for a variant of a kernel.
pub fn schedule(b: &Builder<Op>, kernel: &Kernel, variant: &Variant) -> Body<Op> {
    let mut scheduler = Scheduler {
        b,
        kernel,
        variant,
        values: HashMap::new(),
        locals: HashMap::new(),
        labels: HashMap::new(),
        uses: count_uses(kernel.functions()),
        accesses: HashMap::new(),
        holds_element: false,
        league_rank: Val::size(0),
        team: team::Team::default(),
    };
    if variant.team_size > 1 {
        // A first attempt finds what each thread must keep from one barrier to the next.
        b.capture(|| scheduler.tasks());
        scheduler.locals.clear();
        scheduler.team.begin_again();
    }
    b.capture(|| scheduler.tasks()).0
}

fn count_uses<'f>(functions: impl IntoIterator<Item = &'f Func>) -> HashMap<LocalId, usize> {
    let mut uses = HashMap::new();
    for function in functions {
        walk_deep(&function.body, &mut |stmt| {
            if let Stmt::Set(local, ..) | Stmt::Let(_, Expr::Get(local, _)) = stmt {
                *uses.entry(local.id).or_default() += 1;
            }
        });
    }
    uses
}

impl Scheduler<'_> {
    fn tasks(&mut self) {
        let b = self.b;
        let task = self.frame_word(frame::TASK);
        let is = |wanted: Task| b.is(task, wanted as i128);
        if self.variant.copied.is_empty() {
            return self.pattern(is(Task::Total));
        }
        for &array in &self.variant.copied {
            let merge = self.kernel.analysis.treatments[array].merge.as_ref();
            // The copy of a `Scatter` is small, and lies wholly in the first stripe.
            let is_first = b.is(self.frame_word(frame::START), 0);
            b.when(is(Task::OpenCopies), || match merge {
                Some(merge) => self.open_accumulated(array, merge),
                None => b.when(is_first, || self.open_scattered(array)),
            });
            b.when(is(Task::MergeCopies), || match merge {
                Some(merge) => self.merge_accumulated(array, merge),
                None => b.when(is_first, || self.merge_scattered(array)),
            });
        }
        b.when(b.or(is(Task::Run), is(Task::Total)), || self.pattern(is(Task::Total)));
    }

    fn pattern(&mut self, wants_total: Val) {
        self.appends().iter().for_each(|append| self.empty_buffer(append));
        self.indices(wants_total);
        self.appends().iter().for_each(|append| self.finish_appends(append));
    }

    fn indices(&mut self, wants_total: Val) {
        let b = self.b;
        let kernel = self.kernel;
        let points = self.part();
        let value = &mut |s: &mut Self, index: &[Val]| match kernel.is_team {
            true => s.team(index[0]),
            false => s.inline(&kernel.body, index),
        };
        if let Some(row) = self.variant.unrolled_row {
            return self.each_row(points, row);
        }
        let Some(reduction) = &kernel.reduction else {
            return self.each(&points, &mut |s, index| drop(value(s, index)));
        };
        let memory = Memory::Own(kernel.words + frame::TOTAL);
        let word = |position: usize| Address { memory, offset: Val::size(size_of::<u64>() * position), access: None };
        let store = |total: Vec<Val>| {
            for (position, scalar) in total.into_iter().enumerate() {
                b.effect(Op::Store(word(position), vec![b.to_word(scalar)]));
            }
        };
        if let Some(output) = &kernel.output {
            let load = |(position, ty)| b.of_word(self.load(Scalar::U64, word(position)), ty);
            let before: Vec<_> = reduction.types().enumerate().map(load).collect();
            b.branch(wants_total, |wants_total| {
                store(self.scan(
                    &points,
                    reduction,
                    &before,
                    value,
                    (!wants_total).then_some(&mut |s, inputs| {
                        s.inline(output, inputs);
                    }),
                ));
            });
        } else if kernel.is_team {
            let identity = self.inline(&reduction.identity, &[]);
            store(self.scan(&points, reduction, &identity, value, None));
        } else {
            store(self.reduce(&points, reduction, value));
        }
    }

    /// The frame's box has one position for each whole row.
    fn each_row(&mut self, mut points: Points, row: Row) {
        let b = self.b;
        let kernel = self.kernel;
        let fastest = if points.first_fastest { 0 } else { points.lower.len() - 1 };
        let lower = Val::bits(points.lower.remove(fastest).ty, row.lower);
        points.extents.remove(fastest);
        self.each(&points, &mut |s, outer| {
            b.count(Val::bits(Scalar::U64, row.extent), |step| {
                let mut index = outer.to_vec();
                index.insert(fastest, b.add(lower, b.cast(step, lower.ty)));
                s.inline(&kernel.body, &index);
            });
        });
    }

    /// The indices that the frame asks for.
    fn part(&self) -> Points {
        let b = self.b;
        let kernel = self.kernel;
        let rank = self.variant.rank;
        let index_type = kernel.body.parameters.first().map_or(Scalar::U64, |index| index.ty);
        let has_scratch = kernel.arrays.iter().any(|array| matches!(array.home, Home::Scratch { .. }));
        let purpose = match kernel.is_team {
            _ if self.variant.has_short_rows => None,
            // One team after another uses the same scratch.
            true => (self.variant.team_size == 1 && !has_scratch).then_some(Purpose::Teams),
            false => Some(Purpose::Axis(lane_axis(rank, self.variant.first_fastest, self.variant.unrolled_row))),
        };
        Points {
            lower: (0..rank).map(|axis| b.cast(self.frame_word(frame::LOWER + axis), index_type)).collect(),
            extents: (0..rank).map(|axis| self.frame_word(frame::EXTENTS + axis)).collect(),
            positions: Some([frame::START, frame::END].map(|word| self.frame_word(word))),
            first_fastest: self.variant.first_fastest,
            purpose,
            is_nested: false,
            polls: false,
        }
    }

    fn frame_word(&self, word: usize) -> Val {
        Val::word(Scalar::U64, self.kernel.words + word)
    }

    fn value(&mut self, value: Val) -> Val {
        match value.source {
            Source::Const(_) => value,
            Source::Word(word) => match self.variant.constants.binary_search_by_key(&word, |known| known.0) {
                Ok(position) => Val::bits(value.ty, self.variant.constants[position].1),
                Err(_) => value,
            },
            Source::Position(Position::LeagueRank) => self.league_rank,
            Source::Position(Position::LeagueSize) => self.frame_word(frame::EXTENTS),
            Source::Position(Position::TeamRank) => self.rank(),
            Source::Position(_) => Val::size(self.variant.team_size),
            Source::Register(_) => self.values.get(&value).copied().unwrap_or_else(|| self.recall(value)),
        }
    }

    fn all_values(&mut self, values: &[Val]) -> Vec<Val> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn assign(&mut self, registers: &[Val], values: &[Val]) {
        for (&register, &value) in registers.iter().zip(values) {
            self.values.insert(register, value);
            self.keep(register, value);
        }
    }

    /// A local for each of these values, which holds it.
    fn variables(&self, values: &[Val]) -> Vec<Local> {
        values.iter().map(|&value| self.b.variable(value)).collect()
    }

    fn read(&self, locals: &[Local], at: Val) -> Vec<Val> {
        let at = self.b.cast(at, Scalar::U32);
        locals.iter().map(|&local| self.b.compute(local.ty, Expr::Get(local, at))).collect()
    }

    fn write(&self, locals: &[Local], at: Val, values: &[Val]) {
        let at = self.b.cast(at, Scalar::U32);
        locals.iter().zip(values).for_each(|(&local, &value)| self.b.push(Stmt::Set(local, at, value)));
    }

    fn inline(&mut self, function: &Func, arguments: &[Val]) -> Vec<Val> {
        self.assign(&function.parameters, arguments);
        self.body(&function.body);
        // Each copy gets locals of its own, so that they are private to the loop that it is in.
        for local in self.own_locals(function) {
            self.locals.remove(&local);
            self.team.forget(local);
        }
        self.all_values(&function.results)
    }

    /// The locals that nothing outside the function uses.
    fn own_locals(&self, function: &Func) -> Vec<LocalId> {
        let uses = count_uses([function]);
        uses.keys().copied().filter(|local| uses[local] == self.uses[local]).collect()
    }

    /// A loop from `start` up to `end`, whose trips are independent if it has a purpose.
    fn counted(
        &mut self,
        [start, end]: [Val; 2],
        purpose: Option<Purpose>,
        partials: Option<usize>,
        body: &mut dyn FnMut(&mut Self, Val),
    ) {
        let b = self.b;
        let Some(purpose) = purpose else {
            return b.count(b.sub(end, start), |trip| body(self, b.add(start, trip)));
        };
        let counter = b.register(Scalar::U64);
        let (body, ()) = b.capture(|| body(self, counter));
        let disjoint = if matches!(purpose, Purpose::Axis(_) | Purpose::Teams) { self.disjoint() } else { Vec::new() };
        let parallel = Parallel { partials, disjoint, ..Parallel::new(counter, start, end, body, purpose) };
        b.effect(Op::Parallel(Box::new(parallel)));
    }

    fn body(&mut self, mut body: &[Stmt<Effect>]) {
        while let Some(stmt) = body.split_off_first() {
            let begins = |append: &&Append| matches!(stmt, Stmt::Do(Effect::Atomic(old, ..)) if *old == append.old());
            match self.appends().iter().find(begins) {
                Some(append) => self.defer(append, body.split_off(..append.is_deferred.len()).expect("they follow")),
                None => self.statement(stmt),
            }
        }
    }

    fn statement(&mut self, stmt: &Stmt<Effect>) {
        let b = self.b;
        match stmt {
            _ if let Some(arm) = self.variant.proof.as_ref().and_then(|proof| proof.passed_check(stmt)) => {
                self.body(arm)
            }
            Stmt::Let(to, Expr::Get(local, at)) => {
                let (local, at) = self.slot(*local, *at);
                self.assign(&[*to], &self.read(&[local], at));
            }
            Stmt::Let(to, expr) => {
                let value = self.computed(to.ty, expr);
                self.assign(&[*to], &[value]);
            }
            Stmt::Set(local, at, value) => {
                let (local, at) = self.slot(*local, *at);
                let value = self.value(*value);
                self.write(&[local], at, &[value]);
            }
            Stmt::If(condition, then, otherwise) => {
                // Both arms are emitted even if the condition has become constant, to define their registers.
                let condition = self.value(*condition);
                let [then, otherwise] = [then, otherwise].map(|arm| b.capture(|| self.body(arm)).0);
                b.push(Stmt::If(condition, then, otherwise));
            }
            Stmt::Loop(body) => b.push(Stmt::Loop(b.capture(|| self.body(body)).0)),
            Stmt::For(counter, count, body) => {
                let count = self.value(*count);
                let trip = b.register_at(count.ty, self.kernel.location(stmt));
                let (body, ()) = b.capture(|| {
                    self.assign(&[*counter], &[trip]);
                    self.body(body);
                });
                b.push(Stmt::For(trip, count, body));
            }
            Stmt::Block(label, body) => b.block(|exit| {
                self.labels.insert(*label, Exit::Direct(exit));
                self.body(body);
            }),
            Stmt::Break(label) => match self.labels[label] {
                Exit::Direct(exit) => b.push(Stmt::Break(exit)),
                Exit::Deferred(code) => self.suspend(code),
            },
            Stmt::Do(effect) => self.effect(effect),
        }
    }

    fn computed(&mut self, ty: Scalar, expr: &Expr) -> Val {
        let operands = expr.operands();
        let values: HashMap<_, _> = operands.iter().copied().zip(self.all_values(&operands)).collect();
        self.b.compute(ty, expr.map(|operand| values[&operand], |local| local))
    }

    fn effect(&mut self, effect: &Effect) {
        let b = self.b;
        match effect {
            Effect::Locate { element, access, index, shape, root } => {
                self.check(*access, index, shape);
                self.locate(*element, *access, root);
            }
            Effect::Load(to, cell) => {
                let from = self.address(cell);
                self.assign(&[*to], &[self.load(to.ty, from)]);
            }
            Effect::Store(cell, value) => b.effect(Op::Store(self.address(cell), vec![self.value(*value)])),
            Effect::Atomic(to, op, cell, value) => {
                let old = self.atomic(*op, cell, *value);
                self.assign(&[*to], &[old]);
            }
            Effect::Accumulate(accumulation) => self.accumulate(accumulation),
            Effect::Critical(critical) => self.critical(critical),
            Effect::Scatter(cells, reduction) => self.scatter(cells, reduction),
            Effect::Clear { array, .. } => self.clear(*array),
            &Effect::Overflow { op, left, right, when, site } => {
                if self.variant.proof.as_ref().is_none_or(|proof| !proof.cannot_fail[site]) {
                    let overflows = b.overflows(op, self.value(left), self.value(right), self.value(when));
                    b.when(overflows, || b.effect(Op::Fault(site, Vec::new())));
                }
            }
            Effect::Fault { site, words } => b.effect(Op::Fault(*site, self.all_values(words))),
            Effect::Rare => b.effect(Op::Rare),
            Effect::Fence(_) => self.each_lane(|_| b.effect(Op::Fence)),
            Effect::Print { site, words } => b.effect(Op::Print(*site, self.all_values(words))),
            Effect::Nested(nested) => self.nested(nested),
            // Those of larger teams are scheduled apart, in `team`.
            Effect::Barrier { .. } => {}
            Effect::Collective { exchange, values, results, .. } => self.exchange_alone(exchange, values, results),
        }
    }
}
