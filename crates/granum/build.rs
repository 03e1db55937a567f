//! Notes where the toolchain is. It may hold a libLLVM, which the `cpu` device loads at run time.

use std::{env, process::Command};

fn main() {
    let rustc = env::var_os("RUSTC").expect("Cargo names the compiler");
    let answer = Command::new(rustc).args(["--print", "sysroot"]).output().expect("the compiler runs");
    println!("cargo::rustc-env=GRANUM_SYSROOT={}", String::from_utf8_lossy(&answer.stdout).trim());
    println!("cargo::rerun-if-changed=build.rs");
}
