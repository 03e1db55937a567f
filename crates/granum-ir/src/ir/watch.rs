//! What a program tells the race detector, and what that tells the host.

use super::{AccessId, ArrayId, Val};

/// The ways in which work is split, outermost first. Each split has *branches* that may run at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Split {
    /// The indices of a launch, or its teams.
    Owners,
    /// The threads of a team, from one barrier to the next.
    Threads,
    /// The indices of a range that threads share.
    Items,
    /// The indices of a range that lanes share.
    Lanes,
}

impl Split {
    pub const ALL: [Split; 4] = [Split::Owners, Split::Threads, Split::Items, Split::Lanes];
}

/// A place within one kind of split.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fork<T> {
    /// Tells apart the splits that follow each other in one branch of the enclosing split.
    pub split: T,
    pub branch: T,
}

/// Work that runs in sequence on every device: a fork for each [`Split`], which is zero where there is none.
pub type Strand<T> = [Fork<T>; Split::ALL.len()];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Usage {
    Read,
    Write,
    Atomic,
}

/// One use of a scalar in an array that the kernel writes.
#[derive(Clone, Debug)]
pub struct Watch {
    pub access: AccessId,
    pub usage: Usage,
    pub array: ArrayId,
    /// Whether each team has the array to itself.
    pub is_scratch: bool,
    /// Numbers the scalars of the array, almost densely.
    pub scalar: Val,
    /// The element, for the report.
    pub index: Vec<Val>,
    pub strand: Strand<Val>,
    /// What a read gave. A read whose value is not used goes unwatched: borrowing an element loads all its fields.
    pub loaded: Option<Val>,
    /// Whether a write stores what the scalar holds already. Many may store one value. In a kernel with fences an
    /// atomic has this too, unless it stands for an accumulation.
    pub repeats: Option<Val>,
}

impl Watch {
    pub(super) fn operands(&self) -> Vec<Val> {
        let forks = self.strand.iter().flat_map(|fork| [fork.split, fork.branch]);
        forks.chain(self.index.iter().copied()).chain([self.scalar]).chain(self.repeats).collect()
    }

    /// The operands, and the value that was loaded.
    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut Val> {
        let forks = self.strand.iter_mut().flat_map(|fork| [&mut fork.split, &mut fork.branch]);
        forks.chain(&mut self.index).chain([&mut self.scalar]).chain(&mut self.loaded).chain(&mut self.repeats)
    }
}

/// Two uses of one scalar that nothing orders.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Race {
    pub between: Split,
    /// The access and the usage of each, in the order in which they ran.
    pub uses: [(AccessId, Usage); 2],
}

impl Race {
    pub const WORDS: usize = 5;

    pub fn encode(self) -> [u64; Race::WORDS] {
        let [first, second] = self.uses;
        [self.between as u64, first.0.index() as u64, first.1 as u64, second.0.index() as u64, second.1 as u64]
    }

    pub fn decode(words: &[u64]) -> Race {
        let used = |at: usize| {
            (AccessId::new(words[at] as usize), [Usage::Read, Usage::Write, Usage::Atomic][words[at + 1] as usize])
        };
        Race { between: Split::ALL[words[0] as usize], uses: [used(1), used(3)] }
    }
}
