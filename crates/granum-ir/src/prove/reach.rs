//! The box of each array within which a launch loads, and that within which it writes.

use super::digits::Digits;
use super::linear::Interval;
use super::survey_with;
use crate::ir::{ArrayId, Domain, Effect, Kernel, Stmt, walk_deep};
use std::collections::HashMap;

/// The least and the greatest index on each axis, unless there is no element in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reach(pub(super) Option<Vec<Interval>>);

impl Reach {
    /// `writes` selects the statements that change the array, and otherwise those that load from it.
    pub fn of(kernel: &Kernel, words: &[u64], domain: &Domain, array: ArrayId, writes: bool) -> Reach {
        let digits = Digits::of(domain);
        let reaches = survey_with(kernel, words, domain, domain.team_size.unwrap_or(1), &digits, true).reaches;
        let mut accesses = HashMap::new();
        let mut reach = Reach::default();
        for function in kernel.functions() {
            walk_deep(&function.body, &mut |stmt| {
                if let Stmt::Do(Effect::Locate { element, access, .. }) = stmt {
                    accesses.insert(*element, *access);
                }
                let is_load = matches!(stmt, Stmt::Do(Effect::Load(..)));
                for cell in stmt.cells().filter(|cell| cell.array == array && is_load != writes) {
                    reach.extend(&reaches[accesses[&cell.element]]);
                }
            });
        }
        reach
    }

    pub fn extend(&mut self, other: &Reach) {
        let Some(theirs) = &other.0 else { return };
        for (ours, theirs) in self.0.get_or_insert_with(|| theirs.clone()).iter_mut().zip(theirs) {
            *ours = (ours.0.min(theirs.0), ours.1.max(theirs.1));
        }
    }

    pub fn meets(&self, other: &Reach) -> bool {
        let (Some(ours), Some(theirs)) = (&self.0, &other.0) else { return false };
        ours.iter().zip(theirs).all(|(ours, theirs)| ours.0 <= theirs.1 && theirs.0 <= ours.1)
    }
}
