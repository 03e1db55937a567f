//! An open dataset, and the place of an array within it.

use super::number::{self, Region};
use crate::description::{DEFLATE_RATIO, Description};
use crate::error::Context;
use crate::source::{Piece, Sink, Source};
use crate::stream::{Options, Walk};
use granum::{Error, Result};
use hdf5_metno::dataset::Layout;
use hdf5_metno::{File, Location, LocationType};
use std::ops::Range;

/// The most bytes that are allocated for elements that a file does not store, and that read as its fill value.
const UNSTORED_BYTES: u64 = 256 << 20;

/// Whether there is a group or a dataset at this path.
pub(super) fn exists(file: &File, name: &str) -> bool {
    file.loc_type_by_name(name).is_ok()
}

/// The error for a path that leads nowhere, with the members of the last group on it.
pub(super) fn missing(file: &File, name: &str, what: &str, context: &Context) -> Error {
    let mut parents = name.rmatch_indices('/').map(|(slash, _)| &name[..=slash]).chain(["/"]);
    let parent = parents.find_map(|parent| Some((parent, file.group(parent).ok()?.member_names().ok()?)));
    let (parent, members) = parent.unwrap_or_default();
    context.missing(&format!("{what} in the group {parent:?}"), &members)
}

/// The group or the dataset at this path.
pub(super) fn object(file: &File, name: &str, context: &Context) -> Result<Location> {
    let group = file.group(name).map(|group| Location::clone(&group));
    let either = group.or_else(|_| file.dataset(name).map(|dataset| Location::clone(&dataset)));
    either.map_err(|_| missing(file, name, "group or dataset", context))
}

pub(super) struct Dataset<'a> {
    pub inner: hdf5_metno::Dataset,
    pub stored: Description,
    name: &'a str,
    context: &'a Context,
}

impl<'a> Dataset<'a> {
    pub fn open(file: &File, name: &'a str, context: &'a Context) -> Result<Self> {
        let inner = file.dataset(name).map_err(|error| match file.loc_type_by_name(name) {
            Ok(LocationType::Group) => context.invalid("it is a group; name a dataset in it"),
            Ok(LocationType::NamedDatatype) => context.invalid("it is a type; name a dataset"),
            _ if file.link_exists(name) => {
                let (major, minor, _) = hdf5_metno::library_version();
                let causes =
                    format!("a link that leads nowhere, in a format too new for HDF5 {major}.{minor}, or damaged");
                let remedy = "bring its target, or save it again without h5py's `libver=\"latest\"`";
                context.invalid(format_args!("it is {causes} ({error}); {remedy}"))
            }
            _ => missing(file, name, "dataset", context),
        })?;
        let space = inner.space().map_err(|error| context.damaged(error))?;
        if space.is_null() {
            return Err(context.invalid("it has no shape, as `h5py.Empty` has none; save an array with an extent of 0"));
        }
        let scalar = number::scalar_of(&inner, context)?;
        let stored = Description { scalar, shape: space.shape(), components: Vec::new() };
        // A dataset in one piece has either no storage yet, or all of it.
        if inner.layout() == Layout::Compact || (inner.offset().is_some() && inner.storage_size() > 0) {
            let file_size = inner.file().map_err(|error| context.damaged(error))?.size();
            stored.check_claim(inner.storage_size().min(file_size), context)?;
        }
        Ok(Dataset { inner, stored, name, context })
    }

    fn is_filtered(&self) -> bool {
        self.inner.dcpl().is_ok_and(|properties| properties.has_filters())
    }

    /// Refuses to allocate `wanted` if that is far more than the file can hold. HDF5 lets a file of a few hundred bytes
    /// declare a dataset of any size, so there is no telling a damaged header from one whose data was never written.
    pub fn check_allocation(&self, wanted: &Description) -> Result<()> {
        if wanted.bytes() <= UNSTORED_BYTES {
            return Ok(());
        }
        let file_size = self.inner.file().map_err(|error| self.context.damaged(error))?.size();
        let stored = self.inner.storage_size().min(file_size);
        let ratio = if self.is_filtered() { DEFLATE_RATIO } else { 1 };
        let limit = stored.saturating_mul(ratio).saturating_add(UNSTORED_BYTES);
        if wanted.bytes() <= limit {
            return Ok(());
        }
        Err(self.context.invalid(format_args!(
            "its header claims the shape {:?} of {}, but the file stores only {stored} bytes of it, for which at most \
            {limit} are allocated; if the shape is right, read a part, or make the array yourself and use `read_into`",
            self.stored.shape, self.stored.scalar
        )))
    }

