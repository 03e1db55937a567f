//! Views that rearrange an array without copying it, and collections of views.

use crate::support::*;
use granum::{Patches, prelude::*};

#[test]
fn reversed_axes_are_read_written_and_copied() {
    each_device(|q| {
        let [rows, columns] = [37, affordable(q, 1030, 21)];
        let mut data = table(rows * columns, |k| k as u32);
        for layout in [row_major([rows, columns]), column_major([rows, columns])] {
            let mut a = Array::from_slice(q, "a", layout, &data)?;
            let mirrored = table(data.len(), |k| data[data.len() - 1 - k]);
            let backwards = a.slice(((0..rows).rev(), (0..columns).rev()));
            assert_holds(&backwards, &mirrored);
            assert_holds(&Array::from_fn(q, "read", [rows, columns], kernel!(|at| backwards[at]))?, &mirrored);
            for target in [q.clone(), elsewhere(q)?] {
                let mut copy = Array::zeros(&target, "copy", [rows, columns])?;
                copy.slice_mut(((0..rows).rev(), (0..columns).rev())).copy_from(&a)?;
                assert_holds(&copy, &mirrored);
            }

            let inside = kernel!(|[k]: [usize; 1]| a.slice((3, (0..columns).step_by(2).rev()))[k]);
            let expected: Vec<_> = (0..columns).step_by(2).rev().map(|column| data[3 * columns + column]).collect();
            assert_holds(&Array::from_fn(q, "inside", [expected.len()], inside)?, &expected);

            let mut odd = a.slice_mut((.., (1..columns).step_by(2).rev()));
            let count = odd.extent(1);
            q.parallel_for("accumulate", 0..10 * count, kernel!(|k| odd[[0, k % count]] += (k % count) as u32))?;
            (0..count).for_each(|k| data[2 * (count - 1 - k) + 1] += 10 * k as u32);
            assert_holds(&a, &data);
            assert!(panics(|| a.slice((0, (0..columns + 1).rev()))));
        }
        Ok(())
    });
}

#[test]
fn algorithms_and_overlapping_copies_take_reversed_views() {
    each_device(|q| {
        let mut x = upload(q, "x", &[3u32, 9, 1, 7, 5])?;
        q.sort(&mut x.slice_mut((0..5).rev()))?;
        assert_holds(&x, &[9, 7, 5, 3, 1]);
        x.copy_within((0..4).rev(), 1..5)?;
        assert_holds(&x, &[9, 3, 5, 7, 9]);
        x.slice_mut((1..3).rev()).fill(0)?;
        assert_holds(&x, &[9, 0, 0, 7, 9]);
        assert_holds(&x.slice((2..2).rev()), &[]);
        Ok(())
    });
}

#[test]
fn reshaping_keeps_the_row_major_order_or_panics_on_every_device_alike() {
    each_device(|q| {
        let data = table(24, |k| k as u32);
        let mut a = Array::from_slice(q, "a", row_major([2, 3, 4]), &data)?;
        assert_holds(&a.reshaped([4, 1, 6]), &data);
        assert_holds(&a.slice((.., .., 1)).reshaped([6]), &table(6, |k| 4 * k as u32 + 1));
        increment(q, &mut a.reshape([24]))?;
        assert_holds(&a, &table(24, |k| k as u32 + 1));
        assert!(panics(|| a.reshaped([25])) && panics(|| a.slice((.., .., 0..3)).reshaped([18]).len()));

        let open = Array::from_slice(q, "open", [6, 4], &data)?;
        assert_holds(&open.reshaped([2, 3, 2, 2]), &data);
        assert!(panics(|| open.reshaped([24])));
        Ok(())
    });
}

#[test]
fn permuted_and_broadcast_views_reach_the_same_elements() {
    each_device(|q| {
        let mut a = Array::from_slice(q, "a", [2, 3], &[0u32, 1, 2, 10, 11, 12])?;
        assert_holds(&a.permuted([1, 0]), &[0, 10, 1, 11, 2, 12]);
        let x = upload(q, "x", &[100u32, 200])?;
        let rows = x.broadcast([3, 2]);
        let mut transposed = a.permute([1, 0]);
        q.parallel_for("add", rows.indices(), kernel!(|at| transposed[at] += rows[at]))?;
        assert_holds(&a, &[100, 101, 102, 210, 211, 212]);
        a.copy_from(&x.reshaped([2, 1]).broadcast([2, 3]))?;
        assert_holds(&a, &[100, 100, 100, 200, 200, 200]);
        assert!(panics(|| a.permuted([1, 1])) && panics(|| x.broadcast([2, 3])));
        Ok(())
    });
}

#[test]
fn a_field_is_read_and_written_without_its_neighbours() {
    #[derive(Clone, Copy, Debug, PartialEq, Element)]
    struct Body {
        flag: bool,
        position: [f32; 3],
        id: u32,
    }
    each_device(|q| {
        let mut bodies = table(70, |k| Body { flag: k % 3 == 0, position: [k as f32; 3], id: 70 - k as u32 });
        let mut array = upload(q, "bodies", &bodies)?;
        q.sort(&mut array.field_mut(|body| &mut body.id))?;
        array.components_mut(|body| &mut body.position).slice_mut((.., 1)).fill(0.5)?;
        for (body, id) in bodies.iter_mut().zip(1..) {
            body.id = id;
            body.position[1] = 0.5;
        }
        assert_holds(&array, &bodies);
        assert_holds(&array.field(|body| &body.flag), &table(70, |k| k % 3 == 0));
        assert!(panics(|| array.field(|_| &7u32)));
        Ok(())
    });
}

#[test]
fn a_kernel_picks_a_patch_by_number_and_stays_within_it() {
    each_device(|q| {
        let shapes = [[2, 3], [0, 4], [5, 1], [3, 3]];
        let mut patches = Patches::<usize, 2>::zeros(q, "patches", &shapes)?;
        let mut mark = |extra: usize| {
            let kernel = kernel!(|number: usize| {
                let mut patch = patches.get_mut(number);
                for i in 0..patch.extent(0) {
                    (0..patch.extent(1) + extra).for_each(|j| patch[[i, j]] = 100 * number + 10 * i + j);
                }
            });
            q.parallel_for("mark", 0..shapes.len(), kernel).and_then(|()| q.fence())
        };
        assert!(error_of(mark(1)).to_string().contains("out of bounds"));
        mark(0)?;
        for (number, [rows, columns]) in shapes.into_iter().enumerate() {
            assert_holds(
                &patches.patch(number)?,
                &table(rows * columns, |k| 100 * number + 10 * (k / columns) + k % columns),
            );
        }
        assert_invalid(&error_of(patches.patch(4)), &["no patch 4", "below 4"]);
        let copies = Patches::from_views(&elsewhere(q)?, "copies", &[&patches.patch(2)?, &patches.patch(0)?])?;
        assert_holds(copies.values(), &[200, 210, 220, 230, 240, 0, 1, 2, 10, 11, 12]);
        Ok(())
    });
}
