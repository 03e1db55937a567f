//! The invariants of a [`Routine`], beyond [those of all statements](crate::ir::verify).
//!
//! - It has no positions, and an offset is a `u64`.
//! - The scalars of one load or store have one type. Only memory that may be written is changed.
//! - An atomic is within [`Op::EachLane`]. No jump leaves that, or a parallel loop.
//! - The lanes of a loop are a power of two, and no more than its partial results. No loop with lanes is inside another.
//! - Once it is [closed](super::pass::close), a register is read only after its statement, in the same list or inside it.

use super::machine::MAX_LANES;
use super::routine::{Op, Routine, locals, register_count};
use crate::ir::verify::{Dominance, Verified, Verifier, Verify, atomic, require};
use crate::ir::{Position, Scalar, Stmt, Val};
use std::collections::HashSet;

/// What is around a statement.
#[derive(Clone, Copy, Default)]
pub struct Surroundings {
    has_lanes: bool,
    is_each_lane: bool,
}

/// For a routine whose registers need not be closed.
pub fn routine(routine: &Routine) -> Verified {
    let mut v = Verifier::new(register_count(&routine.body), &locals(&routine.body));
    v.forbidden_positions.extend(Position::OF_TEAMS.into_iter().chain(Position::OF_GPUS));
    v.dominance = Dominance::Textual;
    v.body(&routine.body, &mut Surroundings::default())
}

pub fn closed_routine(closed: &Routine) -> Verified {
    routine(closed)?;
    scopes(&closed.body, &mut HashSet::new())
}

fn scopes(body: &[Stmt<Op>], visible: &mut HashSet<Val>) -> Verified {
    for stmt in body {
        for input in stmt.inputs().into_iter().filter(|input| input.register().is_some()) {
            require(visible.contains(&input), || format!("{input} is read outside the list that assigns it"))?;
        }
        visible.extend(stmt.outputs());
        stmt.inner().try_for_each(|inner| scopes(inner, visible))?;
        if stmt.is_loop() {
            stmt.outputs().iter().for_each(|counter| _ = visible.remove(counter));
        }
    }
    body.iter().flat_map(Stmt::outputs).for_each(|output| _ = visible.remove(output));
    Ok(())
}

fn one_type(values: &[Val]) -> Verified {
    let has_one_type = values.first().is_some_and(|first| values.iter().all(|value| value.ty == first.ty));
    require(has_one_type, || "a load or a store needs scalars of one type".into())
}

impl Verify for Op {
    type Context<'a> = Surroundings;

    fn verify(&self, v: &mut Verifier, around: &mut Surroundings) -> Verified {
        if let Some(at) = self.address() {
            v.read_as(at.offset, Scalar::U64)?;
            require(matches!(self, Op::Load(..)) || at.memory.is_written(), || format!("{:?} is changed", at.memory))?;
        }
        match *self {
            Op::Load(ref values, _) => one_type(values).and_then(|()| v.assign_all(values)),
            Op::Store(_, ref values) => one_type(values).and_then(|()| v.read_all(values)),
            Op::Atomic { old, op, value, .. } => {
                require(around.is_each_lane, || format!("the atomic that gives {old} is outside `each_lane`"))?;
                atomic(v, old, op, value)
            }
            Op::AtomicLoad(to, _) => v.assign(to),
            Op::Accumulate { value, .. } => v.read(value),
            Op::Zero(_, bytes) => v.read_as(bytes, Scalar::U64),
            Op::Residue { owed, old, addend, .. } => {
                v.read_as(old, Scalar::F32)?;
                v.read_as(addend, Scalar::F32)?;
                v.assign(owed)
            }
            Op::Fault(_, ref words) | Op::Print(_, ref words) => v.read_all(words),
            Op::Fence | Op::Poll | Op::Rare => Ok(()),
            Op::Parallel(ref parallel) => {
                let lanes = parallel.lanes;
                let most = if around.has_lanes { 1 } else { parallel.partials.unwrap_or(MAX_LANES) };
                let fits = lanes.is_power_of_two() && lanes <= most;
                require(fits, || format!("the loop over {} cannot have {lanes} lanes", parallel.counter))?;
                v.read_as(parallel.start, Scalar::U64)?;
                v.read_as(parallel.end, Scalar::U64)?;
                v.function(|v| {
                    v.assign(parallel.counter)?;
                    v.body(&parallel.body, &mut Surroundings { has_lanes: around.has_lanes || lanes > 1, ..*around })
                })
            }
            Op::EachLane(ref body) => v.function(|v| v.body(body, &mut Surroundings { is_each_lane: true, ..*around })),
        }
    }
}
