//! The parts of a sort on a GPU. A team sorts a tile at a time in scratch, so that neighbouring threads write
//! neighbouring places. Each of its threads also looks after one digit.
//!
//! A tile is cut into one run for each *group* of threads, and a group ranks its run in rounds of one key a thread. It
//! has a *tally* for each digit, to which a thread adds one in the high bits and its own bit in the low ones. The high
//! bits before a round count the earlier keys of that digit, and the change of the low ones shows who else has it now.
//! So the ranks do not depend on the order of the atomics, nor on the device's warps.

use super::{DIGITS, Pairs, Parts, digit};
use crate::{DeviceType, Element, Number, Queue, Result, Sum, Team, Teams, View, device, kernel};
use std::{array::from_fn, ops::Range};

pub(super) const THREADS: usize = DIGITS;
/// The threads of a group.
const GROUP: usize = 16;
const GROUPS: usize = THREADS / GROUP;
/// Where the count of a tally begins. Below it is room for a position in the tile plus the bits of 31 rounds.
const COUNT_SHIFT: usize = GROUP + 5;
/// How many keys a thread fetches before it stores them. It divides the keys of a thread.
const BATCH: usize = 4;
/// A team takes several tiles once there would be more teams than this, which keeps the table small.
const MOST_TEAMS: usize = 4096;

/// Each thread has `KEYS` keys of a tile.
#[derive(DeviceType)]
pub(super) struct Tiles<const KEYS: usize> {
    teams: usize,
    each: usize,
}

/// The tiles of a team.
#[device]
fn share(team: Team, each: usize, tiles: usize) -> Range<usize> {
    team.league_rank() * each..tiles.min((team.league_rank() + 1) * each)
}

/// A loop that is certain to be unrolled, so that its arrays stay in registers.
#[device]
fn unrolled<const N: usize>(body: impl FnMut(usize)) {
    from_fn::<(), N, _>(body);
}

/// Every `step`th key from `first`. The greatest key fills the last tile, and stays at its end.
#[device]
fn load<K: Number, const KEYS: usize>(keys: &View<K, 1>, first: usize, step: usize) -> [K; KEYS] {
    if first + (KEYS - 1) * step < keys.len() {
        from_fn(|k| keys[first + k * step])
    } else {
        from_fn(|k| if first + k * step < keys.len() { keys[first + k * step] } else { K::from_sort_bits(u64::MAX) })
    }
}

impl<const KEYS: usize> Parts for Tiles<KEYS> {
    fn new(len: usize) -> Self {
        let tiles = len.div_ceil(THREADS * KEYS);
        let each = tiles.div_ceil(MOST_TEAMS).max(2);
        Tiles { teams: tiles.div_ceil(each), each }
    }

    fn parts(&self) -> usize {
        self.teams
    }

    fn count<K: Number>(&self, q: &Queue, table: &mut View<usize, 1>, keys: &View<K, 1>, shift: u32) -> Result<()> {
        let kernel = kernel!(|team: Team| {
            let mut seen = team.scratch::<u32, 1>([DIGITS]);
            let me = team.rank();
            for tile in share(team, self.each, keys.len().div_ceil(THREADS * KEYS)) {
                // The filling counts too. It is behind all keys in the table, so it moves none.
                let own = load::<K, KEYS>(keys, tile * THREADS * KEYS + me, THREADS);
                unrolled::<KEYS>(|k| _ = seen.atomic_add(digit(own[k], shift), 1));
            }
            team.barrier();
            table[me * self.teams + team.league_rank()] = seen[me] as usize;
        });
        q.for_each_on_gpu("sort: count", Teams::new(self.teams).size(THREADS), kernel)
    }

