//! Inputs on which other libraries have given wrong results, with the public report of each.
//!
//! Those that need a long range or a large array are in `large.rs`.

use crate::support::*;
use granum::prelude::*;

/// <https://github.com/kokkos/kokkos/issues/1041>, <https://github.com/kokkos/kokkos/issues/3524>,
/// <https://github.com/kokkos/kokkos/issues/6616> and <https://github.com/kokkos/kokkos/issues/8239>
#[test]
fn boxes_with_offset_negative_or_reversed_bounds_and_long_tiles() {
    each_device(|q| {
        for (bounds, moments) in [([2..5, 3..7], [12, 36, 414]), ([-4..4, -4..4], [64, -32, -352])] {
            assert_box_is_visited(q, bounds.clone(), None, false);
            assert_eq!(q.parallel_reduce("moments", bounds, Sum, kernel!(|[i, j]| [1, i, 10 * i + j]))?, moments);
        }
        let (lower, upper) = ([100, 100], [95, 105]);
        assert_box_is_visited(q, [0, 1].map(|axis| lower[axis]..upper[axis]), None, false);
        assert_box_is_visited(q, [0..4, 0..4, 0..256], Some([1, 1, 128]), false);
        Ok(())
    });
}

/// <https://github.com/kokkos/kokkos/issues/7697>
#[test]
fn one_long_axis_among_four_to_six() {
    fn each_axis<const N: usize>(q: &Queue, left: bool) {
        let long = affordable(q, 1 << if is_cpu(q) && cfg!(debug_assertions) { 14 } else { 20 }, 300) as i32;
        for axis in 0..N {
            assert_box_is_visited::<N>(q, std::array::from_fn(|a| 0..if a == axis { long } else { 1 }), None, left);
        }
    }
    each_device(|q| {
        let wide = affordable(q, 300, 20) as i32;
        for left in [false, true] {
            [each_axis::<4>, each_axis::<5>, each_axis::<6>].iter().for_each(|visit| visit(q, left));
            assert_box_is_visited(q, [0..wide, 0..wide, 0..1, 0..1], Some([1; 4]), left);
        }
        Ok(())
    });
}

/// <https://github.com/kokkos/kokkos/issues/85>, <https://github.com/kokkos/kokkos/issues/5075> and
/// <https://github.com/kokkos/kokkos/issues/3331>
#[test]
fn no_teams_after_some() {
    each_device(|q| {
        let mut total = Array::full(q, "total", [], 9u32)?;
        let mut kernel = kernel!(|team: Team| team.thread_scratch::<u8, 1>([117])[116] as u32 + 1);
        for league in [5, 0] {
            let teams = Teams::new(league).size(2);
            q.parallel_reduce_into("into", teams, Sum, &mut total, kernel.by_ref())?;
            assert_eq!([q.parallel_reduce("sum", teams, Sum, kernel.by_ref())?, total.get()?], [2 * league as u32; 2]);
            q.parallel_for("loop", teams, kernel!(|_| assert!(league > 0)))?;
        }
        Ok(())
    });
}

/// <https://github.com/kokkos/kokkos/issues/8426> and <https://github.com/kokkos/kokkos/issues/5641>
#[test]
fn reductions_of_narrow_values() {
    each_device(|q| {
        let kernel = kernel!(|_: u8| ([1i8, 0], [1i8, 0, 0, 0, 0, 0, 0, 0], [1i16, 0, 0], [1i16, 0, 0, 0, 0, 0, 0, 0]));
        let sums = q.parallel_reduce("narrow", 0..1, (Sum, Sum, Sum, Sum), kernel)?;
        assert_eq!(sums, ([1, 0], [1, 0, 0, 0, 0, 0, 0, 0], [1, 0, 0], [1, 0, 0, 0, 0, 0, 0, 0]));
        assert!(q.parallel_reduce("and", [0..8, 0..2], All, kernel!(|_: [i32; 2]| true))?);
        Ok(())
    });
}

/// <https://github.com/kokkos/kokkos/pull/8244>, <https://github.com/taichi-dev/taichi/issues/7735>,
/// <https://github.com/kokkos/kokkos/issues/6144> and <https://github.com/NVIDIA/warp/issues/1376>
#[test]
fn extremes_of_infinite_negative_equal_and_missing_values() {
    each_device(|q| {
        assert_eq!(q.parallel_reduce("infinite", 0..10, Min, kernel!(|_| f32::INFINITY))?, f32::INFINITY);
        assert_eq!(q.parallel_reduce("equal", 0..101, MinLoc, kernel!(|i| (u32::MAX, i)))?, (u32::MAX, 0));

        let mut greatest = Array::full(q, "greatest", [], -1000.0)?;
        let kernel = kernel!(|i: i32| {
            greatest.atomic_max([], -i as f32);
            -i as f32
        });
        assert_eq!([q.parallel_reduce("negative", 1..20, Max, kernel)?, greatest.get()?], [-1.0; 2]);

        let x = upload(q, "x", &[3.0, f64::NAN, 1.0])?;
        for turn in 0..3 {
            let kernel = kernel!(|i: usize| [x[(i + turn) % 3], x[1].min(-x[2]), (-x[2]).min(x[1])]);
            assert_eq!(q.parallel_reduce("missing", 0..3, Min, kernel)?, [1.0, -1.0, -1.0]);
        }
        Ok(())
    });
}

