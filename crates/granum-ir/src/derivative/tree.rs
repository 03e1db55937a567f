//! The form in which kernels are differentiated: no jumps, no checks, and no variables but long arrays.
//!
//! A branch or a loop *yields* its values, and a register is visible only in its own region. Every `Let` is defined for
//! any operands. So whatever does not read memory that changes can be computed again, anywhere.

use super::Operand;
use crate::ir::{BinaryOp, Body, Builder, Local, Scalar, Stmt, Val};
use crate::lower::Refusal;

/// Its statements are `Let` and `Do` alone.
pub(super) type Tree = Body<Op>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Owner {
    Operand(Operand),
    Local(Local),
}

/// Which of an array's memories is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// What the array held before the launch. Nothing writes it.
    Values,
    /// What the launch changes. It begins with the same values.
    Working,
    /// The derivatives, which are laid out as the values are.
    Shadow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Memory {
    pub owner: Owner,
    pub role: Role,
}

/// A scalar in memory.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub memory: Memory,
    pub index: Vec<Val>,
    /// In bytes, within the element.
    pub offset: Val,
}

impl Place {
    pub fn of(operand: Operand, role: Role, index: &[Val], offset: usize) -> Place {
        let memory = Memory { owner: Owner::Operand(operand), role };
        Place { memory, index: index.to_vec(), offset: Val::size(offset) }
    }

    pub fn local(local: Local, at: Val) -> Place {
        let memory = Memory { owner: Owner::Local(local), role: Role::Working };
        Place { memory, index: vec![at], offset: Val::size(0) }
    }

    pub fn operands(&self) -> impl Iterator<Item = Val> {
        self.index.iter().copied().chain([self.offset])
    }

    pub fn map(&self, mut value: impl FnMut(Val) -> Val) -> Place {
        Place {
            memory: self.memory,
            index: self.index.iter().map(|&at| value(at)).collect(),
            offset: value(self.offset),
        }
    }

    pub fn shadow(self) -> Place {
        Place { memory: Memory { role: Role::Shadow, ..self.memory }, ..self }
    }

