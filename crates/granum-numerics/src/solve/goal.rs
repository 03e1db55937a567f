//! When a solver stops, and what it tells.

use crate::error::invalid;
use granum::Result;
use std::fmt;

const DEFAULT_ITERATIONS: usize = 10_000;

/// What a solve is to reach. A plain number converts to one, as the tolerance.
pub struct Goal<'a> {
    pub(super) tolerance: f64,
    pub(super) max_iterations: usize,
    pub(super) hook: Option<Box<dyn FnMut(Progress) + 'a>>,
}

/// How far a solve has come.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// Those so far. One of BiCGStab has two products, and one of the other methods has one.
    pub iterations: usize,
    /// The norm of `b - A x` over that of `b`. In a result it has been computed from `x`. A hook gets the method's own
    /// estimate.
    pub residual: f64,
}

impl<'a> Goal<'a> {
    /// The norm of `b - A x` is to be at most `tolerance` times that of `b`, within 10,000 iterations.
    pub fn new(tolerance: f64) -> Goal<'a> {
        Goal { tolerance, max_iterations: DEFAULT_ITERATIONS, hook: None }
    }

    /// Sets the number of iterations after which the solver gives up.
    pub fn max_iterations(self, max_iterations: usize) -> Goal<'a> {
        Goal { max_iterations, ..self }
    }

    /// Has `hook` called after the first iteration, and then at least once in 32. It changes no result.
    pub fn progress(self, hook: impl FnMut(Progress) + 'a) -> Goal<'a> {
        Goal { hook: Some(Box::new(hook)), ..self }
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.tolerance > 0.0 && self.tolerance.is_finite() {
            return Ok(());
        }
        Err(invalid(format!("the tolerance is {}, and must be positive and finite; try 1e-8", self.tolerance)))
    }
}

impl From<f64> for Goal<'_> {
    fn from(tolerance: f64) -> Self {
        Goal::new(tolerance)
    }
}

impl fmt::Debug for Goal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("Goal");
        fields.field("tolerance", &self.tolerance).field("max_iterations", &self.max_iterations).finish_non_exhaustive()
    }
}
