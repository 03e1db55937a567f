//! Matrix Market files.

use super::model::Model;
use crate::support::*;
use granum::ErrorKind::{InvalidInput, Io};
use granum::{Result, prelude::*};
use granum_numerics::sparse::{Csr, Field, MatrixMarket, Symmetry};
use granum_numerics::{Complex, Scalar};
use std::fs;

const GENERAL: &str = "%%MatrixMarket matrix coordinate real general\n";

/// The rows of the matrix in a file of these contents.
fn read<T: Scalar>(contents: impl AsRef<[u8]>) -> Result<Vec<Vec<T>>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.mtx");
    fs::write(&path, contents).unwrap();
    let model = Model::of(&Csr::<T>::read_matrix_market(&Queue::new(&"serial".parse()?)?, path)?)?;
    let mut dense = vec![vec![T::from_f64(0.0); model.shape[1]]; model.shape[0]];
    model.triplets.into_iter().for_each(|(row, column, value)| dense[row as usize][column as usize] = value);
    Ok(dense)
}

#[test]
fn files_are_read_as_editors_save_them() -> Result<()> {
    let files: [&[u8]; 5] = [
        b"%%MatrixMarket matrix coordinate real general\n2 3 2\n1 3 1500\n2 1 -0.25\n",
        b"\xef\xbb\xbf%%MatrixMarket matrix coordinate real general\r\n%\r\n2 3 2\r\n1 3 1.5e3\r\n2 1 -.25",
        b"\n %matrixmarket MATRIX Coordinate\tDouble GENERAL \n% M\xfcller\n\n  2  3\t3 % size\n\n1 3 +1000.\n%\n\
          2 1 -25E-2 % note\n1 3 500\n \n% end\n",
        b"%%MatrixMarket matrix coordinate real general\n2 3 3\n1 3 0.15D+04\n2 1 -2.5d-1\n2 1 1.0-300\n",
        b"%%MatrixMarket matrix array real general\n2 3\n0\n-0.25\n0\n0\n1500\n0\n",
    ];
    for file in files {
        assert_eq!(read::<f64>(file)?, [[0.0, 0.0, 1500.0], [-0.25, 0.0, 0.0]]);
    }
    Ok(())
}

#[test]
fn symmetries_fill_the_other_triangle() -> Result<()> {
    let real = |rest: &str| read::<f64>(format!("%%MatrixMarket matrix {rest}"));
    assert_eq!(real("coordinate integer symmetric\n2 2 2\n1 1 3\n2 1 4")?, [[3.0, 4.0], [4.0, 0.0]]);
    assert_eq!(real("coordinate pattern symmetric\n2 2 2\n1 2\n2 2")?, [[0.0, 1.0], [1.0, 1.0]]);
    assert_eq!(real("coordinate real skew-symmetric\n2 2 1\n2 1 4")?, [[0.0, -4.0], [4.0, 0.0]]);
    assert_eq!(real("array real symmetric\n2 2\n1\n2\n3")?, [[1.0, 2.0], [2.0, 3.0]]);
    assert_eq!(
        real("array real skew-symmetric\n3 3\n1\n2\n3")?,
        [[0.0, -1.0, -2.0], [1.0, 0.0, -3.0], [2.0, 3.0, 0.0]]
    );
    assert!(real("coordinate real general\n0 0 0")?.is_empty());
    let z = Complex::<f32>::new;
    let hermitian =
        read::<Complex<f32>>("%%MatrixMarket matrix coordinate complex hermitian\n2 2 2\n1 1 3 0\n2 1 4 5")?;
    assert_eq!(hermitian, [[z(3.0, 0.0), z(4.0, -5.0)], [z(4.0, 5.0), z(0.0, 0.0)]]);
    Ok(())
}

