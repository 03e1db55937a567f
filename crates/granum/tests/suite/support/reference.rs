//! Runs one body as plain Rust and as a kernel, and compares the results.
//!
//! The plain copy passes through no procedural macro, so a mistake in `kernel!` cannot affect both sides.

use std::fmt::Debug;

/// Whether two values have the same bits, NaN payloads aside. `Debug` prints every other float, -0.0 too, distinctly.
pub fn same_bits<T: Debug>(a: &T, b: &T) -> bool {
    format!("{a:?}") == format!("{b:?}")
}

#[track_caller]
pub fn assert_agreement<I: Debug, T: Debug>(inputs: &[I], actual: &[T], expected: &[T], same: fn(&T, &T) -> bool) {
    assert!(!inputs.is_empty() && actual.len() == inputs.len());
    for ((input, actual), expected) in inputs.iter().zip(actual).zip(expected) {
        assert!(same(actual, expected), "for {input:?}\n  kernel: {actual:?}\n    Rust: {expected:?}");
    }
}

/// Evaluates the body on each input and compares with `$same`. The body may not declare `slot` or `operands`.
macro_rules! compare {
    ($same:expr, [$($plain:ident, $marked:ident)?], $inputs:expr, |$input:tt| $body:tt) => {{
        let inputs = Vec::from_iter($inputs);
        let expected: Vec<_> = {
            $(use $plain::*;)?
            inputs.iter().map(|&$input| $body).collect()
        };
        $crate::support::each_device(|q| {
            $(use $marked::*;)?
            let operands = $crate::support::upload(q, "operands", &inputs)?;
            #[allow(unused_braces, reason = "the body is always a block")]
            let results = granum::Array::from_fn(q, "results", [inputs.len()], granum::kernel!(|[slot]| {
                let $input = operands[slot];
                $body
            }))?;
            $crate::support::assert_agreement(&inputs, &results.to_vec()?, &expected, $same);
            Ok(())
        });
    }};
}

/// `agree!(inputs, |x| { .. })` checks that the kernel gives Rust's bits on every device.
macro_rules! agree {
    ($inputs:expr, |$input:tt| $body:tt) => {
        $crate::support::compare!($crate::support::same_bits, [], $inputs, |$input| $body)
    };
}

/// As [`agree`], for a body that uses the items of this module's [`twice`].
macro_rules! agree_with_items {
    ($inputs:expr, |$input:tt| $body:tt) => {
        $crate::support::compare!($crate::support::same_bits, [plain, marked], $inputs, |$input| $body)
    };
}

/// Declares the items in a module `marked` as written, and in a module `plain` without the first attribute of each.
macro_rules! twice {
    ($($hash:tt $attribute:tt $item:item)*) => {
        pub(super) mod marked {
            $($hash $attribute $item)*
        }
        pub(super) mod plain {
            $($item)*
        }
    };
}

pub(crate) use {agree, agree_with_items, compare, twice};
