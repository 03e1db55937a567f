//! Multigrid, and its smoother alone.

use super::systems::*;
use crate::support::*;
use granum::{Result, prelude::*};
use granum_numerics::solve::*;

/// The iterations of CG with multigrid, and the rows of its levels.
fn solve(q: &Queue, system: &System<f64>) -> Result<(usize, Vec<usize>)> {
    let a = system.upload(q)?;
    let b = system.times(&random(1, system.rows));
    let mut multigrid = Multigrid::new(q, &a)?;
    let mut x = Array::zeros(q, "x", [system.rows])?;
    let reached = Solver::new(q, Method::Cg, &a).preconditioner(&mut multigrid).solve(&mut x, &*line(q, &b)?, 1e-8)?;
    system.assert_solved(reached, &x, &b, 1e-8);
    Ok((reached.iterations, multigrid.levels().into_iter().map(|[rows, _]| rows).collect()))
}

#[test]
fn iterations_hardly_grow_with_the_mesh_and_levels_are_the_same_on_every_device() {
    let levels = std::cell::OnceCell::new();
    each_device(|q| {
        let (few, rows) = solve(q, &System::diffusion(13, 1.0, |_, _| 1.0))?;
        assert!(few <= 10 && rows.len() == 2, "{few} iterations on {rows:?}");
        assert_eq!(levels.get_or_init(|| rows.clone()), &rows);
        if is_quick(q) {
            let (more, rows) = solve(q, &System::diffusion(100, 1.0, |_, _| 1.0))?;
            assert!(more <= 2 * few && rows.len() > 2, "{more} iterations on {rows:?}");
        }
        Ok(())
    });
}

#[test]
fn anisotropy_jumps_a_null_space_and_a_lack_of_couplings_are_no_obstacle() {
    each_device(|q| {
        let edge = if is_quick(q) { 50 } else { 12 };
        let systems = [
            System::diffusion(edge, 1.0, |_, axis| [1e-3, 1.0][axis]),
            System::diffusion(edge, 1.0, |row, _| [1e4, 1.0][(row / edge / 5 + row % edge / 5) % 2]),
            System::diffusion(edge, 0.0, |_, _| -1.0),
            System { rows: 200, entries: (0..200).map(|row| ((row, row), 1.0 + row as f64)).collect() },
        ];
        for system in &systems[if is_quick(q) { 0 } else { 2 }..] {
            let (iterations, rows) = solve(q, system)?;
            assert!(iterations <= 25, "{iterations} iterations on {rows:?}");
        }
        Ok(())
    });
}

#[test]
fn a_polynomial_of_higher_degree_saves_iterations() {
    let system = System::<f64>::diffusion(7, 1.0, |row, _| 1.0 + (row % 3) as f64);
    let b = random(2, system.rows);
    each_device(|q| {
        let a = system.upload(q)?;
        let mut last = usize::MAX;
        for degree in [1, 2, 5] {
            let mut solver = Solver::new(q, Method::Cg, &a).preconditioner(Chebyshev::new(q, &a, degree)?);
            let mut x = Array::zeros(q, "x", [system.rows])?;
            let reached = solver.solve(&mut x, &*line(q, &b)?, 1e-6)?;
            system.assert_solved(reached, &x, &b, 1e-6);
            assert!(3 * reached.iterations as u128 <= 2 * last as u128, "{reached:?} after {last}");
            last = reached.iterations;
        }
        Ok(())
    });
}

#[test]
fn strong_convection_is_solved_in_few_iterations() {
    each_device(|q| {
        let edge = if is_quick(q) { 96 } else { 12 };
        for speed in [1.0, 10.0].into_iter().skip(usize::from(!is_quick(q))) {
            let mut system = System::<f64>::diffusion(edge, 1.0, |_, _| 1.0);
            for (&(row, column), value) in system.entries.iter_mut().filter(|((row, column), _)| column <= row) {
                *value += if row == column { 2.0 * speed } else { -speed };
            }
            let a = system.upload(q)?;
            let b = vec![1.0; system.rows];
            let mut x = Array::zeros(q, "x", [system.rows])?;
            let mut solver = Solver::new(q, Method::BiCgStab, &a).preconditioner(Multigrid::new(q, &a)?);
            let reached = solver.solve(&mut x, &*line(q, &b)?, Goal::new(1e-8).max_iterations(40))?;
            system.assert_solved(reached, &x, &b, 1e-8);
        }
        Ok(())
    });
}
