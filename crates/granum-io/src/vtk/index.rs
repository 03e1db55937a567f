//! Goes through the tags of a file, and notes where its arrays lie without keeping their text.

use super::xml::{self, Attributes};
use crate::error::Context;
use granum::Result;
use quick_xml::events::Event;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

const KINDS: [&str; 3] = ["ImageData", "PolyData", "UnstructuredGrid"];

#[derive(Debug, Default)]
pub(super) struct Index {
    /// The attributes of `VTKFile`.
    pub root: Attributes,
    /// Those of the tag within it, such as `ImageData`.
    pub geometry: Attributes,
    pub piece: Attributes,
    pub arrays: Vec<Entry>,
    /// The attributes of `AppendedData`, and where its first byte lies.
    pub appended: Option<(Attributes, u64)>,
}

/// One `DataArray`.
#[derive(Debug)]
pub(super) struct Entry {
    /// The tag around it.
    pub section: String,
    pub attributes: Attributes,
    /// Where the text behind its tag begins, and the words in that.
    pub position: u64,
    pub words: u64,
}

impl Index {
    pub fn read(file: &File, context: &Context) -> Result<Index> {
        let failed = |error| context.failed(error);
        let mut input = BufReader::new(file);
        if input.fill_buf().map_err(failed)?.starts_with(b"# vtk") {
            return Err(context.invalid("the file is in VTK's old format; save it as VTK's XML"));
        }
        let mut reader = quick_xml::Reader::from_reader(input);
        reader.config_mut().expand_empty_elements = true;
        let mut index = Index::default();
        let mut open_tags = Vec::<String>::new();
        let mut pieces = 0;
        let mut buffer = Vec::new();
        loop {
            buffer.clear();
            let tag = match reader.read_event_into(&mut buffer).map_err(|error| xml::malformed(error, context))? {
                Event::Start(tag) => tag,
                Event::End(_) if open_tags.len() == 1 => break,
                Event::End(_) => {
                    open_tags.pop();
                    continue;
                }
                Event::Eof => match open_tags.last() {
                    Some(tag) => return Err(context.cut_short(format_args!("it ends within <{tag}>"))),
                    None => return Err(context.invalid("the file is cut short, or is not XML; save it as VTK's XML")),
                },
                _ => continue,
            };
            let attributes = Attributes::of(&tag, context)?;
            match (tag.name().0, open_tags.last()) {
                (_, None) => index.root = checked_root(attributes, context)?,
                (name, _) if KINDS.contains(&name) => index.geometry = attributes,
                ("Piece", _) => {
                    index.piece = attributes;
                    pieces += 1;
                }
                ("DataArray", Some(section)) => {
                    let position = reader.get_mut().stream_position().map_err(failed)?;
                    let words = skip_text(&mut reader.stream()).map_err(failed)?;
                    index.arrays.push(Entry { section: section.clone(), attributes, position, words });
                }
                // What follows may be raw bytes, so it is the end of the XML.
                ("AppendedData", _) => {
                    let file = reader.get_mut();
                    file.skip_until(b'_').map_err(failed)?;
                    index.appended = Some((attributes, file.stream_position().map_err(failed)?));
                    if !ends_with_root(file).map_err(failed)? {
                        return Err(context.cut_short("it ends within <AppendedData>"));
                    }
                    break;
                }
                _ => {}
            }
            open_tags.push(tag.name().0.into());
        }
        if pieces != 1 {
            return Err(context.invalid(format_args!("the file has {pieces} pieces; save it in one")));
        }
        Ok(index)
    }
}

fn checked_root(root: Attributes, context: &Context) -> Result<Attributes> {
    let kind = root.get("type").unwrap_or_default();
    if !KINDS.contains(&kind) {
        return Err(context.invalid(format_args!("the file's type is {kind:?}; save it as one of {KINDS:?}")));
    }
    Ok(root)
}

/// Passes over all before the next tag, and counts its words.
fn skip_text(input: &mut impl BufRead) -> io::Result<u64> {
    let mut words = 0;
    let mut is_within_word = false;
    loop {
        let available = input.fill_buf()?;
        let len = available.iter().position(|&byte| byte == b'<').unwrap_or(available.len());
        if len == 0 {
            return Ok(words);
        }
        for byte in &available[..len] {
            words += u64::from(!is_within_word && !byte.is_ascii_whitespace());
            is_within_word = !byte.is_ascii_whitespace();
        }
        input.consume(len);
    }
}

fn ends_with_root(file: &mut (impl Read + Seek)) -> io::Result<bool> {
    let size = file.seek(SeekFrom::End(0))?;
    file.seek(SeekFrom::Start(size.saturating_sub(256)))?;
    let mut end = Vec::new();
    file.read_to_end(&mut end)?;
    Ok(end.trim_ascii_end().ends_with(b"</VTKFile>"))
}
