//! The first pass of legalising: maps a pattern to blocks, threads and lanes.
//!
//! A team is a block, whose threads are groups of *lanes*. All lanes of a thread run the code outside lanes loops with
//! the same values, and the first has its effects. A fault is recorded and the thread jumps to the nearest *catch*: it
//! may neither trap, which kills the context, nor return, which strands the threads that wait for it.
//!
//! Checks, batches, polls and watches are made here and not by passes of their own. Each check or poll is a way for a
//! thread to drop out, which decides whether the next barrier must be a vote. Batches and watches need to know which
//! trips of a loop fall to a thread.

mod accumulation;
mod batch;
mod cascade;
mod chain;
mod division;
mod exchange;
mod folding;
mod funnel;
mod hoist;
mod lanes;
mod lockstep;
mod memory;
mod nested;
mod outline;
mod pattern;
mod poll;
mod scan;
mod scatter;
mod statement;
mod straight;
mod traverse;
mod uniform;
mod warp;
mod watch;

pub(super) use division::reciprocal;

use super::emit::HostWords;
use super::target::Target;
use super::variant::Variant;
use crate::ir::{
    Builder, Instruction, Kernel, Label, Local, LocalId, Origin, Position, Program, Pseudo, Register, Scalar, SiteId,
    Source, Stmt, Table, Val,
};
use std::collections::HashMap;

struct Distributor<'a> {
    b: &'a Builder<Instruction>,
    kernel: &'a Kernel,
    variant: &'a Variant,
    host: HostWords,
    warp: usize,
    rank: usize,
    /// What stands for each of the kernel's registers, locals and labels.
    values: Table<Register, Val>,
    locals: Table<LocalId, Local>,
    labels: HashMap<Label, Exit>,
    /// The labels by which the innermost open loop of the kernel is left, if there is such a loop.
    outer_exits: Option<Vec<Label>>,
    league_rank: Val,
    /// Zero while the thread runs; otherwise [`DEAD`], or the code of the exit that it is on its way to.
    jump: Local,
    catch: Label,
    /// Whether `jump` is known to be zero in the whole block.
    all_active: bool,
    /// Whether it is known to be zero or [`DEAD`], between the statements that have collectives.
    none_waits: bool,
    /// Where the block goes when a barrier fails.
    skip: Label,
    /// Whether a barrier that goes there has been emitted.
    may_skip: bool,
    uniformity: uniform::Uniformity,
    always_votes: bool,
    /// How many ways to fault have been emitted.
    faults: usize,
    /// Whether threads look for the faults of others, as [`poll`] describes.
    polls: bool,
    /// These four are those of the [`Program`].
    rolled: Vec<Val>,
    unrolled: Vec<Val>,
    hidden: Vec<Val>,
    least_blocks: usize,
    /// Whether each lane acts for itself.
    is_per_lane: bool,
    holds_lock: bool,
    /// Whether another index of an unrolled item follows this one, with no branch between them.
    has_next_index: bool,
    deferred: straight::Deferred,
    /// The checks that were made before the current loop.
    hoisted: Vec<hoist::Bound>,
    /// Each index and extent of the checks that a thread has passed on every way to the current statement.
    passed: Vec<[Val; 2]>,
    watcher: Option<watch::Watcher>,
}

#[derive(Clone, Copy)]
enum Exit {
    Direct(Label),
    /// The end of a block with a collective in it, which a thread reaches in step with its team.
    Deferred(Val),
    /// One outside a [funnelled](funnel) loop. A thread sets `way` to its number, and goes to the end of its trip.
    Noted {
        way: Local,
        number: Val,
        end: Label,
    },
}

const ACTIVE: Val = Val { ty: Scalar::U32, source: Source::Const(0) };
const DEAD: Val = Val { ty: Scalar::U32, source: Source::Const(u32::MAX as u64) };

/// The programs of a launch, as for [`legalise`](super::legalise), but with pseudo-instructions and dead code.
pub fn programs(kernel: &Kernel, target: &Target, variant: &Variant, rank: usize, label: Option<&str>) -> Vec<Program> {
    let launch = Launch { kernel, target, variant, rank, label };
    match (&kernel.reduction, &kernel.output) {
        (Some(reduction), Some(output)) if variant.is_endless_scan => {
            vec![launch.program(&|d| d.endless_scan(reduction, output))]
        }
        (Some(reduction), Some(output)) if let Some(group) = variant.chain => {
            vec![launch.program(&|d| d.clear_chain()), launch.program(&|d| d.chained_scan(reduction, output, group))]
        }
        (Some(reduction), Some(output)) => {
            vec![launch.program(&|d| d.scan_totals(reduction)), launch.program(&|d| d.scan_prefixes(reduction, output))]
        }
        (Some(reduction), None) => vec![launch.program(&|d| d.parallel_reduce(reduction))],
        (None, _) => vec![launch.program(&|d| d.each_result(&mut |_, _| {}))],
    }
}

