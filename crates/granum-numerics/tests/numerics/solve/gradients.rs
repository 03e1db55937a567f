//! Solves on a tape, and a tape as an operator.

use super::systems::{METHODS, System};
use crate::derivatives::assert_derivatives;
use crate::support::*;
use granum::ErrorKind::InvalidInput;
use granum::{Result, Tape, prelude::*};
use granum_numerics::Complex;
use granum_numerics::solve::{Jacobi, Jacobian, Method, Solver, TapedSolver};

type C64 = Complex<f64>;

/// Gauss and Seidel's method, for the pattern of the system with other values.
fn plain_solution(system: &System<C64>, values: &[C64], b: &[C64]) -> Vec<C64> {
    let system = System { rows: system.rows, entries: system.entries.keys().copied().zip(values.to_vec()).collect() };
    let mut x = vec![C64::ZERO; b.len()];
    for row in (0..b.len()).cycle().take(100 * b.len()) {
        let product = system.times(&x)[row];
        x[row] += (b[row] - product) / system.entries[&(row, row)];
    }
    x
}

#[test]
fn solves_with_a_changing_matrix_have_derivatives_by_its_values_and_the_side() {
    each_device(|q| {
        let system = System::<C64>::random(1, 5, false);
        let mut a = system.upload(q)?;
        let solver = TapedSolver::new(q, &a, |a, x, b| {
            Solver::new(q, Method::BiCgStab, a).preconditioner(Jacobi::new(q, a)?).solve(x, b, 1e-12)
        })?;
        let values = a.values().to_vec()?;
        let side = random(2, 5);
        let mut b = line(q, &side)?;
        let mut x = Array::full(q, "x", [5], C64::new(f64::NAN, 0.0))?;
        let turn = C64::new(0.6, 0.9);
        let mut tape = Tape::new(q);
        solver.solve(&mut tape, &mut x, a.values(), &b)?;
        granum_numerics::dense::scal(&mut tape, a.values_mut(), turn)?;
        solver.solve(&mut tape, &mut b, a.values(), &x)?;

        let plain = |values: &[C64], b: &[C64]| {
            let turned: Vec<_> = values.iter().map(|value| value * turn).collect();
            plain_solution(&system, &turned, &plain_solution(&system, values, b))
        };
        assert_derivatives(&tape, &b, (&b, &side), |side| plain(&values, side))?;
        assert_derivatives(&tape, &b, (a.values(), &values), |values| plain(values, &side))?;
        assert_error(solver.solve(&mut tape, &mut x, &b, &b), InvalidInput, &["has 5 elements", "entries"]);
        Ok(())
    });
}

const POINTS: usize = 6;
/// Bratu's parameter, times the square of the spacing.
const SOURCE: f64 = 3.0 / 49.0;

/// `-u'' + drift * u' = 3 exp(u)`, with zeros beyond both ends.
fn bratu(tape: &mut Tape, f: &mut View<f64, 1>, u: &View<f64, 1>, drift: f64) -> Result<()> {
    let residual = kernel!(|i: usize| {
        let left = if i > 0 { u[i - 1] } else { 0.0 };
        let right = if i + 1 < POINTS { u[i + 1] } else { 0.0 };
        f[i] = 2.0 * u[i] - left - right + drift * (right - left) - SOURCE * u[i].exp();
    });
    tape.parallel_for("bratu", 0..POINTS, residual)
}

fn plain_bratu(u: &[f64], drift: f64) -> Vec<f64> {
    let padded = [&[0.0], u, &[0.0]].concat();
    padded.windows(3).map(|u| 2.0 * u[1] - u[0] - u[2] + drift * (u[2] - u[0]) - SOURCE * u[1].exp()).collect()
}

#[test]
fn newtons_method_converges_quadratically_on_the_jacobian_of_a_tape() {
    each_device(|q| {
        for method in METHODS {
            let drift = if method == Method::Cg { 0.0 } else { 0.1 };
            let mut u = Array::zeros(q, "u", [POINTS])?;
            let mut f = Array::zeros(q, "f", [POINTS])?;
            let mut norms = Vec::new();
            for _ in 0..4 {
                let mut tape = Tape::new(q);
                bratu(&mut tape, &mut f, &u, drift)?;
                let mut step = Array::zeros(q, "step", [POINTS])?;
                Solver::new(q, method, Jacobian::new(&tape, &f, &u)).solve(&mut step, &f, 1e-10)?;
                granum_numerics::dense::axpy(q, &mut u, -1.0, &step)?;
                norms.push(plain_bratu(&u.to_vec()?, drift).into_iter().fold(0.0, f64::hypot));
            }
            let is_quadratic = norms.windows(2).all(|pair| pair[1] < 10.0 * pair[0] * pair[0] + 1e-15);
            assert!(is_quadratic && norms[0] > 1e-3 && norms[3] < 1e-10, "{method}: {norms:?}");
        }
        Ok(())
    });
}

#[test]
fn a_jacobian_has_an_adjoint_and_takes_a_preconditioner_but_is_none() {
    each_device(|q| {
        let drift = 0.4;
        let u = Array::zeros(q, "u", [POINTS])?;
        let mut f = Array::zeros(q, "f", [POINTS])?;
        let mut tape = Tape::new(q);
        bratu(&mut tape, &mut f, &u, drift)?;
        let jacobian = Jacobian::new(&tape, &f, &u);
        let side = random(1, POINTS);
        let b = line(q, &side)?;
        let mut x = Array::zeros(q, "x", [POINTS])?;
        let jacobi = Jacobi::from_diagonal(q, &*line(q, &[1.0, 2.0, 3.0, 2.0, 1.0, 2.0])?)?;
        Solver::new(q, Method::BiCgStab, jacobian.adjoint()).preconditioner(jacobi).solve(&mut x, &b, 1e-10)?;
        let padded = [vec![0.0], x.to_vec()?, vec![0.0]].concat();
        let product = padded.windows(3).map(|x| (2.0 - SOURCE) * x[1] - x[0] - x[2] - drift * (x[2] - x[0]));
        assert_close(&Vec::from_iter(product), &side, 1e-9);

        let recorded = Solver::new(q, Method::BiCgStab, jacobian).preconditioner(jacobian).solve(&mut x, &b, 1e-10);
        assert_error(recorded, InvalidInput, &["a graph cannot hold the Jacobian of \"f\""]);
        let part = u.slice(1..);
        let oblong = Solver::new(q, Method::BiCgStab, Jacobian::new(&tape, &f, &part)).solve(&mut x, &b, 1e-10);
        assert_error(oblong, InvalidInput, &["\"f\" has 6 elements and \"u\" has 5"]);
        Ok(())
    });
}
