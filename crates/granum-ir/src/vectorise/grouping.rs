//! The order in which a CPU joins the values of a reduction.
//!
//! Generated code and the native copy both follow these rules, so a sum has the same bits with any number of lanes.
//!
//! - Value `k` of a row is joined to *partial result* `k` modulo their number. Then the upper half of those is joined to
//!   the lower, until one is left.
//! - Where an `f32` is rounded, that is done for each *run* of values, and the runs go to a *cascade*: levels, each of
//!   which is joined to the next when it has taken [`GROUP`] values.

/// The most partial results of any reduction.
pub const MAX_PARTIALS: usize = 32;
/// The values in a run, for each partial result.
pub const REDUCTION_RUN: u64 = 512;
/// The values in a run of a scan, whose every prefix should be right to a few last places.
pub const SCAN_RUN: u64 = 32;
/// How many values a level takes. The last level has no limit.
pub const GROUP: u64 = 16;
pub const LEVELS: usize = 6;
/// A thread that has a long nested range looks for the faults of others after this many of its indices.
pub const POLL_PERIOD: u64 = 1 << 24;

/// The number of partial results, for a value of this many scalars. More hide the latency of a join. A nested range is
/// often short, so it gets only enough to fill a vector.
pub const fn partials(scalars: usize, is_cascaded: bool, is_exact: bool, is_nested: bool) -> usize {
    match scalars {
        // Its join is long enough to hide its own latency.
        _ if is_exact => 8,
        ..=1 if !is_nested => MAX_PARTIALS,
        ..=4 if !is_nested || is_cascaded => 16,
        ..=32 => 8,
        _ => 1,
    }
}
