//! Joins a long series of values in levels, so that no small value is added to a huge total.
//!
//! An `f32` that has reached 2^24 no longer changes when 1 is added, and long before that each addition rounds the same
//! way. So the values are joined in groups, the groups in groups of groups, and so on. Their order is kept, which makes
//! this right for any associative reducer.

use crate::reducer::{Reducer, identity, join};
use granum_ir::vectorise::grouping::{GROUP, LEVELS};

pub(super) struct Cascade<T> {
    /// The latest values are in the first level. A short series never comes to fill these in.
    levels: Option<[T; LEVELS]>,
    count: u64,
}

impl<T: Copy> Cascade<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Cascade { levels: None, count: 0 }
    }

    #[inline]
    pub fn push(&mut self, reducer: &impl Reducer<T>, value: T) {
        let levels = self.levels.get_or_insert_with(|| [identity(reducer); LEVELS]);
        levels[0] = join(reducer, levels[0], value);
        self.count += 1;
        let full_levels = (self.count.trailing_zeros() / GROUP.ilog2()) as usize;
        for level in 0..full_levels.min(LEVELS - 1) {
            levels[level + 1] = join(reducer, levels[level + 1], levels[level]);
            levels[level] = identity(reducer);
        }
    }

    /// The join of all values so far, and then `last`.
    #[inline]
    pub fn total_with(&self, reducer: &impl Reducer<T>, last: T) -> T {
        match &self.levels {
            Some(levels) => levels.iter().fold(last, |later, &earlier| join(reducer, earlier, later)),
            None => last,
        }
    }
}
