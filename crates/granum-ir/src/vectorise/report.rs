//! Tells users what has become of their kernel, from the routine that runs.

use super::access::Pattern;
use super::choose::Choice;
use super::obstacle::Obstacle;
use super::routine::{Op, Parallel, Purpose, Routine, visit_lanes};
use super::shape::{Shape, UNIFORM, analyse};
use super::variant::Variant;
use crate::ir::{AccessId, Kernel, Location, Message, SiteId, Stmt};
use std::collections::BTreeSet;

/// A line for each parallel loop, then one for each kind of access and of check. `start` is the kernel's line.
pub fn explain(
    kernel: &Kernel,
    start: Location,
    variant: &Variant,
    routine: &Routine,
    choices: &[Choice],
) -> Vec<String> {
    let location = |access: AccessId| kernel.sites[kernel.accesses[access].site].location;
    let mut lines: Vec<_> = choices.iter().map(|choice| describe(start, choice, location)).collect();
    if kernel.output.is_some() {
        lines.insert(0, "no lanes along the scan, because each prefix needs the one before".into());
    } else if variant.has_short_rows {
        lines.insert(
            0,
            format!("no lanes along the launch at {start}, because a thread gets under four indices in a row"),
        );
    } else if lines.is_empty() {
        lines.push("no lanes, because its loops must run in order".into());
    }

    let mut findings = Findings { kernel, found: BTreeSet::new() };
    findings.collect(&routine.body, false);
    // The general copy has all the checks that the usual one has.
    let is_news = |&(kind, file, line): &Finding| match kind {
        Kind::HoistedBoundsCheck => !findings.found.contains(&(Kind::BoundsCheck, file, line)),
        Kind::HoistedCheck => !findings.found.contains(&(Kind::Check, file, line)),
        _ => true,
    };
    for (kind, name) in KINDS {
        let of_kind = findings.found.iter().filter(|finding| finding.0 == kind && is_news(finding));
        let places: Vec<_> = of_kind.map(|&(_, file, line)| Location { file, line }.to_string()).collect();
        lines.extend((!places.is_empty()).then(|| format!("{name} at {}", places.join(", "))));
    }
    let checks_bounds =
        findings.found.iter().any(|finding| matches!(finding.0, Kind::BoundsCheck | Kind::HoistedBoundsCheck));
    lines.extend((!checks_bounds).then(|| "no bounds checks".into()));
    lines
}

fn describe(start: Location, choice: &Choice, location: impl Fn(AccessId) -> Location) -> String {
    let along = match choice.purpose {
        Purpose::Axis(axis) => format!("along axis {axis} at {start}"),
        Purpose::Nested(location) => format!("along the range at {location}"),
        Purpose::Loop(location) => format!("along the loop at {location}"),
        Purpose::Teams => format!("across the teams at {start}"),
        Purpose::Threads | Purpose::Upkeep => format!("across a team's threads at {start}"),
    };
    let reason = match choice.lanes {
        Ok(lanes) => return format!("{lanes} lanes {along}"),
        Err(Obstacle::Prints) => "it prints".into(),
        Err(Obstacle::ClearsScratch) => "it asks for scratch".into(),
        Err(Obstacle::MayWait) => "a loop with an atomic in it may wait for another index".into(),
        Err(Obstacle::MayCollide(access)) => {
            format!("two indices may update one element at {}", access.map_or(start, location))
        }
        Err(Obstacle::Ordered) => "one index may leave a variable to the next".into(),
        Err(Obstacle::TooLarge) => "its code or its variables are too large".into(),
        Err(Obstacle::Slower) => "scalar code is expected to be as fast".into(),
        Err(Obstacle::InnerIsBetter) => "a loop inside it has them".into(),
        Err(Obstacle::Unwanted) => "GRANUM_LANES is 1".into(),
    };
    format!("no lanes {along}, because {reason}")
}

/// A hoisted check is left only in the general copy of a loop that runs in stretches.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Interleaved,
    Gather,
    Scatter,
    BoundsCheck,
    HoistedBoundsCheck,
    Check,
    HoistedCheck,
}

const KINDS: [(Kind, &str); 7] = [
    (Kind::Interleaved, "interleaved accesses"),
    (Kind::Gather, "gathers"),
    (Kind::Scatter, "scatters"),
    (Kind::BoundsCheck, "bounds checks"),
    (Kind::HoistedBoundsCheck, "bounds checks once for each stretch of indices"),
    (Kind::Check, "other checks"),
    (Kind::HoistedCheck, "other checks once for each stretch of indices"),
];

/// With its file and its line.
type Finding = (Kind, &'static str, u32);

struct Findings<'a> {
    kernel: &'a Kernel,
    found: BTreeSet<Finding>,
}

impl Findings<'_> {
    fn add(&mut self, kind: Kind, site: SiteId) {
        let Location { file, line } = self.kernel.sites[site].location;
        self.found.insert((kind, file, line));
    }

    fn collect(&mut self, body: &[Stmt<Op>], is_general: bool) {
        for stmt in body {
            match stmt {
                Stmt::Do(Op::Fault(site, _)) => {
                    let message = self.kernel.sites[*site].message;
                    let kinds = match message {
                        Message::Text(_) | Message::Panic(_) | Message::DivergentBarrier => {
                            [Kind::Check, Kind::HoistedCheck]
                        }
                        _ => [Kind::BoundsCheck, Kind::HoistedBoundsCheck],
                    };
                    self.add(kinds[usize::from(is_general)], *site);
                }
                Stmt::If(_, usual, general)
                    if let [Stmt::Do(Op::Parallel(general))] = &general[..]
                        && general.is_cold =>
                {
                    self.collect(usual, is_general);
                    self.collect(&general.body, true);
                    continue;
                }
                Stmt::Do(Op::Parallel(parallel)) if parallel.lanes > 1 => self.accesses(parallel),
                _ => {}
            }
            stmt.inner().for_each(|inner| self.collect(inner, is_general));
        }
    }

    fn accesses(&mut self, parallel: &Parallel) {
        let shapes = analyse(parallel);
        visit_lanes(&parallel.body, &mut |stmt| {
            let Stmt::Do(op @ (Op::Load(values, at) | Op::Store(at, values))) = stmt else { return };
            let Some(access) = at.access else { return };
            let is_store = matches!(op, Op::Store(..));
            let shape = shapes.of(at.offset);
            let kind = match Pattern::of(shape, values[0].ty, values.len(), is_store, true) {
                _ if shape == UNIFORM => return,
                Pattern::Interleaved(1 | -1) => return,
                Pattern::Interleaved(_) => Kind::Interleaved,
                Pattern::Rows if values.len() > 1 && shape != Shape::Varying => Kind::Interleaved,
                _ if is_store => Kind::Scatter,
                _ => Kind::Gather,
            };
            self.add(kind, self.kernel.accesses[access].site);
        });
    }
}
