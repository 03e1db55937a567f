//! Other libraries and their data. All but `foreign` need their feature.

#[cfg(feature = "num-complex-0_4")]
mod complex;
mod foreign;
#[cfg(feature = "ndarray-0_17")]
mod ndarray;
#[cfg(feature = "npy")]
mod npy;

#[test]
#[cfg(not(all(feature = "num-complex-0_4", feature = "ndarray-0_17", feature = "npy")))]
#[ignore = "the tests of optional features need --all-features"]
fn optional_features() {
    unreachable!("run the tests with --all-features");
}
