//! HDF5, with `peer_h5py.py`.

use crate::support::*;
use granum::{ErrorKind, Result, prelude::*};
use granum_io::{Description, FileElement, Options, hdf5};
use std::{fmt::Debug, fs, path::Path};

fn write_type<T: FileElement>(q: &Queue, file: &mut hdf5::Writer, name: &str, values: [T; 3]) -> Result<()> {
    file.write(name, line(q, &values)?)?;
    file.set_attribute(name, "last", &values[2])
}

fn read_type<T>(q: &Queue, file: &hdf5::Reader, name: &str, values: [T; 3]) -> Result<()>
where
    T: FileElement + PartialEq + Debug,
{
    for name in [name.into(), format!("big {name}")] {
        assert_eq!(file.read::<T, 1>(q, &name)?.to_vec()?, values, "{name}");
        assert_eq!(file.attribute::<T>(&name, "last")?, values[2], "{name}");
    }
    Ok(())
}

fn write_ours(q: &Queue, folder: &Path) -> Result<()> {
    for (name, is_compressed) in [("plain.h5", false), ("compressed.h5", true)] {
        hdf5::create(folder.join(name), |file| {
            file.set_options(Options::new().compressed(is_compressed));
            each_type!(write_type(q, file));
            file.write(&format!("step/7/{ODD_NAME}"), cube(q, [4, 3, 2])?)?;
            file.write("empty", cube(q, [2, 0, 3])?)?;
            file.write("scalar", Array::from_slice(q, "scalar", [], &[2.5])?)?;
            file.write("vectors", line(q, &[[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]])?)?;
            file.create_dataset::<f64>("parts", &[4, 3, 2])?;
            file.write_part("parts", &[1, 1, 0], cube(q, [2, 2, 1])?)?;
            file.write_part("parts", &[3, 2, 0], line(q, &[7.0, 8.0])?)?;
            file.create_group("a/b")?;
            file.set_attribute("/", ODD_NAME, ODD_NAME)?;
            file.set_attribute("step/7", "time", &0.25)?;
            file.set_attribute("a", "spacing", &[0.5, 1.0, 2.0])?;
            file.set_attribute("a", "none", &Vec::<i32>::new())?;
            file.set_attribute("a", "long", &[1.5; 10_000][..])?;
            file.set_attribute("a", "species", &vec!["e".to_owned(), "H⁺".to_owned()])
        })?;
    }
    Ok(())
}

