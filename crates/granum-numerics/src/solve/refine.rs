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
/// Rounding of less than this share of a residual is not worth a more precise one.
const NEGLIGIBLE: f64 = 0.1;
/// What a compensated row may lose, in units of the squared precision.
const COMPENSATED_ROUNDINGS: f64 = 1000.0;
/// The norm of the errors of all terms that underflow, in units of the least subnormal number.
const UNDERFLOWS: f64 = 8192.0;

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

    /// Sets the residual to that of `x` in twice the precision, if it can.
    fn compensate(&mut self, _x: &V, _b: &V) -> Result<bool> {
        Ok(false)
    }

    /// Begins a cycle, which is to bring the norm of the residual from `norm` down to `wanted`.
    fn begin(&mut self, norm: f64, wanted: f64) -> Result<()>;

    /// Goes on until the cycle ends, for at most this many iterations.
    fn advance(&mut self, iterations: usize) -> Result<Standing>;

    /// Completes the correction.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// What is known of a solution. Both norms are relative to that of the right-hand side.
#[derive(Clone, Copy)]
struct Quality {
    residual: f64,
    /// How much of it rounding may hide. A huge solution of a singular system can even seem to have none.
    rounding: f64,
}

impl Quality {
    /// Leaves the solution's residual in the method's.
    fn of<V: Vector>(method: &mut dyn Krylov<V>, solution: &V, b: &V, size: f64) -> Result<Quality> {
        let [zero, one] = [0.0, 1.0].map(V::Scalar::from_f64);
        // With random factors the terms of a row no longer cancel, so the product shows how large they are.
        method.vectors()[1].copy_jittered(solution)?;
        method.multiply()?;
        // They add up to the right-hand side, so they are no smaller than that. NaN must stay.
        let terms = norm(method.vectors()[0])? / size;
        let mut terms = if terms < 1.0 { 1.0 } else { terms };
        method.vectors()[1].combine(zero, one, solution)?;
        method.multiply()?;
        method.vectors()[0].combine(-one, one, b)?;
        let mut residual = norm(method.vectors()[0])? / size;

        let epsilon = V::Scalar::ROUNDING;
        if epsilon * terms > NEGLIGIBLE * residual && method.compensate(solution, b)? {
            residual = norm(method.vectors()[0])? / size;
            terms = COMPENSATED_ROUNDINGS * epsilon * terms + residual;
        }
        let least_normal = if epsilon > f64::EPSILON { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        Ok(Quality { residual, rounding: epsilon * (terms + UNDERFLOWS * least_normal / size) })
    }

    /// What the residual may be.
    fn bound(self) -> f64 {
        self.residual + self.rounding
    }
}

/// Replaces `x` whenever a cycle has improved it.
pub(super) fn refine<V: Vector>(method: &mut dyn Krylov<V>, x: &mut V, b: &V, mut goal: Goal) -> Result<Progress> {
    let [zero, one] = [0.0, 1.0].map(V::Scalar::from_f64);
    let name = method.name();
    let size = norm(b)?;
    if !size.is_finite() {
        return Err(not_finite(b, &format!("{name} cannot solve for {:?}", b.name()), "check what computes it")?);
    } else if size == 0.0 {
        return x.combine(zero, zero, b).map(|()| Progress { iterations: 0, residual: 0.0 });
    }
    let mut best = Quality::of(method, x, b, size)?;
    if !best.residual.is_finite() {
        return Err(match x.find_not_finite()? {
            Some(_) => not_finite(x, &format!("{name} cannot start from {:?}", x.name()), "start from zeroes")?,
            None => {
                let what = format!("{name} cannot use the operator's product with {:?}", x.name());
                not_finite(method.vectors()[0], &what, "check that row of the operator")?
            }
        });
    }

    let mut candidate = b.zeros_like("candidate")?;
    let mut iterations = 0;
    let mut ending = Ending::Converged;
    // A residual of zero leaves nothing to solve for.
    let mut goes_on = best.residual > 0.0;
    let is_good = |quality: Quality, goal: &Goal| quality.bound() <= goal.tolerance;
    while !is_good(best, &goal) && goes_on && iterations < goal.max_iterations {
        let scale = nearest_power_of_two::<V::Scalar>(best.residual * size);
        let [residual, correction] = method.vectors();
        residual.combine(V::Scalar::from_f64(1.0 / scale), zero, b)?;
        correction.combine(zero, zero, b)?;
        let standing = run_cycle(method, &mut goal, Progress { iterations, residual: best.residual }, size / scale)?;
        candidate.combine(zero, one, x)?;
        candidate.combine(one, V::Scalar::from_f64(scale), method.vectors()[1])?;

        let quality = Quality::of(method, &candidate, b, size)?;
        let gain = quality.bound() / best.bound();
        if gain < 1.0 {
            x.combine(zero, one, &candidate)?;
            best = quality;
        }
        iterations += standing.iterations;
        ending = standing.ending;
        goes_on = match ending {
            _ if best.residual == 0.0 => false,
            Ending::Converged => gain < LEAST_GAIN,
            Ending::Restart | Ending::Breakdown => gain < LEAST_SLOW_GAIN,
            _ => false,
        };
    }
    if is_good(best, &goal) {
        return Ok(Progress { iterations, residual: best.residual });
    }
    Err(failure(name, if goes_on { Ending::Unfinished } else { ending }, iterations, best.bound(), &goal))
}

/// It scales without rounding. Both it and its reciprocal are numbers of the type.
pub(super) fn nearest_power_of_two<T: Scalar>(value: f64) -> f64 {
    let widest = if T::ROUNDING > f64::EPSILON { 126.0 } else { 1022.0 };
    value.log2().round().clamp(-widest, widest).exp2()
}

/// `size` is the norm of the right-hand side, scaled as the residual is.
fn run_cycle<V>(method: &mut dyn Krylov<V>, goal: &mut Goal, start: Progress, size: f64) -> Result<Standing> {
    const LONGEST_SILENCE: usize = 32;
    let mut standing = Standing { ending: Ending::Unfinished, iterations: 0, norm: start.residual * size };
    // Where rounding has spoilt a residual that met the tolerance, the next cycle must make room for it.
    method.begin(standing.norm, goal.tolerance.min(0.5 * start.residual) * size)?;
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

fn failure(name: &str, ending: Ending, iterations: usize, residual: f64, goal: &Goal) -> Error {
    let what = match ending {
        Ending::Unfinished => "has not converged by",
        Ending::Converged | Ending::Restart => "has stalled by",
        Ending::NotFinite => "has met a number that is not finite in",
        Ending::Breakdown => "has broken down in",
        Ending::IndefiniteOperator => "has found the operator not to be definite in",
        Ending::IndefinitePreconditioner => "has found the preconditioner not to be definite in",
    };
    let remedy = match ending {
        Ending::Unfinished if name == "CG" => "allow more iterations or precondition it, if the matrix is symmetric",
        Ending::Unfinished => "allow more iterations, or use a stronger preconditioner",
        Ending::Converged => {
            "rounding allows no less; raise the tolerance, scale the matrix, or check that it is regular"
        }
        Ending::Restart => "restart it later or change the preconditioner, unless the matrix is singular",
        Ending::NotFinite => "check the operator and the preconditioner, and scale them if their products overflow",
        Ending::Breakdown => "try another method or preconditioner, unless the matrix is singular",
        Ending::IndefiniteOperator => "use GMRES or BiCGStab, unless the matrix is singular and there is no solution",
        Ending::IndefinitePreconditioner => "use another one, or GMRES",
    };
    let state = format!("its best relative residual is {residual:.2e}, and the tolerance {:e}", goal.tolerance);
    numerical(format!("{name} {what} iteration {iterations}: {state}; {remedy}"))
}
