//! Takes the checks of indices that advance with a loop's counter out of the loop, as in
//! `for j in first[i]..first[i + 1]`.
//!
//! One subtraction tells for how many trips such an index stays in bounds. Those run without its check, count in 32
//! bits and need no poll. The plain loop runs the rest, if there is any, and faults where it would have anyway.

use super::Distributor;
use super::batch::Trip;
use super::outline::Outline;
use crate::ir::{BinaryOp, Effect, Expr, Kernel, Scalar, Stmt, Val};
use crate::prove::SHORT;

/// The loop is emitted twice, so it may have no more statements than this.
const MOST_STATEMENTS: usize = 300;
/// How many operations an index may be from the counter, and from what the loop does not change.
const DEPTH: usize = 6;

/// An index along one axis, and its extent. Both are operands of the kernel.
pub(super) type Bound = (Val, Val);

struct Loop<'l> {
    kernel: &'l Kernel,
    counter: Val,
    outline: &'l Outline,
}

impl Loop<'_> {
    /// How a register is computed, if the loop does that.
    fn definition(&self, value: Val) -> Option<&Expr> {
        self.kernel.definitions[value.register().filter(|_| self.outline.assigned.contains(&value))?].as_ref()
    }

    fn is_invariant(&self, value: Val, depth: usize) -> bool {
        match self.definition(value) {
            None => value != self.counter && !self.outline.assigned.contains(&value),
            Some(Expr::Get(local, _)) if self.outline.changed.contains(&local.id) => false,
            Some(expr) => {
                let has_invariant_operands =
                    || expr.operands().iter().all(|&operand| self.is_invariant(operand, depth - 1));
                depth > 0 && expr.is_defined(Val::constant) && has_invariant_operands()
            }
        }
    }

    /// Whether the value is its first plus the counter, modulo the size of its type.
    fn advances(&self, value: Val, depth: usize) -> bool {
        let with = |moving, fixed| self.advances(moving, depth - 1) && self.is_invariant(fixed, DEPTH);
        value.ty.is_integer()
            && value.ty.bytes() >= 4
            && match self.definition(value) {
                _ if value == self.counter => true,
                _ if depth == 0 => false,
                // A sum that has wrapped would jump when it is widened.
                Some(&Expr::Cast(from)) => {
                    (from.ty.bytes() >= value.ty.bytes() || from == self.counter) && self.advances(from, depth - 1)
                }
                Some(&Expr::Binary(BinaryOp::Add, a, b)) => with(a, b) || with(b, a),
                Some(&Expr::Binary(BinaryOp::Sub, a, b)) => with(a, b),
                _ => false,
            }
    }

    /// The index itself may be widened, because no type wraps while it is below [`SHORT`].
    fn can_hoist(&self, (index, extent): Bound) -> bool {
        let narrow = if let Some(&Expr::Cast(from)) = self.definition(index) { from } else { index };
        self.advances(narrow, DEPTH) && self.is_invariant(extent, DEPTH)
    }
}

impl<'a> Distributor<'a> {
    /// Runs the first trips, and `most` at most, without the checks that they are certain to pass. Returns how many
    /// those are, or `None` if the loop has no such checks.
    pub(super) fn unchecked_trips(
        &mut self,
        most: impl Fn() -> Val,
        trip: &Trip<'_, 'a>,
        outline: &Outline,
    ) -> Option<Val> {
        let b = self.b;
        let nest = Loop { kernel: self.kernel, counter: trip.counter?, outline };
        let mut bounds = Vec::new();
        self.unconditional_checks(trip.body, &mut bounds);
        bounds.retain(|&bound| nest.can_hoist(bound));
        if bounds.is_empty() || outline.statements > MOST_STATEMENTS {
            return None;
        }
        let trips = bounds.iter().fold(most(), |trips, &(index, extent)| {
            let end = b.min(self.in_first_trip(&nest, extent), Val::bits(Scalar::U64, SHORT));
            let first = b.min(self.in_first_trip(&nest, index), end);
            b.min(trips, b.cast(b.sub(end, first), Scalar::U32))
        });
        let outer = std::mem::replace(&mut self.hoisted, bounds);
        b.count(trips, |number| {
            (trip.enter)(self, number);
            (trip.run)(self, number, trip.body);
        });
        self.hoisted = outer;
        Some(trips)
    }

    /// One under a condition may be out of bounds from the start, which would leave all trips to the plain loop.
    fn unconditional_checks(&self, body: &[Stmt<Effect>], bounds: &mut Vec<Bound>) {
        for stmt in body {
            match stmt {
                Stmt::Block(_, inner) | Stmt::For(_, _, inner) => self.unconditional_checks(inner, bounds),
                Stmt::Do(Effect::Locate { access, index, shape, .. }) => {
                    for axis in (0..index.len()).filter(|&axis| !self.is_axis_proved(*access, axis)) {
                        let bound = (index[axis], shape[axis]);
                        bounds.extend((!bounds.contains(&bound)).then_some(bound));
                    }
                }
                _ => {}
            }
        }
    }

    fn in_first_trip(&self, nest: &Loop, value: Val) -> Val {
        match nest.definition(value) {
            Some(expr) => {
                let expr = expr.map(|operand| self.in_first_trip(nest, operand), |local| self.locals[local.id]);
                self.b.compute(value.ty, expr)
            }
            None if value == nest.counter => value.like(0),
            None => self.value(value),
        }
    }
}
