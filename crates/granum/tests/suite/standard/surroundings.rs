//! What a kernel takes from the code around it: functions, variables with capitals, macros, and parts of structs.

use crate::support::*;
use granum::{Graph, Result, prelude::*};

const SOURCE: Source = Source { file: file!(), text: include_str!("surroundings.rs") };

#[granum::device]
fn square(x: f64) -> f64 {
    x * x
}

#[granum::device]
fn is_large(x: &f64) -> bool {
    *x > 2.0
}

#[granum::device]
fn midpoint_rule(function: impl Fn(f64) -> f64, start: f64, end: f64) -> f64 {
    (end - start) * function(0.5 * (start + end))
}

#[derive(Clone, Copy, DeviceType)]
struct Metres(f64);

#[granum::device]
impl Metres {
    fn feet(&self) -> f64 {
        4.0 * self.0
    }

    fn find(&self, origin: f64) -> f64 {
        self.0 - origin
    }
}

#[granum::device]
trait Statistics {
    fn total(&self) -> f64;

    fn halve(&mut self);

    fn doubled(&self) -> f64 {
        2.0 * self.total()
    }
}

#[granum::device]
impl Statistics for [f64] {
    fn total(&self) -> f64 {
        self.iter().sum()
    }

    fn halve(&mut self) {
        self.iter_mut().for_each(|value| *value /= 2.0);
    }
}

#[granum::device]
impl Statistics for View<f64, 1> {
    fn total(&self) -> f64 {
        self[0] + self[self.len() - 1]
    }

    fn halve(&mut self) {
        self[0] /= 2.0;
    }
}

#[test]
fn a_trait_extends_slices_and_views() {
    each_device(|q| {
        let mut rows = Array::from_slice(q, "rows", [2, 2], &[2.0, 3.0, 4.0, 5.0])?;
        let weights = vec![1.0, 10.0];
        let kernel = kernel!(|[i]: [usize; 1]| {
            let mut list = [i as f64, 4.0, 8.0];
            list[1..].halve();
            let mut row = rows.slice_mut((i, ..));
            row.halve();
            [list.doubled(), list[..=i].total(), weights.doubled(), row.doubled()]
        });
        assert_holds(&Array::from_fn(q, "values", [2], kernel)?, &[[12.0, 0.0, 22.0, 8.0], [14.0, 3.0, 22.0, 14.0]]);
        Ok(())
    });
}

#[granum::device]
fn offsets(count: usize) -> impl Iterator<Item = f64> {
    (0..count).flat_map(|row| {
        let length = Metres(row as f64);
        (0..2).map(move |column| length.feet() + column as f64)
    })
}

#[test]
fn a_returned_iterator_holds_a_closure_without_move() {
    each_device(|q| {
        let digits = kernel!(|[i]: [usize; 1]| offsets(i).fold(0.0, |total, offset| 10.0 * total + offset));
        assert_holds(&Array::from_fn(q, "digits", [4], digits)?, &[0.0, 1.0, 145.0, 14589.0]);
        Ok(())
    });
}

#[test]
fn a_body_declares_types() {
    agree!(0..4usize, |i| {
        #[derive(Clone, Copy, Default, PartialEq)]
        enum Side {
            #[default]
            Upper,
            Lower,
        }
        #[derive(Clone, Copy, Default)]
        struct Panel {
            width: f64,
            side: Side,
        }
        impl Panel {
            fn lift(&self) -> f64 {
                if self.side == Side::Lower { -self.width } else { self.width }
            }
        }
        let panels = [Panel { width: 2.0, side: Side::Lower }, Panel { width: i as f64, ..Panel::default() }];
        static SCALES: [f64; 2] = [1.0, 3.0];
        let letters = ["CAT", "", "GC", "\u{e5}"][i];
        let extra = letters.bytes().rev().position(|letter| letter == b'C').unwrap_or_else(usize::default);
        let other = Some(panels[0]).filter(|_| letters.is_empty()).map_or_else(Panel::default, |panel| panel);
        let (first, last) = (0..=i % 2).into_inner();
        panels[first..=last].iter().map(Panel::lift).sum::<f64>() * SCALES[i % 2]
            + other.width
            + (extra + 8 * letters.len()) as f64
    });
}

#[test]
fn functions_and_constructors_are_values() {
    each_device(|q| {
        let origin = 0.25;
        let kernel = kernel!(|[i]: [usize; 1]| {
            let list = [i as f64, -2.0, 1.5];
            let root = f64::sqrt;
            [
                list.into_iter().map(square).filter(is_large).fold(0.0, f64::max),
                list.map(Metres).iter().map(Metres::feet).sum(),
                list.into_iter().map(f64::abs).min_by(f64::total_cmp).map(Some).flatten().map_or(0.0, square),
                midpoint_rule(&square, 0.0, 2.0) + midpoint_rule(f64::abs, -4.0, 0.0) + root(16.0),
                Metres(list[0]).find(origin),
            ]
        });
        let expected = [[4.0, -2.0, 0.0, 14.0, -0.25], [4.0, 2.0, 1.0, 14.0, 0.75]];
        assert_holds(&Array::from_fn(q, "values", [2], kernel)?, &expected);
        Ok(())
    });
}

#[allow(non_snake_case)]
fn heat(q: &Queue, T: &mut View<f64, 1>, Re: f64) -> Result<()> {
    const N: usize = 2;
    let (Pr, A) = (0.5, upload(q, "A", &[1.0, 2.0])?);
    q.parallel_for("heat", 0..N, kernel!(|i| T[i] += A[i] / (Re * Pr) + [1.0; N].iter().sum::<f64>()))
}