struct Launch<'a> {
    kernel: &'a Kernel,
    target: &'a Target,
    variant: &'a Variant,
    rank: usize,
    label: Option<&'a str>,
}

impl Launch<'_> {
    /// A program that can fault must poll, and only emitting it shows whether it can. It is then emitted again.
    fn program(&self, emit: &dyn Fn(&mut Distributor)) -> Program {
        let unpolled = self.build(false, false, emit);
        let can_fault = unpolled.has(|instruction| matches!(instruction.pseudo(), Some(Pseudo::Fault { .. })));
        // A race is a fault that any program can have.
        if !can_fault && !self.target.watches_for_races {
            return unpolled;
        }
        // The polls of a long launch are barriers too.
        self.build(true, unpolled.has_barriers() || self.variant.is_long, emit)
    }

    fn build(&self, polls: bool, has_barriers: bool, emit: &dyn Fn(&mut Distributor)) -> Program {
        let Launch { kernel, target, variant, rank, label } = *self;
        let b = &Builder::default();
        let (body, (rolled, unrolled, hidden, least_blocks)) = b.capture(|| {
            let jump = b.variable(ACTIVE);
            b.block(|catch| {
                let mut d = Distributor {
                    b,
                    kernel,
                    variant,
                    host: HostWords::after(kernel.words),
                    warp: target.warp,
                    rank,
                    values: Table::filled(Val::FALSE, kernel.definitions.len()),
                    locals: kernel.locals.iter().map(|local| b.local(local.ty, local.len)).collect(),
                    labels: HashMap::new(),
                    outer_exits: None,
                    league_rank: Val::size(0),
                    jump,
                    catch,
                    // A thread that has faulted stays so in the block's later teams. A program without polls has no faults.
                    all_active: !(variant.looping && polls),
                    none_waits: true,
                    skip: catch,
                    may_skip: false,
                    uniformity: uniform::Uniformity::of(kernel),
                    always_votes: target.always_votes,
                    faults: 0,
                    polls,
                    rolled: Vec::new(),
                    unrolled: Vec::new(),
                    hidden: Vec::new(),
                    least_blocks: variant.least_blocks,
                    is_per_lane: variant.lanes == 1,
                    holds_lock: false,
                    has_next_index: false,
                    deferred: straight::Deferred::default(),
                    hoisted: Vec::new(),
                    passed: Vec::new(),
                    watcher: target.watches_for_races.then(|| watch::Watcher::new(b)),
                };
                d.leave_if_failed(has_barriers);
                emit(&mut d);
                (d.rolled, d.unrolled, d.hidden, d.least_blocks)
            })
        });
        Program {
            body,
            parameters: Vec::new(),
            kernel_words: kernel.words,
            registers: b.register_count(),
            rolled,
            unrolled,
            hidden,
            locals: b.locals().iter().copied().collect(),
            threads: variant.threads(),
            warp: target.warp,
            least_blocks,
            fast_math: kernel.fast_math,
            origin: label.map(|label| Origin { label: label.into(), start: kernel.start, locations: b.locations() }),
        }
    }
}

fn position(position: Position) -> Val {
    Val { ty: Scalar::U32, source: Source::Position(position) }
}

impl<'a> Distributor<'a> {
    /// One of the words that follow the kernel's own.
    fn word(&self, word: usize) -> Val {
        self.host.value(word)
    }

    /// The type in which items and elements are counted.
    fn counting(&self) -> Scalar {
        if self.variant.narrow { Scalar::U32 } else { Scalar::U64 }
    }

    fn read(&self, locals: &[Local]) -> Vec<Val> {
        locals.iter().map(|&local| self.b.get(local)).collect()
    }

    fn write(&self, locals: &[Local], values: &[Val]) {
        locals.iter().zip(values).for_each(|(&local, &value)| self.b.set(local, value));
    }

    /// Records a fault, and ends the thread.
    fn fault(&mut self, site: SiteId, words: &[Val]) {
        self.b.pseudo(Pseudo::Fault { site, location: self.kernel.sites[site].location, words: words.to_vec() });
        self.faults += 1;
        self.suspend(DEAD);
    }

    /// Emits code after which a thread that has faulted in it carries on.
    fn catching(&mut self, emit: impl FnOnce(&mut Self)) {
        self.b.block(|catch| {
            let outer = std::mem::replace(&mut self.catch, catch);
            emit(self);
            self.catch = outer;
        });
    }

    /// Takes the thread out of the running, with this code in `jump`.
    fn suspend(&mut self, code: Val) {
        self.all_active = false;
        self.b.set(self.jump, code);
        self.b.push(Stmt::Break(self.catch));
    }

    /// How many of `first`, `first + step` and so on are below `end`, and the function that gives each.
    fn steps(&self, first: Val, end: Val, step: Val) -> (Val, impl Fn(Val) -> Val + use<'a>) {
        let b = self.b;
        let one = end.like(1);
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
