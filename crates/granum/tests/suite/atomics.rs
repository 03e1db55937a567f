//! Atomic operations at every width.

use crate::support::*;
use granum::prelude::*;

macro_rules! integers {
    ($($name:ident: $t:tt),*) => {$(
        /// The contended cells are adjacent, so narrow ones share a word.
        #[test]
        fn $name() {
            each_device(|q| {
                let mut random = Random::new(13);
                let n = affordable(q, 3001, 151);
                let data = table(n, |_| random.bits() as $t);
                let x = upload(q, "x", &data)?;
                let mut shared = upload(q, "shared", &[1, 2, $t::MAX, $t::MIN, !0, 0, 7, 5, 0, 42])?;
                let mut own = Array::<$t, 1>::full(q, "own", [n], 7)?;
                let mut olds = Array::<([$t; 11], [bool; 2]), 1>::zeros(q, "olds", [n])?;
                let mut swapped = Array::<$t, 1>::zeros(q, "swapped", [n])?;
                q.parallel_for("atomics", 0..n, kernel!(|i| {
                    shared.atomic_add(0, x[i]);
                    shared.atomic_sub(1, x[i]);
                    shared.atomic_min(2, x[i]);
                    shared.atomic_max(3, x[i]);
                    shared.atomic_and(4, x[i] | 0x11);
                    shared.atomic_or(5, x[i] & !0x11);
                    shared.atomic_xor(6, x[i]);
                    swapped[i] = shared.atomic_swap(7, x[i]);
                    let mut seen = 0;
                    while let Err(now) = shared.atomic_compare_exchange(8, seen, seen.wrapping_add(3)) {
                        seen = now;
                    }

                    let (missed, hit) = (own.atomic_compare_exchange(i, 6, 1), own.atomic_compare_exchange(i, 7, 8));
                    let values = [
                        match missed {
                            Ok(_) => 0,
                            Err(old) => old,
                        },
                        hit.ok().unwrap_or(0),
                        own.atomic_min(i, 3),
                        own.atomic_min(i, 9),
                        own.atomic_max(i, 12),
                        own.atomic_add(i, 2),
                        own.atomic_and(i, 7),
                        own.atomic_or(i, 3),
                        own.atomic_xor(i, 2),
                        own.atomic_sub(i, 6),
                        own.atomic_swap(i, 20),
                    ];
                    olds[i] = (values, [missed.is_err(), hit.is_ok()]);
                }))?;
                assert_filled(&olds, ([7, 7, 8, 3, 3, 12, 14, 6, 7, 5, !0], [true; 2]));
                assert_filled(&own, 20);

                let (each, last) = (|| data.iter().copied(), shared.host()?[7]);
                let expected = [
                    each().fold(1, $t::wrapping_add),
                    each().fold(2, $t::wrapping_sub),
                    each().min().unwrap(),
                    each().max().unwrap(),
                    each().fold(!0, |all, value| all & (value | 0x11)),
                    each().fold(0, |any, value| any | (value & !0x11)),
                    each().fold(7, |parity, value| parity ^ value),
                    last,
                    (3 * n) as $t,
                    42,
                ];
                assert_holds(&shared, &expected);
                let (mut taken, mut given) = ([swapped.to_vec()?, vec![last]].concat(), [&data[..], &[5]].concat());
                taken.sort_unstable();
                given.sort_unstable();
                assert!(taken == given, "swaps lost or repeated a value");
                Ok(())
            });
        }
    )*};
}

integers!(
    i8_atomics_lose_no_update_and_return_the_old_value: i8,
    u8_atomics_lose_no_update_and_return_the_old_value: u8,
    i16_atomics_lose_no_update_and_return_the_old_value: i16,
    u16_atomics_lose_no_update_and_return_the_old_value: u16,
    i32_atomics_lose_no_update_and_return_the_old_value: i32,
    u32_atomics_lose_no_update_and_return_the_old_value: u32,
    i64_atomics_lose_no_update_and_return_the_old_value: i64,
    usize_atomics_lose_no_update_and_return_the_old_value: usize
);

