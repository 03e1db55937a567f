//! The types of generated code, and their literals.

use fastrand::Rng;
use std::{fmt, rc::Rc};

const INTEGERS: [&str; 10] = ["u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize"];

/// All of these are `Copy`.
#[derive(Clone, PartialEq)]
pub enum Ty {
    Integer(&'static str),
    Float(&'static str),
    Bool,
    Pair(Box<Ty>, Box<Ty>),
    Array(Box<Ty>, usize),
    Option(Box<Ty>),
    Result(Box<Ty>, Box<Ty>),
    Item,
    Point,
    Shape,
    Level,
    Own(Rc<Declared>),
}

/// A generated struct or enum.
#[derive(PartialEq)]
pub struct Declared {
    pub path: String,
    pub is_enum: bool,
    /// A struct has one.
    pub variants: Vec<Variant>,
}

#[derive(Clone, PartialEq)]
pub struct Variant {
    pub path: String,
    /// Those of a tuple variant have numbers for names.
    pub fields: Vec<(&'static str, Ty)>,
}

impl Variant {
    pub fn has_braces(&self) -> bool {
        self.fields.first().is_some_and(|(name, _)| *name != "0")
    }

    /// An expression or a pattern, with the text from `part` for each field.
    pub fn spell(&self, mut part: impl FnMut(&str, &Ty) -> String) -> String {
        let field = |(name, ty): &(&str, Ty)| match self.has_braces() {
            true => format!("{name}: {}", part(name, ty)),
            false => part(name, ty),
        };
        let fields = self.fields.iter().map(field).collect::<Vec<_>>().join(", ");
        match self.has_braces() {
            true => format!("({} {{ {fields} }})", self.path),
            false if fields.is_empty() => self.path.clone(),
            false => format!("{}({fields})", self.path),
        }
    }
}

pub const U8: Ty = Ty::Integer("u8");
pub const I32: Ty = Ty::Integer("i32");
pub const I64: Ty = Ty::Integer("i64");
pub const U32: Ty = Ty::Integer("u32");
pub const U64: Ty = Ty::Integer("u64");
pub const USIZE: Ty = Ty::Integer("usize");
pub const F32: Ty = Ty::Float("f32");
pub const F64: Ty = Ty::Float("f64");

impl Ty {
    pub fn integer(random: &mut Rng) -> Ty {
        Ty::Integer(INTEGERS[random.usize(..INTEGERS.len())])
    }

    pub fn number(random: &mut Rng) -> Ty {
        random.choice([F32, F64]).filter(|_| random.u8(..4) == 0).unwrap_or_else(|| Ty::integer(random))
    }

    pub fn any(random: &mut Rng, depth: usize) -> Ty {
        let (choice, len) = (random.u8(..if depth == 0 { 12 } else { 20 }), random.usize(1..4));
        let mut inner = || Box::new(Ty::any(random, depth - 1));
        match choice {
            0..=9 => Ty::number(random),
            10 => Ty::Bool,
            11 => [Ty::Point, Ty::Shape, Ty::Level][len - 1].clone(),
            12 | 13 => Ty::Pair(inner(), inner()),
            14 | 15 => Ty::Array(inner(), len),
            16 => Ty::Option(inner()),
            17 => Ty::Result(inner(), inner()),
            18 => Ty::Item,
            _ => Ty::Shape,
        }
    }

    /// One that has `Ord` and `Default`.
    pub fn ordered(random: &mut Rng, depth: usize) -> Ty {
        let choice = random.u8(..if depth == 0 { 5 } else { 8 });
        let mut inner = || Box::new(Ty::ordered(random, depth - 1));
        match choice {
            0..4 => Ty::integer(random),
            4 => Ty::Bool,
            5 => Ty::Pair(inner(), inner()),
            6 => Ty::Array(inner(), 2),
            _ => Ty::Option(inner()),
        }
    }

    /// Whether it has `Ord`.
    pub fn is_ordered(&self) -> bool {
        match self {
            Ty::Pair(a, b) | Ty::Result(a, b) => a.is_ordered() && b.is_ordered(),
            Ty::Array(inner, _) | Ty::Option(inner) => inner.is_ordered(),
            _ => matches!(self, Ty::Integer(_) | Ty::Bool),
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Ty::Integer(_) | Ty::Float(_))
    }

    pub fn is_signed(&self) -> bool {
        matches!(self, Ty::Integer(name) if name.starts_with('i'))
    }

    /// Whether device code has `==` for it.
    pub fn is_comparable(&self) -> bool {
        match self {
            Ty::Pair(a, b) | Ty::Result(a, b) => a.is_comparable() && b.is_comparable(),
            Ty::Array(inner, _) | Ty::Option(inner) => inner.is_comparable(),
            Ty::Item | Ty::Shape | Ty::Point | Ty::Own(_) => false,
            _ => true,
        }
    }

    pub fn fields(&self) -> Vec<(&'static str, Ty)> {
        match self {
            Ty::Pair(a, b) => vec![("0", (**a).clone()), ("1", (**b).clone())],
            Ty::Point => vec![("0", Ty::Integer("i16")), ("1", F64)],
            Ty::Item => {
                vec![("id", I32), ("on", Ty::Bool), ("mass", F32), ("tags", Ty::Array(U8.into(), 3)), ("at", Ty::Point)]
            }
            Ty::Own(own) if !own.is_enum => own.variants[0].fields.clone(),
            _ => Vec::new(),
        }
    }

    /// Whether fields and indices lead from this type to `part`.
    pub fn holds(&self, part: &Ty) -> bool {
        self == part
            || matches!(self, Ty::Array(inner, _) if inner.holds(part))
            || self.fields().iter().any(|(_, field)| field.holds(part))
    }

    /// A literal of a number type, without its suffix.
    pub fn digits(&self, random: &mut Rng) -> String {
        let Ty::Integer(name) = self else {
            let floats = ["0.0", "-0.0", "1.0", "0.1", "-2.5", "3.0", "1e-40", "16777217.0", "-1e10", "0.3", "255.5"];
            return floats[random.usize(..floats.len())].into();
        };
        let bits = name[1..].parse().unwrap_or(64) - u32::from(self.is_signed());
        let greatest = (1i128 << bits) - 1;
        let magnitude = match random.u8(..8) {
            0 => greatest - random.i128(0..2),
            1 => random.i128(0..=greatest),
            _ => random.i128(0..9),
        };
        if self.is_signed() && random.u8(..3) == 0 { -magnitude - 1 } else { magnitude }.to_string()
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Ty::Integer(name) | Ty::Float(name) => f.write_str(name),
            Ty::Bool => f.write_str("bool"),
            Ty::Pair(a, b) => write!(f, "({a}, {b})"),
            Ty::Array(inner, len) => write!(f, "[{inner}; {len}]"),
            Ty::Option(inner) => write!(f, "Option<{inner}>"),
            Ty::Result(value, error) => write!(f, "Result<{value}, {error}>"),
            Ty::Item => f.write_str("Item"),
            Ty::Point => f.write_str("Point"),
            Ty::Shape => f.write_str("Shape"),
            Ty::Level => f.write_str("Level"),
            Ty::Own(own) => f.write_str(&own.path),
        }
    }
}
