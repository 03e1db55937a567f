//! A kernel as a GPU runs it: blocks of threads, raw memory, and nothing that can fail.

use super::{
    ArrayId, AtomicOp, BinaryOp, Body, Fence, Local, Location, Register, SiteId, Source, Stmt, Strand, Table, Val,
    Watch, walk,
};
use std::collections::BTreeMap;

pub struct Program {
    pub body: Body<Instruction>,
    pub parameters: Vec<Parameter>,
    /// How many words of a launch are the kernel's own.
    pub kernel_words: usize,
    pub registers: usize,
    /// The counters of loops that a compiler should not unroll: that would double its time, and gain nothing.
    pub rolled: Vec<Val>,
    /// Those of loops that it should unroll completely, however long they are.
    pub unrolled: Vec<Val>,
    /// The results of comparisons `<` that it should not be able to foresee.
    pub hidden: Vec<Val>,
    pub locals: Vec<Local>,
    /// Threads in a block.
    pub threads: usize,
    pub warp: usize,
    /// How many blocks a processor needs registers for. With zero the compiler aims at as many as it can.
    pub least_blocks: usize,
    pub fast_math: bool,
    /// If a profiler is to show it.
    pub origin: Option<Origin>,
}

/// Where a program comes from.
pub struct Origin {
    pub label: String,
    pub start: Location,
    /// For each register, the line that it was made for.
    pub locations: Table<Register, Option<Location>>,
}

/// A word of the launch that the program reads.
#[derive(Clone, Copy)]
pub struct Parameter {
    pub word: usize,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Value,
    /// The address of memory that nothing writes during the launch.
    ReadOnly,
    /// The address of memory that no other parameter reaches, and that threads do not use to communicate.
    Exclusive,
    Shared,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Base {
    /// Device memory, whose address is this word.
    Word(usize),
    /// The block's memory on the chip.
    Chip,
}

#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub base: Base,
    /// In bytes.
    pub offset: Val,
}

/// A *group* of width `w` is `w` consecutive threads from a multiple of `w`, or as many of them as the block has. It
/// lies within a warp, and all its threads execute the same group instruction together.
#[derive(Clone, Debug)]
pub enum Instruction {
    /// A volatile load happens exactly once, and sees what other blocks have published.
    Load {
        to: Val,
        from: Address,
        volatile: bool,
    },
    Store {
        to: Address,
        value: Val,
    },
    /// Neighbouring scalars of one size, 4 or 8 bytes. Together they take 8 or 16, and are aligned to that. Only the
    /// last passes know these two.
    WideLoad {
        to: Vec<Val>,
        from: Address,
    },
    WideStore {
        to: Address,
        values: Vec<Val>,
    },
    /// Relaxed. In a legal program, compare-exchange takes unsigned integers of every size; the others take 32 and 64
    /// bits, and of those only `Add` takes floats, if the target says so.
    Atomic {
        old: Val,
        op: AtomicOp,
        at: Address,
        value: Val,
    },
    /// A barrier for the block, which also finds whether any thread's condition holds.
    Vote {
        any: Val,
        condition: Val,
    },
    Barrier,
    /// Orders the memory accesses of a group.
    GroupBarrier {
        width: usize,
    },
    GroupVote {
        any: Val,
        condition: Val,
        width: usize,
    },
    /// Reads `value` from the thread at position `from` of the group. It is arbitrary if there is no such thread.
    Shuffle {
        to: Val,
        value: Val,
        from: Val,
        width: usize,
    },
    /// Prepares an atomic. Among neighbouring threads of a warp that happen to be here together with the same address,
    /// the first gets the join of their values, and the others what is [neutral](BinaryOp::neutral).
    Combine {
        to: Val,
        op: BinaryOp,
        at: Address,
        value: Val,
    },
    /// Makes this thread's earlier stores visible to the device before its later ones.
    Fence,
    /// Only a target that watches for races has this.
    Watch(Box<Watch>),
    /// Likewise. It tells the race detector of a fence in the kernel.
    WatchFence(Fence, Box<Strand<Val>>),
    Pseudo(Box<Pseudo>),
}

