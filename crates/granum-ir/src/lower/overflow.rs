//! The checks that rustc adds to integer arithmetic in a crate that is built with `overflow-checks`.
//!
//! They change nothing else: a branch that would become a select without them still does, and no kernel grows too
//! long by them.

use super::Lowerer;
use crate::ir::{BinaryOp, Body, Builder, Effect, Message, SiteId, Stmt, Val};

fn message_of(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "attempt to add with overflow",
        BinaryOp::Sub => "attempt to subtract with overflow",
        _ => "attempt to multiply with overflow",
    }
}

impl Lowerer<'_> {
    /// `left + right`, `left - right` or `left * right`, as the operator computes it.
    pub(super) fn arithmetic(&mut self, op: BinaryOp, left: Val, right: Val) -> Val {
        self.check_arithmetic(op, left, right, |_| Val::TRUE);
        self.b.binary(op, left, right)
    }

    /// Checks an operation that Rust performs only if the condition that `when` builds holds.
    pub(super) fn check_arithmetic(
        &mut self,
        op: BinaryOp,
        left: Val,
        right: Val,
        when: impl FnOnce(&Builder<Effect>) -> Val,
    ) {
        self.check_overflow(op, [left, right], when, message_of(op));
    }

    /// The site at which an accumulation faults, if it must check.
    pub(super) fn site_of_accumulation(&mut self, op: BinaryOp, value: Val) -> Option<SiteId> {
        let can_overflow = matches!(op, BinaryOp::Add | BinaryOp::Sub) && value.ty.is_integer();
        (self.frame.checks_overflow && can_overflow).then(|| self.site(Message::Text(message_of(op)), 0))
    }

    pub(super) fn check_negation(&mut self, value: Val) {
        self.check_overflow(BinaryOp::Sub, [value.like(0), value], |_| Val::TRUE, "attempt to negate with overflow");
    }

    /// Checks that `amount` is below the width of `value`, by operations that overflow exactly if it is not.
    pub(super) fn check_shift(&mut self, op: BinaryOp, value: Val, amount: Val) {
        let message = match op {
            BinaryOp::Shl => "attempt to shift left with overflow",
            _ => "attempt to shift right with overflow",
        };
        let headroom = amount.like(amount.ty.max() - (value.ty.width() as i128 - 1));
        self.check_overflow(BinaryOp::Add, [amount, headroom], |_| Val::TRUE, message);
        if amount.ty.is_signed() {
            self.check_overflow(BinaryOp::Add, [amount, amount.like(amount.ty.min())], |_| Val::TRUE, message);
        }
    }

    fn check_overflow(
        &mut self,
        op: BinaryOp,
        [left, right]: [Val; 2],
        when: impl FnOnce(&Builder<Effect>) -> Val,
        message: &'static str,
    ) {
        if !self.frame.checks_overflow || !left.ty.is_integer() || !may_overflow(op, left, right) {
            return;
        }
        let when = self.overflow_guard(when);
        if when != Val::FALSE {
            let site = self.site(Message::Text(message), 0);
            self.b.effect(Effect::Overflow { op, left, right, when, site });
            self.overflow_statements += 1;
        }
    }

    /// Builds a condition that only checks will use.
    fn overflow_guard(&mut self, build: impl FnOnce(&Builder<Effect>) -> Val) -> Val {
        let (statements, condition) = self.b.capture(|| build(self.b));
        for stmt in &statements {
            let Stmt::Let(register, _) = stmt else { unreachable!("a guard has no effects") };
            self.guards.insert(*register);
        }
        self.overflow_statements += statements.len();
        self.b.splice(statements);
        condition
    }

    /// Whether a build without overflow checks would lack this statement.
    pub(super) fn serves_overflow_check(&self, stmt: &Stmt<Effect>) -> bool {
        match stmt {
            Stmt::Let(register, _) => self.guards.contains(register),
            stmt => matches!(stmt, Stmt::Do(Effect::Overflow { .. })),
        }
    }

    /// Appends a cheap arm of a branch, to run whatever the condition. Its checks apply only if `condition == holds`:
    /// in `if i > 0 { i - 1 } else { 0 }` the difference is computed for `i == 0` too, and must not fault there.
    pub(super) fn speculate(&mut self, arm: Body<Effect>, condition: Val, holds: bool) {
        let mut is_taken = None;
        for mut stmt in arm {
            if let Stmt::Do(Effect::Overflow { when, .. }) = &mut stmt {
                let is_taken = *is_taken
                    .get_or_insert_with(|| self.overflow_guard(|b| if holds { condition } else { b.not(condition) }));
                *when = self.overflow_guard(|b| b.and(is_taken, *when));
            }
            self.b.splice(vec![stmt]);
        }
    }
}

