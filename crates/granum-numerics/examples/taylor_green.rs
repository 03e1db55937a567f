//! The Taylor-Green vortex: a smooth flow in a periodic cube that breaks down into turbulence.
//!
//! The Navier-Stokes equations are solved for the Fourier coefficients of the velocity, with the classical Runge-Kutta
//! method. The product `u × ω` is taken on the grid, and the upper third of the wave numbers is dropped against
//! aliasing. The program checks that the flow has no divergence, that it loses just the energy that viscosity takes,
//! and that it begins as Taylor and Green's series of 1937 says.
//!
//! ```sh
//! cargo run --release -p granum-numerics --example taylor_green -- DIR [POINTS] [TIME]   # then open DIR/vortex.pvd
//! ```

use granum::{Result, device, prelude::*};
use granum_io::vtk::{DataSet, Grid, Series};
use granum_numerics::Complex;
use granum_numerics::fft::{Norm, RealFft, fftfreq};
use std::array::from_fn;
use std::{env, error::Error, f64::consts::TAU, fs, path::PathBuf};

const VISCOSITY: f64 = 1.0 / 400.0;
/// The time between two files.
const INTERVAL: f64 = 0.25;

/// The first axis of these is the component, and the others are x, y and z.
type Field = Array<f64, 4>;
type Spectrum = Array<Complex<f64>, 4>;

/// The wave vector of a mode on a grid of `n` points along each edge, whose length is 2π.
#[device]
fn wave_vector([i, j, k]: [usize; 3], n: usize) -> [f64; 3] {
    [fftfreq(i, n, 1.0 / n as f64), fftfreq(j, n, 1.0 / n as f64), k as f64]
}

#[device]
fn vector_at<T: Element>(field: &View<T, 4>, [i, j, k]: [usize; 3]) -> [T; 3] {
    from_fn(|component| field[[component, i, j, k]])
}

#[device]
fn dot(wave: [f64; 3], mode: [Complex<f64>; 3]) -> Complex<f64> {
    mode[0] * wave[0] + mode[1] * wave[1] + mode[2] * wave[2]
}

#[device]
fn curl(wave: [f64; 3], mode: [Complex<f64>; 3]) -> [Complex<f64>; 3] {
    from_fn(|c| {
        (mode[(c + 2) % 3] * wave[(c + 1) % 3] - mode[(c + 1) % 3] * wave[(c + 2) % 3]) * Complex::new(0.0, 1.0)
    })
}

/// The right-hand side of the equations, with the arrays that it needs.
struct Equations {
    q: Queue,
    n: usize,
    fft: RealFft<f64, 4>,
    velocity: Field,
    vorticity: Field,
}

impl Equations {
    fn new(q: &Queue, n: usize) -> Result<Equations> {
        let shape = [3, n, n, n];
        Ok(Equations {
            q: q.clone(),
            n,
            fft: RealFft::new(q, shape, &[1, 2, 3])?.norm(Norm::Forward),
            velocity: Array::zeros(q, "velocity", row_major(shape))?,
            vorticity: Array::zeros(q, "vorticity", row_major(shape))?,
        })
    }

    fn spectrum(&self, label: &str) -> Result<Spectrum> {
        Array::zeros(&self.q, label, row_major(self.fft.spectrum_shape()))
    }

    fn modes(&self) -> [std::ops::Range<usize>; 3] {
        [0..self.n, 0..self.n, 0..self.n / 2 + 1]
    }

    fn initial_state(&mut self) -> Result<Spectrum> {
        let spacing = TAU / self.n as f64;
        let velocity = &mut self.velocity;
        self.q.parallel_for(
            "vortex",
            [0..self.n, 0..self.n, 0..self.n],
            kernel!(|[i, j, k]: [usize; 3]| {
                let [x, y, z] = [i, j, k].map(|index| index as f64 * spacing);
                velocity[[0, i, j, k]] = x.sin() * y.cos() * z.cos();
                velocity[[1, i, j, k]] = -x.cos() * y.sin() * z.cos();
                velocity[[2, i, j, k]] = 0.0;
            }),
        )?;
        let mut state = self.spectrum("state")?;
        self.fft.forward(&mut state, &self.velocity)?;
        Ok(state)
    }

