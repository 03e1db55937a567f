//! Cuts an array into pieces that fit a buffer, and reports the progress through them.

use crate::description::Description;
use crate::source::Piece;
use granum::Result;
use std::{fmt, sync::Arc};

/// How far the reading or writing of one array has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The array's name in the file.
    pub name: &'a str,
    /// The bytes that have been moved, before any compression.
    pub done: u64,
    /// What `done` is in the last report.
    pub total: u64,
}

type Hook = dyn Fn(Progress) + Send + Sync;

/// How arrays are moved. The default is a buffer of 8 MiB, no compression and no hook.
#[derive(Clone)]
pub struct Options {
    pub(crate) buffer: usize,
    pub(crate) is_compressed: bool,
    hook: Option<Arc<Hook>>,
}

impl Default for Options {
    fn default() -> Options {
        Options { buffer: 8 << 20, is_compressed: false, hook: None }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Options {
        Options::default()
    }

    /// Moves at most this many bytes at a time, but at least one element, or one chunk of a compressed HDF5 dataset.
    /// The host holds up to three copies of them.
    #[must_use]
    pub fn buffer(self, bytes: usize) -> Options {
        Options { buffer: bytes, ..self }
    }

    /// Compresses what is written, with deflate, which loses nothing. Reading needs no option.
    #[must_use]
    pub fn compressed(self, is_compressed: bool) -> Options {
        Options { is_compressed, ..self }
    }

    /// Calls `hook` at the start of each array, and after each piece of it.
    #[must_use]
    pub fn on_progress(self, hook: impl Fn(Progress) + Send + Sync + 'static) -> Options {
        Options { hook: Some(Arc::new(hook)), ..self }
    }

    fn report(&self, progress: Progress) {
        if let Some(hook) = &self.hook {
            hook(progress);
        }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("Options");
        fields.field("buffer", &self.buffer).field("compressed", &self.is_compressed).finish_non_exhaustive()
    }
}

/// Receives a piece, and a buffer of its size.
pub(crate) type Visit<'a> = dyn FnMut(&Piece, &mut [u8]) -> Result<()> + 'a;

/// A way through an array. Without a grain, each piece continues the one before in the order of `axes`.
pub(crate) struct Walk {
    shape: Vec<usize>,
    element_size: usize,
    /// From the slowest to the fastest.
    pub axes: Vec<usize>,
    /// No box of this shape is cut.
    pub grain: Vec<usize>,
    /// How far the first such box begins before the array, on each axis.
    pub phase: Vec<usize>,
    /// How often the array is gone through. Each pass moves an equal share of every element.
    pub passes: usize,
}

impl Walk {
    pub fn row_major(array: &Description) -> Walk {
        let rank = array.shape.len();
        Walk {
            shape: array.shape.clone(),
            element_size: array.element_size(),
            axes: (0..rank).collect(),
            grain: vec![1; rank],
            phase: vec![0; rank],
            passes: 1,
        }
    }

    /// The shape of the largest piece, which grows from the fastest axis until the buffer is full.
    pub fn tile(&self, options: &Options) -> Vec<usize> {
        let room = options.buffer / self.element_size;
        let reach = |axis: usize| self.phase[axis] + self.shape[axis];
        let mut tile: Vec<usize> = (0..self.shape.len()).map(|axis| self.grain[axis].min(reach(axis))).collect();
        for &axis in self.axes.iter().rev() {
            tile[axis] = 1;
            let fitting = tile.iter().fold(room, |room, extent| room / extent);
            if fitting < reach(axis) {
                tile[axis] = (fitting / self.grain[axis]).max(1) * self.grain[axis];
                break;
            }
            tile[axis] = reach(axis);
        }
        tile
    }

    pub fn run(&self, name: &str, options: &Options, visit: &mut Visit) -> Result<()> {
        let is_empty = self.shape.contains(&0);
        let total = if is_empty { 0 } else { (self.shape.iter().product::<usize>() * self.element_size) as u64 };
        let mut progress = Progress { name, done: 0, total };
        options.report(progress);
        if is_empty {
            return Ok(());
        }
        let tile = self.tile(options);
        let counts: Vec<usize> =
            (0..tile.len()).map(|axis| (self.phase[axis] + self.shape[axis]).div_ceil(tile[axis])).collect();
        let mut piece = Piece { ranges: vec![0..0; tile.len()], axes: self.axes.clone() };
        let mut buffer = Vec::new();
        for number in 0..self.passes * counts.iter().product::<usize>() {
            let mut rest = number;
            for &axis in self.axes.iter().rev() {
                let start = rest % counts[axis] * tile[axis];
                let end = start + tile[axis] - self.phase[axis];
                piece.ranges[axis] = start.saturating_sub(self.phase[axis])..end.min(self.shape[axis]);
                rest /= counts[axis];
            }
            buffer.resize(piece.elements() * self.element_size, 0);
            visit(&piece, &mut buffer)?;
            progress.done += (buffer.len() / self.passes) as u64;
            options.report(progress);
        }
        Ok(())
    }
}
