//! The header of a `.npy` file, where NumPy accepts or writes more than `npyz` parses.

use npyz::NpyHeader;
use std::io::{self, Read};

const MAGIC: &[u8] = b"\x93NUMPY";

/// Why a file cannot be read.
pub(super) enum Problem {
    Io(io::Error),
    /// What is wrong, and the remedy.
    Invalid(String),
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        Problem::Io(error)
    }
}

/// Reads up to the first element.
pub(super) fn read(file: &mut impl Read) -> Result<NpyHeader, Problem> {
    let invalid = |problem: &str| Err(Problem::Invalid(problem.into()));
    let mut start = Vec::new();
    file.take(8).read_to_end(&mut start)?;
    let length_bytes = match start.strip_prefix(MAGIC) {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        _ if start.starts_with(b"PK") => {
            return invalid("it is a zip archive, as a .npz file is; unzip it, and read one of the .npy files in it");
        }
        // `npyz` says what is wrong with any other start.
        _ => return Ok(NpyHeader::from_reader(&start[..])?),
    };
    let mut length = [0; 4];
    file.read_exact(&mut length[..length_bytes])?;
    let mut text = Vec::new();
    file.take(u32::from_le_bytes(length).into()).read_to_end(&mut text)?;
    if text.len() < u32::from_le_bytes(length) as usize {
        return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
    } else if text.ends_with(b"\r") {
        return invalid("it was written or copied as text, which changed its bytes; save or copy it in binary mode");
    }

    modernise(&mut text);
    let entries = String::from_utf8_lossy(&text);
    let descr =
        value_of(&entries, "descr").and_then(|value| value.strip_prefix(['\'', '"'])?.split(['\'', '"']).next());
    // `npyz` reads these as integers, and cannot parse all their units.
    if let Some(descr) = descr
        && let Some(kind @ ("M8" | "m8")) = descr.get(1..3)
    {
        let what = if kind == "M8" { "dates" } else { "durations" };
        let remedy = "to read their counts of that unit as `i64`, save them after NumPy's `astype('int64')`";
        return invalid(&format!("it holds {what} ('{descr}'), which are not numbers; {remedy}"));
    }
    // `npyz` multiplies the extents without a check.
    if let Some(shape) = value_of(&entries, "shape").and_then(|value| value.split_inclusive([')', ']']).next()) {
        let mut extents = shape.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse::<u64>().ok());
        if extents.try_fold(1u64, |product, extent| product.checked_mul(extent.max(1))).is_none() {
            return invalid(&format!("the extents of its shape {shape} multiply to over 2^64; save it again"));
        }
    }
    Ok(NpyHeader::from_reader(start.chain(&length[..length_bytes]).chain(&text[..]))?)
}

/// The text from the value of `key` on.
fn value_of<'a>(entries: &'a str, key: &str) -> Option<&'a str> {
    Some(entries.split_once(key)?.1.split_once(':')?.1.trim_start())
}

/// Respells, at the same length, Python 2's long integers (`2L`) and strings (`u'<f8'`), and the machine's own byte
/// order (`'=f8'`).
fn modernise(text: &mut [u8]) {
    let mut open_quote = None;
    for at in 1..text.len().saturating_sub(1) {
        let is_outside = open_quote.is_none();
        match [text[at - 1], text[at], text[at + 1]] {
            [_, quote @ (b'\'' | b'"'), _] if is_outside => open_quote = Some(quote),
            [_, quote, _] if open_quote == Some(quote) => open_quote = None,
            [b'0'..=b'9', b'L', _] | [_, b'u', b'\'' | b'"'] if is_outside => text[at] = b' ',
            [b'\'' | b'"', b'=', _] => text[at] = if cfg!(target_endian = "little") { b'<' } else { b'>' },
            _ => {}
        }
    }
}
