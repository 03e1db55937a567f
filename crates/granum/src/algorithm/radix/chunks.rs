//! The parts of a sort on a CPU: one thread walks each.

use super::{DIGITS, Pairs, Parts, digit};
use crate::algorithm::launcher::Launcher;
use crate::array::View;
use crate::error::Result;
use crate::language::{Element, Number};
use granum_macros::{DeviceType, device, kernel};
use std::ops::Range;

/// A shorter chunk would spend its time on its counters.
const LEAST_LEN: usize = 1 << 16;
const MOST_CHUNKS: usize = 1024;

#[derive(DeviceType)]
pub(super) struct Chunks {
    count: usize,
    each: usize,
    len: usize,
}

#[device]
impl Chunks {
    fn range(&self, chunk: usize) -> Range<usize> {
        chunk * self.each..self.len.min((chunk + 1) * self.each)
    }
}

impl Parts for Chunks {
    fn new(len: usize) -> Self {
        let each = len.div_ceil(MOST_CHUNKS).max(LEAST_LEN);
        Chunks { count: len.div_ceil(each), each, len }
    }

    fn parts(&self) -> usize {
        self.count
    }

    fn count<K: Number>(
        &self,
        q: &impl Launcher,
        table: &mut View<usize, 1>,
        keys: &View<K, 1>,
        shift: u32,
    ) -> Result<()> {
        let kernel = kernel!(|chunk: usize| {
            let mut counts = [0; DIGITS];
            for i in self.range(chunk) {
                counts[digit(keys[i], shift)] += 1;
            }
            for (digit, count) in counts.into_iter().enumerate() {
                table[digit * self.count + chunk] = count;
            }
        });
        q.each("sort: count", 0..self.count, kernel)
    }

    fn distribute<K: Number, V: Element>(
        &self,
        q: &impl Launcher,
        table: &View<usize, 1>,
        (to_keys, to_values): Pairs<K, V>,
        (keys, values): (&View<K, 1>, &View<V, 1>),
        shift: u32,
    ) -> Result<()> {
        let kernel = kernel!(|chunk: usize| {
            let mut places = [0; DIGITS];
            for (digit, place) in places.iter_mut().enumerate() {
                *place = table[digit * self.count + chunk];
            }
            for i in self.range(chunk) {
                let key = keys[i];
                let place = places[digit(key, shift)];
                places[digit(key, shift)] = place + 1;
                to_keys[place] = key;
                if V::WORDS > 0 {
                    to_values[place] = values[i];
                }
            }
        });
        q.each("sort: distribute", 0..self.count, kernel)
    }
}
