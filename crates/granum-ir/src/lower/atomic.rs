//! The atomics of views.

use super::value::Value;
use super::view::View;
use super::{Lowered, Lowerer};
use crate::ir::{AtomicOp, Cell, Effect, Scalar, Val};
use crate::source::tree::Operator;
use crate::source::{Kind, Method, Type};

/// The name of the one field of a float of 16 bits, which holds those. No struct of a user's can have it.
pub const HALF_BITS: &str = "half bits";

/// For each scalar of an element, the type of the half float whose bits it holds, if it does.
fn halves(ty: &Type) -> Vec<Option<&Type>> {
    match ty {
        Type::Record(_, fields) if fields.first().is_some_and(|field| field.name == HALF_BITS) => vec![Some(ty)],
        Type::Record(_, fields) => fields.iter().flat_map(|field| halves(&field.ty)).collect(),
        Type::Array { len, element, .. } => halves(element).repeat(*len),
        _ => vec![None],
    }
}

impl Lowerer<'_> {
    pub(super) fn atomic(&mut self, name: &str, view: &View, arguments: &[Value]) -> Lowered {
        let b = self.b;
        let cells = self.cells(view, &arguments[0])?;
        let values = self.flatten(arguments[arguments.len() - 1].clone())?;
        let subtracts = name == "atomic_sub";
        let op = match name {
            "atomic_add" | "atomic_sub" => AtomicOp::Add,
            "atomic_min" => AtomicOp::Min,
            "atomic_max" => AtomicOp::Max,
            "atomic_and" => AtomicOp::And,
            "atomic_or" => AtomicOp::Or,
            "atomic_xor" => AtomicOp::Xor,
            "atomic_swap" => AtomicOp::Swap,
            "atomic_compare_exchange" => AtomicOp::CompareExchange(self.scalar(arguments[1].clone())?),
            _ => unreachable!("the view method `{name}` has a twin but no lowering"),
        };
        let mut old = Vec::new();
        for ((cell, value), half) in cells.into_iter().zip(values).zip(halves(&view.element)) {
            old.push(match half {
                Some(ty) => self.update_half(ty, if subtracts { Operator::Sub } else { Operator::Add }, cell, value)?,
                None => self.update_scalar(op, cell, if subtracts { b.neg(value) } else { value }),
            });
        }
        let value = Value::assemble(&view.element, &old);
        let AtomicOp::CompareExchange(expected) = op else { return Ok(value) };
        let failed = b.cast(b.ne(b.to_word(old[0]), b.to_word(expected)), Scalar::U32);
        Ok(Value::either(failed, ["Ok", "Err"].map(|variant| (variant, Value::tuple([value.clone()])))))
    }

    /// Returns the old value.
    fn update_scalar(&self, op: AtomicOp, cell: Cell, value: Val) -> Val {
        let old = self.b.register(value.ty);
        self.b.effect(Effect::Atomic(old, op, cell, value));
        old
    }

    /// Applies the type's own operator by compare-exchange, with zero as the first guess. Returns the old bits.
    fn update_half(&mut self, ty: &Type, operator: Operator, cell: Cell, bits: Val) -> Lowered<Val> {
        let b = self.b;
        let &Type::Record(Kind::Struct(class), _) = ty else { unreachable!("a half float is a struct") };
        let identity = self.class(class).identity;
        let describe = self.find(Method::Operator(operator), identity, identity).expect("its class has the operator");
        let seen = b.variable(bits.like(0));
        let mut outcome = Ok(());
        b.repeat(|done| {
            let guess = b.get(seen);
            let operands = [guess, bits].map(|bits| Value::assemble(ty, &[bits]));
            outcome = self.invoke(describe(), operands.into()).and_then(|new| self.flatten(new)).map(|new| {
                let old = self.update_scalar(AtomicOp::CompareExchange(guess), cell, new[0]);
                b.leave_if(b.eq(old, guess), done);
                b.set(seen, old);
            });
        });
        outcome.map(|()| b.get(seen))
    }
}
