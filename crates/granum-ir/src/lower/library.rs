//! Functions of `std` on options, results, ranges, arrays and variables.

use super::value::{Place, Value};
use super::{Lowered, Lowerer};
use crate::ir::{Effect, Val};
use crate::source::{Fact, Kind};

impl Lowerer<'_> {
    pub(super) fn library_function(&mut self, name: &str, facts: &[Fact], arguments: &[Value]) -> Lowered {
        let b = self.b;
        if name == "rarely" {
            b.effect(Effect::Rare);
            return Ok(Value::unit());
        }
        let first = arguments[0].clone();
        let place = Place::Value(first.clone()).target();
        match (name, self.layout(&place)?) {
            ("include_nan", _) => {
                let floats = self.flatten(first)?.into_iter().filter(|scalar| scalar.ty.is_float());
                Ok(Value::Scalar(b.not(b.all(floats.map(|float| b.eq(float, float))))))
            }
            ("clone", _) if let [Fact::Refusal(reason)] = facts => self.refuse(*reason),
            ("clone", _) => self.read(&place),
            ("swap", Some((Kind::Array, _))) if arguments.len() == 3 => {
                let first = self.index(place.clone(), arguments[1].clone())?;
                let second = self.index(place, arguments[2].clone())?;
                let old_first = self.read(&first)?;
                let old_second = self.read(&second)?;
                self.write(&first, old_second)?;
                self.write(&second, old_first).map(|()| Value::unit())
            }
            ("replace" | "swap", _) => {
                let old = self.read(&place)?;
                let other = Place::Value(arguments[1].clone()).target();
                let new = self.read(&other)?;
                self.write(&place, new)?;
                if name == "swap" { self.write(&other, old).map(|()| Value::unit()) } else { Ok(old) }
            }
            ("from_fn", _) => {
                let [Fact::Constant(_, len)] = facts else { unreachable!("the twin gives the length") };
                let items = (0..len[0] as usize).map(|k| self.apply(&first, &[Value::Scalar(Val::size(k))]));
                Ok(Value::array(items.collect::<Lowered<Vec<_>>>()?))
            }
            ("then_some", _) => {
                let is_some = self.scalar(first)?;
                Ok(self.option(is_some, arguments[1].clone()))
            }
            ("len", Some((Kind::Array, names))) => Ok(Value::Scalar(Val::size(names.len()))),
            ("map", Some((Kind::Array, _))) => {
                let items = first.parts().map(|item| self.apply(&arguments[1], std::slice::from_ref(item)));
                Ok(Value::array(items.collect::<Lowered<Vec<_>>>()?))
            }
            ("len" | "is_empty", _) => {
                let range = self.read(&place)?;
                let iter = self.iterator(range)?;
                let len = self.length(&iter);
                Ok(Value::Scalar(if name == "len" { len } else { b.is(len, 0) }))
            }
            ("contains", _) => {
                let range = self.read(&place)?;
                let ((start, end, inclusive), x) = (self.bounds(&range)?, self.scalar(arguments[1].clone())?);
                Ok(Value::Scalar(b.and(b.le(start, x), if inclusive { b.le(x, end) } else { b.lt(x, end) })))
            }
            (_, layout) => {
                let is_result = layout.is_some_and(|layout| layout.1.contains(&"Ok"));
                let (present, fields) = self.variant(&place, if is_result { "Ok" } else { "Some" })?;
                let payload = self.part(&fields, Val::size(0));
                let payload = self.read(&payload)?;
                self.option_method(name, facts, present, payload, &arguments[1..])
            }
        }
    }

    fn option_method(
        &mut self,
        name: &str,
        facts: &[Fact],
        present: Val,
        payload: Value,
        arguments: &[Value],
    ) -> Lowered {
        match name {
            "is_some" | "is_ok" => Ok(Value::Scalar(present)),
            "is_none" | "is_err" => Ok(Value::Scalar(self.b.not(present))),
            "ok" => Ok(self.option(present, payload)),
            "unwrap" => self.require(present, "called `Option::unwrap()` on a `None` value").map(|()| payload),
            "unwrap_or" => Ok(self.choose(present, &payload, &arguments[0])),
            _ => self.branch(present, &mut |l, present| match (name, present, facts) {
                ("unwrap_or_else", true, _) => Ok(payload.clone()),
                ("unwrap_or_else", false, _) => l.apply(&arguments[0], &[]),
                ("map_or", false, _) => Ok(arguments[0].clone()),
                ("is_some_and", false, _) => Ok(Value::Scalar(Val::FALSE)),
                ("is_none_or", false, _) => Ok(Value::Scalar(Val::TRUE)),
                (_, false, [Fact::Type(option)]) => Ok(Value::zeroed(option)),
                ("map" | "map_or" | "and_then" | "is_some_and" | "is_none_or", true, _) => {
                    let mapped = l.apply(&arguments[arguments.len() - 1], std::slice::from_ref(&payload))?;
                    Ok(if name == "map" { l.option(Val::TRUE, mapped) } else { mapped })
                }
                _ => unreachable!("the method `{name}` has a twin but no lowering"),
            }),
        }
    }
}
