use crate::support::*;
use granum::prelude::*;
use num_complex::{Complex, Complex32, Complex64};

/// Every pair of some special and some ordinary parts.
fn samples() -> Vec<Complex64> {
    let parts = [0.0, -0.0, 1.0, -0.3, 2.7e3, 1e-200, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    parts.into_iter().flat_map(|re| parts.map(|im| Complex::new(re, im))).collect()
}

#[test]
fn arithmetic_has_the_bits_of_num_complex() {
    let mut random = Random::new(31);
    let mut any = || Complex::new(random.below(9999) as f64 / 7.0 - 700.0, random.below(9999) as f64 / 13.0 - 400.0);
    let special = samples().into_iter().zip(samples().into_iter().cycle().skip(20).step_by(7));
    let pairs: Vec<_> = special.chain(table(100, |_| (any(), any()))).collect();
    agree!(pairs.clone(), |(a, b)| {
        let (t, mut c) = (b.re, [a; 8]);
        c[0] += b;
        c[1] -= b;
        c[2] *= b;
        c[3] /= b;
        c[4] += t;
        c[5] -= t;
        c[6] *= t;
        c[7] /= t;
        let mixed = [a + t, a - t, a * t, a / t, t + a, t - a, t * a, t / a];
        let methods =
            [a.conj(), a.inv(), a.scale(t), a.unscale(t), Complex64::new(a.norm_sqr(), a.l1_norm()), Complex::i()];
        let single = Complex32 { re: a.re as f32, im: a.im as f32 } * Complex::I / 3.0;
        ([a + b, a - b, a * b, a / b, -a], c, mixed, methods, single, [a == b, a != a + 1.0, a.is_nan(), a.is_finite()])
    });
}

#[test]
fn functions_agree_with_num_complex_at_the_edges_too() {
    let inputs = samples();
    let is_close = |a: f64, b: f64, scale: f64| same_bits(&a, &b) || (a != b && (a - b).abs() <= 1e-12 * scale);
    each_device(|q| {
        let z = upload(q, "z", &inputs)?;
        let kernel = kernel!(|[i]: [usize; 1]| {
            let (z, (radius, angle)) = (z[i], z[i].to_polar());
            [
                z.exp(),
                z.ln(),
                z.sqrt(),
                Complex::cis(z.re),
                Complex::from_polar(z.re, z.im),
                Complex::new(radius, angle),
            ]
        });
        for (z, found) in inputs.iter().zip(Array::from_fn(q, "found", [z.len()], kernel)?.to_vec()?) {
            let polar = [Complex::cis(z.re), Complex::from_polar(z.re, z.im), Complex::new(z.norm(), z.arg())];
            for (a, b) in found.into_iter().zip([[z.exp(), z.ln(), z.sqrt()], polar].concat()) {
                assert!(
                    is_close(a.re, b.re, b.re.abs()) && is_close(a.im, b.im, b.im.abs()),
                    "{a:?} is not {b:?}, for {z:?}"
                );
            }
        }
        Ok(())
    });
}

#[test]
fn complex_elements_are_updated_and_reduced() {
    each_device(|q| {
        let mut z = Array::from_fn(q, "z", [8], kernel!(|[i]| Complex::new(1.0, i as f64)))?;
        let (mut total, turn) = (Array::<Complex64, 0>::zeros(q, "total", [])?, Complex64::I);
        let kernel = kernel!(|i: usize| {
            z[i] *= turn;
            z[i].re += 1.0;
            total.atomic_add([], z[i]);
            (z[i], z[i].conj())
        });
        let found = q.parallel_reduce("turn", 0..8, (Sum, Product), kernel)?;
        let expected = table(8, |i| Complex::new(1.0 - i as f64, 1.0));
        assert_holds(&z, &expected);
        assert_eq!(found, (expected.iter().sum(), expected.iter().map(Complex::conj).product()));
        assert_eq!(total.get()?, found.0);
        Ok(())
    });
}
