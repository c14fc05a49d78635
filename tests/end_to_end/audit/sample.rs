//! A trail that a release wrote. Every later version must open it, so it is never edited.

use gateway_tests::Finished;

use crate::fixture;

fn on_sample(arguments: &[&str]) -> Finished {
    let installation = fixture();
    let mut command =
        installation.command(&[arguments, &["--from", ".", "--key", "audit.key"]].concat());
    Finished::of(command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/samples/v1")))
}

#[test]
fn the_version_1_sample_verifies_and_answers_queries() {
    on_sample(&["audit", "verify", "--checkpoint", "checkpoints.jsonl"])
        .assert_printed(0, &["verifies", "pruned", "nothing that they cover is missing"]);
    let count = |filter: &[&str]| {
        on_sample(&[&["audit", "query", "--json"], filter].concat()).stdout.lines().count()
    };
    assert_eq!(count(&["--touched", "customer-42"]), 1);
    assert_eq!(count(&["--arguments", r#"{"note":"customer-42"}"#]), 1);
    assert_eq!(count(&["--outcome", "unknown_tool"]), 21);
    on_sample(&["report", "--out", "-"])
        .assert_printed(0, &["The trail verifies", "unknown_tool 25", "SEC-1"]);
}
