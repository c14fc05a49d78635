use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use gateway_tests::{Finished, Server, call};
use serde_json::json;

use super::{add_key, path, shipped, with_config};
use crate::fixture;

const UNIT: &str = "citeline-gateway.service";

fn analyze(arguments: &[&str]) -> Finished {
    Finished::of(Command::new("systemd-analyze").args(arguments))
}

#[test]
#[ignore = "needs systemd-analyze"]
fn the_unit_is_valid_and_scores_two_or_lower() {
    // `systemd-analyze` checks that the program exists.
    let unit = shipped(UNIT)
        .replace("/usr/local/bin/citeline-gateway", env!("CARGO_BIN_EXE_fixture-gateway"));
    let installed = fixture().file(UNIT, unit);
    let verified = analyze(&["verify", installed.path(UNIT).to_str().unwrap()]);
    assert_eq!((verified.code, &*verified.stdout, &*verified.stderr), (Some(0), "", ""));
    analyze(&["security", "--offline=true", "--threshold=20", path(UNIT).to_str().unwrap()])
        .assert_printed(0, &["Overall exposure"]);
}

fn calls_in(name: &str) -> BTreeSet<String> {
    if !name.starts_with('@') {
        return [name.into()].into();
    }
    let listed = analyze(&["syscall-filter", name]).stdout;
    listed
        .lines()
        .skip(1)
        .map(str::trim)
        .filter(|line| !line.starts_with('#'))
        .flat_map(calls_in)
        .collect()
}

#[test]
#[ignore = "needs systemd-analyze and strace"]
fn the_units_filter_admits_each_system_call_of_a_run() {
    let mut admitted = BTreeSet::new();
    for list in shipped(UNIT).lines().filter_map(|line| line.strip_prefix("SystemCallFilter=")) {
        let named = list.trim_start_matches('~').split(' ').flat_map(calls_in).collect();
        admitted = if list.starts_with('~') { &admitted - &named } else { &admitted | &named };
    }

    let installation = with_config("gateway.toml");
    let (key, log) = (add_key(&installation, "bot"), installation.path("calls"));
    let gateway = installation.command(&["serve", "--listen", "127.0.0.1:0"]);
    let mut traced = Command::new("strace");
    // With `-D` the gateway stays this test's child, and receives its signal.
    traced.args(["-D", "-f", "-o"]).arg(&log).arg(gateway.get_program()).args(gateway.get_args());
    let mut server = Server::start(installation, &mut traced);
    let counted =
        server.post_with(&[key.split_once(": ").unwrap()], &call("count", json!({ "steps": 1 })));
    assert_eq!(gateway_tests::text(&counted.result()), "counted");
    server.terminate();
    assert!(server.wait().success());

    let log = fs::read_to_string(log).unwrap();
    let names = log
        .lines()
        .filter_map(|line| Some(line.split_whitespace().nth(1)?.split_once('(')?.0.to_owned()));
    let made: BTreeSet<_> = names.collect();
    assert!(made.contains("landlock_create_ruleset"), "{made:?}");
    assert_eq!(&made - &admitted, BTreeSet::new());
}

#[test]
#[ignore = "needs strace"]
fn by_default_each_answer_leaves_only_after_its_record_is_synced() {
    let installation = crate::fixture();
    let log = installation.path("calls");
    let gateway = installation.command(&["serve", "--listen", "127.0.0.1:0"]);
    let mut traced = Command::new("strace");
    traced.args(["-D", "-f", "-s", "200", "-o"]).arg(&log);
    traced.arg(gateway.get_program()).args(gateway.get_args());
    let mut server = Server::start(installation, &mut traced);
    for _ in 0..5 {
        server.call("whoami", json!({}));
    }
    server.terminate();
    assert!(server.wait().success());

    let step = |line: &str| {
        let has_returned = !line.contains("<unfinished");
        [
            (line.contains(r#"\"event\":\"call\""#), 'w'),
            (line.contains("fdatasync") && has_returned, 's'),
            (line.contains("HTTP/1.1 200"), 'r'),
        ]
        .into_iter()
        .find_map(|(is_seen, step)| is_seen.then_some(step))
    };
    let steps: String = fs::read_to_string(log).unwrap().lines().filter_map(step).collect();
    let is_synced = |call: &&str| call.contains("sr");
    assert_eq!(steps.split('w').skip(1).filter(is_synced).count(), 5, "{steps}");
}
