// `confirm.rs` includes this expression in a witness that a macro wrote. rustc drops an unmet expectation whose tokens
// come from a macro of another crate, and these come from no macro.
{
    #[deny(unfulfilled_lint_expectations)]
    #[expect(
        deprecated_in_future,
        reason = "in a kernel or a device function that a macro wrote, Rust calls a method without `#[granum::device]`, \
                  which hides the method of a device trait; mark that method too, or rename it"
    )]
    let _ = __granum_real_call!();
}
