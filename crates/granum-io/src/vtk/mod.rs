//! VTK's XML files, for ParaView and VisIt. A [`DataSet`] writes an image, particles or a mesh, a [`Series`] lists
//! such files with their times, and a [`Reader`] reads their arrays.

// The crate `vtkio` holds every array of a file in a vector, both to read and to write, so it cannot keep to a buffer.
// These modules leave the XML to `quick-xml`, and stream the numbers between its tags.

mod cells;
mod data_set;
mod decode;
mod grid;
mod index;
mod output;
mod reader;
mod series;
mod xml;

pub use cells::{CellKind, Cells};
pub use data_set::DataSet;
pub use grid::Grid;
pub use reader::{Reader, Section};
pub use series::Series;
