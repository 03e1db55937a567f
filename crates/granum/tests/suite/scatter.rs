//! `Scatter`: reductions into arrays.

use crate::support::*;
use granum::prelude::*;

#[test]
fn contributions_add_to_what_a_target_of_any_size_holds() {
    each_device(|q| {
        let mut random = Random::new(10);
        for bins in [1, 7, 256, 5000, affordable(q, 300_000, 20_000)] {
            let keys = table(affordable(q, 60_000, 2000), |_| random.below(bins));
            let key = upload(q, "key", &keys)?;
            let mut expected = table(bins, |bin| bin as f64);
            let mut target = upload(q, "target", &expected)?;
            assert_eq!(target.host()?[0], 0.0);
            let mut sums = Scatter::new(&mut target, Sum);
            for n in [keys.len(), 0, 10] {
                q.parallel_for("sums", 0..n, kernel!(|i| sums.add(key[i], 0.5 * i as f64)))?;
                (0..n).for_each(|i| expected[keys[i]] += 0.5 * i as f64);
            }
            assert_eq!(target.host()?[0], expected[0]);
            assert_holds(&target, &expected);
        }
        Ok(())
    });
}

#[test]
fn a_strided_target_leaves_its_neighbours_alone() {
    each_device(|q| {
        for layout in [row_major, column_major] {
            let mut a = Array::full(q, "a", layout([4, 3, 5]), 100u8)?;
            let mut target = a.slice_mut((1..3, 1, 1..));
            let mut counts = Scatter::new(&mut target, Sum);
            q.parallel_for("counts", [0..30, 0..40], kernel!(|[i, j]| counts.add([i % 2, j % 4], 2)))?;
            let inside = |at: usize| (1..3).contains(&(at / 15)) && at / 5 % 3 == 1 && at % 5 >= 1;
            // 150 contributions of 2 wrap a byte.
            assert_holds(&a, &table(60, |at| if inside(at) { 144 } else { 100 }));
        }
        Ok(())
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Bounds {
    low: f64,
    high: f64,
    count: u32,
}

#[derive(Clone, Copy, DeviceType)]
struct Enclose;

#[granum::device]
impl Reducer<Bounds> for Enclose {
    fn identity(&self) -> Bounds {
        Bounds { low: f64::INFINITY, high: f64::NEG_INFINITY, count: 0 }
    }

    fn join(&self, a: Bounds, b: Bounds) -> Bounds {
        Bounds { low: a.low.min(b.low), high: a.high.max(b.high), count: a.count + b.count }
    }
}

#[test]
fn one_kernel_scatters_with_several_reducers() {
    each_device(|q| {
        let mut random = Random::new(12);
        let n = affordable(q, 20_000, 500);
        let data = table(n, |_| random.within(1..60) as f64);
        let x = upload(q, "x", &data)?;
        // The last of the six bins receives nothing.
        let mut expected = [(-40i16, (5.0, usize::MAX), Bounds { low: 3.0, high: 3.0, count: 1 }); 6];
        let mut most = Array::full(q, "most", [6], expected[0].0)?;
        let mut least = Array::full(q, "least", [6], expected[0].1)?;
        let mut bounds = Array::full(q, "bounds", [6], expected[0].2)?;
        let (mut maxima, mut minima) = (Scatter::new(&mut most, Max), Scatter::new(&mut least, MinLoc));
        let mut boxes = Scatter::new(&mut bounds, Enclose);
        q.parallel_for(
            "several",
            0..n,
            kernel!(|i| {
                maxima.add(i % 5, -(x[i] as i16));
                minima.add(i % 5, (x[i], i));
                boxes.add(i % 5, Bounds { low: x[i], high: x[i], count: 1 });
            }),
        )?;
        for (i, &value) in data.iter().enumerate() {
            let (most, least, bounds) = &mut expected[i % 5];
            *most = (*most).max(-(value as i16));
            if (value, i) < *least {
                *least = (value, i);
            }
            *bounds = Bounds { low: bounds.low.min(value), high: bounds.high.max(value), count: bounds.count + 1 };
        }
        assert_holds(&most, &expected.map(|bin| bin.0));
        assert_holds(&least, &expected.map(|bin| bin.1));
        assert_holds(&bounds, &expected.map(|bin| bin.2));
        Ok(())
    });
}

#[test]
fn teams_scatter_once_per_thread_while_they_reduce() {
    each_geometry(2, |q, teams, size| {
        let mut target = Array::<[u32; 2], 1>::zeros(q, "target", [3])?;
        let mut counts = Scatter::new(&mut target, Sum);
        let kernel = kernel!(|team: Team| {
            counts.add(0, [1, 2]);
            team.lanes(0..5).for_each(|j| counts.add(1, [1, j]));
            team.all(0..100).for_each(|j| counts.add(2, [1, j]));
            1u32
        });
        let threads = 2 * size as u32;
        assert_eq!(q.parallel_reduce("teams", teams, Sum, kernel)?, threads);
        assert_holds(&target, &[[threads, 2 * threads], [5 * threads, 10 * threads], [200, 9900]]);
        Ok(())
    });
}

#[test]
fn a_scatter_that_is_never_dropped_loses_nothing() {
    each_device(|q| {
        let mut bins = Array::<u32, 1>::zeros(q, "bins", [4])?;
        let mut counts = std::mem::ManuallyDrop::new(Scatter::new(&mut bins, Sum));
        let counts = &mut *counts;
        q.parallel_for("counts", 0..4000, kernel!(|i| counts.add(i % 4, 1)))?;
        assert_filled(&bins, 1000);
        Ok(())
    });
}
