//! The dimensions of the detector and of its readout.

use std::str::FromStr;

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

/// One row of pads. It parses from `SECTOR:ROW`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    /// From 1.
    pub(crate) sector: u8,
    /// In that sector, from 1.
    pub(crate) row: u8,
}

impl Row {
    /// `number` counts through the detector, from 0.
    pub(crate) fn numbered(number: usize) -> Row {
        Row { sector: (number / ROWS + 1) as u8, row: (number % ROWS + 1) as u8 }
    }

    pub(crate) fn number(self) -> usize {
        usize::from(self.sector - 1) * ROWS + usize::from(self.row - 1)
    }
}

impl FromStr for Row {
    type Err = String;

    fn from_str(text: &str) -> Result<Row, String> {
        let number = |word: &str, most| word.parse().ok().filter(|&number: &u8| (1..=most).contains(&number.into()));
        let row = |(sector, row)| Some(Row { sector: number(sector, SECTORS)?, row: number(row, ROWS)? });
        let remedy = || format!("give SECTOR:ROW, with a sector from 1 to {SECTORS} and a row from 1 to {ROWS}");
        text.split_once(':').and_then(row).ok_or_else(remedy)
    }
}
