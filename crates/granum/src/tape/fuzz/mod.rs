//! Random programs have the same values and derivatives on a tape as on dual numbers in plain Rust.
//!
//! ```text
//! seed --generate--> program --+--oracle--> dual numbers ------------------+--case: compare
//!                              +--lower--> IR --taped--> values, both modes --+
//! ```

mod arithmetic;
mod case;
mod dual;
mod generate;
mod job;
mod lower;
mod oracle;
mod program;
mod taped;

use crate::device::Device;
use crate::queue::Queue;
use case::Case;
use granum_ir::ir::text::to_text;
use std::fmt::Write;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use taped::Compiled;

const DEFAULT_SEEDS: Range<u64> = 0..16;
/// The run ends early after so many.
const MOST_FAILURES: usize = 5;
/// A long run prints its counts once in so many seeds.
const REPORT_PERIOD: u64 = 500;

#[derive(Default)]
struct Counts {
    dropped: AtomicU64,
    failures: AtomicUsize,
    /// For each device, the kernels whose derivatives agree.
    kernels: Vec<AtomicUsize>,
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("GRANUM_FUZZ_GRADIENTS") else { return DEFAULT_SEEDS };
    let range = text.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    range.unwrap_or_else(|| panic!("GRANUM_FUZZ_GRADIENTS is {text:?}; use a range such as 0..100"))
}

fn devices() -> Vec<Device> {
    let parse = |name: &str| name.trim().parse().unwrap_or_else(|error| panic!("{error}"));
    let mut devices: Vec<Device> = match std::env::var("GRANUM_TEST_DEVICES") {
        Ok(list) => list.split(',').map(parse).collect(),
        Err(_) => Device::all().into_iter().filter(Device::is_gpu).chain(["cpu", "check"].map(parse)).collect(),
    };
    devices.retain(|device| {
        let generates_code = queue(device).backend().generates_code();
        if !generates_code {
            println!("skipped on {device}, which runs only what rustc has compiled");
        }
        generates_code
    });
    devices
}

fn queue(device: &Device) -> Queue {
    Queue::new(device).unwrap_or_else(|error| panic!("{device} is missing: {error}"))
}

fn describe(case: &Case, kernels: &[Compiled]) -> Result<String, std::fmt::Error> {
    let program = &case.program;
    let mut text = format!("loops {:?}, {} numbers watched\n", program.loops, program.watched);
    program.arrays.iter().enumerate().try_for_each(|(number, array)| writeln!(text, "a{number}: {array:?}"))?;
    for (number, (kernel, compiled)) in program.kernels.iter().zip(kernels).enumerate() {
        writeln!(text, "\nk{number}: {:?}", kernel.indices)?;
        writeln!(text, "words {:?}", Vec::from_iter(compiled.words.iter().enumerate().filter(|word| *word.1 != 0)))?;
        kernel.views.iter().try_for_each(|view| writeln!(text, "{view:?}"))?;
        text += &to_text(&compiled.source.kernel);
    }
    Ok(text)
}

fn try_seed(seed: u64, queues: &mut [Queue], counts: &Counts) {
    let Some(case) = Case::new(seed) else {
        counts.dropped.fetch_add(1, Relaxed);
        return;
    };
    let kernels = taped::compile(&case.program);
    for (q, count) in queues.iter_mut().zip(&counts.kernels) {
        let attempt = || {
            let outcome = taped::run(q, &case.program, &kernels, &case.start, &case.weights);
            case.compare(&outcome.map_err(|error| error.to_string())?)
        };
        if let Err(problem) = catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| Err("it panics".into())) {
            println!("seed {seed} fails on {}: {problem}\n{}", q.device(), describe(&case, &kernels).unwrap());
            counts.failures.fetch_add(1, Relaxed);
            // The old one may still have a fault to report.
            *q = queue(q.device());
            return;
        }
        count.fetch_add(case.differentiated_kernels(), Relaxed);
    }
}

#[test]
fn random_gradients_agree_with_dual_numbers() {
    let seeds = seeds();
    let devices = devices();
    let next = AtomicU64::new(seeds.start);
    let counts = Counts { kernels: devices.iter().map(|_| AtomicUsize::new(0)).collect(), ..Counts::default() };
    let work = || {
        let mut queues: Vec<_> = devices.iter().map(queue).collect();
        while let seed = next.fetch_add(1, Relaxed)
            && seed < seeds.end
            && counts.failures.load(Relaxed) < MOST_FAILURES
        {
            if catch_unwind(AssertUnwindSafe(|| try_seed(seed, &mut queues, &counts))).is_err() {
                println!("seed {seed} fails in the fuzzer itself");
                counts.failures.fetch_add(1, Relaxed);
            }
            if (seed + 1).is_multiple_of(REPORT_PERIOD) {
                println!("near seed {seed}, the kernels that agree on each device are {:?}", counts.kernels);
            }
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));

    let programs = seeds.end.saturating_sub(seeds.start);
    let dropped = counts.dropped.into_inner();
    println!("{dropped} of {programs} programs were dropped near a kink or as ill-conditioned");
    for (device, count) in devices.iter().zip(&counts.kernels) {
        println!("{device}: the derivatives of {} kernels agree in both modes", count.load(Relaxed));
    }
    assert_eq!(counts.failures.into_inner(), 0, "some seeds have failed");
    assert!(dropped <= 2 + programs / 50, "too many programs were dropped");
    let is_lively = |count: &AtomicUsize| programs < 10 || count.load(Relaxed) as u64 >= programs;
    assert!(counts.kernels.iter().all(is_lively), "too few kernels have a derivative");
}
