//! Distributed arrays in files.

use crate::support::*;
use granum::{ErrorKind, Result};
use granum_mpi::granum_io::vtk::{self, DataSet, Grid, Section};
use granum_mpi::granum_io::{Options, hdf5, npz};
use granum_mpi::{Blocks, Comm, DistributedArray, mpi::topology::SimpleCommunicator};
use std::path::{Path, PathBuf};

const SHAPE: [usize; 3] = [7, 5, 3];
const GHOST: f64 = -1.0;

/// Runs the calling test on each device with each number of ranks in turn. All share a folder.
fn in_folder(counts: &[usize], test: impl Fn(&Comm, &Path) -> Result<()>) {
    let Some(folder) = role().map(PathBuf::from) else {
        let folder = tempfile::tempdir().unwrap();
        for &ranks in counts {
            let job = Job::new(ranks).env("GRANUM_DEVICE", "serial").role(folder.path().to_str().unwrap());
            assert_eq!(job.rerun().success().matches("this rank is through").count(), ranks);
        }
        return;
    };
    granum_mpi::run(|_| {
        for name in device_names() {
            granum_mpi::run_on(&SimpleCommunicator::world(), Some(&open(&name)?), |comm| Ok(test(comm, &folder)?));
        }
        Ok(())
    });
    println!("this rank is through");
}

/// The values of the local array, in row-major order, if the whole has `100 i + 10 j + k` and its negative.
fn local_values(u: &DistributedArray<[f64; 2], 3>) -> Vec<[f64; 2]> {
    let [is, js, ks] = u.local().indices();
    let owned = u.owned();
    let mut values = Vec::new();
    for i in is {
        for j in js.clone() {
            for k in ks.clone() {
                let is_owned = owned.iter().zip([i, j, k]).all(|(range, index)| range.contains(&index));
                let value = (100 * i + 10 * j + k) as f64;
                values.push(if is_owned { [value, -value] } else { [GHOST; 2] });
            }
        }
    }
    values
}

fn blank(comm: &Comm) -> Result<DistributedArray<'_, [f64; 2], 3>> {
    let mut u = DistributedArray::zeros(comm, "u", Blocks::new(SHAPE).ghosts([1, 2, 0]))?;
    let ghosts = vec![[GHOST; 2]; u.local().array().len()];
    u.local_mut().array_mut().copy_from_slice(&ghosts).map(|()| u)
}

/// Its pieces end within rows and across blocks.
fn small_buffer() -> Options {
    Options::new().buffer(200)
}

fn save(comm: &Comm, folder: &Path) -> Result<()> {
    let mut u = blank(comm)?;
    let values = local_values(&u);
    u.local_mut().array_mut().copy_from_slice(&values)?;
    let mut marks = DistributedArray::<u8, 1>::zeros(comm, "marks", Blocks::new([9]))?;
    let [owned] = marks.owned();
    marks.local_mut().array_mut().copy_from_slice(&owned.map(|i| i as u8).collect::<Vec<_>>())?;
    comm.save([&u, &marks], |[u, marks]| {
        npz::create(folder.join("state.npz"), |file| file.write("u", u))?;
        let image = DataSet::image(Grid::of_points(SHAPE)).point_data("u", u);
        image.options(small_buffer()).write(folder.join("state.vti"))?;
        hdf5::create(folder.join("state.h5"), |file| {
            file.set_options(small_buffer().compressed(true));
            file.write("u", u)?;
            file.write("marks", marks)?;
            file.set_attribute("/", "ranks", &comm.size())
        })
    })
}

