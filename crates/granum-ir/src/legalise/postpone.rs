//! The pass that moves stores behind the loads that follow them.
//!
//! NVIDIA's assembler moves no load of a written array above a store, whatever it was told about the pointers. In
//! `v[i] += a[i]; x[i] += v[i]` a thread would thus wait for memory twice, and four times if it has two indices.
//!
//! A store may pass a load of another array, of another scalar for certain, or of another index of the launch: indices
//! have no order. A load of the very scalar that a store waits with takes its value.

use crate::ir::{
    Address, Base, BinaryOp, Body, Expr, Instruction, Program, Pseudo, Scalar, Stmt, Val, jumps_out, walk,
};
use Relation::*;
use std::collections::HashMap;

/// A store that waits keeps its value and its address in registers.
const MOST_WAITING: usize = 16;
/// How many operations deep two indices are compared.
const DEPTH: usize = 6;

/// Moves the stores to the memory of the words that are `exclusive`, and removes each [`Pseudo::NextIndex`].
pub fn stores(mut program: Program, is_exclusive: &dyn Fn(usize) -> bool) -> Program {
    let mut postponer =
        Postponer { is_exclusive, definitions: HashMap::new(), elements: HashMap::new(), written: Vec::new() };
    walk(&program.body, &mut |stmt| match stmt {
        Stmt::Let(_, Expr::Get(..)) => {}
        Stmt::Let(to, expr) if to.ty.is_integer() => _ = postponer.definitions.insert(*to, expr.clone()),
        Stmt::Do(Instruction::Store { to, .. }) if !postponer.written.contains(&to.base) => {
            postponer.written.push(to.base);
        }
        Stmt::Do(instruction) if let Some(Pseudo::Offset { to, index, .. }) = instruction.pseudo() => {
            postponer.elements.insert(*to, index.clone());
        }
        _ => {}
    });
    postponer.body(&mut program.body);
    program
}

struct Postponer<'a> {
    is_exclusive: &'a dyn Fn(usize) -> bool,
    definitions: HashMap<Val, Expr>,
    /// The index of each element's number.
    elements: HashMap<Val, Vec<Val>>,
    written: Vec<Base>,
}

#[derive(Clone, Copy)]
struct Access {
    at: Address,
    value: Val,
}

/// Where two accesses lie. It is the least of their relations along each axis and within the element.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Relation {
    Apart,
    Unknown,
    /// They have one place and one type.
    Same,
}

struct WaitingStore {
    /// Its place among the statements.
    position: usize,
    access: Access,
    is_of_earlier_index: bool,
}

fn is_next_index(stmt: &Stmt<Instruction>) -> bool {
    matches!(stmt, Stmt::Do(instruction) if matches!(instruction.pseudo(), Some(Pseudo::NextIndex)))
}

