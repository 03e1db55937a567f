//! The type and the shape of an array, and whether two arrays agree in them.

use crate::element::{FileElement, Scalar};
use crate::error::Context;
use granum::Result;

/// The most bytes that one byte of deflate's output stands for: a match of 258 bytes takes at least two bits.
pub(crate) const DEFLATE_RATIO: u64 = 1032;

/// The type and the shape of an array, in memory or in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    /// The type of each number.
    pub scalar: Scalar,
    /// The extent of each axis.
    pub shape: Vec<usize>,
    /// The axes within one element: `[3]` for `[f64; 3]`, and none for a number.
    pub components: Vec<usize>,
}

impl Description {
    /// That of an array with elements `T`.
    pub fn of<T: FileElement>(shape: &[usize]) -> Description {
        Description { scalar: T::SCALAR, shape: shape.to_vec(), components: T::components() }
    }

    /// The bytes of one element.
    pub fn element_size(&self) -> usize {
        self.scalar.size() * self.components.iter().product::<usize>()
    }

    /// The shape in a file, which has no arrays as elements.
    pub(crate) fn full_shape(&self) -> Vec<usize> {
        [&self.shape[..], &self.components].concat()
    }

    /// The bytes of all elements. A header may claim any shape, so this saturates.
    pub(crate) fn bytes(&self) -> u64 {
        let extents = self.shape.iter().chain(&self.components);
        extents.fold(self.scalar.size() as u64, |bytes, &extent| bytes.saturating_mul(extent as u64))
    }

    /// Checks that what a file holds has the numbers that an array wants.
    pub(crate) fn check_scalar(&self, wanted: Scalar, context: &Context) -> Result<()> {
        let found = self.scalar;
        if found == wanted {
            return Ok(());
        }
        Err(context.invalid(format_args!("the file has {found}, not {wanted}; nothing is converted, so use {found}")))
    }

    /// Checks that what a file holds fills the array `wanted`.
    pub(crate) fn check_fills(&self, wanted: &Description, context: &Context) -> Result<()> {
        self.check_scalar(wanted.scalar, context)?;
        let found = self.full_shape();
        let wanted = wanted.full_shape();
        if found == wanted {
            return Ok(());
        }
        Err(context.invalid(format_args!("its shape is {found:?}, not {wanted:?}; read it into an array of its shape")))
    }

    /// The shape of an array of `T` that what a file holds would fill.
    pub(crate) fn shape_as<T: FileElement, const N: usize>(&self, context: &Context) -> Result<[usize; N]> {
        self.check_scalar(T::SCALAR, context)?;
        let found = self.full_shape();
        let components = T::components();
        let Some(shape) = found.strip_suffix(&components[..]) else {
            let problem = format!("its shape is {found:?}, which does not end with the {components:?} of one element");
            return Err(context.invalid(format_args!("{problem}; read it with elements of {}", self.scalar)));
        };
        shape.try_into().map_err(|_| {
            let rank = shape.len();
            context.invalid(format_args!("its shape is {found:?}, but the array has rank {N}; use one of rank {rank}"))
        })
    }

    /// Refuses a header that claims more than the `most` bytes that the file can give.
    pub(crate) fn check_claim(&self, most: u64, context: &Context) -> Result<()> {
        let bytes = self.bytes();
        if bytes <= most {
            return Ok(());
        }
        let claim = format!("its header claims the shape {:?} of {}", self.full_shape(), self.scalar);
        let bytes = if bytes == u64::MAX { "over 2^64".into() } else { bytes.to_string() };
        Err(context.cut_short(format_args!("{claim}, which is {bytes} bytes, but there is data for at most {most}")))
    }
}
