//! The files are NumPy's own: see `tests/npy/README.md`.

use crate::support::*;
use granum::{ErrorKind, NpyElement, Result, prelude::*};
use std::{fmt::Debug, fs, path::PathBuf};

macro_rules! fixture {
    ($name:literal) => {
        include_bytes!(concat!("../../npy/", $name, ".npy")).as_slice()
    };
}

/// A file in a folder that lasts as long as this does.
struct Saved(PathBuf, #[expect(dead_code, reason = "dropping it removes the folder")] tempfile::TempDir);

fn saved(bytes: &[u8]) -> Saved {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("résultat {0}.npy");
    fs::write(&path, bytes).unwrap();
    Saved(path, folder)
}

fn read<T: NpyElement, const N: usize>(q: &Queue, bytes: &[u8]) -> Result<Array<T, N>> {
    Array::read_npy(q, "x", &saved(bytes).0)
}

/// Reads a file, and again after writing it.
#[track_caller]
fn assert_reads<T: NpyElement + PartialEq + Debug, const N: usize>(
    q: &Queue,
    bytes: &[u8],
    shape: [usize; N],
    data: &[T],
) -> Result<()> {
    let (first, file) = (read(q, bytes)?, saved(&[0; 999]));
    first.write_npy(&file.0)?;
    for array in [first, Array::read_npy(q, "again", &file.0)?] {
        assert_eq!(array.shape(), shape);
        assert_holds(&array, data);
    }
    Ok(())
}

#[test]
fn files_of_numpy_are_read_in_either_order_and_byte_order() {
    each_device(|q| {
        let cube = table(24, |at| at as f64 / 4.0 - 1.0);
        for file in [
            fixture!("c_little"),
            fixture!("c_big"),
            fixture!("fortran_little"),
            fixture!("fortran_big"),
            fixture!("version_2"),
        ] {
            assert_reads(q, file, [2, 3, 4], &cube)?;
        }
        assert_reads(q, fixture!("int16_big"), [3], &[-2i16, 258, 32767])?;
        assert_reads(q, fixture!("uint64"), [2], &[1, usize::MAX])?;
        assert_reads(q, fixture!("bool"), [3], &[true, false, true])?;
        assert_reads(q, fixture!("scalar"), [], &[2.5f32])?;
        assert_reads::<u8, 2>(q, fixture!("empty"), [0, 3], &[])?;
        #[cfg(feature = "num-complex-0_4")]
        assert_reads(
            q,
            fixture!("complex_big"),
            [2],
            &[(1.0, 2.0), (-3.0, 0.5)].map(|(re, im)| num_complex::Complex64::new(re, im)),
        )?;
        Ok(())
    });
}

#[test]
fn a_written_file_has_the_header_and_the_data_of_numpys() {
    /// The header without its spaces and commas, and the data.
    fn parts(file: &[u8]) -> (Vec<u8>, &[u8]) {
        let (header, data) = file.split_at(10 + usize::from(u16::from_le_bytes([file[8], file[9]])));
        (header[..8].iter().chain(&header[10..]).copied().filter(|byte| !b" ,".contains(byte)).collect(), data)
    }
    each_device(|q| {
        let mut padded = Array::<f64, 3>::zeros(q, "padded", column_major([2, 3, 9]))?;
        let (mut part, file) = (padded.slice_mut((.., .., (1..9).step_by(2))), saved(&[]));
        part.copy_from(&*read(q, fixture!("fortran_big"))?)?;
        part.write_npy(&file.0)?;
        assert_eq!(parts(&fs::read(&file.0).unwrap()), parts(fixture!("c_little")));
        Ok(())
    });
}

#[test]
fn a_wrong_type_or_rank_is_an_error_that_names_both() -> Result<()> {
    let q = open("serial")?;
    assert_invalid(&error_of(read::<f32, 3>(&q, fixture!("c_big"))), &["résultat {0}.npy", "'>f8'", "f32", "astype"]);
    assert_invalid(&error_of(read::<i64, 1>(&q, fixture!("uint64"))), &["'<u8'", "i64"]);
    assert_invalid(&error_of(read::<f64, 1>(&q, fixture!("records"))), &["'mass'", "f64"]);
    assert_invalid(&error_of(read::<f64, 1>(&q, fixture!("objects"))), &["|O", "f64"]);
    assert_invalid(&error_of(read::<f64, 2>(&q, fixture!("c_little"))), &["[2, 3, 4]", "rank 2", "rank 3"]);
    Ok(())
}

/// A file with this header, and the `i64`s 18262 and 5.
fn with_header(descr: &str, shape: &str) -> Vec<u8> {
    let header = format!("{:<117}\n", format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}"));
    [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), &18262i64.to_le_bytes(), &5i64.to_le_bytes()].concat()
}

