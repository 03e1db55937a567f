//! The kernel language means what Rust means.

mod captures;
mod control;
mod items;
mod names;
mod order;
mod patterns;
mod references;
