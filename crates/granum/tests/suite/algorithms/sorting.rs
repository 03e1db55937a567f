use super::{converted, each_input};
use crate::support::*;
use granum::{ErrorKind, prelude::*};
use std::cmp::Ordering;

fn nan_last(a: &f32, b: &f32) -> Ordering {
    if a.is_nan() || b.is_nan() { a.is_nan().cmp(&b.is_nan()) } else { a.total_cmp(b) }
}

#[test]
fn unsigned_numbers_are_sorted() {
    each_input(|q, bits| {
        let mut expected = converted(bits, |bits| (bits >> 32) as u32);
        let mut keys = upload(q, "keys", &expected)?;
        q.sort(&mut keys)?;
        expected.sort();
        assert_holds(&keys, &expected);
        Ok(())
    });
}

#[test]
fn keys_in_a_range_are_sorted_stably_and_one_outside_is_a_fault() {
    each_device(|q| {
        let mut random = Random::new(1);
        // No pass, one, two, three, and all.
        for range in [7..8i32, 0..256, 200..300, -70_000..-3, -1..1] {
            let mut expected = table(300, |at| (range.start + random.below(range.len()) as i32, at as u32));
            let mut keys = upload(q, "keys", &table(300, |at| expected[at].0))?;
            let mut values = upload(q, "values", &table(300, |at| at as u32))?;
            q.sort_by_key_in(&mut keys, &mut values, range)?;
            expected.sort();
            assert_holds(&keys, &table(300, |at| expected[at].0));
            assert_holds(&values, &table(300, |at| expected[at].1));
        }
        let mut keys = upload(q, "keys", &[300, 2, 41])?;
        let mut values = upload(q, "values", &[0u32, 1, 2])?;
        let mut graph = granum::Graph::new(q);
        graph.sort_by_key_in(&mut keys, &mut values, 0..301)?;
        graph.run((&mut keys, &mut values))?;
        assert_holds(&values, &[1, 2, 0]);
        let error = error_of(q.sort_by_key_in(&mut keys, &mut values, 0..300).and_then(|()| q.fence()));
        assert_eq!(error.kind(), ErrorKind::Fault);
        assert!(error.to_string().contains("key 2 is 300, which is outside 0..300"), "{error}");
        Ok(())
    });
}

/// A GPU has larger tiles for so many.
#[test]
fn millions_of_numbers_are_sorted() {
    each_device(|q| {
        // An odd factor permutes the numbers below a power of two.
        let n = lasting(q, 1 << 23, 1 << 9);
        let mut keys = upload(q, "keys", &table(n + 5, |i| (i * 2_654_435_761 % n * 511) as u32))?;
        keys.slice_mut(n..).fill(u32::MAX)?;
        q.sort(&mut keys)?;
        assert_holds(&keys, &table(n + 5, |i| if i < n { 511 * i as u32 } else { u32::MAX }));
        Ok(())
    });
}

