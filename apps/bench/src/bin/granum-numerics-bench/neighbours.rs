//! Searches for neighbours.

use crate::Workload;

pub const WORKLOADS: &[Workload] = &[];
