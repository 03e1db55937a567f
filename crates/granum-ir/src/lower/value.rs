//! Symbolic values and places.
//!
//! A variable that holds a reference is never pointed elsewhere, so a reference to a reference is the reference
//! itself, and every use of a value looks through references. That stands in for rustc's coercions, which the tree
//! does not record.

use super::{Frame, Lowered, Lowerer, iterator::Iter, nested::Spread, scatter::Scatter, view::View};
use crate::ir::{AccessId, Cell, Local, Scalar, Val};
use crate::source::{Kind, Type, tree::Function};
use std::rc::Rc;

pub(super) type Fields<T> = Rc<[(&'static str, T)]>;

#[derive(Clone)]
pub(super) enum Value {
    Scalar(Val),
    Aggregate(Kind, Fields<Value>),
    Ref(Rc<Place>),
    View(Rc<View>),
    Scatter(Rc<Scatter>),
    Closure(Rc<(&'static Function, Frame)>),
    Iter(Rc<Iter>),
    Spread(Rc<Spread>),
    Team,
    /// One of several values that are not made of scalars, chosen at run time.
    Choice(Val, Rc<[Value]>),
    /// A reference or view in an enum's inactive variant.
    Undefined,
}

#[derive(Clone)]
pub(super) enum Place {
    /// An immutable variable, a capture or a temporary.
    Value(Value),
    /// Part of a mutable variable, with its position among the copies that enclosing arrays make.
    Local(Rc<Storage>, Val),
    /// Part of an element of a view.
    Element {
        cell: Cell,
        ty: Rc<Type>,
        access: AccessId,
    },
    Choice(Val, Rc<[Place]>),
    /// One of several values of a type that is made of scalars, at a position that is in range.
    Row(Val, Rc<[Value]>),
}

/// The locals of a mutable variable. An array of structs is a struct of arrays.
pub(super) enum Storage {
    Scalar(Local),
    Fields(Kind, Fields<Rc<Storage>>),
    Array(usize, Rc<Storage>),
    /// Something that has no scalars, and so cannot change.
    Fixed(Value),
}

const POSITIONS: [&str; 32] = [
    "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15", "16", "17", "18", "19", "20",
    "21", "22", "23", "24", "25", "26", "27", "28", "29", "30", "31",
];

/// The name of a tuple's field. Beyond the table, fields can be reached by patterns only.
fn positional(position: usize) -> &'static str {
    POSITIONS.get(position).copied().unwrap_or_default()
}

impl Value {
    pub fn unit() -> Value {
        Value::tuple([])
    }

    pub fn tuple(values: impl IntoIterator<Item = Value>) -> Value {
        Value::Aggregate(Kind::Struct, values.into_iter().enumerate().map(|(k, v)| (positional(k), v)).collect())
    }

    pub fn array(values: impl IntoIterator<Item = Value>) -> Value {
        Value::Aggregate(Kind::Array, values.into_iter().map(|value| ("", value)).collect())
    }

    pub fn scalars(values: &[Val]) -> Value {
        Value::array(values.iter().copied().map(Value::Scalar))
    }

    pub fn range(start: Option<Value>, end: Option<Value>, inclusive: bool) -> Value {
        let bounds = [("start", start), ("end", end)].into_iter().filter_map(|(name, bound)| Some((name, bound?)));
        Value::Aggregate(Kind::Range { inclusive }, bounds.collect())
    }

    /// A value of a two-variant enum: `tag` is 0 for the first.
    pub fn either(tag: Val, variants: [(&'static str, Value); 2]) -> Value {
        Value::Aggregate(Kind::Enum, [("", Value::Scalar(tag))].into_iter().chain(variants).collect())
    }

    /// Builds a value of type `ty`, asking `leaf` for each part that is not a record, an array or a reference.
    pub fn build(ty: &Type, leaf: &mut impl FnMut(&Type) -> Value) -> Value {
        match ty {
            Type::Record(kind, fields) => Value::Aggregate(
                *kind,
                fields.iter().map(|field| (field.name, Value::build(&field.ty, leaf))).collect(),
            ),
            Type::Array { len, element, .. } => Value::array((0..*len).map(|_| Value::build(element, leaf))),
            Type::Ref(target) => Value::Ref(Rc::new(Place::Value(Value::build(target, leaf)))),
            Type::Team => Value::Team,
            _ => leaf(ty),
        }
    }

    /// A value whose scalars are `next`, in order.
    fn from_scalars(ty: &Type, mut next: impl FnMut(Scalar) -> Val) -> Value {
        Value::build(ty, &mut |leaf| {
            if let Type::Scalar(ty) = leaf { Value::Scalar(next(*ty)) } else { Value::Undefined }
        })
    }

    pub fn assemble(ty: &Type, scalars: &[Val]) -> Value {
        let mut scalars = scalars.iter();
        Value::from_scalars(ty, |_| *scalars.next().expect("a scalar for each of the type's"))
    }

    pub fn zeroed(ty: &Type) -> Value {
        Value::from_scalars(ty, |ty| Val::bits(ty, 0))
    }

    pub fn field(&self, name: &str) -> Option<&Value> {
        let Value::Aggregate(_, fields) = self else { return None };
        fields.iter().find(|field| field.0 == name).map(|field| &field.1)
    }

    pub fn parts(&self) -> impl ExactSizeIterator<Item = &Value> {
        let fields: &[_] = if let Value::Aggregate(_, fields) = self { fields } else { &[] };
        fields.iter().map(|field| &field.1)
    }

    /// About how much of a thread's stack the value takes.
    pub fn bytes(&self) -> usize {
        match self {
            Value::Scalar(scalar) => scalar.ty.bytes(),
            Value::Aggregate(..) => self.parts().map(Value::bytes).sum(),
            _ => size_of::<usize>(),
        }
    }

    /// Whether the two are certain to be equal.
    pub fn is(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Scalar(a), Value::Scalar(b)) => a == b,
            (Value::Aggregate(_, a), Value::Aggregate(_, b)) => {
                Rc::ptr_eq(a, b) || a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| a.1.is(&b.1))
            }
            (Value::Ref(a), Value::Ref(b)) => match (&**a, &**b) {
                (Place::Value(a), Place::Value(b)) => a.is(b),
                _ => Rc::ptr_eq(a, b),
            },
            (Value::View(a), Value::View(b)) => Rc::ptr_eq(a, b),
            (Value::Scatter(a), Value::Scatter(b)) => Rc::ptr_eq(a, b),
            (Value::Closure(a), Value::Closure(b)) => Rc::ptr_eq(a, b),
            (Value::Iter(a), Value::Iter(b)) => Rc::ptr_eq(a, b),
            (Value::Spread(a), Value::Spread(b)) => Rc::ptr_eq(a, b),
            (Value::Choice(_, a), Value::Choice(_, b)) => Rc::ptr_eq(a, b),
            (Value::Team, Value::Team) | (Value::Undefined, Value::Undefined) => true,
            _ => false,
        }
    }
}

impl Lowerer<'_> {
    /// A value that arrives in the next words of the launch.
    pub(super) fn captured(&mut self, ty: &Type) -> Value {
        Value::build(ty, &mut |leaf| match leaf {
            Type::Scalar(scalar) => {
                self.words += 1;
                Value::Scalar(Val::word(*scalar, self.words - 1))
            }
            Type::Scatter { target, state, reducer } => {
                Value::Scatter(Rc::new(self.captured_scatter(target, state, reducer)))
            }
            view => Value::View(Rc::new(self.captured_view(view))),
        })
    }

    /// The value behind any references.
    pub(super) fn plain(&mut self, value: Value) -> Lowered {
        self.read(&Place::Value(value).target())
    }

    pub(super) fn scalar(&mut self, value: Value) -> Lowered<Val> {
        match self.plain(value)? {
            Value::Scalar(scalar) => Ok(scalar),
            _ => self.refuse("this operation needs a number or a `bool`"),
        }
    }

    /// The scalars of a value, in the order of its type.
    pub(super) fn flatten(&mut self, value: Value) -> Lowered<Vec<Val>> {
        match self.plain(value)? {
            Value::Scalar(scalar) => Ok(vec![scalar]),
            aggregate @ Value::Aggregate(..) => {
                let parts = aggregate.parts().map(|part| self.flatten(part.clone()));
                Ok(parts.collect::<Lowered<Vec<_>>>()?.concat())
            }
            _ => self.refuse("this value must be made of numbers, with no views or closures"),
        }
    }

    /// Calls `arm` with the value behind any references, once for each option if it is a choice.
    pub(super) fn each(&mut self, value: Value, arm: &mut dyn FnMut(&mut Self, Value) -> Lowered) -> Lowered {
        match self.plain(value)? {
            Value::Choice(selector, options) => {
                self.switch(selector, options.len(), &mut |l, k| l.each(options[k].clone(), arm))
            }
            Value::Undefined => Err(super::Stop::Diverged),
            value => arm(self, value),
        }
    }
}
