//! Iterators. Each one knows its length and its item at any position, so every loop is a counted one.

use super::value::{Place, Value};
use super::{Lowered, Lowerer, reached};
use crate::ir::{BinaryOp, Scalar, Val};
use crate::source::{Fact, Kind, Type};
use std::rc::Rc;

#[derive(Clone)]
pub(super) struct Iter {
    inhabited: Val,
    /// The last position, if there is one. Unlike the length, it always fits a `u64`.
    last: Val,
    may_have_all_positions: bool,
    /// Whether producing an item runs a closure, so that skipping one would show.
    runs_code: bool,
    items: Items,
}

#[derive(Clone)]
enum Items {
    From(Val),
    /// The elements of an array, and whether to borrow them.
    Array(Place, bool),
    Reversed(Rc<Iter>),
    Stepped(Rc<Iter>, Val),
    Numbered(Rc<Iter>),
    Copied(Rc<Iter>),
    Zipped(Rc<Iter>, Rc<Iter>),
    Mapped(Rc<Iter>, Value),
}

impl Lowerer<'_> {
    /// The start and the end of a range that has both, and whether it includes the end.
    pub(super) fn bounds(&mut self, range: &Value) -> Lowered<(Val, Val, bool)> {
        match (range, range.field("start"), range.field("end")) {
            (&Value::Aggregate(Kind::Range { inclusive }, _), Some(start), Some(end)) => {
                Ok((self.scalar(start.clone())?, self.scalar(end.clone())?, inclusive))
            }
            _ => self.refuse(
                "device code iterates over std's ranges with both ends, and over arrays; pass a range by value, and use \
                 `loop` for one without an end",
            ),
        }
    }

    /// `IntoIterator::into_iter`.
    pub(super) fn iterator(&mut self, value: Value) -> Lowered<Rc<Iter>> {
        let b = self.b;
        let place = Place::Value(value.clone());
        let borrowed = place.holds_reference();
        let place = place.target();
        let (inhabited, last, may_have_all_positions, items) = match (value, self.layout(&place)?) {
            (Value::Iter(iter), _) => return Ok(iter),
            (_, Some((Kind::Array, names))) => {
                let last = Val::size(names.len().saturating_sub(1));
                (if names.is_empty() { Val::FALSE } else { Val::TRUE }, last, false, Items::Array(place, borrowed))
            }
            (range, _) => {
                let (start, end, inclusive) = self.bounds(&range)?;
                let inhabited = if inclusive { b.le(start, end) } else { b.lt(start, end) };
                let last = b.sub(b.sub(end, start), start.like((!inclusive).into()));
                (inhabited, b.to_word(last), inclusive && start.ty.width() == 64, Items::From(start))
            }
        };
        Ok(Rc::new(Iter { inhabited, last, may_have_all_positions, runs_code: false, items }))
    }

    /// The number of items. A loop over all 2^64 positions loses the last, which no one lives to see.
    pub(super) fn length(&self, iter: &Iter) -> Val {
        let b = self.b;
        let last = if iter.may_have_all_positions { b.min(iter.last, iter.last.like(-2)) } else { iter.last };
        b.select(iter.inhabited, b.add(last, Val::size(1)), Val::size(0))
    }

    /// The first item, the last and the step of a range with `step_by`.
    pub(super) fn progression(&self, iter: &Iter) -> [Val; 3] {
        let Items::Stepped(range, step) = &iter.items else { unreachable!("the iterator has a step") };
        let Items::From(first) = range.items else { unreachable!("the iterator is over a range") };
        [first, self.b.add(first, self.b.mul(iter.last, *step)), *step]
    }

    fn item(&mut self, iter: &Iter, position: Val) -> Lowered {
        let b = self.b;
        match &iter.items {
            Items::From(start) => Ok(Value::Scalar(b.add(*start, b.cast(position, start.ty)))),
            Items::Array(array, borrowed) => {
                let element = self.part(array, position);
                if *borrowed { self.lend(element) } else { self.read(&element) }
            }
            Items::Reversed(inner) => self.item(inner, b.sub(iter.last, position)),
            Items::Stepped(inner, step) => self.item(inner, b.mul(position, *step)),
            Items::Numbered(inner) => Ok(Value::tuple([Value::Scalar(position), self.item(inner, position)?])),
            Items::Copied(inner) => {
                let item = self.item(inner, position)?;
                self.plain(item)
            }
            Items::Zipped(left, right) => Ok(Value::tuple([self.item(left, position)?, self.item(right, position)?])),
            Items::Mapped(inner, closure) => {
                let item = self.item(inner, position)?;
                self.apply(closure, &[item])
            }
        }
    }

    pub(super) fn iterate(&mut self, iter: &Iter, body: impl FnOnce(&mut Self, Value) -> Lowered) -> Lowered {
        if iter.inhabited != Val::FALSE {
            reached(self.b.count(self.length(iter), |position| {
                let item = self.item(iter, position)?;
                body(self, item)
            }))?;
        }
        Ok(Value::unit())
    }

    fn fold(&mut self, iter: &Iter, initial: Value, step: impl FnOnce(&mut Self, Value, Value) -> Lowered) -> Lowered {
        let total = self.variable(initial)?;
        self.iterate(iter, |l, item| {
            let old = l.read(&total)?;
            let new = step(l, old, item)?;
            l.write(&total, new).map(|()| Value::unit())
        })?;
        self.read(&total)
    }

    pub(super) fn iterator_method(&mut self, name: &str, facts: &[Fact], arguments: &[Value]) -> Lowered {
        let b = self.b;
        let inner = self.iterator(arguments[0].clone())?;
        let mut iter = (*inner).clone();
        match name {
            "iter" | "iter_mut" | "into_iter" => {}
            "rev" => iter.items = Items::Reversed(inner),
            "enumerate" => iter.items = Items::Numbered(inner),
            "copied" => iter.items = Items::Copied(inner),
            "map" => (iter.items, iter.runs_code) = (Items::Mapped(inner, arguments[1].clone()), true),
            "step_by" => {
                let step = self.scalar(arguments[1].clone())?;
                self.require(b.not(b.is(step, 0)), "`step_by` needs a step above zero")?;
                (iter.last, iter.items) = (b.div(iter.last, step), Items::Stepped(inner, step));
            }
            "zip" => {
                let other = self.iterator(arguments[1].clone())?;
                (iter.inhabited, iter.last) = (b.and(iter.inhabited, other.inhabited), b.min(iter.last, other.last));
                iter.runs_code |= other.runs_code;
                iter.items = Items::Zipped(inner, other);
            }
            _ => return self.consume(name, &iter, facts, &arguments[1..]),
        }
        if iter.runs_code && matches!(name, "step_by" | "zip") {
            return self.refuse(format!("`{name}` after `map` is not supported; put `map` last"));
        }
        Ok(Value::Iter(Rc::new(iter)))
    }

    fn consume(&mut self, name: &str, iter: &Iter, facts: &[Fact], arguments: &[Value]) -> Lowered {
        let b = self.b;
        match (name, facts) {
            ("for_each", _) => self.iterate(iter, |l, item| l.apply(&arguments[0], &[item])),
            ("fold", _) => {
                self.fold(iter, arguments[0].clone(), |l, total, item| l.apply(&arguments[1], &[total, item]))
            }
            ("sum" | "product", &[Fact::Type(Type::Scalar(ty))]) => {
                // Rust's sum of no floats is -0.
                let initial = if name == "sum" { b.neg(Val::bits(ty, 0)) } else { Val::number(ty, 1) };
                self.fold(iter, Value::Scalar(initial), |l, total, item| {
                    let total = l.scalar(total)?;
                    let item = l.scalar(item)?;
                    Ok(Value::Scalar(l.arithmetic(
                        if name == "sum" { BinaryOp::Add } else { BinaryOp::Mul },
                        total,
                        item,
                    )))
                })
            }
            ("any" | "all", _) => self.breakable(|l, exit| {
                let decisive = Val::bits(Scalar::Bool, (name == "any").into());
                l.iterate(iter, |l, item| {
                    let verdict = l.apply(&arguments[0], &[item])?;
                    let decided = b.eq(l.scalar(verdict)?, decisive);
                    l.branch(decided, &mut |l, decided| {
                        if decided { l.leave(exit, Value::Scalar(decisive)) } else { Ok(Value::unit()) }
                    })
                })?;
                Ok(Value::Scalar(b.not(decisive)))
            }),
            _ => unreachable!("the iterator method `{name}` has a twin but no lowering"),
        }
    }
}
