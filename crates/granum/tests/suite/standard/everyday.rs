//! One-line kernels as a newcomer writes them.

use crate::support::*;
use granum::prelude::*;

#[derive(Clone, Copy, Debug, Default, Element, PartialEq)]
struct State {
    density: f64,
}

#[granum::device]
impl std::ops::Add for State {
    type Output = State;

    fn add(self, other: State) -> State {
        State { density: self.density + other.density }
    }
}

#[derive(Clone, Copy, PartialEq, DeviceType)]
enum Boundary {
    Wall,
    Inflow(f64),
}

#[derive(DeviceType)]
struct Grid(Array<f64, 1>);

#[granum::device]
impl std::ops::Index<isize> for Grid {
    type Output = f64;

    fn index(&self, i: isize) -> &f64 {
        &self.0[(i + 2) as usize]
    }
}

/// Checks that each expression has the same value in a kernel, with `x` an array, as in Rust with `x` a `Vec`.
macro_rules! agree_on_rows {
    (|$x:ident, $n:ident, $i:ident| $($value:expr),* $(,)?) => {{
        let ($x, $n) = (table(8, |k| k as f64 * 0.5 - 1.0), 8);
        let expected = table($n, |$i| [$($value),*]);
        each_device(|q| {
            let $x = upload(q, "x", &$x)?;
            assert_holds(&Array::from_fn(q, "y", [$n], kernel!(|[$i]| [$($value),*]))?, &expected);
            Ok(())
        });
    }};
}

#[test]
fn slices_and_iterators() {
    agree_on_rows!(
        |x, n, i| [x[i], 1.0, 2.0][1..].iter().sum(),
        if [1, 2].contains(&i) { x[i] } else { 0.0 },
        [x[i], 1.0].each_ref().map(|v| *v)[0],
        (0..n).filter(|&j| j != i).map(|j| x[j]).sum(),
        (0..2).flat_map(|a| (0..2).map(move |b| a + b)).map(|d| x[(i + d) % n]).sum(),
        [x[i], -1.0].iter().copied().fold(0.0, f64::max),
        x.iter().skip(i).sum(),
        [x[i], 1.0].into_iter().reduce(|a, b| a.max(b)).unwrap(),
        (0..3).map(|d| (i + d) % n).min().unwrap() as f64,
    );
}

#[test]
fn derives_an_index_and_a_slice() {
    each_device(|q| {
        let grid = Grid(upload(q, "x", &[1.0, 2.0, 3.0])?);
        let weights: &[f64] = &vec![0.5, 0.25];
        for (boundary, expected) in [(Boundary::Wall, 4.5), (Boundary::Inflow(1.0), 0.0)] {
            let kernel = kernel!(|i: usize| {
                let mut state = State::default();
                for weight in weights {
                    state.density += if boundary == Boundary::Wall { weight * grid[i as isize - 2] } else { 0.0 };
                }
                state
            });
            assert_eq!(q.parallel_reduce("total", 0..3, Sum, kernel)?, State { density: expected });
        }
        Ok(())
    });
}

#[test]
fn comparators() {
    each_device(|q| {
        let mut x = upload(q, "x", &[1.0f64, 3.0, 2.0])?;
        q.sort_by("down", &mut x, kernel!(|a: f64, b: f64| b.total_cmp(&a).is_lt()))?;
        assert_holds(&x, &[3.0, 2.0, 1.0]);
        let mut points = upload(q, "points", &[(1, 2, 5), (0, 9, 9), (1, 2, 4)])?;
        q.sort_by("points", &mut points, kernel!(|a: (i32, i32, i32), b: (i32, i32, i32)| a < b))?;
        assert_holds(&points, &[(0, 9, 9), (1, 2, 4), (1, 2, 5)]);
        Ok(())
    });
}

/// A chain that has become a counted loop shows its indices to the prover.
#[test]
fn chains_keep_their_proofs() -> granum::Result<()> {
    macro_rules! chains {
        (|$x:ident, $n:ident, $i:ident| $($value:expr),* $(,)?) => {{
            if child_argument().is_some() {
                let q = Queue::auto()?;
                let $n = 40;
                let $x = Array::full(&q, "x", [$n], 1.0f32)?;
                $(q.parallel_reduce(stringify!($value), 0..$n, Sum, kernel!(|$i: usize| $value))?;)*
                return Ok(());
            }
            [$(stringify!($value)),*]
        }};
    }
    let chains = chains!(
        |x, n, i| (i..n).position(|k| x[k] > 2.0).unwrap_or(0),
        (i..n).rposition(|k| x[k] > 2.0).unwrap_or(0),
        (0..=i).rev().find(|&k| x[k] > 2.0).unwrap_or(0),
        u32::from((0..i).any(|k| x[k] > x[i])),
        (0..n).filter(|&k| k != i).map(|k| x[k]).fold(0.0, f32::max),
        (0..i).chain(i + 1..n).map(|k| x[k]).sum::<f32>(),
        (0..i).flat_map(|k| k..n).map(|k| x[k]).sum::<f32>(),
        (0..n).skip(i).take(5).map(|k| x[k]).reduce(f32::min).unwrap_or(0.0),
        (0..n).step_by(3).take_while(|&k| x[k] < x[i]).count(),
        x.iter().zip(x.iter().rev()).take(i).map(|(a, b)| a * b).sum::<f32>(),
        x.iter().enumerate().map(|(k, a)| a * x[k] + x[i]).min_by(f32::total_cmp).unwrap_or(0.0),
    );
    each_device(|q| {
        if !is_cpu(q) || is_native(q) {
            println!("skipped on {}: it does not explain its checks line by line", q.device());
            return Ok(());
        }
        let child = Child::new("standard::everyday::chains_keep_their_proofs", q);
        let report = child.env("GRANUM_EXPLAIN", "1").run().stderr;
        for chain in chains {
            let lines = report.split("granum: ").find(|lines| lines.starts_with(&format!("{chain:?}")));
            assert!(lines.is_some_and(|lines| lines.contains("no bounds checks")), "{chain}\nhas checks in\n{report}");
        }
        Ok(())
    });
    Ok(())
}