/// An instruction that no GPU has. A pass of legalising expands each, so a legal program has none.
#[derive(Clone, Debug)]
pub enum Pseudo {
    /// How many elements into a view an index lies, which is in bounds.
    Offset {
        to: Val,
        /// The first word of the view.
        view: usize,
        /// An axis whose stride is known to be 1.
        unit_axis: Option<usize>,
        index: Vec<Val>,
    },
    /// Joins a value atomically into a scalar of a `Scatter`.
    Scatter {
        op: BinaryOp,
        array: ArrayId,
        at: Address,
        value: Val,
    },
    /// The same for an accumulation, whose `f32` rounds as it does in Rust.
    Accumulate {
        op: BinaryOp,
        at: Address,
        value: Val,
    },
    /// Parts the code of two indices of a launch.
    NextIndex,
    /// Records a fault. The thread goes on.
    Fault {
        site: SiteId,
        location: Location,
        words: Vec<Val>,
    },
    Print {
        site: SiteId,
        location: Location,
        words: Vec<Val>,
    },
}

impl Instruction {
    /// That of an instruction which has just one.
    pub fn result(&self) -> Option<Val> {
        match *self {
            Instruction::Load { to, .. } | Instruction::Shuffle { to, .. } | Instruction::Atomic { old: to, .. } => {
                Some(to)
            }
            Instruction::Vote { any, .. } | Instruction::GroupVote { any, .. } => Some(any),
            Instruction::Combine { to, .. } => Some(to),
            _ if let Some(&Pseudo::Offset { to, .. }) = self.pseudo() => Some(to),
            _ => None,
        }
    }

    pub fn results(&self) -> Vec<Val> {
        if let Instruction::WideLoad { to, .. } = self { to.clone() } else { self.result().into_iter().collect() }
    }

    /// The same instruction, assigning another register.
    pub(crate) fn with_result(mut self, result: Val) -> Instruction {
        let to = match &mut self {
            Instruction::Load { to, .. } | Instruction::Shuffle { to, .. } | Instruction::Atomic { old: to, .. } => {
                Some(to)
            }
            Instruction::Vote { any, .. } | Instruction::GroupVote { any, .. } => Some(any),
            Instruction::Combine { to, .. } => Some(to),
            Instruction::Pseudo(pseudo) => match &mut **pseudo {
                Pseudo::Offset { to, .. } => Some(to),
                _ => None,
            },
            _ => None,
        };
        *to.expect("the instruction has a result") = result;
        self
    }

    pub fn pseudo(&self) -> Option<&Pseudo> {
        if let Instruction::Pseudo(pseudo) = self { Some(pseudo) } else { None }
    }

    /// Whether the thread waits for others.
    pub fn is_collective(&self) -> bool {
        use Instruction::*;
        matches!(self, Vote { .. } | Barrier | GroupBarrier { .. } | GroupVote { .. } | Shuffle { .. })
    }

    pub fn address(&self) -> Option<Address> {
        match *self {
            Instruction::Load { from: at, .. } | Instruction::Store { to: at, .. } | Instruction::Atomic { at, .. } => {
                Some(at)
            }
            Instruction::Combine { at, .. }
            | Instruction::WideLoad { from: at, .. }
            | Instruction::WideStore { to: at, .. } => Some(at),
            _ if let Some(&(Pseudo::Scatter { at, .. } | Pseudo::Accumulate { at, .. })) = self.pseudo() => Some(at),
            _ => None,
        }
    }

    pub(super) fn operands(&self) -> Vec<Val> {
        let mut operands = match *self {
            Instruction::Atomic { op: AtomicOp::CompareExchange(expected), value, .. } => vec![expected, value],
            Instruction::Store { value, .. }
            | Instruction::Atomic { value, .. }
            | Instruction::Combine { value, .. } => vec![value],
            Instruction::Vote { condition, .. } | Instruction::GroupVote { condition, .. } => vec![condition],
            Instruction::Shuffle { value, from, .. } => vec![value, from],
            Instruction::WideStore { ref values, .. } => values.clone(),
            Instruction::Watch(ref watch) => watch.operands(),
            Instruction::WatchFence(_, ref strand) => {
                strand.iter().flat_map(|fork| [fork.split, fork.branch]).collect()
            }
            Instruction::Pseudo(ref pseudo) => match &**pseudo {
                Pseudo::Offset { index: values, .. }
                | Pseudo::Fault { words: values, .. }
                | Pseudo::Print { words: values, .. } => values.clone(),
                Pseudo::Scatter { value, .. } | Pseudo::Accumulate { value, .. } => vec![*value],
                Pseudo::NextIndex => Vec::new(),
            },
            _ => Vec::new(),
        };
        operands.extend(self.address().map(|address| address.offset));
        operands
    }

