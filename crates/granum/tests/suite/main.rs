//! Granum's behaviour through its public API. Each test is written once and runs on every device.
//!
//! `GRANUM_TEST_DEVICES=cuda:0,check` chooses the devices, and one that is missing fails. The default is
//! `Device::all()`, `cpu:3` and `check:4`, with only some of the tests for OpenCL on a CPU.
//!
//! Every `kernel!` costs build time, so one kernel usually checks several things.

// For the chain of calls in `limits`.
#![recursion_limit = "300"]

mod accumulations;
mod algorithms;
mod appends;
mod arrays;
mod atomics;
mod cache;
mod conflicts;
mod containers;
mod copies;
mod enum_elements;
mod events;
mod exact_sums;
mod fast_math;
mod faults;
mod functions;
mod generated;
mod gradients;
mod graphs;
mod interop;
mod language;
mod large;
mod limits;
mod load;
mod long_sums;
mod loops;
mod maps;
mod mirrors;
mod numbers;
mod ordering;
mod pool;
mod profile;
mod queues;
mod races;
mod random;
mod ranges;
mod reductions;
mod refusals;
mod reports;
mod scans;
mod scatter;
mod shortcuts;
mod slices;
mod soa;
mod standard;
mod stencils;
mod steps;
mod support;
mod tables;
mod teams;
mod tools;
mod updates;
mod vectors;
mod views;
