//! Turns slots into the facts that lowering reads.

use super::DeviceType;
use super::operator::{Equality, Operator};
use super::witness::{Describe, Slot, conjure};
use granum_ir::ir::Scalar;
use granum_ir::source::{Fact, Type};

pub fn type_of<T: DeviceType>(_: Slot<T>) -> Fact {
    Fact::Type(T::ty())
}

pub fn literal<T: DeviceType>(_: Slot<T>, value: T) -> Fact {
    let mut words = vec![0; T::WORDS];
    value.encode(&mut words);
    Fact::Constant(T::ty(), words)
}

pub fn constant<T: DeviceType, F: Fn() -> T + Copy>(_: Slot<F>) -> Fact {
    literal(super::witness::slot(), conjure::<F>()())
}

pub fn length<T, const K: usize>(_: Slot<[T; K]>) -> Fact {
    Fact::Constant(usize::ty(), vec![K as u64])
}

/// The type after the cast or, for an enum, the result for each variant.
pub fn cast<From: DeviceType, To: DeviceType>(_: Slot<From>, _: Slot<To>) -> Fact {
    cast_of(&From::discriminants(), To::ty())
}

fn cast_of(discriminants: &[i128], to: Type) -> Fact {
    match to {
        Type::Scalar(scalar) if !discriminants.is_empty() => {
            let words = discriminants.iter().map(|&value| Scalar::U64.cast(value as u64, scalar)).collect();
            Fact::Constant(Type::Array { len: discriminants.len(), stride: 0, element: Box::new(to) }, words)
        }
        _ => Fact::Type(to),
    }
}

pub fn callee<D: Describe>(_: Slot<D>) -> Fact {
    Fact::Callee(D::describe)
}

pub fn operator<O, L: Operator<O, R>, R>(_: O, _: Slot<L>, _: Slot<R>) -> Fact {
    Fact::Operator(L::overload)
}

pub fn equality<L: Equality<R>, R>(_: Slot<L>, _: Slot<R>) -> Fact {
    Fact::Operator(L::overload)
}

/// The arguments of a message, as a device sent them.
pub struct Arguments<'a>(&'a [u64]);

impl Arguments<'_> {
    pub fn take<T: DeviceType>(&mut self, _: Slot<T>) -> Option<T::Owned> {
        DeviceType::decode(self.0.split_off(..T::WORDS)?)
    }
}

pub fn format<F: Fn(&mut Arguments) -> Option<String> + Copy>(_: F) -> Fact {
    Fact::Format(|words| {
        conjure::<F>()(&mut Arguments(words))
            .unwrap_or_else(|| "(a message about a value that holds references)\n".into())
    })
}
