//! The derivatives of a tape, as an operator.

use super::operator::{HostProduct, Operator};
use crate::error::invalid;
use crate::scalar::Scalar;
use granum::{Graph, Loans, Result, Tape, View};

/// The derivative of one vector of a [`Tape`] by another, as the [`Operator`] of a [`Solver`](super::Solver). No matrix
/// is made: each product is a sweep of the tape, and is exact.
///
/// ```
/// # use granum::{Tape, prelude::*};
/// # use granum_numerics::solve::{Jacobian, Method, Solver};
/// # let q = Queue::auto()?;
/// let u = Array::from_slice(&q, "u", [2], &[1.0f64, 2.0])?;
/// let mut f = Array::zeros(&q, "f", [2])?;
/// let mut tape = Tape::new(&q);
/// tape.parallel_for("residual", 0..2, kernel!(|i| f[i] = u[i] * u[i] - 2.0))?;
///
/// let mut step = Array::zeros(&q, "step", [2])?;
/// Solver::new(&q, Method::Gmres { restart: 30 }, Jacobian::new(&tape, &f, &u)).solve(&mut step, &f, 1e-10)?;
/// assert!((step.host()?[1] - 0.5).abs() < 1e-9);
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[doc(alias("JFNK", "NewtonKrylov"))]
pub struct Jacobian<'t, 'a, T: Scalar> {
    tape: &'t Tape<'a>,
    output: &'t View<T, 1>,
    input: &'t View<T, 1>,
    is_adjoint: bool,
}

impl<'t, 'a, T: Scalar> Jacobian<'t, 'a, T> {
    /// That of `output` as the tape has left it, by `input` as the tape first saw it. Its products sweep forwards.
    pub fn new(tape: &'t Tape<'a>, output: &'t View<T, 1>, input: &'t View<T, 1>) -> Self {
        Jacobian { tape, output, input, is_adjoint: false }
    }

    /// The conjugate transpose, whose products sweep backwards.
    #[must_use]
    pub fn adjoint(self) -> Self {
        Jacobian { is_adjoint: !self.is_adjoint, ..self }
    }
}

impl<T: Scalar> HostProduct<T> for Jacobian<'_, '_, T> {
    fn multiply(&mut self, y: &mut View<T, 1>, x: &View<T, 1>) -> Result<()> {
        let product = if self.is_adjoint {
            self.tape.backward_from(self.output, x)?.of(self.input)?
        } else {
            self.tape.forward(self.input, x)?.of(self.output)?
        };
        y.copy_from(&product)
    }
}

impl<T: Scalar> Operator<T> for Jacobian<'_, '_, T> {
    fn size(&self) -> Result<usize> {
        let Jacobian { output, input, .. } = self;
        if output.len() == input.len() {
            return Ok(input.len());
        }
        let problem =
            format!("{:?} has {} elements and {:?} has {}", output.label(), output.len(), input.label(), input.len());
        Err(invalid(format!("{problem}; a solver needs a square Jacobian, with one equation for each unknown")))
    }

    fn record(&mut self, _: &mut Graph, _: &mut View<T, 1>, _: &View<T, 1>) -> Result<()> {
        let problem = format!("a graph cannot hold the Jacobian of {:?}", self.output.label());
        Err(invalid(format!("{problem}; make it the solver's operator itself, and not its preconditioner or a part")))
    }

    fn lend<'l>(&'l mut self, _: &mut Loans<'l>) {}

    fn on_host(&mut self) -> Option<&mut dyn HostProduct<T>> {
        Some(self)
    }
}
