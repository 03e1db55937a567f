//! The frequency of each element of a spectrum, and the shifts that put them in rising order.

use super::Precision;
use super::plan::{check_axes, check_shape};
use crate::launcher::Launcher;
use granum::{Result, device, prelude::*};

/// The frequency of element `index` in the complex transform of `len` samples that lie `spacing` apart, in cycles per
/// unit of that. From `len.div_ceil(2)` on it is negative. This is `numpy.fft.fftfreq(len, spacing)[index]`, and
/// kernels can call it.
#[device]
pub fn fftfreq<T: Precision>(index: usize, len: usize, spacing: T) -> T {
    if index < len - len / 2 { rfftfreq(index, len, spacing) } else { -rfftfreq(len - index, len, spacing) }
}

/// As [`fftfreq`], along the axis that a real transform has halved, where no frequency is negative. `len` is that of
/// the signal.
#[device]
pub fn rfftfreq<T: Precision>(index: usize, len: usize, spacing: T) -> T {
    T::of_count(index) / (T::of_count(len) * spacing)
}

/// Copies a spectrum so that its frequencies rise along each of `axes`, with zero at the index `extent / 2`.
///
/// # Errors
/// If the shapes differ, or an axis does not exist or is named twice.
pub fn fftshift<E: Element, const N: usize>(
    on: impl Launcher,
    to: &mut View<E, N>,
    from: &View<E, N>,
    axes: &[usize],
) -> Result<()> {
    rotate_left(on, to, from, axes, |extent| extent.div_ceil(2))
}

/// Undoes [`fftshift`]. The two differ where an extent is odd.
///
/// # Errors
/// As for [`fftshift`].
pub fn ifftshift<E: Element, const N: usize>(
    on: impl Launcher,
    to: &mut View<E, N>,
    from: &View<E, N>,
    axes: &[usize],
) -> Result<()> {
    rotate_left(on, to, from, axes, |extent| extent / 2)
}

fn rotate_left<E: Element, const N: usize>(
    mut on: impl Launcher,
    to: &mut View<E, N>,
    from: &View<E, N>,
    axes: &[usize],
    distance: fn(usize) -> usize,
) -> Result<()> {
    let shape = from.shape();
    check_axes(shape, axes)?;
    check_shape(to, shape, &format!("the shift of {:?}", from.label()))?;
    let mut shifts = [0; N];
    axes.iter().for_each(|&axis| shifts[axis] = distance(shape[axis]));
    on.parallel_for(
        "fft shift",
        to.indices(),
        kernel!(|at: [usize; N]| {
            let source: [usize; N] = std::array::from_fn(|axis| (at[axis] + shifts[axis]) % shape[axis]);
            to[at] = from[source];
        }),
    )
}
