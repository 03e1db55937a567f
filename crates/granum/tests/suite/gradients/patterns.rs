//! Arrays that are updated, gathered and scattered, reductions and scans, and captured numbers.

use super::{Line, assert_close, assert_derivatives, sample};
use crate::support::{assert_filled, assert_holds, each_device, in_child, is_native, table, upload};
use granum::{Profiler, Result, Tape, prelude::*};

#[test]
fn arrays_that_are_overwritten_and_updated_in_place() {
    assert_derivatives(
        14,
        |tape, y, x| {
            tape.copy(y, x)?;
            tape.parallel_for("square", 0..14, kernel!(|i| x[i] *= x[i]))?;
            let twice = kernel!(|i: usize| {
                for k in 0..i % 3 + 1 {
                    y[i] = y[i].sin() * x[i + k - i % 3];
                    y[i] -= y[i] * x[i] * 0.1;
                }
            });
            tape.parallel_for("twice", 0..14, twice)?;
            tape.fill(&mut y.slice_mut(3..5), 1.5)?;
            tape.parallel_for("alternate", (0..14).step_by(2), kernel!(|i| y[i] *= x[13 - i]))
        },
        |x| {
            let square = table(14, |i| x[i] * x[i]);
            let mut y = x.to_vec();
            for i in 0..14 {
                for k in 0..i % 3 + 1 {
                    y[i] = y[i].sin() * square[i + k - i % 3];
                    y[i] -= y[i] * square[i] * 0.1;
                }
            }
            y[3..5].fill(1.5);
            (0..14).step_by(2).for_each(|i| y[i] *= square[13 - i]);
            y
        },
    );
}

#[test]
fn gathers_accumulations_and_scatters() {
    let links = table(40, |k| [k * k % 10, (7 * k + 3) % 10]);
    assert_derivatives(
        10,
        |tape, y, x| {
            let edges = upload(tape.queue(), "edges", &links)?;
            let flux = kernel!(|e: usize| {
                let [a, b] = edges[e];
                let flux = (x[a] - x[b]).tanh();
                y[a] -= flux;
                y[b] += flux * x[a];
            });
            tape.parallel_for("flux", 0..40, flux)?;
            tape.parallel_for("atomics", 0..40, kernel!(|e| _ = y.atomic_add(links[e][1], x[e % 10].powi(3))))?;
            let mut sums = Scatter::new(y, Sum);
            tape.parallel_for("scatter", 0..40, kernel!(|e| sums.add(e % 3, x[edges[e][0]].exp())))?;
            let mut exact = Scatter::new(y, ExactSum);
            tape.parallel_for("exact", 0..40, kernel!(|e| exact.add(e % 7, x[e % 10].ln())))
        },
        |x| {
            let mut y = vec![0.0; 10];
            for (e, &[a, b]) in links.iter().enumerate() {
                y[a] -= (x[a] - x[b]).tanh();
                y[b] += (x[a] - x[b]).tanh() * x[a] + x[e % 10].powi(3);
                y[e % 3] += x[a].exp();
                y[e % 7] += x[e % 10].ln();
            }
            y
        },
    );
}

#[test]
fn many_indices_may_store_one_value() {
    assert_derivatives(
        4,
        |tape, y, x| {
            let targets = upload(tape.queue(), "targets", &table(300, |k| k % 4))?;
            tape.parallel_for("repeat", 0..300, kernel!(|k| y[targets[k]] = x[targets[k]].exp()))
        },
        |x| table(4, |i| x[i].exp()),
    );
}

#[test]
fn views_of_one_array_that_overlap_or_are_apart() {
    assert_derivatives(
        12,
        |tape, y, x| {
            let (left, right, whole) = (x.slice(..10), x.slice(2..), x.slice((0..12).rev()));
            tape.parallel_for("overlap", 0..10, kernel!(|i| y[i] = left[i] * right[i] + whole[i] * x[i]))?;
            let (low, mut high) = y.split_at_mut(0, 5);
            tape.parallel_for("apart", 0..5, kernel!(|i| high[i] *= low[4 - i]))
        },
        |x| {
            let y = table(10, |i| x[i] * x[i + 2] + x[11 - i] * x[i]);
            table(10, |i| if i < 5 { y[i] } else { y[i] * y[9 - i] })
        },
    );
}

