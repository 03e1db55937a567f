//! Finds the elements that a comparison cannot place, as `<` cannot place NaN, so that a sort can put them last.
//!
//! If `low` is less than `high`, a strict weak order has every element above `low` or below `high`. One that is neither
//! is *unordered*. That takes only the comparison, so it also finds a NaN in a tuple, or in a key that is computed.

use crate::{Element, View, device};

/// The positions of two elements, of which the first is less than the second.
pub(super) type Pair = (usize, usize);

/// No pair. It is the identity of `MinLoc`, which so picks one of those that were found.
const NONE: Pair = (usize::MAX, usize::MAX);
/// How many pairs a short view may try. That is all of them, up to 90 elements.
const PAIRS: usize = 4096;
/// How many of the following elements each is compared with at least.
const NEIGHBOURS: usize = 4;

/// A pair of the element `at` and one soon after it, if there is one.
#[device]
pub(super) fn pair_near<T: Element>(values: &View<T, 1>, at: usize, mut is_less: impl FnMut(T, T) -> bool) -> Pair {
    let len = values.len();
    for distance in 1..(PAIRS / len).max(NEIGHBOURS).min(len / 2) + 1 {
        let other = if distance < len - at { at + distance } else { at + distance - len };
        if is_less(values[at], values[other]) {
            return (at, other);
        } else if is_less(values[other], values[at]) {
            return (other, at);
        }
    }
    NONE
}

/// Whether `pair` shows the element `at` to be unordered.
#[device]
pub(super) fn shows_unordered<T: Element>(
    values: &View<T, 1>,
    pair: Pair,
    at: usize,
    mut is_less: impl FnMut(T, T) -> bool,
) -> bool {
    pair.0 < values.len() && !is_less(values[pair.0], values[at]) && !is_less(values[at], values[pair.1])
}

/// Whether `a` goes before `b` although it is not less: they tie, and only `b` is unordered.
#[device]
pub(super) fn wins_tie<T: Element>(a: T, b: T, (low, high): (T, T), mut is_less: impl FnMut(T, T) -> bool) -> bool {
    !is_less(low, b) && !is_less(b, high) && (is_less(low, a) || is_less(a, high)) && !is_less(b, a)
}
