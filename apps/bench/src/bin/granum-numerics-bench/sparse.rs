//! Sparse matrices. `peers/numerics_sparse.cu` makes the same ones.
//!
//! All values are small integers, so that every order of a sum gives the same result.

use crate::{Bench, Result, Workload};
use granum::{device, prelude::*};
use granum_numerics::sparse::{BlockCsr, Csr};

pub const WORKLOADS: &[Workload] = &[
    ("spmv_stencil", |bench| spmv(bench, "spmv_stencil", stencil(bench)?)),
    ("spmv_elements", |bench| spmv(bench, "spmv_elements", elements(bench)?)),
    ("spmv_power_law", |bench| spmv(bench, "spmv_power_law", power_law(bench)?)),
    ("spmv_blocks", blocks),
    ("sparse_assembly", assembly),
    ("sparse_products", products),
];

#[device]
fn hash(stream: u32, index: u32) -> u32 {
    let mut h = index.wrapping_add(stream.wrapping_mul(0x9E37_79B9));
    h = (h ^ (h >> 16)).wrapping_mul(0x85EB_CA6B);
    h = (h ^ (h >> 13)).wrapping_mul(0xC2B2_AE35);
    h ^ (h >> 16)
}

/// Integers from 1 to 1024.
fn integers(q: &Queue, stream: u32, len: usize) -> granum::Result<Array<f64, 1>> {
    Array::from_fn(q, "integers", [len], kernel!(|[k]| (1 + (hash(stream, k as u32) & 1023)) as f64))
}

/// The triplets of a square matrix.
struct Triplets {
    order: usize,
    rows: Array<u32, 1>,
    columns: Array<u32, 1>,
    values: Array<f64, 1>,
}

impl Triplets {
    fn new(q: &Queue, order: usize, places: &View<[u32; 2], 1>) -> Result<Triplets> {
        Ok(Triplets {
            order,
            rows: Array::from_fn(q, "rows", places.shape(), kernel!(|[k]| places[k][0]))?,
            columns: Array::from_fn(q, "columns", places.shape(), kernel!(|[k]| places[k][1]))?,
            values: integers(q, 1, places.len())?,
        })
    }

    fn assemble(&self, q: &Queue) -> granum::Result<Csr<f64>> {
        Csr::from_triplets(q, "a", [self.order; 2], &self.rows, &self.columns, &self.values)
    }
}

/// Seven points on a cube. A neighbour beyond a face is the point itself.
fn stencil(bench: &Bench) -> Result<Triplets> {
    let n: u32 = if bench.is_tiny { 6 } else { 200 };
    let place = kernel!(|[k]: [usize; 1]| {
        let row = k as u32 / 7;
        let arm = k as u32 % 7;
        let stride = [1, n, n * n, 0][arm as usize / 2];
        let position = row / stride.max(1) % n;
        let column = match arm % 2 {
            0 if position > 0 => row - stride,
            1 if position + 1 < n => row + stride,
            _ => row,
        };
        [row, column]
    });
    let order = n.pow(3) as usize;
    let places = Array::from_fn(&bench.q, "places", [7 * order], place)?;
    Triplets::new(&bench.q, order, &places)
}

#[device]
fn node(n: u32, element: u32, corner: u32) -> u32 {
    let i = 2 * (element / (n * n)) + corner / 9;
    let j = 2 * (element / n % n) + corner / 3 % 3;
    let k = 2 * (element % n) + corner % 3;
    (i * (2 * n + 1) + j) * (2 * n + 1) + k
}

/// Quadratic hexahedra of 27 nodes, which give rows of 27 to 125 entries.
fn elements(bench: &Bench) -> Result<Triplets> {
    let n: u32 = if bench.is_tiny { 2 } else { 48 };
    let place = kernel!(|[k]: [usize; 1]| {
        let k = k as u32;
        [node(n, k / 729, k / 27 % 27), node(n, k / 729, k % 27)]
    });
    let places = Array::from_fn(&bench.q, "places", [729 * n.pow(3) as usize], place)?;
    Triplets::new(&bench.q, (2 * n + 1).pow(3) as usize, &places)
}

