//! The NAS benchmark CG: inverse iteration for an eigenvalue of a random sparse matrix, which must be the published one.
//!
//! Usage: `nas_cg [S|A]`. Where the benchmark takes 25 steps of conjugate gradients, this solves until rounding stops it.

use granum::prelude::*;
use granum_numerics::solve::{Method, Solver};
use granum_numerics::sparse::Csr;

/// The least eigenvalue of the matrix before its shift.
const CONDITION: f64 = 0.1;
const ITERATIONS: usize = 15;

struct Class {
    rows: usize,
    /// The random entries in each of the vectors whose outer products make up the matrix.
    entries: usize,
    shift: f64,
    published: f64,
}

const S: Class = Class { rows: 1400, entries: 7, shift: 10.0, published: 8.597_177_507_864_8 };
const A: Class = Class { rows: 14_000, entries: 11, shift: 20.0, published: 17.130_235_054_029 };

/// The benchmark's generator multiplies by 5^13 modulo 2^46.
fn generator() -> impl FnMut() -> f64 {
    const MODULUS: u64 = 1 << 46;
    let mut state = 314_159_265u64;
    move || {
        state = state.wrapping_mul(5u64.pow(13)) % MODULUS;
        state as f64 / MODULUS as f64
    }
}

fn matrix(q: &Queue, &Class { rows, entries, shift, .. }: &Class) -> granum::Result<Csr<f64>> {
    let mut random = generator();
    // The specification spends one number before it begins.
    random();
    let mut triplets = Vec::new();
    for own in 0..rows {
        let mut vector: Vec<(usize, f64)> = Vec::new();
        while vector.len() < entries {
            let value = random();
            let position = (random() * rows.next_power_of_two() as f64) as usize;
            if position < rows && vector.iter().all(|entry| entry.0 != position) {
                vector.push((position, value));
            }
        }
        vector.retain(|entry| entry.0 != own);
        vector.push((own, 0.5));
        let weight = CONDITION.powf(own as f64 / rows as f64);
        for &(row, left) in &vector {
            triplets.extend(vector.iter().map(|&(column, right)| (row as u32, column as u32, weight * left * right)));
        }
        triplets.push((own as u32, own as u32, CONDITION - shift));
    }
    let triplets = Array::from_slice(q, "triplets", [triplets.len()], &triplets)?;
    let shape = triplets.shape();
    let row_indices = Array::from_fn(q, "rows", shape, kernel!(|at| triplets[at].0))?;
    let column_indices = Array::from_fn(q, "columns", shape, kernel!(|at| triplets[at].1))?;
    let values = Array::from_fn(q, "values", shape, kernel!(|at| triplets[at].2))?;
    Csr::from_triplets(q, "a", [rows, rows], &row_indices, &column_indices, &values)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let class = match std::env::args().nth(1).unwrap_or("S".into()).to_uppercase().as_str() {
        "S" => S,
        "A" => A,
        other => return Err(format!("there is no class {other:?}; use S or A").into()),
    };
    let q = Queue::auto()?;
    let rows = class.rows;
    let a = matrix(&q, &class)?;
    let mut solver = Solver::new(&q, Method::Cg, &a);
    let mut x = Array::full(&q, "x", [rows], 1.0)?;
    let mut z = Array::zeros(&q, "z", [rows])?;
    let mut zeta = f64::NAN;
    for _ in 0..ITERATIONS {
        z.fill(0.0)?;
        solver.solve(&mut z, &x, 1e-13)?;
        let [overlap, square] = q.parallel_reduce("dots", 0..rows, Sum, kernel!(|i| [x[i] * z[i], z[i] * z[i]]))?;
        zeta = class.shift + 1.0 / overlap;
        q.parallel_for("normalise", 0..rows, kernel!(|i| x[i] = z[i] / square.sqrt()))?;
    }
    println!("zeta = {zeta:.13} on {}; the published value is {:.13}", q.device(), class.published);
    assert!((zeta / class.published - 1.0).abs() <= 1e-10, "the verification has failed");
    Ok(())
}