#[test]
fn a_bad_file_is_an_error_with_its_line() {
    let bodies: [(&str, &[&str]); 15] = [
        ("% no size\n", &["line 2", "cut short"]),
        ("2 2\n", &["line 2", "number of entries is missing"]),
        ("2 -2 1\n", &["line 2", "\"-2\""]),
        ("2 2 2\n1 1 1\n", &["line 3", "after 1 entries", "promises 2"]),
        ("2 2 2\n1 1 1\n2 2", &["line 4", "value is missing"]),
        ("2 2 1\n1 1 1\n\n2 2 1\n", &["line 5", "promises 1"]),
        ("2 2 1\n0 1 1\n", &["line 3", "row 0", "1 to 2"]),
        ("2 2 1\n1 3 1\n", &["line 3", "column 3"]),
        ("2 2 1\n1 1 1,5\n", &["line 3", "\"1,5\""]),
        ("2 2 1\n1 1 1 2\n", &["line 3", "\"2\" follows"]),
        ("2 2 1\n1 1 NaN\n", &["line 3", "not finite"]),
        ("2 2 1\n1 1 1e999\n", &["line 3", "not finite in f64"]),
        ("2 2 4000000000\n1 1 1\n", &["line 3", "promises 4000000000"]),
        ("4000000000 2 1\n1 1 1\n", &["line 2", "implausible"]),
        ("2 5000000000 1\n1 1 1\n", &["line 2", "limit"]),
    ];
    for (body, parts) in bodies {
        assert_error(read::<f64>(format!("{GENERAL}{body}")), InvalidInput, &[&["a.mtx"], parts].concat());
    }
    let kinds = [
        ("coordinate real\n", "line 1: the symmetry is missing"),
        ("coordinate float general\n", "line 1: the field is \"float\""),
        ("array pattern general\n", "line 1: a pattern"),
        ("coordinate complex general\n1 1 1\n1 1 1 1\n", "line 1: the matrix is complex"),
        ("array real general\n4000000000 4000000000\n", "line 2: the matrix has"),
        ("coordinate real symmetric\n2 3 0\n", "line 2: a matrix of 2 rows"),
        ("coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", "line 4: there are entries on both sides"),
        ("coordinate real skew-symmetric\n2 2 1\n1 1 1\n", "line 3: a skew-symmetric"),
        ("coordinate integer general\n2 2 2\n1 1 2.0\n2 2 1.5\n", "line 4: the value is \"1.5\", which is no whole"),
        ("array integer general\n1 1\n16777216.5\n", "declare the matrix `real`"),
    ];
    for (rest, part) in kinds {
        assert_error(read::<f64>(format!("%%MatrixMarket matrix {rest}")), InvalidInput, &[part]);
    }
    let hermitian = "%%MatrixMarket matrix coordinate complex hermitian\n2 2 2\n1 1 3 1e-16\n2 2 4 0.5\n";
    assert_error(read::<Complex<f64>>(hermitian), InvalidInput, &["line 4", "4+0.5i", "must be real", "`general`"]);
    let others: [(&[u8], &str); 6] = [
        (b"", "empty"),
        (b"%%MatrixMarket matrix array real general\r%\r0 0\r", "CR alone"),
        (b"2 2 0\n", "needs a banner"),
        (b"\x1f\x8b\x08", "compressed"),
        (b"\xff\xfe%\0%\0", "UTF-16"),
        (&vec![0; 2 << 20], "over 1048576 bytes"),
    ];
    for (contents, part) in others {
        assert_error(read::<f64>(contents), InvalidInput, &["line 1", part]);
    }
    assert_error(read::<Complex<f32>>(format!("{GENERAL}1 1 1\n1 1 1e39")), InvalidInput, &["not finite in f32"]);
    assert_error(MatrixMarket::open("no such file.mtx"), Io, &["no such file.mtx"]);
}

#[test]
fn a_written_file_gives_back_the_bits_and_outlives_a_failure() {
    each_device(|q| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.mtx");
        let mut model = Model::random(1, [9, 7], |row| row % 4).summed();
        model.triplets[0].2 = f64::MAX;
        model.triplets[1].2 = 5e-324;
        model.triplets[2].2 = 0.0;
        let mut a = model.upload(q)?;
        a.write_matrix_market(&path)?;

        assert_error(a.write_matrix_market(folder.path()), Io, &["cannot write"]);
        a.values_mut().slice_mut(1..).fill(f64::NAN)?;
        assert_error(a.write_matrix_market(&path), InvalidInput, &["NaN in row 2"]);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);

        let file = MatrixMarket::open(&path)?;
        assert_eq!((file.shape(), file.field(), file.symmetry()), ([9, 7], Field::Real, Symmetry::General));
        let read = file.into_csr(q)?;
        assert_eq!((read.label(), Model::of(&read)?), ("a.mtx", model));
        Ok(())
    });
}
