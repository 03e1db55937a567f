//! The text format of an event, which the README defines.

use std::{collections::BTreeMap, fmt::Display, fs, iter::Peekable, ops::RangeInclusive, path::Path, str};

use crate::{
    Error, Event, Result,
    event::{Address, Signal, Span},
    geometry::{MAX_ADC, MAX_PADS, PADS_PER_ROW, ROWS, SECTORS, TIME_BINS},
};

/// The first line at which a text stops being a valid event.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct ParseError {
    line: usize,
    cause: String,
}

impl Event {
    /// Reads an event file.
    ///
    /// # Errors
    /// If the file cannot be read or is malformed.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = fs::read(path).map_err(|cause| Error::Unreadable { path: path.into(), cause })?;
        Self::parse(&text).map_err(|cause| Error::Malformed { path: path.into(), cause })
    }

    /// Parses the contents of an event file.
    ///
    /// # Errors
    /// If they are malformed.
    pub fn parse(text: &[u8]) -> std::result::Result<Self, ParseError> {
        let mut reader = Reader { row_lengths: PADS_PER_ROW, pads: BTreeMap::new() };
        for (line, bytes) in (1..).zip(text.split(|&byte| byte == b'\n')) {
            reader.line(bytes).map_err(|cause| ParseError { line, cause })?;
        }
        Ok(Self::pack(reader.pads))
    }
}

/// A value, or what is wrong with the line.
type Parsed<T> = std::result::Result<T, String>;

/// What the lines so far have said.
struct Reader {
    row_lengths: [u8; ROWS],
    pads: BTreeMap<Address, Vec<Signal>>,
}

impl Reader {
    fn line(&mut self, bytes: &[u8]) -> Parsed<()> {
        let text = str::from_utf8(bytes).map_err(|_| "the line is not ASCII text")?;
        let mut words = Words(text.split_ascii_whitespace().peekable());
        if words.0.next_if_eq(&"pads").is_some() {
            self.row_length(&mut words)?;
        } else if words.0.peek().is_some() {
            self.pad(&mut words)?;
        }
        words.0.next().map_or(Ok(()), |word| Err(format!("expected the end of the line, found {word:?}")))
    }

    fn row_length(&mut self, words: &mut Words) -> Parsed<()> {
        if !self.pads.is_empty() {
            return Err("a `pads` line must come before the first pad".into());
        }
        let row = words.number("row", 1..=ROWS)?;
        self.row_lengths[row - 1] = words.number("pad count", 1..=MAX_PADS)?;
        Ok(())
    }

    fn pad(&mut self, words: &mut Words) -> Parsed<()> {
        let sector = words.number("sector", 1..=SECTORS)?;
        let row = words.number("row", 1..=ROWS)?;
        let pad = words.number("pad", 1..=self.row_lengths[row - 1])?;
        let address = Address { row: (sector - 1) * ROWS + row - 1, pad };
        match self.pads.insert(address, words.signals()?) {
            Some(_) => Err(format!("pad {pad} of row {row} of sector {sector} is listed twice")),
            None => Ok(()),
        }
    }
}

/// What is left of a line.
struct Words<'a>(Peekable<str::SplitAsciiWhitespace<'a>>);

impl Words<'_> {
    fn number<T: TryFrom<i64> + PartialOrd + Display>(&mut self, what: &str, range: RangeInclusive<T>) -> Parsed<T> {
        let word = self.0.next().ok_or_else(|| format!("the line ends where the {what} should be"))?;
        let value = word.parse::<i64>().ok().filter(|_| !word.starts_with('+')).and_then(|v| T::try_from(v).ok());
        value.filter(|value| range.contains(value)).ok_or_else(|| {
            format!("the {what} must be an integer from {} to {}, not {word:?}", range.start(), range.end())
        })
    }

    /// Takes the signals of a pad and the 0 that closes them.
    fn signals(&mut self) -> Parsed<Vec<Signal>> {
        let mut signals = Vec::<Signal>::new();
        while let length @ 1.. = self.number("signal length or closing 0", 0..=TIME_BINS)? {
            self.number("flag", i32::MIN..=i32::MAX)?;
            let latest = self.number("latest time bin", length - 1..=TIME_BINS - 1)?;
            if let Some(previous) = signals.last().map(|signal| signal.span.earliest)
                && latest + 1 >= previous
            {
                return Err(format!(
                    "signals must run backwards in time with a gap, but one that reaches back to bin {previous} \
                     is followed by one at bin {latest}"
                ));
            }
            let samples = (0..length).map(|_| self.number("sample", 0..=MAX_ADC)).collect::<Parsed<_>>()?;
            signals.push(Signal { span: Span { earliest: latest + 1 - length, latest }, samples });
        }
        Ok(signals)
    }
}
