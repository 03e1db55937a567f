//! Other libraries and their data. Most need their feature.

mod c;
#[cfg(feature = "num-complex-0_4")]
mod complex;
#[cfg(feature = "dlpark-0_10")]
mod dlpack;
mod foreign;
#[cfg(feature = "half-2")]
mod half;
mod imports;
mod interrupts;
#[cfg(feature = "nalgebra-0_35")]
mod nalgebra;
#[cfg(feature = "ndarray-0_17")]
mod ndarray;
#[cfg(feature = "npy")]
mod npy;
#[cfg(feature = "num-traits-0_2")]
mod num_traits;

#[test]
#[cfg(not(all(
    feature = "dlpark-0_10",
    feature = "half-2",
    feature = "nalgebra-0_35",
    feature = "num-traits-0_2",
    feature = "num-complex-0_4",
    feature = "ndarray-0_17",
    feature = "npy"
)))]
#[ignore = "the tests of optional features need --all-features"]
fn optional_features() {
    unreachable!("run the tests with --all-features");
}
