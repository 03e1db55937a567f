//! DLPack, through which array libraries share memory.

mod element;
mod export;
mod import;

pub use element::DlpackElement;
