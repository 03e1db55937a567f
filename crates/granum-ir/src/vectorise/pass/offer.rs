//! Offers the kernel's own `for` loops for lanes. One gets them only if its trips turn out to be independent.

use crate::ir::{Body, Builder, Expr, Scalar, Stmt, Val};
use crate::vectorise::routine::{Op, Parallel, Purpose, any, visit};
use std::collections::HashSet;

/// The kernel's loops are those whose counters have a location.
pub fn offer_loops(b: &Builder<Op>, body: Body<Op>) -> Body<Op> {
    let offer = |mut stmt: Stmt<Op>| {
        let location = match &stmt {
            Stmt::For(counter, _, body) if stands_alone(body) => b.location(*counter),
            Stmt::Do(Op::EachLane(_)) => return b.push(stmt),
            _ => None,
        };
        stmt.inner_mut().into_iter().for_each(|inner| *inner = offer_loops(b, std::mem::take(inner)));
        match (stmt, location) {
            (Stmt::For(own, count, mut body), Some(location)) => {
                let counter = b.register(Scalar::U64);
                body.insert(0, Stmt::Let(own, Expr::Cast(counter)));
                let parallel = Parallel::new(counter, Val::size(0), b.to_word(count), body, Purpose::Loop(location));
                b.effect(Op::Parallel(Box::new(parallel)));
            }
            (stmt, _) => b.push(stmt),
        }
    };
    b.capture(|| body.into_iter().for_each(offer)).0
}

/// Whether no jump leaves the statements, and they hold no parallel loop that was written as one.
fn stands_alone(body: &[Stmt<Op>]) -> bool {
    let mut blocks = HashSet::new();
    let mut is_left = false;
    visit(body, &mut |stmt| match stmt {
        Stmt::Block(label, _) => _ = blocks.insert(*label),
        Stmt::Break(label) => is_left |= !blocks.contains(label),
        _ => {}
    });
    !is_left && !any(body, &|stmt| matches!(stmt, Stmt::Do(Op::Parallel(_))))
}
