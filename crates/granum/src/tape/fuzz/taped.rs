//! Runs a program on a tape, and asks for its derivatives.
//!
//! Each array is a row of `f32`s that only holds bits. The kernels see it through views of any type and shape.

use super::super::Tape;
use super::super::numbers::CapturedFloat;
use super::super::source::Source;
use super::super::window::{Placement, Window};
use super::arithmetic::Value;
use super::dual::Dual;
use super::job::RandomJob;
use super::lower::lower;
use super::oracle::State;
use super::program::{Home, Indices, MOST_ARRAYS, Program, Storage};
use crate::array::Array;
use crate::backend::{Launch, Plan};
use crate::error::Result;
use crate::queue::Queue;
use granum_ir::ir::{ArrayId, Domain, Scalar};

type Bits = Array<f32, 1>;

/// A kernel, for all devices.
pub struct Compiled {
    plan: &'static Plan,
    pub source: &'static Source,
    pub words: Vec<u64>,
}

pub fn compile(program: &Program) -> Vec<Compiled> {
    let captured = |(word, ty)| CapturedFloat { word, ty, position: Some((word, 0)) };
    let compile = |kernel| {
        let (plain, words) = lower(kernel, program.numbers, false);
        let floats = program.numbers.into_iter().enumerate().map(captured).collect();
        let source = Box::leak(Box::new(Source::new(lower(kernel, program.numbers, true).0, floats)));
        Compiled { plan: Plan::generated(plain), source, words }
    };
    program.kernels.iter().map(compile).collect()
}

/// Each list has a number for each field of each element of an array. It is empty if it was not asked for.
pub struct Outcome {
    pub values: Vec<Vec<f64>>,
    pub tangents: Vec<Vec<f64>>,
    /// Those of the arrays up to [`MOST_ARRAYS`], and then of the numbers.
    pub gradients: Vec<Vec<f64>>,
    /// Its value and its tangent.
    pub loss: Option<[f64; 2]>,
}

/// Whether forward mode moves the input that has this direction. It takes only one number.
pub fn moves_forwards(direction: usize) -> bool {
    direction <= MOST_ARRAYS
}

pub fn tangent(dual: Dual) -> f64 {
    dual.slopes.into_iter().enumerate().filter(|pair| moves_forwards(pair.0)).map(|pair| pair.1).sum()
}

fn upload(q: &Queue, label: &str, storage: &Storage, numbers: impl Iterator<Item = f64>) -> Result<Bits> {
    let mut bits = Vec::new();
    for (number, &(_, ty)) in numbers.zip(storage.element.0.iter().cycle()) {
        let word = if ty.is_float() { ty.bits_of_float(number) } else { number as u64 };
        bits.extend(&[word as u32, (word >> 32) as u32].map(f32::from_bits)[..ty.bytes() / 4]);
    }
    Array::from_slice(q, label, [bits.len()], &bits)
}

fn download(array: &Bits, storage: &Storage) -> Result<Vec<f64>> {
    let mut halves = array.to_vec()?.into_iter().map(f32::to_bits).map(u64::from);
    let mut number = |ty: Scalar| {
        let word = halves.by_ref().take(ty.bytes() / 4).zip([0, 32]).map(|(half, shift)| half << shift).sum();
        if ty.is_float() { ty.float(word) } else { word as f64 }
    };
    Ok((0..storage.len()).flat_map(|_| storage.element.0).map(|field| number(field.1)).collect())
}

fn domain(indices: &Indices) -> Domain {
    let mut domain = Domain { rank: 1, ..Domain::default() };
    match *indices {
        Indices::Box { ref ranges, ty, bias } => {
            domain.rank = ranges.len();
            for (axis, range) in ranges.iter().enumerate() {
                domain.lower[axis] = range.start.wrapping_sub(bias) as u64 & ty.mask();
                domain.extents[axis] = range.len() as u64;
            }
        }
        Indices::Teams { league, size, lanes } => {
            domain.extents[0] = league as u64;
            domain.team_size = Some(size);
            domain.lanes = Some(lanes);
        }
    }
    domain
}