/// Composes maps `x -> a x + b`, which does not commute.
#[derive(Clone, Copy, DeviceType)]
struct Compose;

#[granum::device]
impl Reducer<(f64, f64)> for Compose {
    fn identity(&self) -> (f64, f64) {
        (1.0, 0.0)
    }

    fn join(&self, first: (f64, f64), second: (f64, f64)) -> (f64, f64) {
        (first.0 * second.0, second.0 * first.1 + second.1)
    }
}

#[test]
fn reductions_that_stay_on_the_device() {
    assert_derivatives(
        21,
        |tape, y, x| {
            let mut both = Array::<(f64, f64), 0>::zeros(tape.queue(), "both", [])?;
            let mut norm = Array::<f64, 0>::zeros(tape.queue(), "norm", [])?;
            tape.parallel_reduce_into(
                "both",
                [0..3, 0..7],
                (Max, Product),
                &mut both,
                kernel!(|[i, j]| (x[7 * i + j].sin(), x[7 * i + j])),
            )?;
            let squares = kernel!(|i: usize| {
                y[i] = x[i] * x[i];
                y[i]
            });
            tape.parallel_reduce_into("norm", 0..21, ExactSum, &mut norm, squares)?;
            tape.parallel_for("scale", 0..21, kernel!(|i| y[i] = y[i] / norm[[]].sqrt() + both[[]].0 * both[[]].1))
        },
        |x| {
            let norm = x.iter().map(|x| x * x).sum::<f64>().sqrt();
            let both = x.iter().map(|x| x.sin()).fold(0.0, f64::max) * x.iter().product::<f64>();
            table(21, |i| x[i] * x[i] / norm + both)
        },
    );
}

#[test]
fn scans_of_any_length() {
    for len in [1, 2, 13] {
        assert_derivatives(
            len,
            |tape, y, x| {
                let mut total = Array::<f64, 0>::zeros(tape.queue(), "total", [])?;
                tape.parallel_scan_into(
                    "sums",
                    0..len,
                    Sum,
                    &mut total,
                    kernel!(|i| x[i].sqrt()),
                    kernel!(|i, sum| y[i] = sum * x[i]),
                )?;
                let recur = kernel!(|i, before: (f64, f64)| y[i] = y[i] * before.1 + before.0 * total[[]]);
                tape.parallel_scan("recur", 0..len, Compose, kernel!(|i| (x[i], x[i].cos())), recur).map(drop)
            },
            |x| {
                let sum = |end: usize| x[..end].iter().map(|x| x.sqrt()).sum::<f64>();
                let map = |end: usize| x[..end].iter().fold((1.0, 0.0), |(a, b), x| (a * x, x * b + x.cos()));
                table(len, |i| sum(i) * x[i] * map(i).1 + map(i).0 * sum(len))
            },
        );
    }
}

#[test]
fn the_last_reduction_is_the_one_that_is_differentiated() {
    each_device(|q| {
        let x = upload(q, "x", &[3.0, 0.0, 5.0, -2.0])?;
        let mut tape = Tape::new(q);
        tape.parallel_reduce("product", 0..4, Product, kernel!(|i| x[i]))?;
        assert_holds(&tape.backward()?.of(&x)?, &[0.0, -30.0, 0.0, 0.0]);
        tape.parallel_reduce("where", 0..4, MinLoc, kernel!(|i| (x[i] * x[i] * x[i], i)))?;
        assert_holds(&tape.backward()?.of(&x)?, &[0.0, 0.0, 0.0, 12.0]);
        tape.parallel_reduce("none", 0..0, Product, kernel!(|i| x[i]))?;
        assert_filled(&tape.backward()?.of(&x)?, 0.0);
        Ok(())
    });
}

