//! The launch of a kernel that has a `Scatter` with `ExactSum`.
//!
//! Its contributions go to [tallies](crate::reducer::exact::tally), which exist for this launch alone. A second launch
//! then adds each tally to its element, and rounds.

use crate::array::raw::{Raw, Space};
use crate::array::{Array, SliceMut, View, row_major};
use crate::backend::Launch;
use crate::error::{Error, Result};
use crate::language::{Element, Real};
use crate::queue::Queue;
use crate::reducer::exact::tally::{DOUBLE, SINGLE, Tally};
use granum_ir::ir::{MAX_RANK, Scalar, Tallies};
use granum_ir::source::view_words;
use granum_macros::kernel;

impl Queue {
    /// # Safety
    /// As for [`submit_as_it_is`](Self::submit_as_it_is), but the views of the tallies have only their shapes.
    #[cold]
    pub(super) unsafe fn launch_with_tallies(&self, launch: &mut Launch) -> Result<()> {
        let kernel = launch.kernel;
        let first_word = |tallies: &Tallies| kernel.first_word(tallies.limbs);
        let allocate = |tallies| {
            let shape = [0, 1].map(|axis| launch.words[first_word(tallies) + view_words::extent(axis)] as usize);
            Array::<i64, 2>::zeros(self, launch.label, row_major(shape)).map_err(|error| {
                let remedy = "add to a part of the array at a time, or use `Sum`";
                Error::new(
                    error.kind(),
                    format!("there is no room for the exact sums of a `Scatter`: {error}; {remedy}"),
                )
            })
        };
        let arrays = kernel.tallies.iter().map(allocate).collect::<Result<Vec<_>>>()?;
        let recorded = launch.words.clone();
        for (tallies, array) in kernel.tallies.iter().zip(&arrays) {
            array.raw.encode(&mut launch.words[first_word(tallies)..]);
        }
        // SAFETY: as the caller promises. The new views have the shapes that the words had, and outlive the work.
        let result = unsafe { self.submit_as_it_is(launch) };
        *launch.words = recorded;
        result?;
        kernel.tallies.iter().zip(&arrays).try_for_each(|(tallies, limbs)| self.round_tallies(launch, tallies, limbs))
    }

    fn round_tallies(&self, launch: &Launch, tallies: &Tallies, limbs: &View<i64, 2>) -> Result<()> {
        let mut first_limb = 0;
        for &(offset, ty) in &tallies.scalars {
            first_limb += match ty {
                Scalar::F32 => {
                    self.round::<f32, SINGLE>(launch.label, float_of(launch, tallies, offset), limbs, first_limb)
                }
                _ => self.round::<f64, DOUBLE>(launch.label, float_of(launch, tallies, offset), limbs, first_limb),
            }?;
        }
        Ok(())
    }

    /// Returns the number of limbs that it has used of each element's.
    fn round<F: Real + Element, const N: usize>(
        &self,
        label: &str,
        mut target: SliceMut<F, MAX_RANK>,
        limbs: &View<i64, 2>,
        first: usize,
    ) -> Result<usize> {
        let round = kernel!(|element: usize| {
            if limbs[[element, first + Tally::<N>::COUNT]] != 0 {
                let mut index = [0; MAX_RANK];
                let mut rest = element;
                for axis in (0..MAX_RANK).rev() {
                    index[axis] = rest % target.extent(axis);
                    rest /= target.extent(axis);
                }
                target[index] =
                    F::of(Tally::<N>::rounded(target[index].to_f64(), |limb| limbs[[element, first + limb]]));
            }
        });
        self.parallel_for(label, 0..limbs.extent(0), round).map(|()| Tally::<N>::LIMBS)
    }
}

/// The float at `offset` in each element of the target, with further axes of one index.
fn float_of<'a, F>(launch: &'a Launch, tallies: &Tallies, offset: usize) -> SliceMut<'a, F, MAX_RANK> {
    let target = &launch.kernel.arrays[tallies.target];
    let words = &launch.words[launch.kernel.first_word(tallies.target)..];
    let on_axes = |word: &dyn Fn(usize) -> usize, unit| {
        std::array::from_fn(|axis| if axis < target.rank { (words[word(axis)] as usize).wrapping_mul(unit) } else { 1 })
    };
    // The launch borrows the target mutably.
    SliceMut::new(Raw {
        start: (words[view_words::ADDRESS] as usize + offset) as *mut F,
        shape: on_axes(&view_words::extent, 1),
        strides: on_axes(&|axis| view_words::stride(target.rank, axis), target.element_size / size_of::<F>()),
        origin: words[view_words::ORIGIN] as _,
        space: Space::Device,
    })
}
