//! Saad and Schultz's GMRES, preconditioned on the right. A cycle fills the basis once.
//!
//! Classical Gram-Schmidt takes all projections in one launch. Done twice, it leaves the basis orthogonal to rounding.

use super::cycle::{Common, Control, Iteration, System, quotient};
use super::refine::Ending;
use crate::scalar::Scalar;
use granum::{Array, DeviceType, Graph, Loans, Number, Queue, Real, Result, Sum, Team, Teams, View};
use granum::{device, kernel, row_major};

/// A team projects a piece of a vector, which has at least this length.
const SHORTEST_PIECE: usize = 2048;
const MOST_PIECES: usize = 512;

pub(super) struct Gmres<T: Scalar> {
    /// A row for each vector.
    basis: Array<T, 2>,
    latest: Array<T, 1>,
    preconditioned: Array<T, 1>,
    /// For each vector of the basis, the projections of the pieces of the next one.
    partial: Array<T, 2>,
    /// The sums of those, in each of the two passes.
    projections: Array<T, 2>,
    /// That of the next vector, which is in the residual's place.
    squared_norm: Array<T::Real, 0>,
    problem: LeastSquares<T>,
}

/// The Hessenberg matrix and its right-hand side, made triangular by a rotation for each column.
#[derive(DeviceType)]
struct LeastSquares<T: Scalar> {
    /// A row for each column.
    triangle: Array<T, 2>,
    /// The cosine and the sine, which is real.
    rotations: Array<[T; 2], 1>,
    side: Array<T, 1>,
}

#[device]
impl<T: Scalar> LeastSquares<T> {
    /// Takes column `j`, whose entry below the diagonal is `below`. Gives whether the triangle is still regular.
    fn extend(&mut self, j: usize, projections: &View<T, 2>, below: T::Real) -> bool {
        let entry = |k: usize| projections[[0, k]] + projections[[1, k]];
        let mut diagonal = entry(0);
        let mut length = below;
        for k in 0..j {
            let [cosine, sine] = self.rotations[k];
            let upper = cosine.conjugate() * diagonal + sine * entry(k + 1);
            self.triangle[[j, k]] = upper;
            length = length.max(upper.modulus());
            diagonal = cosine * entry(k + 1) - sine * diagonal;
        }
        let pivot = diagonal.modulus().hypot(below);
        let is_singular = pivot <= T::Real::of(T::ROUNDING) * length;
        // Such a column adds nothing to the space of the others, and gets no weight.
        let pivot = T::from_parts(if is_singular { T::Real::ZERO } else { pivot }, T::Real::ZERO);
        let cosine = quotient(diagonal, pivot);
        let sine = if is_singular { T::from_f64(1.0) } else { T::from_parts(below, T::Real::ZERO) / pivot };
        self.triangle[[j, j]] = pivot;
        self.rotations[j] = [cosine, sine];
        self.side[j + 1] = -(sine * self.side[j]);
        self.side[j] = cosine.conjugate() * self.side[j];
        !is_singular
    }

    /// Replaces the side by the weights of the basis.
    fn solve(&mut self, columns: usize) {
        for j in (0..columns).rev() {
            let weight = quotient(self.side[j], self.triangle[[j, j]]);
            self.side[j] = weight;
            for k in 0..j {
                self.side[k] = self.side[k] - weight * self.triangle[[j, k]];
            }
        }
    }
}

/// One element of the sum of the first vectors of the basis, each with its weight.
#[device]
fn combination<T: Scalar>(basis: &View<T, 2>, weights: &View<T, 1>, vectors: usize, i: usize) -> T {
    (0..vectors).fold(T::from_f64(0.0), |sum, k| sum + weights[k] * basis[[k, i]])
}

impl<T: Scalar> Gmres<T> {
    pub fn new(q: &Queue, size: usize, restart: usize) -> Result<Self> {
        let pieces = size.div_ceil(SHORTEST_PIECE).min(MOST_PIECES);
        Ok(Gmres {
            basis: Array::zeros(q, "basis of GMRES", row_major([restart, size]))?,
            latest: Array::zeros(q, "latest", [size])?,
            preconditioned: Array::zeros(q, "preconditioned", [size])?,
            partial: Array::zeros(q, "partial projections", row_major([restart, pieces]))?,
            projections: Array::zeros(q, "projections", row_major([2, restart]))?,
            squared_norm: Array::zeros(q, "squared norm", [])?,
            problem: LeastSquares {
                triangle: Array::zeros(q, "triangle", row_major([restart, restart]))?,
                rotations: Array::zeros(q, "rotations", [restart])?,
                side: Array::zeros(q, "side", [restart + 1])?,
            },
        })
    }

