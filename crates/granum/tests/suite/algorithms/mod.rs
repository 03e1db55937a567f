//! Each algorithm against `std`.

mod rows;
mod scans;
mod selection;
mod sorting;

use crate::support::*;
use granum::{Result, prelude::*};

/// Runs `test` on every device with lists of bits: empty, single, all equal, extreme, with few values and with many, at
/// lengths around a tile of a GPU and beyond a chunk of a CPU.
#[track_caller]
fn each_input(mut test: impl FnMut(&Queue, &[u64]) -> Result<()>) {
    each_device(|q| {
        let mut random = Random::new(6);
        let extremes = [0, 1, u64::MAX, 1 << 63, u64::MAX >> 1, 0x7ff << 52, 0xfff << 52, 0x7f8 << 52, 0xff8 << 52];
        let long = if is_check(q) { 6144 + 1 } else { lasting(q, 1_000_003, 140_001) };
        let inputs = [
            vec![],
            vec![random.bits()],
            vec![u64::MAX; 67],
            table(2, |at| 1 << (63 - at)),
            table(255, |_| extremes[random.below(extremes.len())]),
            table(affordable(q, 2 * 6144, 600), |_| random.bits() >> 61 << 61),
            table(long, |_| random.bits()),
        ];
        for input in inputs {
            case(format_args!("{} elements", input.len()), || test(q, &input));
        }
        Ok(())
    });
}

fn converted<T>(bits: &[u64], convert: impl Fn(u64) -> T) -> Vec<T> {
    bits.iter().copied().map(convert).collect()
}

#[test]
fn differing_lengths_are_an_error_that_shows_both() {
    each_device(|q| {
        let (mut three, mut two) = (upload(q, "three", &[3i64, 2, 1])?, upload(q, "two", &[(5u32, 0u32), (4, 0)])?);
        let lengths = "\"three\" has 3 elements, and \"two\" has 2";
        assert_invalid(&error_of(q.sort_by_key(&mut three, &mut two)), &[lengths]);
        let long = upload(q, "long", &[(1, 1); 4])?;
        assert_invalid(&error_of(q.exclusive_scan(Compose, &mut two, &long)), &["\"long\" has 4"]);
        assert_invalid(&error_of(q.inclusive_scan(Compose, &mut two, &long)), &["\"long\" has 4"]);
        assert_invalid(
            &error_of(q.reduce_by_key("runs", Compose, &upload(q, "one", &[1u8])?, &long)),
            &["\"one\" has 1"],
        );
        assert_holds(&three, &[3, 2, 1]);
        Ok(())
    });
}
