//! What back ends want to know about a kernel, whatever the launch.

use super::overflow::OverflowChecks;
use super::{
    Append, ArrayId, BinaryOp, Effect, Exchange, Expr, Func, Kernel, Level, LocalId, Location, Position, Reduction,
    Register, Scalar, Source, Stmt, Table, Traversal, Treatment, Val, walk_deep,
};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Analysis {
    /// A guess at the statements that one index executes. Like `statements`, it leaves out checks for overflow.
    pub cost: u64,
    pub statements: usize,
    pub has_loops: bool,
    /// Whether the count of some loop is no constant.
    pub has_variable_loops: bool,
    /// Whether data decides the length of some loop, as in a search, a merge or a row of a sparse matrix.
    pub has_uneven_loops: bool,
    pub has_lanes: bool,
    pub prints: bool,
    /// Whether indices or teams may see each other's plain writes.
    pub has_fences: bool,
    /// Whether a `Scatter` or a user's operator may take a lock.
    pub may_lock: bool,
    pub treatments: Table<ArrayId, Treatment>,
    pub traversal: Traversal,
    pub appends: Vec<Append>,
    /// The reduction that a fused kernel ends in, and the first of its words.
    pub leader: Option<(&'static Kernel, usize)>,
    /// The most scalars that a reduction, scan or `single` exchanges, and that a broadcast or a shuffle does.
    pub exchanged: usize,
    pub broadcast: usize,
    /// The threads of its widest warp, or zero. A team's size must be a multiple of it.
    pub widest_warp: usize,
    /// The first place where the kernel could tell its team from a team of one thread.
    pub sees_team_size: Option<Location>,
    /// The words that a proof depends on, in order.
    pub proof_words: Vec<usize>,
    /// For each register, whether it reaches an index, a divisor or a loop bound: a value that is checked before it is
    /// used, and so must be loaded only once.
    pub controls: Table<Register, bool>,
    /// For each register, whether it is computed from an element of an array.
    loaded: Table<Register, bool>,
}

/// How many iterations a loop of unknown length is taken to have.
const ASSUMED_TRIPS: u64 = 64;
/// An accumulation counts as a load, an operation and a store.
const ACCUMULATION_STATEMENTS: u64 = 3;
/// An exact join has more, but beginning and ending a sum takes so long that it is best cut into few parts.
const EXACT_JOIN_STATEMENTS: u64 = 4;

impl Analysis {
    pub fn of(kernel: &Kernel, sees_team_size: Option<Location>) -> Analysis {
        let mut analysis = Analysis { sees_team_size, exchanged: kernel.body.results.len(), ..Analysis::default() };
        let mut controlling = Vec::new();
        let mut conditions = Vec::new();
        let mut assigned = Table::filled(Vec::new(), kernel.locals.len());
        analysis.loaded = Table::filled(false, kernel.definitions.len());
        let checks = OverflowChecks::of(kernel);
        let mut visit = |stmt: &Stmt<Effect>| {
            analysis.trace_data(stmt);
            match stmt {
                Stmt::Let(_, Expr::Get(_, at) | Expr::Pick(at, _)) | Stmt::For(_, at, _) => controlling.push(*at),
                Stmt::Let(to, Expr::Binary(BinaryOp::Div | BinaryOp::Rem, _, by)) if to.ty.is_integer() => {
                    controlling.push(*by);
                }
                Stmt::Set(local, at, value) => {
                    controlling.push(*at);
                    assigned[local.id].push(*value);
                }
                Stmt::If(condition, ..) => conditions.push(*condition),
                Stmt::Do(effect) => match effect {
                    Effect::Locate { index, shape, root, .. } => {
                        controlling.extend([index, shape, root].into_iter().flatten())
                    }
                    Effect::Load(_, cell) | Effect::Store(cell, _) => controlling.push(cell.offset),
                    Effect::Accumulate(accumulation) => controlling.push(accumulation.cell.offset),
                    Effect::Collective { exchange: Exchange::Broadcast(rank), results, .. } => {
                        analysis.broadcast = analysis.broadcast.max(results.len());
                        controlling.push(*rank);
                    }
                    Effect::Collective { exchange: Exchange::Shuffle { width, from }, results, .. } => {
                        // One more tells whether the thread has come.
                        analysis.broadcast = analysis.broadcast.max(results.len() + 1);
                        analysis.widest_warp = analysis.widest_warp.max(*width);
                        controlling.push(*from);
                    }
                    Effect::Fence(_) => analysis.has_fences = true,
                    Effect::Collective { results, .. } => analysis.exchanged = analysis.exchanged.max(results.len()),
                    Effect::Print { .. } => analysis.prints = true,
                    Effect::Scatter(..) | Effect::Critical(_) => analysis.may_lock = true,
                    Effect::Nested(nested) => {
                        analysis.has_lanes |= matches!(nested.level, Level::Lanes | Level::All);
                        if effect.is_collective(&kernel.arrays) {
                            analysis.exchanged = analysis.exchanged.max(nested.results.len());
                        }
                        controlling.extend(nested.lower.iter().chain(&nested.counts));
                    }
                    _ => {}
                },
                _ => {}
            }
        };
        kernel.functions().for_each(|function| walk_deep(&function.body, &mut visit));

        analysis.measure(kernel, &checks);
        analysis.treatments = Treatment::of_arrays(kernel);
        analysis.traversal = Traversal::of(kernel);
        if analysis.traversal.has_atomics && !analysis.has_fences {
            analysis.appends = Append::all(kernel);
        }
        conditions.extend(&controlling);
        analysis.proof_words = Slice::of(kernel, conditions, &Table::new()).words.into_iter().collect();
        analysis.controls = Slice::of(kernel, controlling, &assigned).registers;
        analysis
    }

    fn measure(&mut self, kernel: &Kernel, checks: &OverflowChecks) {
        // Most of the code of an exact sum hardly ever runs.
        let is_exact = kernel.reduction.as_ref().is_some_and(|reduction| reduction.is_exact);
        let counted = if is_exact { 1 + usize::from(kernel.output.is_some()) } else { usize::MAX };
        self.cost = if is_exact { EXACT_JOIN_STATEMENTS } else { 1 };
        for function in kernel.functions().take(counted) {
            self.cost = self.cost.saturating_add(cost(&function.body, checks));
            walk_deep(&function.body, &mut |stmt| {
                self.has_loops |= matches!(stmt, Stmt::Loop(_) | Stmt::For(..) | Stmt::Do(Effect::Nested(_)));
                self.has_variable_loops |= match stmt {
                    Stmt::For(_, count, _) => count.constant().is_none(),
                    _ => matches!(stmt, Stmt::Loop(_) | Stmt::Do(Effect::Nested(_))),
                };
                self.has_uneven_loops |= match *stmt {
                    Stmt::For(_, count, _) => self.comes_from_data(count),
                    _ => matches!(stmt, Stmt::Loop(_)),
                };
                self.statements += match stmt {
                    Stmt::Do(Effect::Accumulate(_)) => ACCUMULATION_STATEMENTS as usize,
                    _ => usize::from(!checks.contain(stmt)),
                };
            });
        }
    }

    fn trace_data(&mut self, stmt: &Stmt<Effect>) {
        let to = match stmt {
            Stmt::Do(Effect::Load(to, _)) => to,
            Stmt::Let(to, expr) if expr.operands().into_iter().any(|value| self.comes_from_data(value)) => to,
            _ => return,
        };
        self.loaded[to.register().expect("results are registers")] = true;
    }

    /// A guess at how often a launch of this many indices, or threads of teams, accumulates into one array.
    pub(crate) fn contributions(&self, indices: u64) -> u64 {
        indices.saturating_mul(if self.has_loops { ASSUMED_TRIPS } else { 1 })
    }

    /// A guess, which does not follow variables.
    pub(crate) fn comes_from_data(&self, value: Val) -> bool {
        value.register().is_some_and(|register| self.loaded[register])
    }
}

fn cost(body: &[Stmt<Effect>], checks: &OverflowChecks) -> u64 {
    let of_one = |stmt: &Stmt<Effect>| {
        let (trips, functions) = match stmt {
            Stmt::For(_, count, _) => (count.constant().unwrap_or(ASSUMED_TRIPS), Vec::new()),
            Stmt::Loop(_) => (ASSUMED_TRIPS, Vec::new()),
            Stmt::Do(effect @ Effect::Nested(_)) => (ASSUMED_TRIPS, effect.functions()),
            Stmt::Do(Effect::Accumulate(_)) => return ACCUMULATION_STATEMENTS,
            Stmt::Do(effect) => (1, effect.functions()),
            Stmt::Let(_, Expr::Unary(super::UnaryOp::Math(_), _)) => return 16,
            _ => (1, Vec::new()),
        };
        let bodies = stmt.bodies().chain(functions.into_iter().map(|function| &function.body));
        bodies.map(|inner| cost(inner, checks)).fold(1, u64::saturating_add).saturating_mul(trips)
    };
    body.iter().filter(|stmt| !checks.contain(stmt)).map(of_one).fold(0, u64::saturating_add)
}

/// What some operands are computed from.
struct Slice {
    registers: Table<Register, bool>,
    words: BTreeSet<usize>,
    positions: Vec<Position>,
}

impl Slice {
    /// Follows the locals for which `assigned` lists the values that they receive.
    fn of(kernel: &Kernel, mut pending: Vec<Val>, assigned: &Table<LocalId, Vec<Val>>) -> Slice {
        let registers = Table::filled(false, kernel.definitions.len());
        let mut slice = Slice { registers, words: BTreeSet::new(), positions: Vec::new() };
        let mut followed = Table::filled(false, assigned.len());
        while let Some(value) = pending.pop() {
            match value.source {
                Source::Word(word) if !value.ty.is_float() => _ = slice.words.insert(word),
                Source::Position(position) => slice.positions.push(position),
                Source::Register(register) if !std::mem::replace(&mut slice.registers[register], true) => {
                    let Some(expr) = &kernel.definitions[register] else { continue };
                    pending.extend(expr.operands());
                    if let Expr::Get(local, _) = expr
                        && followed.get_mut(local.id).is_some_and(|seen| !std::mem::replace(seen, true))
                    {
                        pending.extend(&assigned[local.id]);
                    }
                }
                _ => {}
            }
        }
        slice
    }
}

impl Reduction {
    /// Whether the join computes an `f32`, and does not merely choose one.
    pub fn rounds_f32(&self) -> bool {
        let mut rounds = false;
        walk_deep(&self.join.body, &mut |stmt| {
            if let Stmt::Let(to, expr) = stmt {
                let chooses = matches!(
                    expr,
                    Expr::Select(..) | Expr::Pick(..) | Expr::Get(..) | Expr::Binary(BinaryOp::Min | BinaryOp::Max, ..)
                );
                rounds |= to.ty == Scalar::F32 && !chooses;
            }
        });
        rounds
    }
}

impl Kernel {
    /// Whether users have no reason to expect its blocks in roughly ascending order, as they do for lines and appends.
    pub fn is_reversible(&self) -> bool {
        !(self.is_team || self.output.is_some() || self.analysis.prints || self.analysis.traversal.has_atomics)
    }

    /// Whether an operand is the same on all threads of a team because it comes from a collective.
    pub(crate) fn is_team_wide(&self, value: Val, collective: &[Val]) -> bool {
        let slice = Slice::of(self, vec![value], &Table::new());
        let mut inputs = slice
            .registers
            .ids()
            .filter(|&register| slice.registers[register])
            .filter(|&register| matches!(self.definitions[register], None | Some(Expr::Get(..))))
            .peekable();
        !slice.positions.contains(&Position::TeamRank)
            && inputs.peek().is_some()
            && inputs.all(|register| collective.iter().any(|result| result.register() == Some(register)))
    }

    /// The operation on each scalar, for a reducer that joins each with one commutative operation.
    pub fn componentwise(&self, reduction: &Reduction) -> Option<Vec<BinaryOp>> {
        use BinaryOp::*;
        let Func { parameters, body, results } = &reduction.join;
        let (left, right) = parameters.split_at(results.len());
        let operation = |k: usize| match self.definitions[results[k].register()?] {
            Some(Expr::Binary(op @ (Add | Mul | Min | Max | And | Or | Xor), a, b)) => {
                ((a, b) == (left[k], right[k]) || (b, a) == (left[k], right[k])).then_some(op)
            }
            _ => None,
        };
        body.iter().all(|stmt| matches!(stmt, Stmt::Let(..))).then(|| (0..results.len()).map(operation).collect())?
    }
}
