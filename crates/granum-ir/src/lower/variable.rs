//! Mutable variables.
//!
//! A scalar lives in a local. Of a view, a reference or a closure only the scalars do, and the variable has a list of
//! the [shapes](super::shape) that were assigned to it. A loop may read the variable before the assignment of a new
//! shape has been seen. It is then lowered again.

use super::shape::{are_alike, combine};
use super::value::{Fields, Place, Value};
use super::{Lowered, Lowerer, State, reached};
use crate::ir::{Body, Effect, Label, Local, Scalar, Stmt, Val};
use crate::source::Kind;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

/// How often one loop may be lowered.
const MAX_ATTEMPTS: usize = 12;

/// The locals of a mutable variable. An array of structs is a struct of arrays.
pub(super) enum Storage {
    /// With the number of locals that were declared before the variable.
    Scalar(Local, usize),
    Fields(Kind, Fields<Rc<Storage>>),
    Array(usize, Rc<Storage>),
    /// A part that is not a scalar, or not yet known to be one.
    Open(Open),
}

pub(super) struct Open {
    birth: Birth,
    contents: RefCell<Contents>,
    has_been_read: Cell<bool>,
}

/// Where a variable was declared.
#[derive(Clone, Copy)]
struct Birth {
    /// The registers below this number have been assigned by then, and stay as they are while the variable lives.
    registers: usize,
    locals: usize,
    /// An empty block there, in whose place the locals that are added later are zeroed.
    hole: Label,
}

enum Contents {
    Nothing,
    Scalars(Rc<Storage>),
    /// With the local that tells which one is current, once there has been an assignment.
    Shapes(Vec<Shape>, Option<Local>),
}

/// A value in which placeholders stand for the scalars that are kept in locals.
struct Shape {
    value: Value,
    locals: HashMap<Val, Local>,
}

/// What lowering must remember of the variables that are open.
#[derive(Default)]
pub(super) struct Openings {
    /// For each hole, the locals to zero there.
    holes: HashMap<Label, Vec<Local>>,
    /// The holes of the variables that got a new shape after they had been read.
    reshaped: Vec<Label>,
}

impl Openings {
    pub fn is_hole(&self, stmt: &Stmt<Effect>) -> bool {
        matches!(stmt, Stmt::Block(label, _) if self.holes.contains_key(label))
    }
}

impl Open {
    pub fn state(&self) -> State {
        State::Open(std::ptr::from_ref(self).addr())
    }

    /// Its storage, if it has turned out to be made of scalars.
    pub fn scalars(&self) -> Option<Rc<Storage>> {
        if let Contents::Scalars(inner) = &*self.contents.borrow() { Some(inner.clone()) } else { None }
    }
}

impl Storage {
    /// The storage itself, if its part has turned out to be made of scalars.
    pub fn settled(self: &Rc<Self>) -> Rc<Storage> {
        match &**self {
            Storage::Open(open) if let Some(inner) = open.scalars() => inner,
            _ => self.clone(),
        }
    }

    /// Whether it holds scalars alone.
    pub fn is_plain(&self) -> bool {
        match self {
            Storage::Fields(_, fields) => fields.iter().all(|field| field.1.is_plain()),
            Storage::Open(_) => false,
            _ => true,
        }
    }
}

