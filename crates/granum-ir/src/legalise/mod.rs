//! Legalising: turns a [`Kernel`] into the [`Program`]s that a GPU runs.
//!
//! A team is a block, whose threads are groups of *lanes*. All lanes of a thread run the code outside lanes loops with
//! the same values, and the first has its effects. A fault is recorded and the thread jumps to the nearest *catch*: it
//! may neither trap, which kills the context, nor return, which strands the threads that wait for it.

mod atomic;
mod batch;
mod cascade;
mod chain;
mod exchange;
mod geometry;
pub mod layout;
mod lockstep;
mod memory;
mod nested;
mod offset;
mod pattern;
mod regions;
mod report;
pub mod residue;
mod roots;
mod scan;
mod stop;
mod table;
mod target;
mod traverse;
mod variant;
mod views;
mod watch;

pub use geometry::{Geometry, configure, team_shape};
pub use target::{Feature, MAX_THREADS, Target};
pub use variant::Variant;

use crate::ir::verify;
use crate::ir::{
    Address, Base, Builder, Effect, Func, Home, Instruction, Kernel, Label, Local, LocalId, Origin, Position, Program,
    Register, Role, Scalar, Source, Stmt, Table, Usage, Val,
};
use crate::source::view_words;
use batch::Trip;
use layout::word;
use std::collections::HashMap;

struct Legaliser<'a> {
    b: &'a Builder<Instruction>,
    kernel: &'a Kernel,
    variant: &'a Variant,
    warp: usize,
    adds_floats: bool,
    rank: usize,
    /// What stands for each of the kernel's registers, locals and labels.
    values: Table<Register, Val>,
    locals: Table<LocalId, Local>,
    labels: HashMap<Label, Exit>,
    league_rank: Val,
    /// Zero while the thread runs; otherwise [`DEAD`], or the code of the exit that it is on its way to.
    jump: Local,
    catch: Label,
    /// Whether `jump` is known to be zero in the whole block.
    all_active: bool,
    /// Where the block goes when a barrier fails.
    skip: Label,
    /// How many ways to fault have been emitted.
    faults: usize,
    /// Whether threads look for the faults of others, as [`stop`] describes.
    polls: bool,
    /// See [`Program::rolled`].
    rolled: Vec<Val>,
    /// Whether each lane acts for itself.
    lanes_apart: bool,
    watcher: Option<watch::Watcher>,
}

#[derive(Clone, Copy)]
enum Exit {
    Direct(Label),
    /// The end of a block with a collective in it, which a thread reaches in step with its team.
    Deferred(Val),
}

const ACTIVE: Val = Val { ty: Scalar::U32, source: Source::Const(0) };
const DEAD: Val = Val { ty: Scalar::U32, source: Source::Const(u32::MAX as u64) };

