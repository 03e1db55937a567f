//! The Mandelbrot set in `f32`: a short loop, whose trips differ widely.

use granum::{Result, prelude::*};

use crate::harness::{Bench, Outcome, digest};

#[granum::device]
fn escape_time(re: f32, im: f32, limit: u32) -> u32 {
    let (mut x, mut y) = (re, im);
    let mut count = 0;
    while count < limit && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
        count += 1;
    }
    count
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let Bench { q, size, .. } = bench;
    let height = size.pick(50, 2000);
    let width = size.pick(75, 3000);
    let limit = size.pick(256, 256) as u32;
    let pixel = 3.0 / width as f32;
    let step = |counts: &mut Array<u32, 2>| {
        q.parallel_for(
            "mandelbrot",
            [0..height, 0..width],
            kernel!(|[row, column]| {
                counts[[row, column]] = escape_time(column as f32 * pixel - 2.0, row as f32 * pixel - 1.0, limit);
            }),
        )
    };
    bench.measure(Array::zeros(q, "counts", [height, width])?, step, |counts| digest(counts))
}
