//! Patterns, enums and `Option`.

use crate::support::*;

twice! {
    #[derive(granum::DeviceType)]
    #[derive(Clone, Copy, PartialEq)]
    pub enum Level {
        Low = -2,
        Middle,
        High = 40,
    }

    #[derive(granum::DeviceType)]
    #[derive(Clone, Copy)]
    pub enum Shape {
        Point,
        Circle(f64),
        Rectangle { width: f32, height: u8 },
        Graded(Level, [i16; 2]),
    }

    #[derive(granum::DeviceType)]
    #[derive(Clone, Copy)]
    pub struct Span {
        pub start: i32,
        pub end: i32,
    }

    #[granum::device]
    pub fn level(x: i32) -> Level {
        match x.rem_euclid(3) {
            0 => Level::Low,
            1 => Level::Middle,
            _ => Level::High,
        }
    }

    #[granum::device]
    impl Shape {
        pub fn new(x: i32) -> Self {
            match x % 4 {
                0 => Self::Point,
                1 => Self::Circle(x as f64 / 2.0),
                2 => Shape::Rectangle { height: x as u8, width: 1.5 },
                _ => Shape::Graded(level(x), [x as i16, -1]),
            }
        }

        pub fn size(&self) -> f64 {
            match self {
                Self::Point | Self::Graded(Level::Low, _) => -1.0,
                Self::Circle(radius) if *radius > 3.0 => 100.0,
                Self::Circle(radius) => 3.0 * radius * radius,
                Self::Rectangle { width, height } => *width as f64 * *height as f64,
                Self::Graded(_, [a, b]) => (a + b) as f64,
            }
        }

        pub fn grow(&mut self) {
            match self {
                Self::Point => *self = Self::Circle(0.25),
                Self::Circle(radius) => *radius += 1.0,
                Self::Rectangle { height, .. } => *height *= 2,
                Self::Graded(grade, _) => *grade = Level::High,
            }
        }
    }

    #[granum::device]
    pub fn halved(x: i32) -> Option<i32> {
        if x % 2 == 0 { Some(x / 2) } else { None }
    }

    #[granum::device]
    pub fn eighth(x: i32) -> Option<i32> {
        let quarter = halved(halved(x)?)?;
        halved(quarter)
    }
}

#[test]
#[allow(clippy::match_overlapping_arm, reason = "the first arm that matches must win")]
fn literals_ranges_and_alternatives_match_in_order() {
    agree!((-8..14i32).chain([i32::MIN, i32::MAX]), |x| {
        const SPECIAL: i32 = 11;
        let number = match x {
            i32::MIN => -1,
            ..-5 => -2,
            -5 | -3 | 7 => 1,
            SPECIAL => 2,
            small @ -2..=2 if small != 1 => 10 * small,
            digit @ (1 | 4..7) => 100 + digit,
            12.. => 3,
            _ => 4,
        };
        let pair = match (x > 0, x % 3) {
            (true, 0) | (false, -1) => 1,
            (_, 0) => 2,
            (true, rest) => 10 + rest,
            (false, _) => 3,
        };
        let wide = match x as u64 {
            18_446_744_073_709_551_615 => 1,
            0x8000_0000_0000_0000.. => 2,
            _ => 3,
        };
        ([number, pair, wide], matches!(x, 1 | 5..=8 if x != 6))
    });
}

#[test]
fn float_patterns_compare_at_the_width_of_the_value() {
    agree!([0.1f32, 0.5, 0.0, -0.0, 0.3, 0.300_000_04, -1.5, f32::NAN, f32::INFINITY], |x| {
        match x {
            0.1 => 1u8,
            0.0 => 2,
            0.2..=0.3 => 3,
            -1.5 | 0.5 => 4,
            f32::INFINITY => 5,
            _ => 6,
        }
    });
}

#[test]
fn tuples_arrays_and_structs_come_apart() {
    agree_with_items!(0..6i32, |x| {
        let (a, (b, _), [first, .., last]) = (x, (x + 1, 0.5), [x + 2, 0, 0, x + 3]);
        let [head, tail @ ..] = [a, b, first];
        let (.., end) = (1u8, 2.0, last);
        let whole @ Span { start: from, .. } = Span { end: 9, start: x };
        let &Span { start, end: to } = &Span { start: 2 * x, ..whole };
        let either = match [x % 2, x % 3] {
            [0, other] | [other, 0] => other,
            [_, last] => 10 * last,
        };
        let (mut p, mut q, mut span);
        (p, q) = (x, 7);
        (p, q) = (q, p + q);
        span = whole;
        [span.start, _, span.end] = [span.end, 0, span.start];
        Span { start: p, end: q } = Span { start: q, end: p };
        ([head, end, from, start, to, either], tail, [p, q, span.start, span.end])
    });
}

#[test]
fn enums_carry_data_through_branches_loops_and_arrays() {
    agree_with_items!(0..24i32, |x| {
        let mut shapes = [Shape::new(x), Shape::new(x + 1), Shape::Point];
        let before = shapes[0];
        for k in 0..x as usize % 5 {
            shapes[k % 3].grow();
        }
        let height = if let Shape::Rectangle { height, .. } = shapes[0] { height } else { 0 };
        (shapes.map(|shape| shape.size()), before.size(), height, matches!(shapes[1], Shape::Graded(Level::High, _)))
    });
}

#[test]
fn enums_without_data_compare_and_cast() {
    agree_with_items!(0..3i32, |x| {
        use Level::*;
        let rank = match level(x) {
            Low => 1u8,
            Middle => 2,
            High => 3,
        };
        (rank, level(x) as i32, level(x) as u8, [level(x) == Middle, level(x) != level(2 * x)])
    });
}

#[test]
fn options_match_and_propagate() {
    agree_with_items!(-2..18i32, |x| {
        let (mut value, mut halvings) = (x + 3, 0);
        while let Some(next) = halved(value) {
            value = next;
            halvings += 1;
        }
        let nested = match halved(x).map(|h| halved(h).map(|quarter| (quarter, h))) {
            Option::Some(Some((0, _))) => -1,
            Some(Option::Some((quarter, h))) => quarter + h,
            Some(None) => -2,
            Option::None => -3,
        };
        let mut best = None;
        for k in 0..x {
            if let Some(h) = halved(k)
                && h % 3 == 1
            {
                best = Some(k);
            }
        }
        let Some(best) = best else {
            return [halvings, nested, -9, -9];
        };
        [halvings, nested, best, eighth(x).unwrap_or(-1)]
    });
}

#[test]
fn option_methods_run_their_closures_only_when_rust_does() {
    agree_with_items!(-1..9i32, |x| {
        let mut calls = 0;
        let lazy = halved(x).unwrap_or_else(|| {
            calls += 1;
            100 / x
        });
        let values = [
            lazy,
            halved(x).map_or(-1, |h| 10 * h),
            if halved(x).is_some_and(|h| h > 1) { 1 } else { 0 } + if halved(x).is_none_or(|h| h > 1) { 2 } else { 0 },
            halved(x).and_then(|h| halved(h + 1)).unwrap_or(-1),
            halved(2 * x).unwrap(),
            (x > 3).then_some(x).map(|value| 12 / value).unwrap_or(0),
            calls,
        ];
        (
            values,
            [
                halved(x).is_some(),
                eighth(x).is_none(),
                halved(x) == Some(2),
                halved(x) != halved(x + 2),
                (x, 1) == (2, 1),
            ],
        )
    });
}
