//! Kernels as programs write them: long sums, matches and chains. The check `generated` builds far longer ones.

use crate::support::*;

/// Calls `$then!` with `(hundreds tens ones)` for each number whose hundreds are listed.
macro_rules! with_digits {
    ($then:ident, $($hundreds:tt)*) => {
        with_digits!(@ones $then $(
            ($hundreds 0) ($hundreds 1) ($hundreds 2) ($hundreds 3) ($hundreds 4)
            ($hundreds 5) ($hundreds 6) ($hundreds 7) ($hundreds 8) ($hundreds 9)
        )*)
    };
    (@ones $then:ident $(($($high:tt)*))*) => {
        $then!($(
            ($($high)* 0) ($($high)* 1) ($($high)* 2) ($($high)* 3) ($($high)* 4)
            ($($high)* 5) ($($high)* 6) ($($high)* 7) ($($high)* 8) ($($high)* 9)
        )*)
    };
}

#[test]
fn a_sum_may_have_500_terms() {
    macro_rules! sum {
        ($(($hundreds:tt $tens:tt $ones:tt))*) => {
            agree!([[0.1f64, -7.3, 1e9, 3.0, 0.7, 11.0, -1e-3, 5.5, 2e4, -9.0]], |x| { 0.3 $(+ x[$tens] * x[$ones])* })
        };
    }
    with_digits!(sum, 0 1 2 3 4);
}

#[test]
fn a_match_may_have_300_arms() {
    macro_rules! arms {
        ($(($hundreds:tt $tens:tt $ones:tt))*) => {
            agree!([0u32, 1, 123, 283, 284, 299, 300], |n| {
                match (n / 100, n / 10 % 10, n % 10) {
                    $(($hundreds, $tens, $ones) => [$ones, $tens, $hundreds, n],)*
                    _ => [n; 4],
                }
            })
        };
    }
    with_digits!(arms, 0 1 2);
}

#[test]
fn chains_of_methods_conditions_and_branches_keep_their_order() {
    macro_rules! chains {
        ($(($hundreds:tt $tens:tt $ones:tt))*) => {
            agree!([0u32, 7, 45, 99, 100], |n| {
                let mixed = n$(.rotate_left($ones).wrapping_add($tens))*;
                let first = *Some(&(n + 1))$(.and_then(|kept| (*kept != $ones).then_some(kept)))*.unwrap_or(&77);
                let mut tried = 0;
                let is_listed = false $(|| { tried += 1; (n / 10, n % 10) == ($tens, $ones) })*;
                let mut last = 0;
                for trip in 0..3 {
                    $(if let ($tens, $ones) = (n / 10, (n + trip) % 10) {
                        last += $ones;
                        if trip == 1 { break; }
                    } else)* {
                        last += 1000;
                    }
                }
                (mixed, first, tried, is_listed, last)
            })
        };
    }
    with_digits!(chains, 0);
}
