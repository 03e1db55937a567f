//! Fourier transforms.

mod arguments;
mod gradients;
mod layouts;
mod lengths;
mod numpy;
mod reference;

use crate::support::*;
use granum::{Result, prelude::*};
use granum_numerics::Engine;

/// Runs the test with the device's library, if it has one, and with the kernels. `cpu` compiles those anew for many
/// shapes, so there only the tests of their bits and of long lines run them.
fn each_engine(test: impl Fn(&Queue, Engine) -> Result<()>) {
    each_device(|q| {
        let name = q.device().to_string();
        let is_cpu = name.starts_with("cpu");
        if name.starts_with("cuda") || (is_cpu || name == "serial") && cfg!(feature = "rustfft") {
            test(q, Engine::Fastest)?;
        }
        if is_cpu {
            println!("skipped the kernels on {name}");
            return Ok(());
        }
        test(q, Engine::Kernels)
    });
}
