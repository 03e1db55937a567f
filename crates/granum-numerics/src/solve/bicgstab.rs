//! Van der Vorst's BiCGStab. The preconditioner is on the right, so the method's residual is that of the system.

use super::cycle::{Common, Iteration, System, quotient};
use super::refine::Ending;
use crate::scalar::Scalar;
use granum::{Array, Graph, Loans, Queue, Real, Result, Sum, View, kernel};

pub(super) struct BiCgStab<T: Scalar> {
    /// The cycle's first residual.
    shadow: Array<T, 1>,
    direction: Array<T, 1>,
    preconditioned: Array<T, 1>,
    /// The products with the preconditioned direction, and with the preconditioned residual halfway through.
    along: Array<T, 1>,
    across: Array<T, 1>,
    /// The shadow's dot product with the residual, and the factors of the old direction and of `along` in the new one.
    turning: Array<[T; 3], 0>,
    /// The shadow's dot product with `along`.
    sigma: Array<T, 0>,
    /// The numerator and the denominator of the step along `across`.
    omega: Array<(T, T), 0>,
    /// The shadow's dot product with the new residual, and the squared norm of that.
    outcome: Array<(T, T::Real), 0>,
}

impl<T: Scalar> BiCgStab<T> {
    pub fn new(q: &Queue, size: usize) -> Result<Self> {
        let vector = |label| Array::zeros(q, label, [size]);
        Ok(BiCgStab {
            shadow: vector("shadow")?,
            direction: vector("direction")?,
            preconditioned: vector("preconditioned")?,
            along: vector("first product")?,
            across: vector("second product")?,
            turning: Array::zeros(q, "turning", [])?,
            sigma: Array::zeros(q, "sigma", [])?,
            omega: Array::zeros(q, "omega", [])?,
            outcome: Array::zeros(q, "outcome", [])?,
        })
    }
}

impl<T: Scalar> Iteration<T> for BiCgStab<T> {
    fn record(&mut self, graph: &mut Graph, system: &mut System<T>, common: &mut Common<T>) -> Result<()> {
        let BiCgStab { shadow, direction, preconditioned, along, across, turning, sigma, omega, outcome } = self;
        let Common { residual, correction, control, scale } = common;
        let rows = || 0..shadow.len();
        let turn = kernel!(|i: usize| {
            let [_, of_direction, of_product] = turning[[]];
            direction[i] = residual[i] + of_direction * direction[i] + of_product * along[i];
        });
        graph.parallel_for("BiCGStab: direction", rows(), turn)?;
        system.precondition(graph, preconditioned, direction, scale)?;
        system.operator.record(graph, along, preconditioned)?;
        let project = kernel!(|i: usize| shadow[i].conjugate() * along[i]);
        graph.parallel_reduce_into("BiCGStab: sigma", rows(), T::SUM, sigma, project)?;
        let first_step = kernel!(|i: usize| {
            let alpha = quotient(turning[[]][0], sigma[[]]);
            correction[i] += alpha * preconditioned[i];
            residual[i] -= alpha * along[i];
        });
        graph.parallel_for("BiCGStab: first step", rows(), first_step)?;

        system.precondition(graph, preconditioned, residual, scale)?;
        system.operator.record(graph, across, preconditioned)?;
        let fit = kernel!(|i: usize| (across[i].conjugate() * residual[i], across[i].conjugate() * across[i]));
        graph.parallel_reduce_into("BiCGStab: omega", rows(), (T::SUM, T::SUM), omega, fit)?;
        let second_step = kernel!(|i: usize| {
            let omega = quotient(omega[[]].0, omega[[]].1);
            correction[i] += omega * preconditioned[i];
            residual[i] -= omega * across[i];
            (shadow[i].conjugate() * residual[i], residual[i].modulus_squared())
        });
        graph.parallel_reduce_into("BiCGStab: second step", rows(), (T::SUM, Sum), outcome, second_step)?;

        let judge = kernel!(|_: usize| {
            let (rho, squared_norm) = outcome[[]];
            let omega = quotient(omega[[]].0, omega[[]].1);
            let beta = quotient(quotient(rho, sigma[[]]), omega);
            turning[[]] = [rho, beta, -(beta * omega)];
            let obstacle = if beta == T::from_f64(0.0) { Ending::Breakdown } else { Ending::Unfinished };
            let next = control[[]].after(squared_norm.sqrt(), obstacle);
            control[[]] = next;
            next.has_ended()
        });
        graph.break_if("BiCGStab: test", judge)
    }

    fn begin(&mut self, q: &Queue, residual: &View<T, 1>, norm: f64) -> Result<()> {
        let zero = T::from_f64(0.0);
        q.copy(&mut self.shadow, residual)?;
        self.direction.fill(zero)?;
        self.along.fill(zero)?;
        self.turning.fill([T::from_f64(norm * norm), zero, zero])
    }

    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) {
        let BiCgStab { shadow, direction, preconditioned, along, across, turning, sigma, omega, outcome } = self;
        loans.add((shadow, direction, preconditioned, along, across, turning, sigma, omega, outcome));
    }
}
