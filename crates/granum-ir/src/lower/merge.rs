//! Joins the values of several paths into one.

use super::value::Value;
use super::{Exit, Lowered, Lowerer, Stop, reached};
use crate::ir::{BinaryOp, Body, Effect, Expr, Label, Stmt, UnaryOp, Val};

/// Branches of at most this many cheap statements are both computed, and their values selected.
const EAGER_STATEMENTS: usize = 8;

/// Whether a statement takes little time, and is defined for any operands.
fn can_speculate(stmt: &Stmt<Effect>) -> bool {
    use BinaryOp::*;
    match stmt {
        Stmt::Let(_, Expr::Unary(UnaryOp::Math(_), _) | Expr::Pick(..)) => false,
        Stmt::Let(_, Expr::Get(_, at)) => at.constant().is_some(),
        Stmt::Let(to, Expr::Binary(Div | Rem | Pow | Log | Atan2 | Hypot, _, by)) => {
            to.ty.is_integer() && by.constant().is_some()
        }
        stmt => matches!(stmt, Stmt::Let(..)),
    }
}

/// Combines values of one type part by part. `join` makes one scalar from those of all values.
fn zip(values: &[&Value], join: &mut dyn FnMut(&[Val]) -> Val) -> Value {
    let mut defined = values.iter().filter(|value| !matches!(value, Value::Undefined));
    let Some(&first) = defined.next() else { return Value::Undefined };
    if defined.all(|value| value.is(first)) {
        return first.clone();
    }
    let scalars = values.iter().map(|value| if let Value::Scalar(scalar) = value { Some(*scalar) } else { None });
    if let Some(scalars) = scalars.collect::<Option<Vec<_>>>() {
        return Value::Scalar(join(&scalars));
    }
    let aggregates =
        values.iter().map(|value| if let Value::Aggregate(_, fields) = value { Some(fields) } else { None });
    if let (Value::Aggregate(kind, fields), Some(all)) = (first, aggregates.collect::<Option<Vec<_>>>()) {
        let mut part = |k: usize| zip(&all.iter().map(|fields| &fields[k].1).collect::<Vec<_>>(), join);
        return Value::Aggregate(*kind, fields.iter().enumerate().map(|(k, field)| (field.0, part(k))).collect());
    }
    let selector = join(&(0..values.len()).map(Val::size).collect::<Vec<_>>());
    Value::Choice(selector, values.iter().map(|&value| value.clone()).collect())
}

/// Puts the assignments for each jump into the empty block before it.
fn fill(body: &mut Body<Effect>, holes: &mut Vec<(Label, Body<Effect>)>) {
    for stmt in body {
        if let Stmt::Block(label, inner) = stmt
            && let Some(at) = holes.iter().position(|hole| hole.0 == *label)
        {
            *inner = holes.swap_remove(at).1;
        } else if !holes.is_empty() {
            stmt.bodies_mut().for_each(|inner| fill(inner, holes));
        }
    }
}

