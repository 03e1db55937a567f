//! Searches for neighbours among a million points. The peer is `numerics_neighbours.cpp`.

use crate::{Bench, Result, Workload};
use granum::prelude::*;
use granum_numerics::neighbours::{Pairs, PeriodicBox, Tree, VerletList};
use std::array::from_fn;

pub const WORKLOADS: &[Workload] = &[("tree", tree), ("verlet", verlet)];

const NEAREST: usize = 10;
const CLUSTERS: u32 = 64;
/// The searches that are compared with brute force.
const SAMPLES: usize = 20;

type Point = [f32; 3];

/// Points in or near the unit cube. A million have about 30 within the radius of each.
struct Cloud {
    name: &'static str,
    is_clustered: bool,
    radius: f32,
}

const CLOUDS: [Cloud; 2] = [
    Cloud { name: "uniform", is_clustered: false, radius: 0.02 },
    Cloud { name: "clustered", is_clustered: true, radius: 0.0025 },
];

/// As in `bench_common.hpp`.
fn hash(stream: u32, index: u32) -> u32 {
    let seed = index.wrapping_add(stream.wrapping_mul(0x9E37_79B9));
    let mixed =
        [(16, 0x85EB_CA6B), (13, 0xC2B2_AE35)].iter().fold(seed, |h, &(by, odd)| (h ^ h >> by).wrapping_mul(odd));
    mixed ^ mixed >> 16
}

impl Cloud {
    /// Part 0 is the points, and part 1 the queries.
    fn part(&self, bench: &Bench, part: u32) -> Result<(Vec<Point>, Array<Point, 1>)> {
        let len = if bench.is_tiny { 500 } else { 1_000_000 };
        let unit = |stream: usize, index| f64::from(hash(stream as u32, index) >> 8) / f64::from(1 << 24);
        let point = |i| {
            let cluster = hash(10, i) % CLUSTERS;
            from_fn(|axis| {
                let uniform = unit(1 + axis, i);
                let spread = (uniform + unit(4 + axis, i) - 1.0) / f64::from(16 << (cluster % 3));
                (if self.is_clustered { unit(7 + axis, cluster) + spread } else { uniform }) as f32
            })
        };
        let points: Vec<Point> = (part * len..(part + 1) * len).map(point).collect();
        let array = Array::from_slice(&bench.q, self.name, [points.len()], &points)?;
        Ok((points, array))
    }

    fn radius(&self, bench: &Bench) -> f32 {
        if bench.is_tiny { 10.0 * self.radius } else { self.radius }
    }
}

fn squared_distances(points: &[Point], from: Point, space: PeriodicBox<f32, 3>) -> impl Iterator<Item = (f32, u32)> {
    points.iter().map(move |&to| space.separation(from, to).iter().map(|x| x * x).sum()).zip(0..)
}

fn within(points: &[Point], from: Point, space: PeriodicBox<f32, 3>, radius: f32) -> Vec<u32> {
    squared_distances(points, from, space).filter(|pair| pair.0 <= radius * radius).map(|pair| pair.1).collect()
}

fn check(case: &str, is_right: bool) -> Result<()> {
    if is_right { Ok(()) } else { Err(format!("{case} differs from brute force").into()) }
}

fn tree(bench: &Bench) -> Result<()> {
    let q = &bench.q;
    for cloud in CLOUDS {
        let (host_points, points) = cloud.part(bench, 0)?;
        let (host_queries, queries) = cloud.part(bench, 1)?;
        let radius = cloud.radius(bench);
        let tree = Tree::new(q, &points)?;
        let mut counts = Array::<u32, 1>::zeros(q, "counts", queries.shape())?;
        // The peer sorts the queries within its time, so this does too.
        let count = |counts: &mut View<u32, 1>| {
            let order = granum_numerics::neighbours::spatial_order(q, &queries)?;
            let count = kernel!(|turn: usize| {
                let query = order[turn] as usize;
                let mut found = 0;
                tree.for_each_within(queries[query], radius, |_, _| found += 1);
                counts[query] = found;
            });
            q.parallel_for("count", 0..order.len(), count)
        };

        count(&mut counts)?;
        let mut rows = tree.within(q, &queries, radius)?;
        q.sort_rows(&mut rows)?;
        let rows = rows.to_vecs()?;
        let nearest = tree.nearest(q, &queries, NEAREST)?.indices.to_vec()?;
        check("a count", rows.iter().map(|row| row.len() as u32).eq(counts.to_vec()?))?;
        for query in (0..queries.len()).step_by(queries.len() / SAMPLES) {
            check("a row", rows[query] == within(&host_points, host_queries[query], PeriodicBox::open(), radius))?;
            let all = squared_distances(&host_points, host_queries[query], PeriodicBox::open());
            let mut all: Vec<_> = all.map(|(squared, index)| (squared.to_bits(), index)).collect();
            all.select_nth_unstable(NEAREST).0.sort_unstable();
            let found = &nearest[NEAREST * query..][..NEAREST];
            check("a nearest point", found.iter().zip(all).all(|(&found, expected)| found == expected.1))?;
        }

        let report = |case: &str, median_us| bench.report(&format!("tree_{case}_{}", cloud.name), "granum", median_us);
        report("build", bench.time(|| Tree::new(q, &points).map(drop))?)?;
        report("radius", bench.time(|| tree.within(q, &queries, radius).map(drop))?)?;
        report("count", bench.time(|| count(&mut counts))?)?;
        report("nearest", bench.time(|| tree.nearest(q, &queries, NEAREST).map(drop))?)?;
    }
    Ok(())
}

fn verlet(bench: &Bench) -> Result<()> {
    let q = &bench.q;
    for cloud in CLOUDS {
        let (host_points, points) = cloud.part(bench, 0)?;
        let radius = cloud.radius(bench);
        // The peer has no periodic boxes.
        for (prefix, space) in [("verlet", PeriodicBox::open()), ("verlet_periodic", PeriodicBox::new([Some(1.0); 3])?)]
        {
            for (name, pairs) in [("full", Pairs::Full), ("half", Pairs::Half)] {
                let build = || VerletList::new(q, &points, space, radius, 0.0, pairs);
                let rows = build()?.neighbours().to_vecs()?;
                for i in (0..rows.len()).step_by(rows.len() / SAMPLES) {
                    let mut others = within(&host_points, host_points[i], space, radius);
                    others.retain(|&j| j as usize != i);
                    if pairs == Pairs::Half {
                        others.retain(|&j| !rows[j as usize].contains(&(i as u32)));
                    }
                    check("a row", others.len() == rows[i].len() && others.iter().all(|j| rows[i].contains(j)))?;
                }
                bench.report(
                    &format!("{prefix}_{name}_{}", cloud.name),
                    "granum",
                    bench.time(|| build().map(drop))?,
                )?;
            }
        }
    }
    Ok(())
}
