//! Scratch memory, barriers and atomics, and data that moves between host and device by itself.

use granum::prelude::*;

/// How many different symbols there are. A team has one thread for each.
pub const SYMBOLS: usize = 16;

/// How many pairs a team counts.
const CHUNK: usize = 1024;

/// Counts the pairs of a random sequence, checks the counts against the host's, and returns them row by row.
pub fn histogram(q: &Queue, chunks: u32) -> granum::Result<Vec<u32>> {
    let pairs = chunks as usize * CHUNK;
    let mut data = Array::<i32, 1>::zeros(q, "data", [pairs + 1])?;

    // `host_mut` marks the data as changed on the host, so the next kernel that reads it gets a fresh copy.
    let mut host = data.host_mut()?;
    let mut state = 1u64;
    for i in 0..host.len() {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        host[i] = (state >> 60) as i32;
    }

    let mut expected = vec![0; SYMBOLS * SYMBOLS];
    for i in 0..pairs {
        expected[host[i] as usize * SYMBOLS + host[i + 1] as usize] += 1;
    }

    // `to_vec` waits for the kernel, and is row-major whatever the device's layout.
    let counts = count_pairs(q, &data)?.to_vec()?;
    assert_eq!(counts, expected);
    println!("all {pairs} pairs are in the right bins");
    Ok(counts)
}

/// Testing every pair against every bin is slow, but it lets each thread own its bins.
fn count_pairs(q: &Queue, data: &View<i32, 1>) -> granum::Result<Array<u32, 2>> {
    let mut histogram = Array::<u32, 2>::zeros(q, "histogram", [SYMBOLS, SYMBOLS])?;
    q.parallel_for(
        "count pairs",
        Teams::new(data.len() / CHUNK).size(SYMBOLS),
        kernel!(|team| {
            // The threads of a team share its scratch, which starts out zeroed.
            let mut counts = team.scratch::<u32, 2>([SYMBOLS, SYMBOLS]);
            let mut chunk = team.scratch::<i32, 1>([CHUNK + 1]);

            // The threads load the chunk together. Its last pair reaches into the next chunk.
            let begin = team.league_rank() * CHUNK;
            for i in (team.rank()..CHUNK + 1).step_by(team.size()) {
                chunk[i] = data[begin + i];
            }
            team.barrier();

            // A row of `counts` belongs to one thread, so a plain `+=` is enough.
            for first in (team.rank()..SYMBOLS).step_by(team.size()) {
                for i in 0..CHUNK {
                    for second in 0..SYMBOLS {
                        if chunk[i] == first as i32 && chunk[i + 1] == second as i32 {
                            counts[[first, second]] += 1;
                        }
                    }
                }
                // The histogram belongs to all teams, so it takes atomics.
                for second in 0..SYMBOLS {
                    histogram.atomic_add([first, second], counts[[first, second]]);
                }
            }
        }),
    )?;
    Ok(histogram)
}