/// The programs of a launch over an index space of this rank, in the order in which they run. With a label
/// they have an [`Origin`].
pub fn legalise(kernel: &Kernel, target: &Target, variant: &Variant, rank: usize, label: Option<&str>) -> Vec<Program> {
    let build = |polls: bool, has_barriers: bool, emit: &dyn Fn(&mut Legaliser)| {
        let b = Builder::default();
        let (body, rolled) = b.capture(|| {
            let jump = b.variable(ACTIVE);
            b.block(|catch| {
                let mut l = Legaliser {
                    b: &b,
                    kernel,
                    variant,
                    warp: target.warp,
                    adds_floats: target.adds_floats,
                    rank,
                    values: Table::filled(Val::FALSE, kernel.definitions.len()),
                    locals: kernel.locals.iter().map(|local| b.local(local.ty, local.len)).collect(),
                    labels: HashMap::new(),
                    league_rank: Val::size(0),
                    jump,
                    catch,
                    // A thread that has faulted stays so in the block's later teams.
                    all_active: !variant.looping,
                    skip: catch,
                    faults: 0,
                    polls,
                    rolled: Vec::new(),
                    lanes_apart: variant.lanes == 1,
                    watcher: target.watches_for_races.then(|| watch::Watcher::new(&b)),
                };
                l.leave_if_failed(has_barriers);
                emit(&mut l);
                l.rolled
            })
        });
        let (registers, threads) = (b.definitions().len(), variant.threads());
        let mut program = Program {
            body,
            parameters: Vec::new(),
            kernel_words: kernel.words,
            registers,
            rolled,
            locals: b.locals().iter().copied().collect(),
            threads,
            warp: target.warp,
            least_blocks: variant.least_blocks,
            fast_math: kernel.fast_math,
            origin: label.map(|label| Origin { label: label.into(), start: kernel.start, locations: b.locations() }),
        };
        program.tidy(|word| role(kernel, word));
        verify::after("legalising", &program, verify::program);
        program
    };
    let program = |emit: &dyn Fn(&mut Legaliser)| {
        let unpolled = build(false, false, emit);
        // A race is a fault that any program can have.
        let polls = target.watches_for_races || can_fault(&unpolled);
        // The polls of a long launch are barriers too.
        if polls { build(true, unpolled.has_barriers() || variant.is_long, emit) } else { unpolled }
    };
    match (&kernel.reduction, &kernel.output) {
        (Some(reduction), Some(output)) if variant.is_endless_scan => {
            vec![program(&|l| l.endless_scan(reduction, output))]
        }
        (Some(reduction), Some(output)) if let Some(group) = variant.chain => {
            vec![program(&|l| l.clear_chain()), program(&|l| l.chained_scan(reduction, output, group))]
        }
        (Some(reduction), Some(output)) => {
            vec![program(&|l| l.scan_totals(reduction)), program(&|l| l.scan_prefixes(reduction, output))]
        }
        (Some(reduction), None) => vec![program(&|l| l.parallel_reduce(reduction))],
        (None, _) => vec![program(&|l| l.each_result(&mut |_, _| {}))],
    }
}

/// Whether a program has a way to report a fault.
pub fn can_fault(program: &Program) -> bool {
    program.reads(program.kernel_words + word::REPORT)
}

fn role(kernel: &Kernel, word: usize) -> Role {
    let is_here = |home: &Home| matches!(home, Home::Captured(first) if first + view_words::ADDRESS == word);
    match kernel.arrays.iter().find(|array| is_here(&array.home)) {
        Some(array) if !array.written => Role::ReadOnly,
        Some(_) if !kernel.is_team && !kernel.analysis.scatters => Role::Exclusive,
        None if word == kernel.words + word::COPY => Role::ReadOnly,
        _ => Role::Shared,
    }
}

fn position(position: Position) -> Val {
    Val { ty: Scalar::U32, source: Source::Position(position) }
}

impl<'a> Legaliser<'a> {
    /// One of the words that follow the kernel's own.
    fn word(&self, word: usize) -> Val {
        Val::word(Scalar::U64, self.kernel.words + word)
    }

    fn memory(&self, word: usize, offset: Val) -> Address {
        Address { base: Base::Word(self.kernel.words + word), offset }
    }

    fn fixed(&self, word: usize, offset: usize) -> Address {
        self.memory(word, Val::size(offset))
    }

    /// The type in which items and elements are counted.
    fn counting(&self) -> Scalar {
        if self.variant.narrow { Scalar::U32 } else { Scalar::U64 }
    }

    fn lane(&self) -> Val {
        self.b.rem(position(Position::Thread), Val::u32(self.variant.lanes))
    }

    fn team_rank(&self) -> Val {
        self.b.div(position(Position::Thread), Val::u32(self.variant.lanes))
    }

    fn value(&self, value: Val) -> Val {
        let b = self.b;
        match value.source {
            Source::Register(register) => self.values[register],
            Source::Position(Position::LeagueRank) => self.league_rank,
            Source::Position(Position::LeagueSize) => self.word(word::EXTENT),
            Source::Position(Position::TeamRank) => b.cast(self.team_rank(), Scalar::U64),
            Source::Position(_) => Val::size(self.variant.size),
            // Lets the compiler see that comparing with an extent takes 32 bits.
            Source::Word(word) if self.variant.narrow && self.is_extent(word) => {
                b.cast(b.cast(value, Scalar::U32), Scalar::U64)
            }
            Source::Word(_) | Source::Const(_) => value,
        }
    }

