//! Each test starts itself again under Open MPI's `mpirun`.

mod collectives;
mod distributed;
mod examples;
mod failures;
mod gpus;
mod messages;
mod placement;
mod support;
mod tools;
