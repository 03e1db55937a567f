//! The numbers in a point, and the checks that all points pass.

use crate::error::invalid;
use granum::{Result, device, prelude::*};
use std::fmt::LowerExp;

/// A point's number, and its place in a padded array, must fit in a `u32`.
const MOST_POINTS: usize = 1 << 31;

/// `f32` or `f64`, as a coordinate of a point.
#[device]
pub trait Coordinate: Real + LowerExp + 'static {
    /// The largest size of a coordinate: 10^18 or 10^150. Within it, no squared distance overflows.
    const LIMIT: Self;
    #[doc(hidden)]
    const LARGEST_FINITE: Self;
    #[doc(hidden)]
    const SPACING_AT_ONE: Self;

    /// As `as i64`. The way through `f64` is closed on some GPUs, and slow on many.
    #[doc(hidden)]
    fn truncated(self) -> i64;

    /// The first 32 bits, which never fall as a number that is not negative rises.
    #[doc(hidden)]
    fn leading_bits(self) -> u32;
}

macro_rules! coordinates {
    ($($real:ident: $limit:literal, $other_bits:literal;)*) => {$(
        #[device]
        impl Coordinate for $real {
            const LIMIT: $real = $limit;
            const LARGEST_FINITE: $real = $real::MAX;
            const SPACING_AT_ONE: $real = $real::EPSILON;

            fn truncated(self) -> i64 {
                self as i64
            }

            fn leading_bits(self) -> u32 {
                (self.to_bits() >> $other_bits) as u32
            }
        }
    )*};
}

coordinates! {
    f32: 1e18, 0;
    f64: 1e150, 32;
}

/// Adds the squares of the components, from the first. Every search rounds in this way.
#[device]
pub(super) fn squared_length<T: Coordinate, const D: usize>(component: impl Fn(usize) -> T) -> T {
    let square = |x: T| x * x;
    // A loop would keep the loads of neighbouring lanes apart.
    let mut sum = square(component(0));
    if D > 1 {
        sum += square(component(1));
    }
    if D > 2 {
        sum += square(component(2));
    }
    sum
}

#[device]
pub(super) fn is_valid<T: Coordinate, const D: usize>(point: [T; D]) -> bool {
    point.into_iter().fold(true, |valid, x| valid & (x.abs() <= T::LIMIT))
}

/// For a point that a user's kernel searches around.
#[device]
pub(super) fn assert_valid<T: Coordinate, const D: usize>(point: [T; D]) {
    let limit = T::LIMIT;
    assert!(is_valid(point), "cannot search around {point:?}; each coordinate must be a number within ±{limit:e}");
}

/// The corners of the least box around some points. Around none, `low` is above `high`.
#[derive(Clone, Copy, Debug, DeviceType)]
pub(super) struct Bounds<T: Coordinate, const D: usize> {
    pub low: [T; D],
    pub high: [T; D],
}

impl<T: Coordinate, const D: usize> Bounds<T, D> {
    /// Fails if there are too many points, or if one is not valid.
    pub fn of(q: &Queue, points: &View<[T; D], 1>) -> Result<Self> {
        const { assert!(D >= 1 && D <= 3, "a point must have one, two or three coordinates") };
        let len = points.len();
        if len > MOST_POINTS {
            let label = points.label();
            return Err(invalid(format!("{label:?} has {len} points, and the limit is {MOST_POINTS}; divide them")));
        }
        let survey = kernel!(|i: usize| (points[i], points[i], if is_valid(points[i]) { len } else { i }));
        let (low, high, first_bad) = q.parallel_reduce("neighbours: bounds", 0..len, (Min, Max, Min), survey)?;
        check_first_bad(points, first_bad)?;
        Ok(Bounds { low, high })
    }
}

/// Fails unless the number of the first point that is not valid is past the end.
pub(super) fn check_first_bad<T: Coordinate, const D: usize>(points: &View<[T; D], 1>, first_bad: usize) -> Result<()> {
    if first_bad >= points.len() {
        return Ok(());
    }
    Err(invalid(format!(
        "point {first_bad} of {:?} is {:?}; each coordinate must be a number within ±{:e}, so mend or remove that point",
        points.label(),
        points.slice(first_bad).get()?,
        T::LIMIT
    )))
}
