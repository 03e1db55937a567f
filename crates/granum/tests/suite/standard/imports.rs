//! Names whose meaning the source file shows: variants, capitals in patterns, renamed traits and local functions.
#![allow(non_snake_case)]

use self::Health::*;
use crate::support::{agree, assert_holds, each_device};
use granum::prelude::*;
use std::iter::Sum as Total;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Health {
    S,
    E { K: u8 },
    I(u8),
}

const LIMIT: u8 = 3;

#[test]
fn bare_variants_and_capitals_in_patterns() {
    agree!([S, E { K: 0 }, E { K: 2 }, I(0), I(1), I(3)], |health| {
        let next = match health {
            S => E { K: 1 },
            E { K } if K > 0 => E { K: K - 1 },
            E { .. } => I(LIMIT),
            I(LIMIT) => I(9),
            I(T) => T.checked_sub(1).map_or(S, I),
        };
        (next, if let I(Days) = next { Days } else { 0 })
    });
}

#[test]
fn a_body_declares_and_imports_functions() {
    agree!(0..4u32, |n| {
        use std::array::from_fn;
        fn double_factorial(n: u32) -> u32 {
            (1..=n).rev().step_by(2).product()
        }
        let values: [u32; 3] = from_fn(|k| n + k as u32);
        values.map(double_factorial)
    });
}

#[derive(Clone, Copy, DeviceType)]
struct Length(f64);

#[granum::device]
impl Total for Length {
    fn sum<L: Iterator<Item = Length>>(lengths: L) -> Length {
        Length(lengths.map(|length| length.0).sum())
    }
}

#[granum::device]
fn parabola(width: f64) -> impl Fn(f64) -> f64 {
    move |x| -x * x / width
}

#[test]
fn a_renamed_trait_and_a_returned_closure() {
    each_device(|q| {
        let kernel =
            kernel!(|[i]: [usize; 1]| (0..=i).map(|k| k as f64).map(parabola(2.0)).map(Length).sum::<Length>().0);
        assert_holds(&Array::from_fn(q, "totals", [3], kernel)?, &[0.0, -0.5, -2.5]);
        Ok(())
    });
}
