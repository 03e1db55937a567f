//! `ExactSum` gives the correctly rounded sum, wherever it is used.

use crate::support::*;
use granum::{ExactTotal, Graph, Result, prelude::*};
use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

/// A sum in big integers, of units of the least `f64`.
#[derive(Clone, Default)]
struct Oracle {
    units: BigInt,
    /// The sum of what is not finite.
    special: f64,
}

impl Oracle {
    fn of(values: impl IntoIterator<Item = f64>) -> Oracle {
        let mut oracle = Oracle::default();
        values.into_iter().for_each(|value| oracle.add(value));
        oracle
    }

    fn add(&mut self, value: f64) {
        if value.is_finite() {
            let (significand, exponent, sign) = num_traits::Float::integer_decode(value);
            self.units += (BigInt::from(significand) << (exponent + 1075) >> 1) * sign;
        } else {
            self.special += value;
        }
    }

    /// Rust's parser rounds a decimal of any length correctly.
    fn rounded<F: Real + std::str::FromStr<Err: std::fmt::Debug>>(&self) -> F {
        if self.special != 0.0 || self.units.is_zero() {
            return F::of(self.special);
        }
        // Bits far below the first only break ties, so one stands for them all.
        let size = self.units.abs();
        let dropped = size.bits().saturating_sub(100);
        let leading = (&size >> dropped).to_u128().unwrap() | u128::from(size.trailing_zeros().unwrap() < dropped);
        let exponent = dropped as i64 - 1074;
        let text = match exponent {
            0.. => (BigInt::from(leading) << exponent).to_string(),
            _ => format!("{}e{exponent}", leading * BigInt::from(5).pow(exponent.unsigned_abs() as u32)),
        };
        let size: F = text.parse().unwrap();
        if self.units.is_negative() { -size } else { size }
    }
}

fn sum_of(values: impl IntoIterator<Item = f64>) -> f64 {
    Oracle::of(values).rounded()
}

/// Values of either sign whose exponents lie up to `spread` from 0. The last third cancels the first.
fn cancelling(n: usize, spread: i64) -> Vec<f64> {
    let mut random = Random::new(spread as u64);
    let mut values = table(n, |_| (random.unit() - 0.5) * 2f64.powi(random.within(-spread..spread + 1) as i32));
    (0..n / 3).for_each(|i| values[n - 1 - i] = -values[i]);
    values
}

/// Ties, the ends of both types, and what is not finite.
fn hard_cases() -> Vec<Vec<f64>> {
    let half = f64::EPSILON / 2.0;
    let single_half = f64::from(f32::EPSILON) / 2.0;
    let single_max = f64::from(f32::MAX);
    vec![
        vec![],
        vec![1e100, 1.0, -1e100],
        vec![1e30, 1.0, -1e30],
        vec![1.0, half],
        vec![1.0, half, 1e-300],
        vec![1.0, half, 1e-30],
        vec![-1.0, -3.0 * half, 1e-30],
        vec![1.0, single_half, 1e-30],
        vec![1.0, 3.0 * single_half, -1e-44, 1e20, 1e-20, -1e20, -1e-20],
        vec![f64::MAX, f64::MAX, -f64::MAX],
        vec![f64::MAX, 2f64.powi(970)],
        vec![-f64::MAX, -2f64.powi(970), 5e-324],
        vec![single_max, single_max, -single_max],
        vec![single_max, 2f64.powi(103)],
        vec![5e-324, 1e308, 1e-200, 1.0, 1e100, -1e308, -1.0, -1e100, -1e-200, 5e-324],
        vec![1.4e-45, 1e38, 1e-15, 1.0, 1e19, -1e38, -1.0, -1e19, -1e-15, 1.4e-45],
        vec![-0.0, -0.0],
        vec![f64::INFINITY, -f64::MAX, -f64::MAX],
        vec![1.0, f64::NEG_INFINITY],
        vec![f64::INFINITY, 2.0, f64::NEG_INFINITY],
        vec![f64::NAN],
    ]
}

/// A reduction, both kinds of scan and a `Scatter`, on one list of values.
fn check_patterns<F>(q: &Queue, values: &[f64]) -> Result<()>
where
    F: Real + Element + std::str::FromStr<Err: std::fmt::Debug>,
    ExactSum: Reducer<F>,
{
    let n = values.len();
    let values = table(n, |i| F::of(values[i]));
    let x = upload(q, "x", &values)?;
    let total: F = Oracle::of(values.iter().map(|value| value.to_f64())).rounded();
    assert_bits(q.parallel_reduce("sum", 0..n, ExactSum, kernel!(|i| x[i]))?, total);

    let mut running = upload(q, "running", &values)?;
    q.inclusive_scan_in_place(ExactSum, &mut running)?;
    let mut oracle = Oracle::default();
    for (i, (value, found)) in values.iter().zip(running.to_vec()?).enumerate() {
        oracle.add(value.to_f64());
        if i < 20 || i % 97 == 0 || i + 1 == n {
            assert_bits((i, found), (i, oracle.rounded::<F>()));
        }
    }

    let mut bins = upload(q, "bins", &[F::ZERO, F::of(0.1), -F::ZERO])?;
    let mut sums = Scatter::new(&mut bins, ExactSum);
    q.parallel_for("scatter", 0..2 * n, kernel!(|i| sums.add(i % 2, x[i / 2])))?;
    oracle.add(F::of(0.1).to_f64());
    assert_bits(bins.to_vec()?, vec![total, oracle.rounded(), -F::ZERO]);
    Ok(())
}

