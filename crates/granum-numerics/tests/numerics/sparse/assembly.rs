//! Making and refilling matrices.

use super::model::Model;
use crate::support::*;
use granum::ErrorKind::{Fault, InvalidInput};
use granum::{Graph, Result, prelude::*};
use granum_numerics::sparse::Csr;

#[test]
fn duplicates_are_added_in_their_order() {
    each_device(|q| {
        let many = if is_quick(q) { 9001 } else { 41 };
        for (shape, longest) in [([0, 0], 1), ([3, 0], 1), ([1, 1], 6), ([many, 13], 30)] {
            let model = Model::<f64>::random(1, shape, |row| (7 * row + 5) % longest);
            let (rows, columns, values) = model.arrays(q)?;
            let a = Csr::from_triplets(q, "a", shape, &rows, &columns, &values)?;
            assert_eq!(Model::of(&a)?, model.summed());
            assert_eq!(a.label(), "a");
        }
        Ok(())
    });
}

#[test]
fn a_graph_refills_a_pattern() {
    each_device(|q| {
        let mut model = Model::<f64>::random(2, [11, 7], |row| row);
        let (rows, columns, mut values) = model.arrays(q)?;
        let (mut a, assembly) = Csr::assemble(q, "a", model.shape, &rows, &columns, &values)?;
        let mut graph = Graph::new(q);
        a.refill(&mut graph, &assembly, &values)?;

        let fresh = random(3, values.len());
        model.triplets.iter_mut().zip(&fresh).for_each(|(triplet, &value)| triplet.2 = value);
        values.copy_from_slice(&fresh)?;
        graph.run((a.arrays_mut(), assembly.arrays(), &values))?;
        assert_eq!(Model::of(&a)?, model.summed());

        assert_error(a.refill(q, &assembly, &values.slice(1..)), InvalidInput, &["55 triplets", "54 elements"]);
        let mut other = Model::<f64>::random(2, [1, 1], |_| 1).upload(q)?;
        assert_error(other.refill(q, &assembly, &values), InvalidInput, &["was not assembled", "assembly"]);
        let mirrored = Csr::assemble(q, "mirrored", [7, 11], &columns, &rows, &values)?.1;
        assert_error(a.refill(q, &mirrored, &values), InvalidInput, &["was not assembled", "\"mirrored\""]);
        let corner = line(q, &[0, 0])?;
        let huge = Csr::from_triplets(q, "huge", [1, 1], &corner, &corner, &*line(q, &[1e308; 2])?);
        assert_error(huge, InvalidInput, &["\"huge\" is inf"]);
        Ok(())
    });
}

#[test]
fn a_kernel_adds_within_the_pattern() {
    each_device(|q| {
        let triplets = vec![(0, 0, 1.0), (0, 2, 0.0), (1, 0, 0.0), (2, 2, 0.0)];
        let mut a = Model { shape: [3, 4], triplets }.upload(q)?;
        let mut add = |places: &[(usize, usize)]| -> Result<()> {
            let places = line(q, places)?;
            q.parallel_for("add", 0..100, kernel!(|k: usize| a.add(places[k % 2].0, places[k % 2].1, 0.5)))?;
            q.fence()
        };
        add(&[(0, 2), (2, 2)])?;
        add(&[(0, 0), (0, 0)])?;
        assert_error(add(&[(1, 2), (1, 2)]), Fault, &["no entry in row 1 and column 2"]);
        q.salvage(a.arrays());
        assert_eq!(a.values().to_vec()?, [51.0, 25.0, 0.0, 25.0]);
        assert_eq!(a.diagonal(q)?.to_vec()?, [51.0, 0.0, 25.0]);
        Ok(())
    });
}

#[test]
fn bad_triplets_and_parts_are_named() {
    each_device(|q| {
        let triplets = |shape, rows: &[u32], columns: &[u32], values: &[f64]| {
            let rows = line(q, rows)?;
            let columns = line(q, columns)?;
            Csr::from_triplets(q, "a", shape, &rows, &columns, &*line(q, values)?)
        };
        let refused = |result: Result<Csr<f64>>, parts: &[&str]| assert_error(result, InvalidInput, parts);
        refused(triplets([2, 3], &[0, 2], &[0, 0], &[1.0; 2]), &["element 1", "is 2", "\"a\" has 2 rows"]);
        refused(triplets([2, 3], &[0, 1], &[3, 0], &[1.0; 2]), &["element 0", "is 3", "3 columns"]);
        refused(triplets([2, 3], &[0, 1], &[0], &[1.0; 2]), &["has 1 elements", "has 2"]);
        refused(triplets([2, 3], &[0, 1], &[0, 1], &[1.0]), &["has 1 elements", "has 2"]);
        refused(triplets([2, 3], &[0, 1], &[0, 1], &[1.0, f64::NAN]), &["element 1", "NaN"]);
        refused(triplets([1 << 32, 3], &[0], &[0], &[1.0]), &["4294967296 rows", "4294967295"]);

        let parts = |starts: &[u32], columns: &[u32], values: &[f64]| {
            Csr::from_parts(q, "a", [2, 3], line(q, starts)?, line(q, columns)?, line(q, values)?)
        };
        refused(parts(&[0, 2], &[0, 1], &[1.0; 2]), &["2 rows and 2 row starts"]);
        refused(parts(&[1, 1, 2], &[0, 1], &[1.0; 2]), &["element 0", "is 1", "rise from 0"]);
        refused(parts(&[0, 3, 2], &[0, 1], &[1.0; 2]), &["element 1", "is 3"]);
        refused(parts(&[0, 1, 1], &[0, 1], &[1.0; 2]), &["element 2", "2 entries"]);
        refused(parts(&[0, 0, 2], &[1, 1], &[1.0; 2]), &["element 1", "row 1", "must rise"]);
        refused(parts(&[0, 1, 2], &[0, 3], &[1.0; 2]), &["row 1", "is 3", "3 columns"]);
        refused(parts(&[0, 1, 2], &[0, 1], &[f64::INFINITY, 1.0]), &["element 0", "inf"]);
        Ok(())
    });
}
