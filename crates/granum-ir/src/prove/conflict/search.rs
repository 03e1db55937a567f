//! Guesses indices that may collide, runs them, and compares what they use.

use super::Conflict;
use super::run::Runner;
use super::trace::{Element, Identity, Item, Point, Trace, Use};
use crate::ir::{ArrayId, Home, Level, MAX_RANK, Race, Register, Split, Usage};
use std::collections::HashMap;

/// The most indices that one search runs.
const MOST_RUNS: usize = 160;
const ROUNDS: usize = 2;
/// The most points at which a condition changes that are looked at.
const MOST_EDGES: usize = 6;
/// With one axis, this many indices at each end are compared with all others. Accesses with large strides may meet
/// only every so often.
const NEAR_THE_ENDS: u64 = 8;

type Vector = [i128; MAX_RANK];

/// A function of the index that is taken for linear.
struct Model {
    point: Point,
    value: Vector,
    /// For each axis of the launch, a step along it, and how far the value then moves.
    slopes: Vec<(usize, i128, Vector)>,
}

impl Model {
    /// The point at which the function has this value, if a greedy search finds one.
    fn solve(&self, wanted: Vector) -> Option<Vector> {
        let mut rest: Vector = std::array::from_fn(|axis| wanted[axis] - self.value[axis]);
        let mut point = self.point.map(i128::from);
        for &(axis, step, slope) in &self.slopes {
            let largest = (0..MAX_RANK).max_by_key(|&own| slope[own].abs())?;
            // Rounding to nearest leaves the least for the axes with shorter steps.
            let steps = (2 * rest[largest] * slope[largest].signum() + slope[largest].abs())
                .div_euclid(2 * slope[largest].abs());
            point[axis] = point[axis].checked_add(steps.checked_mul(step)?)?;
            for own in (0..MAX_RANK).filter(|&own| slope[own] != 0) {
                rest[own] =
                    rest[own].checked_sub(steps.checked_mul(slope[own])?).filter(|rest| rest.abs() < 1 << 100)?;
            }
        }
        (!self.slopes.is_empty()).then_some(point)
    }
}

struct Search<'a> {
    runner: Runner<'a>,
    extents: Vec<u64>,
    runs: Vec<(Point, Trace)>,
    /// For each scalar, the run and the position of each use.
    users: HashMap<(ArrayId, Element, u64), Vec<(usize, usize)>>,
}

pub(super) fn find(runner: Runner) -> Option<Conflict> {
    let domain = runner.domain;
    let mut extents = domain.extents[..domain.rank].to_vec();
    extents.extend(runner.kernel.is_team.then(|| domain.team_size.unwrap_or(1) as u64));
    if extents.contains(&0) {
        return None;
    }
    Search { runner, extents, runs: Vec::new(), users: HashMap::new() }.explore().err().map(|conflict| *conflict)
}

/// The error is the find, which ends the search.
type Searched<T = ()> = Result<T, Box<Conflict>>;

