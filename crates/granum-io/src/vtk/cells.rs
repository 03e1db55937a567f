//! The cells of an unstructured mesh. VTK trusts a file's indices, so they are checked as they are written.

use super::output::{Computed, read_rows};
use crate::element::Scalar;
use crate::error::Context;
use crate::source::Source;
use granum::Result;
use std::fmt;
use std::ops::{Range, RangeInclusive};

macro_rules! cell_kinds {
    ($($(#[$doc:meta])* $name:ident = $code:literal, $corners:expr;)*) => {
        /// The shape of a cell. Its points are in VTK's order, and `as u8` gives VTK's number for it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[repr(u8)]
        pub enum CellKind {
            $($(#[$doc])* $name = $code,)*
        }

        impl CellKind {
            fn of_code(code: i128) -> Option<CellKind> {
                match code {
                    $($code => Some(CellKind::$name),)*
                    _ => None,
                }
            }

            fn corners(self) -> RangeInclusive<usize> {
                match self {
                    $(CellKind::$name => $corners,)*
                }
            }
        }
    };
}

cell_kinds! {
    /// One point
    Vertex = 1, 1..=1;
    /// Two points
    Line = 3, 2..=2;
    /// Two or more points along a path
    PolyLine = 4, 2..=usize::MAX;
    /// Three points
    Triangle = 5, 3..=3;
    /// Three or more points around a face
    Polygon = 7, 3..=usize::MAX;
    /// Four points around a face
    Quad = 9, 4..=4;
    /// A triangle, and then the tip
    Tetrahedron = 10, 4..=4;
    /// Four points around the bottom, and then those above them
    Hexahedron = 12, 8..=8;
    /// A triangle, and then the one opposite
    Wedge = 13, 6..=6;
    /// Four points around the base, and then the tip
    Pyramid = 14, 5..=5;
    /// Two ends, and then the middle
    QuadraticLine = 21, 3..=3;
    /// Three corners, and then the middles of the edges
    QuadraticTriangle = 22, 6..=6;
    /// Four corners, and then the middles of the edges
    QuadraticQuad = 23, 8..=8;
    /// Four corners, and then the middles of the six edges
    QuadraticTetrahedron = 24, 10..=10;
    /// Eight corners, and then the middles of the twelve edges
    QuadraticHexahedron = 25, 20..=20;
}

impl CellKind {
    fn check_corners(self, count: usize, subject: fmt::Arguments, context: &Context) -> Result<()> {
        let corners = self.corners();
        if corners.contains(&count) {
            return Ok(());
        }
        let least = corners.start();
        let or_more = if corners.end() > least { " or more" } else { "" };
        Err(context.invalid(format_args!("{subject} has {count} points; give a {self:?} {least}{or_more}")))
    }
}

/// Some cells of a mesh. Each is a list of indices of the mesh's points, of any integer type.
pub struct Cells<'a> {
    corners: Box<dyn Source + 'a>,
    kinds: Kinds<'a>,
}

enum Kinds<'a> {
    Uniform(CellKind),
    Mixed { kinds: Box<dyn Source + 'a>, ends: Box<dyn Source + 'a> },
}

/// The three arrays in which VTK stores cells.
pub(super) struct Topology<'a> {
    pub connectivity: Computed<'a>,
    pub offsets: Computed<'a>,
    pub types: Computed<'a>,
}

/// What the cells may refer to, and what comes before them.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub points: usize,
    pub first_cell: usize,
    pub first_corner: usize,
}

impl<'a> Cells<'a> {
    /// Cells of one kind. `corners` has a row for each: an element such as `[u32; 3]`, or a second axis.
    pub fn uniform(kind: CellKind, corners: impl Source + 'a) -> Self {
        Cells { corners: Box::new(corners), kinds: Kinds::Uniform(kind) }
    }

    /// Cells of any kinds and sizes, from three arrays of rank 1. Cell `c` is of the [`CellKind`] whose number is
    /// `kinds[c]`, and has the points `corners[ends[c - 1]..ends[c]]`. The first begins at 0.
    pub fn mixed(kinds: impl Source + 'a, ends: impl Source + 'a, corners: impl Source + 'a) -> Self {
        Cells { corners: Box::new(corners), kinds: Kinds::Mixed { kinds: Box::new(kinds), ends: Box::new(ends) } }
    }

    pub(super) fn topology<'s>(&'s self, place: Place, context: &'s Context) -> Result<Topology<'s>> {
        let corners = &*self.corners;
        match &self.kinds {
            &Kinds::Uniform(kind) => {
                let [cells, width] = shape_of_integers(corners, "corners", 2, context)?;
                kind.check_corners(width, format_args!("each cell"), context)?;
                let fill = move |_, bytes: &mut [u8]| {
                    bytes.fill(kind as u8);
                    Ok(())
                };
                Ok(Topology {
                    connectivity: connectivity(corners, [cells, width], place.points, context),
                    offsets: Computed::progression(cells, place.first_corner + width, width),
                    types: Computed { scalar: Scalar::U8, len: cells, width: 1, rows: Box::new(fill) },
                })
            }
            Kinds::Mixed { kinds, ends } => mixed_topology(&**kinds, &**ends, corners, place, context),
        }
    }
}

