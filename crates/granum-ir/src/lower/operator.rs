//! Operators, built in and overloaded.

use super::accumulation::accumulating;
use super::comparison::{EQUAL, GREATER, LESS};
use super::value::{Mutability, Place, Value};
use super::{Lowered, Lowerer};
use crate::ir::{BinaryOp, Val};
use crate::source::tree::{Expr, FactId, Line, Operator};
use crate::source::{Def, Method, Overload};

impl Lowerer<'_> {
    /// The `impl` of an operator, unless that is built in. Generic code cannot tell, but the operands do.
    fn operator(&mut self, method: Method, fact: FactId, operands: &[Place]) -> Lowered<Option<Def>> {
        let Some(Overload { subject, right, .. }) = self.overload(fact) else { return Ok(None) };
        if let Some(describe) = self.find(method, subject, right) {
            return Ok(Some(describe()));
        }
        let name = match method {
            Method::Operator(Operator::Eq) | Method::PartialCmp => return Ok(None),
            Method::Assign(operator) => format!("{operator:?}Assign"),
            Method::Operator(operator) => format!("{operator:?}"),
            _ => unreachable!("{method:?} is no operator"),
        };
        if self.are_numbers(operands) { Ok(None) } else { self.refuse_unmarked(subject, &name) }
    }

    pub(super) fn operation(&mut self, line: Line, operator: Operator, fact: FactId, operands: &[&Expr]) -> Lowered {
        let operands = operands.iter().map(|operand| self.value(operand)).collect::<Lowered<Vec<_>>>()?;
        self.go_to(line);
        let places: Vec<_> = operands.iter().cloned().map(Place::Value).collect();
        match operator {
            Operator::Eq | Operator::Ne => {
                let equal = match self.operator(Method::Operator(Operator::Eq), fact, &places)? {
                    Some(def) => self.invoke(def, operands).and_then(|result| self.scalar(result))?,
                    None => self.equal(operands[0].clone(), operands[1].clone())?,
                };
                Ok(Value::Scalar(if operator == Operator::Eq { equal } else { self.b.not(equal) }))
            }
            Operator::Lt | Operator::Le | Operator::Gt | Operator::Ge if !self.are_numbers(&places) => {
                let outcome = match self.operator(Method::PartialCmp, fact, &places)? {
                    Some(def) => {
                        self.invoke(def, operands).and_then(|result| self.outcome(Method::PartialCmp, result))?
                    }
                    None => self.compare(Method::PartialCmp, operands[0].clone(), operands[1].clone())?,
                };
                let side = if matches!(operator, Operator::Lt | Operator::Le) { LESS } else { GREATER };
                let ties = if matches!(operator, Operator::Lt | Operator::Gt) {
                    Val::FALSE
                } else {
                    self.tag_is(outcome, EQUAL)
                };
                Ok(Value::Scalar(self.b.or(self.tag_is(outcome, side), ties)))
            }
            _ => match self.operator(Method::Operator(operator), fact, &places)? {
                Some(def) => self.invoke(def, operands),
                None => self.builtin_operation(operator, &operands).map(Value::Scalar),
            },
        }
    }

    pub(super) fn are_numbers(&mut self, operands: &[Place]) -> bool {
        operands
            .iter()
            .map(|operand| self.target(operand.clone()))
            .all(|place| place.layout().is_none() && !place.is_sequence())
    }

    /// `place[index]`, by a user's `Index` or `IndexMut`.
    pub(super) fn index_by(
        &mut self,
        overload: &Overload,
        place: Place,
        index: Value,
        mutability: Mutability,
    ) -> Lowered<Place> {
        let Overload { subject, right, .. } = *overload;
        let place = self.target(place);
        let mutable = self.find(Method::IndexMut, subject, right).filter(|_| mutability == Mutability::Unique);
        let (describe, whole) = match (mutable, self.find(Method::Index, subject, right)) {
            (Some(describe), _) => (describe, self.borrow_mut(place)?),
            (None, Some(describe)) if mutability == Mutability::Shared => (describe, self.borrow(place)?),
            _ => return self.refuse_unmarked(subject, "IndexMut"),
        };
        let part = self.invoke(describe(), vec![whole, index])?;
        Ok(self.pointee(part))
    }

    pub(super) fn update(
        &mut self,
        line: Line,
        operator: Operator,
        fact: FactId,
        target: &Expr,
        value: &Expr,
    ) -> Lowered {
        let start = self.touched.len();
        let value = self.value(value)?;
        let middle = self.touched.len();
        let place = self.mutable_place(target)?;
        self.go_to(line);
        // Rust evaluates the right side first for primitives, and the left side first otherwise, even for a type
        // parameter that is a primitive. The facts cannot tell those apart, so the order must not matter.
        let (right, left) = self.touched[start..].split_at(middle - start);
        if left.iter().any(|l| right.iter().any(|r| l.0 == r.0 && (l.1 || r.1))) {
            return self.refuse(
                "one side of this assignment changes what the other side uses; compute the right side in a `let` first",
            );
        }
        self.update_place(operator, fact, place, value)
    }

    fn update_place(&mut self, operator: Operator, fact: FactId, place: Place, value: Value) -> Lowered {
        let place = self.located(place)?;
        let overload = self.operator(Method::Assign(operator), fact, &[place.clone(), Place::Value(value.clone())])?;
        match (&place, accumulating(operator), overload) {
            (Place::Choice(selector, options), Some(_), _) => self.switch(*selector, options.len(), &mut |l, k| {
                l.update_place(operator, fact, options[k].clone(), value.clone())
            }),
            // A field of an enum shares its bytes with other variants, so it is no target for an atomic.
            (Place::Element { access, cell, origin, .. }, Some(op), None) if !place.is_stored() => {
                self.note_use(origin);
                self.accumulate(*access, *cell, op, value)
            }
            (Place::Element { .. }, Some(_), Some(overload)) => self.accumulate_by(overload, place, value),
            (.., Some(overload)) => {
                let target = self.borrow_mut(place)?;
                self.invoke(overload, vec![target, value])
            }
            (.., None) => {
                let old = self.read(&place)?;
                let new = self.builtin_operation(operator, &[old, value])?;
                self.write(&place, Value::Scalar(new)).map(|()| Value::unit())
            }
        }
    }

    fn builtin_operation(&mut self, operator: Operator, operands: &[Value]) -> Lowered<Val> {
        let b = self.b;
        let x = self.scalar(operands[0].clone())?;
        let y = operands.get(1).map_or(Ok(x), |y| self.scalar(y.clone()))?;
        Ok(match operator {
            Operator::Neg => {
                self.check_negation(x);
                b.neg(x)
            }
            Operator::Not => b.not(x),
            Operator::Add => self.arithmetic(BinaryOp::Add, x, y),
            Operator::Sub => self.arithmetic(BinaryOp::Sub, x, y),
            Operator::Mul => self.arithmetic(BinaryOp::Mul, x, y),
            Operator::Div => self.divide(BinaryOp::Div, x, y)?,
            Operator::Rem => self.divide(BinaryOp::Rem, x, y)?,
            Operator::BitAnd => b.and(x, y),
            Operator::BitOr => b.or(x, y),
            Operator::BitXor => b.xor(x, y),
            Operator::Shl | Operator::Shr => {
                let op = if operator == Operator::Shl { BinaryOp::Shl } else { BinaryOp::Shr };
                self.check_shift(op, x, y);
                b.binary(op, x, self.shift(x, y))
            }
            Operator::Lt => b.lt(x, y),
            Operator::Le => b.le(x, y),
            Operator::Gt => b.lt(y, x),
            Operator::Ge => b.le(y, x),
            Operator::Eq | Operator::Ne => unreachable!("equality is structural"),
        })
    }

    /// `amount`, wrapped to the width of `value`.
    fn shift(&self, value: Val, amount: Val) -> Val {
        self.b.and(self.b.cast(amount, value.ty), value.like(value.ty.width() as i128 - 1))
    }

    /// Whether `x / y` is `MIN / -1`.
    fn quotient_overflows(&self, x: Val, y: Val) -> Val {
        let b = self.b;
        if x.ty.is_signed() { b.and(b.is(y, -1), b.is(x, x.ty.min())) } else { Val::FALSE }
    }

    /// Division or remainder, with Rust's checks.
    fn divide(&mut self, op: BinaryOp, x: Val, y: Val) -> Lowered<Val> {
        let b = self.b;
        if x.ty.is_integer() {
            let (zero, overflow) = match op {
                BinaryOp::Div => ("attempt to divide by zero", "attempt to divide with overflow"),
                _ => (
                    "attempt to calculate the remainder with a divisor of zero",
                    "attempt to calculate the remainder with overflow",
                ),
            };
            self.require(b.not(b.is(y, 0)), zero)?;
            self.require(b.not(self.quotient_overflows(x, y)), overflow)?;
        }
        Ok(b.binary(op, x, y))
    }
}
