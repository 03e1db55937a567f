//! The text of operands, handles, numbers, strings and lists.

use super::{Parsed, Parser, Text, Writer, keywords};
use crate::ir::{Handle, Label, Local, Location, Position, Register, Scalar, Source, Val};
use std::fmt;

keywords! {
    Scalar, "a type":
    Bool "bool", U8 "u8", U16 "u16", U32 "u32", U64 "u64", I8 "i8", I16 "i16", I32 "i32", I64 "i64", F32 "f32", F64 "f64",
}

keywords! {
    Position, "a position":
    LeagueRank "league_rank", LeagueSize "league_size", TeamRank "team_rank", TeamSize "team_size",
    Thread "thread", Block "this_block", Blocks "blocks",
}

/// The number in a token such as `r7`.
pub(super) fn numbered(token: &str, prefix: &str) -> Option<usize> {
    token.strip_prefix(prefix)?.parse::<u32>().ok().map(|number| number as usize)
}

/// The number of a word of the launch: `w3`.
pub(crate) fn parse_word(p: &mut Parser) -> Parsed<usize> {
    p.token_as("a word", |token| numbered(token, "w"))
}

impl<Id: Handle> Text for Id {
    fn write(&self, w: &mut Writer) {
        w.word(Id::PREFIX).attach(self.index());
    }

    fn parse(p: &mut Parser) -> Parsed<Id> {
        p.token_as(&format!("a name such as `{}0`", Id::PREFIX), |token| numbered(token, Id::PREFIX).map(Id::new))
    }
}

impl Text for Label {
    fn write(&self, w: &mut Writer) {
        w.word("b").attach(self.0);
    }

    fn parse(p: &mut Parser) -> Parsed<Label> {
        p.token_as("a label", |token| numbered(token, "b").map(Label))
    }
}

impl Text for Local {
    fn write(&self, w: &mut Writer) {
        w.put(&self.id);
    }

    fn parse(p: &mut Parser) -> Parsed<Local> {
        let id = p.take()?;
        p.local(id).map_or_else(|| p.error(format!("{id} is not declared")), Ok)
    }
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Text for $ty {
            fn write(&self, w: &mut Writer) {
                w.word(self);
            }

            fn parse(p: &mut Parser) -> Parsed<$ty> {
                p.token_as("a number", |token| token.parse().ok())
            }
        }
    )*};
}

numbers!(u8, u32, u64, usize);

impl Text for String {
    fn write(&self, w: &mut Writer) {
        let escaped = self.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        w.word(format_args!("\"{escaped}\""));
    }

    fn parse(p: &mut Parser) -> Parsed<String> {
        let mut characters = p.token_as("a string", |token| token.strip_prefix('"')?.strip_suffix('"'))?.chars();
        let unescaped = std::iter::from_fn(|| match characters.next()? {
            '\\' => characters.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped }),
            plain => Some(plain),
        });
        Ok(unescaped.collect())
    }
}

/// The IR borrows its strings from the user's program, so a parsed one is leaked.
impl Text for &'static str {
    fn write(&self, w: &mut Writer) {
        w.put(&self.to_string());
    }

    fn parse(p: &mut Parser) -> Parsed<&'static str> {
        Ok(p.take::<String>()?.leak())
    }
}

/// The location of whatever the text gives none.
pub(super) const NOWHERE: Location = Location { file: "", line: 0 };

impl Text for Location {
    fn write(&self, w: &mut Writer) {
        w.put(&self.file).attach(":").attach(self.line);
    }

    fn parse(p: &mut Parser) -> Parsed<Location> {
        Ok(Location { file: p.take()?, line: p.field(":")? })
    }
}

/// Gives vectors of these items the text `[a, b]`.
macro_rules! lists {
    ($($item:ty),*) => {$(
        impl Text for Vec<$item> {
            fn write(&self, w: &mut Writer) {
                w.word("[").separated(self, |w, item| _ = w.put(item)).attach("]");
            }

            fn parse(p: &mut Parser) -> Parsed<Self> {
                p.expect("[")?;
                p.separated("]", Parser::take)
            }
        }
    )*};
}

pub(crate) use lists;

lists!(Val, usize);

/// A register is shown without its type.
impl fmt::Display for Val {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ty = self.ty.keyword();
        match self.source {
            Source::Register(register) => write!(f, "{register}"),
            Source::Word(word) if self.ty == Scalar::U64 => write!(f, "w{word}"),
            Source::Word(word) => write!(f, "w{word}.{ty}"),
            Source::Position(position) if self.ty == position.ty() => f.write_str(position.keyword()),
            Source::Position(position) => write!(f, "{}.{ty}", position.keyword()),
            Source::Const(bits) => match self.ty {
                Scalar::Bool => write!(f, "{}", bits != 0),
                Scalar::F32 | Scalar::F64 if !self.ty.float(bits).is_finite() => write!(f, "{bits:#x}_{ty}"),
                Scalar::F32 => write!(f, "{:?}{ty}", f32::from_bits(bits as u32)),
                Scalar::F64 => write!(f, "{:?}{ty}", f64::from_bits(bits)),
                _ => write!(f, "{}{ty}", self.ty.integer(bits)),
            },
        }
    }
}

fn constant(token: &str) -> Option<Val> {
    if let Ok(truth) = token.parse::<bool>() {
        return Some(Val::bits(Scalar::Bool, truth.into()));
    }
    let (number, suffix) = token.split_at(token.rfind(['u', 'i', 'f'])?);
    let ty = Scalar::from_keyword(suffix)?;
    let bits = match (number.strip_prefix("0x"), ty) {
        (Some(digits), _) => u64::from_str_radix(digits.strip_suffix('_')?, 16).ok()?,
        (None, Scalar::F32) => number.parse::<f32>().ok()?.to_bits().into(),
        (None, Scalar::F64) => number.parse::<f64>().ok()?.to_bits(),
        (None, _) => number.parse::<i128>().ok().filter(|n| (ty.min()..=ty.max()).contains(n))? as u64 & ty.mask(),
    };
    (bits <= ty.mask()).then(|| Val::bits(ty, bits))
}

/// An operand that is not a constant.
fn variable(token: &str, p: &Parser) -> Option<Val> {
    let (name, stated) = match token.split_once('.') {
        Some((name, suffix)) => (name, Some(Scalar::from_keyword(suffix)?)),
        None => (token, None),
    };
    if let Some(register) = numbered(name, Register::PREFIX).map(Register::new) {
        Some(Val { ty: stated.or(p.type_of(register))?, source: Source::Register(register) })
    } else if let Some(word) = numbered(name, "w") {
        Some(Val::word(stated.unwrap_or(Scalar::U64), word))
    } else {
        let position = Position::from_keyword(name)?;
        Some(Val { ty: stated.unwrap_or(position.ty()), source: Source::Position(position) })
    }
}

impl Text for Val {
    fn write(&self, w: &mut Writer) {
        w.word(self);
        if self.register().is_some_and(|register| w.type_of(register) != Some(self.ty)) {
            w.attach(".").attach(self.ty.keyword());
        }
    }

    fn parse(p: &mut Parser) -> Parsed<Val> {
        let value = variable(p.peek(), p).or_else(|| constant(p.peek()));
        p.token_as("an operand whose type is known", |_| value)
    }
}
