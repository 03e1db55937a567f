//! `+=`, `-=`, `&=`, `|=` and `^=` on an element of a view.

use super::value::{Place, Value};
use super::{Lowered, Lowerer, State};
use crate::ir::{
    AccessId, Accumulation, BinaryOp, Body, Builder, Cell, Critical, Effect, Expr, Func, Stmt, Val, walk_deep,
};
use crate::source::Def;
use crate::source::tree::Operator;
use std::collections::HashMap;

/// The operation of an assigning operator, if it accumulates.
pub(super) fn accumulating(operator: Operator) -> Option<BinaryOp> {
    match operator {
        Operator::Add => Some(BinaryOp::Add),
        Operator::Sub => Some(BinaryOp::Sub),
        Operator::BitAnd => Some(BinaryOp::And),
        Operator::BitOr => Some(BinaryOp::Or),
        Operator::BitXor => Some(BinaryOp::Xor),
        _ => None,
    }
}

impl Lowerer<'_> {
    /// The built-in operator, on a scalar.
    pub(super) fn accumulate(&mut self, access: AccessId, cell: Cell, op: BinaryOp, value: Value) -> Lowered {
        let value = self.scalar(value)?;
        self.touched.push((State::Array(cell.array), false));
        self.admit_write(cell.array)?;
        let overflow = self.site_of_accumulation(op, value);
        self.b.effect(Effect::Accumulate(Accumulation { access, cell, op, value, overflow, was_atomic: false }));
        Ok(Value::unit())
    }

    /// A user's operator. Most only accumulate, field by field. Any other needs the element to itself meanwhile.
    pub(super) fn accumulate_by(&mut self, overload: Def, place: Place, value: Value) -> Lowered {
        let b = self.b;
        let Place::Element { cell: Cell { element, .. }, access, .. } = place else {
            unreachable!("the caller has found an element")
        };
        let outer_locals = b.local_count();
        let first_use = self.touched.len();
        let target = self.borrow_mut(place)?;
        let (mut body, result) = b.capture(|| self.invoke(overload, vec![target, value]));
        self.fill_holes(&mut body);
        Fuser::new(b, access, element, &body).fuse(&mut body);

        let is_outer_write = |&(state, writes): &(State, bool)| {
            writes && matches!(state, State::Local(local) if local.index() < outer_locals)
        };
        let mut is_confined = result.is_ok() && !self.touched[first_use..].iter().any(is_outer_write);
        let mut is_plain = false;
        walk_deep(&body, &mut |stmt| match stmt {
            Stmt::Do(Effect::Nested(_)) => is_confined = false,
            Stmt::Do(effect) if let Some(cell) = effect.cell() => {
                is_confined &= cell.element == element;
                is_plain |= !matches!(effect, Effect::Accumulate(_));
            }
            _ => {}
        });
        if is_plain && is_confined {
            let body = Func { parameters: Vec::new(), body, results: Vec::new() };
            b.effect(Effect::Critical(Box::new(Critical { access, element, body })));
        } else {
            b.splice(body);
        }
        result
    }
}

/// Finds the accumulations in an operator that is written as `*self = *self + other`.
struct Fuser<'a> {
    b: &'a Builder<Effect>,
    access: AccessId,
    element: Val,
    /// How often each operand is read.
    reads: HashMap<Val, usize>,
}

impl<'a> Fuser<'a> {
    fn new(b: &'a Builder<Effect>, access: AccessId, element: Val, body: &[Stmt<Effect>]) -> Self {
        let mut reads = HashMap::new();
        walk_deep(body, &mut |stmt| stmt.inputs().into_iter().for_each(|input| *reads.entry(input).or_default() += 1));
        Fuser { b, access, element, reads }
    }

    fn reads(&self, value: Val) -> usize {
        self.reads.get(&value).copied().unwrap_or(0)
    }

    fn fuse(&mut self, body: &mut Body<Effect>) {
        for mut stmt in std::mem::take(body) {
            stmt.bodies_mut().for_each(|inner| self.fuse(inner));
            match stmt {
                Stmt::Do(Effect::Store(cell, value)) if cell.element == self.element => {
                    if holds_still(body, cell, value) {
                        self.reads.entry(value).and_modify(|reads| *reads -= 1);
                    } else {
                        let accumulation = self.take_accumulation(body, cell, value);
                        body.push(accumulation.map_or(stmt, |accumulation| Stmt::Do(Effect::Accumulate(accumulation))));
                    }
                }
                _ => body.push(stmt),
            }
        }
        body.retain(|stmt| !matches!(*stmt, Stmt::Do(Effect::Load(to, _)) if self.reads(to) == 0));
    }

    /// Removes the statements that compute `new`, if storing that next would only accumulate.
    fn take_accumulation(&mut self, before: &mut Body<Effect>, cell: Cell, new: Val) -> Option<Accumulation> {
        let Expr::Binary(op, left, right) = self.b.definition(new)? else { return None };
        let (old, value) = match op {
            _ if !Accumulation::OPS.contains(&op) => return None,
            _ if holds_still(before, cell, left) => (left, right),
            _ if op != BinaryOp::Sub && holds_still(before, cell, right) => (right, left),
            _ => return None,
        };
        // A check may move down to the store only if nothing between them can jump or be seen.
        let is_quiet = |stmt: &&Stmt<Effect>| {
            use Effect::*;
            matches!(stmt, Stmt::Let(..) | Stmt::Do(Load(..) | Store(..) | Accumulate(_) | Overflow { .. }))
        };
        let overflow = before.iter().rev().take_while(is_quiet).find_map(|stmt| match *stmt {
            Stmt::Do(Effect::Overflow { op: checked, left: a, right: b, when: Val::TRUE, site }) => {
                ((checked, a, b) == (op, left, right)).then_some(site)
            }
            _ => None,
        });
        if self.reads(new) != 1 || self.reads(old) != 1 + usize::from(overflow.is_some()) {
            return None;
        }
        self.reads.remove(&old);
        before.retain(|stmt| match *stmt {
            Stmt::Let(to, _) => to != new,
            Stmt::Do(Effect::Overflow { site, .. }) => Some(site) != overflow,
            _ => true,
        });
        Some(Accumulation { access: self.access, cell, op, value, overflow, was_atomic: false })
    }
}

/// Whether one of the statements loads `value` from the cell, and none after it may change the cell.
fn holds_still(statements: &[Stmt<Effect>], cell: Cell, value: Val) -> bool {
    let is_load =
        |stmt: &Stmt<Effect>| matches!(*stmt, Stmt::Do(Effect::Load(to, from)) if (to, from) == (value, cell));
    let Some(load) = statements.iter().rposition(is_load) else { return false };
    let is_elsewhere = |other: Cell| other.offset.constant().zip(cell.offset.constant()).is_some_and(|(a, b)| a != b);
    let mut is_kept = true;
    walk_deep(&statements[load..], &mut |stmt| {
        if let Stmt::Do(effect) = stmt {
            is_kept &= matches!(effect, Effect::Load(..)) || effect.cell().is_none_or(is_elsewhere);
        }
    });
    is_kept
}
