//! The pass that emulates the atomics that a target lacks, with a loop of compare-exchange. Where no one needs the old
//! value, the threads of a warp first combine what they have for one address.

use super::rewrite::{self, Expansion};
use crate::ir::{
    Accumulation, Address, AtomicOp, BinaryOp, Builder, Instruction, Math, Program, Pseudo, Scalar, UnaryOp, Val,
};

/// The hardware's `f32` addition flushes subnormals. That cannot show when it adds at least this much.
const LEAST_EXACT_ADDEND: f32 = 1.0 / (1u128 << 100) as f32;

/// Leaves only the atomics that [`Instruction::Atomic`] lists as legal, and no [`Pseudo::Scatter`] or
/// [`Pseudo::Accumulate`].
pub fn emulate(program: Program, adds_floats: bool) -> Program {
    let has_warps = program.warp > 1;
    rewrite::instructions(program, |b, instruction| match *instruction {
        Instruction::Atomic { op, at, value, .. } => Expansion::Gives(match op.arithmetic() {
            Some(op) => update(b, op, at, value, adds_floats),
            None => exchange(b, op, at, value),
        }),
        _ if let Some(&(Pseudo::Scatter { op, at, value, .. } | Pseudo::Accumulate { op, at, value })) =
            instruction.pseudo() =>
        {
            if has_warps && Accumulation::OPS.contains(&op) && value.ty != Scalar::Bool {
                let combined = b.register(value.ty);
                b.effect(Instruction::Combine { to: combined, op, at, value });
                let matters = b.not(b.have_same_bits(combined, op.neutral(value.ty)));
                b.when(matters, || _ = update(b, op, at, combined, adds_floats));
            } else {
                update(b, op, at, value, adds_floats);
            }
            Expansion::Replaced
        }
        _ => Expansion::Keep,
    })
}

/// A swap or a compare-exchange, which the hardware has for unsigned integers only.
fn exchange(b: &Builder<Instruction>, op: AtomicOp, at: Address, value: Val) -> Val {
    let bits = value.ty.unsigned();
    let op = match op {
        AtomicOp::CompareExchange(expected) => AtomicOp::CompareExchange(b.bitcast(expected, bits)),
        _ if bits.bytes() >= 4 => op,
        _ => return retry(b, at, value.ty, |_| value),
    };
    b.bitcast(b.atomic(op, at, b.bitcast(value, bits)), value.ty)
}

fn update(b: &Builder<Instruction>, op: BinaryOp, at: Address, value: Val, adds_floats: bool) -> Val {
    let emulated = || retry(b, at, value.ty, |old| b.binary(op, old, value));
    let has_type = value.ty.bytes() >= 4 && (!value.ty.is_float() || (op == BinaryOp::Add && adds_floats));
    let Some(native) = AtomicOp::of(op).filter(|_| has_type) else { return emulated() };
    if value.ty != Scalar::F32 {
        return b.atomic(native, at, value);
    }
    let old = b.local(value.ty, 1);
    let least = Val::bits(value.ty, LEAST_EXACT_ADDEND.to_bits().into());
    b.branch(b.le(least, b.unary(UnaryOp::Math(Math::Abs), value)), |is_exact| {
        b.set(old, if is_exact { b.atomic(native, at, value) } else { emulated() });
    });
    b.get(old)
}

/// Replaces a value by compare-exchange, and returns the old one.
fn retry(b: &Builder<Instruction>, at: Address, ty: Scalar, change: impl FnOnce(Val) -> Val) -> Val {
    let bits = ty.unsigned();
    let seen = b.variable(b.load(bits, at, true));
    b.repeat(|done| {
        let old = b.get(seen);
        let new = b.bitcast(change(b.bitcast(old, ty)), bits);
        b.leave_if(b.eq(new, old), done);
        b.set(seen, b.atomic(AtomicOp::CompareExchange(old), at, new));
        b.leave_if(b.eq(b.get(seen), old), done);
    });
    b.bitcast(b.get(seen), ty)
}
