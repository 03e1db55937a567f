//! The tree.

use super::clouds::{awkward, cloud, is_compiled, on_all_devices, separation, sorted, squared_length, uniform, within};
use crate::support::{assert_error, each_device, is_quick, line};
use granum::{ErrorKind, prelude::*};
use granum_numerics::neighbours::{Coordinate, Tree, spatial_order};

fn nearest<T: Coordinate, const D: usize>(points: &[[T; D]], from: [T; D], k: usize) -> Vec<(T, u32)> {
    let mut all: Vec<_> = points.iter().map(|&to| squared_length(separation([None; D], from, to))).zip(0..).collect();
    all.sort_by(|a, b| a.partial_cmp(b).unwrap());
    all.truncate(k);
    all
}

fn compare<T: Coordinate, const D: usize>(suits: fn(&Queue) -> bool, points: &[[T; D]], radii: &[f64], ks: &[usize]) {
    let mut queries = cloud::<T, D>(9, 12, |i, _, random| if i == 0 { 1e9 } else { 2.0 * random - 0.5 });
    queries.extend(points.iter().step_by(points.len() / 11 + 1));
    let found = on_all_devices(suits, |q| {
        let tree = Tree::new(q, &line(q, points)?)?;
        let queries = line(q, &queries)?;
        let mut rows = Vec::new();
        for &radius in radii {
            rows.push(tree.within(q, &queries, T::of(radius))?.to_vecs()?);
        }
        let mut tables = Vec::new();
        for &k in ks {
            let table = tree.nearest(q, &queries, k)?;
            assert_eq!(table.indices.shape(), [queries.len(), k.min(points.len())]);
            tables.push(table.squared_distances.to_vec()?.into_iter().zip(table.indices.to_vec()?).collect::<Vec<_>>());
        }
        Ok((rows, tables))
    });
    let Some((rows, tables)) = found else { return };
    for (rows, &radius) in rows.into_iter().zip(radii) {
        let expected: Vec<_> = queries.iter().map(|&from| within(points, [None; D], from, T::of(radius))).collect();
        assert_eq!(rows.into_iter().map(sorted).collect::<Vec<_>>(), expected, "within {radius}");
    }
    for (table, &k) in tables.into_iter().zip(ks) {
        let expected: Vec<_> = queries.iter().flat_map(|&from| nearest(points, from, k)).collect();
        assert_eq!(table, expected, "the nearest {k}");
    }
}

fn compare_awkward<T: Coordinate, const D: usize>() {
    for (name, points) in awkward::<T, D>(600) {
        println!("{name}");
        compare(is_compiled, &points, &[0.0, 0.125, f64::INFINITY], &[0, 1, 7, 32, 33, usize::MAX]);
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
    for (_, points) in &awkward::<f32, 3>(300)[1..3] {
        compare(|_| true, points, &[0.25], &[5, 40]);
    }
}

#[test]
fn sizes_around_a_new_level() {
    for len in [16, 256, 257, 4096, 4097, 65_537] {
        compare::<f32, 3>(is_quick, &uniform(len as u64, len), &[0.1], &[3]);
    }
}

/// A search that tested every point for each would make 10^11 tests.
#[test]
fn equal_points_and_a_distant_one_leave_searches_short() {
    let len = 300_000;
    let points = cloud::<f32, 3>(1, len, |i, _, random| match i {
        0 => 1e18,
        _ if i % 2 == 1 => -1.0,
        _ => random,
    });
    let found = on_all_devices(is_quick, |q| {
        let points = line(q, &points)?;
        Tree::new(q, &points)?.nearest(q, &points, 1)?.indices.to_vec()
    });
    let expected = (0..len as u32).map(|i| if i % 2 == 1 { 1 } else { i });
    assert!(found.is_none_or(|found| found.into_iter().eq(expected)));
}

#[test]
fn consecutive_points_of_a_lattice_are_adjacent() {
    let points = cloud::<f32, 3>(0, 512, |i, axis, _| (i >> (3 * axis) & 7) as f64);
    let order = on_all_devices(|_| true, |q| spatial_order(q, &line(q, &points)?)?.to_vec()).unwrap();
    for pair in order.windows(2) {
        assert_eq!(squared_length(separation([None; 3], points[pair[0] as usize], points[pair[1] as usize])), 1.0);
    }
}

#[test]
fn a_kernel_searches_a_tree_over_a_strided_view() {
    let all = uniform::<f32, 3>(3, 600);
    let points: Vec<_> = all.iter().copied().step_by(2).rev().collect();
    let radius = |i: usize| 0.02 * i as f32;
    each_device(|q| {
        let all = line(q, &all)?;
        let tree = Tree::new(q, &all.slice((0..600).step_by(2).rev()))?;
        let search = kernel!(|[i]: [usize; 1]| {
            let mut indices = 0;
            let mut farthest = 0.0f32;
            tree.for_each_within(all[i], 0.02 * i as f32, |j, squared_distance| {
                indices += j as u32;
                farthest = farthest.max(squared_distance);
            });
            let mut nearest = [(0.0, 0); 3];
            let mut len = 0;
            tree.for_each_nearest::<3>(all[i], |j, squared_distance| {
                nearest[len] = (squared_distance, j as u32);
                len += 1;
            });
            (indices, farthest, nearest)
        });
        let found = Array::from_fn(q, "found", [20], search)?.to_vec()?;
        for (i, (from, (indices, farthest, three))) in all.to_vec()?.into_iter().zip(found).enumerate() {
            let near = within(&points, [None; 3], from, radius(i));
            assert_eq!(indices, near.iter().sum::<u32>());
            assert_eq!(farthest, nearest(&points, from, near.len()).last().map_or(0.0, |last| last.0));
            assert_eq!(three[..], nearest(&points, from, 3));
        }
        Ok(())
    });
}

#[test]
fn bad_input_is_named() {
    each_device(|q| {
        let good = line(q, &[[0.0f32; 3]])?;
        let tree = Tree::new(q, &good)?;
        for (bad, text) in [(f32::NAN, "NaN"), (f32::NEG_INFINITY, "-inf"), (2e18, "2e18")] {
            let points = Array::from_slice(q, "atoms", [3], &[[0.0; 3], [1.0, bad, 1.0], [bad; 3]])?;
            let parts = ["point 1 of \"atoms\"", text, "1e18"];
            assert_error(Tree::new(q, &points), ErrorKind::InvalidInput, &parts);
            assert_error(tree.within(q, &points, 1.0), ErrorKind::InvalidInput, &parts);
            assert_error(tree.nearest(q, &points, 1), ErrorKind::InvalidInput, &parts);
        }
        assert_error(tree.within(q, &good, -1.0), ErrorKind::InvalidInput, &["radius", "-1"]);
        assert_error(tree.within(q, &good, f32::NAN), ErrorKind::InvalidInput, &["radius", "NaN"]);

        let search = |point: [f32; 3], radius: f32| {
            q.parallel_for("search", 0..1, kernel!(|_: usize| tree.for_each_within(point, radius, |_, _| {})))?;
            q.fence()
        };
        assert_error(search([1.0, f32::NAN, 2.0], 1.0), ErrorKind::Fault, &["[1.0, NaN, 2.0]"]);
        assert_error(search([1.0; 3], -2.0), ErrorKind::Fault, &["radius", "-2"]);

        let none = good.slice(0..0);
        assert_eq!(tree.within(q, &none, 1.0)?.rows(), 0);
        assert_eq!(tree.nearest(q, &none, 1)?.indices.shape(), [0, 1]);
        Ok(())
    });
}
