//! The variants of enums. A value holds a tag, and then the fields of every variant.

use super::value::{Place, Value};
use super::{Lowered, Lowerer};
use crate::ir::{Expr, Scalar, Val};

impl Lowerer<'_> {
    /// An `Option`.
    pub(super) fn option(&self, is_some: Val, value: Value) -> Value {
        Value::either(self.b.cast(is_some, Scalar::U32), [("None", Value::unit()), ("Some", Value::tuple([value]))])
    }

    /// `tag == position`, in terms of the conditions that chose the tag, which tell the prover more.
    pub(super) fn tag_is(&self, tag: Val, position: usize) -> Val {
        let b = self.b;
        match b.definition(tag) {
            Some(Expr::Cast(flag)) if flag.ty == Scalar::Bool && position < 2 => {
                if position == 1 {
                    flag
                } else {
                    b.not(flag)
                }
            }
            Some(Expr::Select(condition, first, second)) if first.constant().or(second.constant()).is_some() => {
                let first = self.tag_is(first, position);
                let second = self.tag_is(second, position);
                match (first, second) {
                    (Val::TRUE, _) => b.or(condition, second),
                    (Val::FALSE, _) => b.and(b.not(condition), second),
                    (_, Val::TRUE) => b.or(b.not(condition), first),
                    _ => b.and(condition, first),
                }
            }
            _ => b.is(tag, position as i128),
        }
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
        let variants = place.layout().map(|layout| layout.1).unwrap_or_default();
        let position = self.variant_position(variants.into_iter(), name)?;
        let tag = self.part(place, Val::size(0));
        let tag = self.read(&tag)?;
        let tag = self.scalar(tag)?;
        Ok((self.tag_is(tag, position), self.part(place, Val::size(position + 1))))
    }
}