impl Lowerer<'_> {
    /// Whether a body is better computed, by [`Self::speculate`], than jumped over.
    pub(super) fn is_cheap(&self, body: &Body<Effect>) -> bool {
        let mut statements = body.iter().filter(|stmt| !self.serves_overflow_check(stmt));
        statements.by_ref().take(EAGER_STATEMENTS).all(can_speculate) && statements.next().is_none()
    }

    /// The value at a position that is in range.
    pub(super) fn pick(&self, position: Val, values: &[&Value]) -> Value {
        zip(values, &mut |options| self.b.compute(options[0].ty, Expr::Pick(position, options.to_vec())))
    }

    pub(super) fn choose(&self, condition: Val, a: &Value, b: &Value) -> Value {
        match condition.constant() {
            Some(holds) => if holds != 0 { a } else { b }.clone(),
            None => zip(&[a, b], &mut |both| self.b.select(condition, both[0], both[1])),
        }
    }

    /// Passes values through locals. Returns the assignments for each path, the reads that follow, and the value.
    fn merge(&self, values: &[&Value]) -> (Vec<Body<Effect>>, Body<Effect>, Value) {
        let mut assignments = vec![Vec::new(); values.len()];
        let (reads, value) = self.b.capture(|| {
            zip(values, &mut |scalars| {
                let local = self.b.local(scalars[0].ty, 1);
                for (path, &scalar) in assignments.iter_mut().zip(scalars) {
                    path.push(Stmt::Set(local, Val::u32(0), scalar));
                }
                self.b.get(local)
            })
        });
        (assignments, reads, value)
    }

    /// An `if`, whose branches are `arm(true)` and `arm(false)`.
    pub(super) fn branch(&mut self, condition: Val, arm: &mut dyn FnMut(&mut Self, bool) -> Lowered) -> Lowered {
        let b = self.b;
        if let Some(holds) = condition.constant() {
            return arm(self, holds != 0);
        }
        let (mut then, first) = b.capture(|| arm(self, true));
        let first = reached(first)?;
        let (mut otherwise, second) = b.capture(|| arm(self, false));
        let (reads, value) = match (first, reached(second)?) {
            (Some(first), Some(second)) if self.is_cheap(&then) && self.is_cheap(&otherwise) => {
                self.speculate(then, condition, true);
                self.speculate(otherwise, condition, false);
                return Ok(self.choose(condition, &first, &second));
            }
            (Some(first), Some(second)) => {
                let (assignments, reads, value) = self.merge(&[&first, &second]);
                [&mut then, &mut otherwise].into_iter().zip(assignments).for_each(|(body, more)| body.extend(more));
                (reads, Some(value))
            }
            (first, second) => (Vec::new(), first.or(second)),
        };
        b.push(Stmt::If(condition, then, otherwise));
        b.splice(reads);
        value.ok_or(Stop::Diverged)
    }

    /// Runs the arm whose number is `selector`.
    pub(super) fn switch(
        &mut self,
        selector: Val,
        arms: usize,
        arm: &mut dyn FnMut(&mut Self, usize) -> Lowered,
    ) -> Lowered {
        if arms == 1 {
            return arm(self, 0);
        }
        let is_last = self.b.is(selector, arms as i128 - 1);
        self.branch(is_last, &mut |l, last| if last { arm(l, arms - 1) } else { l.switch(selector, arms - 1, arm) })
    }

    /// A block that [`Self::leave`] can end early, given the number that `body` receives.
    pub(super) fn breakable(&mut self, body: impl FnOnce(&mut Self, usize) -> Lowered) -> Lowered {
        let b = self.b;
        let exit = self.exits.len();
        self.exits.push(Exit { label: b.label(), arrivals: Vec::new() });
        let (mut statements, result) = b.capture(|| {
            let value = body(self, exit)?;
            if self.exits[exit].arrivals.is_empty() { Ok(value) } else { self.arrive(exit, value) }
        });
        let Exit { label, arrivals } = self.exits.pop().expect("pushed above");
        if arrivals.is_empty() || matches!(result, Err(Stop::Refused(_))) {
            b.splice(statements);
            return result;
        }
        let (assignments, reads, value) = self.merge(&arrivals.iter().map(|arrival| &arrival.1).collect::<Vec<_>>());
        let holes = arrivals.iter().map(|arrival| arrival.0).zip(assignments);
        fill(&mut statements, &mut holes.filter(|hole| !hole.1.is_empty()).collect());
        b.push(Stmt::Block(label, statements));
        b.splice(reads);
        Ok(value)
    }

    fn arrive(&mut self, exit: usize, value: Value) -> Lowered {
        let hole = self.b.label();
        if !value.is(&Value::unit()) {
            self.b.push(Stmt::Block(hole, Vec::new()));
        }
        self.exits[exit].arrivals.push((hole, value));
        Err(Stop::Diverged)
    }

    pub(super) fn leave(&mut self, exit: usize, value: Value) -> Lowered {
        let diverged = self.arrive(exit, value);
        self.b.push(Stmt::Break(self.exits[exit].label));
        diverged
    }
}
