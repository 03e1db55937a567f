//! Reading, writing, borrowing and projecting places.

use super::value::{Place, Storage, Value};
use super::{Lowered, Lowerer, State, Stop};
use crate::ir::{Cell, Effect, Expr, Message, Scalar, Stmt, Val};
use crate::source::{Kind, Type};
use std::rc::Rc;

/// An array of more equal elements than this is filled by a loop.
const UNROLLED_FILL: usize = 16;

/// What kind of aggregate is in a place, and the names of its parts.
type Layout = (Kind, Vec<&'static str>);

impl Place {
    /// The value here, if it never changes.
    pub fn fixed(&self) -> Option<&Value> {
        match self {
            Place::Value(value) => Some(value),
            Place::Local(storage, _) => match &**storage {
                Storage::Fixed(value) => Some(value),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn holds_reference(&self) -> bool {
        match (self, self.fixed()) {
            (Place::Choice(_, options), _) => options.iter().any(Place::holds_reference),
            (_, Some(Value::Choice(_, options))) => options.iter().any(|v| Place::Value(v.clone()).holds_reference()),
            (_, value) => matches!(value, Some(Value::Ref(_))),
        }
    }

    /// The place behind any references.
    pub fn target(self) -> Place {
        match (&self, self.fixed()) {
            (Place::Choice(selector, options), _) => {
                Place::Choice(*selector, options.iter().cloned().map(Place::target).collect())
            }
            (_, Some(Value::Ref(place))) => (**place).clone().target(),
            (_, Some(Value::Choice(selector, options))) => {
                Place::Choice(*selector, options.iter().map(|option| Place::Value(option.clone()).target()).collect())
            }
            _ => self,
        }
    }

    pub fn reference(self) -> Value {
        Value::Ref(Rc::new(self.target()))
    }

    fn layout(&self) -> Option<Layout> {
        match self {
            Place::Value(Value::Aggregate(kind, fields)) => Some((*kind, fields.iter().map(|f| f.0).collect())),
            Place::Value(_) => None,
            Place::Row(_, rows) => Place::Value(rows[0].clone()).layout(),
            Place::Local(storage, _) => match &**storage {
                Storage::Fields(kind, fields) => Some((*kind, fields.iter().map(|f| f.0).collect())),
                Storage::Array(len, _) => Some((Kind::Array, vec![""; *len])),
                _ => None,
            },
            Place::Element { ty, .. } => match ty.of_values() {
                Type::Record(kind, fields) => Some((*kind, fields.iter().map(|f| f.name).collect())),
                Type::Array { len, .. } => Some((Kind::Array, vec![""; *len])),
                _ => None,
            },
            Place::Choice(_, options) => options.iter().find_map(Place::layout),
        }
    }

    fn any(&self, test: &dyn Fn(&Place) -> bool) -> bool {
        if let Place::Choice(_, options) = self { options.iter().any(|option| option.any(test)) } else { test(self) }
    }
}

impl Lowerer<'_> {
    pub(super) fn layout(&self, place: &Place) -> Lowered<Option<Layout>> {
        let layout = place.layout();
        let is_choice = matches!(place, Place::Choice(..));
        if is_choice && place.any(&|option| option.layout().is_some_and(|own| Some(own) != layout)) {
            return self
                .refuse("a choice between slices of different lengths is not supported; use views, or one length");
        }
        Ok(layout)
    }

    /// Makes a mutable variable.
    pub(super) fn variable(&mut self, value: Value) -> Lowered<Place> {
        let place = Place::Local(self.storage(&value, 1), Val::u32(0));
        self.write(&place, value)?;
        Ok(place)
    }

    fn storage(&self, value: &Value, copies: usize) -> Rc<Storage> {
        fn is_plain(value: &Value) -> bool {
            matches!(value, Value::Scalar(_) | Value::Aggregate(..)) && value.parts().all(is_plain)
        }
        Rc::new(match value {
            Value::Scalar(scalar) => Storage::Scalar(self.b.local(scalar.ty, copies)),
            Value::Aggregate(Kind::Array, items) if items.first().is_some_and(|item| is_plain(&item.1)) => {
                Storage::Array(items.len(), self.storage(&items[0].1, copies * items.len()))
            }
            Value::Aggregate(kind, fields) => {
                Storage::Fields(*kind, fields.iter().map(|(name, part)| (*name, self.storage(part, copies))).collect())
            }
            other => Storage::Fixed(other.clone()),
        })
    }

    pub(super) fn field(&mut self, place: Place, name: &str) -> Lowered<Place> {
        let place = place.target();
        match self.layout(&place)?.and_then(|(_, names)| names.iter().position(|field| *field == name)) {
            Some(position) => Ok(self.part(&place, Val::size(position))),
            None if matches!(place.fixed(), Some(Value::Undefined)) => Ok(place),
            None => self.refuse(format!("the field `{name}` cannot be reached in device code")),
        }
    }

    /// The part of an aggregate at a position that is in range, and constant unless the aggregate is an array.
    pub(super) fn part(&mut self, place: &Place, position: Val) -> Place {
        let b = self.b;
        let constant = position.constant().map(|k| k as usize);
        match place {
            Place::Value(aggregate @ Value::Aggregate(_, fields)) => match constant {
                Some(k) => Place::Value(fields[k].1.clone()),
                None => self.item_of_value(aggregate, position),
            },
            Place::Row(row, rows) => self.part_of_row(*row, rows, position),
            Place::Local(storage, copy) => match (&**storage, constant) {
                (Storage::Fields(_, fields), Some(k)) => Place::Local(fields[k].1.clone(), *copy),
                (Storage::Fields(_, fields), None) => {
                    Place::Choice(position, fields.iter().map(|field| Place::Local(field.1.clone(), *copy)).collect())
                }
                (Storage::Array(len, element), _) => {
                    Place::Local(element.clone(), b.add(b.mul(*copy, Val::u32(*len)), b.cast(position, Scalar::U32)))
                }
                _ => Place::Value(Value::Undefined),
            },
            Place::Element { .. } if place.is_stored() => place.stored_part(position),
            Place::Element { cell, ty, access } => {
                let (offset, ty) = match (&**ty, constant) {
                    (Type::Record(_, fields), Some(k)) => (Val::size(fields[k].offset), &fields[k].ty),
                    (Type::Array { stride, element, .. }, _) => (b.mul(position, Val::size(*stride)), &**element),
                    _ => unreachable!("only aggregates have parts"),
                };
                let cell = Cell { offset: b.add(cell.offset, offset), ..*cell };
                Place::Element { cell, ty: Rc::new(ty.clone()), access: *access }
            }
            Place::Choice(selector, options) => {
                Place::Choice(*selector, options.iter().map(|option| self.part(option, position)).collect())
            }
            Place::Value(_) => Place::Value(Value::Undefined),
        }
    }

    /// `place[index]`, for a view or an array.
    pub(super) fn index(&mut self, place: Place, index: Value) -> Lowered<Place> {
        let place = place.target();
        if let Some((Kind::Array, names)) = self.layout(&place)? {
            let index = self.scalar(index)?;
            let len = Val::size(names.len());
            let in_range = if names.is_empty() { Val::FALSE } else { self.b.lt(index, len) };
            self.check(in_range, Message::LocalIndex, &[index, len])?;
            return Ok(self.part(&place, index));
        }
        let index = self.flatten(index)?;
        let view = self.read(&place)?;
        let element = self.each(view, &mut |l, view| match view {
            Value::View(view) => Ok(l.element(&view, &index)?.reference()),
            Value::Aggregate(Kind::Struct, _) => Ok(l.offset_element(&view, &index)?.reference()),
            _ => l.refuse("only views and arrays can be indexed in device code"),
        });
        Ok(Place::Value(element?).target())
    }

    pub(super) fn read(&mut self, place: &Place) -> Lowered {
        let b = self.b;
        if let Some(value) = place.fixed() {
            return Ok(value.clone());
        }
        match place {
            Place::Choice(selector, options) => {
                return self.switch(*selector, options.len(), &mut |l, k| l.read(&options[k]));
            }
            Place::Local(storage, copy) => {
                if let Storage::Scalar(local) = **storage {
                    self.touched.push((State::Local(local.id), false));
                    return Ok(Value::Scalar(b.compute(local.ty, Expr::Get(local, *copy))));
                }
            }
            Place::Element { .. } if place.is_stored() => return Ok(self.read_stored(place)),
            Place::Element { cell, ty, .. } => {
                if let Type::Scalar(scalar) = **ty {
                    self.touched.push((State::Array(cell.array), false));
                    let value = b.register(scalar);
                    b.effect(Effect::Load(value, *cell));
                    return Ok(Value::Scalar(value));
                }
            }
            Place::Row(row, rows) => return Ok(self.pick(*row, &rows.iter().collect::<Vec<_>>())),
            Place::Value(_) => {}
        }
        let (kind, names) = self.layout(place)?.expect("what is not a scalar is an aggregate");
        let parts = names.into_iter().enumerate().map(|(k, name)| {
            let part = self.part(place, Val::size(k));
            Ok((name, self.read(&part)?))
        });
        let value = Value::Aggregate(kind, parts.collect::<Lowered<_>>()?);
        self.note_read(&value, place);
        Ok(value)
    }

    pub(super) fn write(&mut self, place: &Place, value: Value) -> Lowered<()> {
        let b = self.b;
        match (place, place.fixed()) {
            (Place::Choice(selector, options), _) => {
                let mut arm = |l: &mut Self, k: usize| l.write(&options[k], value.clone()).map(|()| Value::unit());
                return self.switch(*selector, options.len(), &mut arm).map(drop);
            }
            (Place::Element { .. }, _) if place.is_stored() => return self.write_stored(place, value),
            (Place::Value(Value::Undefined), _) => return Err(Stop::Diverged),
            (Place::Value(_) | Place::Row(..), _) => {
                return self.refuse(
                    "device code cannot change a value that a kernel or a `move` closure captured, or one behind a \
                     reference that an enum holds; write to a view, use a reduction, or assign to a variable directly",
                );
            }
            (_, Some(old)) if old.is(&value) || matches!(value, Value::Undefined) => return Ok(()),
            (_, Some(_)) => {
                return self.refuse(
                    "a variable that holds a view, a reference or a closure cannot be pointed elsewhere; choose with \
                     `let x = if .. { a } else { b }`",
                );
            }
            _ => {}
        }
        let Some((kind, names)) = self.layout(place)? else {
            let value = self.scalar(value)?;
            return self.write_scalar(place, value);
        };
        let value = self.plain(value)?;
        if let Some(source) = self.source_of(&value) {
            return self.copy(place, &source);
        }
        let parts: Vec<_> = value.parts().collect();
        if kind == Kind::Array && names.len() > UNROLLED_FILL && parts.iter().all(|part| part.is(parts[0])) {
            return b.count(Val::size(names.len()), |k| {
                let part = self.part(place, k);
                self.write(&part, parts[0].clone())
            });
        }
        parts.into_iter().enumerate().try_for_each(|(k, value)| {
            let part = self.part(place, Val::size(k));
            self.write(&part, value.clone())
        })
    }

    fn write_scalar(&mut self, place: &Place, value: Val) -> Lowered<()> {
        match place {
            Place::Element { cell, access, .. } => {
                self.admit_write(*access)?;
                self.b.effect(Effect::Store(*cell, value));
            }
            Place::Local(storage, copy) => {
                let Storage::Scalar(local) = **storage else { unreachable!("the caller took aggregates apart") };
                if local.id.index() < self.scope.frozen_locals {
                    return self.refuse(
                        "a lanes loop, `single`, a reducer or a scan's first closure cannot assign to a variable \
                         declared outside it; return the value, or use `sum`, `any` or `reduce`",
                    );
                } else if local.id.index() < self.scope.outer_locals {
                    self.notice_team_size();
                }
                self.touched.push((State::Local(local.id), true));
                self.b.push(Stmt::Set(local, *copy, value));
            }
            _ => unreachable!("the caller dealt with values and choices"),
        }
        Ok(())
    }

    /// `&place`. The CPU copies an element of a view when it is borrowed, and so does this.
    pub(super) fn borrow(&mut self, place: Place) -> Lowered {
        let place = place.target();
        if place.any(&|place| matches!(place, Place::Element { .. })) {
            return Ok(Place::Value(self.read(&place)?).reference());
        }
        Ok(place.reference())
    }

    /// `&mut place`. For an element of a view it counts as a write, as it does on the CPU.
    pub(super) fn borrow_mut(&mut self, place: Place) -> Lowered {
        match &place {
            Place::Element { access, .. } => {
                self.admit_write(*access)?;
                self.element_borrows += 1;
            }
            Place::Choice(_, options) => {
                options.iter().try_for_each(|option| self.borrow_mut(option.clone()).map(drop))?;
            }
            _ => {}
        }
        self.lend(place)
    }

    /// A reference that may be `&mut`. References to references collapse, so an assignment through one would reach the
    /// final target.
    pub(super) fn lend(&self, place: Place) -> Lowered {
        let is_variable = place.any(&|option| matches!(option, Place::Local(..)));
        if is_variable && place.holds_reference() && place.clone().target().any(&|target| target.fixed().is_none()) {
            return self.refuse("a reference to a reference in a `mut` variable is not supported; copy the inner one");
        }
        Ok(place.reference())
    }
}