    pub fn may_be(&self, other: &Place) -> bool {
        let differ = |(a, b): (Val, Val)| a.constant().zip(b.constant()).is_some_and(|(a, b)| a != b);
        self.memory == other.memory && !self.operands().zip(other.operands()).any(differ)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Region {
    pub body: Tree,
    pub yields: Vec<Val>,
}

#[derive(Clone, Debug)]
pub(super) struct Branch {
    pub condition: Val,
    /// The first runs if the condition holds.
    pub arms: [Region; 2],
    pub results: Vec<Val>,
}

/// A value that each trip of a loop hands to the next.
#[derive(Clone, Copy, Debug)]
pub(super) struct Carried {
    pub initial: Val,
    /// Its name within the body.
    pub inner: Val,
    /// Its name after the loop.
    pub result: Val,
}

#[derive(Clone, Debug)]
pub(super) struct Repeat {
    pub counter: Val,
    pub count: Option<Val>,
    pub carried: Vec<Carried>,
    /// It yields the next of each carried value.
    pub body: Region,
    /// A value of the body that ends the loop after this trip.
    pub stop: Val,
    /// Receives the number of trips that ran.
    pub trips: Val,
}

/// How the threads of a team exchange one scalar.
#[derive(Clone, Copy, Debug)]
pub(super) enum Pattern {
    /// Only a sum of floats has a derivative.
    Join(BinaryOp),
    Broadcast(Val),
    Shuffle {
        width: usize,
        from: Val,
    },
}

impl Pattern {
    pub fn map(mut self, value: impl FnOnce(Val) -> Val) -> Pattern {
        if let Pattern::Broadcast(from) | Pattern::Shuffle { from, .. } = &mut self {
            *from = value(*from);
        }
        self
    }
}

#[derive(Clone, Debug)]
pub(super) enum Op {
    Load(Val, Place),
    Store(Place, Val),
    /// An accumulation.
    Update(Place, BinaryOp, Val),
    /// Loads a scalar and leaves zero there, atomically.
    Take(Val, Place),
    /// Zeroes scratch or a local.
    Clear(Memory),
    Barrier,
    Exchange(Val, Pattern, Val),
    Branch(Branch),
    Repeat(Repeat),
    /// A value that depends on the operands in a way that can be neither repeated nor differentiated.
    Opaque(Val, Vec<Val>, Refusal),
}

impl Stmt<Op> {
    pub(super) fn regions(&self) -> &[Region] {
        match self {
            Stmt::Do(Op::Branch(branch)) => &branch.arms,
            Stmt::Do(Op::Repeat(repeat)) => std::slice::from_ref(&repeat.body),
            _ => &[],
        }
    }

    pub(super) fn regions_mut(&mut self) -> &mut [Region] {
        match self {
            Stmt::Do(Op::Branch(branch)) => &mut branch.arms,
            Stmt::Do(Op::Repeat(repeat)) => std::slice::from_mut(&mut repeat.body),
            _ => &mut [],
        }
    }

    /// The registers that it assigns for the statements after it.
    pub(super) fn results(&self) -> Vec<Val> {
        match self {
            Stmt::Let(to, _)
            | Stmt::Do(Op::Load(to, _) | Op::Take(to, _) | Op::Exchange(to, ..) | Op::Opaque(to, ..)) => {
                vec![*to]
            }
            Stmt::Do(Op::Branch(branch)) => branch.results.clone(),
            Stmt::Do(Op::Repeat(repeat)) => repeat.carried.iter().map(|one| one.result).chain([repeat.trips]).collect(),
            _ => Vec::new(),
        }
    }

    /// What a statement without regions reads.
    pub(super) fn operands(&self) -> Vec<Val> {
        match self {
            Stmt::Let(_, expr) => expr.operands(),
            Stmt::Do(Op::Load(_, place) | Op::Take(_, place)) => place.operands().collect(),
            Stmt::Do(Op::Store(place, value) | Op::Update(place, _, value)) => {
                place.operands().chain([*value]).collect()
            }
            Stmt::Do(Op::Exchange(_, Pattern::Broadcast(from) | Pattern::Shuffle { from, .. }, value)) => {
                vec![*from, *value]
            }
            Stmt::Do(Op::Exchange(_, _, value)) => vec![*value],
            Stmt::Do(Op::Opaque(_, operands, _)) => operands.clone(),
            _ => Vec::new(),
        }
    }

    /// The memory that the statement itself changes.
    pub(super) fn changed(&self) -> Option<Memory> {
        match self {
            Stmt::Do(Op::Store(place, _) | Op::Update(place, ..) | Op::Take(_, place)) => Some(place.memory),
            Stmt::Do(Op::Clear(memory)) => Some(*memory),
            _ => None,
        }
    }

    /// Whether running it again, later or alone, might give another value.
    pub(super) fn is_fleeting(&self) -> bool {
        match self {
            Stmt::Do(Op::Load(_, place)) => place.memory.role != Role::Values,
            stmt => matches!(stmt, Stmt::Do(Op::Take(..) | Op::Exchange(..))),
        }
    }
}

/// Visits every statement in order.
pub(super) fn visit<'a>(tree: &'a [Stmt<Op>], look: &mut impl FnMut(&'a Stmt<Op>)) {
    for stmt in tree {
        look(stmt);
        stmt.regions().iter().for_each(|region| visit(&region.body, look));
    }
}

/// Visits a statement after those inside it, and so nothing that `change` has made.
pub(super) fn visit_mut(tree: &mut Tree, change: &mut impl FnMut(&mut Stmt<Op>)) {
    for stmt in tree {
        stmt.regions_mut().iter_mut().for_each(|region| visit_mut(&mut region.body, change));
        change(stmt);
    }
}

pub(super) fn any(tree: &[Stmt<Op>], holds: impl Fn(&Stmt<Op>) -> bool) -> bool {
    let mut found = false;
    visit(tree, &mut |stmt| found = found || holds(stmt));
    found
}

impl Builder<Op> {
    pub(super) fn load(&self, ty: Scalar, place: Place) -> Val {
        let to = self.register(ty);
        self.effect(Op::Load(to, place));
        to
    }

    pub(super) fn exchanged(&self, pattern: Pattern, value: Val) -> Val {
        let to = self.register(value.ty);
        self.effect(Op::Exchange(to, pattern, value));
        to
    }

    pub(super) fn opaque(&self, ty: Scalar, operands: Vec<Val>, refusal: Refusal) -> Val {
        let to = self.register(ty);
        self.effect(Op::Opaque(to, operands, refusal));
        to
    }

    pub(super) fn region(&self, build: impl FnOnce() -> Vec<Val>) -> Region {
        let (body, yields) = self.capture(build);
        Region { body, yields }
    }

    /// Gives what the arm that runs yields.
    pub(super) fn either(&self, condition: Val, arms: [Region; 2]) -> Vec<Val> {
        let results: Vec<_> = arms[0].yields.iter().map(|value| self.register(value.ty)).collect();
        self.effect(Op::Branch(Branch { condition, arms, results: results.clone() }));
        results
    }

    /// Gives zeros if the condition fails.
    pub(super) fn only_if(&self, condition: Val, build: impl FnOnce() -> Vec<Val>) -> Vec<Val> {
        let then = self.region(build);
        let otherwise = Region { body: Vec::new(), yields: then.yields.iter().map(|value| value.like(0)).collect() };
        self.either(condition, [then, otherwise])
    }

    pub(super) fn carried(&self, initial: Val) -> Carried {
        Carried { initial, inner: self.register(initial.ty), result: self.register(initial.ty) }
    }

    /// Sets the location of the registers that follow to that of a statement.
    pub(super) fn go_to_line_of(&self, stmt: &Stmt<Op>) {
        if let Some(location) = stmt.results().into_iter().chain(stmt.operands()).find_map(|value| self.location(value))
        {
            self.go_to(location);
        }
    }
}
