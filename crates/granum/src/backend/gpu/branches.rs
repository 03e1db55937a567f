//! Finds the launches of a graph that may overlap.
//!
//! A launch follows an earlier one if either writes memory that the other uses. Each launch also joins a *branch*,
//! whose launches run in turn, so that they can share the memory for partial results and a ticket.

use super::usage::captures;
use crate::backend::Launch;
use granum_ir::legalise::layout::state::TICKET_COUNT;
use std::ops::Range;

/// The bytes of the queue's memory for partial results and scratch that each branch has.
pub(super) const WORK_BYTES: u64 = 1 << 20;
/// A launch follows all but so many of a branch without comparing them, so that a long graph takes linear time.
const MOST_COMPARED: usize = 64;

/// The memory that a launch uses.
#[derive(Clone, Debug)]
pub(super) enum Footprint {
    /// The launch overlaps with no other.
    Everything,
    Views(Vec<Use>),
}

#[derive(Clone, Debug)]
pub(super) struct Use {
    addresses: Range<u64>,
    writes: bool,
}

impl Footprint {
    pub fn of(launch: &Launch) -> Footprint {
        let uses = captures(launch).map(|view| Use { addresses: view.span().addresses, writes: view.array.written });
        Footprint::Views(uses.collect())
    }

    fn conflicts_with(&self, other: &Footprint) -> bool {
        let (Footprint::Views(ours), Footprint::Views(theirs)) = (self, other) else { return true };
        let meet = |a: &Range<u64>, b: &Range<u64>| a.start.max(b.start) < a.end.min(b.end);
        ours.iter().any(|a| theirs.iter().any(|b| (a.writes || b.writes) && meet(&a.addresses, &b.addresses)))
    }
}

/// How many launches there are of each branch, from its first.
type Clock = [usize; TICKET_COUNT];

struct Placed {
    /// Its position in the graph.
    number: usize,
    footprint: Footprint,
    /// The launches that are over when this one is.
    clock: Clock,
}

#[derive(Debug, PartialEq)]
pub(super) struct Place {
    /// It is 0 for a launch that overlaps with no other.
    pub branch: usize,
    /// The positions of the launches that it waits for, without those that another of them waits for.
    pub after: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Branches([Vec<Placed>; TICKET_COUNT]);

impl Branches {
    /// Adds the next launch of the graph.
    pub fn place(&mut self, footprint: Footprint) -> Place {
        let mut needed: Clock = self.0.each_ref().map(|launches| {
            let first = launches.len().saturating_sub(MOST_COMPARED);
            let last = launches[first..].iter().rposition(|earlier| earlier.footprint.conflicts_with(&footprint));
            first + last.map_or(0, |position| position + 1)
        });
        let is_over = |&branch: &usize| self.implied(needed)[branch] == self.0[branch].len();
        let branch = (0..TICKET_COUNT).find(is_over).unwrap_or_else(|| self.oldest());
        needed[branch] = self.0[branch].len();

        let is_direct = |&(own, _): &(usize, &Placed)| {
            self.last_of(needed).all(|(other, launch)| other == own || launch.clock[own] < needed[own])
        };
        let mut after: Vec<_> = self.last_of(needed).filter(is_direct).map(|(_, launch)| launch.number).collect();
        after.sort_unstable();

        let mut clock = self.implied(needed);
        clock[branch] += 1;
        let number = self.0.iter().map(Vec::len).sum();
        self.0[branch].push(Placed { number, footprint, clock });
        Place { branch, after }
    }

    /// Each branch of which the clock counts a launch, with the last of those.
    fn last_of(&self, clock: Clock) -> impl Iterator<Item = (usize, &Placed)> {
        (0..TICKET_COUNT).filter_map(move |branch| Some((branch, self.0[branch][..clock[branch]].last()?)))
    }

    /// The launches that are over when those of the clock are.
    fn implied(&self, clock: Clock) -> Clock {
        std::array::from_fn(|branch| self.last_of(clock).map(|(_, launch)| launch.clock[branch]).max().unwrap_or(0))
    }

    /// The branch that is likely to be free first.
    fn oldest(&self) -> usize {
        let last_number = |&branch: &usize| self.0[branch].last().map(|launch| launch.number);
        (0..TICKET_COUNT).min_by_key(last_number).expect("there are branches")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    /// Each array has ten addresses.
    fn using(read: &[u64], written: &[u64]) -> Footprint {
        let of = |&array: &u64, writes| Use { addresses: 10 * array..10 * array + 10, writes };
        let reads = read.iter().map(|array| of(array, false));
        Footprint::Views(reads.chain(written.iter().map(|array| of(array, true))).collect())
    }

    fn places(footprints: &[Footprint]) -> Vec<Place> {
        let mut branches = Branches::default();
        footprints.iter().map(|footprint| branches.place(footprint.clone())).collect()
    }

    fn edges(footprints: &[Footprint]) -> Vec<Vec<usize>> {
        places(footprints).into_iter().map(|place| place.after).collect()
    }

    #[test]
    fn readers_overlap_and_a_writer_waits_for_them() {
        let diamond = [using(&[], &[0]), using(&[0], &[1]), using(&[0], &[2]), using(&[], &[0]), using(&[1, 2], &[3])];
        assert_eq!(edges(&diamond), [vec![], vec![0], vec![0], vec![1, 2], vec![1, 2]]);
    }

    #[test]
    fn nothing_overlaps_with_a_launch_that_may_stop_the_rest() {
        let split = [using(&[], &[0]), using(&[], &[1]), Footprint::Everything, using(&[], &[2]), using(&[], &[3])];
        assert_eq!(edges(&split), [vec![], vec![], vec![0, 1], vec![2], vec![2]]);
    }

    #[test]
    fn launches_that_outnumber_the_branches_take_turns() {
        let wide: Vec<_> = (0..20).map(|array| using(&[], &[array])).collect();
        let expected: Vec<_> = (0..20usize).map(|number| Vec::from_iter(number.checked_sub(TICKET_COUNT))).collect();
        assert_eq!(edges(&wide), expected);
    }

    #[test]
    fn launches_that_share_memory_or_a_branch_are_ordered_by_the_fewest_edges() {
        for seed in 0..60 {
            let mut random = fastrand::Rng::with_seed(seed);
            let arrays = random.u64(2..40);
            let is_mostly_one_chain = seed % 3 == 0;
            let footprint = |_| match random.u8(..) {
                0..3 => Footprint::Everything,
                16.. if is_mostly_one_chain => using(&[], &[0]),
                _ => using(&[random.u64(..arrays), random.u64(..arrays)], &[random.u64(..arrays)]),
            };
            let footprints: Vec<_> = (0..150).map(footprint).collect();
            let places = places(&footprints);
            let mut ancestors = Vec::<BTreeSet<usize>>::new();
            for (number, place) in places.iter().enumerate() {
                let mut own: BTreeSet<_> = place.after.iter().flat_map(|&parent| ancestors[parent].clone()).collect();
                assert!(place.after.iter().all(|&parent| own.insert(parent)), "seed {seed}: {number} has a spare edge");
                for earlier in 0..number {
                    let shares = places[earlier].branch == place.branch
                        || footprints[earlier].conflicts_with(&footprints[number]);
                    assert!(!shares || own.contains(&earlier), "seed {seed}: {number} overlaps with {earlier}");
                }
                assert!(place.branch == 0 || matches!(footprints[number], Footprint::Views(_)), "seed {seed}");
                ancestors.push(own);
            }
        }
    }
}
