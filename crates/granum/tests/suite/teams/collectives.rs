//! Collectives and barriers.

use crate::support::*;
use granum::prelude::*;

#[test]
fn reduce_scan_and_broadcast_reach_every_thread() {
    each_geometry(2, |q, teams, size| {
        let maps = affine_maps(2 * size);
        let x = upload(q, "x", &maps)?;
        let mut seen = Array::zeros(q, "seen", [2 * size])?;
        q.parallel_for(
            "collectives",
            teams,
            kernel!(|team| {
                let (rank, last) = (team.rank(), team.size() - 1);
                let me = team.league_rank() * team.size() + rank;
                // The lanes loop makes the launch use its lanes, which must not be counted.
                let one = team.lanes(0..4).sum(|_: u32| 0.25f64);
                let sums = (team.reduce(Sum, [one, me as f64]), team.reduce(Sum, if rank == 1 { 5u8 } else { 0 }));
                let others = team.reduce((MaxLoc, All), (((rank % 5) as i16, rank), rank != 2));
                let scans = (team.scan(Sum, rank), team.scan(Compose, x[me]));
                let sent = (team.broadcast(x[me], last), team.broadcast([me, 7], team.league_rank() * (last / 2)));
                seen[me] = (sums, others, scans, sent);
            }),
        )?;
        for (t, maps) in maps.chunks(size).enumerate() {
            let (first, top, prefixes) = (t * size, size.min(5) - 1, compose_in_order(maps).0);
            let sums = ([size as f64, (first..first + size).sum::<usize>() as f64], if size > 1 { 5 } else { 0 });
            let others = ((top as i16, top), size <= 2);
            let sent = (maps[size - 1], [first + t * ((size - 1) / 2), 7]);
            let expected = table(size, |rank| (sums, others, ((0..rank).sum(), prefixes[rank]), sent));
            assert_holds(&seen.slice(first..first + size), &expected);
        }
        Ok(())
    });
}

#[test]
fn single_runs_once_per_team_and_shares_its_value() {
    each_geometry(3, |q, teams, size| {
        let mut runs = Array::<u32, 1>::zeros(q, "runs", [3])?;
        let mut seen = Array::<(u32, f64, u32), 2>::zeros(q, "seen", [3, size])?;
        q.parallel_for(
            "single",
            teams,
            kernel!(|team| {
                let t = team.league_rank();
                let ten = team.lanes(0..5).sum(|j: u32| j);
                team.single(|| runs[t] += ten);
                team.barrier();
                let (old, half) = team.single(|| (runs.atomic_add(t, 1), t as f64 / 2.0));
                let maybe = team.single(|| if t == 1 { Some(ten) } else { None });
                seen[[t, team.rank()]] = (old, half, maybe.unwrap_or(0));
            }),
        )?;
        assert_filled(&runs, 11);
        assert_holds(&seen, &table(3 * size, |at| [(10, 0.0, 0), (10, 0.5, 10), (10, 1.0, 0)][at / size]));
        Ok(())
    });
}

#[test]
fn every_thread_contributes_to_a_reduction_unless_it_says_once() {
    each_geometry(3, |q, teams, size| {
        let kernel = kernel!(|team: Team| {
            let sum = team.all(0..100).sum(|i: usize| i + team.league_rank());
            (1usize, team.once(Sum, sum), team.once(Product, 2.0f32))
        });
        assert_eq!(q.parallel_reduce("once", teams, (Sum, Sum, Product), kernel)?, (3 * size, 3 * 4950 + 300, 8.0));
        Ok(())
    });
}

#[test]
fn barriers_work_in_loops_whose_length_comes_from_data() {
    each_geometry(3, |q, teams, size| {
        let turns = [2, 0, 5];
        let rounds = upload(q, "rounds", &turns)?;
        let mut seen = Array::<usize, 2>::zeros(q, "seen", [3, size])?;
        q.parallel_for(
            "rotate",
            teams,
            kernel!(|team| {
                let (t, rank) = (team.league_rank(), team.rank());
                let mut ring = team.scratch::<usize, 1>([team.size()]);
                if rounds[t] == 0 {
                    return;
                }
                ring[rank] = rank + 1;
                for _ in 0..rounds[t] {
                    team.barrier();
                    let next = ring[(rank + 1) % team.size()];
                    team.barrier();
                    ring[rank] = next;
                }
                seen[[t, rank]] = ring[rank];
            }),
        )?;
        let expected = |t: usize, rank: usize| if t == 1 { 0 } else { (rank + turns[t]) % size + 1 };
        assert_holds(&seen, &table(3 * size, |at| expected(at / size, at % size)));
        Ok(())
    });
}

#[granum::device]
fn busiest(team: Team, work: usize) -> usize {
    team.reduce(Max, work)
}

#[test]
fn collectives_repeat_in_a_loop_that_they_end() {
    each_geometry(2, |q, teams, size| {
        let mut seen = Array::<[usize; 2], 2>::zeros(q, "seen", [2, size])?;
        q.parallel_for(
            "converge",
            teams,
            kernel!(|team| {
                let mut work = team.rank() % 3 + team.league_rank();
                let (mut rounds, mut done) = (0, 0);
                while busiest(team, work) > 0 {
                    rounds += 1;
                    if rounds == 1 {
                        continue;
                    }
                    done += team.reduce(Sum, work.min(1));
                    work = work.saturating_sub(1);
                }
                seen[[team.league_rank(), team.rank()]] = [rounds, done];
            }),
        )?;
        for t in 0..2 {
            let (most, total) = (size.min(3) - 1 + t, (0..size).map(|rank| rank % 3 + t).sum());
            assert_filled(&seen.slice((t, ..)), [most + most.min(1), total]);
        }
        Ok(())
    });
}

/// A GPU gives each team of so long a kernel a block, up to a number of teams.
#[test]
fn a_long_kernel_reduces_over_any_number_of_teams() {
    #[granum::device]
    fn scrambled(mut state: u32) -> u32 {
        let _: [(); 200] = std::array::from_fn(|_| state = (state ^ state >> 7).wrapping_mul(31));
        state
    }
    each_device(|q| {
        for league in [0, 1, 5, affordable(q, 300, 9), lasting(q, 70_000, 2)] {
            let kernel = kernel!(|team: Team| {
                let own = scrambled((team.league_rank() + team.rank()) as u32);
                u64::from(own ^ team.reduce(Max, own))
            });
            let found = q.parallel_reduce("long", Teams::new(league).size(40), Sum, kernel)?;
            let values = table(league + 39, |at| scrambled(at as u32));
            let of_team = |own: &[u32]| {
                let largest = own.iter().copied().fold(0, u32::max);
                own.iter().map(|own| u64::from(own ^ largest)).sum::<u64>()
            };
            assert_eq!(found, values.windows(40).map(of_team).sum::<u64>(), "{league} teams");
        }
        Ok(())
    });
}
