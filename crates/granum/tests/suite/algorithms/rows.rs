//! Sorts of rows, by a queue and by teams, and the shuffle.

use crate::support::*;
use granum::{Ragged, prelude::*};

const SOURCE: Source = Source { file: file!(), text: include_str!("rows.rs") };

#[test]
fn rows_of_every_length_are_sorted_stably() {
    each_device(|q| {
        let mut random = Random::new(8);
        let many = table(affordable(q, 3000, 20), |_| random.below(40));
        for lengths in [
            vec![],
            vec![0, 1, 0],
            many,
            table(affordable(q, 300, 20), |row| row % 7),
            vec![128, 0, 129, 3, affordable(q, 2048, 200)],
            vec![2049],
            vec![2, 2049, 0, 7],
        ] {
            let key = |random: &mut Random| [f32::NAN, -0.0, 0.0, random.within(-9..9) as f32][random.below(9).min(3)];
            let rows: Vec<_> = lengths.iter().map(|&len| table(len, |_| key(&mut random))).collect();
            let flat = rows.concat();
            let mut expected = table(flat.len(), |position| position as u32);
            let mut rest = &mut expected[..];
            for len in lengths {
                rest.split_off_mut(..len).unwrap().sort_by(|&a, &b| flat[a as usize].total_cmp(&flat[b as usize]));
            }
            let sorted: Vec<_> = expected.iter().map(|&origin| flat[origin as usize]).collect();

            let mut keys = Ragged::from_rows(q, "keys", &rows)?;
            let mut origins = upload(q, "origins", &table(flat.len(), |position| position as u32))?;
            q.sort_rows_by_key(&mut keys, &mut origins)?;
            assert_holds(&origins, &expected);
            assert_bits(&keys.values().to_vec()?, &sorted);
            let mut keys = Ragged::from_rows(q, "keys", &rows)?;
            q.sort_rows(&mut keys)?;
            assert_bits(&keys.values().to_vec()?, &sorted);
        }
        let mut keys = Ragged::from_rows(q, "keys", &[[1f32; 3]])?;
        assert_invalid(
            &error_of(q.sort_rows_by_key(&mut keys, &mut upload(q, "two", &[0u32; 2])?)),
            &["3 elements", "has 2"],
        );
        Ok(())
    });
}

#[test]
fn a_team_moves_values_with_their_keys() {
    each_geometry(2, |q, teams, _| {
        let keys = table(2 * 37, |k| (k as i32 * 17) % 37 - 9);
        let mut columns = Array::from_slice(q, "columns", [2, 37], &keys)?;
        let mut values =
            Array::from_slice(q, "values", [2, 37], &table(keys.len(), |k| f64::from(keys[k]) + (k / 37) as f64))?;
        let mut sort = |len: usize| {
            let kernel = kernel!(|team: Team| {
                let row = team.league_rank();
                team.sort_by_key(&mut columns.slice_mut((row, ..)), &mut values.slice_mut((row, ..len))); // site: lengths
            });
            q.parallel_for("sort", teams, kernel).and_then(|()| q.fence())
        };
        SOURCE.assert_fault(&error_of(sort(36)), "sort", "lengths", "37 keys with 36 values");
        sort(37)?;
        assert_holds(&columns, &table(keys.len(), |k| k as i32 % 37 - 9));
        assert_holds(&values, &table(keys.len(), |k| (k % 37 + k / 37) as f64 - 9.0));
        Ok(())
    });
}

#[test]
fn a_shuffle_is_a_permutation_that_only_the_seed_decides() {
    let shuffled = |q: &Queue, len, seed| {
        let mut values = upload(q, "values", &table(len, |k| k as u32))?;
        q.shuffle(&mut values, seed).and_then(|()| values.to_vec())
    };
    let serial = open("serial").unwrap();
    let mut orders: Vec<_> = (0..600).map(|seed| shuffled(&serial, 3, seed).unwrap()).collect();
    orders.sort();
    let frequencies: Vec<_> = orders.chunk_by(|a, b| a == b).map(<[_]>::len).collect();
    assert!(frequencies.len() == 6 && frequencies.iter().all(|count| (60..140).contains(count)), "{frequencies:?}");
    each_device(|q| {
        let mut values = shuffled(q, 300, 1)?;
        assert_eq!(values, shuffled(&serial, 300, 1)?);
        values.sort();
        assert_eq!(values, table(300, |k| k as u32));
        Ok(())
    });
}

/// A team puts the position below a narrower key, and pads a row with the greatest.
#[test]
fn rows_of_wide_keys_are_sorted_stably() {
    each_device(|q| {
        let mut random = Random::new(9);
        let rows = [37, 0, 128, 5].map(|len| table(len, |_| u64::MAX << random.below(3) << (30 * random.below(2))));
        let mut expected = Vec::new();
        for row in &rows {
            let mut pairs: Vec<_> = row.iter().copied().zip(expected.len()..).collect();
            pairs.sort_by_key(|&(key, _)| key);
            expected.extend(pairs);
        }
        let (sorted, expected): (Vec<_>, Vec<_>) = expected.into_iter().unzip();
        let mut keys = Ragged::from_rows(q, "keys", &rows)?;
        let mut origins = upload(q, "origins", &table(sorted.len(), |position| position))?;
        q.sort_rows_by_key(&mut keys, &mut origins)?;
        assert_holds(&origins, &expected);
        assert_holds(keys.values(), &sorted);
        Ok(())
    });
}
