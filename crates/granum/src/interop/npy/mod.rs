//! NumPy's `.npy` files.

mod header;

pub use header::NpyHeader;

use super::replacement::Replacement;
use crate::array::layout::{checked_len, dense_strides};
use crate::array::raw::Raw;
use crate::array::{Array, View};
use crate::error::{Error, ErrorKind, Result};
use crate::language::Element;
use crate::order::Order;
use crate::queue::Queue;
use npyz::{AutoSerialize, Deserialize, NpyFile, WriteOptions, WriterBuilder};
use std::io::{self, BufReader, BufWriter};
use std::path::Path;
use std::{any::type_name, fs::File};

/// An element that a `.npy` file can hold: a number, `bool`, and with their features `f16` or a complex float.
pub trait NpyElement: Element + Stored {}

impl<T: Element + Stored> NpyElement for T {}

pub trait Stored {
    /// The type in the file, which has the same bits.
    type As: Deserialize + AutoSerialize + Element;
}

macro_rules! stored {
    ($($ty:ty $(as $other:ty)?),*) => { $(impl Stored for $ty { type As = stored!(@first $($other,)? $ty); })* };
    (@first $first:ty $(, $second:ty)?) => { $first };
}
stored!(bool, u8, u16, u32, u64, usize as u64, i8, i16, i32, i64, isize as i64, f32, f64);
#[cfg(feature = "half-2")]
stored!(half::f16);
#[cfg(feature = "num-complex-0_4")]
stored!(num_complex::Complex<f32>, num_complex::Complex<f64>);

impl<T: NpyElement, const N: usize> Array<T, N> {
    /// Reads a `.npy` file of either order and either byte order, into the device's layout. This needs the feature
    /// `npy`.
    ///
    /// # Errors
    /// [`Io`](ErrorKind::Io) if the file cannot be read, and [`InvalidInput`](ErrorKind::InvalidInput) if it is
    /// malformed or cut short, or has another type or rank. Nothing is converted.
    pub fn read_npy(q: &Queue, label: &str, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let invalid = |problem: String| Error::invalid(format!("cannot read {path:?}: {problem}"));
        let failed = |error: io::Error, cut: String| match error.kind() {
            io::ErrorKind::UnexpectedEof => invalid(format!("it ends {cut}; copy or save it again")),
            io::ErrorKind::InvalidData => {
                invalid(format!("it is not a valid .npy file ({error}); write one with `numpy.save`"))
            }
            io::ErrorKind::InvalidInput => invalid(error.to_string()),
            _ => Error::new(ErrorKind::Io, format!("cannot read {path:?}: {error}")),
        };
        let open = || {
            let mut reader = BufReader::new(File::open(path)?);
            Ok(NpyFile::with_header(header::read(&mut reader)?, reader))
        };
        let file = open().map_err(|error| failed(error, "within its header".into()))?;

        let found = file.shape();
        let order = if file.order() == npyz::Order::C { Order::Right } else { Order::Left };
        let shape = <[u64; N]>::try_from(found).map(|shape| shape.map(|extent| extent as usize)).map_err(|_| {
            let rank = found.len();
            invalid(format!("its shape is {found:?}, but {label:?} has rank {N}; read it as an array of rank {rank}"))
        })?;
        let len = checked_len(&shape).ok_or_else(|| invalid(format!("its shape {shape:?} has over 2^64 elements")))?;
        let values = file.try_data::<T::As>().map_err(|file| {
            let found = file.dtype().descr();
            let wanted = T::As::default_dtype().descr();
            let remedy = "read it as the type that it has, or convert it with NumPy's `astype`";
            invalid(format!("it holds {found}, but {label:?} holds {}, which is {wanted}; {remedy}", type_name::<T>()))
        })?;
        // The header may promise more than the file has, so the vector grows with what is read.
        let mut data = Vec::new();
        for value in values {
            data.push(value.map_err(|error| failed(error, format!("after {} of its {len} elements", data.len())))?);
        }
        assert_eq!(data.len(), len, "npyz reads what the shape says");
        let source = Raw::outside(data.as_ptr().cast(), shape, dense_strides(shape, order));
        // SAFETY: the data has a value for each index, with the bits of a `T`, and the array is new.
        Self::copied(q, label, shape, |array| unsafe { array.raw.copy_from(q, &source) })
    }
}

impl<T: NpyElement, const N: usize> View<T, N> {
    /// Writes a `.npy` file in row-major order, in place of any at `path`. This needs the feature `npy`.
    ///
    /// # Errors
    /// If work on the array failed, or [`Io`](ErrorKind::Io) if the file cannot be written. An old file is then intact.
    pub fn write_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let data = self.to_vec()?;
        let shape = self.shape().map(|extent| extent as u64);
        // SAFETY: the two types have the same bits.
        let data = unsafe { std::slice::from_raw_parts(data.as_ptr().cast::<T::As>(), data.len()) };
        let write = |file: &File| {
            let mut writer =
                WriteOptions::new().default_dtype().shape(&shape).writer(BufWriter::new(file)).begin_nd()?;
            writer.extend(data.iter().copied()).and_then(|()| writer.finish())
        };
        replace(path, write).map_err(|error| Error::new(ErrorKind::Io, format!("cannot write {path:?}: {error}")))
    }
}

/// A pipe or a device is written as it is.
fn replace(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
    if path.metadata().is_ok_and(|old| !old.is_file()) {
        return write(&File::options().write(true).open(path)?);
    }
    let new = Replacement::of(path)?;
    write(new.file()).and_then(|()| new.commit())
}
