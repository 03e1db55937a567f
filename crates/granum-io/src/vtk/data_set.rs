//! A geometry with the fields on it.

use super::cells::{Cells, Place, Topology};
use super::grid::Grid;
use super::output::{Computed, DataArray, Output, read_rows};
use super::xml;
use crate::element::Scalar;
use crate::error::Context;
use crate::replace::replace;
use crate::source::Source;
use crate::stream::Options;
use granum::Result;
use std::{fmt, fs::File, path::Path};

/// An image, particles or a mesh, with *fields*: named arrays that have a value for each point or for each cell.
///
/// A field may be a vector or a tensor, either by elements such as `[f64; 3]` or by more axes behind those of the
/// points. `bool` is stored as `u8`, and a complex number as two components. The arrays are borrowed, and nothing is
/// checked or copied before [`write`](Self::write).
#[must_use = "a data set does nothing until it is written"]
pub struct DataSet<'a> {
    geometry: Geometry<'a>,
    point_data: Vec<Field<'a>>,
    cell_data: Vec<Field<'a>>,
    options: Options,
}

enum Geometry<'a> {
    Image { grid: Grid<3>, rank: usize },
    Particles { positions: Box<dyn Source + 'a> },
    Mesh { positions: Box<dyn Source + 'a>, cells: Vec<Cells<'a>> },
}

struct Field<'a> {
    name: String,
    values: Box<dyn Source + 'a>,
}

impl<'a> DataSet<'a> {
    /// An image, for a `.vti` file. Its fields have the shape of the grid's points, or of its cells.
    pub fn image<const D: usize>(grid: Grid<D>) -> Self {
        DataSet::new(Geometry::Image { grid: grid.in_space(), rank: D })
    }

    /// Particles, for a `.vtp` file. `positions` has a row of one to three floats for each, and missing ones are 0.
    pub fn particles(positions: impl Source + 'a) -> Self {
        DataSet::new(Geometry::Particles { positions: Box::new(positions) })
    }

    /// An unstructured mesh, for a `.vtu` file. The positions of its points are as for [`particles`](Self::particles).
    /// Its cells are numbered through all of `cells`, in order.
    pub fn mesh(positions: impl Source + 'a, cells: impl IntoIterator<Item = Cells<'a>>) -> Self {
        DataSet::new(Geometry::Mesh { positions: Box::new(positions), cells: cells.into_iter().collect() })
    }

    fn new(geometry: Geometry<'a>) -> Self {
        DataSet { geometry, point_data: Vec::new(), cell_data: Vec::new(), options: Options::new() }
    }

    /// Adds a field with a value for each point or particle.
    pub fn point_data(mut self, name: &str, values: impl Source + 'a) -> Self {
        self.point_data.push(Field { name: name.into(), values: Box::new(values) });
        self
    }

    /// Adds a field with a value for each cell.
    pub fn cell_data(mut self, name: &str, values: impl Source + 'a) -> Self {
        self.cell_data.push(Field { name: name.into(), values: Box::new(values) });
        self
    }

    /// Sets how the arrays are written.
    pub fn options(self, options: Options) -> Self {
        DataSet { options, ..self }
    }

