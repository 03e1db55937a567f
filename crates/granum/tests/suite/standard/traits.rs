//! The traits of `std`, derived and marked, by name and through bounds.

use super::lists;
use crate::support::*;
use granum::prelude::*;
use std::ops::{Add, Index, IndexMut, Mul};

const SOURCE: Source = Source { file: file!(), text: include_str!("traits.rs") };

twice! {
    #[derive(granum::DeviceType)]
    #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
    pub enum Rank {
        High = 5,
        #[default]
        Low = -1,
        Middle = 2,
    }

    #[derive(granum::DeviceType)]
    #[derive(Clone, Default, PartialEq, PartialOrd)]
    pub enum Boundary {
        #[default]
        Wall,
        Inflow(f64),
        Mixed { rank: Rank, list: [i32; 2] },
    }

    #[derive(granum::DeviceType)]
    #[derive(Clone, Copy, Eq)]
    pub struct Magnitude(pub i32);

    #[granum::device]
    impl PartialEq for Magnitude {
        fn eq(&self, other: &Self) -> bool {
            self.0.abs() == other.0.abs()
        }
    }

    #[granum::device]
    impl PartialOrd for Magnitude {
        fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
            Some(self.cmp(other))
        }
    }

    #[granum::device]
    impl Ord for Magnitude {
        fn cmp(&self, other: &Self) -> std::cmp::Ordering {
            self.0.abs().cmp(&other.0.abs())
        }
    }

    #[granum::device]
    impl Default for Magnitude {
        fn default() -> Self {
            Magnitude(1)
        }
    }

    #[derive(granum::DeviceType)]
    #[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Record {
        pub size: Magnitude,
        pub rank: Rank,
        pub rest: (Option<u8>, [i32; 2]),
    }

    #[derive(granum::DeviceType)]
    #[derive(Clone, Copy, Default)]
    pub struct Dual<T>(pub T, pub T);

    #[granum::device]
    impl<T: std::ops::Add<Output = T>> std::ops::Add for Dual<T> {
        type Output = Self;

        fn add(self, other: Self) -> Self::Output {
            Dual(self.0 + other.0, self.1 + other.1)
        }
    }

    #[granum::device]
    impl<T: Copy + std::ops::Add<Output = T> + std::ops::Mul<Output = T>> std::ops::Mul for Dual<T> {
        type Output = Self;

        fn mul(self, other: Self) -> Self {
            Dual(self.0 * other.0, self.0 * other.1 + self.1 * other.0)
        }
    }

    #[granum::device]
    impl<T: Default> From<T> for Dual<T> {
        fn from(value: T) -> Self {
            Dual(value, T::default())
        }
    }

    #[derive(granum::DeviceType)]
    #[derive(Clone, Copy)]
    pub struct Vector<const N: usize>(pub [i32; N]);

    #[granum::device]
    impl<const N: usize> std::ops::Add for Vector<N> {
        type Output = Self;

        fn add(self, other: Self) -> Self {
            Vector(std::array::from_fn(|k| self[k] + other[k]))
        }
    }

    #[granum::device]
    impl<const N: usize> std::ops::Index<usize> for Vector<N> {
        type Output = i32;

        fn index(&self, k: usize) -> &i32 {
            &self.0[k % N]
        }
    }

    #[granum::device]
    impl<const N: usize> std::ops::IndexMut<usize> for Vector<N> {
        fn index_mut(&mut self, k: usize) -> &mut Self::Output {
            &mut self.0[k % N]
        }
    }

    #[granum::device]
    impl std::iter::Sum for Vector<2> {
        fn sum<I: Iterator<Item = Self>>(vectors: I) -> Self {
            vectors.fold(Vector([0; 2]), std::ops::Add::add)
        }
    }

    #[granum::device]
    pub fn horner<T>(x: T, coefficients: &[T]) -> T
    where
        T: Copy + Default + std::ops::Add<Output = T> + std::ops::Mul<Output = T>,
    {
        coefficients.iter().fold(T::default(), |total, &coefficient| total * x + coefficient)
    }

    #[granum::device]
    pub fn doubled<T: Copy + std::ops::Add<Output = T>>(value: T) -> T {
        value + value
    }

    #[granum::device]
    pub fn greater<T: PartialOrd>(a: T, b: T) -> T {
        if a < b { b } else { a }
    }
}

