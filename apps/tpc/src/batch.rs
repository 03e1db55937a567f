//! Many events in device memory.

use std::ops::Range;

use granum::prelude::*;

use crate::{Error, Event, Result, event::Span, geometry::ROWS_PER_EVENT};

/// Events on a device, each with its own copy of its data.
///
/// The tables are those of [`Event`], joined end to end, so that one launch serves all events. Rows, pads, signals and
/// samples are numbered through the whole batch.
#[derive(DeviceType)]
pub struct Batch {
    first_pad: Array<u32, 1>,
    first_signal: Array<u32, 1>,
    first_sample: Array<u32, 1>,
    pub(crate) pad: Array<u8, 1>,
    pub(crate) span: Array<Span, 1>,
    pub(crate) samples: Array<u16, 1>,
}

impl Batch {
    /// Copies events to the device of `q`, one at a time, so the host never holds the whole batch.
    ///
    /// # Errors
    /// If the batch has more than `u32::MAX` rows or samples, or does not fit on the device.
    pub fn new<'a>(
        q: &Queue,
        events: impl IntoIterator<Item = &'a Event, IntoIter: ExactSizeIterator + Clone>,
    ) -> Result<Self> {
        let events = events.into_iter();
        let total = Counts::of(events.clone())?;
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

    /// How many events there are.
    pub fn events(&self) -> usize {
        self.rows() / ROWS_PER_EVENT
    }

    pub(crate) fn rows(&self) -> usize {
        self.first_pad.len() - 1
    }

    pub(crate) fn signals(&self) -> usize {
        self.span.len()
    }
}

#[granum::device]
impl Batch {
    /// The pads of a row that saw charge. Two that follow each other here need not be adjacent in the detector.
    pub(crate) fn pads_of_row(&self, row: usize) -> Range<usize> {
        self.first_pad[row] as usize..self.first_pad[row + 1] as usize
    }

    pub(crate) fn signals_of_row(&self, row: usize) -> Range<usize> {
        let pads = self.pads_of_row(row);
        self.first_signal[pads.start] as usize..self.first_signal[pads.end] as usize
    }

    /// Never empty.
    pub(crate) fn signals_of_pad(&self, pad: usize) -> Range<usize> {
        self.first_signal[pad] as usize..self.first_signal[pad + 1] as usize
    }

    pub(crate) fn samples_of_signal(&self, signal: usize) -> Range<usize> {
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
    /// Adds up the events, and checks that `u32` can number everything in them.
    fn of<'a>(events: impl ExactSizeIterator<Item = &'a Event> + Clone) -> Result<Self> {
        let check = |what, count, limit| {
            if count <= limit { Ok(()) } else { Err(Error::BatchTooLarge { what, count, limit }) }
        };
        let limit = u64::from(u32::MAX);
        check("events", events.len() as u64, limit / ROWS_PER_EVENT as u64)?;
        // Every pad holds a signal and every signal a sample, so this bounds them too.
        check("samples", events.clone().map(|event| event.samples() as u64).sum(), limit)?;
        Ok(events.fold(Self::default(), Self::with))
    }

    fn with(self, event: &Event) -> Self {
        Self {
            rows: self.rows + ROWS_PER_EVENT,
            pads: self.pads + event.pads(),
            signals: self.signals + event.signals(),
            samples: self.samples + event.samples(),
        }
    }
}

fn shifted(offsets: &[u32], by: usize) -> Vec<u32> {
    offsets.iter().map(|offset| offset + by as u32).collect()
}

fn write<T: Element>(table: &mut View<T, 1>, at: usize, values: &[T]) -> granum::Result<()> {
    table.slice_mut(at..at + values.len()).copy_from_slice(values)
}
