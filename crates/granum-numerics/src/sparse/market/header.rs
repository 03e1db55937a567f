//! The banner, and the line of sizes.

use super::super::pattern::LIMIT;
use super::lines::{Lines, Words};
use granum::Result;

/// The kind of numbers in a Matrix Market file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// Real numbers.
    Real,
    /// Whole numbers, which are read as real ones.
    Integer,
    /// Pairs of a real and an imaginary part.
    Complex,
    /// None: each entry is read as 1.
    Pattern,
}

/// How the triangle that a Matrix Market file leaves out follows from the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symmetry {
    /// Nothing is left out.
    General,
    /// It is the transpose.
    Symmetric,
    /// It is the negative of the transpose.
    SkewSymmetric,
    /// It is the conjugate transpose.
    Hermitian,
}

const FORMATS: &[(&str, bool)] = &[("coordinate", false), ("array", true)];

const FIELDS: &[(&str, Field)] = &[
    ("real", Field::Real),
    ("integer", Field::Integer),
    ("complex", Field::Complex),
    ("pattern", Field::Pattern),
    // These two are not in the standard, but SciPy reads them.
    ("double", Field::Real),
    ("unsigned-integer", Field::Integer),
];

const SYMMETRIES: &[(&str, Symmetry)] = &[
    ("general", Symmetry::General),
    ("symmetric", Symmetry::Symmetric),
    ("skew-symmetric", Symmetry::SkewSymmetric),
    ("hermitian", Symmetry::Hermitian),
];

#[derive(Debug)]
pub(super) struct Header {
    /// Whether the file lists the values of all places, column by column.
    pub is_dense: bool,
    pub field: Field,
    pub symmetry: Symmetry,
    pub shape: [usize; 2],
    /// The entries that follow.
    pub listed: usize,
    pub banner_line: usize,
    pub size_line: usize,
}

impl Header {
    pub fn read(lines: &mut Lines) -> Result<Header> {
        if !lines.advance_to_text()? {
            return Err(lines.error("the file is empty"));
        }
        let (is_dense, field, symmetry) = banner(lines.words()).map_err(|problem| lines.error(&problem))?;
        let banner_line = lines.number();
        if !lines.advance_to_data()? {
            return Err(lines.error("the file ends before the size of the matrix; is it cut short?"));
        }
        let (shape, listed) = sizes(lines.words(), is_dense, symmetry).map_err(|problem| lines.error(&problem))?;
        Ok(Header { is_dense, field, symmetry, shape, listed, banner_line, size_line: lines.number() })
    }

    /// The places whose values a dense file lists.
    pub fn dense_places(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        let [rows, columns] = self.shape;
        let symmetry = self.symmetry;
        (0..columns).flat_map(move |column| {
            let first = match symmetry {
                Symmetry::General => 0,
                Symmetry::SkewSymmetric => column + 1,
                Symmetry::Symmetric | Symmetry::Hermitian => column,
            };
            (first..rows).map(move |row| [row, column])
        })
    }
}

fn banner(mut words: Words) -> Result<(bool, Field, Symmetry), String> {
    words.marker()?;
    words.choice("object", &[("matrix", ())])?;
    let is_dense = words.choice("format", FORMATS)?;
    let field = words.choice("field", FIELDS)?;
    let symmetry = words.choice("symmetry", SYMMETRIES)?;
    words.finish("the symmetry")?;
    if is_dense && field == Field::Pattern {
        return Err("a pattern cannot be an array; declare it `coordinate`".into());
    }
    Ok((is_dense, field, symmetry))
}

fn sizes(mut words: Words, is_dense: bool, symmetry: Symmetry) -> Result<([usize; 2], usize), String> {
    let rows = words.count("number of rows")?;
    let columns = words.count("number of columns")?;
    let listed = match symmetry {
        _ if !is_dense => words.count("number of entries")?,
        Symmetry::General => rows.saturating_mul(columns),
        Symmetry::SkewSymmetric => rows.saturating_mul(rows.saturating_sub(1)) / 2,
        Symmetry::Symmetric | Symmetry::Hermitian => rows.saturating_mul(rows.saturating_add(1)) / 2,
    };
    words.finish("the size")?;
    if rows.max(columns).max(listed) > LIMIT {
        Err(format!("the matrix has {rows} rows, {columns} columns and {listed} entries; the limit of each is {LIMIT}"))
    } else if symmetry != Symmetry::General && rows != columns {
        Err(format!("a matrix of {rows} rows and {columns} columns has no symmetry; declare it `general`"))
    } else {
        Ok(([rows, columns], listed))
    }
}
