//! Dense linear algebra.

use crate::Workload;

pub const WORKLOADS: &[Workload] = &[];
