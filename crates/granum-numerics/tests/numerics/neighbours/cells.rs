//! Cell lists.

use super::clouds::{awkward, cloud, is_compiled, on_all_devices, separation, sorted, squared_length, uniform, within};
use crate::support::{assert_error, each_device, line};
use granum::{ErrorKind, prelude::*};
use granum_numerics::neighbours::{CellList, Coordinate, Pairs, PeriodicBox};
use std::array::from_fn;

fn compare<T: Coordinate, const D: usize>(
    suits: fn(&Queue) -> bool,
    points: &[[T; D]],
    periods: [Option<f64>; 3],
    cutoff: f64,
) {
    println!("{} points, periods {periods:?}, cutoff {cutoff}", points.len());
    let periods = from_fn(|axis| periods[axis].map(T::of));
    let cutoff = T::of(cutoff);
    let found = on_all_devices(suits, |q| {
        let cells = CellList::new(q, &line(q, points)?, PeriodicBox::new(periods)?, cutoff)?;
        Ok([cells.pairs(q, Pairs::Full)?.to_vecs()?, cells.pairs(q, Pairs::Half)?.to_vecs()?])
    });
    let Some([full, half]) = found else { return };
    let mut mirrored = half.clone();
    for (i, row) in half.iter().enumerate() {
        row.iter().for_each(|&j| mirrored[j as usize].push(i as u32));
    }
    assert_eq!([full.len(), half.len()], [points.len(); 2]);
    for (i, (full, mirrored)) in full.into_iter().zip(mirrored).enumerate() {
        let mut expected = within(points, periods, points[i], cutoff);
        expected.retain(|&j| j as usize != i);
        assert_eq!(sorted(full), expected, "point {i} in the full list");
        assert_eq!(sorted(mirrored), expected, "point {i} in the half list");
    }
}

fn compare_awkward<T: Coordinate, const D: usize>() {
    for (name, points) in awkward::<T, D>(100) {
        println!("{name}");
        compare(is_compiled, &points, [None; 3], 0.125);
        compare(is_compiled, &points, [Some(1.0); 3], 0.125);
        compare(is_compiled, &points, [None, Some(1.0), None], 1e-6);
    }
    // Most points are outside the box, which has from one cell along an axis to many.
    let points = cloud::<T, D>(8, 100, |_, _, random| 7.0 * random - 3.0);
    for periods in 1..8 {
        let periods = from_fn(|axis| (periods >> axis & 1 == 1).then_some([1.0, 1.3, 2.1][axis]));
        compare(is_compiled, &points, periods, 0.5);
        compare(is_compiled, &points, periods, 0.3);
    }
}

#[test]
fn awkward_points_in_three_dimensions() {
    compare_awkward::<f32, 3>();
}

#[test]
fn awkward_points_in_two_dimensions() {
    compare_awkward::<f64, 2>();
}

#[test]
fn awkward_points_in_one_dimension() {
    compare_awkward::<f32, 1>();
}

#[test]
fn the_interpreter_agrees() {
    let points = uniform::<f32, 3>(1, 100);
    compare(|_| true, &points, [Some(1.0), None, Some(0.7)], 0.3);
    compare(|_| true, &points, [None; 3], 0.11);
}

/// Pairs lie at the cutoff and across the faces of cells, where the last bit decides.
#[test]
fn rounding_loses_no_pair() {
    for shift in [0.0, -37.0, 1e4, 3e6] {
        let points = cloud::<f32, 3>(1, 150, |i, axis, random| {
            let step = (if axis == i % 3 { 10.0 } else { 2.0 } * random).floor();
            0.1 * step + shift * (i % 2) as f64
        });
        compare(is_compiled, &points, [Some(1.0); 3], 0.1);
        compare(is_compiled, &points, [None; 3], 0.1);
    }
}

#[test]
fn a_point_that_is_very_many_periods_away_keeps_its_place() {
    let far = [1e17f32, -1e17, 3e9, 123_456_792.0];
    let places = far.map(|x| (x as i64).rem_euclid(7) as f32);
    each_device(|q| {
        let ring = PeriodicBox::new([Some(7.0)])?;
        let points = line(q, &far.map(|x| [x]))?;
        let found = Array::from_fn(q, "found", [4], kernel!(|[i]| ring.separation(points[i], [0.25])[0]))?.to_vec()?;
        assert_eq!(found, places.map(|place| if place < 4.0 { 0.25 - place } else { 7.25 - place }));
        assert_eq!(found, far.map(|x| ring.separation([x], [0.25])[0]));
        let points = line(q, &[[far[0]], [places[0] + 0.25], [places[0] + 1.0]])?;
        let pairs = CellList::new(q, &points, ring, 0.5)?.pairs(q, Pairs::Full)?;
        assert_eq!(pairs.to_vecs()?, [vec![1], vec![0], vec![]]);
        Ok(())
    });
}

