//! What a tape keeps, and time loops that it replays.

use super::{Line, assert_derivatives};
use crate::support::table;
use granum::prelude::*;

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
