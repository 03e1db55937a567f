//! Tables of roots of unity, which have the same bits on every host.

use granum::{Result, device, prelude::*};
use num_complex::Complex;
use std::f64::consts::FRAC_PI_2;

/// `exp(-2πi turns / period)` for each of the numbers, which must be below the period.
///
/// The functions of `std` differ between systems, and some devices lack `f64`. So a kernel computes these on the host.
pub fn roots<T: Real>(turns: &[usize], period: usize) -> Result<Vec<Complex<T>>> {
    let serial = Queue::new(&"serial".parse()?)?;
    let turns = Array::from_slice(&serial, "turns", [turns.len()], turns)?;
    let exact = exact_roots(&serial, &turns, period)?.to_vec()?;
    Ok(exact.iter().map(|root| Complex { re: T::of(root.re), im: T::of(root.im) }).collect())
}

pub fn upload<E: Element>(q: &Queue, table: &[E]) -> Result<Array<E, 1>> {
    Array::from_slice(q, "fft table", [table.len()], table)
}

fn exact_roots(q: &Queue, turns: &View<usize, 1>, period: usize) -> Result<Array<Complex<f64>, 1>> {
    Array::from_fn(q, "fft roots", turns.shape(), kernel!(|[k]| root(turns[k], period)))
}

/// The nearest quarter turn is taken off with integers, so that the angle that is rounded is small.
#[device]
fn root(turns: usize, period: usize) -> Complex<f64> {
    let quarters = (4 * turns + period / 2) / period;
    let rest = (4 * turns) as f64 - (quarters * period) as f64;
    let (sin, cos) = (FRAC_PI_2 * (rest / period as f64)).sin_cos();
    match quarters % 4 {
        0 => Complex { re: cos, im: -sin },
        1 => Complex { re: -sin, im: -cos },
        2 => Complex { re: -cos, im: sin },
        _ => Complex { re: sin, im: cos },
    }
}
