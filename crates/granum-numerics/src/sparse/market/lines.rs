//! The lines of a file, and the words of a line. They stay bytes, because a comment may be in any encoding.

use crate::error::invalid;
use granum::{Error, ErrorKind, Real, Result};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::str::{self, FromStr};

/// So that a file of another kind is not taken into memory whole.
const LONGEST_LINE: usize = 1 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug)]
pub(super) struct Lines {
    path: PathBuf,
    reader: BufReader<File>,
    line: Vec<u8>,
    number: usize,
}

fn unreadable(path: &Path, error: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot read {}: {error}", path.display()))
}

impl Lines {
    pub fn open(path: &Path) -> Result<Lines> {
        let file = File::open(path).map_err(|error| unreadable(path, error))?;
        Ok(Lines { path: path.into(), reader: BufReader::with_capacity(1 << 16, file), line: Vec::new(), number: 0 })
    }

    pub fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into()
    }

    /// That of the current line, from 1.
    pub fn number(&self) -> usize {
        self.number.max(1)
    }

    pub fn words(&self) -> Words<'_> {
        Words(self.line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&self.line).trim_ascii_start())
    }

    /// Goes to the next line that is not blank, if there is one.
    pub fn advance_to_text(&mut self) -> Result<bool> {
        loop {
            self.line.clear();
            let read = (&mut self.reader).take(LONGEST_LINE as u64).read_until(b'\n', &mut self.line);
            if read.map_err(|error| unreadable(&self.path, error))? == 0 {
                return Ok(false);
            }
            self.number += 1;
            if self.line.len() == LONGEST_LINE {
                return Err(self.error(&format!("it has over {LONGEST_LINE} bytes; is this a Matrix Market file?")));
            } else if !self.words().0.is_empty() {
                return Ok(true);
            }
        }
    }

    /// Passes over comments too.
    pub fn advance_to_data(&mut self) -> Result<bool> {
        while self.advance_to_text()? {
            if !self.words().0.starts_with(b"%") {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn error(&self, problem: &str) -> Error {
        self.error_at(self.number(), problem)
    }

    pub fn error_at(&self, line: usize, problem: &str) -> Error {
        invalid(format!("{}, line {line}: {problem}", self.path.display()))
    }
}

/// The rest of a line, from its next word on. An error is the problem, to which the caller adds the place.
pub(super) struct Words<'a>(&'a [u8]);

impl<'a> Words<'a> {
    fn next(&mut self, what: &str) -> Result<&'a [u8], String> {
        let len = self.0.iter().position(u8::is_ascii_whitespace).unwrap_or(self.0.len());
        let (word, rest) = self.0.split_at(len);
        self.0 = rest.trim_ascii_start();
        if word.is_empty() { Err(format!("the {what} is missing")) } else { Ok(word) }
    }

    /// Only a comment may be left.
    pub fn finish(self, last: &str) -> Result<(), String> {
        match self.0 {
            [] | [b'%', ..] => Ok(()),
            rest => Err(format!("{} follows {last}; does the banner describe this file?", quoted(rest.trim_ascii()))),
        }
    }

    /// The word with which a file begins.
    pub fn marker(&mut self) -> Result<(), String> {
        match self.next("banner")? {
            [b'%', b'%', name @ ..] | [b'%', name @ ..] if name.eq_ignore_ascii_case(b"MatrixMarket") => {
                if self.0.trim_ascii_end().contains(&b'\r') {
                    return Err("the lines end with CR alone; save the file with LF or CRLF".into());
                }
                Ok(())
            }
            [0x1f, 0x8b, ..] | [b'B', b'Z', b'h', ..] | [b'P', b'K', 3, 4, ..] => {
                Err("the file is compressed; unpack it first".into())
            }
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Err("the file is in UTF-16; save it as UTF-8".into()),
            word => Err(format!(
                "the file begins with {}, and needs a banner such as `%%MatrixMarket matrix coordinate real general`",
                quoted(word)
            )),
        }
    }

    pub fn choice<C: Copy>(&mut self, what: &str, choices: &[(&str, C)]) -> Result<C, String> {
        let word = self.next(what)?;
        let found = choices.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes()));
        found.map(|&(_, choice)| choice).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            format!("the {what} is {}; use one of: {}", quoted(word), names.join(", "))
        })
    }

    pub fn count(&mut self, what: &str) -> Result<usize, String> {
        let word = self.next(what)?;
        parse(word).ok_or_else(|| format!("the {what} is {}, which is no whole number from 0 to 2^32", quoted(word)))
    }

    /// The file counts from 1, and the result from 0.
    pub fn index(&mut self, what: &str, extent: usize) -> Result<usize, String> {
        match self.count(what)? {
            index if (1..=extent).contains(&index) => Ok(index - 1),
            index => Err(format!("{what} {index} is outside the matrix, whose {what}s are numbered 1 to {extent}")),
        }
    }

    /// It may be spelt as any number, such as `2.0` or `1e3`.
    pub fn whole_number<R: Real>(&mut self, what: &str) -> Result<R, String> {
        let word = Words(self.0).next(what)?;
        if Words(word).number::<f64>(what)?.fract() != 0.0 {
            return Err(format!("the {what} is {}, which is no whole number; declare the matrix `real`", quoted(word)));
        }
        self.number(what)
    }

    pub fn number<R: Real>(&mut self, what: &str) -> Result<R, String> {
        let word = self.next(what)?;
        match parse(word).or_else(|| parse_fortran(word)).map(R::of) {
            Some(number) if number.is_finite() => Ok(number),
            Some(_) => Err(format!("the {what} {} is not finite in {}", quoted(word), std::any::type_name::<R>())),
            None => Err(format!("the {what} is {}, which is no number such as -1.5e3", quoted(word))),
        }
    }
}

fn parse<N: FromStr>(word: &[u8]) -> Option<N> {
    str::from_utf8(word).ok()?.parse().ok()
}

/// Fortran writes `1.5D+03`, and leaves out the letter before an exponent of three digits: `1.5-300`.
fn parse_fortran(word: &[u8]) -> Option<f64> {
    let text = str::from_utf8(word).ok()?;
    let (mantissa, exponent) = text.split_once(['d', 'D', 'q', 'Q']).or_else(|| {
        let (mantissa, exponent) = text.split_at(text.rfind(['+', '-'])?);
        (mantissa.contains('.') && exponent.len() == 4).then_some((mantissa, exponent))
    })?;
    format!("{mantissa}e{exponent}").parse().ok()
}

fn quoted(word: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&word[..word.len().min(40)]))
}
