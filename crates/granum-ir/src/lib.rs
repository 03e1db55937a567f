//! The kernel compiler of Granum. It is an implementation detail with no stable interface: depend on `granum`.
//!
//! ```text
//! source --lower--> ir::Kernel --prove--> Proof
//!                        \------legalise--> ir::Program --+--print--> CUDA C++, HIP C++, OpenCL C
//!                                                         \--interpret
//! ```

#![forbid(unsafe_code)]

pub mod derivative;
pub mod elementary;
pub mod interpret;
pub mod ir;
pub mod legalise;
pub mod lower;
pub mod pass;
pub mod print;
pub mod prove;
pub mod source;
pub mod vectorise;
