//! What is known of a device before it is opened.

use crate::{Error, ErrorKind, Result};
use granum_ir::legalise::Target;

/// The PCI vendors that have a back end of their own.
pub(crate) const NVIDIA: u32 = 0x10de;
pub(crate) const AMD: u32 = 0x1002;

pub(crate) struct Facts {
    pub name: String,
    pub is_gpu: bool,
    pub target: Target,
    pub memory_bytes: usize,
    pub largest_array: usize,
    pub vendor: u32,
    /// The domain, the bus and the device on PCI.
    pub slot: Option<[u32; 3]>,
}

impl Facts {
    /// Whether a device that another driver shows is this card. In doubt, a vendor's cards are the same.
    pub fn may_be(&self, other: &Facts) -> bool {
        self.is_gpu
            && other.is_gpu
            && self.vendor == other.vendor
            && self.slot.zip(other.slot).is_none_or(|(a, b)| a == b)
    }
}

/// The cards of one back end. Each error says why there is none, or why one cannot be used, and what to install.
pub(crate) struct Cards<C> {
    family: &'static str,
    cards: Result<Vec<Result<C>>>,
}

pub(crate) fn unavailable(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unavailable, why)
}

impl<C: AsRef<Facts>> Cards<C> {
    pub fn new(family: &'static str, cards: Result<Vec<Result<C>>>) -> Self {
        Cards { family, cards }
    }

    pub fn get(&self, number: usize) -> Result<&C> {
        let fail = |why: &dyn std::fmt::Display| unavailable(format!("{}:{number} is unavailable: {why}", self.family));
        let cards = self.cards.as_ref().map_err(|why| fail(why))?;
        let missing = || fail(&format!("the driver shows {} devices, which are numbered from 0", cards.len()));
        cards.get(number).ok_or_else(missing)?.as_ref().map_err(|why| fail(why))
    }
}

/// [`Cards`] of any back end.
pub(crate) trait Family {
    /// How many cards the driver shows, whether or not they can be used.
    fn count(&self) -> Result<usize>;

    fn facts(&self, number: usize) -> Result<&Facts>;
}

impl<C: AsRef<Facts>> Family for Cards<C> {
    fn count(&self) -> Result<usize> {
        self.cards.as_ref().map(Vec::len).map_err(|why| unavailable(format!("{} is unavailable: {why}", self.family)))
    }

    fn facts(&self, number: usize) -> Result<&Facts> {
        self.get(number).map(C::as_ref)
    }
}
