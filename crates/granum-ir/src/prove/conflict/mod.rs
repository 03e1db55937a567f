//! Finds a race that a launch is certain to have, whatever its arrays hold.
//!
//! A conflict is always *witnessed*: two indices are [run](run) without data, and both reach the scalar. So there is
//! no false alarm. The search only has to guess the indices. It runs a few at the ends and in the middle of the range,
//! takes each access for linear in the index, and solves for the index at which it meets another. So the size of the
//! launch matters neither to the answer nor to the time.

mod dependence;
mod paths;
mod run;
mod search;
mod trace;
mod value;

use crate::ir::{AccessId, ArrayId, Domain, Effect, Kernel, Race, Stmt, Table, Usage, Val, walk_deep};

/// Two uses of one scalar that are certain to happen, and that nothing orders.
#[derive(Clone, Debug, PartialEq)]
pub struct Conflict {
    pub race: Race,
    /// The index in the array.
    pub element: Vec<u64>,
    /// Who makes each use: an index of the launch or of a nested range, or the rank of a team or a thread.
    pub rivals: [Vec<i128>; 2],
}

/// The arrays in which some launch of a kernel might have a conflict. Most kernels have none.
pub struct Suspects {
    arrays: Table<ArrayId, bool>,
    usages: Table<AccessId, Vec<Usage>>,
}

impl Suspects {
    pub fn of(kernel: &Kernel) -> Option<Suspects> {
        // Fences may order any two uses.
        if kernel.analysis.has_fences {
            return None;
        }
        // For each array and each axis of the launch, the axes of the array that are always indexed by just that one.
        let rank = kernel.body.parameters.len();
        let mut followers = Table::filled(vec![u32::MAX; rank], kernel.arrays.len());
        for function in [&kernel.body].into_iter().chain(&kernel.output) {
            walk_deep(&function.body, &mut |stmt| {
                if let Stmt::Do(Effect::Locate { access, root, .. }) = stmt {
                    let axes = followers[kernel.accesses[*access].array].iter_mut().zip(&function.parameters);
                    axes.for_each(|(followers, index)| *followers &= positions(root, *index));
                }
            });
        }
        let is_suspect = |array: ArrayId| {
            let treatment = &kernel.analysis.treatments[array];
            let is_distinct =
                |access: AccessId| kernel.accesses[access].array == array && kernel.accesses[access].is_distinct;
            let has_plain_use = treatment.loads || treatment.stores || kernel.accesses.ids().any(is_distinct);
            kernel.arrays[array].written && has_plain_use && (kernel.is_team || followers[array].contains(&0))
        };
        let arrays: Table<_, _> = kernel.arrays.ids().map(is_suspect).collect();
        arrays.iter().any(|&is_suspect| is_suspect).then(|| Suspects { arrays, usages: dependence::usages(kernel) })
    }

    pub fn arrays(&self) -> impl Iterator<Item = ArrayId> {
        self.arrays.ids().filter(|&array| self.arrays[array])
    }

    /// The result depends only on the domain's indices, its team size and the kernel's `proof_words`.
    pub fn find_conflict(&self, kernel: &Kernel, words: &[u64], domain: &Domain) -> Option<Conflict> {
        if !kernel.is_team && dependence::are_independent(kernel, &self.usages, words, domain) {
            return None;
        }
        self.search(kernel, words, domain)
    }

    pub(super) fn search(&self, kernel: &Kernel, words: &[u64], domain: &Domain) -> Option<Conflict> {
        search::find(run::Runner::new(kernel, words, domain, self))
    }
}

/// A bit for each position of `wanted` among the values.
fn positions(values: &[Val], wanted: Val) -> u32 {
    values.iter().enumerate().map(|(position, &value)| u32::from(value == wanted) << position).sum()
}
