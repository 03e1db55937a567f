//! Scratch, barriers, nested ranges and collectives.

use super::{Line, assert_close, assert_derivatives, sample};
use crate::support::{each_device, table, upload};
use granum::prelude::*;

#[test]
fn sweeps_over_scratch_with_barriers() {
    for size in [1, 5] {
        assert_derivatives(
            24,
            |tape, y, x| {
                let sweeps = kernel!(|team: Team| {
                    let first = 12 * team.league_rank();
                    let mut now = team.scratch::<f64, 1>([12]);
                    team.threads(0..12).for_each(|i| now[i] = x[first + i]);
                    for _ in 0..team.league_rank() + 2 {
                        let mut next = team.scratch::<f64, 1>([12]);
                        team.threads(0..12).for_each(|i| next[i * i % 12] += now[i].sin() * now[(i + 1) % 12]);
                        team.all(0..12).for_each(|i| now[i] = 0.5 * now[i] + 0.2 * next[11 - i]);
                    }
                    team.threads(0..12).for_each(|i| y[first + i] = now[i]);
                });
                tape.parallel_for("sweeps", Teams::new(2).size(size), sweeps)
            },
            |x| {
                let sweep = |now: Vec<f64>, _| {
                    let mut next = [0.0; 12];
                    (0..12).for_each(|i| next[i * i % 12] += now[i].sin() * now[(i + 1) % 12]);
                    table(12, |i| 0.5 * now[i] + 0.2 * next[11 - i])
                };
                x.chunks(12).enumerate().flat_map(|(team, part)| (0..team + 2).fold(part.to_vec(), sweep)).collect()
            },
        );
    }
}

#[test]
fn nested_reductions_and_scans() {
    for teams in [Teams::new(3), Teams::new(3).size(4).lanes(2)] {
        assert_derivatives(
            21,
            |tape, y, x| {
                let softmax = kernel!(|team: Team| {
                    let first = 7 * team.league_rank();
                    let largest = team.threads(0..7).reduce(Max, |j| x[first + j]);
                    let sum: f64 = team.all(0..7).sum(|j| (x[first + j] - 0.5 * largest).exp());
                    let product = team.threads([0..2, 0..3]).reduce(Product, |[a, b]| x[3 * a + b]);
                    let total = team.threads(0..7).scan(
                        Sum,
                        |j| x[first + j] * team.lanes(0..j).sum(|k| x[k]),
                        |j, before| y[first + j] = before * product / sum,
                    );
                    team.single(|| y[first] += total * simd(0..3).sum(|k| x[k].ln()));
                });
                tape.parallel_for("softmax", teams, softmax)?;
                tape.parallel_for("grid", teams, kernel!(|team| team.grid(0..21).for_each(|i| y[i] *= x[i])))
            },
            |x| {
                let row = |own: &[f64]| {
                    let largest = own.iter().copied().fold(0.0, f64::max);
                    let factor =
                        x[..6].iter().product::<f64>() / own.iter().map(|x| (x - 0.5 * largest).exp()).sum::<f64>();
                    let before = |end| (0..end).map(|j| own[j] * x[..j].iter().sum::<f64>()).sum::<f64>();
                    let extra = before(7) * x[..3].iter().map(|x| x.ln()).sum::<f64>();
                    table(7, |j| own[j] * if j == 0 { extra } else { before(j) * factor })
                };
                x.chunks(7).flat_map(row).collect()
            },
        );
    }
}

#[test]
fn collectives_warps_and_reductions_over_teams() {
    assert_derivatives(
        16,
        |tape, y, x| {
            let mut largest = Array::<f64, 0>::zeros(tape.queue(), "largest", [])?;
            let exchange = kernel!(|team: Team| {
                let i = 8 * team.league_rank() + team.rank();
                let mut own = team.thread_scratch::<f64, 1>([2]);
                own[i % 2] = x[i].exp();
                let warp = team.warp::<4>();
                let neighbour = warp.shuffle(own[0] + own[1], team.rank() % 4 / 2) * warp.reduce(Sum, x[i]);
                y[i] = team.scan(Product, x[i]) + team.broadcast(x[i] * x[i], 3) * team.reduce(Sum, x[i]) + neighbour;
                x[i].sin()
            });
            tape.parallel_reduce_into("exchange", Teams::new(2).size(8), Max, &mut largest, exchange)?;
            tape.parallel_for("scale", 0..16, kernel!(|i| y[i] *= largest[[]]))
        },
        |x| {
            let largest = x.iter().map(|x| x.sin()).fold(0.0, f64::max);
            table(16, |i| {
                let (team, warp) = (&x[i / 8 * 8..][..8], &x[i / 4 * 4..][..4]);
                let neighbour = warp[i % 4 / 2].exp() * warp.iter().sum::<f64>();
                largest
                    * (team[..i % 8].iter().product::<f64>() + team[3] * team[3] * team.iter().sum::<f64>() + neighbour)
            })
        },
    );
}

#[test]
fn scratch_is_cleared_only_when_all_threads_are_done_with_its_adjoint() {
    assert_derivatives(
        4,
        |tape, y, x| {
            let reverse = kernel!(|team: Team| {
                let mut ring = team.scratch::<f64, 1>([4]);
                ring[3 - team.rank()] = x[team.rank()];
                team.barrier();
                y[team.rank()] = ring[team.rank()];
            });
            tape.parallel_for("reverse", Teams::new(1).size(4), reverse)
        },
        |x| table(4, |i| x[3 - i]),
    );
}

#[test]
fn each_thread_has_the_indices_that_it_had_in_the_launch() {
    each_device(|q| {
        let x = upload(q, "x", &sample(1, 17))?;
        let mut y = Line::zeros(q, "y", [6])?;
        let partial_sums = kernel!(|team: Team| {
            let mut own = 0.0;
            team.threads(0..7).for_each(|i| own += x[i]);
            team.grid(0..17).for_each(|i| own += x[i]);
            y[3 * team.league_rank() + team.rank()] = own;
        });
        let mut tape = granum::Tape::new(q);
        tape.parallel_for("partial sums", Teams::new(2).size(3), partial_sums)?;
        // The map is linear, whichever indices a device gives to a thread.
        assert_close("the tangent", &tape.forward(&x, &x)?.of(&y)?.to_vec()?, &y.to_vec()?);
        Ok(())
    });
}
