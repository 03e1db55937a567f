//! Accumulations in which several lanes may name one scalar.

use super::{Printer, Type, value};
use crate::ir::{AtomicOp, BinaryOp, Stmt, Val};
use crate::vectorise::access::Accumulating;
use crate::vectorise::routine::{Address, Op};

impl Printer<'_> {
    pub(super) fn accumulates_in_turn(&self, stmt: &Stmt<Op>) -> bool {
        let &Stmt::Do(Op::Accumulate { at, is_atomic, .. }) = stmt else { return false };
        let has_lanes = self.lanes > 1 && self.lane.is_none();
        has_lanes && Accumulating::of(self.shape(at.offset), is_atomic) == Accumulating::InTurn
    }

    /// How many statements at the start are such accumulations, and the arithmetic between them. One loop over the
    /// lanes serves them all, as it does the components of a force.
    pub(super) fn run_in_turn(&self, body: &[Stmt<Op>]) -> usize {
        if !self.accumulates_in_turn(&body[0]) {
            return 0;
        }
        body.iter().take_while(|stmt| matches!(stmt, Stmt::Let(..)) || self.accumulates_in_turn(stmt)).count()
    }

    pub(super) fn accumulate(&mut self, op: BinaryOp, at: Address, value: Val, is_atomic: bool) {
        let ty = Type::of(value.ty);
        let operand = match Accumulating::of(self.shape(at.offset), is_atomic) {
            _ if self.lanes == 1 || self.lane.is_some() => self.scalar(value),
            Accumulating::Combined => self.combined(op, value),
            Accumulating::Apart => {
                let ty = self.wide(value.ty);
                let old = self.loaded(value.ty, 1, at).remove(0);
                let operand = self.vector(value);
                let new = self.joined(op, ty, &old, &operand);
                return self.store_vectors(at, ty, &[new]);
            }
            Accumulating::InTurn => unreachable!("those run within a loop over the lanes"),
        };
        let pointer = self.pointer(at);
        if is_atomic {
            self.atomic(AtomicOp::of(op).expect("atomics can accumulate"), &pointer, value.ty, &operand);
            return;
        }
        let class = self.class_of(at.memory);
        let old = self.plain_load(ty, &pointer, &class);
        let new = self.joined(op, ty, &old, &operand);
        self.plain_store(ty, &new, &pointer, &class);
    }

    /// The join of the values of the active lanes.
    fn combined(&mut self, op: BinaryOp, value: Val) -> String {
        let mut ty = self.wide(value.ty);
        let mut vector = self.vector(value);
        if self.is_masked() {
            let mask = self.mask();
            let neutral = self.vector(op.neutral(value.ty));
            vector = self.select(ty, &mask, &vector, &neutral);
        }
        while ty.lanes > 1 {
            let half = Type { lanes: ty.lanes / 2, ..ty };
            let [lower, upper] = [0, half.lanes].map(|first| self.slice(ty, &vector, first, half.lanes));
            vector = self.joined(op, half, &lower, &upper);
            ty = half;
        }
        vector
    }

    fn joined(&mut self, op: BinaryOp, ty: Type, a: &str, b: &str) -> String {
        let instruction = match op {
            BinaryOp::Add if ty.scalar.is_float() => "fadd",
            BinaryOp::Add => "add",
            BinaryOp::And => "and",
            BinaryOp::Or => "or",
            _ => "xor",
        };
        value!(self, "{instruction} {ty} {a}, {b}")
    }
}