#[derive(DeviceType)]
struct Material {
    steps: usize,
    moduli: [f64; 2],
    density: f32,
}

#[granum::device]
impl Material {
    fn stress(&self, strain: f64) -> f64 {
        (0..self.steps).fold(strain, |stress, k| stress * self.moduli[k % 2]) * f64::from(self.density)
    }
}

#[test]
fn captured_numbers_and_their_fields() {
    each_device(|q| {
        let values = sample(1, 50);
        let x = upload(q, "x", &values)?;
        let mut y = Line::zeros(q, "y", [50])?;
        let scale = 2.0;
        let material = Material { steps: 3, moduli: [2.0, 0.75], density: 0.5 };
        let mut tape = Tape::new(q);
        tape.watch(&scale)?;
        tape.watch(&material.moduli[0])?;
        tape.watch(&material.density)?;
        let borrowed = &material;
        tape.parallel_for("stress", 0..50, kernel!(|i| y[i] = scale * borrowed.stress(x[i])))?;
        let loss = tape.parallel_reduce("loss", 0..50, Sum, kernel!(|i| y[i] * scale))?;

        let (by_scale, by_modulus, by_density, by_x) =
            tape.backward()?.of((&scale, &material.moduli[0], &material.density, &x))?;
        assert_close("the gradient", &[by_scale, by_modulus, tape.forward_by(&scale)?.of_total()?], &[loss; 3]);
        assert!((f64::from(by_density) / loss - 2.0).abs() < 1e-5, "{by_density} for a loss of {loss}");
        assert_filled(&by_x, 6.0);
        Ok(())
    });
}

#[derive(Clone, Copy, Element, Row)]
struct Body {
    mass: f64,
    speed: f64,
}

#[test]
fn layouts_slices_and_columns() {
    each_device(|q| {
        let grid = Array::from_fn(q, "grid", row_major([3, 4]), kernel!(|[i, j]| (4 * i + j) as f64))?;
        let bodies =
            Soa::<Body>::from_slice(q, "bodies", &[Body { mass: 2.0, speed: 3.0 }, Body { mass: 5.0, speed: 7.0 }])?;
        let mut tape = Tape::new(q);
        let energy = kernel!(
            |[i, j]: [usize; 2]| grid[[i, j]] * grid[[i, j]] + bodies.get(j % 2).mass * bodies.get(j % 2).speed
        );
        tape.parallel_reduce("energy", [0..3, 0..4], Sum, energy)?;
        let (whole, column, masses) = tape.backward()?.of((&grid, &grid.slice((.., 1)), &bodies.columns().mass))?;
        assert_holds(&whole, &table(12, |k| 2.0 * k as f64));
        assert_holds(&column, &[2.0, 10.0, 18.0]);
        assert_holds(&masses, &[18.0, 42.0]);
        Ok(())
    });
}

#[test]
fn the_derivatives_of_consecutive_launches_fuse() -> Result<()> {
    in_child("gradients::patterns::the_derivatives_of_consecutive_launches_fuse", |q| {
        let x = Line::full(q, "x", [100], 3.0)?;
        let mut y = Line::zeros(q, "y", [100])?;
        let mut tape = Tape::new(q);
        tape.parallel_for("square", 0..100, kernel!(|i| y[i] = x[i] * x[i]))?;
        tape.parallel_reduce("loss", 0..100, Sum, kernel!(|i| y[i] * y[i]))?;
        let profiler = Profiler::start();
        assert_filled(&tape.backward()?.of(&x)?, 108.0);
        let profile = profiler.profile()?.to_string();
        // Without libLLVM each runs by itself, in the interpreter.
        let fused = "the derivative of loss + the derivative of square";
        assert!(is_native(q) || profile.contains(fused), "{profile}");
        Ok(())
    })
}
