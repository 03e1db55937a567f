//! Stencils, whose adjoints are gathers.

use super::{assert_derivatives, elementwise};
use crate::support::{each_device, table, upload};
use granum::{Tape, prelude::*};

#[test]
fn edges_that_wrap_are_clamped_or_are_guarded() {
    for n in [1, 2, 37] {
        elementwise!(n, |x, i| x[(i + 1) % n] * x[(i + n - 1) % n].sin() - x[i]);
        elementwise!(n, |x, i| x[i.saturating_sub(2)] / x[(i + 1).min(n - 1)] + x[if i == 0 { n - 1 } else { i - 1 }]);
        elementwise!(n, |x, i| if i > 0 && i + 3 < n { x[i - 1] * x[i + 3] } else { x[i] * x[i] });
    }
}

#[test]
fn a_flat_array_with_signed_indices() {
    let width = 6;
    assert_derivatives(
        30,
        |tape, y, x| {
            let laplace = kernel!(|k: i32| {
                let at = |shift: i32| x[(k + 10 + shift) as usize];
                y[(k + 10) as usize] = at(-width) * at(width) + at(-1) + at(1) - 4.0 * at(0);
            });
            tape.parallel_for("flat", -4..14, laplace)
        },
        |x| {
            table(
                30,
                |k| if (6..24).contains(&k) { x[k - 6] * x[k + 6] + x[k - 1] + x[k + 1] - 4.0 * x[k] } else { 0.0 },
            )
        },
    );
}

#[test]
fn waves_in_a_box_with_components() {
    assert_derivatives(
        2 * 6 * 5,
        |tape, y, x| {
            let q = tape.queue().clone();
            let mut now = Array::<f64, 3>::zeros(&q, "now", [2, 6, 5])?;
            let mut before = Array::<f64, 3>::zeros(&q, "before", [2, 6, 5])?;
            tape.parallel_for("start", now.indices(), kernel!(|[c, i, j]| now[[c, i, j]] = x[30 * c + 5 * i + j]))?;
            for _ in 0..3 {
                let step = kernel!(|[j, i]: [usize; 2]| {
                    for c in 0..2 {
                        let around =
                            now[[c, i - 1, j]] + now[[c, i + 1, j]] + now[[1 - c, i, j - 1]] * now[[c, i, j + 1]];
                        before[[c, i, j]] = 0.3 * around - before[[c, i, j]];
                    }
                });
                tape.parallel_for("step", [1..4, 1..5], step)?;
                std::mem::swap(&mut now, &mut before);
            }
            tape.parallel_for("end", 0..60, kernel!(|k| y[k] = now[[k / 30, k / 5 % 6, k % 5]]))
        },
        |x| {
            let (mut now, mut before) = (x.to_vec(), vec![0.0; 60]);
            for _ in 0..3 {
                for k in (0..60).filter(|k| (1..5).contains(&(k / 5 % 6)) && (1..4).contains(&(k % 5))) {
                    before[k] = 0.3 * (now[k - 5] + now[k + 5] + now[(k + 30) % 60 - 1] * now[k + 1]) - before[k];
                }
                std::mem::swap(&mut now, &mut before);
            }
            now
        },
    );
}

/// A scatter would add in an order that depends on the device.
#[test]
fn the_adjoint_of_a_stencil_has_the_same_bits_on_every_device() {
    let values = super::sample(1, 3000);
    let mut first = None;
    each_device(|q| {
        let x = upload(q, "x", &values)?;
        let mut tape = Tape::new(q);
        tape.parallel_reduce(
            "stencil",
            2..2998,
            Sum,
            kernel!(|i| (x[i - 2] + 0.3 * x[i - 1] - x[i] / 7.0 + x[i + 1]) * x[i + 2]),
        )?;
        let gradient = tape.backward()?.of(&x)?.to_vec()?;
        assert!(*first.get_or_insert(gradient.clone()) == gradient);
        Ok(())
    });
}

/// Its adjoint loads a shadow, zeroes it, and sums what it has loaded. The last vector of a CPU does so under a mask.
#[test]
fn one_element_overwrites_a_whole_array() {
    assert_derivatives(
        35,
        |tape, y, x| {
            tape.copy(y, x)?;
            tape.parallel_for("spread", 0..35, kernel!(|i| y[i] = x[0]))
        },
        |x| vec![x[0]; 35],
    );
}
