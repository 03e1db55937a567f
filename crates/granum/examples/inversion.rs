//! Recovers a hidden wave speed from recorded signals, by the gradient of their misfit.
//!
//! Usage: `inversion FOLDER [EDGE] [ITERATIONS]`. Shots are fired in turn from a ring of stations, and all stations listen.
//! It writes pictures of the true speed and of every fifth guess, and checks that the guess has come near the truth.

use granum::{Result, Tape, prelude::*};
use std::f64::consts::{PI, TAU};
use std::{fs::File, path::Path};

const STATIONS: usize = 24;
const SHOTS: usize = 6;
/// The speed around the hidden bodies, in cells for each step. The scheme is stable up to 0.7.
const BACKGROUND: f64 = 0.5;
/// The most that the bodies add to that or take from it.
const CONTRAST: f64 = 0.04;

type Speed = Array<f64, 2>;
/// By step, shot and station.
type Signals = Array<f64, 3>;

/// A fast body and a slow one, at a point of the unit square.
#[granum::device]
fn hidden(x: f64, y: f64) -> f64 {
    let body = |centre: [f64; 2], radius: f64| (-(((x - centre[0]).hypot(y - centre[1]) / radius).powi(4))).exp();
    BACKGROUND + CONTRAST * (body([0.42, 0.4], 0.1) - body([0.58, 0.61], 0.08))
}

#[granum::device]
fn station(number: usize, n: usize) -> [usize; 2] {
    let (sin, cos) = (TAU * number as f64 / STATIONS as f64).sin_cos();
    [cos, sin].map(|along| (n as f64 * (0.5 + 0.36 * along)) as usize)
}

/// What the stations record. Nothing in it knows about gradients, but that its launches go to a tape.
fn simulate(tape: &mut Tape, speed: &Speed) -> Result<Signals> {
    let q = &tape.queue().clone();
    let n = speed.extent(0);
    let steps = 5 * n / 2;
    let mut now = Array::<f64, 3>::zeros(q, "now", [SHOTS, n, n])?;
    let mut before = Array::<f64, 3>::zeros(q, "before", [SHOTS, n, n])?;
    let mut signals = Signals::zeros(q, "signals", [steps, SHOTS, STATIONS])?;
    tape.checkpointed(steps, |tape, step| {
        let advance = kernel!(|[s, i, j]: [usize; 3]| {
            let centre = now[[s, i, j]];
            let curvature =
                now[[s, i - 1, j]] + now[[s, i + 1, j]] + now[[s, i, j - 1]] + now[[s, i, j + 1]] - 4.0 * centre;
            // The rim absorbs the waves.
            let depth = i.min(j).min(n - 1 - i).min(n - 1 - j) as f64 / (0.12 * n as f64);
            let damping = 10.0 / n as f64 * (1.0 - depth).max(0.0);
            let next = 2.0 * centre - (1.0 - damping) * before[[s, i, j]] + speed[[i, j]].powi(2) * curvature;
            before[[s, i, j]] = next / (1.0 + damping);
        });
        tape.parallel_for("advance", [0..SHOTS, 1..n - 1, 1..n - 1], advance)?;
        std::mem::swap(&mut now, &mut before);

        let phase = (PI * (step as f64 / (0.4 * n as f64) - 1.0)).powi(2);
        let pulse = (1.0 - 2.0 * phase) * (-phase).exp();
        let fire = kernel!(|s: usize| {
            let [i, j] = station(s * STATIONS / SHOTS, n);
            now[[s, i, j]] += pulse;
        });
        tape.parallel_for("fire", 0..SHOTS, fire)?;
        let listen = kernel!(|[s, r]: [usize; 2]| {
            let [i, j] = station(r, n);
            signals[[step, s, r]] = now[[s, i, j]];
        });
        tape.parallel_for("listen", [0..SHOTS, 0..STATIONS], listen)
    })?;
    Ok(signals)
}

fn misfit_and_gradient(speed: &Speed, recorded: &Signals) -> Result<(f64, Speed)> {
    let mut tape = Tape::new(speed.queue());
    let signals = simulate(&mut tape, speed)?;
    let misfit =
        tape.parallel_reduce("misfit", signals.indices(), Sum, kernel!(|at| (signals[at] - recorded[at]).powi(2)))?;
    Ok((misfit, tape.backward()?.of(speed)?))
}

