//! The parts of a sort on a GPU. A team sorts a tile at a time in scratch, so that neighbouring threads write
//! neighbouring places. Each of its threads also looks after one digit.

use super::{DIGITS, Pairs, Parts, digit};
use crate::{Array, DeviceType, Element, Number, Queue, Result, Sum, Team, Teams, View, device, kernel, row_major};
use std::{array::from_fn, ops::Range};

pub(super) const THREADS: usize = DIGITS;
/// The keys of a thread. Their counts fit four bits, and an odd stride spreads them over the banks of the chip's memory.
const KEYS: usize = 15;
const TILE: usize = THREADS * KEYS;
/// A team takes several tiles once there would be more teams than this, which keeps the table small.
const MOST_TEAMS: usize = 4096;

/// The words in which a thread counts half-digits. Word `w` has the count of `w` in its low half, and of `w + 8` above.
const WORDS: usize = 8;
/// The last has the sum of the others.
const COUNTERS: usize = WORDS * THREADS + 1;

#[derive(DeviceType)]
pub(super) struct Tiles {
    /// For each tile and digit.
    counts: Array<u16, 2>,
    teams: usize,
    each: usize,
}

/// The tiles of a team.
#[device]
fn share(team: Team, each: usize, len: usize) -> Range<usize> {
    team.league_rank() * each..len.div_ceil(TILE).min((team.league_rank() + 1) * each)
}

/// A loop that is certain to be unrolled, so that its arrays stay in registers.
#[device]
fn unrolled<const N: usize>(body: impl FnMut(usize)) {
    from_fn::<(), N, _>(body);
}

/// Every [`THREADS`]th key of a tile. Without a branch, all the loads are in flight at once.
#[device]
fn load<K: Number>(team: Team, keys: &View<K, 1>, tile: usize) -> [K; KEYS] {
    from_fn(|k| keys[(tile * TILE + k * THREADS + team.rank()).min(keys.len() - 1)])
}

impl Parts for Tiles {
    fn new(q: &Queue, len: usize) -> Result<Self> {
        let tiles = len.div_ceil(TILE);
        let each = tiles.div_ceil(MOST_TEAMS).max(2);
        Ok(Tiles {
            counts: Array::unwritten(q, "sort", row_major([tiles, DIGITS]))?,
            teams: tiles.div_ceil(each),
            each,
        })
    }

    fn parts(&self) -> usize {
        self.teams
    }

    fn count<K: Number>(&mut self, q: &Queue, table: &mut View<usize, 1>, keys: &View<K, 1>, shift: u32) -> Result<()> {
        let Tiles { ref mut counts, teams, each } = *self;
        let kernel = kernel!(|team: Team| {
            let mut seen = team.scratch::<u32, 1>([DIGITS]);
            let (me, mut total) = (team.rank(), 0);
            for tile in share(team, each, keys.len()) {
                let (own, len) = (load(team, keys, tile), keys.len() - tile * TILE);
                unrolled::<KEYS>(|k| {
                    if k * THREADS + me < len {
                        seen.atomic_add(digit(own[k], shift), 1);
                    }
                });
                team.barrier();
                counts[[tile, me]] = seen[me] as u16;
                total += seen[me] as usize;
                seen[me] = 0;
                team.barrier();
            }
            table[me * teams + team.league_rank()] = total;
        });
        q.for_each_on_gpu("sort: count", Teams::new(teams).size(THREADS), kernel)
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
            let mut sorted = team.scratch::<K, 1>([TILE]);
            let mut origins = team.scratch::<u16, 1>([if V::WORDS > 0 { TILE } else { 0 }]);
            let mut counters = team.scratch::<u32, 1>([COUNTERS]);
            // What takes a key from its position in the sorted tile to its place.
            let mut leaps = team.scratch::<usize, 1>([DIGITS]);
            let me = team.rank();
            let mut place = table[me * self.teams + team.league_rank()];
            for tile in share(team, self.each, keys.len()) {
                let (own, len, count) = (load(team, keys, tile), keys.len() - tile * TILE, self.counts[[tile, me]]);
                let first = team.scan(Sum, count as u32);
                leaps[me] = place.wrapping_sub(first as usize);
                place += count as usize;
                unrolled::<KEYS>(|k| {
                    // The greatest key fills the last tile, and stays at its end.
                    let at = k * THREADS + me;
                    sorted[at] = if at < len { own[k] } else { K::from_sort_bits(u64::MAX) };
                    if V::WORDS > 0 {
                        origins[at] = at as u16;
                    }
                });
                team.barrier();
                unrolled::<2>(|half| {
                    let half_digit = |key: K| (digit(key, shift + 4 * half as u32) % 16) as u32;
                    sort_tile(team, &mut sorted, &mut origins, &mut counters, half_digit);
                });
                unrolled::<KEYS>(|k| {
                    let at = k * THREADS + me;
                    if at < len {
                        let place = leaps[digit(sorted[at], shift)].wrapping_add(at);
                        to_keys[place] = sorted[at];
                        if V::WORDS > 0 {
                            to_values[place] = values[tile * TILE + origins[at] as usize];
                        }
                    }
                });
            }
        });
        q.for_each_on_gpu("sort: distribute", Teams::new(self.teams).size(THREADS), kernel)
    }
}

/// The place of a counter. Threads go through them both side by side and in runs of [`WORDS`], on different banks.
#[device]
fn counter(number: usize) -> usize {
    number ^ (number / 32 % WORDS)
}

/// Sorts a tile stably by four bits. The origins move with the keys, unless there are none.
#[device]
fn sort_tile<K: Number>(
    team: Team,
    keys: &mut View<K, 1>,
    origins: &mut View<u16, 1>,
    counters: &mut View<u32, 1>,
    half_digit: impl Fn(K) -> u32,
) {
    let (me, mut counts) = (team.rank(), 0u64);
    let own: [K; KEYS] = from_fn(|k| keys[me * KEYS + k]);
    let own_origins: [u16; KEYS] = from_fn(|k| if origins.is_empty() { 0 } else { origins[me * KEYS + k] });
    let ranks = own.map(|key| {
        let rank = (counts >> (4 * half_digit(key))) as u32 % 16;
        counts += 1 << (4 * half_digit(key));
        rank
    });
    unrolled::<WORDS>(|word| {
        let [low, high] = [word, word + WORDS].map(|half| (counts >> (4 * half)) as u32 % 16);
        counters[word * THREADS + counter(me)] = low | high << 16;
    });
    team.barrier();

    let run: [u32; WORDS] = from_fn(|k| counters[counter(me * WORDS + k)]);
    let mut before = team.scan(Sum, run.into_iter().sum::<u32>());
    unrolled::<WORDS>(|k| {
        counters[counter(me * WORDS + k)] = before;
        before += run[k];
    });
    if me == THREADS - 1 {
        counters[COUNTERS - 1] = before;
    }
    team.barrier();

    // All the low halves come before the high ones.
    let low_halves = counters[COUNTERS - 1] << 16;
    unrolled::<KEYS>(|k| {
        let half = half_digit(own[k]);
        let word = counters[half as usize % WORDS * THREADS + counter(me)] + low_halves;
        let at = ((word >> (half / 8 * 16)) % (1 << 16) + ranks[k]) as usize;
        keys[at.min(TILE - 1)] = own[k];
        if !origins.is_empty() {
            origins[at.min(TILE - 1)] = own_origins[k];
        }
    });
    team.barrier();
}
