//! `threads`, `lanes`, `all` and `grid`.

use crate::support::*;
use granum::prelude::*;

#[test]
fn nested_ranges_share_out_each_index_once() {
    each_geometry(2, |q, teams, size| {
        let n = size + 70;
        let mut visits = Array::<[u8; 4], 2>::zeros(q, "visits", [2, n])?;
        let mut cells = Array::<u8, 4>::zeros(q, "cells", [2, 3, 5, 37])?;
        let mut league = Array::<u8, 1>::zeros(q, "league", [3 * n])?;
        q.parallel_for(
            "share",
            teams,
            kernel!(|team| {
                let t = team.league_rank();
                team.threads(5..n).for_each(|i| visits[[t, i]][0] += 1);
                team.all(0..=n - 2).for_each(|i| visits[[t, i]][1] += 1);
                team.threads(-3..4i8).for_each(|i| visits[[t, (i + 3) as usize]][2] += 1);
                team.threads(n..t).for_each(|i| visits[[t, i]][3] += 1);
                team.threads(0..5).for_each(|i| team.lanes(i..37).for_each(|j| cells[[t, 0, i, j]] += 1));
                team.threads([1..5, 2..37]).for_each(|[i, j]| cells[[t, 1, i, j]] += 1);
                team.all([0..4, 0..36]).for_each(|[i, j]| cells[[t, 2, i, j]] += 1);
                team.grid(1..3 * n).for_each(|i| league[i] += 1);
            }),
        )?;
        assert_holds(&visits, &table(n, |i| [i >= 5, i < n - 1, i < 7, false].map(u8::from)).repeat(2));
        let inside = |plane: usize, i: usize, j: usize| [j >= i, i >= 1 && j >= 2, i < 4 && j < 36][plane];
        assert_holds(&cells, &table(555, |at| u8::from(inside(at / 185, at / 37 % 5, at % 37))).repeat(2));
        assert_holds(&league, &table(3 * n, |i| u8::from(i > 0)));
        Ok(())
    });
}

#[test]
fn a_grid_covers_a_box_for_any_league() {
    each_device(|q| {
        let teams = [Teams::new(1), Teams::new(7).size(3), Teams::new(40).size(16).lanes(8)];
        for teams in teams {
            let mut a = Array::<usize, 2>::zeros(q, "a", [11, 23])?;
            let kernel = kernel!(|team: Team| team.grid(a.indices()).for_each(|[i, j]| a[[i, j]] += 23 * i + j + 1));
            q.parallel_for("grid", teams, kernel)?;
            assert_holds(&a, &table(253, |at| at + 1));
        }
        Ok(())
    });
}

#[test]
fn everyone_gets_the_result_of_a_nested_reduction() {
    each_geometry(2, |q, teams, size| {
        let data = table(150, |i| ((i * 89 + 40) % 61) as i32 - 20);
        let x = upload(q, "x", &data)?;
        let mut seen = Array::zeros(q, "seen", [2, size])?;
        q.parallel_for(
            "reduce",
            teams,
            kernel!(|team| {
                let (t, own) = (team.league_rank(), team.rank() % 11);
                let sums = [
                    team.threads(t..150).sum(|i| x[i]),
                    team.all(t..150).sum(|i| x[i]),
                    team.threads(0..10).sum(|i| team.lanes(0..15).sum(|j| x[15 * i + j])),
                    team.threads([0..15, 0..10]).sum(|[i, j]| x[10 * i + j]),
                    team.lanes(0..own).sum(|j| x[j]),
                    simd(0..own).sum(|j| x[j]),
                    team.threads(t..t).reduce(Min, |i| x[i]),
                ];
                let least = team.threads(0..150).reduce(MinLoc, |i| (x[i], i));
                let bounds = team.all(0..150).reduce((Min, Max), |i| (x[i] as i8, x[i] as f64));
                let most = team.lanes(0..=own).reduce(MaxLoc, |j| (x[j], j));
                seen[[t, team.rank()]] = (sums, least, bounds, most);
            }),
        )?;
        let sum = |start: usize, end: usize| data[start..end].iter().sum::<i32>();
        let least = data.iter().copied().zip(0..).min().unwrap();
        let expected = |at: usize| {
            let (rest, all, own) = (sum(at / size, 150), sum(0, 150), at % size % 11);
            let most = (0..=own).rev().map(|j| (data[j], j)).max_by_key(|pair| pair.0).unwrap();
            ([rest, rest, all, all, sum(0, own), sum(0, own), i32::MAX], least, (-20i8, 40.0), most)
        };
        assert_holds(&seen, &table(2 * size, expected));
        Ok(())
    });
}

