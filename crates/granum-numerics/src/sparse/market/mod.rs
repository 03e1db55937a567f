//! Matrix Market files.

mod header;
mod lines;
mod write;

use super::Csr;
use crate::scalar::Scalar;
use granum::{Result, prelude::*};
use header::Header;
pub use header::{Field, Symmetry};
use lines::{Lines, Words};
use std::path::Path;

/// A matrix may have this many rows or columns, and [`EXTENT_PER_ENTRY`] more for each entry. Otherwise a slip in a
/// file of three lines could ask for all the memory there is.
const FREE_EXTENT: usize = 1 << 24;
const EXTENT_PER_ENTRY: usize = 16;
/// The imaginary part on a Hermitian matrix's diagonal may be this many roundings of the real one.
const DIAGONAL_ROUNDINGS: f64 = 16.0;

/// A Matrix Market file whose header has been read, so that a program can choose the type of its numbers.
///
/// ```no_run
/// # use granum::prelude::*;
/// # use granum_numerics::{Complex, sparse::{Field, MatrixMarket}};
/// # let q = Queue::auto()?;
/// let file = MatrixMarket::open("a.mtx")?;
/// let entries = match file.field() {
///     Field::Complex => file.into_csr::<Complex<f64>>(&q)?.entries(),
///     _ => file.into_csr::<f64>(&q)?.entries(),
/// };
/// # Ok::<(), granum::Error>(())
/// ```
#[doc(alias("mtx", "mminfo"))]
#[derive(Debug)]
pub struct MatrixMarket {
    lines: Lines,
    header: Header,
}

/// Entries in the host's memory, with indices from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Triplets<T> {
    /// The row of each.
    pub rows: Vec<u32>,
    /// The column of each.
    pub columns: Vec<u32>,
    /// The value of each.
    pub values: Vec<T>,
}

impl<T> Triplets<T> {
    fn push(&mut self, [row, column]: [usize; 2], value: T) {
        self.rows.push(row as u32);
        self.columns.push(column as u32);
        self.values.push(value);
    }
}

impl MatrixMarket {
    /// Reads the header.
    ///
    /// # Errors
    /// Here and in the methods that read on, `Io` if the file cannot be read, and `InvalidInput` with the line if its
    /// contents are wrong.
    pub fn open(path: impl AsRef<Path>) -> Result<MatrixMarket> {
        let mut lines = Lines::open(path.as_ref())?;
        Ok(MatrixMarket { header: Header::read(&mut lines)?, lines })
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        self.header.shape
    }

    /// What kind of numbers it has.
    pub fn field(&self) -> Field {
        self.header.field
    }

    /// The symmetry that it declares. A general matrix may happen to have one too.
    pub fn symmetry(&self) -> Symmetry {
        self.header.symmetry
    }

    /// Reads the entries, with the triangle that a symmetry leaves out. The zeros of a dense file are dropped.
    pub fn into_triplets<T: Scalar>(mut self) -> Result<Triplets<T>> {
        self.read()
    }

    /// Reads the matrix, as [`Csr::read_matrix_market`] does.
    pub fn into_csr<T: Scalar>(mut self, q: &Queue) -> Result<Csr<T>> {
        let Triplets { rows, columns, values } = self.read()?;
        let shape = self.shape();
        let entries = values.len();
        let most = FREE_EXTENT + EXTENT_PER_ENTRY * entries;
        if shape[0].max(shape[1]) > most {
            let problem = format!(
                "the shape {shape:?} is implausible for {entries} entries, which may have up to {most} rows and \
                 columns; if it is right, use `MatrixMarket::into_triplets` and `Csr::from_triplets`"
            );
            return Err(self.lines.error_at(self.header.size_line, &problem));
        }
        let label = &self.lines.file_name();
        let rows = Array::from_slice(q, label, [entries], &rows)?;
        let columns = Array::from_slice(q, label, [entries], &columns)?;
        let values = Array::from_slice(q, label, [entries], &values)?;
        Csr::from_triplets(q, label, shape, &rows, &columns, &values)
    }

