//! A fault ends its launch, however much of that is left.

use crate::support::*;
use granum::{ErrorKind, Graph, Result, prelude::*};
use std::time::Duration;

const ENDLESS: usize = usize::MAX;

/// Runs `launches` on each device in a process of its own, which is ended if it hangs.
fn each_in_time(test: &str, launches: fn(&Queue) -> Result<()>) {
    if child_argument().is_some() {
        std::thread::spawn(|| {
            std::thread::sleep(Duration::from_secs(300));
            std::process::abort()
        });
        return Queue::auto().and_then(|q| launches(&q)).expect("the arrays can be made");
    }
    each_device(|q| {
        Child::new(&format!("faults::ending::{test}"), q).run();
        Ok(())
    });
}

#[track_caller]
fn assert_ends<T>(q: &Queue, launch: Result<T>) {
    let error = wait_for_error(q, launch);
    assert!(error.kind() == ErrorKind::Fault && error.to_string().contains("\"x\", whose extent is 1"), "{error}");
    println!("ended: {}", std::panic::Location::caller());
}

#[test]
fn one_bad_index_ends_a_range_or_a_box() {
    each_in_time("one_bad_index_ends_a_range_or_a_box", |q| {
        let x = upload(q, "x", &[1usize])?;
        for (len, bad) in [(ENDLESS, 5), (ENDLESS, 1000), (u32::MAX as usize, 1000), (1 << 19, 0)] {
            let look = || kernel!(|i: usize| x[usize::from(i == bad)]);
            assert_ends(q, q.parallel_for("for", 0..len, kernel!(|i| _ = x[usize::from(i == bad)])));
            assert_ends(q, q.parallel_reduce("reduce", 0..len, Max, look()));
            assert_ends(q, q.parallel_scan("scan", 0..len, Max, look(), kernel!(|_, _| {})));
        }
        let output = kernel!(|i: usize, _: usize| _ = x[usize::from(i == 1000)]);
        assert_ends(q, q.parallel_scan("output", 0..ENDLESS, Max, kernel!(|i| i), output));

        let cube = MdRange::new([0..1 << 21, 0..1 << 21, 0..1 << 21]);
        for policy in [cube.clone(), cube.tile([4, 4, 4])] {
            let kernel = kernel!(|[i, j, k]: [usize; 3]| _ = x[usize::from(i + j + k == 0)]);
            assert_ends(q, q.parallel_for("box", policy, kernel));
        }

        let mut graph = Graph::new(q);
        graph.parallel_for("graph", 0..ENDLESS, kernel!(|i| _ = x[usize::from(i == 5)]))?;
        assert_ends(q, (0..3).try_for_each(|_| graph.run(&x)));
        Ok(())
    });
}

#[test]
fn one_bad_team_ends_a_league() {
    each_in_time("one_bad_team_ends_a_league", |q| {
        let mut rows = Array::<u32, 1>::zeros(q, "rows", [0])?;
        let league = Teams::new(rows.len().wrapping_sub(1));
        let launch = q.parallel_for("rows", league, kernel!(|team| team.single(|| rows[team.league_rank()] = 1)));
        assert_eq!(wait_for_error(q, launch).kind(), ErrorKind::Fault);

        let x = upload(q, "x", &[1usize])?;
        for (league, size) in [(ENDLESS, 1), (ENDLESS, 33), (u32::MAX as usize, 3)] {
            let kernel = kernel!(|team: Team| {
                let is_bad = team.league_rank() == 70 && team.rank() + 1 == team.size();
                let own = team.lanes(0..5usize).sum(|k| x[usize::from(is_bad && k == 3)]);
                team.once(Max, team.reduce(Max, own))
            });
            assert_ends(q, q.parallel_reduce("league", Teams::new(league).size(size).lanes(4), Max, kernel));
        }
        Ok(())
    });
}

