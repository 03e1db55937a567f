//! The order of points along a Hilbert curve, in which any run of consecutive points is compact.

use super::coordinate::{Bounds, Coordinate};
use granum::{Result, device, prelude::*};
use std::array::from_fn;

/// The most points that may share a key and yet differ.
const CROWD: usize = 32;

/// The indices of the points along a Hilbert curve. Equal points keep their order. It waits.
///
/// Searches run several times as fast if consecutive indices of a kernel search near each other, as in this order.
///
/// # Errors
/// If a coordinate is NaN or beyond [`Coordinate::LIMIT`], or there are over 2^31 points.
pub fn spatial_order<T: Coordinate, const D: usize>(q: &Queue, points: &View<[T; D], 1>) -> Result<Array<u32, 1>> {
    order_within(q, points, Bounds::of(q, points)?)
}

/// The points are then sorted by their [`key`] for these bounds, which must be theirs.
pub(super) fn order_within<T: Coordinate, const D: usize>(
    q: &Queue,
    points: &View<[T; D], 1>,
    bounds: Bounds<T, D>,
) -> Result<Array<u32, 1>> {
    let mut keys = Array::from_fn(q, "curve: keys", points.shape(), kernel!(|[i]| key(bounds, points[i])))?;
    let mut order = Array::from_fn(q, "curve: order", points.shape(), kernel!(|[i]| i as u32))?;
    q.sort_by_key(&mut keys, &mut order)?;
    // Without this, one distant point would give all the others one key, and a search would have to test them all.
    while is_crowded(q, points, &keys, &order)? {
        keys = refine(q, points, &keys, &mut order)?;
    }
    Ok(order)
}

fn is_crowded<T: Coordinate, const D: usize>(
    q: &Queue,
    points: &View<[T; D], 1>,
    keys: &View<u32, 1>,
    order: &View<u32, 1>,
) -> Result<bool> {
    let begins_crowd = kernel!(|place: usize| {
        keys[place] == keys[place + CROWD] && points[order[place] as usize] != points[order[place + 1] as usize]
    });
    q.parallel_reduce("curve: crowds", 0..keys.len().saturating_sub(CROWD), Any, begins_crowd)
}

/// Sorts each run of equal keys along a curve through its own bounds, and gives keys that tell the new runs apart.
/// The points at the two ends of a run's longest side get different keys, so repeating this comes to an end.
fn refine<T: Coordinate, const D: usize>(
    q: &Queue,
    points: &View<[T; D], 1>,
    keys: &View<u32, 1>,
    order: &mut View<u32, 1>,
) -> Result<Array<u32, 1>> {
    let len = keys.len();
    let start = kernel!(|[place]: [usize; 1]| keys.partition_point(|other| other < keys[place]));
    let starts = Array::from_fn(q, "curve: runs", [len], start)?;

    let mut lows = Array::full(q, "curve: lows", [len, D], T::LIMIT)?;
    let mut highs = Array::full(q, "curve: highs", [len, D], -T::LIMIT)?;
    let widen = kernel!(|place: usize| {
        for (axis, x) in points[order[place] as usize].into_iter().enumerate() {
            lows.atomic_min([starts[place], axis], x);
            highs.atomic_max([starts[place], axis], x);
        }
    });
    q.parallel_for("curve: bounds of runs", 0..len, widen)?;

    let long_key = kernel!(|[place]: [usize; 1]| {
        let run = starts[place];
        let bounds = Bounds { low: from_fn(|axis| lows[[run, axis]]), high: from_fn(|axis| highs[[run, axis]]) };
        (run as u64) << 32 | u64::from(key(bounds, points[order[place] as usize]))
    });
    let mut long_keys = Array::from_fn(q, "curve: long keys", [len], long_key)?;
    q.sort_by_key(&mut long_keys, order)?;
    let short_key = kernel!(|[place]: [usize; 1]| long_keys.partition_point(|other| other < long_keys[place]) as u32);
    Array::from_fn(q, "curve: keys", [len], short_key)
}

/// How far along the curve a point lies. The curve fills a cube around the bounds, which is cut into equal cells.
#[device]
pub(super) fn key<T: Coordinate, const D: usize>(bounds: Bounds<T, D>, point: [T; D]) -> u32 {
    let bits = 32 / D as u32;
    let cells = 1i64 << bits;
    let side = (0..D).fold(T::ZERO, |side, axis| side.max(bounds.high[axis] - bounds.low[axis]));
    let mut cell: [u32; D] = from_fn(|axis| {
        let fraction = (point[axis] - bounds.low[axis]) / side;
        (fraction * T::of(cells as f64)).truncated().clamp(0, cells - 1) as u32
    });

    // Each bit picks a half of the cube along its axis. Within that half the curve is reflected or turned, which is
    // done to the lower bits instead (Skilling, 2004). That leaves the Gray code of the key.
    let mut code = 0u32;
    for level in 0..bits {
        let bit = bits - 1 - level;
        let lower = (1u32 << bit) - 1;
        for axis in 0..D {
            let half = cell[axis] >> bit & 1;
            let exchanged = if half == 0 { (cell[0] ^ cell[axis]) & lower } else { 0 };
            cell[0] ^= if half == 0 { exchanged } else { lower };
            cell[axis] ^= exchanged;
            code = code << 1 | half;
        }
    }
    [1, 2, 4, 8, 16].into_iter().fold(code, |code, shift: u32| code ^ code >> shift)
}
