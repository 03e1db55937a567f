//! The race detector.
//!
//! It compares the [`Strand`]s that use a scalar, and not the threads that happen to run them. So it finds a race
//! between two indices or two lanes even where this device gives both to one thread, and in any order of execution.
//!
//! Each scalar has four bytes of shadow, which number its [`History`] in a table. When the table is full, histories
//! forget what can no longer matter, which makes most of them equal.

use crate::ir::{AccessId, ArrayId, Fork, Race, Split, Strand, Usage, Watch};
use std::collections::{BTreeMap, HashMap};

/// The scalars in a page of shadow.
const PAGE: usize = 256;
/// A sweep takes time for each scalar, so the table may grow by one history for this many scalars before the next.
const SCALARS_PER_HISTORY: usize = 192;
const LEAST_GROWTH: usize = 512;
/// A split or a branch that is over.
const PAST: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Use {
    strand: Strand<u32>,
    access: AccessId,
    usage: Usage,
}

/// Up to two uses that stand for all so far: a later use that is concurrent with any is concurrent with one of these.
type Witnesses = [Option<Use>; 2];

/// For each [`Usage`].
type History = [Witnesses; 3];

pub(super) struct Detector {
    /// By array and page.
    shadow: BTreeMap<(ArrayId, u64), Box<[u32; PAGE]>>,
    /// The first is that of a scalar that has not been used.
    histories: Vec<History>,
    /// How many histories the last sweep left.
    kept: usize,
    /// Whether threads take turns in the middle of their work, so that an earlier strand may go on later.
    pub is_interleaved: bool,
}

/// The outermost split that has the two strands in different branches.
pub(super) fn concurrency(a: &Strand<u32>, b: &Strand<u32>) -> Option<Split> {
    let level = a.iter().zip(b).position(|(a, b)| a != b)?;
    (a[level].split == b[level].split).then_some(Split::ALL[level])
}

/// Adds `new` to witnesses, of which those that are ordered before it have been removed.
fn joined(witnesses: Witnesses, new: Use) -> Witnesses {
    // Two branches of the outermost split are enough: whatever comes within that split differs from one of them.
    let depth = |a: Use, b: Use| concurrency(&a.strand, &b.strand).map_or(usize::MAX, |split| split as usize);
    match witnesses {
        [Some(a), Some(b)] if depth(a, b) <= depth(a, new) => witnesses,
        [a, b] => [a.or(b), Some(new)],
    }
}

impl Use {
    /// Drops what no use from `now` on can tell. Owners run one after another, and so do the items of one thread.
    fn forgetting(mut self, now: &Strand<u32>) -> Use {
        if let Some(level) = self.strand.iter().zip(now).position(|(then, now)| then != now) {
            let fork = &mut self.strand[level];
            match (fork.split == now[level].split, Split::ALL[level]) {
                (true, Split::Threads) => {}
                (true, _) => fork.branch = PAST,
                (false, _) => *fork = Fork { split: PAST, branch: 0 },
            }
            self.strand[level + 1..].fill(Fork::default());
        }
        self
    }
}

impl Detector {
    pub fn new() -> Detector {
        Detector { shadow: BTreeMap::new(), histories: vec![History::default()], kept: 1, is_interleaved: false }
    }

    /// Records a use, unless it races with an earlier one. A write that `repeats` the scalar's value may meet others.
    pub fn observe(&mut self, watch: &Watch, scalar: u64, strand: Strand<u32>, repeats: bool) -> Result<(), Race> {
        if self.histories.len() > 2 * self.kept + LEAST_GROWTH + self.shadow.len() * PAGE / SCALARS_PER_HISTORY {
            self.sweep(&strand);
        }
        let page = self.shadow.entry((watch.array, scalar / PAGE as u64)).or_insert_with(|| Box::new([0; PAGE]));
        let number = &mut page[scalar as usize % PAGE];
        let old = &self.histories[*number as usize];
        let new = Use { strand, access: watch.access, usage: watch.usage };

        // The next team's scratch is new, although it lies in the same place.
        let meets = |earlier: &Use| {
            concurrency(&earlier.strand, &strand).filter(|&split| !watch.is_scratch || split != Split::Owners)
        };
        let is_rival = |earlier: &&Use| earlier.usage != new.usage || new.usage == Usage::Write && !repeats;
        for earlier in old.iter().flatten().flatten().filter(is_rival) {
            if let Some(between) = meets(earlier) {
                return Err(Race { between, uses: [earlier, &new].map(|used| (used.access, used.usage)) });
            }
        }

        let mut history = *old;
        let alike = &mut history[new.usage as usize];
        *alike = joined(alike.map(|witness| witness.filter(|earlier| meets(earlier).is_some())), new);
        if history != *old {
            *number = self.histories.len() as u32;
            self.histories.push(history);
        }
        Ok(())
    }

