//! Who runs a team kernel, and how often.

use crate::support::*;
use granum::{ErrorKind, Result, prelude::*};

#[test]
fn every_thread_of_every_team_runs_once_and_one_is_first() {
    each_geometry(3, |q, teams, size| {
        let mut seen = Array::<[usize; 3], 2>::zeros(q, "seen", [3, size])?;
        let mut firsts = Array::<u32, 0>::zeros(q, "firsts", [])?;
        q.parallel_for(
            "ranks",
            teams,
            kernel!(|team| {
                seen.atomic_add([team.league_rank(), team.rank()], [1, team.league_size(), team.size()]);
                if team.is_first() {
                    firsts.atomic_add([], 1);
                }
            }),
        )?;
        assert_filled(&seen, [1, 3, size]);
        assert_eq!(firsts.get()?, 1);
        Ok(())
    });
}

#[test]
fn code_outside_a_lanes_loop_takes_effect_once_per_thread() {
    each_geometry(2, |q, teams, size| {
        let mut counter = Array::<usize, 0>::zeros(q, "counter", [])?;
        let mut visits = Array::<usize, 1>::zeros(q, "visits", [2 * size])?;
        let mut copies = Array::<usize, 2>::zeros(q, "copies", [2 * size, 9])?;
        q.parallel_for(
            "once",
            teams,
            kernel!(|team| {
                let me = team.league_rank() * team.size() + team.rank();
                let ticket = counter.atomic_add([], 1);
                visits[me] += 1;
                let loaded = visits[me];
                team.lanes(0..9).for_each(|j| copies[[ticket, j]] += loaded + visits[me]);
                visits[me] += copies[[ticket, 8]];
            }),
        )?;
        assert_eq!(counter.get()?, 2 * size);
        assert_filled(&copies, 2);
        assert_filled(&visits, 3);
        Ok(())
    });
}

#[test]
fn the_league_may_be_empty_or_larger_than_a_gpus_grid() {
    each_device(|q| {
        for league in [affordable(q, 70_001, 301), 0, 1] {
            let mut visits = Array::<u8, 1>::zeros(q, "visits", [league])?;
            let kernel = kernel!(|team: Team| {
                let mut own = team.thread_scratch::<u8, 1>([117]);
                own[116] += 1;
                if team.rank() == 1 {
                    visits[team.league_rank()] += own[116];
                }
                team.league_rank() + 1
            });
            assert_eq!(q.parallel_reduce("league", Teams::new(league).size(2), Sum, kernel)?, league * (league + 1));
            assert_filled(&visits, 1);
        }
        Ok(())
    });
}

#[test]
fn team_sizes_gives_the_default_and_a_maximum_that_runs() {
    each_device(|q| {
        let mut count = kernel!(|team: Team| team.lanes(0..3).sum(|j: usize| j) - 2);
        for lanes in [1, 8, 64] {
            let teams = Teams::new(3).lanes(lanes);
            let sizes = q.team_sizes(&teams, &count)?;
            assert!(sizes.max >= 1024 && (1..=sizes.max).contains(&sizes.recommended));
            assert_eq!(q.parallel_reduce("default", teams, Sum, count.by_ref())?, 3 * sizes.recommended);
            assert_eq!(q.parallel_reduce("largest", teams.size(sizes.max), Sum, count.by_ref())?, 3 * sizes.max);
            for size in [0, sizes.max + 1, usize::MAX] {
                let error = error_of(q.parallel_reduce("invalid", teams.size(size), Sum, count.by_ref()));
                assert_eq!(error.kind(), ErrorKind::InvalidInput, "{error}");
                assert!(error.to_string().contains(&size.to_string()), "{error}");
            }
        }
        Ok(())
    });
}

/// A kernel that cannot tell its team's size, which a CPU may run as plain loops.
fn multiply(q: &Queue, teams: Teams, y: &mut View<f64, 2>, a: &View<f64, 3>, x: &View<f64, 1>) -> Result<()> {
    let [_, rows, columns] = a.shape();
    q.parallel_for(
        "multiply",
        teams,
        kernel!(|team| {
            let batch = team.league_rank();
            team.threads(0..rows)
                .for_each(|i| y[[batch, i]] += team.lanes(0..columns).sum(|j| a[[batch, i, j]] * x[j]));
        }),
    )
}

#[test]
fn a_kernel_of_nested_ranges_gives_one_answer_for_any_geometry() {
    each_device(|q| {
        let (matrices, vector) = (table(2 * 9 * 37, |i| (i % 11) as f64), table(37, |j| j as f64 - 20.0));
        let (a, x) = (Array::from_slice(q, "a", [2, 9, 37], &matrices)?, upload(q, "x", &vector)?);
        let expected = table(18, |row| (0..37).map(|j| matrices[37 * row + j] * vector[j]).sum::<f64>());
        let teams = Teams::new(2);
        for teams in [teams, teams.lanes(32), teams.lanes(5), teams.size(4).lanes(64), teams.size(127)] {
            let mut y = Array::<f64, 2>::zeros(q, "y", [2, 9])?;
            multiply(q, teams, &mut y, &a, &x)?;
            assert_holds(&y, &expected);
        }
        Ok(())
    });
}

#[test]
fn large_locals_work_or_are_an_error() {
    each_device(|q| {
        if q.device().is_gpu() {
            println!("skipped on {}: the driver would reserve the locals for every resident thread", q.device());
            return Ok(());
        }
        let mut kernel = kernel!(|team: Team| {
            let mut local = [0u64; 20_000];
            local[19_999 - team.rank()] = 5;
            team.barrier();
            local[19_998]
        });
        for size in [3, 100] {
            match q.parallel_reduce("locals", Teams::new(2).size(size), Sum, kernel.by_ref()) {
                Ok(sum) => assert_eq!(sum, 10),
                Err(error) => {
                    assert!(matches!(error.kind(), ErrorKind::Unsupported | ErrorKind::OutOfMemory), "{error}")
                }
            }
        }
        Ok(())
    });
}
