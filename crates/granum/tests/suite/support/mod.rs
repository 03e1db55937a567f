//! What the tests share.

mod child;
mod devices;
mod errors;
mod random;
mod reference;

pub use child::*;
pub use devices::{each_device, is_check, is_native, open};
pub use errors::{Source, assert_invalid, error_of, panics, wait_for_error};
pub use random::Random;
pub(crate) use reference::{agree, agree_with_items, compare, twice};
pub use reference::{assert_agreement, same_bits};

use granum::{Result, prelude::*};
use std::fmt::{Debug, Display};
use std::ops::Range;

/// Whether the queue runs on host threads.
pub fn is_cpu(q: &Queue) -> bool {
    q.device().limits().lanes.is_none()
}

/// Runs a test on each device that reports a fault later than its launch, and so has work to skip.
#[track_caller]
pub fn each_late_device(mut test: impl FnMut(&Queue) -> Result<()>) {
    each_device(|q| {
        if is_cpu(q) {
            println!("skipped on {}: the launch itself returns the fault", q.device());
            return Ok(());
        }
        test(q)
    });
}

/// Runs the test with the full name `name` in a process of its own for each device.
pub fn in_child(name: &str, test: impl FnOnce(&Queue) -> Result<()>) -> Result<()> {
    if child_argument().is_some() {
        return test(&Queue::auto()?);
    }
    each_device(|q| {
        Child::new(name, q).run();
        Ok(())
    });
    Ok(())
}

pub fn is_opencl(q: &Queue) -> bool {
    q.device().to_string().starts_with("opencl")
}

/// A queue whose memory is certainly not that of `q`.
pub fn elsewhere(q: &Queue) -> Result<Queue> {
    open(if is_check(q) { "serial" } else { "check" })
}

/// `large`, or `small` on the interpreter.
pub fn affordable(q: &Queue, large: usize, small: usize) -> usize {
    if is_check(q) { small } else { large }
}

/// `large` on a GPU, where work must last for a missing wait to show, and otherwise `small`.
pub fn lasting(q: &Queue, large: usize, small: usize) -> usize {
    if q.device().is_gpu() { large } else { small }
}

/// A length that a GPU scans in one pass, with several groups of tiles.
pub fn long_scan(q: &Queue) -> usize {
    lasting(q, 3_000_017, affordable(q, 200_003, 21_001))
}

pub fn upload<T: Element>(q: &Queue, label: &str, data: &[T]) -> Result<Array<T, 1>> {
    Array::from_slice(q, label, [data.len()], data)
}

/// A launch that cannot fault, in any build.
pub fn increment(q: &Queue, x: &mut View<u32, 1>) -> Result<()> {
    q.parallel_for("increment", 0..x.len(), kernel!(|i| x[i] = x[i].wrapping_add(1)))
}

/// A launch that may write all of `x`, and faults.
pub fn overrun(q: &Queue, x: &mut View<u32, 1>) -> Result<()> {
    q.parallel_for("overrun", 0..x.len() + 1, kernel!(|i| x[i] = 7))
}

/// The values of `f` on `0..n`.
pub fn table<T>(n: usize, f: impl FnMut(usize) -> T) -> Vec<T> {
    (0..n).map(f).collect()
}

/// Runs one case of a test, and puts `name` in front of its failure.
pub fn case(name: impl Display, test: impl FnOnce() -> Result<()>) {
    if let Some(why) = devices::failure_of(test) {
        std::panic::resume_unwind(Box::new(format!("{name}: {why}")));
    }
}

/// Runs `test` on every device with team sizes and lane counts below, at and above a warp, odd ones among them.
/// It receives a policy of `league` teams and their size.
#[track_caller]
pub fn each_geometry(league: usize, mut test: impl FnMut(&Queue, Teams, usize) -> Result<()>) {
    each_device(|q| {
        for (size, lanes) in [(1, 1), (1, 32), (3, 1), (3, 8), (16, 64), (127, 1), (127, 8), (1024, 32)] {
            let teams = Teams::new(league).size(size).lanes(lanes);
            case(format_args!("teams of {size} with {lanes} lanes"), || test(q, teams, size));
        }
        Ok(())
    });
}

/// Compares in row-major order, and shows the first difference only.
#[track_caller]
pub fn assert_holds<T: Element + PartialEq + Debug, const N: usize>(view: &View<T, N>, expected: &[T]) {
    let label = view.label();
    let actual = view.to_vec().unwrap_or_else(|error| panic!("reading {label:?}: {error}"));
    assert_eq!(actual.len(), expected.len(), "length of {label:?}");
    if let Some(at) = actual.iter().zip(expected).position(|(a, b)| a != b) {
        panic!("element {at} of {label:?} is {:?}, not {:?}", actual[at], expected[at]);
    }
}

/// Checks that every element equals `value`.
#[track_caller]
pub fn assert_filled<T: Element + PartialEq + Debug, const N: usize>(view: &View<T, N>, value: T) {
    assert_holds(view, &vec![value; view.len()]);
}

/// Checks that the box is visited exactly, with the hints given.
pub fn assert_box_is_visited<const N: usize>(q: &Queue, bounds: [Range<i32>; N], tile: Option<[usize; N]>, left: bool) {
    case(format_args!("{bounds:?} with tile {tile:?}, left {left}"), || {
        let (starts, extents) = (bounds.clone().map(|range| range.start), bounds.clone().map(|range| range.len()));
        let mut policy = MdRange::new(bounds.clone()).order(if left { Left } else { Right });
        if let Some(tile) = tile {
            policy = policy.tile(tile);
        }
        let mut visits = Array::<u32, N>::zeros(q, "visits", extents)?;
        q.parallel_for(
            "box",
            policy,
            kernel!(|at| {
                let cell: [usize; N] = std::array::from_fn(|axis| (at[axis] - starts[axis]) as usize);
                visits.atomic_add(cell, 1);
            }),
        )?;
        assert_filled(&visits, 1);
        Ok(())
    });
}

/// Compares as [`same_bits`] does.
#[track_caller]
pub fn assert_bits<T: Debug>(actual: T, expected: T) {
    assert!(same_bits(&actual, &expected), "got {actual:?}, not {expected:?}");
}

/// Composes maps `x -> a x + b`, the left one first. It is associative and not commutative, so a scan that swaps or
/// reorders operands gives another answer.
#[derive(Clone, Copy, DeviceType)]
pub struct Compose;

#[granum::device]
impl Reducer<(u32, u32)> for Compose {
    fn identity(&self) -> (u32, u32) {
        (1, 0)
    }

    fn join(&self, first: (u32, u32), then: (u32, u32)) -> (u32, u32) {
        (first.0.wrapping_mul(then.0), first.1.wrapping_mul(then.0).wrapping_add(then.1))
    }
}

/// Random maps for [`Compose`]. The factors are odd, so that no map erases those before it.
pub fn affine_maps(n: usize) -> Vec<(u32, u32)> {
    let mut random = Random::new(11);
    table(n, |_| (random.bits() as u32 | 1, random.bits() as u32))
}

/// The exclusive scan of `maps` under [`Compose`], and its total.
pub fn compose_in_order(maps: &[(u32, u32)]) -> (Vec<(u32, u32)>, (u32, u32)) {
    let (mut prefixes, mut total) = (Vec::new(), (1u32, 0u32));
    for &(a, b) in maps {
        prefixes.push(total);
        total = (total.0.wrapping_mul(a), total.1.wrapping_mul(a).wrapping_add(b));
    }
    (prefixes, total)
}