    fn is_extent(&self, word: usize) -> bool {
        self.kernel.arrays.iter().any(|array| match array.home {
            Home::Captured(first) => {
                (first + view_words::extent(0)..first + view_words::extent(array.rank)).contains(&word)
            }
            Home::Scratch { .. } => false,
        })
    }

    fn all_values(&self, values: &[Val]) -> Vec<Val> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn assign(&mut self, registers: &[Val], values: &[Val]) {
        for (register, &value) in registers.iter().zip(values) {
            self.values[register.register().expect("results are registers")] = value;
        }
    }

    fn read(&self, locals: &[Local]) -> Vec<Val> {
        locals.iter().map(|&local| self.b.get(local)).collect()
    }

    fn write(&self, locals: &[Local], values: &[Val]) {
        locals.iter().zip(values).for_each(|(&local, &value)| self.b.set(local, value));
    }

    fn inline(&mut self, function: &Func, arguments: &[Val]) -> Vec<Val> {
        self.assign(&function.parameters, arguments);
        self.body(&function.body);
        self.all_values(&function.results)
    }

    fn body(&mut self, body: &[Stmt<Effect>]) {
        for stmt in body {
            self.go_to(stmt);
            self.statement(stmt);
        }
    }

    fn go_to(&self, stmt: &Stmt<Effect>) {
        self.kernel.location(stmt).into_iter().for_each(|location| self.b.go_to(location));
    }

