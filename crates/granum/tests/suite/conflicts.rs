//! A race that is certain is an error on every device, before anything runs. Nothing else is.

use crate::support::*;
use granum::{ErrorKind, Graph, Result, prelude::*};

const SOURCE: Source = Source { file: file!(), text: include_str!("conflicts.rs") };

#[track_caller]
fn assert_refused<T>(launch: Result<T>, phrases: &[&str]) {
    let error = error_of(launch);
    let has_all = phrases.iter().all(|phrase| error.to_string().contains(phrase));
    assert!(error.kind() == ErrorKind::Race && has_all, "{error:?} should be a race, with {phrases:?}");
}

#[test]
fn the_error_names_the_array_two_indices_both_lines_and_the_remedy() {
    each_device(|q| {
        for n in [4, 1_000_000] {
            let mut u = Array::full(q, "u", [n], 1.0)?;
            let smooth = kernel!(|i: usize| {
                let around = u[i - 1] + u[i + 1]; // site: read
                u[i] = around; // site: write
            });
            let [read, write] = ["read", "write"].map(|site| SOURCE.locate(site));
            let expected = format!(
                "kernel \"smooth\" has a read-write race on element 1 of \"u\": index 1 writes it at {write}, and index 2 \
                 reads it at {read}; write to another array, or make two launches; to combine values, use `+=`, atomics \
                 or a reduction"
            );
            assert_eq!(error_of(q.parallel_for("smooth", 1..n - 1, smooth)).to_string(), expected);
            assert_filled(&u, 1.0);
        }
        Ok(())
    });
}

#[test]
fn the_common_mistakes_are_refused_at_any_size() {
    each_device(|q| {
        for n in [3, 1000] {
            let x = Array::full(q, "x", [n], 2.0f64)?;
            let mut y = Array::full(q, "y", [n], 1.0f64)?;
            let mut a = Array::full(q, "a", [n, n], 1.0)?;
            let on_first = ["element 0 of \"y\"", "index 0", "index 1"];
            assert_refused(q.parallel_for("best", 0..n, kernel!(|i| y[0] = y[0].min(x[i]))), &on_first);
            assert_refused(q.parallel_for("product", 0..n, kernel!(|i| y[0] *= x[i])), &on_first);
            assert_refused(q.parallel_for("last", 0..n, kernel!(|i| y[0] = x[i])), &["write-write"]);
            assert_refused(q.parallel_for("prefix", 1..n, kernel!(|i| y[i] += y[i - 1])), &["read-write"]);
            assert_refused(q.parallel_for("reverse", 0..n, kernel!(|i| y[i] = y[n - 1 - i])), &[]);
            assert_refused(
                q.parallel_for("false promise", 0..n, kernel!(|i| y.distinct()[i / 2] += 1.0)),
                &["distinct"],
            );
            assert_refused(
                q.parallel_for("transpose", a.indices(), kernel!(|[i, j]| a[[i, j]] = a[[j, i]])),
                &["index ["],
            );
            let pivot = n / 3;
            let reset = kernel!(|i: usize| if i == pivot { y[0] = 0.0 } else { y[0] += x[i] });
            assert_refused(q.parallel_for("reset", 0..n, reset), &[&format!("index {pivot} writes")]);
            let rows = kernel!(|i: usize| (0..n).for_each(|j| a[[i, j]] = a[[i - 1, j]] + 1.0));
            assert_refused(Graph::new(q).parallel_for("rows", 1..n, rows), &["of \"a\""]);
            assert_filled(&y, 1.0);
        }
        Ok(())
    });
}

#[test]
fn so_are_those_within_a_patch_a_chunk_or_both_arms_of_a_branch() {
    each_device(|q| {
        for n in [16, 300] {
            let mut a = Array::full(q, "a", [n, n], 1.0)?;
            let mut u = Array::full(q, "u", [n * n + 1], 1.0f64)?;
            for low in [n / 4, 3 * n / 4] {
                let patch = kernel!(|[i, j]: [usize; 2]| {
                    if i >= low && i < low + 3 && j > low && j <= low + 2 {
                        a[[i, j]] = a[[i - 1, j]] + a[[i + 1, j]];
                    }
                });
                assert_refused(q.parallel_for("patch", [0..n, 0..n], patch), &[]);
            }
            let chunks = kernel!(|chunk: usize| (chunk * n..(chunk + 1) * n).for_each(|i| u[i] = u[i + 1]));
            assert_refused(q.parallel_for("chunks", 0..n, chunks), &[]);
            let clip = kernel!(|i: usize| {
                let mean = 0.5 * (u[i - 1] + u[i + 1]);
                if mean < 0.0 { u[i] = 0.0 } else { u[i] = mean }
            });
            assert_refused(q.parallel_for("clip", 1..n, clip), &[]);
            let either = kernel!(|i: usize| u[i] = if u[i] > 0.0 { u[i - 1] + 1.0 } else { u[i - 1] - 1.0 });
            assert_refused(q.parallel_for("either", 1..n, either), &[]);
        }
        Ok(())
    });
}

