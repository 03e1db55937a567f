//! Finds the values that *vary*: those that change smoothly with the inputs whose derivatives are wanted.
//!
//! An integer varies if it holds bits of a float that does. It has no derivative, so making a float of it is refused.

use super::Operand;
use super::tree::{Op, Owner, Pattern, visit};
use crate::ir::{BinaryOp, Expr, Math, Scalar, Stmt, UnaryOp, Val};
use std::collections::HashSet;

#[derive(Default)]
pub(super) struct Activity {
    values: HashSet<Val>,
    pub owners: HashSet<Owner>,
}

impl Activity {
    pub fn of(tree: &[Stmt<Op>], varied: &[Operand]) -> Activity {
        let mut activity =
            Activity { owners: varied.iter().copied().map(Owner::Operand).collect(), ..Activity::default() };
        loop {
            let before = (activity.values.len(), activity.owners.len());
            activity.spread(tree);
            if before == (activity.values.len(), activity.owners.len()) {
                return activity;
            }
        }
    }

    pub fn varies(&self, value: Val) -> bool {
        self.values.contains(&value)
    }

    pub fn has_derivative(&self, value: Val) -> bool {
        value.ty.is_float() && self.varies(value)
    }

    fn flow(&mut self, to: Val, from: impl IntoIterator<Item = Val>) {
        if to.ty != Scalar::Bool && from.into_iter().any(|value| self.varies(value)) {
            self.values.insert(to);
        }
    }

    fn spread(&mut self, tree: &[Stmt<Op>]) {
        for stmt in tree {
            stmt.regions().iter().for_each(|region| self.spread(&region.body));
            match stmt {
                Stmt::Let(to, expr) => self.flow(*to, smooth_operands(to.ty, expr)),
                Stmt::Do(Op::Load(to, place)) if self.owners.contains(&place.memory.owner) => {
                    _ = self.values.insert(*to)
                }
                Stmt::Do(Op::Store(place, value) | Op::Update(place, _, value)) if self.varies(*value) => {
                    self.owners.insert(place.memory.owner);
                }
                Stmt::Do(Op::Exchange(to, Pattern::Join(BinaryOp::Min | BinaryOp::Max), _)) if to.ty.is_float() => {}
                Stmt::Do(Op::Exchange(to, _, value)) => self.flow(*to, [*value]),
                Stmt::Do(Op::Opaque(to, operands, _)) => self.flow(*to, operands.iter().copied()),
                Stmt::Do(Op::Branch(branch)) => {
                    for (k, &result) in branch.results.iter().enumerate() {
                        self.flow(result, branch.arms.iter().map(|arm| arm.yields[k]));
                    }
                }
                Stmt::Do(Op::Repeat(repeat)) => {
                    for (one, &next) in repeat.carried.iter().zip(&repeat.body.yields) {
                        self.flow(one.inner, [one.initial, next]);
                        self.flow(one.result, [one.inner]);
                    }
                }
                _ => {}
            }
        }
    }

    /// Forgets the memory that the launch writes and never reads, unless it `is_wanted`.
    pub fn drop_unread(&mut self, tree: &[Stmt<Op>], is_wanted: impl Fn(Owner) -> bool) {
        let mut read = HashSet::new();
        visit(tree, &mut |stmt| {
            if let Stmt::Do(Op::Load(_, place)) = stmt {
                read.insert(place.memory.owner);
            }
        });
        self.owners.retain(|&owner| read.contains(&owner) || is_wanted(owner));
    }
}

fn smooth_operands(ty: Scalar, expr: &Expr) -> Vec<Val> {
    use Math::*;
    match *expr {
        Expr::Cast(a) if a.ty.is_float() != ty.is_float() => Vec::new(),
        Expr::Unary(UnaryOp::Math(Floor | Ceil | Trunc | Round | RoundEven), _) => Vec::new(),
        Expr::Binary(BinaryOp::CopySign, a, _) | Expr::Binary(BinaryOp::Carry, _, a) => vec![a],
        Expr::Pick(_, ref options) => options.clone(),
        _ => expr.operands(),
    }
}
