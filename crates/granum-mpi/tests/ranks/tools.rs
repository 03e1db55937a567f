//! Kokkos tools that call MPI.

use crate::support::*;
use granum::prelude::*;
use granum_mpi::{Comm, mpi};
use std::error::Error;

fn reduce(comm: &Comm) -> Result<(), Box<dyn Error>> {
    assert_eq!(comm.queue().parallel_reduce("sum", 0..4, Sum, kernel!(|i| i))?, 6);
    Ok(())
}

#[test]
fn a_kokkos_tool_ends_while_mpi_still_runs() {
    match role().as_deref() {
        Some("run") => {
            let _open = granum::region("outlasts MPI");
            return granum_mpi::run(|comm| reduce(comm).and_then(|()| reduce(comm)));
        }
        Some(_) => {
            let universe = mpi::initialize().unwrap();
            return (0..2).for_each(|_| granum_mpi::run_on(&universe.world(), None, reduce));
        }
        None => {}
    }
    let folder = tempfile::tempdir().unwrap();
    let tool = build_library(&folder, include_str!("tool.c"));
    for role in ["run", "run_on"] {
        let job = Job::new(2).env("GRANUM_DEVICE", "serial").env("KOKKOS_TOOLS_LIBS", &tool);
        assert_eq!(job.role(role).rerun().success().matches("the tool saw 4 reductions").count(), 2);
    }
}
