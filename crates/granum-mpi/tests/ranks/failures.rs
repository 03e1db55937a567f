//! A failure on one rank ends the job.

use crate::support::*;
use granum::prelude::*;
use granum_mpi::{Blocks, Comm, DistributedArray, mpi};
use std::error::Error;

/// Rank 1 fails as `how` says, while the others wait for it.
fn fail(comm: &Comm, how: &str) -> Result<(), Box<dyn Error>> {
    let (q, is_culprit) = (comm.queue(), comm.rank() == 1);
    let mut u = DistributedArray::<u32, 1>::zeros(comm, "u", Blocks::new([30]).ghosts([1]).periodic([true]))?;
    let mut x = Array::<u32, 1>::zeros(q, "x", [9000])?;
    match how {
        "fault in a stencil" => loop {
            let reach = if is_culprit { 2 } else { 1 };
            u.exchange_overlapping(|u, cells| {
                q.parallel_for("reach", cells, kernel!(|[i]: [isize; 1]| x[i as usize] = u[i + reach]))
            })?;
        },
        "fault with messages open" if is_culprit => {
            let mut y = Array::<u32, 1>::zeros(q, "y", [1])?;
            let _open = (comm.start_send(0, 5, &x)?, comm.start_receive(0, 5, &mut y)?);
            overrun(q, &mut x).and_then(|()| comm.send(0, 0, &x))?;
        }
        "last fault" if is_culprit => overrun(q, &mut x)?,
        "panic" if is_culprit => u.exchange_overlapping(|_, _| panic!("out of ideas"))?,
        "panic" => u.exchange().and_then(|()| u.exchange())?,
        "early end" if is_culprit => {}
        "early end" => comm.barrier()?,
        "lost message" => drop(is_culprit.then(|| comm.start_send(0, 0, &x))),
        "unwanted message" if is_culprit => comm.send(0, 0, &x)?,
        "unwanted message" => {}
        "crossed tags" if is_culprit => drop(comm.start_send(0, 1, &x)?),
        "crossed tags" => drop((comm.rank() == 0).then(|| comm.start_receive(1, 2, &mut x))),
        _ => comm.receive(1, 0, &mut x)?,
    }
    Ok(())
}

#[test]
fn a_fault_on_one_rank_ends_the_job_with_its_message() {
    if let Some(how) = role() {
        return granum_mpi::run(|comm| fail(comm, &how));
    }
    for (device, ranks) in device_names().iter().zip([3, 2, 6].into_iter().cycle()) {
        let job = |how| Job::new(ranks).env("GRANUM_DEVICE", device).role(how).rerun();
        let culprit = format!("rank 1 of {ranks} ends the job: kernel");
        job("fault in a stencil").assert_aborted(&[
            &culprit,
            "\"reach\" failed at",
            "failures.rs",
            "out of bounds for \"u\"",
        ]);
        job("fault with messages open").assert_aborted(&[&culprit, "\"overrun\"", "index 9000"]);
        job("last fault").assert_aborted(&[&culprit, "\"overrun\""]);
    }
}

#[test]
fn so_do_other_failures_when_the_user_has_started_mpi() {
    if let Some(how) = role() {
        let universe = mpi::initialize().unwrap();
        return granum_mpi::run_on(&universe.world(), None, |comm| fail(comm, &how));
    }
    let job = || Job::new(3).env("GRANUM_DEVICE", "serial");
    job().role("last fault").rerun().assert_aborted(&["rank 1 of 3 ends the job", "\"overrun\""]);
    job().role("panic").rerun().assert_aborted(&["out of ideas", "rank 1 of 3 ends the job"]);
    job().role("early end").rerun().assert_aborted(&["rank 0 is at `barrier`, but rank 1 is at the end of `run`"]);
    for how in ["lost message", "unwanted message"] {
        job().role(how).rerun().assert_aborted(&["the sends outnumber the receives by 1"]);
    }
    job().role("crossed tags").rerun().assert_aborted(&["differ in their ranks or tags"]);
    job().env("GRANUM_DEVICE", "abacus").rerun().assert_aborted(&["GRANUM_DEVICE", "`abacus`"]);
    let pointers = |setting| job().env("GRANUM_DEVICE", "check").env("GRANUM_MPI_DEVICE_POINTERS", setting).rerun();
    pointers("1").assert_aborted(&["does not say that it takes the pointers of check"]);
    pointers("maybe").assert_aborted(&["\"maybe\"; use `1`, `true` or `on`"]);
}
