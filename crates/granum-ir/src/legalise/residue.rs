//! The pass that gives the sums of `f32` in a `Scatter` back what rounding has taken from them.
//!
//! An atomic addition returns the old sum, which tells exactly what was lost: a fraction of the sum's last place. In
//! that share of all additions, the sum gets a whole place back. A *dither* decides in which: a number from 0 to 1 that
//! advances by the golden section, and so spreads evenly however many sums take turns with it. The dithers are in a
//! small table, and hold nothing of any sum, so they need no clearing.

use super::emit::HostWords;
use super::layout::{state, word};
use super::rewrite::{self, Expansion};
use crate::ir::{
    Address, ArrayId, AtomicOp, BinaryOp, Builder, Instruction, Math, Program, Pseudo, Scalar, UnaryOp, Val,
};

/// The entries of the table. A prime keeps sums apart whose distance is a power of two.
pub const ENTRIES: usize = 4093;
/// An entry counts in this many bits below the last place, and wraps.
pub const FRACTION_BITS: u32 = 30;
/// How far a dither advances with each use.
pub const GOLDEN_STEP: u32 = 663_608_943;
/// Takes a part of a number from 1 to 2 to the units of an entry.
pub const SCALE: f32 = (1 << FRACTION_BITS) as f32 / f32::EPSILON;
/// A contribution above this share of its sum keeps enough digits, and is only added.
pub const SMALL: f32 = 1.0 / 1024.0;
/// How far apart the entries of the first elements of two arrays are: the golden section, which spreads any number.
const ARRAY_DISTANCE: usize = 1563;

/// Expands each [`Pseudo::Scatter`] that adds an `f32`.
pub fn compensate(program: Program) -> Program {
    let host = HostWords::after(program.kernel_words);
    rewrite::instructions(program, |b, instruction| match instruction.pseudo() {
        Some(&Pseudo::Scatter { op: BinaryOp::Add, array, at, value }) if value.ty == Scalar::F32 => {
            add_with_residue(b, host, array, at, value);
            Expansion::Replaced
        }
        _ => Expansion::Keep,
    })
}

/// Adds atomically to a scalar of `array`.
fn add_with_residue(b: &Builder<Instruction>, host: HostWords, array: ArrayId, at: Address, value: Val) {
    let float = |value: f32| Val::bits(Scalar::F32, value.to_bits().into());
    let abs = |value| b.unary(UnaryOp::Math(Math::Abs), value);
    let pending = b.variable(value);
    // A place that is given back may be rounded too, if the sum has doubled meanwhile.
    b.repeat(|done| {
        let addend = b.get(pending);
        let old = b.atomic(AtomicOp::Add, at, addend);
        let new = b.add(old, addend);
        let lost = b.sub(addend, b.sub(new, old));
        let is_small = b.lt(abs(addend), b.mul(float(SMALL), abs(old)));
        let is_finite = b.lt(abs(new), float(f32::INFINITY));
        b.leave_if(b.not(b.all([is_small, is_finite, b.ne(lost, float(0.0))])), done);

        let exponent = b.and(b.bitcast(new, Scalar::U32), Val::u32(f32::INFINITY.to_bits() as usize));
        let inverse = b.bitcast(b.sub(Val::u32(2 * 1f32.to_bits() as usize), exponent), Scalar::F32);
        let step = b.cast(b.mul(b.mul(lost, inverse), float(SCALE)), Scalar::I32);
        let dither = b.atomic(AtomicOp::Add, dither_of(b, host, array, at), Val::u32(GOLDEN_STEP as usize));
        // The offset of half a place makes the first addition round to nearest.
        let dither = b.rem(b.add(dither, Val::u32(1 << (FRACTION_BITS - 1))), Val::u32(1 << FRACTION_BITS));
        let places = b.shr(b.add(b.cast(dither, Scalar::I32), step), step.like(FRACTION_BITS.into()));
        b.leave_if(b.is(places, 0), done);
        let last_place = b.mul(float(f32::EPSILON), b.bitcast(exponent, Scalar::F32));
        b.set(pending, b.mul(b.cast(places, Scalar::F32), last_place));
    });
}

fn dither_of(b: &Builder<Instruction>, host: HostWords, array: ArrayId, at: Address) -> Address {
    let scalar = b.cast(b.div(at.offset, at.offset.like(4)), Scalar::U32);
    let entry = b.rem(b.add(scalar, Val::u32(array.index() * ARRAY_DISTANCE)), Val::u32(ENTRIES));
    b.displaced(host.fixed(word::STATE, state::DITHERS), b.mul(entry, Val::u32(4)))
}
