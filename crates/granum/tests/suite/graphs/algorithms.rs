//! Fills, copies and algorithms in graphs.

use crate::support::*;
use granum::{Graph, Patches, prelude::*};

#[test]
fn recorded_algorithms_run_again_on_new_data_and_on_swapped_arrays() {
    each_device(|q| {
        let len = affordable(q, 70_001, 301);
        let mut random = Random::new(3);
        let zeros = |label| Array::<u32, 1>::zeros(q, label, [len]);
        let [mut input, mut other, mut values, mut sums] =
            [zeros("input")?, zeros("other")?, zeros("values")?, zeros("sums")?];
        let mut keys = Array::<u8, 1>::zeros(q, "keys", [len])?;
        let mut flag = Array::<bool, 0>::zeros(q, "flag", [])?;
        let mut graph = Graph::new(q);
        graph.copy(&mut values, &input)?;
        graph.parallel_for("keys", 0..len, kernel!(|i| keys[i] = values[i] as u8))?;
        graph.sort_by_key(&mut keys, &mut values)?;
        graph.reverse(&mut values)?;
        graph.inclusive_scan(Sum, &mut sums, &values)?;
        graph.scan_in_place(Sum, &mut values)?;
        graph.fill(&mut input.slice_mut(1..), 7)?;
        graph.fill(&mut flag, true)?;
        assert!(!flag.get()?);
        for _ in 0..3 {
            let mut data = table(len, |_| random.below(1000) as u32);
            input.copy_from_slice(&data)?;
            graph.run((&mut input, &mut keys, &mut values, &mut sums, &mut flag))?;
            assert_holds(&input, &table(len, |i| if i == 0 { data[0] } else { 7 }));
            data.sort_by_key(|&value| value as u8);
            let ends: Vec<_> =
                data.iter().rev().scan(0, |sum, value| Some(std::mem::replace(sum, *sum + value) + value)).collect();
            assert_holds(&sums, &ends);
            assert_holds(&values, &[&[0], &ends[..len - 1]].concat());
            assert!(flag.get()?);
            std::mem::swap(&mut input, &mut other);
        }
        Ok(())
    });
}

#[test]
fn an_algorithm_that_cannot_be_recorded_leaves_nothing_behind() {
    each_device(|q| {
        let mut keys = upload(q, "keys", &[3u8, 1, 2])?;
        let mut far = upload(&elsewhere(q)?, "far", &[0u32; 3])?;
        let mut graph = Graph::new(q);
        assert_invalid(&error_of(graph.sort_by_key(&mut keys, &mut far)), &["\"far\" is on"]);
        assert_invalid(&error_of(graph.copy(&mut keys, &upload(q, "short", &[0])?)), &["[1]", "[3]"]);
        let mut x = upload(q, "x", &[3u32, 1, 2])?;
        graph.sort(&mut x)?;
        graph.run(&mut x)?;
        assert_holds(&x, &[1, 2, 3]);
        assert_holds(&keys, &[3, 1, 2]);
        Ok(())
    });
}

#[test]
fn scans_in_place_follow_a_replaced_array_and_patches_must_keep_their_shapes() {
    each_device(|q| {
        let mut x = upload(q, "x", &[1u32; 4])?;
        let mut patches = Patches::<u32, 1>::zeros(q, "patches", &[[2], [3]])?;
        let mut graph = Graph::new(q);
        graph.scan_in_place(Sum, &mut x)?;
        graph.inclusive_scan_in_place(Sum, &mut x)?;
        graph.fill(&mut *patches.patch_mut(1)?, 7)?;
        let mut run = |x: &mut Array<u32, 1>, patches: &mut Patches<u32, 1>| graph.run((x, patches));
        run(&mut x, &mut patches)?;
        x = upload(q, "new", &[2; 4])?;
        patches = Patches::zeros(q, "alike", &[[2], [3]])?;
        run(&mut x, &mut patches)?;
        assert_holds(&x, &[0, 2, 6, 12]);
        assert_holds(patches.values(), &[0, 0, 7, 7, 7]);
        patches = Patches::zeros(q, "regridded", &[[3], [2]])?;
        assert_invalid(&error_of(run(&mut x, &mut patches)), &["shapes are [3, 2], not [2, 3]"]);
        Ok(())
    });
}
