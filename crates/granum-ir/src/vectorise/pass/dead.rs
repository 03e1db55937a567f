//! Removes what cannot affect memory, a fault or the end of a loop.

use crate::ir::{Body, Expr, LocalId, Stmt, Val};
use crate::vectorise::routine::Op;
use std::collections::HashSet;

/// Locals for which `is_read_later` holds keep their assignments.
pub fn remove_dead(mut body: Body<Op>, is_read_later: &dyn Fn(LocalId) -> bool) -> Body<Op> {
    let mut live = Live { registers: HashSet::new(), locals: HashSet::new(), is_read_later };
    // A loop can read a local above the place where it assigns it, so one pass backwards may not find all.
    loop {
        let known = live.locals.len();
        live.mark(&body);
        if live.locals.len() == known {
            break;
        }
    }
    live.sweep(&mut body);
    body
}

struct Live<'a> {
    registers: HashSet<Val>,
    locals: HashSet<LocalId>,
    is_read_later: &'a dyn Fn(LocalId) -> bool,
}

impl Live<'_> {
    /// `holds_live` says whether a statement inside this one is needed.
    fn is_needed(&self, stmt: &Stmt<Op>, holds_live: bool) -> bool {
        match stmt {
            Stmt::Let(..) | Stmt::Do(Op::Load(..) | Op::AtomicLoad(..)) => {
                stmt.outputs().iter().any(|output| self.registers.contains(output))
            }
            Stmt::Set(local, ..) => self.locals.contains(&local.id) || (self.is_read_later)(local.id),
            Stmt::If(..) | Stmt::For(..) | Stmt::Block(..) | Stmt::Do(Op::Parallel(_) | Op::EachLane(_)) => holds_live,
            Stmt::Do(Op::Rare) => false,
            _ => true,
        }
    }

    /// Returns whether any statement is needed.
    fn mark(&mut self, body: &[Stmt<Op>]) -> bool {
        let mut any_needed = false;
        for stmt in body.iter().rev() {
            let holds_live = stmt.inner().fold(false, |found, inner| self.mark(inner) | found);
            if self.is_needed(stmt, holds_live) {
                any_needed = true;
                self.registers.extend(stmt.inputs().into_iter().filter(|input| input.register().is_some()));
                if let Stmt::Let(_, Expr::Get(local, _)) = stmt {
                    self.locals.insert(local.id);
                }
            }
        }
        any_needed
    }

    fn sweep(&self, body: &mut Body<Op>) {
        body.retain_mut(|stmt| {
            stmt.inner_mut().into_iter().for_each(|inner| self.sweep(inner));
            let is_mark = |stmt: &Stmt<Op>| matches!(stmt, Stmt::Do(Op::Rare));
            is_mark(stmt) || self.is_needed(stmt, !stmt.inner().flatten().all(is_mark))
        });
    }
}
