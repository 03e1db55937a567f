//! Writes datasets, groups and attributes.

use super::attribute::{AttributeValue, Convert, Value};
use super::dataset::{self, Dataset};
use super::lock::Lock;
use super::number;
use super::reader::Reader;
use crate::description::Description;
use crate::element::FileElement;
use crate::error::{Context, Damage};
use crate::replace::replace;
use crate::source::Source;
use crate::stream::{Options, Walk};
use granum::{Replacement, Result};
use hdf5_metno::{File, OpenMode, dataset::FillTime, dataset::Layout};
use std::{fmt, io, path::Path};

/// The most bytes in a chunk of a compressed dataset. It fits the cache that HDF5 gives a dataset by default.
const CHUNK_BYTES: usize = 1 << 20;

/// The level that h5py takes by default.
const DEFLATE_LEVEL: u8 = 4;

/// Writes a file of what `fill` gives to the [`Writer`], in place of any at `path`.
///
/// # Errors
/// If `fill` fails, or the file cannot be written. An old file is then intact.
pub fn create<R>(path: impl AsRef<Path>, fill: impl FnOnce(&mut Writer) -> Result<R>) -> Result<R> {
    let path = path.as_ref();
    replace(path, |new| Writer::open(path, new.path(), OpenMode::Create)?.run(fill))
}

/// As [`create`], but begins with the contents of the file at `path`, if there is one.
///
/// HDF5 cannot undo a change, so this works on a copy, and needs the time and the room for that.
///
/// # Errors
/// Also if the file is open elsewhere, even for reading.
#[doc(alias = "append")]
pub fn update<R>(path: impl AsRef<Path>, change: impl FnOnce(&mut Writer) -> Result<R>) -> Result<R> {
    let path = path.as_ref();
    let context = Context::writing(path);
    let failed = |error| context.failed(error);
    if !path.try_exists().map_err(failed)? {
        let new = Replacement::of(path).map_err(failed)?;
        let result = Writer::open(path, new.path(), OpenMode::Create)?.run(change)?;
        // Another update may have made the file meanwhile.
        return new.commit_if_absent().map(|()| result).map_err(failed);
    }
    // A reader says best what is wrong with a damaged file.
    Reader::open(path)?;
    let old = Lock::exclusive(path, &context)?;
    replace(path, |new| {
        io::copy(&mut &old.0, &mut new.file()).map_err(failed)?;
        Writer::open(path, new.path(), OpenMode::ReadWrite)?.run(change)
    })
}

/// A file that [`create`] or [`update`] is writing. The groups on the way to a new name are made as needed.
pub struct Writer<'a> {
    path: &'a Path,
    file: File,
    options: Options,
    damage: Damage,
}

impl<'a> Writer<'a> {
    fn open(path: &'a Path, temporary: &Path, mode: OpenMode) -> Result<Self> {
        let mut builder = File::with_options();
        // The format of HDF5 1.8 has checksums on its headers, and attributes of over 64 KiB. Nobody else knows of this
        // file, so it needs no lock, which a child process that another thread starts meanwhile would go on holding.
        builder.with_fapl(|access| access.libver_v18().file_locking(false));
        let file = builder.open_as(temporary, mode).map_err(|error| Context::writing(path).failed(error))?;
        Ok(Writer { path, file, options: Options::new(), damage: Damage::default() })
    }

    fn run<R>(mut self, fill: impl FnOnce(&mut Writer) -> Result<R>) -> Result<R> {
        let result = fill(&mut self)?;
        self.damage.check()?;
        self.file.close().map_err(|error| Context::writing(self.path).failed(error))?;
        Ok(result)
    }

    /// Sets the options for the datasets that follow.
    pub fn set_options(&mut self, options: Options) {
        self.options = options;
    }

    /// Whether there is a group or a dataset at this path.
    pub fn contains(&self, name: &str) -> bool {
        dataset::exists(&self.file, name)
    }

    /// Adds a dataset with the elements of an array.
    ///
    /// # Errors
    /// Also if the file has that name already.
    pub fn write(&mut self, name: &str, array: impl Source) -> Result<()> {
        let description = array.describe();
        self.add_dataset(name, &description, FillTime::IfSet)?;
        self.write_source(name, &vec![0; description.shape.len()], &array)
    }

    /// Adds a dataset of zeroes, for [`write_part`](Self::write_part) to fill.
    ///
    /// # Errors
    /// Also if the file has that name already.
    pub fn create_dataset<T: FileElement>(&mut self, name: &str, shape: &[usize]) -> Result<()> {
        // By default HDF5 does not clear the storage, which may be that of a removed dataset.
        self.add_dataset(name, &Description::of::<T>(shape), FillTime::Alloc)
    }

    /// Overwrites the box of a dataset that begins at the indices `start` with an array.
    ///
    /// An array of a lower rank runs along the last axes, so one of rank 2 at `[t, 0, 0]` sets the plane `t`.
    ///
    /// # Errors
    /// Also if the dataset has another type, or the box does not lie within it.
    #[doc(alias = "hyperslab")]
    pub fn write_part(&mut self, name: &str, start: &[usize], array: impl Source) -> Result<()> {
        self.write_source(name, start, &array)
    }

