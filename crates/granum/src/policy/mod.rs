//! Policies: which indices a pattern visits.

mod argument;
mod cascade;
mod dynamic;
pub(crate) mod fold;
pub mod point;
mod stepped;

pub(crate) use argument::Argument;
pub use dynamic::Dynamic;
pub(crate) use stepped::Steps;

use crate::language::Integer;
use crate::order::Order;
use granum_ir::ir::{Domain, MAX_RANK};
use point::{Point, Points};
use std::ops::{Range, RangeInclusive};

/// The indices of a launch, which also sets the type of its kernel's parameter.
///
/// | Policy | Parameter |
/// |---|---|
/// | `a..b`, `a..=b` or `(a..b).step_by(k)`, of any integer type | that integer |
/// | An array of such ranges, `[a..b, c..d, ..]`, or an [`MdRange`], of rank 1 to 8 | `[i, j, ..]` |
/// | A tuple of them, whose kinds may differ: `(a..b, (c..d).step_by(k))` | `[i, j, ..]` |
/// | [`Teams`](crate::Teams) | a [`Team`](crate::Team) |
/// | [`Dynamic`] | that of the policy within |
///
/// A reversed range is empty.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a policy",
    note = "pass a range of integers such as `0..n`, a box such as `[0..m, -n..n + 1]`, an `MdRange` or `Teams`"
)]
#[doc(alias = "RangePolicy")]
pub trait Policy {
    /// The kernel's parameter.
    type Index: Argument;

    #[doc(hidden)]
    type Steps: Steps<Self::Index>;

    #[doc(hidden)]
    fn steps(&self) -> Self::Steps;

    /// The error says what is wrong with the policy.
    #[doc(hidden)]
    fn domain(self) -> Result<Described, String>;
}

/// Only this crate can name the type, and so implement [`Policy`].
pub struct Described(pub(crate) Domain);

/// A range, or a box of ranges: what the threads or lanes of a team can share.
pub trait Ranges {
    /// The closure's parameter.
    type Index: Point;

    /// A range of all 2^64 integers loses the last.
    #[doc(hidden)]
    fn points(self) -> Points<Self::Index>;
}

/// The number of integers from `start` up to a greater `end`.
#[inline(always)]
fn distance<I: Integer>(start: I, end: I) -> u64 {
    end.wrapping_sub(start).to_word()
}

#[inline(always)]
fn count<I: Integer>(range: &Range<I>) -> u64 {
    if range.start < range.end { distance(range.start, range.end) } else { 0 }
}

impl<I: Integer> Ranges for Range<I> {
    type Index = I;

    #[inline(always)]
    fn points(self) -> Points<I> {
        Points::whole(self.start, count(&self))
    }
}

impl<I: Integer> Ranges for RangeInclusive<I> {
    type Index = I;

    #[inline(always)]
    fn points(self) -> Points<I> {
        let count = if self.is_empty() { 0 } else { distance(*self.start(), *self.end()).saturating_add(1) };
        Points::whole(*self.start(), count)
    }
}

impl<I: Integer, const N: usize> Ranges for [Range<I>; N] {
    type Index = [I; N];

    #[inline(always)]
    fn points(self) -> Points<[I; N]> {
        use crate::language::device_type::array_of;
        Points::whole(array_of(|axis| self[axis].start), array_of(|axis| count(&self[axis])))
    }
}

#[inline]
pub(crate) fn describe(lower: &[u64], extents: &[u64]) -> Result<Domain, String> {
    let rank = extents.len();
    if !(1..=MAX_RANK).contains(&rank) {
        return Err(format!("its range has rank {rank}; use a rank from 1 to {MAX_RANK}"));
    }
    let mut domain = Domain { rank, ..Domain::default() };
    domain.lower[..rank].copy_from_slice(lower);
    domain.extents[..rank].copy_from_slice(extents);
    if domain.count().is_some() { Ok(domain) } else { Err(too_many(format_args!("the extents {extents:?}"))) }
}

fn too_many(what: impl std::fmt::Display) -> String {
    format!("a range with {what} has more than {} indices; split it into several launches", u64::MAX)
}

#[diagnostic::do_not_recommend]
impl<I: Integer> Policy for Range<I> {
    type Index = I;
    type Steps = ();

    fn steps(&self) {}

    fn domain(self) -> Result<Described, String> {
        describe(&[self.start.to_word()], &[count(&self)]).map(Described)
    }
}

#[diagnostic::do_not_recommend]
impl<I: Integer> Policy for RangeInclusive<I> {
    type Index = I;
    type Steps = ();

    fn steps(&self) {}

    fn domain(self) -> Result<Described, String> {
        let start = *self.start();
        let end = *self.end();
        let count = if self.is_empty() { Some(0) } else { distance(start, end).checked_add(1) };
        describe(&[start.to_word()], &[count.ok_or_else(|| too_many(format_args!("the bounds {self:?}")))?])
            .map(Described)
    }
}

#[diagnostic::do_not_recommend]
impl<I: Integer, const N: usize> Policy for [Range<I>; N] {
    type Index = [I; N];
    type Steps = ();

    fn steps(&self) {}

    fn domain(self) -> Result<Described, String> {
        MdRange::new(self).domain()
    }
}

/// A box of indices, with hints on how to go through it. Without hints the device chooses, which is usually fastest.
#[doc(alias("MDRangePolicy", "uniformElementsND"))]
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct MdRange<I, const N: usize> {
    ranges: [Range<I>; N],
    tile: Option<[usize; N]>,
    order: Option<Order>,
}

impl<I: Integer, const N: usize> MdRange<I, N> {
    /// The box with these ranges.
    pub fn new(ranges: [Range<I>; N]) -> Self {
        MdRange { ranges, tile: None, order: None }
    }

    /// Visits the box in tiles of about this shape. An extent of 0 counts as 1, and a CPU lengthens small tiles.
    pub fn tile(self, tile: [usize; N]) -> Self {
        MdRange { tile: Some(tile), ..self }
    }

    /// Sets which index varies fastest. By default, the device chooses the one that suits the arrays.
    pub fn order(self, order: Order) -> Self {
        MdRange { order: Some(order), ..self }
    }
}

#[diagnostic::do_not_recommend]
impl<I: Integer, const N: usize> Policy for MdRange<I, N> {
    type Index = [I; N];
    type Steps = ();

    fn steps(&self) {}

    fn domain(self) -> Result<Described, String> {
        let ranges = self.ranges.each_ref();
        let mut domain = describe(&ranges.map(|range| range.start.to_word()), &ranges.map(count))?;
        domain.tile[..N].copy_from_slice(&self.tile.map_or([0; N], |tile| tile.map(|extent| extent.max(1) as u64)));
        domain.first_fastest = self.order.map(|order| order == Order::Left);
        Ok(Described(domain))
    }
}
