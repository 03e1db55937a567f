//! The `main` of a generated program: runs each kernel on every device, and compares it with plain Rust.

use super::marked::{COLUMNS, ROWS};
use super::{marked, plain};
use granum::{ErrorKind, Layout, Queue, column_major, row_major};
use std::panic::{self, AssertUnwindSafe};
use std::{cell::Cell, env, error::Error, ops::Range, process::ExitCode};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// The one refusal that benign kernels may meet: the generator does not track what an expression changes.
const PERMITTED_REFUSAL: &str = "one side of this assignment changes what the other side uses";

pub struct Case {
    pub seed: u64,
    /// Whether any refusal is right too.
    pub is_hostile: bool,
    pub kernel: fn(&Queue, &str, &mut marked::World, Range<usize>) -> granum::Result<()>,
    pub plain: fn(&mut plain::World, usize),
}

/// What plain Rust does.
struct Expected {
    /// For each row, the message of its panic.
    panics: Vec<Option<String>>,
    /// After the rows that do not panic.
    outputs: Vec<String>,
}

thread_local!(static MAY_PANIC: Cell<bool> = const { Cell::new(false) });

/// Prints `agreed`, `refused` or `FAILED` for each case, with its seed and the reason. The program's arguments, if it
/// has any, are the seeds to run.
pub fn main(cases: &[Case]) -> ExitCode {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| _ = (!MAY_PANIC.get()).then(|| report(info))));
    let devices = env::var("GRANUM_TEST_DEVICES").unwrap_or("serial,cpu,check".into());
    let open = |name: &str| Queue::new(&name.parse()?);
    let queues: Vec<_> = devices.split(',').map(|name| open(name).expect("GRANUM_TEST_DEVICES")).collect();
    let mut status = ExitCode::SUCCESS;
    let chosen: Vec<_> = env::args().skip(1).collect();
    for case in cases.iter().filter(|case| chosen.is_empty() || chosen.contains(&case.seed.to_string())) {
        match panic::catch_unwind(AssertUnwindSafe(|| case.run(&queues))).unwrap_or_else(|_| Err("a panic".into())) {
            Ok(None) => println!("agreed {}:", case.seed),
            Ok(Some(refusal)) => println!("refused {}: {refusal:?}", case.seed),
            Err(error) => {
                println!("FAILED {}: {}", case.seed, error.to_string().replace('\n', " "));
                status = ExitCode::FAILURE;
            }
        }
    }
    status
}

impl Case {
    /// Returns the refusal, if there is one that the case may meet.
    fn run(&self, queues: &[Queue]) -> Outcome<Option<String>> {
        let mut refusal = None;
        let expected = self.expected(&queues[0])?;
        // A last axis with gaps gives each compiler another variant.
        let layouts = [("contiguous", row_major([ROWS, COLUMNS])), ("strided", column_major([ROWS, COLUMNS]))];
        for q in queues {
            // OpenCL on a CPU takes a second for each variant, so there the seeds take turns.
            let is_slow = q.device().to_string().starts_with("opencl") && !q.device().is_gpu();
            let chosen = if is_slow { &layouts[self.seed as usize % 2..][..1] } else { &layouts };
            for &(name, layout) in chosen {
                match self.compare(q, &format!("{name} {}", self.seed), layout, &expected) {
                    Ok(()) => {}
                    Err(error) if error.downcast_ref().is_some_and(|error| self.may_meet(error)) => {
                        refusal = Some(error.to_string())
                    }
                    Err(error) => return Err(format!("on {}, {name}: {error}", q.device()).into()),
                }
            }
        }
        Ok(refusal)
    }

    fn may_meet(&self, error: &granum::Error) -> bool {
        error.kind() == ErrorKind::Unsupported && (self.is_hostile || error.to_string().contains(PERMITTED_REFUSAL))
    }

    fn expected(&self, q: &Queue) -> Outcome<Expected> {
        let y = plain::Array::from_slice(q, "y", [ROWS, COLUMNS], &[0; ROWS * COLUMNS])?;
        let (mut world, mut panics) = (plain::World::new(q, self.seed, y)?, Vec::new());
        for row in 0..ROWS {
            let before = (world.y.clone(), world.r.clone(), world.s.clone(), world.o.clone(), world.bins.clone());
            MAY_PANIC.set(true);
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| (self.plain)(&mut world, row)));
            MAY_PANIC.set(false);
            panics.push(outcome.err().map(|payload| {
                (world.y, world.r, world.s, world.o, world.bins) = before;
                payload.downcast_ref::<&str>().map(|text| text.to_string()).or(payload.downcast_ref().cloned()).unwrap()
            }));
        }
        Ok(Expected { panics, outputs: world.outputs()? })
    }

    fn compare(&self, q: &Queue, label: &str, layout: Layout<2>, expected: &Expected) -> Outcome {
        let world = || marked::World::new(q, self.seed, granum::Array::zeros(q, "y", layout)?);
        let (mut kept, mut first) = (world()?, 0);
        for run in expected.panics.chunk_by(|a, b| a.is_none() && b.is_none()) {
            let launch = |world| (self.kernel)(q, label, world, first..first + run.len()).and_then(|()| q.fence());
            match &run[0] {
                None => launch(&mut kept)?,
                Some(message) => match launch(&mut world()?) {
                    Err(error) if error.kind() == ErrorKind::Fault && says(&error, message) => {}
                    Err(error) if error.kind() == ErrorKind::Unsupported => return Err(error.into()),
                    other => return Err(format!("row {first} gave {other:?}, and Rust panics with {message:?}").into()),
                },
            }
            first += run.len();
        }
        match kept.outputs()?.iter().zip(&expected.outputs).find(|(actual, expected)| actual != expected) {
            Some((actual, expected)) => Err(format!("the kernel gives {actual}, and Rust {expected}").into()),
            None => Ok(()),
        }
    }
}

/// Whether a fault has the text of a panic. Granum words a bad index itself.
fn says(error: &granum::Error, message: &str) -> bool {
    error.to_string().contains(if message.starts_with("index out of bounds") { "out of bounds" } else { message })
}
