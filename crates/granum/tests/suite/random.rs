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
