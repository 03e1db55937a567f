//! Comparisons with SciPy, faer and sprs.

use super::model::Model;
use crate::support::*;
use faer::sparse::{SparseColMat, Triplet};
use granum_numerics::{Complex, sparse::Csr};

#[test]
fn scipy_exchanges_files_and_agrees() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(format!("{name}.mtx"));
    let a = Model::<Complex<f32>>::random(1, [23, 17], |row| row % 7);
    a.upload(&queues()[0]).unwrap().write_matrix_market(path("a")).unwrap();
    if !with_scipy("sparse/exchange.py", folder.path()) {
        return;
    }
    let names = std::fs::read_to_string(folder.path().join("names.txt")).unwrap();
    assert_eq!(names.lines().count(), 16);
    let q = &queues()[0];
    let read = |name: &str| Csr::<Complex<f32>>::read_matrix_market(q, path(name)).unwrap();
    for name in names.lines() {
        assert_eq!(Model::of(&read(name)).unwrap(), Model::of(&read(&format!("{name} in full"))).unwrap(), "{name}");
    }
    let expected = Model::of(&read("gram")).unwrap();
    each_device(|q| {
        let a = a.upload(q)?;
        let gram = Model::of(&a.adjoint(q)?.product(q, &a)?)?;
        assert!(gram.triplets.iter().map(|t| (t.0, t.1)).eq(expected.triplets.iter().map(|t| (t.0, t.1))));
        assert_close(&gram.values(), &expected.values(), 1e-6);
        Ok(())
    });
}

#[test]
fn faer_assembles_the_same_matrix() {
    let model = Model::<f64>::random(2, [31, 9], |row| row % 13);
    let triplets: Vec<_> =
        model.triplets.iter().map(|&(row, column, value)| Triplet::new(row, column, value)).collect();
    let expected = SparseColMat::try_new_from_triplets(31, 9, &triplets).unwrap();
    each_device(|q| {
        let (rows, columns, values) = model.arrays(q)?;
        let transpose = Csr::from_triplets(q, "a", model.shape, &rows, &columns, &values)?.transposed(q)?;
        assert_eq!(transpose.row_starts().to_vec()?, expected.col_ptr());
        assert_eq!(transpose.column_indices().to_vec()?, expected.row_idx());
        assert_close(&transpose.values().to_vec()?, expected.val(), 1e-15);
        Ok(())
    });
}

#[cfg(feature = "sprs-0_11")]
#[test]
fn sprs_converts_in_both_directions() {
    let model = Model::<f64>::random(3, [13, 9], |row| row % 5).summed();
    each_device(|q| {
        let matrix = model.upload(q)?.to_sprs()?;
        let entries: Vec<_> = matrix.iter().map(|(&value, (row, column))| (row as u32, column as u32, value)).collect();
        assert_eq!(entries, model.triplets);
        assert_eq!(Model::of(&Csr::from_sprs(q, "a", matrix.view())?)?, model);
        assert_eq!(Model::of(&Csr::from_sprs(q, "a", matrix.to_csc().view())?)?, model);
        // The row starts of a slice do not begin at 0.
        let part = matrix.slice_outer(4..9);
        assert!(Csr::from_sprs(q, "a", part)?.to_sprs()?.iter().eq(part.iter()));
        Ok(())
    });
}
