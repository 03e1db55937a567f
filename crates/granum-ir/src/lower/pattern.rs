//! Patterns. A value holds the fields of all its variants, so testing and binding need no branches.

use super::value::{Place, Value};
use super::{Lowered, Lowerer};
use crate::ir::{Scalar, Val};
use crate::source::Kind;
use crate::source::tree::{Binding, Expr, Literal, Pat, Var};

/// What a test of a pattern finds, besides whether it matches.
#[derive(Default)]
struct Found {
    bindings: Vec<(Var, Binding, Value)>,
    /// If it is asked for, how many choices among the alternatives match, provided that one does.
    ways: Option<Val>,
}

impl Lowerer<'_> {
    /// The place that a pattern inspects. An element of a view is loaded once, so that all tests see one value.
    pub(super) fn scrutinee(&mut self, expr: &Expr) -> Lowered<Place> {
        match self.place(expr)? {
            place @ (Place::Element { .. } | Place::Choice(..)) => self.read(&place).map(Place::Value),
            place => Ok(place),
        }
    }

    /// Defines the pattern's variables, and returns whether it matches.
    pub(super) fn bind(&mut self, pattern: &Pat, place: Place) -> Lowered<Val> {
        let mut found = Found::default();
        let matches = self.test(pattern, place, false, &mut found)?;
        for (var, binding, value) in found.bindings {
            let place = if binding == Binding::Mutable { self.variable(value)? } else { Place::Value(value) };
            self.define(var, Some(place));
        }
        Ok(matches)
    }

    /// For a pattern that matches, in how many ways it does: `(0 | 0, 1 | 1)` matches `(0, 1)` in four.
    pub(super) fn ways_to_match(&mut self, pattern: &Pat, place: Place) -> Lowered<Val> {
        let mut found = Found { ways: Some(Val::size(1)), ..Found::default() };
        self.test(pattern, place, false, &mut found)?;
        Ok(found.ways.expect("the ways were asked for"))
    }

    /// `borrowed` says that the pattern has looked through a reference, so that its variables are references.
    fn test(&mut self, pattern: &Pat, place: Place, borrowed: bool, found: &mut Found) -> Lowered<Val> {
        let b = self.b;
        match *pattern {
            Pat::Wild => Ok(Val::TRUE),
            Pat::Bind(var, binding, inner) => {
                let by_reference = binding == Binding::Reference || (borrowed && binding == Binding::Value);
                let value = if by_reference { self.lend(place.clone())? } else { self.read(&place)? };
                found.bindings.push((var, binding, value));
                self.test(inner, place, borrowed, found)
            }
            Pat::Deref(inner) => self.test(inner, place.target(), false, found),
            Pat::Equals(ref literal) => {
                let value = self.read(&place.target())?;
                let literal = self.literal(literal, &value)?;
                self.equal(value, literal)
            }
            Pat::Range(ref start, ref end, inclusive) => {
                let value = self.read(&place.target())?;
                let mut bound = |bound: &Option<Literal>| {
                    bound.as_ref().map(|end| self.literal(end, &value).and_then(|end| self.scalar(end))).transpose()
                };
                let start = bound(start)?;
                let end = bound(end)?;
                let value = self.scalar(value)?;
                let below = end.map(|end| if inclusive { b.le(value, end) } else { b.lt(value, end) });
                Ok(b.all(start.map(|start| b.le(start, value)).into_iter().chain(below)))
            }
            Pat::Or(cases) => self.alternatives(cases, &place, borrowed, found),
            Pat::Sequence(name, before, middle, after) => {
                let borrowed = borrowed || place.holds_reference();
                let (mut matches, place) = self.constructor(place.target(), name)?;
                let named = before.len() + after.len();
                let len = self.layout(&place)?.map_or(named, |layout| layout.1.len());
                if len < named || (len > named && middle.is_none()) {
                    // Only a slice can have another length than its pattern.
                    return Ok(Val::FALSE);
                }
                for (position, inner) in (0..).zip(before).chain((len - after.len()..).zip(after)) {
                    let part = self.part(&place, Val::size(position));
                    matches = b.and(matches, self.test(inner, part, borrowed, found)?);
                }
                if let Some(middle) = middle.filter(|middle| !matches!(middle, Pat::Wild)) {
                    if borrowed || matches!(middle, Pat::Bind(_, Binding::Reference, _)) {
                        return self.refuse("the rest of an array cannot be borrowed; match on the array by value");
                    }
                    let whole = self.read(&place)?;
                    let rest = Value::array(whole.parts().take(len - after.len()).skip(before.len()).cloned());
                    self.test(middle, Place::Value(rest), false, found)?;
                }
                Ok(matches)
            }
            Pat::Fields(name, fields) => {
                let borrowed = borrowed || place.holds_reference();
                let (mut matches, place) = self.constructor(place.target(), name)?;
                for (name, inner) in fields {
                    let part = self.field(place.clone(), name)?;
                    matches = b.and(matches, self.test(inner, part, borrowed, found)?);
                }
                Ok(matches)
            }
        }
    }

    /// Whether the value was built by the struct or variant `name`, and its fields.
    fn constructor(&mut self, place: Place, name: &str) -> Lowered<(Val, Place)> {
        match self.layout(&place)? {
            Some((Kind::Enum, _)) => self.variant(&place, name),
            _ => Ok((Val::TRUE, place)),
        }
    }

    /// The first case that matches gives the variables their values.
    fn alternatives(&mut self, cases: &[Pat], place: &Place, borrowed: bool, found: &mut Found) -> Lowered<Val> {
        let b = self.b;
        let mut any = Val::FALSE;
        let mut later: Vec<(Var, Binding, Value)> = Vec::new();
        let mut ways = Val::size(0);
        for case in cases.iter().rev() {
            let mut own = Found { ways: found.ways.map(|_| Val::size(1)), ..Found::default() };
            let matches = self.test(case, place.clone(), borrowed, &mut own)?;
            if matches == Val::FALSE && !later.is_empty() {
                continue;
            }
            if let Some(own_ways) = own.ways {
                ways = b.add(ways, b.select(matches, own_ways, Val::size(0)));
            }
            for (var, _, value) in &mut own.bindings {
                if let Some(other) = later.iter().find(|other| other.0 == *var) {
                    *value = self.choose(matches, value, &other.2);
                }
            }
            any = b.or(matches, any);
            later = own.bindings;
        }
        found.bindings.extend(later);
        found.ways = found.ways.map(|before| b.mul(before, ways));
        Ok(any)
    }

    fn literal(&mut self, literal: &Literal, against: &Value) -> Lowered {
        let ty = if let Value::Scalar(scalar) = against { scalar.ty } else { Scalar::I64 };
        let value = match *literal {
            Literal::Integer(value) => Value::Scalar(Val::number(ty, value)),
            Literal::Float(value, _) if ty == Scalar::F32 => Value::Scalar(Val::bits(ty, value.to_bits().into())),
            Literal::Float(_, value) => Value::Scalar(Val::bits(ty, value.to_bits())),
            Literal::Named(fact) => self.constant(fact),
        };
        // rustc assumes that a value which has matched one of the two zeros cannot match the other, although it does.
        let b = self.b;
        let parts = self.flatten(value.clone())?;
        if parts.iter().any(|part| part.ty.is_float() && *part == b.neg(Val::bits(part.ty, 0))) {
            return self.refuse("a pattern cannot hold `-0.0`; write `0.0`, which matches both zeros");
        }
        Ok(value)
    }
}
