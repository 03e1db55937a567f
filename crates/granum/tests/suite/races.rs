//! The race detector of the `check` device. Data decide whether each kernel here races, so no other device can tell.

use crate::support::*;
use granum::{ErrorKind, Result, prelude::*};

const SOURCE: Source = Source { file: file!(), text: include_str!("races.rs") };

/// Runs `launch(q, y, racy)`, where `racy[0]` picks the form, on an array of 64 ones. The correct form must pass everywhere and leave `sum`. The racy
/// one must pass on other devices, and on `check` give an error with `text` that names the lines of both sites.
#[track_caller]
fn assert_race(
    text: &str,
    sites: [&str; 2],
    sum: u32,
    launch: impl Fn(&Queue, &mut Array<u32, 1>, &View<bool, 1>) -> Result<()>,
) {
    each_device(|q| {
        let mut y = Array::full(q, "y", [64], 1)?;
        let outcome = launch(q, &mut y, &upload(q, "racy", &[true])?).and_then(|()| q.fence());
        if is_check(q) {
            let error = error_of(outcome);
            let (message, [a, b]) = (error.to_string(), sites.map(|site| SOURCE.locate(site)));
            let names = |first, second| {
                message.contains(&format!("at {first}, and")) && message.contains(&format!("at {second};"))
            };
            assert!(
                error.kind() == ErrorKind::Race && message.contains(text) && (names(&a, &b) || names(&b, &a)),
                "{message}"
            );
        } else {
            outcome?;
        }
        y.fill(1)?;
        launch(q, &mut y, &upload(q, "racy", &[false])?)?;
        assert_eq!(y.to_vec()?.iter().sum::<u32>(), sum);
        Ok(())
    });
}

#[test]
fn the_report_names_the_array_the_element_and_both_lines() {
    let q = open("check").unwrap();
    let mut grid = Array::<(u8, f64), 2>::zeros(&q, "grid", [4, 5]).unwrap();
    let last = upload(&q, "last", &[4]).unwrap();
    let kernel = kernel!(|i: usize| {
        grid.slice_mut((2, 1..))[i].1 = 1.0; // site: slice
        grid[[i, last[0]]].1 = 2.0; // site: column
    });
    let error = wait_for_error(&q, q.parallel_for("cross", 0..4, kernel));
    let [column, slice] = ["column", "slice"].map(|site| SOURCE.locate(site));
    let expected = format!(
        "kernel \"cross\" has a write-write race on element [2, 4] of \"grid\": one index writes it at {column}, and \
         another writes it at {slice}; write to another array, or make two launches; to combine values, use `+=`, \
         atomics or a reduction"
    );
    assert_eq!(error.to_string(), expected);
}

#[test]
fn indices_race_with_their_neighbours() {
    assert_race("read-write race on element 1 of \"y\": one index", ["neighbour", "own"], 64 + 31, |q, y, racy| {
        let kernel = kernel!(|i: usize| {
            let step = if racy[0] { 1 } else { 2 };
            let next = y[step * i + 1]; // site: neighbour
            y[step * i] += next; // site: own
        });
        q.parallel_for("shift", 0..31, kernel)
    });
}

/// The interpreter gives a thread many indices of a reduction, of a scan and of a large launch.
#[test]
fn indices_race_even_if_one_thread_runs_both() {
    for (n, apart) in [(20_000, 256), (20_000, 8192)] {
        assert_race("one index", ["mark"; 2], 66, |q, y, racy| {
            q.parallel_for("for", 0..n, kernel!(|i| _ = mark(y, i, apart, racy)))
        });
        assert_race("one index", ["mark"; 2], 66, |q, y, racy| {
            q.parallel_reduce("reduce", 0..n, Sum, kernel!(|i| mark(y, i, apart, racy))).map(drop)
        });
        assert_race("one index", ["mark"; 2], 66, |q, y, racy| {
            q.parallel_scan("scan", 0..n, Sum, kernel!(|_| 1), kernel!(|_, i| _ = mark(y, i, apart / 8, racy)))
                .map(drop)
        });
    }
}

#[granum::device]
fn mark(y: &mut View<u32, 1>, i: usize, apart: usize, racy: &View<bool, 1>) -> u32 {
    if i == 0 || i == apart {
        y[usize::from(!racy[0]) * i.min(1)] *= 2; // site: mark
    }
    1
}

#[test]
fn points_of_a_box_race_with_any_tile() {
    for tile in [[0, 0], [2, 3]] {
        assert_race("one index", ["row sum"; 2], 64 + 35, |q, y, racy| {
            let kernel = kernel!(|[i, _]: [usize; 2]| match racy[0] {
                true => y[i] = y[i].saturating_add(1), // site: row sum
                false => _ = y.atomic_add(i, 1),
            });
            q.parallel_for("rows", MdRange::new([0..5, 0..7]).tile(tile), kernel)
        });
    }
}

