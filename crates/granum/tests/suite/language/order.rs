//! Evaluation order, scopes, and access to elements in place.

use crate::support::*;
use granum::prelude::*;

twice! {
    #[derive(granum::DeviceType)]
    pub struct Counter(pub i32);

    #[granum::device]
    impl Counter {
        pub fn tick(&mut self) -> i32 {
            self.0 += 1;
            self.0
        }
    }

    #[derive(granum::DeviceType)]
    pub struct Fields {
        pub first: i32,
        pub second: i32,
    }

    #[granum::device]
    pub fn digits(a: i32, b: i32, c: i32) -> i32 {
        100 * a + 10 * b + c
    }
}

#[test]
fn operands_arguments_and_fields_are_evaluated_left_to_right() {
    agree_with_items!(0..3i32, |x| {
        let mut c = Counter(x);
        let binary = c.0 - c.tick() * c.tick() + c.0;
        let call = digits(c.0, c.tick(), c.0);
        let receiver = c.0.wrapping_add(c.tick());
        let fields = Fields { second: c.tick(), first: c.tick() };
        let tuple = (c.0, c.tick(), [c.tick(), c.0], [c.tick(); 2]);
        let mut a = x as f64;
        let least = a.min({
            a = 5.0;
            7.0
        });
        ([binary, call, receiver, fields.first, fields.second], tuple, [least, a])
    });
}

#[test]
fn assignments_evaluate_the_value_before_the_place() {
    agree_with_items!(0..3i32, |x| {
        let (mut c, mut cells) = (Counter(x), [0; 8]);
        cells[c.tick() as usize] = c.tick();
        cells[c.tick() as usize] += 10;
        let mut grid = [[0; 3]; 3];
        grid[c.tick() as usize % 3][c.tick() as usize % 3] = c.0;
        let mut pair = (x, 9);
        pair = (pair.1, pair.0);
        let mut ring = [x, 10, 20];
        for _ in 0..2 {
            ring = [ring[2], ring[0], ring[1]];
        }
        (cells, grid, pair, ring)
    });
}

#[test]
fn conditions_guards_and_bounds_are_evaluated_as_often_as_in_rust() {
    agree_with_items!(0..6i32, |x| {
        let mut c = Counter(0);
        let arm = match x {
            0 | 1 if c.tick() > 5 => 0,
            1..=3 if c.tick() == 2 => 1,
            _ if c.tick() == 1 => 2,
            _ => 3,
        };
        let after_guards = c.0;
        let scrutinee = match c.tick() {
            2 => 20,
            3 => 30,
            other => other,
        };
        let lazy = x > 2 && c.tick() > 0 || x == 1 && c.tick() < 0;
        let eager = (x > 2) & (c.tick() > 0);
        let mut trips = 0;
        for _ in 0..c.tick() {
            trips += c.tick();
        }
        while c.tick() % 4 != 0 {
            trips += 100;
        }
        ([arm, after_guards, scrutinee, trips, c.0], lazy, eager)
    });
}

