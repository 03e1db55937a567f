//! Views, references and closures, taken apart.
//!
//! Such a value has a *shape*, which is known during lowering: which variable or array it points into, or which code it
//! runs. The rest of it is scalars, such as a position and a length. Values of one shape can be joined or stored by
//! doing so to their scalars.

use super::call::Closure;
use super::value::{Fields, Place, Value};
use super::view::Origin;
use crate::ir::Val;
use std::rc::Rc;

/// Makes one scalar from the corresponding ones of several values.
pub(super) type Join<'a> = &'a mut dyn FnMut(&[Val]) -> Val;

/// Evaluates to a list of `$part` for each of `$all`, or returns `None` unless all match the pattern.
macro_rules! of_each {
    ($all:expr, $pattern:pat $(if $guard:expr)? => $part:expr) => {
        $all.iter()
            .map(|each| match each {
                $pattern $(if $guard)? => Some($part),
                _ => None,
            })
            .collect::<Option<Vec<_>>>()?
    };
}

/// Whether the values have one shape.
pub(super) fn are_alike(values: &[&Value]) -> bool {
    combine(values, &mut |scalars| scalars[0]).is_some()
}

/// The value of the same shape as all of these, whose scalars are what `join` makes of theirs.
pub(super) fn combine(values: &[&Value], join: Join) -> Option<Value> {
    Some(match values[0] {
        Value::Scalar(first) => {
            Value::Scalar(join(&of_each!(values, Value::Scalar(scalar) if scalar.ty == first.ty => *scalar)))
        }
        Value::Aggregate(kind, _) => {
            Value::Aggregate(*kind, fields(&of_each!(values, Value::Aggregate(_, fields) => fields), join)?)
        }
        Value::Ref(_, mutability) => {
            let target = places(&of_each!(values, Value::Ref(place, _) => &**place), join)?;
            Value::Ref(Rc::new(target), *mutability)
        }
        Value::View(first) => {
            Value::View(Rc::new(first.combine(&of_each!(values, Value::View(view) => &**view), join)?))
        }
        Value::Closure(first) => {
            let all =
                of_each!(values, Value::Closure(closure) if closure.has_code_of(first) => &closure.frame.variables);
            let variable = |var: usize| match &first.frame.variables[var] {
                None => Some(None),
                Some(_) => {
                    places(&all.iter().map(|own| own.get(var)?.as_ref()).collect::<Option<Vec<_>>>()?, join).map(Some)
                }
            };
            let mut closure = Closure::clone(first);
            closure.frame.variables = (0..first.frame.variables.len()).map(variable).collect::<Option<_>>()?;
            Value::Closure(Rc::new(closure))
        }
        Value::Choice(_, first) => {
            let options =
                lists(&of_each!(values, Value::Choice(_, options) if options.len() == first.len() => options), join)?;
            Value::Choice(join(&of_each!(values, Value::Choice(selector, _) => *selector)), options)
        }
        first => values.iter().all(|value| value.is(first)).then(|| first.clone())?,
    })
}

fn fields(all: &[&Fields<Value>], join: Join) -> Option<Fields<Value>> {
    let len = all[0].len();
    let all = of_each!(all, fields if fields.len() == len => *fields);
    let field = |k: usize| Some((all[0][k].0, combine(&all.iter().map(|own| &own[k].1).collect::<Vec<_>>(), join)?));
    (0..len).map(field).collect()
}

fn lists(all: &[&Rc<[Value]>], join: Join) -> Option<Rc<[Value]>> {
    (0..all[0].len()).map(|k| combine(&all.iter().map(|own| &own[k]).collect::<Vec<_>>(), join)).collect()
}

fn places(all: &[&Place], join: Join) -> Option<Place> {
    Some(match all[0] {
        Place::Value(_) => Place::Value(combine(&of_each!(all, Place::Value(value) => value), join)?),
        Place::Local(first, _) => {
            let copies = of_each!(all, Place::Local(storage, copy) if Rc::ptr_eq(storage, first) => *copy);
            Place::Local(first.clone(), join(&copies))
        }
        Place::Element { ty, origin: first, .. } | Place::Unlocated { ty, origin: first, .. } => {
            let parts = all.iter().map(|place| match place {
                Place::Element { ty: own, .. } | Place::Unlocated { ty: own, .. }
                    if own.stored_part() != ty.stored_part() =>
                {
                    None
                }
                Place::Element { cell, origin, .. } => Some((cell.offset, &**origin)),
                Place::Unlocated { offset, origin, .. } => Some((*offset, &**origin)),
                _ => None,
            });
            let (offsets, origins): (Vec<_>, Vec<&Origin>) = parts.collect::<Option<_>>()?;
            let origin = Rc::new(first.combine(&origins, join)?);
            Place::Unlocated { offset: join(&offsets), ty: ty.clone(), origin }
        }
        Place::Slice { .. } => Place::Slice {
            array: Rc::new(places(&of_each!(all, Place::Slice { array, .. } => &**array), join)?),
            start: join(&of_each!(all, Place::Slice { start, .. } => *start)),
            len: join(&of_each!(all, Place::Slice { len, .. } => *len)),
        },
        Place::Choice(_, first) => {
            let choices = of_each!(all, Place::Choice(_, options) if options.len() == first.len() => options);
            let option = |k: usize| places(&choices.iter().map(|own| &own[k]).collect::<Vec<_>>(), join);
            let options = (0..first.len()).map(option).collect::<Option<_>>()?;
            Place::Choice(join(&of_each!(all, Place::Choice(selector, _) => *selector)), options)
        }
        Place::Row(_, first) => {
            let rows = lists(&of_each!(all, Place::Row(_, rows) if rows.len() == first.len() => rows), join)?;
            Place::Row(join(&of_each!(all, Place::Row(row, _) => *row)), rows)
        }
    })
}
