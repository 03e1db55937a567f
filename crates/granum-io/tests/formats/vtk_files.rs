//! Images, particles, meshes and series, with `peer_vtk.py`.

use crate::support::*;
use granum::{Result, prelude::*};
use granum_io::vtk::{CellKind, Cells, DataSet, Grid, Reader, Section, Series};
use granum_io::{FileElement, Options, Scalar};
use std::{fmt::Debug, fs, path::Path};

const POINTS: [[f64; 3]; 5] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [1.0, 1.0, 0.0]];
const GRID: Grid<3> = Grid { points: [4, 3, 2], origin: [1.0, -2.0, 1e-300], spacing: [0.1, 2.0, 3.0] };

fn write_type<T>(q: &Queue, folder: &Path, name: &str, values: [T; 3]) -> Result<()>
where
    T: FileElement + PartialEq + Debug,
{
    let path = folder.join(format!("{name}.vti"));
    let written = DataSet::image(Grid::of_points([3])).point_data("x", line(q, &values)?).write(&path);
    if name == "float16" {
        assert_invalid(written, &["no f16", "f32"]);
    } else {
        assert_eq!(
            written.and_then(|()| Reader::open(path)?.read::<T, 1>(q, Section::PointData, "x"))?.to_vec()?,
            values
        );
    }
    Ok(())
}