/// Red is fast and blue is slow.
fn draw(speed: &Speed, file: &Path) -> Result<(), Box<dyn std::error::Error>> {
    const ZOOM: usize = 4;
    let size = ZOOM * speed.extent(0);
    let speed = speed.host()?;
    let colour = |pixel: usize| {
        let excess = (speed[[pixel / size / ZOOM, pixel % size / ZOOM]] - BACKGROUND) / CONTRAST;
        [1.0 + excess, 1.0 - 0.8 * excess.abs(), 1.0 - excess].map(|share| (255.0 * share) as u8)
    };
    let file = File::create(file).map_err(|error| format!("cannot write {}: {error}", file.display()))?;
    let mut encoder = png::Encoder::new(file, size as u32, size as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&Vec::from_iter((0..size * size).flat_map(colour)))?;
    Ok(writer.finish()?)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args_os().nth(1).ok_or("usage: inversion FOLDER [EDGE] [ITERATIONS]")?;
    let folder = Path::new(&folder);
    let number = |position, default, least| {
        let number = std::env::args().nth(position).map_or(Ok(default), |text| text.parse::<u16>());
        number.ok().filter(|&number| number >= least).map(usize::from)
    };
    let n = number(2, 96, 24).ok_or("the edge is a number from 24 to 65535")?;
    let iterations = number(3, 40, 10).ok_or("the iterations are a number from 10 to 65535")?;
    std::fs::create_dir_all(folder).map_err(|error| format!("cannot make {}: {error}", folder.display()))?;

    let q = &Queue::auto()?;
    let truth = Speed::from_fn(q, "truth", [n, n], kernel!(|[i, j]| hidden(i as f64 / n as f64, j as f64 / n as f64)))?;
    let recorded = simulate(&mut Tape::new(q), &truth)?;
    draw(&truth, &folder.join("truth.png"))?;

    let mut speed = Speed::full(q, "speed", [n, n], BACKGROUND)?;
    let mut previous: Option<(Speed, f64)> = None;
    let mut errors = Vec::new();
    for iteration in 0..=iterations {
        let (misfit, mut gradient) = misfit_and_gradient(&speed, &recorded)?;
        let error =
            q.parallel_reduce("error", speed.indices(), Sum, kernel!(|at| (speed[at] - truth[at]).powi(2)))?.sqrt();
        errors.push(error);
        println!(
            "iteration {iteration}: the misfit is {misfit:.3e}, and {:.0}% of the error is left",
            100.0 * error / errors[0]
        );
        if iteration % 5 == 0 {
            draw(&speed, &folder.join(format!("guess_{iteration:03}.png")))?;
        }
        // The speed is known near the stations.
        let mask = kernel!(|[i, j]: [usize; 2]| {
            if (i as f64 / n as f64 - 0.5).hypot(j as f64 / n as f64 - 0.5) > 0.3 {
                gradient[[i, j]] = 0.0;
            }
        });
        q.parallel_for("mask", [0..n, 0..n], mask)?;
        // Barzilai and Borwein's length of step, from how the gradient has changed over the last one.
        let length = match &previous {
            None => {
                0.2 * CONTRAST / q.parallel_reduce("steepest", [0..n, 0..n], Max, kernel!(|at| gradient[at].abs()))?
            }
            Some((old, length)) => {
                let change = kernel!(
                    |at: [usize; 2]| [old[at], old[at] - gradient[at]].map(|part| part * (old[at] - gradient[at]))
                );
                let [along, square] = q.parallel_reduce("change", [0..n, 0..n], Sum, change)?;
                length * along.abs() / square
            }
        };
        q.parallel_for(
            "descend",
            [0..n, 0..n],
            kernel!(|at| speed[at] = (speed[at] - length * gradient[at]).clamp(0.3, 0.65)),
        )?;
        previous = Some((gradient, length));
    }
    if errors[iterations] < 0.5 * errors[0] { Ok(()) } else { Err("more than half of the error is left".into()) }
}
