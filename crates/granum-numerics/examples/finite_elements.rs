//! Linear finite elements for Poisson's equation on irregular triangles, solved by CG with multigrid.
//!
//! Usage: `finite_elements FOLDER [EDGE]`. It solves on three ever finer meshes, of which the last has `EDGE` cells along a
//! side, and checks that the error falls with the square of their size. It writes `poisson.vtu` for ParaView.

use granum::{Result, prelude::*};
use granum_io::vtk::{CellKind, Cells, DataSet};
use granum_numerics::solve::{Method, Multigrid, Solver};
use granum_numerics::sparse::Csr;
use std::f64::consts::PI;
use std::path::PathBuf;

#[granum::device]
fn exact([x, y]: [f64; 2]) -> f64 {
    (PI * x).sin() * (2.0 * PI * y).sin()
}

/// The negative Laplacian of that.
#[granum::device]
fn source(point: [f64; 2]) -> f64 {
    5.0 * PI * PI * exact(point)
}

#[derive(DeviceType)]
struct Mesh {
    points: Array<[f64; 2], 1>,
    triangles: Array<[u32; 3], 1>,
}

impl Mesh {
    /// The unit square, as a grid whose inner points have moved and whose cells are cut along either diagonal at random.
    /// Nothing else makes use of the grid.
    fn new(q: &Queue, edge: usize) -> Result<Mesh> {
        let side = edge + 1;
        let place = kernel!(|[point]: [usize; 1]| {
            let mut random = Rng::new(1, [edge as u64, point as u64]);
            [point / side, point % side].map(|line| {
                let shift = if line == 0 || line == edge { 0.0 } else { random.range(-0.2..0.2) };
                (line as f64 + shift) / edge as f64
            })
        });
        let cut = kernel!(|[triangle]: [usize; 1]| {
            let cell = triangle / 2;
            let first = cell / edge * side + cell % edge;
            let corners = [first, first + side, first + side + 1, first + 1];
            let start = Rng::new(2, [edge as u64, cell as u64]).range(0..2usize) + 2 * (triangle % 2);
            [0, 1, 2].map(|step| corners[(start + step) % 4] as u32)
        });
        Ok(Mesh {
            points: Array::from_fn(q, "points", [side * side], place)?,
            triangles: Array::from_fn(q, "triangles", [2 * edge * edge], cut)?,
        })
    }
}

#[granum::device]
impl Mesh {
    fn is_fixed(&self, point: u32) -> bool {
        self.points[point as usize].into_iter().any(|coordinate| coordinate == 0.0 || coordinate == 1.0)
    }

    /// The two ends of the side that faces a corner.
    fn side(&self, triangle: usize, corner: usize) -> [usize; 2] {
        [1, 2].map(|step| self.triangles[triangle][(corner + step) % 3] as usize)
    }

    fn along(&self, triangle: usize, corner: usize) -> [f64; 2] {
        let [from, to] = self.side(triangle, corner).map(|point| self.points[point]);
        [to[0] - from[0], to[1] - from[1]]
    }

    /// A mean over the middles of the three sides integrates any quadratic exactly.
    fn middle(&self, triangle: usize, corner: usize) -> [f64; 2] {
        let [from, to] = self.side(triangle, corner).map(|point| self.points[point]);
        [0.5 * (from[0] + to[0]), 0.5 * (from[1] + to[1])]
    }

    fn area(&self, triangle: usize) -> f64 {
        let [a, b] = [0, 1].map(|corner| self.along(triangle, corner));
        0.5 * (a[0] * b[1] - a[1] * b[0])
    }

    /// The integral of the product of the gradients of two corners' hat functions. A fixed point is coupled to no other.
    fn stiffness(&self, triangle: usize, corners: [usize; 2]) -> f64 {
        let [a, b] = corners.map(|corner| self.along(triangle, corner));
        let is_cut = corners.into_iter().any(|corner| self.is_fixed(self.triangles[triangle][corner]));
        if is_cut && corners[0] != corners[1] { 0.0 } else { (a[0] * b[0] + a[1] * b[1]) / (4.0 * self.area(triangle)) }
    }
}

