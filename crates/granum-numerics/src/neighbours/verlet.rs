//! Verlet lists.

use super::cells::{CellList, Pairs, check_cutoff};
use super::coordinate::{Coordinate, check_first_bad, is_valid, squared_length};
use super::periodic::{PeriodicBox, check_length};
use crate::error::invalid;
use granum::{Ragged, Result, device, prelude::*};

/// For each point, the others that were within a cutoff plus a *skin* when the list was built.
///
/// Until a point has moved by half the skin, the list has every pair that is within the cutoff. It also has some that
/// are not, so a kernel must test each distance.
///
/// ```
/// # use granum::prelude::*;
/// # use granum_numerics::neighbours::{Pairs, PeriodicBox, VerletList};
/// # let q = Queue::auto()?;
/// let mut points = Array::from_slice(&q, "points", [2], &[[0.0], [2.0]])?;
/// let mut list = VerletList::new(&q, &points, PeriodicBox::open(), 1.0, 0.5, Pairs::Full)?;
/// points.host_mut()?[1] = [1.875];
/// assert!(!list.update(&q, &points)?);
/// points.host_mut()?[1] = [1.25];
/// assert!(list.update(&q, &points)?);
/// assert_eq!(list.neighbours().to_vecs()?, [[1], [0]]);
/// # Ok::<(), granum::Error>(())
/// ```
#[doc(alias = "NeighborList")]
#[derive(Debug, DeviceType)]
pub struct VerletList<T: Coordinate, const D: usize> {
    neighbours: Ragged<u32>,
    /// Where the points were when the list was built.
    listed_at: Array<[T; D], 1>,
    space: PeriodicBox<T, D>,
    cutoff: T,
    skin: T,
    is_half: bool,
}

/// For the host. These wait.
impl<T: Coordinate, const D: usize> VerletList<T, D> {
    /// Builds the list.
    ///
    /// # Errors
    /// If the skin is negative or NaN, and as [`CellList::new`] does with the sum of the cutoff and the skin.
    pub fn new(
        q: &Queue,
        points: &View<[T; D], 1>,
        space: PeriodicBox<T, D>,
        cutoff: T,
        skin: T,
        pairs: Pairs,
    ) -> Result<Self> {
        let label = points.label();
        check_length(&format!("the cutoff for {label:?}"), cutoff)?;
        if skin.is_nan() || skin < T::ZERO {
            return Err(invalid(format!("the skin for {label:?} is {skin}; use 0 or more")));
        }
        check_cutoff(&format!("the cutoff plus the skin for {label:?}"), cutoff + skin, space)?;
        Ok(VerletList {
            neighbours: CellList::new(q, points, space, cutoff + skin)?.pairs(q, pairs)?,
            listed_at: Array::from_fn(q, "verlet: listed at", points.shape(), kernel!(|[i]| points[i]))?,
            space,
            cutoff,
            skin,
            is_half: pairs == Pairs::Half,
        })
    }

    /// Whether a rebuild is due: a point has moved by over half the skin, or the number of points has changed. Moving
    /// a point to another of its images does not count.
    ///
    /// # Errors
    /// If a coordinate is NaN or beyond [`Coordinate::LIMIT`].
    pub fn is_stale(&self, q: &Queue, points: &View<[T; D], 1>) -> Result<bool> {
        let len = points.len();
        if len != self.listed_at.len() {
            return Ok(true);
        }
        let survey = kernel!(|i: usize| (self.covers(i, points[i]), if is_valid(points[i]) { len } else { i }));
        let (covers_all, first_bad) = q.parallel_reduce("verlet: displacement", 0..len, (All, Min), survey)?;
        check_first_bad(points, first_bad).map(|()| !covers_all)
    }

    /// Builds the list again if it [is stale](Self::is_stale), and says whether it has. An error leaves it as it was.
    pub fn update(&mut self, q: &Queue, points: &View<[T; D], 1>) -> Result<bool> {
        let is_stale = self.is_stale(q, points)?;
        if is_stale {
            let pairs = if self.is_half { Pairs::Half } else { Pairs::Full };
            *self = Self::new(q, points, self.space, self.cutoff, self.skin, pairs)?;
        }
        Ok(is_stale)
    }
}

/// For kernels. The host may call those that read no element.
#[device]
impl<T: Coordinate, const D: usize> VerletList<T, D> {
    /// A row of indices for each point.
    pub fn neighbours(&self) -> &Ragged<u32> {
        &self.neighbours
    }

    /// Whether a point is within half the skin of where it was listed. NaN is not.
    fn covers(&self, i: usize, point: [T; D]) -> bool {
        let moved = self.space.separation(self.listed_at[i], point);
        T::of(4.0) * squared_length::<T, D>(|axis| moved[axis]) <= self.skin * self.skin
    }

    /// Visits each point in row `i` that is now within the cutoff, as [`CellList::for_each_within`] does. It is a fault if
    /// point `i` makes the list [stale](Self::is_stale), because pairs could then be missing.
    pub fn for_each_within(&self, points: &View<[T; D], 1>, i: usize, mut visit: impl FnMut(usize, [T; D], T)) {
        let given = points.len();
        let listed = self.listed_at.len();
        assert!(given == listed, "the list has {listed} points, and not {given}; call `update` first");
        let point = points[i];
        assert!(self.covers(i, point), "point {i} is now at {point:?}, beyond half the skin; call `update` first");
        for at in self.neighbours.range(i) {
            let other = self.neighbours.values()[at] as usize;
            let separation = self.space.separation(point, points[other]);
            let squared_distance = squared_length::<T, D>(|axis| separation[axis]);
            if squared_distance <= self.cutoff * self.cutoff {
                visit(other, separation, squared_distance);
            }
        }
    }
}
