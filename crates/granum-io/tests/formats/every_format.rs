//! What all formats promise.

use crate::support::*;
use granum::{Error, ErrorKind, Result, prelude::*};
use granum_io::vtk::{self, DataSet, Grid, Section};
use granum_io::{Description, Options, Piece, Sink, Source, hdf5, npz};
use std::sync::{Arc, Mutex};
use std::{env, fs, path::Path, process::Command};

const FILES: [&str; 3] = ["u.h5", "u.npz", "u.vti"];

/// Writes an array of rank 3, in the format of the extension.
fn write(path: &Path, source: &dyn Source, options: Options) -> Result<()> {
    match path.extension().unwrap().to_str().unwrap() {
        "npz" => npz::create(path, |file| {
            file.set_options(options);
            file.write("u", source)
        }),
        "h5" => hdf5::create(path, |file| {
            file.set_options(options);
            file.write("u", source)
        }),
        _ => {
            let grid = Grid::<3>::of_points(source.describe().shape.try_into().unwrap());
            DataSet::image(grid).point_data("u", source).options(options).write(path)
        }
    }
}

fn read_into(path: &Path, name: &str, sink: &mut dyn Sink, options: Options) -> Result<()> {
    match path.extension().unwrap().to_str().unwrap() {
        "npz" => {
            let mut file = npz::Reader::open(path)?;
            file.set_options(options);
            file.read_into(name, sink)
        }
        "h5" => {
            let mut file = hdf5::Reader::open(path)?;
            file.set_options(options);
            file.read_into(name, sink)
        }
        _ => {
            let mut file = vtk::Reader::open(path)?;
            file.set_options(options);
            file.read_into(Section::PointData, name, sink)
        }
    }
}

fn read(q: &Queue, path: &Path, shape: [usize; 3]) -> Result<Vec<f64>> {
    let mut array = Array::<f64, 3>::zeros(q, "read", shape)?;
    read_into(path, "u", &mut array, Options::new()).and_then(|()| array.to_vec())
}

#[test]
fn any_view_goes_through_any_buffer_and_back() {
    each_device(|q, folder| {
        let mut whole = Array::zeros(q, "whole", column_major([5, 8, 3]))?;
        whole.copy_from_slice(&cube_values([5, 8, 3]))?;
        let view = whole.slice(((0..5).rev(), (0..8).step_by(2), ..));
        for path in FILES.map(|file| folder.join(file)) {
            for (buffer, is_compressed) in [(0, false), (56, true), (200, false), (usize::MAX, true)] {
                write(&path, &view, Options::new().buffer(buffer).compressed(is_compressed))?;
                let mut target = Array::<f64, 3>::zeros(q, "target", row_major([5, 5, 3]))?;
                read_into(&path, "u", &mut target.slice_mut((.., (1..5).rev(), ..)), Options::new().buffer(100))?;
                assert_eq!(target.slice((.., (1..5).rev(), ..)).to_vec()?, view.to_vec()?, "{path:?}, {buffer}");
                assert_eq!(target.slice((.., 0..1, ..)).to_vec()?, [0.0; 15]);
            }
            for is_compressed in [false, true] {
                write(&path, &cube(q, [2, 0, 3])?, Options::new().compressed(is_compressed))?;
                assert!(read(q, &path, [2, 0, 3])?.is_empty());
            }
        }
        Ok(())
    });
}

#[test]
fn progress_rises_to_the_total_in_steps_of_at_most_the_buffer() {
    each_device(|q, folder| {
        let reports = Arc::new(Mutex::new(Vec::new()));
        let record = Arc::clone(&reports);
        let options = Options::new().buffer(100).on_progress(move |progress| {
            assert_eq!((progress.name, progress.total), ("u", 8 * 105));
            record.lock().unwrap().push(progress.done);
        });
        let check = || {
            let done = std::mem::take(&mut *reports.lock().unwrap());
            assert_eq!((done[0], done[done.len() - 1]), (0, 8 * 105));
            assert!(done.windows(2).all(|pair| pair[0] < pair[1] && pair[1] - pair[0] <= 100), "{done:?}");
        };
        let mut u = cube(q, [7, 5, 3])?;
        for path in FILES.map(|file| folder.join(file)) {
            for is_compressed in [false, true] {
                write(&path, &u, options.clone().compressed(is_compressed)).map(|()| check())?;
                read_into(&path, "u", &mut u, options.clone()).map(|()| check())?;
            }
        }
        Ok(())
    });
}

