//! An exact sum, in the form that a reduction or a scan carries.
//!
//! Each term takes the rounding errors of the one before it. Three hold about 150 bits, which is all that most sums
//! have. Only what the last one loses *spills* into the digits, so those are seldom touched.

use super::digits::{Digits, SINGLE};
use granum_macros::{DeviceType, builtin, device};

/// No number of values below this can make a term overflow.
const MODERATE: f64 = 1e286;

/// Its words are its bytes, and all zeroes are the sum of nothing.
#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
pub(super) struct Accumulator<const N: usize> {
    terms: [f64; 3],
    /// A single value that is not moderate, and that has not been joined to any other yet.
    loose: f64,
    spilled: Spilled<N>,
}

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Spilled<const N: usize> {
    /// Zero if nothing has spilled. Each finite value adds 1, and any other adds itself.
    mark: f64,
    digits: Digits<N>,
}

struct Hint;

impl Hint {
    /// Begins a branch that is hardly ever taken.
    #[builtin(Rarely)]
    fn rarely() {}
}

/// The rounded sum, and exactly what it lacks.
#[device]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let from_b = sum - a;
    (sum, (a - (sum - from_b)) + (b - from_b))
}

/// The sum, rounded to the neighbour with an odd significand. Rounding that again to fewer bits makes no second error.
#[device]
fn odd_sum(a: f64, b: f64) -> f64 {
    let (sum, lacking) = two_sum(a, b);
    let is_beyond = (lacking != 0.0) & ((lacking < 0.0) != (sum < 0.0));
    f64::from_bits(sum.to_bits().wrapping_sub(is_beyond as u64) | (lacking != 0.0) as u64)
}

/// The terms with `value` added, and what they cannot hold.
#[device]
fn absorb([first, second, third]: [f64; 3], value: f64) -> ([f64; 3], f64) {
    let (first, value) = two_sum(first, value);
    let (second, value) = two_sum(second, value);
    let (third, value) = two_sum(third, value);
    ([first, second, third], value)
}

#[device]
impl<const N: usize> Spilled<N> {
    fn add_each<const K: usize>(&mut self, values: [f64; K]) {
        for value in values {
            if value != 0.0 {
                self.mark += if value.is_finite() { 1.0 } else { value };
                self.digits.add(Digits::<N>::term(if value.is_finite() { value } else { 0.0 }));
            }
        }
    }

    fn with(mut self, mut other: Self, values: [f64; 5]) -> Self {
        if other.mark != 0.0 {
            self.mark += other.mark;
            self.digits.add_all(&mut other.digits);
        }
        self.add_each(values);
        self
    }

    fn rounded_with(mut self, values: [f64; 4]) -> f64 {
        self.add_each(values);
        if self.mark.is_finite() { self.digits.rounded() } else { self.mark }
    }
}

#[device]
impl<const N: usize> Accumulator<N> {
    pub fn of(value: f64) -> Self {
        // The choice also keeps `fast_math` from fusing the kernel's last product with the first addition.
        let (term, loose) = if value.abs() < MODERATE { (value, 0.0) } else { (0.0, value) };
        Accumulator { terms: [term, 0.0, 0.0], loose, spilled: Spilled { mark: 0.0, digits: Digits::ZERO } }
    }

    /// Where `other` comes straight from [`of`](Self::of), compilers leave only one call of [`absorb`].
    pub fn plus(self, other: Self) -> Self {
        let [first, second, third] = other.terms;
        let (terms, of_first) = absorb(self.terms, first);
        let (terms, of_second) = if second == 0.0 { (terms, 0.0) } else { absorb(terms, second) };
        let (terms, of_third) = if third == 0.0 { (terms, 0.0) } else { absorb(terms, third) };
        let is_absorbed = (of_first == 0.0) & (of_second == 0.0) & (of_third == 0.0);
        let is_plain = is_absorbed & (self.loose == 0.0) & (other.loose == 0.0) & (other.spilled.mark == 0.0);
        // Only `with` indexes the digits at run time, so here compilers see that they stay as they are.
        let mut spilled = self.spilled;
        if !is_plain {
            Hint::rarely();
            spilled = spilled.with(other.spilled, [of_first, of_second, of_third, self.loose, other.loose]);
        }
        Accumulator { terms, loose: 0.0, spilled }
    }

    /// The nearest `f64`, or one whose nearest `f32` is that of the sum.
    pub fn rounded(self) -> f64 {
        let [first, second, third] = self.terms;
        if (self.loose != 0.0) | (self.spilled.mark != 0.0) {
            Hint::rarely();
            return self.spilled.rounded_with([first, second, third, self.loose]);
        }
        // Boldo and Melquiond's correctly rounded sum of three numbers.
        let (small, least) = two_sum(second, third);
        let (large, middle) = two_sum(first, small);
        let rest = odd_sum(middle, least);
        if N == SINGLE { odd_sum(large, rest) } else { large + rest }
    }
}
