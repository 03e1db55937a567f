//! Branches, loops, iterators and closures.

use crate::support::*;
use granum::prelude::*;

#[test]
fn branches_yield_values_and_return_early() {
    agree!(-6..14i32, |x| {
        const LIMIT: i32 = 3 * 4;
        if x == LIMIT {
            return [0; 3];
        }
        let sign = if x < 0 { -1 } else { i32::from(x > 0) };
        let late;
        if x % 2 == 0 {
            late = x / 2;
        } else if x > 9 {
            return [x, sign, -1];
        } else {
            late = 3 * x + 1;
        }
        let class = 'class: {
            if x < -3 {
                break 'class 10;
            }
            for divisor in 2..4 {
                if x % divisor == 0 {
                    break 'class divisor;
                }
            }
            20
        };
        [sign, late, class]
    });
}

#[test]
fn loops_break_and_continue_to_the_right_level() {
    agree!(1..40u32, |x| {
        let (mut value, mut steps) = (x, 0);
        while value != 1 {
            value = if value & 1 == 0 { value / 2 } else { 3 * value + 1 };
            steps += 1;
        }
        let mut root = 0;
        let square = loop {
            root += 1;
            if root * root > x {
                break root * root;
            }
        };
        let mut trace = 0u32;
        'outer: for i in 0..8 {
            let mut j = 0;
            while j < 6 {
                j += 1;
                if (i + j) % 4 == 0 {
                    continue;
                }
                if i * j == x {
                    break 'outer;
                }
                if j > i + x % 3 {
                    continue 'outer;
                }
                if i + j > 10 {
                    break;
                }
                trace = trace.wrapping_mul(31).wrapping_add(8 * i + j);
            }
            trace ^= 0x55;
        }
        for i in 0..x {
            for j in 0..i {
                if i * j == 91 {
                    return [steps, i, j];
                }
            }
        }
        [steps, square, trace]
    });
}

#[test]
fn range_loops_reach_the_ends_of_their_types() {
    agree!([0u8, 1, 127, 128, 250, 254, 255], |x| {
        let mut sums = [0i64; 7];
        for k in x..=255 {
            sums[0] += k as i64 + 1;
        }
        for k in (0..=x).rev() {
            sums[1] = (3 * sums[1] + k as i64 + 1) % 1009;
        }
        for k in i8::MIN..x as i8 {
            sums[2] += k as i64;
        }
        for k in (x..=255).step_by(100) {
            sums[3] += k as i64 + 1;
        }
        for k in 0..=u64::MAX {
            sums[4] += 1;
            if k == x as u64 {
                break;
            }
        }
        for k in 200..x {
            sums[5] += k as i64;
        }
        for k in i64::MAX - x as i64..=i64::MAX {
            if k % 2 == 0 {
                continue;
            }
            sums[6] += i64::MAX - k + 1;
        }
        sums
    });
}

#[test]
fn step_by_and_rev_compose_in_either_order() {
    let inputs = [-7i32, 0, 3].into_iter().flat_map(|a| [-7, 2, 3, 12].map(|b| [1usize, 3, 5, 40].map(|s| (a, b, s))));
    agree!(inputs.flatten(), |(start, end, step)| {
        let mut traces = [0i32; 5];
        for k in (start..end).step_by(step) {
            traces[0] = (7 * traces[0] + k + 20) % 10_007;
        }
        for k in (start..end).step_by(step).rev() {
            traces[1] = (7 * traces[1] + k + 20) % 10_007;
        }
        for k in (start..end).rev().step_by(step) {
            traces[2] = (7 * traces[2] + k + 20) % 10_007;
        }
        for (count, k) in (start..=end).rev().step_by(step).enumerate() {
            traces[3] += count as i32 * k + 1;
        }
        for (count, k) in (start..end).enumerate().rev() {
            traces[4] = (7 * traces[4] + count as i32 - k) % 10_007;
        }
        let range = start..end;
        (
            traces,
            range.len(),
            range.clone().sum::<i32>(),
            [range.is_empty(), range.contains(&2), (start..=end).contains(&3)],
        )
    });
}

#[test]
fn iterators_over_arrays_and_ranges_fold_as_in_rust() {
    agree!(-3..5i64, |x| {
        let mut values = [x, 2, x * x, -4];
        for (i, value) in values.iter_mut().enumerate() {
            *value += i as i64;
        }
        let mut dot = 0;
        for (a, &b) in values.into_iter().zip([5i64, 6, 7].iter().rev()) {
            dot += a * b;
        }
        let mut trace = 0;
        values.iter().step_by(2).for_each(|value| trace = 100 * trace + *value);
        let mut calls = 0;
        let found = (0..6).any(|k| {
            calls += 1;
            k == x
        });
        let folds = [
            values.iter().sum::<i64>(),
            values.iter().copied().map(|value| value + 1).product::<i64>(),
            (0..x).map(|k| k * k).sum::<i64>(),
            values.into_iter().rev().fold(1, |so_far, value| 3 * so_far - value),
        ];
        // The sum of no floats is -0.0.
        let halves = (0..x).map(|k| k as f64 / 2.0).sum::<f64>();
        (folds, [dot, trace, calls], [found, values.iter().all(|&value| value >= -1)], halves)
    });
}

