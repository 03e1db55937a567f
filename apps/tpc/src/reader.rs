//! The text format of an event, which the README defines.

use std::{
    fmt::Display,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    iter::Peekable,
    ops::RangeInclusive,
    path::Path,
    str,
};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{
    Error, Event, Result,
    event::Builder,
    geometry::{MAX_ADC, MAX_PADS, PADS_PER_ROW, ROWS, ROWS_PER_EVENT, Row, SECTORS, TIME_BINS},
};

/// The longest line, with its ending. A pad that is full of signals takes about 6 KB in STAR's format.
pub const MAX_LINE_BYTES: usize = 64 << 10;

/// The longest file. The recorded STAR event has 3.5 MB.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

/// An error shows this many characters of a word.
const SHOWN: usize = 24;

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
    /// If the file cannot be read, is too long or is malformed.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let file = File::open(path).map_err(Error::at(path))?;
        if file.metadata().map_err(Error::at(path))?.len() > MAX_FILE_BYTES {
            return Err(Error::FileTooLarge(path.into()));
        }
        // A pipe does not tell its length.
        let mut file = file.take(MAX_FILE_BYTES + 1);
        let parsed = parse(&mut file).map_err(Error::at(path))?;
        if file.limit() == 0 {
            return Err(Error::FileTooLarge(path.into()));
        }
        parsed.map_err(|cause| Error::Malformed { path: path.into(), cause })
    }

    /// Parses the contents of an event file.
    ///
    /// # Errors
    /// If they are malformed.
    pub fn parse(text: &[u8]) -> std::result::Result<Self, ParseError> {
        parse(text).expect("reading memory does not fail")
    }
}

fn parse(source: impl Read) -> io::Result<std::result::Result<Event, ParseError>> {
    let mut text = BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(source));
    let (mut reader, mut bytes) = (Reader::new(), Vec::new());
    for line in 1.. {
        bytes.clear();
        if (&mut text).take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        if let Err(mut cause) = reader.line(&bytes) {
            if bytes.trim_ascii().contains(&b'\r') {
                cause += "; a carriage return alone does not end a line, so save the file with line feeds";
            }
            return Ok(Err(ParseError { line, cause }));
        }
    }
    Ok(Ok(reader.signals.finish()))
}

/// A value, or what is wrong with the line.
type Parsed<T> = std::result::Result<T, String>;

/// What the lines so far have said.
struct Reader {
    row_lengths: [u8; ROWS],
    /// Per row and pad. It is empty before the first pad.
    is_listed: Vec<[bool; MAX_PADS as usize]>,
    signals: Builder,
    /// Those of the current signal.
    samples: Vec<u16>,
}

impl Reader {
    fn new() -> Self {
        Reader { row_lengths: PADS_PER_ROW, is_listed: Vec::new(), signals: Builder::default(), samples: Vec::new() }
    }

    fn line(&mut self, bytes: &[u8]) -> Parsed<()> {
        if bytes.len() > MAX_LINE_BYTES {
            return Err(format!(
                "the line has more than {MAX_LINE_BYTES} bytes, which is the limit; give each pad a line of its own"
            ));
        }
        let text = str::from_utf8(bytes).map_err(|_| "the line is not ASCII text")?;
        let mut words = Words(text.split_ascii_whitespace().peekable());
        if words.0.next_if_eq(&"pads").is_some() {
            self.row_length(&mut words)?;
        } else if words.0.peek().is_some() {
            self.pad(&mut words)?;
        }
        words.0.next().map_or(Ok(()), |word| Err(format!("expected the end of the line, found {}", quoted(word))))
    }

    fn row_length(&mut self, words: &mut Words) -> Parsed<()> {
        if !self.is_listed.is_empty() {
            return Err("a `pads` line must come before the first pad".into());
        }
        let row = words.number("row", 1..=ROWS)?;
        self.row_lengths[row - 1] = words.number("pad count", 1..=MAX_PADS)?;
        Ok(())
    }

    fn pad(&mut self, words: &mut Words) -> Parsed<()> {
        let sector = words.number("sector", 1..=SECTORS as u8)?;
        let row = words.number("row", 1..=ROWS as u8)?;
        let pad = words.number("pad", 1..=self.row_lengths[usize::from(row - 1)])?;
        let place = Row { sector, row };
        self.is_listed.resize(ROWS_PER_EVENT, [false; _]);
        if std::mem::replace(&mut self.is_listed[place.number()][usize::from(pad - 1)], true) {
            return Err(format!("pad {pad} of row {row} of sector {sector} is listed twice"));
        }
        let mut previous = None;
        while let length @ 1.. = words.number("signal length or closing 0", 0..=TIME_BINS)? {
            words.number("flag", i32::MIN..=i32::MAX)?;
            let latest = words.number("latest time bin", length - 1..=TIME_BINS - 1)?;
            if let Some(previous) = previous.replace(latest + 1 - length)
                && latest + 1 >= previous
            {
                return Err(format!(
                    "signals must run backwards in time with a gap, but one that reaches back to bin {previous} \
                     is followed by one at bin {latest}"
                ));
            }
            self.samples.clear();
            for _ in 0..length {
                self.samples.push(words.number("sample", 0..=MAX_ADC)?);
            }
            self.signals.add(place, pad, latest, &self.samples);
        }
        Ok(())
    }
}

/// What is left of a line.
struct Words<'a>(Peekable<str::SplitAsciiWhitespace<'a>>);

impl Words<'_> {
    fn number<T: TryFrom<i64> + PartialOrd + Display>(&mut self, what: &str, range: RangeInclusive<T>) -> Parsed<T> {
        let word = self.0.next().ok_or_else(|| format!("the line ends where the {what} should be"))?;
        let value = word.parse::<i64>().ok().filter(|_| !word.starts_with('+')).and_then(|v| T::try_from(v).ok());
        value.filter(|value| range.contains(value)).ok_or_else(|| {
            format!("the {what} must be an integer from {} to {}, not {}", range.start(), range.end(), quoted(word))
        })
    }
}

fn quoted(word: &str) -> String {
    word.char_indices().nth(SHOWN).map_or_else(|| format!("{word:?}"), |(end, _)| format!("{:?}...", &word[..end]))
}
