//! A method with its operator, its arrays and its graphs.

use super::bicgstab::BiCgStab;
use super::cg::Cg;
use super::compensated;
use super::cycle::{Common, Control, Iteration, System};
use super::gmres::Gmres;
use super::goal::{Goal, Progress};
use super::operator::Operator;
use super::refine::{Ending, Krylov, Standing, nearest_power_of_two, refine};
use super::relay::Relay;
use super::vector::{Vector, norm};
use crate::error::invalid;
use crate::scalar::Scalar;
use granum::{Array, ErrorKind, Graph, Loans, Number, Queue, Result, View};
use std::fmt;

/// A Krylov method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Conjugate gradients. The operator and the preconditioner must be symmetric or Hermitian, and definite.
    Cg,
    /// For any operator. It keeps five vectors, but may break down.
    BiCgStab,
    /// For any operator. Its residual never grows, but may stall.
    Gmres {
        /// After so many iterations it begins again. It keeps a vector for each, and 30 is usual.
        restart: usize,
    },
}

impl Method {
    fn name(self) -> &'static str {
        match self {
            Method::Cg => "CG",
            Method::BiCgStab => "BiCGStab",
            Method::Gmres { .. } => "GMRES",
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Solves `A x = b`, with the whole loop on the device. Keep it for further right-hand sides: its first solve allocates
/// its vectors and records its graphs.
pub struct Solver<'a, T: Scalar> {
    q: Queue,
    method: Method,
    system: System<'a, T>,
    /// The box keeps the arrays in the variables from which they were recorded.
    prepared: Option<Box<Prepared<T>>>,
}

struct Prepared<T: Scalar> {
    common: Common<T>,
    own: Box<dyn Iteration<T>>,
    /// For each [`Stage`] one, or several with a product on the host between each two.
    graphs: [Vec<Graph>; 3],
}

#[derive(Clone, Copy)]
enum Stage {
    Multiply,
    Iterate,
    Finish,
}

impl<'a, T: Scalar> Solver<'a, T> {
    /// A solver without a preconditioner. Pass a matrix by reference.
    pub fn new(q: &Queue, method: Method, operator: impl Operator<T> + 'a) -> Self {
        let system = System { operator: Relay::new(Box::new(operator)), preconditioner: None };
        Solver { q: q.clone(), method, system, prepared: None }
    }

    /// Adds an approximation of the operator's inverse, such as [`Multigrid`](super::Multigrid).
    pub fn preconditioner(mut self, preconditioner: impl Operator<T> + 'a) -> Self {
        self.system.preconditioner = Some(Box::new(preconditioner));
        self.prepared = None;
        self
    }

    /// Improves `x` until the goal is reached, which may be a plain tolerance. It gives `Ok` only after it has computed
    /// the residual from `x` itself.
    ///
    /// # Errors
    /// [`InvalidInput`](ErrorKind::InvalidInput) if the lengths differ. [`Numerical`](ErrorKind::Numerical) if a number
    /// is not finite, or the method breaks down, stalls or runs out of iterations. `x` then has the last solution that
    /// was found to be an improvement, or is as it was.
    pub fn solve<'g>(&mut self, x: &mut View<T, 1>, b: &View<T, 1>, goal: impl Into<Goal<'g>>) -> Result<Progress> {
        let goal = goal.into();
        goal.check()?;
        let size = self.checked_size(x, b)?;
        if size == 0 {
            return Ok(Progress { iterations: 0, residual: 0.0 });
        }
        let whole = |view: &View<T, 1>| {
            let mut array = Array::zeros(&self.q, view.label(), [size])?;
            array.copy_from(view).map(|()| array)
        };
        let mut solution = whole(x)?;
        let side = whole(b)?;
        let prepared = match self.prepared.take() {
            Some(prepared) => prepared,
            None => self.prepare(size)?,
        };
        let mut run = Run { solver: self, prepared };
        let outcome = run.choose_scale().and_then(|()| refine(&mut run, &mut solution, &side, goal));
        // After a fault the arrays may lack writes, so the next solve makes new ones.
        if outcome.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Numerical) {
            self.prepared = Some(run.prepared);
            x.copy_from(&solution)?;
        }
        outcome
    }

    fn checked_size(&self, x: &View<T, 1>, b: &View<T, 1>) -> Result<usize> {
        let size = self.system.operator.size()?;
        let vectors = [x, b].map(|vector| (format!("{:?}", vector.label()), vector.len()));
        let preconditioner = self.system.preconditioner.as_ref().map(|own| own.size()).transpose()?;
        let mut sizes = vectors.into_iter().chain(preconditioner.map(|size| ("the preconditioner".into(), size)));
        if let Some((what, other)) = sizes.find(|(_, other)| *other != size) {
            let problem = format!("{} cannot solve: {what} has {other} rows, and the operator {size}", self.method);
            return Err(invalid(format!("{problem}; give them one size")));
        }
        Ok(size)
    }

    fn prepare(&mut self, size: usize) -> Result<Box<Prepared<T>>> {
        let q = &self.q;
        let own: Box<dyn Iteration<T>> = match self.method {
            Method::Cg => Box::new(Cg::new(q, size)?),
            Method::BiCgStab => Box::new(BiCgStab::new(q, size)?),
            Method::Gmres { restart: 0 } => return Err(invalid("GMRES cannot restart after 0 iterations; try 30")),
            Method::Gmres { restart } => Box::new(Gmres::new(q, size, restart.min(size))?),
        };
        let common = Common {
            residual: Array::zeros(q, "residual", [size])?,
            correction: Array::zeros(q, "correction", [size])?,
            control: Array::zeros(q, "control", [])?,
            scale: Array::zeros(q, "scale", [])?,
        };
        let mut prepared = Box::new(Prepared { common, own, graphs: Default::default() });
        let Prepared { common, own, graphs: [multiply, iterate, finish] } = &mut *prepared;
        let system = &mut self.system;
        system.operator.prepare(q, size)?;
        let mut graph = Graph::new(q);
        system.operator.record(&mut graph, &mut common.residual, &common.correction)?;
        *multiply = system.operator.take_parts(&mut graph);
        own.record(&mut graph, system, common)?;
        *iterate = system.operator.take_parts(&mut graph);
        own.record_finish(&mut graph, system, common)?;
        *finish = system.operator.take_parts(&mut graph);
        Ok(prepared)
    }
}

