//! Which device `Queue::auto` takes, and what it says about the others.

use crate::machine::{Machine, assert_mentions, automatic_device, is_child_or_skipped};
use granum::prelude::*;

const FOUR: &str = "card,card,card,card";

/// The device of each of `ranks` processes that Open MPI starts on the machine.
fn dealt(mut machine: Machine, ranks: usize) -> String {
    let mut devices = Vec::new();
    for rank in 0..ranks {
        machine = machine.env("OMPI_COMM_WORLD_LOCAL_RANK", rank.to_string());
        devices.push(machine.run().result().to_owned());
    }
    devices.join(" ")
}

#[test]
fn a_driver_that_fails_to_start_is_named_once() {
    if is_child_or_skipped(|| automatic_device().and_then(|_| automatic_device())) {
        return;
    }
    for (family, function, status, reason) in [
        ("cuda", "cuInit", 803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH (803); its library and its kernel module differ"),
        ("cuda", "cuDeviceGetCount", 999, "error 999"),
        ("hip", "hipGetDeviceCount", 999, "hipErrorUnknown"),
        ("opencl", "clGetPlatformIDs", -6, "CL_OUT_OF_HOST_MEMORY"),
        ("opencl", "clGetDeviceIDs", -5, "CL_OUT_OF_RESOURCES"),
    ] {
        let mut machine = Machine::with_card(family).failing(function, status);
        let output = machine.run();
        assert_eq!(output.result(), "cpu");
        assert_mentions(&output.stderr, &[&format!("granum: {family}"), reason]);
        assert_eq!(output.stderr.matches("running on cpu").count(), 1, "{}", output.stderr);
        assert_mentions(machine.env("GRANUM_DEVICE", family).run().result(), &["Unavailable: GRANUM_DEVICE", reason]);
    }
    let output = Machine::with_card("cuda").cards("hip", "card").failing("cuInit", 803).run();
    assert_eq!(output.result(), "hip:0");
    assert_mentions(&output.stderr, &["803", "running on hip:0"]);
}

#[test]
fn a_machine_without_a_gpu_gets_the_cpu_in_silence() {
    if is_child_or_skipped(automatic_device) {
        return;
    }
    let output = Machine::new().cards("opencl", "cpu").env("SLURM_LOCALID", "3").env("KOKKOS_DEVICE_ID", "2").run();
    assert_eq!(output.result(), "cpu");
    // A user who may not open a real AMD card is told so.
    assert!(output.stderr.is_empty() || std::path::Path::new("/dev/kfd").exists(), "{}", output.stderr);
}

#[test]
fn a_card_that_cannot_be_used_is_named_if_it_is_missed() {
    if is_child_or_skipped(automatic_device) {
        return;
    }
    for (cards, rank, device, is_missed) in [
        ("pascal,card", "0", "cuda:1", true),
        ("card,pascal", "0", "cuda:0", false),
        ("card,pascal", "1", "cuda:0", true),
    ] {
        let output = Machine::new().cards("cuda", cards).env("SLURM_LOCALID", rank).run();
        assert_eq!(output.result(), device);
        assert_eq!(output.stderr.contains("it is sm_60"), is_missed, "{cards}: {}", output.stderr);
    }
}

#[test]
fn a_gpu_that_cannot_run_ordinary_programs_is_taken_only_by_name() {
    if is_child_or_skipped(automatic_device) {
        return;
    }
    for (card, lack) in [("no-f64", "`f64`"), ("no-fence", "the fence")] {
        let mut machine = Machine::new().cards("opencl", card);
        let output = machine.run();
        assert_eq!(output.result(), "cpu");
        assert_mentions(&output.stderr, &[&format!("opencl:0 lacks {lack}"), "GRANUM_DEVICE=opencl:0"]);
        assert_eq!(machine.env("GRANUM_DEVICE", "opencl").run().result(), "opencl:0");
        assert_eq!(dealt(Machine::new().cards("opencl", &format!("{card},card")), 2), "opencl:1 opencl:1");
    }
}

#[test]
fn each_launcher_gives_its_ranks_different_cards() {
    if is_child_or_skipped(automatic_device) {
        return;
    }
    for variable in [
        "OMPI_COMM_WORLD_LOCAL_RANK",
        "MV2_COMM_WORLD_LOCAL_RANK",
        "MPI_LOCALRANKID",
        "PMI_LOCAL_RANK",
        "PALS_LOCAL_RANKID",
        "FLUX_TASK_LOCAL_ID",
        "LOCAL_RANK",
        "SLURM_LOCALID",
    ] {
        // A launcher inside a batch job passes on the variable of the job's script.
        let mut machine = Machine::new().cards("cuda", FOUR).env("SLURM_LOCALID", "0").env(variable, "2");
        assert_eq!(machine.run().result(), "cuda:2", "{variable}");
    }
}

#[test]
fn ranks_take_the_best_cards_in_turn() {
    if is_child_or_skipped(automatic_device) {
        return;
    }
    for family in ["cuda", "hip", "opencl"] {
        let devices = |numbers: [usize; 3]| numbers.map(|number| format!("{family}:{number}")).join(" ");
        assert_eq!(dealt(Machine::new().cards(family, "integrated,card,card"), 3), devices([1, 2, 1]));
        assert_eq!(dealt(Machine::new().cards(family, "integrated,integrated"), 3), devices([0, 1, 0]));
    }
    let mixed = || Machine::new().cards("cuda", "card").cards("hip", "card,card");
    assert_eq!(dealt(mixed(), 2), "cuda:0 cuda:0");
    assert_eq!(dealt(mixed().env("GRANUM_DEVICE", " Hip\r"), 2), "hip:0 hip:1");
    assert_eq!(dealt(mixed().env("GRANUM_DEVICE", "HIP:1 "), 2), "hip:1 hip:1");
    assert_eq!(dealt(Machine::new().cards("hip", "integrated").cards("opencl", "card"), 1), "opencl:0");
}

#[test]
fn kokkos_device_id_overrides_the_rank() {
    if is_child_or_skipped(automatic_device) {
        return;
    }
    let machine = |id| Machine::new().cards("cuda", FOUR).env("KOKKOS_DEVICE_ID", id);
    assert_eq!(dealt(machine("3"), 2), "cuda:3 cuda:3");
    assert_eq!(dealt(machine("3").env("GRANUM_DEVICE", "cuda:1"), 1), "cuda:1");
    assert_mentions(&dealt(machine("4"), 1), &["Unavailable: KOKKOS_DEVICE_ID", "shows 4 devices"]);
    assert_mentions(&dealt(machine("first"), 1), &["InvalidInput: KOKKOS_DEVICE_ID", "first"]);
}

#[test]
fn a_name_that_is_not_understood_lists_the_choices() {
    if is_child_or_skipped(automatic_device) {
        return;
    }
    for name in ["gpu", "cuda0", "cuda:first"] {
        let output = Machine::with_card("cuda").env("GRANUM_DEVICE", name).run();
        assert_mentions(output.result(), &["InvalidInput: GRANUM_DEVICE", name, "`serial`", "`cuda:N`"]);
    }
    assert_eq!(" CPU : 3\n".parse::<Device>().unwrap().to_string(), "cpu:3");
}

#[test]
fn each_card_and_each_tile_is_listed_once_and_the_best_first() {
    if is_child_or_skipped(|| Ok(Device::all().iter().map(Device::to_string).collect::<Vec<_>>().join(" "))) {
        return;
    }
    let listed = |cards| Machine::new().cards("opencl", cards).run().result().to_owned();
    assert_eq!(listed("bus=1,bus=1,platform=1 bus=1,platform=1 bus=1"), "opencl:0 opencl:1 cpu serial check");
    assert_eq!(listed("bus=1 no-fence,platform=1 bus=1"), "opencl:1 cpu serial check");
    assert_eq!(listed("cpu,no-f64,integrated,card"), "opencl:2 opencl:1 cpu serial opencl:0 opencl:3 check");
    // This is AMD's number. Its two drivers disagree on whether the card is integrated.
    let mut twice = Machine::new().cards("hip", "integrated").cards("opencl", "vendor=4098");
    assert_eq!(twice.run().result(), "hip:0 cpu serial check");
}
