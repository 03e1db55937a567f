//! Arrays: shapes, layouts, elements and the host's copy.

use crate::support::*;
use granum::{ErrorKind, Result, prelude::*};
use std::hint::black_box;

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct Pair(i16, f32);

/// Has padding, and fields that rustc reorders.
#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct Record {
    tag: u8,
    mass: f64,
    alive: bool,
    pair: Pair,
    bytes: [u8; 3],
    tuple: (u8, u64, u16),
}

fn record(i: usize) -> Record {
    Record {
        tag: i as u8,
        mass: i as f64 / 4.0,
        alive: i % 2 == 1,
        pair: Pair(-(i as i16), 0.5),
        bytes: [1, 2, i as u8],
        tuple: (9, (i as u64) << 40, 300),
    }
}

/// Checks that kernels, `from_slice`, `to_vec` and `host` agree on where each element is, in every layout.
fn check_rank<const N: usize>(q: &Queue, shape: [usize; N]) -> Result<()> {
    let len: usize = shape.iter().product();
    let data = table(len, |i| i as u32 + 1);
    let sources = [
        Array::from_slice(q, "native", shape, &data)?,
        Array::from_slice(q, "rows", row_major(shape), &data)?,
        Array::from_slice(q, "columns", column_major(shape), &data)?,
    ];
    for source in &sources {
        assert_eq!((source.shape(), source.len(), source.is_empty()), (shape, len, false));
        assert_eq!(table(N, |axis| source.extent(axis)), shape);
        assert_eq!(source.host()?[shape.map(|extent| extent - 1)], len as u32);
        assert_holds(source, &data);
        let seen = Array::from_fn(
            q,
            "seen",
            shape,
            kernel!(|at| {
                let mut position = 0;
                for (index, extent) in at.into_iter().zip(source.shape()) {
                    position = position * extent + index;
                }
                (position, source[at])
            }),
        )?;
        assert_holds(&seen, &table(len, |i| (i, data[i])));
    }
    Ok(())
}

#[test]
fn ranks_one_to_eight_index_alike_in_every_layout() {
    each_device(|q| {
        check_rank(q, [37])?;
        check_rank(q, [5, 33])?;
        check_rank(q, [3, 4, 5])?;
        check_rank(q, [2, 1, 5, 3])?;
        check_rank(q, [2, 3, 2, 4, 3])?;
        check_rank(q, [3, 2, 1, 2, 3, 2])?;
        check_rank(q, [2, 2, 3, 1, 2, 2, 3])?;
        check_rank(q, [2, 3, 2, 2, 1, 2, 3, 2])
    });
}

#[test]
fn rank_zero_holds_one_value() {
    each_device(|q| {
        let input = Array::<f64, 0>::full(q, "input", [], 2.5)?;
        let mut output = Array::<f64, 0>::zeros(q, "output", [])?;
        assert_eq!((output.len(), output.is_empty(), output.get()?), (1, false, 0.0));
        q.parallel_for("double", 0..1, kernel!(|_| output[[]] = 2.0 * input[[]]))?;
        assert_eq!((output.get()?, output.host()?[[]], output.to_vec()?), (5.0, 5.0, vec![5.0]));
        Ok(())
    });
}

#[test]
fn constructors_and_fill_set_every_element() {
    each_device(|q| {
        for n in [1, 3, 255, 1025] {
            let mut bytes = Array::full(q, "bytes", [n], 0xabu8)?;
            let mut records = Array::full(q, "records", column_major([n, 2]), record(7))?;
            assert_eq!((bytes.label(), records.label()), ("bytes", "records"));
            assert_filled(&bytes, 0xab);
            assert_filled(&records, record(7));
            bytes.fill(1)?;
            records.fill(record(8))?;
            assert_filled(&bytes, 1);
            assert_filled(&records, record(8));
            // The next array is likely to get this memory.
            drop(records);
            assert_filled(&Array::<Record, 2>::zeros(q, "zeros", [n, 2])?, Record::default());
        }
        assert_bits(Array::full(q, "negative zeros", [2], -0.0f64)?.to_vec()?, vec![-0.0; 2]);
        Ok(())
    });
}

