//! `HashMap` against `BTreeMap`.

use crate::support::*;
use granum::{HashMap, Insertion, prelude::*};
use std::collections::BTreeMap;

#[test]
fn a_map_says_when_it_is_full_and_keeps_its_keys_when_it_grows() {
    each_device(|q| {
        let mut random = Random::new(4);
        let many = table(affordable(q, 30_001, 701), |_| random.within(-400..4000) << 40);
        for keys in [vec![], vec![0], vec![5; 99], vec![i64::MIN, -1, 0, 1, i64::MAX, 0, 1], many] {
            let mut expected = BTreeMap::new();
            expected.extend(keys.iter().map(|&key| (key, !(key as u32))));
            let (list, mut map, mut new) = (upload(q, "keys", &keys)?, HashMap::new(q, "map", 0)?, 0);
            loop {
                let insert = kernel!(|i: usize| {
                    let outcome = map.insert(list[i], !(list[i] as u32));
                    (matches!(outcome, Insertion::New(_)) as usize, outcome == Insertion::Full)
                });
                let (added, is_full) = q.parallel_reduce("insert", 0..keys.len(), (Sum, Any), insert)?;
                new += added;
                assert!(!is_full || map.count()? >= map.capacity());
                if !is_full {
                    break;
                }
                map.grow(8 * map.capacity())?;
            }
            assert_eq!([new, map.count()?], [expected.len(); 2]);

            let ask =
                kernel!(|[i]: [usize; 1]| [list[i], list[i] ^ 2].map(|key| map.get(key).map_or(-1, |v| v as i64)));
            let answer = |i: usize| [keys[i], keys[i] ^ 2].map(|key| expected.get(&key).map_or(-1, |&v| v as i64));
            assert_holds(&Array::from_fn(q, "answers", [keys.len()], ask)?, &table(keys.len(), answer));
            assert_eq!(map.to_vec()?, Vec::from_iter(expected.clone()));

            map.clear()?;
            map.grow(keys.len())?;
            let tally = kernel!(|i: usize| {
                let slot = map.claim(list[i]).slot().unwrap();
                map.values_mut().atomic_add(slot, 1);
            });
            q.parallel_for("tally", 0..keys.len(), tally)?;
            expected.values_mut().for_each(|count| *count = 0);
            keys.iter().for_each(|key| *expected.get_mut(key).unwrap() += 1);
            assert_eq!(map.to_vec()?, Vec::from_iter(expected));
            assert!(map.grow(usize::MAX).is_err());
            assert_eq!(map.count()?, new);
        }
        Ok(())
    });
}

#[test]
fn long_keys_that_begin_alike_are_inserted_removed_and_inserted_again() {
    type Key = (u64, [i8; 3], bool, u64);
    each_device(|q| {
        let mut random = Random::new(5);
        let mut draw = |_| {
            (
                !0 << random.below(3),
                [-1, random.below(3) as i8, 7],
                random.below(2) == 0,
                (random.below(9) as u64) << 60,
            )
        };
        let keys: Vec<Key> = table(affordable(q, 20_000, 300), &mut draw);
        let doomed: Vec<Key> = table(150, &mut draw);
        let mut map = HashMap::<Key, u64>::new(q, "map", 162)?;
        let mut expected = BTreeMap::new();
        let list = upload(q, "keys", &keys)?;
        let to_remove = upload(q, "doomed", &doomed)?;
        let slots = map.slots();
        for round in 0..3 {
            let before = expected.len();
            expected.extend(keys.iter().map(|&key| (key, key.3 | 1)));
            let insert = kernel!(|i: usize| matches!(map.insert(list[i], list[i].3 | 1), Insertion::New(_)));
            assert_eq!(q.count("insert", 0..keys.len(), insert)?, expected.len() - before);
            assert_eq!(map.to_vec()?, Vec::from_iter(expected.clone()));

            let remove = kernel!(|i: usize| map.remove(to_remove[i]).map_or(0, |value| value % 1000));
            let removed: u64 = doomed.iter().filter_map(|key| expected.remove(key)).map(|value| value % 1000).sum();
            assert_eq!(q.parallel_reduce("remove", 0..doomed.len(), Sum, remove)?, removed);
            let drop_some = kernel!(|slot: usize| {
                if map.entry(slot).is_some_and(|(key, _)| key.2) {
                    map.remove_at(slot);
                }
            });
            q.parallel_for("retain", slots.clone(), drop_some)?;
            expected.retain(|key, _| !key.2);
            if round == 1 {
                map.grow(0)?;
            }
            let ask = kernel!(|[i]: [usize; 1]| map.contains_key(list[i]));
            assert_holds(
                &Array::from_fn(q, "asked", [keys.len()], ask)?,
                &table(keys.len(), |i| expected.contains_key(&keys[i])),
            );
            let entries = Array::from_fn(q, "entries", [map.slots().len()], kernel!(|[slot]| map.entry(slot)))?;
            assert_eq!(BTreeMap::from_iter(entries.to_vec()?.into_iter().flatten()), expected);
            assert_eq!(map.values().to_vec()?.iter().filter(|&&value| value != 0).count(), map.count()?);
        }
        Ok(())
    });
}

#[test]
fn growing_frees_the_slots_of_removed_keys_and_equal_floats_are_one_key() {
    each_device(|q| {
        let mut map = HashMap::<f32, ()>::new(q, "map", 4)?;
        let odd = [0.0, -0.0, f32::NAN, -f32::NAN, f32::from_bits(1)];
        for (keys, distinct) in [(odd, 3), ([1.0, 2.0, 3.0, 4.0, 4.0], 4), ([5.0, 6.0, 7.0, 8.0, 8.0], 4)] {
            assert_eq!(q.count("insert", 0..5, kernel!(|i: usize| map.insert(keys[i], ()) == Insertion::Full))?, 0);
            assert_eq!(map.iter()?.filter(|(key, ())| key.is_nan() || keys.contains(key)).count(), distinct);
            assert_eq!(q.count("remove", 0..5, kernel!(|i: usize| map.remove(keys[i]).is_some()))?, distinct);
            map.grow(4)?;
            assert_eq!([map.count()?, map.capacity()], [0, 4]);
        }
        Ok(())
    });
}
