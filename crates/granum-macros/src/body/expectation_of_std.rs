// As `expectation.rs`, for a call whose name a trait of `std` has.
{
    #[deny(
        unused_imports,
        reason = "in a kernel or a device function that a macro wrote, Rust calls a method without `#[granum::device]`, \
                  which hides the method of this trait; mark that method, or rename it"
    )]
    use ::core::{
        clone::Clone as _,
        cmp::{Ord as _, PartialEq as _, PartialOrd as _},
        convert::Into as _,
        iter::{DoubleEndedIterator as _, ExactSizeIterator as _, IntoIterator as _, Iterator as _},
    };
    ::core::include!("expectation.rs")
}
