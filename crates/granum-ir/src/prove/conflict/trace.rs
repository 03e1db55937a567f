//! What a run without data has seen, which the search compares.

use crate::ir::{AccessId, BinaryOp, Level, MAX_RANK, Register, SiteId, Usage};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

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
    /// Whether a write may put back what it has read there, as `x[i] = x[i].min(y)` does.
    pub may_keep: bool,
    /// Stands for the trips of the enclosing loops, so that the runs of two indices can be compared.
    pub trips: u64,
    /// The barriers before it, if their number is known.
    pub barriers: Option<usize>,
    /// The enclosing ranges that threads share, and that lanes share.
    pub items: [Option<Item>; 2],
}

/// What is known of a value.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum Identity {
    Bits(u64),
    /// A hash of the data and the operations that it is computed from. It ignores their order, so that `x[i] * x[j]` and
    /// `x[j] * x[i]` are not taken to differ.
    Term(u64),
}

impl Identity {
    pub fn term(operation: impl Hash, operands: impl IntoIterator<Item = Identity>) -> Identity {
        let hasher = BuildHasherDefault::<DefaultHasher>::new();
        let hashes = operands.into_iter().map(|operand| match operand {
            Identity::Bits(bits) => hasher.hash_one(bits),
            Identity::Term(hash) => hash,
        });
        Identity::Term(hashes.fold(hasher.hash_one(operation), u64::wrapping_add))
    }
}

/// One of known integers, outside any loop.
#[derive(Clone, Copy)]
pub(super) struct Comparison {
    pub register: Register,
    /// Of its two sides.
    pub difference: i128,
    /// The nearest difference that gives the other result.
    pub turning_point: i128,
}

impl Comparison {
    pub fn new(register: Register, op: BinaryOp, difference: i128) -> Option<Comparison> {
        let turning_point = match op {
            BinaryOp::Eq | BinaryOp::Ne => (difference == 0).into(),
            BinaryOp::Lt => -i128::from(difference >= 0),
            BinaryOp::Le => (difference <= 0).into(),
            _ => return None,
        };
        Some(Comparison { register, difference, turning_point })
    }
}

#[derive(Default)]
pub(super) struct Trace {
    pub uses: Vec<Use>,
    pub comparisons: Vec<Comparison>,
    /// The comparison that decided the last branch.
    pub last_branch: Option<Comparison>,
}