impl<T: Scalar> fmt::Debug for Solver<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Solver").field("queue", &self.q).field("method", &self.method).finish_non_exhaustive()
    }
}

/// A solver during one solve.
struct Run<'s, 'a, T: Scalar> {
    solver: &'s mut Solver<'a, T>,
    prepared: Box<Prepared<T>>,
}

impl<T: Scalar> Run<'_, '_, T> {
    /// Measures the operator by its product with random numbers, if the method will use [`Common::scale`].
    fn choose_scale(&mut self) -> Result<()> {
        if self.solver.method == Method::Cg || self.solver.system.preconditioner.is_some() {
            return Ok(());
        }
        let Common { residual, correction, .. } = &mut self.prepared.common;
        residual.fill(T::from_f64(1.0))?;
        correction.copy_jittered(residual)?;
        self.repeat(Stage::Multiply, 1)?;
        let Common { residual, scale, .. } = &mut self.prepared.common;
        let size = norm(residual)? / (residual.len() as f64).sqrt();
        scale.fill(T::Real::of(if size > 0.0 { nearest_power_of_two::<T>(size.recip()) } else { 1.0 }))
    }

    fn repeat(&mut self, stage: Stage, rounds: usize) -> Result<()> {
        let last = self.prepared.graphs[stage as usize].len() - 1;
        if last == 0 {
            return self.repeat_part(stage, 0, rounds).map(drop);
        }
        for _ in 0..rounds {
            for part in 0..last {
                self.repeat_part(stage, part, 1)?;
                self.solver.system.operator.multiply_on_host()?;
            }
            if self.repeat_part(stage, last, 1)?.is_some() {
                break;
            }
        }
        Ok(())
    }

    /// As [`Graph::repeat`].
    fn repeat_part(&mut self, stage: Stage, part: usize, rounds: usize) -> Result<Option<usize>> {
        let Prepared { common: Common { residual, correction, control, scale }, own, graphs } = &mut *self.prepared;
        let mut loans = Loans::default();
        loans.add((residual, correction, control, scale));
        own.lend(&mut loans);
        self.solver.system.lend(&mut loans);
        graphs[stage as usize][part].repeat(rounds, loans).map_err(|error| match error.kind() {
            ErrorKind::InvalidInput => {
                invalid(format!("{error}. An operator passes its arrays in `lend`, or as the `arrays` of `operator`"))
            }
            _ => error,
        })
    }
}

impl<T: Scalar> Krylov<Array<T, 1>> for Run<'_, '_, T> {
    fn name(&self) -> &'static str {
        self.solver.method.name()
    }

    fn vectors(&mut self) -> [&mut Array<T, 1>; 2] {
        let Common { residual, correction, .. } = &mut self.prepared.common;
        [residual, correction]
    }

    fn multiply(&mut self) -> Result<()> {
        self.repeat(Stage::Multiply, 1)
    }

    fn compensate(&mut self, x: &Array<T, 1>, b: &Array<T, 1>) -> Result<bool> {
        let Some(a) = self.solver.system.operator.matrix() else { return Ok(false) };
        compensated::residual(&self.solver.q, &mut self.prepared.common.residual, a, x, b).map(|()| true)
    }

    fn begin(&mut self, norm: f64, wanted: f64) -> Result<()> {
        let Prepared { common, own, .. } = &mut *self.prepared;
        own.begin(&self.solver.q, &common.residual, norm)?;
        let [norm, wanted] = [norm, wanted].map(T::Real::of);
        common.control.fill(Control { wanted, norm, iterations: 0, ending: Ending::Unfinished })
    }

    fn advance(&mut self, iterations: usize) -> Result<Standing> {
        self.repeat(Stage::Iterate, iterations)?;
        Ok(self.prepared.common.control.get()?.standing())
    }

    fn finish(&mut self) -> Result<()> {
        self.repeat(Stage::Finish, 1)
    }
}
