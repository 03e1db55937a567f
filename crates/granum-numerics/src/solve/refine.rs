//! The outer loop of every solver, which alone decides that a solution is good.
//!
//! A method's own residual drifts from the true one. So a method only runs *cycles*, each of which solves for a correction.
//! Between them the residual is computed from the solution, and scaled to a norm near 1, so that no dot product overflows.

use super::goal::{Goal, Progress};
use super::vector::{Vector, norm};
use crate::error::numerical;
use crate::scalar::Scalar;
use granum::{Element, Error, Result};

/// A cycle that claims to have converged must at least shrink the true residual by this factor.
const LEAST_GAIN: f64 = 0.9;
/// The same for any other cycle.
const LEAST_SLOW_GAIN: f64 = 1.0 - 1e-6;

/// Why a cycle has ended.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub(super) enum Ending {
    /// It has not, or its iterations have run out.
    Unfinished,
    Converged,
    /// Its basis is full.
    Restart,
    NotFinite,
    /// It would have divided by zero.
    Breakdown,
    IndefiniteOperator,
    IndefinitePreconditioner,
}

/// How far a cycle has come.
#[derive(Clone, Copy)]
pub(super) struct Standing {
    pub ending: Ending,
    pub iterations: usize,
    /// The method's estimate, for the scaled residual.
    pub norm: f64,
}

/// A method, with its operator and its vectors.
pub(super) trait Krylov<V> {
    fn name(&self) -> &'static str;

    /// The residual and the correction.
    fn vectors(&mut self) -> [&mut V; 2];

    /// Sets the residual to the operator's product with the correction.
    fn multiply(&mut self) -> Result<()>;

    /// Begins a cycle, which is to bring the norm of the residual from `norm` down to `wanted`.
    fn begin(&mut self, norm: f64, wanted: f64) -> Result<()>;

    /// Goes on until the cycle ends, for at most this many iterations.
    fn advance(&mut self, iterations: usize) -> Result<Standing>;

    /// Completes the correction.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Leaves the best solution that it finds in `x`.
pub(super) fn refine<V: Vector>(method: &mut dyn Krylov<V>, x: &mut V, b: &V, mut goal: Goal) -> Result<Progress> {
    let [zero, one] = [0.0, 1.0].map(V::Scalar::from_f64);
    let name = method.name();
    let size = norm(b)?;
    if !size.is_finite() {
        return Err(not_finite(b, &format!("{name} cannot solve for {:?}", b.name()), "check what computes it")?);
    } else if size == 0.0 {
        return x.combine(zero, zero, b).map(|()| Progress { iterations: 0, residual: 0.0 });
    }
    method.vectors()[1].combine(zero, one, x)?;
    let mut best = Progress { iterations: 0, residual: true_residual(method, b)? / size };
    if !best.residual.is_finite() {
        return Err(match x.find_not_finite()? {
            Some(_) => not_finite(x, &format!("{name} cannot start from {:?}", x.name()), "start from zeroes")?,
            None => {
                let what = format!("{name} cannot use the operator's product with {:?}", x.name());
                not_finite(method.vectors()[0], &what, "check that row of the operator")?
            }
        });
    }

    while best.residual > goal.tolerance {
        // A power of two scales without rounding. Both it and its reciprocal must be numbers of the type.
        let widest = if V::Scalar::ROUNDING > f64::EPSILON { 126.0 } else { 1022.0 };
        let scale = (best.residual * size).log2().round().clamp(-widest, widest).exp2();
        let [residual, correction] = method.vectors();
        residual.combine(V::Scalar::from_f64(1.0 / scale), zero, b)?;
        correction.combine(zero, zero, b)?;
        let standing = run_cycle(method, &mut goal, best, size / scale)?;
        method.vectors()[1].combine(V::Scalar::from_f64(scale), one, x)?;

        let residual = true_residual(method, b)? / size;
        let gain = residual / best.residual;
        best.iterations += standing.iterations;
        if gain < 1.0 {
            x.combine(zero, one, method.vectors()[1])?;
            best.residual = residual;
        }
        let goes_on = match standing.ending {
            Ending::Converged => gain < LEAST_GAIN,
            Ending::Restart | Ending::Breakdown => gain < LEAST_SLOW_GAIN,
            _ => false,
        };
        let has_iterations = best.iterations < goal.max_iterations;
        if best.residual > goal.tolerance && !(goes_on && has_iterations) {
            return Err(failure(name, if goes_on { Ending::Unfinished } else { standing.ending }, best, &goal));
        }
    }
    Ok(best)
}

/// Sets the residual to that of the solution in the correction's place, and gives its norm.
fn true_residual<V: Vector>(method: &mut dyn Krylov<V>, b: &V) -> Result<f64> {
    method.multiply()?;
    let [residual, _] = method.vectors();
    residual.combine(V::Scalar::from_f64(-1.0), V::Scalar::from_f64(1.0), b)?;
    norm(residual)
}

/// `size` is the norm of the right-hand side, scaled as the residual is.
fn run_cycle<V>(method: &mut dyn Krylov<V>, goal: &mut Goal, start: Progress, size: f64) -> Result<Standing> {
    const LONGEST_SILENCE: usize = 32;
    let mut standing = Standing { ending: Ending::Unfinished, iterations: 0, norm: start.residual * size };
    method.begin(standing.norm, goal.tolerance * size)?;
    let mut done = start.iterations;
    while standing.ending == Ending::Unfinished && done < goal.max_iterations {
        let silence = if goal.hook.is_some() { done.clamp(1, LONGEST_SILENCE) } else { usize::MAX };
        standing = method.advance(silence.min(goal.max_iterations - done))?;
        done = start.iterations + standing.iterations;
        if let Some(hook) = &mut goal.hook {
            hook(Progress { iterations: done, residual: standing.norm / size });
        }
    }
    method.finish().map(|()| standing)
}

fn not_finite(vector: &impl Vector, what: &str, remedy: &str) -> Result<Error> {
    Ok(numerical(match vector.find_not_finite()? {
        Some(index) => format!("{what}, which is not finite at {index}; {remedy}"),
        None => format!("{what}, whose norm overflows; scale the system down"),
    }))
}

fn failure(name: &str, ending: Ending, Progress { iterations, residual }: Progress, goal: &Goal) -> Error {
    let (what, remedy) = match ending {
        Ending::Unfinished => ("has not converged by", "allow more iterations, or use a stronger preconditioner"),
        Ending::Converged => ("has stalled by", "rounding allows no less, so raise the tolerance or use `f64`"),
        Ending::Restart => {
            ("has stalled by", "restart it later or use a preconditioner, unless the matrix is singular")
        }
        Ending::NotFinite => ("has met a number that is not finite in", "check the operator and the preconditioner"),
        Ending::Breakdown => ("has broken down in", "the matrix may be singular, or may need another method"),
        Ending::IndefiniteOperator => ("has found the operator not to be definite in", "use GMRES or BiCGStab"),
        Ending::IndefinitePreconditioner => {
            ("has found the preconditioner not to be definite in", "use another one, or GMRES")
        }
    };
    let state = format!("its best relative residual is {residual:.2e}, and the tolerance {:e}", goal.tolerance);
    numerical(format!("{name} {what} iteration {iterations}: {state}; {remedy}"))
}
