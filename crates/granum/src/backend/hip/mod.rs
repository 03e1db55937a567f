//! AMD GPUs. The HIP runtime and hiprtc are loaded at run time, so building needs neither.

mod card;
mod event;
mod module;
mod runtime;
mod stream;

pub(crate) use card::{CARDS, note_foreign_memory};
pub(crate) use stream::Stream;
