//! Conjugate gradients in a loop on the host, for operators that a graph cannot hold.

use super::cg::Signs;
use super::goal::{Goal, Progress};
use super::refine::{Ending, Krylov, Standing, refine};
use super::vector::Vector;
use crate::scalar::Scalar;
use granum::{Number, Result};

/// Sets its first argument to a product with the second, which is mutable so that its ghosts can be exchanged.
type Product<'a, V> = &'a mut dyn FnMut(&mut V, &mut V) -> Result<()>;

/// Solves `A x = b` by conjugate gradients, as a [`Solver`](super::Solver) does, but with the host in each iteration.
/// So the vectors may be distributed arrays, and the operator may wait, communicate or call other libraries.
///
/// `multiply(y, x)` sets `y` to `A x`. It may exchange the ghosts of `x`, and must leave the rest of that alone.
///
/// # Errors
/// As [`Solver::solve`](super::Solver::solve).
pub fn stepwise_cg<'g, V: Vector>(
    mut multiply: impl FnMut(&mut V, &mut V) -> Result<()>,
    x: &mut V,
    b: &V,
    goal: impl Into<Goal<'g>>,
) -> Result<Progress> {
    solve(&mut multiply, None, x, b, goal.into())
}

/// As [`stepwise_cg`]. `precondition(z, r)` sets `z` to an approximation of the solution of `A z = r`.
pub fn preconditioned_stepwise_cg<'g, V: Vector>(
    mut multiply: impl FnMut(&mut V, &mut V) -> Result<()>,
    mut precondition: impl FnMut(&mut V, &mut V) -> Result<()>,
    x: &mut V,
    b: &V,
    goal: impl Into<Goal<'g>>,
) -> Result<Progress> {
    solve(&mut multiply, Some(&mut precondition), x, b, goal.into())
}

fn solve<'a, V: Vector>(
    multiply: Product<'a, V>,
    precondition: Option<Product<'a, V>>,
    x: &mut V,
    b: &V,
    goal: Goal,
) -> Result<Progress> {
    goal.check()?;
    x.check_like(b)?;
    let mut method = Stepwise {
        multiply,
        precondition,
        residual: b.zeros_like("residual")?,
        correction: b.zeros_like("correction")?,
        direction: b.zeros_like("direction")?,
        product: b.zeros_like("product")?,
        standing: Standing { ending: Ending::Unfinished, iterations: 0, norm: 0.0 },
        wanted: 0.0,
        last: Signs { rho: 0.0, curvature: 0.0 },
    };
    refine(&mut method, x, b, goal)
}

struct Stepwise<'a, V> {
    multiply: Product<'a, V>,
    precondition: Option<Product<'a, V>>,
    residual: V,
    correction: V,
    direction: V,
    /// That of the preconditioner, and then that of the operator.
    product: V,
    standing: Standing,
    wanted: f64,
    last: Signs<f64>,
}

impl<V: Vector> Stepwise<'_, V> {
    fn iterate(&mut self) -> Result<()> {
        let of = V::Scalar::from_f64;
        let (rho, preconditioned) = match &mut self.precondition {
            Some(precondition) => {
                precondition(&mut self.product, &mut self.residual)?;
                (self.residual.dot(&self.product)?.re().to_f64(), &self.product)
            }
            None => (self.standing.norm.powi(2), &self.residual),
        };
        let beta = if self.standing.iterations == 0 { 0.0 } else { rho / self.last.rho };
        self.direction.combine(of(beta), of(1.0), preconditioned)?;
        (self.multiply)(&mut self.product, &mut self.direction)?;
        let curvature = self.direction.dot(&self.product)?.re().to_f64();

        let signs = Signs { rho, curvature };
        let mut ending = signs.obstacle(std::mem::replace(&mut self.last, signs));
        if ending == Ending::Unfinished {
            self.correction.combine(of(1.0), of(rho / curvature), &self.direction)?;
            self.residual.combine(of(1.0), of(-rho / curvature), &self.product)?;
            self.standing.norm = self.residual.sum_of_squares(1.0)?.sqrt();
            ending = if self.standing.norm <= self.wanted { Ending::Converged } else { ending };
        }
        self.standing.ending = ending;
        self.standing.iterations += 1;
        Ok(())
    }
}

impl<V: Vector> Krylov<V> for Stepwise<'_, V> {
    fn name(&self) -> &'static str {
        "CG"
    }

    fn vectors(&mut self) -> [&mut V; 2] {
        [&mut self.residual, &mut self.correction]
    }

    fn multiply(&mut self) -> Result<()> {
        (self.multiply)(&mut self.residual, &mut self.correction)
    }

    fn begin(&mut self, norm: f64, wanted: f64) -> Result<()> {
        self.standing = Standing { ending: Ending::Unfinished, iterations: 0, norm };
        self.wanted = wanted;
        self.last = Signs { rho: 0.0, curvature: 0.0 };
        Ok(())
    }

    fn advance(&mut self, iterations: usize) -> Result<Standing> {
        for _ in 0..iterations {
            self.iterate()?;
            if self.standing.ending != Ending::Unfinished {
                break;
            }
        }
        Ok(self.standing)
    }
}
