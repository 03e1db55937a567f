//! A literal has the type that rustc gives it, also where that comes from a cast further out.

#![allow(
    unused_braces,
    unused_labels,
    unused_parens,
    clippy::excessive_precision,
    clippy::unnecessary_cast,
    reason = "they are tested"
)]

use crate::support::*;
use granum::{ErrorKind, prelude::*};

#[test]
fn a_cast_reaches_a_literal_through_blocks_and_signs() {
    // Rounded to `f64` first, this lies halfway between two `f32`s, and goes to the other one.
    agree!(0..3u32, |x| {
        let mut skipped = 0u64;
        for k in 0..3 {
            skipped += {
                if k == x {
                    continue;
                }
                3_000_000_000
            } as u64;
        }
        (
            [
                { 1.00000005960464477539062500001 } as f32,
                -{ -{ (1.00000005960464477539062500001) } } as f32,
                const { 1.00000005960464477539062500001 } as f32,
                { const { 1.00000005960464477539062500001 } } as f32,
                'end: { 1.00000005960464477539062500001 } as f32,
                // A branch does not pass the cast on.
                (if x > 0 { 1.00000005960464477539062500001 } else { 0.0 }) as f32,
            ],
            [skipped, !{ 0 } as u64, { !{ 1 } } as u32 as u64, const { 5_000_000_000 } as u64, { 1 << 31 } as u64],
        )
    });
}

#[test]
fn a_bad_index_behind_a_block_under_a_cast_is_an_error() {
    each_device(|q| {
        let mut y = Array::<u32, 1>::zeros(q, "y", [8])?;
        // As an `i32` the literal would wrap to 0.
        let kernel = kernel!(|i| y[i + { 0x100_0000_0000 } as usize] = 1);
        assert_eq!(wait_for_error(q, q.parallel_for("far", 0..8, kernel)).kind(), ErrorKind::Fault);
        Ok(())
    });
}
