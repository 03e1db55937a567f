//! cuFFT, for views without gaps whose transformed axes are neighbours in memory.

#![allow(unsafe_code)]

use super::lines::{Direction, memory_order};
use super::room::Room;
use cudarc::cufft::result::{self as library, CufftError};
use cudarc::cufft::sys::{self, cufftHandle, cufftType, cufftType_t::*};
use granum::{Error, ErrorKind, Foreign, Result, prelude::*};
use num_complex::Complex;
use std::sync::LazyLock;

/// The most axes that cuFFT transforms at once.
const MOST_AXES: usize = 3;

/// Its methods tell whether they have done the work. If not, they have changed nothing.
pub struct Cufft {
    q: Queue,
    /// `None` for a problem that cuFFT has refused.
    plans: Vec<(Problem, Option<Plan>)>,
}

/// All that one of cuFFT's plans depends on.
#[derive(Clone, PartialEq)]
struct Problem {
    kind: cufftType,
    /// The signal's extents on the transformed axes, from the slowest in memory.
    lengths: Vec<i64>,
    batch: i64,
    /// Whether the batch is the fastest in memory, and not the slowest.
    is_interleaved: bool,
}

struct Plan {
    handle: Handle,
    /// It is an array so that the pool accounts for it.
    work: Array<u8, 1>,
}

struct Handle(cufftHandle);

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the handle came from `create`, and is not used again.
        unsafe { library::destroy(self.0) }.ok();
    }
}

impl Cufft {
    pub fn new(q: &Queue) -> Option<Cufft> {
        // SAFETY: loading cuFFT runs only its initialisers.
        static IS_PRESENT: LazyLock<bool> = LazyLock::new(|| unsafe { sys::is_culib_present() });
        (q.device().to_string().starts_with("cuda") && *IS_PRESENT).then(|| Cufft { q: q.clone(), plans: Vec::new() })
    }

    pub fn complex<T: Real, const N: usize>(
        &mut self,
        to: &mut View<Complex<T>, N>,
        from: Option<&View<Complex<T>, N>>,
        axes: &[usize],
        direction: Direction,
        scale: T,
    ) -> Result<bool> {
        let kind = if size_of::<T>() == 4 { CUFFT_C2C } else { CUFFT_Z2Z };
        let problem = Problem::of(kind, from.unwrap_or(to), to, axes);
        let Some((q, plan)) = self.plan(problem)? else { return Ok(false) };
        let sign = if direction == Direction::Forward { -1 } else { 1 };
        q.foreign(|foreign| {
            let from = from.map(|from| foreign.read(from)).transpose()?;
            let to = foreign.write(to)?;
            let from = from.map_or(to, <*const _>::cast_mut);
            let handle = plan.bind(foreign)?;
            // SAFETY: the plan is for the layout of these views. Out of place, cuFFT only reads `from`.
            checked(unsafe {
                match kind {
                    CUFFT_C2C => library::exec_c2c(handle, from.cast(), to.cast(), sign),
                    _ => library::exec_z2z(handle, from.cast(), to.cast(), sign),
                }
            })
        })?;
        rescale(q, to, scale).map(|()| true)
    }

    pub fn real_forward<T: Real, const N: usize>(
        &mut self,
        spectrum: &mut View<Complex<T>, N>,
        signal: &View<T, N>,
        axes: &[usize],
        scale: T,
    ) -> Result<bool> {
        let kind = if size_of::<T>() == 4 { CUFFT_R2C } else { CUFFT_D2Z };
        let Some((q, plan)) = self.plan(Problem::of(kind, signal, spectrum, axes))? else { return Ok(false) };
        q.foreign(|foreign| {
            let from = foreign.read(signal)?.cast_mut();
            let to = foreign.write(spectrum)?;
            let handle = plan.bind(foreign)?;
            // SAFETY: the plan is for the layout of these views. Out of place, cuFFT only reads `from`.
            checked(unsafe {
                match kind {
                    CUFFT_R2C => library::exec_r2c(handle, from.cast(), to.cast()),
                    _ => library::exec_d2z(handle, from.cast(), to.cast()),
                }
            })
        })?;
        rescale(q, spectrum, scale).map(|()| true)
    }