#[test]
fn any_does_not_short_circuit() {
    each_geometry(3, |q, teams, size| {
        let mut calls = Array::<usize, 1>::zeros(q, "calls", [3])?;
        let mut seen = Array::<[bool; 3], 2>::zeros(q, "seen", [3, size])?;
        q.parallel_for(
            "any",
            teams,
            kernel!(|team| {
                let mut hit = |level: usize, i: usize, last: usize| {
                    calls.atomic_add(level, 1);
                    i == [0, last, last + 1][team.league_rank()]
                };
                let threads = team.threads(0..200).any(|i| hit(0, i, 199));
                let all = team.all(0..200).any(|i| hit(1, i, 199));
                let lanes = team.lanes(0..9).any(|i| hit(2, i, 8));
                seen[[team.league_rank(), team.rank()]] = [threads, all, lanes];
            }),
        )?;
        assert_holds(&calls, &[600, 600, 27 * size]);
        assert_holds(&seen, &table(3 * size, |at| [at / size < 2; 3]));
        Ok(())
    });
}

#[test]
fn nested_scans_keep_their_order_and_give_everyone_the_total() {
    each_geometry(2, |q, teams, size| {
        let lengths = [32, size + 77];
        let maps = affine_maps(lengths[1]);
        let x = upload(q, "x", &maps)?;
        let mut before = Array::<(u32, u32), 3>::zeros(q, "before", [2, 3, lengths[1]])?;
        let mut totals = Array::<[(u32, u32); 4], 2>::zeros(q, "totals", [2, size])?;
        q.parallel_for(
            "scan",
            teams,
            kernel!(|team| {
                let t = team.league_rank();
                let n = lengths[t];
                let threads = team.threads(0..n).scan(Compose, |i| x[i], |i, map| before[[t, 0, i]] = map);
                let all = team.all(0..n).scan(Compose, |i| x[i], |i, map| before[[t, 1, i]] = map);
                let empty = team.threads(n..n).scan(Compose, |i| x[i], |i, map| before[[t, 0, i]] = map);
                // The last thread's lanes scan while those of the others have nothing to do.
                let own = if team.rank() + 1 == team.size() { n } else { 0 };
                let lanes = team.lanes(0..own).scan(Compose, |i| x[i], |i, map| before[[t, 2, i]] = map);
                totals[[t, team.rank()]] = [threads, all, empty, lanes];
            }),
        )?;
        for (t, n) in lengths.into_iter().enumerate() {
            let (prefixes, total) = compose_in_order(&maps[..n]);
            assert_holds(&before.slice((t, .., ..n)), &prefixes.repeat(3));
            let expected = |rank| [total, total, (1, 0), if rank + 1 == size { total } else { (1, 0) }];
            assert_holds(&totals.slice((t, ..)), &table(size, expected));
        }
        Ok(())
    });
}

#[test]
fn each_nested_range_sees_what_the_one_before_wrote() {
    each_geometry(2, |q, teams, _| {
        let mut a = Array::<usize, 3>::zeros(q, "a", [2, 4, 150])?;
        let mut rows = Array::<usize, 3>::zeros(q, "rows", [2, 6, 40])?;
        q.parallel_for(
            "phases",
            teams,
            kernel!(|team| {
                let t = team.league_rank();
                team.threads(0..150).for_each(|i| a[[t, 0, i]] = i);
                team.all(0..150).for_each(|i| a[[t, 1, i]] = a[[t, 0, 149 - i]]);
                team.threads(0..150).nowait().for_each(|i| a[[t, 2, i]] = a[[t, 1, (i + 70) % 150]]);
                team.barrier();
                team.threads(0..150).for_each(|i| a[[t, 3, i]] = a[[t, 2, 149 - i]]);
                team.threads(0..3).for_each(|r| {
                    // Threads differ in how many lanes loops they run, so these cannot be team barriers.
                    for _ in 0..=r {
                        team.lanes(0..40).for_each(|j| rows[[t, 3 + r, j]] = rows[[t, r, 39 - j]] + j);
                        team.lanes(0..40).for_each(|j| rows[[t, r, j]] = rows[[t, 3 + r, (j + 1) % 40]]);
                    }
                });
            }),
        )?;
        assert_holds(&a.slice((.., 3, ..)), &table(150, |i| 149 - (149 - i + 70) % 150).repeat(2));
        let mut row = vec![0; 40];
        for r in 0..3 {
            row = table(40, |j| row[39 - (j + 1) % 40] + (j + 1) % 40);
            assert_holds(&rows.slice((.., r, ..)), &row.repeat(2));
        }
        Ok(())
    });
}

#[test]
fn a_threads_loop_may_update_its_threads_locals_and_return_early() {
    each_geometry(2, |q, teams, _| {
        let kernel = kernel!(|team: Team| {
            let mut own = 0u32;
            team.threads(0..300).for_each(|i| {
                if i % 3 == 1 {
                    return;
                }
                own += i;
            });
            own
        });
        assert_eq!(q.parallel_reduce("locals", teams, Sum, kernel)?, 2 * (0..300).filter(|i| i % 3 != 1).sum::<u32>());
        Ok(())
    });
}
