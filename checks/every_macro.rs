//! A user's program, which scripts/try-install builds in each edition and under another name of the library.

use granum::prelude::*;

#[derive(Clone, Copy, Element, Row)]
struct Hit {
    charge: f64,
    place: [f32; 2],
}

#[derive(DeviceType)]
enum Gain<'a> {
    Flat(f64),
    Table(&'a View<f64, 1>),
}

#[granum::device]
trait Calibration {
    fn apply(&self, hit: Hit) -> f64;
}

#[granum::device]
impl Calibration for Gain<'_> {
    fn apply(&self, hit: Hit) -> f64 {
        match self {
            Gain::Flat(gain) => gain * hit.charge,
            Gain::Table(gains) if hit.place[0] >= 0.0 => entry(gains, hit.place[0] as usize) * hit.charge,
            Gain::Table(_) => 0.0,
        }
    }
}

#[granum::device]
fn entry<T: Number>(table: &View<T, 1>, at: usize) -> T {
    assert!(at < table.len(), "no gain at {at}");
    table[at]
}

fn main() -> granum::Result<()> {
    let q = Queue::auto()?;
    let hits = Soa::<Hit, ()>::from_slice(&q, "hits", &[Hit { charge: 2.0, place: [1.0, 0.0] }; 5])?;
    let gains = Array::from_slice(&q, "gains", [2], &[1.0, 10.0])?;
    for (gain, expected) in [(Gain::Flat(3.0), 30.0), (Gain::Table(&gains), 100.0)] {
        let total = kernel!(|team: Team| team.once(Sum, team.threads(0..hits.len()).sum(|i| gain.apply(hits.get(i)))));
        assert_eq!(q.parallel_reduce("total", Teams::new(1), Sum, total)?, expected);
    }
    Ok(())
}
