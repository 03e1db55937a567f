//! Writes tags, and streams arrays between them.
//!
//! The numbers are in base64. VTK's raw form is a quarter smaller, but a file with it is no longer XML.

use super::xml;
use crate::description::Description;
use crate::element::{Scalar, encode};
use crate::error::Context;
use crate::source::{Piece, Source};
use crate::stream::{Options, Walk};
use base64::{Engine, engine::GeneralPurpose, engine::general_purpose::STANDARD, write::EncoderWriter};
use flate2::{Compression, write::ZlibEncoder};
use granum::Result;
use quick_xml::events::{BytesDecl, BytesStart, BytesText, Event};
use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::ops::Range;

/// The bytes that are compressed together.
const BLOCK: usize = 1 << 18;

/// An array that is computed as it is written: `len` rows of `width` numbers.
pub(super) struct Computed<'a> {
    pub scalar: Scalar,
    pub len: usize,
    pub width: usize,
    pub rows: Box<Rows<'a>>,
}

/// Fills a buffer with some rows.
type Rows<'a> = dyn Fn(Range<usize>, &mut [u8]) -> Result<()> + 'a;

impl<'a> Computed<'a> {
    /// Rows of `i64`, which is the type of VTK's indices.
    pub fn indices(len: usize, width: usize, rows: impl Fn(Range<usize>) -> Result<Vec<i64>> + 'a) -> Self {
        let rows = move |range, bytes: &mut [u8]| rows(range).map(|values| encode(&values, bytes));
        Computed { scalar: Scalar::I64, len, width, rows: Box::new(rows) }
    }

    pub fn progression(len: usize, first: usize, step: usize) -> Self {
        Computed::indices(len, 1, move |range| Ok(range.map(|row| (first + row * step) as i64).collect()))
    }
}

impl Source for Computed<'_> {
    fn describe(&self) -> Description {
        Description { scalar: self.scalar, shape: vec![self.len], components: vec![self.width] }
    }

    fn read_piece(&self, piece: &Piece, bytes: &mut [u8]) -> Result<()> {
        (self.rows)(piece.ranges[0].clone(), bytes)
    }
}

/// The bytes of all that a source has at some indices of its first axis.
pub(super) fn read_rows(source: &dyn Source, rows: Range<usize>) -> Result<Vec<u8>> {
    let array = source.describe();
    let ranges = [rows].into_iter().chain(array.shape[1..].iter().map(|&extent| 0..extent)).collect();
    let piece = Piece { ranges, axes: (0..array.shape.len()).collect() };
    let mut bytes = vec![0; piece.elements() * array.element_size()];
    source.read_piece(&piece, &mut bytes).map(|()| bytes)
}

/// VTK's order: of the first `grid_rank` axes x is the fastest, and any others are components, which are faster still.
pub(super) fn walk(array: &Description, grid_rank: usize) -> Walk {
    let mut walk = Walk::row_major(array);
    walk.axes[..grid_rank].reverse();
    walk
}

/// One `DataArray`.
pub(super) struct DataArray<'a> {
    pub name: &'a str,
    /// VTK must have a name for it.
    pub scalar: Scalar,
    pub components: usize,
    pub grid_rank: usize,
    /// These follow each other.
    pub parts: Vec<&'a dyn Source>,
}

pub(super) struct Output<'a> {
    xml: quick_xml::Writer<BufWriter<&'a File>>,
    options: &'a Options,
    context: &'a Context,
}

impl<'a> Output<'a> {
    /// Writes a whole file. `body` writes what is within the root.
    pub fn document(
        file: &'a File,
        kind: &str,
        options: &'a Options,
        context: &'a Context,
        body: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut output =
            Output { xml: quick_xml::Writer::new_with_indent(BufWriter::new(file), ' ', 2), options, context };
        output.event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        let mut root =
            vec![("type", kind), ("version", "1.0"), ("byte_order", "LittleEndian"), ("header_type", "UInt64")];
        root.extend(options.is_compressed.then_some(("compressor", "vtkZLibDataCompressor")));
        output.element("VTKFile", &root, body)?;
        let file = output.xml.get_mut();
        writeln!(file).and_then(|()| file.flush()).map_err(|error| context.failed(error))
    }

    fn event(&mut self, event: Event) -> Result<()> {
        self.xml.write_event(event).map_err(|error| self.context.failed(error))
    }

