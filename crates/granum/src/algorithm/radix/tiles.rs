//! The parts of a sort on a GPU. A team sorts a tile in scratch, so that neighbouring threads write neighbouring
//! places. Each of its threads also looks after one digit. Teams that run together write runs that adjoin, which the
//! cache merges: a team that took several tiles would lose that.
//!
//! A tile is cut into one run for each *group* of threads, which has a *tally* for each digit. The groups first count
//! their keys, which gives each tally the position of its first key. A group then places its run in rounds of one key a
//! thread. The thread adds one to the low half of the tally, and its own bit to the high half. So the low half before a
//! round is the next position, and the change of the high half shows who else has that digit now. The positions do not
//! depend on the order of the atomics, nor on the device's warps.

use super::{DIGITS, Pairs, Parts, digit};
use crate::algorithm::launcher::Launcher;
use crate::array::View;
use crate::error::Result;
use crate::language::{Element, Number};
use crate::pattern::Teams;
use crate::reducer::Sum;
use crate::team::Team;
use granum_macros::{device, kernel};
use std::array::from_fn;

pub(super) const THREADS: usize = DIGITS;
/// The threads of a group.
const GROUP: usize = 16;
const GROUPS: usize = THREADS / GROUP;
/// The bits of a tally's low half, which holds a position in a tile.
const HALF: usize = 32 - GROUP;
/// How many keys a thread fetches before it stores them. It divides the keys of a thread.
const BATCH: usize = 4;

/// Each thread has `KEYS` keys of a tile.
pub(super) struct Tiles<const KEYS: usize> {
    count: usize,
}

/// A loop that is certain to be unrolled, so that its arrays stay in registers.
#[device]
fn unrolled<const N: usize>(body: impl FnMut(usize)) {
    from_fn::<(), N, _>(body);
}

/// Every `step`th key from `first`. The greatest key fills the last tile, and stays at its end.
#[device]
fn load<K: Number, const KEYS: usize>(keys: &View<K, 1>, first: usize, step: usize) -> [K; KEYS] {
    let filling = K::from_sort_bits(u64::MAX);
    if first + (KEYS - 1) * step < keys.len() {
        from_fn(|k| keys[first + k * step])
    } else if first < keys.len() {
        from_fn(|k| if k * step < keys.len() - first { keys[first + k * step] } else { filling })
    } else {
        [filling; KEYS]
    }
}

impl<const KEYS: usize> Parts for Tiles<KEYS> {
    fn new(len: usize) -> Self {
        Tiles { count: len.div_ceil(THREADS * KEYS) }
    }

    fn parts(&self) -> usize {
        self.count
    }

    fn count<K: Number>(
        &self,
        q: &impl Launcher,
        table: &mut View<usize, 1>,
        keys: &View<K, 1>,
        shift: u32,
    ) -> Result<()> {
        let kernel = kernel!(|team: Team| {
            let mut seen = team.scratch::<u32, 1>([DIGITS]);
            // Going backwards leaves the first keys in the cache, where `distribute` begins.
            let me = team.rank();
            let tile = team.league_size() - 1 - team.league_rank();
            // The filling counts too. It is behind all keys in the table, so it moves none.
            let own = load::<K, KEYS>(keys, tile * THREADS * KEYS + me, THREADS);
            unrolled::<KEYS>(|k| _ = seen.atomic_add(digit(own[k], shift), 1));
            team.barrier();
            table[me * team.league_size() + tile] = seen[me] as usize;
        });
        q.each_on_gpu("sort: count", Teams::new(self.count).size(THREADS), kernel)
    }

    fn distribute<K: Number, V: Element>(
        &self,
        q: &impl Launcher,
        table: &View<usize, 1>,
        (to_keys, to_values): Pairs<K, V>,
        (keys, values): (&View<K, 1>, &View<V, 1>),
        shift: u32,
    ) -> Result<()> {
        // With two captures the compiler takes each digit twice, where it would keep it in a register.
        let same_shift = shift;
        let kernel = kernel!(|team: Team| {
            // The odd length puts one digit's tallies on different banks of the chip's memory.
            let mut tallies = team.scratch::<u32, 1>([GROUPS * (DIGITS + 1)]);
            let mut sorted = team.scratch::<K, 1>([THREADS * KEYS]);
            let mut origins = team.scratch::<u16, 1>([if V::WORDS > 0 { THREADS * KEYS } else { 0 }]);
            // What takes a key from its position in the sorted tile to its place.
            let mut leaps = team.scratch::<usize, 1>([DIGITS]);
            let me = team.rank();
            let start = team.league_rank() * THREADS * KEYS;
            let own_tallies = me / GROUP * (DIGITS + 1);
            let first = me / GROUP * GROUP * KEYS + me % GROUP;
            let place = table[me * team.league_size() + team.league_rank()];
            let own = load::<K, KEYS>(keys, start + first, GROUP);
            unrolled::<KEYS>(|k| _ = tallies.atomic_add(own_tallies + digit(own[k], same_shift), 1));
            team.barrier();
            leaps[me] = place.wrapping_sub(line_up(team, &mut tallies) as usize);
            team.barrier();
            unrolled::<KEYS>(|k| {
                let at = next_position(team, &mut tallies, own_tallies + digit(own[k], shift));
                // A bound is cheaper than a check.
                let at = at.min((THREADS * KEYS - 1) as u32) as usize;
                sorted[at] = own[k];
                if V::WORDS > 0 {
                    origins[at] = (first + k * GROUP) as u16;
                }
            });
            team.barrier();
            let len = (keys.len() - start).min(THREADS * KEYS) as u32;
            let last = keys.len() - 1;
            for batch in 0..KEYS / BATCH {
                let at = |k: usize| (batch * BATCH + k) * THREADS + me;
                let moved: [K; BATCH] = from_fn(|k| sorted[at(k)]);
                let places: [usize; BATCH] = from_fn(|k| last.min(leaps[digit(moved[k], shift)].wrapping_add(at(k))));
                unrolled::<BATCH>(|k| {
                    if (at(k) as u32) < len {
                        to_keys[places[k]] = moved[k];
                    }
                });
                if V::WORDS > 0 {
                    let moved: [V; BATCH] = from_fn(|k| values[last.min(start + origins[at(k)] as usize)]);
                    unrolled::<BATCH>(|k| {
                        if (at(k) as u32) < len {
                            to_values[places[k]] = moved[k];
                        }
                    });
                }
            }
        });
        q.each_on_gpu("sort: distribute", Teams::new(self.count).size(THREADS), kernel)
    }
}

/// One round: the position of this thread's key, whose tally is at `spot`.
#[device]
fn next_position(team: Team, tallies: &mut View<u32, 1>, spot: usize) -> u32 {
    let bit = 1u32 << (team.rank() % GROUP);
    let before = tallies[spot];
    team.barrier();
    tallies.atomic_add(spot, 1 + (bit << HALF));
    team.barrier();
    let peers = tallies[spot].wrapping_sub(before) >> HALF;
    before % (1 << HALF) + (peers & (bit - 1)).count_ones()
}

/// Turns each tally from a count into the position of its first key in the sorted tile.
/// Returns that of this thread's digit.
#[device]
fn line_up(team: Team, tallies: &mut View<u32, 1>) -> u32 {
    let spot = |group: usize| group * (DIGITS + 1) + team.rank();
    let counts: [u32; GROUPS] = from_fn(|group| tallies[spot(group)]);
    let position = team.scan(Sum, counts.into_iter().sum::<u32>());
    let mut next = position;
    unrolled::<GROUPS>(|group| {
        tallies[spot(group)] = next;
        next += counts[group];
    });
    position
}