#[test]
fn empty_arrays_support_every_operation() {
    each_device(|q| {
        for shape in [[0, 0], [0, 5], [5, 0]] {
            let mut a = Array::from_fn(q, "a", shape, kernel!(|[i, j]| i + j))?;
            assert_eq!((a.shape(), a.len(), a.is_empty()), (shape, 0, true));
            a.fill(1)?;
            a.copy_from(&Array::<usize, 2>::from_slice(q, "b", column_major(shape), &[])?)?;
            a.copy_to_slice(&mut [])?;
            assert!(a.to_vec()?.is_empty() && a.host()?.is_empty() && a.slice((.., ..)).is_empty());
        }
        Ok(())
    });
}

#[test]
fn oversized_shapes_are_errors() {
    each_device(|q| {
        for shape in [[1 << 32, 1 << 32], [usize::MAX, 2], [1 << 61, 1], [usize::MAX, usize::MAX]] {
            let error = error_of(Array::<f64, 2>::zeros(q, "huge", shape));
            assert!(matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::OutOfMemory), "{shape:?}: {error}");
            assert!(error.to_string().contains("huge"), "{error}");
        }
        assert_eq!(error_of(Array::<u8, 1>::zeros(q, "exabyte", [1 << 60])).kind(), ErrorKind::OutOfMemory);
        if let Ok(empty) = Array::<f64, 3>::zeros(q, "empty", [usize::MAX, 0, usize::MAX]) {
            assert!(empty.is_empty() && empty.to_vec()?.is_empty());
        }
        assert_filled(&Array::full(q, "small", [3], 1u8)?, 1);
        Ok(())
    });
}

#[test]
fn mismatched_lengths_and_shapes_are_invalid_and_change_nothing() {
    each_device(|q| {
        let mut a = Array::full(q, "a", [2, 3], 1i32)?;
        let errors = [
            error_of(Array::from_slice(q, "short", [2, 3], &[0i32; 5])),
            error_of(Array::from_slice(q, "long", [2, 3], &[0i32; 7])),
            error_of(a.copy_from(&Array::<i32, 2>::zeros(q, "transposed", [3, 2])?)),
            error_of(a.copy_from_slice(&[0; 5])),
            error_of(a.copy_to_slice(&mut [0; 7])),
        ];
        assert_eq!(errors.map(|error| error.kind()), [ErrorKind::InvalidInput; 5]);
        assert_filled(&a, 1);
        Ok(())
    });
}

#[test]
fn kernels_read_and_write_structs_tuples_and_bools() {
    each_device(|q| {
        let n = 70;
        let mut records = upload(q, "records", &table(n, record))?;
        let mut copies = Array::<Record, 1>::zeros(q, "copies", [n])?;
        let mut tuples = Array::<(u8, f64, [i16; 2]), 1>::zeros(q, "tuples", [n])?;
        let mut flags = upload(q, "flags", &table(n, |i| i % 3 == 1))?;
        q.parallel_for(
            "elements",
            0..n,
            kernel!(|i| {
                let old = records[i];
                copies[n - 1 - i] = old;
                tuples[i] = (records[i].bytes[2], old.mass, [records[i].pair.0, old.tuple.2 as i16]);
                records[i] = Record { alive: flags[i], ..old };
                records[i].pair.1 *= 3.0;
                flags[i] ^= old.alive;
            }),
        )?;
        assert_holds(&copies, &table(n, |i| record(n - 1 - i)));
        assert_holds(&tuples, &table(n, |i| (i as u8, i as f64 / 4.0, [-(i as i16), 300])));
        assert_holds(&records, &table(n, |i| Record { alive: i % 3 == 1, pair: Pair(-(i as i16), 1.5), ..record(i) }));
        assert_holds(&flags, &table(n, |i| (i % 3 == 1) != (i % 2 == 1)));
        Ok(())
    });
}

#[test]
fn threads_that_assign_different_fields_of_an_element_do_not_interfere() {
    each_device(|q| {
        let n = affordable(q, 20_000, 50);
        let mut records = Array::<Record, 1>::zeros(q, "records", [n])?;
        // Neighbouring indices meet in one warp, distant ones on different host threads.
        for adjacent in [true, false] {
            records.fill(Record::default())?;
            q.parallel_for(
                "fields",
                0..8 * n,
                kernel!(|k| {
                    let (i, field) = if adjacent { (k / 8, k % 8) } else { (k % n, k / n) };
                    match field {
                        0..=2 => records[i].bytes[field] = field as u8 + 1,
                        3 => records[i].tag += 4,
                        4 => records[i].alive = true,
                        5 => records[i].pair.0 = -6,
                        6 => records[i].tuple.0 = 7,
                        _ => records[i].mass = 8.0,
                    }
                }),
            )?;
            let (pair, tuple) = (Pair(-6, 0.0), (7, 0, 0));
            assert_filled(&records, Record { tag: 4, mass: 8.0, alive: true, pair, bytes: [1, 2, 3], tuple });
        }
        Ok(())
    });
}

