//! The pass that computes the offset of an element in a view, so that its neighbours share most of the work.
//!
//! A compiler does not multiply out `(j + 1) * stride`, nor move a constant past the widening to 64 bits. So each index
//! is split here into a variable part and a constant, which along a contiguous axis ends up in the load instruction.

use super::rewrite::{self, Expansion};
use crate::ir::{BinaryOp, Builder, Expr, Instruction, Program, Pseudo, Scalar, Val};
use crate::source::view_words;

/// The greatest constant that is added after widening. A narrow view leaves this much room below 2^31.
pub(super) const MOST_IMMEDIATE: u32 = 1 << 20;
/// How many operations the search for an index's constant looks into.
const FUEL: usize = 64;

/// Expands each [`Pseudo::Offset`]. `narrow` says that all offsets fit 31 bits.
pub fn expand(program: Program, narrow: bool) -> Program {
    rewrite::instructions(program, |b, instruction| match instruction.pseudo() {
        Some(&Pseudo::Offset { view, unit_axis, ref index, .. }) => {
            let strides = Strides { view, unit_axis };
            Expansion::Gives(if narrow { narrow_offset(b, strides, index) } else { strides.dot(b, Scalar::U64, index) })
        }
        _ => Expansion::Keep,
    })
}

#[derive(Clone, Copy)]
struct Strides {
    view: usize,
    unit_axis: Option<usize>,
}

impl Strides {
    /// The sum of each term times the stride of its axis.
    fn dot(self, b: &Builder<Instruction>, ty: Scalar, terms: &[Val]) -> Val {
        let stride = |axis| match self.unit_axis == Some(axis) {
            true => Val::bits(ty, 1),
            false => b.cast(Val::word(Scalar::U64, self.view + view_words::stride(terms.len(), axis)), ty),
        };
        terms.iter().enumerate().fold(Val::bits(ty, 0), |sum, (axis, &term)| b.add(sum, b.mul(term, stride(axis))))
    }
}

fn narrow_offset(b: &Builder<Instruction>, strides: Strides, index: &[Val]) -> Val {
    let (variables, mut constants): (Vec<_>, Vec<_>) =
        index.iter().map(|&index| split(b, index, &mut { FUEL })).unzip();
    let immediate = match strides.unit_axis.map(|axis| &mut constants[axis]) {
        Some(constant) if constant.cast_signed().unsigned_abs() <= MOST_IMMEDIATE => std::mem::take(constant),
        _ => 0,
    };
    let constants: Vec<_> = constants.into_iter().map(|constant| Val::bits(Scalar::U32, constant.into())).collect();
    let rest = b.add(strides.dot(b, Scalar::U32, &variables), strides.dot(b, Scalar::U32, &constants));
    // Without the immediate, the offset may be negative.
    let rest = b.cast(b.cast(rest, Scalar::I32), Scalar::U64);
    b.add(rest, rest.like(immediate.cast_signed().into()))
}

/// A `u32` and a constant whose sum is `value`, modulo 2^32. `fuel` bounds the operations that it looks into.
fn split(b: &Builder<Instruction>, value: Val, fuel: &mut usize) -> (Val, u32) {
    if let Some(bits) = value.constant() {
        return (Val::u32(0), bits as u32);
    }
    let whole = || (b.cast(value, Scalar::U32), 0);
    let Some(less) = fuel.checked_sub(1) else { return whole() };
    *fuel = less;
    match b.definition(value) {
        Some(Expr::Cast(inner)) if inner.ty.is_integer() && inner.ty.bytes() >= 4 => split(b, inner, fuel),
        Some(Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), left, right)) => {
            let (x, c) = split(b, left, fuel);
            let (y, d) = split(b, right, fuel);
            (b.binary(op, x, y), if op == BinaryOp::Add { c.wrapping_add(d) } else { c.wrapping_sub(d) })
        }
        Some(Expr::Binary(BinaryOp::Mul, left, right)) if let Some(factor) = left.constant().or(right.constant()) => {
            let (x, c) = split(b, if left.constant().is_some() { right } else { left }, fuel);
            (b.mul(x, Val::bits(Scalar::U32, factor)), c.wrapping_mul(factor as u32))
        }
        _ => whole(),
    }
}
