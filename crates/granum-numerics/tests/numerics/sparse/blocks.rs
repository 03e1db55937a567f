//! Matrices of blocks.

use super::model::Model;
use crate::support::*;
use granum::ErrorKind::{Fault, InvalidInput};
use granum::{Graph, prelude::*};
use granum_numerics::sparse::BlockCsr;
use std::array;

type Block = [[f64; 3]; 3];

fn random_blocks(seed: u64, count: usize) -> Vec<Block> {
    random(seed, 9 * count).chunks(9).map(|nine| array::from_fn(|i| array::from_fn(|j| nine[3 * i + j]))).collect()
}

/// The plain matrix that has a block in the place of each triplet.
fn spread(places: &Model<f64>, blocks: &[Block]) -> Model<f64> {
    let triplets = places.triplets.iter().zip(blocks).flat_map(|(&(row, column, _), block)| {
        (0..9).map(move |k| (3 * row + k / 3, 3 * column + k % 3, block[k as usize / 3][k as usize % 3]))
    });
    Model { shape: places.shape.map(|extent| 3 * extent), triplets: triplets.collect() }.summed()
}

#[test]
fn blocks_act_as_their_entries_do() {
    each_device(|q| {
        for shape in [[0, 1], [if is_quick(q) { 1001 } else { 11 }, 5]] {
            let places = Model::random(1, shape, |row| row % 6);
            let (rows, columns, _) = places.arrays(q)?;
            let blocks = random_blocks(2, rows.len());
            let (mut a, assembly) = BlockCsr::assemble(q, "a", shape, &rows, &columns, &*line(q, &blocks)?)?;
            assert_eq!(Model::of(&a.to_csr(q)?)?, spread(&places, &blocks));

            let blocks = random_blocks(3, rows.len());
            let model = spread(&places, &blocks);
            a.refill(q, &assembly, &*line(q, &blocks)?)?;
            assert_eq!(Model::of(&a.transposed(q)?.to_csr(q)?)?, model.transposed(|value| value));

            let x = line(q, &random(4, 3 * shape[1]))?;
            let expected = model.multiply(&x.to_vec()?);
            let mut y = Array::full(q, "y", [expected.len()], f64::NAN)?;
            let mut total = Array::zeros(q, "total", [])?;
            let mut graph = Graph::new(q);
            a.multiply(&mut graph, &mut y, &x)?;
            a.multiply_and_sum(&mut graph, "squares", &mut total, &x, kernel!(|row: usize, sum: f64| y[row] * sum))?;
            graph.run((a.arrays(), &x, &mut y, &mut total))?;
            assert_eq!(y.to_vec()?, expected);
            assert_close(&[total.get()?], &[expected.iter().map(|y| y * y).sum()], 1e-13);
        }
        Ok(())
    });
}

#[test]
fn a_plain_matrix_is_filled_up_and_added_to() {
    each_device(|q| {
        let plain = Model { shape: [3, 6], triplets: vec![(0, 4, 2.0), (2, 3, 5.0)] }.upload(q)?;
        let mut a = BlockCsr::<f64, 3>::from_csr(q, &plain)?;
        assert_eq!((a.label(), a.column_indices().to_vec()?), ("a", vec![1]));
        let mut add = |column: usize| {
            let block: Block = [[0.0, 0.0, 0.5], [0.0; 3], [1.0, 0.0, 0.0]];
            q.parallel_for("add", 0..10, kernel!(|_: usize| a.add(0, column, block))).and_then(|()| q.fence())
        };
        add(1)?;
        assert_error(add(0), Fault, &["no entry in row 0 and column 0"]);
        q.salvage(a.arrays());
        assert_eq!(a.blocks().to_vec()?, [[[0.0, 2.0, 5.0], [0.0; 3], [15.0, 0.0, 0.0]]]);
        Ok(())
    });
}

#[test]
fn bad_blocks_are_named() {
    each_device(|q| {
        let plain = Model::<f64>::random(5, [3, 4], |_| 1).upload(q)?;
        assert_error(BlockCsr::<f64, 3>::from_csr(q, &plain), InvalidInput, &["[3, 4]", "blocks of 3"]);
        let one =
            |block: Block| BlockCsr::from_parts(q, "a", [1, 1], line(q, &[0, 1])?, line(q, &[0])?, line(q, &[block])?);
        assert_error(one([[1.0; 3], [1.0; 3], [1.0, f64::NAN, 1.0]]), InvalidInput, &["element 0", "NaN"]);
        let result = one([[1.0; 3]; 3])?.multiply(q, &mut *line(q, &[0.0; 3])?, &*line(q, &[0.0])?);
        assert_error(result, InvalidInput, &["3 columns", "1 elements"]);
        Ok(())
    });
}
