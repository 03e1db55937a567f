//! Granum among other software: its settings, launchers, OpenMP runtimes and `fork`.
//!
//! Each test starts itself again as a child, so that it has a process and an environment of its own.
#![cfg(target_os = "linux")]

#[allow(dead_code, reason = "the suite uses the rest")]
#[path = "../suite/support/child.rs"]
mod child;
#[allow(dead_code, reason = "the suite uses the rest")]
#[path = "../suite/support/devices.rs"]
mod devices;

mod fork;
mod llvm;
mod settings;
mod threads;

use child::Child;

/// The calling test on `device`, without what a launcher or a user has set for this process.
fn rerun(device: &str) -> Child {
    let child = Child::new(std::thread::current().name().unwrap(), &devices::open("serial").unwrap());
    let is_inherited = |name: &String| ["OMP", "KOKKOS", "LOCAL", "SLURM"].iter().any(|part| name.contains(part));
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(is_inherited);
    names.fold(child, |child, name| child.without(&name)).env("GRANUM_DEVICE", device)
}

/// The cores on which each worker of the `cpu` device may run, as Linux lists them.
fn workers() -> Vec<String> {
    let threads = std::fs::read_dir("/proc/self/task").unwrap();
    let statuses = threads.filter_map(|thread| std::fs::read_to_string(thread.unwrap().path().join("status")).ok());
    let is_worker = |status: &String| {
        field(status, "Name:").strip_prefix("granum ").is_some_and(|number| number.parse::<usize>().is_ok())
    };
    statuses.filter(is_worker).map(|status| field(&status, "Cpus_allowed_list:")).collect()
}

fn field(status: &str, name: &str) -> String {
    status.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim().into()
}
