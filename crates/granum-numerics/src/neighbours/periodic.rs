//! Space that repeats along some axes.

use super::coordinate::Coordinate;
use crate::error::invalid;
use granum::{Result, device, prelude::*};
use std::array::from_fn;

/// A coordinate of more periods than this is wrapped before it is subtracted from another, which would drown in it.
const FAR: f64 = 1024.0;

/// Space that repeats along some of its axes, which are at right angles, and is open along the others.
///
/// It has no origin and no walls: a point may lie anywhere, and stands for all its images.
///
/// ```
/// # use granum_numerics::neighbours::PeriodicBox;
/// let channel = PeriodicBox::new([Some(10.0), None])?;
/// assert_eq!(channel.separation([9.0, 0.0], [21.0, 30.0]), [2.0, 30.0]);
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
pub struct PeriodicBox<T: Coordinate, const D: usize> {
    /// Both are zero along an open axis, so that one formula serves all axes.
    periods: [T; D],
    inverses: [T; D],
}

impl<T: Coordinate, const D: usize> PeriodicBox<T, D> {
    /// A box with these periods. An axis without one is open.
    ///
    /// # Errors
    /// If a period is not between [`Coordinate::LIMIT`] and its inverse.
    pub fn new(periods: [Option<T>; D]) -> Result<Self> {
        for (axis, period) in periods.into_iter().enumerate() {
            period.map_or(Ok(()), |period| check_length(&format!("the period along axis {axis}"), period))?;
        }
        Ok(PeriodicBox {
            periods: periods.map(|period| period.unwrap_or(T::ZERO)),
            inverses: periods.map(|period| period.map_or(T::ZERO, T::recip)),
        })
    }

    /// Space that does not repeat.
    pub fn open() -> Self {
        PeriodicBox { periods: [T::ZERO; D], inverses: [T::ZERO; D] }
    }

    /// The period along each axis that has one.
    pub fn periods(&self) -> [Option<T>; D] {
        self.periods.map(|period| (period > T::ZERO).then_some(period))
    }
}

#[device]
impl<T: Coordinate, const D: usize> PeriodicBox<T, D> {
    /// The vector from a point to the nearest image of another, in a kernel or on the host. However far
    /// they lie, its error along a periodic axis is at most a few last places of a thousand periods.
    #[doc(alias = "minimum image")]
    pub fn separation(&self, from: [T; D], to: [T; D]) -> [T; D] {
        let from = self.near_image(from);
        let to = self.near_image(to);
        from_fn(|axis| self.shortest(axis, to[axis] - from[axis]))
    }

    pub(super) fn is_far(&self, point: [T; D]) -> bool {
        (0..D).fold(false, |is_far, axis| is_far | self.is_far_along(axis, point[axis]))
    }

    fn is_far_along(&self, axis: usize, x: T) -> bool {
        x.abs() * self.inverses[axis] > T::of(FAR)
    }

    /// An image that is not far: mostly the point itself. A remainder is exact.
    pub(super) fn near_image(&self, point: [T; D]) -> [T; D] {
        if !self.is_far(point) {
            return point;
        }
        from_fn(
            |axis| if self.is_far_along(axis, point[axis]) { point[axis] % self.periods[axis] } else { point[axis] },
        )
    }

    /// For the difference of two [near images](Self::near_image).
    pub(super) fn shortest(&self, axis: usize, difference: T) -> T {
        difference - self.periods[axis] * (difference * self.inverses[axis]).round_ties_even()
    }
}

/// Within these limits, the square of a length keeps all its digits.
pub(super) fn check_length<T: Coordinate>(name: &str, length: T) -> Result<()> {
    let least = T::LIMIT.recip();
    if (least..=T::LIMIT).contains(&length) {
        Ok(())
    } else {
        Err(invalid(format!("{name} is {length:?}; use a length from {least:.0e} to {:e}", T::LIMIT)))
    }
}
