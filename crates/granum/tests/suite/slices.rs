//! Slices and copies, on the host and in kernels.

use crate::support::*;
use granum::{Result, prelude::*};
use std::ops::Range;

/// An array whose elements spell their indices in decimal.
fn digits(q: &Queue, shape: [usize; 3], by_columns: bool) -> Result<Array<usize, 3>> {
    let layout = if by_columns { column_major(shape) } else { row_major(shape) };
    Array::from_slice(q, "digits", layout, &spelled(shape.map(|extent| 0..extent)))
}

fn spelled([a, b, c]: [Range<usize>; 3]) -> Vec<usize> {
    let mut values = Vec::new();
    for i in a {
        for j in b.clone() {
            values.extend(c.clone().map(|k| 100 * i + 10 * j + k));
        }
    }
    values
}

#[test]
fn every_kind_of_selection_picks_the_right_elements() {
    each_device(|q| {
        for by_columns in [false, true] {
            let a = digits(q, [4, 5, 6], by_columns)?;
            let block = a.slice((1..3, 2.., ..4));
            assert_eq!((block.shape(), block.indices(), block.label()), ([2, 3, 4], [0..2, 0..3, 0..4], "digits"));
            assert_holds(&block, &spelled([1..3, 2..5, 0..4]));
            assert_holds(&a.slice((.., 3, 1..=2)), &spelled([0..4, 3..4, 1..3]));
            assert_holds(&a.slice((2, .., 5)), &[205, 215, 225, 235, 245]);
            assert_holds(&a.slice((1.., 1.., 1..)).slice((1, .., 2..)).slice((1..3, 0)), &[223, 233]);
            assert_eq!(a.slice((3, 4, 5)).get()?, 345);
            assert_eq!(a.slice((4.., .., 6..6)).shape(), [0, 5, 0]);
            assert_eq!(a.host()?.slice((1.., 2, 3..))[[1, 2]], 225);
        }
        Ok(())
    });
}

#[test]
fn selections_out_of_range_panic_on_the_host() {
    each_device(|q| {
        let mut a = Array::<u8, 2>::zeros(q, "a", [4, 5])?;
        let (low, high) = (1, 3);
        assert!(panics(|| a.slice((4, ..)).len()));
        assert!(panics(|| a.slice((.., 2..6)).len()));
        assert!(panics(|| a.slice((5.., ..)).len()));
        assert!(panics(|| a.slice((high..low, ..)).len()));
        assert!(panics(|| a.slice((0..=usize::MAX, ..)).len()));
        assert!(panics(|| a.slice((1..3, ..)).slice((2, ..)).len()));
        assert!(panics(|| a.slice_mut((.., 5)).len()));
        assert!(panics(|| a.split_at_mut(0, 5).0.len()));
        assert!(panics(|| a.split_at_mut(2, 0).0.len()));
        assert!(panics(|| a.extent(2)));
        assert_eq!(a.split_at_mut(1, 5).1.shape(), [4, 0]);
        Ok(())
    });
}

#[test]
fn writes_to_random_blocks_touch_those_blocks_alone() {
    each_device(|q| {
        let mut random = Random::new(1);
        for round in 0..40 {
            let shape: [usize; 3] = std::array::from_fn(|_| 1 + random.below(7));
            let size = shape.map(|extent| random.below(extent) + 1);
            let mut place = || -> [Range<usize>; 3] {
                std::array::from_fn(|axis| {
                    let start = random.below(shape[axis] - size[axis] + 1);
                    start..start + size[axis]
                })
            };
            let (from, to) = (place(), place());
            case(format_args!("round {round}, {from:?} to {to:?} of {shape:?}"), || {
                let source = digits(q, shape, random.below(2) == 0)?;
                let mut target = digits(q, shape, random.below(2) == 0)?;
                let ([a, b, c], [d, e, f]) = (from.clone(), to.clone());
                let (source, mut block) = (source.slice((a, b, c)), target.slice_mut((d, e, f)));
                let mut values = spelled(from.clone());
                match round % 4 {
                    0 => block.copy_from(&source)?,
                    1 => q.parallel_for("copy", block.indices(), kernel!(|at| block[at] = source[at]))?,
                    2 => block.copy_from_slice(&values)?,
                    _ => {
                        values.fill(999);
                        block.fill(999)?;
                    }
                }
                let mut read = vec![0; values.len()];
                block.copy_to_slice(&mut read)?;
                assert_eq!(read, values);

                let written = spelled(to.clone());
                let mut expected = spelled(shape.map(|extent| 0..extent));
                for element in &mut expected {
                    *element = written.binary_search(element).map_or(*element, |at| values[at]);
                }
                assert_holds(&target, &expected);
                Ok(())
            });
        }
        Ok(())
    });
}

#[test]
fn a_kernel_reads_one_half_of_a_split_and_writes_the_other() {
    each_device(|q| {
        for layout in [row_major, column_major] {
            for axis in 0..2 {
                let mut a = Array::from_slice(q, "a", layout([6, 40]), &table(240, |i| i))?;
                let half = a.extent(axis) / 2;
                let (low, mut high) = a.split_at_mut(axis, half);
                q.parallel_for("fold", low.indices(), kernel!(|at| high[at] += 1000 * low[at]))?;
                let distance = [120, 20][axis];
                let expected = |i: usize| if [i / 40, i % 40][axis] < half { i } else { i + 1000 * (i - distance) };
                assert_holds(&a, &table(240, expected));
            }
        }
        Ok(())
    });
}

#[granum::device]
fn sum_of(values: &View<usize, 1>) -> usize {
    let mut sum = 0;
    for i in 0..values.len() {
        sum += values[i];
    }
    sum
}

