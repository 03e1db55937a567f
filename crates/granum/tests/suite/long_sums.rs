//! Long sums of `f32`, in every way that the library orders them.
//!
//! A plain loop stalls when it has added 2^24 ones, which only optimised code does quickly. But it is off by a part in
//! ten thousand after 100,000 tenths, which shows the same fault everywhere.

use crate::support::*;
use granum::{Result, prelude::*};

/// Checks the sums of `n` addends, as one way of asking gives them.
type Way = fn(q: &Queue, addend: f32, n: usize) -> Result<()>;

const WAYS: [(&str, Way); 5] = [
    ("reductions", reductions),
    ("nested reductions", nested_reductions),
    ("scans", scans),
    ("nested scans", nested_scans),
    ("scatters", scatters),
];

fn check_each_way(q: &Queue, addend: f32, n: usize) {
    for (name, way) in WAYS {
        case(format_args!("{name} of {n} times {addend}"), || way(q, addend, n));
    }
}

#[test]
fn sums_keep_their_digits_and_running_sums_stay_within_32_ulp() {
    each_device(|q| {
        check_each_way(q, 0.1, lasting(q, 24_000_000, affordable(q, 120_000, 42_000)));
        Ok(())
    });
}

#[test]
#[ignore = "it needs a GPU, or a release build"]
fn so_do_24_million_ones_and_as_many_tenths() {
    each_device(|q| {
        if is_check(q) {
            println!("skipped on {}: the interpreter is too slow", q.device());
        } else {
            check_each_way(q, 1.0, 24_000_000);
            check_each_way(q, 0.1, 24_000_000);
        }
        Ok(())
    });
}

#[track_caller]
fn assert_sums(found: &[f32], addend: f32, n: usize) {
    let exact = f64::from(addend) * n as f64;
    assert!(found.iter().all(|&sum| (f64::from(sum) / exact - 1.0).abs() < 5e-5), "{found:?} for {exact}");
}

/// Element `i` should be the sum of `i + first` addends.
#[track_caller]
fn assert_running_sums(found: &[f32], addend: f32, first: usize) {
    for (i, sum) in found.iter().enumerate() {
        let exact = (f64::from(addend) * (i + first) as f64) as f32;
        assert!(sum.to_bits().abs_diff(exact.to_bits()) <= 32, "element {i} is {sum}, not {exact}");
    }
}

/// Adds the first numbers and keeps the later second one, so a scan must not exchange its operands.
#[derive(DeviceType)]
struct SumAndLatest;

#[granum::device]
impl Reducer<(f32, u32)> for SumAndLatest {
    fn identity(&self) -> (f32, u32) {
        (0.0, 0)
    }

    fn join(&self, a: (f32, u32), b: (f32, u32)) -> (f32, u32) {
        (a.0 + b.0, if b.1 == 0 { a.1 } else { b.1 })
    }
}

fn reductions(q: &Queue, addend: f32, n: usize) -> Result<()> {
    let (sum, wide) = q.parallel_reduce("range", 0..n, (Sum, Sum), kernel!(|_| (addend, [addend; 17])))?;
    assert_sums(&[sum, wide[16]], addend, n);
    for shape in [[n, 1], [1, n], [n / 3, 3]] {
        let whole = || MdRange::new(shape.map(|extent| 0..extent));
        for policy in [whole(), whole().order(Left), whole().tile(shape), whole().tile([1, 1])] {
            assert_sums(&[q.parallel_reduce("box", policy, Sum, kernel!(|_| addend))?], addend, n);
        }
    }
    let league = Teams::new(n).size(1);
    assert_sums(&[q.parallel_reduce("league", league, Sum, kernel!(|_| addend))?], addend, n);
    Ok(())
}

fn nested_reductions(q: &Queue, addend: f32, n: usize) -> Result<()> {
    for teams in [Teams::new(1), Teams::new(1).size(1).lanes(1), Teams::new(1).size(3).lanes(2)] {
        let mut sums = Array::<[f32; 5], 0>::zeros(q, "sums", [])?;
        let kernel = kernel!(|team: Team| {
            let by_threads = team.threads(0..n).sum(|_| addend);
            let by_all = team.all(0..n).reduce(SumAndLatest, |_| (addend, 0)).0;
            // Asking for the rank makes a CPU run all the threads.
            if team.rank() == 0 {
                let by_lanes = team.lanes(0..n).sum(|_| addend);
                let by_simd = simd(0..n).sum(|_| [addend; 3])[2];
                let in_short_rows = simd([0..n / 2, 0..2]).sum(|_| addend);
                sums[[]] = [by_threads, by_all, by_lanes, by_simd, in_short_rows];
            }
        });
        q.parallel_for("nested", teams, kernel)?;
        assert_sums(&sums.get()?, addend, n);
    }
    Ok(())
}

