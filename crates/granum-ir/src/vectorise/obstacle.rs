//! What keeps a loop from having lanes.

use super::pass::simplify::split_constant;
use super::routine::{Memory, Op, Parallel, Purpose, any, visit, visit_lanes};
use super::shape::{Shape, Shapes, UNIFORM};
use crate::ir::{AccessId, Builder, Expr, Stmt, Val};
use std::collections::{HashMap, HashSet};

/// A longer loop body stays scalar, or it would take many seconds to compile.
const MOST_STATEMENTS: usize = 12_000;

/// Why a loop has no lanes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    Prints,
    ClearsScratch,
    /// A lane could wait for a lock that another lane holds.
    MayWait,
    /// Two trips may update one element, which gives the right answer at least on one thread if they run in turn.
    MayCollide(Option<AccessId>),
    /// One trip may depend on another.
    Ordered,
    TooLarge,
    Slower,
    /// A loop inside it has them.
    InnerIsBetter,
    /// The machine asks for scalar code.
    Unwanted,
}

pub fn count_statements(body: &[Stmt<Op>]) -> usize {
    let mut statements = 0;
    visit(body, &mut |_| statements += 1);
    statements
}

/// The obstacles that the statements show by themselves.
pub fn in_statements(parallel: &Parallel) -> Result<(), Obstacle> {
    let is_plain = matches!(parallel.purpose, Purpose::Loop(_));
    let mut obstacle = None;
    visit(&parallel.body, &mut |stmt| {
        obstacle = obstacle.or(match stmt {
            Stmt::Do(Op::Print(..)) => Some(Obstacle::Prints),
            Stmt::Do(Op::Zero(..)) => Some(Obstacle::ClearsScratch),
            Stmt::Loop(inner) if any(inner, &|stmt| matches!(stmt, Stmt::Do(Op::EachLane(_)))) => {
                Some(Obstacle::MayWait)
            }
            Stmt::Do(Op::EachLane(inner)) if is_plain || matches!(inner[..], [Stmt::Do(Op::Fence)]) => {
                Some(Obstacle::Ordered)
            }
            // Lanes can share a local only if each has an element of its own.
            Stmt::Set(local, at, _) if is_plain || local.len == 1 || at.constant().is_some() => {
                parallel.private.binary_search(&local.id).is_err().then_some(Obstacle::Ordered)
            }
            _ => None,
        });
    });
    let is_too_large = count_statements(&parallel.body) > MOST_STATEMENTS;
    obstacle.or(is_too_large.then_some(Obstacle::TooLarge)).map_or(Ok(()), Err)
}

/// The obstacles that depend on where the lanes load and store.
pub fn in_accesses(b: &Builder<Op>, parallel: &Parallel, shapes: &Shapes) -> Result<(), Obstacle> {
    match parallel.purpose {
        Purpose::Loop(_) if faults_in_order(parallel) && trips_are_apart(b, parallel, shapes) => Ok(()),
        Purpose::Loop(_) => Err(Obstacle::Ordered),
        _ => collision(parallel, shapes),
    }
}

/// Looks for a store to memory that the loop also reads, at which two lanes may meet.
fn collision(parallel: &Parallel, shapes: &Shapes) -> Result<(), Obstacle> {
    let mut read: HashSet<Memory> = HashSet::new();
    let mut suspects = Vec::new();
    visit_lanes(&parallel.body, &mut |stmt| match stmt {
        Stmt::Do(Op::Load(_, at)) => _ = read.insert(at.memory),
        Stmt::Do(Op::Store(at, _)) if [UNIFORM, Shape::Varying].contains(&shapes.of(at.offset)) => suspects.push(at),
        _ => {}
    });
    let collides = |memory| read.contains(memory) && !parallel.disjoint.contains(memory);
    suspects.into_iter().find(|at| collides(&at.memory)).map_or(Ok(()), |at| Err(Obstacle::MayCollide(at.access)))
}

/// Whether the first lane to fault is sure to be the first trip that would.
fn faults_in_order(parallel: &Parallel) -> bool {
    let mut faults = 0;
    visit(&parallel.body, &mut |stmt| faults += usize::from(matches!(stmt, Stmt::Do(Op::Fault(..)))));
    faults == 0 || faults == 1 && !any(&parallel.body, &Stmt::is_loop)
}

/// Whether each trip has a window of its own in every memory that the loop changes.
fn trips_are_apart(b: &Builder<Op>, parallel: &Parallel, shapes: &Shapes) -> bool {
    // The registers that may take several values within one trip.
    let mut changing = HashSet::new();
    let mut changed = HashSet::new();
    let mut accesses: HashMap<Memory, Vec<(Val, i128, i128)>> = HashMap::new();
    visit(&parallel.body, &mut |stmt| {
        let is_pure = matches!(stmt, Stmt::Let(_, expr) if !matches!(expr, Expr::Get(..)));
        if !is_pure || stmt.inputs().iter().any(|input| changing.contains(input)) {
            changing.extend(stmt.outputs().iter().copied());
        }
        let (at, bytes) = match stmt {
            Stmt::Do(Op::Load(values, at) | Op::Store(at, values)) => (at, values.len() * values[0].ty.bytes()),
            Stmt::Do(Op::Accumulate { at, value, .. }) => (at, value.ty.bytes()),
            _ => return,
        };
        let (base, start) = split_constant(b, at.offset);
        let start = i128::from(start as i64);
        accesses.entry(at.memory).or_default().push((base, start, start + bytes as i128));
        changed.extend((!matches!(stmt, Stmt::Do(Op::Load(..)))).then_some(at.memory));
    });
    changed.iter().all(|memory| {
        let (base, first, _) = accesses[memory][0];
        let Shape::Linear(stride) = shapes.of(base) else { return false };
        // A huge stride could wrap around.
        let Ok(stride) = i32::try_from(stride) else { return false };
        let start = accesses[memory].iter().fold(first, |start, access| start.min(access.1));
        let is_in_window = |&(own, _, end): &(Val, i128, i128)| own == base && end - start <= i128::from(stride).abs();
        !changing.contains(&base) && accesses[memory].iter().all(is_in_window)
    })
}
