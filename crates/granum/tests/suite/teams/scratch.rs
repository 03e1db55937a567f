//! Scratch memory of teams and threads.

use crate::support::*;
use granum::{ErrorKind, prelude::*};

#[test]
fn scratch_is_zeroed_for_each_team_and_its_arrays_do_not_overlap() {
    each_device(|q| {
        // More teams than run at once, so that later ones get used memory.
        let league = affordable(q, lasting(q, 3000, 20), 6);
        for (size, bytes) in [(1, 1), (3, 8190), (33, 117)] {
            let kernel = kernel!(|team: Team| {
                let mut first = team.scratch::<u8, 1>([bytes]);
                let mut wide = team.scratch::<(u8, f64), 2>([3, team.size()]);
                let mut second = team.scratch::<u8, 1>([bytes]);
                let mut word = team.scratch::<i32, 0>([]);
                team.threads(0..bytes).for_each(|i| {
                    first[i] += 1;
                    second[i] += 2;
                });
                team.threads(wide.indices()).for_each(|at| wide[at] = (wide[at].0 + 3, wide[at].1 + 0.5));
                word.atomic_add([], 1);
                team.barrier();
                let bytes_hold = team.threads(0..bytes).reduce(All, |i| first[i] == 1 && second[i] == 2);
                let wide_holds = team.threads(wide.indices()).reduce(All, |at| wide[at] == (3, 0.5));
                let shapes = first.len() == bytes && wide.shape() == [3, team.size()];
                team.once(All, [bytes_hold, wide_holds, shapes, word[[]] == team.size() as i32])
            });
            let holds = q.parallel_reduce("scratch", Teams::new(league).size(size), All, kernel)?;
            assert_eq!(holds, [true; 4], "teams of {size} with {bytes} bytes");
        }
        Ok(())
    });
}

#[test]
fn thread_scratch_is_private_to_a_thread_and_shared_by_its_lanes() {
    each_geometry(2, |q, teams, size| {
        let mut seen = Array::<[usize; 2], 2>::zeros(q, "seen", [2, size])?;
        q.parallel_for(
            "private",
            teams,
            kernel!(|team| {
                let mut odd = team.thread_scratch::<u8, 1>([3]);
                let mut own = team.thread_scratch::<usize, 2>([2, 5]);
                odd[team.rank() % 3] += 1;
                team.lanes(0..10).for_each(|j| own[[j / 5, j % 5]] += team.rank() + j);
                team.barrier();
                let weighted = team.lanes(0..5).sum(|j| own[[1, 4 - j]] * j);
                seen[[team.league_rank(), team.rank()]] = [weighted, (odd[0] + 2 * odd[1] + 3 * odd[2]) as usize];
            }),
        )?;
        assert_holds(&seen, &table(size, |rank| [(0..5).map(|j| (rank + 9 - j) * j).sum(), rank % 3 + 1]).repeat(2));
        Ok(())
    });
}

#[test]
fn scratch_too_large_for_the_chip_still_works() {
    each_device(|q| {
        let league = affordable(q, lasting(q, 1000, 4), 2);
        for n in [100usize, 7000, 32_000] {
            let kernel = kernel!(|team: Team| {
                let mut small = team.scratch::<usize, 1>([1]);
                let mut large = team.scratch::<usize, 1>([n]);
                team.threads(0..n).for_each(|i| large[i] += i + team.league_rank());
                team.threads(0..50).for_each(|i| {
                    small.atomic_add(0, large.atomic_add(n - 1 - i, 1));
                });
                let sum = team.threads(0..n).sum(|i| large[n - 1 - i]);
                team.once(Sum, [sum, small[0]])
            });
            let ranks: usize = (0..league).sum();
            let expected =
                [league * ((0..n).sum::<usize>() + 50) + n * ranks, league * (n - 50..n).sum::<usize>() + 50 * ranks];
            assert_eq!(q.parallel_reduce("large", Teams::new(league).size(32), Sum, kernel)?, expected, "{n} words");
        }
        Ok(())
    });
}

#[test]
fn scratch_that_no_memory_could_hold_is_an_error() {
    each_device(|q| {
        for (n, m) in [(1usize << 32, 1usize << 32), (usize::MAX, 1), (1 << 28, 1 << 28)] {
            let kernel = kernel!(|team: Team| {
                let mut huge = team.scratch::<u64, 2>([n, m]);
                huge.atomic_add([n - 1, m - 1], 1)
            });
            let error = error_of(q.parallel_reduce("huge", Teams::new(1).size(2), Sum, kernel));
            assert!(matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::OutOfMemory), "{error}");
        }
        Ok(())
    });
}

#[granum::device]
fn spread(team: Team, values: &mut View<usize, 1>, by: usize) {
    team.threads(0..values.len()).for_each(|i| values[i] += by * i);
}

#[granum::device]
fn sum_through_scratch(team: Team, by: usize) -> usize {
    let mut values = team.scratch::<usize, 1>([10]);
    spread(team, &mut values, by);
    team.threads(0..10).sum(|i| values[9 - i])
}

#[test]
fn scratch_in_a_loop_branch_or_function_is_fresh_each_time() {
    each_geometry(2, |q, teams, size| {
        let mut seen = Array::<[usize; 3], 2>::zeros(q, "seen", [2, size])?;
        q.parallel_for(
            "fresh",
            teams,
            kernel!(|team| {
                let mut kept = team.scratch::<usize, 2>([2, 10]);
                let mut sums = [0; 3];
                for round in 1..4 {
                    let mut fresh = team.scratch::<usize, 1>([10]);
                    spread(team, &mut fresh, round);
                    spread(team, &mut kept.slice_mut((1, ..)), round);
                    // No barrier follows this read: the next round's zeroing must wait for it.
                    sums[0] += fresh[9];
                }
                if team.league_rank() == 1 {
                    sums[1] = sum_through_scratch(team, 1) + sum_through_scratch(team, 100);
                }
                sums[2] = kept[[1, 2]] + kept[[0, 2]];
                seen[[team.league_rank(), team.rank()]] = sums;
            }),
        )?;
        assert_holds(&seen, &table(2 * size, |at| [54, 4545 * (at / size), 12]));
        Ok(())
    });
}

#[test]
fn a_histogram_in_scratch_counts_every_pair() {
    each_device(|q| {
        let mut random = Random::new(14);
        let (chunks, chunk) = (affordable(q, 50, 4), 300);
        let values = table(chunks * chunk + 1, |_| random.below(16) as u8);
        let data = upload(q, "data", &values)?;
        let mut expected = [0; 256];
        values.windows(2).for_each(|pair| expected[16 * pair[0] as usize + pair[1] as usize] += 1);
        for teams in [Teams::new(chunks), Teams::new(chunks).size(16), Teams::new(chunks).size(127).lanes(8)] {
            let mut histogram = Array::<u16, 2>::zeros(q, "histogram", [16, 16])?;
            q.parallel_for(
                "pairs",
                teams,
                kernel!(|team| {
                    let mut local = team.scratch::<u16, 2>([16, 16]);
                    let first = team.league_rank() * chunk;
                    team.all(first..first + chunk).for_each(|i| {
                        local.atomic_add([data[i] as usize, data[i + 1] as usize], 1);
                    });
                    team.threads([0..16, 0..16]).for_each(|bin| {
                        histogram.atomic_add(bin, local[bin]);
                    });
                }),
            )?;
            assert_holds(&histogram, &expected);
        }
        Ok(())
    });
}
