//! A program with its data and its right answers.
//!
//! Each input has a random direction of its own. The oracle gives every result's slope along each, which is compared
//! with the tangents element by element, and with each input's gradient through the product with its direction.

use super::arithmetic::{Arithmetic, Value};
use super::dual::Dual;
use super::generate;
use super::oracle::{State, evaluate};
use super::program::{MOST_ARRAYS, Program};
use super::taped::{Outcome, tangent};
use fastrand::Rng;
use granum_ir::ir::Scalar;

/// From this seed on the programs are small, for devices whose compilers take long.
const FIRST_SMALL: u64 = 1_000_000;
/// So many sets of data are tried before a program is dropped.
const ATTEMPTS: usize = 4;

struct Precision {
    /// Some times the error of one operation.
    noise: f64,
    /// As in [`Arithmetic`].
    margin: f64,
    /// The error that a device may have, relative to one plus the number.
    tolerance: f64,
}

const DOUBLE: Precision = Precision { noise: 1e-14, margin: 1e-9, tolerance: 1e-9 };
const SINGLE: Precision = Precision { noise: 1e-6, margin: 5e-5, tolerance: 2e-3 };

pub struct Case {
    pub program: Program,
    pub start: State,
    /// The seed of each array, if it is an output.
    pub weights: Vec<Vec<f64>>,
    end: State,
}

/// Either sign, and a size that is neither small nor large. An `f32` holds it.
fn sample(random: &mut Rng) -> f64 {
    f64::from((0.25 + random.f32()) * if random.bool() { 1.0 } else { -1.0 })
}

fn precision(program: &Program) -> Precision {
    if program.has_singles { SINGLE } else { DOUBLE }
}

fn is_close(actual: f64, expected: f64, tolerance: f64) -> bool {
    (actual - expected).abs() <= tolerance * (1.0 + expected.abs())
}

fn reals(values: &[Value]) -> impl Iterator<Item = (usize, Dual)> {
    values
        .iter()
        .enumerate()
        .filter_map(|(k, value)| if let Value::Real(real) = value { Some((k, *real)) } else { None })
}

fn random_state(program: &Program, random: &mut Rng) -> State {
    let mut arrays = Vec::new();
    for (number, array) in program.arrays.iter().enumerate() {
        let scalar = |&(_, ty): &(usize, Scalar)| {
            if !ty.is_float() {
                return Value::Integer(if array.is_zero { 0 } else { random.usize(..100) });
            }
            let mut real = Dual::from(if array.is_zero { 0.0 } else { sample(random) });
            if array.is_input {
                real.slopes[number] = sample(random);
            }
            Value::Real(real)
        };
        arrays.push((0..array.len()).flat_map(|_| array.element.0).map(scalar).collect());
    }
    let numbers = std::array::from_fn(|number| {
        let mut real = Dual::from(sample(random));
        real.slopes[MOST_ARRAYS + number] = f64::from(number < program.watched);
        real
    });
    State { arrays, numbers, total: Vec::new() }
}

/// The state at the end, unless rounding could change it by more than a part of the tolerance.
fn dependable_end(program: &Program, start: &State, random: &mut Rng) -> Option<State> {
    let Precision { noise, margin, tolerance } = precision(program);
    let mut run = |noise| {
        evaluate(program, start.clone(), Arithmetic { margin, noise, salt: random.u64(..), has_met_kink: false })
    };
    let numbers = |state: &State| -> Vec<f64> {
        let all = state.arrays.iter().chain([&state.total]).flat_map(|values| reals(values));
        all.flat_map(|(_, real)| real.slopes.into_iter().chain([real.value, tangent(real)])).collect()
    };
    let end = run(0.0)?;
    let exact = numbers(&end);
    for _ in 0..2 {
        let noisy = numbers(&run(noise)?);
        noisy.iter().zip(&exact).all(|(&noisy, &exact)| is_close(noisy, exact, 0.1 * tolerance)).then_some(())?;
    }
    Some(end)
}

impl Case {
    /// `None` if the program meets a kink, or is ill-conditioned, on all data that were tried.
    pub fn new(seed: u64) -> Option<Case> {
        let random = &mut Rng::with_seed(seed).fork();
        let program = generate::program(random, seed >= FIRST_SMALL);
        let (start, end) = (0..ATTEMPTS).find_map(|_| {
            let start = random_state(&program, random);
            dependable_end(&program, &start, random).map(|end| (start, end))
        })?;
        let mut weight = |value: &Value| if let Value::Real(_) = value { sample(random) } else { 0.0 };
        let weights = start.arrays.iter().map(|values| values.iter().map(&mut weight).collect()).collect();
        Some(Case { program, start, weights, end })
    }

    /// The terms of the sum that reverse mode differentiates.
    fn terms(&self) -> Vec<Dual> {
        let outputs = (0..self.weights.len()).filter(|&array| self.program.arrays[array].is_output);
        let weighted =
            |array: usize| reals(&self.end.arrays[array]).map(move |(k, real)| real * self.weights[array][k]);
        outputs.flat_map(weighted).chain(self.program.has_loss.then(|| self.end.total[0].real())).collect()
    }

    /// How many kernels carry a derivative from an input to an output.
    pub fn differentiated_kernels(&self) -> usize {
        self.terms().iter().fold(0, |all, term| all | term.kernels).count_ones() as usize
    }

    /// Describes the first number that is wrong.
    pub fn compare(&self, outcome: &Outcome) -> Result<(), String> {
        let tolerance = precision(&self.program).tolerance;
        let require =
            |what: std::fmt::Arguments, actual: f64, expected: f64| match is_close(actual, expected, tolerance) {
                true => Ok(()),
                false => Err(format!("{what} is {actual}, not {expected}")),
            };
        for (array, values) in self.end.arrays.iter().enumerate() {
            for (k, value) in values.iter().enumerate() {
                require(format_args!("scalar {k} of a{array}"), outcome.values[array][k], value.number())?;
            }
        }
        for (array, values) in self.end.arrays.iter().enumerate().filter(|pair| self.program.arrays[pair.0].is_output) {
            for (k, real) in reals(values) {
                require(
                    format_args!("the tangent of scalar {k} of a{array}"),
                    outcome.tangents[array][k],
                    tangent(real),
                )?;
            }
        }
        if let Some([value, slope]) = outcome.loss {
            let loss = self.end.total[0].real();
            require(format_args!("the loss"), value, loss.value)?;
            require(format_args!("the tangent of the loss"), slope, tangent(loss))?;
        }
        let terms = self.terms();
        for (input, gradient) in outcome.gradients.iter().enumerate().filter(|pair| !pair.1.is_empty()) {
            let products: Vec<_> = match input < MOST_ARRAYS {
                true => reals(&self.start.arrays[input]).map(|(k, real)| gradient[k] * real.slopes[input]).collect(),
                false => gradient.clone(),
            };
            // The terms may cancel, and their errors do not.
            let scale = terms.iter().map(|term| term.slopes[input].abs()).fold(1.0, f64::max);
            let actual: f64 = products.iter().sum();
            let expected: f64 = terms.iter().map(|term| term.slopes[input]).sum();
            require(
                format_args!("the gradient along direction {input}, over {scale},"),
                actual / scale,
                expected / scale,
            )?;
        }
        Ok(())
    }
}
