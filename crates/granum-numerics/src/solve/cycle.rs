//! What the methods that loop on the device have in common.

use super::operator::Operator;
use super::refine::{Ending, Standing};
use super::relay::Relay;
use crate::scalar::Scalar;
use granum::{Array, Element, Graph, Loans, Queue, Real, Result, View, device, kernel};

/// The state of a cycle, on the device. The last launch of each iteration updates it, and may end the loop.
#[derive(Clone, Copy, Element)]
pub(super) struct Control<R: Real> {
    pub wanted: R,
    /// That of the residual, as the method knows it.
    pub norm: R,
    pub iterations: usize,
    pub ending: Ending,
}

#[device]
impl<R: Real> Control<R> {
    /// After an iteration, which leaves this norm. `obstacle` is what keeps the method from another.
    pub fn after(self, norm: R, obstacle: Ending) -> Control<R> {
        let ending = if norm <= self.wanted {
            Ending::Converged
        } else if norm.is_finite() {
            obstacle
        } else {
            Ending::NotFinite
        };
        Control { norm, iterations: self.iterations + 1, ending, ..self }
    }

    pub fn has_ended(self) -> bool {
        self.ending != Ending::Unfinished
    }
}

impl<R: Real> Control<R> {
    pub fn standing(self) -> Standing {
        Standing { ending: self.ending, iterations: self.iterations, norm: self.norm.to_f64() }
    }
}

/// A method finds a division by zero only at the end of the iteration. Until then its vectors must stay finite.
#[device]
pub(super) fn quotient<T: Scalar>(a: T, b: T) -> T {
    let zero = T::from_f64(0.0);
    if b == zero { zero } else { a / b }
}

/// The equation `A correction = residual`.
pub(super) struct System<'a, T: Scalar> {
    pub operator: Relay<'a, T>,
    pub preconditioner: Option<Box<dyn Operator<T> + 'a>>,
}

impl<T: Scalar> System<'_, T> {
    /// Records `z = M r`. Without a preconditioner `M` is the `scale` of [`Common`], which fuses with its neighbours.
    pub fn precondition(
        &mut self,
        graph: &mut Graph,
        z: &mut View<T, 1>,
        r: &View<T, 1>,
        scale: &View<T::Real, 0>,
    ) -> Result<()> {
        match &mut self.preconditioner {
            Some(preconditioner) => preconditioner.record(graph, z, r),
            None => graph.parallel_for("solve: scale", 0..r.len(), kernel!(|i: usize| z[i] = r[i].scaled(scale[[]]))),
        }
    }

    pub fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) {
        self.operator.lend(loans);
        self.preconditioner.iter_mut().for_each(|preconditioner| preconditioner.lend(loans));
    }
}

/// The arrays of every method.
pub(super) struct Common<T: Scalar> {
    pub residual: Array<T, 1>,
    pub correction: Array<T, 1>,
    pub control: Array<Control<T::Real>, 0>,
    /// A power of two near the inverse of the operator's size. GMRES and BiCGStab square the operator's products, which
    /// would otherwise overflow or underflow for half of all exponents.
    pub scale: Array<T::Real, 0>,
}

/// A method's own arrays, and its launches.
pub(super) trait Iteration<T: Scalar> {
    /// Records one iteration, with its way out of the loop.
    fn record(&mut self, graph: &mut Graph, system: &mut System<T>, common: &mut Common<T>) -> Result<()>;

    /// Records what completes the correction after the loop.
    fn record_finish(&mut self, _: &mut Graph, _: &mut System<T>, _: &mut Common<T>) -> Result<()> {
        Ok(())
    }

    /// Prepares for the first iteration, on a residual of this norm.
    fn begin(&mut self, q: &Queue, residual: &View<T, 1>, norm: f64) -> Result<()>;

    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>);
}
