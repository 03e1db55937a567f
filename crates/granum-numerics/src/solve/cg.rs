//! Conjugate gradients, after Hestenes and Stiefel.

use super::cycle::{Common, Iteration, System, quotient};
use super::refine::Ending;
use crate::scalar::Scalar;
use granum::{Array, Element, Graph, Loans, Number, Queue, Real, Result, Sum, View, device, kernel};

/// The two quadratic forms of an iteration. Each keeps one sign, be it negative, if its matrix is definite.
#[derive(Clone, Copy, Element)]
pub(super) struct Signs<R: Real> {
    /// That of the preconditioner, at the residual.
    pub rho: R,
    /// That of the operator, at the direction.
    pub curvature: R,
}

#[device]
impl<R: Real> Signs<R> {
    /// What they mean after those of the last iteration, which are zero if there was none.
    pub fn obstacle(self, last: Signs<R>) -> Ending {
        let turns = |now: R, before: R| now == R::ZERO || before != R::ZERO && (now < R::ZERO) != (before < R::ZERO);
        if !(self.rho.is_finite() && self.curvature.is_finite()) {
            Ending::NotFinite
        } else if turns(self.rho, last.rho) {
            Ending::IndefinitePreconditioner
        } else if turns(self.curvature, last.curvature) {
            Ending::IndefiniteOperator
        } else {
            Ending::Unfinished
        }
    }
}

pub(super) struct Cg<T: Scalar> {
    direction: Array<T, 1>,
    /// That of the preconditioner, and then that of the operator.
    product: Array<T, 1>,
    rho: Array<T, 0>,
    curvature: Array<T, 0>,
    /// That of the new residual.
    squared_norm: Array<T::Real, 0>,
    last: Array<Signs<T::Real>, 0>,
}

impl<T: Scalar> Cg<T> {
    pub fn new(q: &Queue, size: usize) -> Result<Self> {
        Ok(Cg {
            direction: Array::zeros(q, "direction", [size])?,
            product: Array::zeros(q, "product", [size])?,
            rho: Array::zeros(q, "rho", [])?,
            curvature: Array::zeros(q, "curvature", [])?,
            squared_norm: Array::zeros(q, "squared norm", [])?,
            last: Array::zeros(q, "last forms", [])?,
        })
    }
}

impl<T: Scalar> Iteration<T> for Cg<T> {
    fn record(&mut self, graph: &mut Graph, system: &mut System<T>, common: &mut Common<T>) -> Result<()> {
        let Cg { direction, product, rho, curvature, squared_norm, last } = self;
        let Common { residual, correction, control, .. } = common;
        let rows = 0..residual.len();
        let preconditioned: &View<T, 1> = match &mut system.preconditioner {
            Some(preconditioner) => {
                preconditioner.record_with_dot(graph, rho, product, residual)?;
                product
            }
            None => residual,
        };
        let turn = kernel!(|i: usize| {
            direction[i] = preconditioned[i] + direction[i].scaled(quotient(rho[[]].re(), last[[]].rho));
        });
        graph.parallel_for("CG: direction", rows.clone(), turn)?;
        system.operator.record_with_dot(graph, curvature, product, direction)?;
        let step = kernel!(|i: usize| {
            let alpha = quotient(rho[[]].re(), curvature[[]].re());
            correction[i] += direction[i].scaled(alpha);
            residual[i] -= product[i].scaled(alpha);
            residual[i].modulus_squared()
        });
        graph.parallel_reduce_into("CG: step", rows, Sum, squared_norm, step)?;
        let judge = kernel!(|_: usize| {
            let signs = Signs { rho: rho[[]].re(), curvature: curvature[[]].re() };
            let next = control[[]].after(squared_norm[[]].sqrt(), signs.obstacle(last[[]]));
            control[[]] = next;
            last[[]] = signs;
            // A preconditioner will replace it.
            rho[[]] = T::from_parts(squared_norm[[]], T::Real::ZERO);
            next.has_ended()
        });
        graph.break_if("CG: test", judge)
    }

    fn begin(&mut self, q: &Queue, _: &View<T, 1>, norm: f64) -> Result<()> {
        let Cg { direction, rho, last, .. } = self;
        let squared_norm = T::from_f64(norm * norm);
        direction.fill(T::from_f64(0.0))?;
        let reset = kernel!(|_: usize| {
            rho[[]] = squared_norm;
            last[[]] = Signs { rho: T::Real::ZERO, curvature: T::Real::ZERO };
        });
        q.parallel_for("CG: begin", 0..1, reset)
    }

    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) {
        let Cg { direction, product, rho, curvature, squared_norm, last } = self;
        loans.add((direction, product, rho, curvature, squared_norm, last));
    }
}
