//! Draws one row of pads as SVG: time across, pads upwards, samples in colour and clusters as crosses.

use std::fmt::{self, Display, Formatter};

use crate::{
    Cluster, Event,
    geometry::{MAX_ADC, Row},
};

/// The most that the plot takes, in pixels.
const PLOT: [f64; 2] = [1100.0, 620.0];
const LARGEST_CELL: f64 = 24.0;
/// Left, top, right and bottom.
const MARGINS: [f64; 4] = [64.0, 48.0, 104.0, 56.0];
/// The cells that are shown around those with charge.
const BORDER: i32 = 3;

/// A row of an event with its clusters. It displays as an SVG file.
pub struct Picture<'a> {
    /// The samples.
    pub event: &'a Event,
    /// Those of the whole event.
    pub clusters: &'a [Cluster],
    /// The one to draw.
    pub row: Row,
}

/// Maps the bins or pads from `first` to `last` to pixels.
struct Axis {
    first: i32,
    last: i32,
    /// The pixel at the outer edge of `first`, and the signed size of a cell.
    origin: f64,
    cell: f64,
}

impl Axis {
    fn around(values: impl Iterator<Item = i32> + Clone, least: i32, room: f64) -> Axis {
        let first = (values.clone().min().unwrap_or(least) - BORDER).max(least);
        // A plot of a few cells would be narrower than its title.
        let last = (values.max().unwrap_or(least) + BORDER).max(first + (room / LARGEST_CELL / 2.0) as i32);
        Axis { first, last, origin: 0.0, cell: (room / f64::from(last - first + 1)).min(LARGEST_CELL) }
    }

    fn length(&self) -> f64 {
        self.cell.abs() * f64::from(self.last - self.first + 1)
    }

    /// A whole number is the middle of its cell.
    fn pixel(&self, value: impl Into<f64>) -> f64 {
        self.origin + self.cell * (value.into() - f64::from(self.first) + 0.5)
    }

    fn ticks(&self) -> impl Iterator<Item = i32> {
        let step =
            [2, 5, 10, 20, 50].into_iter().find(|&step| f64::from(step) * self.cell.abs() >= 48.0).unwrap_or(100);
        (self.first..=self.last).filter(move |value| value % step == 0)
    }
}

/// Runs from 0 to 1, by the logarithm.
fn level(sample: u16) -> f64 {
    f64::from(sample).ln_1p() / f64::from(MAX_ADC).ln_1p()
}

fn colour(level: f64) -> String {
    format!("#{:x}", colorous::YELLOW_GREEN_BLUE.eval_continuous(0.1 + 0.9 * level))
}

impl Display for Picture<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let (Picture { event, row: Row { sector, row }, .. }, [left, top, right, bottom]) = (self, MARGINS);
        let signals = event.signals_of_row(self.row.number());
        let clusters: Vec<_> = self.clusters.iter().filter(|c| (c.sector, c.row) == (*sector, *row)).collect();
        let bins = event.span[signals.clone()].iter().flat_map(|span| [span.earliest.into(), span.latest.into()]);
        let x = Axis { origin: left, ..Axis::around(bins, 0, PLOT[0]) };
        let y = Axis::around(event.pad[signals.clone()].iter().map(|&pad| pad.into()), 1, PLOT[1]);
        let (wide, high, base) = (x.length(), y.length(), top + y.length());
        let y = Axis { origin: base, cell: -y.cell, ..y };
        let (width, height) = (left + wide + right, base + bottom);

        let text = |f: &mut Formatter, [x, y]: [f64; 2], anchor: &str, words: &dyn Display| {
            writeln!(f, r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{words}</text>"#)
        };
        let rectangle = |f: &mut Formatter, [x, y, width, height]: [f64; 4], fill: &str| {
            writeln!(f, r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{fill}"/>"#)
        };
        let style = r#"xmlns="http://www.w3.org/2000/svg" font-family="sans-serif" font-size="14""#;
        writeln!(f, r#"<svg {style} width="{width:.0}" height="{height:.0}" viewBox="0 0 {width:.0} {height:.0}">"#)?;
        rectangle(f, [0.0, 0.0, width, height], "white")?;
        let title =
            format!("Sector {sector}, row {row}. Signals: {}. Clusters (+): {}.", signals.len(), clusters.len());
        text(f, [left, top - 16.0], "start", &title)?;

        writeln!(f, r#"<g shape-rendering="crispEdges">"#)?;
        for signal in signals {
            let edge = y.pixel(f64::from(event.pad[signal]) + 0.5);
            for (bin, &sample) in (0..=event.span[signal].latest).rev().zip(event.samples_of(signal)) {
                rectangle(
                    f,
                    [x.pixel(f64::from(bin) - 0.5), edge, x.cell + 0.1, 0.1 - y.cell],
                    &colour(level(sample)),
                )?;
            }
        }
        let (bar, steps) = (left + wide + 20.0, 40);
        for step in (0..steps).map(f64::from) {
            let [level, part] = [step + 0.5, high].map(|value| value / f64::from(steps));
            rectangle(f, [bar, base - (step + 1.0) * part, 16.0, part + 0.1], &colour(level))?;
        }
        writeln!(f, "</g>")?;
        [0, 10, 100, 1000]
            .iter()
            .try_for_each(|&adc| text(f, [bar + 22.0, base - high * level(adc) + 5.0], "start", &adc))?;
        text(f, [bar, top - 16.0], "start", &"ADC")?;

        write!(f, r#"<path fill="none" stroke="black" d="M{left} {top}h{wide:.1}v{high:.1}h-{wide:.1}z"#)?;
        x.ticks().try_for_each(|bin| write!(f, "M{:.1} {base:.1}v5", x.pixel(bin)))?;
        y.ticks().try_for_each(|pad| write!(f, "M{left} {:.1}h-5", y.pixel(pad)))?;
        writeln!(f, r#""/>"#)?;
        x.ticks().try_for_each(|bin| text(f, [x.pixel(bin), base + 21.0], "middle", &bin))?;
        y.ticks().try_for_each(|pad| text(f, [left - 9.0, y.pixel(pad) + 5.0], "end", &pad))?;
        text(f, [left + wide / 2.0, base + 44.0], "middle", &"time bin")?;
        writeln!(
            f,
            r#"<text transform="translate(18 {:.1}) rotate(-90)" text-anchor="middle">pad</text>"#,
            top + high / 2.0
        )?;

        // A blob without charge has no position.
        for Cluster { signals, charge, pad, time, .. } in clusters.into_iter().filter(|cluster| cluster.charge > 0) {
            let cross = format!("M{:.1} {:.1}m-5 0h10m-5-5v10", x.pixel(*time), y.pixel(*pad));
            let about = format!("pad {pad:.2}, time {time:.2}, charge {charge}, signals {signals}");
            writeln!(f, r#"<path stroke="red" stroke-width="1.5" d="{cross}"><title>{about}</title></path>"#)?;
        }
        writeln!(f, "</svg>")
    }
}
