//! Chooses which loop of each nest gets lanes, if any. The choice never changes a result.

use super::cost::{Estimate, LONG, SHORT, lanes_from_llvm, stall};
use super::machine::Machine;
use super::obstacle::{self, Obstacle, count_statements};
use super::pass::split::{Split, split};
use super::pass::{dead::remove_dead, fork::fork_loads, group::group, simplify::simplify};
use super::routine::{Op, Parallel, Purpose, any, visit};
use super::shape::{Shapes, analyse};
use super::width;
use crate::ir::{BinaryOp, Body, Builder, Expr, LocalId, Stmt, Val};
use std::collections::HashMap;

/// Other code must promise to be this much faster, since it takes longer to compile and the guess is rough.
const MARGIN: f64 = 1.15;
/// A longer loop body is compiled only once, with a mask, and not again for whole vectors.
const MOST_COPIED_STATEMENTS: usize = 3000;
/// A longer loop body without lanes is not cut into stretches.
const MOST_SPLIT_STATEMENTS: usize = 300;

/// What has become of a loop that the kernel spells out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Choice {
    pub purpose: Purpose,
    pub lanes: Result<usize, Obstacle>,
}

/// Every parallel loop that remains has lanes, or is a general copy. Adds to `choices` what has become of each.
pub fn choose(b: &Builder<Op>, machine: Machine, mut body: Body<Op>, choices: &mut Vec<Choice>) -> Body<Op> {
    let mut chooser = Chooser { b, machine, uses: count_uses(&body), decisions: HashMap::new(), choices };
    chooser.decide_within(&body);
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
    decisions: HashMap<Val, Decision>,
    choices: &'a mut Vec<Choice>,
}

struct Decision {
    lanes: Result<usize, Obstacle>,
    way: Way,
}

/// One way to run a loop.
struct Way {
    /// What takes the place of the loop, unless it merely runs in order.
    statements: Option<Body<Op>>,
    lanes: usize,
    /// Whether it costs what a plain loop of its statements does.
    is_plain: bool,
    /// The cycles before the first trip.
    setup: f64,
    /// The cycles of a trip of all lanes, if the loops of unknown length inside it are [`SHORT`], and if they are [`LONG`].
    trip: [f64; 2],
}

impl Way {
    /// `own` and `inner` are the trips that this loop and those inside it are taken to have, where they are unknown.
    fn cycles(&self, parallel: &Parallel, own: f64, inner: f64) -> f64 {
        let is_launch = matches!(parallel.purpose, Purpose::Axis(_) | Purpose::Teams);
        let trips = parallel.trips().map_or(if is_launch { LONG } else { own }, |trips| trips as f64);
        self.setup + (trips / self.lanes as f64).ceil() * self.trip[usize::from(inner == LONG)]
    }

    /// Whether it gains on average, and never loses much.
    fn beats(&self, other: &Way, parallel: &Parallel) -> bool {
        let ratio = |inner| self.cycles(parallel, LONG, inner) / other.cycles(parallel, LONG, inner);
        MARGIN * (ratio(SHORT) * ratio(LONG)).sqrt() < 1.0 && ratio(SHORT).max(ratio(LONG)) < MARGIN
    }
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

impl Chooser<'_> {
    /// Returns whether any loop has got lanes.
    fn decide_within(&mut self, body: &[Stmt<Op>]) -> bool {
        let mut has_lanes = false;
        for stmt in body {
            let inner_has_lanes = stmt.inner().fold(false, |found, inner| self.decide_within(inner) | found);
            has_lanes |= inner_has_lanes;
            if let Stmt::Do(Op::Parallel(parallel)) = stmt {
                let decision = self.decide(parallel, inner_has_lanes);
                has_lanes |= decision.lanes.is_ok();
                self.decisions.insert(parallel.counter, decision);
            }
        }
        has_lanes
    }

    fn decide(&self, parallel: &Parallel, inner_has_lanes: bool) -> Decision {
        let own_uses = count_uses(&parallel.body);
        let mut private: Vec<_> =
            own_uses.keys().copied().filter(|local| own_uses[local] == self.uses[local]).collect();
        private.sort_unstable();
        let parallel = &Parallel { private, ..parallel.clone() };

        let plain = self.way(parallel, &analyse(parallel), None);
        let scalar = self.in_stretches(parallel).filter(|cut| cut.beats(&plain, parallel)).unwrap_or(plain);
        let is_upkeep = parallel.purpose == Purpose::Upkeep && parallel.trips().is_some();
        let is_forced = self.machine.lanes.is_some() || is_upkeep;
        match self.with_lanes(parallel.clone()) {
            Ok(way) if is_forced || way.beats(&scalar, parallel) => Decision { lanes: Ok(way.lanes), way },
            Ok(_) if inner_has_lanes => Decision { lanes: Err(Obstacle::InnerIsBetter), way: scalar },
            other => Decision { lanes: Err(other.err().unwrap_or(Obstacle::Slower)), way: scalar },
        }
    }

