//! Each method, with each kind of operator.

use super::systems::*;
use crate::support::*;
use faer::linalg::solvers::Solve;
use granum::{Result, prelude::*};
use granum_numerics::solve::*;
use granum_numerics::{Complex, Scalar};

fn solves_random_systems<T: Scalar>(q: &Queue, sizes: &[usize], tolerance: f64) -> Result<()> {
    for (method, &rows) in METHODS.into_iter().flat_map(|method| sizes.iter().map(move |rows| (method, rows))) {
        let system = System::<T>::random(rows as u64, rows, method == Method::Cg);
        let a = system.upload(q)?;
        let b = random::<T>(1, rows);
        let mut x = line(q, &random(2, rows))?;
        let mut solver = Solver::new(q, method, &a).preconditioner(Jacobi::new(q, &a)?);
        system.assert_solved(solver.solve(&mut x, &*line(q, &b)?, tolerance)?, &x, &b, tolerance);
    }
    Ok(())
}

#[test]
fn real_systems_of_awkward_sizes_are_solved() {
    each_device(|q| solves_random_systems::<f64>(q, &[1, if is_quick(q) { 4099 } else { 33 }], 1e-11));
}

#[test]
fn complex_systems_in_single_precision_are_solved() {
    each_device(|q| solves_random_systems::<Complex<f32>>(q, &[19], 1e-5));
}

#[test]
fn a_solver_is_kept_for_sides_of_any_size_and_stride_and_agrees_with_faer() {
    const ROWS: usize = 12;
    let system = System::<f64>::random(3, ROWS, true);
    let dense = faer::Mat::from_fn(ROWS, ROWS, |row, column| *system.entries.get(&(row, column)).unwrap_or(&0.0));
    let b = random::<f64>(4, ROWS);
    let expected = dense.partial_piv_lu().solve(faer::Col::from_fn(ROWS, |row| b[row]));
    each_device(|q| {
        let a = system.upload(q)?;
        for method in METHODS {
            let mut solver = Solver::new(q, method, &a);
            for scale in [1e-300, 1e300] {
                let backwards: Vec<_> = b.iter().rev().map(|value| value * scale).collect();
                let mut pairs = Array::<f64, 2>::zeros(q, "pairs", row_major([ROWS, 2]))?;
                solver.solve(&mut pairs.slice_mut((.., 1)), &line(q, &backwards)?.slice((0..ROWS).rev()), 1e-12)?;
                let expected: Vec<_> = expected.iter().flat_map(|value| [0.0, value * scale]).collect();
                assert_close(&pairs.to_vec()?, &expected, 1e-11);
            }
        }
        Ok(())
    });
}

#[test]
fn a_guess_that_is_right_and_a_side_of_zeroes_take_no_iteration() {
    each_device(|q| {
        let a = System::<f64>::dense([[2.0, 1.0], [1.0, 3.0]]).upload(q)?;
        let mut solver = Solver::new(q, Method::Cg, &a);
        let mut x = line(q, &[1.0, -1.0])?;
        assert_eq!(solver.solve(&mut x, &*line(q, &[1.0, -2.0])?, 1e-8)?.iterations, 0);
        assert_eq!(solver.solve(&mut x, &*line(q, &[0.0, 0.0])?, 1e-8)?.iterations, 0);
        assert_eq!(x.to_vec()?, [0.0; 2]);
        let empty = System::<f64>::dense([]).upload(q)?;
        let mut solver = Solver::new(q, Method::Cg, &empty).preconditioner(Multigrid::new(q, &empty)?);
        assert_eq!(solver.solve(&mut *line(q, &[])?, &*line(q, &[])?, 1e-8)?.residual, 0.0);
        Ok(())
    });
}

/// The negative second difference, plus a diagonal.
#[granum::device]
fn row_of(diagonal: &View<f64, 1>, x: &View<f64, 1>, i: usize) -> f64 {
    let left = if i > 0 { x[i - 1] } else { 0.0 };
    let right = if i + 1 < x.len() { x[i + 1] } else { 0.0 };
    left + right - diagonal[i] * x[i]
}

#[test]
fn launches_serve_as_an_operator_on_the_device_and_stepwise_and_a_hook_changes_nothing() {
    const ROWS: usize = 20;
    let weights: Vec<_> = (0..ROWS).map(|row| 2.0 + (row % 3) as f64 / 8.0).collect();
    let beside = (1..ROWS).flat_map(|row| [((row, row - 1), 1.0), ((row - 1, row), 1.0)]);
    let system =
        System { rows: ROWS, entries: beside.chain((0..ROWS).map(|row| ((row, row), -weights[row]))).collect() };
    let b = random::<f64>(5, ROWS);
    each_device(|q| {
        let diagonal = line(q, &weights)?;
        let side = line(q, &b)?;
        let stencil = operator(ROWS, &diagonal, |graph, y, x| {
            graph.parallel_for("stencil", 0..ROWS, kernel!(|i: usize| y[i] = row_of(&diagonal, x, i)))
        });
        let mut solver = Solver::new(q, Method::Cg, stencil);
        let mut x = side.zeros_like("x")?;
        let reached = solver.solve(&mut x, &side, 1e-10)?;
        system.assert_solved(reached, &x, &b, 1e-10);

        let mut seen = Vec::new();
        let mut watched = side.zeros_like("watched")?;
        assert_eq!(solver.solve(&mut watched, &side, Goal::new(1e-10).progress(|now| seen.push(now)))?, reached);
        assert_eq!(watched.to_vec()?, x.to_vec()?);
        let iterations: Vec<_> = seen.iter().map(|now| now.iterations).collect();
        assert_eq!(iterations, [1, 2, 4, 8, 16, reached.iterations]);
        assert!(seen[0].residual > 0.01 && seen[5].residual <= 1e-10);

        let multiply = |y: &mut Array<f64, 1>, x: &mut Array<f64, 1>| {
            q.parallel_for("stencil", 0..ROWS, kernel!(|i: usize| y[i] = row_of(&diagonal, x, i)))
        };
        x.fill(0.0)?;
        system.assert_solved(stepwise_cg(multiply, &mut x, &side, 1e-10)?, &x, &b, 1e-10);
        x.fill(0.0)?;
        let reached = preconditioned_stepwise_cg(multiply, |z, r| z.combine(0.0, -0.5, r), &mut x, &side, 1e-10)?;
        system.assert_solved(reached, &x, &b, 1e-10);
        Ok(())
    });
}

fn solves_when_scaled<T: Scalar>(factors: [f64; 2], tolerance: f64) {
    let b = random::<T>(2, 9);
    each_device(|q| {
        for factor in factors {
            let mut system = System::<T>::random(1, 9, true);
            system.entries.values_mut().for_each(|value| *value *= T::from_f64(factor));
            let a = system.upload(q)?;
            for method in METHODS {
                let mut x = Array::zeros(q, "x", [9])?;
                let reached = Solver::new(q, method, &a).solve(&mut x, &*line(q, &b)?, tolerance)?;
                system.assert_solved(reached, &x, &b, tolerance);
            }
        }
        Ok(())
    });
}

#[test]
fn a_matrix_may_have_entries_whose_squares_overflow_or_underflow() {
    solves_when_scaled::<f64>([1e170, 1e-170], 1e-10);
    solves_when_scaled::<Complex<f32>>([1e25, 1e-25], 1e-4);
}
