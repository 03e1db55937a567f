//! Loops and branches that a whole team takes alike. A GPU runs them without votes, which must not show.

use crate::support::*;
use granum::{ErrorKind, prelude::*};

#[test]
fn nested_loops_and_branches_keep_their_barriers() {
    each_geometry(3, |q, teams, size| {
        let turns = [3, 0, 4];
        let rounds = upload(q, "rounds", &turns)?;
        let mut seen = Array::<usize, 2>::zeros(q, "seen", [3, size])?;
        let rotate = kernel!(|team: Team| {
            let rank = team.rank();
            let mut ring = team.scratch::<usize, 1>([team.size()]);
            let mut own = rank;
            for round in 0..rounds[team.league_rank()] {
                let steps = if round % 2 == 0 { round } else { 1 };
                for _ in 0..steps {
                    ring[rank] = own;
                    team.barrier();
                    own = ring[(rank + 1) % team.size()];
                    team.barrier();
                }
                if round == 1 {
                    own += team.reduce(Max, own);
                } else if round == 2 {
                    continue;
                }
                own += 1;
            }
            seen[[team.league_rank(), rank]] = own;
        });
        q.parallel_for("rotate", teams, rotate)?;
        let expected = turns.map(|turns| {
            let mut ring = table(size, |rank| rank);
            for round in 0..turns {
                ring.rotate_left(if round % 2 == 0 { round } else { 1 } % size);
                let gain = if round == 1 { size + 1 } else { usize::from(round != 2) };
                ring.iter_mut().for_each(|own| *own += gain);
            }
            ring
        });
        assert_holds(&seen, &expected.concat());
        Ok(())
    });
}

/// Each count is 2 in the first warp and 1 in the second, for a reason that does not show in its own statement.
#[test]
fn a_count_may_differ_between_threads_in_roundabout_ways() {
    each_device(|q| {
        let mut written = Array::<usize, 1>::zeros(q, "written", [64])?;
        let input = upload(q, "input", &[2, 1])?;
        let mut seen = Array::<[usize; 6], 1>::zeros(q, "seen", [64])?;
        let count = kernel!(|team: Team| {
            let warp = team.warp::<32>();
            let is_first = team.rank() < 32;
            let trips_of = |count: usize| {
                let mut trips = 0;
                for _ in 0..count {
                    trips += warp.shuffle(1, 0);
                }
                trips
            };
            let mut assigned = 1;
            if is_first {
                assigned = input[0];
            }
            let mut counted = 0;
            for trip in 0..input[0] {
                counted = trip + 1;
                if !is_first {
                    break;
                }
            }
            let mut skipped = 0;
            for trip in 0..input[0] {
                if !is_first && trip == 0 {
                    continue;
                }
                skipped += 1;
            }
            let mut carried = 1;
            let mut late = 0;
            for _ in 0..input[0] {
                late = trips_of(carried);
                carried = 1 + usize::from(is_first);
            }
            written[team.rank()] = assigned;
            let loaded = [written[team.rank()], input[usize::from(!is_first)]];
            seen[team.rank()] = [
                trips_of(assigned),
                trips_of(counted),
                trips_of(skipped),
                late,
                trips_of(loaded[0]),
                trips_of(loaded[1]),
            ];
        });
        q.parallel_for("count", Teams::new(1).size(64), count)?;
        assert_holds(&seen, &table(64, |rank| [1 + usize::from(rank < 32); 6]));
        Ok(())
    });
}

#[test]
fn an_endless_loop_ends_when_its_threads_have_left_or_faulted() {
    each_device(|q| {
        let limits = upload(q, "limits", &[usize::MAX, 5])?;
        for [start, has_barrier] in [[0, 0], [0, 1], [1, 0], [1, 1]] {
            let mut seen = Array::<usize, 1>::zeros(q, "seen", [32])?;
            let search = |seen: &mut View<usize, 1>, last: usize| {
                let search = kernel!(|team: Team| {
                    // With a `start` of 1, one thread faults here if all will later.
                    let end = limits[if last > 5 && team.rank() == 7 { 2 * start } else { 0 }];
                    for trip in 0..limits[0] {
                        if has_barrier == 1 {
                            team.barrier();
                        }
                        assert!(trip <= limits[1], "too far");
                        seen[team.rank()] = team.warp::<32>().shuffle(trip.min(end), 0);
                        if trip == last {
                            break;
                        }
                    }
                });
                q.parallel_for("search", Teams::new(1).size(32), search)
            };
            search(&mut seen, 3)?;
            assert_filled(&seen, 3);
            let error = wait_for_error(q, search(&mut seen, 9));
            assert_eq!(error.kind(), ErrorKind::Fault);
            assert!(error.to_string().contains(["too far", "index 2 is out of bounds"][start]), "{error}");
        }
        Ok(())
    });
}
