//! An exact sum, in the form that many threads can add to at once.
//!
//! A value is cut into *parts* of a few bits, and each is added to the *limb* of its position. A limb is a whole `i64`,
//! so it needs no carry, and each addition is one atomic. After the digits come three counts: of the values that may be
//! +∞, of those that may be -∞, and of all. A NaN counts as both infinities.

pub(crate) use super::digits::{DOUBLE, SINGLE};
use super::digits::{Digits, Term};
use granum_macros::device;

/// The bits of a part. With three of them a significand fits at any position.
const BITS: usize = 27;
const MASK: i64 = (1 << BITS) - 1;
/// No limb overflows in this many additions.
const MOST_ADDITIONS: i64 = 1 << (63 - BITS);

/// The functions for floats that have `N` digits.
pub(crate) struct Tally<const N: usize>;

#[device]
impl<const N: usize> Tally<N> {
    const INFINITIES: usize = Digits::<N>::LAST_POSITION / BITS + 3;
    pub const COUNT: usize = Self::INFINITIES + 2;
    pub const LIMBS: usize = Self::COUNT + 1;

    /// Limbs, each with what a value adds to it.
    pub fn parts(value: f64) -> [(usize, i64); 4] {
        let Term { significand, position } = Digits::<N>::term(value);
        let shift = (position % BITS) as u32;
        let rest = significand.wrapping_shr((BITS as u32).wrapping_sub(shift));
        let (first, [low, middle, high]) = match value.is_finite() {
            true => (position / BITS, [significand.wrapping_shl(shift) & MASK, rest & MASK, rest >> BITS]),
            false => (Self::INFINITIES, [(value != f64::NEG_INFINITY) as i64, (value != f64::INFINITY) as i64, 0]),
        };
        [(first, low), (first.wrapping_add(1), middle), (first.wrapping_add(2), high), (Self::COUNT, 1)]
    }

    /// Passes `add` each of the [`parts`](Self::parts).
    pub fn add(value: f64, mut add: impl FnMut(usize, i64)) {
        for (limb, part) in Self::parts(value) {
            add(limb, part);
        }
    }

    /// The sum of `start` and the tally whose limbs `limb` gives, as [`Digits::rounded`] has it.
    pub fn rounded(start: f64, limb: impl Fn(usize) -> i64) -> f64 {
        let count = limb(Self::COUNT);
        assert!(
            count <= MOST_ADDITIONS,
            "an exact sum has had {count} additions, and the limit is 2^36; round it and begin another"
        );
        let mut digits = Digits::<N>::ZERO;
        digits.add(Digits::<N>::term(if start.is_finite() { start } else { 0.0 }));
        for number in 0..Self::INFINITIES {
            let significand = limb(number);
            if significand != 0 {
                digits.add(Term { significand, position: number.wrapping_mul(BITS) });
            }
        }
        let above = if limb(Self::INFINITIES) == 0 { 0.0 } else { f64::INFINITY };
        let below = if limb(Self::INFINITIES + 1) == 0 { 0.0 } else { f64::NEG_INFINITY };
        let special = start + above + below;
        if special.is_finite() { digits.rounded() } else { special }
    }
}
