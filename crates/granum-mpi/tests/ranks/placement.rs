//! The device of each rank.

use crate::support::*;
use granum::Device;

/// In a rank, prints the device and returns `true`.
pub fn has_reported() -> bool {
    let report = |comm: &granum_mpi::Comm| {
        println!("\nplaced {} on {}", comm.node_rank(), comm.queue().device());
        Ok(())
    };
    role().map(|_| granum_mpi::run(report)).is_some()
}

pub fn devices(job: Job) -> Vec<String> {
    let output = job.rerun().success();
    let mut places: Vec<_> =
        output.lines().filter_map(|line| line.strip_prefix("placed ")?.split_once(" on ")).collect();
    places.sort();
    assert!(places.iter().enumerate().all(|(rank, place)| place.0 == rank.to_string()), "{output}");
    places.into_iter().map(|(_, device)| device.into()).collect()
}

#[test]
fn threads_fit_the_cores_that_the_launcher_gave() {
    if has_reported() {
        return;
    }
    let cores = std::thread::available_parallelism().unwrap().get();
    for ranks in [1, 2, 3] {
        let share = format!("cpu:{}", (cores / ranks).max(1));
        assert_eq!(devices(Job::new(ranks).env("GRANUM_DEVICE", "cpu")), vec![share; ranks]);
    }
    let bound = || Job::new(1).env("OMPI_MCA_hwloc_base_binding_policy", "hwthread");
    assert_eq!(devices(bound().env("GRANUM_DEVICE", "cpu")), ["cpu:1"]);
    assert_eq!(devices(bound().env("GRANUM_DEVICE", "cpu:3")), ["cpu:3"]);
    let openmp = |device| Job::new(2).env("GRANUM_DEVICE", device).env("OMP_NUM_THREADS", "3");
    assert_eq!(devices(openmp(" CPU\r")), ["cpu:3"; 2]);
    assert_eq!(devices(openmp("cpu:1")), ["cpu:1"; 2]);
}

#[test]
fn cards_go_to_the_ranks_of_a_node_in_turn() {
    if has_reported() {
        return;
    }
    let names = device_names();
    let cards: Vec<_> = names.iter().filter(|name| ["cuda:0", "hip:0", "opencl:0"].contains(&name.as_str())).collect();
    if cards.is_empty() {
        eprintln!("skipped: no device under test is a card");
    }
    for card in cards {
        let (family, first) = (card.trim_end_matches(":0"), card.parse::<Device>().unwrap());
        // PoCL then shows two devices.
        let job = |name| Job::new(3).env("POCL_DEVICES", "pthread pthread").env("GRANUM_DEVICE", name);
        let gpus = (0..).map_while(|number| format!("{family}:{number}").parse().ok().filter(Device::is_gpu)).count();
        let count = if first.is_gpu() { gpus } else { 2 };
        assert_eq!(devices(job(family)), table(3, |rank| format!("{family}:{}", rank % count)));
        assert_eq!(devices(job(card)), [card.as_str(); 3]);
    }
}
