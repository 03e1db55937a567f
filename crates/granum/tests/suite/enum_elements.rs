//! Enums and `Option`s as the elements of arrays, scratch and `Soa`s.

use crate::support::*;
use granum::{ErrorKind, Result, prelude::*};
use std::fmt::Debug;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Kind {
    Fluid,
    Wall,
    Inlet,
}

/// Zero bits are no variant of this.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(i16)]
enum Code {
    Low = -300,
    Middle = 7,
    High = 1000,
}

/// The `f64` shares its bytes with a narrower field.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Bc {
    Wall,
    Inflow(f64),
    Mixed { a: f32, n: u32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Hit {
    time: f64,
    is_first: bool,
    is_last: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(align(16))]
struct Quad([f32; 4]);

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Either<A, B> {
    Left(A),
    Right(B),
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C, u8)]
enum Tagged {
    Pair(u16, i8) = 5,
    Bytes([u8; 3]) = 9,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
enum Foreign {
    Off,
    On(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(align(8))]
enum Padded {
    No,
    Yes,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Only {
    One(u16, bool),
}

/// An enum in each of the layouts that rustc gives one.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[expect(clippy::type_complexity, reason = "each tuple is a list of cases")]
struct Layouts {
    plain: (Kind, Code, Bc, Tagged, Foreign, Padded, Only),
    numbers: (Option<f64>, Option<usize>, Option<u32>, Option<()>, Option<Quad>),
    niches: (Option<bool>, Option<Kind>, Option<Code>, Option<Hit>, Option<Bc>, Option<(u32, bool, bool)>),
    nested: (Option<Option<f32>>, Option<Option<bool>>, [Option<i8>; 2], Option<Option<Quad>>, Option<Only>),
    generic: (Either<Option<f64>, u64>, Either<Kind, Kind>, Either<[u16; 4], f64>),
}

/// The first has the first variant everywhere.
#[granum::device]
fn layouts(i: usize) -> Layouts {
    let x = i as f64 * 0.3;
    let kind = [Kind::Fluid, Kind::Wall, Kind::Inlet][i % 3];
    let code = [Code::Low, Code::Middle, Code::High][i / 2 % 3];
    let bc = [Bc::Wall, Bc::Inflow(x), Bc::Mixed { a: x as f32, n: i as u32 }][i % 3];
    let odd = i % 2 == 1;
    let most = !i.is_multiple_of(5);
    let flag = i % 7 > 3;
    let quad = Quad([x as f32; 4]);
    let only = Only::One(i as u16, flag);
    Layouts {
        plain: (
            kind,
            code,
            bc,
            if odd { Tagged::Bytes([1, i as u8, 3]) } else { Tagged::Pair(i as u16, -(i as i8)) },
            if odd { Foreign::On(i as u8) } else { Foreign::Off },
            if odd { Padded::Yes } else { Padded::No },
            only,
        ),
        numbers: (odd.then_some(x), most.then_some(i), odd.then_some(i as u32), odd.then_some(()), odd.then_some(quad)),
        niches: (
            most.then_some(flag),
            most.then_some(kind),
            most.then_some(code),
            most.then_some(Hit { time: x, is_first: odd, is_last: flag }),
            most.then_some(bc),
            most.then_some((7, odd, flag)),
        ),
        nested: (
            most.then_some(odd.then_some(x as f32)),
            most.then_some(odd.then_some(flag)),
            [odd.then_some(-1), most.then_some(i as i8)],
            most.then_some(odd.then_some(quad)),
            most.then_some(only),
        ),
        generic: (
            if flag { Either::Right(i as u64) } else { Either::Left(odd.then_some(x)) },
            if flag { Either::Right(kind) } else { Either::Left(kind) },
            if odd { Either::Right(x) } else { Either::Left([i as u16; 4]) },
        ),
    }
}

#[test]
fn kernels_and_the_host_agree_on_every_layout() {
    const N: usize = 70;
    let expected = table(N, layouts);
    each_device(|q| {
        let given = upload(q, "given", &expected)?;
        let mut built = Array::zeros(q, "built", [N])?;
        let mut copied = Array::zeros(q, "copied", [N])?;
        assert_filled(&built, layouts(0));
        let fill = kernel!(|i| {
            built[i] = layouts(i);
            copied[i] = given[N - 1 - i];
        });
        q.parallel_for("layouts", 0..N, fill)?;
        assert_holds(&built, &expected);
        assert_holds(&copied, &table(N, |i| layouts(N - 1 - i)));
        assert_eq!(built.host()?[11], expected[11]);

        built.copy_within(1..3, 0..2)?;
        built.resize([N + 1])?;
        assert_holds(&built, &[&expected[1..3], &expected[2..], &[layouts(0)]].concat());
        Ok(())
    });
}

fn assert_zeros_are<T: Element + PartialEq + Debug>(q: &Queue, blank: T) -> Result<()> {
    assert_filled(&Array::zeros(q, "zeros", [3, 2])?, blank);
    assert_filled(&Array::zeros(q, "empty", [0])?, blank);
    assert_eq!(Array::<T, 0>::zeros(q, "one", [])?.get()?, blank);
    Ok(())
}

#[test]
fn zeros_are_none_and_the_first_variant() {
    each_device(|q| {
        assert_zeros_are(q, None::<f64>)?;
        assert_zeros_are(q, None::<bool>)?;
        assert_zeros_are(q, Code::Low)?;
        assert_zeros_are(q, Either::<Code, f64>::Left(Code::Low))
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Element, Row)]
struct Cell {
    kind: Kind,
    bc: Bc,
    hit: Option<Hit>,
    history: Option<[u16; 3]>,
    neighbours: [Option<u32>; 2],
}

fn cell(i: usize) -> Cell {
    let Layouts { plain, numbers, niches, .. } = layouts(i);
    Cell {
        kind: plain.0,
        bc: plain.2,
        hit: niches.3,
        history: (i % 4 != 1).then_some([1, 2, 3]),
        neighbours: [numbers.2, None],
    }
}

#[granum::device]
fn advance(cell: &mut Cell, i: usize) {
    match &mut cell.bc {
        Bc::Wall => cell.kind = Kind::Wall,
        Bc::Inflow(speed) => *speed += 1.5,
        Bc::Mixed { a, n } => *n += *a as u32,
    }
    if let Some(hit) = &mut cell.hit {
        hit.is_first ^= true;
        hit.is_last |= hit.time > 4.0;
    }
    if let Some(history) = &mut cell.history {
        history[i % 3] += history[(i + 1) % 3];
    }
    cell.neighbours[i % 2] = cell.neighbours[0].map(|number| number + 1);
    if matches!(cell.hit, Some(Hit { is_first: false, .. })) && cell.kind == Kind::Inlet {
        cell.hit = None;
    }
}

fn advanced(i: usize) -> Cell {
    let mut cell = cell(i);
    advance(&mut cell, i);
    cell
}

#[test]
fn fields_of_variants_change_in_place() {
    const N: usize = 61;
    each_device(|q| {
        let mut cells = upload(q, "cells", &table(N, cell))?;
        let mut rows = Soa::<Cell, Code>::from_slice(q, "rows", &table(N, cell))?;
        let step = kernel!(|i| {
            advance(&mut cells[i], i);
            let mut row = rows.get(i);
            advance(&mut row, i);
            rows.set(i, row);
            matches!(cells[i].bc, Bc::Inflow(speed) if speed > 9.0) as usize
        });
        let fast = q.parallel_reduce("advance", 0..N, Sum, step)?;
        let expected = table(N, advanced);
        assert_eq!(fast, expected.iter().filter(|cell| matches!(cell.bc, Bc::Inflow(speed) if speed > 9.0)).count());
        assert_holds(&cells, &expected);

        rows.resize(N + 1)?;
        let blank = Cell { history: None, ..cell(0) };
        assert_eq!(rows.to_vec()?, [&expected[..], &[blank]].concat());
        assert_eq!(rows.host()?.scalars(), Code::Low);
        Ok(())
    });
}

#[test]
fn scratch_starts_blank_and_passes_enums_between_threads() {
    const SIZE: usize = 5;
    let blank = (Code::Low, None, None);
    let values = table(SIZE, |i| (layouts(i).plain.1, layouts(i).niches.0, layouts(i).niches.4));
    each_device(|q| {
        let given = upload(q, "given", &values)?;
        let mut seen = Array::zeros(q, "seen", [SIZE])?;
        let exchange = kernel!(|team: Team| {
            let mut shared = team.scratch::<(Code, Option<bool>, Option<Bc>), 1>([SIZE]);
            let own = team.thread_scratch::<Option<Kind>, 1>([2]);
            let rank = team.rank();
            let before = shared[rank];
            shared[rank] = given[rank];
            team.barrier();
            seen[rank] = (before, own[1], shared[(rank + 1) % SIZE]);
        });
        q.parallel_for("exchange", Teams::new(1).size(SIZE), exchange)?;
        assert_holds(&seen, &table(SIZE, |rank| (blank, None, values[(rank + 1) % SIZE])));
        Ok(())
    });
}

#[test]
fn long_arrays_in_and_around_options_are_copied() {
    type Long = ([Option<u8>; 70], Option<[u16; 70]>);
    let long =
        |i: usize| -> Long { (std::array::from_fn(|k| (k % 3 == i).then_some(k as u8)), (i > 0).then_some([9; 70])) };
    each_device(|q| {
        let from = upload(q, "from", &table(3, long))?;
        let mut to = upload(q, "to", &[long(1); 3])?;
        q.parallel_for("copy", 0..3, kernel!(|i| to[i] = from[i]))?;
        assert_holds(&to, &table(3, long));
        Ok(())
    });
}

#[test]
fn options_are_filled_and_sorted() {
    let values = table(100, |i| (i % 3 != 0).then_some(i as u32 * 37 % 101));
    let mut sorted = values.clone();
    sorted.sort();
    each_device(|q| {
        let mut options = Array::full(q, "options", [values.len()], Some(4))?;
        assert_filled(&options, Some(4));
        options.copy_from_slice(&values)?;
        let is_less = kernel!(|a: Option<u32>, b: Option<u32>| b.is_some_and(|b| a.is_none_or(|a| a < b)));
        q.sort_by("options", &mut options, is_less)?;
        assert_holds(&options, &sorted);
        Ok(())
    });
}

#[granum::device]
impl std::ops::AddAssign<f64> for Bc {
    fn add_assign(&mut self, more: f64) {
        *self = match *self {
            Bc::Inflow(speed) => Bc::Inflow(speed + more),
            _ => Bc::Inflow(more),
        };
    }
}

#[test]
fn an_operator_has_a_shared_enum_to_itself() {
    each_device(|q| {
        let mut sums = Array::<Bc, 1>::zeros(q, "sums", [3])?;
        q.parallel_for("add", 0..3000, kernel!(|i| sums[i % 3] += 0.5))?;
        assert_filled(&sums, Bc::Inflow(500.0));
        Ok(())
    });
}

/// The last `Some`.
#[derive(Clone, Copy, DeviceType)]
struct Latest;

#[granum::device]
impl Reducer<Option<u32>> for Latest {
    fn identity(&self) -> Option<u32> {
        None
    }

    fn join(&self, first: Option<u32>, then: Option<u32>) -> Option<u32> {
        if then.is_some() { then } else { first }
    }
}

#[test]
fn a_reduction_stores_an_option_and_a_scatter_refuses_one() {
    each_device(|q| {
        let mut found = Array::zeros(q, "found", [])?;
        q.parallel_reduce_into("find", 0..100u32, Latest, &mut found, kernel!(|i| (i == 41).then_some(i)))?;
        assert_eq!(found.get()?, Some(41));

        let mut scatter = Scatter::new(&mut found, Latest);
        let error = error_of(q.parallel_for("scatter", 0..4u32, kernel!(|i| scatter.add([], Some(i)))));
        assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("cannot hold an enum"), "{error}");
        Ok(())
    });
}

#[test]
fn a_race_leaves_valid_values() {
    type Contested = Either<(Option<Hit>, f32), u32>;
    let is_valid = |value: &Contested| match value {
        // SAFETY: a `bool` is one initialised byte.
        Either::Left((Some(hit), _)) => unsafe { (&raw const hit.is_first).cast::<u8>().read_volatile() <= 1 },
        _ => true,
    };
    each_device(|q| {
        if is_check(q) {
            println!("skipped on {}: it reports the race", q.device());
            return Ok(());
        }
        let mut contested = upload::<Contested>(q, "contested", &[Either::Right(!0); 4])?;
        // The places are data, so that the race is not found before the launch.
        let places = upload(q, "places", &table(100_000, |i| i % 4))?;
        let mut seen = Array::zeros(q, "seen", [places.len()])?;
        let race = kernel!(|i| {
            seen[i] = contested[places[i]];
            let hit = Hit { time: -1.0, is_first: true, is_last: i % 2 == 0 };
            contested[places[i]] =
                [Either::Right(!0), Either::Left((Some(hit), 1.0)), Either::Left((None, 2.0))][i % 3];
        });
        q.parallel_for("race", 0..places.len(), race)?;
        assert!(contested.to_vec()?.iter().chain(&seen.to_vec()?).all(is_valid));
        Ok(())
    });
}

#[test]
fn an_enum_that_a_race_could_make_invalid_is_only_read() {
    each_device(|q| {
        let mut mixed = upload(q, "mixed", &[Either::Left(true), Either::Right(200u8), Either::Left(false)])?;
        let number = kernel!(|i| match mixed[i] {
            Either::Left(flag) => flag as u32,
            Either::Right(byte) => byte as u32,
        });
        assert_eq!(q.parallel_reduce("read", 0..3, Sum, number)?, 201);

        let error = error_of(q.parallel_for("write", 0..3, kernel!(|i| mixed[i] = Either::Right(7))));
        let text = error.to_string();
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{text}");
        assert!(["Either<bool, u8>", "at byte 1", "an integer"].iter().all(|phrase| text.contains(phrase)), "{text}");
        Ok(())
    });
}
