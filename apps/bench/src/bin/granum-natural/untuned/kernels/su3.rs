//! Products of complex 3 x 3 matrices, in arrays of structs.

use granum::prelude::*;
use num_complex::Complex;

use super::kernel;
use crate::harness::{Bench, Outcome, noise, weigh};

#[derive(Clone, Copy, Element)]
struct Su3 {
    e: [[Complex<f64>; 3]; 3],
}

#[granum::device]
fn multiply(a: &Su3, b: &Su3) -> Su3 {
    let mut c = Su3 { e: [[Complex::new(0.0, 0.0); 3]; 3] };
    for i in 0..3 {
        for j in 0..3 {
            for k in 0..3 {
                c.e[i][j] += a.e[i][k] * b.e[k][j];
            }
        }
    }
    c
}

pub fn run(bench: &Bench) -> granum::Result<Outcome> {
    let Bench { q, size, .. } = bench;
    let n = size.pick(1 << 10, 1 << 20);
    let links = |label, stream: usize| {
        Array::from_fn(
            q,
            label,
            [n],
            kernel!(|[s]| {
                let mut m = Su3 { e: [[Complex::new(0.0, 0.0); 3]; 3] };
                for k in 0..9 {
                    m.e[k / 3][k % 3] = Complex::new(noise(stream, 9 * s + k), noise(stream + 1, 9 * s + k));
                }
                m
            }),
        )
    };
    let a = links("a", 0)?;
    let b = links("b", 2)?;
    let step = |c: &mut Array<Su3, 1>| q.parallel_for("su3", 0..n, kernel!(|s| c[s] = multiply(&a[s], &b[s])));
    bench.measure(Array::zeros(q, "c", [n])?, step, |c| {
        Ok(weigh(c.to_vec()?.iter().flat_map(|m| m.e.as_flattened()).flat_map(|z| [z.re, z.im])))
    })
}
