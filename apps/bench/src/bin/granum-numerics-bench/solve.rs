//! Iterative solvers.

use crate::Workload;

pub const WORKLOADS: &[Workload] = &[];