/// The slopes of `start` are the directions of forward mode. `weights` are the seeds of reverse mode, for each array.
pub fn run(q: &Queue, program: &Program, kernels: &[Compiled], start: &State, weights: &[Vec<f64>]) -> Result<Outcome> {
    let storages = &program.arrays;
    let mut arrays = Vec::new();
    for (number, storage) in storages.iter().enumerate() {
        let label = format!("a{number}");
        arrays.push(match storage.is_zero {
            true => Array::zeros(q, &label, [storage.len() * storage.element.size() / 4])?,
            false => upload(q, &label, storage, start.arrays[number].iter().map(|value| value.number()))?,
        });
    }
    let doubles = start.numbers.map(|number| number.value);
    let singles = doubles.map(|number| number as f32);
    let is_single = |number: &usize| program.numbers[*number] == Scalar::F32;
    let watched_singles: Vec<_> = (0..program.watched).filter(is_single).map(|k| &singles[k]).collect();
    let watched_doubles: Vec<_> = (0..program.watched).filter(|k| !is_single(k)).map(|k| &doubles[k]).collect();
    let address = |k| if is_single(&k) { (&raw const singles[k]).addr() } else { (&raw const doubles[k]).addr() };
    let addresses: Vec<_> = (0..doubles.len()).map(address).collect();

    let mut tape = Tape::new(q);
    watched_singles.iter().try_for_each(|&number| tape.watch(number))?;
    watched_doubles.iter().try_for_each(|&number| tape.watch(number))?;
    let mut total = Vec::new();
    let mut launch = |tape: &mut Tape, number: usize| {
        let Compiled { plan, source, ref words } = kernels[number];
        let label = &format!("k{number}");
        let kernel = plan.kernel(label)?;
        let mut words = words.clone();
        (0..doubles.len()).for_each(|k| words[k] = program.numbers[k].bits_of_float(doubles[k]));
        for (id, view) in program.kernels[number].views.iter().enumerate() {
            let Home::Array(array) = view.home else { continue };
            let element_size = view.element.size();
            let axes = view.shape.iter().zip(&view.strides).map(|(&extent, &stride)| (extent as u64, stride as u64));
            let placement =
                Placement { offset: (view.first * element_size) as u64, element_size, axes: axes.collect() };
            Window { placement, ..Window::of(&arrays[array].raw) }
                .encode(&mut words[kernel.first_word(ArrayId::new(id))..]);
        }
        let job = &RandomJob::new(kernel, &words);
        let domain = &domain(&program.kernels[number].indices);
        tape.record(&mut Launch { label, plan, kernel, domain, words: &mut words, job }, source, &addresses)?;
        total = job.received();
        Ok(())
    };
    for (run, steps) in &program.loops {
        tape.checkpointed(*steps, |tape, _| run.clone().try_for_each(|number| launch(tape, number)))?;
    }

    let inputs: Vec<_> = (0..arrays.len()).filter(|&k| storages[k].is_input).collect();
    let outputs: Vec<_> = (0..arrays.len()).filter(|&k| storages[k].is_output).collect();
    let chosen = |numbers: &[usize]| Vec::from_iter(numbers.iter().map(|&k| &arrays[k]));
    let lists = |numbers: &[usize], results: Vec<Bits>, len| {
        let mut lists = vec![Vec::new(); len];
        numbers
            .iter()
            .zip(results)
            .try_for_each(|(&k, bits)| download(&bits, &storages[k]).map(|list| lists[k] = list))?;
        Result::Ok(lists)
    };

    let slope = |value: &Value| if let Value::Real(real) = value { tangent(*real) } else { 0.0 };
    let direction = |&k: &usize| upload(q, "direction", &storages[k], start.arrays[k].iter().map(slope));
    let directions = inputs.iter().map(direction).collect::<Result<Vec<_>>>()?;
    let mut moved = chosen(&inputs).into_iter().zip(&directions);
    let forward = match watched_doubles.first() {
        Some(&number) => tape.forward_by(number),
        None => moved.next().map(|(input, direction)| tape.forward(input, direction)).expect("there is an input"),
    };
    let forward = moved.try_fold(forward?, |all, (input, direction)| all.and(input, direction))?;
    let tangents = lists(&outputs, forward.of(&chosen(&outputs)[..])?, arrays.len())?;
    let loss = if program.has_loss { Some([total[0], forward.of_total()?]) } else { None };

    let seed = |&k: &usize| upload(q, "seed", &storages[k], weights[k].iter().copied());
    let seeds = outputs.iter().map(seed).collect::<Result<Vec<_>>>()?;
    let mut seeded = chosen(&outputs).into_iter().zip(&seeds);
    let backward = match program.has_loss {
        true => tape.backward(),
        false => seeded.next().map(|(output, seed)| tape.backward_from(output, seed)).expect("there is an output"),
    };
    let backward = seeded.try_fold(backward?, |all, (output, seed)| all.and(output, seed))?;
    let (by_arrays, by_doubles, by_singles) =
        backward.of((&chosen(&inputs)[..], &watched_doubles[..], &watched_singles[..]))?;
    let mut gradients = lists(&inputs, by_arrays, MOST_ARRAYS)?;
    gradients.extend(by_doubles.into_iter().chain(by_singles.into_iter().map(f64::from)).map(|slope| vec![slope]));

    // They come last, to show that no sweep has changed them.
    let values = arrays.iter().zip(storages).map(|(array, storage)| download(array, storage)).collect::<Result<_>>()?;
    Ok(Outcome { values, tangents, gradients, loss })
}
