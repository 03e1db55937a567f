//! Arrays of different shapes, whose number is known only at run time.

use crate::array::layout::checked_len;
use crate::array::{Array, Slice, SliceMut, View};
use crate::error::{Error, Result};
use crate::language::Element;
use crate::pattern::{Loan, Owner};
use crate::queue::Queue;
use granum_macros::{DeviceType, device};

/// Row-major arrays of rank `N` with shapes of their own, such as the patches of a refined mesh. A kernel captures all
/// of them at once, and picks one by its number.
///
/// ```
/// # use granum::{Patches, prelude::*};
/// # let q = Queue::auto()?;
/// let mut levels = Patches::<f64, 2>::zeros(&q, "levels", &[[4, 4], [2, 2], [1, 1]])?;
/// q.parallel_for("mark", Teams::new(levels.len()), kernel!(|team| {
///     let mut level = levels.get_mut(team.league_rank());
///     team.threads(level.indices()).for_each(|[i, j]| level[[i, j]] = (10 * i + j) as f64);
/// }))?;
/// assert_eq!(levels.patch(1)?.to_vec()?, [0.0, 1.0, 10.0, 11.0]);
/// # Ok::<(), granum::Error>(())
/// ```
#[doc(alias("ViewOfViews", "MultiFab"))]
#[derive(Debug, DeviceType)]
pub struct Patches<T: Element, const N: usize> {
    /// Where each patch begins among the values, and its shape.
    places: Array<(usize, [usize; N]), 1>,
    values: Array<T, 1>,
}

/// For the host.
impl<T: Element, const N: usize> Patches<T, N> {
    /// Patches of these shapes, whose elements are as those of [`Array::zeros`].
    ///
    /// # Errors
    /// If they are too large for the device's memory.
    pub fn zeros(q: &Queue, label: &str, shapes: &[[usize; N]]) -> Result<Self> {
        let mut places = Vec::with_capacity(shapes.len());
        let mut len = 0usize;
        for &shape in shapes {
            places.push((len, shape));
            // An empty patch counts too, because a kernel multiplies its extents.
            let end = checked_len(&shape.map(|extent| extent.max(1))).and(checked_len(&shape));
            len = end.and_then(|own| len.checked_add(own)).ok_or_else(|| {
                let most = usize::MAX;
                Error::invalid(format!(
                    "with the shape {shape:?}, {label:?} has over {most} elements; use smaller patches"
                ))
            })?;
        }
        let places = Array::from_slice(q, label, [shapes.len()], &places)?;
        // From here on the host reads them without a wait.
        places.host()?;
        Ok(Patches { places, values: Array::zeros(q, label, [len])? })
    }

    /// Copies of these views, which may be on any devices.
    pub fn from_views(q: &Queue, label: &str, views: &[&View<T, N>]) -> Result<Self> {
        let shapes: Vec<_> = views.iter().map(|view| view.shape()).collect();
        let mut patches = Self::zeros(q, label, &shapes)?;
        for (number, view) in views.iter().enumerate() {
            q.copy(&mut *patches.patch_mut(number)?, view)?;
        }
        Ok(patches)
    }

    /// One patch, to copy it or to launch a kernel on it.
    ///
    /// # Errors
    /// If there is no such patch.
    pub fn patch(&self, number: usize) -> Result<Slice<'_, T, N>> {
        self.place(number).map(|(first, shape)| self.values.block(first, shape))
    }

    /// As [`patch`](Self::patch), but mutably.
    pub fn patch_mut(&mut self, number: usize) -> Result<SliceMut<'_, T, N>> {
        self.place(number).map(|(first, shape)| self.values.block_mut(first, shape))
    }

    fn place(&self, number: usize) -> Result<(usize, [usize; N])> {
        let len = self.len();
        if number >= len {
            let label = self.values.label();
            return Err(Error::invalid(format!("{label:?} has no patch {number}; use a number below {len}")));
        }
        self.values.raw.note_variable();
        Ok(self.places.host()?[number])
    }
}

/// For kernels. The host may call those that read no element.
#[device]
impl<T: Element, const N: usize> Patches<T, N> {
    /// The number of patches.
    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// Whether there is no patch.
    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// One patch. A number that is too large is a fault.
    #[track_caller]
    pub fn get(&self, number: usize) -> Slice<'_, T, N> {
        let (first, shape) = self.places[number];
        self.values.block(first, shape)
    }

    /// As [`get`](Self::get), but mutably.
    #[track_caller]
    pub fn get_mut(&mut self, number: usize) -> SliceMut<'_, T, N> {
        let (first, shape) = self.places[number];
        self.values.block_mut(first, shape)
    }

    /// The elements of all patches, one patch after another.
    pub fn values(&self) -> &View<T, 1> {
        &self.values
    }

    /// As [`values`](Self::values), but mutably.
    pub fn values_mut(&mut self) -> &mut View<T, 1> {
        &mut self.values
    }
}

impl<T: Element, const N: usize> Owner for Patches<T, N> {
    fn allocations<'a>(&'a self, visit: &mut dyn FnMut(Loan<'a>)) {
        self.places.allocations(visit);
        self.values.allocations(visit);
    }

    /// A graph may have recorded single patches.
    fn parameters(&self) -> Vec<isize> {
        let shapes = self.places.host().into_iter().flat_map(|places| (0..places.len()).flat_map(move |k| places[k].1));
        shapes.map(usize::cast_signed).collect()
    }
}