    fn statement(&mut self, stmt: &Stmt<Effect>) {
        let b = self.b;
        match stmt {
            Stmt::Let(to, expr) => {
                let expr = expr.map(|value| self.value(value), |local| self.locals[local.id]);
                self.assign(&[*to], &[b.compute(to.ty, self.looked_up(self.fused(expr)))]);
            }
            Stmt::Set(local, at, value) => {
                b.push(Stmt::Set(self.locals[local.id], self.value(*at), self.value(*value)))
            }
            Stmt::If(condition, then, otherwise) => {
                // Both arms are emitted even if the condition has become constant, to define their registers.
                let condition = self.value(*condition);
                let [then, otherwise] = [then, otherwise].map(|arm| b.capture(|| self.body(arm)).0);
                b.push(Stmt::If(condition, then, otherwise));
            }
            Stmt::Loop(body) => {
                let poll = self.poller(Some(self.period_of_unbounded(body)));
                let (trip, ()) = b.capture(|| {
                    poll(self);
                    self.body(body);
                });
                b.push(Stmt::Loop(trip));
            }
            Stmt::For(counter, count, body) => {
                let enter = &|l: &mut Self, k| l.assign(&[*counter], &[b.cast(k, counter.ty)]);
                let trips = b.cast(self.value(*count), self.loop_type(*counter));
                self.repeat(trips, &[*count], Trip { enter, body, run: &|l, _, body| l.body(body) });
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

    /// The type of the counter of a loop, which its first variable names.
    fn loop_type(&self, name: Val) -> Scalar {
        let is_short = |proof: &&std::sync::Arc<crate::prove::Proof>| {
            name.register().is_some_and(|register| proof.short_loops.binary_search(&register).is_ok())
        };
        self.variant.proof.as_ref().filter(is_short).map_or(Scalar::U64, |_| Scalar::U32)
    }

    fn effect(&mut self, effect: &Effect) {
        match effect {
            Effect::Locate { element, access, index, shape, root } => {
                self.check(*access, index, shape);
                self.place(*element, *access, root);
            }
            Effect::Load(to, cell) => {
                let value = self.load_cell(*to, cell);
                self.assign(&[*to], &[value]);
            }
            Effect::Store(cell, value) => self.once(|l| {
                l.watch(cell, Usage::Write, None);
                l.store(l.address(cell), l.value(*value));
            }),
            Effect::Atomic(to, op, cell, value) => {
                let old = self.once_for_all(to.ty, |l| {
                    l.watch(cell, Usage::Atomic, None);
                    l.atomic(*op, l.address(cell), l.value(*value))
                });
                self.assign(&[*to], &[old]);
            }
            Effect::Scatter(cells, reduction) => self.apart(|l, lanes_apart| {
                l.b.when(l.b.or(lanes_apart, l.b.is(l.lane(), 0)), || l.scatter(cells, reduction));
            }),
            Effect::Clear { array, .. } => self.clear_own(*array),
            Effect::Fault { site, words } => self.fault(*site, &self.all_values(words)),
            Effect::Print { site, words } => self.once(|l| l.print(*site, &l.all_values(words))),
            Effect::Nested(nested) => self.nested(nested),
            Effect::Barrier { .. } | Effect::Collective { .. } => unreachable!("collectives run in lockstep"),
        }
    }

    /// Emits an effect of a thread, on one of its lanes.
    fn once(&mut self, emit: impl FnOnce(&mut Self)) {
        let b = self.b;
        b.when(if self.lanes_apart { Val::TRUE } else { b.is(self.lane(), 0) }, || emit(self));
    }

    /// As [`Self::once`], and gives every lane the result.
    fn once_for_all(&mut self, ty: Scalar, emit: impl FnOnce(&mut Self) -> Val) -> Val {
        if self.lanes_apart {
            return emit(self);
        }
        let (b, result) = (self.b, self.b.variable(Val::bits(ty, 0)));
        self.once(|l| b.set(result, emit(l)));
        self.shuffle(b.get(result), Val::u32(0), self.variant.lanes)
    }

    /// Emits code in which each lane acts for itself, and tells it whether that was so before. If one lane faults, all
    /// lanes of its thread do.
    fn apart(&mut self, emit: impl FnOnce(&mut Self, Val)) {
        if self.lanes_apart {
            return emit(self, Val::TRUE);
        }
        let faults = self.faults;
        self.lanes_apart = true;
        self.catching(|l| emit(l, Val::FALSE));
        self.lanes_apart = false;
        if self.faults > faults {
            let b = self.b;
            b.when(self.group_vote(b.ne(b.get(self.jump), ACTIVE), self.variant.lanes), || self.suspend(DEAD));
        }
    }

    /// Emits code after which a thread that has faulted in it carries on.
    fn catching(&mut self, emit: impl FnOnce(&mut Self)) {
        self.b.block(|catch| {
            let outer = std::mem::replace(&mut self.catch, catch);
            emit(self);
            self.catch = outer;
        });
    }

    fn suspend(&mut self, code: Val) {
        self.all_active = false;
        self.b.set(self.jump, code);
        self.b.push(Stmt::Break(self.catch));
    }

    /// How many of `first`, `first + step` and so on are below `end`, and the function that gives each.
    fn steps(&self, first: Val, end: Val, step: Val) -> (Val, impl Fn(Val) -> Val + use<'a>) {
        let (b, one) = (self.b, end.like(1));
        let [first, step] = [first, step].map(|value| b.cast(value, end.ty));
        let trips = match (first.constant(), step.constant()) {
            (Some(0), Some(1)) => end,
            _ => b.select(b.lt(first, end), b.add(b.div(b.sub(b.sub(end, first), one), step), one), end.like(0)),
        };
        (trips, move |trip| b.add(first, b.mul(trip, step)))
    }

    /// Runs `body` on each of the [`steps`](Self::steps). Returns the loop's counter.
    fn share(&mut self, first: Val, end: Val, step: Val, body: impl FnOnce(&mut Self, Val)) -> Val {
        let (trips, nth) = self.steps(first, end, step);
        self.b.count(trips, |trip| {
            body(self, nth(trip));
            trip
        })
    }

    /// As [`Self::share`], for a loop that unrolling would not speed up.
    fn share_rolled(&mut self, first: Val, end: Val, step: Val, body: impl FnOnce(&mut Self, Val)) {
        let counter = self.share(first, end, step, body);
        self.rolled.push(counter);
    }
}
