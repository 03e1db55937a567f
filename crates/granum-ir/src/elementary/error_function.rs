//! `erf` and `erfc`.

use super::exponential::{exp_parts, exp_parts_of_pair};
use super::machine::Machine;
use super::pair::Pair;
use super::primitive::Float;
use super::value::{Value, polynomial};

/// Below 1 this is `x + x P(x²)`, and from there on `1 - e^(Q(|x| - 1) - x²)`.
#[inline(always)]
pub fn erf<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    // From here on the result is 1.
    let size = x.abs().at_most(if F::IS_F32 { 4.0 } else { 6.0 });
    let z = size * size;
    let near = if F::IS_F32 {
        polynomial!(z; 0.12837917, -0.3761263, 0.11283618, -0.026855126, 0.005190734, -8.0307614e-4, 7.920368e-5)
    } else {
        polynomial!(z;
            0.12837916709551256, -0.37612638903183343, 0.11283791670936744, -0.026866170641891018, 0.005223977595897695,
            -8.548325432127683e-4, 1.2055278557778714e-4, -1.492442193016462e-5, 1.644353613970646e-6,
            -1.6178743080487462e-7, 1.3591782808779702e-8, -7.557391866114559e-10)
    };
    let far = if F::IS_F32 {
        polynomial!(size - 1.0;
            -0.8496055, -0.6389677, 0.15689039, -0.0415319, 0.009939424, -0.0018594369, 1.9375251e-4)
    } else {
        polynomial!(size - 1.0;
            -0.8496055099332482, -0.6389675142347827, 0.15689274364083017, -0.04156109802887872, 0.01003382521188299,
            -0.001977901390360354, 2.3731705074262003e-4, 2.629482093483686e-5, -2.7196344322845215e-5,
            9.668039220259891e-6, -2.1288226964213566e-6, 2.0266479200793986e-7, 5.9096799491321595e-8,
            -3.378762167320348e-8, 8.620315796825772e-9, -1.336372079101968e-9, 1.210731757246405e-10,
            -4.944476820713765e-12)
    };
    let (k, significand) = exp_parts(size.mul_add(-size, far));
    size.lt(1.0).select(size.mul_add(near, size), significand.mul_add(-k.power(), 1.0)).copysign(x)
}

/// For a positive `x` this is `e^(-x²) (1 + P) / (1 + 2x)`. `P` stays below 0.3, and is a polynomial in `x / (x + c)`.
#[inline(always)]
pub fn erfc<M: Machine, F: Float>(x: Value<M, F>) -> Value<M, F> {
    // From here on the result is 0.
    let size = x.abs().at_most(if F::IS_F32 { 10.1 } else { 27.3 });
    let centred = |c: f64| size.mul_add((size + c).moderate_recip(), -0.375);
    let excess = if F::IS_F32 {
        polynomial!(centred(2.0);
            0.2870272, 0.04838906, -1.2306769, 1.6861372, -0.592629, -0.58978796, 0.30055043, 0.37733972, -0.08156349,
            -0.25169903, -3.092869e-4, 0.074488156)
    } else {
        polynomial!(centred(4.0);
            0.26729266031479326, -0.2518725690255208, -0.37199826022234156, 2.0361824201241077, -4.892763112197495,
            8.282137205050287, -10.676467838737475, 10.486406566852748, -7.37935950407004, 2.910183288427465,
            0.472545514943675, -1.3917312830078221, 0.5429609568843984, 0.3460667155198172, -0.3617293629715876,
            -0.05529742368199992, 0.18330164786630612, -0.0022268277093398206, -0.09065727674825096,
            0.00872255896588782, 0.0404971000501825, -0.006876705543033225, -0.008599883461150256)
    };
    let (k, significand) = exp_parts_of_pair(Pair::product(size, -size));
    let above = Pair::fused_sum(significand, significand, excess);
    let positive = k.scale(above.divided_by(Pair::sum(size + size, 1.0)));
    x.lt(0.0).select(2.0 - positive, positive)
}