    /// Adds a group, unless it is there already.
    pub fn create_group(&mut self, name: &str) -> Result<()> {
        if self.file.group(name).is_ok() {
            return Ok(());
        }
        let context = Context::writing_to(name, self.path);
        self.check_free(name, &context)?;
        self.damage.record(self.file.create_group(name).map(drop).map_err(|error| context.failed(error)))
    }

    /// Removes a dataset, or a group with all that is in it. The file may not get smaller.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        let context = Context::removing(name, self.path);
        // A link to another file may itself be removed.
        self.check_own(name.trim_end_matches('/').rsplit_once('/').map_or("", |(parent, _)| parent), &context)?;
        if !self.file.link_exists(name) {
            return Err(dataset::missing(&self.file, name, "group or dataset", &context));
        }
        self.damage.record(self.file.unlink(name).map_err(|error| context.failed(error)))
    }

    /// Sets or replaces an attribute of a group or a dataset. The value is a reference to an [`AttributeValue`], a
    /// `str` or a slice.
    pub fn set_attribute<V>(&mut self, object: &str, name: &str, value: &V) -> Result<()>
    where
        V: ToOwned<Owned: AttributeValue> + ?Sized,
    {
        self.set_value(object, name, &value.to_owned().to_value())
    }

    fn set_value(&mut self, object: &str, name: &str, value: &Value) -> Result<()> {
        let context = Context::writing_to(name, self.path).of(object);
        if name.is_empty() || name.contains('\0') || value.has_nul() {
            return Err(context.invalid("HDF5 has no empty names, and ends a name or a text at NUL; leave that out"));
        }
        self.check_own(object, &context)?;
        let object = dataset::object(&self.file, object, &context)?;
        self.damage.record(value.write(&object, name).map_err(|error| context.failed(error)))
    }

    /// Fails if the path leads through a link into another file, which a failure would not leave as it was.
    fn check_own(&self, name: &str, context: &Context) -> Result<()> {
        let file_of = |name: &str| self.file.loc_info_by_name(name).ok().map(|about| about.fileno);
        let mut ancestors = name.match_indices('/').map(|(slash, _)| &name[..slash]).chain([name]);
        match ancestors.find(|ancestor| file_of(ancestor).is_some_and(|file| Some(file) != file_of("/"))) {
            Some(link) => Err(context.invalid(format_args!("{link:?} is a link into another file; update that one"))),
            None => Ok(()),
        }
    }

    fn check_free(&self, name: &str, context: &Context) -> Result<()> {
        let mut parents = name.match_indices('/').map(|(slash, _)| &name[..slash]);
        if name.is_empty() || name.contains('\0') {
            Err(context.invalid("HDF5 has no empty names, and ends a name at NUL; choose another"))
        } else if self.contains(name) || self.file.link_exists(name) {
            Err(context.invalid("the file has that name already; choose another, or `remove` it first"))
        } else if let Some(parent) = parents.find(|parent| self.file.dataset(parent).is_ok()) {
            Err(context.invalid(format_args!("{parent:?} is a dataset, not a group; choose another name")))
        } else {
            self.check_own(name, context)
        }
    }

    fn add_dataset(&mut self, name: &str, array: &Description, fill_time: FillTime) -> Result<()> {
        let context = Context::writing_to(name, self.path);
        self.check_free(name, &context)?;
        let shape = array.full_shape();
        if array.bytes() > i64::MAX as u64 {
            return Err(context.invalid(format_args!("the shape {shape:?} has over 2^63 bytes; make it smaller")));
        }
        let add = || {
            let mut builder = self.file.new_dataset_builder().empty_as(&number::descriptor(array.scalar)?);
            // Only chunks can be compressed, and a scalar or an empty dataset has none.
            if self.options.is_compressed && !shape.is_empty() && array.bytes() > 0 {
                let bytes = self.options.buffer.min(CHUNK_BYTES);
                let tile = Walk::row_major(array).tile(&Options::new().buffer(bytes));
                builder = builder.chunk([tile, array.components.clone()].concat()).shuffle().deflate(DEFLATE_LEVEL);
            }
            builder.fill_time(fill_time).shape(&shape[..]).create(name).map(drop)
        };
        self.damage.record(add().map_err(|error| context.failed(error)))
    }

    fn write_source(&mut self, name: &str, start: &[usize], source: &dyn Source) -> Result<()> {
        self.damage.check()?;
        let context = Context::writing_to(name, self.path);
        self.check_own(name, &context)?;
        let dataset = Dataset::open(&self.file, name, &context)?;
        let storage = dataset.inner.dcpl().map_err(|error| context.damaged(error))?;
        if storage.layout() == Layout::Virtual || !storage.external().is_empty() {
            return Err(context.invalid("its elements are in other files or datasets; update those"));
        }
        dataset.check_part(start, &source.describe())?;
        self.damage.record(dataset.write(start, source, &self.options))
    }
}

impl fmt::Debug for Writer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Writer").field("path", &self.path).finish_non_exhaustive()
    }
}
