//! Streams the numbers of one array, from any of the forms in which VTK stores them.

use super::index::{Entry, Index};
use crate::description::DEFLATE_RATIO;
use crate::element::Scalar;
use crate::error::Context;
use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::bufread::ZlibDecoder;
use granum::Result;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek, SeekFrom};

/// The characters of base64 that are decoded together. It is a multiple of 4.
const TEXT_RUN: usize = 1 << 14;

pub(super) struct Numbers<'a> {
    form: Form<'a>,
    scalar: Scalar,
    is_big_endian: bool,
    /// How many bytes the array says that it has.
    pub bytes: u64,
    /// How many the file has room for.
    pub most: u64,
}

enum Form<'a> {
    Text(BufReader<&'a File>),
    Plain(Box<dyn BufRead + 'a>),
    Compressed(Blocks<'a>),
}

impl<'a> Numbers<'a> {
    pub fn open(file: &'a File, index: &Index, entry: &Entry, scalar: Scalar, context: &Context) -> Result<Self> {
        let at = |position| {
            let mut input = BufReader::new(file);
            input.seek(SeekFrom::Start(position)).map(|_| input).map_err(|error| context.unreadable(error))
        };
        let file_size = file.metadata().map_err(|error| context.failed(error))?.len();
        let mut input: Box<dyn BufRead> = match (entry.attributes.get("format"), &index.appended) {
            (Some("ascii"), _) => {
                let bytes = entry.words * scalar.size() as u64;
                return Ok(Numbers {
                    form: Form::Text(at(entry.position)?),
                    scalar,
                    is_big_endian: false,
                    bytes,
                    most: bytes,
                });
            }
            (Some("binary"), _) => Base64::boxed(at(entry.position)?),
            (Some("appended"), Some((appended, start))) => {
                let [offset] = entry.attributes.numbers("offset", None, context)?;
                let input = at(start.saturating_add(offset))?;
                if appended.get("encoding") == Some("raw") { Box::new(input) } else { Base64::boxed(input) }
            }
            (format, _) => return Err(context.damaged(format_args!("there is no data of the format {format:?}"))),
        };

        let is_big_endian = index.root.get("byte_order") == Some("BigEndian");
        let word_size = if index.root.get("header_type") == Some("UInt64") { 8 } else { 4 };
        let mut word = || {
            let mut bytes = [0; 8];
            input.read_exact(&mut bytes[..word_size]).map_err(|error| context.unreadable(error))?;
            if is_big_endian {
                bytes[..word_size].reverse();
            }
            Ok(u64::from_le_bytes(bytes))
        };
        match index.root.get("compressor") {
            None | Some("") => {
                let bytes = word()?;
                Ok(Numbers { form: Form::Plain(input), scalar, is_big_endian, bytes, most: file_size })
            }
            Some("vtkZLibDataCompressor") => {
                let count = word()?;
                let whole = word()?;
                let last = Some(word()?).filter(|&short| short > 0).unwrap_or(whole);
                // A block of zlib marks its own end, so the compressed sizes are not needed.
                (0..count).try_for_each(|_| word().map(drop))?;
                let bytes = count.checked_sub(1).map_or(0, |others| others.saturating_mul(whole).saturating_add(last));
                let form = Form::Compressed(Blocks { decoder: ZlibDecoder::new(input), remaining: count });
                Ok(Numbers { form, scalar, is_big_endian, bytes, most: file_size.saturating_mul(DEFLATE_RATIO) })
            }
            Some(other) => {
                Err(context.invalid(format_args!("it is compressed by {other}; save it with zlib, or plain")))
            }
        }
    }

    /// Reads the next numbers, and makes them little-endian.
    pub fn fill(&mut self, bytes: &mut [u8]) -> io::Result<()> {
        match &mut self.form {
            Form::Text(input) => parse_numbers(input, self.scalar, bytes)?,
            Form::Plain(input) => input.read_exact(bytes)?,
            Form::Compressed(blocks) => blocks.read_exact(bytes)?,
        }
        if self.is_big_endian {
            self.scalar.swap_bytes(bytes);
        }
        Ok(())
    }

    /// Meets the end of the last block, where its checksum is.
    pub fn finish(self) -> io::Result<()> {
        let Form::Compressed(mut blocks) = self.form else { return Ok(()) };
        if blocks.read(&mut [0])? == 0 { Ok(()) } else { Err(invalid("a block is longer than its header says")) }
    }
}

fn invalid(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}

fn parse_numbers(input: &mut impl BufRead, scalar: Scalar, bytes: &mut [u8]) -> io::Result<()> {
    let mut word = String::new();
    for number in bytes.chunks_exact_mut(scalar.size()) {
        word.clear();
        for byte in input.bytes() {
            match byte? {
                byte if !byte.is_ascii_whitespace() && byte != b'<' => word.push(byte.into()),
                _ if word.is_empty() => {}
                _ => break,
            }
        }
        let bits = 8 * scalar.size();
        let range = if scalar.kind() == 'i' { -(1 << (bits - 1))..1 << (bits - 1) } else { 0..1 << bits };
        let parsed = match scalar {
            Scalar::F32 => word.parse::<f32>().ok().map(|value| value.to_bits().into()),
            Scalar::F64 => word.parse::<f64>().ok().map(|value| value.to_bits().into()),
            _ => word.parse::<i128>().ok().filter(|value| range.contains(value)),
        };
        let parsed: i128 = parsed.ok_or_else(|| invalid(format_args!("{word:.40} is no {scalar}")))?;
        number.copy_from_slice(&parsed.to_le_bytes()[..scalar.size()]);
    }
    Ok(())
}

/// Decodes text up to the next tag. Unlike the library's reader, it passes over white space, and goes on after padding:
/// VTK encodes a table of blocks and the blocks apart.
struct Base64<'a> {
    input: BufReader<&'a File>,
    decoded: Cursor<Vec<u8>>,
    has_ended: bool,
}

impl<'a> Base64<'a> {
    fn boxed(input: BufReader<&'a File>) -> Box<dyn BufRead + 'a> {
        Box::new(BufReader::new(Base64 { input, decoded: Cursor::default(), has_ended: false }))
    }

    fn decode_run(&mut self) -> io::Result<()> {
        let mut text = Vec::with_capacity(TEXT_RUN);
        for byte in (&mut self.input).bytes() {
            let byte = byte?;
            if byte == b'<' {
                self.has_ended = true;
                break;
            } else if !byte.is_ascii_whitespace() {
                text.push(byte);
            }
            if text.len() == TEXT_RUN || (byte == b'=' && text.len().is_multiple_of(4)) {
                break;
            }
        }
        self.decoded = Cursor::new(STANDARD.decode(text).map_err(invalid)?);
        Ok(())
    }
}

impl Read for Base64<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.decoded.fill_buf()?.is_empty() && !self.has_ended {
            self.decode_run()?;
        }
        self.decoded.read(bytes)
    }
}

/// Streams of zlib, one after another.
struct Blocks<'a> {
    decoder: ZlibDecoder<Box<dyn BufRead + 'a>>,
    remaining: u64,
}

impl Read for Blocks<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        while self.remaining > 0 {
            let len = self.decoder.read(bytes)?;
            if len > 0 || bytes.is_empty() {
                return Ok(len);
            }
            // The decoder starts afresh only with another input.
            let input = std::mem::replace(self.decoder.get_mut(), Box::new(io::empty()));
            self.decoder.reset(input);
            self.remaining -= 1;
        }
        Ok(0)
    }
}
