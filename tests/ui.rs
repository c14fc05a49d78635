//! What the compiler says to each mistake. Refresh with `TRYBUILD=overwrite`, and read the diff.

#[rustversion::attr(
    not(stable(1.95)),
    ignore = "the expected errors are in the words of Rust 1.95"
)]
#[test]
fn each_mistake_gives_its_error_in_the_pinned_compiler() {
    trybuild::TestCases::new().compile_fail("ui/*.rs");
}