#[test]
fn reductions_scans_and_scatters_round_once() {
    each_device(|q| {
        let n = affordable(q, 20_011, 1201);
        for values in hard_cases().into_iter().chain([3, 40, 120, 1020].map(|spread| cancelling(n, spread))) {
            case(format_args!("{:?}", &values[..values.len().min(10)]), || {
                check_patterns::<f64>(q, &values)?;
                check_patterns::<f32>(q, &values)
            });
        }
        Ok(())
    });
}

#[test]
fn teams_their_ranges_and_their_collectives_round_once() {
    let values = cancelling(48, 300);
    let prefix = |count: usize| sum_of(values[..count].iter().copied());
    each_device(|q| {
        let x = upload(q, "x", &values)?;
        for (size, lanes) in [(1, 4), (40, 2)] {
            let mut found = Array::<f64, 2>::zeros(q, "found", [2, 48])?;
            let kernel = kernel!(|team: Team| {
                let own = x[team.rank()];
                let before = team.scan(ExactSum, own);
                let total = team.all(0..48).scan(ExactSum, |i| x[i], |i, before| found[[0, i]] = before);
                if team.rank() + 1 == team.size() {
                    found[[1, 0]] = before;
                    found[[1, 1]] = total;
                    found[[1, 2]] = team.lanes(0..30).reduce(ExactSum, |i| x[i]);
                }
                own
            });
            let total = q.parallel_reduce("teams", Teams::new(1).size(size).lanes(lanes), ExactSum, kernel)?;
            assert_bits(total, prefix(size));
            assert_bits(found.slice((0, ..)).to_vec()?, table(48, prefix));
            assert_bits(found.slice((1, ..3)).to_vec()?, [size - 1, 48, 30].map(prefix).to_vec());
        }
        Ok(())
    });
}

#[test]
fn it_joins_arrays_and_stands_in_tuples_graphs_and_algorithms() {
    each_device(|q| {
        let values = cancelling(3000, 90);
        let x = upload(q, "x", &values)?;
        let singles = values.iter().map(|&value| f64::from(value as f32));
        let greatest = values.iter().copied().fold(0.0, f64::max);
        let expected = (3000, [Oracle::of(singles).rounded::<f32>(); 2], greatest);

        let mut total = Array::zeros(q, "total", [])?;
        let mut bins = Array::<(u32, f64), 2>::zeros(q, "bins", [2, 2])?;
        let mut graph = Graph::new(q);
        let parts = kernel!(|i: usize| (1u32, [x[i] as f32; 2], x[i]));
        graph.parallel_reduce_into("parts", 0..3000, (Sum, ExactSum, Max), &mut total, parts)?;
        let mut sums = Scatter::new(&mut bins, (Sum, ExactSum));
        graph.parallel_for("scatter", 0..3000, kernel!(|i| sums.add([1, i % 2], (1, x[i]))))?;
        for _ in 0..2 {
            bins.fill((0, 0.0))?;
            graph.run((&x, &mut total, &mut bins))?;
        }
        assert_bits(total.get()?, expected);
        let half = |first: usize| (1500, sum_of(values[first..].iter().copied().step_by(2)));
        assert_bits(bins.to_vec()?, vec![(0, 0.0), (0, 0.0), half(0), half(1)]);

        let keys = upload(q, "keys", &table(3000, |i| i / 2500))?;
        let (_, sums) = q.reduce_by_key("runs", ExactSum, &keys, &x)?;
        assert_bits(sums.to_vec()?, values.chunks(2500).map(|run| sum_of(run.iter().copied())).collect());
        Ok(())
    });
}

#[test]
fn a_total_stays_exact_from_launch_to_launch() {
    each_device(|q| {
        let lists: Vec<_> = hard_cases().into_iter().chain([cancelling(affordable(q, 100_000, 3000), 1020)]).collect();
        let mut totals = Array::<ExactTotal, 1>::zeros(q, "totals", [lists.len()])?;
        for (number, values) in lists.iter().enumerate() {
            let x = upload(q, "x", values)?;
            for part in [0..values.len() / 2, values.len() / 2..values.len()] {
                q.parallel_for("add", part, kernel!(|i| totals[number] += x[i]))?;
            }
        }
        let expected: Vec<_> = lists.into_iter().map(sum_of).collect();
        assert_bits(
            &Array::from_fn(q, "rounded", totals.shape(), kernel!(|at| totals[at].rounded()))?.to_vec()?,
            &expected,
        );
        assert_bits(totals.to_vec()?.iter().map(ExactTotal::rounded).collect::<Vec<_>>(), expected);
        Ok(())
    });
}

#[test]
fn a_total_of_too_many_terms_is_an_error_and_no_wrong_sum() {
    let mut total = ExactTotal::ZERO;
    total += 0.75;
    (0..36).for_each(|_| total = ExactSum.join(total, total));
    assert_eq!(total.rounded(), 0.75 * 2f64.powi(36));
    total += 1.0;
    assert!(panics(|| total.rounded()));
}