    /// Writes a file, in place of any at `path`.
    ///
    /// # Errors
    /// If a field has the wrong shape or another's name, if a cell has a point that does not exist, if the path has the
    /// extension of another kind of VTK file, or if the file cannot be written. An old file is then intact.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let wanted = self.extension();
        // ParaView picks its reader by the extension.
        if let Some(found) = path.extension().and_then(|extension| extension.to_str())
            && found != wanted
            && ["vti", "vtp", "vtu", "vtr", "vts", "vtk", "pvd"].contains(&found)
        {
            return Err(Context::writing(path).invalid(format_args!(".{found} is another format; name it .{wanted}")));
        }
        replace(path, |new| self.write_to(new.file(), path))
    }

    pub(super) fn extension(&self) -> &'static str {
        match self.geometry {
            Geometry::Image { .. } => "vti",
            Geometry::Particles { .. } => "vtp",
            Geometry::Mesh { .. } => "vtu",
        }
    }

    /// `path` is for messages.
    pub(super) fn write_to(&self, file: &File, path: &Path) -> Result<()> {
        match &self.geometry {
            Geometry::Image { grid, rank } => self.write_image(grid, *rank, file, path),
            Geometry::Particles { positions } => self.write_particles(&**positions, file, path),
            Geometry::Mesh { positions, cells } => self.write_mesh(&**positions, cells, file, path),
        }
    }

    fn write_image(&self, grid: &Grid<3>, rank: usize, file: &File, path: &Path) -> Result<()> {
        let context = Context::writing(path);
        let is_finite = grid.origin.iter().chain(&grid.spacing).all(|number| number.is_finite());
        if !is_finite || grid.spacing.contains(&0.0) || grid.points.iter().any(|&points| points > i32::MAX as usize) {
            let remedy = "give it finite numbers, no spacing of 0, and under 2^31 points along each axis";
            return Err(context.invalid(format_args!("VTK cannot show {grid:?}; {remedy}")));
        }
        let fields = self.fields(&grid.points[..rank], &grid.cells()[..rank], path)?;
        let extent = grid.points.map(|points| format!("0 {}", points as i64 - 1)).join(" ");
        let [origin, spacing] = [grid.origin, grid.spacing].map(|[x, y, z]| format!("{x:?} {y:?} {z:?}"));
        let image = [("WholeExtent", &*extent), ("Origin", &origin), ("Spacing", &spacing)];
        Output::document(file, "ImageData", &self.options, &context, &mut |output| {
            output.element("ImageData", &image, &mut |output| {
                output.element("Piece", &[("Extent", &extent)], &mut |output| fields.write(output))
            })
        })
    }

    /// Each particle is a cell too, since ParaView draws only cells.
    fn write_particles(&self, positions: &dyn Source, file: &File, path: &Path) -> Result<()> {
        let context = Context::writing(path);
        let points = in_space(positions, &context)?;
        let fields = self.fields(&[points.len], &[points.len], path)?;
        let connectivity = Computed::progression(points.len, 0, 1);
        let offsets = Computed::progression(points.len, 1, 1);
        let count = points.len.to_string();
        Output::document(file, "PolyData", &self.options, &context, &mut |output| {
            output.element("PolyData", &[], &mut |output| {
                output.element("Piece", &[("NumberOfPoints", &count), ("NumberOfVerts", &count)], &mut |output| {
                    write_points(output, &points)?;
                    output.element("Verts", &[], &mut |output| {
                        output.array(&list("connectivity", Scalar::I64, vec![&connectivity]))?;
                        output.array(&list("offsets", Scalar::I64, vec![&offsets]))
                    })?;
                    fields.write(output)
                })
            })
        })
    }

    fn write_mesh(&self, positions: &dyn Source, cells: &[Cells], file: &File, path: &Path) -> Result<()> {
        let context = Context::writing(path);
        let points = in_space(positions, &context)?;
        let mut place = Place { points: points.len, first_cell: 0, first_corner: 0 };
        let mut blocks = Vec::<Topology>::new();
        for cells in cells {
            let block = cells.topology(place, &context)?;
            place.first_cell += block.types.len;
            place.first_corner += block.connectivity.len * block.connectivity.width;
            blocks.push(block);
        }
        let fields = self.fields(&[points.len], &[place.first_cell], path)?;
        let topology = [
            list("connectivity", Scalar::I64, blocks.iter().map(|block| &block.connectivity as _).collect()),
            list("offsets", Scalar::I64, blocks.iter().map(|block| &block.offsets as _).collect()),
            list("types", Scalar::U8, blocks.iter().map(|block| &block.types as _).collect()),
        ];
        let [point_count, cell_count] = [points.len, place.first_cell].map(|count| count.to_string());
        let piece = [("NumberOfPoints", &*point_count), ("NumberOfCells", &cell_count)];
        Output::document(file, "UnstructuredGrid", &self.options, &context, &mut |output| {
            output.element("UnstructuredGrid", &[], &mut |output| {
                output.element("Piece", &piece, &mut |output| {
                    write_points(output, &points)?;
                    output
                        .element("Cells", &[], &mut |output| topology.iter().try_for_each(|list| output.array(list)))?;
                    fields.write(output)
                })
            })
        })
    }

    fn fields(&self, points: &[usize], cells: &[usize], path: &Path) -> Result<Fields<'_>> {
        let point_data = checked(&self.point_data, points, "points", path)?;
        let cell_data = checked(&self.cell_data, cells, "cells", path)?;
        Ok(Fields([("PointData", point_data), ("CellData", cell_data)]))
    }
}

