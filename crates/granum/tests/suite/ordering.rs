//! Fences and ordered atomics, and the races that `check` finds without the right ones.

use crate::support::*;
use granum::MemoryOrder::{self, AcqRel, Acquire, Release};
use granum::{ErrorKind, Result, fence, prelude::*};

/// Without its edges a launch may give anything, but on `check` it must give a race.
#[track_caller]
fn assert_race_on_check<T>(q: &Queue, launch: impl FnOnce() -> Result<T>) {
    if is_check(q) {
        assert_eq!(wait_for_error(q, launch()).kind(), ErrorKind::Race);
    }
}

#[test]
fn a_tree_is_summed_from_its_leaves_in_one_launch() {
    each_device(|q| {
        let leaves = affordable(q, 1 << 16, 1 << 8);
        // The second to arrive at a node goes on. The root also reads a leaf, through a chain of edges.
        let sum = |order: MemoryOrder| {
            let mut sums = Array::<usize, 1>::zeros(q, "sums", [2 * leaves])?;
            let mut arrivals = Array::<u32, 1>::zeros(q, "arrivals", [leaves])?;
            let kernel = kernel!(|leaf: usize| {
                let mut node = leaves + leaf;
                sums[node] = leaf + 1;
                while node > 1 && arrivals.ordered(order).atomic_add(node / 2, 1) == 1 {
                    node /= 2;
                    sums[node] = sums[2 * node] + sums[2 * node + 1];
                }
                if node == 1 {
                    sums[0] = sums[leaves + 2];
                    arrivals[1] = 0;
                }
            });
            q.parallel_for("up", 0..leaves, kernel)?;
            sums.slice(..2).to_vec()
        };
        assert_eq!(sum(AcqRel)?, [3, leaves * (leaves + 1) / 2]);
        assert_race_on_check(q, || sum(Acquire));
        assert_race_on_check(q, || sum(Release));
        Ok(())
    });
}

#[test]
fn the_last_team_sees_what_all_threads_of_the_others_wrote() {
    each_geometry(5, |q, teams, size| {
        let finish = |reaches_device: bool| {
            let mut parts = Array::<usize, 2>::zeros(q, "parts", [5, size])?;
            let mut arrived = Array::<u32, 0>::zeros(q, "arrived", [])?;
            let kernel = kernel!(|team: Team| {
                team.lanes(0..1).for_each(|_| parts[[team.league_rank(), team.rank()]] = team.league_rank());
                team.barrier();
                let is_last = team.single(|| {
                    if reaches_device {
                        fence(Release)
                    } else {
                        team.fence(Release)
                    }
                    arrived.ordered(Acquire).atomic_add([], 1) == 4
                });
                let sum = if is_last { team.threads(parts.indices()).sum(|at| parts[at]) } else { 0 };
                team.once(Sum, sum)
            });
            q.parallel_reduce("finish", teams, Sum, kernel)
        };
        assert_eq!(finish(true)?, 10 * size);
        assert_race_on_check(q, || finish(false));
        Ok(())
    });
}

#[test]
fn a_fence_of_a_team_orders_its_threads_but_not_what_follows_the_release() {
    each_device(|q| {
        let gather = |writes_late: bool| {
            let kernel = kernel!(|team: Team| {
                let mut parts = team.scratch::<usize, 1>([team.size()]);
                let mut arrived = team.scratch::<usize, 0>([]);
                parts[team.rank()] = team.rank();
                team.fence(Release);
                if writes_late {
                    parts[team.rank()] += 1;
                }
                let is_last = arrived.atomic_add([], 1) + 1 == team.size();
                team.fence(Acquire);
                if is_last { parts.iter().sum::<usize>() } else { 0 }
            });
            q.parallel_reduce("gather", Teams::new(3).size(40), Sum, kernel)
        };
        assert_eq!(gather(false)?, 3 * 780);
        assert_race_on_check(q, || gather(true));
        Ok(())
    });
}

#[test]
fn a_flag_publishes_only_if_it_changes() {
    each_device(|q| {
        let pass = |flag_value: u32| {
            let mut message = Array::<f64, 0>::zeros(q, "message", [])?;
            let mut flag = Array::<u32, 0>::zeros(q, "flag", [])?;
            let kernel = kernel!(|i: usize| {
                if i == 0 {
                    message[[]] = 2.5;
                    flag.ordered(Release).atomic_store([], flag_value);
                }
                flag.ordered(Acquire).atomic_load([]) != flag_value || message[[]] == 2.5
            });
            q.parallel_reduce("pass", 0..affordable(q, 200_000, 500), All, kernel)
        };
        assert!(pass(1)?);
        assert_race_on_check(q, || pass(0));
        Ok(())
    });
}
