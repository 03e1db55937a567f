//! Turns a load from one of two rows into a branch with a contiguous load in each arm.
//!
//! Otherwise `u[if v > 0.0 { i - 1 } else { i }]` would be a gather.

use super::split::stride_of;
use crate::ir::{Body, Builder, Expr, LocalId, Stmt, Val};
use crate::vectorise::access::Pattern;
use crate::vectorise::machine::Instructions;
use crate::vectorise::routine::{Address, Op, Parallel};
use crate::vectorise::shape::{Shape, Shapes};
use std::collections::HashMap;

/// How many definitions an offset may be away from the choice.
const DEPTH: usize = 6;

pub fn fork_loads(b: &Builder<Op>, instructions: Instructions, shapes: &Shapes, parallel: &mut Parallel) {
    let mut forker = Forker { b, instructions, shapes, new_locals: Vec::new() };
    forker.body(&mut parallel.body);
    parallel.private.extend(forker.new_locals);
}

struct Forker<'a> {
    b: &'a Builder<Op>,
    instructions: Instructions,
    shapes: &'a Shapes,
    new_locals: Vec<LocalId>,
}

/// A condition, and whether it holds.
type Case = (Val, bool);

impl Forker<'_> {
    fn body(&mut self, body: &mut Body<Op>) {
        for mut stmt in std::mem::take(body) {
            if let Stmt::Do(Op::Load(values, at)) = &stmt
                && self.instructions.has_masked_moves(values[0].ty)
                && let Some(condition) = self.choice_in(at.offset, DEPTH)
                && [true, false].iter().all(|&holds| self.is_dense(values, at.offset, (condition, holds)))
            {
                body.extend(self.b.capture(|| self.fork(values, *at, condition)).0);
                continue;
            } else if !matches!(stmt, Stmt::Do(Op::EachLane(_))) {
                stmt.inner_mut().into_iter().for_each(|inner| self.body(inner));
            }
            body.push(stmt);
        }
    }

    fn fork(&mut self, values: &[Val], at: Address, condition: Val) {
        let b = self.b;
        let locals: Vec<_> = values.iter().map(|value| b.local(value.ty, 1)).collect();
        b.branch(condition, |holds| {
            let offset = self.value_in(at.offset, (condition, holds));
            let loaded: Vec<_> = values.iter().map(|value| b.register(value.ty)).collect();
            b.effect(Op::Load(loaded.clone(), Address { offset, ..at }));
            locals.iter().zip(loaded).for_each(|(&local, value)| b.set(local, value));
        });
        values.iter().zip(&locals).for_each(|(&value, &local)| b.push(Stmt::Let(value, Expr::Get(local, Val::u32(0)))));
        self.new_locals.extend(locals.iter().map(|local| local.id));
    }

    /// That of a varying value, if it can be computed again.
    fn definition(&self, value: Val) -> Option<Expr> {
        let is_varying = self.shapes.of(value) == Shape::Varying;
        self.b.definition(value).filter(|expr| is_varying && !matches!(expr, Expr::Get(..)))
    }

    /// The condition of a select that makes the value vary.
    fn choice_in(&self, value: Val, depth: usize) -> Option<Val> {
        match self.definition(value).filter(|_| depth > 0)? {
            Expr::Select(condition, ..) => Some(condition),
            expr => expr.operands().into_iter().find_map(|operand| self.choice_in(operand, depth - 1)),
        }
    }

    fn is_dense(&self, values: &[Val], offset: Val, case: Case) -> bool {
        let pattern = |stride| Pattern::of(Shape::Linear(stride), values[0].ty, values.len(), false, false);
        matches!(self.stride_in(offset, case, DEPTH).map(pattern), Some(Pattern::Uniform | Pattern::Interleaved(_)))
    }

    fn stride_in(&self, value: Val, case: Case, depth: usize) -> Option<i64> {
        if let Shape::Linear(stride) = self.shapes.of(value) {
            return Some(stride);
        }
        let stride = |operand| self.stride_in(operand, case, depth.checked_sub(1)?);
        match self.definition(value)? {
            Expr::Select(condition, a, b) if condition == case.0 => stride(if case.1 { a } else { b }),
            expr => {
                let strides = expr.operands().into_iter().map(|operand| Some((operand, stride(operand)?)));
                let strides: HashMap<_, _> = strides.collect::<Option<_>>()?;
                stride_of(value.ty, &expr, |operand| strides[&operand])
            }
        }
    }

    fn value_in(&self, value: Val, case: Case) -> Val {
        match self.definition(value) {
            None => value,
            Some(Expr::Select(condition, a, b)) if condition == case.0 => {
                self.value_in(if case.1 { a } else { b }, case)
            }
            Some(expr) => self.b.compute(value.ty, expr.map(|operand| self.value_in(operand, case), |local| local)),
        }
    }
}
