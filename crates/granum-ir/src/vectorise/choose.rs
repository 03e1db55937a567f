//! Chooses which loop of each nest gets lanes, if any, and how many. The choice never changes a result.

use super::cost::Estimate;
use super::machine::{MAX_LANES, Machine};
use super::pass::{dead::remove_dead, group::group, simplify::simplify, split::split};
use super::routine::{Memory, Op, Parallel, Purpose, any, visit};
use super::shape::{Shape, Shapes, UNIFORM, analyse};
use crate::ir::{AccessId, BinaryOp, Body, Builder, Expr, LocalId, Scalar, Stmt, Val};
use std::collections::{HashMap, HashSet};

/// Lanes must promise to be this much faster, since they take longer to compile and the guess is rough.
const MARGIN: f64 = 1.15;
/// The most bytes of variables that all lanes together may have.
const MOST_LOCAL_BYTES: usize = 256 << 10;
/// A longer loop body stays scalar, or it would take many seconds to compile.
const MOST_STATEMENTS: usize = 12_000;
/// A longer loop body is compiled only once, with a mask, and not again for whole vectors.
const MOST_COPIED_STATEMENTS: usize = 3000;

/// Why a parallel loop has no lanes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    Prints,
    ClearsScratch,
    /// A lane could wait for a lock that another lane holds.
    MayWait,
    /// Two trips may update one element, which gives the right answer at least on one thread if they run in turn.
    MayCollide(Option<AccessId>),
    TooLarge,
    Slower,
    /// A loop inside it has them.
    InnerIsBetter,
    /// The machine asks for scalar code.
    Unwanted,
}

/// What has become of a loop that the kernel spells out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Choice {
    pub purpose: Purpose,
    pub lanes: Result<usize, Obstacle>,
}

/// Every parallel loop that remains has lanes. Adds to `choices` what has become of each.
pub fn choose(b: &Builder<Op>, machine: Machine, mut body: Body<Op>, choices: &mut Vec<Choice>) -> Body<Op> {
    let mut chooser = Chooser { b, machine, uses: count_uses(&body), decisions: HashMap::new(), choices };
    chooser.estimate(&Shapes::default(), 1).body(&body, &mut |parallel| chooser.decide(parallel));
    chooser.apply(&mut body);
    body
}

fn count_uses(body: &[Stmt<Op>]) -> HashMap<LocalId, usize> {
    let mut uses = HashMap::new();
    visit(body, &mut |stmt| stmt.slot().into_iter().for_each(|(local, _)| *uses.entry(local.id).or_default() += 1));
    uses
}

struct Chooser<'a> {
    b: &'a Builder<Op>,
    machine: Machine,
    uses: HashMap<LocalId, usize>,
    /// By the loop's counter.
    decisions: HashMap<Val, Result<Vectorised, Obstacle>>,
    choices: &'a mut Vec<Choice>,
}

struct Vectorised {
    /// What takes the place of the loop.
    statements: Body<Op>,
    lanes: usize,
    cycles: f64,
}

/// A plain loop that does the same.
fn in_order(b: &Builder<Op>, Parallel { counter, start, end, body, .. }: Parallel) {
    b.count(b.sub(end, start), |trip| {
        b.push(Stmt::Let(counter, Expr::Binary(BinaryOp::Add, start, trip)));
        b.splice(body);
    });
}

/// Makes all parallel loops plain.
fn all_in_order(b: &Builder<Op>, body: &mut Body<Op>) {
    for mut stmt in std::mem::take(body) {
        stmt.inner_mut().into_iter().for_each(|inner| all_in_order(b, inner));
        match stmt {
            Stmt::Do(Op::Parallel(parallel)) => body.extend(b.capture(|| in_order(b, *parallel)).0),
            _ => body.push(stmt),
        }
    }
}

fn expected_trips(parallel: &Parallel) -> f64 {
    parallel.trips().unwrap_or(if matches!(parallel.purpose, Purpose::Nested(_)) { 60 } else { 1000 }) as f64
}

