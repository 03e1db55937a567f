//! Lets the methods, which record graphs, use an operator that a graph cannot hold.
//!
//! Where a method records a product, its graph is cut. The part before the cut ends by copying the factor out, and the
//! part behind it begins by copying the result in. The solver runs the parts, and has the host multiply between them.

use super::operator::Operator;
use crate::scalar::Scalar;
use granum::{Array, Graph, Loans, Queue, Result, View, kernel};
use std::ops::{Deref, DerefMut};

/// It dereferences to what a method is to record: the operator itself, or the cuts that stand for it.
pub(super) struct Relay<'a, T: Scalar> {
    operator: Box<dyn Operator<T> + 'a>,
    /// The box keeps the arrays in the variables from which they were recorded.
    cuts: Option<Box<Cuts<T>>>,
}

struct Cuts<T: Scalar> {
    factor: Array<T, 1>,
    product: Array<T, 1>,
    /// What has been cut off the graph that is being recorded.
    parts: Vec<Graph>,
}

impl<'a, T: Scalar> Relay<'a, T> {
    pub fn new(operator: Box<dyn Operator<T> + 'a>) -> Self {
        Relay { operator, cuts: None }
    }

    /// Must come before a solver records its graphs.
    pub fn prepare(&mut self, q: &Queue, size: usize) -> Result<()> {
        if self.operator.on_host().is_some() {
            let factor = Array::zeros(q, "factor", [size])?;
            let product = Array::zeros(q, "product", [size])?;
            self.cuts = Some(Box::new(Cuts { factor, product, parts: Vec::new() }));
        }
        Ok(())
    }

    /// The parts of all that has been recorded in `graph`, which becomes empty.
    pub fn take_parts(&mut self, graph: &mut Graph) -> Vec<Graph> {
        let mut parts = self.cuts.as_mut().map_or(Vec::new(), |cuts| std::mem::take(&mut cuts.parts));
        parts.push(take(graph));
        parts
    }

    /// Does the work between two parts.
    pub fn multiply_on_host(&mut self) -> Result<()> {
        let Cuts { factor, product, .. } = self.cuts.as_deref_mut().expect("only cuts make several parts");
        self.operator.on_host().expect("an operator keeps its kind").multiply(product, factor)
    }
}

fn take(graph: &mut Graph) -> Graph {
    let empty = Graph::new(graph.queue());
    std::mem::replace(graph, empty)
}

impl<'a, T: Scalar> Deref for Relay<'a, T> {
    type Target = dyn Operator<T> + 'a;

    fn deref(&self) -> &Self::Target {
        match &self.cuts {
            Some(cuts) => &**cuts,
            None => &*self.operator,
        }
    }
}

impl<T: Scalar> DerefMut for Relay<'_, T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        match &mut self.cuts {
            Some(cuts) => &mut **cuts,
            None => &mut *self.operator,
        }
    }
}

fn record_copy<T: Scalar>(graph: &mut Graph, to: &mut View<T, 1>, from: &View<T, 1>) -> Result<()> {
    graph.parallel_for("solve: copy", 0..from.len(), kernel!(|i: usize| to[i] = from[i]))
}

impl<T: Scalar> Operator<T> for Cuts<T> {
    fn size(&self) -> Result<usize> {
        Ok(self.factor.len())
    }

    fn record(&mut self, graph: &mut Graph, y: &mut View<T, 1>, x: &View<T, 1>) -> Result<()> {
        record_copy(graph, &mut self.factor, x)?;
        self.parts.push(take(graph));
        record_copy(graph, y, &self.product)
    }

    fn lend<'a>(&'a mut self, loans: &mut Loans<'a>) {
        loans.add((&mut self.factor, &mut self.product));
    }
}