fn read_theirs(q: &Queue, folder: &Path) -> Result<()> {
    let path = folder.join("theirs.h5");
    let file = &mut hdf5::Reader::open(&path)?;
    file.set_options(Options::new().buffer(64));
    each_type!(read_type(q, file));
    assert_eq!(file.names("cubes")?, ["chunked", "gzip", "link", "lzf", ODD_NAME]);
    let part = cube(q, [4, 3, 2])?.slice((1..4, 1..3, 1..2)).to_vec()?;
    for name in file.names("cubes")?.iter().map(|name| format!("/cubes/{name}")) {
        assert_eq!(file.describe(&name)?, Description::of::<f64>(&[4, 3, 2]));
        assert_eq!(file.read::<f64, 3>(q, &name)?.to_vec()?, cube_values([4, 3, 2]));
        assert_eq!(file.read_part::<f64, 3>(q, &name, [1..4, 1..3, 1..2])?.to_vec()?, part);
    }
    assert_eq!(file.read::<f64, 0>(q, "scalar")?.get()?, 2.5);
    assert_eq!(file.read::<f64, 3>(q, "empty")?.shape(), [2, 0, 3]);
    assert_eq!(file.read::<[f64; 3], 1>(q, "vectors")?.to_vec()?, [[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]]);
    assert_eq!(file.read::<f64, 1>(q, "unwritten")?.to_vec()?, [7.0; 3]);
    assert_eq!(file.read::<f64, 2>(q, "never filled")?.to_vec()?, [[1.0; 50], [0.0; 50]].concat());
    for (name, cause) in [("records", "compound"), ("text", "unicode"), ("null", "no shape"), ("cubes", "a group")] {
        assert_invalid(file.read::<f64, 1>(q, name), &[name, cause]);
    }
    for name in ["huge", "huge and chunked"] {
        assert_invalid(file.read::<f64, 3>(q, name), &["claims", "[100000, 100000, 100000]", "`read_into`"]);
        assert_eq!(file.read_part::<f64, 3>(q, name, [5..6, 5..6, 5..7])?.to_vec()?, [0.0; 2]);
    }
    let lying = edited(&path, &12345u64.to_le_bytes(), &(1u64 << 40).to_le_bytes());
    assert_invalid(hdf5::Reader::open(lying)?.read::<u8, 1>(q, "to be edited"), &["to be edited", "1099511627776"]);

    for name in ["str", "bytes", "fixed bytes", "fixed str", "array of one"] {
        assert_eq!(file.attribute::<String>("/", name)?, ODD_NAME, "{name}");
    }
    for name in ["list", "fixed list"] {
        assert_eq!(file.attribute::<Vec<String>>("/", name)?, ["", "ab", "c"]);
    }
    assert_eq!(file.attribute::<String>("/", "long fixed")?, "x".repeat(3000));
    assert_eq!(file.attribute::<Vec<[f64; 3]>>("cubes", "vectors")?, [[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]]);
    assert_invalid(file.attribute::<String>("/", "latin"), &["latin", "not UTF-8"]);
    assert_invalid(file.attribute::<f64>("/", "null"), &["no value"]);

    let updated = folder.join("updated.h5");
    fs::copy(&path, &updated).unwrap();
    hdf5::update(&updated, |file| file.write_part("cubes/gzip", &[3, 2, 0], line(q, &[7.0, 8.0])?))?;
    let values = hdf5::Reader::open(&updated)?.read::<f64, 3>(q, "cubes/gzip")?.to_vec()?;
    assert_eq!(values, [&cube_values([4, 3, 2])[..22], &[7.0, 8.0]].concat());

    let other = fs::read(folder.join("other.h5")).unwrap();
    hdf5::update(&updated, |file| {
        let x = line(q, &[7.0, 8.0])?;
        let changes = [
            file.remove("linked/x"),
            file.write("linked/new/y", &x),
            file.write_part("linked/x", &[0], &x),
            file.set_attribute("linked", "unit", "m"),
        ];
        changes.into_iter().for_each(|change| assert_invalid(change, &["\"linked\" is a link into another file"]));
        assert_invalid(file.write_part("virtual", &[0], &x), &["in other files"]);
        file.remove("linked")
    })?;
    assert_eq!(fs::read(folder.join("other.h5")).unwrap(), other);
    Ok(())
}

#[test]
fn of_two_updates_at_once_one_fails_and_none_is_lost_in_silence() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.h5");
    let add = |name| hdf5::update(&path, |file| file.create_group(name));
    assert_error(hdf5::update(&path, |_| add("first")), ErrorKind::Io, &["exists"]);
    hdf5::update(&path, |file| {
        assert_error(add("inner"), ErrorKind::Io, &["being changed", "close it"]);
        file.create_group("outer")
    })?;
    let file = hdf5::Reader::open(&path)?;
    assert_error(add("late"), ErrorKind::Io, &["is open", "close it"]);
    assert_eq!(file.names("/")?, ["first", "outer"]);
    Ok(())
}

#[test]
fn h5py_reads_our_files_and_we_read_its() {
    with_python("peer_h5py.py", write_ours, read_theirs);
}

