//! Assembly of the Laplace stiffness matrix on distorted trilinear hexahedra, with 27 slots in a row.

use granum::prelude::*;

use super::kernel;
use crate::harness::{Bench, Outcome, digest, noise};

/// The side, 0 or 1, on which corner `a` lies along axis `d`.
#[granum::device]
fn corner(a: usize, d: usize) -> usize {
    (a >> d) & 1
}

#[granum::device]
fn sign(a: usize, d: usize) -> f64 {
    2.0 * corner(a, d) as f64 - 1.0
}

pub fn run(bench: &Bench) -> granum::Result<Outcome> {
    let Bench { q, size, .. } = bench;
    let side = size.pick(8, 80);
    let m = side + 1;
    let elements = side * side * side;
    let x = Array::from_fn(
        q,
        "x",
        [m * m * m, 3],
        kernel!(|[i, d]| {
            let site = [i % m, i / m % m, i / (m * m)];
            site[d] as f64 + 0.3 * noise(d, i)
        }),
    )?;
    let nodes = Array::from_fn(
        q,
        "nodes",
        [elements, 8],
        kernel!(|[e, a]| {
            let (i, j, k) = (e % side + corner(a, 0), e / side % side + corner(a, 1), e / (side * side) + corner(a, 2));
            ((k * m + j) * m + i) as u32
        }),
    )?;
    let step = |matrix: &mut Array<f64, 2>| {
        matrix.fill(0.0)?;
        q.parallel_for(
            "fem",
            0..elements,
            kernel!(|e| {
                let mut xe = [[0.0; 3]; 8];
                for a in 0..8 {
                    for d in 0..3 {
                        xe[a][d] = x[[nodes[[e, a]] as usize, d]];
                    }
                }
                let mut ke = [[0.0; 8]; 8];
                for point in 0..8 {
                    let mut dn = [[0.0; 3]; 8];
                    let mut jac = [[0.0; 3]; 3];
                    for a in 0..8 {
                        let mut f = [0.0; 3];
                        for d in 0..3 {
                            f[d] = 1.0 + 0.577_350_269_189_625_8 * sign(point, d) * sign(a, d);
                        }
                        for d in 0..3 {
                            dn[a][d] = 0.125 * sign(a, d) * f[(d + 1) % 3] * f[(d + 2) % 3];
                            for c in 0..3 {
                                jac[d][c] += dn[a][d] * xe[a][c];
                            }
                        }
                    }
                    let mut cofactor = [[0.0; 3]; 3];
                    for d in 0..3 {
                        for c in 0..3 {
                            let (d1, d2, c1, c2) = ((d + 1) % 3, (d + 2) % 3, (c + 1) % 3, (c + 2) % 3);
                            cofactor[d][c] = jac[d1][c1] * jac[d2][c2] - jac[d1][c2] * jac[d2][c1];
                        }
                    }
                    let weight =
                        1.0 / (jac[0][0] * cofactor[0][0] + jac[0][1] * cofactor[0][1] + jac[0][2] * cofactor[0][2]);
                    let mut grad = [[0.0; 3]; 8];
                    for a in 0..8 {
                        for c in 0..3 {
                            grad[a][c] =
                                cofactor[0][c] * dn[a][0] + cofactor[1][c] * dn[a][1] + cofactor[2][c] * dn[a][2];
                        }
                    }
                    for a in 0..8 {
                        for b in 0..8 {
                            ke[a][b] +=
                                weight * (grad[a][0] * grad[b][0] + grad[a][1] * grad[b][1] + grad[a][2] * grad[b][2]);
                        }
                    }
                }
                for a in 0..8 {
                    let row = nodes[[e, a]] as usize;
                    for b in 0..8 {
                        let mut slot = 0;
                        for d in 0..3 {
                            slot = 3 * slot + 1 + corner(b, d) - corner(a, d);
                        }
                        matrix.atomic_add([row, slot], ke[a][b]);
                    }
                }
            }),
        )
    };
    bench.measure(Array::zeros(q, "matrix", [m * m * m, 27])?, step, |matrix| digest(matrix))
}
