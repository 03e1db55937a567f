//! Differentiation: makes the kernels that carry derivatives through one launch, in either direction.
//!
//! ```text
//! Kernel --stage, structure--> tree --activity--> --forward or reverse--> --gather--> --prune, emit--> Kernel
//! ```
//!
//! The results are ordinary kernels, which every device proves, vectorises and checks as any other. What would make one
//! wrong is a [`Refusal`], and only if the result depends on it.

mod activity;
mod copy;
mod effects;
mod emit;
mod forward;
mod gather;
mod prune;
mod reverse;
mod rules;
mod saving;
mod stage;
mod structure;
mod sweep;
mod teams;
mod tree;

pub use gather::LARGEST_GATHER;
pub use stage::{SLOT, Stage};
pub use sweep::{Subject, addition};
pub use tree::Role;

use crate::ir::{ArrayId, Kernel, Scalar};
#[cfg(doc)]
use crate::lower::Refusal;

/// An array that a stage uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operand {
    Array(ArrayId),
    /// A captured number, by its word, in an array of rank 0.
    Number(usize, Scalar),
    /// These four are explained by [`Stage`].
    Total,
    Level,
    Prefixes,
    Target,
    /// A row for each thread, of [`SLOT`] bytes for each value that it saves.
    Stack,
    /// For each thread, how many values that is.
    Depths,
}

/// What a stage does with its operands, whatever varies.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// Those that it loads from.
    pub loads: Vec<Operand>,
    pub writes: Vec<Operand>,
    /// Those whose old values a derivative may need.
    pub needs: Vec<Operand>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    /// The stage itself, again. It works in place, and not on [`Role::Values`] of what it writes.
    Replay,
    /// Turns the tangents before the stage into those after it.
    Forward,
    /// Turns the adjoints after the stage into those before it.
    Reverse,
}

/// All that selects the kernels for a stage.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Wish {
    pub mode: Mode,
    /// The operands that vary before the stage.
    pub varied: Vec<Operand>,
    /// The written operands whose values, tangents or adjoints matter after it.
    pub wanted: Vec<Operand>,
    /// The arrays of which several indices may store one element.
    pub shared: Vec<Operand>,
    /// The arrays whose adjoints may be gathered, in groups of one shape.
    pub gathered: Vec<Vec<ArrayId>>,
    /// Those of them whose shadows are all zero, and have no memory yet.
    pub blank: Vec<ArrayId>,
}

impl Wish {
    pub fn new(mode: Mode, varied: Vec<Operand>, wanted: Vec<Operand>) -> Wish {
        Wish { mode, varied, wanted, shared: Vec::new(), gathered: Vec::new(), blank: Vec::new() }
    }
}

/// One launch.
pub struct Pass<K = Kernel> {
    pub kernel: K,
    pub views: Vec<View>,
    pub indices: Indices,
}

/// A view that the host must put among the words.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub operand: Operand,
    pub role: Role,
    pub first_word: usize,
    pub is_written: bool,
    /// Whether the kernel stores every byte, and reads none.
    pub is_overwritten: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Indices {
    /// Those of the stage.
    Own,
    /// The same. It fills [`Operand::Depths`] for the next pass.
    Measuring,
    /// Those of these axes of an array.
    Elements(ArrayId, Vec<usize>),
}

/// The words that follow those of the source, and describe the stage's indices.
pub mod word {
    use crate::ir::{ArrayId, Domain, Kernel, MAX_RANK, Scalar, Val};
    use crate::source::view_words;

    const PART_START: usize = 2 * MAX_RANK;
    const LEVEL_LEN: usize = PART_START + 1;

    pub(super) fn lower(source: &Kernel, axis: usize) -> Val {
        Val::word(Scalar::U64, source.words + axis)
    }

    pub(super) fn extent(source: &Kernel, axis: usize) -> Val {
        Val::word(Scalar::U64, source.words + MAX_RANK + axis)
    }

    /// The first index on the first axis, or the first team, of the part that is launched.
    pub(super) fn part_start(source: &Kernel) -> Val {
        Val::word(Scalar::U64, source.words + PART_START)
    }

    pub(super) fn level_len(source: &Kernel) -> Val {
        Val::word(Scalar::U64, source.words + LEVEL_LEN)
    }

    /// An extent of one of the source's views.
    pub(super) fn of_view(source: &Kernel, array: ArrayId, axis: usize) -> Val {
        Val::word(Scalar::U64, source.first_word(array) + view_words::extent(axis))
    }

    pub(super) fn first_view(source: &Kernel) -> usize {
        source.words + LEVEL_LEN + 1
    }

    /// Appends them all.
    pub fn append(words: &mut Vec<u64>, whole: &Domain, part_start: u64, level_len: u64) {
        words.extend(whole.lower.into_iter().chain(whole.extents).chain([part_start, level_len]));
    }
}
