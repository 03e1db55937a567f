//! Granum on many processes: messages and collectives on views, and arrays, meshes and particles that are distributed
//! over the ranks of MPI.
//!
//! ```
//! use granum::prelude::*;
//! use granum_mpi::{Blocks, DistributedArray};
//!
//! granum_mpi::run(|comm| {
//!     let (q, ring) = (comm.queue(), Blocks::new([100]).ghosts([1]).periodic([true]));
//!     let mut u = DistributedArray::<f64, 1>::zeros(comm, "u", ring)?;
//!     let (owned, local) = (u.owned(), u.local_mut());
//!     q.parallel_for("start", owned.clone(), kernel!(|[i]| local[i] = i as f64))?;
//!
//!     u.exchange()?;
//!     let u = u.local();
//!     let jump = comm.parallel_reduce("jump", owned, Max, kernel!(|[i]| (u[i + 1] - u[i]).abs()))?;
//!     assert_eq!(jump, 99.0);
//!     Ok(())
//! });
//! ```
//!
//! [`run`] gives each rank a [`Comm`] and a queue, and ends the whole job if one rank fails. `docs/mpi.md` in the
//! repository is the manual.

#![warn(missing_docs)]

mod agreement;
mod collective;
mod comm;
mod distributed;
mod error;
mod gpu_support;
mod job;
mod links;
mod mesh;
mod particles;
mod placement;
mod point;
mod progress;
mod reduce;
mod signature;
mod staging;
mod taped;
mod wire;

pub use comm::Comm;
#[cfg(feature = "io")]
pub use distributed::Distributed;
pub use distributed::{Blocks, DistributedArray};
pub use job::{run, run_on};
pub use mesh::IndexHalo;
pub use particles::{DistributedSoa, Particle, Space};
pub use point::{PendingReceive, PendingSend};

/// The formats that [`Comm::save`] and [`Comm::load`] work with.
#[cfg(feature = "io")]
pub use granum_io;
/// Its `stepwise_cg` takes distributed arrays.
#[cfg(feature = "numerics")]
pub use granum_numerics;
/// The version of the `mpi` crate whose communicators [`run_on`] takes.
pub use mpi;

/// The programs in the manual are tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/mpi.md")]
struct Manual;