#[test]
fn a_captured_variable_may_have_a_capital() {
    each_device(|q| {
        let mut temperature = Array::full(q, "T", [2], 1.0)?;
        heat(q, &mut temperature, 4.0)?;
        assert_holds(&temperature, &[3.5, 4.0]);
        Ok(())
    });
}

#[granum::device]
macro_rules! total {
    () => { 0 };
    ($first:expr $(, $rest:expr)*) => { $first * 2 + total!($($rest),*) };
}

#[granum::device]
macro_rules! declare {
    ($name:ident = $value:expr) => {
        let doubled = 2 * $value;
        let $name = doubled + 1;
    };
}

#[granum::device]
fn odd(k: usize) -> usize {
    declare!(result = k + 1);
    result
}

#[granum::device]
macro_rules! at_least_two {
    ($value:expr) => {
        if $value < 2 { 2 } else { $value }
    };
}

#[granum::device]
macro_rules! repeat {
    ($times:expr, $statement:expr) => {
        for _ in 0..$times {
            $statement;
        }
    };
}

/// Each call begins a statement, and only the one in braces ends it.
#[granum::device]
fn shifted(k: usize) -> usize {
    let mut count = k;
    let counter = &mut count;
    repeat! { 3, *counter += 1 }
    *counter += 10;
    at_least_two!(k) * 100 + count
}

#[test]
fn a_macro_that_begins_a_statement_can_be_an_operand() {
    each_device(|q| {
        let expected = table(4, |k| k.max(2) * 100 + k + 13);
        assert_holds(&Array::from_fn(q, "shifted", [4], kernel!(|[k]| shifted(k)))?, &expected);
        Ok(())
    });
}

#[test]
fn marked_macros_expand_as_in_rust() {
    each_device(|q| {
        let kernel = kernel!(|[i]: [usize; 1]| {
            declare!(first = i + 2);
            assert!(!(total!(i) > 9));
            3 * total!(i + 1, first, odd(i))
        });
        let expected = table(3, |i| 3 * ((i + 1) * 2 + (2 * (i + 2) + 1) * 2 + (2 * (i + 1) + 1) * 2));
        assert_holds(&Array::from_fn(q, "macros", [3], kernel)?, &expected);
        assert_eq!((total!(1 + 1, 3), odd(1)), (10, 5));
        Ok(())
    });
}

struct Solver {
    q: Queue,
    name: String,
    old: Array<f64, 1>,
    new: Array<f64, 1>,
    rate: f64,
}

#[granum::device]
impl Solver {
    fn at(&self, i: usize) -> f64 {
        self.old[i % self.old.len()]
    }

    fn slope(&self, i: usize) -> f64 {
        self.at(i + 1) - self.at(i)
    }

    fn update(&mut self, i: usize) {
        self.new[i] = self.old[i] + self.rate * self.slope(i);
    }

    fn address(&self) -> bool {
        is_any(self)
    }
}

#[granum::device]
fn is_any(_: &Solver) -> bool {
    true
}

impl Solver {
    fn step(&mut self) -> Result<()> {
        let q = self.q.clone();
        q.parallel_for("step", 0..4, kernel!(|i| self.update(i)))?;
        q.parallel_for("correct", 0..4, kernel!(|i| self.new[i] += self.rate * self.at(i)))
    }
}

#[test]
fn a_method_takes_only_the_fields_that_it_uses() {
    each_device(|q| {
        let old = upload(q, "old", &[0.0, 2.0, 8.0, 4.0])?;
        let mut solver =
            Solver { q: q.clone(), name: "wave".into(), old, new: Array::zeros(q, "new", [4])?, rate: 0.5 };
        solver.step()?;
        assert_holds(&solver.new, &[1.0, 6.0, 10.0, 4.0]);

        let mut graph = Graph::new(q);
        graph.parallel_for("step", 0..4, kernel!(|i| solver.update(i)))?;
        std::mem::swap(&mut solver.old, &mut solver.new);
        graph.run((&solver.old, &mut solver.new))?;
        assert_holds(&solver.new, &[3.5, 8.0, 7.0, 2.5]);

        let error = error_of(q.parallel_reduce("whole", 0..1, Any, kernel!(|_: usize| solver.address()))); // site: whole
        SOURCE.assert_refusal(&error, "whole", "whole");
        assert_eq!(solver.name, "wave");
        Ok(())
    });
}

#[granum::device]
fn total_of_half(values: &mut (impl Statistics + ?Sized)) -> f64 {
    values.halve();
    values.total()
}

#[granum::device]
fn sum_of_totals<A: Statistics + ?Sized, B>(a: &mut A, b: &B) -> f64
where
    B: Statistics + ?Sized,
{
    total_of_half(a) + (*b).doubled()
}

#[test]
fn a_type_parameter_may_be_unsized() {
    each_device(|q| {
        let mut rows = Array::from_slice(q, "rows", [2, 2], &[2.0, 3.0, 4.0, 5.0])?;
        let kernel = kernel!(|[i]: [usize; 1]| {
            let mut list = [i as f64, 4.0, 8.0];
            let mut row = rows.slice_mut((i, ..));
            [sum_of_totals(&mut *row, &list[..2]), sum_of_totals(&mut list[1..], &*row)]
        });
        assert_holds(&Array::from_fn(q, "values", [2], kernel)?, &[[4.0 + 8.0, 6.0 + 8.0], [7.0 + 10.0, 6.0 + 14.0]]);
        assert_holds(&rows, &[1.0, 3.0, 2.0, 5.0]);
        Ok(())
    });
}
