//! Integer overflow: the condition, and which statements exist only to check for it.
//!
//! A build with overflow checks lowers to the statements of a build without them, plus [`Effect::Overflow`] and the
//! few registers that say when one applies. Analyses look past both, so that the two builds make the same choices.

use super::{BinaryOp, Builder, Effect, Kernel, Register, Stmt, Table, Val, walk_deep};

impl<E> Builder<E> {
    /// The wrapped result of `Add`, `Sub` or `Mul` on integers, and whether it overflowed.
    pub fn overflowing(&self, op: BinaryOp, left: Val, right: Val) -> (Val, Val) {
        let is_negative = |value: Val| if value.ty.is_signed() { self.lt(value, value.like(0)) } else { Val::FALSE };
        let result = self.binary(op, left, right);
        let overflows = match op {
            // A sum is below its left operand exactly if the right one is negative, unless it wrapped.
            BinaryOp::Add => self.xor(self.lt(result, left), is_negative(right)),
            BinaryOp::Sub => self.xor(self.lt(left, result), is_negative(right)),
            BinaryOp::Mul => {
                let sign_extension = self.select(is_negative(result), left.like(-1), left.like(0));
                self.ne(self.binary(BinaryOp::MulHigh, left, right), sign_extension)
            }
            _ => unreachable!("{op:?} has no check for overflow"),
        };
        (result, overflows)
    }

    /// Whether an [`Effect::Overflow`] with these operands faults.
    pub fn overflows(&self, op: BinaryOp, left: Val, right: Val, when: Val) -> Val {
        self.and(when, self.overflowing(op, left, right).1)
    }
}

/// The statements of a kernel that a build without overflow checks would lack.
pub(super) struct OverflowChecks {
    /// For each register, whether checks use it and nothing else does.
    serves_checks: Table<Register, bool>,
}

impl OverflowChecks {
    pub fn of(kernel: &Kernel) -> OverflowChecks {
        let mut checked = Vec::new();
        each_statement(kernel, |stmt| {
            if let Stmt::Do(Effect::Overflow { .. }) = stmt {
                checked.extend(stmt.inputs());
            }
        });
        let is_checked = dependencies(kernel, checked);
        let mut checks = OverflowChecks { serves_checks: is_checked };

        let mut used: Vec<_> = kernel.functions().flat_map(|function| function.results.clone()).collect();
        each_statement(kernel, |stmt| used.extend(stmt.inputs().into_iter().filter(|_| !checks.contain(stmt))));
        for (register, &is_used) in dependencies(kernel, used).enumerate() {
            checks.serves_checks[register] &= !is_used;
        }
        checks
    }

    pub fn contain(&self, stmt: &Stmt<Effect>) -> bool {
        match stmt {
            Stmt::Let(to, _) => to.register().is_some_and(|register| self.serves_checks[register]),
            stmt => matches!(stmt, Stmt::Do(Effect::Overflow { .. })),
        }
    }
}

fn each_statement(kernel: &Kernel, mut visit: impl FnMut(&Stmt<Effect>)) {
    kernel.functions().for_each(|function| walk_deep(&function.body, &mut visit));
}

/// For each register, whether it is among the operands or one of them is computed from it.
fn dependencies(kernel: &Kernel, mut operands: Vec<Val>) -> Table<Register, bool> {
    let mut found = Table::filled(false, kernel.definitions.len());
    while let Some(value) = operands.pop() {
        if let Some(register) = value.register()
            && !std::mem::replace(&mut found[register], true)
            && let Some(expr) = &kernel.definitions[register]
        {
            operands.extend(expr.operands());
        }
    }
    found
}