#[test]
fn an_atomic_races_with_a_plain_access_but_not_with_an_atomic() {
    assert_race("updates it", ["peek", "raise"], 63 + 9, |q, y, racy| {
        let kernel = kernel!(|i: u32| {
            let seen = if racy[0] && i == 0 { y[0] } else { 0 }; // site: peek
            y.atomic_max(0, seen.max(9)); // site: raise
        });
        // The racy index reads before its own atomic, which must not hide that read from the next index.
        q.parallel_for("best", 0..2, kernel)
    });
}

#[test]
fn a_barrier_orders_threads_but_not_teams() {
    let launch = |q: &Queue, y: &mut Array<u32, 1>, league, racy: &View<bool, 1>| {
        let kernel = kernel!(|team: Team| {
            if racy[0] {
                y[team.rank()] = 2; // site: before
            } else {
                y[team.rank()] = 2;
                team.barrier();
            }
            y[32 + team.rank()] = y[31 - team.rank()]; // site: after
        });
        q.parallel_for("reverse", Teams::new(league).size(32), kernel)
    };
    assert_race("one thread", ["before", "after"], 128, |q, y, racy| launch(q, y, 1, racy));
    each_check(|q| {
        let error = wait_for_error(q, launch(q, &mut Array::zeros(q, "y", [64])?, 2, &upload(q, "racy", &[false])?));
        assert!(error.kind() == ErrorKind::Race && error.to_string().contains("and team 1"), "{error}");
        Ok(())
    });
}

#[test]
fn teams_race_even_if_one_block_runs_both() {
    assert_race("one team", ["mark"; 2], 66, |q, y, racy| {
        let kernel = kernel!(|team: Team| mark(y, team.league_rank(), 32, racy));
        q.parallel_reduce("teams", Teams::new(100).size(1), Sum, kernel).map(drop)
    });
}

#[test]
fn scratch_is_named_by_its_line_and_is_new_for_each_team() {
    let text = format!("of the scratch from {}: one thread", SOURCE.locate("tile"));
    assert_race(&text, ["fill", "use"], 64 * 4, |q, y, racy| {
        let kernel = kernel!(|team: Team| {
            let mut tile = team.scratch::<u32, 1>([8]); // site: tile
            team.threads(0..8).nowait().for_each(|k| tile[k] = 3); // site: fill
            if !racy[0] {
                team.barrier();
            }
            team.threads(0..8).for_each(|k| y[8 * team.league_rank() + k] += tile[7 - k]); // site: use
        });
        q.parallel_for("tiles", Teams::new(8), kernel)
    });
}

#[test]
fn every_collective_is_a_barrier_and_single_is_none_for_what_came_before() {
    for collective in 0..7 {
        assert_race("one thread", ["publish", "consume"], 64 + 8, |q, y, racy| {
            let kernel = kernel!(|team: Team| {
                y[team.rank()] = 2; // site: publish
                match if racy[0] { 7 } else { collective } {
                    0 => _ = team.reduce(Sum, 1),
                    1 => _ = team.scan(Sum, 1),
                    2 => _ = team.broadcast(1, 0),
                    3 => team.single(|| ()),
                    4 => team.threads(0..0).for_each(|_| ()),
                    5 => _ = team.all(0..9).sum(|k| k),
                    6 => _ = team.threads(0..9).scan(Sum, |k| k, |_, _| ()),
                    _ => _ = team.lanes(0..9).sum(|k| k),
                }
                team.single(|| y[63] = y[7] - 1); // site: consume
            });
            q.parallel_for("collective", Teams::new(1).size(8), kernel)
        });
    }
}

/// A GPU votes in every turn of a loop that holds a barrier, which happens to order the threads.
#[test]
fn an_element_is_read_where_it_is_borrowed_and_not_after_a_later_barrier() {
    assert_race("read-write race on element 0", ["late write", "borrow"], 64 + 1 + 2, |q, y, racy| {
        let kernel = kernel!(|team: Team| {
            if team.rank() == 1 {
                y[0] = 2; // site: late write
            }
            if !racy[0] {
                team.barrier();
            }
            let first = &y[0]; // site: borrow
            team.barrier();
            y[1 + team.rank()] = *first;
        });
        q.parallel_for("borrow", Teams::new(1).size(2), kernel)
    });
}

#[test]
fn a_barrier_that_does_not_run_orders_nothing() {
    assert_race("one thread", ["turn"; 2], 64 + 4, |q, y, racy| {
        let kernel = kernel!(|team: Team| {
            for turn in 0..4 {
                if team.rank() == turn {
                    y[0] = y[0].saturating_add(1); // site: turn
                }
                if !racy[0] {
                    team.barrier();
                }
            }
        });
        q.parallel_for("turns", Teams::new(1).size(4), kernel)
    });
}

#[test]
fn a_barrier_that_all_threads_jump_over_orders_nothing() {
    assert_race("one thread", ["jump"; 2], 64 + 4, |q, y, racy| {
        let kernel = kernel!(|team: Team| {
            for turn in 0..4 {
                if team.rank() == turn {
                    y[0] = y[0].saturating_add(1); // site: jump
                }
                if racy[0] {
                    continue;
                }
                team.barrier();
            }
        });
        q.parallel_for("turns", Teams::new(1).size(4), kernel)
    });
}

