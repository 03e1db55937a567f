//! How a product with a vector is divided among threads. That is chosen once, from the lengths of the rows.

use super::pattern::Pattern;
use granum::{DeviceLimits, Result, device, prelude::*};

/// On a CPU, rows of this mean length repay vectors and their gathers.
const SIMD_ROW: usize = 32;
/// On a GPU, each lane should have about this many entries of a row.
const ENTRIES_OF_LANE: usize = 8;
/// The most lanes that share a row.
pub(super) const MOST_LANES: usize = 32;
/// A launch with fewer lanes than this leaves a large GPU partly idle.
const FULL_LAUNCH: usize = 1 << 17;
/// A row with more entries has a tile to itself.
pub(super) const LONG_ROW: usize = 256;
/// The entries that a thread of a tile loads before it waits for the first.
pub(super) const IN_FLIGHT: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
pub(super) enum Method {
    /// A CPU goes through each row in a plain loop.
    Rows,
    /// The same, in small chunks of rows, because their work cannot be foreseen.
    UnevenRows,
    /// This many lanes share each row. A CPU takes as many as it has.
    Lanes(usize),
    /// A team of a GPU, with this many threads, takes each [`Tile`].
    Tiles(usize),
}

impl Method {
    fn choose(limits: DeviceLimits, rows: usize, entries: usize, longest: usize) -> Method {
        let mean = entries.div_ceil(rows.max(1));
        let is_even = longest <= (4 * mean).max(32) && mean <= 4 * LONG_ROW;
        match limits.lanes {
            None if !is_even => Method::UnevenRows,
            None if mean < SIMD_ROW => Method::Rows,
            None => Method::Lanes(8),
            Some(_) if !is_even => {
                // Small teams wait least at their barriers. But the longest row has just one team, and should be done
                // when the rest of the GPU, which works as fast as about 2^16 such threads, has done all the others.
                let needed = ((longest << 16) / entries).min(longest / ENTRIES_OF_LANE);
                Method::Tiles(needed.next_power_of_two().clamp(128, 1024).min(limits.team_size))
            }
            Some(_) if mean <= ENTRIES_OF_LANE => Method::Lanes(1),
            Some(most) => {
                let to_fill = (FULL_LAUNCH / rows).min(mean / 2);
                Method::Lanes(mean.div_ceil(ENTRIES_OF_LANE).max(to_fill).next_power_of_two().min(most).min(MOST_LANES))
            }
        }
    }
}

/// One long row, or consecutive short ones whose entries fit in a team's scratch.
#[derive(Clone, Copy, Debug, Element)]
#[repr(align(16))]
pub(super) struct Tile {
    pub first_row: u32,
    pub rows: u32,
    pub first_entry: u32,
    pub entries: u32,
}

#[derive(Debug, DeviceType)]
pub(super) struct Schedule {
    pub method: Method,
    /// Empty, unless the method uses them.
    pub tiles: Array<Tile, 1>,
    /// The most entries in a tile of short rows.
    pub widest: usize,
}

impl Schedule {
    pub fn new(q: &Queue, label: &str, pattern: &Pattern) -> Result<Schedule> {
        let rows = pattern.rows();
        let length = kernel!(|row: usize| pattern.range(row).len());
        let longest = q.parallel_reduce("sparse: longest row", 0..rows, Max, length)?;
        let method = Method::choose(q.device().limits(), rows, pattern.entries(), longest);
        let Method::Tiles(threads) = method else {
            return Ok(Schedule { method, tiles: Array::zeros(q, label, [0])?, widest: 0 });
        };
        // The limit keeps the scratch of any scalar within 48 KiB.
        let step = (IN_FLIGHT * threads).min(2048);
        Ok(Schedule { method, tiles: cut_into_tiles(q, label, pattern, step)?, widest: step + longest.min(LONG_ROW) })
    }
}

/// A tile begins on each side of a long row, and wherever the count of rows and entries passes a multiple of `step`.
#[device]
fn begins_tile(pattern: &Pattern, row: usize, step: usize) -> bool {
    if (row == 0) | (row == pattern.rows()) {
        return true;
    }
    let above = pattern.range(row - 1);
    let own = pattern.range(row);
    (above.len().max(own.len()) > LONG_ROW) | ((above.start + row - 1) / step != (own.start + row) / step)
}

fn cut_into_tiles(q: &Queue, label: &str, pattern: &Pattern, step: usize) -> Result<Array<Tile, 1>> {
    let rows = Array::from_fn(q, label, [pattern.rows() + 1], kernel!(|[row]| row as u32))?;
    let firsts = q.copy_if(label, &rows, kernel!(|row: u32| begins_tile(pattern, row as usize, step)))?;
    let count = firsts.len() - 1;
    let starts = &pattern.row_starts;
    // A very long row that began last would keep the whole GPU waiting, so the longest go first. The rest keep their
    // order, in which neighbours read the same parts of the vector.
    let urgency = kernel!(|k: usize| {
        let entries = starts[firsts[k + 1] as usize] - starts[firsts[k] as usize];
        (entries / 4096).leading_zeros() as usize
    });
    let order = q.bin(label, count, u32::BITS as usize + 1, urgency)?.order;
    let tile = kernel!(|[place]: [usize; 1]| {
        let k = order[place] as usize;
        let first_row = firsts[k];
        let first_entry = starts[first_row as usize];
        let entries = starts[firsts[k + 1] as usize] - first_entry;
        Tile { first_row, rows: firsts[k + 1] - first_row, first_entry, entries }
    });
    Array::from_fn(q, label, [count], tile)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_method_follows_the_lengths_of_the_rows() {
        let choose = |device: &str, [rows, mean, longest]: [usize; 3]| {
            Method::choose(device.parse::<Device>().unwrap().limits(), rows, rows * mean, longest)
        };
        let cases = [
            ([0, 0, 0], Method::Rows, Method::Lanes(1)),
            ([1 << 20, 7, 7], Method::Rows, Method::Lanes(1)),
            ([1 << 20, 60, 125], Method::Lanes(8), Method::Lanes(8)),
            ([1 << 20, 16, 5000], Method::UnevenRows, Method::Tiles(128)),
            ([1 << 20, 16, 1 << 16], Method::UnevenRows, Method::Tiles(256)),
        ];
        for (sizes, cpu, gpu) in cases {
            assert_eq!((choose("serial", sizes), choose("check", sizes)), (cpu, gpu), "{sizes:?}");
        }
    }
}