impl Chooser<'_> {
    fn estimate<'s>(&self, shapes: &'s Shapes, lanes: usize) -> Estimate<'s> {
        Estimate { instructions: self.machine.instructions, shapes, lanes, is_full: true }
    }

    /// Returns the cycles of the better way.
    fn decide(&mut self, parallel: &Parallel) -> f64 {
        let own_uses = count_uses(&parallel.body);
        let mut private: Vec<_> =
            own_uses.keys().copied().filter(|local| own_uses[local] == self.uses[local]).collect();
        private.sort_unstable();
        let parallel = Parallel { private, ..parallel.clone() };

        let shapes = analyse(&parallel);
        let mut inner_has_lanes = false;
        let trip = self.estimate(&shapes, 1).body(&parallel.body, &mut |inner| {
            let cycles = self.decide(inner);
            inner_has_lanes |= self.decisions[&inner.counter].is_ok();
            cycles
        });
        let scalar = expected_trips(&parallel) * (0.5 + trip);
        let is_forced =
            self.machine.lanes.is_some() || parallel.purpose == Purpose::Upkeep && parallel.trips().is_some();
        let counter = parallel.counter;
        let decision = self.vectorise(parallel).and_then(|vectorised| match MARGIN * vectorised.cycles < scalar {
            false if !is_forced => Err(if inner_has_lanes { Obstacle::InnerIsBetter } else { Obstacle::Slower }),
            _ => Ok(vectorised),
        });
        let cycles = decision.as_ref().map_or(scalar, |vectorised| vectorised.cycles);
        self.decisions.insert(counter, decision);
        cycles
    }

    fn vectorise(&self, mut general: Parallel) -> Result<Vectorised, Obstacle> {
        let b = self.b;
        let statements = admit(&general.body)?;
        let private: HashSet<_> = general.private.iter().copied().collect();
        let tidy =
            |body: &Body<Op>, unrolls| remove_dead(simplify(b, body, unrolls), &|local| !private.contains(&local));
        if any(&general.body, &|stmt| matches!(stmt, Stmt::Do(Op::Parallel(_)))) {
            all_in_order(b, &mut general.body);
            general.body = tidy(&general.body, true);
        }
        general.is_cold = statements > MOST_COPIED_STATEMENTS;
        let mut stretches = if general.is_cold { None } else { split(b, &general) };
        let mut usual = general.clone();
        if let Some(stretches) = &stretches {
            usual.body = tidy(&stretches.body, true);
        }

        let shapes = analyse(&usual);
        if let Some(access) = collision(&usual, &shapes) {
            return Err(Obstacle::MayCollide(access));
        }
        group(b, &shapes, &mut usual.body);
        let shapes = analyse(&usual);
        let lanes = self.lanes(&usual, &shapes)?;
        let trip =
            Estimate { is_full: !usual.is_cold, ..self.estimate(&shapes, lanes) }.body(&usual.body, &mut |_| 0.0);
        let cycles = (expected_trips(&usual) / lanes as f64).ceil() * (1.0 + trip);

        let (statements, ()) = b.capture(|| match stretches.take() {
            None => b.effect(Op::Parallel(Box::new(Parallel { lanes, ..usual }))),
            Some(mut stretches) => {
                stretches.body = usual.body;
                stretches.emit(b, &Parallel { lanes, ..general });
            }
        });
        Ok(Vectorised { statements, lanes, cycles })
    }

    fn lanes(&self, parallel: &Parallel, shapes: &Shapes) -> Result<usize, Obstacle> {
        let mut bytes_by_size = [0; 4];
        let mut varying = 0;
        let mut has_loops = false;
        let mut gathers = false;
        let mut local_bytes = HashMap::new();
        visit(&parallel.body, &mut |stmt| {
            has_loops |= stmt.is_loop();
            local_bytes.extend(stmt.slot().map(|(local, _)| (local.id, local.len * local.ty.bytes())));
            let mut data = stmt.outputs().iter().filter(|&&value| shapes.of(value) == Shape::Varying);
            if let Stmt::Do(Op::Load(values, at) | Op::Store(at, values)) = stmt {
                let bytes = values[0].ty.bytes();
                gathers |=
                    !matches!(shapes.of(at.offset), Shape::Linear(stride) if stride.unsigned_abs() <= bytes as u64);
                bytes_by_size[bytes.ilog2() as usize] += bytes;
            }
            if let Some(value) = data.next().filter(|value| value.ty != Scalar::Bool) {
                varying += 1;
                // Wide integers mostly compute addresses, which say nothing about the data.
                let bytes = if value.ty.is_integer() && value.ty.bytes() == 8 { 1 } else { value.ty.bytes() };
                bytes_by_size[value.ty.bytes().ilog2() as usize] += bytes;
            }
        });
        let usual_bytes = 1 << (0..4).max_by_key(|&size| bytes_by_size[size]).expect("there are sizes");
        // More lanes than a register holds hide the latency of a chain from one trip to the next, while registers last.
        let registers = match varying {
            _ if parallel.purpose == Purpose::Upkeep && parallel.trips().is_some() => MAX_LANES,
            _ if !has_loops && parallel.partials.is_none() => 1,
            ..=16 if !gathers => 4,
            ..=64 if has_loops || !gathers => 2,
            _ => 1,
        };
        let wanted = registers * self.machine.instructions.register_bytes() / usual_bytes;
        let lane_bytes: usize = parallel.private.iter().filter_map(|local| local_bytes.get(local)).sum();
        let room = MOST_LOCAL_BYTES / lane_bytes.max(1);
        let trips =
            parallel.trips().map_or(MAX_LANES, |trips| (trips.min(MAX_LANES as u64) as usize).next_power_of_two());
        match self.machine.lanes.unwrap_or(wanted).min(trips).min(parallel.partials.unwrap_or(MAX_LANES)) {
            _ if self.machine.lanes == Some(1) => Err(Obstacle::Unwanted),
            ..=1 => Err(Obstacle::Slower),
            lanes if lanes > room => Err(Obstacle::TooLarge),
            lanes => Ok(lanes),
        }
    }

    fn apply(&mut self, body: &mut Body<Op>) {
        let b = self.b;
        for mut stmt in std::mem::take(body) {
            let Stmt::Do(Op::Parallel(mut parallel)) = stmt else {
                stmt.inner_mut().into_iter().for_each(|inner| self.apply(inner));
                body.push(stmt);
                continue;
            };
            let decision = self.decisions.remove(&parallel.counter).unwrap_or(Err(Obstacle::Slower));
            let lanes = decision.as_ref().map(|vectorised| vectorised.lanes).map_err(|obstacle| *obstacle);
            let choice = Choice { purpose: parallel.purpose, lanes };
            if parallel.purpose != Purpose::Upkeep && !self.choices.contains(&choice) {
                self.choices.push(choice);
            }
            body.extend(decision.map(|vectorised| vectorised.statements).unwrap_or_else(|_| {
                self.apply(&mut parallel.body);
                b.capture(|| in_order(b, *parallel)).0
            }));
        }
    }
}