    /// Replaces each operand.
    pub(crate) fn map_operands(&mut self, map: impl Fn(Val) -> Val) {
        let operands = match self {
            Instruction::Load { from, .. } | Instruction::WideLoad { from, .. } => vec![&mut from.offset],
            Instruction::WideStore { to, values } => values.iter_mut().chain([&mut to.offset]).collect(),
            Instruction::Atomic { op: AtomicOp::CompareExchange(expected), at, value, .. } => {
                vec![expected, &mut at.offset, value]
            }
            Instruction::Store { to: at, value }
            | Instruction::Atomic { at, value, .. }
            | Instruction::Combine { at, value, .. } => vec![&mut at.offset, value],
            Instruction::Vote { condition, .. } | Instruction::GroupVote { condition, .. } => vec![condition],
            Instruction::Shuffle { value, from, .. } => vec![value, from],
            Instruction::Barrier | Instruction::GroupBarrier { .. } | Instruction::Fence => Vec::new(),
            Instruction::Watch(watch) => watch.values_mut().collect(),
            Instruction::WatchFence(_, strand) => {
                strand.iter_mut().flat_map(|fork| [&mut fork.split, &mut fork.branch]).collect()
            }
            Instruction::Pseudo(pseudo) => match &mut **pseudo {
                Pseudo::Offset { index: values, .. }
                | Pseudo::Fault { words: values, .. }
                | Pseudo::Print { words: values, .. } => values.iter_mut().collect(),
                Pseudo::Scatter { at, value, .. } | Pseudo::Accumulate { at, value, .. } => vec![&mut at.offset, value],
                Pseudo::NextIndex => Vec::new(),
            },
        };
        operands.into_iter().for_each(|operand| *operand = map(*operand));
    }
}

pub(crate) fn operands(stmt: &Stmt<Instruction>) -> Vec<Val> {
    match stmt {
        Stmt::Let(_, expr) => expr.operands(),
        Stmt::Set(_, at, value) => vec![*at, *value],
        Stmt::If(value, ..) | Stmt::For(_, value, _) => vec![*value],
        Stmt::Do(instruction) => instruction.operands(),
        Stmt::Loop(_) | Stmt::Block(..) | Stmt::Break(_) => Vec::new(),
    }
}

impl Program {
    /// What the variables of one thread take.
    pub fn local_bytes(&self) -> usize {
        self.locals.iter().map(|local| local.len * local.ty.bytes()).sum()
    }

    /// Whether the program has this word of the launch among its parameters.
    pub fn reads(&self, word: usize) -> bool {
        self.parameters.iter().any(|parameter| parameter.word == word)
    }

    /// Whether the threads of a block wait for each other.
    pub fn has_barriers(&self) -> bool {
        self.has(|instruction| matches!(instruction, Instruction::Barrier | Instruction::Vote { .. }))
    }

    pub(crate) fn has(&self, is_wanted: impl Fn(&Instruction) -> bool) -> bool {
        let mut found = false;
        walk(&self.body, &mut |stmt| found |= matches!(stmt, Stmt::Do(instruction) if is_wanted(instruction)));
        found
    }

    /// The words that the statements read, each with whether it is an address.
    pub(crate) fn words(&self) -> BTreeMap<usize, bool> {
        let mut words = BTreeMap::new();
        walk(&self.body, &mut |stmt| {
            for operand in operands(stmt) {
                if let Source::Word(word) = operand.source {
                    words.insert(word, false);
                }
            }
            if let Stmt::Do(instruction) = stmt
                && let Some(Address { base: Base::Word(word), .. }) = instruction.address()
            {
                words.insert(word, true);
            }
        });
        words
    }
}