#[test]
fn derived_and_marked_comparisons() {
    agree_with_items!(lists(), |(a, m, n)| {
        let rank = |k: usize| [Rank::High, Rank::Low, Rank::Middle][k % 3];
        let boundary = |k: usize, x: i32| match k % 4 {
            0 => Boundary::default(),
            1 => Boundary::Inflow(x as f64 / x as f64),
            _ => Boundary::Mixed { rank: rank(k), list: [x / 3, 1] },
        };
        let (p, q) = (boundary(m, a[0]), boundary(n, a[1]));
        let r = Record { size: Magnitude(a[2] / 3), rank: rank(m), ..Default::default() };
        let s = Record { rank: rank(n), rest: ((a[3] > 0).then_some(1), [0, a[4]]), ..Record::default() };
        let mut sizes = a.map(Magnitude);
        sizes.sort();
        (
            [p == q, p != q.clone(), p < q, p >= q, r == s, r <= s, rank(m) > rank(n), &&r != &&s],
            [
                p.partial_cmp(&q).map(|order| order as i32),
                Some(r.cmp(&s) as i32),
                Some(Ord::cmp(&sizes, &a.map(Magnitude)) as i32),
            ],
            [r.clone().max(s.clone()).rank as i32, greater(r, s).size.0, rank(m).clamp(Rank::Low, Rank::Middle) as i32],
            (sizes.map(|size| size.0), sizes.contains(&Magnitude(-5)), greater((a[0], a[1]), (a[0], a[2]))),
        )
    });
}

#[test]
fn operators_and_conversions_through_bounds() {
    agree_with_items!(lists(), |(a, m, n)| {
        let x = m as f64 / 4.0;
        let slope = horner(Dual(x, 1.0), &a.map(|c| Dual::from(c as f64)));
        let one: Dual<f32> = 1.0.into();
        let mut vector = doubled(Vector([a[0], a[1], a[2]]));
        vector[m] += vector[n];
        vector[n] = vector[m + 1].abs();
        let total: Vector<2> = a.iter().map(|&x| Vector([x, 1])).sum();
        let list: [i32; 2] = (a[0], a[1]).into();
        (
            horner(a[0], &a),
            horner(x, &[1.5, 2.0]),
            (slope.0, slope.1),
            doubled(one).0,
            vector.0,
            total.0,
            list,
            f64::from(a[0]),
        )
    });
}

#[derive(Clone, Copy, Debug, Element, PartialEq)]
struct Moments {
    mass: f64,
    count: u32,
}

#[granum::device]
impl Add for Moments {
    type Output = Moments;

    fn add(self, other: Moments) -> Moments {
        Moments { mass: self.mass + other.mass, count: self.count + other.count }
    }
}

#[granum::device]
impl Mul<f64> for Moments {
    type Output = Moments;

    fn mul(self, factor: f64) -> Moments {
        Moments { mass: self.mass * factor, ..self }
    }
}

/// No macro sees these bounds.
fn axpy<T: Element + Add<Output = T> + Mul<f64, Output = T>>(q: &Queue, x: T, y: T) -> granum::Result<Vec<T>> {
    Array::from_fn(q, "axpy", [2], kernel!(|[i]| x * i as f64 + y))?.to_vec() // site: axpy
}

#[derive(Clone, Copy, Debug, Element)]
struct Unmarked(f64);

impl Add for Unmarked {
    type Output = Unmarked;

    fn add(self, other: Unmarked) -> Unmarked {
        Unmarked(self.0 - other.0)
    }
}

#[granum::device]
impl Mul<f64> for Unmarked {
    type Output = Unmarked;

