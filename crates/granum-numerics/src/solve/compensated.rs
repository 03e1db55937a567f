//! A matrix's residual in twice the working precision, by the dot product of Ogita, Rump and Oishi.

use crate::scalar::Scalar;
use crate::sparse::Csr;
use granum::{DeviceType, Number, Queue, Real, Result, View, device, kernel};

/// A sum, and the errors of all the roundings that went into it.
#[derive(Clone, Copy, DeviceType)]
struct Compensated<R: Real> {
    sum: R,
    error: R,
}

#[device]
impl<R: Real> Compensated<R> {
    fn subtract_product(&mut self, a: R, b: R) {
        let term = -a * b;
        let sum = self.sum + term;
        let taken = sum - self.sum;
        self.error += (self.sum - (sum - taken)) + (term - taken) + (-a).mul_add(b, -term);
        self.sum = sum;
    }
}

/// `r = b - A x`.
pub(super) fn residual<T: Scalar>(
    q: &Queue,
    r: &mut View<T, 1>,
    a: &Csr<T>,
    x: &View<T, 1>,
    b: &View<T, 1>,
) -> Result<()> {
    let of_row = kernel!(|row: usize| {
        let mut re = Compensated { sum: b[row].re(), error: T::Real::ZERO };
        let mut im = Compensated { sum: b[row].im(), error: T::Real::ZERO };
        for at in a.range(row) {
            let entry = a.values()[at];
            let unknown = x[a.column_indices()[at] as usize];
            re.subtract_product(entry.re(), unknown.re());
            if T::IS_COMPLEX {
                re.subtract_product(-entry.im(), unknown.im());
                im.subtract_product(entry.re(), unknown.im());
                im.subtract_product(entry.im(), unknown.re());
            }
        }
        r[row] = T::from_parts(re.sum + re.error, im.sum + im.error);
    });
    q.parallel_for("solve: compensated residual", 0..a.rows(), of_row)
}