#[test]
fn dates_and_durations_are_not_read_as_integers() -> Result<()> {
    let q = open("serial")?;
    for (descr, what) in
        [("'<M8[D]'", "dates"), ("'>m8[ns]'", "durations"), ("'<M8[10s]'", "dates"), ("'<m8'", "durations")]
    {
        let file = with_header(descr, "(2,)");
        assert_invalid(&error_of(read::<i64, 1>(&q, &file)), &[what, descr, "astype('int64')"]);
        assert_invalid(&error_of(read::<usize, 1>(&q, &file)), &[what]);
    }
    for descr in ["'|V8'", "'|S8'", "'<U2'", "'<f8'", "[('day', '<i8')]"] {
        assert_invalid(&error_of(read::<i64, 1>(&q, &with_header(descr, "(2,)"))), &["it holds", "i64"]);
    }
    Ok(())
}

#[test]
fn the_spellings_of_python_2_and_of_other_writers_are_read() -> Result<()> {
    let q = open("serial")?;
    for (descr, shape) in [("'<i8'", "(2L,)"), ("u'<i8'", "(2L, )"), ("\"<i8\"", "( 2 , )"), ("'=i8'", "(2,)")] {
        assert_reads(&q, &with_header(descr, shape), [2], &[18262i64, 5])?;
    }
    assert_reads(&q, &with_header("'<i8'", "(1L, 2L)"), [1, 2], &[18262i64, 5])
}

#[test]
fn an_archive_a_file_copied_as_text_and_an_impossible_shape_are_errors() -> Result<()> {
    let q = open("serial")?;
    assert_invalid(&error_of(read::<i64, 1>(&q, b"PK\x03\x04\x2d\0\0\0\0\0")), &[".npz", "unzip"]);
    let mut as_text = with_header("'<i8'", "(2,)");
    as_text.insert(127, b'\r');
    assert_invalid(&error_of(read::<i64, 1>(&q, &as_text)), &["binary mode"]);
    let huge = with_header("'<i8'", "(4294967296, 4294967296)");
    assert_invalid(&error_of(read::<i64, 2>(&q, &huge)), &["(4294967296, 4294967296)", "2^64"]);
    Ok(())
}

#[test]
fn a_cut_or_damaged_file_is_an_error() -> Result<()> {
    let (q, whole) = (open("serial")?, fixture!("c_little"));
    for len in 0..whole.len() {
        let error = error_of(read::<f64, 3>(&q, &whole[..len]));
        let cause =
            len.checked_sub(128).map_or(String::new(), |data| format!("it ends after {} of its 24 elements", data / 8));
        assert_invalid(&error, &["résultat", &cause]);
    }
    let header =
        str::from_utf8(&whole[10..128]).unwrap().replace("(2, 3, 4), }            ", "(2, 3, 4000000000000), }");
    assert_invalid(
        &error_of(read::<f64, 3>(&q, &[&whole[..10], header.as_bytes(), &whole[128..]].concat())),
        &["after 24 of its 24000000000000"],
    );
    assert_invalid(&error_of(read::<f64, 1>(&q, b"1.0,2.0,3.0,4.0\n")), &["not a valid .npy file"]);
    assert_invalid(
        &error_of(read::<bool, 1>(&q, &[&fixture!("bool")[..130], &[2]].concat())),
        &["not a valid .npy file"],
    );

    let missing = saved(&[]).0;
    for error in
        [error_of(Array::<u8, 1>::read_npy(&q, "x", &missing)), error_of(upload(&q, "x", &[1u8])?.write_npy(&missing))]
    {
        assert!(error.kind() == ErrorKind::Io && error.to_string().contains("résultat"), "{error:?}");
    }
    Ok(())
}

/// The child's limit on the size of a file stands in for a full disk.
#[test]
#[cfg(target_os = "linux")]
fn a_write_goes_through_a_link_and_one_that_fails_leaves_the_old_file() -> Result<()> {
    let q = open("serial")?;
    if child_argument().is_none() {
        Child::new("interop::npy::a_write_goes_through_a_link_and_one_that_fails_leaves_the_old_file", &q).run();
        return Ok(());
    }
    // SAFETY: the calls only change this process's signal and limit.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 1000, rlim_max: 1000 });
    }
    let file = saved(&[]);
    let link = file.0.with_file_name("link.npy");
    std::os::unix::fs::symlink(&file.0, &link).unwrap();
    upload(&q, "short", &[1u8; 3])?.write_npy(&link)?;
    assert_eq!(error_of(upload(&q, "long", &[2u8; 2000])?.write_npy(&link)).kind(), ErrorKind::Io);
    assert_holds(&*Array::<u8, 1>::read_npy(&q, "old", &file.0)?, &[1; 3]);
    assert_eq!(file.0.parent().unwrap().read_dir().unwrap().count(), 2);
    Ok(())
}
