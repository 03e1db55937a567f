//! `+=` and its kin lose no update, and cost nothing where each element has one index.

use crate::support::*;
use granum::{ErrorKind, Graph, prelude::*};

const SOURCE: Source = Source { file: file!(), text: include_str!("accumulations.rs") };

/// Random positions below `bins`, with runs of equal ones among them.
fn keys(n: usize, bins: usize) -> Vec<usize> {
    let mut random = Random::new(bins as u64);
    let mut key = 0;
    table(n, |i| {
        if i % 500 < 300 || random.below(9) == 0 {
            key = random.below(bins);
        }
        key
    })
}

/// One element, few enough for private copies, and too many for them.
fn each_target(mut test: impl FnMut(&Queue, &[usize], &View<usize, 1>, usize) -> granum::Result<()>) {
    each_device(|q| {
        for bins in [1, 37, 300_000] {
            let keys = keys(affordable(q, 300_007, 6007), bins);
            case(format_args!("{bins} bins"), || test(q, &keys, &upload(q, "keys", &keys)?, bins));
        }
        Ok(())
    });
}

#[test]
fn every_operator_on_every_width_loses_no_update() {
    each_target(|q, keys, key, bins| {
        let mut counts = Array::full(q, "counts", [bins], 5u32)?;
        let mut sums = Array::full(q, "sums", [bins], 0.5f64)?;
        let mut singles = Array::full(q, "singles", [bins], 3.0f32)?;
        let mut debts = Array::full(q, "debts", [bins], 7i64)?;
        let mut set = Array::full(q, "set", [bins], 1u16)?;
        let mut cleared = Array::full(q, "cleared", [bins], u64::MAX)?;
        let mut flipped = Array::full(q, "flipped", [bins], 9u8)?;
        let mut parities = Array::full(q, "parities", [bins], true)?;
        let kernel = kernel!(|i: usize| {
            let bin = key[i];
            counts[bin] += 1;
            sums[bin] += i as f64;
            singles[bin] -= 2.0;
            debts[bin] -= i as i64;
            set[bin] |= 1 << (i % 13);
            cleared[bin] &= !(1 << (i % 61));
            flipped[bin] ^= i as u8;
            parities[bin] ^= i % 3 == 1;
        });
        q.parallel_for("all", 0..keys.len(), kernel)?;
        let mut expected = vec![(5, 0.5, 3.0, 7, 1, u64::MAX, 9, true); bins];
        for (i, &bin) in keys.iter().enumerate() {
            let own = &mut expected[bin];
            own.0 += 1;
            own.1 += i as f64;
            own.2 -= 2.0;
            own.3 -= i as i64;
            own.4 |= 1 << (i % 13);
            own.5 &= !(1 << (i % 61));
            own.6 ^= i as u8;
            own.7 ^= i % 3 == 1;
        }
        assert_holds(&counts, &table(bins, |bin| expected[bin].0));
        assert_holds(&sums, &table(bins, |bin| expected[bin].1));
        assert_holds(&singles, &table(bins, |bin| expected[bin].2));
        assert_holds(&debts, &table(bins, |bin| expected[bin].3));
        assert_holds(&set, &table(bins, |bin| expected[bin].4));
        assert_holds(&cleared, &table(bins, |bin| expected[bin].5));
        assert_holds(&flipped, &table(bins, |bin| expected[bin].6));
        assert_holds(&parities, &table(bins, |bin| expected[bin].7));
        Ok(())
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Cell {
    count: u32,
    mass: f64,
    velocity: Pair,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Pair(f64, f64);

/// Its `+=` is no sum, so it needs a lock.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Extremes {
    least: u32,
    greatest: u32,
    count: u32,
}

#[granum::device]
impl std::ops::Add for Pair {
    type Output = Pair;

    fn add(self, other: Pair) -> Pair {
        Pair(self.0 + other.0, other.1 + self.1)
    }
}

#[granum::device]
impl std::ops::AddAssign for Pair {
    fn add_assign(&mut self, other: Pair) {
        *self = *self + other;
    }
}

#[granum::device]
impl std::ops::AddAssign<u32> for Extremes {
    fn add_assign(&mut self, value: u32) {
        *self = Extremes { least: self.least.min(value), greatest: self.greatest.max(value), count: self.count + 1 };
    }
}

#[granum::device]
impl Cell {
    fn deposit(&mut self, mass: f64) {
        self.count += 1;
        add_to(&mut self.mass, mass);
    }
}

#[granum::device]
fn add_to(total: &mut f64, value: f64) {
    *total += value;
}

#[test]
fn so_do_fields_items_functions_and_the_operators_of_users() {
    each_target(|q, keys, key, bins| {
        let blank = (
            Cell { count: 0, mass: 1.0, velocity: Pair(0.0, 2.0) },
            [0u32; 5],
            Extremes { least: 9999, greatest: 0, count: 0 },
        );
        let mut cells = Array::full(q, "cells", [bins], blank.0)?;
        let mut lists = Array::full(q, "lists", [bins], blank.1)?;
        let mut extremes = Array::full(q, "extremes", [bins], blank.2)?;
        let kernel = kernel!(|i: usize| {
            cells[key[i]].deposit(0.25);
            cells[key[i]].velocity += Pair(1.0, -3.0);
            lists[key[i]][i % 5] += 2;
            if i % 64 < 2 {
                extremes[key[i]] += i as u32;
                extremes[key[i]].count += 10;
            }
        });
        q.parallel_for("parts", 0..keys.len(), kernel)?;
        let mut expected = vec![blank; bins];
        for (i, &bin) in keys.iter().enumerate() {
            let (cell, list, own) = &mut expected[bin];
            let Pair(x, y) = cell.velocity;
            *cell = Cell { count: cell.count + 1, mass: cell.mass + 0.25, velocity: Pair(x + 1.0, y - 3.0) };
            list[i % 5] += 2;
            if i % 64 < 2 {
                *own = Extremes { least: own.least.min(i as u32), greatest: i as u32, count: own.count + 11 };
            }
        }
        assert_holds(&cells, &table(bins, |bin| expected[bin].0));
        assert_holds(&lists, &table(bins, |bin| expected[bin].1));
        assert_holds(&extremes, &table(bins, |bin| expected[bin].2));
        Ok(())
    });
}

#[test]
#[cfg(feature = "num-complex-0_4")]
fn so_do_complex_numbers() {
    use num_complex::Complex;
    each_target(|q, keys, key, bins| {
        let mut z = Array::full(q, "z", [bins], Complex::new(1.0, 1.0))?;
        let kernel =
            kernel!(|i: usize| if i & 1 == 0 { z[key[i]] += 2.0 } else { z[key[i]] -= Complex::new(0.5, 4.0) });
        q.parallel_for("complex", 0..keys.len(), kernel)?;
        let mut expected = vec![Complex::new(1.0, 1.0); bins];
        for (i, &bin) in keys.iter().enumerate() {
            expected[bin] += if i % 2 == 0 { Complex::new(2.0, 0.0) } else { Complex::new(-0.5, -4.0) };
        }
        assert_holds(&z, &expected);
        Ok(())
    });
}

/// The lanes name one element, neighbouring ones and overlapping ones. Two columns of one array have gaps.
#[test]
fn sums_over_an_axis_are_right_in_either_order() {
    each_device(|q| {
        let [height, width] = [affordable(q, 700, 41), affordable(q, 501, 67)];
        for order in [Left, Right] {
            let mut both = Array::full(q, "both", row_major([height.max(width + 1), 3]), 1.0)?;
            let (mut left, mut right) = both.split_at_mut(1, 1);
            let mut rows = left.slice_mut((.., 0));
            let mut columns = right.slice_mut((.., 1));
            let mut total = Array::<u64, 0>::zeros(q, "total", [])?;
            let kernel = kernel!(|[i, j]: [usize; 2]| {
                rows[i] += j as f64;
                columns[j] += i as f64;
                columns[j + 1] += 0.5;
                columns[j] += 0.25;
                if (i + j) % 3 == 0 {
                    total[[]] += 1;
                }
            });
            q.parallel_for("sums", MdRange::new([0..height, 0..width]).order(order), kernel)?;
            let mut expected = vec![[1.0; 3]; both.extent(0)];
            let mut thirds = 0;
            for (i, j) in (0..height).flat_map(|i| (0..width).map(move |j| (i, j))) {
                expected[i][0] += j as f64;
                expected[j][2] += i as f64 + 0.25;
                expected[j + 1][2] += 0.5;
                thirds += u64::from((i + j) % 3 == 0);
            }
            assert_holds(&both, expected.as_flattened());
            assert_eq!(total.get()?, thirds);
        }
        Ok(())
    });
}

#[test]
fn the_threads_and_lanes_of_teams_lose_none_in_scratch_or_in_arrays() {
    each_geometry(3, |q, teams, size| {
        let mut totals = Array::<u32, 2>::zeros(q, "totals", [3, 5])?;
        let mut visits = Array::<u32, 1>::zeros(q, "visits", [2])?;
        let kernel = kernel!(|team: Team| {
            let mut counts = team.scratch::<u32, 1>([4]);
            team.threads(0..40).for_each(|k| team.lanes(0..3).for_each(|_| counts[k % 4] += 1));
            team.all(0..8).for_each(|k| totals[[team.league_rank(), k / 2]] += counts[k / 2]);
            totals[[team.league_rank(), 4]] += 1;
            team.grid(0..101).for_each(|k| visits[k % 2] += 1);
        });
        q.parallel_for("teams", teams, kernel)?;
        assert_holds(&totals, &[60, 60, 60, 60, size as u32].repeat(3));
        assert_holds(&visits, &[51, 50]);
        Ok(())
    });
}

/// The prover cannot see that these indices are distinct, and they add so often that private copies pay.
#[test]
fn an_element_of_one_index_has_the_bits_of_plain_rust() {
    each_device(|q| {
        let n = 1000;
        let mut random = Random::new(5);
        let start = table(n, |i| if i % 7 == 0 { -0.0 } else { 1e6 * random.unit() });
        let targets = table(n, |i| i * 387 % n);
        let target = upload(q, "targets", &targets)?;
        let mut expected = start.clone();
        for (i, k) in (0..n).flat_map(|i| (0..i % 50).map(move |k| (i, k))) {
            expected[targets[i]] += 0.1 * k as f64;
        }
        let mut plain = upload(q, "plain", &start)?;
        let mut promised = upload(q, "promised", &start)?;
        let mut promised_inside = upload(q, "promised inside", &start)?;
        let mut distinct = promised.distinct();
        let kernel = kernel!(|i: usize| {
            for k in 0..i % 50 {
                plain[target[i]] += 0.1 * k as f64;
                distinct[target[i]] += 0.1 * k as f64;
                promised_inside.distinct()[target[i]] += 0.1 * k as f64;
            }
        });
        q.parallel_for("permuted", 0..n, kernel)?;
        [plain, promised, promised_inside].iter().try_for_each(|y| y.to_vec().map(|y| assert_bits(&y, &expected)))
    });
}

#[test]
fn check_reports_indices_that_are_not_distinct() {
    let q = open("check").unwrap();
    let targets = upload(&q, "targets", &[3, 1, 2, 1]).unwrap();
    let mut y = Array::<f64, 1>::zeros(&q, "y", [4]).unwrap();
    let error = wait_for_error(&q, q.parallel_for("permute", 0..4, kernel!(|i| y.distinct()[targets[i]] += 0.0)));
    let text = error.to_string();
    assert!(
        error.kind() == ErrorKind::Race && text.contains("element 1 of \"y\"") && text.contains("`distinct()`"),
        "{text}"
    );
}

/// No thread's own share overflows, but their sum does.
#[test]
fn overflow_is_a_fault_where_it_is_one_in_rust() {
    let is_checked = panics(|| std::hint::black_box(u8::MAX) + 1);
    each_device(|q| {
        for (n, bins) in [(65_535, 1), (65_536, 1), (65_536, 600_000)] {
            let mut count = Array::<u16, 1>::zeros(q, "count", [bins])?;
            let launch = q.parallel_for("count", 0..n, kernel!(|_| count[0] += 1)); // site: count
            if is_checked && n > 65_535 {
                SOURCE.assert_fault(&wait_for_error(q, launch), "count", "count", "attempt to add with overflow");
            } else {
                launch?;
                assert_eq!(count.slice(0).get()?, n as u16);
            }
        }
        Ok(())
    });
}

#[test]
fn reductions_scans_and_graphs_accumulate_too() {
    each_device(|q| {
        let n = affordable(q, 200_000, 6000);
        let mut counts = Array::<usize, 1>::zeros(q, "counts", [4])?;
        let counting = kernel!(|i: usize| {
            counts[i % 4] += 1;
            i
        });
        assert_eq!(q.parallel_reduce("reduce", 0..n, Sum, counting)?, n * (n - 1) / 2);
        q.parallel_scan("scan", 0..n, Sum, kernel!(|_| 1), kernel!(|_, before: usize| counts[before % 4] += 1))?;
        let mut graph = Graph::new(q);
        graph.parallel_for("graph", 0..n, kernel!(|i| counts[i % 4] += 1))?;
        (0..3).try_for_each(|_| graph.run(&mut counts))?;
        assert_filled(&counts, 5 * n / 4);
        Ok(())
    });
}