#[test]
fn an_update_adds_removes_and_keeps_the_rest() {
    each_device(|q, folder| {
        let path = folder.join("run.h5");
        let x = line(q, &[1.0, 2.0])?;
        for step in 0..3i64 {
            hdf5::update(&path, |file| {
                file.write(&format!("step/{step}/x"), &x)?;
                file.set_attribute("/", "last", &step)
            })?;
        }
        hdf5::update(&path, |file| {
            assert_invalid(file.write("step/1/x", &x), &["already", "`remove`"]);
            assert_invalid(file.write("step/1/x/y", &x), &["\"step/1/x\" is a dataset"]);
            assert_invalid(file.write("a\0b", &x), &["NUL"]);
            assert_invalid(file.set_attribute("/", "last", "a\0b"), &["NUL"]);
            assert_invalid(file.set_attribute("step/9", "time", &1.0), &["\"step/\"", "[\"0\", \"1\", \"2\"]"]);
            assert_invalid(file.create_dataset::<f64>("vast", &[1 << 40, 1 << 40]), &["2^63"]);
            assert_invalid(file.remove("absent"), &["no such"]);
            file.remove("step/1")
        })?;
        let file = hdf5::Reader::open(&path)?;
        assert_eq!(file.names("step")?, ["0", "2"]);
        assert!(file.contains("step/2/x") && !file.contains("step/1/x"));
        assert_eq!(file.read::<f64, 1>(q, "step/0/x")?.to_vec()?, [1.0, 2.0]);
        assert_eq!(file.attribute_names("/")?, ["last"]);
        assert_eq!(file.attribute::<i64>("/", "last")?, 2);
        assert_invalid(file.attribute::<f64>("/", "last"), &["\"last\"", "i64", "f64"]);
        assert_invalid(file.attribute::<String>("/", "last"), &["int64", "not text"]);
        assert_invalid(file.attribute::<[i64; 3]>("/", "last"), &["[]", "[3]"]);
        assert_invalid(file.attribute::<i64>("/", "first"), &["no such attribute", "[\"last\"]"]);

        let notes = folder.join("notes.h5");
        fs::write(&notes, "notes").unwrap();
        assert_invalid(hdf5::update(&notes, |_| Ok(())), &["not HDF5"]);
        assert_eq!(fs::read(&notes).unwrap(), b"notes");
        Ok(())
    });
}

#[test]
fn a_part_must_lie_within_its_dataset() {
    each_device(|q, folder| {
        let path = folder.join("u.h5");
        let mut row = line(q, &[0.0; 2])?;
        hdf5::create(&path, |file| {
            file.write("u", cube(q, [4, 3, 2])?)?;
            assert_invalid(file.write_part("u", &[0, 0, 1], &row), &["[2] at [0, 0, 1]", "[4, 3, 2]"]);
            assert_invalid(file.write_part("u", &[4, 0, 0], &row), &["[2] at [4, 0, 0]"]);
            assert_invalid(file.write_part("u", &[0, 0, usize::MAX], &row), &["does not fit"]);
            assert_invalid(file.write_part("u", &[0], &row), &["3 indices"]);
            assert_invalid(file.write_part("u", &[0, 0, 0], line(q, &[1i64])?), &["f64", "i64"]);
            Ok(())
        })?;
        let file = hdf5::Reader::open(&path)?;
        file.read_part_into("u", &[3, 1, 0], &mut row)?;
        assert_eq!(row.to_vec()?, [310.0, 311.0]);
        assert_eq!(file.read_part::<f64, 3>(q, "u", [4..4, 0..3, 0..2])?.shape(), [0, 3, 2]);
        assert_invalid(file.read_part::<f64, 3>(q, "u", [0..5, 0..3, 0..2]), &["[5, 3, 2]", "[4, 3, 2]"]);
        let backwards = std::ops::Range { start: 2, end: 1 };
        assert_invalid(file.read_part::<f64, 3>(q, "u", [backwards, 0..3, 0..2]), &["2..1"]);
        Ok(())
    });
}

#[test]
fn a_new_dataset_has_zeroes_where_a_removed_one_lay() {
    each_device(|q, folder| {
        let path = folder.join("u.h5");
        let ones = line(q, &[1.0; 20_000])?;
        hdf5::create(&path, |file| {
            file.write("old", &ones)?;
            file.write("behind", &ones)?;
            file.remove("old")?;
            file.create_dataset::<f64>("new", &[20_000])?;
            file.write_part("new", &[7], ones.slice(0..1))
        })?;
        assert_eq!(hdf5::Reader::open(&path)?.read::<f64, 1>(q, "new")?.to_vec()?.iter().sum::<f64>(), 1.0);
        Ok(())
    });
}
