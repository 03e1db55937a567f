//! Steps that have derivatives of their own.

use super::{Line, assert_derivatives};
use crate::support::{each_device, error_of, table, upload};
use granum::{ErrorKind, Point, Result, Rule, Tape, check_gradient, prelude::*};
use std::cell::Cell;

/// The quotient of two arrays, on the host. Its derivatives are off by a factor.
struct Quotient(f64);

fn set(to: &mut View<f64, 1>, value: impl FnMut(usize) -> f64) -> Result<()> {
    to.copy_from_slice(&table(to.len(), value))
}

impl Rule<f64, 1, f64, 1, 2> for Quotient {
    fn run(&mut self, output: &mut View<f64, 1>, [a, b]: [&View<f64, 1>; 2]) -> Result<()> {
        let (a, b) = (a.to_vec()?, b.to_vec()?);
        set(output, |i| a[i] / b[i])
    }

    fn backward(
        &mut self,
        at: Point<f64, 1, f64, 1, 2>,
        [by_a, by_b]: [Option<&mut View<f64, 1>>; 2],
        seed: &View<f64, 1>,
    ) -> Result<()> {
        let (b, y, seed) = (at.inputs[1].to_vec()?, at.output.to_vec()?, seed.to_vec()?);
        by_a.map_or(Ok(()), |by_a| set(by_a, |i| self.0 * seed[i] / b[i]))?;
        by_b.map_or(Ok(()), |by_b| set(by_b, |i| -self.0 * seed[i] * y[i] / b[i]))
    }

    fn forward(
        &mut self,
        at: Point<f64, 1, f64, 1, 2>,
        result: &mut View<f64, 1>,
        tangents: [Option<&View<f64, 1>>; 2],
    ) -> Result<()> {
        let (b, y) = (at.inputs[1].to_vec()?, at.output.to_vec()?);
        let [of_a, of_b] = tangents.map(|tangent| tangent.map_or(Ok(vec![0.0; b.len()]), View::to_vec));
        let (of_a, of_b) = (of_a?, of_b?);
        set(result, |i| (of_a[i] - y[i] * of_b[i]) / b[i])
    }
}

#[test]
fn rules_compose_with_kernels_and_checkpoints() {
    for steps in [2, 35] {
        assert_derivatives(
            5,
            |tape, y, x| {
                let mut u = Line::full(tape.queue(), "u", [5], 1.0)?;
                tape.checkpointed(steps, |tape, _| {
                    tape.parallel_for("raise", 0..5, kernel!(|i| u[i] += x[i] * x[i]))?;
                    tape.custom("quotient", y, [x, &u], Quotient(1.0))?;
                    tape.linear(
                        "reverse",
                        &mut u,
                        y,
                        |to, from| to.copy_from(&from.slice((0..5).rev())),
                        |to, from| to.copy_from(&from.slice((0..5).rev())),
                    )?;
                    let fold = |u: &mut View<f64, 1>| {
                        let old = u.to_vec()?;
                        set(u, |i| [0.0, old[1], old[2], old[3] + old[0], old[4]][i])
                    };
                    tape.linear_in_place("wrap", &mut u, |u| u.copy_within(3..4, 0..1), fold)
                })?;
                let copy = Line::full(tape.queue(), "constant", [2], 2.0)?;
                tape.custom("constant", &mut y.slice_mut(..2), [&copy, &copy], Quotient(1.0))
            },
            |x| {
                let (mut u, mut y) = (vec![1.0; 5], Vec::new());
                for _ in 0..steps {
                    y = table(5, |i| x[i] / (u[i] + x[i] * x[i]));
                    u = table(5, |i| y[if i == 0 { 1 } else { 4 - i }]);
                }
                y[..2].fill(1.0);
                y
            },
        );
    }
}

#[test]
fn finite_differences_find_a_wrong_rule() {
    each_device(|q| {
        let x = upload(q, "x", &[1.0, 2.0, 4.0, 3.0])?;
        let check = |factor| {
            check_gradient(&x, |tape, x| {
                let mut y = Line::zeros(q, "y", [3])?;
                tape.custom("quotient", &mut y, [&x.slice(1..), &x.slice(..3)], Quotient(factor))?;
                tape.parallel_reduce("loss", 0..3, Sum, kernel!(|i| y[i] * y[i]))
            })
        };
        assert!(check(1.0)? < 1e-8);
        let error = error_of(check(1.001));
        assert!(
            error.kind() == ErrorKind::Numerical && error.to_string().contains("finite differences give"),
            "{error}"
        );
        Ok(())
    });
}

#[test]
fn what_takes_no_part_has_the_derivative_zero() {
    each_device(|q| {
        let x = upload(q, "x", &[1.0, 2.0])?;
        let unused = upload(q, "unused", &[3.0])?;
        let mut y = upload(q, "y", &[4.0, 5.0])?;
        let factor = 7.0;
        let mut tape = Tape::new(q);
        tape.watch(&factor)?;
        tape.include(&unused)?;
        tape.parallel_for("empty", 0..0, kernel!(|i: usize| y[i] = factor * x[i]))?;
        let gradients = tape.backward_from(&y, &x)?;
        let (by_x, by_unused, by_factor, absent) = gradients.of((&x, Some(&unused), &factor, None::<&Line>))?;
        assert_eq!((by_x.to_vec()?, by_unused.unwrap().to_vec()?, by_factor), (vec![0.0; 2], vec![0.0], 0.0));
        assert!(absent.is_none());
        Ok(())
    });
}

#[test]
fn every_sweep_takes_a_collective_step() {
    each_device(|q| {
        let x = upload(q, "x", &[1.0])?;
        let mut unrelated = upload(q, "unrelated", &[2.0])?;
        let calls = [Cell::new(0), Cell::new(0)];
        let count = |k: usize| {
            let calls = &calls[k];
            move |_: &mut View<f64, 1>| {
                calls.set(calls.get() + 1);
                Ok(())
            }
        };
        let mut tape = Tape::new(q);
        tape.include(&x)?;
        tape.checkpointed(40, |tape, _| tape.linear_collective("count", &mut unrelated, count(0), count(1)))?;
        assert_eq!(tape.backward_from(&x, &x)?.of(&x)?.to_vec()?, [1.0]);
        assert_eq!(calls.each_ref().map(Cell::take), [80, 40]);
        assert_eq!(tape.forward(&x, &x)?.of(&x)?.to_vec()?, [1.0]);
        assert_eq!(calls.each_ref().map(Cell::take), [80, 0]);
        Ok(())
    });
}

#[test]
fn a_rule_finds_zeros_in_its_results() {
    assert_derivatives(
        3,
        |tape, y, x| {
            let q = tape.queue().clone();
            let add_first_two = move |to: &mut View<f64, 1>, from: &View<f64, 1>| {
                q.parallel_for("add", 0..2, kernel!(|i| to[i] += from[i]))
            };
            tape.copy(y, x)?;
            tape.linear("first two", y, x, add_first_two.clone(), add_first_two)
        },
        |x| vec![x[0], x[1], 0.0],
    );
}

#[test]
fn finite_differences_suit_inputs_of_very_different_sizes() {
    each_device(|q| {
        let x = upload(q, "x", &[2e11f64, 1e-6])?;
        assert!(check_gradient(&x, |tape, x| tape.parallel_reduce("loss", 0..2, Sum, kernel!(|i| x[i].ln())))? < 1e-7);
        Ok(())
    });
}
