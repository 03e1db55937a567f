//! Reads the arrays of an image, of particles or of a mesh.

use super::decode::Numbers;
use super::grid::Grid;
use super::index::{Entry, Index};
use super::{output, xml};
use crate::description::Description;
use crate::element::{FileElement, Scalar};
use crate::error::Context;
use crate::source::Sink;
use crate::stream::Options;
use granum::{Array, Queue, Result};
use std::array::from_fn;
use std::fs::File;
use std::path::{Path, PathBuf};

/// A part of a file that has arrays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Section {
    /// The fields of the points.
    PointData,
    /// The fields of the cells.
    CellData,
    /// The array `Points` of particles or a mesh, with three coordinates for each.
    Points,
    /// The arrays `types`, `offsets` and `connectivity` of a mesh, which [`Cells::mixed`](super::Cells::mixed) takes.
    Cells,
    /// The arrays `offsets` and `connectivity` of the polygons in a `.vtp` file.
    Polygons,
}

impl Section {
    fn tag(self) -> &'static str {
        match self {
            Section::PointData => "PointData",
            Section::CellData => "CellData",
            Section::Points => "Points",
            Section::Cells => "Cells",
            Section::Polygons => "Polys",
        }
    }
}

/// An open `.vti`, `.vtp` or `.vtu` file of one piece. Its numbers may be text, base64 or raw, of either byte order,
/// and compressed with zlib.
///
/// Reading is an error of the kind [`InvalidInput`](granum::ErrorKind::InvalidInput) if there is no array of that
/// name, if it has another type or shape, or if the file is cut short or damaged.
#[derive(Debug)]
pub struct Reader {
    path: PathBuf,
    file: File,
    index: Index,
    options: Options,
}

impl Reader {
    /// Opens a file, and finds its arrays.
    pub fn open(path: impl AsRef<Path>) -> Result<Reader> {
        let path = path.as_ref();
        let context = Context::reading(path);
        let file = File::open(path).map_err(|error| context.failed(error))?;
        let index = Index::read(&file, &context)?;
        Ok(Reader { path: path.into(), file, index, options: Options::new() })
    }

    /// Sets the options for the arrays that follow.
    pub fn set_options(&mut self, options: Options) {
        self.options = options;
    }

