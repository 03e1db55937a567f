//! An index reads what it has written, although a GPU moves stores behind later loads.

use crate::support::*;
use granum::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Pair {
    first: u32,
    second: [u32; 2],
}

#[test]
fn stores_reach_the_later_loads_of_their_index() {
    each_device(|q| {
        let n = lasting(q, 600_011, 8209);
        let mut random = Random::new(3);
        let [mut xs, mut ys] = [(); 2].map(|()| table(3 * n, |_| random.bits() as u32));
        let mut pairs = table(n, |i| Pair { first: xs[i], second: [ys[i], i as u32] });
        let choices = table(n, |_| random.bits() as u32);
        let choice = upload(q, "choice", &choices)?;
        let mut x = Array::from_slice(q, "x", [n, 3], &xs)?;
        let mut y = upload(q, "y", &ys)?;
        let mut p = upload(q, "p", &pairs)?;
        // Nothing here can overflow, since a check would hold the stores back.
        q.parallel_for(
            "mix",
            0..n,
            kernel!(|i| {
                let [a, b] = [choice[i] as usize % 3, (choice[i] >> 8) as usize % 2];
                x[[i, 0]] ^= y[3 * i + 1];
                y[3 * i + 1] = x[[i, 0]].rotate_left(3) ^ x[[i, 1]];
                x[[i, a]] = y[3 * i + 2].rotate_left(5);
                y[3 * i + a] ^= x[[i, 0]];
                p[i].second[0] = y[3 * i + 1] ^ p[i].first;
                p[i].second[b] ^= x[[i, 2]];
                p[i].first = p[i].second[0].rotate_left(7);
                x[[i, 2]] = p[i].first ^ p[i].second[1];
            }),
        )?;

        for (((x, y), p), choice) in xs.chunks_mut(3).zip(ys.chunks_mut(3)).zip(&mut pairs).zip(choices) {
            let [a, b] = [choice as usize % 3, (choice >> 8) as usize % 2];
            x[0] ^= y[1];
            y[1] = x[0].rotate_left(3) ^ x[1];
            x[a] = y[2].rotate_left(5);
            y[a] ^= x[0];
            p.second[0] = y[1] ^ p.first;
            p.second[b] ^= x[2];
            p.first = p.second[0].rotate_left(7);
            x[2] = p.first ^ p.second[1];
        }
        assert_holds(&x, &xs);
        assert_holds(&y, &ys);
        assert_holds(&p, &pairs);
        Ok(())
    });
}

#[test]
fn the_components_of_a_step_are_updated_in_order() {
    each_device(|q| {
        let n = lasting(q, 600_011, 8209);
        let mut v = Array::from_fn(q, "v", [n, 3], kernel!(|[i, d]| (i % 100 + d) as f32))?;
        let mut x = Array::full(q, "x", [n, 3], 1.0f32)?;
        q.parallel_for(
            "step",
            0..n,
            kernel!(|i| for d in 0..3 {
                v[[i, d]] += x[[i, (d + 2) % 3]];
                x[[i, d]] += 2.0 * v[[i, d]];
            }),
        )?;
        let step = |i: usize| {
            let mut x = [1.0; 3];
            (0..3).for_each(|d| x[d] += 2.0 * ((i % 100 + d) as f32 + x[(d + 2) % 3]));
            x
        };
        assert_holds(&x, table(n, step).as_flattened());
        Ok(())
    });
}
