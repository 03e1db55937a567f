//! A structure of arrays: filled by rows on the device, moved in one transfer, and checked on the host.

use granum::prelude::*;

type Matrix = [[f64; 6]; 3];

#[derive(Clone, Copy, Debug, PartialEq, Element, Row)]
struct Hit {
    x: f64,
    y: f64,
    z: f64,
    id: i32,
    flags: [i16; 4],
    m: Matrix,
}

/// What all rows share.
#[derive(Clone, Copy, Element)]
struct Header {
    r: f64,
}

const FLAGS: [i16; 4] = [6, 4, 2, 0];

/// Fills `rows` rows, whose `x` cycles through `xs`, and checks them.
pub fn fill_and_check(q: &Queue, rows: usize, xs: [f64; 3]) -> granum::Result<()> {
    let mut hits = Soa::<Hit, Header>::zeros(q, "hits", rows)?;
    let matrix: Matrix = std::array::from_fn(|r| std::array::from_fn(|c| ((r + 1) * (c + 1)) as f64));

    // There is always a team, so that the scalars are set even if there are no rows.
    let teams = Teams::new(rows.div_ceil(64).max(1)).size(64);
    let fill = kernel!(|team: Team| {
        if team.is_first() {
            hits.scalars_mut().r = 1.0;
        }
        team.grid(0..rows).for_each(|i| {
            let m = matrix.map(|row| row.map(|entry| entry * i as f64));
            hits.set(i, Hit { x: xs[i % 3], y: 0.0, z: 0.0, id: i as i32, flags: FLAGS, m });
        });
    });
    q.parallel_for("fill", teams, fill)?;

    assert_eq!(hits.host()?.device(), q.device());
    check_values(&hits.host()?, rows, xs);
    check_addresses(&mut hits.host_mut()?);

    let (c, r) = (hits.columns(), hits.scalars_view());
    let starts =
        [c.y.as_ptr().addr(), c.z.as_ptr().addr(), c.id.as_ptr().addr(), c.m.as_ptr().addr(), r.as_ptr().addr()];
    let [y, z, id, m, r] = starts.map(|start| start - c.x.as_ptr().addr());
    println!(
        "{rows} rows from {} are right. After x come y at {y} bytes, z at {z}, id at {id}, m at {m} and r at {r}.",
        q.device()
    );
    Ok(())
}

fn check_values(hits: &SoaView<Hit, Header>, rows: usize, xs: [f64; 3]) {
    assert_eq!((hits.len(), hits.scalars().r), (rows, 1.0));
    let columns = hits.columns();
    for i in 0..rows {
        let m = std::array::from_fn(|r| std::array::from_fn(|c| ((r + 1) * (c + 1) * i) as f64));
        assert_eq!(hits.get(i), Hit { x: xs[i % 3], y: 0.0, z: 0.0, id: i as i32, flags: FLAGS, m });
        // The row is the last index of every column.
        assert_eq!((columns.id[i], columns.m[[2, 5, i]]), (i as i32, m[2][5]));
    }
}

/// Every way to reach a value, shared or mutable, leads to one place.
fn check_addresses(hits: &mut SoaView<Hit, Header>) {
    let r = hits.scalars_view().as_ptr();
    assert_eq!(
        [&raw const hits.scalars_view()[[]], hits.scalars_view_mut().as_ptr(), &raw const *hits.scalars_mut()],
        [r; 3]
    );
    if hits.is_empty() {
        return;
    }
    macro_rules! check {
        ($($column:ident $first:expr),*) => {$(
            let start = hits.columns().$column.as_ptr();
            assert_eq!(start.addr() % 128, 0);
            assert_eq!(&raw const hits.columns().$column[$first], start);
            assert_eq!(hits.columns_mut().$column.as_ptr(), start);
            assert_eq!((&raw mut hits.columns_mut().$column[$first]).cast_const(), start);
        )*};
    }
    check!(x 0, y 0, z 0, id 0, flags [0, 0], m [0, 0, 0]);

    // A row is a value, so it shows where it lies through a change.
    let first = Hit { x: -1.0, y: -2.0, z: -3.0, id: -4, flags: [-5; 4], m: [[-6.0; 6]; 3] };
    hits.set(0, first);
    let c = hits.columns();
    assert_eq!((c.x[0], c.y[0], c.z[0], c.id[0], c.flags[[0, 0]], c.m[[0, 0, 0]]), (-1.0, -2.0, -3.0, -4, -5, -6.0));
}