impl Postponer<'_> {
    fn body(&self, body: &mut Body<Instruction>) {
        let mut waiting = Vec::<WaitingStore>::new();
        // For each statement, the position of the one that it is to follow, or else its own.
        let mut places = Vec::from_iter(0..body.len());
        for (position, stmt) in body.iter_mut().enumerate() {
            match *stmt {
                Stmt::Do(Instruction::Store { to: at @ Address { base: Base::Word(word), .. }, value })
                    if (self.is_exclusive)(word) =>
                {
                    waiting.drain(..(waiting.len() + 1).saturating_sub(MOST_WAITING));
                    let access = Access { at, value };
                    waiting.push(WaitingStore { position, access, is_of_earlier_index: false });
                }
                Stmt::Do(Instruction::Load { to, from: at, volatile: false }) if self.written.contains(&at.base) => {
                    let load = Access { at, value: to };
                    let own = waiting.iter().rev().take_while(|store| !store.is_of_earlier_index);
                    match own.map(|store| (store, self.relate(store.access, load))).find(|pair| pair.1 != Apart) {
                        Some((store, Same)) => {
                            *stmt = Stmt::Let(to, Expr::Cast(store.access.value));
                            continue;
                        }
                        // The stores to one array keep their order.
                        Some(_) => waiting.retain(|store| store.access.at.base != at.base),
                        None => {}
                    }
                    waiting.iter().for_each(|store| places[store.position] = position);
                }
                _ if is_next_index(stmt) => waiting.iter_mut().for_each(|store| store.is_of_earlier_index = true),
                _ if self.can_be_passed(stmt) => {}
                _ => waiting.clear(),
            }
            stmt.bodies_mut().for_each(|inner| self.body(inner));
        }
        let mut numbered = Vec::from_iter(body.drain(..).enumerate().filter(|(_, stmt)| !is_next_index(stmt)));
        numbered.sort_by_key(|&(position, _)| (places[position], places[position] != position));
        body.extend(numbered.into_iter().map(|(_, stmt)| stmt));
    }

    /// Whether a statement is soon over, does not leave, and at most reads what nothing stores to.
    fn can_be_passed(&self, stmt: &Stmt<Instruction>) -> bool {
        let statements = std::slice::from_ref(stmt);
        let mut holds = !jumps_out(statements);
        walk(statements, &mut |stmt| {
            holds &= match stmt {
                Stmt::Loop(_) | Stmt::For(..) => false,
                Stmt::Do(Instruction::Load { from, volatile, .. }) => !volatile && !self.written.contains(&from.base),
                Stmt::Do(Instruction::Watch(_)) => true,
                Stmt::Do(instruction) => matches!(instruction.pseudo(), Some(Pseudo::Offset { .. })),
                _ => true,
            }
        });
        holds
    }

    /// The elements of a view that is written do not overlap.
    fn relate(&self, first: Access, second: Access) -> Relation {
        if first.at.base != second.at.base {
            return Apart;
        }
        let (Some((first_index, first_field)), Some((second_index, second_field))) =
            (self.locate(first.at), self.locate(second.at))
        else {
            return Unknown;
        };
        let along_axis = |(&a, &b): (&Val, &Val)| match (self.split(a), self.split(b)) {
            ((a, _), (b, _)) if !self.are_equal(a, b, DEPTH) => Unknown,
            ((_, a), (_, b)) if a == b => Same,
            _ => Apart,
        };
        let ends_before = |field: u64, access: Access, other: u64| field + access.value.ty.bytes() as u64 <= other;
        let within_element = if (first_field, first.value.ty) == (second_field, second.value.ty) {
            Same
        } else if ends_before(first_field, first, second_field) || ends_before(second_field, second, first_field) {
            Apart
        } else {
            Unknown
        };
        first_index.iter().zip(second_index).map(along_axis).fold(within_element, Relation::min)
    }

    /// The index of the element at an address, and the offset within that.
    fn locate(&self, at: Address) -> Option<(&[Val], u64)> {
        let (start, field) = self.split(at.offset);
        let element = match self.definitions.get(&start) {
            Some(&Expr::Binary(BinaryOp::Mul, element, size)) if size.constant().is_some() => element,
            _ => start,
        };
        Some((self.elements.get(&element)?, field))
    }

    /// A variable part and a constant, whose wrapping sum is the `u64`.
    fn split(&self, value: Val) -> (Val, u64) {
        match (value.constant(), self.definitions.get(&value)) {
            (Some(constant), _) => (value.like(0), constant),
            (_, Some(&Expr::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), a, b))) if let Some(step) = b.constant() => {
                let (part, constant) = self.split(a);
                (part, op.apply(Scalar::U64, constant, step))
            }
            _ => (value, 0),
        }
    }

    fn are_equal(&self, a: Val, b: Val, depth: usize) -> bool {
        a == b
            || depth > 0
                && a.ty == b.ty
                && match (self.definitions.get(&a), self.definitions.get(&b)) {
                    (Some(&Expr::Cast(a)), Some(&Expr::Cast(b))) => self.are_equal(a, b, depth - 1),
                    (Some(&Expr::Binary(op, a, c)), Some(&Expr::Binary(other, b, d))) => {
                        op == other && self.are_equal(a, b, depth - 1) && self.are_equal(c, d, depth - 1)
                    }
                    _ => false,
                }
    }
}
