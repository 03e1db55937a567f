//! Branches, loops and variables within a kernel.

use super::{assert_derivatives, elementwise};
use crate::support::{assert_holds, each_device, upload};
use granum::{Tape, prelude::*};

#[test]
fn a_product_in_a_loop_of_run_time_length() {
    each_device(|q| {
        let x = upload(q, "x", &[2.0, 3.0, 4.0])?;
        let mut tape = Tape::new(q);
        let product = kernel!(|_| {
            let mut product = 1.0;
            for k in 0..x.len() {
                product *= x[k];
            }
            product
        });
        assert_eq!(tape.parallel_reduce("product", 0..1, Sum, product)?, 24.0);
        assert_holds(&tape.backward()?.of(&x)?, &[12.0, 8.0, 6.0]);
        Ok(())
    });
}

#[test]
fn while_loops_and_early_exits() {
    elementwise!(19, |x, i| 'found: {
        let mut value = x[i];
        let mut sum = 0.0;
        while value < 20.0 {
            value = value * x[(i + 1) % 19].exp() + 0.3;
            if value.sin() > 0.9 {
                break 'found value * sum;
            } else if value.cos() > 0.5 {
                continue;
            }
            for k in 0..i {
                sum += (value * x[k]).sin();
                if sum > 2.0 {
                    break;
                }
                sum *= 0.9 + 0.1 * x[k];
            }
        }
        sum / value
    });
}

#[test]
fn nested_loops_that_leave_each_other() {
    elementwise!(13, |x, i| {
        let mut state = (x[i], 1.0f64);
        'outer: for a in 0..i + 2 {
            for b in (0..5).rev() {
                state = (state.1 * x[(a + b) % 13], state.0.cos() + state.1 * 0.25);
                if state.0 > 1.2 {
                    continue 'outer;
                } else if a > 6 && state.1 < 0.8 {
                    break 'outer;
                }
            }
            state.1 = state.1.abs().sqrt();
        }
        state.0 * state.1
    });
}

#[test]
fn local_arrays_short_and_long() {
    elementwise!(11, |x, i| {
        let mut short = [x[i]; 3];
        let mut long = [0.5; 40];
        for k in 0..i + 30 {
            short[k % 3] *= x[k % 11].sqrt();
            long[7 * k % 40] = long[3 * k % 40] * short[(k + 1) % 3].sin() + x[i];
        }
        short.swap(0, i % 3);
        long.iter().zip(short.iter().cycle()).map(|(a, b)| a * b).sum::<f64>()
    });
}

#[test]
fn references_options_and_iterators() {
    elementwise!(9, |x, i| {
        let larger = if x[i] > x[8 - i] { &x[i] } else { &x[(i + 2) % 9] };
        let first = (i..9).map(|k| x[k] * x[i]).find(|&product| product > 1.1);
        let least = (0..9).filter(|&k| k != i).map(|k| x[k]).min_by(|a, b| a.total_cmp(b)).unwrap();
        first.map_or(least, |product| product.ln()) * *larger
    });
}

#[derive(Clone, Copy, Element)]
struct Particle {
    id: u32,
    mass: f32,
    position: [f64; 3],
}

#[test]
fn structs_with_fields_of_several_types() {
    assert_derivatives(
        12,
        |tape, y, x| {
            let mut particles = Array::<Particle, 1>::zeros(tape.queue(), "particles", [4])?;
            let make = kernel!(|i: usize| {
                particles[i] = Particle { id: i as u32, mass: 2.0, position: [x[3 * i], x[3 * i + 1], x[3 * i + 2]] };
            });
            tape.parallel_for("make", 0..4, make)?;
            tape.parallel_for(
                "move",
                0..4,
                kernel!(|i| particles[i].position[i % 3] *= particles[i].position[(i + 1) % 3]),
            )?;
            let energy = kernel!(|i: usize| {
                let Particle { id, mass, position } = particles[3 - i];
                y[i] = f64::from(mass) * position[id as usize % 3] * position.iter().sum::<f64>();
            });
            tape.parallel_for("energy", 0..4, energy)
        },
        |x| {
            let energy = |i: usize| {
                let mut position = [x[3 * i], x[3 * i + 1], x[3 * i + 2]];
                position[i % 3] *= position[(i + 1) % 3];
                2.0 * position[i % 3] * position.iter().sum::<f64>()
            };
            (0..4).rev().map(energy).collect()
        },
    );
}

#[cfg(feature = "num-complex-0_4")]
#[test]
fn complex_numbers() {
    use num_complex::Complex;
    elementwise!(6, |x, i| {
        let z = Complex::new(x[i], x[5 - i] - 0.2);
        (z.exp() / (z * z + 1.0).sqrt() + z.ln().conj()).norm() + z.arg()
    });
}
