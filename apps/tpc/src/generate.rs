//! Synthetic events. They look like recorded ones to the finder, and are no simulation of the physics.

use std::cmp::Reverse;

use granum::Rng;

use crate::{
    Event,
    event::Builder,
    geometry::{MAX_ADC, PADS_PER_ROW, ROWS, ROWS_PER_EVENT, Row, SECTORS, TIME_BINS},
};

/// The readout drops smaller samples.
const THRESHOLD: u32 = 3;
/// A track leaves charge up to this many widths from where it crosses a row.
const REACH: f64 = 3.5;
/// The widths of a track that crosses at a right angle, in pads and in time bins.
const WIDTHS: [f64; 2] = [0.7, 1.1];

/// A pad, a time bin and the charge that one track leaves there.
type Deposit = (u8, Reverse<u16>, u32);

impl Event {
    /// Event `number` of the series that `seed` names. Its tracks bend through one sector each, and leave a bell of
    /// charge on each row that they cross. With 300 tracks it is about as large as the recorded STAR event.
    pub fn generate(seed: u64, number: u64, tracks: u16) -> Event {
        let mut rows = vec![Vec::new(); ROWS_PER_EVENT];
        for track in 0..tracks {
            let mut rng = Rng::new(seed, [number, track.into()]);
            let sector = rng.range(0..SECTORS);
            cross(&mut rng, &mut rows[sector * ROWS..][..ROWS]);
        }
        let mut signals = Builder::default();
        for (row, deposits) in rows.iter_mut().enumerate() {
            read_out(Row::numbered(row), deposits, &mut signals);
        }
        signals.finish()
    }
}

/// Sends one track through the rows of a sector.
fn cross(rng: &mut Rng, rows: &mut [Vec<Deposit>]) {
    let mut within = |low: f64, high: f64| low + (high - low) * rng.uniform::<f64>();
    // The place across a row runs from 0 to 1, and so does the way outwards.
    let (start, slope, bend) = (within(0.0, 1.0), within(-0.5, 0.5), within(-1.0, 1.0));
    let (time, drift, height) = (within(20.0, 430.0), within(-150.0, 50.0), within(2.8, 4.6));
    for (row, deposits) in rows.iter_mut().enumerate() {
        let (out, pads) = (row as f64 / ROWS as f64, f64::from(PADS_PER_ROW[row]));
        let (across, time) = (start + (slope + bend * out) * out, time + drift * out);
        if !(0.0..1.0).contains(&across) || time < 0.0 {
            return;
        }
        let peak = (height + 0.5 * rng.normal::<f64>()).exp();
        // A track that is inclined to the row spreads its charge along it.
        let width = WIDTHS[0] * (3.0 * (slope + 2.0 * bend * out)).hypot(1.0);
        let in_time: Vec<_> =
            bell(time, WIDTHS[1] * (drift / 100.0).hypot(1.0), 0.0, f64::from(TIME_BINS - 1)).collect();
        for (pad, on_pad) in bell(0.5 + across * pads, width, 1.0, pads) {
            let charges =
                in_time.iter().map(|&(bin, in_bin)| (pad as u8, Reverse(bin), (peak * on_pad * in_bin) as u32));
            deposits.extend(charges.filter(|&(.., charge)| charge > 0));
        }
    }
}

/// The whole numbers near `centre` from `first` to `last`, each with the height of a Gaussian there.
fn bell(centre: f64, width: f64, first: f64, last: f64) -> impl Iterator<Item = (u16, f64)> {
    let [first, last] = [(centre - REACH * width).ceil().max(first), (centre + REACH * width).min(last)];
    (first as u16..=last as u16).map(move |at| (at, (-0.5 * ((f64::from(at) - centre) / width).powi(2)).exp()))
}

/// Adds up the charge in each cell of a row, and keeps the runs of cells that reach the threshold.
fn read_out(row: Row, deposits: &mut [Deposit], signals: &mut Builder) {
    deposits.sort_unstable();
    let cells = deposits.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1));
    let cells = cells.map(|cell| (cell[0].0, cell[0].1.0, cell.iter().map(|deposit| deposit.2).sum::<u32>()));
    let cells: Vec<_> = cells.filter(|&(.., charge)| charge >= THRESHOLD).collect();
    for run in cells.chunk_by(|later, earlier| later.0 == earlier.0 && later.1 == earlier.1 + 1) {
        let samples: Vec<_> = run.iter().map(|&(.., charge)| charge.min(MAX_ADC.into()) as u16).collect();
        signals.add(row, run[0].0, run[0].1, &samples);
    }
}
