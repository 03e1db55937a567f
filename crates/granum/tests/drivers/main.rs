//! How Granum finds, chooses and calls GPU drivers, tested against a library that stands in for them.

#![cfg(all(target_os = "linux", target_pointer_width = "64"))]

mod choice;
mod compilers;
mod errors;
mod fork;
mod graphs;
mod loading;
mod machine;
mod memory;
mod streams;
