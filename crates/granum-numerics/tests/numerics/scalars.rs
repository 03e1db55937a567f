//! Generic kernels over `Scalar`, launched and recorded.

use crate::support::*;
use granum::{Graph, Result, prelude::*};
use granum_numerics::{Complex, Launcher, Scalar};

fn mix<T: Scalar>(mut on: impl Launcher, total: &mut View<T, 0>, x: &View<T, 1>) -> Result<()> {
    let term = kernel!(|i: usize| x[i].conjugate() * x[i].scaled(x[i].modulus())
        - simd(0..2usize).reduce(T::SUM, |_| T::from_f64(0.5)));
    on.parallel_reduce_into("mix", 0..x.len(), T::SUM, total, term)
}

#[test]
fn a_generic_kernel_runs_at_once_or_in_a_graph() {
    each_device(|q| {
        let real = line(q, &[-2.0f32, 3.0])?;
        let mut total = Array::zeros(q, "total", [])?;
        mix(q, &mut total, &real)?;
        assert_eq!(total.get()?, 33.0);

        let complex = line(q, &[Complex::new(3.0, -4.0)])?;
        let mut total = Array::zeros(q, "total", [])?;
        let mut graph = Graph::new(q);
        mix(&mut graph, &mut total, &complex)?;
        graph.run((&mut total, &complex))?;
        assert_eq!(total.get()?, Complex::new(124.0, 0.0));
        Ok(())
    });
}