/// Graph500's recursive matrix, with 16 edges for each vertex and scrambled numbers. Half of its rows are empty, and
/// the longest has about 100,000 entries.
fn power_law(bench: &Bench) -> Result<Triplets> {
    let scale: u32 = if bench.is_tiny { 8 } else { 22 };
    let place = kernel!(|[k]: [usize; 1]| {
        let mut row = 0u32;
        let mut column = 0u32;
        for level in 0..scale {
            let percent = hash(3 + level, k as u32) % 100;
            row = 2 * row + u32::from(percent >= 76);
            column = 2 * column + u32::from((57..76).contains(&percent) | (percent >= 95));
        }
        [row, column].map(|vertex| {
            let mixed = vertex.wrapping_mul(0x9E37_79B9) & ((1 << scale) - 1);
            mixed ^ (mixed >> (scale / 2))
        })
    });
    let places = Array::from_fn(&bench.q, "places", [16 << scale], place)?;
    Triplets::new(&bench.q, 1 << scale, &places)
}

/// A matrix in the host's memory.
struct HostCsr {
    starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<f64>,
}

impl HostCsr {
    fn of(a: &Csr<f64>) -> Result<HostCsr> {
        Ok(HostCsr {
            starts: a.row_starts().to_vec()?,
            columns: a.column_indices().to_vec()?,
            values: a.values().to_vec()?,
        })
    }

    fn row_product(&self, row: usize, x: &[f64]) -> f64 {
        let range = self.starts[row] as usize..self.starts[row + 1] as usize;
        self.columns[range.clone()].iter().zip(&self.values[range]).map(|(&j, value)| value * x[j as usize]).sum()
    }

    fn multiply(&self, x: &[f64]) -> Vec<f64> {
        (0..self.starts.len() - 1).map(|row| self.row_product(row, x)).collect()
    }
}

fn check(found: &[f64], expected: &[f64]) -> Result<()> {
    if found == expected { Ok(()) } else { Err("the product differs from that of a plain loop".into()) }
}

fn multiplied(q: &Queue, a: &Csr<f64>, x: &View<f64, 1>) -> Result<Array<f64, 1>> {
    let mut y = Array::zeros(q, "y", [a.rows()])?;
    a.multiply(q, &mut y, x)?;
    Ok(y)
}

fn spmv(bench: &Bench, case: &str, triplets: Triplets) -> Result<()> {
    let q = &bench.q;
    let a = triplets.assemble(q)?;
    let x = integers(q, 2, a.columns())?;
    let mut y = Array::full(q, "y", [a.rows()], -1.0)?;
    let us = bench.time(|| a.multiply(q, &mut y, &x))?;
    let host = HostCsr::of(&a)?;
    let host_x = x.to_vec()?;
    let expected = host.multiply(&host_x);
    check(&y.to_vec()?, &expected)?;
    bench.report(case, "granum", us)?;

    #[cfg(feature = "rust-peers")]
    if q.device().limits().lanes.is_none() {
        use rayon::prelude::*;
        let mut y = vec![-1.0; a.rows()];
        let us = bench.time(|| {
            y.par_iter_mut().enumerate().for_each(|(row, y)| *y = host.row_product(row, &host_x));
            Ok(())
        })?;
        check(&y, &expected)?;
        bench.report(case, "rayon", us)?;
    }
    Ok(())
}

