//! Finds the comparisons that NVIDIA's compiler must not reason about.
//!
//! If a loop is left when `a + j < a`, or on any other order of two integers that start a known distance apart, that
//! compiler takes the loop to end after its first trip. It then drops later trips, or the comparison, or the wrapping
//! of the sum. Every check of a sum for overflow has this form. With one side hidden from it, the loop is compiled right.

use crate::ir::{Base, BinaryOp, Expr, Instruction, LocalId, Program, Source, Stmt, Val};
use std::collections::{HashMap, HashSet};

/// Something that a value is computed from, and which the compiler cannot see behind.
#[derive(PartialEq, Eq, Hash)]
enum Term {
    /// A word, a position or a loop's counter.
    Operand(Source),
    Variable(LocalId),
    /// Any element of the array in this word, because the compiler merges equal loads.
    Element(usize),
    /// What any other instruction gives.
    Result,
}

/// A set of terms. Those of a large program share bits, which only hides more.
type Terms = u128;

#[derive(Default)]
struct Search {
    bits: HashMap<Term, Terms>,
    /// The terms of registers and variables so far.
    known: HashMap<Term, Terms>,
    /// The terms that a loop may step.
    moving: Terms,
    has_grown: bool,
    related: HashSet<Val>,
}

/// The results of the comparisons in loops whose sides have a term in common, and may change from trip to trip.
pub(super) fn related_comparisons(program: &Program) -> HashSet<Val> {
    let mut search = Search { has_grown: true, ..Search::default() };
    // A variable carries its terms back to the start of a loop.
    while std::mem::take(&mut search.has_grown) {
        search.body(&program.body, false);
    }
    search.related
}

impl Search {
    fn bit(&mut self, term: Term) -> Terms {
        let next = Terms::rotate_left(1, self.bits.len() as u32);
        *self.bits.entry(term).or_insert(next)
    }

    fn terms(&mut self, value: Val) -> Terms {
        match value.source {
            Source::Const(_) => 0,
            source => {
                self.known.get(&Term::Operand(source)).copied().unwrap_or_else(|| self.bit(Term::Operand(source)))
            }
        }
    }

    fn variable(&mut self, id: LocalId) -> &mut Terms {
        let own = self.bit(Term::Variable(id));
        self.moving |= own;
        self.known.entry(Term::Variable(id)).or_insert(own)
    }

    fn body(&mut self, body: &[Stmt<Instruction>], is_in_loop: bool) {
        for stmt in body {
            self.statement(stmt, is_in_loop);
            let is_loop = matches!(stmt, Stmt::Loop(_) | Stmt::For(..));
            stmt.bodies().for_each(|inner| self.body(inner, is_in_loop || is_loop));
        }
    }

    fn statement(&mut self, stmt: &Stmt<Instruction>, is_in_loop: bool) {
        match stmt {
            Stmt::Let(to, expr) => {
                if let &Expr::Binary(BinaryOp::Lt | BinaryOp::Le, left, right) = expr {
                    let sides = [self.terms(left), self.terms(right)];
                    let moves = (sides[0] | sides[1]) & self.moving != 0;
                    if is_in_loop && left.ty.is_integer() && moves && sides[0] & sides[1] != 0 {
                        self.related.insert(*to);
                    }
                }
                let terms = match expr {
                    Expr::Get(local, _) => *self.variable(local.id),
                    _ => expr.operands().into_iter().fold(0, |terms, operand| terms | self.terms(operand)),
                };
                self.known.insert(Term::Operand(to.source), terms);
            }
            Stmt::Set(local, _, value) => {
                let added = self.terms(*value) & !*self.variable(local.id);
                *self.variable(local.id) |= added;
                self.has_grown |= added != 0;
            }
            Stmt::For(counter, ..) => self.moving |= self.terms(*counter),
            Stmt::Do(instruction) => {
                let base = match instruction {
                    Instruction::Load { from, .. } | Instruction::WideLoad { from, .. } => Some(from.base),
                    _ => None,
                };
                let terms =
                    self.bit(if let Some(Base::Word(word)) = base { Term::Element(word) } else { Term::Result });
                self.known.extend(instruction.results().into_iter().map(|to| (Term::Operand(to.source), terms)));
            }
            _ => {}
        }
    }
}
