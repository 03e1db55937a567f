//! Merges the loads, and the stores, of adjacent scalars that the lanes reach with gaps in between.
//!
//! The three components of `x[[j, d]]` are then one load for each lane and a transposition, and not three gathers.
//! Loads move up to the first of their group, and stores down to the last.

use super::simplify::split_constant;
use crate::ir::{Body, Builder, Scalar, Stmt, Val};
use crate::vectorise::routine::{Address, Memory, Op, always_faults};
use crate::vectorise::shape::{Shape, Shapes};
use std::collections::HashMap;
use std::ops::Range;

pub fn group(b: &Builder<Op>, shapes: &Shapes, body: &mut Body<Op>) {
    for stmt in body.iter_mut().filter(|stmt| !matches!(stmt, Stmt::Do(Op::EachLane(_)))) {
        stmt.inner_mut().into_iter().for_each(|inner| group(b, shapes, inner));
    }
    let loads = find(b, shapes, body, false);
    merge(b, body, loads, false);
    let stores = find(b, shapes, body, true);
    merge(b, body, stores, true);
}

#[derive(Clone)]
struct Member {
    /// That of its statement.
    position: usize,
    /// From the base.
    bytes: Range<i64>,
    value: Val,
}

/// Accesses that may all move to one place.
struct Group {
    memory: Memory,
    base: Val,
    ty: Scalar,
    members: Vec<Member>,
    /// What has been stored since the first, which a later load must not overtake.
    stored: Vec<Range<i64>>,
}

fn overlap(a: &Range<i64>, b: &Range<i64>) -> bool {
    a.start < b.end && b.start < a.end
}

fn find(b: &Builder<Op>, shapes: &Shapes, body: &[Stmt<Op>], of_stores: bool) -> Vec<Group> {
    let mut open: Vec<Group> = Vec::new();
    let mut closed = Vec::new();
    for (position, stmt) in body.iter().enumerate() {
        let (at, values, is_store) = match stmt {
            Stmt::Do(Op::Load(values, at)) => (at, values, false),
            Stmt::Do(Op::Store(at, values)) => (at, values, true),
            Stmt::Let(..) | Stmt::Set(..) => continue,
            // After a fault it does not matter what has been stored.
            Stmt::If(_, then, otherwise)
                if of_stores && otherwise.is_empty() && then.len() == 1 && always_faults(then) =>
            {
                continue;
            }
            _ => {
                closed.append(&mut open);
                continue;
            }
        };
        let ty = values[0].ty;
        let (base, start) = split_constant(b, at.offset);
        let bytes = start as i64..(start as i64).saturating_add((values.len() * ty.bytes()) as i64);
        let is_in_the_way = |group: &mut Group| match (of_stores, is_store) {
            _ if group.memory != at.memory => false,
            (true, _) => group.base != base || group.members.iter().any(|member| overlap(&member.bytes, &bytes)),
            (false, true) => group.base != base,
            (false, false) => group.base == base && group.stored.iter().any(|stored| overlap(stored, &bytes)),
        };
        closed.extend(open.extract_if(.., is_in_the_way));
        if is_store && !of_stores {
            open.iter_mut()
                .filter(|group| group.memory == at.memory)
                .for_each(|group| group.stored.push(bytes.clone()));
        }
        let has_gaps = match shapes.of(at.offset) {
            Shape::Linear(stride) => stride.unsigned_abs() > ty.bytes() as u64,
            Shape::Varying => true,
        };
        if is_store == of_stores && values.len() == 1 && has_gaps {
            let found = open.iter().position(|group| (group.memory, group.base, group.ty) == (at.memory, base, ty));
            let group = match found {
                Some(found) => &mut open[found],
                None => open.push_mut(Group { memory: at.memory, base, ty, members: Vec::new(), stored: Vec::new() }),
            };
            group.members.push(Member { position, bytes, value: values[0] });
        }
    }
    closed.append(&mut open);
    closed
}

fn merge(b: &Builder<Op>, body: &mut Body<Op>, groups: Vec<Group>, of_stores: bool) {
    let mut replacements: HashMap<usize, Body<Op>> = HashMap::new();
    for Group { base, mut members, .. } in groups {
        members.sort_by_key(|member| member.bytes.start);
        for run in members.chunk_by(|a, b| a.bytes.end == b.bytes.start).filter(|run| run.len() > 1) {
            let positions = run.iter().map(|member| member.position);
            replacements.extend(positions.clone().map(|position| (position, Vec::new())));
            let place = if of_stores { positions.max() } else { positions.min() }.expect("a run has members");
            let Stmt::Do(Op::Load(_, old) | Op::Store(old, _)) = body[place] else { unreachable!("it is a member") };
            let (merged, ()) = b.capture(|| {
                let at = Address { offset: b.add(base, base.like(run[0].bytes.start.into())), ..old };
                let values = run.iter().map(|member| member.value).collect();
                b.effect(if of_stores { Op::Store(at, values) } else { Op::Load(values, at) });
            });
            replacements.insert(place, merged);
        }
    }
    for (position, stmt) in std::mem::take(body).into_iter().enumerate() {
        match replacements.remove(&position) {
            Some(replacement) => body.extend(replacement),
            None => body.push(stmt),
        }
    }
}
