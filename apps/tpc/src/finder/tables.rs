//! A batch as the sweeps read it.

use std::ops::Range;

use granum::{Result, prelude::*};

use super::{shifted, write};
use crate::{Event, event::Span, geometry::ROWS_PER_EVENT};

/// The tables are those of [`Event`], joined end to end, so that one launch serves all events. Rows, pads, signals and
/// samples are numbered through the whole batch.
#[derive(DeviceType)]
pub(super) struct Tables {
    first_pad: Array<u32, 1>,
    first_signal: Array<u32, 1>,
    first_sample: Array<u32, 1>,
    pub pad: Array<u8, 1>,
    pub span: Array<Span, 1>,
    pub samples: Array<u16, 1>,
}

impl Tables {
    pub fn new<'a>(q: &Queue, events: impl Iterator<Item = &'a Event> + Clone) -> Result<Self> {
        let total = events.clone().fold(Counts::default(), Counts::with);
        let mut batch = Self {
            first_pad: Array::zeros(q, "first_pad", [total.rows + 1])?,
            first_signal: Array::zeros(q, "first_signal", [total.pads + 1])?,
            first_sample: Array::zeros(q, "first_sample", [total.signals + 1])?,
            pad: Array::zeros(q, "pad", [total.signals])?,
            span: Array::zeros(q, "span", [total.signals])?,
            samples: Array::zeros(q, "samples", [total.samples])?,
        };
        let mut before = Counts::default();
        for event in events {
            // An event's first offsets land on the end markers of the one before, and equal them.
            write(&mut batch.first_pad, before.rows, &shifted(&event.first_pad, before.pads))?;
            write(&mut batch.first_signal, before.pads, &shifted(&event.first_signal, before.signals))?;
            write(&mut batch.first_sample, before.signals, &shifted(&event.first_sample, before.samples))?;
            write(&mut batch.pad, before.signals, &event.pad)?;
            write(&mut batch.span, before.signals, &event.span)?;
            write(&mut batch.samples, before.samples, &event.samples)?;
            before = before.with(event);
        }
        Ok(batch)
    }

    pub fn events(&self) -> usize {
        self.rows() / ROWS_PER_EVENT
    }

    pub fn rows(&self) -> usize {
        self.first_pad.len() - 1
    }

    pub fn signals(&self) -> usize {
        self.span.len()
    }
}

#[granum::device]
impl Tables {
    /// The pads of a row that saw charge. Two that follow each other here need not be adjacent in the detector.
    pub fn pads_of_row(&self, row: usize) -> Range<usize> {
        self.first_pad[row] as usize..self.first_pad[row + 1] as usize
    }

    pub fn signals_of_row(&self, row: usize) -> Range<usize> {
        let pads = self.pads_of_row(row);
        self.first_signal[pads.start] as usize..self.first_signal[pads.end] as usize
    }

    /// Never empty.
    pub fn signals_of_pad(&self, pad: usize) -> Range<usize> {
        self.first_signal[pad] as usize..self.first_signal[pad + 1] as usize
    }

    pub fn samples_of_signal(&self, signal: usize) -> Range<usize> {
        self.first_sample[signal] as usize..self.first_sample[signal + 1] as usize
    }
}

/// The size of a run of events.
#[derive(Clone, Copy, Default)]
struct Counts {
    rows: usize,
    pads: usize,
    signals: usize,
    samples: usize,
}

impl Counts {
    fn with(self, event: &Event) -> Self {
        Self {
            rows: self.rows + ROWS_PER_EVENT,
            pads: self.pads + event.pads(),
            signals: self.signals + event.signals(),
            samples: self.samples + event.samples(),
        }
    }
}