    fn sweep(&mut self, now: &Strand<u32>) {
        let old = std::mem::replace(&mut self.histories, vec![History::default()]);
        let mut renumbered = vec![None; old.len()];
        let mut numbers = HashMap::from([(History::default(), 0)]);
        let forgetting = |used: Use| if self.is_interleaved { used } else { used.forgetting(now) };
        for number in self.shadow.values_mut().flat_map(|page| page.iter_mut()) {
            *number = *renumbered[*number as usize].get_or_insert_with(|| {
                let forget = |witnesses: Witnesses| witnesses.map(|witness| witness.map(forgetting));
                *numbers.entry(old[*number as usize].map(forget)).or_insert_with_key(|history| {
                    self.histories.push(*history);
                    self.histories.len() as u32 - 1
                })
            });
        }
        self.kept = self.histories.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Val;

    /// Uses of a few scalars in an order that the interpreter could have: the threads of a team take turns.
    fn random_run(random: &mut fastrand::Rng) -> Vec<(u64, Use)> {
        let mut run = Vec::new();
        let rarity = random.usize(2..60);
        let mut strand = Strand::default();
        let mut clock = 0;
        for access in (0..random.usize(2..40)).map(AccessId::new) {
            let level = random.usize(..12);
            if level < strand.len() {
                strand[level + 1..].fill(Fork::default());
                clock += 1;
                let Fork { split, branch } = strand[level];
                strand[level] = match (Split::ALL[level], random.u8(..3)) {
                    (Split::Owners, _) => Fork { split, branch: branch + 1 },
                    (Split::Threads, 0) => Fork { split: split + 1, branch: random.u32(..3) },
                    (Split::Threads, _) => Fork { split, branch: random.u32(..3) },
                    (_, 1..) if split != 0 => Fork { split, branch: branch + 1 },
                    _ => Fork { split: clock, branch: 0 },
                };
            }
            let scalar = random.u64(..3);
            let usual = [Usage::Read, Usage::Atomic, Usage::Read][scalar as usize];
            let usage = [Usage::Write, Usage::Atomic, Usage::Read].get(random.usize(..rarity)).unwrap_or(&usual);
            run.push((scalar, Use { strand, access, usage: *usage }));
        }
        run
    }

    #[test]
    fn the_first_race_is_the_one_that_comparing_all_pairs_finds() {
        let mut races = [0; Split::ALL.len()];
        for seed in 0..100_000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let run = random_run(&mut random);
            let is_scratch = random.bool();
            let mut detector = Detector::new();
            for (now, &(scalar, Use { strand, access, usage })) in run.iter().enumerate() {
                let repeats = random.u8(..4) == 0;
                let conflicts = |(other, earlier): &&(u64, Use)| {
                    *other == scalar && (usage == Usage::Write && !repeats || usage != earlier.usage)
                };
                let race = |(_, earlier): &(u64, Use)| {
                    let between =
                        concurrency(&earlier.strand, &strand).filter(|&s| !is_scratch || s != Split::Owners)?;
                    Some(Race { between, uses: [(earlier.access, earlier.usage), (access, usage)] })
                };
                let expected: Vec<_> = run[..now].iter().filter(conflicts).filter_map(race).collect();
                if random.bool() {
                    detector.sweep(&strand);
                }
                let zero = Val::FALSE;
                let forks = [Fork { split: zero, branch: zero }; 4];
                let watch = Watch {
                    access,
                    usage,
                    array: ArrayId::new(0),
                    is_scratch,
                    scalar: zero,
                    index: Vec::new(),
                    strand: forks,
                    loaded: None,
                    repeats: None,
                };
                match detector.observe(&watch, scalar, strand, repeats) {
                    Ok(()) => assert_eq!(expected, [], "seed {seed}"),
                    Err(race) => {
                        assert!(expected.contains(&race), "seed {seed}: {race:?} is not among {expected:?}");
                        races[race.between as usize] += 1;
                        break;
                    }
                }
            }
        }
        assert!(races.iter().all(|&count| count > 1000), "{races:?}");
    }
}
