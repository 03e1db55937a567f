//! NVIDIA GPUs. The driver and NVRTC are loaded at run time, so building needs neither.

mod api;
mod card;
mod context;
mod event;
mod graph;
mod nvrtc;
mod stream;

pub(crate) use card::CARDS;
pub(crate) use stream::Stream;
