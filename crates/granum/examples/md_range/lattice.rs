//! Loops and reductions over the integer points of a box of any rank.

use std::ops::Range;

use granum::prelude::*;

/// A way to measure a point's distance from the origin. Where Kokkos picks a kernel's variant by a work tag, Granum
/// takes a type that implements a trait.
#[granum::device]
pub trait Norm {
    /// The distance once one more coordinate is taken into account.
    fn extend(&self, distance: i32, coordinate: i32) -> i32;
}

/// The sum of the coordinates' magnitudes.
#[derive(Debug, DeviceType)]
pub struct Taxicab;

#[granum::device]
impl Norm for Taxicab {
    fn extend(&self, distance: i32, coordinate: i32) -> i32 {
        distance + coordinate.abs()
    }
}

/// The largest of the coordinates' magnitudes.
#[derive(Debug, DeviceType)]
pub struct Chebyshev;

#[granum::device]
impl Norm for Chebyshev {
    fn extend(&self, distance: i32, coordinate: i32) -> i32 {
        distance.max(coordinate.abs())
    }
}

/// `#[granum::device]` opens a function to kernels. The host can still call it.
#[granum::device]
fn distance<M: Norm, const N: usize>(norm: &M, point: [i32; N]) -> i32 {
    let mut distance = 0;
    for coordinate in point {
        distance = norm.extend(distance, coordinate);
    }
    distance
}

/// Runs a loop and three reductions over the points within `bounds`, and checks each against the host.
pub fn survey<M: Norm + DeviceType + std::fmt::Debug, const N: usize>(
    q: &Queue,
    bounds: &[Range<i32>; N],
    tile: [usize; N],
    order: Order,
    norm: M,
) -> granum::Result<()> {
    // The tile and the order are hints: they change the speed, never the points that are visited.
    let policy = || MdRange::new(bounds.clone()).tile(tile).order(order);
    let points = points(bounds);
    let expected: Vec<i32> = points.iter().map(|&point| distance(&norm, point)).collect();

    // A loop. Arrays count from zero, so the corner of the box is subtracted; `+=` would expose a second visit.
    let corner = bounds.each_ref().map(|range| range.start);
    let mut distances = Array::<i32, N>::zeros(q, "distances", bounds.each_ref().map(|range| range.len()))?;
    q.parallel_for(
        "distances",
        policy(),
        kernel!(|point| {
            let index: [usize; N] = std::array::from_fn(|axis| (point[axis] - corner[axis]) as usize);
            distances[index] += distance(&norm, point);
        }),
    )?;
    assert_eq!(distances.to_vec()?, expected);

    // A reduction to a scalar.
    let total = q.parallel_reduce("total", policy(), Sum, kernel!(|point| distance(&norm, point)))?;
    assert_eq!(total, expected.iter().sum::<i32>());

    // A reduction to an array of fixed length: a reducer applies element by element.
    let moments: [i32; N] = q.parallel_reduce("moments", policy(), Sum, kernel!(|point| point))?;
    assert_eq!(moments, std::array::from_fn(|axis| points.iter().map(|point| point[axis]).sum::<i32>()));

    // A reduction to an array whose length is known only at run time: how many points lie at each distance.
    let farthest = expected.iter().copied().max().unwrap_or(0);
    let mut shells = Array::<usize, 1>::zeros(q, "shells", [farthest as usize + 1])?;
    let mut counts = Scatter::new(&mut shells, Sum);
    q.parallel_for("shells", policy(), kernel!(|point| counts.add(distance(&norm, point) as usize, 1)))?;
    let points_at = |shell| expected.iter().filter(|&&distance| distance == shell).count();
    assert_eq!(shells.to_vec()?, (0..=farthest).map(points_at).collect::<Vec<_>>());

    println!("rank {N}, order {order:?}: the {norm:?} distances of {} points add up to {total}", points.len());
    Ok(())
}

/// The points within `bounds` in row-major order, listed on the host.
fn points<const N: usize>(bounds: &[Range<i32>; N]) -> Vec<[i32; N]> {
    let point = |mut position: usize| {
        let mut point = [0; N];
        for (coordinate, range) in point.iter_mut().zip(bounds).rev() {
            *coordinate = range.start + (position % range.len()) as i32;
            position /= range.len();
        }
        point
    };
    (0..bounds.iter().map(|range| range.len()).product()).map(point).collect()
}