#[test]
fn local_arrays_are_values_with_run_time_indices() {
    agree!(0..12usize, |x| {
        let mut grid: [[usize; 4]; 3] = std::array::from_fn(|i| std::array::from_fn(|j| 10 * i + j));
        let before = grid;
        grid[x / 4][x % 4] += 100;
        grid[(x + 1) % 3] = before[x % 3].map(|value| 2 * value);
        let row = &mut grid[x % 3];
        row[0] = row[3] + 1;
        let mut counts = [(0u8, false); 40];
        for k in 0..x {
            counts[k * k % 40].0 += 1;
            counts[k].1 = true;
        }
        (before, grid, counts[x], counts[9], grid[1] == before[1])
    });
}

#[test]
fn closures_capture_mutate_and_nest() {
    agree!(-4..6i32, |x| {
        let scale = x + 1;
        let scaled = |value: i32| scale * value;
        let scale = 1000;
        let mut total = 0;
        let mut add = |value: i32| {
            if value < 0 {
                return false;
            }
            total += scaled(value);
            true
        };
        let added = [add(x), add(2), add(x - 3)];
        let mut counter = x;
        let frozen = move || counter;
        counter += 50;
        let outer = |a: i32, (b, c): (i32, i32)| {
            let inner = |d: i32| a * d + b;
            inner(c) - inner(scale)
        };
        (added, [total, frozen(), counter, outer(x, (2, 3))])
    });
}

#[test]
fn references_to_locals_write_through() {
    agree!(0..6i32, |x| {
        let (mut a, mut b, mut pair) = (1, 2, (x, [3, 4]));
        let chosen = if x % 2 == 1 { &mut a } else { &mut b };
        *chosen += 10 * x;
        let (first, rest) = &mut pair;
        *first += rest[1];
        std::mem::swap(first, &mut rest[x as usize % 2]);
        let old = std::mem::replace(&mut a, b + 1);
        let shared = &&pair;
        (pair, [a, b, old, shared.0, std::cmp::min(x, 3), std::cmp::max(x, 3)])
    });
}

#[test]
fn logical_operators_skip_their_right_side() {
    each_device(|q| {
        let x = upload(q, "x", &[5, 5, 7, 0])?;
        let marks = Array::from_fn(
            q,
            "marks",
            [4],
            kernel!(|[i]| [i == 0 || x[i - 1] != x[i], i + 1 < x.len() && x[i + 1] > 5, x[i] != 0 && 35 / x[i] == 7]),
        )?;
        assert_holds(&marks, &[[true, false, true], [false, true, true], [true, false, false], [true, false, false]]);
        Ok(())
    });
}

#[test]
fn assertions_that_hold_do_nothing() {
    agree!(0..4u32, |x| {
        assert!(x < 4);
        assert!(x < 4, "{} is not evaluated", 1 / (x / 4));
        assert_eq!(x / 4, 0);
        assert_ne!(x, 9, "nine");
        let mut checks = 0;
        debug_assert!(x < 4);
        assert!({
            checks += 1;
            checks == 1
        });
        match x {
            0..=3 => x + checks,
            4 => panic!("four"),
            _ => unreachable!(),
        }
    });
}

/// C++ compilers may delete a loop that has no effect, and go on.
#[test]
fn a_loop_that_never_ends_in_rust_never_ends() -> granum::Result<()> {
    if child_argument().is_some() {
        let q = Queue::auto()?;
        let spin = move |start: u32| {
            let kernel = kernel!(|_: u8| {
                let mut k = start;
                while k != 0 {
                    k |= 1;
                }
            });
            q.parallel_for("spin", 0..1, kernel).and_then(|()| q.fence())
        };
        spin(0)?;
        let endless = std::thread::spawn(move || spin(2));
        std::thread::sleep(std::time::Duration::from_millis(100));
        // SAFETY: this ends the process at once, where `exit` would wait for the kernel.
        unsafe { libc::_exit(endless.is_finished().into()) };
    }
    each_device(|q| {
        Child::new("language::control::a_loop_that_never_ends_in_rust_never_ends", q).run();
        Ok(())
    });
    Ok(())
}

#[test]
fn a_total_that_starts_undefined_can_be_an_index_or_be_tested_for_nan() {
    each_device(|q| {
        let heights = upload(q, "heights", &[1.0, 7.0, f64::NAN, 3.0])?;
        let kernel = kernel!(|[i]: [usize; 1]| {
            let others = || (0..4).filter(|&k| k != i);
            let first = others().map(|k| heights[k]).reduce(|a: f64, b| if a.is_nan() { b } else { a });
            let highest = others().reduce(|a, b| if heights[[a]] < heights[[b]] { b } else { a });
            (first.unwrap(), highest.unwrap())
        });
        assert_holds(&Array::from_fn(q, "found", [2], kernel)?, &[(7.0, 1), (1.0, 3)]);
        Ok(())
    });
}

/// Lowering would never end if its time doubled with each adapter.
#[test]
fn a_long_chain_of_adapters_is_lowered_soon() {
    agree!(0..40usize, |n| {
        let items = (0..n).skip(1).rev().take(30).rev().skip(1).rev().take(28).rev().step_by(1).rev().skip(1).rev();
        let items = items.zip(0..25).skip(1).rev().take(20).rev().zip(0..18).skip(1).rev().take(15).step_by(2);
        items.fold(0, |total, ((a, b), c)| 3 * total + a + 2 * b + c)
    });
}

#[test]
fn an_array_is_made_from_a_slice_of_its_length() {
    agree!(0..4usize, |n| { <[usize; 2]>::try_from(&[7, n, 9][..n]).ok() });
}

#[test]
#[allow(clippy::manual_repeat_n, reason = "the spelling is what is tested")]
fn the_end_of_a_repetition_is_reached_at_once() {
    agree!(0..4usize, |n| { std::iter::repeat(n).take(n).next_back() });
}