macro_rules! floats {
    ($($name:ident: $t:tt),*) => {$(
        /// All sums are exact, so their order does not matter.
        #[test]
        fn $name() {
            each_device(|q| {
                let n = affordable(q, 3000, 150);
                let mut shared = upload::<$t>(q, "shared", &[0.25, 0.0, 0.0, -1e9, 0.0])?;
                let mut own = Array::<$t, 1>::full(q, "own", [n], 7.0)?;
                let mut olds = Array::<[$t; 6], 1>::zeros(q, "olds", [n])?;
                q.parallel_for("atomics", 0..n, kernel!(|i| {
                    shared.atomic_add(0, 0.5);
                    shared.atomic_sub(1, 2.0);
                    shared.atomic_min(2, 10.0 - i as $t);
                    shared.atomic_max(3, -1.5 - i as $t);
                    let mut seen = 0.0;
                    while let Err(now) = shared.atomic_compare_exchange(4, seen, seen + 1.0) {
                        seen = now;
                    }
                    olds[i] = [
                        own.atomic_min(i, -3.0),
                        own.atomic_min(i, $t::NAN),
                        own.atomic_max(i, -2.0),
                        own.atomic_add(i, 0.5),
                        own.atomic_sub(i, 1.0),
                        own.atomic_swap(i, 9.0),
                    ];
                }))?;
                let count = n as $t;
                assert_holds(&shared, &[0.25 + count / 2.0, -2.0 * count, 11.0 - count, -1.5, count]);
                assert_filled(&olds, [7.0, -3.0, -3.0, -2.0, -1.5, -2.5]);
                assert_filled(&own, 9.0);
                Ok(())
            });
        }
    )*};
}

floats!(
    f32_atomics_lose_no_update_and_return_the_old_value: f32,
    f64_atomics_lose_no_update_and_return_the_old_value: f64
);

/// A GPU's own addition of `f32` would flush these to zero.
#[test]
fn float_atomics_keep_subnormals() {
    each_device(|q| {
        let (least, normal) = (f32::from_bits(1), f32::MIN_POSITIVE);
        let mut sums = upload(q, "sums", &[0.0, 1.5 * normal, least])?;
        let kernel = kernel!(|i: usize| {
            sums.atomic_add(0, least);
            sums.atomic_sub(1, if i == 0 { normal } else { 0.0 });
            sums.atomic_add(2, 0.0);
        });
        q.parallel_for("tiny", 0..100, kernel)?;
        assert_holds(&sums, &[f32::from_bits(100), 0.5 * normal, least]);
        Ok(())
    });
}

#[test]
fn a_counter_hands_out_each_ticket_once() {
    each_device(|q| {
        let n = affordable(q, 200_000, 2000);
        let mut counter = Array::<u64, 0>::zeros(q, "counter", [])?;
        let mut taken = Array::<u8, 1>::zeros(q, "taken", [n])?;
        q.parallel_for("tickets", 0..n, kernel!(|_| taken[counter.atomic_add([], 1) as usize] += 1))?;
        assert_eq!(counter.get()?, n as u64);
        assert_filled(&taken, 1);
        Ok(())
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Tally {
    hits: u16,
    force: [f32; 3],
    energy: f64,
}

#[test]
fn structs_and_arrays_add_component_by_component() {
    each_device(|q| {
        let mut tallies = Array::<Tally, 2>::zeros(q, "tallies", [2, 3])?;
        q.parallel_for(
            "tally",
            0..1200,
            kernel!(|i| {
                tallies.atomic_add([i % 2, i % 3], Tally { hits: 1, force: [1.0, -0.5, 0.0], energy: (i % 6) as f64 });
            }),
        )?;
        let tally = |class: f64| Tally { hits: 200, force: [200.0, -100.0, 0.0], energy: 200.0 * class };
        assert_holds(&tallies, &[0.0, 4.0, 2.0, 3.0, 1.0, 5.0].map(tally));
        Ok(())
    });
}