impl Lowerer<'_> {
    /// Makes a mutable variable.
    pub(super) fn variable(&mut self, value: Value) -> Lowered<Place> {
        let birth = Birth { registers: self.b.register_count(), locals: self.b.local_count(), hole: self.b.label() };
        if !value.is_plain() {
            self.openings.holes.insert(birth.hole, Vec::new());
            self.b.push(Stmt::Block(birth.hole, Vec::new()));
        }
        let place = Place::Local(self.storage(&value, 1, birth, true), Val::u32(0));
        self.initialise(&place, value)?;
        Ok(place)
    }

    /// Assigns the scalars of a variable's first value. Its storage was made with the rest.
    fn initialise(&mut self, place: &Place, value: Value) -> Lowered<()> {
        match place {
            Place::Local(storage, _) if !storage.is_plain() => value.parts().enumerate().try_for_each(|(k, part)| {
                let place = self.part(place, Val::size(k));
                self.initialise(&place, part.clone())
            }),
            _ => self.write(place, value),
        }
    }

    /// Storage for values like this one, which is the variable's first if `is_initial`.
    fn storage(&mut self, value: &Value, copies: usize, birth: Birth, is_initial: bool) -> Rc<Storage> {
        Rc::new(match value {
            Value::Scalar(scalar) if is_initial => Storage::Scalar(self.b.local(scalar.ty, copies), birth.locals),
            Value::Scalar(scalar) => Storage::Scalar(self.late_local(scalar.ty, copies, birth), birth.locals),
            Value::Aggregate(Kind::Array, items) if items.first().is_some_and(|item| item.1.is_plain()) => {
                Storage::Array(items.len(), self.storage(&items[0].1, copies * items.len(), birth, is_initial))
            }
            Value::Aggregate(kind, fields) => {
                let field = |(name, part): &(_, Value)| (*name, self.storage(part, copies, birth, is_initial));
                Storage::Fields(*kind, fields.iter().map(field).collect())
            }
            other => {
                let contents = match other {
                    Value::Undefined => Contents::Nothing,
                    _ if !is_initial => Contents::Nothing,
                    _ => Contents::Shapes(vec![Shape { value: other.clone(), locals: HashMap::new() }], None),
                };
                Storage::Open(Open { birth, contents: RefCell::new(contents), has_been_read: Cell::new(false) })
            }
        })
    }

    fn late_local(&mut self, ty: Scalar, len: usize, birth: Birth) -> Local {
        let local = self.b.local(ty, len);
        self.openings.holes.entry(birth.hole).or_default().push(local);
        local
    }

    /// Zeroes the locals that were added to variables after their declarations.
    pub(super) fn fill_holes(&self, body: &mut Body<Effect>) {
        let b = self.b;
        for mut stmt in std::mem::take(body) {
            match &stmt {
                Stmt::Block(label, _) if let Some(locals) = self.openings.holes.get(label) => {
                    let zero = |&local: &Local| {
                        let clear = |at| b.push(Stmt::Set(local, at, Val::bits(local.ty, 0)));
                        if local.len == 1 { clear(Val::u32(0)) } else { b.count(Val::u32(local.len), clear) }
                    };
                    body.extend(b.capture(|| locals.iter().for_each(zero)).0);
                }
                _ => {
                    stmt.bodies_mut().for_each(|inner| self.fill_holes(inner));
                    body.push(stmt);
                }
            }
        }
    }

    pub(super) fn get(&mut self, local: Local, copy: Val) -> Val {
        self.touched.push((State::Local(local.id), false));
        self.b.compute(local.ty, crate::ir::Expr::Get(local, copy))
    }

    /// `age` is the number of locals that were declared before the variable.
    pub(super) fn set(&mut self, local: Local, age: usize, copy: Val, value: Val) -> Lowered<()> {
        if age < self.scope.frozen_locals {
            return self.refuse(
                "a lanes loop, `single`, a reducer or a scan's first closure cannot assign to a variable declared \
                 outside it; return the value, or use `sum`, `any` or `reduce`",
            );
        } else if age < self.scope.outer_locals {
            self.notice_team_size();
        }
        self.touched.push((State::Local(local.id), true));
        self.b.push(Stmt::Set(local, copy, value));
        Ok(())
    }

    /// The number of locals so far, for a scope that tells the variables of the code around it from its own.
    pub(super) fn fence(&self) -> usize {
        // A variable without scalars declares no local, so this one puts it before the fence.
        if !self.openings.holes.is_empty() {
            self.b.local(Scalar::Bool, 1);
        }
        self.b.local_count()
    }

    /// What a part holds that is not made of scalars.
    pub(super) fn read_open(&mut self, open: &Open) -> Value {
        open.has_been_read.set(true);
        self.touched.push((open.state(), false));
        let Contents::Shapes(shapes, selector) = &*open.contents.borrow() else { return Value::Undefined };
        let mut current = |shape: &Shape| {
            if shape.locals.is_empty() {
                return shape.value.clone();
            }
            let mut fetch = |scalars: &[Val]| match shape.locals.get(&scalars[0]) {
                Some(&local) => self.get(local, Val::u32(0)),
                None => scalars[0],
            };
            combine(&[&shape.value], &mut fetch).expect("a value is like itself")
        };
        let values: Vec<_> = shapes.iter().map(&mut current).collect();
        let Some(selector) = selector.filter(|_| values.len() > 1) else { return values[0].clone() };
        let position = self.get(selector, Val::u32(0));
        self.pick(position, &values.iter().collect::<Vec<_>>())
    }

    pub(super) fn write_open(&mut self, open: &Open, value: Value) -> Lowered<()> {
        let is_empty = matches!(*open.contents.borrow(), Contents::Nothing);
        match value {
            Value::Undefined => Ok(()),
            Value::Scalar(_) | Value::Aggregate(..) if is_empty => {
                let storage = self.storage(&value, 1, open.birth, false);
                open.contents.replace(Contents::Scalars(storage.clone()));
                self.note_new_shape(open);
                self.write(&Place::Local(storage, Val::u32(0)), value)
            }
            // A pattern has copied the target of a shared reference in place of the reference.
            Value::Scalar(_) | Value::Aggregate(..) => self.write_shape(open, value.lent()),
            Value::Choice(selector, options) => {
                let mut arm = |l: &mut Self, k: usize| l.write_open(open, options[k].clone()).map(|()| Value::unit());
                self.switch(selector, options.len(), &mut arm).map(drop)
            }
            _ => self.write_shape(open, value),
        }
    }

    fn write_shape(&mut self, open: &Open, value: Value) -> Lowered<()> {
        self.touched.push((open.state(), true));
        self.loans.renewals.push(open.state());
        let (mut shapes, selector) = match open.contents.replace(Contents::Nothing) {
            Contents::Shapes(shapes, selector) => (shapes, selector),
            _ => (Vec::new(), None),
        };
        let known = shapes.iter().enumerate().find_map(|(position, shape)| Some((position, shape.admit(&value)?)));
        let (position, assignments) = known.unwrap_or_else(|| {
            let shape = self.new_shape(&value, &shapes, open.birth);
            let assignments = shape.admit(&value).expect("the shape was made for the value");
            shapes.push(shape);
            self.note_new_shape(open);
            (shapes.len() - 1, assignments)
        });
        let selector = selector.unwrap_or_else(|| self.late_local(Scalar::U32, 1, open.birth));
        open.contents.replace(Contents::Shapes(shapes, Some(selector)));
        let mut assignments = assignments.into_iter().chain([(selector, Val::u32(position))]);
        assignments.try_for_each(|(local, scalar)| self.set(local, open.birth.locals, Val::u32(0), scalar))
    }

    /// Keeps in locals the scalars that may change while the variable lives, and those in which the value differs from
    /// an earlier one of its shape.
    fn new_shape(&mut self, value: &Value, earlier: &[Shape], birth: Birth) -> Shape {
        let like = earlier.iter().map(|shape| &shape.value).rfind(|other| are_alike(&[value, other]));
        let mut locals = HashMap::new();
        let mut keep = |both: &[Val]| {
            let is_young = both[0].register().is_some_and(|register| register.index() >= birth.registers);
            if !is_young && both[0] == both[1] {
                return both[0];
            }
            let placeholder = self.b.register(both[0].ty);
            locals.insert(placeholder, self.late_local(placeholder.ty, 1, birth));
            placeholder
        };
        let value = combine(&[value, like.unwrap_or(value)], &mut keep).expect("the two are alike");
        Shape { value, locals }
    }

    fn note_new_shape(&mut self, open: &Open) {
        if open.has_been_read.get() {
            self.openings.reshaped.push(open.birth.hole);
        }
    }

    /// Lowers a loop, as often as it takes for its reads to know every shape that it assigns.
    pub(super) fn looped(&mut self, lower: &mut dyn FnMut(&mut Self) -> Lowered) -> Lowered {
        let b = self.b;
        let start = b.label();
        let arrivals: Vec<_> = self.exits.iter().map(|exit| exit.arrivals.len()).collect();
        let tables = [self.arrays.len(), self.accesses.len(), self.sites.len(), self.copied_bytes];
        for _ in 0..MAX_ATTEMPTS {
            let reshaped = self.openings.reshaped.len();
            let pins = self.pins.at_loop(b.register_count());
            let (statements, result) = b.capture(|| self.repeating(&mut *lower));
            let result = reached(result)?;
            self.pins.after_loop(pins);
            if self.openings.reshaped[reshaped..].iter().all(|hole| hole.0 > start.0) {
                b.splice(statements);
                return result.ok_or(super::Stop::Diverged);
            }
            self.exits.iter_mut().zip(&arrivals).for_each(|(exit, &count)| exit.arrivals.truncate(count));
            self.arrays.truncate(tables[0]);
            self.accesses.truncate(tables[1]);
            self.sites.truncate(tables[2]);
            self.copied_bytes = tables[3];
        }
        self.refuse(
            "this loop points a variable at something that is declared within it; declare the variable in the loop too",
        )
    }
}

impl Shape {
    /// What to assign to the locals, if that makes the shape hold this value.
    fn admit(&self, value: &Value) -> Option<Vec<(Local, Val)>> {
        let mut assignments = Vec::new();
        let mut fits = true;
        combine(&[&self.value, value], &mut |both| {
            match self.locals.get(&both[0]) {
                Some(&local) => assignments.push((local, both[1])),
                None => fits &= both[0] == both[1],
            }
            both[0]
        })?;
        fits.then_some(assignments)
    }
}
