//! What rounding has taken from the sums of `f32` in a `Scatter`.
//!
//! A contribution far below its sum loses most of its digits, and 1 is lost altogether from 2^24 on. So a sum that loses
//! a quarter of its last place gets a whole place back in a quarter of such additions. `legalise::residue` does the same
//! on a GPU, and explains the *dithers* that choose those additions.

use granum_ir::legalise::residue::{ENTRIES, FRACTION_BITS, GOLDEN_STEP, SCALE, SMALL};
use std::cell::Cell;

thread_local!(static DITHERS: [Cell<u32>; ENTRIES] = const { [const { Cell::new(0) }; ENTRIES] });

/// What the sum at `at` is owed, now that `addend` has been added to its `old` value: a last place, or zero.
#[inline(always)]
pub(crate) fn owed(at: *const u8, old: f32, addend: f32) -> f32 {
    let new = old + addend;
    if !(addend.abs() < SMALL * old.abs() && new.is_finite()) {
        // Adding this changes nothing, not even the sign of a zero.
        return -0.0;
    }
    let lost = addend - (new - old);
    // The addition that gives a place back is exact, and a dither spent on it would bias the choice of the next.
    if lost == 0.0 {
        return -0.0;
    }
    let exponent = new.to_bits() & f32::INFINITY.to_bits();
    let inverse = f32::from_bits(2 * 1f32.to_bits() - exponent);
    let step = (lost * inverse * SCALE) as i32;
    let dither = DITHERS.with(|dithers| {
        let dither = &dithers[at.addr() / 4 % ENTRIES];
        dither.replace(dither.get().wrapping_add(GOLDEN_STEP))
    });
    // The offset of half a place makes the first addition round to nearest.
    let dither = dither.wrapping_add(1 << (FRACTION_BITS - 1)) % (1 << FRACTION_BITS);
    let places = (dither as i32 + step) >> FRACTION_BITS;
    places as f32 * f32::EPSILON * f32::from_bits(exponent)
}
