//! NumPy's `.npz` archives, as `numpy.savez` and `numpy.savez_compressed` write them. [`create`] writes one, and a
//! [`Reader`] reads one.

use crate::description::{DEFLATE_RATIO, Description};
use crate::element::{FileElement, Scalar};
use crate::error::{Context, Damage};
use crate::replace::replace;
use crate::source::{Sink, Source};
use crate::stream::{Options, Walk};
use granum::{Array, NpyHeader, Order, Queue, Result};
use std::collections::HashSet;
use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

/// The most bytes in the name of an array, to which `.npy` is added.
const LONGEST_NAME: usize = u16::MAX as usize - 4;

/// Writes an archive of the arrays that `fill` gives to the [`Writer`], in place of any file at `path`.
///
/// # Errors
/// If `fill` fails, or the file cannot be written. An old file is then intact.
pub fn create<R>(path: impl AsRef<Path>, fill: impl FnOnce(&mut Writer) -> Result<R>) -> Result<R> {
    let path = path.as_ref();
    replace(path, |new| {
        let mut writer = Writer::new(path, new.file());
        let result = fill(&mut writer)?;
        writer.finish().map(|()| result)
    })
}

/// An archive that [`create`] is writing.
pub struct Writer<'a> {
    path: &'a Path,
    archive: ZipWriter<BufWriter<&'a File>>,
    names: HashSet<String>,
    options: Options,
    damage: Damage,
}

impl<'a> Writer<'a> {
    fn new(path: &'a Path, file: &'a File) -> Self {
        let archive = ZipWriter::new(BufWriter::new(file));
        Writer { path, archive, names: HashSet::new(), options: Options::new(), damage: Damage::default() }
    }

    /// Sets the options for the arrays that follow.
    pub fn set_options(&mut self, options: Options) {
        self.options = options;
    }

    /// Adds an array, in row-major order.
    ///
    /// # Errors
    /// Also if the archive has that name already, or unzipping it would make a file outside the current folder.
    pub fn write(&mut self, name: &str, array: impl Source) -> Result<()> {
        self.write_source(name, &array)
    }

    fn write_source(&mut self, name: &str, source: &dyn Source) -> Result<()> {
        self.damage.check()?;
        let context = Context::writing_to(name, self.path);
        let leaves_folder = name.starts_with(['/', '\\']) || name.rsplit(['/', '\\']).skip(1).any(|part| part == "..");
        if leaves_folder || name.contains('\0') || name.len() > LONGEST_NAME {
            return Err(context.invalid(format_args!(
                "a name is a file's in the archive; use up to {LONGEST_NAME} bytes without NUL, `../` or a leading `/`"
            )));
        } else if self.names.contains(&format!("{name}.npy"))
            || name.strip_suffix(".npy").is_some_and(|stem| self.names.contains(stem))
        {
            return Err(
                context.invalid("NumPy would take it for the array whose name differs by `.npy`; choose another")
            );
        } else if !self.names.insert(name.into()) {
            return Err(context.invalid("the archive has an array of that name already; choose another"));
        }
        let result = self.add_member(name, source, &context);
        self.damage.record(result)
    }

    fn add_member(&mut self, name: &str, source: &dyn Source, context: &Context) -> Result<()> {
        let array = source.describe();
        let method = if self.options.is_compressed { CompressionMethod::Deflated } else { CompressionMethod::Stored };
        // NumPy too gives every member the 64-bit sizes of zip64, since it is not known how well one will compress.
        let member = SimpleFileOptions::default().compression_method(method).large_file(true);
        self.archive.start_file(format!("{name}.npy"), member).map_err(|error| context.failed(error))?;
        let byte_order = if array.scalar.size() == 1 { '|' } else { '<' };
        let dtype = format!("{byte_order}{}{}", array.scalar.kind(), array.scalar.size());
        let header = NpyHeader { dtype, shape: array.full_shape(), order: Order::Right };
        header.write(&mut self.archive).map_err(|error| context.failed(error))?;
        Walk::row_major(&array).run(name, &self.options, &mut |piece, bytes| {
            source.read_piece(piece, bytes)?;
            self.archive.write_all(bytes).map_err(|error| context.failed(error))
        })
    }

    fn finish(self) -> Result<()> {
        self.damage.check()?;
        let flushed = self.archive.finish().map_err(io::Error::from).and_then(|mut file| file.flush());
        flushed.map_err(|error| Context::writing(self.path).failed(error))
    }
}

impl fmt::Debug for Writer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Writer").field("path", &self.path).finish_non_exhaustive()
    }
}

/// An open archive. Its arrays may be compressed, in Fortran's order and big-endian.
///
/// Reading is an error of the kind [`InvalidInput`](granum::ErrorKind::InvalidInput) if there is no array of that
/// name, if it has another type or shape, or if the file is cut short or fails its checksum.
pub struct Reader {
    path: PathBuf,
    archive: ZipArchive<BufReader<File>>,
    file_size: u64,
    options: Options,
}

/// An array whose header has been read and checked.
struct Member<'a> {
    array: Description,
    order: Order,
    is_big_endian: bool,
    data: Box<dyn Read + 'a>,
}

impl Reader {
    /// Opens an archive, and reads its list of arrays.
    pub fn open(path: impl AsRef<Path>) -> Result<Reader> {
        let path = path.as_ref();
        let context = Context::reading(path);
        let file = File::open(path).map_err(|error| context.failed(error))?;
        let file_size = file.metadata().map_err(|error| context.failed(error))?.len();
        let archive = ZipArchive::new(BufReader::new(file)).map_err(|error| match error {
            ZipError::Io(error) => context.unreadable(error),
            // The list of members comes last, so the two causes look alike.
            _ => context.invalid(format_args!(
                "the file is cut short, or is not a .npz archive ({error}); copy it again, or use `numpy.savez`"
            )),
        })?;
        Ok(Reader { path: path.into(), archive, file_size, options: Options::new() })
    }

