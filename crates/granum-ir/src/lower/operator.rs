//! Operators, built in and overloaded.

use super::accumulation::accumulating;
use super::value::{Place, Value};
use super::{Lowered, Lowerer};
use crate::ir::{BinaryOp, Val};
use crate::source::tree::{Expr, FactId, Line, Operator};
use crate::source::{Def, Fact, Kind};

impl Lowerer<'_> {
    fn overload(&self, fact: FactId) -> Option<Def> {
        let Fact::Operator(overload) = self.frame.facts[fact] else { unreachable!("the macro recorded an operator") };
        overload()
    }

    /// Native code cannot tell an overload that a kernel calls it, so it may not access arrays.
    pub(super) fn invoke_overload(&mut self, def: Def, operands: Vec<Value>) -> Lowered {
        let outer = std::mem::replace(&mut self.scope.in_operator, true);
        let result = self.invoke(def, operands);
        self.scope.in_operator = outer;
        result
    }

    pub(super) fn operation(&mut self, line: Line, operator: Operator, fact: FactId, operands: &[&Expr]) -> Lowered {
        let operands = operands.iter().map(|operand| self.value(operand)).collect::<Lowered<Vec<_>>>()?;
        self.go_to(line);
        let result = match self.overload(fact) {
            Some(def) => self.invoke_overload(def, operands)?,
            None if matches!(operator, Operator::Eq | Operator::Ne) => {
                Value::Scalar(self.equal(operands[0].clone(), operands[1].clone())?)
            }
            None => Value::Scalar(self.builtin_operation(operator, &operands)?),
        };
        Ok(if operator == Operator::Ne { Value::Scalar(self.b.not(self.scalar(result)?)) } else { result })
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
        match (&place, accumulating(operator), self.overload(fact)) {
            (Place::Choice(selector, options), Some(_), _) => self.switch(*selector, options.len(), &mut |l, k| {
                l.update_place(operator, fact, options[k].clone(), value.clone())
            }),
            // A field of an enum shares its bytes with other variants, so it is no target for an atomic.
            (&Place::Element { access, cell, .. }, Some(op), None) if !place.is_stored() => {
                self.accumulate(access, cell, op, value)
            }
            (Place::Element { .. }, Some(_), Some(overload)) => self.accumulate_by(overload, place, value),
            (.., Some(overload)) => {
                let target = self.borrow_mut(place)?;
                self.invoke_overload(overload, vec![target, value])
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
    pub(super) fn shift(&self, value: Val, amount: Val) -> Val {
        self.b.and(self.b.cast(amount, value.ty), value.like(value.ty.width() as i128 - 1))
    }

    /// Whether `x / y` is `MIN / -1`.
    pub(super) fn quotient_overflows(&self, x: Val, y: Val) -> Val {
        let b = self.b;
        if x.ty.is_signed() { b.and(b.is(y, -1), b.is(x, x.ty.min())) } else { Val::FALSE }
    }

    /// Division or remainder, with Rust's checks.
    pub(super) fn divide(&mut self, op: BinaryOp, x: Val, y: Val) -> Lowered<Val> {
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

    /// What a derived `PartialEq` computes.
    pub(super) fn equal(&mut self, left: Value, right: Value) -> Lowered<Val> {
        let b = self.b;
        match (self.plain(left)?, self.plain(right)?) {
            (Value::Scalar(x), Value::Scalar(y)) => Ok(b.eq(x, y)),
            (left @ Value::Aggregate(kind, _), right) => {
                let mut parts = Vec::new();
                for (position, (x, y)) in left.parts().zip(right.parts()).enumerate() {
                    let equal = self.equal(x.clone(), y.clone())?;
                    parts.push(match left.field("") {
                        Some(&Value::Scalar(tag)) if kind == Kind::Enum && position > 0 => {
                            b.or(b.not(b.is(tag, position as i128 - 1)), equal)
                        }
                        _ => equal,
                    });
                }
                Ok(b.all(parts))
            }
            _ => self.refuse("these values cannot be compared in device code"),
        }
    }
}
