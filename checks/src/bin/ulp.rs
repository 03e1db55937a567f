//! Measures the error of each function of floats in a kernel, on the device that `GRANUM_DEVICE` names.
//!
//! The error is the distance from the correctly rounded result, which `pxfm` provides.

use clap::Parser;
use granum::prelude::*;
use pxfm::*;
use std::process::ExitCode;

#[derive(Parser)]
#[command(about)]
struct Options {
    /// How many arguments to try for each function and type.
    #[arg(default_value_t = 1 << 22)]
    count: usize,
}

/// The bound that `docs/promises.md` states.
const MOST_ULP: u64 = 4;

trait Float: Real + Element {
    /// The position among the floats of the type.
    fn ordinal(self) -> i64;
    fn any(random: &mut fastrand::Rng) -> Self;
}

macro_rules! float {
    ($($float:ident $signed:ident),*) => {$(
        impl Float for $float {
            fn ordinal(self) -> i64 {
                self.abs().to_bits() as i64 * self.signum() as i64
            }

            fn any(random: &mut fastrand::Rng) -> Self {
                Self::from_bits(random.$signed(..) as _)
            }
        }
    )*};
}

float!(f32 i32, f64 i64);

/// From the whole type, or from where the functions are hard: near 0, 1 and multiples of π/2, and before they overflow.
fn argument<T: Float>(random: &mut fastrand::Rng) -> T {
    let (unit, scale) = (2.0 * random.f64() - 1.0, (-56.0 * random.f64()).exp2());
    let magnitude = match random.u8(..8) {
        // Rust leaves open what `powf` does with a signalling NaN.
        0 => Some(T::any(random).to_f64()).filter(|any| !any.is_nan()).unwrap_or(f64::NAN),
        1 => unit * scale,
        2 => 1.0 + unit * scale,
        3 => f64::from(random.u16(..)) * std::f64::consts::FRAC_PI_2 + unit * scale,
        4 => unit / scale,
        _ => unit * random.choice([1.0, 2.0, 10.0, 160.0, 1100.0]).unwrap(),
    };
    T::of(if random.bool() { magnitude } else { -magnitude })
}

/// An error in ulp, and the arguments that gave it.
type Worst = (u64, [f64; 2]);

fn greatest_error<T: Float>(arguments: &[[T; 2]], results: &[T], exact: fn(f64, f64) -> f64) -> Worst {
    let error = |(&arguments, &result): (&[T; 2], &T)| {
        let [x, y] = arguments.map(T::to_f64);
        let exact = T::of(exact(x, y));
        let error = match (result.is_nan(), exact.is_nan()) {
            (false, false) => result.ordinal().abs_diff(exact.ordinal()),
            (true, true) => 0,
            _ => u64::MAX,
        };
        (error, [x, y])
    };
    arguments.iter().zip(results).map(error).max_by_key(|found| found.0).unwrap_or_default()
}

fn measure<T: Float>(q: &Queue, count: usize) -> granum::Result<Vec<(&'static str, Worst)>> {
    let mut random = fastrand::Rng::with_seed(1);
    let edges = [0.0, 1.0, 2.0, 0.5, f32::MAX.into(), f64::MAX, 1e-45, 5e-324, f64::INFINITY, f64::NAN];
    let edges = || edges.into_iter().flat_map(|edge| [edge, -edge].map(T::of));
    let mut arguments: Vec<_> = edges().flat_map(|x| edges().map(move |y| [x, y])).collect();
    arguments.resize_with(count, || [(); 2].map(|()| argument(&mut random)));
    let pairs = Array::from_slice(q, "arguments", [count], &arguments)?;

    macro_rules! functions {
        ($($name:literal: |$x:ident, $y:tt| $body:expr => $exact:expr;)*) => {
            vec![$({
                let kernel = kernel!(|[at]: [usize; 1]| {
                    let [$x, $y] = pairs[at];
                    $body
                });
                let results = Array::from_fn(q, $name, [count], kernel)?.to_vec()?;
                ($name, greatest_error(&arguments, &results, |$x, $y| $exact))
            }),*]
        };
    }
    Ok(functions! {
        "cbrt": |x, _| x.cbrt() => f_cbrt(x);
        "hypot": |x, y| x.hypot(y) => f_hypot(x, y);
        "powf": |x, y| x.powf(y) => f_pow(x, y);
        "powi(5)": |x, _| x.powi(5) => f_pow(x, 5.0);
        "exp": |x, _| x.exp() => f_exp(x);
        "exp2": |x, _| x.exp2() => f_exp2(x);
        "exp_m1": |x, _| x.exp_m1() => f_expm1(x);
        "ln": |x, _| x.ln() => f_log(x);
        "ln_1p": |x, _| x.ln_1p() => f_log1p(x);
        "log2": |x, _| x.log2() => f_log2(x);
        "log10": |x, _| x.log10() => f_log10(x);
        "log(10.0)": |x, _| x.log(T::of(10.0)) => f_log10(x);
        "sin": |x, _| x.sin() => f_sin(x);
        "cos": |x, _| x.cos() => f_cos(x);
        "tan": |x, _| x.tan() => f_tan(x);
        "asin": |x, _| x.asin() => f_asin(x);
        "acos": |x, _| x.acos() => f_acos(x);
        "atan": |x, _| x.atan() => f_atan(x);
        "atan2": |x, y| x.atan2(y) => f_atan2(x, y);
        "sinh": |x, _| x.sinh() => f_sinh(x);
        "cosh": |x, _| x.cosh() => f_cosh(x);
        "tanh": |x, _| x.tanh() => f_tanh(x);
        "asinh": |x, _| x.asinh() => f_asinh(x);
        "acosh": |x, _| x.acosh() => f_acosh(x);
        "atanh": |x, _| x.atanh() => f_atanh(x);
    })
}

fn main() -> granum::Result<ExitCode> {
    let (Options { count }, q) = (Options::parse(), Queue::auto()?);
    println!("Greatest error in ulp on {}\n{:10} {:>4} {:>4}", q.device().description(), "", "f32", "f64");
    let mut status = ExitCode::SUCCESS;
    for ((name, single), (_, double)) in measure::<f32>(&q, count)?.into_iter().zip(measure::<f64>(&q, count)?) {
        println!("{name:10} {:4} {:4}", single.0, double.0);
        for (error, arguments) in [single, double].into_iter().filter(|found| found.0 > MOST_ULP) {
            println!("FAILED: {error} ulp at {arguments:?}");
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}
