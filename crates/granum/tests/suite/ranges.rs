//! Ranges of one or more dimensions: every index once, and no other.

use crate::support::*;
use granum::{ErrorKind, Result, prelude::*};

#[test]
fn a_range_visits_each_index_once_at_any_length() {
    each_device(|q| {
        for n in [0, 1, 2, 15, 16, 17, 31, 33, 255, 256, 257, 1023, 1025, affordable(q, 1_000_003, 5003)] {
            let mut visits = Array::<u8, 1>::zeros(q, "visits", [n + 10])?;
            q.parallel_for("visit", 5..n + 5, kernel!(|i| visits[i] += 1))?;
            assert_holds(&visits, &table(n + 10, |i| u8::from((5..n + 5).contains(&i))));
        }
        Ok(())
    });
}

#[test]
fn ranges_reach_both_ends_of_their_type() {
    macro_rules! check {
        ($q:tt, $($t:tt),*) => {$(
            for (first, last) in [($t::MIN, $t::MIN + 100), ($t::MAX - 3, $t::MAX), ($t::MAX, $t::MAX)] {
                case(format_args!("{first} to {last} as {}", stringify!($t)), || {
                    let n = (last - first) as usize + 1;
                    let mut visits = Array::<u32, 1>::zeros($q, "visits", [n])?;
                    let mut visit = kernel!(|i: $t| {
                        visits.atomic_add((i - first) as usize, 1);
                    });
                    $q.parallel_for("half-open", first..last, visit.by_ref())?;
                    $q.parallel_for("reversed", last..first, visit.by_ref())?;
                    $q.parallel_for("closed", first..=last, visit)?;
                    assert_holds(&visits, &table(n, |i| if i + 1 < n { 2 } else { 1 }));
                    Ok(())
                });
            }
        )*};
    }
    each_device(|q| {
        check!(q, i8, u16, i32, u32, i64, u64);
        Ok(())
    });
}

#[test]
fn a_range_may_hold_more_indices_than_its_type_can_count() {
    each_device(|q| {
        let whole = q.parallel_reduce("i8", i8::MIN..=i8::MAX, Sum, kernel!(|i| [1, i as i32]))?;
        let square = q.parallel_reduce("u8", [0..255u8, 250..255], Sum, kernel!(|[i, j]| [1, i as u32, j as u32]))?;
        assert_eq!((whole, square), ([256, -128], [1275, 5 * 32_385, 255 * 1260]));
        Ok(())
    });
}

#[test]
fn more_indices_than_64_bits_can_count_are_invalid() {
    each_device(|q| {
        let closed = q.parallel_reduce("closed", 0..=u64::MAX, Max, kernel!(|i| i));
        let square = q.parallel_reduce("square", [0..1u64 << 32, 0..1 << 32], Max, kernel!(|[i, j]| i ^ j));
        assert_eq!([error_of(closed).kind(), error_of(square).kind()], [ErrorKind::InvalidInput; 2]);
        Ok(())
    });
}

fn check_random_boxes<const N: usize>(q: &Queue, longest: usize) {
    let mut random = Random::new(N as u64);
    for round in 0..8 {
        let bounds = std::array::from_fn(|_| {
            let start = random.within(-6..6) as i32;
            start..start + 1 + random.below(longest) as i32
        });
        let tile = (round >= 2).then(|| std::array::from_fn(|_| 1 + random.below(longest + 1)));
        assert_box_is_visited::<N>(q, bounds, tile, round % 2 == 0);
    }
}

#[test]
fn boxes_of_rank_one_to_eight_are_visited_once_with_any_tile_and_order() {
    each_device(|q| {
        check_random_boxes::<1>(q, 700);
        check_random_boxes::<2>(q, 50);
        check_random_boxes::<3>(q, 13);
        check_random_boxes::<4>(q, 7);
        check_random_boxes::<5>(q, 5);
        check_random_boxes::<6>(q, 4);
        check_random_boxes::<7>(q, 3);
        check_random_boxes::<8>(q, 3);
        Ok(())
    });
}

#[test]
fn tiles_may_exceed_a_gpus_block_and_boxes_reach_the_ends_of_their_type() {
    each_device(|q| {
        for left in [false, true] {
            assert_box_is_visited(q, [0..3, 0..40, 0..40], Some([64; 3]), left);
            assert_box_is_visited(q, [i32::MAX - 3..i32::MAX, i32::MIN..i32::MIN + 5], Some([2, 4]), left);
        }
        Ok(())
    });
}

/// A GPU pads such a box, so that its warps start at whole lines of memory.
#[test]
fn boxes_with_long_rows_are_visited_once_wherever_they_start() {
    each_device(|q| {
        for start in [1, -3, 32, i32::MAX - 600] {
            assert_box_is_visited(q, [start..start + 600, 5..22], None, true);
            assert_box_is_visited(q, [0..3, start..start + 600], None, false);
        }
        Ok(())
    });
}

