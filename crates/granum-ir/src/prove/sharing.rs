//! Finds who else may update the scalar of an accumulation at the same time.
//!
//! Only *updates* count as rivals: accumulations and atomics. A plain load or store that meets one is a race, however
//! the accumulation is done.

use super::Prover;
use super::linear::{Interval, Linear};
use super::race::{Coordinate, Footprint, are_exclusive};
use crate::ir::{AccessId, Home, Level, SiteId, Table, Val};

/// With more updates of one array than this, they are not compared in pairs.
const MOST_UPDATES: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharers {
    None,
    /// Other threads or lanes of the same team.
    Team,
    /// Any of the launch.
    Launch,
}

/// An enclosing nested range.
#[derive(Clone)]
pub(super) struct Range {
    pub site: SiteId,
    pub level: Level,
    pub items: Vec<Coordinate>,
    /// Whether two threads that are in it at the same time give each index to the same one of them.
    pub is_dealt_once: bool,
}

/// The stretches between the barriers of a team. Two that a thread can pass between without a barrier are one.
pub(super) struct Phases {
    pub current: usize,
    parents: Vec<usize>,
}

impl Default for Phases {
    fn default() -> Phases {
        Phases { current: 0, parents: vec![0] }
    }
}

impl Phases {
    pub fn begin(&mut self) {
        self.current = self.parents.len();
        self.parents.push(self.current);
    }

    /// Makes one phase of the current and `other`.
    pub fn join(&mut self, other: usize) {
        let root = self.root(other);
        self.parents[root] = self.root(self.current);
    }

    fn root(&self, mut phase: usize) -> usize {
        while self.parents[phase] != phase {
            phase = self.parents[phase];
        }
        phase
    }
}

pub(super) struct Update {
    access: AccessId,
    /// Within the element, if it is known.
    offset: Option<u64>,
    /// Of the index on each axis.
    bounds: Vec<Option<Interval>>,
    /// For each kind of owner.
    by_owner: Vec<Footprint>,
    phase: usize,
    is_single: bool,
    /// Among the threads of one team, if the index depends on their rank.
    by_rank: Option<Footprint>,
    /// Among the items of the range that threads share, and of the one that lanes share.
    by_threads: Option<(Range, Footprint)>,
    by_lanes: Option<(Range, Footprint)>,
}

impl Prover<'_> {
    /// Notes an update, at the place where it is made: a reference may take an element into a nested range.
    pub(super) fn update(&mut self, element: Val, offset: Option<u64>) {
        let Some(&(access, index, shape, root)) = self.located.get(&element) else { return };
        if self.unreachable || self.owners.is_empty() {
            return;
        }
        self.scoped(|p| {
            for (&index, &extent) in index.iter().zip(shape) {
                let index = p.exact(index);
                let extent = p.exact(extent);
                p.known.order(&index, 1, &extent);
            }
            let root: Vec<_> = root.iter().map(|&index| p.exact(index)).collect();
            let digits = p.owners[0].len();
            let among = |items: &[Coordinate], fixed: usize| Footprint::within(&p.known, items, fixed, &root);
            let innermost = |levels: &[Level]| p.ranges.iter().rfind(|range| levels.contains(&range.level)).cloned();
            let rank = p.team_rank.terms.first().map(|term| term.0);
            let rank = rank.filter(|&rank| root.iter().any(|index| index.coefficient(rank) != 0));
            let update = Update {
                access,
                offset,
                bounds: root.iter().map(|index| p.known.bounds(index)).collect(),
                by_owner: p.owners.iter().map(|owners| Footprint::new(&p.known, owners, &root)).collect(),
                phase: p.phases.current,
                is_single: p.is_single,
                by_rank: rank.map(|variable| among(&[Coordinate { variable, origin: Linear::default() }], digits)),
                by_threads: innermost(&[Level::Threads, Level::All, Level::Grid])
                    .map(|range| (range.clone(), among(&range.items, digits))),
                // The lanes of a thread agree on all that was known before their range began.
                by_lanes: innermost(&[Level::Lanes, Level::All])
                    .map(|range| (range.clone(), among(&range.items, range.items[0].variable))),
            };
            p.updates.push(update);
        });
    }

    pub(super) fn sharers(&self) -> Table<AccessId, Sharers> {
        let kernel = self.kernel;
        let mut sharers = Table::filled(Sharers::None, kernel.accesses.len());
        for (array, _) in kernel.analysis.treatments.enumerate().filter(|(_, treatment)| treatment.accumulates) {
            let updates: Vec<_> = self.updates.iter().filter(|u| kernel.accesses[u.access].array == array).collect();
            let home = &kernel.arrays[array].home;
            if !kernel.is_team && have_one_owner(&updates) {
                continue;
            }
            for own in updates.iter().filter(|own| !kernel.accesses[own.access].is_distinct) {
                let found = match updates.len() {
                    ..=MOST_UPDATES => updates.iter().map(|other| self.sharers_of(home, own, other)).max(),
                    _ => Some(self.sharers_of_many(home, &updates)),
                };
                sharers[own.access] = sharers[own.access].max(found.expect("it is among them"));
            }
        }
        sharers
    }

    fn sharers_of_many(&self, home: &Home, updates: &[&Update]) -> Sharers {
        if matches!(home, Home::Captured(_)) && !have_one_owner(updates) { Sharers::Launch } else { Sharers::Team }
    }

    fn sharers_of(&self, home: &Home, a: &Update, b: &Update) -> Sharers {
        if are_disjoint(a, b) {
            return Sharers::None;
        } else if matches!(home, Home::Captured(_)) && !have_one_owner(&[a, b]) {
            return Sharers::Launch;
        }
        let is_per_thread = matches!(home, Home::Scratch { per_thread: true, .. });
        let are_concurrent = self.kernel.is_team && self.phases.root(a.phase) == self.phases.root(b.phase);
        let is_shared = !have_one_lane(a, b) || are_concurrent && !is_per_thread && !self.have_one_thread(a, b);
        if is_shared { Sharers::Team } else { Sharers::None }
    }

    fn have_one_thread(&self, a: &Update, b: &Update) -> bool {
        let by_rank = a.by_rank.as_ref().zip(b.by_rank.as_ref()).is_some_and(|(a, b)| are_exclusive(&[a, b]));
        by_rank
            || match (&a.by_threads, &b.by_threads) {
                (None, None) => self.team_size == 1 || a.is_single && b.is_single,
                (Some((range, a)), Some((other, b))) => {
                    range.site == other.site && range.is_dealt_once && are_exclusive(&[a, b])
                }
                _ => false,
            }
    }
}

fn are_disjoint(a: &Update, b: &Update) -> bool {
    let are_apart =
        |(a, b): (&Option<Interval>, &Option<Interval>)| a.zip(*b).is_some_and(|(a, b)| a.1 < b.0 || b.1 < a.0);
    a.offset.zip(b.offset).is_some_and(|(a, b)| a != b) || a.bounds.iter().zip(&b.bounds).any(are_apart)
}

fn have_one_owner(updates: &[&Update]) -> bool {
    let of_kind = |kind: usize| updates.iter().map(|update| update.by_owner.get(kind)).collect::<Option<Vec<_>>>();
    (0..2).filter_map(of_kind).any(|footprints| are_exclusive(&footprints))
}

/// The lanes of a thread finish one range before they go on.
fn have_one_lane(a: &Update, b: &Update) -> bool {
    match (&a.by_lanes, &b.by_lanes) {
        (Some((range, a)), Some((other, b))) if range.site == other.site => are_exclusive(&[a, b]),
        _ => true,
    }
}