    /// Sets the options for the arrays that follow.
    pub fn set_options(&mut self, options: Options) {
        self.options = options;
    }

    /// The names of the arrays, in the order of the file.
    pub fn names(&self) -> Vec<String> {
        self.archive.file_names().flatten().filter_map(|name| name.strip_suffix(".npy").map(String::from)).collect()
    }

    /// The type and the shape of an array.
    pub fn describe(&mut self, name: &str) -> Result<Description> {
        let context = Context::reading_from(name, &self.path);
        Ok(self.member(name, &context)?.array)
    }

    /// Reads an array into a new one, which has its name as the label.
    pub fn read<T: FileElement, const N: usize>(&mut self, q: &Queue, name: &str) -> Result<Array<T, N>> {
        let shape = self.describe(name)?.shape_as::<T, N>(&Context::reading_from(name, &self.path))?;
        let mut array = Array::zeros(q, name, shape)?;
        self.read_into(name, &mut array).map(|()| array)
    }

    /// Reads an array into a view of its shape. If the data turns out to be damaged, the view may have a part of it.
    pub fn read_into(&mut self, name: &str, mut view: impl Sink) -> Result<()> {
        self.read_sink(name, &mut view)
    }

    fn read_sink(&mut self, name: &str, sink: &mut dyn Sink) -> Result<()> {
        let context = Context::reading_from(name, &self.path);
        let options = self.options.clone();
        let mut member = self.member(name, &context)?;
        let array = sink.describe();
        member.array.check_fills(&array, &context)?;

        let mut walk = Walk::row_major(&array);
        if member.order == Order::Left {
            // The components are then the slowest axes of the file, and each takes a pass of its own.
            walk.axes.reverse();
            walk.passes = array.components.iter().product();
        }
        let share = array.element_size() / walk.passes;
        let mut elements_done = 0;
        let mut component = Vec::new();
        walk.run(name, &options, &mut |piece, bytes| {
            if walk.passes == 1 {
                member.fill(bytes, &context)?;
            } else {
                let pass = elements_done / array.shape.iter().product::<usize>();
                let offset = share * row_major_position(pass, &array.components);
                component.resize(piece.elements() * share, 0);
                member.fill(&mut component, &context)?;
                sink.read_piece(piece, bytes)?;
                for (element, number) in bytes.chunks_mut(array.element_size()).zip(component.chunks(share)) {
                    element[offset..][..share].copy_from_slice(number);
                }
                elements_done += piece.elements();
            }
            sink.write_piece(piece, bytes)
        })?;
        // The checksum is compared when a read meets the end.
        match member.data.read(&mut [0]).map_err(|error| context.unreadable(error))? {
            0 => Ok(()),
            _ => Err(context.damaged(format_args!("there is more data than the shape {:?} has", member.array.shape))),
        }
    }

    fn member(&mut self, name: &str, context: &Context) -> Result<Member<'_>> {
        let Some(index) = self.archive.index_for_name(&format!("{name}.npy")) else {
            return Err(context.missing("array", &self.names()));
        };
        let file = self.archive.by_index(index).map_err(|error| match error {
            ZipError::Io(error) => context.unreadable(error),
            ZipError::InvalidArchive(cause) => context.damaged(cause),
            _ => context.invalid(format_args!("{error}; save it with `numpy.savez` or `numpy.savez_compressed`")),
        })?;
        // The archive's own sizes are claims too, but the size of the file is a fact.
        let ratio = if file.compression() == CompressionMethod::Stored { 1 } else { DEFLATE_RATIO };
        let most = file.size().min(file.compressed_size().min(self.file_size).saturating_mul(ratio));
        let mut counted = file.take(most);
        let header = NpyHeader::read(&mut counted).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => context.cut_short("the array ends within its header"),
            io::ErrorKind::InvalidInput => context.invalid(error),
            _ => context.unreadable(error),
        })?;
        let scalar = scalar_of(&header.dtype).ok_or_else(|| {
            let remedy = "convert it to numbers of up to 64 bits with NumPy's `astype`, or save its fields apart";
            context.invalid(format_args!("the file has elements of {}; {remedy}", header.dtype))
        })?;
        let array = Description { scalar, shape: header.shape, components: Vec::new() };
        array.check_claim(counted.limit(), context)?;
        let is_big_endian = header.dtype.starts_with('>');
        Ok(Member { array, order: header.order, is_big_endian, data: Box::new(counted.into_inner()) })
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Reader").field("path", &self.path).finish_non_exhaustive()
    }
}

impl Member<'_> {
    /// Reads the next numbers, and makes them little-endian.
    fn fill(&mut self, bytes: &mut [u8], context: &Context) -> Result<()> {
        self.data.read_exact(bytes).map_err(|error| context.unreadable(error))?;
        if self.is_big_endian {
            self.array.scalar.swap_bytes(bytes);
        }
        Ok(())
    }
}

/// A type such as `<f8` is a byte order, a kind and a size.
fn scalar_of(dtype: &str) -> Option<Scalar> {
    let mut letters = dtype.chars();
    Scalar::of_kind(letters.nth(1)?, letters.as_str().parse().ok()?)
}

/// The position in row-major order of the entry that has this one in column-major order.
fn row_major_position(mut column_major: usize, shape: &[usize]) -> usize {
    let mut position = 0;
    for extent in shape {
        position = position * extent + column_major % extent;
        column_major /= extent;
    }
    position
}
