//! `powf`, `cbrt` and `hypot`.

use super::exponential::{Exponent, exp_parts_of_pair};
use super::logarithm::precise_ln;
use super::machine::Machine;
use super::pair::Pair;
use super::primitive::Float;
use super::value::{Value, polynomial};
use std::f64::consts::LN_2;

/// This is `e^(y ln |x|)`. The error is under one last place, so a power that the type can hold is exact.
#[inline(always)]
pub fn powf<M: Machine, F: Float>(x: Value<M, F>, y: Value<M, F>) -> Value<M, F> {
    let logarithm = precise_ln(x.abs());
    let Pair { high: exponent, low } = Pair::product(y, logarithm.high);
    let (k, significand) = exp_parts_of_pair(Pair { high: exponent, low: y.mul_add(logarithm.low, low) });
    let apply_rules = || {
        let size = k.saturating_scale(significand, exponent, LN_2);
        let is_whole = y.trunc().eq(y);
        let half = 0.5 * y;
        let is_odd = is_whole & !half.trunc().eq(half);
        let is_undefined = !is_whole & x.lt(0.0) & x.is_finite();
        // Here `y ln |x|` may be NaN, as zero times infinity is.
        let is_one = y.eq(0.0) | x.eq(1.0) | x.eq(-1.0) & y.abs().eq(f64::INFINITY);
        is_one.select(1.0, is_undefined.select(f64::NAN, is_odd.select(size.copysign(x), size)))
    };
    (x.lt(0.0) | Exponent::is_extreme(exponent, LN_2)).patch(k.shift(significand), apply_rules)
}

#[inline(always)]
pub fn cbrt<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let size = x.abs();
    // The error of a tiny cube would underflow. Zero, infinity and NaN are their own roots.
    let unusual = || {
        let of_tiny = cube_root(size * (F::WHOLE * F::WHOLE * F::WHOLE)) * (1.0 / F::WHOLE);
        (size.gt(0.0) & size.lt(1.0)).select(of_tiny, size)
    };
    let is_usual = size.gt(F::MIN_POSITIVE * F::WHOLE * F::WHOLE) & size.lt(f64::INFINITY);
    (!is_usual).patch(cube_root(size), unusual).copysign(x)
}

/// This estimates `size^(-1/3)`, which needs no division, and corrects the root that follows from it.
#[inline(always)]
fn cube_root<M: Machine, F: Float>(size: Value<M, F>) -> Value<M, F> {
    // The bits of a float are roughly its logarithm, so a third of them gives an estimate within 3.6%.
    let third = (size.to_bits() >> (F::WIDTH / 2)) * ((1 << (F::WIDTH / 2)) / 3);
    let origin = ((F::BIAS as f64 * 4.0 / 3.0 - 0.066) * F::WHOLE) as u64;
    let rough = (third.like(origin) - third).bitcast::<F>();
    let mut inverse = rough
        * polynomial!(size * rough * (rough * rough);
        1.7295153, -1.2979157, 0.74061924, -0.17222147);
    if !F::IS_F32 {
        // A step of Newton's method doubles the 18 good bits.
        let error = (inverse * inverse).mul_add(-size * inverse, 1.0);
        inverse = error.mul_add(inverse * (1.0 / 3.0), inverse);
    }
    let inverse_square = inverse * inverse;
    let root = size * inverse_square;
    let square = Pair::product(root, root);
    let excess = square.low.mul_add(root, square.high.mul_add(root, -size));
    excess.mul_add(inverse_square * (-1.0 / 3.0), root)
}

#[inline(always)]
pub fn hypot<M: Machine, F: Float>(x: Value<M, F>, y: Value<M, F>) -> Value<M, F> {
    let x = x.abs();
    let y = y.abs();
    // In order, so that swapping the arguments changes no bit.
    let is_ascending = x.lt(y);
    let larger = is_ascending.select(y, x);
    let smaller = is_ascending.select(x, y);
    // Between these, neither a square nor its rounding error leaves the normal numbers.
    let least = 1.0 / F::power_of_two(F::BIAS / 2 - F::FRACTION);
    let most = F::power_of_two(F::BIAS / 2 - 1);
    let rescale = || {
        let step = F::power_of_two(F::BIAS / 2 + F::FRACTION + 14);
        let is_huge = larger.gt(1.0);
        let scale = is_huge.select::<F>(1.0 / step, step);
        let scaled = length(larger * scale, smaller * scale) * is_huge.select::<F>(step, 1.0 / step);
        // Infinity wins even over NaN.
        (x.eq(f64::INFINITY) | y.eq(f64::INFINITY)).select(f64::INFINITY, scaled)
    };
    (!(larger.gt(least) & larger.lt(most))).patch(length(larger, smaller), rescale)
}

/// `√(larger² + smaller²)`. Three roundings could add up to over a last place, so this makes up for two of them.
#[inline(always)]
fn length<M: Machine, F: Float>(larger: Value<M, F>, smaller: Value<M, F>) -> Value<M, F> {
    let square = Pair::product(smaller, smaller);
    let sum = larger.mul_add(larger, square.high);
    let root = sum.moderate_sqrt();
    (root.mul_add(-root, sum) + square.low).mul_add(root.estimate_of_quotient(0.5), root)
}
