//! Nodes with several GPUs, or with a broken one. CUDA is the stand-in of Granum's own tests, whose kernels do nothing.

use crate::placement::{devices, has_reported};
use crate::support::*;
use granum::prelude::*;
use granum_mpi::{Blocks, DistributedArray};
use std::{env, fs, process::Command};
use tempfile::TempDir;

/// A folder with the driver and the compiler, or `None` on a machine that cannot build them.
fn stand_in() -> Option<TempDir> {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../granum/tests/drivers/stand_in/lib.rs");
    let folder = TempDir::new().unwrap();
    let driver = folder.path().join("libcuda.so.1");
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--edition=2024", "--crate-type=cdylib", "--cfg=release=\"new\"", source, "-o"]).arg(&driver);
    let Some(status) = fs::metadata(source).and_then(|_| rustc.status()).ok() else {
        eprintln!("skipped: the stand-in needs `rustc` and {source}");
        return None;
    };
    assert!(status.success());
    fs::copy(driver, folder.path().join("libnvrtc.so.13")).unwrap();
    Some(folder)
}

/// A job on a node with these cards, in which Granum chooses the devices.
fn job(ranks: usize, folder: &TempDir, cards: &str) -> Job {
    let folder = folder.path().to_str().unwrap();
    let libraries = format!("{folder}:{}", env::var("LD_LIBRARY_PATH").unwrap_or_default());
    let job = Job::new(ranks).env("LD_LIBRARY_PATH", &libraries).env("STAND_IN_CUDA", cards);
    job.env("GRANUM_DEVICE", "auto").env("GRANUM_CACHE", folder).env("OCL_ICD_VENDORS", folder)
}

#[test]
fn integrated_gpus_are_dealt_only_if_there_are_no_others() {
    if has_reported() {
        return;
    }
    let Some(folder) = stand_in() else { return };
    assert_eq!(devices(job(3, &folder, "card,integrated,card")), ["cuda:0", "cuda:2", "cuda:0"]);
    assert_eq!(devices(job(2, &folder, "integrated,integrated")), ["cuda:0", "cuda:1"]);
}

#[test]
fn ranks_on_different_kinds_of_device_end_the_job_unless_that_was_asked_for() {
    if let Some((variable, value)) = role().as_ref().and_then(|role| role.split_once('='))
        && env::var("OMPI_COMM_WORLD_RANK").unwrap() == "1"
    {
        // SAFETY: this test runs alone in its process, and MPI has not yet started its threads.
        unsafe { env::set_var(variable, value) };
    }
    if has_reported() {
        return;
    }
    let Some(folder) = stand_in() else { return };
    let with_rank_1 = |setting| job(3, &folder, "card").role(setting);
    with_rank_1("STAND_IN_FAIL=cuInit=803").rerun().assert_aborted(&[
        "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
        "different kinds of device: `cuda` on rank 0, but `cpu` on rank 1",
        "set GRANUM_DEVICE",
    ]);
    assert_eq!(devices(with_rank_1("GRANUM_DEVICE=cpu:1")), ["cuda:0", "cpu:1", "cuda:0"]);
}

#[test]
fn one_rank_compiles_a_kernel_for_all() {
    if role().is_some() {
        return granum_mpi::run(|comm| Ok(Array::from_fn(comm.queue(), "ramp", [9], kernel!(|[i]| i)).map(drop)?));
    }
    let Some(folder) = stand_in() else { return };
    for compilations in [1, 0] {
        let output = job(6, &folder, "card").rerun().success();
        assert_eq!(["compiler runs", "a kernel runs"].map(|call| output.matches(call).count()), [compilations, 6]);
    }
}

#[test]
fn an_mpi_like_crays_gets_only_memory_that_it_can_share() {
    if role().is_some() {
        return granum_mpi::run(|comm| {
            let mut x = Array::<f64, 1>::zeros(comm.queue(), "x", [500])?;
            if comm.rank() == 0 {
                comm.send(1, 0, &x)?
            } else {
                comm.receive(0, 0, &mut x)?
            }
            let blocks = Blocks::new([2000]).ghosts([200]);
            Ok(DistributedArray::<f64, 1>::zeros(comm, "u", blocks)?.exchange()?)
        });
    }
    let Some(folder) = stand_in() else { return };
    let cray = build_library(&folder, include_str!("cray.c"));
    let job = job(2, &folder, "card").env("LD_PRELOAD", &cray).env("GRANUM_MPI_DEVICE_POINTERS", "On");
    let output = job.rerun().success();
    let addresses = |start| output.lines().filter_map(|line| Some(line.split_once(start)?.1)).collect::<Vec<_>>();
    let given = addresses("MPI gets ");
    let shareable = addresses("cuMemAlloc gives ");
    assert_eq!(given.len(), 6, "{output}");
    assert!(given.iter().all(|address| shareable.contains(address)), "{output}");
}
