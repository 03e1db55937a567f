//! Atomic operations on one scalar.

use super::{Printer, Type, emit, value};
use crate::ir::{AtomicOp, Scalar};
use crate::vectorise::machine::Instructions;

impl Printer<'_> {
    /// Returns the old value.
    pub(super) fn atomic(&mut self, op: AtomicOp, pointer: &str, scalar: Scalar, operand: &str) -> String {
        let ty = Type::of(scalar);
        let name = match op {
            AtomicOp::CompareExchange(expected) => {
                let expected = self.scalar(expected);
                return self.compare_exchange(pointer, ty, &expected, operand);
            }
            AtomicOp::Add if scalar.is_float() && self.machine.instructions == Instructions::Neon => {
                return self.add_by_exchanging(pointer, ty, operand);
            }
            AtomicOp::Add if scalar.is_float() => "fadd",
            AtomicOp::Add => "add",
            AtomicOp::And => "and",
            AtomicOp::Or => "or",
            AtomicOp::Xor => "xor",
            AtomicOp::Swap => "xchg",
            AtomicOp::Min | AtomicOp::Max => unreachable!("scheduling makes these loops"),
        };
        value!(self, "atomicrmw {name} ptr {pointer}, {ty} {operand} monotonic")
    }

    fn compare_exchange(&mut self, pointer: &str, ty: Type, expected: &str, new: &str) -> String {
        let pair = value!(self, "cmpxchg ptr {pointer}, {ty} {expected}, {ty} {new} monotonic monotonic");
        value!(self, "extractvalue {{ {ty}, i1 }} {pair}, 0")
    }

    /// For Arm processors without atomic instructions, LLVM before 20 compiles `atomicrmw fadd` to a loop that never
    /// looks whether its store has succeeded, and so loses updates.
    fn add_by_exchanging(&mut self, pointer: &str, float: Type, addend: &str) -> String {
        let bits = Type::of(float.scalar.unsigned());
        let first = value!(self, "load atomic {bits}, ptr {pointer} monotonic, align {}", float.scalar.bytes());
        let seen = self.variable(bits, &first);
        let again = self.label();
        self.fall_into(&again);
        let expected = value!(self, "load {bits}, ptr {seen}");
        let old = value!(self, "bitcast {bits} {expected} to {float}");
        let sum = value!(self, "fadd {float} {old}, {addend}");
        let new = value!(self, "bitcast {float} {sum} to {bits}");
        let found = self.compare_exchange(pointer, bits, &expected, &new);
        emit!(self, "store {bits} {found}, ptr {seen}");
        let is_stored = value!(self, "icmp eq {bits} {found}, {expected}");
        self.jump_unless(&is_stored, &again);
        old
    }
}
