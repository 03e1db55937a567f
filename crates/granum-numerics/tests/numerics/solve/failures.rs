//! No solver gives `Ok` with a wrong answer, and each error says what went wrong.

use super::systems::*;
use crate::support::*;
use granum::ErrorKind::{Fault, InvalidInput, Numerical};
use granum::{Graph, Loans, Result, prelude::*};
use granum_numerics::solve::*;
use granum_numerics::sparse::Csr;

fn solve<const N: usize>(q: &Queue, method: Method, a: [[f64; N]; N], b: [f64; N]) -> Result<Vec<f64>> {
    let a = System::dense(a).upload(q)?;
    let mut x = line(q, &[0.0; N])?;
    Solver::new(q, method, &a).solve(&mut x, &*line(q, &b)?, 1e-10)?;
    x.to_vec()
}

#[test]
fn sizes_and_settings_that_cannot_work_are_refused() {
    each_device(|q| {
        let a = System::<f64>::random(1, 3, true).upload(q)?;
        let small = System::<f64>::dense([[1.0]]).upload(q)?;
        let wide = Csr::from_parts(q, "wide", [1, 2], line(q, &[0, 1])?, line(q, &[1])?, line(q, &[1.0])?)?;
        let b = line(q, &[1.0; 3])?;
        let mut x = line(q, &[7.0; 3])?;
        let solver = |method| Solver::new(q, method, &a);
        assert_error(solver(Method::Cg).solve(&mut x, &b.slice(..2), 1e-8), InvalidInput, &["2 rows", "operator 3"]);
        assert_error(solver(Method::Cg).solve(&mut x, &b, f64::NAN), InvalidInput, &["tolerance is NaN"]);
        assert_error(solver(Method::Gmres { restart: 0 }).solve(&mut x, &b, 1e-8), InvalidInput, &["after 0"]);
        let mut mismatched = solver(Method::Cg).preconditioner(Jacobi::new(q, &small)?);
        assert_error(mismatched.solve(&mut x, &b, 1e-8), InvalidInput, &["preconditioner has 1 rows"]);
        assert_error(Solver::new(q, Method::Cg, &wide).solve(&mut x, &b, 1e-8), InvalidInput, &["wide", "square"]);
        assert_error(Multigrid::new(q, &wide), InvalidInput, &["1 rows and 2 columns"]);
        assert_error(Chebyshev::new(q, &a, 0), InvalidInput, &["degree 0"]);
        assert_error(stepwise_cg(|_, _| Ok(()), &mut x, &line(q, &[1.0])?, 1e-8), InvalidInput, &["[3]", "[1]"]);
        assert_eq!(x.to_vec()?, [7.0; 3]);
        Ok(())
    });
}

#[test]
fn a_number_that_is_not_finite_and_a_zero_on_the_diagonal_are_named_with_their_row() {
    each_device(|q| {
        let identity = [[1.0, 0.0], [0.0, 1.0]];
        let poisoned = [[1.0, 0.0], [f64::NAN, 1.0]];
        assert_error(solve(q, Method::Cg, identity, [1.0, f64::INFINITY]), Numerical, &["not finite at [1]"]);
        assert_error(solve(q, Method::Cg, poisoned, [1.0; 2]), Numerical, &["operator's product", "at [1]"]);
        let a = System::<f64>::dense(identity).upload(q)?;
        let b = line(q, &[1.0; 2])?;
        let outcome = Solver::new(q, Method::Cg, &a).solve(&mut *line(q, &[f64::NAN, 0.0])?, &b, 1e-8);
        assert_error(outcome, Numerical, &["cannot start from", "at [0]"]);

        assert_error(
            Multigrid::new(q, &System::<f64>::dense(poisoned).upload(q)?),
            Numerical,
            &["row 1", "not finite"],
        );
        let hollow = System::<f64>::dense([[1.0, 1.0], [1.0, 0.0]]).upload(q)?;
        assert_error(Jacobi::new(q, &hollow), Numerical, &["diagonal of \"a\" is 0 in row 1"]);
        let broken = System::<f64>::dense(poisoned).upload(q)?;
        for method in METHODS {
            let mut x = line(q, &[0.5; 2])?;
            let outcome = Solver::new(q, method, &a).preconditioner(&broken).solve(&mut x, &b, 1e-8);
            assert_error(outcome, Numerical, &["not finite in iteration 1"]);
            assert_eq!(x.to_vec()?, [0.5; 2]);
        }
        Ok(())
    });
}

#[test]
fn a_matrix_that_defeats_a_method_is_an_error() {
    each_device(|q| {
        for method in METHODS {
            assert_error(solve(q, method, [[1.0, 1.0], [1.0, 1.0]], [1.0, 2.0]), Numerical, &["iteration"]);
        }
        let saddle = [[3.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, 1.0]];
        assert_error(solve(q, Method::Cg, saddle, [1.0; 3]), Numerical, &["operator not to be definite", "GMRES"]);
        let rotation = [[0.0, 1.0], [-1.0, 0.0]];
        assert_error(solve(q, Method::BiCgStab, rotation, [1.0; 2]), Numerical, &["broken down in iteration 1"]);
        assert_error(solve(q, Method::Gmres { restart: 1 }, rotation, [1.0; 2]), Numerical, &["stalled", "restart"]);
        assert_close(&solve(q, Method::Gmres { restart: 2 }, rotation, [1.0; 2])?, &[-1.0, 1.0], 1e-10);
        Ok(())
    });
}

