//! What the macros record about a kernel: its syntax tree, and the facts that rustc inferred for it.

mod catalogue;
mod intrinsic;
pub(crate) mod operation;
mod scalar;
pub mod stored;
pub mod tree;
mod types;

pub use catalogue::{Catalogue, Class, ClassOf, Entries, Identity, Method, Overload, family};
pub use intrinsic::Intrinsic;
pub use operation::{BinaryOp, Math, UnaryOp};
pub use scalar::Scalar;
pub use types::{Field, Kind, Type, view_words};

/// Describes one instantiation of a function. It is a function itself, so that descriptions can be recursive.
pub type Describer = fn() -> Def;

/// Turns the scalars of a `println!` or `panic!` into its text.
pub type Formatter = fn(&[u64]) -> String;

/// One instantiation of a kernel or a function.
pub struct Def {
    pub body: Implementation,
    pub receiver: Receiver,
    /// Referred to by position, from the tree or by the built-in.
    pub facts: Vec<Fact>,
}

pub enum Implementation {
    Source {
        tree: &'static tree::Function,
        /// The file that the tree's lines refer to.
        file: &'static str,
        /// Whether the function's crate is built with overflow checks.
        checks_overflow: bool,
        /// Whether its faults have its caller's line, as `#[track_caller]` asks.
        tracks_caller: bool,
    },
    /// A function of the kernel's `std`. Its faults have its caller's line.
    Library {
        tree: &'static tree::Function,
        /// Whether its arithmetic is checked for overflow where that of its caller is.
        inherits_checks: bool,
    },
    Intrinsic(Intrinsic),
    /// A method of one of Granum's own types, which lowering knows by name.
    Builtin(Family, &'static str),
    /// A function that cannot be translated, and why.
    Refused(&'static str),
}

/// The groups of built-in functions.
#[derive(Clone, Copy)]
pub enum Family {
    View,
    Soa,
    Team,
    Nested,
}

/// How a method takes `self`.
#[derive(Clone, Copy, PartialEq)]
pub enum Receiver {
    Value,
    Shared,
    Mutable,
    /// As `&mut self`, by a method of an iterator that can do with a temporary by value. That needs no variable, and so
    /// leaves the loop a counted one.
    Exhausted,
}

/// Something that only rustc knows.
pub enum Fact {
    Type(Type),
    /// A value, as one word for each scalar of its type.
    Constant(Type, Vec<u64>),
    Callee(Describer),
    /// The use of a trait of `std`, unless that is built in.
    Operator(fn() -> Option<Overload>),
    /// What rustc has found in this function, and those that it calls may need.
    Evidence(Entries),
    /// With the tuple of its arguments.
    Format(Formatter, Type),
    Reducer(Reducer),
    /// Why what the fact is about cannot be translated.
    Refusal(&'static str),
}

/// An implementation of the `Reducer` trait.
#[derive(Clone)]
pub struct Reducer {
    /// The type of the values that it joins.
    pub value: Type,
    /// Whether `join` may round an `f32`.
    pub rounds_f32: bool,
    /// Whether `join` does nothing but add to the scalar at this offset in a value.
    pub adds_at: fn(usize) -> bool,
    /// Why it cannot be used, if that is so.
    pub objection: Option<&'static str>,
    pub identity: Describer,
    pub join: Describer,
    pub exact: Vec<ExactScalar>,
}

/// A float of a reducer's value that is summed exactly, and the functions for that. They take and give it as an `f64`.
#[derive(Clone)]
pub struct ExactScalar {
    /// Among the scalars of the value.
    pub position: usize,
    /// What a reduction carries for it.
    pub accumulator: Type,
    /// From a float to an accumulator, from two of those to one, and from one to a float.
    pub of: Describer,
    pub plus: Describer,
    pub rounded: Describer,
    /// The integers that a `Scatter` keeps for it.
    pub limbs: usize,
    /// From a float to pairs of a limb's number and what to add to it.
    pub parts: Describer,
}
