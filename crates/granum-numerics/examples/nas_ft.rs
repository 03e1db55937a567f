//! The benchmark FT of the NAS Parallel Benchmarks, which solves the heat equation in a periodic box with transforms in
//! three dimensions. It fails unless all six checksums are the published ones.
//!
//! ```sh
//! cargo run --release -p granum-numerics --example nas_ft -- A           # the class: S, W or A
//! cargo run --release -p granum-numerics --example nas_ft -- A kernels   # without cuFFT or rustfft
//! ```

use granum::prelude::*;
use granum_numerics::fft::{Fft, Norm, fftfreq};
use granum_numerics::{Complex, Engine};
use std::{env, error::Error, f64::consts::PI, time::Instant};

const DIFFUSIVITY: f64 = 1e-6;
/// The relative error that the specification allows a checksum.
const TOLERANCE: f64 = 1e-12;

const SEED: u64 = 314_159_265;
const MULTIPLIER: u64 = 5u64.pow(13);
const MODULUS: u64 = 1 << 46;

struct Class {
    name: &'static str,
    shape: [usize; 3],
    /// The real and the imaginary part after each step.
    checksums: [(f64, f64); 6],
}

const CLASSES: [Class; 3] = [
    Class {
        name: "S",
        shape: [64, 64, 64],
        checksums: [
            (554.6087004964, 484.5363331978),
            (554.6385409189, 486.5304269511),
            (554.6148406171, 488.3910722336),
            (554.5423607415, 490.1273169046),
            (554.4255039624, 491.7475857993),
            (554.2683411902, 493.2597244941),
        ],
    },
    Class {
        name: "W",
        shape: [128, 128, 32],
        checksums: [
            (567.3612178944, 529.3246849175),
            (563.1436885271, 528.2149986629),
            (559.4024089970, 527.0996558037),
            (556.0698047020, 526.0027904925),
            (553.0898991250, 524.9400845633),
            (550.4159734538, 523.9212247086),
        ],
    },
    Class {
        name: "A",
        shape: [256, 256, 128],
        checksums: [
            (504.6735008193, 511.4047905510),
            (505.9412319734, 509.8809666433),
            (506.9376896287, 509.8144042213),
            (507.7892868474, 510.1336130759),
            (508.5233095391, 510.4914655194),
            (509.1487099959, 510.7917842803),
        ],
    },
];

/// Two numbers of the sequence `x[k] = MULTIPLIER * x[k - 1] % MODULUS`, from `x[2 * place + 1]` on. The power jumps
/// there at once, and may wrap because the modulus divides 2^64.
#[granum::device]
fn random(place: usize) -> Complex<f64> {
    let first = SEED.wrapping_mul(MULTIPLIER.wrapping_pow(2 * place as u32 + 1));
    let second = first.wrapping_mul(MULTIPLIER);
    Complex::new((first % MODULUS) as f64, (second % MODULUS) as f64) / MODULUS as f64
}

/// For the whole wave number of an index along one axis.
#[granum::device]
fn squared_wave_number(index: usize, extent: usize) -> f64 {
    fftfreq(index, extent, 1.0 / extent as f64).powi(2)
}

fn checksums(q: &Queue, class: &Class, engine: Engine) -> granum::Result<Vec<Complex<f64>>> {
    let [nx, ny, nz] = class.shape;
    let layout = column_major(class.shape);
    let mut fft = Fft::new(q, class.shape, &[0, 1, 2])?.norm(Norm::Forward).engine(engine);
    let mut spectrum = Array::from_fn(q, "spectrum", layout, kernel!(|[i, j, k]| random(i + nx * (j + ny * k))))?;
    let mut field = Array::zeros(q, "field", layout)?;
    fft.forward_in_place(&mut spectrum)?;

    let step = |time: usize| {
        let rate = -4.0 * PI * PI * DIFFUSIVITY * time as f64;
        q.parallel_for(
            "decay",
            spectrum.indices(),
            kernel!(|[i, j, k]| {
                let squared = squared_wave_number(i, nx) + squared_wave_number(j, ny) + squared_wave_number(k, nz);
                field[[i, j, k]] = spectrum[[i, j, k]] * (rate * squared).exp();
            }),
        )?;
        fft.inverse_in_place(&mut field)?;
        q.parallel_reduce("checksum", 1..=1024usize, Sum, kernel!(|j| field[[j % nx, 3 * j % ny, 5 * j % nz]]))
    };
    (1..=class.checksums.len()).map(step).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let usage = "usage: nas_ft [S|W|A] [kernels]";
    let name = env::args().nth(1).unwrap_or_else(|| "S".into());
    let class = CLASSES.iter().find(|class| class.name.eq_ignore_ascii_case(&name)).ok_or(usage)?;
    let engine = match env::args().nth(2).as_deref() {
        None => Engine::Fastest,
        Some("kernels") => Engine::Kernels,
        Some(_) => return Err(usage.into()),
    };

    let q = Queue::auto()?;
    let start = Instant::now();
    let found = checksums(&q, class, engine)?;
    let elapsed = start.elapsed();
    for (step, (found, (re, im))) in (1..).zip(found.into_iter().zip(class.checksums)) {
        let published = Complex::new(re, im);
        let error = (found - published).norm() / published.norm();
        println!("step {step}: {found:.10}, with a relative error of {error:.1e}");
        if error.is_nan() || error > TOLERANCE {
            return Err(format!("the checksum of step {step} should be {published}").into());
        }
    }
    println!("class {} is verified on {}, in {elapsed:.2?} with planning and compiling", class.name, q.device());
    Ok(())
}
