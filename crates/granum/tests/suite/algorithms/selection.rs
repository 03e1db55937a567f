use super::{converted, each_input};
use crate::support::*;
use granum::{ErrorKind, prelude::*};

#[test]
fn elements_are_picked_parted_and_reversed_in_order() {
    each_input(|q, bits| {
        let (high, low): (Vec<u64>, Vec<u64>) = bits.iter().partition(|&&bits| bits >> 62 > 0);
        let (mut x, mut calls) = (upload(q, "x", bits)?, Array::<u32, 0>::zeros(q, "calls", [])?);
        let keep = kernel!(|bits: u64| {
            calls.atomic_add([], 1);
            bits >> 62 > 0
        });
        assert_holds(&q.copy_if("high", &x, keep)?, &high);
        assert_eq!(calls.get()? as usize, bits.len());

        let mut part = |divisor: u64| q.partition("part", &mut x, kernel!(|bits| bits / divisor > 0));
        assert!(bits.is_empty() || error_of(part(0)).kind() == ErrorKind::Fault);
        assert_eq!(part(1 << 62)?, high.len());
        let mut expected = [high, low].concat();
        assert_holds(&x, &expected);

        q.reverse(&mut x)?;
        expected.reverse();
        assert_holds(&x, &expected);
        Ok(())
    });
}

#[test]
fn unique_leaves_what_dedup_does() {
    each_input(|q, bits| {
        let mut expected = converted(bits, |bits| [0.0, -0.0, f64::NAN, 1.5][(bits >> 62) as usize]);
        let unique = q.unique("unique", &upload(q, "x", &expected)?)?;
        expected.dedup();
        assert!(unique.to_vec()?.into_iter().map(f64::to_bits).eq(expected.into_iter().map(f64::to_bits)));
        Ok(())
    });
}

#[test]
fn the_first_match_is_found_and_all_are_counted() {
    each_input(|q, bits| {
        let x = upload(q, "x", bits)?;
        for least in [0, u64::MAX << 56, u64::MAX] {
            let first = q.find("find", -5..bits.len() as i32 - 5, kernel!(|i| x[(i + 5) as usize] >= least))?;
            assert_eq!(first, bits.iter().position(|&bits| bits >= least).map(|at| at as i32 - 5));
            let count = q.count("count", x.indices(), kernel!(|at| x[at] >= least))?;
            assert_eq!(count, bits.iter().filter(|&&bits| bits >= least).count());
        }
        Ok(())
    });
}
