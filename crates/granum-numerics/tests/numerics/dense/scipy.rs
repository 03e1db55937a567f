//! The factors have LAPACK's form, and not just the right product. Other tests show that all devices agree with
//! `serial`.

use super::batch::{solve, tridiagonal};
use super::plain::{C64, Plain};
use super::small::{CHOLESKY, EIGH, QR, by_team, definite};
use crate::support::*;
use granum::{Result, prelude::*};

#[test]
fn factors_and_solutions_are_those_of_scipy() -> Result<()> {
    let q = &Queue::new(&"serial".parse()?)?;
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).with_extension("npy");
    let save = |name: &str, entries: &[C64]| line(q, entries)?.write_npy(path(name));
    let n = 13;

    let square = Plain::<C64>::random(1, [n, n]);
    let (factors, pivots, _) = solve(q, row_major, n, &square.entries)?;
    save("square", &square.entries)?;
    save("lu", &factors)?;
    line(q, &pivots)?.write_npy(path("pivots"))?;

    let (whole, half) = definite::<C64>(n);
    save("definite", &whole.entries)?;
    save("cholesky", &by_team::<_, CHOLESKY>(q, &half, &square)?.a.entries)?;
    line(q, &by_team::<_, EIGH>(q, &half, &square)?.values)?.write_npy(path("eigenvalues"))?;

    let tall = Plain::<C64>::random(2, [n + 4, n]);
    let side = Plain::random(3, [n + 4, 1]);
    let qr = by_team::<_, QR>(q, &tall, &side)?;
    save("tall", &tall.entries)?;
    save("side", &side.entries)?;
    save("qr", &qr.a.entries)?;
    save("fit", &qr.b.entries)?;

    let bands = Plain::<C64>::random(4, [4, n]).entries;
    let band = |row: usize, len: usize| &bands[row * n..][..len];
    save("bands", &bands)?;
    save("tridiagonal", &tridiagonal(q, 1, [band(0, n), band(1, n - 1), band(2, n), band(3, n - 1)])?)?;
    with_scipy("dense/compare.py", folder.path());
    Ok(())
}
