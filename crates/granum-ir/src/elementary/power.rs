//! `powf`, `cbrt` and `hypot`.

use super::exponential::{Exponent, exp_limit, exp_m1_near_zero, ln_2, reduce};
use super::logarithm::decompose;
use super::machine::Machine;
use super::pair::Pair;
use super::primitive::Float;
use super::value::{Value, polynomial};

/// This is `e^(y ln |x|)`. The error is under one last place, so a power that the type can hold is exact.
#[inline(always)]
pub fn powf<M: Machine, F: Float>(x: Value<M, F>, y: Value<M, F>) -> Value<M, F> {
    let (k, f) = decompose(x.abs());
    let size: Value<M, F> = if F::IS_F32 {
        power_f32(k.cast(), f.cast(), y.cast()).cast()
    } else {
        power_f64(k.cast(), f.cast(), y.cast()).cast()
    };
    let apply_rules = || {
        let is_whole = y.trunc().eq(y);
        let half = 0.5 * y;
        let is_odd = is_whole & !half.trunc().eq(half);
        let is_undefined = !is_whole & x.lt(0.0) & x.is_finite();
        // Here `y ln |x|` may be NaN, as zero times infinity is.
        let is_one = y.eq(0.0) | x.eq(1.0) | x.eq(-1.0) & y.abs().eq(f64::INFINITY);
        [is_one.select(1.0, is_undefined.select(f64::NAN, is_odd.select(size.copysign(x), size)))]
    };
    let [result] = (!(x.gt(0.0) & size.eq(size))).rarely(apply_rules, [size]);
    result
}

/// `(2^k (1 + f))^y` for an `f32`, to which `f64` gives the digits that the exponential magnifies.
#[inline(always)]
fn power_f32<M: Machine>(k: Value<M, f64>, f: Value<M, f64>, y: Value<M, f64>) -> Value<M, f64> {
    let s = f / (2.0 + f);
    let series = polynomial!(s * s;
        2.885390081789993, 0.9617966734432283, 0.5770835677034892, 0.411673658400816, 0.34071413665191197);
    let log2 = (y * s.mul_add(series, k)).at_least(-160.0).at_most(160.0);
    let whole = Exponent::nearest(log2);
    let r = log2 - whole.value();
    whole.power()
        * polynomial!(r;
            1.0, 0.6931471880262288, 0.24022650760568126, 0.05550357114219078, 0.009618082557277852,
            0.0013390863364671234, 0.0001545316294512069)
}

/// `(2^k (1 + f))^y` for an `f64`.
#[inline(always)]
fn power_f64<M: Machine>(k: Value<M, f64>, f: Value<M, f64>, y: Value<M, f64>) -> Value<M, f64> {
    let logarithm = precise_ln(k, f);
    let product = Pair::product(y, logarithm.high);
    let limit = exp_limit::<f64>();
    // Beyond the limit the low part does not matter, and may be huge or NaN.
    let low = product.high.abs().lt(limit).select(y.mul_add(logarithm.low, product.low), 0.0);
    let (whole, r) = reduce(product.high.at_least(-limit).at_most(limit));
    let part = exp_m1_near_zero(Pair::ordered_sum(r.high, r.low + low));
    whole.scale(Pair::ordered_sum(y.like(1.0), part.high).plus(part.low).rounded())
}

