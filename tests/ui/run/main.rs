//! What the compiler says to each mistake. Refresh with `TRYBUILD=overwrite`, and read the diff.

#[rustversion::attr(
    not(stable(1.95)),
    ignore = "the expected errors are in the words of Rust 1.95"
)]
#[test]
fn each_mistake_gives_its_error_in_the_pinned_compiler() {
    trybuild::TestCases::new().compile_fail("*.rs");
}

#[test]
fn each_case_expects_one_error_on_the_authors_own_tokens() {
    let files = std::fs::read_dir(".").unwrap().map(|entry| entry.unwrap().path());
    for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "stderr"))
    {
        let expected = std::fs::read_to_string(&file).unwrap();
        let reports = expected
            .lines()
            .filter(|line| line.starts_with("error") || line.starts_with("warning"))
            .count();
        assert_eq!(
            reports,
            if file.ends_with("several_mistakes.stderr") { 3 } else { 1 },
            "{}",
            file.display()
        );
        assert!(
            expected.lines().find(|line| line.contains("-->")).unwrap().contains(&format!(
                "--> {}",
                file.with_extension("rs").file_name().unwrap().display()
            )),
            "{}",
            file.display()
        );
    }
}
