//! Groups indices by a key, as cell lists need.

use crate::array::{Array, Slice};
use crate::error::{Error, Result};
use crate::language::{Body, Kernel};
use crate::queue::Queue;
use granum_macros::{DeviceType, kernel};

/// Indices that are grouped by key: bin `b` holds `order[offsets[b]..offsets[b + 1]]`, in ascending order.
#[derive(Debug, DeviceType)]
#[non_exhaustive]
pub struct Bins {
    /// One element for each bin, and one more.
    pub offsets: Array<u32, 1>,
    /// Each index once.
    pub order: Array<u32, 1>,
}

#[crate::device]
impl Bins {
    /// The indices in a bin.
    pub fn row(&self, bin: usize) -> Slice<'_, u32, 1> {
        self.order.slice(self.offsets[bin] as usize..self.offsets[bin + 1] as usize)
    }
}

impl Queue {
    /// Groups the indices `0..items` by the bin that `key` gives each. It does not wait.
    ///
    /// ```
    /// # use granum::prelude::*;
    /// # let q = Queue::auto()?;
    /// let x = Array::from_slice(&q, "x", [4], &[2.5, 0.1, 2.2, 0.9])?;
    /// let cells = q.bin("cells", 4, 3, kernel!(|i| x[i] as usize))?;
    /// assert_eq!([cells.offsets.to_vec()?, cells.order.to_vec()?], [[0, 2, 2, 4], [1, 3, 0, 2]]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there are 2^32 or more items or bins. A key that is not below `bins` is a fault.
    #[doc(alias = "BinSort")]
    pub fn bin(
        &self,
        label: &str,
        items: usize,
        bins: usize,
        mut key: Kernel<usize, usize, impl Body<usize, usize>>,
    ) -> Result<Bins> {
        if items.max(bins) > u32::MAX as usize {
            let problem = format!("{label:?} cannot have {items} items in {bins} bins");
            return Err(Error::invalid(format!("{problem}: the limit of each is {}; use `sort_by_key`", u32::MAX)));
        }
        let mut keys = Array::unwritten(self, label, [items])?;
        let mut order = Array::unwritten(self, label, [items])?;
        let classify = kernel!(|i: usize| {
            let bin = key.call(i);
            assert!(bin < bins, "item {i} has the key {bin}, and there are {bins} bins; keep the keys below that");
            keys[i] = bin as u32;
            order[i] = i as u32;
        });
        self.parallel_for(label, 0..items, classify)?;
        super::radix::sort_by_low_bits(self, &mut keys, &mut order, bins.next_power_of_two().ilog2())?;
        let first = kernel!(|[bin]: [usize; 1]| keys.partition_point(|key| key < bin as u32) as u32);
        Ok(Bins { offsets: Array::from_fn(self, label, [bins + 1], first)?, order })
    }
}