    /// `usual` is the loop as it mostly runs. With stretches, the other loop is their general copy.
    fn way(&self, usual: &Parallel, shapes: &Shapes, stretches: Option<(Split, Parallel)>) -> Way {
        let b = self.b;
        let estimate =
            |trips| Estimate { machine: self.machine, shapes, lanes: usual.lanes, is_full: !usual.is_cold, trips };
        let is_left_to_llvm = usual.lanes == 1 && matches!(usual.purpose, Purpose::Loop(_));
        let from_llvm = is_left_to_llvm.then(|| lanes_from_llvm(self.machine, usual, shapes)).flatten();
        let trip = [SHORT, LONG].map(|trips| {
            let inner = &|inner: &Parallel| {
                let way = &self.decisions[&inner.counter].way;
                (!way.is_plain).then(|| way.cycles(inner, trips, trips))
            };
            match from_llvm {
                Some(lanes) if trips == LONG => {
                    Estimate { lanes, ..estimate(trips) }.trip(&usual.body, inner) / lanes as f64
                }
                _ => estimate(trips).trip(&usual.body, inner) + stall(b, usual, shapes),
            }
        });
        let setup = stretches.as_ref().map_or(0.0, |(stretches, _)| stretches.cycles());
        let emit_usual = |stretch: Parallel| match stretch.lanes {
            1 => in_order(b, stretch),
            _ => b.effect(Op::Parallel(Box::new(stretch))),
        };
        let statements = match stretches {
            Some((stretches, general)) => Some(b.capture(|| stretches.emit(b, usual, &general, &emit_usual)).0),
            None => (usual.lanes > 1).then(|| b.capture(|| emit_usual(usual.clone())).0),
        };
        Way { is_plain: statements.is_none() && from_llvm.is_none(), statements, lanes: usual.lanes, setup, trip }
    }

    fn tidy(&self, parallel: &Parallel, body: &Body<Op>) -> Body<Op> {
        remove_dead(simplify(self.b, body, true), &|local| parallel.private.binary_search(&local).is_err())
    }

    /// Without lanes, stretches still take checks and divisions out of a tight loop.
    fn in_stretches(&self, general: &Parallel) -> Option<Way> {
        let is_tight = count_statements(&general.body) <= MOST_SPLIT_STATEMENTS && !any(&general.body, &Stmt::is_loop);
        let (stretches, body) = is_tight.then(|| split(self.b, general))??;
        let usual = &Parallel { body: self.tidy(general, &body), ..general.clone() };
        Some(self.way(usual, &analyse(usual), Some((stretches, general.clone()))))
    }

    fn with_lanes(&self, mut general: Parallel) -> Result<Way, Obstacle> {
        let b = self.b;
        obstacle::in_statements(&general)?;
        general.is_cold = count_statements(&general.body) > MOST_COPIED_STATEMENTS;
        if any(&general.body, &|stmt| matches!(stmt, Stmt::Do(Op::Parallel(_)))) {
            all_in_order(b, &mut general.body);
            general.body = self.tidy(&general, &general.body);
        }
        let (stretches, body) = (!general.is_cold).then(|| split(b, &general)).flatten().unzip();
        let mut usual = general.clone();
        if let Some(body) = body {
            usual.body = self.tidy(&general, &body);
        }

        let shapes = analyse(&usual);
        obstacle::in_accesses(b, &usual, &shapes)?;
        group(b, &shapes, &mut usual.body);
        fork_loads(b, self.machine.instructions, &analyse(&usual), &mut usual);
        let shapes = analyse(&usual);
        usual.lanes = width::lanes(self.machine, &usual, &shapes)?;
        // Only the usual copy of a plain loop is known to have independent trips.
        general.lanes = if matches!(general.purpose, Purpose::Loop(_)) { 1 } else { usual.lanes };
        Ok(self.way(&usual, &shapes, stretches.map(|stretches| (stretches, general))))
    }

    fn apply(&mut self, body: &mut Body<Op>) {
        let b = self.b;
        for mut stmt in std::mem::take(body) {
            let Stmt::Do(Op::Parallel(mut parallel)) = stmt else {
                stmt.inner_mut().into_iter().for_each(|inner| self.apply(inner));
                body.push(stmt);
                continue;
            };
            let Decision { lanes, way } = self.decisions.remove(&parallel.counter).expect("each loop has a decision");
            let choice = Choice { purpose: parallel.purpose, lanes };
            let is_news = match parallel.purpose {
                Purpose::Upkeep => false,
                Purpose::Loop(_) => lanes.is_ok(),
                _ => true,
            };
            if is_news && !self.choices.contains(&choice) {
                self.choices.push(choice);
            }
            body.extend(way.statements.unwrap_or_else(|| {
                self.apply(&mut parallel.body);
                b.capture(|| in_order(b, *parallel)).0
            }));
        }
    }
}
