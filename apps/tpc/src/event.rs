//! One event in host memory.

use granum::prelude::*;

use crate::geometry::ROWS_PER_EVENT;

/// The time bins that a signal covers, both ends included.
#[derive(Clone, Copy, Debug, Element)]
pub(crate) struct Span {
    pub earliest: u16,
    pub latest: u16,
}

/// A run of consecutive samples on one pad, from the latest to the earliest.
pub(crate) struct Signal {
    pub span: Span,
    pub samples: Vec<u16>,
}

/// Where a pad lies. The order is that of an [`Event`]'s tables.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Address {
    /// The row among all those of the detector, from 0.
    pub row: usize,
    /// The pad in its row, from 1.
    pub pad: u8,
}

/// What the detector recorded in one readout. Get one from [`Event::read`] or [`Event::parse`].
///
/// Rows hold pads, pads hold signals and signals hold samples. Each level is a table of offsets into the next, closed
/// by an end marker. Most pads see no charge, and those are left out.
#[derive(Clone, Debug)]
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
    /// Packs pads that come in ascending order of address.
    pub(crate) fn pack(pads: impl IntoIterator<Item = (Address, Vec<Signal>)>) -> Self {
        let mut event = Self {
            first_pad: vec![],
            first_signal: vec![0],
            first_sample: vec![0],
            pad: vec![],
            span: vec![],
            samples: vec![],
        };
        // The casts are exact: a full detector has about 10^8 samples.
        for (address, signals) in pads.into_iter().filter(|(_, signals)| !signals.is_empty()) {
            event.first_pad.resize(address.row + 1, event.pads() as u32);
            for signal in signals {
                event.pad.push(address.pad);
                event.span.push(signal.span);
                event.samples.extend(signal.samples);
                event.first_sample.push(event.samples.len() as u32);
            }
            event.first_signal.push(event.signals() as u32);
        }
        event.first_pad.resize(ROWS_PER_EVENT + 1, event.pads() as u32);
        event
    }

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
}
