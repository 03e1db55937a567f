//! The example programs, which `cargo test` builds unless it is told which tests to run.

use crate::support::*;

fn example(name: &str, ranks: usize, device: &str, arguments: &[&str]) -> Outcome {
    let program = std::env::current_exe().unwrap().with_file_name("../examples").join(name);
    Job::new(ranks).env("GRANUM_DEVICE", device).run(program, arguments)
}

#[test]
fn heat_has_one_checksum_for_any_number_of_ranks() {
    for device in device_names() {
        let heat = |ranks, steps| example("heat_mpi", ranks, &device, &["--size", "13", "--steps", steps]).success();
        let alone = heat(1, "9");
        let digits = alone.strip_prefix("checksum ").and_then(|rest| rest.strip_suffix('\n'));
        assert!(digits.is_some_and(|digits| u64::from_str_radix(digits, 16).is_ok()), "{alone}");
        for ranks in [2, 3, 6] {
            assert_eq!(heat(ranks, "9"), alone, "{ranks} ranks on {device}");
        }
        assert_ne!(heat(1, "8"), alone);
    }
    example("heat_mpi", 2, "serial", &["--size", "1"]).assert_aborted(&["1 cells for 2 ranks"]);
}

#[test]
fn two_stream_has_one_hash_on_every_device_and_for_any_number_of_ranks() {
    let run = |ranks, device: &str, steps| {
        example("two_stream", ranks, device, &["--cells", "32", "--per-cell", "5", "--steps", steps]).success()
    };
    let expected = run(1, "serial", "1000");
    assert!(expected.contains("growth rate 0.35") && expected.contains("\nhash "), "{expected}");
    assert_ne!(run(1, "serial", "999"), expected);
    for device in device_names() {
        // The interpreter and PoCL take too long to run it three times.
        let most_ranks = if device.starts_with("check") || device.starts_with("opencl") { 1 } else { 3 };
        for ranks in 1..=most_ranks {
            assert_eq!(run(ranks, &device, "1000"), expected, "{ranks} ranks on {device}");
        }
    }
}

#[test]
fn molecular_dynamics_has_one_hash_on_every_device_and_for_any_number_of_ranks() {
    let run = |ranks, device: &str, cells, steps| {
        example("md_mpi", ranks, device, &["--cells", cells, "--steps", steps]).success()
    };
    for device in device_names() {
        // The interpreter gets a smaller box, in which the ghosts are wider than a block.
        let [cells, steps] = if device.starts_with("check") { ["2", "12"] } else { ["4", "150"] };
        let expected = run(1, "serial", cells, steps);
        assert!(expected.contains("\nhash ") && !expected.contains(" 0 migrations"), "{expected}");
        for ranks in [1, 2, 3, 6] {
            assert_eq!(run(ranks, &device, cells, steps), expected, "{ranks} ranks on {device}");
        }
    }
}
