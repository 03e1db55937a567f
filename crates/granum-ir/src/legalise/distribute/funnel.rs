//! Gives a loop within another one a single end of its trips, at which a thread learns where it goes.
//!
//! The threads of a warp leave such a loop at different times, and should wait for each other behind it. If it has a
//! `continue`, or a way out of both loops, NVIDIA's compiler merges the two, and the threads part for good. So each way out
//! only notes its number, and the comparisons with that are [hidden](crate::ir::Program::hidden) from the compiler.

use super::{Distributor, Exit};
use crate::ir::{Effect, Label, Local, Stmt, Val, walk};

/// The labels outside the statements to which they jump.
fn exits_of(body: &[Stmt<Effect>]) -> Vec<Label> {
    let mut own = Vec::new();
    let mut exits = Vec::new();
    walk(body, &mut |stmt| match *stmt {
        Stmt::Block(label, _) => own.push(label),
        Stmt::Break(label) if !own.contains(&label) && !exits.contains(&label) => exits.push(label),
        _ => {}
    });
    exits
}

fn has_continue(body: &[Stmt<Effect>]) -> bool {
    matches!(body.last(), Some(Stmt::Block(label, inner)) if exits_of(inner).contains(label))
}

impl Distributor<'_> {
    /// Has `emit` emit a loop of the kernel that has this body.
    pub(super) fn within_loop(&mut self, body: &[Stmt<Effect>], emit: impl FnOnce(&mut Self)) {
        let outer = self.outer_exits.replace(exits_of(body));
        emit(self);
        self.outer_exits = outer;
    }

    /// A loop that only a jump ends.
    pub(super) fn endless_loop(&mut self, body: &[Stmt<Effect>]) {
        let exits = exits_of(body);
        let needs_funnel = self.outer_exits.as_ref().is_some_and(|outer| {
            let far = exits.iter().filter(|exit| outer.contains(exit)).count();
            far < exits.len() && (far > 0 || has_continue(body))
        });
        self.within_loop(body, |d| match needs_funnel {
            true => d.funnelled(body, &exits),
            false => d.unbounded_loop(body, |d| d.body(body)),
        });
    }

    fn funnelled(&mut self, body: &[Stmt<Effect>], exits: &[Label]) {
        let b = self.b;
        let way = b.variable(Val::u32(0));
        let targets: Vec<_> = exits.iter().map(|exit| self.labels[exit]).collect();
        b.block(|left| {
            self.unbounded_loop(body, |d| {
                b.block(|end| {
                    for (position, &exit) in exits.iter().enumerate() {
                        d.labels.insert(exit, Exit::Noted { way, number: Val::u32(position + 1), end });
                    }
                    d.body(body);
                });
                b.leave_if(d.is_above(way, 0), left);
            });
        });
        self.labels.extend(exits.iter().copied().zip(targets));
        for (position, &exit) in exits.iter().enumerate().rev() {
            let is_taken = if position == 0 { Val::TRUE } else { self.is_above(way, position) };
            b.when(is_taken, || self.statement(&Stmt::Break(exit)));
        }
    }

    fn is_above(&mut self, way: Local, number: usize) -> Val {
        let is_above = self.b.lt(Val::u32(number), self.b.get(way));
        self.hidden.push(is_above);
        is_above
    }
}
