//! Rays that bounce among mirrored spheres, in `f32`: nested loops with early exits, and a gather of what was hit.

use granum::{Result, prelude::*};

use crate::harness::{Bench, Outcome, digest, noise};

const MAX_BOUNCES: u32 = 8;

/// A hit that is nearer than this is the surface that the ray has just left.
const NEAREST: f32 = 1e-3;

/// A ray that has less of its light left is dropped.
const FAINTEST: f32 = 0.1;

#[derive(Clone, Copy, Element)]
struct Vector {
    x: f32,
    y: f32,
    z: f32,
}

#[granum::device]
impl Vector {
    fn dot(self, other: Vector) -> f32 {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    fn plus(self, other: Vector) -> Vector {
        Vector { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }

    fn minus(self, other: Vector) -> Vector {
        Vector { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
    }

    fn times(self, factor: f32) -> Vector {
        Vector { x: self.x * factor, y: self.y * factor, z: self.z * factor }
    }
}

#[derive(Clone, Copy, Element)]
struct Sphere {
    centre: Vector,
    radius: f32,
    /// The share of the light that it reflects.
    albedo: f32,
}

/// The sphere that a ray meets first, and how far away.
#[granum::device]
fn first_hit(spheres: &View<Sphere, 1>, origin: Vector, direction: Vector) -> Option<(usize, f32)> {
    let mut hit = None;
    let mut least = f32::MAX;
    for s in 0..spheres.len() {
        let sphere = spheres[s];
        let to_centre = sphere.centre.minus(origin);
        let along = to_centre.dot(direction);
        if along <= 0.0 {
            continue;
        }
        let discriminant = along * along - to_centre.dot(to_centre) + sphere.radius * sphere.radius;
        if discriminant <= 0.0 {
            continue;
        }
        let distance = along - discriminant.sqrt();
        if distance > NEAREST && distance < least {
            least = distance;
            hit = Some(s);
        }
    }
    hit.map(|s| (s, least))
}

/// The light that reaches the eye along a ray, from a sky that is brightest above.
#[granum::device]
fn trace(spheres: &View<Sphere, 1>, mut direction: Vector) -> f32 {
    let mut origin = Vector { x: 0.0, y: 0.0, z: 0.0 };
    let mut light = 1.0;
    for _ in 0..MAX_BOUNCES {
        let Some((s, distance)) = first_hit(spheres, origin, direction) else {
            return light * (0.6 + 0.4 * direction.y);
        };
        let sphere = spheres[s];
        light *= sphere.albedo;
        if light < FAINTEST {
            break;
        }
        origin = origin.plus(direction.times(distance));
        let normal = origin.minus(sphere.centre).times(1.0 / sphere.radius);
        direction = direction.minus(normal.times(2.0 * direction.dot(normal)));
    }
    0.0
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let Bench { q, size, .. } = bench;
    let edge = size.pick(45, 1500);
    let between = |low: f64, high: f64, stream, s| (low + (high - low) * noise(stream, s)) as f32;
    let scene: Vec<_> = (0..32)
        .map(|s| Sphere {
            centre: Vector { x: between(-4.0, 4.0, 0, s), y: between(-4.0, 4.0, 1, s), z: between(6.0, 12.0, 2, s) },
            radius: between(0.5, 1.3, 3, s),
            albedo: between(0.4, 0.95, 4, s),
        })
        .collect();
    let spheres = Array::from_slice(q, "spheres", [scene.len()], &scene)?;
    let pixel = 1.0 / edge as f32;
    let step = |image: &mut Array<f32, 2>| {
        q.parallel_for(
            "rays",
            [0..edge, 0..edge],
            kernel!(|[row, column]| {
                let towards = Vector { x: column as f32 * pixel - 0.5, y: 0.5 - row as f32 * pixel, z: 1.0 };
                image[[row, column]] = trace(&spheres, towards.times(1.0 / towards.dot(towards).sqrt()));
            }),
        )
    };
    bench.measure(Array::zeros(q, "image", [edge, edge])?, step, |image| digest(image))
}
