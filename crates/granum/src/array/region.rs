//! Strided elements as plain bytes, so that the code that moves them exists once.

use super::raw::Raw;
use crate::Element;

pub(super) struct Region<'a> {
    size: usize,
    shape: &'a [usize],
    strides: &'a [usize],
}

impl Region<'_> {
    pub fn of<T: Element, const N: usize>(raw: &Raw<T, N>) -> Region<'_> {
        Region { size: size_of::<T>(), shape: &raw.shape, strides: &raw.strides }
    }

    /// The bytes of the elements themselves.
    pub fn bytes(&self) -> usize {
        self.shape.iter().fold(self.size, |bytes, &extent| bytes.wrapping_mul(extent))
    }

    /// The bytes from the start of the first element to the end of the last.
    pub fn span(&self) -> usize {
        let last = || self.axes().map(|(extent, stride)| (extent - 1) * stride).sum::<usize>();
        if self.bytes() == 0 { 0 } else { (last() + 1) * self.size }
    }

    /// Whether there are no gaps between the elements.
    pub fn is_dense(&self) -> bool {
        self.span() == self.bytes()
    }

    pub fn is_row_major(&self) -> bool {
        self.bytes() == 0 || self.run().0 == 0
    }

    fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// How many leading axes remain if the trailing ones that are contiguous make one run, and that run's elements.
    fn run(&self) -> (usize, usize) {
        let (mut outer, mut len) = (self.shape.len(), 1);
        for (extent, stride) in self.axes().rev() {
            if extent != 1 && stride != len {
                break;
            }
            (outer, len) = (outer - 1, len * extent);
        }
        (outer, len)
    }

    /// Visits the contiguous runs in row-major order, with the offset in the region, the offset among the packed
    /// elements, and the length, all in bytes.
    pub fn runs(&self, mut visit: impl FnMut(usize, usize, usize)) {
        if self.bytes() == 0 {
            return;
        }
        let ((outer, len), mut index, mut offset) = (self.run(), [0; granum_ir::ir::MAX_RANK], 0);
        for packed in (0..self.bytes()).step_by(len * self.size) {
            visit(offset * self.size, packed, len * self.size);
            for axis in (0..outer).rev() {
                (index[axis], offset) = (index[axis] + 1, offset + self.strides[axis]);
                if index[axis] < self.shape[axis] {
                    break;
                }
                (index[axis], offset) = (0, offset - self.shape[axis] * self.strides[axis]);
            }
        }
    }

    /// # Safety
    /// `start` must be readable where the elements are, and `packed` writable for all of them.
    pub unsafe fn gather(&self, start: *const u8, packed: *mut u8) {
        // SAFETY: each run lies within both.
        self.runs(|from, to, bytes| unsafe { start.add(from).copy_to_nonoverlapping(packed.add(to), bytes) });
    }

    /// # Safety
    /// `start` must be writable where the elements are, and `packed` readable for all of them.
    pub unsafe fn spread(&self, packed: *const u8, start: *mut u8) {
        // SAFETY: each run lies within both.
        self.runs(|to, from, bytes| unsafe { packed.add(from).copy_to_nonoverlapping(start.add(to), bytes) });
    }
}
