//! Writes a matrix.

use super::super::Csr;
use crate::error::invalid;
use crate::scalar::Scalar;
use granum::{Error, ErrorKind, Replacement, Result, prelude::*};
use std::io::{self, BufWriter, Write};
use std::path::Path;

impl<T: Scalar> Csr<T> {
    /// Writes a general Matrix Market file of coordinates, whose digits give back the same bits.
    ///
    /// # Errors
    /// If a value is not finite, or the file cannot be written. An old file then stays as it was.
    #[doc(alias = "mmwrite")]
    pub fn write_matrix_market(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let starts = self.row_starts().to_vec()?;
        let columns = self.column_indices().to_vec()?;
        let values = self.values().to_vec()?;
        if let Some(entry) = values.iter().position(|value| !value.has_finite_parts()) {
            return Err(invalid(format!(
                "cannot write {}: {:?} has {} in row {} and column {}; only finite values can be read back",
                path.display(),
                self.label(),
                values[entry],
                starts.partition_point(|&start| start as usize <= entry) - 1,
                columns[entry],
            )));
        }
        let write = || -> io::Result<()> {
            let replacement = Replacement::of(path)?;
            let mut file = BufWriter::with_capacity(1 << 16, replacement.file());
            let field = if T::IS_COMPLEX { "complex" } else { "real" };
            writeln!(file, "%%MatrixMarket matrix coordinate {field} general")?;
            writeln!(file, "{} {} {}", self.rows(), self.columns(), self.entries())?;
            for (row, ends) in starts.windows(2).enumerate() {
                for entry in ends[0] as usize..ends[1] as usize {
                    // `Debug` gives the fewest digits that suffice, and an exponent where that is shorter.
                    write!(file, "{} {} {:?}", row + 1, columns[entry] + 1, values[entry].re().to_f64())?;
                    if T::IS_COMPLEX {
                        write!(file, " {:?}", values[entry].im().to_f64())?;
                    }
                    writeln!(file)?;
                }
            }
            file.into_inner()?;
            replacement.commit()
        };
        write().map_err(|error| Error::new(ErrorKind::Io, format!("cannot write {}: {error}", path.display())))
    }
}
