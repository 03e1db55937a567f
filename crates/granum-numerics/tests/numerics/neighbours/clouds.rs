//! Awkward sets of points, and brute force.

use crate::support::queues;
use granum::{Result, prelude::*};
use granum_numerics::neighbours::Coordinate;
use std::io::{self, Write};
use std::{array::from_fn, fmt::Debug};

/// Points whose coordinates are a function of the point's number, the axis and a random number below 1.
pub fn cloud<T: Coordinate, const D: usize>(
    seed: u64,
    len: usize,
    at: impl Fn(usize, usize, f64) -> f64,
) -> Vec<[T; D]> {
    let mut generator = fastrand::Rng::with_seed(seed);
    (0..len).map(|i| from_fn(|axis| T::of(at(i, axis, generator.f64())))).collect()
}

pub fn uniform<T: Coordinate, const D: usize>(seed: u64, len: usize) -> Vec<[T; D]> {
    cloud(seed, len, |_, _, random| random)
}

/// Sets that lie mostly in the unit cube.
pub fn awkward<T: Coordinate, const D: usize>(len: usize) -> Vec<(&'static str, Vec<[T; D]>)> {
    let nested = |i: usize, _, random: f64| if i == 7 { -1e17 } else { random * 1e-5f64.powi(i as i32 % 3) };
    vec![
        ("uniform", uniform(1, len)),
        ("ties and duplicates", cloud(2, len, |_, _, random| (8.0 * random).floor() / 8.0)),
        ("clusters within clusters, and a distant point", cloud(3, len, nested)),
        ("collinear", cloud(4, len, |i, _, _| (i * 37 % len) as f64 / len as f64)),
        ("all equal", cloud(5, len, |_, _, _| 0.25)),
        ("one more than a block", uniform(6, 17)),
        ("one point", uniform(7, 1)),
        ("no points", Vec::new()),
    ]
}

pub fn squared_length<T: Coordinate, const D: usize>(vector: [T; D]) -> T {
    vector.into_iter().map(|x| x * x).sum()
}

pub fn separation<T: Coordinate, const D: usize>(periods: [Option<T>; D], from: [T; D], to: [T; D]) -> [T; D] {
    from_fn(|axis| {
        let Some(period) = periods[axis] else { return to[axis] - from[axis] };
        let near = |x: T| if x.abs() * period.recip() > T::of(1024.0) { x % period } else { x };
        let difference = near(to[axis]) - near(from[axis]);
        difference - period * (difference * period.recip()).round_ties_even()
    })
}

/// The ascending indices of the points within a radius.
pub fn within<T: Coordinate, const D: usize>(
    points: &[[T; D]],
    periods: [Option<T>; D],
    from: [T; D],
    radius: T,
) -> Vec<u32> {
    let is_near = |&j: &u32| squared_length(separation(periods, from, points[j as usize])) <= radius * radius;
    (0..points.len() as u32).filter(is_near).collect()
}

pub fn sorted(mut row: Vec<u32>) -> Vec<u32> {
    row.sort_unstable();
    row
}

/// What the work gives, which must be the same on every device that `suits`.
pub fn on_all_devices<R: PartialEq + Debug>(
    suits: fn(&Queue) -> bool,
    work: impl Fn(&Queue) -> Result<R>,
) -> Option<R> {
    let mut results = queues().into_iter().filter(suits).map(|q| (work(&q).unwrap(), q));
    let Some((first, first_queue)) = results.next() else {
        // The harness would hide `eprintln!`.
        writeln!(io::stderr(), "skipped a search that is too long for these devices").ok();
        return None;
    };
    for (result, q) in results {
        assert!(result == first, "{} and {} disagree", q.device(), first_queue.device());
    }
    Some(first)
}

/// The interpreter takes a tenth of a second for any sort, so it gets fewer cases.
pub fn is_compiled(q: &Queue) -> bool {
    !q.device().to_string().starts_with("check")
}
