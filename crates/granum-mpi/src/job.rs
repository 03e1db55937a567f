//! The start and the end of a job, and its abrupt end when one rank fails.

use crate::comm::Comm;
use crate::wire;
use granum::{__private::end_kokkos_tool, Queue};
use mpi::attribute::CommAttribute;
use mpi::environment::{is_finalized, is_initialized};
use mpi::topology::{AnyCommunicator, Communicator, SimpleCommunicator};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{error::Error, fmt::Display, io::Write, sync::Once};

/// Starts MPI, runs `work` on every rank of the job, and shuts MPI down. If MPI has already started, it is left
/// running.
///
/// If `work` returns an error or panics, or leaves a kernel's fault uncollected, the rank prints that and ends the
/// whole job with the status 1. So no rank is left waiting for one that has failed. The same happens if the rank's
/// [queue](Comm::queue) cannot be opened, if the ranks find different kinds of device, or if a message was sent and
/// never received.
///
/// # Panics
/// If MPI has been shut down, for it starts only once in a process. Otherwise as [`run_on`].
pub fn run<R>(work: impl FnOnce(&Comm) -> Result<R, Box<dyn Error>>) -> R {
    assert!(!is_finalized(), "MPI has been shut down, and starts only once; do all the work within one `run`");
    let _universe = mpi::initialize_with_threading(mpi::Threading::Funneled);
    run_on(&SimpleCommunicator::world(), None, work)
}

/// As [`run`], on the ranks of a communicator of your own, all of which must call this. Your messages on it stay apart
/// from Granum's. Calls may nest, and `work` must not shut MPI down.
///
/// With `None` for the queue, the devices of each node are dealt out among the communicator's ranks there. If it has
/// only some of the node's ranks, give the queue of an outer [`Comm`] instead.
///
/// # Panics
/// If MPI is not running, if it does not allow calls from this thread, or if this is an intercommunicator.
pub fn run_on<R>(
    communicator: &(impl Communicator + ?Sized),
    queue: Option<&Queue>,
    work: impl FnOnce(&Comm) -> Result<R, Box<dyn Error>>,
) -> R {
    assert!(is_initialized() && !is_finalized(), "MPI is not running; call `mpi::initialize` first, or use `run`");
    assert!(wire::may_call_here(), "only the thread that started MPI may call it; start it with `Threading::Multiple`");
    assert!(!communicator.test_inter(), "an intercommunicator has two groups of ranks; `merge` them first");
    end_kokkos_tool_with_mpi();
    let comm = or_abort(Comm::new(communicator, queue));
    // The panic's own message has been printed by now.
    let outcome = catch_unwind(AssertUnwindSafe(|| work(&comm))).unwrap_or_else(|_| abort("it panicked"));
    let result = or_abort(outcome);
    or_abort(comm.finish());
    result
}

/// Tools such as space-time-stack call MPI as they write their reports, so the end of the process is too late for that.
/// `MPI_Finalize` first drops the attributes of `MPI_COMM_SELF`, while MPI still works, whoever calls it.
fn end_kokkos_tool_with_mpi() {
    #[derive(Clone)]
    struct Ending;

    impl CommAttribute for Ending {}

    impl Drop for Ending {
        fn drop(&mut self) {
            end_kokkos_tool();
        }
    }

    // A second attribute would replace the first, and so drop it.
    static ATTACHED: Once = Once::new();
    ATTACHED.call_once(|| SimpleCommunicator::self_comm().set_attr(Ending));
}

/// For a failure that the other ranks cannot be told of.
pub fn or_abort<T>(result: Result<T, impl Display>) -> T {
    result.unwrap_or_else(|error| abort(error))
}

fn abort(reason: impl Display) -> ! {
    let world = SimpleCommunicator::world();
    // One write keeps the line whole among those of other ranks.
    let line = format!("granum-mpi: rank {} of {} ends the job: {reason}\n", world.rank(), world.size());
    std::io::stdout().flush().ok();
    std::io::stderr().write_all(line.as_bytes()).ok();
    world.abort(1)
}
