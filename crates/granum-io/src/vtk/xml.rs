//! What reading and writing share: tags, and VTK's names for types.

use crate::element::Scalar;
use crate::error::Context;
use granum::{Error, Result};
use quick_xml::XmlVersion;
use quick_xml::events::BytesStart;
use std::str::FromStr;

/// The number that VTK stores for a scalar, and how many of them. It has neither `bool` nor complex numbers.
pub(super) fn stored_as(scalar: Scalar) -> (Scalar, usize) {
    match scalar {
        Scalar::Bool => (Scalar::U8, 1),
        Scalar::ComplexF32 => (Scalar::F32, 2),
        Scalar::ComplexF64 => (Scalar::F64, 2),
        other => (other, 1),
    }
}

/// VTK's name for a scalar, if it has one.
pub(super) fn type_name(scalar: Scalar) -> Option<String> {
    let kind = match scalar.kind() {
        'i' => "Int",
        'u' => "UInt",
        'f' if scalar != Scalar::F16 => "Float",
        _ => return None,
    };
    Some(format!("{kind}{}", 8 * scalar.size()))
}

/// Refuses the characters for which XML has no escape.
pub(super) fn check_text(text: &str, context: &Context) -> Result<()> {
    match text
        .chars()
        .find(|c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}'))
    {
        Some(c) => Err(context.invalid(format_args!("XML cannot hold the {c:?} in {text:?}; leave it out"))),
        None => Ok(()),
    }
}

pub(super) fn malformed(error: quick_xml::Error, context: &Context) -> Error {
    match error {
        quick_xml::Error::Io(error) => context.failed(error),
        // These are all about a tag that does not end.
        quick_xml::Error::Syntax(error) => context.cut_short(error),
        error => match std::error::Error::source(&error) {
            Some(cause) => context.damaged(format_args!("{error}: {cause}")),
            None => context.damaged(error),
        },
    }
}

/// The attributes of a tag, unescaped.
#[derive(Clone, Debug, Default)]
pub(super) struct Attributes(pub Vec<(String, String)>);

impl Attributes {
    pub fn of(tag: &BytesStart, context: &Context) -> Result<Attributes> {
        let pairs = tag.attributes().map(|attribute| {
            let attribute = attribute?;
            Ok((attribute.key.0.into(), attribute.normalized_value(XmlVersion::Implicit1_0)?.into()))
        });
        pairs.collect::<Result<_, _>>().map(Attributes).map_err(|error| malformed(error, context))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(other, _)| other == key).map(|(_, value)| value.as_str())
    }

    /// The `K` numbers of an attribute, or `default` if it is absent.
    pub fn numbers<T: FromStr, const K: usize>(
        &self,
        key: &str,
        default: Option<[T; K]>,
        context: &Context,
    ) -> Result<[T; K]> {
        let Some(text) = self.get(key) else {
            return default.ok_or_else(|| context.damaged(format_args!("a tag lacks its {key}")));
        };
        let numbers: Option<Vec<T>> = text.split_whitespace().map(|word| word.parse().ok()).collect();
        let numbers = numbers.and_then(|numbers| numbers.try_into().ok());
        numbers.ok_or_else(|| {
            context.damaged(format_args!("{key} is {text:?}, not {K} of {}", std::any::type_name::<T>()))
        })
    }
}
