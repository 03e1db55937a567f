//! Turns atomics whose old values nobody reads into accumulations, for which back ends have cheaper ways.

use crate::ir::{AccessId, Accumulation, Body, Effect, Home, Kernel, Stmt, Table, Val, walk_deep};
use std::collections::{HashMap, HashSet};

/// Does so for the arrays with which the kernel does nothing else, so that no thread can tell when an update arrives.
pub(super) fn accumulate_unread_atomics(kernel: &mut Kernel) {
    let mut read: HashSet<Val> = kernel.functions().flat_map(|function| &function.results).copied().collect();
    let mut accesses = HashMap::new();
    let mut other_uses = Table::filled(0, kernel.arrays.len());
    for function in kernel.functions() {
        walk_deep(&function.body, &mut |stmt| {
            read.extend(stmt.inputs());
            if let Stmt::Do(Effect::Locate { element, access, .. }) = *stmt {
                accesses.insert(element, access);
            }
            stmt.cells().for_each(|cell| other_uses[cell.array] += 1);
        });
    }
    let unread = Unread { read, accesses };
    let mut arrays = Vec::new();
    visit(&mut kernel.body.body, &mut |stmt| {
        if let Some(Accumulation { access, cell, .. }) = unread.accumulation(stmt)
            && !kernel.accesses[access].is_distinct
        {
            other_uses[cell.array] -= 1;
            let is_captured = matches!(kernel.arrays[cell.array].home, Home::Captured(_));
            arrays.extend((other_uses[cell.array] == 0 && is_captured).then_some(cell.array));
        }
    });
    visit(&mut kernel.body.body, &mut |stmt| {
        if let Some(accumulation) = unread.accumulation(stmt).filter(|found| arrays.contains(&found.cell.array)) {
            *stmt = Stmt::Do(Effect::Accumulate(accumulation));
        }
    });
}

/// Visits the statements, and those of their nested ranges. The bodies of locks and reducers keep their atomics.
fn visit(body: &mut Body<Effect>, change: &mut impl FnMut(&mut Stmt<Effect>)) {
    for stmt in body {
        change(stmt);
        match stmt {
            Stmt::Do(Effect::Nested(nested)) => visit(&mut nested.body.body, change),
            _ => stmt.bodies_mut().for_each(|inner| visit(inner, change)),
        }
    }
}

struct Unread {
    read: HashSet<Val>,
    /// The access that each located element belongs to.
    accesses: HashMap<Val, AccessId>,
}

impl Unread {
    fn accumulation(&self, stmt: &Stmt<Effect>) -> Option<Accumulation> {
        let &Stmt::Do(Effect::Atomic(old, op, cell, value)) = stmt else { return None };
        let op = op.arithmetic().filter(|op| Accumulation::OPS.contains(op) && !self.read.contains(&old))?;
        Some(Accumulation {
            access: *self.accesses.get(&cell.element)?,
            cell,
            op,
            value,
            overflow: None,
            was_atomic: true,
        })
    }
}
