//! One event in host memory.

use std::ops::Range;

use granum::prelude::*;

use crate::geometry::{ROWS_PER_EVENT, Row};

/// The time bins that a signal covers, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Element)]
pub(crate) struct Span {
    pub earliest: u16,
    pub latest: u16,
}

/// What the detector recorded in one readout. Get one from [`Event::read`], [`Event::parse`] or [`Event::generate`].
///
/// Rows hold pads, pads hold signals and signals hold samples. Each level is a table of offsets into the next, closed
/// by an end marker. Most pads see no charge, and those are left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// Per row.
    pub(crate) first_pad: Vec<u32>,
    /// Per pad with charge. The signals of a pad run backwards in time.
    pub(crate) first_signal: Vec<u32>,
    /// Per signal.
    pub(crate) first_sample: Vec<u32>,
    /// Per signal: the number of its pad.
    pub(crate) pad: Vec<u8>,
    /// Per signal.
    pub(crate) span: Vec<Span>,
    pub(crate) samples: Vec<u16>,
}

impl Event {
    /// How many pads saw charge.
    pub fn pads(&self) -> usize {
        self.first_signal.len() - 1
    }

    /// How many signals there are.
    pub fn signals(&self) -> usize {
        self.span.len()
    }

    /// How many samples there are.
    pub fn samples(&self) -> usize {
        self.samples.len()
    }

    /// The first of the rows that have most signals.
    pub fn busiest_row(&self) -> Row {
        let busiest = (0..ROWS_PER_EVENT).rev().max_by_key(|&row| self.signals_of_row(row).len());
        Row::numbered(busiest.expect("the detector has rows"))
    }

    /// `row` counts through the detector, from 0.
    pub(crate) fn signals_of_row(&self, row: usize) -> Range<usize> {
        let [start, end] = [row, row + 1].map(|row| self.first_signal[self.first_pad[row] as usize] as usize);
        start..end
    }

    /// From the latest to the earliest.
    pub(crate) fn samples_of(&self, signal: usize) -> &[u16] {
        &self.samples[self.first_sample[signal] as usize..self.first_sample[signal + 1] as usize]
    }
}

/// Collects the signals of an event. Pads may come in any order, and the signals of each must run backwards in time.
#[derive(Default)]
pub(crate) struct Builder {
    /// The row from 0, the pad, the span, and where the samples begin.
    signals: Vec<(u16, u8, Span, u32)>,
    samples: Vec<u16>,
}

impl Builder {
    /// The casts are exact: a full detector has about 10^8 samples.
    pub fn add(&mut self, row: Row, pad: u8, latest: u16, samples: &[u16]) {
        let span = Span { earliest: latest + 1 - samples.len() as u16, latest };
        self.signals.push((row.number() as u16, pad, span, self.samples.len() as u32));
        self.samples.extend(samples);
    }

    pub fn finish(mut self) -> Event {
        self.signals.sort_by_key(|&(row, pad, ..)| (row, pad));
        let mut event = Event {
            first_pad: vec![],
            first_signal: vec![0],
            first_sample: vec![0],
            pad: self.signals.iter().map(|signal| signal.1).collect(),
            span: self.signals.iter().map(|signal| signal.2).collect(),
            samples: Vec::with_capacity(self.samples.len()),
        };
        for on_pad in self.signals.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            event.first_pad.resize(usize::from(on_pad[0].0) + 1, event.pads() as u32);
            for &(.., span, start) in on_pad {
                event.samples.extend(&self.samples[start as usize..][..=usize::from(span.latest - span.earliest)]);
                event.first_sample.push(event.samples.len() as u32);
            }
            event.first_signal.push(event.first_sample.len() as u32 - 1);
        }
        event.first_pad.resize(ROWS_PER_EVENT + 1, event.pads() as u32);
        event
    }
}