/// False where constants show that the operation cannot overflow.
fn may_overflow(op: BinaryOp, left: Val, right: Val) -> bool {
    let ty = left.ty;
    let [left, right] = [left, right].map(|operand| operand.constant().map(|bits| ty.integer(bits)));
    let exact = match (op, left, right) {
        (BinaryOp::Add, Some(0), _) | (BinaryOp::Add | BinaryOp::Sub, _, Some(0)) => return false,
        (BinaryOp::Mul, Some(0 | 1), _) | (BinaryOp::Mul, _, Some(0 | 1)) => return false,
        (BinaryOp::Add, Some(left), Some(right)) => left.checked_add(right),
        (BinaryOp::Sub, Some(left), Some(right)) => left.checked_sub(right),
        (BinaryOp::Mul, Some(left), Some(right)) => left.checked_mul(right),
        _ => None,
    };
    exact.is_none_or(|exact| exact < ty.min() || exact > ty.max())
}

#[cfg(test)]
mod tests {
    use crate::ir::{Effect, Kernel, Scalar, Stmt, walk};
    use crate::lower::{Closure, Index, Request, lower};
    use crate::source::tree::{self, Binding, Expr, Function, Operator, Pat};
    use crate::source::{Def, Describer, Fact, Implementation, Kind, Receiver, Type};

    const I: &Expr = &Expr::Var(1);
    const SQUARE: &Expr = &Expr::Binary(1, Operator::Mul, 0, I, I);
    const IS_LESS: &Expr = &Expr::Binary(1, Operator::Lt, 0, I, SQUARE);
    const INNER: &Expr = &Expr::If(IS_LESS, &Expr::Binary(1, Operator::Add, 0, I, I), SQUARE);

    /// `|i| { if i < i * i { -i } else if i < i * i { i + i } else { i * i }; }`
    const TREE: &Function = &Function {
        line: 1,
        parameters: &[Pat::Wild, Pat::Bind(1, Binding::Value, &Pat::Wild)],
        target: 0,
        body: Expr::Block(
            &[tree::Stmt::Expr(1, Expr::If(IS_LESS, &Expr::Unary(1, Operator::Neg, 0, I), INNER))],
            &Expr::Tuple(&[]),
        ),
    };

    fn describe<const CHECKS: bool>() -> Def {
        let body = Implementation::Source { tree: TREE, file: "", checks_overflow: CHECKS, tracks_caller: false };
        Def { body, receiver: Receiver::Value, facts: vec![Fact::Operator(|| None)] }
    }

    fn lowered(describe: Describer) -> Kernel {
        let request = Request {
            index: Index::One(Scalar::I32),
            kernel: Closure { captures: Type::record(Kind::Tuple, []), describe },
            output: None,
            shares_captures: false,
            reducer: None,
            target: None,
            is_stepped: false,
            fast_math: false,
            traps: false,
            for_derivatives: false,
            entries: |_| {},
        };
        lower(&request).unwrap()
    }

    /// The branches, and the checks for overflow.
    fn count(kernel: &Kernel) -> [usize; 2] {
        let mut counts = [0; 2];
        walk(&kernel.body.body, &mut |stmt| match stmt {
            Stmt::If(..) => counts[0] += 1,
            Stmt::Do(Effect::Overflow { .. }) => counts[1] += 1,
            _ => {}
        });
        counts
    }

    #[test]
    fn checks_add_no_branch_and_no_cost() {
        let checked = lowered(describe::<true>);
        let wrapping = lowered(describe::<false>);
        assert_eq!(count(&checked), [0, 5]);
        assert_eq!(count(&wrapping), [0, 0]);
        assert_eq!(checked.analysis.cost, wrapping.analysis.cost);
        assert_eq!(checked.analysis.statements, wrapping.analysis.statements);
    }
}
