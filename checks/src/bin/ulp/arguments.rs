//! The arguments to try. Those of a batch depend only on its positions.

use crate::Float;
use fastrand::Rng;
use std::ops::Range;

/// Pairs of hard arguments. The first batch starts with all pairs of special values.
pub fn random<T: Float>(batch: Range<u64>) -> Vec<[T; 2]> {
    let mut random = Rng::with_seed(batch.start);
    let edges = [0.0, 1.0, 2.0, 0.5, f32::MAX.into(), f64::MAX, 1e-45, 5e-324, f64::INFINITY, f64::NAN];
    let edges = || edges.into_iter().filter(|_| batch.start == 0).flat_map(|edge| [edge, -edge].map(T::of));
    let mut arguments: Vec<_> = edges().flat_map(|x| edges().map(move |y| [x, y])).collect();
    arguments.resize_with((batch.end - batch.start) as usize, || {
        let first = hard(&mut random);
        [first, second(&mut random, first)]
    });
    arguments
}

/// The floats with these bits, each with a hard second argument if one is needed.
pub fn consecutive<T: Float>(batch: Range<u64>, needs_second: bool) -> Vec<[T; 2]> {
    let mut random = Rng::with_seed(batch.start);
    let firsts = batch.map(T::from_low_bits);
    firsts.map(|first| [first, if needs_second { second(&mut random, first) } else { T::ZERO }]).collect()
}

/// From the whole type, or from where the functions are hard: near 0, 1 and multiples of π/2, and before they overflow.
fn hard<T: Float>(random: &mut Rng) -> T {
    let unit = 2.0 * random.f64() - 1.0;
    let scale = (-56.0 * random.f64()).exp2();
    let magnitude = match random.u8(..8) {
        // Rust leaves open what `powf` does with a signalling NaN.
        0 => Some(T::from_low_bits(random.u64(..)).to_f64()).filter(|any| !any.is_nan()).unwrap_or(f64::NAN),
        1 => unit * scale,
        2 => 1.0 + unit * scale,
        3 => f64::from(random.u32(..1 << 22) >> random.u8(..16)) * std::f64::consts::FRAC_PI_2 + unit * scale,
        4 => unit / scale,
        _ => unit * random.choice([1.0, 2.0, 10.0, 160.0, 1100.0]).unwrap(),
    };
    T::of(if random.bool() { magnitude } else { -magnitude })
}

/// A hard argument, one of the size of the first, or an exponent that takes the first anywhere in the type.
fn second<T: Float>(random: &mut Rng, first: T) -> T {
    let unit = 2.0 * random.f64() - 1.0;
    match random.u8(..4) {
        0 => T::of(2.0 * unit * first.to_f64()),
        1 => T::of(1.2 * unit * T::MIN_POSITIVE.ln() / first.to_f64().abs().ln()),
        _ => hard(random),
    }
}
