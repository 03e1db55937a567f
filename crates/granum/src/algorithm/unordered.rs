//! Finds the elements that a comparison cannot place, as `<` cannot place NaN, so that a sort can put them last.
//!
//! If `low` is less than `high`, a strict weak order has every element above `low` or below `high`. One that is neither
//! is *unordered*. That takes only the comparison, so it also finds a NaN in a tuple, or in a key that is computed.

use crate::array::{View, cell};
use crate::language::Element;
use granum_macros::builtin;
use granum_macros::device;

/// The positions of two elements, of which the first is less than the second.
pub(super) type Pair = (usize, usize);

/// No pair. It is the identity of `MinLoc`, which so picks one of those that were found.
const NONE: Pair = (usize::MAX, usize::MAX);
/// How many pairs a short view may try. That is all of them, up to 90 elements.
const PAIRS: usize = 4096;
/// How many of the following elements each is compared with at least.
const NEIGHBOURS: usize = 4;

/// `at` if that element holds no NaN. The least such position is the *anchor*, which `Min` finds.
#[device]
pub(super) fn anchor_at<T: Element>(values: &View<T, 1>, at: usize) -> usize {
    if Floats::include_nan(values[at]) { usize::MAX } else { at }
}

/// A pair of the element `at` and the anchor or an element soon after it, if there is one. The anchor finds a pair if
/// the NaNs are in the elements themselves, and the neighbours most likely do if they are in keys that lie elsewhere.
#[device]
pub(super) fn pair_with<T: Element>(
    values: &View<T, 1>,
    at: usize,
    anchor: usize,
    mut is_less: impl FnMut(T, T) -> bool,
) -> Pair {
    let len = values.len();
    for distance in 0..(PAIRS / len).max(NEIGHBOURS).min(len / 2) + 1 {
        let neighbour = if distance < len - at { at + distance } else { at + distance - len };
        let other = if distance == 0 { anchor.min(len - 1) } else { neighbour };
        if is_less(values[at], values[other]) {
            return (at, other);
        } else if is_less(values[other], values[at]) {
            return (other, at);
        }
    }
    NONE
}

/// The elements of a pair or, for no pair, the last element twice.
#[device]
pub(super) fn ends<T: Element>(values: &View<T, 1>, (low, high): Pair) -> (T, T) {
    let last = values.len() - 1;
    (values[low.min(last)], values[high.min(last)])
}

/// Whether the [`ends`] show a value to be unordered. If they are no pair, only a NaN that stands alone is: as a part
/// of an element, it may be nothing that the comparison looks at.
#[device]
pub(super) fn is_unordered<T: Element>(value: T, (low, high): (T, T), mut is_less: impl FnMut(T, T) -> bool) -> bool {
    !is_less(low, value) && !is_less(value, high) && (T::WORDS == 1 && Floats::include_nan(value) || is_less(low, high))
}

/// Whether `a` goes before `b` although it is not less: they tie, and only `b` is unordered.
#[device]
pub(super) fn wins_tie<T: Element>(a: T, b: T, ends: (T, T), mut is_less: impl FnMut(T, T) -> bool) -> bool {
    is_unordered(b, ends, &mut is_less) && !is_unordered(a, ends, &mut is_less) && !is_less(b, a)
}

struct Floats;

impl Floats {
    /// Whether any scalar of the element is NaN.
    #[builtin(HasNan)]
    fn include_nan<T: Element>(value: T) -> bool {
        let mut found = false;
        T::scalars(0, &mut |offset, scalar| {
            found |= T::MAKEUP.is_nan(scalar, cell::part(&value, offset, scalar)) == Some(true);
        });
        found
    }
}
