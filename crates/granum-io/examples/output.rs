//! Writes one array in each format: `cargo run -p granum-io --all-features --example output -- DIR`.

use granum::prelude::*;
use granum_io::vtk::{DataSet, Grid};
use granum_io::{hdf5, npz};
use std::{env, error::Error, fs, path::Path, process::ExitCode};

fn write_fields(folder: &Path) -> Result<(), Box<dyn Error>> {
    fs::create_dir_all(folder).map_err(|error| format!("cannot make the folder {folder:?}: {error}"))?;
    let q = Queue::auto()?;
    let u = Array::from_fn(&q, "u", [4, 3, 2], kernel!(|[i, j, k]| (100 * i + 10 * j + k) as f64))?;

    npz::create(folder.join("fields.npz"), |file| file.write("u", &u))?;
    hdf5::create(folder.join("fields.h5"), |file| file.write("u", &u))?;
    DataSet::image(Grid::of_points(u.shape())).point_data("u", &u).write(folder.join("fields.vti"))?;
    println!("wrote fields.npz, fields.h5 and fields.vti in {}", folder.display());
    Ok(())
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let folder = match &arguments[..] {
        [folder] if !folder.as_encoded_bytes().starts_with(b"-") => folder,
        _ => {
            eprintln!("usage: output DIR\nWrites fields.npz, fields.h5 and fields.vti in that folder.");
            return ExitCode::from(2);
        }
    };
    if let Err(error) = write_fields(folder.as_ref()) {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
