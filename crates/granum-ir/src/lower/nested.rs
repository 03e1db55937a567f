//! Ranges that the threads or lanes of a team share.

use super::value::Value;
use super::{Lowered, Lowerer, Scope};
use crate::ir::{Effect, Func, Level, Message, Nested, Reduction, Scalar, Val};
use crate::source::{Fact, Kind, Reducer};
use std::rc::Rc;

/// A nested range that has not been run yet.
#[derive(Clone)]
pub(super) struct Spread {
    level: Level,
    lower: Vec<Val>,
    counts: Vec<Val>,
    /// Whether the closure takes an array of indices.
    is_box: bool,
    waits: bool,
}

impl Spread {
    fn index(&self, index: &[Val]) -> Value {
        if self.is_box { Value::scalars(&index[..self.lower.len()]) } else { Value::Scalar(index[0]) }
    }
}

impl Lowerer<'_> {
    pub(super) fn spread(&mut self, level: Level, ranges: &Value) -> Lowered {
        let is_box = matches!(ranges, Value::Aggregate(Kind::Array, _));
        let waits = matches!(level, Level::Threads | Level::All);
        let mut spread = Spread { level, lower: Vec::new(), counts: Vec::new(), is_box, waits };
        for range in if is_box { ranges.parts().collect() } else { vec![ranges] } {
            let (lower, count) = self.counted(range)?.expect("a nested range has both ends");
            spread.lower.push(lower);
            spread.counts.push(count);
        }
        Ok(Value::Spread(Rc::new(spread)))
    }

    pub(super) fn nested_method(&mut self, name: &str, facts: &[Fact], arguments: &[Value]) -> Lowered {
        if name == "simd" {
            return self.spread(Level::Simd, &arguments[0]);
        }
        self.each(arguments[0].clone(), &mut |l, spread| {
            let Value::Spread(spread) = spread else { unreachable!("only nested ranges have these twins") };
            match (name, facts, &arguments[1..]) {
                ("nowait", ..) => Ok(Value::Spread(Rc::new(Spread { waits: false, ..(*spread).clone() }))),
                ("for_each", _, [body]) => {
                    l.looped(&mut |l| l.nested(&spread, body, None, None))?;
                    if spread.waits { l.barrier() } else { Ok(()) }.map(|()| Value::unit())
                }
                // `sum` and `any` have reducers without state.
                (_, [Fact::Reducer(reducer)], rest) => {
                    let (state, closures) =
                        if rest.len() == 1 { (Value::unit(), rest) } else { (rest[0].clone(), &rest[1..]) };
                    let reducer = &l.admit_reducer(reducer);
                    let reduction = l.reduction(state, reducer)?;
                    l.looped(&mut |l| {
                        l.nested(&spread, &closures[0], Some((reduction.clone(), reducer)), closures.get(1))
                    })
                }
                _ => unreachable!("the method `{name}` has a twin but no lowering"),
            }
        })
    }

    fn nested(
        &mut self,
        spread: &Spread,
        body: &Value,
        reduction: Option<(Reduction, &Reducer)>,
        output: Option<&Value>,
    ) -> Lowered {
        let b = self.b;
        let level = spread.level;
        let site = match level {
            Level::Lanes if self.scope.in_lanes => {
                return self.refuse("a lanes loop cannot stand inside another, or inside `all` or `simd`; use `for`");
            }
            Level::Lanes | Level::Simd => self.site(Message::DivergentBarrier, 0),
            Level::Threads | Level::All | Level::Grid => self.meeting()?,
        };
        let (reduction, reducer) = reduction.unzip();
        let scalars = reducer.map_or(Ok(Vec::new()), |reducer| self.state_scalars(reducer))?;
        let index: Vec<Scalar> = spread.lower.iter().map(|lower| lower.ty).collect();

        let mut scope = self.inner_scope(level);
        if output.is_some() {
            (scope.pure, scope.frozen_locals) = (Some("a scan's first closure"), self.fence());
        }
        let body = self.function(scope, &index, &scalars, |l, index| {
            let value = l.apply(body, &[spread.index(index)])?;
            reducer.map_or(Ok(Value::unit()), |reducer| l.widen(reducer, value))
        })?;
        let output: Option<Lowered<Func>> = output.zip(reducer).map(|(output, reducer)| {
            self.function(self.inner_scope(level), &[&index[..], &scalars].concat(), &[], |l, inputs| {
                let prefix = l.round(reducer, &inputs[index.len()..])?;
                l.apply(output, &[spread.index(inputs), prefix])
            })
        });
        let results: Vec<_> = scalars.iter().map(|&ty| b.register(ty)).collect();
        if matches!(level, Level::Threads | Level::All) {
            self.team_wide.extend(&results);
        }
        b.effect(Effect::Nested(Box::new(Nested {
            site,
            level,
            lower: spread.lower.clone(),
            counts: spread.counts.clone(),
            body,
            reduction,
            output: output.transpose()?,
            results: results.clone(),
        })));
        reducer.map_or(Ok(Value::unit()), |reducer| self.round_joined(reducer, &results))
    }

    fn inner_scope(&self, level: Level) -> Scope {
        let locals = self.fence();
        let mut scope = Scope { apart: Some("a nested range"), ..self.scope };
        if matches!(level, Level::Threads | Level::All | Level::Grid) {
            (scope.shared_out, scope.outer_locals) = (true, locals);
        }
        if matches!(level, Level::Lanes | Level::All | Level::Simd) {
            (scope.in_lanes, scope.frozen_locals) = (true, locals);
        }
        scope
    }
}
