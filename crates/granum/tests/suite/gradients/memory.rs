//! What a tape keeps, and time loops that it replays.

use super::{Line, assert_derivatives};
use crate::support::{affordable, assert_filled, assert_holds, each_device, in_child, lasting, table};
use granum::{Result, Tape, prelude::*};

/// A ring whose steps have an array of their own, a reduction, a source from the host and a record.
#[test]
fn checkpoints_change_no_derivative() {
    for steps in [3, 40] {
        assert_derivatives(
            6,
            |tape, y, x| {
                let q = tape.queue().clone();
                let mut u = Line::zeros(&q, "u", [6])?;
                let mut largest = Array::<f64, 0>::zeros(&q, "largest", [])?;
                tape.copy(&mut u, x)?;
                tape.checkpointed(steps, |tape, step| {
                    let source = table(6, |i| ((step + i) as f64).sin());
                    let mut flux = Line::zeros(&q, "flux", [6])?;
                    tape.parallel_for("flux", 1..6, kernel!(|i| flux[i] += u[i] * u[i - 1] * x[i] + source[i]))?;
                    tape.parallel_reduce_into("largest", 0..2, Max, &mut largest, kernel!(|i| u[i] + i as f64))?;
                    let (mut low, mut high) = u.split_at_mut(0, 2);
                    tape.parallel_for("low", 0..2, kernel!(|i| low[i] -= 0.01 * flux[i + 1] * low[i]))?;
                    tape.parallel_for(
                        "high",
                        0..4,
                        kernel!(|i| high[i] += 0.01 * (flux[i + 1] - flux[i + 2]) / largest[[]]),
                    )?;
                    tape.parallel_for("record", 0..1, kernel!(|_| y[step] = u[step % 6]))
                })
            },
            |x| {
                let mut u = x.to_vec();
                table(steps, |step| {
                    let flux =
                        table(6, |i| if i == 0 { 0.0 } else { u[i] * u[i - 1] * x[i] + ((step + i) as f64).sin() });
                    let largest = u[0].max(u[1] + 1.0);
                    u = table(6, |i| {
                        if i < 2 {
                            u[i] - 0.01 * flux[i + 1] * u[i]
                        } else {
                            u[i] + 0.01 * (flux[i - 1] - flux[i]) / largest
                        }
                    });
                    u[step % 6]
                })
            },
        );
    }
}

#[test]
fn segments_within_segments() {
    const STEPS: usize = 1100;
    assert_derivatives(
        3,
        |tape, y, x| {
            tape.checkpointed(STEPS, |tape, _| {
                tape.parallel_for("step", 0..3, kernel!(|i| y[i] = x[i] + 0.001 * x[(i + 1) % 3].sin()))?;
                std::mem::swap(x, y);
                Ok(())
            })?;
            tape.copy(y, x)
        },
        |x| (0..STEPS).fold(x.to_vec(), |x, _| table(3, |i| x[i] + 0.001 * x[(i + 1) % 3].sin())),
    );
}

/// The most memory that a tape of `work` and its gradient by `x` take, in arrays like `x`.
fn states_of(x: &mut Line, work: impl FnOnce(&mut Tape, &mut Line) -> Result<()>) -> Result<(usize, Line)> {
    let q = x.queue().clone();
    let before = q.pool().stats()?.in_use;
    let mut tape = Tape::new(&q);
    work(&mut tape, x)?;
    let gradient = tape.backward()?.of(&*x)?;
    Ok(((q.pool().stats()?.peak - before) / (8 * x.len()), gradient))
}

