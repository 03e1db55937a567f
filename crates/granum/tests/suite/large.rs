//! Ranges and arrays beyond 32 bits.

use crate::support::*;
use granum::{ErrorKind, Result, prelude::*};

const N: usize = (1 << 32) + 5;

/// Runs `test` on each device that gets through 2^32 indices in seconds.
#[track_caller]
fn each_fast_device(mut test: impl FnMut(&Queue) -> Result<()>) {
    each_device(|q| {
        if !q.device().is_gpu() && (!is_cpu(q) || cfg!(debug_assertions)) {
            println!("skipped on {}: this needs a GPU, or `cpu` and a release build", q.device());
            return Ok(());
        }
        test(q)
    });
}

#[track_caller]
fn each_gpu(mut test: impl FnMut(&Queue) -> Result<()>) {
    each_device(|q| {
        if !q.device().is_gpu() {
            println!("skipped on {}: this needs a GPU", q.device());
            return Ok(());
        }
        test(q)
    });
}

#[test]
fn a_range_goes_beyond_32_bits() {
    each_fast_device(|q| {
        assert_eq!(q.parallel_reduce("long", 0..N, (Sum, Max), kernel!(|i| (1usize, i)))?, (N, N - 1));

        let mut marks = Array::<usize, 1>::zeros(q, "marks", [5])?;
        let kernel = kernel!(|i: usize| {
            if i % (1 << 30) == 4 {
                marks[i >> 30] += i;
            }
        });
        q.parallel_for("long loop", 0..N, kernel)?;
        assert_holds(&marks, &table(5, |k| (k << 30) + 4));
        Ok(())
    });
}

/// The host maps zeroed pages only when they are written, so this takes little of its memory.
#[test]
fn an_array_goes_beyond_32_bits() {
    each_fast_device(|q| {
        let mut bytes = Array::<u8, 1>::zeros(q, "bytes", [N])?;
        q.parallel_for("head", 0..5, kernel!(|i| bytes[i] = 1))?;
        q.parallel_for("tail", N - 10..N, kernel!(|i| bytes[i] += 2))?;
        assert_holds(&bytes.slice(..6), &[1, 1, 1, 1, 1, 0]);
        assert_holds(&bytes.slice(N - 2..), &[2, 2]);
        let kernel = kernel!(|i: usize| (bytes[i] as usize, bytes[i] as usize * i));
        assert_eq!(q.parallel_reduce("moments", 0..N, (Sum, Sum), kernel)?, (25, 10 + 2 * (N - 10..N).sum::<usize>()));

        let error = wait_for_error(q, q.parallel_for("past", N - 1..N + 1, kernel!(|i| bytes[i] = 3)));
        let text = format!("index {N} is out of bounds for \"bytes\", whose extent is {N}");
        assert!(error.kind() == ErrorKind::Fault && error.to_string().ends_with(&text), "{error}");
        Ok(())
    });
}

/// <https://github.com/kokkos/kokkos/issues/9136>
#[test]
fn a_slab_is_copied_out_of_an_array_beyond_32_bits() {
    each_fast_device(|q| {
        let mut whole = Array::<u8, 3>::zeros(q, "whole", column_major([4096, 33, 32_768]))?;
        let marked = MdRange::new([0..4096, 0..33, 0..327]).order(Left);
        q.parallel_for("mark", marked, kernel!(|[i, j, k]| whole[[i, j, 100 * k]] = 99))?;
        let mut slab = Array::<u8, 2>::zeros(q, "slab", column_major([4096, 32_768]))?;
        slab.copy_from(&whole.slice((.., 32, ..)))?;
        let kernel =
            kernel!(|[i, k]: [usize; 2]| [slab[[i, k]] == 99 && k % 100 == 0, slab[[i, k]] != 0].map(|b| b as u32));
        assert_eq!(q.parallel_reduce("count", slab.indices(), Sum, kernel)?, [1_339_392; 2]);
        Ok(())
    });
}

#[test]
fn used_memory_is_zeroed_beyond_31_bits() {
    each_gpu(|q| {
        for len in [(1 << 31) + 1, N] {
            drop(Array::full(q, "used", [len], 1u8)?);
            let bytes = Array::<u8, 1>::zeros(q, "bytes", [len])?;
            assert_eq!(q.parallel_reduce("total", 0..len, Sum, kernel!(|i| bytes[i] as usize))?, 0, "of {len}");
        }
        Ok(())
    });
}

#[test]
fn a_gpu_scans_beyond_32_bits_and_sums_beyond_38() {
    each_gpu(|q| {
        // https://github.com/kokkos/kokkos/issues/6517
        assert_eq!(q.parallel_reduce("ones", 0..(1u64 << 39) - 255, Sum, kernel!(|_| 1.0))?, 549_755_813_633.0);

        let mut bytes = Array::full(q, "bytes", [N], 1u8)?;
        let count = kernel!(|i: usize, before: usize| bytes[i] += u8::from(before == i));
        assert_eq!(q.parallel_scan("count", 0..N, Sum, kernel!(|_| 1), count)?, N);
        assert_eq!(q.parallel_reduce("total", 0..N, Sum, kernel!(|i| bytes[i] as usize))?, 2 * N);
        Ok(())
    });
}

/// Only the teams that run at once need memory.
#[test]
fn the_scratch_of_all_teams_together_may_exceed_the_memory() {
    each_device(|q| {
        let league = if q.device().is_gpu() { 1_000_000 } else { affordable(q, 1000, 3) };
        let kernel = kernel!(|team: Team| {
            let mut megabyte = team.scratch::<u64, 1>([1 << 17]);
            let at = team.league_rank() % megabyte.len();
            let sum = team.single(|| {
                megabyte[at] += 1;
                megabyte[at] + megabyte[at ^ 1]
            });
            team.once(Sum, sum)
        });
        assert_eq!(q.parallel_reduce("spill", Teams::new(league), Sum, kernel)?, league as u64);
        Ok(())
    });
}
