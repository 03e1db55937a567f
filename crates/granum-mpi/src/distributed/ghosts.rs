//! What fills and sums the ghost cells of a distributed array, apart from the array. A tape does both to derivatives.

use super::Blocks;
use super::halo::{Halo, Line, Local, Meanwhile};
use super::summing::Summing;
use crate::comm::Comm;
use granum::{Element, Result, View};
use std::cell::{OnceCell, RefCell};

pub struct Ghosts<'c, T, const N: usize> {
    pub comm: &'c Comm,
    pub blocks: Blocks<N>,
    pub line: Line,
    /// Made at the first call that needs it.
    pub summing: OnceCell<Summing<'c, N>>,
    halo: RefCell<Halo<T, N>>,
    /// The shape and the strides of the array for which the halo was made.
    layout: [[usize; N]; 2],
}

impl<'c, T: Element, const N: usize> Ghosts<'c, T, N> {
    /// The halo must have been made for `local`. This must directly follow an agreement.
    pub fn new(comm: &'c Comm, blocks: Blocks<N>, halo: Halo<T, N>, local: &View<T, N>) -> Self {
        let layout = [local.shape(), local.strides()];
        Ghosts { comm, blocks, line: comm.halo_tag(), summing: OnceCell::new(), halo: RefCell::new(halo), layout }
    }

    /// As [`Halo::exchange`].
    ///
    /// # Panics
    /// Unless `local` is laid out as the local array was, in memory of the rank's device.
    pub fn exchange<L: Local<T, N> + ?Sized>(&self, local: &mut L, meanwhile: Option<&mut Meanwhile<L>>) -> Result<()> {
        self.comm.refuse_if_alone()?;
        let view = local.view();
        assert_eq!([view.shape(), view.strides()], self.layout, "the layout of {:?}", view.label());
        assert_eq!(view.device(), self.comm.queue().device(), "the device of {:?}", view.label());
        // SAFETY: that has just been checked.
        unsafe { self.halo.borrow_mut().exchange(self.comm, &self.line, local, meanwhile) }
    }
}