#[test]
fn a_box_with_an_empty_or_reversed_axis_is_not_visited() {
    each_device(|q| {
        for (start, end) in [(100, 95), (7, 7)] {
            assert_box_is_visited(q, [start..end, 100..105], None, false);
            assert_box_is_visited(q, [100..105, start..end], Some([2, 2]), true);
            assert_box_is_visited(q, [start..end, 0..3, start..end], None, true);
        }
        Ok(())
    });
}

fn moments(q: &Queue, policy: MdRange<i64, 2>) -> Result<[i64; 3]> {
    q.parallel_reduce("moments", policy, Sum, kernel!(|[i, j]| [1, i, 10 * i + j]))
}

#[test]
fn reductions_over_boxes_honour_lower_bounds() {
    each_device(|q| {
        assert_eq!(moments(q, MdRange::new([-4..4, -4..4]).order(Left))?, [64, -32, -352]);
        assert_eq!(moments(q, MdRange::new([-4..4, -4..4]).tile([3, 5]))?, [64, -32, -352]);
        assert_eq!(moments(q, MdRange::new([1 << 40..(1 << 40) + 1, 0..2]))?, [2, 2 << 40, (20 << 40) + 1]);
        assert_eq!(moments(q, MdRange::new([0..9, 3..3]))?, [0; 3]);

        let bounds = [-1..1, 0..3, 2..4, -3..-1, 5..6, 0..5];
        let sums = q.parallel_reduce("rank 6", bounds.clone(), Sum, kernel!(|at: [i32; 6]| at))?;
        assert_eq!(sums, bounds.map(|axis| 120 / axis.len() as i32 * axis.sum::<i32>()));
        Ok(())
    });
}

#[test]
fn a_stencil_gives_the_same_bits_in_every_layout() {
    each_device(|q| {
        let (n, m) = (19, 70);
        let mut random = Random::new(4);
        let data = table(n * m, |_| random.unit());
        let expected = table(n * m, |at| match (at / m, at % m) {
            (i, j) if i == 0 || i == n - 1 || j == 0 => 0.0,
            (i, j) => 0.3 * (data[at - m] + data[at + m]) - data[at - 1] * data[i * m + (j + 1) % m],
        });
        for from in [row_major, column_major] {
            for to in [row_major, column_major] {
                let u = Array::from_slice(q, "u", from([n, m]), &data)?;
                let mut v = Array::<f64, 2>::zeros(q, "v", to([n, m]))?;
                q.parallel_for(
                    "stencil",
                    [1..n - 1, 1..m],
                    kernel!(|[i, j]| {
                        v[[i, j]] = 0.3 * (u[[i - 1, j]] + u[[i + 1, j]]) - u[[i, j - 1]] * u[[i, (j + 1) % m]];
                    }),
                )?;
                assert_holds(&v, &expected);
            }
        }
        Ok(())
    });
}

fn axpy(q: &Queue, y: &mut View<f32, 1>, a: f32, x: &View<f32, 1>) -> Result<()> {
    q.parallel_for("axpy", 0..y.len(), kernel!(|i| y[i] += a * x[i]))
}

#[test]
fn a_launch_that_keeps_coming_back_may_then_change_its_extent_offset_and_stride() {
    each_device(|q| {
        let x = Array::from_slice(q, "x", row_major([40, 40]), &table(1600, |i| i as f32))?;
        let mut y = Array::<f32, 1>::zeros(q, "y", [40])?;
        let mut expected = [0.0; 40];
        for (n, offset, strided) in [(32, 0, false), (33, 0, false), (32, 1, false), (32, 0, true), (32, 0, false)] {
            for round in 0..40 {
                let (a, range) = (round as f32, offset..offset + n);
                let source = if strided { x.slice((range.clone(), 1)) } else { x.slice((1, range.clone())) };
                axpy(q, &mut y.slice_mut(range.clone()), a, &source)?;
                range.for_each(|i| expected[i] += a * if strided { 40 * i + 1 } else { 40 + i } as f32);
            }
            assert_holds(&y, &expected);
        }
        Ok(())
    });
}

/// The CPU cuts such planes into strips, of which the last is narrower.
#[test]
fn a_stencil_on_large_planes_visits_each_index_once() {
    each_device(|q| {
        let (shape @ [planes, rows, columns], x) = ([2, 401, 330], upload(q, "x", &table(401, |at| at as u32))?);
        let mut sums = Array::<u32, 3>::zeros(q, "sums", shape)?;
        let add = kernel!(|[i, j, k]: [usize; 3]| sums[[i, j, k]] += x[i] + 2 * x[j] + 1000 * x[k]);
        q.parallel_for("strips", [0..planes, 1..rows, 0..columns], add)?;
        let expected = table(sums.len(), |at| match (at / columns / rows, at / columns % rows, at % columns) {
            (_, 0, _) => 0,
            (i, j, k) => (i + 2 * j + 1000 * k) as u32,
        });
        assert!(sums.to_vec()? == expected);
        Ok(())
    });
}