    /// Puts the velocity and the vorticity of a state on the grid.
    fn synthesise(&mut self, work: &mut Spectrum, state: &Spectrum) -> Result<()> {
        let n = self.n;
        self.q.parallel_for(
            "curl",
            self.modes(),
            kernel!(|[i, j, k]: [usize; 3]| {
                let mode = curl(wave_vector([i, j, k], n), vector_at(state, [i, j, k]));
                (0..3).for_each(|c| work[[c, i, j, k]] = mode[c]);
            }),
        )?;
        self.fft.inverse(&mut self.vorticity, work)?;
        self.fft.inverse(&mut self.velocity, state)
    }

    fn evaluate(&mut self, rate: &mut Spectrum, state: &Spectrum) -> Result<()> {
        self.synthesise(rate, state)?;
        let n = self.n;
        let velocity = &self.velocity;
        let product = &mut self.vorticity;
        self.q.parallel_for(
            "cross",
            [0..n, 0..n, 0..n],
            kernel!(|[i, j, k]: [usize; 3]| {
                let u = vector_at(velocity, [i, j, k]);
                let w = vector_at(product, [i, j, k]);
                (0..3).for_each(|c| {
                    product[[c, i, j, k]] = u[(c + 1) % 3] * w[(c + 2) % 3] - u[(c + 2) % 3] * w[(c + 1) % 3]
                });
            }),
        )?;
        self.fft.forward(rate, &self.vorticity)?;
        self.q.parallel_for(
            "project",
            self.modes(),
            kernel!(|[i, j, k]: [usize; 3]| {
                let wave = wave_vector([i, j, k], n);
                let squared = wave[0] * wave[0] + wave[1] * wave[1] + wave[2] * wave[2];
                let largest = wave[0].abs().max(wave[1].abs()).max(wave[2]);
                let kept = if 3.0 * largest.round() < n as f64 { 1.0 } else { 0.0 };
                // The pressure takes away the part of the force along the wave vector.
                let force = vector_at(rate, [i, j, k]);
                let pressure = dot(wave, force) / squared.max(1.0);
                for c in 0..3 {
                    rate[[c, i, j, k]] =
                        (force[c] - pressure * wave[c]) * kept - state[[c, i, j, k]] * (VISCOSITY * squared);
                }
            }),
        )
    }

    /// Half the mean squares of the velocity, the vorticity and the divergence.
    fn measure(&self, state: &Spectrum) -> Result<Measures> {
        let n = self.n;
        let terms = kernel!(|at: [usize; 3]| {
            let wave = wave_vector(at, n);
            let mode = vector_at(state, at);
            let squares =
                |vector: [Complex<f64>; 3]| vector[0].norm_sqr() + vector[1].norm_sqr() + vector[2].norm_sqr();
            // Other modes also stand for their conjugates, which the spectrum leaves out.
            let weight = if at[2] == 0 || 2 * at[2] == n { 0.5 } else { 1.0 };
            [weight * squares(mode), weight * squares(curl(wave, mode)), weight * dot(wave, mode).norm_sqr()]
        });
        let [energy, enstrophy, divergence] = self.q.parallel_reduce("measure", self.modes(), Sum, terms)?;
        Ok(Measures { energy, enstrophy, divergence: divergence.sqrt() })
    }
}

#[derive(Clone, Copy)]
struct Measures {
    energy: f64,
    enstrophy: f64,
    divergence: f64,
}

struct Flow {
    equations: Equations,
    state: Spectrum,
    trial: Spectrum,
    next: Spectrum,
    rate: Spectrum,
}

impl Flow {
    fn new(q: &Queue, n: usize) -> Result<Flow> {
        let mut equations = Equations::new(q, n)?;
        Ok(Flow {
            state: equations.initial_state()?,
            trial: equations.spectrum("trial")?,
            next: equations.spectrum("next")?,
            rate: equations.spectrum("rate")?,
            equations,
        })
    }