    fn mul(self, _: f64) -> Unmarked {
        self
    }
}

#[test]
fn a_generic_function_of_the_host_finds_marked_operators_and_no_others() {
    each_device(|q| {
        assert_eq!(axpy(q, 2.0, 0.5)?, [0.5, 2.5]);
        let one = Moments { mass: 2.0, count: 1 };
        assert_eq!(axpy(q, one, one)?, [Moments { mass: 2.0, count: 2 }, Moments { mass: 4.0, count: 2 }]);
        SOURCE.assert_refusal(&error_of(axpy(q, Unmarked(1.0), Unmarked(2.0))), "axpy", "axpy");
        Ok(())
    });
}

#[derive(Clone, Copy, Debug, Element)]
struct Hull(f64, f64);

#[granum::device]
impl Add for Hull {
    type Output = Hull;

    fn add(self, other: Hull) -> Hull {
        Hull(self.0.min(other.0), self.1.max(other.1))
    }
}

#[test]
fn sum_adds_a_struct_unless_zero_would_change_the_result() {
    each_device(|q| {
        let total =
            q.parallel_reduce("moments", 0..1000, Sum, kernel!(|i: u32| Moments { mass: i as f64, count: 2 }))?;
        assert_eq!(total, Moments { mass: 499_500.0, count: 2000 });
        let error =
            error_of(q.parallel_reduce("hull", 1..5, (Sum, Max), kernel!(|i: u32| (Hull(i as f64, i as f64), i))));
        assert!(error.to_string().contains("implement `Reducer` with the right identity"), "{error}");
        Ok(())
    });
}

#[derive(DeviceType)]
struct Grid<T: Element> {
    cells: Array<T, 1>,
    width: usize,
}

#[granum::device]
impl<T: Element> Index<(usize, usize)> for Grid<T> {
    type Output = T;

    fn index(&self, (row, column): (usize, usize)) -> &T {
        &self.cells[row * self.width + column] // site: cell
    }
}

#[granum::device]
impl<T: Element> IndexMut<(usize, usize)> for Grid<T> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut T {
        &mut self.cells[row * self.width + column]
    }
}

#[derive(Clone, Copy, Debug, Element, PartialEq)]
struct Pair([i32; 2]);

#[granum::device]
impl Index<bool> for Pair {
    type Output = i32;

    fn index(&self, is_second: bool) -> &i32 {
        &self.0[is_second as usize]
    }
}

#[granum::device]
impl IndexMut<bool> for Pair {
    fn index_mut(&mut self, is_second: bool) -> &mut i32 {
        &mut self.0[is_second as usize]
    }
}

#[test]
fn index_reaches_the_elements_of_a_view() {
    each_device(|q| {
        let from = Grid { cells: upload(q, "from", &table(6, |k| Pair([k as i32, 10])))?, width: 3 };
        let mut to = Grid { cells: Array::<i32, 1>::zeros(q, "to", [7])?, width: 2 };
        let mut pairs = Array::<Pair, 2>::zeros(q, "pairs", [2, 3])?;
        let transpose = kernel!(|[i, j]: [usize; 2]| {
            to[(j, i)] = from[(i, j)][false] + from.cells[i][true].abs();
            to[(3, 0)] += 1;
            pairs[[i, j]][i == j] = 1;
        });
        q.parallel_for("transpose", [0..2, 0..3], transpose)?;
        assert_holds(&to.cells, &[10, 13, 11, 14, 12, 15, 6]);
        assert_holds(&pairs, &table(6, |k| Pair(if k % 4 == 0 { [0, 1] } else { [1, 0] })));
        let error = error_of(q.parallel_reduce("beyond", 0..3, Sum, kernel!(|i| from[(i, 0)].0[1])));
        SOURCE.assert_fault(&error, "beyond", "cell", "index 6 is out of bounds for \"from\"");
        assert!(panics(|| _ = from[(0, 0)]));
        Ok(())
    });
}
