//! Finds the uses that happen whichever way a branch on data goes, by running each path.

use super::run::Runner;
use super::trace::{Point, Trace, Use};

/// The forks that are followed. Later ones are skipped.
const MOST_FORKS: u32 = 3;

/// The arms that a run takes where data decide between two.
#[derive(Default)]
pub(super) struct Path {
    /// A bit for each fork, or `None` to skip them all.
    arms: Option<u32>,
    forks: u32,
}

impl Path {
    /// Whether to take the first arm of the next fork, unless it is to be skipped.
    pub fn fork(&mut self) -> Option<bool> {
        let number = self.forks;
        self.forks += 1;
        self.arms.filter(|_| number < MOST_FORKS).map(|arms| arms >> number & 1 == 0)
    }
}

impl Runner<'_> {
    /// What the index is certain to do.
    pub fn trace(&mut self, point: Point) -> Trace {
        let kernel = self.kernel;
        let (mut trace, Path { forks, .. }) = self.run(point, Path::default());
        // Which value a fork stores depends on data, so only a read could conflict for certain.
        if forks == 0 || !self.suspects.arrays().any(|array| kernel.analysis.treatments[array].loads) {
            return trace;
        }
        let is_among = |own: &Use, uses: &[Use]| {
            let key = |used: &Use| {
                (kernel.accesses[used.access].array, used.element, used.offset, used.usage, used.barriers, used.items)
            };
            uses.iter().any(|other| key(own) == key(other) && (own.may_keep || !other.may_keep))
        };
        let mut uses_on = |arms| self.run(point, Path { arms: Some(arms), forks: 0 }).0.uses;
        let mut common = uses_on(0);
        common.retain(|used| !is_among(used, &trace.uses));
        for arms in 1..1 << MOST_FORKS {
            if !common.is_empty() {
                let uses = uses_on(arms);
                common.retain(|used| is_among(used, &uses));
            }
        }
        trace.uses.extend(common.into_iter().map(|used| Use { value: None, ..used }));
        trace
    }
}
