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
