//! Slices, references as receivers, and local arrays that appear on both sides of an assignment.

use crate::support::*;
use granum::prelude::*;

twice! {
    #[granum::device]
    pub fn polynomial(coefficients: &[f64], x: f64) -> f64 {
        match coefficients {
            [] => -1.0,
            [a] | [a, 0.0] => *a,
            [a, b] => a + b * x,
            [a, .., z] => a + z * x * x,
        }
    }

    #[derive(granum::DeviceType)]
    pub struct Counter(pub i32);

    #[granum::device]
    pub trait Bump {
        fn bump(self) -> i32;
    }

    #[granum::device]
    impl Bump for &mut Counter {
        fn bump(self) -> i32 {
            self.0 += 1;
            self.0
        }
    }

    #[granum::device]
    #[allow(clippy::needless_range_loop, reason = "the indexing is under test")]
    pub fn eliminate<T: granum::Real>(mut m: [[T; 2]; 2]) -> [[T; 2]; 2] {
        let factor = m[1][0] / m[0][0];
        for column in 0..2 {
            m[m.len() - 1][column] -= factor * m[0][column];
        }
        m
    }
}

#[test]
fn slice_patterns_test_the_length() {
    agree_with_items!([0.0f64, 1.0, 2.5], |x| {
        [polynomial(&[], x), polynomial(&[x], x), polynomial(&[1.0, x], x), polynomial(&[1.0, 2.0, 3.0], x)]
    });
}

#[test]
fn a_method_of_a_reference_changes_its_target() {
    agree_with_items!(0..2i32, |x| {
        let mut counter = Counter(x);
        let first = counter.bump();
        [first, counter.bump(), counter.0]
    });
}

#[test]
fn a_local_array_may_index_and_update_itself() {
    agree_with_items!(0..3usize, |x| {
        let mut p = [x, 0, 1];
        p[p[0]] = 2;
        p[p.len() - 1] += p[0];
        p.swap(x, 1);
        (p, eliminate([[2.0, x as f32], [1.0, 4.0]]), x.checked_add_signed(-1).unwrap_or(9))
    });
}

fn add_team_size<T: Real>(q: &Queue, y: &mut View<T, 1>) -> granum::Result<()> {
    let kernel = kernel!(|team: Team| {
        if team.rank() == 1 {
            y[0] = T::of(5.0);
        }
        y[team.rank()] += team.reduce(Sum, T::ONE);
    });
    q.parallel_for("update", Teams::new(1).size(2), kernel)
}

#[test]
fn a_generic_update_loads_its_element_after_the_right_side() {
    each_device(|q| {
        let mut y = Array::<f64, 1>::zeros(q, "y", [2])?;
        add_team_size(q, &mut y)?;
        assert_holds(&y, &[7.0, 2.0]);
        Ok(())
    });
}

#[test]
fn a_variable_may_borrow_from_an_array_within_an_element() {
    each_device(|q| {
        let (x, mut y) = (upload(q, "x", &[(0u8, [[1u32, 2], [3, 4]]); 2])?, upload(q, "y", &[[10u32; 2]; 2])?);
        let kernel = kernel!(|i: usize| {
            let from = &x[i].1[i][1];
            let to = &mut y[i][1 - i];
            *to += *from;
        });
        q.parallel_for("borrow", 0..2, kernel)?;
        assert_holds(&y, &[[10, 12], [14, 10]]);
        Ok(())
    });
}

#[test]
fn the_index_of_a_borrowed_item_may_read_its_array() {
    agree!(0..3usize, |x| {
        let (mut list, mut rows) = ([x, 2, 0], [[x, 0], [0, 1], [1, 1]]);
        let item = &mut list[list[0]];
        *item += 10;
        rows[rows[0][0]].swap(0, 1);
        (list, rows)
    });
}

#[test]
fn a_call_gives_back_what_it_borrowed_before_the_statement_ends() {
    agree!(0..3u32, |x| {
        let mut total = x;
        ((0..3).map(|k| k + total).fold(0, |sum, k| sum + k + total), {
            total += 1;
            total
        })
    });
}
