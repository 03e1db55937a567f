//! The same searches by SciPy's `cKDTree`.

use super::clouds::{cloud, is_compiled, on_all_devices, sorted};
use crate::support::{line, with_scipy};
use granum_numerics::neighbours::{CellList, Coordinate, Pairs, PeriodicBox, Tree};
use std::fs;

const RADIUS: f64 = 0.125;
const K: usize = 6;

/// The coordinates are multiples of 2^-10, so that no distance is rounded.
fn compare<T: Coordinate, const D: usize>() {
    let scatter = |seed, len| cloud::<T, D>(seed, len, |_, _, random| (1024.0 * random * random).floor() / 1024.0);
    let points = scatter(1, 500);
    let queries = scatter(2, 100);
    let periods = std::array::from_fn(|axis| (axis != 1).then_some(T::ONE));
    let problem = on_all_devices(is_compiled, |q| {
        let on_device = line(q, &points)?;
        let around = line(q, &queries)?;
        let tree = Tree::new(q, &on_device)?;
        let within = tree.within(q, &around, T::of(RADIUS))?.to_vecs()?;
        let nearest = tree.nearest(q, &around, K)?;
        let cells = CellList::new(q, &on_device, PeriodicBox::new(periods)?, T::of(RADIUS))?;
        let pairs = cells.pairs(q, Pairs::Full)?.to_vecs()?;
        let exact = |points: &[[T; D]]| points.iter().map(|point| point.map(T::to_f64)).collect::<Vec<_>>();
        // What Rust prints of these is JSON.
        Ok(format!(
            "{:?}",
            [
                &exact(&points) as &dyn std::fmt::Debug,
                &exact(&queries),
                &periods.map(|period| period.map_or(0.0, T::to_f64)),
                &RADIUS,
                &within.into_iter().map(sorted).collect::<Vec<_>>(),
                &pairs.into_iter().map(sorted).collect::<Vec<_>>(),
                &nearest.indices.to_vec()?,
                &nearest.squared_distances.to_vec()?.into_iter().map(T::to_f64).collect::<Vec<_>>(),
            ]
        ))
    });
    if let Some(problem) = problem {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("searches.json"), problem).unwrap();
        with_scipy("neighbours/compare.py", folder.path());
    }
}

#[test]
fn scipy_finds_the_same_neighbours() {
    compare::<f32, 3>();
    compare::<f64, 2>();
}