fn scans(q: &Queue, addend: f32, n: usize) -> Result<()> {
    let mut x = Array::full(q, "x", [n], addend)?;
    let (_, sums) = q.reduce_by_key("one run", Sum, &*Array::full(q, "keys", [n], 7u8)?, &x)?;
    assert_running_sums(&sums.to_vec()?, addend, n);
    q.inclusive_scan_in_place(Sum, &mut x)?;
    assert_running_sums(&x.to_vec()?, addend, 1);

    // With a loop in it, a scan takes two passes on a GPU.
    let input = kernel!(|i: usize| ((0..n.min(1)).map(|_| addend).sum(), i as u32 + 1));
    let output = kernel!(|i: usize, before: (f32, u32)| {
        assert!(before.1 == i as u32);
        x[i] = before.0;
    });
    let total = q.parallel_scan("two passes", 0..n, SumAndLatest, input, output)?;
    assert_running_sums(&[x.to_vec()?, vec![total.0]].concat(), addend, 0);
    Ok(())
}

fn nested_scans(q: &Queue, addend: f32, n: usize) -> Result<()> {
    // One thread of a GPU takes seconds over millions of values.
    let n = lasting(q, n.min(2_000_000), affordable(q, n, n / 6));
    for (size, lanes) in [(1, 1), (3, 2), (1000, 1)] {
        let mut sums = Array::<f32, 2>::zeros(q, "sums", row_major([2, n + 1]))?;
        let kernel = kernel!(|team: Team| {
            let total = team.threads(0..n).scan(
                SumAndLatest,
                |i| (addend, i as u32 + 1),
                |i, before| {
                    assert!(before.1 == i as u32);
                    sums[[0, i]] = before.0;
                },
            );
            if team.rank() == 0 {
                sums[[0, n]] = total.0;
                sums[[1, n]] = team.lanes(0..n).scan(Sum, |_| addend, |i, before| sums[[1, i]] = before);
            }
        });
        q.parallel_for("nested", Teams::new(1).size(size).lanes(lanes), kernel)?;
        sums.to_vec()?.chunks(n + 1).for_each(|row| assert_running_sums(row, addend, 0));
    }
    Ok(())
}

fn scatters(q: &Queue, addend: f32, n: usize) -> Result<()> {
    // OpenCL adds floats by compare-exchange, which takes a GPU long when all its threads want one place.
    let n = if is_opencl(q) && q.device().is_gpu() { 20_000 } else { n };
    // A CPU's threads have copies of a small target, and share a large one.
    for bins in [2, 300_000] {
        let mut plain = Array::<f32, 1>::zeros(q, "plain", [bins])?;
        let mut mixed = Array::full(q, "mixed", [bins], (1e4f32, [0f32; 2]))?;
        let mut sums = Scatter::new(&mut plain, Sum);
        let mut pairs = Scatter::new(&mut mixed, (Max, Sum));
        let kernel = kernel!(|_: usize| {
            sums.add(1, addend);
            pairs.add(1, (addend, [addend, -addend]));
        });
        q.parallel_for("scatter", 0..n, kernel)?;
        let (most, [up, down]) = mixed.slice(1).get()?;
        assert_sums(&[plain.slice(1).get()?, up, -down], addend, n);
        assert_eq!((most, plain.slice(0).get()?), (1e4, 0.0));
    }
    Ok(())
}

#[test]
fn a_scatter_grows_past_2_to_the_24_and_leaves_infinities_alone() {
    each_device(|q| {
        let mut x = upload(q, "x", &[16_777_216.0, 33_554_000.0, f32::INFINITY, f32::MAX])?;
        let mut sums = Scatter::new(&mut x, Sum);
        q.parallel_for("ones", 0..40_000, kernel!(|i| sums.add(i % 4, 1.0)))?;
        let found = x.to_vec()?;
        // In whichever order threads take the dithers, 10,000 roundings have a standard deviation of at most 50 last
        // places. These are 2 and 4, and a sum that stalls is short by over 9,000.
        assert!((found[0] - 16_787_216.0).abs() <= 400.0 && (found[1] - 33_564_000.0).abs() <= 800.0, "{found:?}");
        assert_eq!(found[2..], [f32::INFINITY, f32::MAX]);
        Ok(())
    });
}

#[test]
fn no_bin_of_a_scatter_gains_what_another_has_lost() {
    each_device(|q| {
        const FULL: f32 = 16_777_216.0;
        let bins = 4100;
        let mut x = Array::full(q, "x", [bins], FULL)?;
        for _ in 0..60 {
            let mut sums = Scatter::new(&mut x, Sum);
            q.parallel_for("ones", 0..bins, kernel!(|i| sums.add(i, 1.0)))?;
        }
        // Threads may take turns with a dither in any order. A gain is then 60 with a standard deviation of 8.
        let gains: Vec<_> = x.to_vec()?.iter().map(|sum| sum - FULL).collect();
        assert_eq!(gains.iter().find(|gain| !(10.0..=110.0).contains(*gain)), None);
        Ok(())
    });
}

#[test]
fn a_users_own_loop_adds_in_a_row_as_in_rust() {
    each_device(|q| {
        let n = 5000;
        let kernel = kernel!(|[_]: [usize; 1]| {
            let mut total = 0f32;
            for _ in 0..n {
                total += 0.1;
            }
            [total, (0..n).map(|_| 0.1).sum()]
        });
        assert_holds(&Array::from_fn(q, "sums", [1], kernel)?, &[[(0..n).map(|_| 0.1f32).sum(); 2]]);
        Ok(())
    });
}
