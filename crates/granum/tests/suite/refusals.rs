//! Kernels that compile but would not mean the same on every device. All devices refuse them, at every launch.

use crate::support::*;
use granum::{Result, prelude::*};

const SOURCE: Source = Source { file: file!(), text: include_str!("refusals.rs") };

/// Checks that `launch`, whose label is "refused", fails twice without touching the array that it is given.
#[track_caller]
fn assert_refused<T>(site: &str, launch: impl Fn(&Queue, &mut Array<u32, 1>) -> Result<T>) {
    each_device(|q| {
        let mut y = Array::full(q, "y", [8], 1)?;
        for _ in 0..2 {
            SOURCE.assert_refusal(&error_of(launch(q, &mut y)), "refused", site);
        }
        assert_filled(&y, 1);
        Ok(())
    });
}

#[test]
fn a_lanes_loop_may_not_assign_to_an_outer_local() {
    assert_refused("lanes", |q, y| {
        let kernel = kernel!(|team: Team| {
            let mut sum = 0;
            team.lanes(0..8).for_each(|j| sum += y[j]); // site: lanes
            y[0] = sum;
        });
        q.parallel_for("refused", Teams::new(1).size(1).lanes(1), kernel)
    });
}

#[test]
fn an_all_loop_may_not_assign_to_part_of_an_outer_local() {
    assert_refused("all", |q, y| {
        let kernel = kernel!(|team: Team| {
            let mut copies = [0; 8];
            team.all(0..8).for_each(|j| copies[j] = y[j] + 1); // site: all
            y[0] = copies[7];
        });
        q.parallel_for("refused", Teams::new(1), kernel)
    });
}

#[test]
fn single_may_not_assign_to_an_outer_local() {
    assert_refused("single", |q, y| {
        let kernel = kernel!(|team: Team| {
            let mut value = 0;
            team.single(|| value = y[0] + 1); // site: single
            y[team.rank()] = value;
        });
        q.parallel_for("refused", Teams::new(1).size(4), kernel)
    });
}

#[test]
fn a_team_wide_value_may_not_be_returned_without_once() {
    assert_refused("collective result", |q, y| {
        let kernel = kernel!(|team: Team| team.reduce(Sum, y[0])); // site: collective result
        q.parallel_reduce("refused", Teams::new(2).size(4), Sum, kernel)
    });
    assert_refused("nested result", |q, y| {
        let kernel = kernel!(|team: Team| team.threads(0..8).sum(|i| y[i])); // site: nested result
        q.parallel_reduce("refused", Teams::new(2), Sum, kernel)
    });
}

#[test]
fn a_collective_may_not_be_inside_a_nested_range_or_single() {
    assert_refused("barrier in threads", |q, _| {
        let kernel = kernel!(|team: Team| team.threads(0..8).for_each(|_| team.barrier())); // site: barrier in threads
        q.parallel_for("refused", Teams::new(1).size(4), kernel)
    });
    assert_refused("threads in lanes", |q, y| {
        let kernel = kernel!(|team: Team| {
            team.lanes(0..2).for_each(|i| team.threads(0..4).for_each(|j| y[4 * i + j] = 0)); // site: threads in lanes
        });
        q.parallel_for("refused", Teams::new(1).size(4), kernel)
    });
    assert_refused("reduce in single", |q, y| {
        let kernel = kernel!(|team: Team| {
            y[team.rank()] = team.single(|| team.reduce(Sum, 1)); // site: reduce in single
        });
        q.parallel_for("refused", Teams::new(1).size(4), kernel)
    });
}

#[test]
fn the_shape_of_scratch_may_not_come_from_memory() {
    assert_refused("scratch", |q, y| {
        let kernel = kernel!(|team: Team| {
            let local = team.scratch::<u32, 1>([y[0] as usize]); // site: scratch
            y[1] = local[0];
        });
        q.parallel_for("refused", Teams::new(1).size(1), kernel)
    });
}

#[test]
fn a_barrier_may_not_come_while_an_element_is_borrowed_mutably() {
    assert_refused("borrowed", |q, y| {
        let kernel = kernel!(|team: Team| {
            let own = &mut y[team.rank()];
            team.barrier(); // site: borrowed
            *own = 5;
        });
        q.parallel_for("refused", Teams::new(1).size(4), kernel)
    });
}

#[test]
fn the_first_kernel_of_a_scan_may_not_write() {
    assert_refused("scan", |q, y| {
        let input = kernel!(|i: usize| y.atomic_add(i, 1)); // site: scan
        q.parallel_scan("refused", 0..8, Sum, input, kernel!(|_, _| {}))
    });
}