    /// Checks that `array` lies within the dataset if it begins at `start`. Its axes are the last of the dataset's.
    pub fn check_part(&self, start: &[usize], array: &Description) -> Result<()> {
        self.stored.check_scalar(array.scalar, self.context)?;
        let whole = &self.stored.shape;
        let shape = array.full_shape();
        let problem = match whole.strip_suffix(&array.components[..]) {
            None => format!("it does not end with the {:?} of one element; use other elements", array.components),
            Some(outer) if start.len() != outer.len() || array.shape.len() > outer.len() => {
                format!("give a start with {} indices, and a part of at most that rank", outer.len())
            }
            Some(outer) => {
                let extents = array.shape.iter().rev().chain(std::iter::repeat(&1));
                let mut axes = outer.iter().zip(start).rev().zip(extents);
                if axes.all(|((&limit, &start), &extent)| start <= limit && extent <= limit - start) {
                    return Ok(());
                }
                "keep it within that".into()
            }
        };
        Err(self.context.invalid(format_args!(
            "a part of the shape {shape:?} at {start:?} does not fit the dataset's shape {whole:?}; {problem}"
        )))
    }

    /// Reads a part that has been checked.
    pub fn read(&self, start: &[usize], sink: &mut dyn Sink, options: &Options) -> Result<()> {
        let array = sink.describe();
        self.walk(start, &array, options).run(self.name, options, &mut |piece, bytes| {
            let ranges = ranges_of(piece, start, &array);
            number::read(&self.inner, array.scalar, region(&ranges), bytes).map_err(|error| {
                self.context.invalid(format_args!("the data is damaged, or needs a filter that HDF5 lacks ({error})"))
            })?;
            sink.write_piece(piece, bytes)
        })
    }

    /// Writes a part that has been checked.
    pub fn write(&self, start: &[usize], source: &dyn Source, options: &Options) -> Result<()> {
        let array = source.describe();
        self.walk(start, &array, options).run(self.name, options, &mut |piece, bytes| {
            source.read_piece(piece, bytes)?;
            let ranges = ranges_of(piece, start, &array);
            number::write(&self.inner, array.scalar, region(&ranges), bytes).map_err(|error| self.context.failed(error))
        })?;
        // Closing the dataset would write the rest too, but could not report a failure.
        self.inner.flush().map_err(|error| self.context.failed(error))
    }

    /// Follows the chunks, because the library unpacks a compressed one again for each piece that touches it.
    fn walk(&self, start: &[usize], array: &Description, options: &Options) -> Walk {
        let mut walk = Walk::row_major(array);
        let Some(chunk) = self.inner.chunk() else { return walk };
        let axes = start.len() - array.shape.len()..start.len();
        let grain = &chunk[axes.clone()];
        if self.is_filtered() || grain.iter().product::<usize>() * array.element_size() <= options.buffer {
            walk.phase = start[axes].iter().zip(grain).map(|(start, extent)| start % extent).collect();
            walk.grain = grain.to_vec();
        }
        walk
    }
}

/// The indices in the dataset of a piece of the array at `start`.
fn ranges_of(piece: &Piece, start: &[usize], array: &Description) -> Vec<Range<usize>> {
    let (fixed, moving) = start.split_at(start.len() - piece.ranges.len());
    let fixed = fixed.iter().map(|&index| index..index + 1);
    let moving = piece.ranges.iter().zip(moving).map(|(range, start)| start + range.start..start + range.end);
    fixed.chain(moving).chain(array.components.iter().map(|&extent| 0..extent)).collect()
}

/// A dataset of rank 0 has no boxes.
fn region(ranges: &[Range<usize>]) -> Region<'_> {
    (!ranges.is_empty()).then_some(ranges)
}
