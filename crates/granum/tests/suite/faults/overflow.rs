//! Integer overflow faults or wraps on every device, as it does in plain Rust that is built like these tests.

use crate::support::*;
use granum::{ErrorKind, prelude::*};
use std::panic::{AssertUnwindSafe, catch_unwind};

const SOURCE: Source = Source { file: file!(), text: include_str!("overflow.rs") };

fn checks_overflow() -> bool {
    panics(|| std::hint::black_box(u8::MAX) + 1)
}

/// Compares a kernel with the same closure in plain Rust: on all the inputs that Rust survives at once, and on some of
/// the others one by one, which must fault with Rust's message.
fn agrees_with_rust<T: Element + std::fmt::Debug>(
    q: &Queue,
    inputs: &[T],
    mut kernel: Kernel<T, i64, impl Body<T, i64>>,
) -> granum::Result<()> {
    let mut survivors = Vec::new();
    let mut expected = Vec::new();
    let mut faults = Vec::new();
    for &input in inputs {
        match catch_unwind(AssertUnwindSafe(|| kernel.call(input))) {
            Ok(value) => {
                survivors.push(input);
                expected.push(value);
            }
            Err(payload) => faults.push((input, *payload.downcast::<&str>().expect("the message is fixed"))),
        }
    }
    assert_eq!(faults.is_empty(), !checks_overflow(), "some of the inputs overflow");
    let mut run = |inputs: &[T]| {
        let inputs = Array::from_slice(q, "inputs", [inputs.len()], inputs)?;
        Array::from_fn(q, "results", inputs.shape(), kernel!(|[i]| kernel.call(inputs[i])))?.to_vec()
    };
    assert_eq!(run(&survivors)?, expected);
    // Neighbouring inputs overflow in the same operation, so a sample reaches each.
    for (input, message) in faults.iter().step_by(faults.len().div_ceil(FAULTS).max(1)) {
        let error = error_of(run(&[*input]));
        assert!(error.kind() == ErrorKind::Fault && error.to_string().ends_with(message), "{input:?}: {error}");
    }
    Ok(())
}

/// How many of a kernel's overflowing inputs are launched.
const FAULTS: usize = 60;

/// Each operation below `count` with each pair of the values.
fn cases<T: Copy>(count: u8, values: &[T]) -> Vec<(u8, T, T)> {
    let pairs = || values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b)));
    (0..count).flat_map(|operation| pairs().map(move |(a, b)| (operation, a, b))).collect()
}

#[test]
fn operators_overflow_as_in_rust() {
    macro_rules! check {
        ($q:ident: $($ty:ty),*) => {$(
            let root = <$ty>::MAX.isqrt();
            let bits = <$ty>::BITS as $ty;
            let values = [<$ty>::MIN, !0, 0, 1, 2, bits - 1, bits, root, root + 1, <$ty>::MAX - 1, <$ty>::MAX];
            let kernel = kernel!(|(operation, a, b): (u8, $ty, $ty)| {
                let mut result = a;
                match operation {
                    0 => result = a + b,
                    1 => result = a - b,
                    2 => result = a * b,
                    3 => result = a << b,
                    4 => result += b,
                    5 => result -= b,
                    6 => result *= b,
                    7 => result >>= b,
                    _ => return 1 << b,
                }
                result as i64
            });
            agrees_with_rust($q, &cases(9, &values), kernel)?;
        )*};
    }
    each_device(|q| {
        check!(q: u8, i8, i32, u64, i64);
        Ok(())
    });
}

#[test]
fn methods_that_inherit_the_checks_overflow_as_in_rust() {
    each_device(|q| {
        let signed = kernel!(|(operation, a, b): (u8, i8, i8)| match operation {
            0 => -a,
            1 => a.abs(),
            2 => a.pow(b as u32 % 9),
            3 => a.pow(7),
            4 => [a, b, 1].iter().sum(),
            5 => [a, b].into_iter().product(),
            _ => a.wrapping_abs().wrapping_pow(b as u32).wrapping_neg().wrapping_shl(b as u32),
        } as i64);
        agrees_with_rust(q, &cases(7, &[i8::MIN, -12, -2, -1, 0, 2, 7, 11, i8::MAX]), signed)?;
        let unsigned = kernel!(|(operation, a, b): (u8, u8, u8)| match operation {
            0 => a.next_power_of_two(),
            1 => a.next_multiple_of(b.max(1)),
            _ => a.div_ceil(b.max(1)),
        } as i64);
        agrees_with_rust(q, &cases(3, &[0, 1, 2, 5, 128, 129, 254, 255]), unsigned)
    });
}

#[test]
#[expect(clippy::manual_abs_diff, reason = "the arms are the point")]
fn an_arm_that_is_not_taken_does_not_overflow() {
    each_device(|q| {
        let kernel = kernel!(|(operation, a, b): (u8, u8, u8)| {
            let distance = if a < b { b - a } else { a - b };
            let nested = if a == 0 {
                0
            } else if b < 255 {
                (a - 1) ^ (b + 1)
            } else {
                a - 1
            };
            let lazy = (a > 0 && a - 1 > b) || b == 255 || b + 1 == a;
            let taken = if operation == 1 { a + b } else { 0 };
            (distance as i64) << 24 | (nested as i64) << 16 | (lazy as i64) << 8 | taken as i64
        });
        agrees_with_rust(q, &cases(2, &[0, 1, 2, 254, 255]), kernel)
    });
}

#[test]
fn an_overflow_names_its_line_in_every_pattern() {
    if !checks_overflow() {
        return eprintln!("skipped: this build has no overflow checks");
    }
    #[derive(DeviceType)]
    struct CheckedSum;

    #[granum::device]
    impl Reducer<u8> for CheckedSum {
        fn identity(&self) -> u8 {
            0
        }
        fn join(&self, a: u8, b: u8) -> u8 {
            a + b // site: join
        }
    }
    each_device(|q| {
        let mut x = Array::<u8, 1>::zeros(q, "x", [300])?;
        // Up to 255 the prover discharges this check, and that proof must not outlive its range.
        for len in [255, 256] {
            let kernel = kernel!(|i: usize| x[i] = i as u8 + 1); // site: for
            match q.parallel_for("for", 0..len, kernel).and_then(|()| q.fence()) {
                Ok(()) => assert_eq!(len, 255),
                Err(error) => SOURCE.assert_fault(&error, "for", "for", "attempt to add with overflow"),
            }
        }

        let sum = |len| q.parallel_reduce("sum", 0..len, CheckedSum, kernel!(|_: usize| 1));
        assert_eq!(sum(255)?, 255);
        SOURCE.assert_fault(&error_of(sum(256)), "sum", "join", "attempt to add with overflow");

        let mut y = Array::<usize, 1>::zeros(q, "y", [8])?;
        let kernel = kernel!(|team: Team| {
            team.all(0..8).for_each(|i| y[i] = 6 - i); // site: team
            team.barrier();
        });
        let error = wait_for_error(q, q.parallel_for("team", Teams::new(1).size(4), kernel));
        SOURCE.assert_fault(&error, "team", "team", "attempt to subtract with overflow");
        Ok(())
    });
}
