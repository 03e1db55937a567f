//! `parallel_scan`.

use crate::support::*;
use granum::prelude::*;

#[test]
fn a_scan_keeps_its_operands_in_order_at_every_length() {
    each_device(|q| {
        let edges = (0..=affordable(q, 17, 12)).flat_map(|power| [(1 << power) - 1, 1 << power, (1 << power) + 1]);
        for n in edges.chain([long_scan(q)]) {
            case(format_args!("{n} values"), || {
                let maps = affine_maps(n);
                let x = upload(q, "x", &maps)?;
                let mut before = Array::<(u32, u32), 1>::zeros(q, "before", [n])?;
                let total =
                    q.parallel_scan("maps", 0..n, Compose, kernel!(|i| x[i]), kernel!(|i, map| before[i] = map))?;
                let (prefixes, expected) = compose_in_order(&maps);
                assert_holds(&before, &prefixes);
                assert_eq!(total, expected);
                Ok(())
            });
        }
        Ok(())
    });
}

#[test]
fn the_second_kernel_runs_once_for_each_index_of_a_signed_range() {
    each_device(|q| {
        for (start, end) in [(-3000i16, 2000), (5, 6), (9, 9), (9, -9), (i16::MAX - 40, i16::MAX)] {
            let mut seen = Array::<[i64; 2], 1>::zeros(q, "seen", [(start..end).len()])?;
            let total = q.parallel_scan(
                "signed",
                start..end,
                Sum,
                kernel!(|i| i as i64),
                kernel!(|i, before| {
                    seen.atomic_add((i - start) as usize, [1, before]);
                }),
            )?;
            let sum_to = |end: i16| (start as i64..end as i64).sum::<i64>();
            assert_holds(&seen, &Vec::from_iter((start..end).map(|i| [1, sum_to(i)])));
            assert_eq!(total, sum_to(end));
        }
        Ok(())
    });
}

#[test]
fn a_scan_compacts_a_selection() {
    each_device(|q| {
        let mut random = Random::new(8);
        let data = table(affordable(q, 50_000, 3000), |_| random.unit() as f32);
        let x = upload(q, "x", &data)?;
        let mut kept = Array::<f32, 1>::zeros(q, "kept", [data.len()])?;
        let count = q.parallel_scan(
            "compact",
            0..x.len(),
            Sum,
            kernel!(|i| usize::from(x[i] < 0.3)),
            kernel!(|i, place| {
                if x[i] < 0.3 {
                    kept[place] = x[i];
                }
            }),
        )?;
        assert_holds(&kept.slice(..count), &Vec::from_iter(data.into_iter().filter(|&value| value < 0.3)));
        assert_filled(&kept.slice(count..), 0.0);
        Ok(())
    });
}

#[test]
fn tuples_of_reducers_scan_from_their_identities() {
    each_device(|q| {
        let mut random = Random::new(9);
        let data = table(2500, |i| random.within(-9000..-8000) as i32 + 3 * i as i32);
        let x = upload(q, "x", &data)?;
        let mut before = Array::<(i32, [u8; 2], (i32, usize)), 1>::zeros(q, "before", [2500])?;
        let total = q.parallel_scan(
            "running",
            0..2500,
            (Max, Sum, MinLoc),
            kernel!(|i| (x[i], [1u8, x[i] as u8], (x[i] / 100, i))),
            kernel!(|i, running| before[i] = running),
        )?;
        let mut running = (i32::MIN, [0u8; 2], (i32::MAX, usize::MAX));
        let expected = table(2500, |i| {
            let (most, [count, sum], least) = running;
            let sums = [count.wrapping_add(1), sum.wrapping_add(data[i] as u8)];
            std::mem::replace(&mut running, (most.max(data[i]), sums, least.min((data[i] / 100, i))))
        });
        assert_holds(&before, &expected);
        assert_eq!(total, running);
        Ok(())
    });
}

#[test]
fn long_scans_of_narrow_and_wide_values_start_anywhere_and_repeat() {
    each_device(|q| {
        let (n, mut random) = (long_scan(q), Random::new(10));
        let data = table(n, |_| random.bits() as i64 >> 30);
        let (x, mut sum) = (upload(q, "x", &data)?, 0);
        let sums = table(n, |i| sum_before(&mut sum, data[i]));
        let mut before = Array::<(i64, u8), 1>::zeros(q, "before", [n])?;
        for _ in 0..2 {
            let value = kernel!(|i: isize| (x[(i + 7) as usize], 1u8));
            let keep = kernel!(|i: isize, sums| before[(i + 7) as usize] = sums);
            assert_eq!(q.parallel_scan("mixed", -7..n as isize - 7, (Sum, BitOr), value, keep)?, (sum, 1));
            assert_holds(&before, &table(n, |i| (sums[i], u8::from(i > 0))));
            before.fill((0, 0))?;
        }
        let mut in_place = x;
        q.scan_in_place(Sum, &mut in_place)?;
        assert_holds(&in_place, &sums);
        Ok(())
    });
}

fn sum_before(sum: &mut i64, value: i64) -> i64 {
    std::mem::replace(sum, *sum + value)
}
