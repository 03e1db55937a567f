//! What kernels capture, and kernels as values.

use crate::support::*;
use granum::{Result, prelude::*};

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Settings {
    on: bool,
    gain: f64,
    taps: [i16; 3],
}

#[test]
fn values_of_every_shape_arrive_intact_and_change_between_launches() {
    const TABLE: [u16; 3] = [5, 60_000, 7];
    each_device(|q| {
        for round in 0..3u8 {
            let (byte, long, single, flag) = (-1 - round as i8, u64::MAX - round as u64, -0.0f32, round == 1);
            let settings = Settings { on: !flag, gain: 0.1 * round as f64, taps: [-1, round as i16, i16::MAX] };
            let nested = (round, [(1u16, 2.5f64), (3, f64::INFINITY)]);
            let borrowed = &&settings;
            let at = round as usize;
            let seen = Array::from_fn(
                q,
                "seen",
                [1],
                kernel!(|_| ((byte, long, single, flag), settings, nested, (borrowed.taps[at], TABLE[at]))),
            )?;
            let expected = ((byte, long, single, flag), settings, nested, (settings.taps[at], TABLE[at]));
            assert_bits(seen.to_vec()?[0], expected);
        }
        Ok(())
    });
}

#[test]
fn a_capture_may_be_larger_than_a_gpus_parameter_space() {
    let large: [i64; 600] = std::array::from_fn(|i| (i * i) as i64 - 1000);
    agree!([0usize, 1, 511, 512, 599], |i| {
        let mirrored = large[599 - i];
        [large[i], mirrored]
    });
}

#[derive(Clone, Copy, DeviceType)]
enum Boundary {
    Periodic,
    Fixed(i32),
    Scaled { by: i8, plus: i64 },
}

#[test]
fn a_captured_enum_is_read_at_each_launch() {
    each_device(|q| {
        let cases = [(Boundary::Fixed(-7), -28), (Boundary::Periodic, 6), (Boundary::Scaled { by: -2, plus: 10 }, 28)];
        for (boundary, expected) in cases {
            let kernel = kernel!(|i: i64| match boundary {
                Boundary::Periodic => i,
                Boundary::Fixed(value) => value as i64,
                Boundary::Scaled { by, plus } => by as i64 * i + plus,
            });
            assert_eq!(q.parallel_reduce("boundary", 0..4, Sum, kernel)?, expected);
        }
        Ok(())
    });
}

#[derive(DeviceType)]
struct State {
    values: Array<i32, 1>,
    step: i32,
}

#[granum::device]
impl State {
    fn next(&self, i: usize) -> i32 {
        self.values[i] + self.step
    }

    fn advance(&mut self, i: usize) {
        self.values[i] = self.next(i);
    }
}

/// Not a device type: a kernel can capture only the fields that are.
struct Solver {
    name: String,
    state: State,
    previous: Array<i32, 1>,
}

impl Solver {
    fn run(&mut self, q: &Queue) -> Result<()> {
        let n = self.previous.len();
        q.parallel_for(&self.name, 0..n, kernel!(|i| self.previous[i] = self.state.values[i] * self.state.step))?;
        // Reaches one array by two paths.
        q.parallel_for(
            &self.name,
            0..n,
            kernel!(|i| {
                self.state.values[i] = self.state.next(i);
                self.state.advance(i);
                self.state.values[i] += self.state.next(i);
            }),
        )
    }
}

#[test]
fn a_field_is_captured_while_another_is_borrowed() {
    struct Pair {
        read: Array<u32, 1>,
        written: Array<u32, 1>,
    }
    each_device(|q| {
        let pair = &mut Pair { read: upload(q, "read", &[1, 2])?, written: upload(q, "written", &[0, 0])? };
        let written = &mut pair.written;
        q.parallel_for("copy", 0..2, kernel!(|i| written[i] = pair.read[i]))?;
        assert_holds(written, &[1, 2]);
        Ok(())
    });
}

#[test]
fn kernels_capture_paths_through_self() {
    each_device(|q| {
        let state = State { values: upload(q, "values", &table(100, |i| i as i32))?, step: 3 };
        let mut solver = Solver { name: "solver".into(), state, previous: Array::zeros(q, "previous", [100])? };
        solver.run(q)?;
        assert_holds(&solver.previous, &table(100, |i| 3 * i as i32));
        assert_holds(&solver.state.values, &table(100, |i| 2 * i as i32 + 15));
        Ok(())
    });
}