#[granum::device]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) } // site: recursion
}

#[test]
fn a_function_may_not_call_itself() {
    assert_refused("recursion", |q, y| q.parallel_for("refused", 0..8, kernel!(|i| y[i] = factorial(y[i] + 2))));
}

mod base {
    #[granum::device]
    pub fn flux(x: u32) -> u32 {
        x + 1
    }

    #[granum::device]
    pub fn source() -> u32 {
        flux(0)
    }
}

use base::*;

fn flux(x: u32) -> u32 {
    x + 2
}

fn max(a: u32, _: u32) -> u32 {
    a
}

#[test]
fn an_unmarked_function_does_not_borrow_the_twin_of_one_that_it_hides() {
    assert_refused("hidden", |q, y| q.parallel_for("refused", 0..8, kernel!(|i| y[i] = flux(source())))); // site: hidden
    assert_refused("not std", |q, y| q.parallel_for("refused", 0..8, kernel!(|i| y[i] = max(0, 5)))); // site: not std
}

#[derive(DeviceType)]
enum Sign {
    Plus(u32),
    Minus(u32),
}

#[test]
fn a_variant_with_fields_may_not_go_by_an_alias() {
    use Sign::Minus as Plus;
    assert_refused("alias", |q, y| {
        let signs = [Sign::Plus(2), Sign::Minus(3)];
        let kernel = kernel!(|i: usize| {
            let (Plus(x) | Sign::Plus(x)) = signs[i]; // site: alias
            y[i] = x;
        });
        q.parallel_for("refused", 0..2, kernel)
    });
}

#[test]
fn values_that_could_overflow_a_stack_are_refused() {
    assert_refused("large array", |q, y| {
        q.parallel_for("refused", 0..8, kernel!(|i| y[i] = [[y[i]; 512]; 512][i][i])) // site: large array
    });
    assert_refused("large element", |q, y| {
        let rows = Array::<[u32; 200_000], 1>::zeros(q, "rows", [1])?;
        q.parallel_for("refused", 0..8, kernel!(|i| y[i] = rows[0][i])) // site: large element
    });
}

#[test]
fn the_shape_of_scratch_may_not_depend_on_floats() {
    assert_refused("float shape", |q, y| {
        let x = 2.0f32;
        let kernel = kernel!(|team: Team| y[0] = team.scratch::<u32, 1>([x.exp() as usize])[0]); // site: float shape
        q.parallel_for("refused", Teams::new(1), kernel)
    });
}

#[test]
fn a_pattern_may_not_hold_minus_zero() {
    const ORIGIN: (f32, u32) = (-0.0, 1);
    assert_refused("literal zero", |q, y| {
        q.parallel_for("refused", 0..8, kernel!(|i| y[i] = u32::from(matches!(i as f64, -0.0)))) // site: literal zero
    });
    assert_refused("named zero", |q, y| {
        let kernel = kernel!(|i: usize| y[i] = u32::from(matches!((0.0, y[i]), ORIGIN))); // site: named zero
        q.parallel_for("refused", 0..8, kernel)
    });
}

/// Rust evaluates the sides in one order for numbers, and in the other for references and generic types.
#[test]
fn one_side_of_a_compound_assignment_may_not_change_what_the_other_uses() {
    assert_refused("sides", |q, y| {
        let kernel = kernel!(|i: usize| {
            let mut k = i;
            y[k] += &(std::mem::replace(&mut k, 7) as u32); // site: sides
        });
        q.parallel_for("refused", 0..1, kernel)
    });
}

#[derive(Clone, Copy, DeviceType)]
struct Span {
    start: usize,
    end: usize,
}

impl IntoIterator for Span {
    type Item = usize;
    type IntoIter = std::ops::RangeInclusive<usize>;

    fn into_iter(self) -> Self::IntoIter {
        self.start..=self.end
    }
}

#[test]
#[rustfmt::skip]
fn an_unmarked_into_iterator_is_not_iterated() {
    let span = Span { start: 0, end: 3 };
    assert_refused("own range", |q, y| q.parallel_for("refused", 0..1, kernel!(|_| for k in span { y[k] = 0 }))); // site: own range
    assert_refused("zipped", |q, y| {
        q.parallel_for("refused", 0..1, kernel!(|_| (0..8).zip(span).for_each(|(j, k)| y[k] = j))) // site: zipped
    });
}