impl fmt::Debug for Cells<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Cells").field("corners", &self.corners.describe()).finish_non_exhaustive()
    }
}

fn mixed_topology<'a>(
    kinds: &'a dyn Source,
    ends: &'a dyn Source,
    corners: &'a dyn Source,
    place: Place,
    context: &'a Context,
) -> Result<Topology<'a>> {
    let [cells, _] = shape_of_integers(kinds, "kinds", 1, context)?;
    let [end_count, _] = shape_of_integers(ends, "ends", 1, context)?;
    let [corner_count, _] = shape_of_integers(corners, "corners", 1, context)?;
    if end_count != cells {
        return Err(context.invalid(format_args!("there are {cells} kinds but {end_count} ends; give each cell one")));
    }
    let end_before = move |cell: usize| if cell == 0 { Ok(0) } else { Ok(integers(ends, cell - 1..cell)?[0]) };
    let last = end_before(cells)?;
    if last != corner_count as i128 {
        return Err(
            context.invalid(format_args!("the last cell ends at {last}; end it with the {corner_count} corners"))
        );
    }
    let kinds_of = move |range: Range<usize>| -> Result<Vec<CellKind>> {
        let unknown = |cell: usize, code| {
            let cell = place.first_cell + cell;
            context.invalid(format_args!("cell {cell} is of the kind {code}; use the number of a `CellKind`"))
        };
        let codes = range.clone().zip(integers(kinds, range)?);
        codes.map(|(cell, code)| CellKind::of_code(code).ok_or_else(|| unknown(cell, code))).collect()
    };
    let offsets = Computed::indices(cells, 1, move |range| {
        let mut start = end_before(range.start)?;
        let mut offsets = Vec::new();
        for ((cell, kind), end) in range.clone().zip(kinds_of(range.clone())?).zip(integers(ends, range)?) {
            let cell = place.first_cell + cell;
            if end < start || end > last {
                return Err(context.invalid(format_args!("cell {cell} ends at {end}; end it from {start} to {last}")));
            }
            kind.check_corners((end - start) as usize, format_args!("cell {cell}"), context)?;
            offsets.push(place.first_corner as i64 + end as i64);
            start = end;
        }
        Ok(offsets)
    });
    let fill = move |range, bytes: &mut [u8]| {
        kinds_of(range).map(|kinds| bytes.iter_mut().zip(kinds).for_each(|(byte, kind)| *byte = kind as u8))
    };
    let types = Computed { scalar: Scalar::U8, len: cells, width: 1, rows: Box::new(fill) };
    Ok(Topology { connectivity: connectivity(corners, [corner_count, 1], place.points, context), offsets, types })
}

fn connectivity<'a>(corners: &'a dyn Source, shape: [usize; 2], points: usize, context: &'a Context) -> Computed<'a> {
    let [rows, width] = shape;
    Computed::indices(rows, width, move |range| {
        let indices = integers(corners, range.clone())?;
        if let Some(position) = indices.iter().position(|index| !(0..points as i128).contains(index)) {
            let row = range.start + position / width;
            let problem =
                format!("`corners[{row}]` has the index {}, but there are {points} points", indices[position]);
            return Err(context.invalid(format_args!("{problem}; count them from 0")));
        }
        Ok(indices.into_iter().map(|index| index as i64).collect())
    })
}

/// The rows of an array of integers, and the numbers in each.
fn shape_of_integers(source: &dyn Source, name: &str, most_axes: usize, context: &Context) -> Result<[usize; 2]> {
    let array = source.describe();
    let shape = array.full_shape();
    if !matches!(array.scalar.kind(), 'i' | 'u') || array.shape.is_empty() || shape.len() > most_axes {
        let wanted = if most_axes == 1 { "of rank 1" } else { "with a row for each cell" };
        let found = format!("the {name} of the cells are {} of the shape {shape:?}", array.scalar);
        return Err(context.invalid(format_args!("{found}; give integers {wanted}")));
    }
    Ok([shape[0], shape.get(1).copied().unwrap_or(1)])
}

/// Some rows of an array of integers, in a type that holds those of any other.
fn integers(source: &dyn Source, rows: Range<usize>) -> Result<Vec<i128>> {
    let scalar = source.describe().scalar;
    let widen = |number: &[u8]| {
        let is_negative = scalar.kind() == 'i' && number[number.len() - 1] >= 0x80;
        let mut wide = [if is_negative { 0xff } else { 0 }; 16];
        wide[..number.len()].copy_from_slice(number);
        i128::from_le_bytes(wide)
    };
    Ok(read_rows(source, rows)?.chunks_exact(scalar.size()).map(widen).collect())
}
