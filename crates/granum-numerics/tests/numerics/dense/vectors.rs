//! BLAS 1.

use super::plain::C64;
use crate::support::*;
use granum::{ErrorKind, Graph, prelude::*};
use granum_numerics::dense::*;

#[test]
fn updates_and_sums_agree_with_plain_rust() {
    let xs = random::<C64>(1, 67);
    let ys = random::<C64>(2, 67);
    let alpha = C64::new(0.5, -2.0);
    let beta = C64::new(-1.0, 0.25);
    let pairs = || xs.iter().rev().zip(&ys);
    let each = |combine: &dyn Fn(C64, C64) -> C64| pairs().map(|(&x, &y)| combine(x, y)).collect::<Vec<_>>();
    each_device(|q| {
        let mut x = line(q, &xs)?;
        let mut x = x.slice_mut((0..67).rev());
        let mut y = line(q, &ys)?;
        let sums = [dot(q, &x, &y)?, dotc(q, &x, &y)?];
        assert_close(&sums, &[pairs().map(|(x, y)| x * y).sum(), pairs().map(|(x, y)| x.conj() * y).sum()], 1e-14);
        let norms = [ys.iter().map(C64::l1_norm).sum(), ys.iter().map(C64::norm_sqr).sum::<f64>().sqrt()];
        assert_close(&[asum(q, &y)?, nrm2(q, &y)?], &norms, 1e-14);

        axpy(q, &mut y, alpha, &x)?;
        axpby(q, &mut y, beta, &x, alpha)?;
        scal(q, &mut x, beta)?;
        swap(q, &mut x, &mut y)?;
        rot(q, &mut x, &mut y, 0.6, alpha)?;
        let mixed = |x: C64, y: C64| alpha * (alpha * x + y) + beta * x;
        assert_close(&x.to_vec()?, &each(&|x, y| 0.6 * mixed(x, y) + alpha * beta * x), 1e-14);
        assert_close(&y.to_vec()?, &each(&|x, y| 0.6 * beta * x - alpha.conj() * mixed(x, y)), 1e-14);
        Ok(())
    });
}

#[test]
fn a_graph_records_them_and_a_beta_of_zero_reads_nothing() {
    each_device(|q| {
        let x = line(q, &[1.0, 2.0, 3.0])?;
        let mut y = line(q, &[f64::NAN; 3])?;
        let mut total = Array::zeros(q, "total", [])?;
        let mut graph = Graph::new(q);
        axpby(&mut graph, &mut y, 2.0, &x, 0.0)?;
        dot_into(&mut graph, &mut total, &x, &y)?;
        graph.run((&x, &mut y, &mut total))?;
        assert_eq!(total.get()?, 28.0);
        assert_error(axpy(q, &mut y, 1.0, &x.slice(1..)), ErrorKind::InvalidInput, &["\"line\"", "[2]", "[3]"]);
        Ok(())
    });
}

#[test]
fn the_norm_neither_overflows_nor_underflows() {
    each_device(|q| {
        for scale in [1e-300, 1e-154, 1.0, 6e145, 1e300, f64::from_bits(1)] {
            assert_close(&[nrm2(q, &line(q, &[3.0 * scale, 0.0, -4.0 * scale])?)?], &[5.0 * scale], 1e-15);
        }
        for scale in [f32::from_bits(1), 3e-20, 3e11, 1e37] {
            assert_close(&[nrm2(q, &line(q, &[3.0 * scale, 0.0, -4.0 * scale])?)?], &[5.0 * scale], 3e-7);
        }
        assert_eq!(nrm2(q, &line(q, &[1.0, f64::NEG_INFINITY, 1e-300])?)?, f64::INFINITY);
        assert!(nrm2(q, &line(q, &[1.0, f64::INFINITY, f64::NAN])?)?.is_nan());
        assert_eq!(nrm2(q, &line::<f64>(q, &[])?)?, 0.0);
        Ok(())
    });
}

#[test]
fn iamax_takes_the_first_and_refuses_nan() {
    each_device(|q| {
        assert_eq!(iamax(q, &line(q, &[1.0, -3.0, 3.0])?)?, Some(1));
        assert_eq!(iamax(q, &line::<f64>(q, &[])?)?, None);
        assert_error(iamax(q, &line(q, &[9.0, 1.0, f64::NAN])?), ErrorKind::Numerical, &["element 2 is NaN"]);
        Ok(())
    });
}
