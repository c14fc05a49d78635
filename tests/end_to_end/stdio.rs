use gateway_tests::{MODERN, REVISIONS, call, in_revision, request, text, with_id, with_meta};
use serde_json::{Value, json};

use crate::{fixture, fixture_with_secret};

const MIB: usize = 1 << 20;

fn ping() -> Value {
    request("ping", json!({}))
}

fn cancel(id: impl Into<Value>) -> Value {
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id.into() } })
}

#[test]
fn a_pipe_gets_its_answers_as_the_os_user_with_no_credentials() {
    let mut session = fixture_with_secret().stdio(&["--tenant", "acme"]);
    session.send(&with_id(2, call("wait", json!({}))));
    // Headers are not required, and the last line needs no line ending.
    let last = in_revision(MODERN, &call("my_tenant", json!({ "region": "eu" })));
    session.write(last.to_string().as_bytes());
    session.close();
    assert_eq!(text(&session.receive()["result"]), "acme");

    std::fs::write(session.path("gate"), "").unwrap();
    assert_eq!(text(&session.finish()[0]["result"]), "through");
    let record = &session.records()[0];
    assert_eq!(
        json!([record["auth"], record["transport"], record["tenant"]]),
        json!(["local", "stdio", "acme"])
    );
    assert!(session.trail().lines().last().unwrap().contains(r#""event":"stop""#));
}

#[test]
fn the_transport_alone_has_standard_input_and_output() {
    let mut session = fixture().env("CHATTY_SET_UP", "1").env("RUST_LOG", "trace").stdio(&[]);
    assert_eq!(text(&session.ask(&call("chatter", json!({})))["result"]), "");
    assert_eq!(session.ask(&call("crash", json!({})))["result"]["isError"], true);
    assert!(session.finish().is_empty());
    session.logged("printed by the set-up");
    session.logged("printed by a tool");
}

#[test]
fn a_bad_line_gets_an_error_and_the_next_is_served() {
    let mut session = fixture().stdio(&[]);
    let padded =
        |length: usize| ping().to_string() + &" ".repeat(length - ping().to_string().len());
    for (line, expected) in [
        (padded(MIB + 1).into_bytes(), json!([1, -32600])),
        (vec![b'x'; 20 * MIB], json!([null, -32600])),
        (b"Content-Length: 12".to_vec(), json!([null, -32700])),
        (b"\"\xff\"".to_vec(), json!([null, -32700])),
    ] {
        session.write(&[&line, &b"\n"[..]].concat());
        let reply = session.receive();
        assert_eq!(json!([reply["id"], reply["error"]["code"]]), expected);
        assert_eq!(session.ask(&ping())["result"], json!({}));
    }
    assert_eq!(session.outcomes(), ["malformed"; 4]);
    assert_eq!(session.ask(&(padded(MIB) + "\r"))["result"], json!({}));
}

#[test]
fn a_file_saved_on_windows_is_served() {
    let mut session = fixture().stdio(&[]);
    session.write(format!("\u{feff}{}\r\n\r\n  \r\n{}\r\n", ping(), ping()).as_bytes());
    assert_eq!(session.finish(), vec![json!({ "jsonrpc": "2.0", "id": 1, "result": {} }); 2]);
}

#[test]
fn initialize_settles_the_revision_and_modern_meta_overrides_it() {
    for revision in &REVISIONS[1..] {
        let mut session = fixture().stdio(&[]);
        let link = |reply: Value| reply["result"]["content"][5]["type"] == "resource_link";
        assert!(!link(session.ask(&call("media", json!({})))));

        session.ask(&request("initialize", json!({ "protocolVersion": revision })));
        let is_oldest = *revision == "2025-03-26";
        assert_eq!(link(session.ask(&call("media", json!({})))), !is_oldest);
        assert_eq!(session.ask(&json!([ping()])).is_array(), is_oldest);

        let discover = request("server/discover", json!({}));
        assert_eq!(session.ask(&in_revision(MODERN, &discover))["result"]["cacheScope"], "private");
        assert_eq!(session.ask(&in_revision("2099-01-01", &discover))["error"]["code"], -32022);
    }
}

#[test]
fn calls_run_side_by_side_and_a_cancelled_one_gets_a_record_and_no_response() {
    let mut session = fixture().stdio(&[]);
    let wait = with_id("7", with_meta("progressToken", 0, call("wait", json!({}))));
    assert_eq!(session.ask(&wait)["params"], json!({ "progressToken": 0, "progress": 0 }));

    // Neither of these matches the call's `id`, which is the string "7".
    session.send(&cancel(7));
    session.send(&cancel("absent"));
    assert_eq!(session.ask(&call("whoami", json!({})))["id"], 1);
    assert_eq!(session.outcomes(), ["ok"]);

    session.send(&cancel("7"));
    assert!(session.finish().is_empty());
    assert_eq!(session.outcomes(), ["ok", "cancelled"]);
}

#[test]
fn a_member_of_a_batch_is_cancelled_alone() {
    let mut session = fixture().stdio(&[]);
    session.send(&json!([call("wait", json!({})), with_id(2, call("whoami", json!({})))]));
    let replies = session.ask(&cancel(1));
    assert_eq!((replies.as_array().unwrap().len(), &replies[0]["id"]), (1, &json!(2)));
    assert_eq!(session.outcomes(), ["cancelled", "ok"]);
}

#[test]
fn a_subscription_is_acknowledged_and_then_silent() {
    let mut session = fixture().stdio(&[]);
    let listen =
        in_revision(MODERN, &request("subscriptions/listen", json!({ "notifications": {} })));
    assert_eq!(session.ask(&listen)["method"], "notifications/subscriptions/acknowledged");
    assert!(session.finish().is_empty());
}

#[test]
fn every_request_of_a_long_pipe_is_answered() {
    let mut session = fixture().stdio(&[]);
    for id in 0..200 {
        session.send(&with_id(id, call("whoami", json!({}))));
    }
    let mut ids: Vec<_> =
        session.finish().iter().map(|reply| reply["id"].as_u64().unwrap()).collect();
    ids.sort_unstable();
    assert_eq!(ids, (0..200).collect::<Vec<_>>());
    assert_eq!(session.outcomes(), ["ok"; 200]);
}

#[cfg(unix)]
#[test]
fn streams_that_were_left_non_blocking_are_served() {
    use std::io::{BufRead, BufReader, Write};
    use std::os::fd::OwnedFd;

    let (gateway, (ours, theirs)) = (fixture(), std::os::unix::net::UnixStream::pair().unwrap());
    theirs.set_nonblocking(true).unwrap();
    let [input, output] = [theirs.try_clone().unwrap(), theirs].map(OwnedFd::from);
    let mut child = gateway.command(&["stdio"]).stdin(input).stdout(output).spawn().unwrap();
    let mut lines = BufReader::new(&ours).lines();
    for _ in 0..2 {
        writeln!(&ours, "{}", call("big", json!({ "bytes": 250_000 }))).unwrap();
        assert!(lines.next().unwrap().unwrap().len() > 250_000);
    }
    drop(ours);
    assert!(child.wait().unwrap().success());
}

#[cfg(unix)]
#[test]
fn sigterm_cancels_and_records_the_calls_in_flight() {
    let mut session = fixture().stdio(&[]);
    session.ask(&with_meta("progressToken", 0, call("wait", json!({}))));
    session.terminate();
    assert!(session.wait().success());
    assert_eq!(session.outcomes(), ["cancelled"]);
}
