//! All-pairs gravity in `f32`, bound by arithmetic.

use granum::{Result, prelude::*};

use super::Bench;
use crate::{
    data::{POISON, SOFTENING, unit},
    reference,
    report::{Outcome, approximate},
};

#[derive(DeviceType)]
struct Bodies {
    x: Array<f32, 1>,
    y: Array<f32, 1>,
    z: Array<f32, 1>,
    mass: Array<f32, 1>,
}

#[granum::device]
impl Bodies {
    /// `simd` frees the order of the sum, without which a CPU could not use its vector units. On a GPU it is a plain
    /// loop, whose last products stay unfused unless the kernel asks for `fast_math`.
    fn acceleration(&self, i: usize) -> [f32; 3] {
        let (x, y, z) = (self.x[i], self.y[i], self.z[i]);
        simd(0..self.mass.len()).sum(|j| {
            let (dx, dy, dz) = (self.x[j] - x, self.y[j] - y, self.z[j] - z);
            let r2 = dz.mul_add(dz, dy.mul_add(dy, dx.mul_add(dx, SOFTENING)));
            let inverse = 1.0 / r2.sqrt();
            let scale = self.mass[j] * inverse * inverse * inverse;
            [scale * dx, scale * dy, scale * dz]
        })
    }
}

pub fn nbody(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, n) = (&bench.q, bench.size.bodies);
    let column = |label, stream: u32, least: f32| Array::from_fn(q, label, [n], kernel!(|[i]| least + unit(stream, i)));
    let bodies = Bodies {
        x: column("x", 1, 0.0)?,
        y: column("y", 2, 0.0)?,
        z: column("z", 3, 0.0)?,
        mass: column("mass", 4, 0.5)?,
    };
    Ok(vec![
        measure(bench, "granum", |out| q.parallel_for("nbody", 0..n, kernel!(|i| out[i] = bodies.acceleration(i))))?,
        measure(bench, "granum_rsqrt", |out| {
            q.parallel_for("nbody rsqrt", 0..n, kernel!(fast_math | i | out[i] = bodies.acceleration(i)))
        })?,
    ])
}

fn measure(
    bench: &Bench,
    implementation: &'static str,
    launch: impl Fn(&mut View<[f32; 3], 1>) -> Result<()>,
) -> Result<Outcome> {
    let mut accelerations = Array::full(&bench.q, "accelerations", [bench.size.bodies], [POISON as f32; 3])?;
    let median_us = bench.time(|| launch(&mut accelerations))?;
    let found = accelerations.to_vec()?;
    let checksum = found.as_flattened().iter().map(|component| f64::from(component.abs())).sum();
    let verdict = approximate(checksum, reference::nbody_error(&found));
    Ok(Outcome { implementation, median_us, bytes: None, verdict })
}
