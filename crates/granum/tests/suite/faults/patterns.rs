//! Faults where other threads wait for the one that fails: none may hang.

use crate::support::*;
use granum::{ErrorKind, prelude::*};

const SOURCE: Source = Source { file: file!(), text: include_str!("patterns.rs") };
const PAST_X: &str = r#"index 10 is out of bounds for "x", whose extent is 10"#;

#[test]
fn one_thread_may_fail_at_any_point_of_a_team_kernel() {
    let stages = [
        ("before a barrier", PAST_X),
        ("threads", r#"index 10 is out of bounds for scratch, whose extent is 8"#),
        ("lanes", PAST_X),
        ("all", PAST_X),
        ("single", PAST_X),
        ("scan", PAST_X),
        ("collective", PAST_X),
        ("trip count", PAST_X),
    ];
    each_geometry(3, |q, teams, _| {
        let x = Array::full(q, "x", [10], 2usize)?;
        let launch = |stage: usize| {
            let kernel = kernel!(|team: Team| {
                let mut local = team.scratch::<usize, 1>([8]);
                let last = team.rank() + 1 == team.size();
                let at = |now: usize, here: bool| if now == stage && here && team.league_rank() == 1 { 10 } else { 0 };
                let mut sum = x[at(0, last)]; // site: before a barrier
                team.barrier();
                team.threads(0..8).for_each(|i| local[i.max(at(1, i == 5))] = 1); // site: threads
                sum += team.lanes(0..3).sum(|j| x[at(2, last && j == 2)]); // site: lanes
                sum += team.all(0..70).sum(|j| x[at(3, j == 69)]); // site: all
                sum += team.single(|| x[at(4, true)]); // site: single
                sum += team.threads(0..8).scan(Sum, |i| x[at(5, i == 3)], |i, v| local[i] = v); // site: scan
                sum += team.reduce(Max, x[at(6, last)]); // site: collective
                let trips = x[at(7, last)]; // site: trip count
                for _ in 0..trips {
                    team.barrier();
                }
                team.once(Sum, sum)
            });
            q.parallel_reduce("team", teams, Sum, kernel)
        };
        for (stage, (site, what)) in stages.into_iter().enumerate() {
            SOURCE.assert_fault(&error_of(launch(stage)), "team", site, what);
        }
        assert_eq!(launch(stages.len())?, 3 * (2 + 6 + 140 + 2 + 16 + 2));
        Ok(())
    });
}

#[test]
fn a_loop_that_follows_a_broken_link_ends() {
    let what = r#"index 77 is out of bounds for "next", whose extent is 4"#;
    each_device(|q| {
        // From 1 the links lead out of the array; a stand-in value of 0 would then circle for ever.
        let next = upload(q, "next", &[0usize, 2, 77, 9])?;
        let alone = kernel!(|i: usize| {
            let mut k = if i == 40 { 1 } else { 3 };
            while k != 9 {
                k = next[k]; // site: alone
            }
            k
        });
        SOURCE.assert_fault(&error_of(q.parallel_reduce("chase", 0..100, Sum, alone)), "chase", "alone", what);

        let mut together = kernel!(|team: Team| {
            let mut k = if team.rank() + 1 == team.size() { 1 } else { 3 };
            while team.reduce(Any, k != 9) {
                while k != 9 {
                    k = next[k]; // site: together
                }
            }
        });
        for size in [1, 3, 127] {
            let error = wait_for_error(q, q.parallel_for("chase", Teams::new(2).size(size), together.by_ref()));
            SOURCE.assert_fault(&error, "chase", "together", what);
        }
        Ok(())
    });
}

#[test]
fn a_barrier_that_some_threads_miss_is_a_fault() {
    each_device(|q| {
        for size in [2, 33, 127] {
            let mut sums = Array::<u32, 2>::zeros(q, "sums", [3, size])?;
            let mut launch = |mistake: usize| {
                let kernel = kernel!(|team: Team| {
                    let odd_one = team.league_rank() == 1 && team.rank() + 1 == team.size();
                    let mut sum = 0u32;
                    if mistake == 0 && odd_one {
                        return;
                    }
                    team.barrier();
                    if mistake == 1 && odd_one {
                        team.barrier();
                    }
                    for _ in 0..2 + usize::from(mistake == 2 && odd_one) {
                        sum += team.reduce(Sum, 1);
                    }
                    if mistake != 3 || !odd_one {
                        sum += team.threads(0..4).sum(|i| i);
                    }
                    sums[[team.league_rank(), team.rank()]] = sum;
                });
                q.parallel_for("diverge", Teams::new(3).size(size), kernel).and_then(|()| q.fence())
            };
            for mistake in 0..4 {
                let error = error_of(launch(mistake));
                let text = error.to_string();
                assert_eq!(error.kind(), ErrorKind::Fault, "{text}");
                assert!(text.starts_with(&format!("kernel \"diverge\" failed at {}:", SOURCE.file)), "{text}");
                assert!(text.contains("divergent barrier"), "teams of {size}, mistake {mistake}: {text}");
            }
            launch(4)?;
            assert_filled(&sums, 2 * size as u32 + 6);
        }
        Ok(())
    });
}

#[test]
fn a_broadcast_from_outside_the_team_is_a_fault() {
    each_device(|q| {
        let kernel = kernel!(|team: Team| team.once(Sum, team.broadcast(team.rank(), team.size())));
        let error = error_of(q.parallel_reduce("broadcast", Teams::new(2).size(5), Sum, kernel));
        assert_eq!(error.kind(), ErrorKind::Fault, "{error}");
        Ok(())
    });
}

/// A sum that fails once it passes a limit, which may be in any phase of a reduction or scan.
#[derive(Clone, Copy, DeviceType)]
struct Capped(usize);

#[granum::device]
impl Reducer<usize> for Capped {
    fn identity(&self) -> usize {
        0
    }

    fn join(&self, a: usize, b: usize) -> usize {
        assert!(a + b <= self.0, "over the cap"); // site: join
        a + b
    }
}

#[test]
fn a_reduction_reports_faults_of_its_kernel_and_its_reducer() {
    each_device(|q| {
        let (x, n) = (Array::full(q, "x", [10], 1usize)?, affordable(q, 200_000, 3000));
        let reduce = |bad: usize, cap: usize| {
            let kernel = kernel!(|i: usize| x[10 * usize::from(i == bad)]); // site: reduce
            q.parallel_reduce("reduce", 0..n, Capped(cap), kernel)
        };
        for bad in [0, n / 2, n - 1] {
            SOURCE.assert_fault(&error_of(reduce(bad, n)), "reduce", "reduce", PAST_X);
        }
        for cap in [1, 100, n - 1] {
            SOURCE.assert_fault(&error_of(reduce(n, cap)), "reduce", "join", "over the cap");
        }
        assert_eq!(reduce(n, n)?, n);

        let kernel = kernel!(|team: Team| team.once(Sum, team.reduce(Capped(100), 1)));
        let error = error_of(q.parallel_reduce("team", Teams::new(2).size(127), Sum, kernel));
        SOURCE.assert_fault(&error, "team", "join", "over the cap");
        Ok(())
    });
}

#[test]
fn a_scan_reports_faults_of_both_kernels_and_its_operator() {
    each_device(|q| {
        let x = Array::full(q, "x", [10], 1usize)?;
        let mut before = Array::<usize, 1>::zeros(q, "before", [long_scan(q)])?;
        let mut scan = |n: usize, bad_input: usize, bad_output: usize, cap: usize| {
            q.parallel_scan(
                "scan",
                0..n,
                Capped(cap),
                kernel!(|i| x[10 * usize::from(i == bad_input)]), // site: input
                kernel!(|i, sum| before[i] = sum * x[10 * usize::from(i == bad_output)]), // site: output
            )
        };
        for (n, bad) in [(3000, 0), (3000, 1500), (3000, 2999), (long_scan(q), long_scan(q) / 3)] {
            SOURCE.assert_fault(&error_of(scan(n, bad, n, n)), "scan", "input", PAST_X);
            SOURCE.assert_fault(&error_of(scan(n, n, bad, n)), "scan", "output", PAST_X);
            SOURCE.assert_fault(&error_of(scan(n, n, n, bad)), "scan", "join", "over the cap");
        }
        let n = long_scan(q);
        assert_eq!(scan(n, n, n, n)?, n);
        assert_holds(&before, &table(n, |i| i));
        Ok(())
    });
}