    /// cuFFT overwrites its input, and leaves the result open unless that is the spectrum of a real signal. So it gets
    /// a copy, from which the parts that NumPy ignores have been taken.
    pub fn real_inverse<T: Real, const N: usize>(
        &mut self,
        signal: &mut View<T, N>,
        spectrum: &View<Complex<T>, N>,
        axes: &[usize],
        scale: T,
        room: &mut Room<T>,
    ) -> Result<bool> {
        let kind = if size_of::<T>() == 4 { CUFFT_C2R } else { CUFFT_Z2D };
        let Some((q, plan)) = self.plan(Problem::of(kind, signal, spectrum, axes))? else { return Ok(false) };
        room.lend(spectrum.shape(), spectrum.strides(), |work, _| {
            copy_hermitian(q, work, spectrum, signal.shape(), axes, scale)?;
            q.foreign(|foreign| {
                let from = foreign.write(work)?;
                let to = foreign.write(signal)?;
                let handle = plan.bind(foreign)?;
                // SAFETY: the plan is for the layout of these views, and both are lent for writing.
                checked(unsafe {
                    match kind {
                        CUFFT_C2R => library::exec_c2r(handle, from.cast(), to.cast()),
                        _ => library::exec_z2d(handle, from.cast(), to.cast()),
                    }
                })
            })
        })?;
        Ok(true)
    }

    fn plan(&mut self, problem: Option<Problem>) -> Result<Option<(&Queue, &mut Plan)>> {
        let Some(problem) = problem else { return Ok(None) };
        let position = self.plans.iter().position(|(known, _)| *known == problem).unwrap_or(self.plans.len());
        if position == self.plans.len() {
            let plan = match self.q.foreign(|_| Ok(problem.make_plan()))? {
                Ok((handle, bytes)) => {
                    Some(Plan { handle, work: Array::zeros(&self.q, "cuFFT work", [bytes.max(1)])? })
                }
                Err(_) => None,
            };
            self.plans.push((problem, plan));
        }
        Ok(self.plans[position].1.as_mut().map(|plan| (&self.q, plan)))
    }
}

impl Problem {
    /// `None` if cuFFT has no such layout.
    fn of<E: Element, T: Real, const N: usize>(
        kind: cufftType,
        signal: &View<E, N>,
        spectrum: &View<Complex<T>, N>,
        axes: &[usize],
    ) -> Option<Problem> {
        let shape = signal.shape();
        let order: Vec<_> = memory_order(signal.strides()).into_iter().filter(|&axis| shape[axis] > 1).collect();
        let lengths: Vec<_> = order.iter().filter(|axis| axes.contains(axis)).map(|&axis| shape[axis] as i64).collect();
        let count_transformed = |side: &mut dyn Iterator<Item = &usize>| side.take_while(|k| axes.contains(k)).count();
        let is_interleaved = count_transformed(&mut order.iter().rev()) < lengths.len();
        let are_neighbours = !is_interleaved || count_transformed(&mut order.iter()) == lengths.len();
        // cuFFT halves the fastest axis, and the plan has one description for the storage at both ends.
        let is_real = !matches!(kind, CUFFT_C2C | CUFFT_Z2Z);
        let suits = (1..=MOST_AXES).contains(&lengths.len())
            && are_neighbours
            && (!is_real || order.last() == axes.last())
            && is_packed(signal, &order, size_of::<Complex<T>>())
            && is_packed(spectrum, &order, size_of::<Complex<T>>());
        let batch = signal.len() as i64 / lengths.iter().product::<i64>();
        suits.then_some(Problem { kind, lengths, batch, is_interleaved })
    }

