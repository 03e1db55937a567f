//! The Bessel functions J and Y, of the orders 0 and 1. They compute in `f64`.
//!
//! Below 2 each is a polynomial in `x²`, to which Y adds its singular terms. From there on they are the cosine and the
//! sine of one phase, times one modulus.

use super::logarithm::ln;
use super::machine::Machine;
use super::pair::Pair;
use super::primitive::Float;
use super::quadrant::{Quadrant, reduce};
use super::trigonometric::sin_cos_of;
use super::value::{Value, polynomial};
use std::f64::consts::{FRAC_2_PI, FRAC_PI_4};

const FAR: f64 = 2.0;

#[inline(always)]
pub fn bessel_j0<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    first_kind::<M, 0>(x.cast().abs()).cast()
}

#[inline(always)]
pub fn bessel_j1<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    first_kind::<M, 1>(x.cast().abs()).cast() * x.like(1.0).copysign(x)
}

#[inline(always)]
pub fn bessel_y0<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    second_kind::<M, 0>(x.cast()).cast()
}

#[inline(always)]
pub fn bessel_y1<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    second_kind::<M, 1>(x.cast()).cast()
}

#[inline(always)]
fn first_kind<M: Machine, const ORDER: u64>(size: Value<M, f64>) -> Value<M, f64> {
    let (far, _) = waves::<M, ORDER>(size);
    size.lt(FAR).patch(
        far,
        #[inline(always)]
        || first_kind_near::<M, ORDER>(size),
    )
}

#[inline(always)]
fn second_kind<M: Machine, const ORDER: u64>(x: Value<M, f64>) -> Value<M, f64> {
    let (_, far) = waves::<M, ORDER>(x.abs());
    x.lt(FAR).patch(
        far,
        #[inline(always)]
        || second_kind_near::<M, ORDER>(x),
    )
}

#[inline(always)]
fn first_kind_near<M: Machine, const ORDER: u64>(x: Value<M, f64>) -> Value<M, f64> {
    let z = x * x;
    let series = if ORDER == 0 {
        polynomial!(z;
            -0.25, 0.015624999999999983, -4.3402777777768424e-4, 6.781684027583093e-6, -6.781684006731907e-8,
            4.709501478521459e-10, -2.4027578134284615e-12, 9.374812653301173e-15, -2.7595173789423907e-17)
    } else {
        polynomial!(z;
            -0.12499999999999985, 0.005208333333332095, -1.0850694444101157e-4, 1.3563368009508882e-6,
            -1.1302803294653165e-8, 6.727713156868033e-11, -2.999787693582957e-13, 9.923636960684937e-16)
    };
    if ORDER == 0 { z.mul_add(series, 1.0) } else { 0.5 * (x * z).mul_add(series, x) }
}

/// `2/π ln x J(x)` and a polynomial. The order 1 also has a pole.
#[inline(always)]
fn second_kind_near<M: Machine, const ORDER: u64>(x: Value<M, f64>) -> Value<M, f64> {
    let z = x * x;
    let series = if ORDER == 0 {
        polynomial!(z;
            -0.07380429510868723, 0.1776060168690674, -0.016073968025940164, 5.386026668660278e-4,
            -9.495005210699544e-6, 1.0358476415512903e-7, -7.693095264696592e-10, 4.143912077709399e-12,
            -1.6970087377973444e-14, 5.492322652426236e-17)
    } else {
        polynomial!(z;
            -0.19605709064623889, 0.05434868816050932, -0.002955305336075872, 7.164268749201284e-5,
            -9.926740537756264e-7, 8.931874547761473e-9, -5.6478338836118666e-11, 2.645215409217019e-13,
            -9.067150057407348e-16)
    };
    let singular = ln(x) * first_kind_near::<M, ORDER>(x);
    if ORDER == 0 {
        return singular.mul_add(FRAC_2_PI, series);
    }
    x.eq(0.0).select(f64::NEG_INFINITY, singular.mul_add(FRAC_2_PI, x * series) - FRAC_2_PI / x)
}

/// J and Y far from zero, where `J + iY` is `P / √x` times `e^(i (x - π/4 - ORDER π/2 + Q / x))`.
///
/// The asymptotic series of `P` and `Q` diverge, so these are polynomials in `1 / (x + 2)`.
#[inline(always)]
fn waves<M: Machine, const ORDER: u64>(x: Value<M, f64>) -> (Value<M, f64>, Value<M, f64>) {
    let v = 1.0 / (x + 2.0) - 0.125;
    let modulus = if ORDER == 0 {
        polynomial!(v;
            0.7965557208662605, -0.027273051821696384, -0.19748078548494624, -0.6785746237189995, -1.6579443812894228,
            -3.584890531637876, -8.441529639164903, -20.292586162089403, -45.8968181619571, -112.2257806726242,
            -273.9824890207598, -624.9985090351165, -1645.6601580862905, -3841.810996854559, -9195.033851769853,
            -27235.353049319314, -38669.10959292929, -143273.91726685522, -751612.6553073443, -871841.9491393687)
    } else {
        polynomial!(v;
            0.8019323336560216, 0.08424847872542947, 0.6326517463979686, 2.398898034397591, 6.967536590879542,
            18.030237839075365, 45.75500631991798, 114.81669531350533, 282.2389248210897, 703.0354904293819,
            1761.0571264366843, 4377.4219364961755, 11210.05175099989, 28359.259526963433, 72329.49655168656,
            194717.10332404939, 466633.44680580276, 1056614.5072538063, 3187657.2390698297, 13639818.240604166,
            34542310.586621195)
    };
    let drift = if ORDER == 0 {
        polynomial!(v;
            -0.12332718483798422, 0.03321893771600309, 0.22023268651643188, 0.5746293388749946, 0.7027485936926543,
            0.5990067669031672, 2.558207755902964, 4.64302769977369, 1.4241493705567752, 29.855888073978818,
            27.99007326267366, -39.59743215581081, 715.077916513067, -1281.0301778110722, 1802.5605475039724,
            24324.191276988222, -105687.58945970933, 81869.25281999368, 462796.86745317)
    } else {
        polynomial!(v;
            0.3706901587801981, -0.08731314230346936, -0.610854628497428, -1.896592000972103, -3.7234968022255015,
            -5.8590841734917944, -10.668962138900891, -15.092210284194726, -5.214094876480903, -10.696940218675875,
            53.67482078856009, 325.186431723156, -210.61460451610859, 2503.1450936184406, 1124.1147661422515,
            -26659.530464005304, 122548.48300748593, -41727.26795555032, -602169.292373019)
    };
    // At infinity the modulus is zero, so any phase will do.
    let Quadrant { k, r } = reduce(x.at_most(f64::MAX));
    let phase = Pair::sum(r.high, drift / x);
    // To keep the angle small, a negative one gains π/4 and loses a quarter turn.
    let is_negative = phase.high.lt(0.0);
    let sign = is_negative.select::<f64>(1.0, -1.0);
    let angle = Pair::sum(sign * FRAC_PI_4, phase.high).plus(sign.mul_add(3.061616997868383e-17, phase.low + r.low));
    let (sine, cosine) = sin_cos_of(Quadrant { k: k - is_negative.select::<u64>(ORDER + 1, ORDER), r: angle });
    let modulus = modulus / x.sqrt();
    // Adding zero makes that limit positive.
    (modulus.mul_add(cosine, 0.0), modulus.mul_add(sine, 0.0))
}
