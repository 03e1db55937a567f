//! Gives the sums of `f32` in a `Scatter` back what rounding has taken from them.
//!
//! An atomic addition returns the old sum, which tells exactly what was lost. That is added, as a fraction of the sum's
//! last place, to an integer in a small table. The thread that completes a whole place adds it to the sum. An entry is
//! never worth more than one last place, so it needs no clearing, and sums may share it.

use super::Legaliser;
use super::layout::{state, word};
use crate::ir::{Address, AtomicOp, Math, Scalar, UnaryOp, Val};

/// The entries of the table. A prime keeps sums apart whose distance is a power of two.
pub const ENTRIES: usize = 4093;
/// An entry counts in this many bits below the last place, and wraps.
pub const FRACTION_BITS: u32 = 30;
/// Takes a part of a number from 1 to 2 to the units of an entry.
pub const SCALE: f32 = (1 << FRACTION_BITS) as f32 / f32::EPSILON;
/// A contribution above this share of its sum keeps enough digits, and is only added.
pub const SMALL: f32 = 1.0 / 1024.0;
/// How far apart the entries of the first elements of two arrays are: the golden section, which spreads any number.
const ARRAY_DISTANCE: usize = 1563;

impl Legaliser<'_> {
    /// Adds atomically to a scalar of `array`.
    pub(super) fn add_with_residue(&self, array: usize, at: Address, value: Val) {
        let b = self.b;
        let float = |value: f32| Val::bits(Scalar::F32, value.to_bits().into());
        let abs = |value| b.unary(UnaryOp::Math(Math::Abs), value);
        let pending = b.variable(value);
        // A place that is given back may be rounded too, if the sum has doubled meanwhile.
        b.repeat(|done| {
            let addend = b.get(pending);
            let old = self.atomic(AtomicOp::Add, at, addend);
            let new = b.add(old, addend);
            let lost = b.sub(addend, b.sub(new, old));
            let is_small = b.lt(abs(addend), b.mul(float(SMALL), abs(old)));
            let is_finite = b.lt(abs(new), float(f32::INFINITY));
            b.leave_if(b.not(b.all([is_small, is_finite, b.ne(lost, float(0.0))])), done);

            let exponent = b.and(b.bitcast(new, Scalar::U32), Val::u32(f32::INFINITY.to_bits() as usize));
            let inverse = b.bitcast(b.sub(Val::u32(2 * 1f32.to_bits() as usize), exponent), Scalar::F32);
            let step = b.cast(b.mul(b.mul(lost, inverse), float(SCALE)), Scalar::I32);
            let before = self.native(AtomicOp::Add, self.residue_of(array, at), b.cast(step, Scalar::U32));
            // Half a place makes it round to nearest.
            let fraction = b.rem(b.add(before, Val::u32(1 << (FRACTION_BITS - 1))), Val::u32(1 << FRACTION_BITS));
            let places = b.shr(b.add(b.cast(fraction, Scalar::I32), step), step.like(FRACTION_BITS.into()));
            b.leave_if(b.is(places, 0), done);
            let last_place = b.mul(float(f32::EPSILON), b.bitcast(exponent, Scalar::F32));
            b.set(pending, b.mul(b.cast(places, Scalar::F32), last_place));
        });
    }

    fn residue_of(&self, array: usize, at: Address) -> Address {
        let b = self.b;
        let scalar = b.cast(b.div(at.offset, at.offset.like(4)), Scalar::U32);
        let entry = b.rem(b.add(scalar, Val::u32(array * ARRAY_DISTANCE)), Val::u32(ENTRIES));
        self.displaced(self.fixed(word::STATE, state::RESIDUES), b.mul(entry, Val::u32(4)))
    }
}