#[test]
fn too_few_iterations_leave_the_best_solution_and_rounding_sets_a_limit() {
    let system = System::<f64>::random(6, 15, true);
    let b = random::<f64>(7, 15);
    each_device(|q| {
        let a = system.upload(q)?;
        let side = line(q, &b)?;
        for method in METHODS {
            let mut solver = Solver::new(q, method, &a);
            let mut x = side.zeros_like("x")?;
            let outcome = solver.solve(&mut x, &side, Goal::new(1e-10).max_iterations(3));
            assert_error(outcome, Numerical, &["has not converged by iteration 3", "1e-10"]);
            assert_close(&system.times(&x.to_vec()?), &b, 0.3);
            assert_error(solver.solve(&mut x, &side, 1e-20), Numerical, &["has stalled"]);
            assert_close(&system.times(&x.to_vec()?), &b, 1e-14);
        }
        Ok(())
    });
}

fn record_gather(graph: &mut Graph, y: &mut View<f64, 1>, x: &View<f64, 1>, order: &View<usize, 1>) -> Result<()> {
    graph.parallel_for("gather", 0..order.len(), kernel!(|i: usize| y[i] = x[order[i]]))
}

#[test]
fn a_fault_of_the_operator_leaves_the_guess() {
    each_device(|q| {
        let order = line(q, &[0usize, 2])?;
        let gather = operator(2, &order, |graph, y, x| record_gather(graph, y, x, &order));
        let mut solver = Solver::new(q, Method::Cg, gather);
        let mut x = line(q, &[3.0; 2])?;
        for _ in 0..2 {
            assert_error(solver.solve(&mut x, &*line(q, &[1.0; 2])?, 1e-8), Fault, &["gather", "out of bounds"]);
        }
        assert_eq!(x.to_vec()?, [3.0; 2]);
        Ok(())
    });
}

/// Solves with the matrix, and with its product alone.
fn solve_both<const N: usize>(
    q: &Queue,
    a: [[f64; N]; N],
    [guess, b]: [[f64; N]; 2],
    tolerance: f64,
) -> Result<[Result<Progress>; 2]> {
    let a = System::dense(a).upload(q)?;
    let method = Method::Gmres { restart: 30 };
    let solvers = [Solver::new(q, method, &a), Solver::new(q, method, Product(&a))];
    Ok(solvers.map(|mut solver| solver.solve(&mut *line(q, &guess)?, &*line(q, &b)?, tolerance)))
}

struct Product<'a>(&'a Csr<f64>);

impl Operator<f64> for Product<'_> {
    fn size(&self) -> Result<usize> {
        Ok(self.0.rows())
    }

    fn record(&mut self, graph: &mut Graph, y: &mut View<f64, 1>, x: &View<f64, 1>) -> Result<()> {
        self.0.multiply(graph, y, x)
    }

    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) {
        loans.add(self.0.arrays());
    }
}

#[test]
fn a_residual_that_rounding_hides_is_refused() {
    each_device(|q| {
        let no_fixed_value = [[2.0, -2.0, 0.0], [-3.0, 5.0, -2.0], [0.0, -3.0, 3.0]];
        let singular = [[-1.0, 0.0, 0.0], [-1.0, -1.0, 1.0], [1.0, 1.0, -1.0]];
        let outcomes = [
            solve_both(q, no_fixed_value, [[0.0; 3], [1.0, 0.0, 0.0]], 1e-8)?,
            solve_both(q, singular, [[-1.0, 1e20, 1e20], [1.0, 0.0, 0.0]], 1e-8)?,
            // The product rounds to 1, and the next one underflows.
            solve_both(q, [[3.0]], [[1.0 / 3.0], [1.0]], 1e-17)?,
            solve_both(q, [[1.089_755]], [[0.0], [1e-313]], 1e-12)?,
        ];
        outcomes
            .into_iter()
            .flatten()
            .for_each(|outcome| assert_error(outcome, Numerical, &["best relative residual"]));
        Ok(())
    });
}

#[test]
fn the_entries_of_a_matrix_show_that_huge_terms_cancel_exactly() {
    each_device(|q| {
        let [with, without] = solve_both(q, [[1.0, -1.0], [0.0, 1e-12]], [[0.0; 2], [1.0; 2]], 1e-8)?;
        assert!(with?.residual <= 1e-8);
        assert_error(without, Numerical, &["best relative residual"]);
        Ok(())
    });
}

#[test]
fn an_array_that_an_operator_does_not_lend_is_named() {
    each_device(|q| {
        let order = Array::<usize, 1>::zeros(q, "order", [1])?;
        let gather = operator(1, (), |graph, y, x| record_gather(graph, y, x, &order));
        let outcome = Solver::new(q, Method::Cg, gather).solve(&mut *line(q, &[0.0])?, &*line(q, &[1.0])?, 1e-8);
        assert_error(outcome, InvalidInput, &["reads \"order\"", "`lend`"]);
        Ok(())
    });
}