/// Returns the number of ranks that wrote the files.
fn load(comm: &Comm, folder: &Path) -> Result<usize> {
    let [mut first, mut second, mut third] = [blank(comm)?, blank(comm)?, blank(comm)?];
    let writers = comm.load([&mut first, &mut second, &mut third], |[first, second, third]| {
        let mut archive = npz::Reader::open(folder.join("state.npz"))?;
        archive.set_options(small_buffer());
        archive.read_into("u", first)?;
        vtk::Reader::open(folder.join("state.vti"))?.read_into(Section::PointData, "u", second)?;
        let file = hdf5::Reader::open(folder.join("state.h5"))?;
        file.read_into("u", third)?;

        // A mistake that saving and loading share would cancel, so the file is also read without them.
        let whole = table(105, |at| (100 * (at / 15) + 10 * (at / 3 % 5) + at % 3) as f64);
        let expected: Vec<_> = whole.iter().map(|&value| [value, -value]).collect();
        assert_eq!(file.read::<[f64; 2], 3>(comm.queue(), "u")?.to_vec()?, expected);
        assert_eq!(file.read::<u8, 1>(comm.queue(), "marks")?.to_vec()?, table(9, |i| i as u8));
        file.attribute("/", "ranks")
    })?;
    for u in [first, second, third] {
        assert_eq!(u.local().array().to_vec()?, local_values(&u));
    }
    Ok(writers)
}

#[test]
fn an_array_is_one_data_set_and_is_read_on_another_number_of_ranks() {
    const COUNTS: [usize; 4] = [3, 6, 1, 2];
    in_folder(&COUNTS, |comm, folder| {
        let turn = COUNTS.iter().position(|&ranks| ranks == comm.size()).unwrap();
        let folder_of = |turn: usize| folder.join(turn.to_string());
        if turn > 0 {
            assert_eq!(load(comm, &folder_of(turn - 1))?, COUNTS[turn - 1]);
        }
        std::fs::create_dir_all(folder_of(turn)).unwrap();
        save(comm, &folder_of(turn))
    });
}

#[test]
fn a_failure_on_one_rank_is_an_error_on_all_and_leaves_the_old_file() {
    in_folder(&[3], |comm, folder| {
        save(comm, folder)?;
        let path = folder.join("state.h5");
        let mut line = DistributedArray::<u32, 1>::zeros(comm, "line", Blocks::new([9]))?;
        let save_line = |line: &DistributedArray<u32, 1>, path: &Path| {
            comm.save([line], |[line]| hdf5::create(path, |file| file.write("line", line)))
        };

        assert_error(save_line(&line, &folder.join("absent/line.h5")), ErrorKind::Io, &["on rank 0", "absent/line.h5"]);
        let loaded = comm.load([&mut line], |[line]| hdf5::Reader::open(&path)?.read_into("marks", line));
        assert_invalid(loaded, &["on rank 0", "u8", "u32"]);
        assert_invalid(comm.save([&line], |_| comm.barrier()), &["`barrier`", "rank 0 runs alone"]);
        let mut other = DistributedArray::<u32, 1>::zeros(comm, "other", Blocks::new([8]))?;
        assert_invalid(comm.save([&line], |_| other.exchange()), &["rank 0 runs alone"]);
        assert_invalid(comm.save([&line], |_| comm.send(0, 1, other.local().array())), &["rank 0 runs alone"]);
        assert_invalid(save_line(if comm.rank() == 1 { &other } else { &line }, &path), &["[9]", "[8]"]);

        // Where a device reports faults late, the work behind one is skipped. That block then fails within `save`.
        let block = line.local_mut().array_mut();
        if comm.rank() == 2 && overrun(comm.queue(), block).is_ok() {
            overrun(comm.queue(), block).and_then(|()| comm.queue().fence()).unwrap_err();
        }
        let is_damaged = comm.all_gather_value(block.to_vec().is_err())?[2];
        assert!(is_damaged || !comm.queue().device().to_string().starts_with("check"));
        if is_damaged {
            assert_error(save_line(&line, &path), ErrorKind::Fault, &["on rank 2", "line"]);
        }
        assert_eq!(load(comm, folder)?, 3);
        Ok(())
    });
}
