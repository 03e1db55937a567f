//! What a run without data has seen, which the search compares.

use crate::ir::{AccessId, Level, MAX_RANK, Register, SiteId, Usage};

/// How far an index is from the first on each axis. For teams it is the rank of the team, then that of the thread.
pub(super) type Point = [u64; MAX_RANK];
pub(super) type Element = [u64; MAX_RANK];

/// One index of one execution of a nested range.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Item {
    pub level: Level,
    /// The range's site, and how many had begun before it.
    pub range: (SiteId, usize),
    pub rank: usize,
    pub index: [i128; MAX_RANK],
}

#[derive(Clone)]
pub(super) struct Use {
    pub access: AccessId,
    pub usage: Usage,
    pub element: Element,
    pub offset: u64,
    /// What a write stores, unless that is opaque.
    pub value: Option<Identity>,
    /// Stands for the trips of the enclosing loops, so that the runs of two indices can be compared.
    pub trips: u64,
    /// The barriers before it, if their number is known.
    pub barriers: Option<usize>,
    /// The enclosing ranges that threads share, and that lanes share.
    pub items: [Option<Item>; 2],
}

/// Values with equal identities are equal. Others differ, for most data.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum Identity {
    Bits(u64),
    /// A hash of how it is computed from data.
    Term(u64),
}

#[derive(Default)]
pub(super) struct Trace {
    pub uses: Vec<Use>,
    /// The difference of the two sides of each comparison of known integers, where that is outside any loop.
    pub comparisons: Vec<(Register, i128)>,
}
