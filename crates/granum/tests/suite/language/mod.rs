//! The kernel language means what Rust means.

mod captures;
mod control;
mod items;
mod order;
mod patterns;
