//! Many threads, many launches, and too little memory.

use crate::support::*;
use granum::{Result, prelude::*};
use std::{sync::Barrier, thread};

/// Runs every pattern, on data of its own and on two inputs that other threads capture in the opposite order.
fn work(q: &Queue, [a, b]: [&Array<usize, 1>; 2], me: usize) -> Result<()> {
    let n = a.len();
    let mut own = Array::full(q, "own", [n], me)?;
    for round in 1..=10 {
        let value = me + 3 * round;
        q.parallel_for("add", 0..n, kernel!(|i| own[i] += a[i] + b[i]))?;
        let mut before = Array::<usize, 1>::zeros(q, "before", [n])?;
        let total = q.parallel_scan("scan", 0..n, Sum, kernel!(|i| own[i]), kernel!(|i, sum| before[i] = sum))?;
        let kernel = kernel!(|team: Team| team.once(Sum, team.reduce(Sum, own[team.league_rank()])));
        let by_teams = q.parallel_reduce("teams", Teams::new(4).size(3), Sum, kernel)?;
        assert_eq!([total, before.host()?[n - 1], by_teams], [n, n - 1, 12].map(|times| times * value));
        assert_eq!(a.host()?[0] + b.host()?[0], 3);
    }
    Ok(())
}

#[test]
fn eight_threads_work_on_shared_and_separate_queues() {
    each_device(|q| {
        let n = affordable(q, 20_000, 100);
        let inputs = [&Array::full(q, "ones", [n], 1)?, &Array::full(q, "twos", [n], 2)?];
        for count in [1, 2, 8] {
            let queues = (0..count).map(|_| Queue::new(q.device())).collect::<Result<Vec<_>>>()?;
            let start = Barrier::new(8);
            let run = |me: usize| {
                start.wait();
                work(&queues[me % count].clone(), [inputs[me / 4], inputs[1 - me / 4]], me)
            };
            thread::scope(|scope| {
                let threads = table(8, |me| scope.spawn(move || run(me)));
                threads.into_iter().try_for_each(|thread| thread.join().expect("the thread's assertions hold"))
            })?;
        }
        Ok(())
    });
}

/// Launches three kernels, on arrays of a random shape and layout and on a random part of them.
#[cfg(target_os = "linux")]
fn launch_on_a_random_shape(q: &Queue, random: &mut Random) -> Result<()> {
    let (longest, layout) = (affordable(q, 40, 6), [row_major, column_major][random.below(2)]);
    let [rows, columns] = [(); 2].map(|()| 1 + random.below(longest));
    let mut grid = Array::from_fn(q, "grid", layout([rows, columns]), kernel!(|[i, j]| i + j))?;
    let [top, left] = [rows, columns].map(|limit| random.below(limit));
    let mut part = grid.slice_mut((top.., left..));
    q.parallel_for("double", part.indices(), kernel!(|at| part[at] *= 2))?;
    let row = grid.slice((top, left..));
    let sum = q.parallel_reduce("sum", 0..row.len(), Sum, kernel!(|j| row[j]))?;
    assert_eq!(sum, 2 * (top + left..top + columns).sum::<usize>());
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn launches_with_changing_shapes_take_no_more_memory_and_few_compilations() -> Result<()> {
    if child_argument().is_some() {
        let (q, mut random) = (Queue::auto()?, Random::new(8));
        let rounds = if cfg!(debug_assertions) || is_check(&q) { 3000 } else { 33_334 };
        let mut launch = |rounds| (0..rounds).try_for_each(|_| launch_on_a_random_shape(&q, &mut random));
        launch(3000)?;
        let (outcome, growth) = memory_growth(|| launch(rounds));
        outcome?;
        println!("> {} launches took {growth} more bytes", 3 * rounds);
        assert!(growth < 512 << 10);
        return Ok(());
    }
    each_device(|q| {
        let dump = tempfile::tempdir().unwrap();
        let child = Child::new("load::launches_with_changing_shapes_take_no_more_memory_and_few_compilations", q);
        let output = child.env("GRANUM_DUMP", dump.path()).run();
        let programs = dumped(dump.path()).len();
        println!("{} on {}, and {programs} programs", output.lines(">")[0], q.device());
        assert!(if is_native(q) { programs == 0 } else { (3..=3 * 17).contains(&programs) });
        Ok(())
    });
    Ok(())
}

#[test]
fn a_kernel_has_at_most_seventeen_variants() -> Result<()> {
    if child_argument().is_some() {
        let q = Queue::auto()?;
        let arrays =
            [Array::full(&q, "wide", row_major([4, 4]), 1)?, Array::full(&q, "tall", column_major([4, 4]), 10)?];
        for choice in 0..64u32 {
            let [a, b, c, d, e, f] = [0, 1, 2, 3, 4, 5].map(|bit| arrays[(choice >> bit & 1) as usize].slice((1, ..)));
            let sum = q.parallel_reduce("six", 0..4, Sum, kernel!(|i| a[i] + b[i] + c[i] + d[i] + e[i] + f[i]))?;
            assert_eq!(sum, 4 * (6 + 9 * choice.count_ones()));
        }
        return Ok(());
    }
    each_device(|q| {
        let dump = tempfile::tempdir().unwrap();
        Child::new("load::a_kernel_has_at_most_seventeen_variants", q).env("GRANUM_DUMP", dump.path()).run();
        let names = dumped(dump.path()).into_iter().map(|file| file.file_name().unwrap().to_owned());
        let variants = names.filter(|name| name.to_string_lossy().starts_with("six")).count();
        assert_eq!(variants, if is_native(q) { 0 } else { 17 });
        Ok(())
    });
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn running_out_of_memory_is_an_error_and_freeing_arrays_ends_it() -> Result<()> {
    if child_argument().is_some() {
        let q = Queue::auto()?;
        let kept = Array::full(&q, "kept", [100], 1u32)?;
        let total = || q.parallel_reduce("total", 0..100, Sum, kernel!(|i| kept[i]));
        assert_eq!(total()?, 100);
        // Other tests share a GPU, so its pieces leave room for them.
        let limits = q.device().limits();
        let piece = limits.memory.zip(limits.largest_array).map_or(96 << 20, |(all, most)| most.min(all / 5 * 3));
        if limits.memory.is_none() {
            limit_data(512 << 20);
        }
        let mut hoard = Vec::new();
        let error =
            error_of((0..100).try_for_each(|_| Array::<u8, 1>::zeros(&q, "piece", [piece]).map(|a| hoard.push(a))));
        let text = format!("no room for the {piece} bytes of \"piece\"");
        assert!(error.kind() == granum::ErrorKind::OutOfMemory && error.to_string().contains(&text), "{error}");
        assert_eq!(total()?, 100);
        if hoard.pop().is_some() {
            assert_filled(&Array::<u8, 1>::zeros(&q, "again", [piece - 1000])?.slice(..10), 0);
        }
        return Ok(());
    }
    each_device(|q| {
        // PoCL would otherwise offer most of the host's memory.
        Child::new("load::running_out_of_memory_is_an_error_and_freeing_arrays_ends_it", q)
            .env("POCL_MEMORY_LIMIT", "1")
            .run();
        Ok(())
    });
    Ok(())
}

/// Thirty-two workers with a stack for each thread of a team would exhaust Linux's memory mappings.
#[test]
fn many_workers_run_the_largest_teams() -> Result<()> {
    let kernel = kernel!(|team: Team| team.scan(Sum, 1usize));
    assert_eq!(open("cpu:32")?.parallel_reduce("wide", Teams::new(64).size(1024), Sum, kernel)?, 64 * 1023 * 512);
    Ok(())
}