impl Search<'_> {
    fn explore(&mut self) -> Searched {
        let corner = |pick: &dyn Fn(usize, u64) -> u64| {
            std::array::from_fn(|axis| self.extents.get(axis).map_or(0, |&extent| pick(axis, extent)))
        };
        let mut bases: Vec<Point> = vec![corner(&|_, _| 0), corner(&|_, n| n / 2), corner(&|_, n| n - 1)];
        if self.extents.len() > 1 {
            bases.extend([0, 1].map(|side| corner(&|axis, n| if axis % 2 == side { n - 1 } else { 0 })));
        }
        for base in &mut bases {
            *base = self.busy_near(*base)?;
            self.surround(*base)?;
        }
        bases.extend(self.enter_patch(bases[1])?);
        for edge in self.edges(&bases) {
            self.surround(edge)?;
            bases.push(edge);
        }
        if let [extent] = self.extents[..] {
            for offset in (0..NEAR_THE_ENDS.min(extent)).flat_map(|offset| [offset, extent - 1 - offset]) {
                self.visit(std::array::from_fn(|axis| if axis == 0 { offset } else { 0 }))?;
            }
        }
        // Where a solution lies outside the range, the nearest index inside has uses that may be met from within.
        (0..ROUNDS).try_for_each(|_| self.candidates(&bases).into_iter().try_for_each(|point| self.visit(point)))
    }

    /// `base`, or a neighbour if only that uses anything: the two may differ in colour.
    fn busy_near(&mut self, base: Point) -> Searched<Point> {
        let nearest = (0..self.extents.len()).filter_map(|axis| self.neighbours(base, axis).next());
        for point in [base].into_iter().chain(nearest.map(|(_, point)| point)).collect::<Vec<_>>() {
            self.visit(point)?;
            if self.trace(point).is_some_and(|trace| !trace.uses.is_empty()) {
                return Ok(point);
            }
        }
        Ok(base)
    }

    fn nearest_inside(&self, point: Vector) -> Point {
        std::array::from_fn(|axis| {
            self.extents.get(axis).map_or(0, |&extent| point[axis].clamp(0, (extent - 1).into()) as u64)
        })
    }

    fn inside(&self, point: Vector) -> Option<Point> {
        let is_inside = self.extents.iter().zip(point).all(|(&extent, offset)| (0..extent.into()).contains(&offset));
        is_inside.then(|| point.map(|offset| offset as u64))
    }

    /// The points one and two steps from `base` along an axis, with their distance. Two steps keep a colour.
    fn neighbours(&self, base: Point, axis: usize) -> impl Iterator<Item = (i128, Point)> + use<> {
        let moved = |step: i128| {
            let mut point = base.map(i128::from);
            point[axis] += step;
            Some((step, self.inside(point)?))
        };
        [1, 2].map(|step| moved(step).or_else(|| moved(-step))).into_iter().flatten()
    }

    fn surround(&mut self, base: Point) -> Searched {
        self.visit(base)?;
        for axis in 0..self.extents.len() {
            self.neighbours(base, axis).try_for_each(|(_, point)| self.visit(point))?;
        }
        Ok(())
    }

    fn trace(&self, point: Point) -> Option<&Trace> {
        self.runs.iter().find(|run| run.0 == point).map(|run| &run.1)
    }

    /// The model of what `read` finds in the traces at `base` and around it.
    fn model(&self, point: Point, read: impl Fn(&Trace) -> Option<Vector>) -> Option<Model> {
        let value = read(self.trace(point)?)?;
        let slope = |axis| {
            let (step, other) =
                self.neighbours(point, axis).find_map(|(step, at)| Some((step, read(self.trace(at)?)?)))?;
            let slope: Vector = std::array::from_fn(|own| other[own] - value[own]);
            // Single steps along two axes keep a colour too.
            let divisor = if slope.iter().all(|part| part % step == 0) { step } else { 1 };
            (other != value).then(|| (axis, step / divisor, slope.map(|part| part / divisor)))
        };
        let mut slopes: Vec<(_, _, Vector)> = (0..self.extents.len()).filter_map(slope).collect();
        slopes.sort_by_key(|(_, _, slope)| std::cmp::Reverse(slope.iter().map(|part| part.abs()).max()));
        Some(Model { point, value, slopes })
    }

    /// A point at which a comparison that was made at `base` has this difference.
    fn edge(&self, base: Point, register: Register, wanted: i128) -> Option<Point> {
        let on_first_axis = |value: i128| std::array::from_fn(|axis| if axis == 0 { value } else { 0 });
        let difference = |trace: &Trace| {
            let comparison = trace.comparisons.iter().find(|comparison| comparison.register == register)?;
            Some(on_first_axis(comparison.difference))
        };
        self.inside(self.model(base, difference)?.solve(on_first_axis(wanted))?)
    }

    /// Points at which a comparison changes its result, as in `if i == pivot`, and that have not been run.
    fn edges(&self, bases: &[Point]) -> Vec<Point> {
        let mut edges = Vec::new();
        for &base in bases {
            for comparison in self.trace(base).iter().flat_map(|trace| &trace.comparisons) {
                let edge = self.edge(base, comparison.register, 0);
                edges.extend(edge.filter(|edge| self.trace(*edge).is_none() && !edges.contains(edge)));
                if edges.len() == MOST_EDGES {
                    return edges;
                }
            }
        }
        edges
    }

    /// Goes from an idle point to the patch that the kernel works on, by turning the last branch again and again.
    fn enter_patch(&mut self, mut point: Point) -> Searched<Option<Point>> {
        for turns in 0..MOST_EDGES {
            let Some(trace) = self.trace(point) else { break };
            if !trace.uses.is_empty() {
                return Ok(Some(point).filter(|_| turns > 0));
            }
            let edge = trace.last_branch.and_then(|branch| self.edge(point, branch.register, branch.turning_point));
            let Some(edge) = edge else { break };
            point = edge;
            self.surround(point)?;
            for axis in 0..self.extents.len() {
                self.visit(std::array::from_fn(|own| point[own].saturating_sub((own == axis).into())))?;
            }
        }
        Ok(None)
    }

    /// The points at which some access would reach a scalar that a run so far has used in a conflicting way.
    fn candidates(&self, bases: &[Point]) -> Vec<Point> {
        let kernel = self.runner.kernel;
        let target = |used: &Use| (kernel.accesses[used.access].array, used.offset);
        let mut candidates = Vec::new();
        let mut solved = Vec::<(&Use, Model)>::new();
        for &base in bases {
            for own in self.trace(base).iter().flat_map(|trace| &trace.uses).take(MOST_RUNS) {
                let element = |trace: &Trace| {
                    let is_alike = |used: &&Use| (used.access, used.trips) == (own.access, own.trips);
                    trace.uses.iter().find(is_alike).map(|used| used.element.map(i128::from))
                };
                let Some(model) = self.model(base, element) else { continue };
                // An access that is linear has one model everywhere.
                let is_known = |(used, known): &(&Use, Model)| {
                    (used.access, used.trips, used.usage) == (own.access, own.trips, own.usage)
                        && known.slopes == model.slopes
                        && known.solve(model.value) == Some(base.map(i128::from))
                };
                if solved.iter().any(is_known) {
                    continue;
                }
                let others = self.runs.iter().flat_map(|run| &run.1.uses);
                let rivals = others.filter(|other| target(other) == target(own) && may_conflict(own, other));
                for rival in rivals {
                    let point = model.solve(rival.element.map(i128::from)).map(|point| self.nearest_inside(point));
                    candidates
                        .extend(point.filter(|point| !candidates.contains(point) && self.trace(*point).is_none()));
                    if candidates.len() == MOST_RUNS {
                        return candidates;
                    }
                }
                solved.push((own, model));
            }
        }
        candidates
    }

    fn visit(&mut self, point: Point) -> Searched {
        if self.runs.len() == MOST_RUNS || self.trace(point).is_some() {
            return Ok(());
        }
        let trace = self.runner.trace(point);
        let run = self.runs.len();
        self.runs.push((point, trace));
        for (position, used) in self.runs[run].1.uses.iter().enumerate() {
            let scalar = (self.runner.kernel.accesses[used.access].array, used.element, used.offset);
            let earlier = self.users.get(&scalar).map_or(&[][..], |users| users);
            let conflict = earlier.iter().find_map(|&(other, position)| {
                let (other_point, trace) = &self.runs[other];
                self.conflict([(*other_point, &trace.uses[position]), (point, used)])
            });
            conflict.map_or(Ok(()), |conflict| Err(Box::new(conflict)))?;
            self.users.entry(scalar).or_default().push((run, position));
        }
        Ok(())
    }

    fn conflict(&self, uses: [(Point, &Use); 2]) -> Option<Conflict> {
        let [(_, first), (_, second)] = uses;
        let (between, rivals) = may_conflict(first, second).then(|| self.concurrency(uses))??;
        let array = &self.runner.kernel.arrays[self.runner.kernel.accesses[first.access].array];
        let race = Race { between, uses: [first, second].map(|used| (used.access, used.usage)) };
        Some(Conflict { race, element: first.element[..array.rank].to_vec(), rivals })
    }

    /// The split that has two uses of one scalar in different branches on every device, and those branches.
    fn concurrency(&self, uses: [(Point, &Use); 2]) -> Option<(Split, [Vec<i128>; 2])> {
        let Runner { kernel, domain, .. } = self.runner;
        let [(a, first), (b, second)] = uses;
        if !kernel.is_team {
            let index = |point: Point| {
                let axes = kernel.body.parameters.iter().zip(domain.lower).zip(point);
                axes.map(|((index, lower), offset)| index.ty.integer(lower.wrapping_add(offset) & index.ty.mask()))
                    .collect()
            };
            return (a != b).then(|| (Split::Owners, [a, b].map(index)));
        }
        let home = &kernel.arrays[kernel.accesses[first.access].array].home;
        let is_per_thread = matches!(home, Home::Scratch { per_thread: true, .. });
        let ranks = |axis: usize| [a, b].map(|point| vec![point[axis].into()]);
        let apart = |level: usize| match [first, second].map(|used| used.items[level]) {
            [Some(x), Some(y)] if x.range == y.range && x != y => {
                Some([x, y].map(|item| item.index[..item.rank].to_vec()))
            }
            _ => None,
        };
        let shared = [first, second].map(|used| used.items[0].map(|item: Item| item.level));
        if a[0] != b[0] {
            let is_certain = matches!(home, Home::Captured(_)) && !shared.contains(&Some(Level::Grid));
            is_certain.then(|| (Split::Owners, ranks(0)))
        } else if a[1] != b[1] {
            let is_unordered = first.barriers.is_some() && first.barriers == second.barriers;
            (is_unordered && shared == [None; 2] && !is_per_thread).then(|| (Split::Threads, ranks(1)))
        } else if first.items[0] == second.items[0] {
            apart(1).map(|items| (Split::Lanes, items))
        } else {
            let has_threads = domain.team_size != Some(1) && !is_per_thread;
            // The indices of a `grid` may fall to different teams, each with its own scratch.
            let is_common = matches!(home, Home::Captured(_)) || shared[0] != Some(Level::Grid);
            apart(0).filter(|_| has_threads && is_common).map(|items| (Split::Items, items))
        }
    }
}

/// Many may store one value. Two assignments of data may agree, as boundary conditions do at a corner, so that is left to
/// `check`. One that stores other data for each index is a mistake.
fn may_conflict(a: &Use, b: &Use) -> bool {
    let may_keep = a.may_keep || b.may_keep;
    match (a.usage, b.usage, a.value.zip(b.value)) {
        // A write that may change nothing can undo another, but whether a read notices it depends on data.
        (Usage::Write, Usage::Write, values) if may_keep => values.is_none_or(|(x, y)| x != y),
        (Usage::Read, ..) | (_, Usage::Read, _) if may_keep => false,
        (Usage::Write, Usage::Write, Some((Identity::Bits(x), Identity::Bits(y)))) => x != y,
        (Usage::Write, Usage::Write, values) => a.access == b.access && values.is_some_and(|(x, y)| x != y),
        (x, y, _) => x != y,
    }
}