#[derive(DeviceType)]
struct Operands<'a> {
    output: &'a mut View<i32, 1>,
    inputs: [&'a View<i32, 1>; 2],
    weights: Slice<'a, i32, 1>,
}

#[granum::device]
fn combine(operands: &mut Operands, i: usize) {
    for k in 0..2 {
        operands.output[i] += operands.weights[k] * operands.inputs[k][i];
    }
}

#[test]
fn structs_of_borrowed_views_are_captured_whole() {
    each_device(|q| {
        let (a, weights) = (upload(q, "a", &[1, 2, 3, 4])?, upload(q, "weights", &[0, 10, 100])?);
        let mut output = Array::full(q, "output", [3], 5)?;
        assert_eq!(output.host()?[0], 5);
        let shifted = a.slice(1..);
        let mut operands = Operands { output: &mut output, inputs: [&a, &shifted], weights: weights.slice(1..) };
        q.parallel_for("combine", 0..3, kernel!(|i| combine(&mut operands, i)))?;
        assert_eq!(output.host()?.to_vec()?, [215, 325, 435]);
        Ok(())
    });
}

#[test]
fn a_view_is_chosen_at_run_time() {
    each_device(|q| {
        let short = upload(q, "short", &[1usize, 2])?;
        let matrix = Array::from_slice(q, "matrix", row_major([3, 2]), &[0usize, 10, 0, 20, 0, 30])?;
        let column = matrix.slice((.., 1));
        let (mut even, mut odd) = (Array::<usize, 1>::zeros(q, "even", [3])?, Array::zeros(q, "odd", [4])?);
        assert_eq!((even.host()?[0], odd.host()?[0]), (0, 0));
        q.parallel_for(
            "choose",
            0..6,
            kernel!(|i| {
                let source: &View<usize, 1> = if i < 2 { &short } else { &column };
                let target = match i % 2 {
                    0 => &mut even,
                    _ => &mut odd,
                };
                target[i / 2] = source[i % source.len()] + 100 * target.len();
            }),
        )?;
        assert_eq!(even.host()?.to_vec()?, [301, 330, 320]);
        assert_eq!(odd.host()?.to_vec()?, [402, 410, 430, 0]);
        Ok(())
    });
}

#[test]
fn a_stored_kernel_is_lent_to_several_launches() {
    each_device(|q| {
        let mut x = Array::<u32, 1>::zeros(q, "x", [5])?;
        let mut increment = kernel!(|i: usize| x[i] += 1);
        q.parallel_for("first", 0..5, increment.by_ref())?;
        q.parallel_for("second", 1..=2, increment.by_ref())?;
        q.parallel_for("third", 2..4, increment)?;
        assert_holds(&x, &[1, 2, 3, 2, 1]);
        Ok(())
    });
}

fn sum_of_differences(q: &Queue, n: usize, mut f: Kernel<usize, i64, impl Body<usize, i64>>) -> Result<i64> {
    q.parallel_reduce("differences", 0..n, Sum, kernel!(|i| f.call(i + 1) - f.call(i)))
}

#[test]
fn kernels_call_kernels_that_read_and_write() {
    each_device(|q| {
        let (x, scale) = (upload(q, "x", &[3i64, 1, 4, 1, 5, 9])?, 10);
        let mut load = kernel!(|i: usize| scale * x[i]);
        assert_eq!(sum_of_differences(q, 5, load.by_ref())?, 60);
        assert_eq!(sum_of_differences(q, 4, kernel!(|i: usize| load.call(i) + i as i64))?, 24);

        let mut y = Array::<i64, 1>::zeros(q, "y", [6])?;
        assert_eq!(y.host()?[0], 0);
        {
            let mut store = kernel!(|(i, value): (usize, i64)| y[i] = value);
            q.parallel_for("reverse", 0..6, kernel!(|i| store.call((5 - i, load.call(i)))))?;
        }
        assert_eq!(y.host()?.to_vec()?, [90, 50, 10, 40, 10, 30]);
        Ok(())
    });
}
