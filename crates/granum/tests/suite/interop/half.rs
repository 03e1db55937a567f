//! `f16` and `bf16` against the crate `half`.

use crate::support::*;
use granum::prelude::*;

const IS_ARM: bool = cfg!(target_arch = "aarch64");

macro_rules! tests {
    ($($module:ident $ty:ident |$wide:ident| $narrowed:expr;)*) => {$(
        mod $module {
            use super::*;
            use ::half::$ty;

            /// The sign and the payload of a NaN depend on the device.
            fn bits(value: $ty) -> u16 {
                if value.is_nan() { u16::MAX } else { value.to_bits() }
            }

            #[test]
            fn every_value_and_the_ties_between_them_are_converted_with_its_bits() {
                each_device(|q| {
                    let patterns: Vec<_> = (0..=u16::MAX).step_by(affordable(q, 1, 127)).map($ty::from_bits).collect();
                    let around = |&value: &$ty| {
                        let tie = (value.to_f64() + $ty::from_bits(value.to_bits().wrapping_add(1)).to_f64()) / 2.0;
                        [value.to_f64(), tie, tie * (1.0 + 1e-6), tie * (1.0 - 1e-6), tie.next_up(), tie * 1e5, tie * 1e-5]
                    };
                    let cases: Vec<_> = patterns.iter().flat_map(|value| around(value).map(|wide| (*value, wide))).collect();
                    let given = upload(q, "cases", &cases)?;
                    let convert = kernel!(|[i]: [usize; 1]| {
                        let (value, wide) = given[i];
                        (f32::from(value).to_bits(), [$ty::from_f32(wide as f32), $ty::from_f64(wide)])
                    });
                    for ((widened, narrowed), &(value, $wide)) in Array::from_fn(q, "converted", [cases.len()], convert)?.to_vec()?.into_iter().zip(&cases) {
                        assert_eq!(widened, value.to_f32().to_bits());
                        assert_eq!(narrowed.map(bits), [$ty::from_f32($wide as f32), $narrowed].map(bits), "{:e}", $wide);
                    }
                    Ok(())
                });
            }

            #[test]
            fn arithmetic_has_its_bits() {
                macro_rules! compare {
                    (|$a:ident, $b:ident| $body:block) => {
                        each_device(|q| {
                            let mut random = Random::new(9);
                            let odd = [$ty::ZERO, $ty::NEG_ZERO, $ty::NAN, $ty::INFINITY, $ty::MIN, $ty::from_bits(1), $ty::ONE];
                            let mut draw = || odd.get(random.below(40)).copied().unwrap_or($ty::from_bits(random.bits() as u16));
                            let pairs = table(affordable(q, 20_000, 400), |_| (draw(), draw()));
                            let given = upload(q, "pairs", &pairs)?;
                            let kernel = kernel!(|[i]: [usize; 1]| {
                                let ($a, $b) = given[i];
                                $body
                            });
                            for ((numbers, truths), &($a, $b)) in Array::from_fn(q, "results", [pairs.len()], kernel)?.to_vec()?.into_iter().zip(&pairs) {
                                let expected = $body;
                                assert_eq!((numbers.map(bits), truths), (expected.0.map(bits), expected.1), "{} and {}", $a, $b);
                            }
                            Ok(())
                        });
                    };
                }
                compare!(|a, b| {
                    let mut c = a;
                    c *= b;
                    c -= $ty::from(3u8);
                    // On Arm, `half` may round a sum after each item, where generated code does so once.
                    let sum = [a, b, if IS_ARM { $ty::ZERO } else { $ty::ONE }].iter().sum::<$ty>();
                    let clamped = a.clamp($ty::NEG_ONE, $ty::PI);
                    let numbers = [a + b, a - b, a * b, a / b, a % b, -a, c, sum, a.max(b), a.min(b), a.signum(), a.copysign(b), clamped];
                    (numbers, [a < b, a >= b, a == b, a != a, a.is_nan(), a.is_finite(), a.is_infinite(), a.is_normal(), a.is_sign_negative()])
                });
            }

            #[test]
            fn zeros_are_one_key_and_nans_are_another_that_sorts_last() {
                each_device(|q| {
                    let mut keys = upload(q, "keys", &[$ty::NAN, $ty::ZERO, -$ty::NAN, $ty::NEG_ZERO, $ty::INFINITY])?;
                    let mut map = granum::HashMap::new(q, "map", 8)?;
                    q.parallel_for("insert", 0..5, kernel!(|i| _ = map.insert(keys[i], ())))?;
                    let mut found: Vec<_> = map.iter()?.map(|(key, ())| bits(key)).collect();
                    found.sort();
                    assert_eq!(found, [$ty::ZERO, $ty::INFINITY, $ty::NAN].map(bits));
                    q.sort_by("sort", &mut keys.slice_mut(..4), kernel!(|a: $ty, b: $ty| a < b))?;
                    assert_eq!(keys.to_vec()?.iter().map(|key| key.is_nan()).collect::<Vec<_>>(), [false, false, true, true, false]);
                    Ok(())
                });
            }

            #[test]
            fn no_update_is_lost_and_none_adds_bits() {
                each_device(|q| {
                    let mut pairs = Array::<([$ty; 2], u32), 1>::zeros(q, "pairs", [50])?;
                    let mut sums = Array::<$ty, 1>::zeros(q, "sums", [50])?;
                    let mut ends = upload(q, "ends", &[$ty::NAN, $ty::NAN, $ty::ZERO])?;
                    let update = kernel!(|i: usize| {
                        pairs.atomic_add(i % 50, ([$ty::ONE, $ty::from_f32(0.5)], 1));
                        pairs.atomic_sub(i % 50, ([$ty::ZERO, $ty::ONE], 0));
                        sums[i % 50] += $ty::ONE;
                        let own = $ty::from_f32((i % 200) as f32 - 77.0);
                        ends.atomic_min(0, own);
                        ends.atomic_max(1, own);
                        ends.atomic_compare_exchange(2, $ty::ZERO, $ty::ONE).is_ok()
                    });
                    assert_eq!(q.count("update", 0..50 * 100, update)?, 1);
                    assert_filled(&pairs, ([100.0, -50.0].map($ty::from_f32), 100));
                    assert_filled(&sums, $ty::from_f32(100.0));
                    assert_holds(&ends, &[-77.0, 122.0, 1.0].map($ty::from_f32));
                    Ok(())
                });
            }
        }
    )*};
}

tests! {
    binary16 f16 |wide| f16::from_f32(wide as f32);
    brain bf16 |wide| bf16::from_f64(wide);
}

#[cfg(feature = "npy")]
#[test]
fn a_file_has_the_type_and_the_bytes_of_numpy() {
    use ::half::f16;
    each_device(|q| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("x.npy");
        let values = [1.0, -2.5].map(f16::from_f32);
        upload(q, "x", &values)?.write_npy(&path)?;
        let bytes = std::fs::read(&path).unwrap();
        assert!(bytes.ends_with(&[0x00, 0x3c, 0x00, 0xc1]) && String::from_utf8_lossy(&bytes).contains("'<f2'"));
        assert_holds(&Array::<f16, 1>::read_npy(q, "x", &path)?, &values);
        assert_invalid(&error_of(Array::<u16, 1>::read_npy(q, "x", &path)), &["<f2"]);
        Ok(())
    });
}
