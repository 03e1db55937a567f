//! Blocks, conditions and loops.

use super::value::Value;
use super::{Lowered, Lowerer, Stop, reached};
use crate::ir::{self, Val};
use crate::source::tree::{Expr, Stmt, Target};

impl Lowerer<'_> {
    pub(super) fn block(&mut self, statements: &[Stmt], value: &Expr) -> Lowered {
        let borrows = self.element_borrows;
        let result = statements.iter().try_for_each(|stmt| self.statement(stmt)).and_then(|()| self.value(value));
        self.element_borrows = borrows;
        result
    }

    fn statement(&mut self, stmt: &Stmt) -> Lowered<()> {
        let borrows = self.element_borrows;
        match stmt {
            Stmt::Let(line, pattern, value) => {
                self.go_to(*line);
                let place = self.scrutinee(value)?;
                self.bind(pattern, place)?;
                // A borrow in the arguments of a call ends with the statement; others may be extended.
                if matches!(value, Expr::Call(..) | Expr::Method(..) | Expr::Binary(..)) {
                    self.element_borrows = borrows;
                }
            }
            Stmt::Declare(variables) => {
                for &var in *variables {
                    let place = self.variable(Value::Undefined)?;
                    self.frame.define(var, Some(place));
                }
            }
            Stmt::Expr(line, expr) => {
                self.go_to(*line);
                self.value(expr)?;
                self.element_borrows = borrows;
            }
        }
        Ok(())
    }

    /// `left && right` if `is_and`, else `left || right`. The result is always one operation on the two sides, so that
    /// the prover sees the condition.
    pub(super) fn short_circuit(
        &mut self,
        is_and: bool,
        left: Val,
        right: &mut dyn FnMut(&mut Self) -> Lowered<Val>,
    ) -> Lowered<Val> {
        let b = self.b;
        match left.constant() {
            Some(holds) if (holds != 0) == is_and => return right(self),
            Some(_) => return Ok(left),
            None => {}
        }
        let (mut body, right) = b.capture(|| right(self));
        let right = match reached(right)? {
            Some(right) if self.is_cheap(&body) => {
                self.speculate(body, left, is_and);
                right
            }
            right => {
                let local = b.variable(Val::FALSE);
                body.extend(right.map(|right| ir::Stmt::Set(local, Val::u32(0), right)));
                b.push(ir::Stmt::If(if is_and { left } else { b.not(left) }, body, Vec::new()));
                b.get(local)
            }
        };
        Ok(if is_and { b.and(left, right) } else { b.or(left, right) })
    }

    pub(super) fn exits_of(&self, target: Target) -> (usize, usize) {
        let open = self.frame.targets.iter().rfind(|open| open.0 == target).expect("the macro resolved the label");
        (open.1, open.2)
    }

    pub(super) fn labelled(&mut self, target: Target, body: &Expr) -> Lowered {
        self.breakable(|l, exit| l.with_target((target, exit, exit), body))
    }

    fn with_target(&mut self, target: (Target, usize, usize), body: &Expr) -> Lowered {
        self.frame.targets.push(target);
        let result = self.value(body);
        self.frame.targets.pop();
        result
    }

    pub(super) fn iteration(&mut self, target: Target, exit: usize, body: &Expr) -> Lowered {
        self.breakable(|l, next| l.with_target((target, exit, next), body))
    }

    pub(super) fn endless_loop(&mut self, target: Target, body: &Expr) -> Lowered {
        self.breakable(|l, exit| {
            l.looped(&mut |l| {
                let (statements, result) = l.b.capture(|| l.iteration(target, exit, body));
                reached(result)?;
                l.b.push(ir::Stmt::Loop(statements));
                Err(Stop::Diverged)
            })
        })
    }
}
