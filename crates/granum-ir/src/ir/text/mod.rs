//! The text form of the IR, for reading and for tests. It parses back.
//!
//! ```text
//! kernel words 5
//! array0 = view w0 rank 1 element 4 written
//! site0 = index array0 words 2
//! access0 = array0 site0
//! body (r0: u64) {
//!     r1: u64 = locate access0 [r0] in [w2]    ; a comment
//!     r2: f32 = load array0[r1]
//!     r3: f32 = mul r2, w4.f32
//!     store array0[r1], r3
//! }
//! ```
//!
//! | Operand | Meaning |
//! |---|---|
//! | `r2` | A register. It has its type where it is assigned, and before that at each use: `r2.f32`. |
//! | `w4`, `w4.f32` | A word of the launch, which is a `u64` unless it says otherwise |
//! | `7u32`, `-1i8`, `0.5f32`, `true` | A constant. An infinity or a NaN gives its bits: `0x7f800000_f32`. |
//! | `thread`, `team_rank` | A [`Position`](super::Position) |
//!
//! Line breaks mean nothing. The statement `line "a.rs":7` gives the location of the registers that follow it. What
//! only the host needs is lost: a parsed site just lists the words of its message, and a parsed kernel has no tallies
//! and no uploads.
//!
//! Another kind of effect needs only [`EffectText`], and then `Body<E>` is [`Text`].

mod kernel;
mod operand;
mod parser;
mod program;
mod statement;
mod writer;

pub(crate) use operand::{lists, parse_word};
pub use parser::{ParseError, Parsed, Parser};
pub use statement::EffectText;
pub use writer::Writer;

/// A part of the IR that has a text form.
pub trait Text: Sized {
    fn write(&self, w: &mut Writer);
    fn parse(p: &mut Parser) -> Parsed<Self>;
}

pub fn to_text(part: &impl Text) -> String {
    let mut writer = Writer::default();
    writer.put(part);
    writer.finish()
}

/// Parses the whole of `text`. It does not [verify](super::verify) the result.
pub fn from_text<T: Text>(text: &str) -> Parsed<T> {
    let mut parser = Parser::new(text)?;
    let part = parser.take()?;
    parser.finish()?;
    Ok(part)
}

/// Gives the variants of an enum without fields a word each, which is their [`Text`].
macro_rules! keywords {
    ($ty:ident, $what:literal: $($variant:ident $word:literal),* $(,)?) => {
        impl $ty {
            pub(crate) fn keyword(self) -> &'static str {
                match self { $($ty::$variant => $word,)* }
            }

            pub(crate) fn from_keyword(word: &str) -> Option<$ty> {
                match word { $($word => Some($ty::$variant),)* _ => None }
            }
        }

        impl $crate::ir::text::Text for $ty {
            fn write(&self, w: &mut $crate::ir::text::Writer) {
                w.word(self.keyword());
            }

            fn parse(p: &mut $crate::ir::text::Parser) -> $crate::ir::text::Parsed<$ty> {
                p.token_as($what, $ty::from_keyword)
            }
        }
    };
}

pub(crate) use keywords;
