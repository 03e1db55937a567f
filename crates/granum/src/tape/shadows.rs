//! The derivatives of variables during a sweep. Each *shadow* mirrors the whole of its variable's allocation.

use super::call::Argument;
use super::window::{Placement, Window};
use crate::array::allocation::Allocation;
use crate::array::{Array, Layout, layout::dense_strides};
use crate::error::Result;
use crate::language::Element;
use crate::order::Order;
use crate::queue::Queue;
use std::collections::HashMap;
use std::sync::Arc;

/// A variable that has no shadow here has one of zeros.
pub struct Shadows {
    q: Queue,
    /// Each with whether it is a user's seed, which must not be written.
    memories: HashMap<usize, (Arc<Allocation>, bool)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Read,
    Change,
    /// The caller stores every byte of the variable.
    Overwrite,
}

impl Shadows {
    pub(super) fn new(q: &Queue) -> Shadows {
        Shadows { q: q.clone(), memories: HashMap::new() }
    }

    pub(super) fn has(&self, argument: &Argument) -> bool {
        self.memories.contains_key(&argument.id())
    }

    pub(super) fn remove(&mut self, variable: usize) {
        self.memories.remove(&variable);
    }

    pub(super) fn window(&mut self, argument: &Argument, usage: Use) -> Result<Window> {
        let variable = &argument.variable;
        let memory = match self.memories.get(&variable.id) {
            Some((memory, is_lent)) if !is_lent || usage == Use::Read => memory.clone(),
            lent => {
                let bytes = Placement::dense(1, &[variable.bytes as u64]);
                let label = format!("the derivative of {}", variable.label);
                let own = Window::new(&self.q, &label, bytes.clone(), lent.is_none() && usage != Use::Overwrite)?;
                if let Some((memory, _)) = lent {
                    // SAFETY: the seed has this size and is borrowed, and the other is new.
                    unsafe { own.copy_from(&self.q, &Window { memory: memory.clone(), placement: bytes }) }?;
                }
                self.memories.insert(variable.id, (own.memory.clone(), false));
                own.memory
            }
        };
        Ok(Window { memory, placement: argument.placement.clone() })
    }

    /// Sets the shadow of an argument.
    ///
    /// # Safety
    /// The seed must have its shape and its type, and stay borrowed for as long as the shadows exist.
    pub(super) unsafe fn seed(&mut self, argument: &Argument, seed: &Window) -> Result<()> {
        let is_alike = seed.placement == argument.placement && seed.memory.bytes == argument.variable.bytes;
        if is_alike && argument.is_whole() && seed.memory.obstacle(&self.q).is_none() {
            self.memories.insert(argument.id(), (seed.memory.clone(), true));
            return Ok(());
        }
        seed.memory.queue.release()?;
        // SAFETY: as the caller promises.
        unsafe { self.window(argument, Use::Change)?.copy_from(&self.q, seed) }
    }

    /// The shadow of an argument as an array. If it `is_last`, nothing else asks for that variable.
    ///
    /// # Safety
    /// The argument must have this type and rank, and any bits must be a valid element.
    pub(super) unsafe fn array<T: Element, const N: usize>(
        &mut self,
        argument: &Argument,
        is_last: bool,
    ) -> Result<Array<T, N>> {
        let window = self.window(argument, Use::Read)?;
        let label = window.memory.label.clone();
        // SAFETY: as the caller promises. It is only read.
        let view = unsafe { window.typed::<T, N>() };
        let shape = view.shape();
        let order = [self.q.backend().order(), Order::Left, Order::Right]
            .into_iter()
            .find(|&order| view.raw.strides == dense_strides(shape, order));
        let layout = Layout { shape, order: order.filter(|&order| order != self.q.backend().order()) };
        if is_last && order.is_some() && argument.is_whole() && !self.memories[&argument.id()].1 {
            drop(window);
            let (memory, _) = self.memories.remove(&argument.id()).expect("it has just been used");
            let memory = Arc::into_inner(memory).expect("the sweep is over");
            return Array::around(&self.q, &label, layout, |_| Ok(memory));
        }
        let mut array =
            Array::allocate(&self.q, &format!("the derivative of {}", argument.variable.label), layout, false)?;
        array.copy_from(&view).map(|()| array)
    }
}
