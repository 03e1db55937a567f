//! Searches for neighbours.