#[test]
fn one_bad_thread_ends_the_loops_of_the_others() {
    each_in_time("one_bad_thread_ends_the_loops_of_the_others", |q| {
        let x = upload(q, "x", &[1usize])?;
        // PoCL runs each thread up to its next barrier, so there the first must be the one that fails.
        let bad = if is_opencl(q) && !q.device().is_gpu() { 0 } else { 3 };
        let len = ENDLESS;
        macro_rules! assert_loop_ends {
            ($league:expr, |$team:ident, $look:ident| $body:expr) => {
                let kernel = kernel!(|$team: Team| {
                    let $look = |i: usize| x[usize::from(i == bad && $team.league_rank() == 0)];
                    $team.barrier();
                    $body;
                });
                assert_ends(q, q.parallel_for("loop", Teams::new($league).size(4).lanes(2), kernel));
            };
        }
        assert_loop_ends!(3, |team, look| team.threads(0..len).for_each(|i| _ = look(i)));
        assert_loop_ends!(3, |team, look| team.grid(0..len).for_each(|i| _ = look(i)));
        assert_loop_ends!(3, |team, look| team.lanes(0..len).for_each(|i| _ = look(i)));
        assert_loop_ends!(3, |team, look| team.threads(0..len).reduce(Max, |i| look(i) + 1));

        // Nothing can interrupt the native code of these on another thread.
        let league = if is_cpu(q) { 1 } else { 3 };
        assert_loop_ends!(league, |team, look| team.threads(0..len).scan(Max, |i| look(i) + 1, |_, _| {}));
        assert_loop_ends!(league, |team, look| for i in 0..len {
            look(i);
            team.barrier();
        });
        assert_loop_ends!(league, |team, look| {
            let mut i = 0;
            while look(i) > 0 {
                i += 1;
            }
        });
        Ok(())
    });
}

#[test]
fn so_does_a_thread_that_has_left_the_loop() {
    each_in_time("so_does_a_thread_that_has_left_the_loop", |q| {
        if is_cpu(q) || is_opencl(q) && !q.device().is_gpu() {
            println!("skipped on {}: its lanes leave a loop together", q.device());
            return Ok(());
        }
        let x = upload(q, "x", &[1usize])?;
        let goes_on = upload(q, "goes_on", &[1u8, 0])?;
        let mut out = Array::<usize, 1>::zeros(q, "out", [8])?;
        let kernel = kernel!(|i| {
            let mut trips = 0;
            while goes_on[usize::from(i == 3 && trips == 5)] > 0 {
                trips += 1;
            }
            out[i] = x[trips];
        });
        assert_ends(q, q.parallel_for("after", 0..8, kernel));
        Ok(())
    });
}

/// A long launch is shared out in a way of its own, and its loops look for faults. Neither may change a result.
#[test]
fn a_long_launch_that_could_fault_visits_each_index_once() {
    each_device(|q| {
        let x = upload(q, "x", &[1u64; 7])?;
        let at = upload(q, "at", &[0usize, 5000])?;
        let len = affordable(q, 100_003, 530_001) as u64;
        let value = || kernel!(|i: u64| i * x[at[0]]);
        assert_eq!(q.parallel_reduce("sum", 0..len, Sum, value())?, (0..len).sum::<u64>());

        let teams = kernel!(|team: Team| team.once(Sum, team.reduce(Sum, team.league_rank() as u64 * x[at[0]])));
        assert_eq!(q.parallel_reduce("teams", Teams::new(2500).size(2), Sum, teams)?, 2 * (0..2500).sum::<u64>());

        // These threads take turns in the interpreter, and that is no race.
        let mut sums = Array::<u64, 2>::zeros(q, "sums", [3, 3])?;
        let add = kernel!(|i: usize| {
            for k in 0..3 * at[1] {
                sums[[i, k % 3]] += x[k % 7];
            }
        });
        q.parallel_for("add", 0..3, add)?;
        assert_filled(&sums, 5000);
        Ok(())
    });
}
