//! Fourier transforms.

use crate::Workload;

pub const WORKLOADS: &[Workload] = &[];
