//! A loop whose checks are made ahead of their trips fails at the same index as one that makes them in turn.

use crate::support::*;
use granum::prelude::*;

const SOURCE: Source = Source { file: file!(), text: include_str!("hoisted.rs") };
const LEN: usize = 50;

#[test]
fn a_row_that_leaves_its_array_fails_at_the_first_bad_index() {
    each_device(|q| {
        let data = table(3 * LEN, |at| (at * at % 31) as f32);
        let x = Array::from_slice(q, "x", [LEN, 3], &data)?;
        let weights = table(LEN - 4, |j| j as f32);
        let w = upload(q, "w", &weights)?;
        let mut y = Array::<f32, 1>::zeros(q, "y", [1])?;
        // The bounds are data, so that no proof sees them. A row runs over `x`, and from `shift` on over `w`.
        let mut row = |first: i32, end: i32, shift: i32| {
            let bounds = upload(q, "bounds", &[first, end, shift])?;
            q.parallel_for(
                "row",
                0..1usize,
                kernel!(|i| {
                    let shift = bounds[2];
                    let mut sum = 0.0;
                    for j in bounds[0]..bounds[1] {
                        let weight = w[j.wrapping_sub(shift) as usize]; // site: weight
                        for d in 0..3 {
                            sum += weight * x[[j as usize, d]]; // site: position
                        }
                    }
                    y[i] = sum;
                }),
            )?;
            y.to_vec()
        };
        let last = LEN as i32;
        for [first, end, shift] in [[0, last - 4, 0], [4, last, 4], [7, 8, -3], [last + 9, last + 9, 0], [9, -9, 0]] {
            let terms = (first..end).flat_map(|j| (0..3).map(move |d| ((j - shift) as usize, 3 * j as usize + d)));
            assert_eq!(row(first, end, shift)?, [terms.fold(0.0, |sum, (j, at)| sum + weights[j] * data[at])]);
        }
        let failures = [
            ([0, last - 3, 0], "weight", "index 46 ".into()),
            ([5, last + 1, 5], "position", "index [50, 0] ".into()),
            ([5, i32::MAX, 9], "weight", format!("index {} ", -4isize as usize)),
            ([-1, 5, -1], "position", format!("index [{}, 0] ", usize::MAX)),
            ([i32::MAX - 2, i32::MAX, i32::MAX - 2], "position", format!("index [{}, 0] ", i32::MAX - 2)),
        ];
        for ([first, end, shift], site, what) in failures {
            SOURCE.assert_fault(&error_of(row(first, end, shift)), "row", site, &what);
        }
        Ok(())
    });
}

#[test]
fn an_index_that_wraps_within_its_loop_is_still_checked() {
    each_device(|q| {
        let start = upload(q, "start", &[u32::MAX - 2, 20])?;
        let mut y = Array::<u32, 1>::zeros(q, "y", [LEN])?;
        let launch = q.parallel_for(
            "wrap",
            0..1usize,
            kernel!(|_| {
                let first = start[0];
                for k in 0..start[1] {
                    y[(first.wrapping_add(k) as usize).wrapping_sub(first as usize)] = k; // site: wrap
                }
            }),
        );
        let index = 0usize.wrapping_sub(u32::MAX as usize - 2);
        SOURCE.assert_fault(&wait_for_error(q, launch), "wrap", "wrap", &format!("index {index} "));
        Ok(())
    });
}

/// The indices of four trips are loaded together, also those of trips that a row does not have.
#[test]
fn a_long_trip_follows_its_chain_of_indices_only_within_its_row() {
    each_device(|q| {
        let rows = 9;
        let starts = table(rows + 1, |row| (row * row.saturating_sub(1) / 2) as u32);
        let items = starts[rows] as usize;
        let places = table(LEN, |at| (at * 7 % LEN) as u32);
        let data = table(3 * LEN, |at| at as f64);
        let start = upload(q, "start", &starts)?;
        let place = upload(q, "place", &places)?;
        let x = Array::from_slice(q, "x", [LEN, 3], &data)?;
        let sum = |kinds: &[u32]| {
            let kind = upload(q, "kind", kinds)?;
            let kernel = kernel!(|row: usize| {
                let mut sum = 0.0;
                for item in start[row] as usize..start[row + 1] as usize {
                    let at = place[kind[item] as usize] as usize; // site: chain
                    for d in 0..3 {
                        sum += (row + d) as f64 * x[[at, d]];
                    }
                }
                sum
            });
            q.parallel_reduce("chain", 0..rows, Sum, kernel)
        };
        // What follows the last row is no valid kind.
        let mut kinds = table(items + 3, |item| if item < items { (item * 3 % LEN) as u32 } else { u32::MAX });
        let of_item = |row: usize, item: u32| {
            let at = places[kinds[item as usize] as usize] as usize;
            (0..3).map(|d| (row + d) as f64 * data[3 * at + d]).sum::<f64>()
        };
        let of_row = |row: usize| (starts[row]..starts[row + 1]).map(|item| of_item(row, item)).sum::<f64>();
        assert_eq!(sum(&kinds)?, (0..rows).map(of_row).sum::<f64>());
        kinds[items - 2] = LEN as u32;
        SOURCE.assert_fault(&error_of(sum(&kinds)), "chain", "chain", "index 50 ");
        Ok(())
    });
}
