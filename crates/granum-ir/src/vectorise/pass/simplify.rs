//! Unrolls short loops, forwards variables and stores to their readers, merges equal expressions, and turns small branches into
//! selects.
//!
//! LLVM would do all this too, but too late: the vectoriser must see through `for d in 0..3` or an index helper to find
//! the stride of an access. Sums of integers end up as a variable part plus a constant, so neighbours share that part.

use super::scoped::ScopedMap;
use crate::ir::{BinaryOp, Body, Builder, Expr, Label, Local, LocalId, Math, Scalar, Stmt, UnaryOp, Val};
use crate::vectorise::routine::{Address, Memory, Op, Parallel, any, diverges, visit};
use std::collections::HashMap;

/// A loop is unrolled if it has no more trips than this, and no more [`weight`] in all.
const UNROLLED_TRIPS: u64 = 32;
const UNROLLED_WEIGHT: u64 = 4000;
/// After this many statements no more loops are unrolled, which bounds the time to compile.
const UNROLLING_BUDGET: usize = 6000;
/// Both arms of a branch are computed if they have no more weight than this.
const SELECTED_WEIGHT: u64 = 64;

/// The registers must be [closed](super::close). All get new names.
pub fn simplify(b: &Builder<Op>, body: &[Stmt<Op>], unrolls: bool) -> Body<Op> {
    let mut simplifier = Simplifier {
        b,
        values: HashMap::new(),
        labels: HashMap::new(),
        computed: ScopedMap::default(),
        slots: ScopedMap::default(),
        cells: ScopedMap::default(),
        unroll_until: if unrolls { b.statements() + UNROLLING_BUDGET } else { 0 },
    };
    b.capture(|| simplifier.body(body)).0
}

/// An operand as a variable part, if it has one, and a constant that is added to it.
pub fn split_constant(b: &Builder<Op>, value: Val) -> (Val, u64) {
    match (value.constant(), b.definition(value)) {
        (Some(bits), _) => (value.like(0), bits),
        (_, Some(Expr::Binary(BinaryOp::Add, part, constant))) if let Some(bits) = constant.constant() => (part, bits),
        _ => (value, 0),
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Known {
    Expr(Scalar, Expr),
    Loaded(Scalar, Memory, Val),
    /// A condition that has decided a branch on the way here.
    Decided(Val),
}

struct Simplifier<'a> {
    b: &'a Builder<Op>,
    values: HashMap<Val, Val>,
    labels: HashMap<Label, Label>,
    computed: ScopedMap<Known, Val>,
    /// What the elements of locals hold.
    slots: ScopedMap<(LocalId, u64), Val>,
    /// What written memory holds, as far as this thread can tell. Another thread's store would be a race.
    cells: ScopedMap<Cell, Val>,
    unroll_until: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Cell {
    memory: Memory,
    /// The offset, in its variable and its constant part.
    base: Val,
    start: u64,
    ty: Scalar,
}

impl Cell {
    fn may_overlap(&self, other: &Cell) -> bool {
        let reaches = |first: &Cell, second: &Cell| second.start.wrapping_sub(first.start) < first.ty.bytes() as u64;
        self.memory == other.memory && (self.base != other.base || reaches(self, other) || reaches(other, self))
    }
}

/// Roughly the size of the code. Most arithmetic on integers computes indices, and folds away.
fn weight(body: &[Stmt<Op>]) -> u64 {
    let of_one = |stmt: &Stmt<Op>| {
        let inner = stmt.inner().map(|inner| weight(inner)).fold(0, u64::saturating_add);
        match stmt {
            Stmt::Let(_, expr) if !expr.is_exact() => 200,
            Stmt::Let(to, Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..) | Expr::Unary(UnaryOp::Math(_), _))
                if to.ty.is_float() =>
            {
                12
            }
            Stmt::Let(to, Expr::Binary(..) | Expr::Fma(..)) if to.ty.is_float() => 4,
            Stmt::Let(..) | Stmt::Set(..) | Stmt::If(..) | Stmt::Block(..) | Stmt::Do(Op::Fault(..)) => inner + 1,
            Stmt::For(_, count, _) if let Some(trips @ ..=UNROLLED_TRIPS) = count.constant() => {
                inner.saturating_mul(trips)
            }
            Stmt::Do(Op::Parallel(_)) => UNROLLED_WEIGHT,
            Stmt::For(..) | Stmt::Loop(_) | Stmt::Do(Op::EachLane(_)) => inner.saturating_mul(2).saturating_add(32),
            _ => 8,
        }
    };
    body.iter().map(of_one).fold(0, u64::saturating_add).min(u32::MAX.into())
}

/// Whether a statement may run on lanes that would not have reached it, once its assignment is made conditional. A
/// division or a root is worth a branch.
pub fn can_speculate(stmt: &Stmt<Op>) -> bool {
    match stmt {
        Stmt::Let(to, Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..)) if to.ty.is_float() => false,
        Stmt::Let(_, Expr::Unary(UnaryOp::Math(Math::Sqrt), _)) => false,
        // Lowering has masked the amount.
        Stmt::Let(_, Expr::Binary(BinaryOp::Shl | BinaryOp::Shr, ..)) => true,
        Stmt::Let(_, expr) => expr.is_defined(Val::constant),
        Stmt::Set(local, at, _) => at.constant().is_some_and(|at| at < local.len as u64),
        _ => false,
    }
}