/// One byte takes an odd number of passes.
#[test]
fn a_column_of_bytes_is_sorted_and_the_rest_stays() {
    each_input(|q, bits| {
        let mut expected = converted(bits, |bits| (bits >> 56) as i8);
        let mut pairs = Array::full(q, "pairs", row_major([bits.len(), 2]), 7)?;
        pairs.slice_mut((.., 1)).copy_from_slice(&expected)?;
        q.sort(&mut pairs.slice_mut((.., 1)))?;
        expected.sort();
        assert_holds(&pairs, &expected.into_iter().flat_map(|key| [7, key]).collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn floats_are_sorted_with_every_nan_last_and_found_again() {
    each_input(|q, bits| {
        let mut expected = converted(bits, |bits| f32::from_bits((bits >> 32) as u32));
        let wanted: Vec<_> = expected.iter().take(200).flat_map(|&key| [key, key * 0.75]).chain([0.5]).collect();
        let (mut keys, asked) = (upload(q, "keys", &expected)?, upload(q, "asked", &wanted)?);
        q.sort(&mut keys)?;
        expected.sort_by(nan_last);
        assert!(keys.to_vec()?.iter().map(|key| key.to_bits()).eq(expected.iter().map(|key| key.to_bits())));

        let search = kernel!(|[i]: [usize; 1]| match keys.binary_search(asked[i]) {
            Ok(at) => (true, at),
            Err(at) => (false, at),
        });
        let answer = |wanted: &f32| {
            let is_there = expected.binary_search_by(|key| nan_last(key, wanted)).is_ok();
            (is_there, expected.partition_point(|key| nan_last(key, wanted).is_lt()))
        };
        assert_holds(
            &Array::from_fn(q, "found", [asked.len()], search)?,
            &wanted.iter().map(answer).collect::<Vec<_>>(),
        );
        Ok(())
    });
}

#[test]
fn values_follow_their_keys_and_equal_keys_keep_their_order() {
    each_input(|q, bits| {
        let mut expected = table(bits.len(), |at| (bits[at] as i64, (at as u32, bits[at] as u32)));
        let (keys, values): (Vec<_>, Vec<_>) = expected.iter().copied().unzip();
        let (mut keys, mut values) = (upload(q, "keys", &keys)?, upload(q, "values", &values)?);
        q.sort_by_key(&mut keys, &mut values)?;
        expected.sort_by_key(|pair| pair.0);
        assert!(keys.to_vec()?.into_iter().zip(values.to_vec()?).eq(expected));
        Ok(())
    });
}

#[test]
fn a_sort_by_comparisons_is_stable_and_a_fault_in_it_moves_nothing() {
    each_input(|q, bits| {
        let mut expected = table(bits.len(), |at| ((bits[at] >> 54) as u16, at as u32));
        let mut pairs = upload(q, "pairs", &expected)?;
        // Elements from the two halves meet only in the last pass.
        let mut sort = |fatal_distance: u32| {
            let is_greater = kernel!(|a: (u16, u32), b: (u16, u32)| {
                assert!(a.1 ^ b.1 < fatal_distance);
                a.0 > b.0
            });
            q.sort_by("descending", &mut pairs, is_greater).and_then(|()| q.fence()).map_err(|e| e.kind())
        };
        if bits.len() > 1 {
            assert_eq!(sort(bits.len().next_power_of_two() as u32 / 2), Err(ErrorKind::Fault));
        }
        assert_eq!(sort(u32::MAX), Ok(()));
        expected.sort_by_key(|pair| std::cmp::Reverse(pair.0));
        assert_holds(&pairs, &expected);
        Ok(())
    });
}

/// The sign of the NaN that `0 / 0` gives differs between devices.
#[test]
fn a_computed_nan_goes_last_in_every_sort() {
    each_device(|q| {
        let fractions = upload(q, "fractions", &[(0.0, 0.0), (6.0, 2.0), (0.0, 0.0), (-2.0, 1.0f64)])?;
        let quotient = kernel!(|[_, i]: [usize; 2]| fractions[i].0 / fractions[i].1 * if i == 0 { -1.0 } else { 1.0 });
        let mut rows = Array::from_fn(q, "rows", [4, 4], quotient)?;
        let mut order = upload(q, "order", &[0u8, 1, 2, 3])?;
        q.sort_by_key(&mut rows.slice_mut((0, ..)), &mut order)?;
        q.sort_by("descending", &mut rows.slice_mut((1, ..)), kernel!(|a, b| a > b))?;
        let by_team = kernel!(|team: Team| {
            team.sort(&mut rows.slice_mut((2, ..)));
            team.sort_by(&mut rows.slice_mut((3, ..)), |a, b| a > b);
        });
        q.parallel_for("by a team", Teams::new(1).size(3), by_team)?;
        let both_ways = [-2.0, 3.0, f64::NAN, f64::NAN, 3.0, -2.0, f64::NAN, f64::NAN];
        assert_bits(rows.to_vec()?, both_ways.repeat(2));
        assert_holds(&order, &[3, 1, 0, 2]);
        Ok(())
    });
}

#[test]
fn a_sort_by_comparisons_finds_few_numbers_among_many_nans() {
    let sparse = table(410, |at| if at % 41 == 7 { -(at as f32) } else { f32::NAN });
    each_device(|q| {
        for values in [&sparse[..], &[f32::NAN, 1.0], &[1.0, 1.0, f32::NAN, 1.0], &[f32::NAN; 3]] {
            let mut x = upload(q, "x", values)?;
            q.sort_by("sparse", &mut x, kernel!(|a, b| a < b))?;
            let mut expected = values.to_vec();
            expected.sort_by(nan_last);
            assert_bits(x.to_vec()?, expected);
        }
        Ok(())
    });
}

#[test]
fn a_sort_by_comparisons_puts_indices_whose_key_is_nan_last() {
    each_input(|q, bits| {
        let bits = &bits[..bits.len().min(affordable(q, 20_000, 600))];
        let keys = converted(bits, |bits| f32::from_bits((bits >> 32) as u32));
        let key = upload(q, "key", &keys)?;
        let mut expected = table(keys.len(), |at| at);
        let mut order = upload(q, "order", &expected)?;
        // The root of a negative key is NaN too.
        q.sort_by("by roots", &mut order, kernel!(|a, b| key[a].sqrt() < key[b].sqrt()))?;
        let root = |at: usize| keys[at].sqrt() + 0.0;
        if expected.iter().any(|&at| root(at) > 0.0) {
            expected.sort_by(|&a, &b| nan_last(&root(a), &root(b)));
        }
        assert_holds(&order, &expected);
        Ok(())
    });
}

#[test]
fn a_comparison_that_contradicts_itself_loses_no_element() {
    each_device(|q| {
        for n in [7, 50, affordable(q, 20_000, 300)] {
            let all = table(n, |at| at as u32);
            let mut values = upload(q, "values", &all)?;
            let is_less = kernel!(|a: u32, b: u32| (a ^ b << 9).wrapping_mul(2_654_435_761) >> 31 == 1);
            match q.sort_by("at random", &mut values, is_less).and_then(|()| q.fence()) {
                Ok(()) => {
                    q.sort(&mut values)?;
                }
                Err(error) => assert!(error.to_string().contains("contradicts itself"), "{error}"),
            }
            assert_holds(&values, &all);
        }
        Ok(())
    });
}

#[test]
fn bins_hold_their_indices_in_order() {
    each_input(|q, bits| {
        let keys = upload(q, "keys", bits)?;
        let bin =
            |count: usize, modulus: u64| q.bin("cells", bits.len(), count, kernel!(|i| (keys[i] % modulus) as usize));
        for count in [1, 256, 257] {
            let (bins, key) = (bin(count, count as u64)?, |at: u32| bits[at as usize] as usize % count);
            let mut order = table(bits.len(), |at| at as u32);
            order.sort_by_key(|&at| key(at));
            assert_holds(&bins.order, &order);
            assert_holds(&bins.offsets, &table(count + 1, |bin| order.partition_point(|&at| key(at) < bin) as u32));
        }
        if bits.iter().any(|bits| bits % 11 == 10) {
            let error = wait_for_error(q, bin(10, 11));
            assert!(error.to_string().contains("has the key 10, and there are 10 bins"), "{error}");
        }
        assert_invalid(&error_of(bin(1 << 32, 1)), &["4294967296 bins", "4294967295"]);
        Ok(())
    });
}

#[test]
fn a_team_sorts_and_scans_rows_of_any_length() {
    let lengths = [0, 1, 2, 3, 37, 64, 100];
    let mut random = Random::new(9);
    let data = table(700, |at| [f64::NEG_INFINITY, -0.0, 0.0, random.within(-9..9) as f64][(at % 13).min(3)]);
    let (mut sorted, mut sums) = (data.clone(), vec![0; 700]);
    for (row, len) in lengths.into_iter().enumerate() {
        sorted[100 * row..][..len].sort_by(f64::total_cmp);
        (0..len).for_each(|k| sums[100 * row + k] = k * k.saturating_sub(1) / 2);
    }
    each_device(|q| {
        for teams in [Teams::new(7), Teams::new(7).size(5)] {
            let mut rows = Array::from_slice(q, "rows", [7, 100], &data)?;
            let mut before = Array::zeros(q, "before", [7, 100])?;
            let kernel = kernel!(|team: Team| {
                let (row, len) = (team.league_rank(), lengths[team.league_rank()]);
                team.sort(&mut rows.slice_mut((row, ..len)));
                let mut own = before.slice_mut((row, ..));
                team.threads(0..len).for_each(|k| own[k] = k);
                team.once(Sum, team.threads(0..len).scan_in_place(Sum, &mut own))
            });
            assert_eq!(
                q.parallel_reduce("rows", teams, Sum, kernel)?,
                lengths.into_iter().flat_map(|len| 0..len).sum::<usize>()
            );
            assert_bits(rows.to_vec()?, sorted.clone());
            assert_holds(&before, &sums);
        }
        Ok(())
    });
}

#[test]
fn a_sort_without_room_changes_nothing() -> granum::Result<()> {
    if child_argument().is_none() {
        each_device(|q| Ok(_ = Child::new("algorithms::sorting::a_sort_without_room_changes_nothing", q).run()));
        return Ok(());
    }
    let (q, data) = (Queue::auto()?, table(10_000, |at| !(at as u32)));
    let mut keys = upload(&q, "keys", &data)?;
    q.pool().set_limit(Some(70_000))?;
    assert_eq!(error_of(q.sort(&mut keys)).kind(), ErrorKind::OutOfMemory);
    assert_holds(&keys, &data);
    Ok(())
}
