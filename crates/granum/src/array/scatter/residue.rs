//! What rounding has taken from the sums of `f32` in a `Scatter`.
//!
//! A contribution far below its sum loses most of its digits, and 1 is lost altogether from 2^24 on. So the lost parts
//! are collected, as a fraction of the sum's last place, and each whole place is given back to the sum.
//!
//! The fractions are in a small table, found by the sum's address. An entry is never worth more than one last place, so
//! it needs no clearing, and sums may share it. `Legaliser::add_with_residue` does the same on a GPU.

use granum_ir::legalise::residue::{ENTRIES, FRACTION_BITS, SCALE, SMALL};
use std::cell::Cell;

thread_local!(static FRACTIONS: [Cell<u32>; ENTRIES] = const { [const { Cell::new(0) }; ENTRIES] });

/// What the sum at `at` is owed, now that `addend` has been added to its `old` value: a last place, or zero.
#[inline(always)]
pub(super) fn owed(at: *const u8, old: f32, addend: f32) -> f32 {
    let new = old + addend;
    if !(addend.abs() < SMALL * old.abs() && new.is_finite()) {
        // Adding this changes nothing, not even the sign of a zero.
        return -0.0;
    }
    let lost = addend - (new - old);
    let exponent = new.to_bits() & f32::INFINITY.to_bits();
    let inverse = f32::from_bits(2 * 1f32.to_bits() - exponent);
    let step = (lost * inverse * SCALE) as i32;
    let before = FRACTIONS.with(|fractions| {
        let fraction = &fractions[at.addr() / 4 % ENTRIES];
        fraction.replace(fraction.get().wrapping_add_signed(step))
    });
    // Half a place makes it round to nearest.
    let fraction = before.wrapping_add(1 << (FRACTION_BITS - 1)) % (1 << FRACTION_BITS);
    let places = (fraction as i32 + step) >> FRACTION_BITS;
    places as f32 * f32::EPSILON * f32::from_bits(exponent)
}
