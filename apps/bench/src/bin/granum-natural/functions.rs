//! Kernels that spend their time in one function of floats.
//!
//! Each index adds up the function at many points, as a quadrature does, so memory does not matter. Neighbouring
//! indices have unrelated points, from the range in which the function is commonly used.

use std::ops::Range;

use granum::{Result, math, prelude::*};

use crate::harness::{Bench, Outcome, Workload, digest, noise};

/// The first point of each index, and the distance to the next one.
fn points<T: Real + Element>(bench: &Bench, range: Range<f64>, terms: u32) -> Result<(Array<T, 1>, T)> {
    let count = bench.size.pick(1 << 10, 1 << 22);
    let width = range.end - range.start;
    let starts: Vec<_> = (0..count).map(|i| T::of(range.start + 0.9 * width * noise(0, i))).collect();
    let spacing = T::of(0.1 * width / f64::from(terms));
    Ok((Array::from_slice(&bench.q, "starts", [count], &starts)?, spacing))
}

macro_rules! workloads {
    ($($name:ident: $range:expr, |$x:ident, $y:tt| $value:expr;)*) => {
        $(fn $name<T: Real + Element + Into<f64>>(bench: &Bench) -> Result<Outcome> {
            let q = &bench.q;
            let terms = bench.size.pick(256, 256) as u32;
            let (starts, spacing) = points::<T>(bench, $range, terms)?;
            let count = starts.len();
            let step = |sums: &mut Array<T, 1>| {
                q.parallel_for(
                    stringify!($name),
                    0..count,
                    kernel!(|i| {
                        let mut $x = starts[i];
                        let mut second = starts[count - 1 - i];
                        let mut sum = T::ZERO;
                        for _ in 0..terms {
                            let $y = second;
                            sum += $value;
                            $x += spacing;
                            second += spacing;
                        }
                        sums[i] = sum;
                    }),
                )
            };
            bench.measure(Array::zeros(q, "sums", [count])?, step, |sums| digest(sums))
        })*

        pub const ALL: &[Workload] = &[$(
            Workload { name: concat!(stringify!($name), "_f32"), run: $name::<f32> },
            Workload { name: concat!(stringify!($name), "_f64"), run: $name::<f64> },
        )*];
    };
}

workloads! {
    exp: -10.0..10.0, |x, _| x.exp();
    exp2: -10.0..10.0, |x, _| x.exp2();
    exp_m1: -2.0..2.0, |x, _| x.exp_m1();
    ln: 0.01..100.0, |x, _| x.ln();
    ln_1p: -0.5..2.0, |x, _| x.ln_1p();
    log2: 0.01..100.0, |x, _| x.log2();
    log10: 0.01..100.0, |x, _| x.log10();
    log: 2.0..100.0, |x, y| x.log(y);
    powf: 0.1..5.0, |x, y| x.powf(y);
    cbrt: -100.0..100.0, |x, _| x.cbrt();
    hypot: -10.0..10.0, |x, y| x.hypot(y);
    sin: -10.0..10.0, |x, _| x.sin();
    cos: -10.0..10.0, |x, _| x.cos();
    sin_cos: -10.0..10.0, |x, _| { let (sine, cosine) = x.sin_cos(); sine * cosine };
    tan: -10.0..10.0, |x, _| x.tan();
    asin: -0.99..0.99, |x, _| x.asin();
    acos: -0.99..0.99, |x, _| x.acos();
    atan: -5.0..5.0, |x, _| x.atan();
    atan2: -10.0..10.0, |x, y| x.atan2(y);
    sinh: -5.0..5.0, |x, _| x.sinh();
    cosh: -5.0..5.0, |x, _| x.cosh();
    tanh: -5.0..5.0, |x, _| x.tanh();
    asinh: -10.0..10.0, |x, _| x.asinh();
    acosh: 1.0..10.0, |x, _| x.acosh();
    atanh: -0.99..0.99, |x, _| x.atanh();
    erf: -3.0..3.0, |x, _| math::erf(x);
    erfc: 0.0..5.0, |x, _| math::erfc(x);
    gamma: 0.1..20.0, |x, _| math::gamma(x);
    ln_gamma: 0.1..100.0, |x, _| math::ln_gamma(x);
    bessel_j0: 0.1..20.0, |x, _| math::bessel_j0(x);
    bessel_j1: 0.1..20.0, |x, _| math::bessel_j1(x);
    bessel_y0: 0.1..20.0, |x, _| math::bessel_y0(x);
    bessel_y1: 0.1..20.0, |x, _| math::bessel_y1(x);
    bessel_i0: 0.1..20.0, |x, _| math::bessel_i0(x);
    bessel_i1: 0.1..20.0, |x, _| math::bessel_i1(x);
    bessel_k0: 0.1..20.0, |x, _| math::bessel_k0(x);
    bessel_k1: 0.1..20.0, |x, _| math::bessel_k1(x);
}