fn double(q: &Queue, a: &mut View<i32, 2>) -> Result<()> {
    q.parallel_for("double", a.indices(), kernel!(|at| a[at] *= 2))
}

#[test]
fn host_and_device_see_each_others_writes() {
    each_device(|q| {
        let mut a = Array::full(q, "a", [2, 3], 1)?;
        a.host_mut()?[[0, 1]] = 5;
        double(q, &mut a)?;
        assert_eq!((a.host()?[[0, 1]], a.host()?[[1, 0]]), (10, 2));
        double(q, &mut a.slice_mut((1.., ..)))?;
        a.host_mut()?[[1, 2]] += 3;
        assert_holds(&a, &[2, 10, 2, 4, 4, 7]);

        // A write to a part of the device's copy must keep the host's writes to the rest.
        a.host_mut()?[[0, 0]] = -1;
        a.slice_mut((.., 1)).fill(0)?;
        assert_eq!(a.host()?.to_vec()?, [-1, 0, 2, 4, 0, 7]);
        a.host_mut()?.slice_mut((1, ..))[0] = 9;
        let mut b = Array::<i32, 2>::zeros(q, "b", [2, 3])?;
        assert_eq!(b.host()?[[1, 0]], 0);
        b.copy_from(&a)?;
        assert_eq!(b.host()?[[1, 0]], 9);
        Ok(())
    });
}

#[test]
#[allow(clippy::forget_non_drop, reason = "the test fails if the guard ever comes to rely on a destructor")]
fn host_writes_survive_a_forgotten_guard_and_a_swap_of_arrays() {
    each_device(|q| {
        let (mut a, mut b) = (Array::full(q, "a", [1, 2], 1)?, Array::full(q, "b", [2, 1], 10)?);
        let mut host = a.host_mut()?;
        host[[0, 1]] = 3;
        std::mem::forget(host);
        double(q, &mut b)?;
        std::mem::swap(&mut a, &mut b);
        double(q, &mut b)?;
        assert_eq!((a.label(), a.host()?[[1, 0]]), ("b", 20));
        assert_holds(&b, &[2, 6]);
        Ok(())
    });
}

#[test]
fn indexing_on_the_host_needs_the_host_copy_and_is_checked() {
    each_device(|q| {
        let mut a = Array::full(q, "a", [2, 3], 1)?;
        assert!(panics(|| black_box(a[[0, 0]])));
        assert!(panics(|| black_box(a.slice((0, ..))[0])));
        assert!(panics(|| a[[0, 0]] = 2));
        assert!(panics(|| a.atomic_add([0, 0], 1)));
        let host = a.host()?;
        assert!(panics(|| black_box(host[[0, 3]])) && panics(|| black_box(host[[2, 0]])));
        assert_filled(&a, 1);
        Ok(())
    });
}

/// NVIDIA's compiler would merge the two loads, and move the result below the store.
#[test]
fn a_choice_between_a_constant_array_and_a_written_one_sees_the_old_element() {
    each_device(|q| {
        let element = |i: usize| (i as f64, i as f32, i as u64, i as u32, i as i16, i as u8, i.is_multiple_of(2));
        let (fixed, mut changing) =
            (upload(q, "fixed", &[element(7); 64])?, upload(q, "changing", &table(64, element))?);
        let (flags, new) = (upload(q, "flags", &table(64, |i| i % 3 == 0))?, element(99));
        let mut seen = upload(q, "seen", &[element(0); 64])?;
        let choose = kernel!(|i: usize| {
            let old = if flags[i] {
                assert!(i < fixed.len() && flags[63 - i], "a side effect keeps the branch");
                fixed[63 - i]
            } else {
                changing[i]
            };
            changing[i] = new;
            assert!(flags[0], "the compiler moves loads below a check");
            seen[i] = old;
        });
        q.parallel_for("choose", 0..64, choose)?;
        assert_holds(&seen, &table(64, |i| element(if i % 3 == 0 { 7 } else { i })));
        Ok(())
    });
}
