//! How a map stores a key of any size, such that no thread waits for another.
//!
//! The key's bits are cut into *cells* of one word each, which are zero until they are set, and then keep their bits. A
//! thread claims the cells of a slot one after another, and goes to the next slot at the first that holds something
//! else. Threads whose keys begin alike may thus fill a slot together. It belongs to the one that sets the last cell.

use crate::array::{View, cell};
use crate::language::Element;
use crate::language::makeup::Shorts;
use granum_ir::source::Fact;
use granum_macros::{builtin, device};
use std::marker::PhantomData;

/// The bits of a key that one cell holds.
const PAYLOAD: usize = 62;
/// Marks each cell that has been set.
const SET: u64 = 1 << PAYLOAD;
/// Marks the last cell of a key that has been removed.
pub(super) const REMOVED: u64 = 2 << PAYLOAD;

pub(super) struct Key<K>(PhantomData<K>);

impl<K: Element> Key<K> {
    pub const CELLS: usize = {
        assert!(!K::MAKEUP.holds_enum, "the keys of a map can hold no enums or `Option`s; use an integer for each");
        assert!(
            !matches!(K::MAKEUP.shorts, Shorts::Mixed),
            "a key cannot mix `f16`, `bf16` and 16-bit integers; use `to_bits`"
        );
        if size_of::<K>() == 0 { 1 } else { (8 * size_of::<K>()).div_ceil(PAYLOAD) }
    };

    #[builtin(WordOf, Fact::Type(K::stored_type()))]
    fn word(key: K, number: usize) -> u64 {
        let mut word = 0;
        K::scalars(0, &mut |offset, scalar| {
            let bits = cell::part(&key, offset, scalar);
            let bits = match K::MAKEUP.is_nan(scalar, bits) {
                Some(true) => scalar.unsigned().mask(),
                Some(false) if bits << (65 - scalar.width()) == 0 => 0,
                _ => bits,
            };
            word |= if offset / 8 == number { bits << (offset % 8 * 8) } else { 0 };
        });
        word
    }

    #[builtin(FromWords, Fact::Type(K::stored_type()))]
    fn of_words(word: impl Fn(usize) -> u64) -> K {
        cell::assemble(|offset, scalar| word(offset / 8) >> (offset % 8 * 8) & scalar.mask())
    }
}

#[device]
impl<K: Element> Key<K> {
    /// What one of the key's cells holds.
    pub fn cell(key: K, number: usize) -> u64 {
        let first = number * PAYLOAD;
        let low = Self::word(key, first / 64) >> (first % 64);
        let high = Self::word(key, first / 64 + 1) << 1 << (63 - first % 64);
        (low | high) & (SET - 1) | SET
    }

    /// The key in a slot, unless it has none or that has been removed.
    #[track_caller]
    pub fn at(cells: &View<u64, 2>, slot: usize) -> Option<K> {
        let payload = |number: usize| if number < Self::CELLS { cells[[slot, number]] & (SET - 1) } else { 0 };
        let word = |number: usize| {
            let cell = 64 * number / PAYLOAD;
            let skipped = 64 * number % PAYLOAD;
            payload(cell) >> skipped | payload(cell + 1) << (PAYLOAD - skipped)
        };
        (cells[[slot, Self::CELLS - 1]] & (SET | REMOVED) == SET).then(|| Self::of_words(word))
    }

    /// Makes each bit depend on all, with the multipliers of SplitMix64. Keys on a grid would otherwise crowd together.
    pub fn hash(key: K) -> usize {
        let mut hash = 0;
        for number in 0..Self::CELLS {
            hash ^= Self::cell(key, number);
            hash = (hash ^ hash >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            hash = (hash ^ hash >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            hash ^= hash >> 31;
        }
        hash as usize
    }
}