fn write_ours(q: &Queue, folder: &Path) -> Result<()> {
    each_type!(write_type(q, folder));
    let points = line(q, &POINTS)?;
    let mass = line(q, &[1.0, 2.0, 3.0, 4.0, 5.0])?;
    for (name, is_compressed) in [("plain", false), ("compressed", true)] {
        let options = Options::new().compressed(is_compressed).buffer(40);
        let write =
            |data: DataSet, file: &str| data.options(options.clone()).write(folder.join(format!("{name} {file}")));
        let image = DataSet::image(GRID).point_data(ODD_NAME, cube(q, [4, 3, 2])?);
        write(image.cell_data("p", cube(q, [3, 2, 1])?), "image.vti")?;
        write(DataSet::image(Grid::of_cells([4, 2])).cell_data("v", cube(q, [4, 2, 3])?), "flat.vti")?;
        write(DataSet::particles(&points).point_data("mass", &mass).point_data("v", &points), "particles.vtp")?;
        let columns = Array::from_slice(q, "columns", [2, 3], &[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
        write(DataSet::particles(columns.permuted([1, 0])), "flat.vtp")?;
        write(DataSet::particles(points.slice(0..0)).point_data("mass", mass.slice(0..0)), "none.vtp")?;

        let kinds = line(q, &[CellKind::Line as u8, CellKind::Polygon as u8])?;
        let cells = [
            Cells::uniform(CellKind::Triangle, line(q, &[[0u32, 1, 2], [1, 4, 2]])?),
            Cells::mixed(kinds, line(q, &[2usize, 6])?, line(q, &[0i16, 3, 0, 1, 4, 2])?),
            Cells::uniform(CellKind::Tetrahedron, line(q, &[[0i64, 1, 2, 3]])?),
        ];
        write(DataSet::mesh(&points, cells).point_data("mass", &mass).cell_data("mass", &mass), "mesh.vtu")?;
    }
    let blocks = DataSet::image(Grid::of_points([41, 30, 30])).point_data("u", cube(q, [41, 30, 30])?);
    blocks.options(Options::new().compressed(true)).write(folder.join("blocks.vti"))?;
    let mut series = Series::create(folder.join("a & \"b\".pvd"))?;
    [0.0, 0.1].into_iter().try_for_each(|time| series.write(time, &DataSet::particles(&points)))
}

fn read_theirs(q: &Queue, folder: &Path) -> Result<()> {
    for form in ["ascii", "binary", "binary zlib", "base64", "base64 zlib", "raw", "raw zlib", "raw zlib big 64"] {
        println!("{form}");
        let open = |extension| Reader::open(folder.join(format!("{form}.{extension}")));
        let mut image = open("vti")?;
        image.set_options(Options::new().buffer(40));
        assert_eq!(image.grid()?, Grid { points: [4, 3, 2], origin: [2.0, -2.0, -3.0], spacing: [0.5, 2.0, 3.0] });
        assert_eq!(image.names(Section::PointData), ["ρ u"]);
        assert_eq!(image.read::<f64, 3>(q, Section::PointData, "ρ u")?.to_vec()?, cube_values([4, 3, 2]));
        assert_eq!(image.read::<i16, 2>(q, Section::CellData, "p")?.to_vec()?, [0, -10, -100, -110, -200, -210]);
        assert_invalid(image.read::<f64, 1>(q, Section::PointData, "ρ u"), &["[4, 3, 2]", "[4]"]);

        let mut mesh = open("vtu")?;
        assert_eq!(mesh.read::<[f64; 3], 1>(q, Section::Points, "Points")?.to_vec()?, POINTS);
        assert_eq!(mesh.read::<f64, 2>(q, Section::Points, "Points")?.to_vec()?, POINTS.as_flattened());
        assert_eq!(mesh.read::<u8, 1>(q, Section::Cells, "types")?.to_vec()?, [10, 5]);
        assert_eq!(mesh.read::<i64, 1>(q, Section::Cells, "offsets")?.to_vec()?, [4, 7]);
        assert_eq!(mesh.read::<i64, 1>(q, Section::Cells, "connectivity")?.to_vec()?, [0, 1, 2, 3, 1, 4, 2]);
        assert_eq!(mesh.read::<f32, 1>(q, Section::CellData, "p")?.to_vec()?, [0.1, f32::NEG_INFINITY]);
        assert_invalid(mesh.grid(), &["only an image"]);

        let mut surface = open("vtp")?;
        assert_eq!(surface.describe(Section::Points, "Points")?.scalar, Scalar::F64);
        assert_eq!(surface.read::<[f64; 3], 1>(q, Section::PointData, "v")?.to_vec()?, POINTS);
        assert_eq!(surface.read::<i64, 1>(q, Section::Polygons, "connectivity")?.to_vec()?, [1, 4, 2]);

        let whole = fs::read(folder.join(format!("{form}.vtu"))).unwrap();
        fs::write(folder.join("cut.vtu"), &whole[..whole.len() - 60]).unwrap();
        assert_invalid(Reader::open(folder.join("cut.vtu")), &["cut short"]);
    }
    let mut other = Reader::open(folder.join("lz4.vti"))?;
    assert_invalid(other.read::<f64, 3>(q, Section::PointData, "ρ u"), &["vtkLZ4DataCompressor", "zlib"]);
    assert_invalid(Reader::open(folder.join("pieces.vti")), &["2 pieces"]);
    assert_invalid(Reader::open(folder.join("turned.vti"))?.grid(), &["turned"]);
    Ok(())
}

#[test]
fn vtk_reads_our_files_and_we_read_its() {
    with_python("peer_vtk.py", write_ours, read_theirs);
}

#[test]
fn what_vtk_would_misread_is_refused() {
    each_device(|q, folder| {
        let points = line(q, &POINTS)?;
        let u = cube(q, [4, 3, 2])?;
        let image = |data: DataSet| data.write(folder.join("x.vti"));
        assert_invalid(image(DataSet::image(GRID).cell_data("u", &u)), &["\"u\"", "[4, 3, 2]", "cells is [3, 2, 1]"]);
        assert_invalid(image(DataSet::image(GRID).point_data("u", &u).point_data("u", &u)), &["name of its own"]);
        assert_invalid(image(DataSet::image(GRID).point_data("u\x01", &u)), &["XML", "\\u{1}"]);
        assert_invalid(image(DataSet::image(GRID.spacing([1.0, f64::NAN, 1.0]))), &["NaN", "finite"]);
        assert_invalid(image(DataSet::particles(&points)), &["name it .vtp"]);
        assert_invalid(DataSet::particles(&u).write(folder.join("x.vtp")), &["positions", "[4, 3, 2]"]);

        let mesh = |cells: Cells| DataSet::mesh(&points, [cells]).write(folder.join("x.vtu"));
        let triangles = |corners: &[[u32; 3]]| Ok(Cells::uniform(CellKind::Triangle, line(q, corners)?));
        assert_invalid(triangles(&[[0, 1, 2], [3, 4, 5]]).and_then(mesh), &["corners[1]", "index 5", "5 points"]);
        assert_invalid(
            mesh(Cells::uniform(CellKind::Triangle, line(q, &[[0i64, 1, 2, 3]])?)),
            &["4 points", "Triangle 3"],
        );
        assert_invalid(mesh(Cells::uniform(CellKind::Triangle, &points)), &["f64", "integers"]);
        let mixed = |kinds: &[u8], ends: &[usize], corners: &[i16]| {
            mesh(Cells::mixed(line(q, kinds)?, line(q, ends)?, line(q, corners)?))
        };
        assert_invalid(mixed(&[3], &[2], &[0, -1]), &["index -1"]);
        assert_invalid(mixed(&[3, 3], &[2], &[0, 1]), &["2 kinds", "1 ends"]);
        assert_invalid(mixed(&[3], &[2], &[0, 1, 2]), &["ends at 2", "3 corners"]);
        assert_invalid(mixed(&[4, 3], &[9, 2], &[0, 1]), &["cell 0 ends at 9"]);
        assert_invalid(mixed(&[1, 7], &[1, 3], &[0, 1, 2]), &["cell 1 has 2 points", "3 or more"]);
        assert_invalid(mixed(&[200], &[1], &[0]), &["kind 200"]);
        assert_eq!(files_in(folder), [""; 0]);
        Ok(())
    });
}

#[test]
fn a_header_that_disagrees_with_the_data_is_refused() {
    each_device(|q, folder| {
        let path = folder.join("u.vti");
        for is_compressed in [false, true] {
            let image = DataSet::image(GRID).point_data("u", cube(q, [4, 3, 2])?);
            image.options(Options::new().compressed(is_compressed)).write(&path)?;
            let read = |extent: &[u8]| {
                Reader::open(edited(&path, b"0 3 0 2 0 1", extent))?.read::<f64, 3>(q, Section::PointData, "u")
            };
            assert_invalid(read(b"0 99999 0 99999 0 99999"), &["claims", "[100000, 100000, 100000]", "at most 192"]);
            assert_invalid(read(b"0 2 0 2 0 1"), &["more data", "[3, 3, 2]"]);
            assert_invalid(read(b"0 3 0 2"), &["Extent", "0 3 0 2"]);
        }
        Ok(())
    });
}

#[test]
fn a_series_is_whole_after_each_step_a_failure_and_a_restart() {
    each_device(|q, folder| {
        let path = folder.join("flow.pvd");
        let write = |series: &mut Series, time: f64, value: f64| {
            series.write(time, &DataSet::image(Grid::of_points([1])).point_data("x", line(q, &[value])?))
        };
        let on_disk = || -> Result<Vec<(f64, f64)>> {
            let value = |file| Reader::open(file)?.read::<f64, 0>(q, Section::PointData, "x")?.get();
            Series::resume(&path)?.steps().into_iter().map(|(time, file)| Ok((time, value(file)?))).collect()
        };
        let bad = DataSet::image(GRID).point_data("x", line(q, &[0.0])?);

        let mut first = Series::resume(&path)?;
        let steps = [(0.0, 1.0), (0.1, 2.0), (0.1 + 0.2, 3.0)];
        for (number, &(time, value)) in steps.iter().enumerate() {
            write(&mut first, time, value)?;
            assert_eq!(on_disk()?, steps[..=number]);
        }
        assert_invalid(write(&mut first, 0.1, 9.0), &["time 0.1", "after 0.30000000000000004"]);
        assert_invalid(write(&mut first, f64::NAN, 9.0), &["NaN"]);

        let mut second = Series::resume(&path)?;
        assert_invalid(second.write(0.1, &bad), &["shape"]);
        assert_invalid(Series::create(&path)?.write(0.0, &bad), &["shape"]);
        assert_eq!(on_disk()?, steps);
        write(&mut second, 0.1, 4.0)?;
        assert_eq!(on_disk()?, [(0.0, 1.0), (0.1, 4.0)]);
        write(&mut Series::create(&path)?, 5.0, 6.0)?;
        assert_eq!(on_disk()?, [(5.0, 6.0)]);
        assert_eq!(files_in(folder), ["flow.pvd", "flow_000000.vti", "flow_000001.vti", "flow_000002.vti"]);

        fs::rename(edited(&path, b"</Collection>\n</VTKFile>", b""), &path).unwrap();
        assert_invalid(Series::resume(&path), &["cut short"]);
        assert_invalid(Series::create(folder.join("flow")), &[".pvd"]);
        Ok(())
    });
}
