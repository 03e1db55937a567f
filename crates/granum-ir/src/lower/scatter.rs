//! A `Scatter`: a view of its target, a reducer, and for exact sums a view of their tallies.

use super::value::{Place, Value};
use super::view::View;
use super::{Lowered, Lowerer};
use crate::ir::{Accumulation, BinaryOp, Effect, Scalar, Tallies, Val};
use crate::source::tree::Reach;
use crate::source::{Reducer, Type};

pub(super) struct Scatter {
    target: View,
    /// The reducer's own value.
    fields: Value,
    reducer: Reducer,
    /// A row of limbs for each element of the target, in row-major order.
    limbs: Option<View>,
}

impl Lowerer<'_> {
    pub(super) fn captured_scatter(&mut self, target: &Type, fields: &Type, reducer: &Reducer) -> Scatter {
        let target = self.captured_view(target);
        let fields = self.captured(fields);
        let limbs = (!reducer.exact.is_empty()).then(|| self.captured_view(&Type::tallies()));
        Scatter { target, fields, reducer: self.admit_reducer(reducer), limbs: limbs.filter(|_| !self.for_derivatives) }
    }

    pub(super) fn scatter(&mut self, scatter: &Scatter, index: &Value, value: Value) -> Lowered {
        let Scatter { target, fields, reducer, limbs } = scatter;
        let mut reduction = self.reduction(fields.clone(), &Reducer { exact: Vec::new(), ..reducer.clone() })?;
        let cells = self.cells(target, index)?;
        let mut values = self.flatten_as(&reducer.value, value)?;
        if let Some(limbs) = limbs {
            self.tally(scatter, limbs, index, &values)?;
        }
        for exact in &reducer.exact {
            values[exact.position] = BinaryOp::Add.neutral(values[exact.position].ty);
            reduction.identity.results[exact.position] = values[exact.position];
        }
        if limbs.is_none() || reducer.exact.len() < values.len() {
            self.b.effect(Effect::Scatter(cells.into_iter().zip(values).collect(), reduction));
        }
        Ok(Value::unit())
    }

    /// Adds the exact floats of a value to their tallies.
    fn tally(
        &mut self,
        Scatter { target, reducer, .. }: &Scatter,
        limbs: &View,
        index: &Value,
        values: &[Val],
    ) -> Lowered<()> {
        let b = self.b;
        if !self.tallies.iter().any(|known| known.limbs == limbs.array) {
            let layout = reducer.value.scalars().expect("elements are made of scalars");
            let scalars = reducer.exact.iter().map(|exact| layout[exact.position]).collect();
            self.tallies.push(Tallies { target: target.array, limbs: limbs.array, scalars });
        }
        let axes = self.flatten(index.clone())?.into_iter().zip(target.shape());
        let row = axes.fold(Val::size(0), |row, (position, extent)| b.add(b.mul(row, extent), position));
        let mut first = 0;
        for exact in &reducer.exact {
            let parts =
                self.invoke((exact.parts)(), vec![Value::Scalar(b.cast(values[exact.position], Scalar::F64))])?;
            for pair in self.flatten(parts)?.chunks(2) {
                let Place::Element { cell, access, .. } =
                    self.element(limbs, &[row, b.add(Val::size(first), pair[0])], Reach::Copied)?
                else {
                    unreachable!("a view has elements")
                };
                self.admit_write(cell.array)?;
                b.effect(Effect::Accumulate(Accumulation {
                    access,
                    cell,
                    op: BinaryOp::Add,
                    value: pair[1],
                    overflow: None,
                    was_atomic: false,
                }));
            }
            first += exact.limbs;
        }
        Ok(())
    }
}
