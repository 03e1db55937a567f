//! Verlet lists.

use super::clouds::{cloud, uniform, within};
use crate::support::{assert_error, each_device, line};
use granum::{ErrorKind, prelude::*};
use granum_numerics::neighbours::{Pairs, PeriodicBox, VerletList};
use std::array::from_fn;

#[test]
fn a_list_has_every_pair_as_the_points_move() {
    let periods = [Some(1.0f32); 3];
    let velocities = cloud::<f32, 3>(2, 60, |_, _, random| 0.03 * (random - 0.5));
    each_device(|q| {
        let mut points = uniform::<f32, 3>(1, 60);
        let mut list = VerletList::new(q, &line(q, &points)?, PeriodicBox::new(periods)?, 0.25, 0.1, Pairs::Full)?;
        let mut rebuilds = Vec::new();
        for _ in 0..6 {
            for (point, velocity) in points.iter_mut().zip(&velocities) {
                *point = from_fn(|axis| (point[axis] + velocity[axis]).rem_euclid(1.0));
            }
            let moved = line(q, &points)?;
            rebuilds.push(list.update(q, &moved)?);
            let partners = kernel!(|[i]: [usize; 1]| {
                let mut partners = 1u64 << i;
                list.for_each_within(&moved, i, |j, _, _| partners += 1 << j);
                partners
            });
            let bits = |&from| within(&points, periods, from, 0.25).iter().map(|j| 1 << j).sum();
            let expected: Vec<u64> = points.iter().map(bits).collect();
            assert_eq!(Array::from_fn(q, "partners", [60], partners)?.to_vec()?, expected);
        }
        // The fastest point goes between a third and a half of the allowed way in each step.
        assert_eq!(rebuilds, [false, false, true, false, false, true]);
        Ok(())
    });
}

#[test]
fn a_rebuild_is_due_beyond_half_the_skin() {
    each_device(|q| {
        let pair = |x: f32| Array::from_slice(q, "atoms", [2], &[[0.0; 3], [x, 0.0, 0.0]]);
        let space = PeriodicBox::new([Some(8.0), None, None])?;
        let mut list = VerletList::new(q, &pair(1.5)?, space, 1.0, 0.5, Pairs::Half)?;
        for (x, is_stale) in [(1.5, false), (1.25, false), (1.24, true), (1.76, true), (-14.5, false)] {
            assert_eq!(list.is_stale(q, &pair(x)?)?, is_stale, "at {x}");
        }
        assert_error(list.update(q, &pair(f32::NAN)?), ErrorKind::InvalidInput, &["point 1 of \"atoms\"", "NaN"]);
        assert_eq!(list.neighbours().to_vecs()?, [vec![1], vec![]]);
        assert!(list.update(q, &pair(0.5)?)?);
        assert_eq!(list.neighbours().values().len(), 1);

        let none = line(q, &[[0.0; 3]; 0])?;
        assert!(list.update(q, &none)?);
        assert!(!list.update(q, &none)?);
        assert_eq!(list.neighbours().rows(), 0);

        let refused = |cutoff, skin, parts: &[&str]| {
            assert_error(VerletList::new(q, &none, space, cutoff, skin, Pairs::Full), ErrorKind::InvalidInput, parts);
        };
        refused(1.0, -0.5, &["skin", "is -0.5"]);
        refused(-1.0, 2.0, &["cutoff", "is -1.0"]);
        refused(3.5, 1.0, &["cutoff plus the skin", "is 4.5", "half the period 8"]);
        Ok(())
    });
}

#[test]
fn a_search_in_a_stale_list_is_a_fault() {
    each_device(|q| {
        let points = line(q, &[[0.0f32; 3], [1.0, 0.0, 0.0]])?;
        let list = VerletList::new(q, &points, PeriodicBox::open(), 1.0, 0.5, Pairs::Full)?;
        let search = |points: &[[f32; 3]]| {
            let points = line(q, points)?;
            q.parallel_for("search", 0..2, kernel!(|i: usize| list.for_each_within(&points, i, |_, _, _| {})))?;
            q.fence()
        };
        search(&[[0.0; 3], [1.25, 0.0, 0.0]])?;
        for (x, text) in [(1.26, "[1.26, 0.0, 0.0]"), (f32::NAN, "NaN")] {
            assert_error(search(&[[0.0; 3], [x, 0.0, 0.0]]), ErrorKind::Fault, &["point 1", text, "`update`"]);
        }
        assert_error(search(&[[0.0; 3]; 3]), ErrorKind::Fault, &["2 points, and not 3"]);
        Ok(())
    });
}