/// `ln(2^k (1 + f))` to 64 bits: an exponential can magnify its relative error 745 times.
///
/// With `s = f / (2 + f)`, this is `k ln 2 + 2s + s³ (2/3 + s² P(s²))`.
#[inline(always)]
fn precise_ln<M: Machine>(k: Value<M, f64>, f: Value<M, f64>) -> Pair<M, f64> {
    const TWO_THIRDS: [f64; 2] = [2.0 / 3.0, 3.700743415417188e-17];
    let inverse = 1.0 / (2.0 + f);
    let s = f * inverse;
    let s_low = s.mul_add(-f, s.mul_add(-2.0, f)) * inverse;
    let square = Pair::product(s, s);
    let z = square.high;
    let cube = Pair::product(s, z);
    let series = polynomial!(z;
        0.28571428571429364, 0.22222222221655885, 0.18181818335392802, 0.1538459496251843, 0.1333480469384731,
        0.11706236339491206, 0.11723178623876518);
    let series = z.mul_add(series, 0.4);
    let factor = Pair::fused_sum(z.like(TWO_THIRDS[0]), z, series);

    let [high, low] = ln_2::<f64>();
    let linear = Pair::fused_sum(k * high, s, 2.0);
    let cubic = Pair::fused_sum(linear.high, cube.high, factor.high);
    // What each rounding above has left out, times the derivative of the result.
    let lost = s_low.mul_add(polynomial!(z; 2.0, 2.0, 2.0), k.mul_add(low, linear.low));
    let lost = s.mul_add(square.low, cube.low).mul_add(factor.high, lost);
    let lost = cube.high.mul_add(square.low.mul_add(0.4, TWO_THIRDS[1]) + factor.low, lost);
    cubic.plus(lost)
}

/// With `|x| = 8^q v`, this estimates `v^(-1/3)`, which needs no division, and corrects the root that follows from it.
#[inline(always)]
pub fn cbrt<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    let (k, f) = decompose(x.abs());
    let q = Exponent::nearest_product(k, 1.0 / 3.0);
    // This is -1, 0 or 1, and the parabola below passes through `2^(-rest/3)` at all three.
    let rest = q.value().mul_add(-3.0, k);
    let v = (1.0 + f) * Exponent::nearest(rest).power();
    let mut inverse = polynomial!(rest; 1.0, -0.2331102619553867, 0.02681078793948645)
        * polynomial!(f; 1.0000029, -0.33325183, 0.22169688, -0.17618294, 0.1593643, -0.104842626);
    if !F::IS_F32 {
        // A step of Newton's method doubles the 17 good bits.
        let error = (inverse * inverse).mul_add(-v * inverse, 1.0);
        inverse = error.mul_add(inverse * (1.0 / 3.0), inverse);
    }
    let inverse_square = inverse * inverse;
    let root = v * inverse_square;
    let square = Pair::product(root, root);
    let excess = square.low.mul_add(root, square.high.mul_add(root, -v));
    let result = excess.mul_add(inverse_square * (-1.0 / 3.0), root) * q.power();
    k.is_finite().select(result.copysign(x), x)
}

#[inline(always)]
pub fn hypot<M: Machine, F: Float>(x: Value<M, F>, y: Value<M, F>) -> Value<M, F> {
    let x = x.cast::<f64>().abs();
    let y = y.cast::<f64>().abs();
    // Infinity wins even over NaN.
    let is_infinite = || x.eq(f64::INFINITY) | y.eq(f64::INFINITY);
    if F::IS_F32 {
        return is_infinite().select(f64::INFINITY, x.mul_add(x, y * y).sqrt()).cast();
    }
    // Only the lesser square is rounded, so the order of the arguments does not matter.
    let is_ascending = x.lt(y);
    let larger = is_ascending.select(y, x);
    let smaller = is_ascending.select(x, y);
    let length = |a: Value<M, f64>, b: Value<M, f64>| a.mul_add(a, b * b).sqrt();
    let usual = length(larger, smaller);
    let rescale = || {
        const HUGE: f64 = f64::from_bits((1023 + 600) << 52);
        let scale = larger.gt(1.0).select::<f64>(1.0 / HUGE, HUGE);
        [is_infinite().select(f64::INFINITY, length(larger * scale, smaller * scale) / scale)]
    };
    let [result] = (!(usual.gt(1e-140) & usual.lt(f64::INFINITY))).rarely(rescale, [usual]);
    result.cast()
}
