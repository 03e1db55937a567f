//! The dimensions of the detector and of its readout.

/// Sectors in the detector.
pub const SECTORS: usize = 24;

/// Pad rows in a sector.
pub const ROWS: usize = 45;

/// Pad rows in the detector, and so in an event.
pub const ROWS_PER_EVENT: usize = SECTORS * ROWS;

/// The length of each row, from the innermost outwards.
pub const PADS_PER_ROW: [u8; ROWS] = [
    88, 96, 104, 112, 118, 126, 134, 142, 150, 158, 166, 174, 182, // inner sector
    98, 100, 102, 104, 106, 106, 108, 110, 112, 112, 114, 116, 118, 120, 122, 122, // outer sector
    124, 126, 128, 128, 130, 132, 134, 136, 138, 138, 140, 142, 144, 144, 144, 144,
];

/// The length of the longest row.
pub const MAX_PADS: u8 = 182;

/// How many times a pad is sampled in an event.
pub const TIME_BINS: u16 = 512;

/// The largest value of a sample.
pub const MAX_ADC: u16 = 1023;
