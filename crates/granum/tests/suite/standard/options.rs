//! `Option`, `Result` and `?`.

use crate::support::*;

twice! {
    #[derive(granum::DeviceType)]
    #[derive(Clone, Copy, Debug)]
    pub enum Problem {
        Negative(i32),
        Odd,
    }

    #[granum::device]
    impl From<i32> for Problem {
        fn from(value: i32) -> Self {
            Problem::Negative(value)
        }
    }

    #[granum::device]
    pub fn halved(value: i32) -> Result<i32, Problem> {
        let positive = if value < 0 { Err(value) } else { Ok(value) }?;
        if positive % 2 == 0 { Ok(positive / 2) } else { Err(Problem::Odd) }
    }

    #[granum::device]
    pub fn quartered(value: i32) -> Result<i32, Problem> {
        halved(halved(value)?)
    }

    #[granum::device]
    pub fn if_positive<T>(sign: i32, value: T) -> Option<T> {
        if sign > 0 { Some(value) } else { None }
    }
}

fn pairs() -> impl Iterator<Item = (Option<i32>, Option<i32>)> {
    let options = [None, Some(-4), Some(0), Some(3), Some(6), Some(8)];
    options.into_iter().flat_map(move |a| options.map(|b| (a, b)))
}

#[test]
fn options() {
    agree_with_items!(pairs(), |(a, b)| {
        let [mut taken, mut replaced, mut filled, mut tested] = [a; 4];
        *filled.get_or_insert(1) += 1;
        let old = [taken.take(), replaced.replace(7), tested.take_if(|x| *x > 3)];
        (
            [a.and(b), a.or(b), a.xor(b), a.filter(|x| x % 2 == 0), a.and_then(|x| b.map(|y| x - y)), a.or_else(|| b)],
            [a.unwrap_or_default(), a.map_or(1, i32::abs), a.map_or_else(|| 2, |x| -x), a.unwrap_or_else(|| 5)],
            [a.is_some_and(|x| x > 0), a.is_none_or(|x| x > 0), a == b, a < b, a.as_ref().is_none()],
            (
                a.zip(b),
                a.zip(b).unzip(),
                a.map(Some).flatten(),
                a.as_ref().copied(),
                a.max(b),
                a.iter().chain(&b).sum::<i32>(),
            ),
            (old, [taken, replaced, filled, tested]),
            if_positive(a.unwrap_or(0), (b, 0.5)),
        )
    });
}

#[test]
fn results_and_the_question_mark() {
    agree_with_items!(pairs(), |(a, b)| {
        let parts = |result: Result<i32, i32>| (result.ok(), result.err());
        let first = a.ok_or(1);
        let second = b.ok_or_else(|| 2);
        let code = |problem| if let Problem::Negative(value) = problem { value } else { 99 };
        (
            [first.and(second), first.or(second), first.map(|x| x + 1), first.map_err(|x| x + 1)].map(parts),
            [
                first.and_then(|x| second.map(|y| x * y)),
                first.or_else(|_| second),
                quartered(a.unwrap_or(2)).map_err(code),
            ]
            .map(parts),
            [first.unwrap_or(3), first.unwrap_or_default(), first.unwrap_or_else(|x| -x), first.map_or(4, |x| x)],
            [first.is_ok_and(|x| x > 0), first.is_err_and(|x| x == 1), first == second, first <= second],
            (b.map(|_| first).transpose().is_ok(), first.map(|_| b).transpose().is_some(), first.iter().count()),
            (a.map(|x| usize::try_from(x).ok()), b.and_then(|x| (x * 40).try_into().ok()).unwrap_or(0u8)),
        )
    });
}
