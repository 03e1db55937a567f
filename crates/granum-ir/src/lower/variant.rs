//! The variants of enums. A value holds a tag, and then the fields of every variant.

use super::value::{Place, Value};
use super::{Lowered, Lowerer};
use crate::ir::{Scalar, Val};

impl Lowerer<'_> {
    /// An `Option`.
    pub(super) fn option(&self, is_some: Val, value: Value) -> Value {
        Value::either(self.b.cast(is_some, Scalar::U32), [("None", Value::unit()), ("Some", Value::tuple([value]))])
    }

    /// `members` are the names of an enum's tag and variants.
    pub(super) fn variant_position<'n>(&self, members: impl Iterator<Item = &'n str>, name: &str) -> Lowered<usize> {
        match members.skip(1).position(|variant| variant == name) {
            Some(position) => Ok(position),
            None => self.refuse("a variant with fields must be named with its enum here, as in `Shape::Circle(r)`"),
        }
    }

    /// Whether an enum is the variant `name`, and that variant's fields.
    pub(super) fn variant(&mut self, place: &Place, name: &str) -> Lowered<(Val, Place)> {
        let variants = self.layout(place)?.map(|layout| layout.1).unwrap_or_default();
        let position = self.variant_position(variants.into_iter(), name)?;
        let tag = self.part(place, Val::size(0));
        let tag = self.read(&tag)?;
        let tag = self.scalar(tag)?;
        Ok((self.b.is(tag, position as i128), self.part(place, Val::size(position + 1))))
    }
}