/// It fails after its first piece.
struct Failing;

impl Source for Failing {
    fn describe(&self) -> Description {
        Description::of::<f64>(&[4, 3, 2])
    }

    fn read_piece(&self, piece: &Piece, _: &mut [u8]) -> Result<()> {
        let is_first = piece.ranges.iter().all(|range| range.start == 0);
        if is_first { Ok(()) } else { Err(Error::new(ErrorKind::Driver, "the card is gone")) }
    }
}

#[test]
fn a_failed_write_leaves_the_old_file_even_if_its_error_is_ignored() {
    each_device(|q, folder| {
        let options = || Options::new().buffer(16);
        let paths = FILES.map(|file| folder.join(file));
        for path in &paths {
            write(path, &cube(q, [4, 3, 2])?, Options::new())?;
            assert_error(write(path, &Failing, options()), ErrorKind::Driver, &["the card is gone"]);
        }
        let ignored = hdf5::update(&paths[0], |file| {
            file.set_options(options());
            Ok(file.write_part("u", &[0, 0, 0], Failing).is_err())
        });
        assert_error(ignored, ErrorKind::Driver, &["the card is gone"]);
        let ignored = npz::create(&paths[1], |file| {
            file.set_options(options());
            Ok(file.write("u", Failing).is_err())
        });
        assert_error(ignored, ErrorKind::Driver, &["the card is gone"]);
        for path in &paths {
            assert_eq!(read(q, path, [4, 3, 2])?, cube_values([4, 3, 2]));
        }
        assert_eq!(files_in(folder), FILES);
        Ok(())
    });
}

/// The child's limit on the size of a file stands in for a full disk.
#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_leaves_the_old_file() -> Result<()> {
    const CHILD: &str = "GRANUM_TEST_CHILD";
    if env::var_os(CHILD).is_none() {
        let mut command = Command::new("sh");
        command.args(["-c", r#"trap "" XFSZ; ulimit -f 16; exec "$0" --exact "$1""#]).env(CHILD, "1");
        let output = command.arg(env::current_exe().unwrap()).arg(std::thread::current().name().unwrap()).output();
        let output = output.unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && stdout.contains("1 passed"), "{output:?}");
        return Ok(());
    }
    let q = Queue::new(&"serial".parse()?)?;
    let folder = tempfile::tempdir().unwrap();
    for path in FILES.map(|file| folder.path().join(file)) {
        write(&path, &cube(&q, [4, 3, 2])?, Options::new())?;
        // The smaller fits the caches of HDF5, and so fails late.
        for (shape, is_compressed) in [([10, 10, 30], false), ([40, 40, 40], false), ([20, 30, 10], true)] {
            let noise: Vec<f64> = cube_values(shape).iter().enumerate().map(|(at, _)| (at as f64).sin()).collect();
            let result =
                write(&path, &Array::from_slice(&q, "noise", shape, &noise)?, Options::new().compressed(is_compressed));
            assert_error(result, ErrorKind::Io, &["File too large"]);
            assert_eq!(read(&q, &path, [4, 3, 2])?, cube_values([4, 3, 2]));
        }
    }
    assert_eq!(files_in(folder.path()), FILES);
    Ok(())
}