/// Three unknowns at each point of the stencil, in blocks and in plain rows.
fn blocks(bench: &Bench) -> Result<()> {
    let q = &bench.q;
    let Triplets { order, rows, columns, values } = stencil(bench)?;
    let blocks = Array::from_fn(
        q,
        "blocks",
        values.shape(),
        kernel!(|[k]| { [[values[k], 1.0, 2.0], [3.0, values[k], 4.0], [5.0, 6.0, values[k]]] }),
    )?;
    let a = BlockCsr::from_triplets(q, "a", [order; 2], &rows, &columns, &blocks)?;
    let plain = a.to_csr(q)?;
    let x = integers(q, 2, 3 * order)?;
    let mut y = Array::full(q, "y", [3 * order], -1.0)?;
    let us = bench.time(|| a.multiply(q, &mut y, &x))?;
    let found = y.to_vec()?;
    let plain_us = bench.time(|| plain.multiply(q, &mut y, &x))?;
    check(&found, &y.to_vec()?)?;
    bench.report("spmv_blocks", "granum", us)?;
    bench.report("spmv_blocks", "granum-csr", plain_us)?;
    Ok(())
}

fn assembly(bench: &Bench) -> Result<()> {
    let q = &bench.q;
    let triplets = elements(bench)?;
    let Triplets { order, rows, columns, values } = &triplets;
    let first_us = bench.time(|| triplets.assemble(q).map(drop))?;
    let (mut a, assembly) = Csr::assemble(q, "a", [*order; 2], rows, columns, values)?;
    let x = integers(q, 2, *order)?;
    let mut expected = Array::<f64, 1>::zeros(q, "expected", [*order])?;
    let scatter = kernel!(|k: usize| expected[rows[k] as usize] += values[k] * x[columns[k] as usize]);
    q.parallel_for("triplets times vector", 0..values.len(), scatter)?;
    let expected = expected.to_vec()?;

    let add_us = bench.time(|| {
        a.values_mut().fill(0.0)?;
        q.parallel_for("add", 0..values.len(), kernel!(|k| a.add(rows[k] as usize, columns[k] as usize, values[k])))
    })?;
    check(&multiplied(q, &a, &x)?.to_vec()?, &expected)?;
    a.values_mut().fill(0.0)?;
    let refill_us = bench.time(|| a.refill(q, &assembly, values))?;
    check(&multiplied(q, &a, &x)?.to_vec()?, &expected)?;
    bench.report("sparse_from_triplets", "granum", first_us)?;
    bench.report("sparse_add", "granum", add_us)?;
    bench.report("sparse_refill", "granum", refill_us)?;
    Ok(())
}

/// The transpose and the square of the stencil, and its product with eight vectors.
fn products(bench: &Bench) -> Result<()> {
    let q = &bench.q;
    let a = stencil(bench)?.assemble(q)?;
    let x = integers(q, 2, a.columns())?;
    let ax = multiplied(q, &a, &x)?;

    let us = bench.time(|| a.transposed(q).map(drop))?;
    let ones = Array::full(q, "ones", [a.rows()], 1.0)?;
    let column_sums = multiplied(q, &a.transposed(q)?, &ones)?;
    let dot = |u: &View<f64, 1>, v: &View<f64, 1>| q.parallel_reduce("dot", 0..u.len(), Sum, kernel!(|k| u[k] * v[k]));
    check(&[dot(&column_sums, &x)?], &[dot(&ones, &ax)?])?;
    bench.report("sparse_transpose", "granum", us)?;

    let us = bench.time(|| a.product(q, &a).map(drop))?;
    check(&multiplied(q, &a.product(q, &a)?, &x)?.to_vec()?, &multiplied(q, &a, &ax)?.to_vec()?)?;
    bench.report("sparse_square", "granum", us)?;

    let xs = Array::from_fn(q, "xs", [a.columns(), 8], kernel!(|[i, j]| x[i] * (j + 1) as f64))?;
    let mut ys = Array::full(q, "ys", [a.rows(), 8], -1.0)?;
    let us = bench.time(|| a.multiply_many(q, &mut ys, &xs))?;
    let is_wrong = kernel!(|[i, j]: [usize; 2]| ys[[i, j]] != ax[i] * (j + 1) as f64);
    check(&[q.count("check", ys.indices(), is_wrong)? as f64], &[0.0])?;
    bench.report("sparse_eight_vectors", "granum", us)?;
    Ok(())
}
