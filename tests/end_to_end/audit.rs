use std::collections::HashMap;

use gateway_tests::{Installation, call, request};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::fixture;

fn hmac(key: &[u8], message: &[u8]) -> Vec<u8> {
    Hmac::<Sha256>::new_from_slice(key)
        .unwrap()
        .chain_update(message)
        .finalize()
        .into_bytes()
        .to_vec()
}

/// A keyed hash, computed from `docs/audit-format.md` and none of the library's code.
fn keyed(installation: &Installation, purpose: &str, message: &[u8]) -> String {
    let key = std::fs::read_to_string(installation.path("state/audit.key")).unwrap();
    hex::encode(hmac(
        &hmac(key.trim().as_bytes(), format!("mcp-gateway v1 {purpose}").as_bytes()),
        message,
    ))
}

/// Checks every link, and gives the number of runs.
fn verified_runs(installation: &Installation) -> usize {
    let mut runs = HashMap::new();
    for line in installation.trail().lines() {
        let record: Value = serde_json::from_str(line).unwrap();
        let (seq, previous) = runs.entry(record["run"].to_string()).or_insert((0, vec![0; 32]));
        let (covered, _) = line.rsplit_once(",\"mac\":").unwrap();
        let mac = keyed(installation, "chain", &[previous, covered.as_bytes()].concat());
        assert_eq!((&record["seq"], &record["mac"]), (&json!(*seq + 1), &json!(mac)), "{line}");
        (*seq, *previous) = (*seq + 1, hex::decode(mac).unwrap());
    }
    runs.len()
}

#[test]
fn a_call_has_a_version_1_record_with_hashes_and_none_of_its_data() {
    let server = fixture().serve();
    server.post(r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"orders","arguments":{ "z": 1.0, "note": "customer-42" }}}"#);
    let mut record = server.records().remove(0);

    let fields = record.as_object_mut().unwrap();
    let [run, time, duration, mac] =
        ["run", "time", "duration_us", "mac"].map(|name| fields.remove(name).unwrap());
    assert!(run.is_string() && duration.is_u64() && mac.is_string());
    assert!(jsonschema::draft7::is_valid(
        &json!({ "format": "date-time", "pattern": r"\.\d{6}Z$" }),
        &time
    ));
    assert_eq!(
        record,
        json!({
            "v": 1, "seq": 2, "event": "call",
            "auth": "anonymous", "caller": null, "credential_id": null, "subject": null, "tenant": null,
            "transport": "http", "peer": "127.0.0.1", "trace_id": null,
            "tool": "orders", "outcome": "ok", "count": 1,
            "fingerprint": keyed(&server, "fingerprint", br#"{"note":"customer-42","z":1}"#),
            "touched": [keyed(&server, "touched", b"customer-42")],
        })
    );
    assert!(!server.trail().contains("customer-42"));
}

#[test]
fn absent_arguments_have_the_fingerprint_of_an_empty_object() {
    let server = fixture().serve();
    server.post(&request("tools/call", json!({ "name": "whoami" })));
    assert_eq!(server.records()[0]["fingerprint"], keyed(&server, "fingerprint", b"{}"));
}

#[test]
fn every_answered_call_is_in_a_whole_chain_after_a_kill() {
    let mut server = fixture().serve();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..25).for_each(|_| drop(server.call("whoami", json!({})))));
        }
    });
    server.kill();
    assert_eq!(server.outcomes(), ["ok"; 100]);
    assert_eq!(verified_runs(&server), 1);
}

#[test]
fn processes_that_start_together_share_one_key_and_each_has_its_chain() {
    let installation = fixture();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| assert_eq!(installation.run(&["call", "whoami"]).code, Some(0)));
        }
    });
    assert_eq!(verified_runs(&installation), 8);
    let times: Vec<_> =
        installation.records().iter().map(|record| record["time"].to_string()).collect();
    assert!(times.len() == 8 && times.is_sorted(), "{times:?}");
}

#[test]
fn a_run_starts_with_what_can_be_reached_and_records_listings() {
    let server = fixture().config("[sources.database]\nport = 5432").serve();
    server.send("GET", "/tools", &[], b"");
    let lines: Vec<Value> =
        server.trail().lines().map(|line| serde_json::from_str(line).unwrap()).collect();

    assert_eq!((&lines[0]["event"], &lines[1]["event"]), (&json!("start"), &json!("list")));
    assert_eq!(lines[0]["manifest"]["tools"][0]["name"], "big");
    assert_eq!(
        lines[0]["reach"]["leak"][0]["reach"]["connect"],
        json!([{ "host": "127.0.0.1", "port": 5432 }])
    );
    assert_eq!(server.records().len(), 0);
}

#[test]
fn a_configured_key_is_used_in_place_of_the_state_directorys() {
    let key = "one key for all replicas, of 32 or more characters";
    let configured =
        fixture().config("[audit]\nkey = '${file:key}'").file("key", format!("{key}\r\n"));
    configured.run(&["call", "whoami"]);
    assert!(!configured.path("state/audit.key").exists());
    assert_eq!(verified_runs(&configured.file("state/audit.key", key)), 1);

    fixture()
        .file("state/audit.key", "")
        .run(&["call", "whoami"])
        .assert_refused(&["audit.key", "32 characters"]);
}

#[test]
fn an_unknown_tools_name_is_bounded_and_stays_text() {
    let server = fixture().serve();
    server.post(&call(&format!("\u{1b}[2J\n{}", "x".repeat(9000)), json!({})));
    assert_eq!(server.records()[0]["tool"].as_str().unwrap().chars().count(), 65);
    let table = server.run(&["audit", "query"]).stdout;
    assert!(table.lines().count() == 2 && table.contains(r"\u001b[2J\u000axxx"), "{table}");
}

#[cfg(unix)]
#[test]
fn state_is_readable_by_its_owner_alone() {
    use std::os::unix::fs::PermissionsExt;

    let installation = fixture();
    installation.run(&["call", "whoami"]);
    let first_in = |folder| std::fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
    let day = first_in(installation.path("state/audit"));
    for path in [
        installation.path("state"),
        installation.path("state/audit.key"),
        first_in(day.clone()),
        day,
    ] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
}

#[cfg(unix)]
#[test]
fn when_the_trail_cannot_be_written_no_result_leaves_and_no_tool_runs() {
    let server = fixture().after_shell("trap '' XFSZ; ulimit -f 64").serve();
    let echo = |word: &str| server.post(&call("test.echo", json!({ "word": word })));
    let answered = (0..500).take_while(|_| echo("before").json().get("result").is_some()).count();

    assert_eq!(echo("after").error(), (200, -32603));
    assert_eq!(server.send("GET", "/healthz", &[], b"").status, 503);
    assert_eq!(server.outcomes(), vec!["ok"; answered]);
    assert_eq!(verified_runs(&server), 1);

    server.terminate();
    server.logged("the audit trail could not be closed");
    assert!(!server.log().contains("word=\"after\""));
}

#[cfg(unix)]
#[test]
fn a_run_whose_file_is_removed_says_so_and_goes_on_in_a_new_one() {
    let server = fixture().serve();
    std::fs::remove_dir_all(server.path("state/audit")).unwrap();
    server.logged("was removed");
    server.call("whoami", json!({}));
    assert_eq!(server.records()[0]["seq"], 2);
}

#[test]
fn a_lost_key_is_replaced_with_a_warning() {
    let installation = fixture();
    installation.run(&["call", "whoami"]);
    std::fs::remove_file(installation.path("state/audit.key")).unwrap();
    assert!(installation.run(&["call", "whoami"]).stderr.contains("the audit key is missing"));
}
