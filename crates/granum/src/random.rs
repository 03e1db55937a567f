//! Random numbers that do not depend on the device, or on which thread draws them.

use super::device;
use crate::language::{Number, Real};
use crate::math::{Derivative, ln_gamma};
use granum_macros::Element;
use std::ops::Range;

/// A generator of random numbers, Philox4x32-10. Its numbers depend on its seed and its stream alone.
///
/// Give each index and each use a stream of its own, so that no state has to be kept between launches. The integers and
/// the uniform floats have the same bits on every device and on the host. It is not for cryptography.
///
/// ```
/// # use granum::prelude::*;
/// # let q = Queue::auto()?;
/// let (seed, step) = (42, 0);
/// let inside = q.parallel_reduce("darts", 0..10_000, Sum, kernel!(|dart| {
///     let mut rng = Rng::new(seed, [step, dart]);
///     u32::from(rng.uniform::<f64>().hypot(rng.uniform()) < 1.0)
/// }))?;
/// assert!((inside as f64 / 2500.0 - std::f64::consts::PI).abs() < 0.05);
/// # Ok::<(), granum::Error>(())
/// ```
#[doc(alias("Random_XorShift64_Pool", "Philox"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Element)]
pub struct Rng {
    key: [u32; 2],
    /// The high half of the counter.
    lane: [u32; 2],
    /// Counts the words that have been drawn.
    drawn: u64,
    /// The unused words of the current block, first.
    words: [u32; 4],
}