    /// The points of an image. One of fewer dimensions has a single point along the other axes.
    ///
    /// # Errors
    /// If the file is not an image, or its axes are not x, y and z.
    pub fn grid(&self) -> Result<Grid<3>> {
        const UNROTATED: [f64; 9] = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0];
        let context = Context::reading(&self.path);
        if !self.is_image() {
            return Err(context.invalid("only an image has a grid; read the array `Points` instead"));
        }
        let direction = self.index.geometry.numbers("Direction", Some(UNROTATED), &context)?;
        if direction != UNROTATED {
            return Err(context.invalid(format_args!("its axes are turned by {direction:?}; read only its fields")));
        }
        self.unrotated_grid(&context)
    }

    fn is_image(&self) -> bool {
        self.index.root.get("type") == Some("ImageData")
    }

    fn unrotated_grid(&self, context: &Context) -> Result<Grid<3>> {
        let extent: [i32; 6] = self.index.piece.numbers("Extent", None, context)?;
        let origin = self.index.geometry.numbers("Origin", Some([0.0; 3]), context)?;
        let spacing = self.index.geometry.numbers("Spacing", Some([1.0; 3]), context)?;
        // The extent gives the first and the last index on each axis, and the origin is the position of index 0.
        let points =
            from_fn(|axis| (i64::from(extent[2 * axis + 1]) - i64::from(extent[2 * axis]) + 1).max(0) as usize);
        let origin = from_fn(|axis| origin[axis] + spacing[axis] * f64::from(extent[2 * axis]));
        Ok(Grid { points, origin, spacing })
    }

    /// The names of the arrays in a section, in the order of the file.
    pub fn names(&self, section: Section) -> Vec<String> {
        self.entries(section).map(|(name, _)| name.into()).collect()
    }

    fn entries(&self, section: Section) -> impl Iterator<Item = (&str, &Entry)> {
        let entries = self.index.arrays.iter().filter(move |entry| entry.section == section.tag());
        entries.map(move |entry| match section {
            // Writers give this one any name, or none.
            Section::Points => ("Points", entry),
            _ => (entry.attributes.get("Name").unwrap_or_default(), entry),
        })
    }

    /// The type and the shape of an array. The shape has rank 3 in an image, and rank 1 elsewhere.
    pub fn describe(&mut self, section: Section, name: &str) -> Result<Description> {
        Ok(self.find(section, name, &Context::reading_from(name, &self.path))?.0)
    }

    /// Reads an array into a new one, which has its name as the label.
    ///
    /// Its components go into the elements, such as `[f64; 3]`, or else into one more axis. A flat image can be read
    /// without its last axes of extent 1.
    pub fn read<T: FileElement, const N: usize>(
        &mut self,
        q: &Queue,
        section: Section,
        name: &str,
    ) -> Result<Array<T, N>> {
        let context = Context::reading_from(name, &self.path);
        let stored = self.describe(section, name)?;
        let extra_axis = components(&stored, 3) / components(&Description::of::<T>(&[]), 0);
        let is_extra = |axis| extra_axis > 1 && axis == N - 1;
        let shape = from_fn(|axis| if is_extra(axis) { extra_axis } else { *stored.shape.get(axis).unwrap_or(&1) });
        grid_rank(&stored, &Description::of::<T>(&shape), &context)?;
        let mut array = Array::zeros(q, name, shape)?;
        self.read_into(section, name, &mut array).map(|()| array)
    }

    /// Reads an array into a view of its shape. If the data turns out to be damaged, the view may have a part of it.
    pub fn read_into(&mut self, section: Section, name: &str, mut view: impl Sink) -> Result<()> {
        self.read_sink(section, name, &mut view)
    }

    fn read_sink(&self, section: Section, name: &str, sink: &mut dyn Sink) -> Result<()> {
        let context = Context::reading_from(name, &self.path);
        let (stored, mut numbers) = self.find(section, name, &context)?;
        let array = sink.describe();
        output::walk(&array, grid_rank(&stored, &array, &context)?).run(name, &self.options, &mut |piece, bytes| {
            numbers.fill(bytes).map_err(|error| context.unreadable(error))?;
            sink.write_piece(piece, bytes)
        })?;
        numbers.finish().map_err(|error| context.unreadable(error))
    }

    /// An array whose claims have been checked.
    fn find(&self, section: Section, name: &str, context: &Context) -> Result<(Description, Numbers<'_>)> {
        let mut entries = self.entries(section).filter(|(other, _)| *other == name);
        let Some((_, entry)) = entries.next() else {
            return Err(context.missing(&format!("array in {section:?}"), &self.names(section)));
        };
        if entries.next().is_some() {
            return Err(context.invalid("the file has several arrays of that name; save one time step in each file"));
        }
        let type_name = entry.attributes.get("type").unwrap_or_default();
        let scalar = Scalar::ALL.into_iter().find(|&scalar| xml::type_name(scalar).as_deref() == Some(type_name));
        let scalar = scalar.ok_or_else(|| context.invalid(format_args!("the file has {type_name:?}; save numbers")))?;
        let numbers = Numbers::open(&self.file, &self.index, entry, scalar, context)?;

        let count = |key| self.index.piece.numbers(key, Some([0usize]), context).map(|[count]| count);
        let shape = match section {
            Section::PointData if self.is_image() => self.unrotated_grid(context)?.points.to_vec(),
            Section::CellData if self.is_image() => self.unrotated_grid(context)?.cells().to_vec(),
            Section::PointData | Section::Points => vec![count("NumberOfPoints")?],
            Section::CellData => {
                let keys = ["NumberOfCells", "NumberOfVerts", "NumberOfLines", "NumberOfStrips", "NumberOfPolys"];
                vec![keys.into_iter().try_fold(0usize, |sum, key| count(key).map(|cells| sum.saturating_add(cells)))?]
            }
            Section::Cells | Section::Polygons => vec![numbers.bytes as usize / scalar.size()],
        };
        let components = match entry.attributes.numbers("NumberOfComponents", Some([1]), context)? {
            [1] => Vec::new(),
            [components] => vec![components],
        };
        let stored = Description { scalar, shape, components };
        stored.check_claim(numbers.bytes.min(numbers.most), context)?;
        if stored.bytes() != numbers.bytes {
            return Err(
                context.damaged(format_args!("there is more data than the shape {:?} has", stored.full_shape()))
            );
        }
        Ok((stored, numbers))
    }
}

/// The numbers that VTK stores for each point of an array whose first `grid_rank` axes run over the points.
fn components(array: &Description, grid_rank: usize) -> usize {
    let extents = array.shape.iter().skip(grid_rank).chain(&array.components);
    extents.fold(xml::stored_as(array.scalar).1, |product, &extent| product.saturating_mul(extent))
}

/// How many axes of `wanted` run over the points or cells of `stored`, if that fills it.
fn grid_rank(stored: &Description, wanted: &Description, context: &Context) -> Result<usize> {
    stored.check_scalar(xml::stored_as(wanted.scalar).0, context)?;
    let fits = |&rank: &usize| {
        let (grid, flat) = stored.shape.split_at(rank);
        wanted.shape.starts_with(grid)
            && flat.iter().all(|&extent| extent == 1)
            && components(wanted, rank) == components(stored, 3)
    };
    (0..=stored.shape.len()).find(fits).ok_or_else(|| {
        let problem = format!("its shape is {:?}, not {:?}", stored.full_shape(), wanted.full_shape());
        context.invalid(format_args!("{problem}; read it into an array of its shape"))
    })
}
