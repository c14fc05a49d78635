use serde_json::{Value, json};

use crate::fixture;

fn manifest() -> Value {
    serde_json::from_str(&fixture().run(&["manifest"]).stdout).unwrap()
}

fn tool<'a>(manifest: &'a mut Value, name: &str) -> &'a mut Value {
    manifest["tools"].as_array_mut().unwrap().iter_mut().find(|tool| tool["name"] == name).unwrap()
}

/// The manifest of an earlier build, which had less reach.
fn narrower() -> String {
    let mut manifest = manifest();
    tool(&mut manifest, "leak")["parameters"] = json!(["Note"]);
    tool(&mut manifest, "test.echo")["input_schema"]["properties"]["times"]["maximum"] = json!(3);
    tool(&mut manifest, "whoami")["description"] = json!("Say hello.");
    manifest.to_string()
}

const DRIFT: &str = "`leak`: new parameter `&Database`\n`test.echo`: `times`: maximum 3 to 10\n\
    `test.echo`: the tool changed, and its review is still \"SEC-1\"\n\
    `whoami`: description changed from \"Say hello.\" to \"Name the caller.\"\n";

#[test]
fn the_manifest_holds_what_a_reviewer_approves_and_nothing_of_the_machine() {
    let mut manifest = manifest();
    assert_eq!(json!([manifest["version"], manifest["gateway"]]), json!([1, "fixture"]));
    assert_eq!(tool(&mut manifest, "test.echo")["review"], "SEC-1");
    assert_eq!(
        *tool(&mut manifest, "block"),
        json!({
            "name": "block", "title": null, "review": null,
            "description": "Block past the timeout, and fail once the gate opens.",
            "input_schema": { "type": "object", "properties": {} }, "output_schema": null,
            "limits": { "timeout_ms": 20, "concurrency": 1, "max_output_bytes": 262_144 },
            "parameters": ["&Gate"], "package": "gateway-tests", "module": "fixture_gateway",
        })
    );
    for (name, concurrency) in [("whoami", 256), ("orders", 32)] {
        let limits = &tool(&mut manifest, name)["limits"];
        assert_eq!(
            json!([limits["timeout_ms"], limits["concurrency"]]),
            json!([10_000, concurrency])
        );
    }
}

#[test]
fn the_report_says_whether_a_manifest_was_enforced() {
    let approved = fixture().run(&["manifest"]).stdout;
    for (config, said) in [
        ("", "No manifest was enforced"),
        ("manifest = 'tools.json'", "those of the approved manifest"),
    ] {
        let gateway = fixture().config(config).file("tools.json", &approved);
        let page = gateway.path("review.html");
        let report = || {
            gateway.run(&["report", "--out", page.to_str().unwrap()]);
            std::fs::read_to_string(&page).unwrap()
        };
        assert!(!report().contains(said), "no run has recorded it");
        gateway.run(&["call", "whoami"]).assert_printed(0, &[]);
        assert!(report().contains(said), "{said}");
    }
}

#[test]
fn check_passes_the_same_manifest_however_it_was_saved() {
    let printed = fixture().run(&["manifest"]).stdout;
    let mut reordered = manifest();
    reordered["tools"].as_array_mut().unwrap().reverse();
    for saved in
        [format!("\u{feff}{}", printed.replace('\n', "\r\n")), reordered.to_string(), printed]
    {
        let installation = fixture().config("manifest = 'tools.json'").file("tools.json", saved);
        let finished = installation.run(&[
            "manifest",
            "--check",
            installation.path("tools.json").to_str().unwrap(),
        ]);
        assert_eq!((finished.code, finished.stdout.as_str()), (Some(0), ""));
        assert_eq!(installation.run(&["call", "whoami"]).code, Some(0));
    }
}

#[test]
fn check_explains_drift_and_exits_1() {
    let installation = fixture().file("tools.json", narrower());
    let finished = installation.run(&[
        "manifest",
        "--check",
        installation.path("tools.json").to_str().unwrap(),
    ]);
    assert_eq!((finished.code, finished.stdout.as_str()), (Some(1), DRIFT));
}

#[test]
fn the_setting_stops_every_command_that_runs_tools() {
    let installation = fixture().config("manifest = 'tools.json'").file("tools.json", narrower());
    for command in [&["serve", "--listen", "127.0.0.1:0"][..], &["call", "whoami"]] {
        installation.run(command).assert_refused(&["the tools differ from", DRIFT]);
    }
    let checked = installation.run(&["check"]);
    checked.assert_printed(1, &["What a tool can reach", "the tools differ from"]);
    checked.assert_printed(1, &DRIFT.lines().collect::<Vec<_>>());
}

#[test]
fn check_says_whether_a_manifest_is_enforced_and_how_to_get_one() {
    fixture()
        .run(&["check"])
        .assert_printed(0, &["no `manifest` is configured", "has the review SEC-"]);
    let configured = fixture().config("manifest = 'tools.json'");
    configured
        .run(&["check"])
        .assert_printed(1, &["tools.json", "write it with the `manifest` command"]);
    let approved = configured.file("tools.json", manifest().to_string());
    approved.run(&["check"]).assert_printed(0, &["tools.json, and no others would start"]);
}

#[test]
fn a_file_that_is_no_manifest_is_refused_by_name() {
    let mut twice = manifest();
    let first = twice["tools"][0].clone();
    twice["tools"].as_array_mut().unwrap().push(first);
    for (content, cause) in [
        (String::new(), "the file is not JSON; regenerate it with the `manifest` command"),
        ("[]".into(), "not a manifest"),
        (r#"{"version":2,"tools":[]}"#.into(), "the manifest has version 2"),
        (twice.to_string(), "a tool twice"),
    ] {
        let installation = fixture().config("manifest = 'tools.json'").file("tools.json", content);
        installation.run(&["call", "whoami"]).assert_refused(&["tools.json", cause]);
    }
}
