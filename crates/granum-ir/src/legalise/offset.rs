//! The offset of an element in a view, arranged so that its neighbours share most of the work.
//!
//! A compiler does not multiply out `(j + 1) * stride`, nor move a constant past the widening to 64 bits. So each index
//! is split here into a variable part and a constant, which along a contiguous axis ends up in the load instruction.

use super::Legaliser;
use crate::ir::{ArrayId, BinaryOp, Expr, Scalar, Val};
use crate::source::view_words;

/// The greatest constant that is added after widening. A narrow view leaves this much room below 2^31.
pub(super) const MOST_IMMEDIATE: u32 = 1 << 20;
/// How many operations the search for an index's constant looks into.
const FUEL: usize = 64;

impl Legaliser<'_> {
    /// In elements, for an index that is in bounds. The view's words begin at `first`.
    pub(super) fn offset_in_view(&self, array: ArrayId, first: usize, index: &[Val]) -> Val {
        let (b, ty) = (self.b, self.counting());
        let stride = |axis| match self.variant.is_unit(array, axis) {
            true => Val::bits(ty, 1),
            false => b.cast(Val::word(Scalar::U64, first + view_words::stride(index.len(), axis)), ty),
        };
        let sum = |terms: &[Val]| {
            terms.iter().enumerate().fold(Val::bits(ty, 0), |sum, (axis, &term)| b.add(sum, b.mul(term, stride(axis))))
        };
        if !self.variant.narrow {
            return sum(index);
        }
        let (variables, mut constants): (Vec<_>, Vec<_>) =
            index.iter().map(|&index| self.split(index, &mut { FUEL })).unzip();
        let mut immediate = 0;
        for (axis, constant) in constants.iter_mut().enumerate() {
            if self.variant.is_unit(array, axis) && constant.cast_signed().unsigned_abs() <= MOST_IMMEDIATE {
                immediate = std::mem::take(constant).cast_signed();
            }
        }
        let constants: Vec<_> = constants.into_iter().map(|constant| Val::bits(ty, constant.into())).collect();
        // Without the immediate, the offset may be negative.
        let rest = b.cast(b.cast(b.add(sum(&variables), sum(&constants)), Scalar::I32), Scalar::U64);
        b.add(rest, rest.like(immediate.into()))
    }

    /// A `u32` and a constant whose sum is `value`, modulo 2^32. `fuel` bounds the operations that it looks into.
    fn split(&self, value: Val, fuel: &mut usize) -> (Val, u32) {
        let b = self.b;
        if let Some(bits) = value.constant() {
            return (Val::u32(0), bits as u32);
        }
        let whole = || (b.cast(value, Scalar::U32), 0);
        let Some(less) = fuel.checked_sub(1) else { return whole() };
        *fuel = less;
        match b.definition(value) {
            Some(Expr::Cast(inner)) if inner.ty.is_integer() && inner.ty.bytes() >= 4 => self.split(inner, fuel),
            Some(Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), left, right)) => {
                let ((x, c), (y, d)) = (self.split(left, fuel), self.split(right, fuel));
                (b.binary(op, x, y), if op == BinaryOp::Add { c.wrapping_add(d) } else { c.wrapping_sub(d) })
            }
            Some(Expr::Binary(BinaryOp::Mul, left, right))
                if let Some(factor) = left.constant().or(right.constant()) =>
            {
                let (x, c) = self.split(if left.constant().is_some() { right } else { left }, fuel);
                (b.mul(x, Val::bits(Scalar::U32, factor)), c.wrapping_mul(factor as u32))
            }
            _ => whole(),
        }
    }
}
