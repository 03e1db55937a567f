//! Each container against one of `std`.

use crate::support::*;
use granum::{Bitset, BoundedVec, OffsetArray, Ragged, prelude::*};
use std::collections::BTreeSet;

const SOURCE: Source = Source { file: file!(), text: include_str!("containers.rs") };

#[test]
fn a_bitset_tells_each_change_to_one_thread() {
    each_device(|q| {
        for capacity in [0, 1, 32, 1001] {
            let (mut set, all) = (Bitset::new(q, "set", capacity)?, 0..capacity);
            let mut expected: BTreeSet<_> = all.clone().map(|i| i * i % capacity).collect();
            assert_eq!(q.count("insert", all.clone(), kernel!(|i| set.insert(i * i % capacity)))?, expected.len());
            let removed = all.clone().filter(|i| expected.remove(&(i / 2))).count();
            assert_eq!(q.count("remove", all.clone(), kernel!(|i| set.remove(i / 2)))?, removed);
            assert_eq!((set.count()?, set.to_vec()?), (expected.len(), Vec::from_iter(expected.clone())));
            let ask = |len| Array::from_fn(q, "ask", [len], kernel!(|[i]| set.contains(i)));
            assert_holds(&ask(capacity)?, &table(capacity, |i| expected.contains(&i)));
            let text = format!("index {capacity} is out of bounds for a bitset whose capacity is {capacity}");
            assert!(error_of(ask(capacity + 1)).to_string().ends_with(&text));
            set.clear()?;
            assert_eq!(set.count()?, 0);
        }
        Ok(())
    });
}

#[test]
fn a_bounded_vec_keeps_what_fits_and_counts_the_rest() {
    each_device(|q| {
        for (capacity, pushes) in [(0, 0), (0, 3), (1, 1), (700, 699), (700, 2001)] {
            let mut list = BoundedVec::new(q, "list", capacity)?;
            for _ in 0..2 {
                list.clear()?;
                let push = kernel!(|[i]: [usize; 1]| list.push(i).unwrap_or(usize::MAX));
                let places = Array::from_fn(q, "places", [pushes], push)?.to_vec()?;
                let items = list.as_slice()?.to_vec()?;
                assert_eq!((list.pushes()?, items.len()), (pushes, capacity.min(pushes)));
                assert!(items.iter().enumerate().all(|(at, &item)| places[item] == at));
                assert_eq!(places.iter().filter(|&&place| place < usize::MAX).count(), items.len());
            }
        }
        Ok(())
    });
}

#[test]
fn ragged_rows_have_their_own_lengths_and_bounds() {
    each_device(|q| {
        for lengths in [vec![], vec![0], vec![3], table(301, |row| row * row % 7)] {
            let (rows, given) = (lengths.len(), upload(q, "lengths", &lengths)?);
            let expected = table(rows, |row| table(lengths[row], |k| 10 * row + k));
            let zeros = |scale: usize| Ragged::zeros(q, "made", rows, kernel!(|row| given[row].wrapping_mul(scale)));
            let (mut made, copied) = (zeros(1)?, Ragged::from_rows(q, "copied", &expected)?);
            let mut copy = |extra: usize| {
                let kernel = kernel!(|row: usize| {
                    for k in 0..copied.range(row).len() + extra {
                        made.row_mut(row)[k] = copied.row(row)[k];
                    }
                });
                q.parallel_for("copy", 0..rows, kernel).and_then(|()| q.fence())
            };
            assert_eq!(copy(1).is_err(), rows > 0);
            copy(0)?;
            assert_eq!((made.rows(), made.values().len()), (rows, lengths.iter().sum()));
            assert_eq!(made.to_vecs()?, expected);
            assert!(rows < 2 || zeros(1 << 63).is_err());
        }
        Ok(())
    });
}

#[test]
fn an_offset_array_is_indexed_and_checked_from_its_start() {
    each_device(|q| {
        let mut u = OffsetArray::<isize, 2>::zeros(q, "u", [-2..3, 5..9])?;
        let mut line = OffsetArray::new(upload(q, "line", &[1isize, 2, 3, 4, 5])?, [-2])?;
        let mut fill = |indices: [std::ops::Range<isize>; 2]| {
            let kernel = kernel!(|[i, j]: [isize; 2]| u[[i, j]] = 10 * line[i.clamp(-2, 2)].pow(2) + j); // site: fill
            q.parallel_for("fill", indices, kernel).and_then(|()| q.fence())
        };
        for [i, j] in [[-3, 5], [3, 5], [0, 4], [0, 9], [isize::MIN, 5]] {
            let text = format!("index [{i}, {j}] is out of bounds for \"u\", whose indices are [-2..3, 5..9]");
            SOURCE.assert_fault(&error_of(fill([i..i + 1, j..j + 1])), "fill", "fill", &text);
        }
        fill([-2..3, 5..9])?;
        assert_eq!(u.indices(), [-2..3, 5..9]);
        assert_holds(u.array(), &table(20, |at| (10 * (at / 4 + 1).pow(2) + 5 + at % 4) as isize));
        q.parallel_for("add", line.indices(), kernel!(|[i]| line[i] += i))?;
        assert_holds(line.array(), &[-1, 1, 3, 5, 7]);
        assert!(panics(|| line[0]));
        assert_invalid(&error_of(OffsetArray::new(line.into_array(), [isize::MAX - 4])), &["\"line\" of shape [5]"]);
        Ok(())
    });
}
