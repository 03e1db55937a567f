//! Code that is deep, wide or empty runs, or is refused with the limit that it passed.

use crate::support::*;
use granum::{ErrorKind, prelude::*};

#[granum::device]
trait Step {
    fn step(x: u32) -> u32;
}

#[granum::device]
impl Step for () {
    fn step(x: u32) -> u32 {
        x + 1
    }
}

/// Calls `S` twice.
struct Twice<S>(S);

#[granum::device]
impl<S: Step> Step for Twice<S> {
    fn step(x: u32) -> u32 {
        S::step(S::step(x))
    }
}

type Sixteen<S> = Twice<Twice<Twice<Twice<S>>>>;

#[test]
fn one_function_nested_in_itself_with_other_types_is_not_recursion() {
    each_device(|q| {
        assert_eq!(q.parallel_reduce("nested", 5..6, Sum, kernel!(|i| Sixteen::<Twice<()>>::step(i)))?, 37);
        Ok(())
    });
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "in a release build, rustc would inline a million calls first")]
fn a_tree_of_calls_that_grows_too_large_is_refused_with_the_limit() {
    #[cfg(debug_assertions)]
    each_device(|q| {
        let kernel = kernel!(|i: u32| Sixteen::<Sixteen<Sixteen<Sixteen<Sixteen<()>>>>>::step(i));
        let error = error_of(q.parallel_reduce("tree", 0..1, Sum, kernel));
        assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("100000"), "{error}");
        Ok(())
    });
}

/// A module of twenty functions for each name. Each function calls the next, and the last the first of the next module.
macro_rules! chain {
    ($($module:ident)* => $($next:ident)*) => {$(
        mod $module {
            use super::$next::a as last;
            chain!(@ a b c d e f g h i j k l m n o p q r s t => b c d e f g h i j k l m n o p q r s t last);
        }
    )*};
    (@ $($caller:ident)* => $($callee:ident)*) => {$(
        #[granum::device]
        pub fn $caller(x: u32) -> u32 {
            $callee(x) + 1
        }
    )*};
}

chain!(m0 m1 m2 m3 m4 m5 m6 m7 m8 m9 m10 m11 m12 => m1 m2 m3 m4 m5 m6 m7 m8 m9 m10 m11 m12 end);

mod end {
    #[granum::device]
    pub fn a(x: u32) -> u32 {
        x
    }
}

#[test]
fn a_chain_of_calls_runs_up_to_the_limit() {
    each_device(|q| {
        assert_eq!(q.parallel_reduce("chain", 0..1, Sum, kernel!(|i| m1::a(i)))?, 240);
        let error = error_of(q.parallel_reduce("chain", 0..1, Sum, kernel!(|i| m0::a(i))));
        assert!(error.kind() == ErrorKind::Unsupported && error.to_string().contains("256"), "{error}");
        Ok(())
    });
}

#[test]
fn a_long_array_is_copied_in_a_loop() -> granum::Result<()> {
    if child_argument().is_some() {
        let q = Queue::auto()?;
        let mut stored = Array::<(u32, [u8; 5000]), 1>::zeros(&q, "stored", [1])?;
        let kernel = kernel!(|i: usize| {
            let mut original = (9, [1u8; 5000]);
            original.1[i] = 2;
            stored[0] = original;
            let mut copy = stored[0].1;
            copy[i + 1] = 4;
            [original.1[i], original.1[i + 1], copy[i], copy[i + 1], stored[0].0 as u8]
        });
        assert_eq!(q.parallel_reduce("copy", 7..8, Sum, kernel)?, [2, 1, 2, 4, 9]);
        return Ok(());
    }
    each_device(|q| {
        let dump = tempfile::tempdir().unwrap();
        Child::new("limits::a_long_array_is_copied_in_a_loop", q).env("GRANUM_DUMP", dump.path()).run();
        let lengths: Vec<_> = dumped(dump.path()).iter().map(|file| file.metadata().unwrap().len()).collect();
        assert!(lengths.is_empty() == is_native(q) && lengths.iter().all(|&bytes| bytes < 100_000), "{lengths:?}");
        Ok(())
    });
    Ok(())
}

#[test]
fn a_copy_of_a_long_array_does_not_see_later_changes() {
    agree!(0..3usize, |i| {
        let mut original = [1u32; 70];
        original[i] = 2;
        let before = original;
        let (mut in_loop, mut later) = ([0; 70], [0; 70]);
        for k in 0..2 {
            in_loop = before;
            original[i + k] += 10;
        }
        let middle = original;
        original[i] += 100;
        if i > 0 {
            later = middle;
        }
        std::mem::swap(&mut later, &mut original);
        [in_loop[i], later[i], original[i], original[i + 1]]
    });
}

#[test]
fn arrays_of_no_items_are_values_like_any_other() {
    let none: [u32; 0] = [];
    agree!(0..2u32, |x| {
        let (made, mut nested) = ([x; 0], [none; 2]);
        nested[x as usize] = made.map(|item| item + 1);
        let sum: u32 = nested[1].iter().sum();
        (made, sum + none.len() as u32 + x)
    });
    each_device(|q| {
        let error = error_of(q.parallel_reduce("empty", 0..1usize, Sum, kernel!(|i| none[i])));
        assert!(error.kind() == ErrorKind::Fault && error.to_string().contains("the len is 0"), "{error}");
        Ok(())
    });
}