impl fmt::Debug for DataSet<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names: Vec<_> = self.point_data.iter().chain(&self.cell_data).map(|field| &field.name).collect();
        f.debug_struct("DataSet").field("format", &self.extension()).field("fields", &names).finish_non_exhaustive()
    }
}

/// The fields of the points and of the cells, each with their tag.
struct Fields<'a>([(&'static str, Vec<DataArray<'a>>); 2]);

impl Fields<'_> {
    fn write(&self, output: &mut Output) -> Result<()> {
        for (tag, arrays) in &self.0 {
            // Filters and colour maps begin with the fields that are named here.
            let first_of = |components| arrays.iter().find(|array| array.components == components);
            let roles = [("Scalars", 1), ("Vectors", 3)].into_iter();
            let active: Vec<_> =
                roles.filter_map(|(role, components)| Some((role, first_of(components)?.name))).collect();
            output.element(tag, &active, &mut |output| arrays.iter().try_for_each(|array| output.array(array)))?;
        }
        Ok(())
    }
}

fn checked<'a>(fields: &'a [Field], grid: &[usize], items: &str, path: &Path) -> Result<Vec<DataArray<'a>>> {
    let mut arrays = Vec::<DataArray>::new();
    for Field { name, values } in fields {
        let context = Context::writing_to(name, path);
        xml::check_text(name, &context)?;
        if name.is_empty() || arrays.iter().any(|array| array.name == name) {
            return Err(
                context.invalid(format_args!("each field of the {items} needs a name of its own; choose another"))
            );
        }
        let array = values.describe();
        let (scalar, parts) = xml::stored_as(array.scalar);
        if xml::type_name(scalar).is_none() {
            return Err(context.invalid(format_args!("VTK has no {scalar}; convert it to f32")));
        }
        let components = parts * array.full_shape().iter().skip(grid.len()).product::<usize>();
        if !array.shape.starts_with(grid) || components == 0 {
            let problem = format!("its shape is {:?}, but that of the {items} is {grid:?}", array.shape);
            return Err(context.invalid(format_args!("{problem}; give it a value for each")));
        }
        arrays.push(DataArray { name, scalar, components, grid_rank: grid.len(), parts: vec![&**values] });
    }
    Ok(arrays)
}

/// VTK's points always have three coordinates.
fn in_space<'a>(positions: &'a dyn Source, context: &Context) -> Result<Computed<'a>> {
    let array = positions.describe();
    let scalar = array.scalar;
    let is_list_of_floats = matches!(scalar, Scalar::F32 | Scalar::F64) && !array.shape.is_empty();
    let (len, dimensions) = match array.full_shape()[..] {
        [len] if is_list_of_floats => (len, 1),
        [len, dimensions @ 1..=3] if is_list_of_floats => (len, dimensions),
        ref shape => {
            let remedy = "give each point a row of one to three of f32 or f64";
            return Err(context.invalid(format_args!("the positions are {scalar} of the shape {shape:?}; {remedy}")));
        }
    };
    let pad = move |range, bytes: &mut [u8]| {
        let given = read_rows(positions, range)?;
        bytes.fill(0);
        for (point, given) in bytes.chunks_mut(3 * scalar.size()).zip(given.chunks(dimensions * scalar.size())) {
            point[..given.len()].copy_from_slice(given);
        }
        Ok(())
    };
    Ok(Computed { scalar, len, width: 3, rows: Box::new(pad) })
}

fn write_points(output: &mut Output, points: &Computed) -> Result<()> {
    let array = DataArray { components: 3, ..list("Points", points.scalar, vec![points]) };
    output.element("Points", &[], &mut |output| output.array(&array))
}

fn list<'a>(name: &'a str, scalar: Scalar, parts: Vec<&'a dyn Source>) -> DataArray<'a> {
    DataArray { name, scalar, components: 1, grid_rank: 1, parts }
}
