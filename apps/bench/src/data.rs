//! Inputs and checksums.
//!
//! Both depend on an element's *position*, its index in row-major order, and so not on a device's layout. Inputs are
//! small integers, which makes every sum exact in any order, with or without fused multiply-adds.

use granum::{Result, prelude::*};

/// What outputs hold before the first run, so that an element that is never written shows in the checksum.
pub const POISON: i32 = -1;

/// How many different symbols `pair_histogram` counts.
pub const SYMBOLS: usize = 16;

/// The elements of each sum of `warp_sum`.
pub const WARP: usize = 32;

/// The mean length of a row of `sort_rows`.
pub const MEAN_ROW: usize = 64;

/// What `nbody` adds to each squared distance.
pub const SOFTENING: f32 = 0.01;

/// Results that are not integers are rounded to multiples of one over this.
pub const GRAIN: f64 = 1024.0;

/// The two components of each velocity of `lbm`, and its weight. Number `d` comes from row `d / 3` and column `d % 3`
/// of the cells around.
pub const LATTICE: [(f64, f64, f64); 9] = {
    let (still, side, corner) = (4.0 / 9.0, 1.0 / 9.0, 1.0 / 36.0);
    [
        (1.0, 1.0, corner),
        (1.0, 0.0, side),
        (1.0, -1.0, corner),
        (0.0, 1.0, side),
        (0.0, 0.0, still),
        (0.0, -1.0, side),
        (-1.0, 1.0, corner),
        (-1.0, 0.0, side),
        (-1.0, -1.0, corner),
    ]
};

/// How far a step of `lbm` goes towards equilibrium. An irrational number keeps results off the ties of rounding.
pub const RELAXATION: f64 = std::f64::consts::SQRT_2;

/// 32 random bits.
#[granum::device]
pub fn hash(stream: u32, position: usize) -> u32 {
    let h = (position as u32).wrapping_add(stream.wrapping_mul(0x9E37_79B9));
    let h = (h ^ (h >> 16)).wrapping_mul(0x85EB_CA6B);
    let h = (h ^ (h >> 13)).wrapping_mul(0xC2B2_AE35);
    h ^ (h >> 16)
}

/// An integer from 1 to 1024.
#[granum::device]
pub fn value(stream: u32, position: usize) -> i32 {
    1 + (hash(stream, position) & 1023) as i32
}

/// An integer below [`SYMBOLS`].
#[granum::device]
pub fn symbol(position: usize) -> usize {
    hash(1, position) as usize % SYMBOLS
}

/// One of the `count` keys of `map`.
#[granum::device]
pub fn map_key(stream: u32, position: usize, count: usize) -> u32 {
    hash(stream, position) % count as u32
}

/// The length of a row of `sort_rows`.
#[granum::device]
pub fn row_len(row: usize) -> usize {
    1 + hash(2, row) as usize % (2 * MEAN_ROW - 1)
}

/// A number in [0, 1).
#[granum::device]
pub fn unit(stream: u32, position: usize) -> f32 {
    (hash(stream, position) >> 8) as f32 / 16_777_216.0
}

/// An entry of a matrix of `solve4`. The diagonal dominates, so no pivot is needed.
#[granum::device]
pub fn coefficient(system: usize, row: usize, column: usize) -> f64 {
    (value(1, 16 * system + 4 * row + column) + if row == column { 4096 } else { 0 }) as f64
}

/// What one element adds to a checksum, modulo 2^64.
#[granum::device]
pub fn share(position: usize, element: i64) -> u64 {
    (2 * position as u64 + 1).wrapping_mul(element as u64)
}

#[granum::device]
pub fn position<const N: usize>(index: [usize; N], shape: [usize; N]) -> usize {
    let mut position = 0;
    for axis in 0..N {
        position = position * shape[axis] + index[axis];
    }
    position
}

/// An array of the [`value`]s of a stream.
pub fn input<T: Number, const N: usize>(q: &Queue, label: &str, shape: [usize; N], stream: u32) -> Result<Array<T, N>> {
    Array::from_fn(q, label, shape, kernel!(|index| T::of(value(stream, position(index, shape)) as f64)))
}

/// An array of [`POISON`].
pub fn output<T: Number, const N: usize>(q: &Queue, label: &str, shape: [usize; N]) -> Result<Array<T, N>> {
    Array::full(q, label, shape, T::of(POISON.into()))
}

/// The checksum of an array of integers below 2^53.
pub fn checksum<T: Number, const N: usize>(q: &Queue, array: &View<T, N>) -> Result<u64> {
    let shape = array.shape();
    q.parallel_reduce(
        "checksum",
        array.indices(),
        Sum,
        kernel!(|index| share(position(index, shape), array[index].to_f64() as i64)),
    )
}