/// The ten rounds of Salmon, Moraes, Dror and Shaw (2011). For each key it is a permutation of the counters.
#[device]
fn philox(mut key: [u32; 2], mut counter: [u32; 4]) -> [u32; 4] {
    for _ in 0..10 {
        let [a, b, c, d] = counter;
        let ([a_low, a_high], [c_low, c_high]) = (halves(a as u64 * 0xd251_1f53), halves(c as u64 * 0xcd9e_8d57));
        counter = [c_high ^ b ^ key[0], c_low, a_high ^ d ^ key[1], a_low];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    counter
}

#[device]
fn halves(word: u64) -> [u32; 2] {
    [word as u32, (word >> 32) as u32]
}

#[device]
impl Rng {
    /// The start of one stream. Two streams of one seed have no block of numbers in common.
    pub fn new(seed: u64, stream: [u64; 2]) -> Rng {
        // The seed and the stream fill all of Philox's input, so they choose a key and half of the counter through it.
        let ([a, b], [c, d]) = (halves(stream[0]), halves(stream[1]));
        let [a, b, c, d] = philox(halves(seed), [a, b, c, d]);
        Rng { key: [a, b], lane: [c, d], drawn: 0, words: [0; 4] }
    }

    /// 32 random bits.
    pub fn next_u32(&mut self) -> u32 {
        if self.drawn.is_multiple_of(4) {
            let [low, high] = halves(self.drawn / 4);
            self.words = philox(self.key, [low, high, self.lane[0], self.lane[1]]);
        }
        let [next, a, b, c] = self.words;
        (self.words, self.drawn) = ([a, b, c, 0], self.drawn.wrapping_add(1));
        next
    }

    /// 64 random bits.
    pub fn next_u64(&mut self) -> u64 {
        self.next_u32() as u64 | (self.next_u32() as u64) << 32
    }

    /// A number in `[0, 1)`: a multiple of 2^-24 for `f32`, and of 2^-53 for `f64`.
    pub fn uniform<T: Real>(&mut self) -> T {
        self.fraction()
    }

    /// `T` is a float.
    fn fraction<T: Number>(&mut self) -> T {
        let (bits, steps) = match T::SORT_BITS {
            32 => (self.next_u32() as u64 >> 8, 1 << 24),
            _ => (self.next_u64() >> 11, 1 << 53),
        };
        T::of_u64(bits) * (T::ONE / T::of_u64(steps))
    }

    /// A number from the normal distribution with mean 0 and variance 1. It stays within 5.8 of the mean for `f32`,
    /// and within 8.6 for `f64`. Outside a kernel it uses the `ln` and `cos` of `std`, so its last bits may differ.
    pub fn normal<T: Real>(&mut self) -> T {
        let radius = (T::of(-2.0) * (T::ONE - self.uniform::<T>()).ln()).sqrt();
        radius * (T::of(std::f64::consts::TAU) * self.uniform::<T>()).cos()
    }

    /// A number from the exponential distribution with mean 1. Multiply it by another mean, or divide it by a rate. Its
    /// last bits may differ as those of [`normal`](Self::normal) do.
    pub fn exponential<T: Real>(&mut self) -> T {
        -(-self.uniform::<T>()).ln_1p()
    }

    /// A count from the Poisson distribution.
    ///
    /// # Panics
    /// Unless the mean is from 0 to 10^10. In a kernel that is a fault.
    #[track_caller]
    pub fn poisson(&mut self, mean: f64) -> u64 {
        assert!((0.0..=1e10).contains(&mean), "`Rng::poisson` cannot have the mean {mean}; use one from 0 to 1e10");
        if mean >= 10.0 {
            return self.poisson_by_rejection(mean);
        }
        let least = (-mean).exp();
        let mut product = self.uniform::<f64>();
        let mut count = 0;
        while product >= least {
            product *= self.uniform::<f64>();
            count += 1;
        }
        count
    }

    /// Hörmann's transformed rejection with a squeeze (1993), in the letters of that paper. The mean is at least 10.
    fn poisson_by_rejection(&mut self, mean: f64) -> u64 {
        let b = 0.931 + 2.53 * mean.sqrt();
        let a = -0.059 + 0.02483 * b;
        let inverse_alpha = 1.1239 + 1.1328 / (b - 3.4);
        let squeeze = 0.9277 - 3.6224 / (b - 2.0);
        loop {
            let u = self.uniform::<f64>() - 0.5;
            let v = 1.0 - self.uniform::<f64>();
            let edge = 0.5 - u.abs();
            let k = ((2.0 * a / edge + b) * u + mean + 0.43).floor();
            if edge >= 0.07 && v <= squeeze {
                return k as u64;
            }
            let may_fit = k >= 0.0 && (edge >= 0.013 || v <= edge);
            if may_fit && (v * inverse_alpha / (a / (edge * edge) + b)).ln() <= k * mean.ln() - mean - ln_gamma(k + 1.0)
            {
                return k as u64;
            }
        }
    }

    /// A number of the range, which never is its end. Each integer has exactly the same chance, and floats are uniform.
    ///
    /// # Panics
    /// If the range is empty or infinite. In a kernel that is a fault.
    #[track_caller]
    pub fn range<T: Number>(&mut self, range: Range<T>) -> T {
        let Range { start, end } = range;
        assert!(start < end, "`Rng::range` cannot draw from {start}..{end}; the end must be above the start");
        if !T::IS_FLOATING {
            return T::from_sort_bits(start.to_sort_bits() + self.below(end.to_sort_bits() - start.to_sort_bits()));
        }
        assert!(T::LEAST < start && end < T::GREATEST, "`Rng::range` cannot draw from {start}..{end}; use finite ends");
        let scale = if end - start < T::GREATEST { T::ONE } else { T::of(2.0) };
        let low = start / scale;
        let width = end / scale - low;
        loop {
            let offset = self.fraction::<T>() * width;
            // Rounding down gives each float the chance of the gap above it, also where the range has few.
            let nearest = low + offset;
            let below = T::from_sort_bits(nearest.to_sort_bits() - u64::from(nearest - low > offset));
            if below * scale < end {
                return Derivative::carry(below, nearest) * scale;
            }
        }
    }

    /// Draws again where a number would favour some results.
    fn below(&mut self, count: u64) -> u64 {
        loop {
            if count <= u32::MAX as u64 {
                let [fraction, whole] = halves(self.next_u32() as u64 * count);
                let count = count as u32;
                if fraction >= count || fraction >= count.wrapping_neg() % count {
                    return whole as u64;
                }
            } else {
                let number = self.next_u64() >> (count - 1).leading_zeros();
                if number < count {
                    return number;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The known answers that the authors publish with Random123.
    #[test]
    fn philox_gives_the_published_vectors() {
        assert_eq!(philox([0; 2], [0; 4]), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
        assert_eq!(philox([!0; 2], [!0; 4]), [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]);
        assert_eq!(
            philox([0xa4093822, 0x299f31d0], [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344]),
            [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]
        );
    }

    /// A change here would change the results of users' programs.
    #[test]
    fn a_stream_counts_through_blocks_under_a_derived_key() {
        let mut rng = Rng::new(0x299f31d0_a4093822, [0x85a308d3_243f6a88, 0x03707344_13198a2e]);
        let block = |number| philox([0xd16cfe09, 0x94fdcceb], [number, 0, 0x5001e420, 0x24126ea1]);
        assert_eq!([(); 12].map(|()| rng.next_u32()), *[0, 1, 2].map(block).as_flattened());
    }
}