/// The cases are in the order of their peaks, which a process cannot reset.
#[test]
fn a_tape_saves_only_what_is_overwritten_and_needed() -> Result<()> {
    in_child("gradients::memory::a_tape_saves_only_what_is_overwritten_and_needed", |q| {
        let n = affordable(q, 256, 16);
        let ones = || Line::full(q, "x", [n], 1.0);
        let (states, gradient) = states_of(&mut ones()?, |tape, x| {
            let mut y = Line::zeros(q, "y", [n])?;
            tape.copy(&mut y, x)?;
            for _ in 0..100 {
                tape.parallel_for("linear", 0..n, kernel!(|i| y[i] = 0.5 * y[i] + 0.5 * x[i] * x[i]))?;
            }
            tape.parallel_reduce("loss", 0..n, Sum, kernel!(|i| y[i])).map(drop)
        })?;
        assert!(states <= 3, "a step that is linear in what it overwrites has taken {states} states");
        assert_filled(&gradient, 2.0);

        let (states, gradient) = states_of(&mut ones()?, |tape, x| {
            let mut history = Array::<f64, 2>::zeros(q, "history", [11, n])?;
            tape.copy(&mut history.slice_mut((0, ..)), x)?;
            for t in 0..10 {
                tape.parallel_for(
                    "step",
                    0..n,
                    kernel!(|i| history[[t + 1, i]] = history[[t, i]] * history[[t, (i + 1) % n]]),
                )?;
            }
            tape.parallel_reduce("loss", 0..n, Sum, kernel!(|i| history[[10, i]])).map(drop)
        })?;
        assert!(states <= 23, "a history of 11 rows has taken {states}");
        assert_filled(&gradient, 1024.0);

        let steps = affordable(q, 10_000, 1100);
        let (states, gradient) = states_of(&mut ones()?, |tape, x| {
            let mut u = Line::full(q, "u", [n], 1.0)?;
            tape.checkpointed(steps, |tape, _| {
                let mut next = Line::zeros(q, "next", [n])?;
                tape.parallel_for("step", 0..n, kernel!(|i| next[i] = u[i] * x[i]))?;
                u = next;
                Ok(())
            })?;
            tape.parallel_reduce("loss", 0..n, Sum, kernel!(|i| u[i])).map(drop)
        })?;
        assert!(states <= 75, "{steps} steps have taken {states} states");
        assert_filled(&gradient, steps as f64);
        Ok(())
    })
}

#[test]
fn rows_of_a_history_are_kept_when_they_are_overwritten() {
    assert_derivatives(
        4,
        |tape, y, x| {
            let mut ring = Array::<f64, 2>::zeros(tape.queue(), "ring", [3, 4])?;
            tape.parallel_for("start", 0..4, kernel!(|i| ring[[0, i]] = x[i]))?;
            for t in 0..7 {
                tape.parallel_for(
                    "step",
                    0..4,
                    kernel!(|i| ring[[(t + 1) % 3, i]] = ring[[t % 3, i]].sin() * ring[[t % 3, 3 - i]]),
                )?;
            }
            tape.copy(y, &ring.slice((1, ..)))
        },
        |x| (0..7).fold(x.to_vec(), |u, _| table(4, |i| u[i].sin() * u[3 - i])),
    );
}

/// On a GPU so many values are saved that the launch is made in parts.
#[test]
fn a_loop_gets_the_storage_that_it_needs() {
    each_device(|q| {
        let (n, trips) = (lasting(q, 20_000, 3), 2000);
        let x = Line::full(q, "x", [n], 1.0)?;
        let mut tape = Tape::new(q);
        tape.parallel_reduce("powers", 0..n, Sum, kernel!(|i| (0..trips + i % 2).fold(1.0, |power, _| power * x[i])))?;
        assert_holds(&tape.backward()?.of(&x)?, &table(n, |i| (trips + i % 2) as f64));
        Ok(())
    });
}

#[test]
fn a_replay_does_without_an_array_that_changes_no_result() {
    super::assert_derivatives(
        3,
        |tape, y, x| {
            let flags = Array::<u32, 1>::zeros(tape.queue(), "flags", [3])?;
            tape.checkpointed(33, |tape, _| {
                tape.parallel_for(
                    "step",
                    0..3,
                    kernel!(|i| {
                        let own = y[i];
                        let again = y[i];
                        y[i] = 0.5 * (if flags[i] == 0 { own } else { again }).sin() + x[i];
                    }),
                )
            })
        },
        |x| x.iter().map(|x| (0..33).fold(0.0f64, |y, _| 0.5 * y.sin() + x)).collect(),
    );
}