    /// Records one pass that takes the basis out of `next`.
    fn orthogonalise(
        &mut self,
        graph: &mut Graph,
        pass: usize,
        next: &mut View<T, 1>,
        control: &View<Control<T::Real>, 0>,
    ) -> Result<()> {
        let Gmres { basis, partial, projections, squared_norm, .. } = self;
        let [restart, pieces] = partial.shape();
        let size = next.len();
        let piece_len = size.div_ceil(pieces).next_multiple_of(64);
        // Teams that follow each other share a piece of `next`, which thus stays in the cache.
        let project = kernel!(|team: Team| {
            let k = team.league_rank() % restart;
            let piece = team.league_rank() / restart;
            let first = piece * piece_len;
            let end = if k <= control[[]].iterations { size.min(first + piece_len) } else { first };
            let sum = team.all(first..end).reduce(T::SUM, |i| basis[[k, i]].conjugate() * next[i]);
            if team.rank() == 0 {
                partial[[k, piece]] = sum;
            }
        });
        graph.parallel_for("GMRES: project", Teams::new(restart * pieces), project)?;
        let join = kernel!(|team: Team| {
            let k = team.league_rank();
            let sum = team.all(0..pieces).reduce(T::SUM, |piece| partial[[k, piece]]);
            if team.rank() == 0 {
                projections[[pass, k]] = sum;
            }
        });
        graph.parallel_for("GMRES: join", Teams::new(restart), join)?;
        let subtract = kernel!(|i: usize| {
            next[i] -= combination(basis, &projections.slice((pass, ..)), control[[]].iterations + 1, i);
            next[i].modulus_squared()
        });
        graph.parallel_reduce_into("GMRES: subtract", 0..size, Sum, squared_norm, subtract)
    }
}

impl<T: Scalar> Iteration<T> for Gmres<T> {
    fn record(&mut self, graph: &mut Graph, system: &mut System<T>, common: &mut Common<T>) -> Result<()> {
        let Common { residual: next, control, scale, .. } = common;
        let Gmres { basis, latest, preconditioned, squared_norm, .. } = self;
        let [restart, size] = basis.shape();
        let normalise = kernel!(|i: usize| {
            latest[i] = next[i].scaled(squared_norm[[]].sqrt().recip());
            basis[[control[[]].iterations, i]] = latest[i];
        });
        graph.parallel_for("GMRES: normalise", 0..size, normalise)?;
        system.precondition(graph, preconditioned, latest, scale)?;
        system.operator.record(graph, next, preconditioned)?;
        (0..2).try_for_each(|pass| self.orthogonalise(graph, pass, next, control))?;

        let Gmres { projections, squared_norm, problem, .. } = self;
        let judge = kernel!(|_: usize| {
            let j = control[[]].iterations;
            let obstacle = match problem.extend(j, projections, squared_norm[[]].sqrt()) {
                _ if !squared_norm[[]].is_finite() => Ending::NotFinite,
                false => Ending::Breakdown,
                true if j + 1 == restart => Ending::Restart,
                true => Ending::Unfinished,
            };
            let next = control[[]].after(problem.side[j + 1].modulus(), obstacle);
            control[[]] = next;
            next.has_ended()
        });
        graph.break_if("GMRES: test", judge)
    }

    fn record_finish(&mut self, graph: &mut Graph, system: &mut System<T>, common: &mut Common<T>) -> Result<()> {
        let Common { correction, control, scale, .. } = common;
        let Gmres { basis, latest, problem, .. } = self;
        graph.parallel_for("GMRES: weights", 0..1, kernel!(|_: usize| problem.solve(control[[]].iterations)))?;
        let rows = 0..latest.len();
        let combine = kernel!(|i: usize| latest[i] = combination(basis, &problem.side, control[[]].iterations, i));
        graph.parallel_for("GMRES: combine", rows, combine)?;
        system.precondition(graph, correction, latest, scale)
    }

    fn begin(&mut self, _: &Queue, _: &View<T, 1>, norm: f64) -> Result<()> {
        self.squared_norm.fill(T::Real::of(norm * norm))?;
        self.problem.side.fill(T::from_f64(norm))
    }

    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) {
        let Gmres { basis, latest, preconditioned, partial, projections, squared_norm, problem } = self;
        let LeastSquares { triangle, rotations, side } = problem;
        loans.add((basis, latest, preconditioned, partial, projections, squared_norm, triangle, rotations, side));
    }
}
