//! How each value of a parallel loop differs between its lanes, and where the lanes part.
//!
//! A *divergent* construct is one that some lanes may run while others wait: a branch on a varying condition, a loop
//! with a varying count, or a block that lanes leave at different times. Shapes speak only of the active lanes.

use super::pass::split::stride_of;
use super::routine::{Op, Parallel, visit};
use crate::ir::{BinaryOp, Expr, Label, Local, LocalId, Stmt, Val};
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// Each lane has this much more than the one before, modulo the type.
    Linear(i64),
    Varying,
}

pub const UNIFORM: Shape = Shape::Linear(0);

#[derive(Default)]
pub struct Shapes {
    /// Those that are missing are uniform.
    registers: HashMap<Val, Shape>,
    /// The loop's private locals that have been assigned.
    locals: HashMap<LocalId, Shape>,
    divergent_blocks: HashSet<Label>,
    /// The addresses of the assignments that must leave the inactive lanes as they are.
    blended: HashSet<*const Stmt<Op>>,
    /// Conditions such as `i == wanted`, which hold in at most one lane.
    rare: HashSet<Val>,
}

impl Shapes {
    pub fn of(&self, value: Val) -> Shape {
        self.registers.get(&value).copied().unwrap_or(UNIFORM)
    }

    pub fn of_local(&self, local: Local) -> Shape {
        self.locals.get(&local.id).copied().unwrap_or(UNIFORM)
    }

    pub fn holds_once(&self, condition: Val) -> bool {
        self.rare.contains(&condition)
    }

    pub fn is_divergent(&self, block: Label) -> bool {
        self.divergent_blocks.contains(&block)
    }

    pub fn is_blended(&self, assignment: &Stmt<Op>) -> bool {
        self.blended.contains(&std::ptr::from_ref(assignment))
    }
}

/// Statements are numbered in the order of [`visit`].
struct Uses {
    all: RangeInclusive<usize>,
    last_read: usize,
}

/// A construct around the statement that is being looked at.
struct Region {
    statements: RangeInclusive<usize>,
    label: Option<Label>,
    is_loop: bool,
    is_divergent: bool,
    is_each_lane: bool,
}

struct Analysis<'a> {
    parallel: &'a Parallel,
    shapes: Shapes,
    uses: HashMap<LocalId, Uses>,
    /// For each list of statements, by its address, the number of the last statement within it.
    ends: HashMap<*const Vec<Stmt<Op>>, usize>,
    regions: Vec<Region>,
    position: usize,
    has_changed: bool,
}

/// Begins with every local as uniform as its first value, and repeats until nothing changes.
pub fn analyse(parallel: &Parallel) -> Shapes {
    let private: HashSet<_> = parallel.private.iter().collect();
    let mut uses = HashMap::new();
    let mut position = 0;
    visit(&parallel.body, &mut |stmt| {
        position += 1;
        if let Some((local, _)) = stmt.slot().filter(|(local, _)| private.contains(&local.id)) {
            let uses = uses.entry(local.id).or_insert(Uses { all: position..=position, last_read: 0 });
            uses.all = *uses.all.start()..=position;
            if matches!(stmt, Stmt::Let(..)) {
                uses.last_read = position;
            }
        }
    });
    let mut ends = HashMap::new();
    number(&parallel.body, &mut 0, &mut ends);
    let mut analysis = Analysis {
        parallel,
        shapes: Shapes::default(),
        uses,
        ends,
        regions: Vec::new(),
        position: 0,
        has_changed: true,
    };
    analysis.shapes.registers.insert(parallel.counter, Shape::Linear(1));
    while std::mem::take(&mut analysis.has_changed) {
        analysis.position = 0;
        parallel.body.iter().for_each(|stmt| analysis.statement(stmt));
    }
    analysis.shapes
}

fn number(body: &Vec<Stmt<Op>>, position: &mut usize, ends: &mut HashMap<*const Vec<Stmt<Op>>, usize>) {
    for stmt in body {
        *position += 1;
        stmt.inner().for_each(|inner| number(inner, position, ends));
    }
    ends.insert(body, *position);
}

