//! Boxes whose indices read the same elements, which a GPU cuts into tiles and columns.

use crate::support::*;
use granum::{Result, Shape, prelude::*};

/// Numbers whose sums are exact, in the order of a row-major array.
fn field<const N: usize>(q: &Queue, shape: impl Shape<N>, len: usize) -> Result<(Vec<f32>, Array<f32, N>)> {
    let mut random = Random::new(len as u64);
    let data = table(len, |_| random.below(1000) as f32);
    Array::from_slice(q, "u", shape, &data).map(|u| (data, u))
}

#[test]
fn a_stencil_visits_each_point_of_a_ragged_box_once() {
    each_device(|q| {
        // No extent is a multiple of a tile or a column. Rows of 96 are padded, and those of 61 are not.
        let depth = lasting(q, 523, 15);
        let shapes = [[96, 27, depth], [depth + 2, 43, 61]];
        for ([l, m, n], layout) in shapes.into_iter().zip([column_major(shapes[0]), row_major(shapes[1])]) {
            let (data, u) = field(q, layout, l * m * n)?;
            let mut v = Array::full(q, "v", layout, 0.5f32)?;
            q.parallel_for(
                "star",
                [2..l - 2, 2..m - 2, 2..n - 2],
                kernel!(|[i, j, k]| {
                    for r in 1..=2 {
                        let ahead = u[[i + r, j, k]] + 2.0 * u[[i, j + r, k]] + 3.0 * u[[i, j, k + r]];
                        v[[i, j, k]] += ahead - (u[[i - r, j, k]] + u[[i, j - r, k]] + u[[i, j, k - r]]);
                    }
                }),
            )?;
            let expected = table(data.len(), |at| {
                let is_inner =
                    [(at / (m * n), l), (at / n % m, m), (at % n, n)].iter().all(|&(i, n)| i >= 2 && i < n - 2);
                let arms = [(m * n, 1.0), (n, 2.0), (1, 3.0)].into_iter().flat_map(|arm| [arm, (2 * arm.0, arm.1)]);
                let terms = arms.filter(|_| is_inner).map(|(step, weight)| weight * data[at + step] - data[at - step]);
                0.5 + terms.sum::<f32>()
            });
            assert_holds(&v, &expected);
        }
        Ok(())
    });
}

#[test]
fn a_plane_with_negative_bounds_is_tiled_and_still_checked() {
    each_device(|q| {
        let [m, n] = [lasting(q, 1201, 121), lasting(q, 1003, 143)];
        let (data, u) = field(q, [m, n], m * n)?;
        let mut v = Array::<f32, 2>::zeros(q, "v", [m - 1, n - 1])?;
        let mut differences = |rows: usize| {
            q.parallel_for(
                "differences",
                [-5..rows as i32 - 5, -3..n as i32 - 4],
                kernel!(|[x, y]| {
                    let [i, j] = [(x + 5) as usize, (y + 3) as usize];
                    v[[i, j]] = u[[i + 1, j]] - u[[i, j + 1]];
                }),
            )
        };
        let error = wait_for_error(q, differences(m));
        assert!(error.to_string().contains("out of bounds"), "{error}");
        differences(m - 1)?;
        let difference = |i: usize, j: usize| data[(i + 1) * n + j] - data[i * n + j + 1];
        assert_holds(&v, &table((m - 1) * (n - 1), |at| difference(at / (n - 1), at % (n - 1))));
        Ok(())
    });
}

#[test]
fn a_product_of_matrices_is_right_at_the_edges_of_its_tiles() {
    each_device(|q| {
        let [m, n, inner] = [lasting(q, 507, 61), lasting(q, 301, 39), 3];
        let (left, a) = field(q, [m, inner], m * inner)?;
        let (right, b) = field(q, [inner, n], inner * n)?;
        let c =
            Array::from_fn(q, "c", [m, n], kernel!(|[i, j]| (0..inner).map(|k| a[[i, k]] * b[[k, j]]).sum::<f32>()))?;
        assert_holds(
            &c,
            &table(m * n, |at| (0..inner).map(|k| left[at / n * inner + k] * right[k * n + at % n]).sum()),
        );
        Ok(())
    });
}
