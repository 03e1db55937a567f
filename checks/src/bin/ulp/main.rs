//! Measures the error of each function of floats in a kernel, on the device that `GRANUM_DEVICE` names.
//!
//! It fails if an error passes the bound in `docs/functions.md`, or if the device differs from `serial` in any bit of a
//! result that is not NaN.

mod arguments;
mod functions;

use clap::Parser;
use functions::Function;
use granum::prelude::*;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Parser)]
#[command(about)]
struct Options {
    /// How many arguments to try for each function and type. The slow references get an eighth of them.
    #[arg(default_value_t = 1 << 22)]
    count: u64,
    /// Try every `f32` as the first argument
    #[arg(long)]
    every_f32: bool,
    /// The functions to measure, separated by commas; all if none is named
    #[arg(long, value_delimiter = ',', value_parser = functions::all::<f32>().map(|function| function.name))]
    only: Vec<String>,
}

/// The arguments of one launch.
const BATCH: u64 = 1 << 16;

trait Float: Real + Element {
    const EPSILON: f64;
    const MIN_POSITIVE: f64;
    fn from_low_bits(bits: u64) -> Self;
}

macro_rules! float {
    ($($float:ident),*) => {$(
        impl Float for $float {
            const EPSILON: f64 = $float::EPSILON as f64;
            const MIN_POSITIVE: f64 = $float::MIN_POSITIVE as f64;

            fn from_low_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }
        }
    )*};
}

float!(f32, f64);

/// What the arguments so far have shown.
#[derive(Clone, Copy, Default)]
struct Findings {
    /// The greatest error, in ulp.
    error: f64,
    error_at: [f64; 2],
    differs_at: Option<[f64; 2]>,
}

impl Findings {
    fn join(self, other: Findings) -> Findings {
        let worse = if other.error > self.error { other } else { self };
        Findings { differs_at: self.differs_at.or(other.differs_at), ..worse }
    }
}

fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
}

/// The distance from `exact`, in last places of that or of `floor`, whichever is larger. A wrong special value, or
/// the wrong sign of a zero, is infinitely far.
fn error<T: Float>(found: f64, exact: f64, floor: f64) -> f64 {
    let rounded = T::of(exact).to_f64();
    if !found.is_finite() || !exact.is_finite() || found == 0.0 && exact == 0.0 && floor == 0.0 {
        return if is_same(found, rounded) { 0.0 } else { f64::INFINITY };
    }
    let power_of_two = f64::from_bits(exact.abs().max(floor).max(T::MIN_POSITIVE).to_bits() >> 52 << 52);
    (found - exact).abs() / power_of_two / T::EPSILON
}

fn examine<T: Float>(function: &Function<T>, queues: &[Queue; 2], arguments: &[[T; 2]]) -> granum::Result<Findings> {
    let found = (function.run)(&queues[0], arguments)?;
    let on_serial = (function.run)(&queues[1], arguments)?;
    let mut findings = Findings::default();
    for ((arguments, found), on_serial) in arguments.iter().zip(found).zip(on_serial) {
        let [x, y] = arguments.map(T::to_f64);
        let error = error::<T>(found.to_f64(), (function.exact)(x, y), (function.floor)(x));
        let differs_at = (!is_same(found.to_f64(), on_serial.to_f64())).then_some([x, y]);
        findings = findings.join(Findings { error, error_at: [x, y], differs_at });
    }
    Ok(findings)
}

/// The references take most of the time, so all cores share the batches.
fn measure<T: Float>(function: &Function<T>, device: &Device, options: &Options) -> granum::Result<Findings> {
    let is_exhaustive = options.every_f32 && size_of::<T>() == 4;
    let count = match is_exhaustive {
        true => 1 << 32,
        false if function.is_special => options.count.div_ceil(8),
        false => options.count,
    };
    let next = AtomicU64::new(0);
    let work = || {
        let queues = [Queue::new(device)?, Queue::new(&"serial".parse()?)?];
        let mut findings = Findings::default();
        loop {
            let first = next.fetch_add(BATCH, Ordering::Relaxed);
            if first >= count {
                return Ok(findings);
            }
            let batch = first..count.min(first + BATCH);
            let arguments = match is_exhaustive {
                true => arguments::consecutive(batch, function.has_two_arguments),
                false => arguments::random(batch),
            };
            findings = findings.join(examine(function, &queues, &arguments)?);
        }
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from) as u64;
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..cores.min(count.div_ceil(BATCH))).map(|_| scope.spawn(work)).collect();
        threads.into_iter().try_fold(Findings::default(), |all, thread| {
            thread.join().expect("a thread has panicked").map(|findings| all.join(findings))
        })
    })
}

fn main() -> granum::Result<ExitCode> {
    let options = Options::parse();
    let q = Queue::auto()?;
    println!("Greatest error in ulp on {}", q.device().description());
    println!("That of f32 is the true one, and that of f64 the distance from the correctly rounded result.");
    println!("{:10} {:>6} {:>6} {:>6}", "", "f32", "f64", "bound");
    let mut status = ExitCode::SUCCESS;
    for (single, double) in functions::all::<f32>().into_iter().zip(functions::all::<f64>()) {
        let Function { name, bound, .. } = single;
        if !options.only.is_empty() && !options.only.iter().any(|chosen| chosen == name) {
            continue;
        }
        let single = measure(&single, q.device(), &options)?;
        let double = measure(&double, q.device(), &options)?;
        println!("{name:10} {:6.3} {:6.1} {bound:6}", single.error, double.error);
        for (ty, findings) in [("f32", single), ("f64", double)] {
            if findings.error > bound {
                println!("FAILED: {name} of {ty} errs by {} ulp at {:?}", findings.error, findings.error_at);
                status = ExitCode::FAILURE;
            }
            if let Some(arguments) = findings.differs_at {
                println!("FAILED: {name} of {ty} has other bits than on serial at {arguments:?}");
                status = ExitCode::FAILURE;
            }
        }
    }
    Ok(status)
}
