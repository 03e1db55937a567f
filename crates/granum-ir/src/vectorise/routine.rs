//! A kernel as one thread of a CPU runs it: loops over a part of a launch, and raw memory.

use crate::ir::{AccessId, AtomicOp, BinaryOp, Body, Expr, Local, LocalId, Location, SiteId, Stmt, Val};
use std::collections::BTreeSet;

/// One function, which takes the launch's words and a [`frame`](super::frame).
pub struct Routine {
    pub body: Body<Op>,
    /// Words from this one on are those of the frame.
    pub kernel_words: usize,
    /// What [`Memory::Constants`] holds.
    pub constants: Vec<u8>,
}

/// Memory that overlaps no other that is written. The number is the word that holds its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Memory {
    /// Nothing writes it during the launch.
    Input(usize),
    /// Other threads may write it, so two loads of one scalar may differ.
    Shared(usize),
    /// No other thread uses it.
    Own(usize),
    /// The launch's words themselves.
    Words,
    Constants,
}

impl Memory {
    pub fn is_written(self) -> bool {
        matches!(self, Memory::Shared(_) | Memory::Own(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Address {
    pub memory: Memory,
    /// In bytes.
    pub offset: Val,
    /// The place in the kernel that this serves, if there is one.
    pub access: Option<AccessId>,
}

#[derive(Clone, Debug)]
pub enum Op {
    /// Loads adjacent scalars of one type.
    Load(Vec<Val>, Address),
    Store(Address, Vec<Val>),
    /// Relaxed, and only within [`Op::EachLane`]. Of floats only `Add` is taken, and neither `Min` nor `Max` at all.
    Atomic {
        old: Val,
        op: AtomicOp,
        at: Address,
        value: Val,
    },
    AtomicLoad(Val, Address),
    /// Applies `Add`, `And`, `Or` or `Xor` for all lanes, of which several may name one scalar. It is not of `bool`.
    Accumulate {
        op: BinaryOp,
        at: Address,
        value: Val,
        /// Whether other threads may update the scalar meanwhile.
        is_atomic: bool,
    },
    /// Orders the accesses before it with those after it.
    Fence,
    /// Zeroes this many bytes.
    Zero(Address, Val),
    /// What rounding owes the sum at an address, to whose `old` value `addend` has been added.
    Residue {
        owed: Val,
        at: Address,
        old: Val,
        addend: Val,
    },
    /// Reports the site and the words of one active lane, and ends the routine.
    Fault(SiteId, Vec<Val>),
    Print(SiteId, Vec<Val>),
    /// Ends the routine if another thread has had a fault.
    Poll,
    /// Does nothing. It begins an arm that is hardly ever taken.
    Rare,
    Parallel(Box<Parallel>),
    /// Runs the statements for one active lane after another. No jump leaves them.
    EachLane(Body<Op>),
}

/// A loop whose trips may run at the same time. For a [`Purpose::Loop`] that is sure only once it has lanes.
#[derive(Clone, Debug)]
pub struct Parallel {
    /// Runs from `start` up to `end`, which is not less. All three are `u64`.
    pub counter: Val,
    pub start: Val,
    pub end: Val,
    pub body: Body<Op>,
    pub purpose: Purpose,
    /// If it is a reduction, the number of its partial results: a power of two. Trip `k` updates the one at `k` modulo
    /// this, so a vector may have no more lanes, and begins at a multiple of its length.
    pub partials: Option<usize>,
    /// Memory in which no two trips reach one element, by the prover's word.
    pub disjoint: Vec<Memory>,
    /// How many trips run at once. With 1 they run in order, as they do until the lanes have been chosen.
    pub lanes: usize,
    /// The locals that each trip has for itself, in order. They too are found when the lanes are chosen.
    pub private: Vec<LocalId>,
    /// Whether the loop runs so seldom that it needs no separate code for whole vectors.
    pub is_cold: bool,
}

/// What a parallel loop counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    /// This axis of the launch's range.
    Axis(usize),
    /// The range at this line.
    Nested(Location),
    /// The plain `for` at this line.
    Loop(Location),
    Teams,
    Threads,
    /// Something that the kernel does not spell out.
    Upkeep,
}

impl Parallel {
    pub fn new(counter: Val, start: Val, end: Val, body: Body<Op>, purpose: Purpose) -> Parallel {
        Parallel {
            counter,
            start,
            end,
            body,
            purpose,
            partials: None,
            disjoint: Vec::new(),
            lanes: 1,
            private: Vec::new(),
            is_cold: false,
        }
    }

    /// The number of trips, if it is a constant.
    pub fn trips(&self) -> Option<u64> {
        Some(self.end.constant()? - self.start.constant()?)
    }
}

impl Op {
    pub fn outputs(&self) -> &[Val] {
        match self {
            Op::Load(values, _) => values,
            Op::Parallel(parallel) => std::slice::from_ref(&parallel.counter),
            Op::Atomic { old: value, .. } | Op::AtomicLoad(value, _) | Op::Residue { owed: value, .. } => {
                std::slice::from_ref(value)
            }
            _ => &[],
        }
    }

    pub fn address(&self) -> Option<Address> {
        match *self {
            Op::Load(_, at) | Op::Store(at, _) | Op::AtomicLoad(_, at) | Op::Zero(at, _) => Some(at),
            Op::Atomic { at, .. } | Op::Accumulate { at, .. } | Op::Residue { at, .. } => Some(at),
            _ => None,
        }
    }
}

impl Stmt<Op> {
    /// The statement lists directly inside this one, those of its operation included.
    pub fn inner(&self) -> impl Iterator<Item = &Body<Op>> {
        let own = match self {
            Stmt::Do(Op::Parallel(parallel)) => Some(&parallel.body),
            Stmt::Do(Op::EachLane(body)) => Some(body),
            _ => None,
        };
        self.bodies().chain(own)
    }

    pub fn inner_mut(&mut self) -> Vec<&mut Body<Op>> {
        match self {
            Stmt::Do(Op::Parallel(parallel)) => vec![&mut parallel.body],
            Stmt::Do(Op::EachLane(body)) => vec![body],
            _ => self.bodies_mut().collect(),
        }
    }

    /// What the statement itself reads.
    pub fn inputs(&self) -> Vec<Val> {
        let op = match self {
            Stmt::Let(_, expr) => return expr.operands(),
            Stmt::Set(_, at, value) => return vec![*at, *value],
            Stmt::If(value, ..) | Stmt::For(_, value, _) => return vec![*value],
            Stmt::Loop(_) | Stmt::Block(..) | Stmt::Break(_) => return Vec::new(),
            Stmt::Do(op) => op,
        };
        let mut inputs = match *op {
            Op::Store(_, ref values) | Op::Fault(_, ref values) | Op::Print(_, ref values) => values.clone(),
            Op::Atomic { op: AtomicOp::CompareExchange(expected), value, .. } => vec![expected, value],
            Op::Atomic { value, .. } | Op::Accumulate { value, .. } | Op::Zero(_, value) => vec![value],
            Op::Residue { old, addend, .. } => vec![old, addend],
            Op::Parallel(ref parallel) => vec![parallel.start, parallel.end],
            Op::Load(..) | Op::AtomicLoad(..) | Op::Fence | Op::Poll | Op::Rare | Op::EachLane(_) => Vec::new(),
        };
        inputs.extend(op.address().map(|address| address.offset));
        inputs
    }

    /// Replaces each of the [`inputs`](Self::inputs).
    pub fn replace_inputs(&mut self, new: &impl Fn(Val) -> Val) {
        let replace = |value: &mut Val| *value = new(*value);
        match self {
            Stmt::Let(_, expr) => *expr = expr.map(new, |local| local),
            Stmt::Set(_, at, value) => [at, value].into_iter().for_each(replace),
            Stmt::If(value, ..) | Stmt::For(_, value, _) => replace(value),
            Stmt::Do(Op::Load(_, at) | Op::AtomicLoad(_, at)) => replace(&mut at.offset),
            Stmt::Do(Op::Store(at, values)) => values.iter_mut().chain([&mut at.offset]).for_each(replace),
            Stmt::Do(Op::Atomic { op, at, value, .. }) => {
                if let AtomicOp::CompareExchange(expected) = op {
                    replace(expected);
                }
                [&mut at.offset, value].into_iter().for_each(replace);
            }
            Stmt::Do(Op::Zero(at, value) | Op::Accumulate { at, value, .. }) => {
                [&mut at.offset, value].into_iter().for_each(replace)
            }
            Stmt::Do(Op::Residue { at, old, addend, .. }) => {
                [&mut at.offset, old, addend].into_iter().for_each(replace)
            }
            Stmt::Do(Op::Fault(_, words) | Op::Print(_, words)) => words.iter_mut().for_each(replace),
            Stmt::Do(Op::Parallel(parallel)) => [&mut parallel.start, &mut parallel.end].into_iter().for_each(replace),
            Stmt::Do(Op::Fence | Op::Poll | Op::Rare | Op::EachLane(_))
            | Stmt::Loop(_)
            | Stmt::Block(..)
            | Stmt::Break(_) => {}
        }
    }

    /// The registers that the statement assigns, for the statements that follow it or, in a loop, for those inside.
    pub fn outputs(&self) -> &[Val] {
        match self {
            Stmt::Let(value, _) | Stmt::For(value, ..) => std::slice::from_ref(value),
            Stmt::Do(op) => op.outputs(),
            _ => &[],
        }
    }

    pub fn outputs_mut(&mut self) -> &mut [Val] {
        match self {
            Stmt::Do(Op::Load(values, _)) => values,
            Stmt::Do(Op::Parallel(parallel)) => std::slice::from_mut(&mut parallel.counter),
            Stmt::Let(value, _)
            | Stmt::For(value, ..)
            | Stmt::Do(Op::Atomic { old: value, .. } | Op::AtomicLoad(value, _) | Op::Residue { owed: value, .. }) => {
                std::slice::from_mut(value)
            }
            _ => &mut [],
        }
    }

    /// The local that the statement reads or assigns, and the position in it.
    pub fn slot(&self) -> Option<(Local, Val)> {
        match *self {
            Stmt::Let(_, Expr::Get(local, at)) | Stmt::Set(local, at, _) => Some((local, at)),
            _ => None,
        }
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, Stmt::Loop(_) | Stmt::For(..) | Stmt::Do(Op::Parallel(_)))
    }
}

/// Visits every statement in order, those of operations included.
pub fn visit<'a>(body: &'a [Stmt<Op>], each: &mut impl FnMut(&'a Stmt<Op>)) {
    for stmt in body {
        each(stmt);
        stmt.inner().for_each(|inner| visit(inner, each));
    }
}

/// As [`visit`], but leaves out what runs for one lane at a time.
pub fn visit_lanes<'a>(body: &'a [Stmt<Op>], each: &mut impl FnMut(&'a Stmt<Op>)) {
    for stmt in body.iter().filter(|stmt| !matches!(stmt, Stmt::Do(Op::EachLane(_)))) {
        each(stmt);
        stmt.inner().for_each(|inner| visit_lanes(inner, each));
    }
}

/// The locals that the statements use, in order.
pub fn locals(body: &[Stmt<Op>]) -> BTreeSet<Local> {
    let mut locals = BTreeSet::new();
    visit(body, &mut |stmt| locals.extend(stmt.slot().map(|(local, _)| local)));
    locals
}

/// One more than the number of the last register that the statements assign.
pub fn register_count(body: &[Stmt<Op>]) -> usize {
    let mut count = 0;
    visit(body, &mut |stmt| {
        let registers = stmt.outputs().iter().filter_map(|output| output.register());
        count = registers.map(|register| register.index() + 1).fold(count, usize::max);
    });
    count
}

/// Whether the test holds for any statement, however deep.
pub fn any(body: &[Stmt<Op>], test: &impl Fn(&Stmt<Op>) -> bool) -> bool {
    body.iter().any(|stmt| test(stmt) || stmt.inner().any(|inner| any(inner, test)))
}

/// Whether the statements end in a jump or a fault.
pub fn diverges(body: &[Stmt<Op>]) -> bool {
    matches!(body.last(), Some(Stmt::Break(_) | Stmt::Do(Op::Fault(..))))
}

/// Whether the statements end in a fault and hold no jump, so that no lane comes out of them.
pub fn always_faults(body: &[Stmt<Op>]) -> bool {
    matches!(body.last(), Some(Stmt::Do(Op::Fault(..)))) && !any(body, &|stmt| matches!(stmt, Stmt::Break(_)))
}
