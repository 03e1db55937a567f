//! A fixed-point number that is wide enough for any sum of floats.
//!
//! The loops go over all digits, so that the lanes of a vector agree on every index.

use granum_macros::{DeviceType, device};

/// The digits for `f32` and for `f64`: the whole range of the type, a sign, and room for 2^64 terms.
pub(crate) const SINGLE: usize = 6;
pub(crate) const DOUBLE: usize = 34;

/// The bits after the binary point of an `f64`.
const FRACTION: i64 = 52;
const BIAS: i64 = 1023;

/// In two's complement, the lowest digit first. The unit is the least subnormal number.
#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
pub(super) struct Digits<const N: usize>([u64; N]);

/// `significand` units, shifted left by `position` bits.
#[derive(Clone, Copy, DeviceType)]
pub(super) struct Term {
    pub significand: i64,
    pub position: usize,
}

#[device]
fn add_with_carry(digit: &mut u64, addend: u64, carry: &mut bool) {
    let sum = digit.wrapping_add(addend);
    *digit = sum.wrapping_add(*carry as u64);
    *carry = (sum < addend) | (*digit < sum);
}

/// It must be a normal number.
#[device]
fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits((exponent.wrapping_add(BIAS) as u64) << FRACTION)
}

#[device]
impl<const N: usize> Digits<N> {
    pub const ZERO: Self = Digits([0; N]);
    /// The exponent of the unit.
    const UNIT: i64 = if N == SINGLE { -149 } else { -1074 };
    /// That of the greatest float.
    pub const LAST_POSITION: usize = (if N == SINGLE { 127 } else { 1023 } - FRACTION - Self::UNIT) as usize;

    /// `value` must be finite, and a multiple of the unit.
    pub fn term(value: f64) -> Term {
        let bits = value.abs().to_bits() as i64;
        let exponent = (bits >> FRACTION).max(1);
        let size = bits.wrapping_sub(exponent.wrapping_sub(1) << FRACTION);
        let position = exponent.wrapping_sub(BIAS + FRACTION + Self::UNIT);
        // The `f64` that holds a small `f32` has zeroes below the unit.
        let size = size.wrapping_shr(position.wrapping_neg().max(0) as u32);
        Term { significand: if value < 0.0 { size.wrapping_neg() } else { size }, position: position.max(0) as usize }
    }

    pub fn add(&mut self, Term { significand, position }: Term) {
        let first = position / 64;
        let shift = (position % 64) as u32;
        let low = significand.wrapping_shl(shift);
        let high = (significand >> 1).wrapping_shr(shift ^ 63);
        let mut carry = false;
        for (number, digit) in self.0.iter_mut().enumerate() {
            let above = if number == first.wrapping_add(1) { high } else { significand >> 63 };
            let own = if number == first { low } else { above };
            add_with_carry(digit, if number < first { 0 } else { own as u64 }, &mut carry);
        }
    }

    pub fn add_all(&mut self, other: &mut Self) {
        let mut carry = false;
        for (digit, addend) in self.0.iter_mut().zip(other.0.iter()) {
            add_with_carry(digit, *addend, &mut carry);
        }
    }

    /// The nearest float of the type. An `f32` that overflows is still finite here.
    pub fn rounded(&mut self) -> f64 {
        let sign = (self.0[N - 1] as i64 >> 63) as u64;
        let mut carry = sign != 0;
        // The highest digit of the magnitude that is not zero, its number, the one below it, and all the others.
        let mut top = (0u64, 0usize, 0u64, 0u64);
        let mut previous = 0;
        let mut earlier = 0;
        for (number, digit) in self.0.iter().enumerate() {
            let mut digit = *digit ^ sign;
            add_with_carry(&mut digit, 0, &mut carry);
            top = if digit != 0 { (digit, number, previous, earlier) } else { top };
            earlier |= previous;
            previous = digit;
        }
        let (digit, number, below, rest) = top;
        let shift = digit.leading_zeros() % 64;
        let is_inexact = below.wrapping_shl(shift) | rest != 0;
        // The lowest bit stands for all that follow, which is enough to break a tie.
        let leading = digit.wrapping_shl(shift) | (below >> 1).wrapping_shr(shift ^ 63) | is_inexact as u64;
        let nearest = if N == SINGLE { leading as f32 as f64 } else { leading as f64 };
        // A subnormal sum is exact, so the scaling rounds nothing.
        let exponent = (number as i64).wrapping_mul(64).wrapping_add(Self::UNIT).wrapping_sub(shift as i64);
        let size = nearest * power_of_two(exponent >> 1) * power_of_two(exponent.wrapping_sub(exponent >> 1));
        if sign == 0 { size } else { -size }
    }
}
