//! The header of a `.npy` file, where NumPy accepts or writes more than `npyz` parses.

use crate::order::Order;
use npyz::{DType, WriteOptions, WriterBuilder};
use std::io::{self, Read, Write};

const MAGIC: &[u8] = b"\x93NUMPY";

/// The most bytes of text in a header. In a compressed archive, a few megabytes could otherwise unpack to 4 GiB.
const LONGEST: u32 = 1 << 20;

/// What precedes the elements in a `.npy` file, for code that moves them itself. This needs the feature `npy`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NpyHeader {
    /// The type of the elements as NumPy spells it, such as `<f8`.
    pub dtype: String,
    /// The extent of each axis.
    pub shape: Vec<usize>,
    /// Which axis is the fastest: `Right` is C's order, and `Left` is Fortran's.
    pub order: Order,
}

impl NpyHeader {
    /// Reads up to the first element.
    ///
    /// # Errors
    /// [`UnexpectedEof`](io::ErrorKind::UnexpectedEof) if the header is cut short, and
    /// [`InvalidData`](io::ErrorKind::InvalidData) if it is malformed. If it is refused for another cause,
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) with that cause and its remedy.
    pub fn read(mut file: &mut dyn Read) -> io::Result<NpyHeader> {
        let header = read(&mut file)?;
        let dtype = match header.dtype() {
            DType::Plain(plain) => plain.to_string(),
            record => record.descr(),
        };
        let shape = header.shape().iter().map(|&extent| extent as usize).collect();
        let order = if header.order() == npyz::Order::C { Order::Right } else { Order::Left };
        Ok(NpyHeader { dtype, shape, order })
    }

    /// Writes up to the first element.
    ///
    /// # Errors
    /// Also if the type is a record, or not one of NumPy's.
    pub fn write(&self, file: &mut dyn Write) -> io::Result<()> {
        let dtype =
            DType::Plain(self.dtype.parse().map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))?);
        let shape: Vec<u64> = self.shape.iter().map(|&extent| extent as u64).collect();
        let order = if self.order == Order::Right { npyz::Order::C } else { npyz::Order::Fortran };
        WriteOptions::new_header_only()
            .dtype(dtype)
            .shape(&shape)
            .order(order)
            .writer(file)
            .write_header_only()
            .map(drop)
    }
}

/// As [`NpyHeader::read`], in the form that `npyz` goes on with.
pub(super) fn read(file: &mut impl Read) -> io::Result<npyz::NpyHeader> {
    let invalid = |problem: &str| Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
    let mut start = Vec::new();
    file.take(8).read_to_end(&mut start)?;
    let length_bytes = match start.strip_prefix(MAGIC) {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        _ if start.starts_with(b"PK") => {
            return invalid("it is a zip archive, as a .npz file is; read it with the crate `granum-io`, or unzip it");
        }
        // `npyz` says what is wrong with any other start.
        _ => return npyz::NpyHeader::from_reader(&start[..]),
    };
    let mut length = [0; 4];
    file.read_exact(&mut length[..length_bytes])?;
    let claimed = u32::from_le_bytes(length);
    if claimed > LONGEST {
        return invalid(&format!("its header claims {claimed} bytes, and the limit is {LONGEST}; save it again"));
    }
    let mut text = Vec::new();
    file.take(claimed.into()).read_to_end(&mut text)?;
    if text.len() < claimed as usize {
        return Err(io::ErrorKind::UnexpectedEof.into());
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
    npyz::NpyHeader::from_reader(start.chain(&length[..length_bytes]).chain(&text[..]))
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
