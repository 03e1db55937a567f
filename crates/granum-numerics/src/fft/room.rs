//! Work arrays, which a plan keeps between its transforms because a new array costs a pass to clear.

use super::lines::memory_order;
use granum::{Result, prelude::*};
use num_complex::Complex;

pub struct Room<T: Real> {
    q: Queue,
    /// A stack, so that nested loans get the same arrays each time.
    spare: Vec<Array<Complex<T>, 1>>,
}

impl<T: Real> Room<T> {
    pub fn new(q: &Queue) -> Self {
        Room { q: q.clone(), spare: Vec::new() }
    }

    /// Lends a view without gaps, whose axes lie in memory in the order of `strides`. Its elements are unspecified.
    pub fn lend<const N: usize, R>(
        &mut self,
        shape: [usize; N],
        strides: [usize; N],
        work: impl FnOnce(&mut View<Complex<T>, N>, &mut Self) -> Result<R>,
    ) -> Result<R> {
        let len = shape.iter().product();
        let mut array = match self.spare.pop().filter(|array| array.len() >= len) {
            Some(array) => array,
            None => Array::zeros(&self.q, "fft work", [len])?,
        };
        let order = memory_order(strides);
        let mut places = [0; N];
        order.iter().enumerate().for_each(|(place, &axis)| places[axis] = place);
        // After an error the array is dropped, because a fault may have made it unreadable.
        let result = work(&mut array.slice_mut(..len).reshape(order.map(|axis| shape[axis])).permute(places), self)?;
        self.spare.push(array);
        Ok(result)
    }
}
