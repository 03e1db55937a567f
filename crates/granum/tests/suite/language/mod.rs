//! The kernel language means what Rust means.

mod captures;
mod control;
mod hiding;
mod items;
mod literals;
mod names;
mod order;
mod patterns;
mod references;
