//! AMD GPUs. The HIP runtime and hiprtc are loaded at run time, so building needs neither.

mod card;
mod event;
mod runtime;
mod stream;

pub(crate) use card::CARDS;
pub(crate) use stream::Stream;