#[test]
#[cfg(unix)]
fn a_write_keeps_links_and_permissions_and_replaces_only_files() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
    each_device(|q, folder| {
        let u = cube(q, [4, 3, 2])?;
        for file in FILES {
            let path = folder.join(file);
            let link = folder.join(format!("link to {file}"));
            symlink(file, &link).unwrap();
            write(&link, &cube(q, [1, 1, 1])?, Options::new())?;
            fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
            // Only root can, and others test with their own numbers.
            chown(&path, Some(1234), Some(2000)).ok();
            let owner = || path.metadata().map(|about| (about.uid(), about.gid())).unwrap();
            let old_owner = owner();
            write(&link, &u, Options::new())?;
            assert!(link.is_symlink() && owner() == old_owner);
            assert_eq!(read(q, &path, [4, 3, 2])?, u.to_vec()?);
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o640);

            fs::set_permissions(&path, PermissionsExt::from_mode(0o440)).unwrap();
            assert_error(write(&path, &u, Options::new()), ErrorKind::Io, &[file, "read-only"]);
            let nested = folder.join("absent").join(file);
            assert_error(write(&nested, &u, Options::new()), ErrorKind::Io, &["absent", "No such file"]);
            assert_error(read(q, &nested, [4, 3, 2]), ErrorKind::Io, &["absent", "No such file"]);
        }
        assert_error(npz::create(folder, |_| Ok(())), ErrorKind::Io, &["not a regular file"]);
        Ok(())
    });
}

#[test]
fn a_wrong_name_type_or_shape_is_an_error_that_names_both_sides() {
    each_device(|q, folder| {
        for path in FILES.map(|file| folder.join(file)) {
            let mut u = cube(q, [4, 3, 2])?;
            write(&path, &u, Options::new())?;
            assert_invalid(read_into(&path, "v", &mut u, Options::new()), &["\"v\"", "no such", "[\"u\"]"]);
            assert_invalid(read(q, &path, [2, 3, 4]), &[path.to_str().unwrap(), "[4, 3, 2]", "[2, 3, 4]"]);
            assert_invalid(read_into(&path, "u", &mut line(q, &[0i64; 24])?, Options::new()), &["f64", "i64"]);
            assert_invalid(read_into(&path, "u", &mut line(q, &[0.0; 24])?, Options::new()), &["[4, 3, 2]", "[24]"]);
        }
        Ok(())
    });
}

#[test]
fn a_file_that_is_cut_anywhere_is_an_error_that_says_so() -> Result<()> {
    let q = Queue::new(&"serial".parse()?)?;
    let folder = tempfile::tempdir().unwrap();
    for path in FILES.map(|file| folder.path().join(file)) {
        for is_compressed in [false, true] {
            write(&path, &cube(&q, [4, 3, 2])?, Options::new().compressed(is_compressed))?;
            let file = fs::File::options().write(true).open(&path).unwrap();
            // XML is whole without its last line break.
            for len in (0..file.metadata().unwrap().len() - 1).rev().step_by(7) {
                file.set_len(len).unwrap();
                assert_invalid(read(&q, &path, [4, 3, 2]), &["cut short"]);
            }
        }
    }
    Ok(())
}

#[test]
fn large_compressed_data_is_smaller_and_damage_in_it_is_found() -> Result<()> {
    let q = Queue::new(&"serial".parse()?)?;
    let folder = tempfile::tempdir().unwrap();
    // That is two of VTK's blocks exactly.
    let shape = [64, 32, 32];
    let u = cube(&q, shape)?;
    for path in FILES.map(|file| folder.path().join(file)) {
        write(&path, &u, Options::new().compressed(true).buffer(100_000))?;
        assert_eq!(read(&q, &path, shape)?, cube_values(shape));
        let mut bytes = fs::read(&path).unwrap();
        assert!(bytes.len() < 8 * u.len() / 2, "{path:?} has {} bytes", bytes.len());
        let within_data = bytes.len() * 3 / 4;
        bytes[within_data..][..8].copy_from_slice(b"AAAAAAAA");
        fs::write(&path, bytes).unwrap();
        assert_invalid(read(&q, &path, shape), &["\"u\"", "damaged"]);
    }
    Ok(())
}