#[test]
fn so_are_those_of_teams() {
    each_device(|q| {
        let mut y = Array::<usize, 1>::zeros(q, "y", [64])?;
        let same_row = kernel!(|team: Team| team.threads(0..8).for_each(|k| y[k] = team.league_rank()));
        assert_refused(q.parallel_for("same row", Teams::new(2), same_row), &["team 0", "team 1"]);
        let in_place = kernel!(|team: Team| team.threads(1..8).for_each(|k| y[k] = y[k - 1] + 1));
        assert_refused(q.parallel_for("in place", Teams::new(1), in_place), &["index 1", "index 2"]);
        let no_barrier = kernel!(|team: Team| {
            let mut tile = team.scratch::<usize, 1>([32]);
            tile[team.rank()] = 1;
            y[team.rank()] = tile[31 - team.rank()];
        });
        assert_refused(q.parallel_for("no barrier", Teams::new(1).size(32), no_barrier), &["scratch", "barrier"]);
        Ok(())
    });
}

#[test]
fn what_is_right_runs() {
    each_device(|q| {
        let n = 20;
        let mut u = Array::from_fn(q, "u", [n, n], kernel!(|[i, j]| (i * i + j) as f64))?;
        let mut expected = table(n, |i| table(n, |j| (i * i + j) as f64));
        for colour in [0, 1, 0] {
            let sweep = kernel!(|[i, j]: [usize; 2]| {
                if (i + j) % 2 == colour {
                    u[[i, j]] += 0.25 * (u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]]);
                }
            });
            q.parallel_for("red and black", [1..n - 1, 1..n - 1], sweep)?;
            for (i, j) in
                (1..n - 1).flat_map(|i| (1..n - 1).map(move |j| (i, j))).filter(|(i, j)| (i + j) % 2 == colour)
            {
                expected[i][j] +=
                    0.25 * (expected[i - 1][j] + expected[i + 1][j] + expected[i][j - 1] + expected[i][j + 1]);
            }
        }
        assert_holds(&u, &expected.concat());

        let mut flags = Array::<u32, 1>::zeros(q, "flags", [3])?;
        let step = 7;
        let raise = kernel!(|[i, j]: [usize; 2]| {
            flags[0] = 1;
            flags[1] = step + 1;
            if u[[i, j]] > 50.0 {
                flags[2] = 1;
            }
        });
        q.parallel_for("flags", u.indices(), raise)?;
        assert_holds(&flags, &[1, 8, 1]);

        // Two indices store one value, which they find in different ways.
        let x = upload(q, "x", &[2.0, 5.0])?;
        let mut a = Array::<f64, 2>::zeros(q, "a", [2, 2])?;
        let distances = kernel!(|[i, j]: [usize; 2]| {
            a[[i, j]] = f64::abs(x[i] - x[j]);
            a[[j, i]] = f64::abs(x[i] - x[j]);
        });
        q.parallel_for("distances", [0..2, 0..2], distances)?;
        assert_holds(&a, &[0.0, 3.0, 3.0, 0.0]);
        q.parallel_for("upper", [0..2, 0..2], kernel!(|[i, j]| a[[i.min(j), i.max(j)]] = x[i] * x[j]))?;
        assert_holds(&a, &[4.0, 10.0, 3.0, 25.0]);

        // In a step of Floyd and Warshall's method, the row and the column that others read keep their values.
        let mut d = upload(q, "d", &[0i32, 1, 9, 1, 0, 2, 9, 2, 0])?;
        let step = kernel!(|[i, j]: [usize; 2]| d[3 * i + j] = d[3 * i + j].min(d[3 * i + 1] + d[3 + j]));
        // Only `check` objects, which does not compare values.
        match q.parallel_for("paths", [0..3, 0..3], step).and_then(|()| q.fence()) {
            Ok(()) => assert_holds(&d, &[0, 1, 3, 1, 0, 2, 3, 2, 0]),
            Err(error) => assert!(q.device().to_string().starts_with("check"), "{error}"),
        }

        // The data keep neighbours in different arms.
        let is_red = upload(q, "is_red", &[true, false, true])?;
        let mut cells = upload(q, "cells", &[[1, 2], [3, 4], [5, 6], [7, 8]])?;
        let masked =
            kernel!(|i: usize| if is_red[i] { cells[i][0] = cells[i + 1][0] } else { cells[i][1] = cells[i + 1][1] });
        q.parallel_for("masked", 0..3, masked)?;
        assert_eq!(cells.to_vec()?, [[3, 2], [3, 6], [7, 6], [7, 8]]);

        // One index has no rival, and the two halves of a reversal do not meet.
        let mut y = upload(q, "y", &[1, 2, 3, 4, 5])?;
        q.parallel_for("alone", 0..1, kernel!(|i| y[0] = y[0].max(y[i + 1])))?;
        q.parallel_for("reverse", 0..2, kernel!(|i| (y[i], y[4 - i]) = (y[4 - i], y[i])))?;
        assert_holds(&y, &[5, 4, 3, 2, 2]);
        Ok(())
    });
}