/// Refuses statements that lanes cannot run, and counts the others.
fn admit(body: &[Stmt<Op>]) -> Result<usize, Obstacle> {
    let mut statements = 0;
    let mut obstacle = None;
    visit(body, &mut |stmt| {
        statements += 1;
        obstacle = obstacle.or(match stmt {
            Stmt::Do(Op::Print(..)) => Some(Obstacle::Prints),
            Stmt::Do(Op::Zero(..)) => Some(Obstacle::ClearsScratch),
            Stmt::Loop(inner) if any(inner, &|stmt| matches!(stmt, Stmt::Do(Op::EachLane(_)))) => {
                Some(Obstacle::MayWait)
            }
            _ => (statements > MOST_STATEMENTS).then_some(Obstacle::TooLarge),
        });
    });
    obstacle.map_or(Ok(statements), Err)
}

/// A store to memory that the loop also reads, at which two lanes may meet.
fn collision(parallel: &Parallel, shapes: &Shapes) -> Option<Option<AccessId>> {
    let mut read: HashSet<Memory> = HashSet::new();
    let mut serial = HashSet::new();
    let mut suspects = Vec::new();
    visit(&parallel.body, &mut |stmt| match stmt {
        Stmt::Do(Op::EachLane(body)) => visit(body, &mut |stmt| _ = serial.insert(std::ptr::from_ref(stmt))),
        _ if serial.contains(&std::ptr::from_ref(stmt)) => {}
        Stmt::Do(Op::Load(_, at)) => _ = read.insert(at.memory),
        Stmt::Do(Op::Store(at, _)) if [UNIFORM, Shape::Varying].contains(&shapes.of(at.offset)) => suspects.push(at),
        _ => {}
    });
    let collides = |memory| read.contains(memory) && !parallel.disjoint.contains(memory);
    suspects.into_iter().find(|at| collides(&at.memory)).map(|at| at.access)
}