    fn distribute<K: Number, V: Element>(
        &self,
        q: &Queue,
        table: &View<usize, 1>,
        (to_keys, to_values): Pairs<K, V>,
        (keys, values): (&View<K, 1>, &View<V, 1>),
        shift: u32,
    ) -> Result<()> {
        let kernel = kernel!(|team: Team| {
            // The odd length puts one digit's tallies on different banks of the chip's memory.
            let mut tallies = team.scratch::<u32, 1>([GROUPS * (DIGITS + 1)]);
            let mut sorted = team.scratch::<K, 1>([THREADS * KEYS]);
            let mut origins = team.scratch::<u16, 1>([if V::WORDS > 0 { THREADS * KEYS } else { 0 }]);
            // What takes a key from its position in the sorted tile to its place.
            let mut leaps = team.scratch::<usize, 1>([DIGITS]);
            let me = team.rank();
            let (own_tallies, first) = (me / GROUP * (DIGITS + 1), me / GROUP * GROUP * KEYS + me % GROUP);
            let mut place = table[me * self.teams + team.league_rank()];
            for tile in share(team, self.each, keys.len().div_ceil(THREADS * KEYS)) {
                let start = tile * THREADS * KEYS;
                // Shows the compiler that no thread has dropped out, so that the last tile's keys do not stay in
                // registers.
                team.barrier();
                let own = load::<K, KEYS>(keys, start + first, GROUP);
                let spots = own.map(|key| own_tallies + digit(key, shift));
                let ranks = rank(team, &mut tallies, spots);
                let (position, count) = line_up(team, &mut tallies);
                leaps[me] = place.wrapping_sub(position as usize);
                place += count as usize;
                team.barrier();
                unrolled::<KEYS>(|k| {
                    let at = (tallies[spots[k]] + ranks[k]).min((THREADS * KEYS - 1) as u32) as usize;
                    sorted[at] = own[k];
                    if V::WORDS > 0 {
                        origins[at] = (first + k * GROUP) as u16;
                    }
                });
                team.barrier();
                let len = (keys.len() - start).min(THREADS * KEYS) as u32;
                for batch in 0..KEYS / BATCH {
                    let at = |k: usize| (batch * BATCH + k) * THREADS + me;
                    let moved: [K; BATCH] = from_fn(|k| sorted[at(k)]);
                    let places: [usize; BATCH] = from_fn(|k| leaps[digit(moved[k], shift)].wrapping_add(at(k)));
                    unrolled::<BATCH>(|k| {
                        if (at(k) as u32) < len {
                            to_keys[places[k]] = moved[k];
                        }
                    });
                    if V::WORDS > 0 {
                        let last = values.len() - 1;
                        let moved: [V; BATCH] = from_fn(|k| values[last.min(start + origins[at(k)] as usize)]);
                        unrolled::<BATCH>(|k| {
                            if (at(k) as u32) < len {
                                to_values[places[k]] = moved[k];
                            }
                        });
                    }
                }
            }
        });
        q.for_each_on_gpu("sort: distribute", Teams::new(self.teams).size(THREADS), kernel)
    }
}

/// For each of a thread's keys, given by their tallies, how many earlier keys of the run have its digit.
#[device]
fn rank<const KEYS: usize>(team: Team, tallies: &mut View<u32, 1>, spots: [usize; KEYS]) -> [u32; KEYS] {
    let bit = 1u32 << (team.rank() % GROUP);
    from_fn(|k| {
        let before = tallies[spots[k]];
        team.barrier();
        tallies.atomic_add(spots[k], (1 << COUNT_SHIFT) + bit);
        team.barrier();
        (before >> COUNT_SHIFT) + ((tallies[spots[k]] - before) & (bit - 1)).count_ones()
    })
}

/// Turns each tally into the position of its first key in the sorted tile, which also zeroes its count.
/// Returns the position and the count of this thread's digit.
#[device]
fn line_up(team: Team, tallies: &mut View<u32, 1>) -> (u32, u32) {
    let spot = |group: usize| group * (DIGITS + 1) + team.rank();
    let counts: [u32; GROUPS] = from_fn(|group| tallies[spot(group)] >> COUNT_SHIFT);
    let count = counts.into_iter().sum::<u32>();
    let position = team.scan(Sum, count);
    let mut next = position;
    unrolled::<GROUPS>(|group| {
        tallies[spot(group)] = next;
        next += counts[group];
    });
    (position, count)
}