#[test]
fn lanes_race_whatever_the_hint_and_their_loops_are_ordered() {
    for lanes in [1, 4, 32] {
        assert_race("one lane", ["pair"; 2], 64 + 2 * 31, |q, y, racy| {
            let kernel = kernel!(|team: Team| {
                let mut own = y.slice_mut(32 * team.rank()..);
                let step = if racy[0] { 1 } else { 2 };
                for first in 0..step {
                    team.lanes(0..(30 + step - first) / step).for_each(|k| {
                        let at = first + step * k;
                        own[at] += own[at + 1].min(1); // site: pair
                    });
                }
            });
            q.parallel_for("pairs", Teams::new(1).size(2).lanes(lanes), kernel)
        });
    }
}

#[test]
fn items_of_a_shared_range_race_even_if_one_thread_runs_both() {
    for level in 0..4 {
        assert_race("race on element 0", ["mark"; 2], 66, |q, y, racy| {
            let kernel = kernel!(|team: Team| match level {
                0 => team.threads(0..64).for_each(|i| _ = mark(y, i, 32, racy)),
                1 => team.all(0..64).for_each(|i| _ = mark(y, i, 32, racy)),
                2 => team.grid(0..64).for_each(|i| _ = mark(y, i, 32, racy)),
                _ => _ = team.threads(0..64).scan(Sum, |_| 1, |_, i| _ = mark(y, i, 32, racy)),
            });
            q.parallel_for("items", Teams::new(1).size(4).lanes(2), kernel)
        });
    }
}

#[test]
fn a_thread_may_keep_a_total_of_its_own_items() {
    each_device(|q| {
        let mut totals = Array::<u32, 2>::zeros(q, "totals", [3, 4])?;
        let kernel = kernel!(|team: Team| {
            let mut own = team.thread_scratch::<u32, 1>([1]);
            team.threads(0..100).nowait().for_each(|_| own[0] += 1);
            team.threads(0..100).for_each(|_| totals[[team.league_rank(), team.rank()]] += own[0]);
        });
        q.parallel_for("own", Teams::new(3).size(4), kernel)?;
        assert_filled(&totals, 25 * 25);
        Ok(())
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Cell {
    old: u8,
    new: u8,
}

#[granum::device]
impl Cell {
    fn value(&self) -> u8 {
        self.old
    }
}

#[test]
fn fields_of_one_element_do_not_race_with_each_other() {
    each_device(|q| {
        let mut cells = Array::full(q, "cells", [50], Cell { old: 1, new: 0 })?;
        q.parallel_for("step", 0..50, kernel!(|i| cells[i].new = cells[(i + 1) % 50].value() + cells[49 - i].old))?;
        assert_filled(&cells, Cell { old: 1, new: 2 });
        Ok(())
    });
}

#[test]
fn work_behind_a_race_is_skipped_and_the_queue_recovers() {
    each_check(|q| {
        let (mut y, mut later) = (Array::<u32, 1>::zeros(q, "y", [1])?, Array::full(q, "later", [4], 7)?);
        q.parallel_for("race", 0..2, kernel!(|i| y[later[0] as usize - 7] = i))?;
        later.fill(0)?;
        assert_eq!(error_of(q.fence()).kind(), ErrorKind::Race);
        assert_eq!(error_of(later.to_vec()).kind(), ErrorKind::Race);
        q.salvage(&later);
        assert_eq!(q.parallel_reduce("after", 0..4, Sum, kernel!(|i| later[i]))?, 28);
        Ok(())
    });
}

fn each_check(test: impl Fn(&Queue) -> Result<()>) {
    ["check", "check:1"].into_iter().for_each(|name| case(name, || test(&open(name)?)));
}

/// Bytes are the worst case, because the shadow of a scalar does not depend on its width.
#[test]
#[cfg(target_os = "linux")]
fn the_detector_needs_less_than_ten_times_the_memory_of_the_arrays() -> Result<()> {
    let q = open("check")?;
    if child_argument().is_none() {
        let output = Child::new("races::the_detector_needs_less_than_ten_times_the_memory_of_the_arrays", &q).run();
        println!("{}", output.lines(">")[0]);
        return Ok(());
    }
    let smooth = |rows: usize| {
        let mut y = Array::<u8, 2>::zeros(&q, "y", [rows, 1000])?;
        let kernel = kernel!(|team: Team| {
            let row = team.league_rank();
            team.all(0..1000).for_each(|j| y[[row, j]] += 1);
            team.once(Sum, team.all(1..1000).sum(|j| (y[[row, j - 1]] + y[[row, j]]) as usize))
        });
        assert_eq!(q.parallel_reduce("smooth", Teams::new(rows), Sum, kernel)?, 2 * 999 * rows);
        assert_eq!(q.parallel_reduce("mark", y.indices(), Max, kernel!(|at| std::mem::replace(&mut y[at], 2)))?, 1);
        Ok(y.len())
    };
    smooth(1)?;
    let (bytes, growth) = memory_growth(|| smooth(1000));
    let ratio = growth as f64 / bytes? as f64;
    println!("> {ratio:.1} times the size of the array");
    assert!((2.0..10.0).contains(&ratio));
    Ok(())
}
