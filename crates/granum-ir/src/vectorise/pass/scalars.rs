//! Splits an array that is only indexed by constants into single variables, so that each has a shape of its own.

use crate::ir::{Body, Builder, Expr, Local, LocalId, Stmt, Val};
use crate::vectorise::routine::{Op, visit};
use std::collections::{HashMap, HashSet};

pub fn split_arrays(b: &Builder<Op>, mut body: Body<Op>) -> Body<Op> {
    let mut indexed = HashSet::new();
    visit(&body, &mut |stmt| {
        indexed.extend(stmt.slot().filter(|slot| slot.1.constant().is_none()).map(|slot| slot.0.id))
    });
    rename(b, &mut body, &indexed, &mut HashMap::new());
    body
}

fn rename(
    b: &Builder<Op>,
    body: &mut Body<Op>,
    indexed: &HashSet<LocalId>,
    parts: &mut HashMap<(LocalId, Val), Local>,
) {
    for stmt in body {
        if let Stmt::Let(_, Expr::Get(local, at)) | Stmt::Set(local, at, _) = stmt
            && local.len > 1
            && !indexed.contains(&local.id)
        {
            *local = *parts.entry((local.id, *at)).or_insert_with(|| b.local(local.ty, 1));
            *at = Val::u32(0);
        }
        stmt.inner_mut().into_iter().for_each(|inner| rename(b, inner, indexed, parts));
    }
}
