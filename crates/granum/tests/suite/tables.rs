//! Captured tables are data, however large they are.

use crate::support::*;
use granum::{ErrorKind, Graph, Result, prelude::*};

#[derive(Clone, Copy, DeviceType)]
struct Species {
    is_ion: bool,
    rates: [f32; 3],
    charge: i8,
}

fn species(k: usize) -> Species {
    Species { is_ion: k.is_multiple_of(3), rates: [k as f32, -0.5 * k as f32, 7.0], charge: (k as i8).wrapping_neg() }
}

#[test]
fn tables_of_any_shape_give_their_items() {
    let line: [f32; 1024] = std::array::from_fn(|k| k as f32);
    let plane: [[i16; 40]; 30] = std::array::from_fn(|i| std::array::from_fn(|j| i as i16 - 100 * j as i16));
    let records: [Species; 100] = std::array::from_fn(species);
    const SQUARES: [[u8; 9]; 9] = [[1, 4, 9, 16, 25, 36, 49, 64, 81]; 9];
    agree!((0..50usize).map(|k| 37 * k), |k| {
        let computed: [usize; 70] = std::array::from_fn(|position| position * k);
        let row = plane[k % 30];
        let record = &records[k % 100];
        (
            line[k % 1024],
            [plane[k % 30][k % 40], plane[7][k % 40], plane[k % 30][7], row[k % 13]],
            (record.is_ion, record.rates[k % 3], records[k % 99].charge),
            (computed[k % 70], SQUARES[k % 9][k % 7]),
        )
    });
}

#[test]
fn a_captured_table_is_not_compiled_into_the_kernel() -> Result<()> {
    if child_argument().is_some() {
        let table: [f32; 4096] = std::array::from_fn(|k| k as f32);
        assert_eq!(Queue::auto()?.parallel_reduce("look up", 0..64, Sum, kernel!(|i| table[3 * i]))?, 6048.0);
        return Ok(());
    }
    each_device(|q| {
        let dump = tempfile::tempdir().unwrap();
        Child::new("tables::a_captured_table_is_not_compiled_into_the_kernel", q).env("GRANUM_DUMP", dump.path()).run();
        let lengths: Vec<_> = dumped(dump.path()).iter().map(|file| file.metadata().unwrap().len()).collect();
        assert!(lengths.is_empty() == is_native(q) && lengths.iter().all(|&bytes| bytes < 50_000), "{lengths:?}");
        Ok(())
    });
    Ok(())
}

const LARGE: usize = 1 << 18;

#[derive(DeviceType)]
struct State<'a> {
    pressures: &'a [f32; LARGE],
}

#[granum::device]
impl State<'_> {
    fn pressure(&self, at: usize) -> f32 {
        self.pressures[at]
    }
}

#[test]
fn a_table_as_large_as_the_stack_overflows_nothing() {
    let table: Vec<_> = (0..LARGE).map(|k| (k % 1000) as f32).collect();
    let state = State { pressures: table[..].try_into().unwrap() };
    let expected: f32 = (0..64).map(|i| table[4001 * i]).sum();
    let test = || {
        each_device(|q| {
            let mut look_up = kernel!(|i: usize| state.pressure(4001 * i));
            assert_eq!(q.parallel_reduce("range", 0..64, Sum, look_up.by_ref())?, expected);

            let by_rank = kernel!(|team: Team| look_up.call(4 * team.league_rank() + team.rank()));
            assert_eq!(q.parallel_reduce("teams", Teams::new(16).size(4), Sum, by_rank)?, expected);

            let mut total = Array::<f32, 0>::zeros(q, "total", [])?;
            let mut graph = Graph::new(q);
            graph.parallel_reduce_into("graph", 0..64, Sum, &mut total, look_up)?;
            graph.run(&mut total)?;
            assert_holds(&total, &[expected]);
            Ok(())
        })
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(size_of::<[f32; LARGE]>());
        thread.spawn_scoped(scope, test).unwrap().join().unwrap()
    });
}

#[test]
fn a_table_beyond_the_limit_is_refused() {
    let bytes = vec![1u8; 5_000_000];
    let table: &[u8; 5_000_000] = bytes[..].try_into().unwrap();
    let error = error_of(open("serial").unwrap().parallel_reduce("huge", 0..1usize, Sum, kernel!(|i| table[i])));
    let text = error.to_string();
    assert!(error.kind() == ErrorKind::Unsupported && text.contains("5000000") && text.contains("4194304"), "{text}");
}
