//! Each test runs on every device, or on those of `GRANUM_TEST_DEVICES`.

mod dense;
mod derivatives;
mod fft;
mod neighbours;
mod scalars;
mod solve;
mod sparse;
mod support;
