//! Products and transposes.

use super::model::Model;
use crate::support::*;
use granum::ErrorKind::InvalidInput;
use granum::{Graph, Result, prelude::*};
use granum_numerics::{Complex, Scalar};

/// Matrices whose rows call for each way of multiplying: short, longer, and uneven with and without long ones.
fn matrices<T: Scalar>(q: &Queue) -> [Model<T>; 4] {
    let scale = if is_quick(q) { 101 } else { 1 };
    let uneven = |row| match row % 700 {
        0 | 1 | 699 => 300,
        9 => 3000,
        20..28 => 237 + row % 700,
        100..660 => 0,
        _ => row % 5,
    };
    [
        Model::random(1, [131 * scale, 77], |row| row % 7),
        Model::random(2, [37 * scale, 301], |row| 45 * (row % 3)),
        Model::random(3, [700 * scale.min(5), 20_011], uneven),
        Model::random(4, [97 * scale, 500], |row| if row % 31 == 0 { 200 } else { row % 3 }),
    ]
}

fn check_product<T: Scalar>(q: &Queue, model: &Model<T>) -> Result<()> {
    let [rows, columns] = model.shape;
    let x = random(4, columns);
    let mut y = Array::full(q, "y", [rows], T::from_f64(f64::NAN))?;
    model.upload(q)?.multiply(q, &mut y, &*line(q, &x)?)?;
    assert_close(&y.to_vec()?, &model.multiply(&x), 50.0 * T::ROUNDING);
    Ok(())
}

#[test]
fn rows_of_any_length_are_multiplied() {
    each_device(|q| {
        for shape in [[0, 0], [0, 3], [3, 0], [1, 1]] {
            check_product(q, &Model::<f64>::random(5, shape, |_| shape[1]))?;
        }
        matrices::<f64>(q).iter().try_for_each(|model| check_product(q, model))?;
        matrices::<Complex<f32>>(q).iter().try_for_each(|model| check_product(q, model))
    });
}

#[test]
fn a_graph_visits_each_row_once_and_sums() {
    each_device(|q| {
        for model in matrices::<f64>(q) {
            let a = model.upload(q)?;
            let x = line(q, &random(6, a.columns()))?;
            let mut visits = Array::<u32, 1>::zeros(q, "visits", [a.rows()])?;
            let mut total = Array::zeros(q, "total", [])?;
            let square = kernel!(|row: usize, product: f64| {
                visits[row] += 1;
                product * product + x[0]
            });
            let mut graph = Graph::new(q);
            a.multiply_and_sum(&mut graph, "squares", &mut total, &x, square)?;
            let mut run = || graph.run((a.arrays(), &x, &mut visits, &mut total)).and_then(|()| total.get());
            let first = run()?;
            assert_eq!(run()?, first);
            let x = x.to_vec()?;
            assert_close(&[first], &[model.multiply(&x).iter().map(|y| y * y + x[0]).sum()], 1e-12);
            assert_eq!(visits.to_vec()?, vec![2; a.rows()]);
        }
        Ok(())
    });
}

#[test]
fn several_vectors_of_any_stride_are_multiplied() {
    each_device(|q| {
        let [short, _, uneven, _] = matrices::<f64>(q);
        for (model, vectors) in [(&short, 0), (&short, 1), (&short, 7), (&uneven, 2)] {
            let [rows, columns] = model.shape;
            let x = Array::from_slice(q, "x", row_major([columns, vectors]), &random(7, columns * vectors))?;
            let mut y = Array::full(q, "y", column_major([rows, vectors]), f64::NAN)?;
            model.upload(q)?.multiply_many(q, &mut y.slice_mut(((0..rows).rev(), ..)), &x)?;
            for j in 0..vectors {
                let found = y.slice(((0..rows).rev(), j)).to_vec()?;
                assert_close(&found, &model.multiply(&x.slice((.., j)).to_vec()?), 1e-14);
            }
        }
        Ok(())
    });
}

#[test]
fn transposes_are_exact() {
    each_device(|q| {
        for shape in [[0, 2], [1, 1], [23, 300]] {
            let model = Model::<Complex<f32>>::random(8, shape, |row| (row + 1) % 9);
            let a = model.upload(q)?;
            assert_eq!(Model::of(&a.transposed(q)?)?, model.transposed(|value| value));
            assert_eq!(Model::of(&a.adjoint(q)?)?, model.transposed(Scalar::conjugate));
        }
        Ok(())
    });
}

#[test]
fn products_of_matrices_have_the_bits_of_a_plain_loop() {
    each_device(|q| {
        // The rows of the result have from none to several hundred entries.
        let lengths = |row| if row % 10 == 3 { 25 } else { row % 4 };
        let rows = if is_quick(q) { 1001 } else { 15 };
        let wide = Model::random(10, [60, 1000], |row| if row == 7 { 400 } else { row % 40 });
        let band = |columns: u32| Model { shape: [1, 256], triplets: (0..columns).map(|j| (0, j, 0.5)).collect() };
        let one = Model::random(11, [1, 1], |_| 1);
        let pairs = [
            (Model::random(9, [rows, 60], lengths), wide),
            (one.clone(), band(47)),
            (one.clone(), band(48)),
            (one.clone(), band(255)),
            (one.clone(), band(256)),
            (Model::random(12, [0, 1], |_| 0), one),
            (Model::<f64>::random(13, [2, 0], |_| 0), Model::random(14, [0, 3], |_| 0)),
        ];
        for (a, b) in pairs {
            assert_eq!(Model::of(&a.upload(q)?.product(q, &b.upload(q)?)?)?, a.product(&b));
        }
        Ok(())
    });
}

#[test]
fn shapes_that_disagree_are_named() {
    each_device(|q| {
        let a = Model::<f64>::random(15, [2, 3], |_| 1).upload(q)?;
        let mut y = Array::full(q, "y", [3, 2], 7.0)?;
        let x = Array::zeros(q, "x", [3, 2])?;
        let long = a.multiply(q, &mut y.slice_mut((.., 0)), &x.slice((.., 0)));
        assert_error(long, InvalidInput, &["\"a\" has 2 rows", "\"y\" has 3"]);
        let short = a.multiply(q, &mut y.slice_mut((0, ..)), &x.slice((0, ..)));
        assert_error(short, InvalidInput, &["3 columns", "\"x\" has 2"]);
        assert_error(a.multiply_many(q, &mut y, &x), InvalidInput, &["[2, 3]", "\"y\" has [3, 2]"]);
        assert_error(a.product(q, &a), InvalidInput, &["3 columns", "2 rows"]);
        assert_eq!(y.to_vec()?, [7.0; 6]);
        Ok(())
    });
}
