//! Random events, and a second way to cluster them that shares no code with the finder.

use std::collections::BTreeMap;

use granum_tpc::{
    Cluster, Event,
    geometry::{MAX_ADC, PADS_PER_ROW, ROWS, SECTORS, TIME_BINS},
};

/// Sector, row, pad and time bin.
type Cell = (u8, u8, u8, u16);

/// An event as a picture: the sample of each cell that has one.
#[derive(Default)]
pub struct Picture(pub BTreeMap<Cell, u16>);

impl Picture {
    /// Scatters samples over a few windows of the detector, at the edges of rows and of time as well as inside.
    /// Densities near 0.6 give long, branching blobs.
    pub fn random(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut picture = Self::default();
        for _ in 0..rng.u8(1..8) {
            let (sector, row) = (near_edges(&mut rng, SECTORS - 1) + 1, near_edges(&mut rng, ROWS - 1) + 1);
            let (pads, bins) = (rng.u8(1..=80), rng.u16(1..=20));
            let first_pad = near_edges(&mut rng, usize::from(PADS_PER_ROW[row - 1] - pads)) as u8 + 1;
            let first_bin = near_edges(&mut rng, usize::from(TIME_BINS - bins)) as u16;
            let density = 0.05 + 0.7 * rng.f64();
            for pad in first_pad..first_pad + pads {
                for time in first_bin..first_bin + bins {
                    if rng.f64() < density {
                        let sample = near_edges(&mut rng, MAX_ADC.into()) as u16;
                        picture.0.insert((sector as u8, row as u8, pad, time), sample);
                    }
                }
            }
        }
        picture
    }

    /// Goes through the text format, with the lines in no order.
    pub fn to_event(&self) -> Event {
        let cells: Vec<(Cell, u16)> = self.0.iter().rev().map(|(&cell, &sample)| (cell, sample)).collect();
        let pad_of = |((sector, row, pad, _), _): (Cell, u16)| (sector, row, pad);
        let mut lines = Vec::new();
        for on_pad in cells.chunk_by(|&a, &b| pad_of(a) == pad_of(b)) {
            let (sector, row, pad) = pad_of(on_pad[0]);
            let mut line = format!("{sector} {row} {pad}");
            for signal in on_pad.chunk_by(|((.., later), _), ((.., earlier), _)| *later == earlier + 1) {
                let ((.., latest), _) = signal[0];
                line += &format!(" {} -1 {latest}", signal.len());
                line.extend(signal.iter().map(|(_, sample)| format!(" {sample}")));
            }
            lines.push(line + " 0");
        }
        fastrand::Rng::with_seed(0).shuffle(&mut lines);
        Event::parse(lines.join("\n").as_bytes()).unwrap()
    }

    /// Joins single cells that share a side, by union-find.
    pub fn clusters(&self) -> Vec<Cluster> {
        let cells: Vec<Cell> = self.0.keys().copied().collect();
        let mut parent: Vec<usize> = (0..cells.len()).collect();
        for (index, &(sector, row, pad, time)) in cells.iter().enumerate() {
            for neighbour in [(sector, row, pad + 1, time), (sector, row, pad, time + 1)] {
                if let Ok(other) = cells.binary_search(&neighbour) {
                    let (a, b) = (find(&mut parent, index), find(&mut parent, other));
                    parent[a] = b;
                }
            }
        }
        let mut blobs = BTreeMap::<usize, Vec<Cell>>::new();
        for (index, &cell) in cells.iter().enumerate() {
            blobs.entry(find(&mut parent, index)).or_default().push(cell);
        }
        blobs.values().map(|blob| self.measure(blob)).collect()
    }

    fn measure(&self, blob: &[Cell]) -> Cluster {
        let sum =
            |factor: fn(&Cell) -> u64| blob.iter().map(|cell| u64::from(self.0[cell]) * factor(cell)).sum::<u64>();
        let charge = sum(|_| 1);
        let mean = |moment: u64| if charge == 0 { 0.0 } else { moment as f64 / charge as f64 };
        let heads_signal = |&&(sector, row, pad, time): &&Cell| !self.0.contains_key(&(sector, row, pad, time + 1));
        Cluster {
            sector: blob[0].0,
            row: blob[0].1,
            signals: blob.iter().filter(heads_signal).count().try_into().unwrap(),
            charge: charge.try_into().unwrap(),
            pad: mean(sum(|&(_, _, pad, _)| pad.into())),
            time: mean(sum(|&(.., time)| time.into())),
        }
    }
}

/// A number up to `max`; half of the time it is 0 or `max`.
fn near_edges(rng: &mut fastrand::Rng, max: usize) -> usize {
    match rng.u8(0..4) {
        0 => 0,
        1 => max,
        _ => rng.usize(0..=max),
    }
}

fn find(parent: &mut [usize], mut item: usize) -> usize {
    while parent[item] != item {
        parent[item] = parent[parent[item]];
        item = parent[item];
    }
    item
}