#[granum::device]
fn count_up(values: &mut View<usize, 1>, first: usize) {
    for i in 0..values.extent(0) {
        values[i] = first + i;
    }
}

#[test]
fn kernels_slice_views_and_pass_the_slices_on() {
    each_device(|q| {
        for by_columns in [false, true] {
            let a = digits(q, [4, 5, 6], by_columns)?;
            let mut rows = Array::<usize, 2>::zeros(q, "rows", [4, 5])?;
            let mut seen = Array::<([usize; 4], [usize; 2], bool), 1>::zeros(q, "seen", [4])?;
            q.parallel_for(
                "slices",
                0..4,
                kernel!(|i| {
                    let plane = a.slice((i, 1.., 0..=i));
                    let [down, across] = plane.indices();
                    let sums = [
                        sum_of(&a.slice((i, 2, ..))),
                        sum_of(&plane.slice((.., i))),
                        a.slice((1.., .., 2..)).slice((2, i.., 1))[1],
                        plane.len() + 100 * down.end + 1000 * across.end,
                    ];
                    seen[i] = (sums, plane.shape(), a.slice((..i, 0, 0)).is_empty());
                    count_up(&mut rows.slice_mut((i, i..4)), 10 * i + 1);
                }),
            )?;
            let expected = |i: usize| {
                let sums = [
                    spelled([i..i + 1, 2..3, 0..6]).iter().sum(),
                    spelled([i..i + 1, 1..5, i..i + 1]).iter().sum(),
                    303 + 10 * (i + 1),
                    400 + 1004 * (i + 1),
                ];
                (sums, [4, i + 1], i == 0)
            };
            assert_holds(&seen, &table(4, expected));
            assert_holds(&rows, &[1, 2, 3, 4, 0, 0, 11, 12, 13, 0, 0, 0, 21, 22, 0, 0, 0, 0, 31, 0]);
        }
        Ok(())
    });
}

#[test]
fn an_array_of_ranges_selects_a_box_on_the_host_and_in_kernels() {
    each_device(|q| {
        let a = digits(q, [4, 5, 6], true)?;
        assert_holds(&a.slice([1..3, 2..5, 0..4]), &spelled([1..3, 2..5, 0..4]));
        assert!(panics(|| a.slice([0..4, 0..6, 0..6]).len()));
        let corners = |n: usize| {
            let corner = kernel!(|i| {
                let part = a.slice([i..4, 2..5, 1..i + 2]);
                part[[0, 1, i]] + 1000 * part.slice(part.indices()).len()
            });
            q.parallel_reduce("corners", 0..n, Sum, corner)
        };
        assert_eq!(corners(4)?, (0..4).map(|i| 101 * i + 31 + 1000 * (4 - i) * 3 * (i + 1)).sum::<usize>());
        assert_eq!(corners(5).unwrap_err().kind(), granum::ErrorKind::Fault);
        Ok(())
    });
}

#[test]
fn device_functions_take_host_views_on_the_host() {
    each_device(|q| {
        let mut a = Array::<usize, 2>::zeros(q, "a", [3, 2])?;
        count_up(&mut a.host_mut()?.slice_mut((.., 1)), 5);
        assert_holds(&a, &[0, 5, 0, 6, 0, 7]);
        assert_eq!(sum_of(&a.host()?.slice((1.., 1))), 13);
        Ok(())
    });
}

#[test]
fn a_step_picks_the_indices_of_step_by_on_the_host_and_in_kernels() {
    each_device(|q| {
        let x = Array::from_fn(q, "x", [2, 10], kernel!(|[i, j]| 100 * i + j))?;
        for (start, end, step) in
            [(0, 10, 1), (0, 10, 3), (1, 11, 2), (9, 99, 100), (4, 4, 2), (20, 3, 2), (2, 8, usize::MAX)]
        {
            let expected: Vec<_> = (start..end).step_by(step).map(|j| 100 + j).collect();
            let part = x.slice((1, (start..end).step_by(step)));
            assert_holds(&part, &expected);

            let mut found = Array::<[usize; 3], 1>::zeros(q, "found", [expected.len() + 1])?;
            let kernel = kernel!(|i: usize| {
                let own = x.slice((1, (start..end).step_by(step)));
                if i < own.len() {
                    found[i] = [part[i], own[i], own.slice((i..=i + 1).step_by(2))[0]];
                }
            });
            q.parallel_for("step", 0..expected.len() + 1, kernel)?;
            assert_holds(&found, &table(found.len(), |i| [expected.get(i).copied().unwrap_or(0); 3]));
        }
        assert!(panics(|| x.slice((0, (1..12).step_by(3)))));
        let error =
            error_of(q.parallel_reduce("past", 0..1usize, Sum, kernel!(|i| x.slice((i, (1..12).step_by(3))).len())));
        assert!(
            error.to_string().ends_with("range 1..11 is out of bounds for axis 1 of \"x\", whose extent is 10"),
            "{error}"
        );
        Ok(())
    });
}

/// Generated code may take the last stride to be 1 only where it is.
#[test]
fn a_kernel_writes_through_a_step_on_any_axis() {
    each_device(|q| {
        let n = affordable(q, 100_000, 50);
        let mut x = Array::<usize, 2>::zeros(q, "x", row_major([2 * n, 4]))?;
        q.parallel_for("rows", [0..n, 0..4], kernel!(|[i, j]| x.slice_mut(((1..2 * n).step_by(2), ..))[[i, j]] = j))?;
        q.parallel_for("columns", [0..2 * n, 0..2], kernel!(|[i, j]| x.slice_mut((i, (0..4).step_by(2)))[j] += 10))?;
        assert_holds(&x, &[10, 0, 10, 0, 10, 1, 12, 3].repeat(n));
        Ok(())
    });
}
