//! Expressions that mean something other than they seem to.

use super::observed;
use crate::fuzz::generate::Generator;
use crate::fuzz::generate::place::Access;
use crate::fuzz::generate::types::{F32, I64, Ty, U32, U64};

impl Generator {
    pub(super) fn cast_literals(&mut self) -> String {
        self.declare("(a & 4 == 0)", Ty::Bool, Access::Read);
        let literal = |_| {
            let ty = self.pick(&[F32, F32, I64, U64, U32]);
            observed(&self.cast_literal(&ty).expect("the type is a number"))
        };
        (0..3).map(literal).collect()
    }

    /// Rust runs a guard once for each way in which the alternatives match, so these guards count their runs.
    pub(super) fn counting_guards(&mut self) -> String {
        let scrutinee = "(a as u8 % 4, b as u8 % 4)";
        let value = if self.one_in(4) {
            format!("matches!({scrutinee}, {} if {})", self.alternatives(), self.counting_guard())
        } else {
            let arm = |number| format!("{} if {} => {number}u8,\n", self.alternatives(), self.counting_guard());
            format!("match {scrutinee} {{\n{}_ => 9 }}", (0..2).map(arm).collect::<String>())
        };
        format!("let mut runs = 0u32;\n{}{}", observed(&value), observed("runs"))
    }

    fn counting_guard(&mut self) -> String {
        let limit = self.random.u8(1..5);
        match self.random.u8(..3) {
            0 => format!("{{ runs += 1; runs > {limit} }}"),
            1 => format!("{{ let next = runs + 1; std::mem::replace(&mut runs, next) }} >= {limit}"),
            _ => {
                let count = self.fresh("count");
                let body = "{ *runs += 1; *runs }";
                self.add_item(&format!("{}fn {count}(runs: &mut u32) -> u32 {body}", super::DEVICE));
                format!("{count}(&mut runs) > {limit}")
            }
        }
    }

    /// A pattern for two numbers below 4, with alternatives that overlap.
    fn alternatives(&mut self) -> String {
        let count = self.random.u8(1..4);
        let is_nested = count == 1 || self.one_in(3);
        let mut number = || {
            let mut simple = || self.pick(&["_", "0..=2", "1..", "2..=3", "..2", "1", "3"]);
            if is_nested { format!("{} | {}", simple(), simple()) } else { simple().into() }
        };
        (0..count).map(|_| format!("({}, {})", number(), number())).collect::<Vec<_>>().join(" | ")
    }
}
