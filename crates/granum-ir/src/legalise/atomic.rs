//! Atomics of every width, and `Scatter`.

use super::Legaliser;
use super::layout::{state, word};
use crate::ir::{Address, AtomicOp, BinaryOp, Cell, Instruction, Math, Reduction, Scalar, UnaryOp, Val};

/// The hardware's `f32` addition flushes subnormals. That cannot show when it adds at least this much.
const LEAST_EXACT_ADDEND: f32 = 1.0 / (1u128 << 100) as f32;

impl Legaliser<'_> {
    pub(super) fn native(&self, op: AtomicOp, at: Address, value: Val) -> Val {
        let old = self.b.register(value.ty);
        self.b.effect(Instruction::Atomic { old, op, at, value });
        old
    }

    /// Returns the old value.
    pub(super) fn atomic(&self, op: AtomicOp, at: Address, value: Val) -> Val {
        let (b, bits) = (self.b, value.ty.unsigned());
        match (op, op.arithmetic()) {
            (_, Some(op)) => self.update(op, at, value),
            (AtomicOp::CompareExchange(expected), _) => {
                let exchange = AtomicOp::CompareExchange(b.bitcast(self.value(expected), bits));
                b.bitcast(self.native(exchange, at, b.bitcast(value, bits)), value.ty)
            }
            _ if bits.bytes() >= 4 => b.bitcast(self.native(op, at, b.bitcast(value, bits)), value.ty),
            _ => self.retry(at, value.ty, |_| value),
        }
    }

    fn update(&self, op: BinaryOp, at: Address, value: Val) -> Val {
        let b = self.b;
        let emulated = || self.retry(at, value.ty, |old| b.binary(op, old, value));
        let is_native = value.ty.bytes() >= 4 && (op == BinaryOp::Add && self.adds_floats || !value.ty.is_float());
        let Some((native, _)) = AtomicOp::ARITHMETIC.into_iter().find(|pair| pair.1 == op && is_native) else {
            return emulated();
        };
        if value.ty != Scalar::F32 {
            return self.native(native, at, value);
        }
        let (old, least) = (b.local(value.ty, 1), Val::bits(value.ty, LEAST_EXACT_ADDEND.to_bits().into()));
        b.branch(b.le(least, b.unary(UnaryOp::Math(Math::Abs), value)), |is_exact| {
            b.set(old, if is_exact { self.native(native, at, value) } else { emulated() });
        });
        b.get(old)
    }

    /// Replaces a value by compare-exchange, and returns the old one.
    fn retry(&self, at: Address, ty: Scalar, change: impl FnOnce(Val) -> Val) -> Val {
        let (b, bits) = (self.b, ty.unsigned());
        let seen = b.variable(self.load(bits, at, true));
        b.repeat(|done| {
            let old = b.get(seen);
            let new = b.bitcast(change(b.bitcast(old, ty)), bits);
            b.leave_if(b.eq(new, old), done);
            b.set(seen, self.native(AtomicOp::CompareExchange(old), at, new));
            b.leave_if(b.eq(b.get(seen), old), done);
        });
        b.bitcast(b.get(seen), ty)
    }

    pub(super) fn scatter(&mut self, cells: &[(Cell, Val)], reduction: &Reduction) {
        let b = self.b;
        let (places, values): (Vec<_>, Vec<_>) =
            cells.iter().map(|(at, value)| (self.address(at), self.value(*value))).unzip();
        if let Some(operations) = self.kernel.componentwise(reduction) {
            for ((op, at), value) in operations.into_iter().zip(places).zip(values) {
                if op == BinaryOp::Add && value.ty == Scalar::F32 {
                    self.add_with_residue(cells[0].0.array, at, value);
                } else {
                    self.update(op, at, value);
                }
            }
            return;
        }
        let element = b.cast(self.value(cells[0].0.element), Scalar::U32);
        let slot = b.mul(b.rem(element, Val::u32(state::LOCK_COUNT)), Val::u32(4));
        let lock = self.displaced(self.fixed(word::STATE, state::LOCKS), slot);
        let (free, held) = (Val::u32(0), Val::u32(1));
        // The lock is released within the loop, so that its holder never waits for the rest of its warp. Leaving
        // depends on what the release returns, or a compiler would move the release out of the loop.
        let pending = b.variable(Val::TRUE);
        b.repeat(|done| {
            b.when(b.eq(self.native(AtomicOp::CompareExchange(free), lock, held), free), || {
                b.effect(Instruction::Fence);
                self.catching(|l| {
                    let old = places.iter().zip(&values).map(|(&at, value)| l.load(value.ty, at, true));
                    let new = l.inline(&reduction.join, &old.chain(values.iter().copied()).collect::<Vec<_>>());
                    places.iter().zip(new).for_each(|(&at, value)| l.store(at, value));
                });
                b.effect(Instruction::Fence);
                b.set(pending, b.eq(self.native(AtomicOp::Swap, lock, free), free));
            });
            b.leave_if(b.not(b.get(pending)), done);
        });
        b.leave_if(b.not(self.is_active()), self.catch);
    }
}
