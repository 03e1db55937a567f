//! Names mean in a kernel what they mean in Rust.

use crate::support::*;
use granum::prelude::*;
use std::{cmp::min, marker::PhantomData};

twice! {
    #[derive(granum::DeviceType)]
    #[derive(Clone, Copy)]
    pub enum Side {
        Low,
        High,
    }

    #[granum::device]
    #[allow(non_snake_case, reason = "physicists write them so")]
    pub fn reynolds(U: f64, L: f64) -> f64 {
        let Re = U * L / 0.5;
        Re + L
    }

    #[derive(granum::DeviceType)]
    #[derive(Clone, Copy)]
    pub struct Metres(pub f64);

    #[granum::device]
    impl std::ops::Div<f64> for Metres {
        type Output = Metres;

        fn div(self, by: f64) -> Self::Output {
            if by == 0.0 {
                return self;
            }
            let quotient: Self::Output = Metres(self.0 / by);
            quotient
        }
    }

    #[granum::device]
    pub fn scaled(by: i32) -> impl Fn(i32) -> i32 {
        move |x: i32| by * x
    }
}

#[test]
fn a_renamed_variant_is_the_one_that_it_names() {
    agree_with_items!(0..2i32, |x| {
        use Side::{High as Low, Low as High};
        match if x == 0 { Side::Low } else { Side::High } {
            Low => 1u8,
            High => 2,
        }
    });
}

#[test]
fn an_alias_in_a_body_hides_an_outer_one() {
    type Narrow = u32;
    assert_eq!(Narrow::BITS, 32);
    agree!(0..2u64, |x| {
        type Narrow = u8;
        x + 300u64 as Narrow as u64
    });
}

#[test]
fn variables_may_have_capitals_and_functions_may_return_closures() {
    agree_with_items!(0..3i32, |x| {
        let triple = scaled(3);
        (reynolds(x as f64, 3.0), (Metres(6.0) / x as f64).0, triple(x), min(x, 1))
    });
}

#[derive(Clone, Copy, Element)]
struct Tagged<Unit: Copy + 'static>(f32, PhantomData<Unit>);

#[test]
fn an_element_may_carry_a_phantom_type() {
    each_device(|q| {
        let x = Array::from_fn(q, "x", [3], kernel!(|[i]| Tagged::<char>(i as f32, PhantomData)))?;
        assert_eq!(q.parallel_reduce("tagged", 0..3, Sum, kernel!(|i| x[i].0))?, 3.0);
        Ok(())
    });
}

struct Shared {
    values: Array<u32, 1>,
}

#[test]
fn fields_are_captured_through_the_pointers_of_std() {
    each_device(|q| {
        let input = std::sync::Arc::new(Shared { values: Array::full(q, "input", [4], 2)? });
        let output = std::sync::Mutex::new(Box::new(Shared { values: Array::zeros(q, "output", [4])? }));
        let mut output = output.lock().unwrap();
        q.parallel_for("pointers", 0..4, kernel!(|i| output.values[i] = input.values[i] + 1))?;
        assert_filled(&output.values, 3);
        Ok(())
    });
}

#[test]
fn variants_of_the_prelude_need_no_path_with_generics_or_in_a_pattern_that_cannot_fail() {
    agree!(0..4u8, |x| {
        let (Ok(inner) | Err(inner)) = if x < 2 { Ok::<u8, u8>(x + 10) } else { Err::<_, u8>(x + 20) };
        if let Some::<u8>(copy) = Some::<u8>(inner) { copy } else { inner + 1 }
    });
}

#[test]
fn variants_may_have_the_names_of_the_derived_traits_items() {
    #[derive(Clone, Copy, DeviceType)]
    enum Profile {
        Flat(u32),
        Owned,
        Leaf,
    }
    each_device(|q| {
        let profiles = [Profile::Flat(7), Profile::Owned, Profile::Leaf];
        let number = kernel!(|[i]: [usize; 1]| match profiles[i] {
            Profile::Flat(height) => height,
            Profile::Owned => 1,
            Profile::Leaf => 2,
        });
        assert_eq!(Array::from_fn(q, "numbers", [3], number)?.to_vec()?, [7, 1, 2]);
        Ok(())
    });
}
