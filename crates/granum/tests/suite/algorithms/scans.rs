use super::{converted, each_input};
use crate::support::*;
use granum::prelude::*;

fn map_of(bits: u64) -> (u32, u32) {
    (bits as u32 | 1, (bits >> 32) as u32)
}

#[test]
fn each_kind_of_scan_keeps_its_operands_in_order() {
    each_input(|q, bits| {
        let maps = converted(bits, map_of);
        let (mut prefixes, total) = compose_in_order(&maps);
        prefixes.push(total);
        let (exclusive, inclusive) = (&prefixes[..maps.len()], &prefixes[1..]);
        let (mut from, mut to) = (upload(q, "from", &maps)?, upload(q, "to", &maps)?);

        q.inclusive_scan_in_place(Compose, &mut to)?;
        assert_holds(&to, inclusive);
        q.exclusive_scan(Compose, &mut to, &from)?;
        assert_holds(&to, exclusive);
        q.inclusive_scan(Compose, &mut to, &from)?;
        assert_holds(&to, inclusive);

        let mut whole = Array::full(q, "whole", [], (9, 9))?;
        let output = kernel!(|i: usize, before: (u32, u32)| to[i] = before);
        q.parallel_scan_into("into", 0..maps.len(), Compose, &mut whole, kernel!(|i| from[i]), output)?;
        assert_eq!(whole.get()?, total);
        assert_holds(&to, exclusive);
        q.scan_in_place(Compose, &mut from)?;
        assert_holds(&from, exclusive);
        Ok(())
    });
}

#[test]
fn runs_of_equal_keys_are_joined_in_order() {
    each_input(|q, bits| {
        let pairs = converted(bits, |bits| ((bits >> 62 == 3) as u8, map_of(bits)));
        let (keys, values): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        let join = |run: &[(u8, (u32, u32))]| (run[0].0, compose_in_order(&table(run.len(), |at| run[at].1)).1);
        let (keys, joins) =
            q.reduce_by_key("runs", Compose, &upload(q, "keys", &keys)?, &upload(q, "values", &values)?)?;
        assert_eq!(keys.len(), joins.len());
        assert!(keys.to_vec()?.into_iter().zip(joins.to_vec()?).eq(pairs.chunk_by(|a, b| a.0 == b.0).map(join)));
        Ok(())
    });
}
