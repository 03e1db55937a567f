//! Turns slots into the facts that lowering reads.
//!
//! A large kernel calls these thousands of times from one function, so none is inlined, and each stores its own fact.

use super::DeviceType;
use super::operator::{Equality, Operator};
use super::witness::{Describe, Slot, conjure};
use granum_ir::ir::Scalar;
use granum_ir::source::{Fact, Type};

/// The facts of one function, in the order of their numbers.
#[derive(Default)]
pub struct Facts(pub(super) Vec<Fact>);

impl Facts {
    #[inline(never)]
    pub fn type_of<T: DeviceType>(&mut self, _: Slot<T>) {
        self.0.push(Fact::Type(T::ty()));
    }

    #[inline(never)]
    pub fn literal<T: DeviceType>(&mut self, _: Slot<T>, value: T) {
        let mut words = vec![0; T::WORDS];
        value.encode(&mut words);
        self.0.push(Fact::Constant(T::ty(), words));
    }

    #[inline(never)]
    pub fn constant<T: DeviceType, F: Fn() -> T + Copy>(&mut self, _: Slot<F>) {
        self.literal(super::witness::slot(), conjure::<F>()());
    }

    #[inline(never)]
    pub fn length<T, const K: usize>(&mut self, _: Slot<[T; K]>) {
        self.0.push(length(K));
    }

    /// The type after the cast or, for an enum, the result for each variant.
    #[inline(never)]
    pub fn cast<From: DeviceType, To: DeviceType>(&mut self, _: Slot<From>, _: Slot<To>) {
        self.0.push(cast(&From::discriminants(), To::ty()));
    }

    #[inline(never)]
    pub fn callee<D: Describe>(&mut self, _: Slot<D>) {
        self.0.push(Fact::Callee(D::describe));
    }

    #[inline(never)]
    pub fn operator<O, L: Operator<O, R>, R>(&mut self, _: O, _: Slot<L>, _: Slot<R>) {
        self.0.push(Fact::Operator(L::overload));
    }

    #[inline(never)]
    pub fn equality<L: Equality<R>, R>(&mut self, _: Slot<(L, R)>) {
        self.0.push(Fact::Operator(L::overload));
    }

    /// A message, with what [`is_printable`] says of each of its arguments.
    #[inline(never)]
    pub fn format<F: Fn(&mut Arguments) -> String + Copy>(&mut self, printable: &[bool], _: F) {
        self.0.push(match printable.contains(&false) {
            true => Fact::Refusal("a message cannot format a struct that holds a reference; format its fields"),
            false => Fact::Format(|words| conjure::<F>()(&mut Arguments(words))),
        });
    }
}

pub(super) fn length(len: usize) -> Fact {
    Fact::Constant(usize::ty(), vec![len as u64])
}

fn cast(discriminants: &[i128], to: Type) -> Fact {
    match to {
        Type::Scalar(scalar) if !discriminants.is_empty() => {
            let words = discriminants.iter().map(|&value| Scalar::U64.cast(value as u64, scalar)).collect();
            Fact::Constant(Type::Array { len: discriminants.len(), stride: 0, element: Box::new(to) }, words)
        }
        _ => Fact::Type(to),
    }
}

/// Whether the host can rebuild a value from its numbers. A user's `Display` is the only unmarked code that a kernel
/// runs on its values, so this also keeps from it every reference into a thread's copy of the captures.
pub fn is_printable<T: DeviceType>(_: Slot<T>) -> bool {
    T::Owned::ty().scalars().is_some() && T::Owned::decode(&vec![0; T::WORDS]).is_some()
}

/// The arguments of a message, as a device sent them.
pub struct Arguments<'a>(&'a [u64]);

impl Arguments<'_> {
    pub fn take<T: DeviceType>(&mut self, _: Slot<T>) -> T::Owned {
        let words = self.0.split_off(..T::WORDS).expect("a message has the words of its arguments");
        DeviceType::decode(words).expect("lowering refuses what cannot be rebuilt")
    }
}