impl Simplifier<'_> {
    fn value(&self, value: Val) -> Val {
        let value = self.values.get(&value).copied().unwrap_or(value);
        if value.ty == Scalar::Bool { self.computed.get(&Known::Decided(value)).unwrap_or(value) } else { value }
    }

    fn define(&mut self, old: Val) -> Val {
        let new = self.b.register_at(old.ty, self.b.location(old));
        self.values.insert(old, new);
        new
    }

    /// Returns the statements that `emit` makes, and forgets all that it learns.
    fn scoped(&mut self, emit: impl FnOnce(&mut Self)) -> Body<Op> {
        let marks = self.marks();
        let (body, ()) = self.b.capture(|| emit(self));
        self.roll_back(marks);
        body
    }

    fn marks(&self) -> [usize; 3] {
        [self.computed.mark(), self.slots.mark(), self.cells.mark()]
    }

    fn roll_back(&mut self, [computed, slots, cells]: [usize; 3]) {
        self.computed.roll_back(computed);
        self.slots.roll_back(slots);
        self.cells.roll_back(cells);
    }

    fn body(&mut self, body: &[Stmt<Op>]) {
        for stmt in body {
            if diverges(&self.b.block_so_far()) {
                return;
            }
            self.statement(stmt);
        }
    }

    /// Forgets the elements of locals and of memory that some statements may assign.
    fn forget_assigned(&mut self, body: &[Stmt<Op>]) {
        visit(body, &mut |stmt| {
            if let Stmt::Set(local, at, _) = *stmt {
                let (first, last) = at.constant().map_or((0, u64::MAX), |at| (at, at));
                self.slots.remove_range((local.id, first)..=(local.id, last));
            } else if let Stmt::Do(
                op @ (Op::Store(..) | Op::Atomic { .. } | Op::Accumulate { .. } | Op::Zero(..) | Op::Fence),
            ) = stmt
            {
                self.cells.remove_if(.., |cell| op.address().is_none_or(|at| at.memory == cell.memory));
            }
        });
    }

    /// The body of a loop, which sees what its earlier trips have assigned.
    fn repeated(&mut self, body: &[Stmt<Op>]) -> Body<Op> {
        self.forget_assigned(body);
        self.scoped(|s| s.body(body))
    }

    fn statement(&mut self, stmt: &Stmt<Op>) {
        let b = self.b;
        match stmt {
            Stmt::Let(to, expr) => {
                let value = match expr.map(|operand| self.value(operand), |local| local) {
                    Expr::Get(local, at) => self.get(local, at),
                    expr => self.arithmetic(to.ty, expr),
                };
                self.values.insert(*to, value);
            }
            Stmt::Set(local, at, value) => self.set(*local, self.value(*at), self.value(*value)),
            Stmt::If(condition, then, otherwise) => {
                self.branch(self.value(*condition), &mut |s, holds| s.body(if holds { then } else { otherwise }));
            }
            Stmt::Loop(body) => b.push(Stmt::Loop(self.repeated(body))),
            Stmt::For(counter, count, body) => self.counted(*counter, self.value(*count), body),
            Stmt::Block(label, body) => self.block(*label, body),
            Stmt::Break(label) => b.push(Stmt::Break(self.labels.get(label).copied().unwrap_or(*label))),
            Stmt::Do(Op::EachLane(body)) => b.effect(Op::EachLane(self.repeated(body))),
            Stmt::Do(Op::Parallel(old)) => {
                let [start, end] = [old.start, old.end].map(|bound| self.value(bound));
                let counter = self.define(old.counter);
                let body = self.repeated(&old.body);
                if start != end {
                    b.effect(Op::Parallel(Box::new(Parallel { counter, start, end, body, ..(**old).clone() })));
                }
            }
            Stmt::Do(Op::Load(to, from)) if to.len() == 1 && from.memory.is_written() => {
                let cell = self.cell(from, to[0].ty);
                let value = self.cells.get(&cell).unwrap_or_else(|| self.copy(stmt)[0]);
                self.cells.insert(cell, value);
                self.values.insert(to[0], value);
            }
            Stmt::Do(Op::Store(to, values)) if values.len() == 1 => {
                let cell = self.cell(to, values[0].ty);
                self.cells.remove_if(.., |other| other.may_overlap(&cell));
                self.cells.insert(cell, self.value(values[0]));
                self.copy(stmt);
            }
            Stmt::Do(Op::Load(to, from)) if to.len() == 1 => {
                let loaded = Known::Loaded(to[0].ty, from.memory, self.value(from.offset));
                let value = self.computed.get(&loaded).unwrap_or_else(|| self.copy(stmt)[0]);
                self.computed.insert(loaded, value);
                self.values.insert(to[0], value);
            }
            Stmt::Do(_) => {
                self.forget_assigned(std::slice::from_ref(stmt));
                self.copy(stmt);
            }
        }
    }

    fn cell(&self, at: &Address, ty: Scalar) -> Cell {
        let (base, start) = split_constant(self.b, self.value(at.offset));
        Cell { memory: at.memory, base, start, ty }
    }

    /// Emits a statement that holds no others as it is, and returns its outputs.
    fn copy(&mut self, stmt: &Stmt<Op>) -> Vec<Val> {
        let mut copy = stmt.clone();
        copy.replace_inputs(&|input| self.value(input));
        copy.outputs_mut().iter_mut().for_each(|output| *output = self.define(*output));
        let outputs = copy.outputs().to_vec();
        self.b.push(copy);
        outputs
    }

    fn get(&mut self, local: Local, at: Val) -> Val {
        let read = || self.b.compute(local.ty, Expr::Get(local, at));
        let Some(position) = at.constant() else { return read() };
        let value = self.slots.get(&(local.id, position)).unwrap_or_else(read);
        self.slots.insert((local.id, position), value);
        value
    }

    fn set(&mut self, local: Local, at: Val, value: Val) {
        match at.constant() {
            Some(position) => self.slots.insert((local.id, position), value),
            None => self.slots.remove_range((local.id, 0)..=(local.id, u64::MAX)),
        }
        self.b.push(Stmt::Set(local, at, value));
    }

    /// Reuses an equal expression.
    fn compute(&mut self, ty: Scalar, expr: Expr) -> Val {
        let key = Known::Expr(ty, expr.clone());
        self.computed.get(&key).unwrap_or_else(|| {
            let value = self.b.compute(ty, expr);
            self.computed.insert(key, value);
            value
        })
    }

    /// Moves the constants of a sum of integers outwards.
    fn arithmetic(&mut self, ty: Scalar, expr: Expr) -> Val {
        use BinaryOp::*;
        let Expr::Binary(op @ (Add | Sub | Mul), left, right) = expr else { return self.compute(ty, expr) };
        let (left, right) = if op != Sub && left.constant().is_some() { (right, left) } else { (left, right) };
        if ty.is_float() || op == Mul && right.constant().is_none() {
            return self.compute(ty, expr);
        }
        let (left_part, left_constant) = split_constant(self.b, left);
        let (right_part, right_constant) = split_constant(self.b, right);
        let part = match op {
            Sub if left_part == right_part => left.like(0),
            // The length of `first..first + n` is `n`.
            Sub if let Some(Expr::Binary(Add, a, b)) = self.b.definition(left_part)
                && [a, b].contains(&right_part) =>
            {
                if a == right_part {
                    b
                } else {
                    a
                }
            }
            _ => self.compute(ty, Expr::Binary(op, left_part, if op == Mul { right } else { right_part })),
        };
        self.compute(ty, Expr::Binary(Add, part, Val::bits(ty, op.apply(ty, left_constant, right_constant))))
    }

    fn assume(&mut self, condition: Val, holds: bool) {
        self.computed.insert(Known::Decided(condition), if holds { Val::TRUE } else { Val::FALSE });
        match self.b.definition(condition) {
            Some(Expr::Unary(UnaryOp::Not, inner)) => self.assume(inner, !holds),
            Some(Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b)) if (op == BinaryOp::And) == holds => {
                for operand in [a, b] {
                    if self.computed.get(&Known::Decided(operand)).is_none() {
                        self.assume(operand, holds);
                    }
                }
            }
            _ => {}
        }
    }

    fn branch(&mut self, condition: Val, arm: &mut dyn FnMut(&mut Self, bool)) {
        if let Some(holds) = condition.constant() {
            return arm(self, holds != 0);
        }
        let arms = [true, false].map(|holds| {
            self.scoped(|s| {
                s.assume(condition, holds);
                arm(s, holds);
            })
        });
        if arms.iter().flatten().all(can_speculate) && weight(&arms[0]) + weight(&arms[1]) <= SELECTED_WEIGHT {
            return self.select(condition, arms);
        }
        for (arm, holds) in arms.iter().zip([true, false]) {
            if diverges(arm) {
                self.assume(condition, !holds);
            } else {
                self.forget_assigned(arm);
            }
        }
        let [then, otherwise] = arms;
        self.b.push(Stmt::If(condition, then, otherwise));
    }

    /// Computes both arms, and assigns what the condition chooses.
    fn select(&mut self, condition: Val, arms: [Body<Op>; 2]) {
        let mut assigned: Vec<(Local, Val, [Option<Val>; 2])> = Vec::new();
        for (side, arm) in arms.into_iter().enumerate() {
            for stmt in arm {
                let Stmt::Set(local, at, value) = stmt else {
                    self.b.push(stmt);
                    continue;
                };
                let earlier = assigned.iter().position(|slot| (slot.0, slot.1) == (local, at));
                let slot = match earlier {
                    Some(position) => &mut assigned[position],
                    None => assigned.push_mut((local, at, [None; 2])),
                };
                slot.2[side] = Some(value);
            }
        }
        for (local, at, values) in assigned {
            let [first, second] = values.map(|value| value.unwrap_or_else(|| self.get(local, at)));
            let chosen = self.compute(local.ty, Expr::Select(condition, first, second));
            self.set(local, at, chosen);
        }
    }

    fn counted(&mut self, counter: Val, count: Val, body: &[Stmt<Op>]) {
        let b = self.b;
        // A range such as `k - 1..=k + 1` has a fixed length unless it wraps.
        if let Some(Expr::Select(is_inhabited, trips, none)) = b.definition(count)
            && trips.constant().is_some()
            && none.constant() == Some(0)
        {
            return self
                .branch(is_inhabited, &mut |s, holds| s.counted(counter, if holds { trips } else { none }, body));
        }
        let may_unroll = b.statements() < self.unroll_until;
        let is_short = |&trips: &u64| {
            trips <= 1 || may_unroll && trips <= UNROLLED_TRIPS && trips * weight(body) <= UNROLLED_WEIGHT
        };
        let Some(trips) = count.constant().filter(is_short) else {
            let counter = self.define(counter);
            return b.push(Stmt::For(counter, count, self.repeated(body)));
        };
        for trip in 0..trips {
            self.values.insert(counter, Val::bits(counter.ty, trip));
            self.body(body);
        }
    }

    fn block(&mut self, old: Label, body: &[Stmt<Op>]) {
        let b = self.b;
        let label = b.label();
        self.labels.insert(old, label);
        let marks = self.marks();
        let (inner, ()) = b.capture(|| self.body(body));
        if !any(&inner, &|stmt| matches!(stmt, Stmt::Break(target) if *target == label)) {
            return b.splice(inner);
        }
        self.roll_back(marks);
        self.forget_assigned(&inner);
        b.push(Stmt::Block(label, inner));
    }
}
