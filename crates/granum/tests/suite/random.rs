//! `Rng`. Its unit tests have the published vectors.

use crate::support::*;
use granum::{ErrorKind, prelude::*};

type Draws = (u32, f32, u64, f64, i8, u32, i64);

#[granum::device]
fn draws(rng: &mut Rng) -> Draws {
    let wide = rng.range(i64::MIN..1 << 61);
    (rng.next_u32(), rng.uniform(), rng.next_u64(), rng.uniform(), rng.range(-128..127), rng.range(5..3 << 30), wide)
}

#[test]
fn every_device_draws_what_the_host_does_and_a_stored_generator_goes_on() {
    let mut on_host = table(300, |i| Rng::new(u64::MAX - 1, [i as u64 % 7, (i as u64) << 40]));
    let rounds = [(); 2].map(|()| on_host.iter_mut().map(draws).collect::<Vec<_>>());
    each_device(|q| {
        let start = kernel!(|[i]: [usize; 1]| Rng::new(u64::MAX - 1, [i as u64 % 7, (i as u64) << 40]));
        let mut generators = Array::from_fn(q, "generators", [300], start)?;
        for expected in &rounds {
            assert_holds(&Array::from_fn(q, "draws", [300], kernel!(|[i]| draws(&mut generators[i])))?, expected);
        }
        Ok(())
    });
}

/// Each mean must be within five standard errors.
#[test]
fn the_distributions_have_their_moments() {
    each_device(|q| {
        let count = affordable(q, 100_000, 2000) as u64;
        let moments = |end: u64| {
            let kernel = kernel!(|i: u64| {
                let mut rng = Rng::new(3, [i, 0]);
                let (u, v, x, y) =
                    (rng.uniform::<f64>(), rng.uniform::<f32>(), rng.normal::<f64>(), rng.normal::<f32>());
                assert!((0.0..1.0).contains(&u) && (0.0..1.0).contains(&v));
                // Multiplying without rejection would give every third number twice, and a remainder the first third.
                let thirds =
                    [rng.range(0..3u32 << 30).is_multiple_of(3), rng.range(0..end) < 1 << 62].map(|b| b as u8 as f64);
                let next = Rng::new(3, [i + 1, 0]).uniform::<f64>();
                [u, v as f64, u * next, x, x * x, x.powi(4), (y * y) as f64, thirds[0], thirds[1]]
            });
            q.parallel_reduce("moments", 0..count, Sum, kernel)
        };
        let third = (1.0 / 3.0, 2.0 / 9.0);
        let (half, product) = ((0.5, 1.0 / 12.0), (0.25, 13.0 / 144.0));
        let expected = [half, half, product, (0.0, 1.0), (1.0, 2.0), (3.0, 96.0), (1.0, 2.0), third, third];
        for (number, (sum, (mean, variance))) in moments(3 << 62)?.into_iter().zip(expected).enumerate() {
            let error = (sum / count as f64 - mean) / (variance / count as f64).sqrt();
            assert!(error.abs() < 5.0, "moment {number} is {error} standard errors off");
        }
        let error = error_of(moments(0));
        assert!(error.kind() == ErrorKind::Fault && error.to_string().contains("cannot draw from 0..0"), "{error}");
        Ok(())
    });
}

/// The frequency of each count is compared with its chance, on both sides of the change of method.
#[test]
fn poisson_counts_have_their_chances() {
    each_device(|q| {
        let count = affordable(q, 100_000, 1500) as u64;
        let draw = |mean: f64| {
            Array::from_fn(q, "counts", [count as usize], kernel!(|[i]| Rng::new(5, [0, i as u64]).poisson(mean)))
        };
        for mean in [0.0, 0.3, 9.99, 10.0, 47.5] {
            let counts = draw(mean)?.to_vec()?;
            let mut chance = f64::exp(-mean);
            for k in 0..120 {
                let expected = chance * count as f64;
                let found = counts.iter().filter(|&&drawn| drawn == k).count() as f64;
                assert!(
                    (found - expected).abs() <= 5.0 * expected.sqrt() + 2.0,
                    "{found} of {k} for {mean}, not {expected}"
                );
                chance *= mean / (k + 1) as f64;
            }
        }
        let squares: f64 = draw(1e10)?.to_vec()?.iter().map(|&drawn| (drawn as f64 - 1e10).powi(2) / 1e10).sum();
        assert!((squares / count as f64 - 1.0).abs() < 5.0 * (2.0 / count as f64).sqrt());
        assert!(error_of(draw(-1.0).and_then(|counts| counts.to_vec())).to_string().contains("mean -1"));
        Ok(())
    });
}

#[test]
fn floats_stay_in_their_range_and_waiting_times_have_their_moments() {
    const SOURCE: Source = Source { file: file!(), text: include_str!("random.rs") };
    each_device(|q| {
        let count = affordable(q, 50_000, 1000);
        let draw = |start: f32, end: f32| {
            let kernel = kernel!(|[i]: [usize; 1]| Rng::new(2, [0, i as u64]).range(start..end)); // site: range
            Array::from_fn(q, "draw", [count], kernel)?.to_vec()
        };
        for (start, end) in [(-1.0, 3.0), (f32::MIN, f32::MAX), (1.0, 1f32.next_up()), (0.0, f32::from_bits(2))] {
            let numbers = draw(start, end)?;
            assert_eq!(numbers, table(count, |i| Rng::new(2, [0, i as u64]).range(start..end)));
            assert!(numbers.iter().all(|number| (start..end).contains(number)));
        }
        let few = draw(1e8, 1e8 + 32.0)?;
        for value in [0.0, 8.0, 16.0, 24.0].map(|offset| 1e8 + offset) {
            let found = few.iter().filter(|&&number| number == value).count() as f64;
            assert!(
                (found - count as f64 / 4.0).abs() < 5.0 * (count as f64 * 3.0 / 16.0).sqrt(),
                "{found} of {value}"
            );
        }
        let low = draw(-1.0, 3.0)?.iter().filter(|&&number| number < 0.0).count() as f64;
        assert!((low - count as f64 / 4.0).abs() < 5.0 * (count as f64 * 3.0 / 16.0).sqrt());
        SOURCE.assert_fault(&error_of(draw(0.0, f32::INFINITY)), "draw", "range", "use finite ends");
        SOURCE.assert_fault(&error_of(draw(f32::NAN, 1.0)), "draw", "range", "NaN..1");

        let powers = kernel!(|i: usize| {
            let time = Rng::new(2, [1, i as u64]).exponential::<f64>();
            [time, time * time]
        });
        let [first, second] = q.parallel_reduce("times", 0..count, Sum, powers)?.map(|sum| sum / count as f64);
        let error = (count as f64).sqrt().recip();
        assert!((first - 1.0).abs() < 5.0 * error && (second - 2.0).abs() < 5.0 * 20f64.sqrt() * error);
        Ok(())
    });
}
