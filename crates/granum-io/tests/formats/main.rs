//! Each format is checked against its own library in Python, if `GRANUM_TEST_PYTHON` names an interpreter.

mod every_format;
mod hdf5_files;
mod npz_files;
mod support;
mod vtk_files;
