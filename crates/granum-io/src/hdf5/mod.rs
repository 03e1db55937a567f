//! HDF5 files, as h5py reads and writes them. [`create`] and [`update`] write one, and a [`Reader`] reads one.
//!
//! A *dataset* is an array in the file, and a *group* is a folder of datasets and groups. Both are named by paths such
//! as `step/7/u`, and the root group is `/`. Both can have *attributes*: small values with names.

mod attribute;
mod dataset;
mod lock;
mod number;
mod reader;
mod writer;

pub use attribute::AttributeValue;
pub use reader::Reader;
pub use writer::{Writer, create, update};
