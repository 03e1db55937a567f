//! Several structures of arrays, with different rows, as one value that a kernel captures.

use granum::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Element, Row)]
struct Numbered {
    id: usize,
}

#[derive(DeviceType)]
struct Collection {
    hits: Soa<Numbered, f64>,
    tracks: Soa<Numbered, f64>,
    vertices: Soa<Numbered, f64>,
}

#[granum::device]
fn fill(team: Team, part: &mut SoaView<Numbered, f64>, scalar: f64) {
    if team.is_first() {
        *part.scalars_mut() = scalar;
    }
    team.grid(0..part.len()).for_each(|id| part.set(id, Numbered { id }));
}

pub fn fill_and_check(q: &Queue) -> granum::Result<()> {
    let (hits, tracks, vertices) =
        (Soa::zeros(q, "hits", 300)?, Soa::zeros(q, "tracks", 42)?, Soa::zeros(q, "vertices", 0)?);
    let mut event = Collection { hits, tracks, vertices };
    let kernel = kernel!(|team: Team| {
        let Collection { hits, tracks, vertices } = &mut event;
        fill(team, hits, 1.0);
        fill(team, tracks, 2.0);
        fill(team, vertices, 3.0);
    });
    q.parallel_for("fill all", Teams::new(2).size(64), kernel)?;

    for (part, scalar) in [(&event.hits, 1.0), (&event.tracks, 2.0), (&event.vertices, 3.0)] {
        assert_eq!(part.host()?.scalars(), scalar);
        assert_eq!(part.to_vec()?, Vec::from_iter((0..part.len()).map(|id| Numbered { id })));
    }
    println!("A collection of three is right.");
    Ok(())
}
