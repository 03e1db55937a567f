//! Forward transforms of a few numbers in registers, and the complex arithmetic of all kernels.
//!
//! `from_fn` is unrolled before any compiler sees it, so each index here is a constant.

use granum::{Real, device};
use num_complex::Complex;
use std::array::from_fn;
use std::f64::consts::FRAC_1_SQRT_2;

const COS_PI_8: f64 = 0.923_879_532_511_286_7;
const SIN_PI_8: f64 = 0.382_683_432_365_089_8;

/// The cosines and the sines of `2πk / 3`, from `k = 1` up to half a turn.
pub const THIRDS: [[f64; 2]; 1] = [[-0.5, 0.866_025_403_784_438_6]];
/// Likewise of `2πk / 5`.
pub const FIFTHS: [[f64; 2]; 2] =
    [[0.309_016_994_374_947_45, 0.951_056_516_295_153_5], [-0.809_016_994_374_947_5, 0.587_785_252_292_473_1]];
/// Likewise of `2πk / 7`.
pub const SEVENTHS: [[f64; 2]; 3] = [
    [0.623_489_801_858_733_5, 0.781_831_482_468_029_8],
    [-0.222_520_933_956_314_4, 0.974_927_912_181_823_6],
    [-0.900_968_867_902_419_1, 0.433_883_739_117_558_1],
];

#[device]
pub fn plus<T: Real>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    Complex { re: a.re + b.re, im: a.im + b.im }
}

#[device]
pub fn minus<T: Real>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    Complex { re: a.re - b.re, im: a.im - b.im }
}

/// `mul_add` has the same bits on every device, which a product that a compiler fuses would not.
#[device]
pub fn times<T: Real>(a: Complex<T>, b: Complex<T>) -> Complex<T> {
    Complex { re: a.re.mul_add(b.re, -(a.im * b.im)), im: a.re.mul_add(b.im, a.im * b.re) }
}

#[device]
pub fn times_minus_i<T: Real>(a: Complex<T>) -> Complex<T> {
    Complex { re: a.im, im: -a.re }
}

#[device]
pub fn conjugate<T: Real>(a: Complex<T>) -> Complex<T> {
    Complex { re: a.re, im: -a.im }
}

/// A factor for each part.
#[device]
pub fn weighted<T: Real>(a: Complex<T>, factors: Complex<T>) -> Complex<T> {
    Complex { re: a.re * factors.re, im: a.im * factors.im }
}

/// The product with `exp(-2πi sixteenths / 16)`, for less than three quarters of a turn.
#[device]
fn rotated<T: Real>(a: Complex<T>, sixteenths: usize) -> Complex<T> {
    let root = T::of(FRAC_1_SQRT_2);
    let turned = match sixteenths % 4 {
        0 => a,
        1 => times(a, Complex { re: T::of(COS_PI_8), im: T::of(-SIN_PI_8) }),
        2 => Complex { re: (a.re + a.im) * root, im: (a.im - a.re) * root },
        _ => times(a, Complex { re: T::of(SIN_PI_8), im: T::of(-COS_PI_8) }),
    };
    match sixteenths / 4 {
        0 => turned,
        1 => times_minus_i(turned),
        _ => Complex { re: -turned.re, im: -turned.im },
    }
}

#[device]
pub fn dft2<T: Real>(x: [Complex<T>; 2]) -> [Complex<T>; 2] {
    [plus(x[0], x[1]), minus(x[0], x[1])]
}

#[device]
pub fn dft4<T: Real>(x: [Complex<T>; 4]) -> [Complex<T>; 4] {
    let even = dft2([x[0], x[2]]);
    let odd = dft2([x[1], x[3]]);
    let turned = times_minus_i(odd[1]);
    [plus(even[0], odd[0]), plus(even[1], turned), minus(even[0], odd[0]), minus(even[1], turned)]
}

#[device]
pub fn dft8<T: Real>(x: [Complex<T>; 8]) -> [Complex<T>; 8] {
    let even = dft4([x[0], x[2], x[4], x[6]]);
    let odd = dft4([x[1], x[3], x[5], x[7]]);
    let pairs: [[Complex<T>; 2]; 4] = from_fn(|k| dft2([even[k], rotated(odd[k], 2 * k)]));
    from_fn(|k| pairs[k % 4][k / 4])
}

#[device]
pub fn dft16<T: Real>(x: [Complex<T>; 16]) -> [Complex<T>; 16] {
    let columns: [[Complex<T>; 4]; 4] = from_fn(|j| dft4([x[j], x[j + 4], x[j + 8], x[j + 12]]));
    let rows: [[Complex<T>; 4]; 4] = from_fn(|k| dft4(from_fn(|j| rotated(columns[j][k], j * k))));
    from_fn(|k| rows[k % 4][k / 4])
}

/// For a prime radix `R = 2 * H + 1`. Inputs `j` and `R - j` share their cosines and sines, and so do such outputs.
#[device]
pub fn dft_odd<T: Real, const R: usize, const H: usize>(x: [Complex<T>; R], angles: [[f64; 2]; H]) -> [Complex<T>; R] {
    let pairs: [[Complex<T>; 2]; H] = from_fn(|j| dft2([x[j + 1], x[R - 1 - j]]));
    let outputs: [[Complex<T>; 2]; H] = from_fn(|k| {
        let roots: [Complex<T>; H] = from_fn(|j| {
            let turns = (j + 1) * (k + 1) % R;
            let [cos, sin] = angles[turns.min(R - turns) - 1];
            Complex { re: T::of(cos), im: T::of(if turns <= H { sin } else { -sin }) }
        });
        let even = (0..H).fold(x[0], |sum, j| add_multiple(sum, pairs[j][0], roots[j].re));
        let first = weighted(pairs[0][1], Complex { re: roots[0].im, im: roots[0].im });
        let odd = (1..H).fold(first, |sum, j| add_multiple(sum, pairs[j][1], roots[j].im));
        dft2([even, times_minus_i(odd)])
    });
    let total = (0..H).fold(x[0], |sum, j| plus(sum, pairs[j][0]));
    from_fn(|k| if k == 0 { total } else { outputs[k.min(R - k) - 1][usize::from(k > H)] })
}

#[device]
fn add_multiple<T: Real>(sum: Complex<T>, a: Complex<T>, factor: T) -> Complex<T> {
    Complex { re: a.re.mul_add(factor, sum.re), im: a.im.mul_add(factor, sum.im) }
}

/// Multiplies `x[r]` by `w^r`, where `power(p)` is `w^(2^p)`. Loading all powers would take longer than the products.
#[device]
pub fn twiddled<T: Real, const R: usize>(x: [Complex<T>; R], power: impl Fn(usize) -> Complex<T>) -> [Complex<T>; R] {
    let loaded: [Complex<T>; 4] = from_fn(|p| if (1usize << p) < R { power(p) } else { x[0] });
    let low = [loaded[0], loaded[1], times(loaded[0], loaded[1])];
    let high = [loaded[2], loaded[3], times(loaded[2], loaded[3])];
    from_fn(|r| {
        if r == 0 {
            x[0]
        } else if r < 4 {
            times(x[r], low[r - 1])
        } else if r % 4 == 0 {
            times(x[r], high[r / 4 - 1])
        } else {
            times(x[r], times(low[r % 4 - 1], high[r / 4 - 1]))
        }
    })
}