fn solve(q: &Queue, mesh: &Mesh) -> Result<(Array<f64, 1>, usize)> {
    let points = mesh.points.len();
    let shape = [9 * mesh.triangles.len()];
    let rows = Array::from_fn(q, "rows", shape, kernel!(|[k]| mesh.triangles[k / 9][k / 3 % 3]))?;
    let columns = Array::from_fn(q, "columns", shape, kernel!(|[k]| mesh.triangles[k / 9][k % 3]))?;
    let values = Array::from_fn(q, "values", shape, kernel!(|[k]| mesh.stiffness(k / 9, [k / 3 % 3, k % 3])))?;
    let stiffness = Csr::from_triplets(q, "stiffness", [points, points], &rows, &columns, &values)?;

    let mut load = Array::<f64, 1>::zeros(q, "load", [points])?;
    let spread = kernel!(|[triangle, corner]: [usize; 2]| {
        for point in mesh.side(triangle, corner) {
            if !mesh.is_fixed(point as u32) {
                load[point] += mesh.area(triangle) * source(mesh.middle(triangle, corner)) / 6.0;
            }
        }
    });
    q.parallel_for("load", [0..mesh.triangles.len(), 0..3], spread)?;

    let mut u = Array::zeros(q, "u", [points])?;
    let mut solver = Solver::new(q, Method::Cg, &stiffness).preconditioner(Multigrid::new(q, &stiffness)?);
    let reached = solver.solve(&mut u, &load, 1e-9)?;
    Ok((u, reached.iterations))
}

fn l2_error(q: &Queue, mesh: &Mesh, u: &View<f64, 1>) -> Result<f64> {
    let square = kernel!(|[triangle, corner]: [usize; 2]| {
        let [from, to] = mesh.side(triangle, corner);
        mesh.area(triangle) / 3.0 * (0.5 * (u[from] + u[to]) - exact(mesh.middle(triangle, corner))).powi(2)
    });
    q.parallel_reduce("error", [0..mesh.triangles.len(), 0..3], Sum, square).map(f64::sqrt)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let folder = PathBuf::from(arguments.next().ok_or("usage: finite_elements FOLDER [EDGE]")?);
    let finest = arguments.next().map_or(Some(256), |edge| edge.to_str()?.parse::<usize>().ok());
    let finest = finest.filter(|edge| (32..=8192).contains(edge)).ok_or("the edge is a number from 32 to 8192")?;
    std::fs::create_dir_all(&folder)?;
    let q = Queue::auto()?;

    let mut coarser: Option<(f64, f64)> = None;
    for edge in [finest / 4, finest / 2, finest] {
        let mesh = Mesh::new(&q, edge)?;
        let (u, iterations) = solve(&q, &mesh)?;
        let error = l2_error(&q, &mesh, &u)?;
        println!("{:9} triangles on {}: {iterations} iterations, error {error:.3e}", mesh.triangles.len(), q.device());
        if let Some((coarser_edge, coarser_error)) = coarser.replace((edge as f64, error)) {
            let order = (coarser_error / error).log(edge as f64 / coarser_edge);
            println!("          order {order:.2}");
            assert!((1.8..2.2).contains(&order), "linear elements must converge with the second order");
        }
        if edge == finest {
            let misses = Array::from_fn(&q, "error", u.shape(), kernel!(|at| u[at] - exact(mesh.points[at])))?;
            let data = DataSet::mesh(&mesh.points, [Cells::uniform(CellKind::Triangle, &mesh.triangles)]);
            data.point_data("u", &u).point_data("error", &misses).write(folder.join("poisson.vtu"))?;
        }
    }
    Ok(())
}