#[test]
fn inner_names_shadow_outer_ones_and_captures() {
    let (offset, double) = (100i32, 7i32);
    agree!(0..3i32, |x| {
        let before = offset;
        let offset = offset + x;
        let x = {
            let x = x + 1;
            let offset = x * 2;
            offset + x
        };
        let mut sum = 0;
        for x in x..x + 2 {
            let sum_before = sum;
            sum = sum_before + x;
        }
        // These are keywords or built-in names in the languages that kernels are printed in.
        let (int, float, r#return, __shared__, größe) = (double, 2, 3, 4, 5);
        [before, offset, x, sum, int * float + r#return * __shared__ - größe]
    });
}

#[test]
fn an_expression_from_a_macro_keeps_its_grouping() {
    macro_rules! doubled {
        ($q:expr, $value:expr) => {
            $q.parallel_reduce("doubled", 0..1, Sum, kernel!(|_| 2 * $value))
        };
    }
    each_device(|q| {
        let x = upload(q, "x", &[0i32, 1, 2])?;
        assert_eq!(doubled!(q, x[1] + x[2])?, 6);
        Ok(())
    });
}

#[test]
fn loads_see_the_stores_before_them_and_not_those_after() {
    each_device(|q| {
        let mut a = Array::from_slice(q, "a", [2, 3], &[1i32, 2, 3, 1, 2, 3])?;
        let column = upload(q, "column", &[0usize, 1])?;
        let mut seen = Array::<[i32; 4], 1>::zeros(q, "seen", [2])?;
        q.parallel_for(
            "alias",
            0..2,
            kernel!(|i| {
                let before = a[[i, 0]];
                a[[i, column[i]]] = 10;
                let after = a[[i, 0]];
                let sum = a[[i, 2]] + {
                    a[[i, 2]] = 50;
                    a[[i, 2]]
                };
                a.atomic_add([i, 2], 1);
                seen[i] = [before, after, sum, a[[i, 2]]];
                (a[[i, 0]], a[[i, 1]]) = (a[[i, 1]], a[[i, 0]]);
            }),
        )?;
        assert_holds(&seen, &[[1, 10, 53, 51], [1, 1, 53, 51]]);
        assert_holds(&a, &[2, 10, 51, 10, 1, 51]);
        Ok(())
    });
}

#[test]
fn every_compound_assignment_updates_an_element() {
    each_device(|q| {
        let mut x = upload(q, "x", &table(50, |i| i as i32 - 20))?;
        q.parallel_for(
            "update",
            0..50,
            kernel!(|i| {
                x[i] += 3;
                x[i] *= x[i] - 40;
                x[i] -= 7;
                x[i] /= 2;
                x[i] <<= 3;
                x[i] %= 1001;
                x[i] ^= 0x35;
                x[i] |= 0x100;
                x[i] &= !2;
                x[i] >>= 1u8;
            }),
        )?;
        let expected = |x: i32| (((((((x + 3) * (x - 37) - 7) / 2) << 3) % 1001) ^ 0x35) | 0x100) & !2;
        assert_holds(&x, &table(50, |i| expected(i as i32 - 20) >> 1));
        Ok(())
    });
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Particle {
    position: [f32; 2],
    moves: u8,
}

#[granum::device]
impl Particle {
    fn advance(&mut self, by: f32) -> u8 {
        self.position[1] += by;
        self.moves += 1;
        self.moves
    }

    fn height(&self) -> f32 {
        self.position[1]
    }
}

#[granum::device]
fn negate(value: &mut f32) {
    *value = -*value;
}

#[test]
fn methods_and_references_change_elements_in_place() {
    each_device(|q| {
        let mut p = upload(q, "p", &table(9, |i| Particle { position: [1.0, i as f32], moves: 0 }))?;
        let mut seen = Array::<(u8, f32), 1>::zeros(q, "seen", [9])?;
        let mut other = Array::full(q, "other", [9], 0.25f32)?;
        q.parallel_for(
            "in place",
            0..9,
            kernel!(|i| {
                p[i].advance(0.5);
                let moves = p[i].advance(1.0);
                seen[i] = (moves, p[i].height());
                negate(&mut p[i].position[0]);
                {
                    let particle = &mut p[i];
                    if i % 2 == 1 {
                        particle.moves = 10;
                    }
                    particle.advance(2.0);
                }
                std::mem::swap(&mut p[i].position[0], &mut other[i]);
                let last = &mut other[i];
                if i == 4 {
                    *last = 4.0;
                    return;
                }
                *last *= 2.0;
            }),
        )?;
        assert_holds(&seen, &table(9, |i| (2, i as f32 + 1.5)));
        assert_holds(&p, &table(9, |i| Particle { position: [0.25, i as f32 + 3.5], moves: [3, 11][i % 2] }));
        assert_holds(&other, &table(9, |i| if i == 4 { 4.0 } else { -2.0 }));
        Ok(())
    });
}
