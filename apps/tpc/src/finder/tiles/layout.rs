//! A batch as the tiles' kernels read it. It holds what the files hold, and nothing that is computed from samples.

use std::ops::Range;

use granum::{Result, prelude::*};

use crate::{
    Event,
    finder::{shifted, write},
    geometry::{ROWS_PER_EVENT, TIME_BINS},
};

/// A tile is as many whole rows of one event as have this many signals, or one longer row. That is a few for each
/// thread of a GPU's team, and about 10 KB of scratch.
const TILE_SIGNALS: usize = 1024;

/// Eight samples of a signal, four to a word with the latest lowest, and zeroes after its end. Nine in ten of STAR's
/// signals need only one group, so the loop over them seldom surprises a CPU or splits a warp.
#[derive(Clone, Copy, Element)]
pub struct Group([u64; 2]);

pub const GROUP: usize = 8;

impl Group {
    fn new(samples: &[u16]) -> Group {
        let mut words = [0; 2];
        samples.iter().enumerate().for_each(|(k, &sample)| words[k / 4] |= u64::from(sample) << (k % 4 * 16));
        Group(words)
    }
}

#[granum::device]
impl Group {
    /// The sum of the samples, and that of each times its place in the group.
    pub fn sums(self) -> (u32, u32) {
        // The top quarter of a product adds up each quarter of the word times one of the weights. Samples have 10 bits,
        // so no quarter carries into the next.
        let dot = |word: u64, weights: u64| (word.wrapping_mul(weights) >> 48) as u32;
        let Group([low, high]) = self;
        (dot(low + high, 0x0001_0001_0001_0001), dot(low, 0x0000_0001_0002_0003) + dot(high, 0x0004_0005_0006_0007))
    }
}

/// How far apart the cells of one time bin are on adjacent pads.
pub const PAD: u32 = TIME_BINS as u32;
/// There is no pad 0, so no pad is adjacent to one of another row.
pub const ROW: u32 = 256 * PAD;

/// The cells of a signal. Cells are numbered through the detector by row, pad and falling time, as the signals are.
#[derive(Clone, Copy, Element)]
pub struct Cells {
    pub first: u32,
    pub last: u32,
}

/// Each table of offsets has an end marker.
#[derive(DeviceType)]
pub struct Tiles {
    /// Per event.
    pub first_tile: Array<u32, 1>,
    /// Per tile.
    first_signal: Array<u32, 1>,
    /// Per signal.
    first_group: Array<u32, 1>,
    /// Per signal.
    pub cells: Array<Cells, 1>,
    pub groups: Array<Group, 1>,
    /// The signals of the largest tile.
    pub largest: usize,
}

/// The first signal of each tile.
fn cut(event: &Event) -> Vec<u32> {
    let mut starts = Vec::<u32>::new();
    for signals in (0..ROWS_PER_EVENT).map(|row| event.signals_of_row(row)).filter(|signals| !signals.is_empty()) {
        if starts.last().is_none_or(|&start| signals.end - start as usize > TILE_SIGNALS) {
            starts.push(signals.start as u32);
        }
    }
    starts
}

impl Tiles {
    pub fn new<'a>(q: &Queue, events: impl Iterator<Item = &'a Event> + Clone) -> Result<Self> {
        let (mut first_tile, mut first_signal, mut signals, mut groups) = (vec![0], Vec::new(), 0, 0);
        for event in events.clone() {
            first_signal.extend(shifted(&cut(event), signals));
            first_tile.push(first_signal.len() as u32);
            signals += event.signals();
            groups += (0..event.signals()).map(|signal| event.samples_of(signal).len().div_ceil(GROUP)).sum::<usize>();
        }
        first_signal.push(signals as u32);
        let mut tiles = Self {
            first_tile: Array::from_slice(q, "first_tile", [first_tile.len()], &first_tile)?,
            first_signal: Array::from_slice(q, "first_signal", [first_signal.len()], &first_signal)?,
            first_group: Array::zeros(q, "first_group", [signals + 1])?,
            cells: Array::zeros(q, "cells", [signals])?,
            groups: Array::zeros(q, "groups", [groups])?,
            largest: first_signal.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0) as usize,
        };
        let (mut signals_before, mut groups_before) = (0, 0);
        let (mut ends, mut cells, mut groups) = (Vec::new(), Vec::new(), Vec::new());
        for event in events {
            for row in 0..ROWS_PER_EVENT {
                for signal in event.signals_of_row(row) {
                    let (span, samples) = (event.span[signal], event.samples_of(signal));
                    let cell = |time| row as u32 * ROW + u32::from(event.pad[signal]) * PAD + PAD - 1 - u32::from(time);
                    cells.push(Cells { first: cell(span.latest), last: cell(span.earliest) });
                    groups.extend(samples.chunks(GROUP).map(Group::new));
                    ends.push((groups_before + groups.len()) as u32);
                }
            }
            write(&mut tiles.first_group, signals_before + 1, &ends)?;
            write(&mut tiles.cells, signals_before, &cells)?;
            write(&mut tiles.groups, groups_before, &groups)?;
            (signals_before, groups_before) = (signals_before + cells.len(), groups_before + groups.len());
            ends.clear();
            cells.clear();
            groups.clear();
        }
        Ok(tiles)
    }

    pub fn count(&self) -> usize {
        self.first_signal.len() - 1
    }
}

#[granum::device]
impl Tiles {
    pub fn signals_of_tile(&self, tile: usize) -> Range<usize> {
        self.first_signal[tile] as usize..self.first_signal[tile + 1] as usize
    }

    pub fn groups_of_signal(&self, signal: usize) -> Range<usize> {
        self.first_group[signal] as usize..self.first_group[signal + 1] as usize
    }
}
