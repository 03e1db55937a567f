//! Finds the short loops whose counters give constants to their arithmetic, as one over quadrature points does.
//!
//! A compiler leaves such a loop alone if its body is long. Unrolled, it would compute those constants itself, and
//! share the products that several trips have in common.

use super::Distributor;
use crate::ir::{BinaryOp, Effect, Expr, Stmt, Val, walk};
use std::collections::HashMap;

const MOST_TRIPS: u64 = 9;
/// Those of all trips. More would not fit the cache for instructions.
const MOST_FLOAT_OPERATIONS: u64 = 10_000;
/// What a division or a maths function counts for.
const LONG_OPERATION: u64 = 16;

impl Distributor<'_> {
    pub(super) fn folds_when_unrolled(&self, counter: Val, count: Val, body: &[Stmt<Effect>]) -> bool {
        let trips = self.known(count).filter(|trips| (2..=MOST_TRIPS).contains(trips));
        trips.is_some_and(|trips| self.float_operations(body).is_some_and(|size| trips * size <= MOST_FLOAT_OPERATIONS))
            && self.gives_float(counter, body)
    }

    /// `None` if there are too many, or a loop has no constant count.
    fn float_operations(&self, body: &[Stmt<Effect>]) -> Option<u64> {
        let of_one = |stmt: &Stmt<Effect>| match stmt {
            Stmt::Let(to, expr) if to.ty.is_float() => Some(match expr {
                Expr::Get(..) => 0,
                Expr::Binary(BinaryOp::Div | BinaryOp::Rem, ..) => LONG_OPERATION,
                _ if expr.is_exact() => 1,
                _ => LONG_OPERATION,
            }),
            Stmt::For(_, count, inner) => self.known(*count)?.checked_mul(self.float_operations(inner)?),
            Stmt::Loop(_) | Stmt::Do(Effect::Nested(_)) => None,
            _ => stmt.bodies().map(|inner| self.float_operations(inner)).sum(),
        };
        let add = |sum: u64, stmt| sum.checked_add(of_one(stmt)?).filter(|&sum| sum <= MOST_FLOAT_OPERATIONS);
        body.iter().try_fold(0, add)
    }

    /// Whether some float is computed from `counter`, and otherwise only from constants and the counters of inner
    /// loops.
    fn gives_float(&self, counter: Val, body: &[Stmt<Effect>]) -> bool {
        // The registers that would be constants, each with whether it depends on `counter`.
        let mut constants = HashMap::from([(counter, true)]);
        walk(body, &mut |stmt| match stmt {
            Stmt::For(inner, ..) => _ = constants.insert(*inner, false),
            Stmt::Let(_, Expr::Get(..)) => {}
            Stmt::Let(to, expr) => {
                let depends = |operand: Val| constants.get(&operand).copied().or(operand.constant().map(|_| false));
                let any = expr.operands().into_iter().try_fold(false, |any, operand| Some(any | depends(operand)?));
                constants.extend(any.map(|any| (*to, any)));
            }
            _ => {}
        });
        constants.iter().any(|(register, &depends)| depends && register.ty.is_float())
    }
}