    fn read<T: Scalar>(&mut self) -> Result<Triplets<T>> {
        let MatrixMarket { lines, header } = self;
        if header.field == Field::Complex && !T::IS_COMPLEX {
            return Err(lines.error_at(header.banner_line, "the matrix is complex; read it as `Complex<f64>`"));
        }
        // These grow with what the file holds, and not with what it claims.
        let mut triplets = Triplets { rows: Vec::new(), columns: Vec::new(), values: Vec::new() };
        let mut dense_places = header.dense_places();
        let mut triangle = None;
        let promise = format!("line {} promises {} entries", header.size_line, header.listed);
        for count in 0..header.listed {
            if !lines.advance_to_data()? {
                return Err(
                    lines.error(&format!("the file ends after {count} entries, and {promise}; is it cut short?"))
                );
            }
            let place = if header.is_dense { dense_places.next() } else { None };
            let (place, value) = entry(header, lines.words(), place).map_err(|problem| lines.error(&problem))?;
            let mirror = mirror(header, place, value, &mut triangle).map_err(|problem| lines.error(&problem))?;
            if !(header.is_dense && value == T::from_f64(0.0)) {
                triplets.push(place, value);
                if let Some(value) = mirror {
                    triplets.push([place[1], place[0]], value);
                }
            }
        }
        if lines.advance_to_data()? {
            return Err(lines.error(&format!("there is more, though {promise}; correct that count")));
        }
        Ok(triplets)
    }
}

/// Reads the line of an entry. That of a dense file does not tell its place.
fn entry<T: Scalar>(header: &Header, mut words: Words, place: Option<[usize; 2]>) -> Result<([usize; 2], T), String> {
    let place = match place {
        Some(place) => place,
        None => [words.index("row", header.shape[0])?, words.index("column", header.shape[1])?],
    };
    let value = match header.field {
        Field::Pattern => T::from_f64(1.0),
        Field::Real => T::from_parts(words.number("value")?, T::Real::of(0.0)),
        Field::Integer => T::from_parts(words.whole_number("value")?, T::Real::of(0.0)),
        Field::Complex => T::from_parts(words.number("real part")?, words.number("imaginary part")?),
    };
    words.finish("the entry")?;
    Ok((place, value))
}

/// The value on the other side of the diagonal, if the symmetry implies one. `triangle` tells whether the entries so
/// far were below the diagonal.
fn mirror<T: Scalar>(
    header: &Header,
    [row, column]: [usize; 2],
    value: T,
    triangle: &mut Option<bool>,
) -> Result<Option<T>, String> {
    let mirrored = match header.symmetry {
        Symmetry::General => return Ok(None),
        Symmetry::Symmetric => value,
        Symmetry::SkewSymmetric => -value,
        Symmetry::Hermitian => value.conjugate(),
    };
    if row == column {
        if header.symmetry == Symmetry::SkewSymmetric && value != T::from_f64(0.0) {
            return Err(format!("a skew-symmetric matrix has {value} on its diagonal; declare it `general`"));
        }
        // A product such as `B Bᴴ` may leave rounding errors there.
        let noise = T::Real::of(DIAGONAL_ROUNDINGS * f64::EPSILON) * value.re().abs();
        if header.symmetry == Symmetry::Hermitian && value.im().abs() > noise {
            return Err(format!(
                "a Hermitian matrix has {value} on its diagonal, which must be real; make it so, or declare the matrix \
                 `symmetric` or `general`"
            ));
        }
        return Ok(None);
    }
    // If both triangles were listed, each entry would silently count twice.
    if *triangle.get_or_insert(row > column) != (row > column) {
        return Err(
            "there are entries on both sides of the diagonal; list one triangle, or declare it `general`".into()
        );
    }
    Ok(Some(mirrored))
}

impl<T: Scalar> Csr<T> {
    /// Reads a Matrix Market file of any format, field and symmetry. Its name becomes the label. Duplicates are added,
    /// and the entries of a pattern are 1.
    ///
    /// # Errors
    /// `Io` if the file cannot be read. `InvalidInput`, with the line, if it is malformed or cut short, has an index
    /// outside, a value that is not finite in `T`, complex values for a real `T`, a value that its banner excludes, or
    /// far more rows or columns than entries.
    #[doc(alias = "mmread")]
    pub fn read_matrix_market(q: &Queue, path: impl AsRef<Path>) -> Result<Self> {
        MatrixMarket::open(path)?.into_csr(q)
    }
}
