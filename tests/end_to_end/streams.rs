use std::io::{BufRead, BufReader};

use gateway_tests::{
    MODERN, REVISIONS, Server, call, eventually, in_revision, owed_headers, request, text,
    with_meta,
};
use serde_json::{Value, json};

use crate::{fixture, raw_post_with};

const EVENTS: (&str, &str) = ("accept", "application/json, text/event-stream");

fn followed(tool: &str, arguments: Value) -> Value {
    with_meta("progressToken", "t", call(tool, arguments))
}

#[test]
fn progress_is_streamed_and_the_response_comes_last() {
    let server = fixture().serve();
    for (revision, token) in REVISIONS.into_iter().zip([json!(0), json!(""), json!("t"), json!(-7)])
    {
        let count = with_meta("progressToken", token.clone(), call("count", json!({ "steps": 2 })));
        let answer = server.post_as(revision, &[EVENTS], &count);
        assert_eq!(answer.headers["content-type"], "text/event-stream");
        assert_eq!(answer.headers["x-accel-buffering"], "no");
        assert!(!answer.body.contains("\nid:"));

        let report = |step| {
            json!({ "jsonrpc": "2.0", "method": "notifications/progress",
            "params": { "progressToken": token, "progress": step, "total": 2 } })
        };
        let mut messages = answer.messages();
        assert_eq!(text(&messages.pop().unwrap()["result"]), "counted");
        assert_eq!(messages, [report(1), report(2)]);
    }
}

#[test]
fn a_flood_of_reports_still_rises_to_its_end() {
    let count = followed("count", json!({ "steps": 100_000 }));
    let messages = fixture().serve().post_with(&[EVENTS], &count).messages();
    let steps: Vec<_> =
        messages.iter().filter_map(|message| message["params"]["progress"].as_u64()).collect();
    assert!(steps.is_sorted_by(|a, b| a < b));
    assert_eq!((steps.last(), steps.len()), (Some(&100_000), messages.len() - 1));
}

#[test]
fn a_stream_needs_a_token_an_accept_that_names_it_and_a_request_that_passes() {
    let server = fixture().serve();
    let steps = json!({ "steps": 2 });
    for (accept, sent) in [
        (EVENTS, call("count", steps.clone())),
        (EVENTS, with_meta("progressToken", 1.5, call("count", steps.clone()))),
        (("accept", "*/*"), followed("count", steps.clone())),
        (EVENTS, followed("absent", json!({}))),
        (EVENTS, followed("route", json!({ "region": "eu" }))),
    ] {
        assert_eq!(
            server.post_as(MODERN, &[accept], &sent).headers["content-type"],
            "application/json"
        );
    }
}

#[test]
fn a_stream_ends_with_an_answer_when_its_tool_hangs_or_panics() {
    let server = fixture().serve();
    for tool in ["hang", "block", "crash", "crash_blocking"] {
        let messages = server.post_as(MODERN, &[EVENTS], &followed(tool, json!({}))).messages();
        assert_eq!((messages.len(), &messages[0]["result"]["isError"]), (1, &json!(true)));
    }
    assert_eq!(server.outcomes(), ["timed_out", "timed_out", "panicked", "panicked"]);
}

#[test]
fn a_subscription_is_acknowledged_with_nothing_and_ended() {
    let listen =
        request("subscriptions/listen", json!({ "notifications": { "toolsListChanged": true } }));
    let messages = fixture().serve().post_as(MODERN, &[EVENTS], &listen).messages();
    let key = "io.modelcontextprotocol/subscriptionId";
    assert_eq!(messages.len(), 2);
    assert_eq!(messages[0]["method"], "notifications/subscriptions/acknowledged");
    assert_eq!(messages[0]["params"], json!({ "_meta": { key: 1 }, "notifications": {} }));
    assert_eq!(messages[1]["result"]["_meta"][key], 1);
}

/// Calls `wait`, and disconnects while it runs.
fn leave(revision: &str, accept: (&str, &str)) -> Server {
    let server = fixture().env("RUST_LOG", "debug").serve();
    let wait = in_revision(revision, &followed("wait", json!({})));
    let headers = [owed_headers(revision, &wait), vec![accept]].concat();
    let connection = server.connect(&raw_post_with(&headers, &wait));
    server.logged("at the gate");
    if accept == EVENTS {
        // This shows that a report arrives while its call is still running.
        assert!(
            BufReader::new(&connection)
                .lines()
                .any(|line| line.unwrap().contains("notifications/progress"))
        );
    }
    drop(connection);
    server.logged("an HTTP connection closed with an error");
    server
}

#[test]
fn leaving_cancels_a_modern_call_and_frees_its_slot() {
    for accept in [EVENTS, ("accept", "application/json")] {
        let server = leave(MODERN, accept);
        assert_eq!(eventually("the record", || server.outcomes().pop()), "cancelled");
        std::fs::write(server.path("gate"), "").unwrap();
        assert_eq!(text(&server.call("wait", json!({}))), "through");
    }
}

#[test]
fn neither_leaving_nor_a_notification_cancels_a_legacy_call() {
    for accept in [EVENTS, ("accept", "application/json")] {
        let server = leave("2025-11-25", accept);
        let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } });
        assert_eq!(server.post(&cancel).status, 202);
        std::fs::write(server.path("gate"), "").unwrap();
        assert_eq!(eventually("the record", || server.outcomes().pop()), "ok");
    }
}
