//! Counts each pair of consecutive symbols: team scratch, barriers and atomics.

use granum::{Result, prelude::*};

use super::Bench;
use crate::{
    data::{POISON, SYMBOLS, checksum, symbol},
    reference,
    report::{Outcome, exact},
};

/// Pairs in a chunk.
const CHUNK: usize = 1024;

/// Adds the pairs of the data to the histogram, giving each team the stated number of them.
type Count = fn(&Queue, &View<i32, 1>, &mut View<i32, 2>, usize) -> Result<()>;

const IMPLEMENTATIONS: [(&str, Count, usize); 3] = [
    ("granum_as_written", count_by_search, CHUNK),
    ("granum_tuned", count_by_atomics, CHUNK),
    ("granum_tuned_coarse", count_by_atomics, 32 * CHUNK),
];

pub fn pair_histogram(bench: &Bench) -> Result<Vec<Outcome>> {
    let (q, pairs) = (&bench.q, bench.size.histogram_chunks * CHUNK);
    let data = Array::from_fn(q, "data", [pairs + 1], kernel!(|[p]| symbol(p) as i32))?;
    let expected = reference::pair_histogram(pairs);
    let measure = |(implementation, count, span): (_, Count, _)| {
        let mut histogram = Array::full(q, "histogram", [SYMBOLS, SYMBOLS], POISON)?;
        let median_us = bench.time(|| {
            histogram.fill(0)?;
            count(q, &data, &mut histogram, span)
        })?;
        let verdict = exact(checksum(q, &histogram)?, expected);
        Ok(Outcome { implementation, median_us, bytes: Some(4 * data.len()), verdict })
    };
    IMPLEMENTATIONS.into_iter().map(measure).collect()
}

/// The method of the Kokkos tutorial: a thread owns a row of bins, and tests every pair against each of them.
/// `span` must divide the number of pairs.
fn count_by_search(q: &Queue, data: &View<i32, 1>, histogram: &mut View<i32, 2>, span: usize) -> Result<()> {
    q.parallel_for(
        "pairs by search",
        Teams::new((data.len() - 1) / span).size(SYMBOLS),
        kernel!(|team| {
            let mut counts = team.scratch::<i32, 2>([SYMBOLS, SYMBOLS]);
            let mut staged = team.scratch::<i32, 1>([span + 1]);
            let begin = team.league_rank() * span;
            team.threads(0..span + 1).for_each(|p| staged[p] = data[begin + p]);
            team.threads(0..SYMBOLS).for_each(|first| {
                for p in 0..span {
                    for second in 0..SYMBOLS {
                        if staged[p] == first as i32 && staged[p + 1] == second as i32 {
                            counts[[first, second]] += 1;
                        }
                    }
                }
                for second in 0..SYMBOLS {
                    histogram.atomic_add([first, second], counts[[first, second]]);
                }
            });
        }),
    )
}

/// A team counts with atomics in scratch, then adds its bins to the histogram.
fn count_by_atomics(q: &Queue, data: &View<i32, 1>, histogram: &mut View<i32, 2>, span: usize) -> Result<()> {
    let pairs = data.len() - 1;
    q.parallel_for(
        "pairs by atomics",
        Teams::new(pairs.div_ceil(span)),
        kernel!(|team| {
            let mut counts = team.scratch::<i32, 2>([SYMBOLS, SYMBOLS]);
            let begin = team.league_rank() * span;
            team.threads(begin..(begin + span).min(pairs)).for_each(|p| {
                counts.atomic_add([data[p] as usize, data[p + 1] as usize], 1);
            });
            team.threads([0..SYMBOLS, 0..SYMBOLS]).for_each(|bin| {
                histogram.atomic_add(bin, counts[bin]);
            });
        }),
    )
}
