//! Archives, with `peer_numpy.py`.

use crate::support::*;
use granum::{Result, prelude::*};
use granum_io::{Description, FileElement, Options, npz};
use std::{fmt::Debug, path::Path};

fn write_type<T: FileElement>(q: &Queue, file: &mut npz::Writer, name: &str, values: [T; 3]) -> Result<()> {
    file.write(name, line(q, &values)?)
}

fn read_type<T>(q: &Queue, file: &mut npz::Reader, name: &str, values: [T; 3]) -> Result<()>
where
    T: FileElement + PartialEq + Debug,
{
    for name in [name.into(), format!("big {name}")] {
        assert_eq!(file.read::<T, 1>(q, &name)?.to_vec()?, values, "{name}");
    }
    Ok(())
}

fn write_ours(q: &Queue, folder: &Path) -> Result<()> {
    for (name, is_compressed) in [("plain.npz", false), ("compressed.npz", true)] {
        npz::create(folder.join(name), |file| {
            file.set_options(Options::new().compressed(is_compressed));
            each_type!(write_type(q, file));
            file.write(ODD_NAME, cube(q, [4, 3, 2])?)?;
            file.write("step/7", cube(q, [2, 0, 3])?)?;
            file.write("scalar", Array::from_slice(q, "scalar", [], &[2.5])?)?;
            file.write("vectors", line(q, &[[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]])?)
        })?;
    }
    npz::create(folder.join("nothing.npz"), |_| Ok(()))
}

fn read_theirs(q: &Queue, folder: &Path) -> Result<()> {
    for name in ["plain.npz", "compressed.npz", "zip64.npz"] {
        let file = &mut npz::Reader::open(folder.join(name))?;
        file.set_options(Options::new().buffer(100));
        each_type!(read_type(q, file));
        for name in [ODD_NAME, "fortran"] {
            assert_eq!(file.describe(name)?, Description::of::<f64>(&[4, 3, 2]));
            assert_eq!(file.read::<f64, 3>(q, name)?.to_vec()?, cube_values([4, 3, 2]));
            let matrices = file.read::<[[f64; 2]; 3], 1>(q, name)?.to_vec()?;
            assert_eq!(matrices.as_flattened().as_flattened(), cube_values([4, 3, 2]));
        }
        assert_eq!(file.read::<f64, 0>(q, "scalar")?.get()?, 2.5);
        assert_eq!(file.read::<f64, 3>(q, "empty")?.shape(), [2, 0, 3]);
        assert_eq!(file.names()[..3], [ODD_NAME, "fortran", "scalar"]);
        assert_invalid(file.read::<f64, 1>(q, "fortran"), &["[4, 3, 2]", "rank 1", "rank 3"]);
        assert_invalid(file.read::<[f64; 3], 1>(q, "fortran"), &["[4, 3, 2]", "[3]"]);
        for (name, cause) in [("records", "'mass'"), ("objects", "|O"), ("text", "<U2"), ("dates", "dates")] {
            assert_invalid(file.read::<i64, 1>(q, name), &[name, cause]);
        }
    }
    for name in ["lies.npz", "compressed lies.npz"] {
        let mut file = npz::Reader::open(folder.join(name))?;
        assert_invalid(file.read::<f64, 1>(q, "huge"), &["claims", "[1000000000000000]", "at most 16"]);
        assert_invalid(file.read::<f64, 1>(q, "huge in the list too"), &["claims", "[400000000]"]);
        assert_invalid(file.read::<f64, 1>(q, "long header"), &["claims 4294967295 bytes"]);
        assert_invalid(file.read::<f64, 1>(q, "too much"), &["more data", "[1]"]);
    }
    assert_invalid(npz::Reader::open(folder.join("single.npy")), &["not a .npz archive"]);
    Ok(())
}

#[test]
fn numpy_reads_our_archives_and_we_read_its() {
    with_python("peer_numpy.py", write_ours, read_theirs);
}

#[test]
fn a_name_that_is_taken_or_leaves_the_folder_is_refused_and_the_rest_is_kept() {
    each_device(|q, folder| {
        let path = folder.join("names.npz");
        let x = line(q, &[1.0])?;
        npz::create(&path, |file| {
            file.write("x", &x)?;
            assert_invalid(file.write("x", &x), &["\"x\"", "already"]);
            for name in ["../x", "a/../../x", "..\\x", "/x", "a\0b", &"x".repeat(65532)] {
                assert_invalid(file.write(name, &x), &["65531 bytes", "`../`"]);
            }
            file.write("a..b", &x)
        })?;
        assert_eq!(npz::Reader::open(&path)?.names(), ["x", "a..b"]);
        Ok(())
    });
}

#[test]
fn a_changed_number_in_a_plain_archive_fails_the_checksum() {
    each_device(|q, folder| {
        let path = folder.join("x.npz");
        npz::create(&path, |file| file.write("x", line(q, &[1.0, 123.456])?))?;
        let changed = edited(&path, &123.456f64.to_le_bytes(), &[0; 8]);
        assert_invalid(npz::Reader::open(changed)?.read::<f64, 1>(q, "x"), &["damaged", "checksum"]);
        Ok(())
    });
}