    /// The card must be current. Gives the bytes of the work area too.
    fn make_plan(&self) -> std::result::Result<(Handle, usize), CufftError> {
        let handle = Handle(library::create()?);
        let mut lengths = self.lengths.clone();
        let rank = lengths.len() as i32;
        let lengths = lengths.as_mut_ptr();
        // Without the extents of the storage, cuFFT takes whole signals one after another, and ignores the strides.
        let stored = if self.is_interleaved { lengths } else { std::ptr::null_mut() };
        let Problem { kind, batch, .. } = *self;
        // SAFETY: the handle is new, and each pointer is null or leads to `rank` numbers.
        let bytes = unsafe {
            library::set_auto_allocation(handle.0, false)?;
            library::make_plan_many64(handle.0, rank, lengths, stored, batch, 1, stored, batch, 1, kind, batch)?
        };
        Ok((handle, bytes))
    }
}

impl Plan {
    fn bind<'a>(&'a mut self, foreign: &mut Foreign<'a>) -> Result<cufftHandle> {
        let handle = self.handle.0;
        let work = foreign.write(&mut self.work)?;
        // SAFETY: the stream lasts as long as the queue, and the work area has the size that the plan asked for.
        checked(unsafe {
            library::set_stream(handle, foreign.stream().cast())
                .and_then(|()| library::set_work_area(handle, work.cast()))
        })?;
        Ok(handle)
    }
}

/// Whether the view begins at a multiple of `alignment`, and has its axes in this order, without gaps.
fn is_packed<E: Element, const N: usize>(view: &View<E, N>, order: &[usize], alignment: usize) -> bool {
    let strides = view.strides();
    let follow = |stride: usize, &axis: &usize| (strides[axis] == stride).then(|| stride * view.extent(axis));
    view.as_ptr().addr().is_multiple_of(alignment) && order.iter().rev().try_fold(1, follow).is_some()
}

fn checked(outcome: std::result::Result<(), CufftError>) -> Result<()> {
    let remedy = "to transform without it, use `Engine::Kernels`";
    outcome.map_err(|error| Error::new(ErrorKind::Driver, format!("cuFFT failed with {:?}; {remedy}", error.0)))
}

fn rescale<T: Real, const N: usize>(q: &Queue, values: &mut View<Complex<T>, N>, scale: T) -> Result<()> {
    if scale == T::ONE {
        return Ok(());
    }
    q.parallel_for(
        "fft scale",
        values.indices(),
        kernel!(|at: [usize; N]| {
            let value = values[at];
            values[at] = Complex { re: value.re * scale, im: value.im * scale };
        }),
    )
}

/// Where the halved axis has the frequency zero or that of Nyquist, a real signal's spectrum holds both an element and
/// its conjugate. The mean of the two is what NumPy uses.
fn copy_hermitian<T: Real, const N: usize>(
    q: &Queue,
    to: &mut View<Complex<T>, N>,
    from: &View<Complex<T>, N>,
    signal_shape: [usize; N],
    axes: &[usize],
    scale: T,
) -> Result<()> {
    let shape = from.shape();
    let halved = axes[axes.len() - 1];
    let is_halved: [bool; N] = std::array::from_fn(|axis| axis == halved);
    let is_mirrored: [bool; N] = std::array::from_fn(|axis| axis != halved && axes.contains(&axis));
    q.parallel_for(
        "fft spectrum",
        to.indices(),
        kernel!(|at: [usize; N]| {
            let is_edge: [bool; N] =
                std::array::from_fn(|axis| is_halved[axis] & ((at[axis] == 0) | (2 * at[axis] == signal_shape[axis])));
            let mut value = from[at];
            if is_edge.contains(&true) {
                let mirror: [usize; N] = std::array::from_fn(|axis| {
                    if is_mirrored[axis] { (shape[axis] - at[axis]) % shape[axis] } else { at[axis] }
                });
                let other = from[mirror];
                let im = if mirror == at { T::ZERO } else { T::of(0.5) * (value.im - other.im) };
                value = Complex { re: T::of(0.5) * (value.re + other.re), im };
            }
            to[at] = Complex { re: value.re * scale, im: value.im * scale };
        }),
    )
}