impl Analysis<'_> {
    fn statement(&mut self, stmt: &Stmt<Op>) {
        self.position += 1;
        // There, one lane runs at a time, so everything is a scalar.
        let is_serial = self.regions.iter().any(|region| region.is_each_lane);
        let varies = |value: Val| !is_serial && self.shapes.of(value) != UNIFORM;
        let is_divergent = match *stmt {
            Stmt::If(value, ..) | Stmt::For(_, value, _) => varies(value),
            Stmt::Block(label, _) => self.shapes.is_divergent(label),
            _ => false,
        };
        match stmt {
            Stmt::Let(to, expr) if !is_serial => {
                self.shapes.registers.insert(*to, self.shape(*to, expr));
                let is_rare = match *expr {
                    Expr::Binary(BinaryOp::Eq, a, b) => {
                        matches!([a, b].map(|operand| self.shapes.of(operand)), [Shape::Linear(a), Shape::Linear(b)] if a != b)
                    }
                    Expr::Binary(BinaryOp::And, a, b) => self.shapes.holds_once(a) || self.shapes.holds_once(b),
                    _ => false,
                };
                self.shapes.rare.extend(is_rare.then_some(*to));
            }
            Stmt::Do(Op::Load(values, at)) if varies(at.offset) => {
                self.shapes.registers.extend(values.iter().map(|&value| (value, Shape::Varying)));
            }
            Stmt::Set(local, at, value) if self.uses.contains_key(&local.id) => {
                let shape = match self.shapes.of(*value) {
                    _ if is_serial => UNIFORM,
                    _ if varies(*at) => Shape::Varying,
                    Shape::Linear(stride) if stride != 0 && local.len > 1 => Shape::Varying,
                    shape => shape,
                };
                self.assign(stmt, *local, shape);
            }
            Stmt::Break(label) => {
                let mut crossed = self.regions.iter().rev().take_while(|region| region.label != Some(*label));
                if crossed.any(|region| region.is_divergent) {
                    self.has_changed |= self.shapes.divergent_blocks.insert(*label);
                }
            }
            _ => {}
        }
        for inner in stmt.inner() {
            self.regions.push(Region {
                statements: self.position + 1..=self.ends[&std::ptr::from_ref(inner)],
                label: if let Stmt::Block(label, _) = stmt { Some(*label) } else { None },
                is_loop: stmt.is_loop(),
                is_divergent,
                is_each_lane: matches!(stmt, Stmt::Do(Op::EachLane(_))),
            });
            inner.iter().for_each(|stmt| self.statement(stmt));
            self.regions.pop();
        }
    }

    fn shape(&self, to: Val, expr: &Expr) -> Shape {
        let stride = |operand| if let Shape::Linear(stride) = self.shapes.of(operand) { Some(stride) } else { None };
        match *expr {
            Expr::Get(local, at) if stride(at) == Some(0) => self.shapes.of_local(local),
            Expr::Get(..) => Shape::Varying,
            Expr::Binary(BinaryOp::And, counter, mask) if self.is_partial(counter, mask) => Shape::Linear(1),
            _ if expr.operands().into_iter().any(|operand| stride(operand).is_none()) => Shape::Varying,
            _ => stride_of(to.ty, expr, |operand| stride(operand).unwrap_or(0)).map_or(Shape::Varying, Shape::Linear),
        }
    }

    /// Whether `counter & mask` is the position of a reduction's partial result, which wraps only between vectors.
    fn is_partial(&self, counter: Val, mask: Val) -> bool {
        counter == self.parallel.counter && self.parallel.partials.is_some_and(|count| mask == Val::size(count - 1))
    }

    fn assign(&mut self, stmt: &Stmt<Op>, local: Local, mut shape: Shape) {
        // A local is assigned before it is read, so it holds nothing outside a construct that has all its uses. A lane
        // that waits for any other construct sees the local again if it is read later, or in a later trip of a loop.
        let uses = &self.uses[&local.id];
        let holds_all =
            |region: &&Region| [uses.all.start(), uses.all.end()].iter().all(|at| region.statements.contains(at));
        let mut is_repeated = false;
        for region in self.regions.iter().skip_while(holds_all) {
            let is_seen = is_repeated || uses.last_read > *region.statements.end();
            if region.is_each_lane || region.is_divergent && is_seen {
                shape = Shape::Varying;
                self.shapes.blended.insert(stmt);
            }
            is_repeated |= region.is_loop;
        }
        let old = self.shapes.locals.get(&local.id).copied();
        let new = if old.is_none_or(|old| old == shape) { shape } else { Shape::Varying };
        self.has_changed |= old != Some(new);
        self.shapes.locals.insert(local.id, new);
    }
}
