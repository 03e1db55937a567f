//! The functions of a reducer, and the wider form in which it carries exact sums.
//!
//! What a reduction joins is a *state*: the scalars of the value, then those of an accumulator for each float that is
//! summed exactly. Such a float's own scalar is zero. For most reducers the state is the value.

use super::value::Value;
use super::{Lowered, Lowerer, Scope};
use crate::ir::{Reduction, Scalar, Val};
use crate::source::{ExactScalar, Reducer};

/// The value's part of a state, and each accumulator.
fn split<'a>(reducer: &'a Reducer, state: &[Val]) -> (Vec<Val>, Vec<(&'a ExactScalar, Value)>) {
    let (value, mut rest) = state.split_at(reducer.value.words());
    let accumulator = |exact: &'a ExactScalar| {
        let own = rest.split_off(..exact.accumulator.words()).expect("a state has each accumulator");
        (exact, Value::assemble(&exact.accumulator, own))
    };
    (value.to_vec(), reducer.exact.iter().map(accumulator).collect())
}

fn clear_exact(reducer: &Reducer, scalars: &mut [Val]) {
    reducer.exact.iter().for_each(|exact| scalars[exact.position] = scalars[exact.position].like(0));
}

impl Lowerer<'_> {
    /// The reducer as this kernel has it.
    pub(super) fn admit_reducer(&self, reducer: &Reducer) -> Reducer {
        if self.for_derivatives { Reducer { exact: Vec::new(), ..reducer.clone() } } else { reducer.clone() }
    }

    pub(super) fn state_scalars(&self, reducer: &Reducer) -> Lowered<Vec<Scalar>> {
        let types = [&reducer.value].into_iter().chain(reducer.exact.iter().map(|exact| &exact.accumulator));
        Ok(types.map(|ty| self.scalars_of(ty)).collect::<Lowered<Vec<_>>>()?.concat())
    }

    /// The state of a single value.
    pub(super) fn widen(&mut self, reducer: &Reducer, value: Value) -> Lowered {
        let mut state = self.flatten_as(&reducer.value, value)?;
        for exact in &reducer.exact {
            let float = Value::Scalar(self.b.cast(state[exact.position], Scalar::F64));
            let accumulator = self.invoke((exact.of)(), vec![float])?;
            state.extend(self.flatten(accumulator)?);
        }
        clear_exact(reducer, &mut state);
        Ok(Value::scalars(&state))
    }

    /// The value of a state.
    pub(super) fn round(&mut self, reducer: &Reducer, state: &[Val]) -> Lowered {
        let (mut value, accumulators) = split(reducer, state);
        for (exact, accumulator) in accumulators {
            let sum = self.invoke((exact.rounded)(), vec![accumulator])?;
            value[exact.position] = self.b.cast(self.scalar(sum)?, value[exact.position].ty);
        }
        Ok(Value::assemble(&reducer.value, &value))
    }

    /// The functions of a reducer whose own value is `fields`.
    pub(super) fn reduction(&mut self, fields: Value, reducer: &Reducer) -> Lowered<Reduction> {
        if let Some(objection) = reducer.objection {
            return self.refuse(objection);
        }
        let scalars = self.state_scalars(reducer)?;
        let what = Some("a reducer");
        let frozen_locals = self.fence();
        let scope = Scope { apart: what, pure: what, in_lanes: true, frozen_locals, ..self.scope };
        let identity = self.function(scope, &[], &scalars, |l, _| {
            let identity = l.invoke((reducer.identity)(), vec![fields.clone()])?;
            l.widen(reducer, identity)
        })?;
        let join = self.function(scope, &scalars.repeat(2), &scalars, |l, both| {
            let (left, right) = both.split_at(scalars.len());
            l.join(fields, reducer, [left, right])
        })?;
        let layout = reducer.value.scalars().expect("the value has been found to be made of scalars");
        let mut adds: Vec<_> = layout.into_iter().map(|(offset, _)| (reducer.adds_at)(offset)).collect();
        adds.resize(scalars.len(), false);
        Ok(Reduction { identity, join, is_cascaded: reducer.rounds_f32, is_exact: !reducer.exact.is_empty(), adds })
    }

    fn join(&mut self, fields: Value, reducer: &Reducer, states: [&[Val]; 2]) -> Lowered {
        let [(left, left_sums), (right, right_sums)] = states.map(|state| {
            let (mut value, sums) = split(reducer, state);
            clear_exact(reducer, &mut value);
            (Value::assemble(&reducer.value, &value), sums)
        });
        let value = self.invoke((reducer.join)(), vec![fields, left, right])?;
        let mut state = self.flatten_as(&reducer.value, value)?;
        for ((exact, left), (_, right)) in left_sums.into_iter().zip(right_sums) {
            let sum = self.invoke((exact.plus)(), vec![left, right])?;
            state.extend(self.flatten(sum)?);
        }
        Ok(Value::scalars(&state))
    }
}