/// <https://github.com/kokkos/kokkos/pull/6471>
#[test]
fn the_total_of_a_scan_in_teams_of_odd_sizes() {
    each_device(|q| {
        for size in [3, 127] {
            let mut totals = Array::<u32, 1>::zeros(q, "totals", [size])?;
            let kernel = kernel!(|team: Team| totals[team.rank()] = team.threads(0..32).scan(Sum, |i| i, |_, _| {}));
            q.parallel_for("scan", Teams::new(1).size(size), kernel)?;
            assert_filled(&totals, 496);
        }
        Ok(())
    });
}

/// <https://github.com/kokkos/kokkos/issues/2020>
#[test]
fn more_lanes_than_a_warp_has() {
    each_device(|q| {
        for lanes in [1, 8, 32, 64] {
            let mut count = Array::<u32, 0>::zeros(q, "count", [])?;
            let kernel = kernel!(|team: Team| {
                let held = team.lanes(0..5).sum(|_: u8| u32::from(team.rank() == 1));
                team.single(|| _ = count.atomic_add([], 1));
                team.once(Max, team.reduce(Sum, held))
            });
            assert_eq!(q.parallel_reduce("lanes", Teams::new(10).size(16).lanes(lanes), Max, kernel)?, 5);
            assert_eq!(count.get()?, 10);
        }
        Ok(())
    });
}

/// <https://github.com/kokkos/kokkos/issues/4942> and <https://github.com/kokkos/kokkos/issues/287>
#[test]
fn scratch_with_no_room_for_padding() {
    each_device(|q| {
        let word = kernel!(|team: Team| {
            let mut word = team.scratch::<i32, 1>([1]);
            word[0] = 1;
            word[0]
        });
        let halves = kernel!(|team: Team| {
            let (mut low, mut high) = (team.scratch::<u8, 1>([8190]), team.scratch::<u8, 1>([8190]));
            (low[8189], high[0], high[8189]) = (1, 2, 3);
            [low[8189], high[0], high[8189]]
        });
        assert_eq!(q.parallel_reduce("word", Teams::new(1).size(1), Sum, word)?, 1);
        assert_eq!(q.parallel_reduce("halves", Teams::new(1).size(1), Sum, halves)?, [1, 2, 3]);
        Ok(())
    });
}

/// <https://github.com/alpaka-group/alpaka/pull/2582> and <https://github.com/NVIDIA/warp/issues/1058>
#[test]
fn a_bounded_decrement_and_the_old_value_of_a_minimum() {
    each_device(|q| {
        let (mut counters, mut least) = (upload(q, "counters", &[0u32, 5, 9])?, Array::full(q, "least", [3], 7u32)?);
        let kernel = kernel!(|i: usize| {
            let decrement = |old: u32| if old == 0 || old > 5 { 5 } else { old - 1 };
            let mut seen = 0;
            while let Err(now) = counters.atomic_compare_exchange(i, seen, decrement(seen)) {
                seen = now;
            }
            least.atomic_min(i, 3)
        });
        assert_eq!(q.parallel_reduce("atomics", 0..3, Min, kernel)?, 7);
        assert_holds(&counters, &[5, 4, 5]);
        assert_filled(&least, 3);
        Ok(())
    });
}

/// <https://github.com/NVIDIA/warp/issues/830>
#[test]
fn one_kernel_text_around_two_functions() {
    macro_rules! around {
        ($q:tt, $value:tt) => {{
            #[granum::device]
            fn value() -> u32 {
                $value
            }
            $q.parallel_reduce("same", 0..1, Sum, kernel!(|_| value()))?
        }};
    }
    each_device(|q| {
        assert_eq!([around!(q, 1), around!(q, 2)], [1, 2]);
        Ok(())
    });
}

/// <https://github.com/tracel-ai/cubecl/pull/1348>
#[test]
fn the_starts_of_runs() {
    each_device(|q| {
        let x = upload(q, "x", &[5, 5, 7])?;
        assert_holds(
            &Array::from_fn(q, "starts", [3], kernel!(|[i]| i == 0 || x[i - 1] != x[i]))?,
            &[true, false, true],
        );
        Ok(())
    });
}
