//! What the body of an innermost loop assigns, for those who emit it more than once.

use crate::ir::{Effect, LocalId, Stmt, Val, jumps_out, walk_deep};
use std::collections::HashSet;

/// Compilers unroll a loop of this many trips completely.
pub(super) const FEW_TRIPS: u64 = 16;

#[derive(Default)]
pub(super) struct Outline {
    pub statements: usize,
    /// Whether it has loops of a few trips.
    pub has_loops: bool,
    pub assigned: HashSet<Val>,
    pub changed: HashSet<LocalId>,
}

impl Outline {
    /// `None` if the body has a longer loop, or must have one copy: what follows a loop may use the registers of the
    /// trip that left it.
    pub fn of(body: &[Stmt<Effect>]) -> Option<Outline> {
        let mut outline = Outline::default();
        let mut is_simple = !jumps_out(body);
        walk_deep(body, &mut |stmt| {
            outline.statements += 1;
            match stmt {
                Stmt::For(counter, count, _) if count.constant().is_some_and(|count| count <= FEW_TRIPS) => {
                    outline.assigned.insert(*counter);
                    outline.has_loops = true;
                }
                Stmt::Loop(_) | Stmt::For(..) | Stmt::Do(Effect::Nested(_) | Effect::Clear { .. }) => is_simple = false,
                Stmt::Set(local, ..) => _ = outline.changed.insert(local.id),
                Stmt::Let(to, _)
                | Stmt::Do(Effect::Load(to, _) | Effect::Atomic(to, ..) | Effect::Locate { element: to, .. }) => {
                    outline.assigned.insert(*to);
                }
                _ => {}
            }
        });
        is_simple.then_some(outline)
    }
}
