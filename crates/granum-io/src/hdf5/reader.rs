//! Reads datasets and attributes.

use super::attribute::{AttributeValue, Stored};
use super::dataset::{self, Dataset};
use super::lock::Lock;
use crate::description::Description;
use crate::element::FileElement;
use crate::error::Context;
use crate::source::Sink;
use crate::stream::Options;
use granum::{Array, Queue, Result};
use hdf5_metno::{File, MinorErrorCode};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// An open file. Its datasets may be chunked, compressed and big-endian.
///
/// Reading is an error of the kind [`InvalidInput`](granum::ErrorKind::InvalidInput) if there is nothing of that name,
/// if it has another type or shape, or if the file is cut short or damaged.
#[derive(Debug)]
pub struct Reader {
    path: PathBuf,
    file: File,
    options: Options,
    _lock: Lock,
}

impl Reader {
    /// Opens a file for reading.
    pub fn open(path: impl AsRef<Path>) -> Result<Reader> {
        let path = path.as_ref();
        let context = Context::reading(path);
        let lock = Lock::shared(path, &context)?;
        let file = File::with_options().with_fapl(|access| access.file_locking(false)).open(path).map_err(|error| {
            if error.contains_minor(MinorErrorCode::Truncated) {
                context.cut_short(error)
            } else if error.contains_minor(MinorErrorCode::NotHdf5) {
                context.invalid("the file is cut short, or is not HDF5; copy it again, or use its format's reader")
            } else if error.contains_minor(MinorErrorCode::ReadError) {
                context.invalid(format_args!("the file is cut short or damaged ({error}); copy or save it again"))
            } else {
                context.failed(error)
            }
        })?;
        Ok(Reader { path: path.into(), file, options: Options::new(), _lock: lock })
    }

    /// Sets the options for the datasets that follow.
    pub fn set_options(&mut self, options: Options) {
        self.options = options;
    }

    /// Whether there is a group or a dataset at this path.
    pub fn contains(&self, name: &str) -> bool {
        dataset::exists(&self.file, name)
    }

    /// The names of the groups and datasets in a group, in alphabetical order.
    pub fn names(&self, group: &str) -> Result<Vec<String>> {
        let context = Context::reading_from(group, &self.path);
        let group = self.file.group(group).map_err(|_| dataset::missing(&self.file, group, "group", &context))?;
        let mut names = group.member_names().map_err(|error| context.damaged(error))?;
        names.sort();
        Ok(names)
    }

    /// The type and the shape of a dataset.
    pub fn describe(&self, name: &str) -> Result<Description> {
        Ok(Dataset::open(&self.file, name, &Context::reading_from(name, &self.path))?.stored)
    }

    /// Reads a dataset into a new array, which has its name as the label.
    ///
    /// # Errors
    /// Also if the array would exceed what the file can hold by over 256 MiB, as for a dataset that was declared and
    /// hardly written. [`read_into`](Self::read_into) has no such limit.
    pub fn read<T: FileElement, const N: usize>(&self, q: &Queue, name: &str) -> Result<Array<T, N>> {
        let shape = self.describe(name)?.shape_as::<T, N>(&Context::reading_from(name, &self.path))?;
        self.read_part(q, name, shape.map(|extent| 0..extent))
    }

    /// Reads a box of a dataset into a new array, within the limit of [`read`](Self::read).
    #[doc(alias = "hyperslab")]
    pub fn read_part<T: FileElement, const N: usize>(
        &self,
        q: &Queue,
        name: &str,
        ranges: [Range<usize>; N],
    ) -> Result<Array<T, N>> {
        let context = Context::reading_from(name, &self.path);
        if ranges.iter().any(|range| range.start > range.end) {
            return Err(context.invalid(format_args!("a range of {ranges:?} ends before it starts; swap its ends")));
        }
        let start = ranges.clone().map(|range| range.start);
        let shape = ranges.map(|range| range.len());
        let wanted = Description::of::<T>(&shape);
        let dataset = Dataset::open(&self.file, name, &context)?;
        dataset.check_part(&start, &wanted)?;
        dataset.check_allocation(&wanted)?;
        let mut array = Array::zeros(q, name, shape)?;
        dataset.read(&start, &mut array, &self.options).map(|()| array)
    }

    /// Reads a dataset into a view of its shape. If the data turns out to be damaged, the view may have a part of it.
    pub fn read_into(&self, name: &str, view: impl Sink) -> Result<()> {
        let array = view.describe();
        self.describe(name)?.check_fills(&array, &Context::reading_from(name, &self.path))?;
        self.read_part_into(name, &vec![0; array.shape.len()], view)
    }

    /// Fills a view with the box of a dataset that begins at the indices `start`.
    ///
    /// A view of a lower rank runs along the last axes, so one of rank 2 at `[t, 0, 0]` gets the plane `t`.
    pub fn read_part_into(&self, name: &str, start: &[usize], mut view: impl Sink) -> Result<()> {
        let context = Context::reading_from(name, &self.path);
        let dataset = Dataset::open(&self.file, name, &context)?;
        dataset.check_part(start, &view.describe())?;
        dataset.read(start, &mut view, &self.options)
    }

    /// The names of the attributes of a group or a dataset, in alphabetical order.
    pub fn attribute_names(&self, object: &str) -> Result<Vec<String>> {
        let context = Context::reading_from(object, &self.path);
        let object = dataset::object(&self.file, object, &context)?;
        let mut names = object.attr_names().map_err(|error| context.damaged(error))?;
        names.sort();
        Ok(names)
    }

    /// An attribute of a group or a dataset. A `Vec` gets all its values in row-major order, whatever its rank.
    pub fn attribute<V: AttributeValue>(&self, object: &str, name: &str) -> Result<V> {
        let context = Context::reading_from(name, &self.path).of(object);
        let attribute = dataset::object(&self.file, object, &context)?.attr(name).map_err(|error| {
            match self.attribute_names(object) {
                Ok(names) if !names.iter().any(|other| other == name) => context.missing("attribute", &names),
                _ => context.damaged(error),
            }
        })?;
        V::from_stored(&Stored::new(attribute, &context)?)
    }
}
