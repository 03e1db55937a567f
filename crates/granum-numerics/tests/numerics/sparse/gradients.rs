//! Assembly and products on a tape.

use super::model::Model;
use crate::derivatives::assert_derivatives;
use crate::support::*;
use granum::{Tape, prelude::*};
use granum_numerics::sparse::Csr;

#[test]
fn each_way_of_multiplying_has_derivatives_by_the_vector_and_the_values() {
    each_device(|q| {
        let short = Model::<f64>::random(1, [9, 7], |row| row % 4);
        let longer = Model::random(2, [3, 301], |_| 45);
        let uneven = Model::random(3, [12, 2000], |row| if row == 5 { 300 } else { row % 3 });
        for model in [short, longer, uneven].map(|model| model.summed()) {
            let a = model.upload(q)?;
            let start = random(4, a.columns());
            let x = line(q, &start)?;
            let mut y = Array::zeros(q, "y", [a.rows()])?;
            let mut tape = Tape::new(q);
            a.multiply(&mut tape, &mut y, &x)?;
            assert_derivatives(&tape, &y, (&x, &start), |x| model.multiply(x))?;
            assert_derivatives(&tape, &y, (a.values(), &model.values()), |values| {
                with_values(&model, values).multiply(&start)
            })?;
        }
        Ok(())
    });
}

fn with_values(model: &Model<f64>, values: &[f64]) -> Model<f64> {
    let triplets = model.triplets.iter().zip(values).map(|(&(row, column, _), &value)| (row, column, value));
    Model { shape: model.shape, triplets: triplets.collect() }
}

#[test]
fn derivatives_pass_through_a_refill_to_the_triplets() {
    each_device(|q| {
        let model = Model::<f64>::random(1, [4, 3], |_| 5);
        let (rows, columns, values) = model.arrays(q)?;
        let (mut a, assembly) = Csr::assemble(q, "a", model.shape, &rows, &columns, &values)?;
        let x = random(4, 3);
        let mut y = Array::zeros(q, "y", [4])?;
        let mut tape = Tape::new(q);
        a.refill(&mut tape, &assembly, &values)?;
        a.multiply(&mut tape, &mut y, &*line(q, &x)?)?;
        assert_derivatives(&tape, &y, (&values, &model.values()), |values| with_values(&model, values).multiply(&x))
    });
}
