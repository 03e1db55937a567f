//! The number of threads that `cpu` has, and the cores on which they run.

use crate::child::child_argument;
use crate::{field, rerun, workers};
use granum::Queue;
use std::{fs, thread};

/// In a child, prints the number of threads or the error, and returns `true`.
fn has_reported() -> bool {
    let report = |_| match Queue::auto() {
        Ok(q) => {
            let threads = workers().len() + 1;
            assert!(q.device().description().starts_with(&format!("{threads} thread")));
            println!("> {threads}");
        }
        Err(error) => println!("> {error:?}"),
    };
    child_argument().map(report).is_some()
}

fn threads(device: &str, variables: &[(&str, &str)]) -> String {
    let child = variables.iter().fold(rerun(device), |child, (name, value)| child.env(name, value));
    child.run().lines("> ").concat()[2..].into()
}

fn cores() -> usize {
    thread::available_parallelism().unwrap().get()
}

#[test]
fn the_variables_of_openmp_and_kokkos_count() {
    if has_reported() {
        return;
    }
    let [openmp, kokkos] = ["OMP_NUM_THREADS", "KOKKOS_NUM_THREADS"];
    assert_eq!(threads("cpu", &[(openmp, "1")]), "1");
    assert_eq!(threads("cpu", &[(openmp, " 5,2\r")]), "5");
    assert_eq!(threads("cpu", &[(openmp, "5"), (kokkos, "3")]), "3");
    assert_eq!(threads("cpu", &[(openmp, "0"), (kokkos, "")]), cores().to_string());
    assert_eq!(threads("cpu:3", &[(openmp, "many")]), "3");
    for value in ["many", "-2", "5000"] {
        let error = format!("InvalidInput: {openmp} is {value:?}; use a number from 1 to 4096, or unset it");
        assert_eq!(threads("cpu", &[(openmp, value)]), error);
    }
}

#[test]
fn the_ranks_of_a_launcher_divide_the_node() {
    if has_reported() {
        return;
    }
    let slurm = |tasks| vec![("SLURM_LOCALID", "0"), ("SLURM_NODEID", "2"), ("SLURM_STEP_TASKS_PER_NODE", tasks)];
    let open_mpi = |size| vec![("OMPI_COMM_WORLD_LOCAL_RANK", "0"), ("OMPI_COMM_WORLD_LOCAL_SIZE", size)];
    for crowded in [
        open_mpi("4000"),
        vec![("MPI_LOCALRANKID", "7"), ("MPI_LOCALNRANKS", "4000")],
        vec![("PALS_LOCAL_RANKID", "7"), ("PALS_LOCAL_SIZE", "4000")],
        slurm("1(x2),4000"),
        [slurm("1(x3)"), open_mpi("4000")].concat(),
    ] {
        assert_eq!(threads("cpu", &crowded), "1", "{crowded:?}");
    }
    // The script of a batch job is one process, whatever the job has been granted.
    let script = vec![("SLURM_LOCALID", "0"), ("SLURM_NODEID", "0"), ("SLURM_TASKS_PER_NODE", "4000")];
    for alone in [open_mpi("1"), slurm("4000(x2),1"), script, vec![("LOCAL_RANK", "-1")]] {
        assert_eq!(threads("cpu", &alone), cores().to_string(), "{alone:?}");
    }
    assert_eq!(threads("cpu", &[open_mpi("4000"), vec![("OMP_NUM_THREADS", "3")]].concat()), "3");
    assert!(threads("cpu", &open_mpi("all")).contains("OMPI_COMM_WORLD_LOCAL_SIZE is \"all\"; use a whole number"));
}

#[test]
fn an_openmp_runtime_that_binds_the_caller_takes_no_cores_away() {
    let own_cores = || field(&fs::read_to_string("/proc/thread-self/status").unwrap(), "Cpus_allowed_list:");
    // SAFETY: GCC's runtime may be loaded into any program. It is loaded privately, as Python would do it.
    let load = || unsafe { libloading::Library::new("libgomp.so.1") }.map(std::mem::forget);
    if child_argument().is_some() {
        let count = cores();
        let before = own_cores();
        load().unwrap();
        let bound = own_cores();
        assert_ne!(bound, before, "the runtime binds the thread that loads it");
        Queue::auto().unwrap();
        assert_eq!(workers(), vec![before; count - 1]);
        assert_eq!(own_cores(), bound);
    } else if cores() == 1 || load().is_err() {
        println!("skipped: this needs libgomp and two cores");
    } else {
        rerun("cpu").env("OMP_PROC_BIND", "true").run();
        rerun("cpu").env("OMP_PROC_BIND", "spread").env("OMP_PLACES", "threads").run();
    }
}