/// No memory would hold a bin for each cell.
#[test]
fn a_huge_sparse_box_fits() {
    // Groups of four lie anywhere, and the first straddles a corner of the box.
    let corner = |i: usize, axis: usize| (i / 4 * [7919, 104_729][axis] % 1000) as f64 * 1e9;
    let points = cloud::<f64, 2>(1, 200, |i, axis, random| corner(i, axis) + random - 0.5);
    for periods in [[None; 3], [Some(1e12); 3], [Some(1e100); 3]] {
        compare(is_compiled, &points, periods, 0.7);
    }
    compare::<f32, 3>(is_compiled, &cloud(2, 200, |i, _, random| (i / 4) as f64 * 1e3 + random), [Some(1e18); 3], 0.7);
}

#[test]
fn a_kernel_searches_around_any_position() {
    let periods = [Some(1.0), None, Some(2.0)];
    let points = uniform::<f32, 3>(1, 200);
    let positions = cloud::<f32, 3>(2, 30, |i, axis, random| match axis {
        1 => 1.5 * random,
        _ => random * -2f64.powi(i as i32 * 2),
    });
    each_device(|q| {
        let reversed: Vec<_> = points.iter().copied().rev().collect();
        let cells = CellList::new(q, &line(q, &reversed)?.slice((0..200).rev()), PeriodicBox::new(periods)?, 0.2)?;
        let search = |positions: &[[f32; 3]]| {
            let positions = line(q, positions)?;
            let mut found = Array::<([f32; 3], f32, u32), 2>::zeros(q, "found", [positions.len(), 200])?;
            let note = kernel!(|i: usize| {
                cells.for_each_within(positions[i], |j, separation, squared_distance| {
                    found[[i, j]] = (separation, squared_distance, found[[i, j]].2 + 1);
                });
            });
            q.parallel_for("search", 0..positions.len(), note)?;
            found.to_vec()
        };
        for (row, &from) in search(&positions)?.chunks(200).zip(&positions) {
            let mut expected = vec![([0.0; 3], 0.0, 0); 200];
            for j in within(&points, periods, from, 0.2) {
                let separation = separation(periods, from, points[j as usize]);
                expected[j as usize] = (separation, squared_length(separation), 1);
            }
            assert_eq!(row, expected, "around {from:?}");
        }
        assert_error(search(&[[0.0, f32::INFINITY, 0.0]]), ErrorKind::Fault, &["[0.0, inf, 0.0]"]);
        Ok(())
    });
}

#[test]
fn bad_input_is_named() {
    for period in [0.0, -1.0, f32::NAN, f32::INFINITY] {
        assert_error(PeriodicBox::new([None, Some(period)]), ErrorKind::InvalidInput, &["period along axis 1"]);
    }
    each_device(|q| {
        let points = Array::from_slice(q, "atoms", [2], &[[0.0f32; 3], [0.0, 0.0, f32::NAN]])?;
        let space = PeriodicBox::new([None, Some(4.0), Some(3.0)])?;
        let refused = |cutoff, parts: &[&str]| {
            assert_error(CellList::new(q, &points, space, cutoff), ErrorKind::InvalidInput, parts);
        };
        refused(1.0, &["point 1 of \"atoms\"", "NaN"]);
        refused(1.75, &["\"atoms\" is 1.75", "half the period 3 along axis 2"]);
        refused(0.0, &["cutoff", "is 0.0", "from 1e-18 to 1e18"]);
        refused(f32::NAN, &["cutoff", "is NaN"]);
        Ok(())
    });
}

#[test]
fn a_tape_refuses_the_distances_to_the_copy_and_follows_the_index() {
    each_device(|q| {
        let x = line(q, &[[0.25f64], [0.75]])?;
        let space = PeriodicBox::new([None])?;
        let cells = CellList::new(q, &x, space, 1.0)?;
        let mut sums = Array::<f64, 1>::zeros(q, "sums", [2])?;
        let mut own_sums = Array::<f64, 1>::zeros(q, "own sums", [2])?;
        let mut tape = granum::Tape::new(q);
        let both = kernel!(|i: usize| {
            cells.for_each_within(x[i], |j, _, squared_distance| {
                sums[i] += squared_distance;
                own_sums[i] += space.separation(x[i], x[j])[0].powi(2);
            });
        });
        tape.parallel_for("both", 0..2, both)?;
        let ones = Array::full(q, "ones", [2], 1.0)?;
        assert_eq!(tape.backward_from(&own_sums, &ones)?.of(&x)?.to_vec()?, [[-2.0], [2.0]]);
        let error = tape.backward_from(&sums, &ones)?.of(&x).map(drop).unwrap_err();
        assert!(error.to_string().contains("says that it has no derivative"), "{error}");
        Ok(())
    });
}