    fn step(&mut self, dt: f64) -> Result<Measures> {
        let Flow { equations, state, trial, next, rate } = self;
        next.copy_from(state)?;
        trial.copy_from(state)?;
        for (weight, reach) in [(1.0 / 6.0, 0.5), (1.0 / 3.0, 0.5), (1.0 / 3.0, 1.0), (1.0 / 6.0, 0.0)] {
            equations.evaluate(rate, trial)?;
            equations.q.parallel_for(
                "stage",
                rate.indices(),
                kernel!(|at: [usize; 4]| {
                    next[at] += rate[at] * (weight * dt);
                    trial[at] = state[at] + rate[at] * (reach * dt);
                }),
            )?;
        }
        std::mem::swap(state, next);
        equations.measure(state)
    }

    fn write(&mut self, series: &mut Series, time: f64) -> Result<()> {
        self.equations.synthesise(&mut self.rate, &self.state)?;
        let Equations { n, velocity, vorticity, .. } = &self.equations;
        // VTK wants the component last.
        let velocity = velocity.permuted([1, 2, 3, 0]);
        let vorticity = vorticity.permuted([1, 2, 3, 0]);
        let image = DataSet::image(Grid::of_points([*n; 3]).spacing([TAU / *n as f64; 3]));
        series.write(time, &image.point_data("velocity", velocity).point_data("vorticity", vorticity))
    }
}

/// Taylor and Green's series, up to the fourth power of the time.
fn early_enstrophy(time: f64) -> f64 {
    let nu = VISCOSITY;
    let coefficients = [
        1.0,
        -6.0 * nu,
        5.0 / 48.0 + 18.0 * nu.powi(2),
        -(5.0 / 3.0 + 36.0 * nu.powi(2)) * nu,
        25.0 / 3168.0 + 1835.0 / 144.0 * nu.powi(2) + 54.0 * nu.powi(4),
    ];
    3.0 / 8.0 * coefficients.iter().rfold(0.0, |sum, coefficient| sum * time + coefficient)
}

fn require(what: &str, error: f64, limit: f64) -> std::result::Result<(), String> {
    if error.abs() <= limit { Ok(()) } else { Err(format!("{what} is off by {error:.1e}, and may be by {limit:.1e}")) }
}

fn main() -> std::result::Result<(), Box<dyn Error>> {
    let usage = "usage: taylor_green DIR [POINTS along an edge, from 16] [TIME, from 0.25]";
    let folder = PathBuf::from(env::args_os().nth(1).ok_or(usage)?);
    let n = env::args().nth(2).map_or(Some(64), |text| text.parse().ok()).filter(|&n: &usize| n >= 16).ok_or(usage)?;
    let end =
        env::args().nth(3).map_or(Some(5.0), |text| text.parse().ok()).filter(|&end| end >= INTERVAL).ok_or(usage)?;
    fs::create_dir_all(&folder)?;
    let mut series = Series::create(folder.join("vortex.pvd"))?;

    let q = Queue::auto()?;
    let mut flow = Flow::new(&q, n)?;
    flow.write(&mut series, 0.0)?;
    // Steps come in pairs, for Simpson's rule. In one, the flow moves a third of a cell at most.
    let pairs = n.div_ceil(16);
    let dt = INTERVAL / (2 * pairs) as f64;
    let mut now = flow.equations.measure(&flow.state)?;
    let mut dissipated = 0.0;
    println!("{n} points along each edge, on {}", q.device());
    println!("  time    energy enstrophy    budget divergence");
    for frame in 1..=(end / INTERVAL) as usize {
        for _ in 0..pairs {
            let before = now;
            let middle = flow.step(dt)?;
            now = flow.step(dt)?;
            dissipated += 2.0 * VISCOSITY * dt / 3.0 * (before.enstrophy + 4.0 * middle.enstrophy + now.enstrophy);
        }
        let time = frame as f64 * INTERVAL;
        let Measures { energy, enstrophy, divergence } = now;
        let budget = (1.0 / 8.0 - energy) / dissipated - 1.0;
        println!("{time:6.2} {energy:9.6} {enstrophy:9.6} {budget:9.1e} {divergence:10.1e}");
        require("the divergence", divergence, 1e-12)?;
        require("the loss of energy, beside what viscosity has taken,", budget, 1e-3)?;
        if frame == 1 {
            require("the enstrophy, beside the series,", enstrophy - early_enstrophy(time), 1e-6)?;
        }
        flow.write(&mut series, time)?;
    }
    println!("all checks hold; open {} in ParaView", folder.join("vortex.pvd").display());
    Ok(())
}