    /// The values of the attributes are escaped.
    pub fn element(
        &mut self,
        name: &str,
        attributes: &[(&str, &str)],
        body: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let tag = BytesStart::new(name).with_attributes(attributes.iter().copied());
        self.event(Event::Start(tag.borrow()))?;
        body(self)?;
        self.event(Event::End(tag.to_end()))
    }

    pub fn empty_element(&mut self, name: &str, attributes: &[(&str, &str)]) -> Result<()> {
        self.event(Event::Empty(BytesStart::new(name).with_attributes(attributes.iter().copied())))
    }

    pub fn array(&mut self, array: &DataArray) -> Result<()> {
        let type_name = xml::type_name(array.scalar).expect("the type has been checked");
        let components = array.components.to_string();
        let attributes =
            [("type", &*type_name), ("Name", array.name), ("NumberOfComponents", &components), ("format", "binary")];
        self.element("DataArray", &attributes, &mut |output| {
            // This keeps the closing tag on the line.
            output.event(Event::Text(BytesText::new("")))?;
            output.numbers(array)
        })
    }

    fn numbers(&mut self, array: &DataArray) -> Result<()> {
        let failed = |error| self.context.failed(error);
        let total = array.parts.iter().map(|part| part.describe().bytes()).sum();
        let mut encoder = Encoder::new(self.xml.get_mut(), total, self.options.is_compressed).map_err(failed)?;
        for part in &array.parts {
            walk(&part.describe(), array.grid_rank).run(array.name, self.options, &mut |piece, bytes| {
                part.read_piece(piece, bytes)?;
                encoder.push(bytes).map_err(failed)
            })?;
        }
        encoder.finish().map_err(failed)
    }
}

/// Plain data follows its length. Compressed data follows a table: the number of blocks, the bytes of a whole block and
/// of a last one that is shorter, and then the compressed size of each.
struct Encoder<'a, W: Write + Seek> {
    text: EncoderWriter<'static, GeneralPurpose, &'a mut W>,
    blocks: Option<Blocks>,
}

struct Blocks {
    table_position: u64,
    table: Vec<u64>,
    pending: Vec<u8>,
}

impl<'a, W: Write + Seek> Encoder<'a, W> {
    fn new(file: &'a mut W, total: u64, is_compressed: bool) -> io::Result<Self> {
        if !is_compressed {
            let mut text = EncoderWriter::new(file, &STANDARD);
            text.write_all(&total.to_le_bytes())?;
            return Ok(Encoder { text, blocks: None });
        }
        let count = total.div_ceil(BLOCK as u64);
        let table = vec![count, BLOCK as u64, total % BLOCK as u64];
        let table_position = file.stream_position()?;
        // The sizes are known only afterwards.
        write_table(file, &vec![0; table.len() + count as usize])?;
        let blocks = Some(Blocks { table_position, table, pending: Vec::new() });
        Ok(Encoder { text: EncoderWriter::new(file, &STANDARD), blocks })
    }

    fn push(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        let Some(blocks) = &mut self.blocks else { return self.text.write_all(bytes) };
        while let Some((rest_of_block, later)) = bytes.split_at_checked(BLOCK - blocks.pending.len()) {
            blocks.pending.extend_from_slice(rest_of_block);
            self.text.write_all(&blocks.compress()?)?;
            bytes = later;
        }
        blocks.pending.extend_from_slice(bytes);
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        let Some(mut blocks) = self.blocks else { return self.text.finish().map(drop) };
        if !blocks.pending.is_empty() {
            self.text.write_all(&blocks.compress()?)?;
        }
        let file = self.text.finish()?;
        file.seek(SeekFrom::Start(blocks.table_position))?;
        write_table(file, &blocks.table)?;
        file.seek(SeekFrom::End(0)).map(drop)
    }
}

impl Blocks {
    fn compress(&mut self) -> io::Result<Vec<u8>> {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(&self.pending)?;
        self.pending.clear();
        encoder.finish().inspect(|block| self.table.push(block.len() as u64))
    }
}

fn write_table(file: &mut impl Write, table: &[u64]) -> io::Result<()> {
    let bytes: Vec<u8> = table.iter().flat_map(|entry| entry.to_le_bytes()).collect();
    file.write_all(STANDARD.encode(bytes).as_bytes())
}
