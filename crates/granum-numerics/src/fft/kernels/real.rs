//! Real transforms as complex ones.
//!
//! A signal of even length is read as half as many complex numbers. The spectra of its even and its odd samples are
//! then *tangled* in their transform, and symmetry parts them. One of odd length just gets zeros as imaginary parts.
//!
//! `half_roots` has `exp(-2πi k / n)` for each element `k` of the spectrum.

use super::butterfly::{conjugate, minus, plus, times, times_minus_i, weighted};
use super::roots::{roots, upload};
use crate::fft::lines::{ALONG, Lines};
use granum::{Result, device, prelude::*};
use num_complex::Complex;

/// An element of the real signal's spectrum, from those of the complex transform at its frequency and the opposite one.
#[device]
pub fn untangled<T: Real>(value: Complex<T>, opposite: Complex<T>, root: Complex<T>, scale: T) -> Complex<T> {
    let even = plus(value, conjugate(opposite));
    let odd = times_minus_i(minus(value, conjugate(opposite)));
    let factor = T::of(0.5) * scale;
    weighted(plus(even, times(odd, root)), Complex { re: factor, im: factor })
}

/// An element of the complex transform, doubled.
#[device]
pub fn tangled<T: Real>(
    spectrum: &View<Complex<T>, 4>,
    at: [usize; 4],
    half_roots: &View<Complex<T>, 1>,
) -> Complex<T> {
    let [a, b, c, k] = at;
    let value = real_if(spectrum[at], k == 0);
    let opposite = real_if(spectrum[[a, b, c, spectrum.extent(3) - 1 - k]], k == 0);
    let even = plus(value, conjugate(opposite));
    let odd = times(minus(value, conjugate(opposite)), conjugate(half_roots[k]));
    minus(even, times_minus_i(odd))
}

#[device]
fn real_if<T: Real>(value: Complex<T>, is_real: bool) -> Complex<T> {
    Complex { re: value.re, im: if is_real { T::ZERO } else { value.im } }
}

pub fn half_roots<T: Real>(q: &Queue, length: usize) -> Result<Array<Complex<T>, 1>> {
    upload(q, &roots(&(0..=length / 2).collect::<Vec<_>>(), length)?)
}

/// The length of the complex transform for a signal of this length.
pub fn complex_length(length: usize) -> usize {
    if length.is_multiple_of(2) { length / 2 } else { length }
}

pub fn read_signal<T: Real>(q: &Queue, work: &mut Lines<Complex<T>>, signal: &Lines<T>) -> Result<()> {
    let is_even = signal.extent(ALONG).is_multiple_of(2);
    q.parallel_for(
        "fft read signal",
        work.indices(),
        kernel!(|[a, b, c, j]: [usize; 4]| {
            work[[a, b, c, j]] = if is_even {
                Complex { re: signal[[a, b, c, 2 * j]], im: signal[[a, b, c, 2 * j + 1]] }
            } else {
                Complex { re: signal[[a, b, c, j]], im: T::ZERO }
            };
        }),
    )
}

pub fn write_signal<T: Real>(q: &Queue, signal: &mut Lines<T>, work: &Lines<Complex<T>>) -> Result<()> {
    let is_even = signal.extent(ALONG).is_multiple_of(2);
    q.parallel_for(
        "fft write signal",
        work.indices(),
        kernel!(|[a, b, c, j]: [usize; 4]| {
            let value = work[[a, b, c, j]];
            if is_even {
                signal[[a, b, c, 2 * j]] = value.re;
                signal[[a, b, c, 2 * j + 1]] = value.im;
            } else {
                signal[[a, b, c, j]] = value.re;
            }
        }),
    )
}

pub fn read_spectrum<T: Real>(
    q: &Queue,
    work: &mut Lines<Complex<T>>,
    spectrum: &Lines<Complex<T>>,
    half_roots: &View<Complex<T>, 1>,
    is_even: bool,
) -> Result<()> {
    let length = work.extent(ALONG);
    q.parallel_for(
        "fft read spectrum",
        work.indices(),
        kernel!(|[a, b, c, k]: [usize; 4]| {
            work[[a, b, c, k]] = if is_even {
                tangled(spectrum, [a, b, c, k], half_roots)
            } else if 2 * k < length {
                real_if(spectrum[[a, b, c, k]], k == 0)
            } else {
                conjugate(spectrum[[a, b, c, length - k]])
            };
        }),
    )
}

pub fn write_spectrum<T: Real>(
    q: &Queue,
    spectrum: &mut Lines<Complex<T>>,
    work: &Lines<Complex<T>>,
    half_roots: &View<Complex<T>, 1>,
    is_even: bool,
    scale: T,
) -> Result<()> {
    let length = work.extent(ALONG);
    q.parallel_for(
        "fft write spectrum",
        spectrum.indices(),
        kernel!(|[a, b, c, k]: [usize; 4]| {
            let value = work[[a, b, c, k % length]];
            spectrum[[a, b, c, k]] = if is_even {
                untangled(value, work[[a, b, c, (length - k) % length]], half_roots[k], scale)
            } else {
                weighted(real_if(value, k == 0), Complex { re: scale, im: scale })
            };
        }),
    )
}
