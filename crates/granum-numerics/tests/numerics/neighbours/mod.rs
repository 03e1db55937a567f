//! Searches for neighbours, against brute force and SciPy.

mod cells;
mod clouds;
mod scipy;
mod tree;
mod verlet;
