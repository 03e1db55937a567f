//! Tells users what has become of their kernel, from the routine that runs.

use super::access::Pattern;
use super::choose::Choice;
use super::obstacle::Obstacle;
use super::routine::{Op, Purpose, Routine, visit_lanes};
use super::shape::{Shape, analyse};
use super::variant::Variant;
use crate::ir::{AccessId, Kernel, Location, Message, Stmt};

/// A line for each parallel loop, then one for the gathers and one for the checks.
pub fn explain(kernel: &Kernel, variant: &Variant, routine: &Routine, choices: &[Choice]) -> Vec<String> {
    let location = |access: AccessId| kernel.sites[kernel.accesses[access].site].location;
    let mut lines: Vec<_> = choices.iter().map(|choice| describe(kernel, choice, location)).collect();
    if kernel.output.is_some() {
        lines.insert(0, "no lanes along the scan, because each prefix needs the one before".into());
    } else if variant.has_short_rows {
        lines.insert(0, "no lanes along the launch, because a thread gets too few indices in a row".into());
    } else if lines.is_empty() {
        lines.push("no lanes, because its loops must run in order".into());
    }

    let mut found = Findings::default();
    found.collect(kernel, &routine.body, &location);
    let kinds = [
        ("interleaved accesses", found.interleaved),
        ("gathers", found.gathers),
        ("scatters", found.scatters),
        ("bounds checks", found.bounds_checks),
        ("other checks", found.other_checks),
        ("checks once for each stretch of indices", found.hoisted_checks),
    ];
    let has_bounds_checks = !kinds[3].1.is_empty() || !kinds[5].1.is_empty();
    for (kind, mut locations) in kinds.into_iter().filter(|(_, locations)| !locations.is_empty()) {
        locations.sort_by_key(|location| (location.file, location.line));
        locations.dedup();
        let list: Vec<_> = locations.iter().map(Location::to_string).collect();
        lines.push(format!("{kind} at {}", list.join(", ")));
    }
    lines.extend((!has_bounds_checks).then(|| "no bounds checks".into()));
    lines
}

fn describe(kernel: &Kernel, choice: &Choice, location: impl Fn(AccessId) -> Location) -> String {
    let along = match choice.purpose {
        Purpose::Axis(axis) => format!("along axis {axis} at {}", kernel.start),
        Purpose::Nested(location) => format!("along the range at {location}"),
        Purpose::Loop(location) => format!("along the loop at {location}"),
        Purpose::Teams => format!("across the teams at {}", kernel.start),
        Purpose::Threads | Purpose::Upkeep => format!("across a team's threads at {}", kernel.start),
    };
    let reason = match choice.lanes {
        Ok(lanes) => return format!("{lanes} lanes {along}"),
        Err(Obstacle::Prints) => "it prints".into(),
        Err(Obstacle::ClearsScratch) => "it asks for scratch".into(),
        Err(Obstacle::MayWait) => "a loop with an atomic in it may wait for another index".into(),
        Err(Obstacle::MayCollide(access)) => {
            format!("two indices may update one element at {}", access.map_or(kernel.start, location))
        }
        Err(Obstacle::Ordered) => "one index may leave a variable to the next".into(),
        Err(Obstacle::TooLarge) => "its code or its variables are too large".into(),
        Err(Obstacle::Slower) => "scalar code is expected to be as fast".into(),
        Err(Obstacle::InnerIsBetter) => "a loop inside it has them".into(),
        Err(Obstacle::Unwanted) => "GRANUM_LANES is 1".into(),
    };
    format!("no lanes {along}, because {reason}")
}

#[derive(Default)]
struct Findings {
    interleaved: Vec<Location>,
    gathers: Vec<Location>,
    scatters: Vec<Location>,
    bounds_checks: Vec<Location>,
    other_checks: Vec<Location>,
    /// Those that are left only in the general copy of a split loop.
    hoisted_checks: Vec<Location>,
}

impl Findings {
    fn collect(&mut self, kernel: &Kernel, body: &[Stmt<Op>], location: &impl Fn(AccessId) -> Location) {
        for stmt in body {
            match stmt {
                Stmt::Do(Op::Fault(site, _)) => {
                    let site = &kernel.sites[*site];
                    let is_bounds =
                        !matches!(site.message, Message::Text(_) | Message::Panic(_) | Message::DivergentBarrier);
                    if is_bounds { &mut self.bounds_checks } else { &mut self.other_checks }.push(site.location);
                }
                Stmt::If(_, usual, general)
                    if let [Stmt::Do(Op::Parallel(general))] = &general[..]
                        && general.is_cold =>
                {
                    self.collect(kernel, usual, location);
                    let mut rare = Findings::default();
                    rare.collect(kernel, &general.body, location);
                    let is_gone = |at: &Location| !self.bounds_checks.contains(at) && !self.other_checks.contains(at);
                    let gone: Vec<_> =
                        rare.bounds_checks.into_iter().chain(rare.other_checks).filter(is_gone).collect();
                    self.hoisted_checks.extend(gone);
                    continue;
                }
                Stmt::Do(Op::Parallel(parallel)) => {
                    let shapes = analyse(parallel);
                    visit_lanes(&parallel.body, &mut |stmt| {
                        if let Stmt::Do(op @ (Op::Load(values, at) | Op::Store(at, values))) = stmt {
                            let is_store = matches!(op, Op::Store(..));
                            let shape = shapes.of(at.offset);
                            let list = match Pattern::of(shape, values[0].ty, values.len(), is_store, true) {
                                Pattern::Uniform | Pattern::Interleaved(1 | -1) => return,
                                _ if shape == Shape::Linear(0) => return,
                                Pattern::Interleaved(_) => &mut self.interleaved,
                                Pattern::Rows if values.len() > 1 && shape != Shape::Varying => &mut self.interleaved,
                                _ if is_store => &mut self.scatters,
                                _ => &mut self.gathers,
                            };
                            list.extend(at.access.map(location));
                        }
                    });
                }
                _ => {}
            }
            stmt.inner().for_each(|inner| self.collect(kernel, inner, location));
        }
    }
}
