//! A kernel as a GPU runs it: blocks of threads, raw memory, and nothing that can fail.

use super::{AtomicOp, Body, Local, LocalId, Location, Register, Source, Stmt, Table, Val, Watch, walk};
use std::collections::{BTreeMap, HashSet};

pub struct Program {
    pub body: Body<Instruction>,
    pub parameters: Vec<Parameter>,
    /// How many words of a launch are the kernel's own.
    pub kernel_words: usize,
    pub registers: usize,
    /// The counters of loops that a compiler should not unroll: that would double its time, and gain nothing.
    pub rolled: Vec<Val>,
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
    /// Relaxed. Compare-exchange takes unsigned integers of every size; the others take 32 and 64 bits, and of those
    /// only `Add` takes floats, if the target says so.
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
    /// Makes this thread's earlier stores visible to the device before its later ones.
    Fence,
    /// Only a target that watches for races has this.
    Watch(Box<Watch>),
}

impl Instruction {
    pub fn result(&self) -> Option<Val> {
        match *self {
            Instruction::Load { to, .. } | Instruction::Shuffle { to, .. } | Instruction::Atomic { old: to, .. } => {
                Some(to)
            }
            Instruction::Vote { any, .. } | Instruction::GroupVote { any, .. } => Some(any),
            _ => None,
        }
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
            _ => None,
        }
    }

    fn operands(&self) -> Vec<Val> {
        let mut operands = match *self {
            Instruction::Atomic { op: AtomicOp::CompareExchange(expected), value, .. } => vec![expected, value],
            Instruction::Store { value, .. } | Instruction::Atomic { value, .. } => vec![value],
            Instruction::Vote { condition, .. } | Instruction::GroupVote { condition, .. } => vec![condition],
            Instruction::Shuffle { value, from, .. } => vec![value, from],
            Instruction::Watch(ref watch) => watch.operands(),
            _ => Vec::new(),
        };
        operands.extend(self.address().map(|address| address.offset));
        operands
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

    /// Removes what cannot affect memory, and lists the words that remain. `role` classifies an address.
    pub(crate) fn tidy(&mut self, role: impl Fn(usize) -> Role) {
        while self.remove_unused() {}
        let parameter =
            |(word, is_address)| Parameter { word, role: if is_address { role(word) } else { Role::Value } };
        self.parameters = self.words().into_iter().map(parameter).collect();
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

    /// Returns whether it removed anything.
    fn remove_unused(&mut self) -> bool {
        let mut uses = Uses { registers: Table::filled(0, self.registers), ..Uses::default() };
        walk(&self.body, &mut |stmt| {
            operands(stmt).into_iter().filter_map(Val::register).for_each(|register| uses.registers[register] += 1);
            match stmt {
                Stmt::Let(_, super::Expr::Get(local, _)) => _ = uses.locals.insert(local.id),
                Stmt::Break(label) => _ = uses.labels.insert(label.0),
                _ => {}
            }
        });
        uses.sweep(&mut self.body);
        self.locals.retain(|local| uses.locals.contains(&local.id));
        uses.removed
    }
}

#[derive(Default)]
struct Uses {
    registers: Table<Register, u32>,
    locals: HashSet<LocalId>,
    labels: HashSet<usize>,
    removed: bool,
}

impl Uses {
    /// Goes backwards, so that a whole chain of unused values falls in one sweep.
    fn sweep(&mut self, body: &mut Body<Instruction>) {
        for mut stmt in std::mem::take(body).into_iter().rev() {
            stmt.bodies_mut().for_each(|inner| self.sweep(inner));
            let is_unused = |value: Val| value.register().is_some_and(|register| self.registers[register] == 0);
            let unused = match &stmt {
                Stmt::Let(to, _) | Stmt::Do(Instruction::Load { to, .. } | Instruction::Shuffle { to, .. }) => {
                    is_unused(*to)
                }
                Stmt::Do(Instruction::Watch(watch)) => watch.loaded.is_some_and(is_unused),
                Stmt::Set(local, ..) => !self.locals.contains(&local.id),
                Stmt::If(..) | Stmt::For(..) => stmt.bodies().all(Vec::is_empty),
                _ => false,
            };
            match stmt {
                _ if unused => {
                    operands(&stmt).into_iter().filter_map(Val::register).for_each(|used| self.registers[used] -= 1);
                    self.removed = true;
                }
                Stmt::Block(label, inner) if !self.labels.contains(&label.0) => body.extend(inner.into_iter().rev()),
                _ => body.push(stmt),
            }
        }
        body.reverse();
    }
}
