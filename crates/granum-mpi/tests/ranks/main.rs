//! Each test starts itself again under Open MPI's `mpirun`.

mod collectives;
mod distributed;
mod examples;
mod failures;
#[cfg(all(feature = "hdf5", feature = "npz", feature = "vtk"))]
mod files;
mod gpus;
mod gradients;
mod meshes;
mod messages;
mod particles;
mod placement;
#[cfg(feature = "numerics")]
mod solvers;
mod support;
mod tools;
