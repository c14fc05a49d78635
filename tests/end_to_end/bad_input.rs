use std::io::{BufRead, BufReader, Write};

use gateway_tests::{call, request, text};
use serde_json::{Value, json};

use crate::fixture;

const JSON: (&str, &str) = ("content-type", "application/json");
const MIB: usize = 1 << 20;

#[test]
fn a_bad_message_gets_its_code_its_cause_and_a_record() {
    let server = fixture().serve();
    let pings = |count| Value::from(vec![request("ping", json!({})); count]).to_string();
    let cases = [
        (r#"{"jsonrpc":"2.0","id":1,"#.into(), (400, -32700), "line 1 column 24"),
        (String::new(), (400, -32700), "invalid JSON"),
        ("[".repeat(MIB), (400, -32700), "deeper than 127"),
        (r#"{"a":"#.repeat(100_000), (400, -32700), "deeper than 127"),
        ("[]".into(), (400, -32600), "from 1 to 100"),
        (pings(101), (400, -32600), "from 1 to 100"),
        ("7".into(), (400, -32600), "must be a JSON object"),
        (r#"{"id":1,"method":"ping"}"#.into(), (400, -32600), "`jsonrpc`"),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#.into(), (400, -32600), "`id`"),
        (r#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#.into(), (400, -32600), "`id`"),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools/list"}"#.into(),
            (400, -32600),
            "twice",
        ),
        (r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"arguments":{"a":1,"a":1},"name":"a","name":"b"}}"#.into(), (400, -32600), "twice"),
        (request("resources/list", json!({})).to_string(), (200, -32601), "method not found"),
        (request("tools/call", json!([])).to_string(), (200, -32602), "`params`"),
        (request("tools/call", json!({ "name": 5 })).to_string(), (200, -32602), "`name`"),
        (call("whoami", "{}").to_string(), (200, -32602), "`arguments`"),
        (request("tools/list", json!({ "cursor": "x" })).to_string(), (200, -32602), "cursor"),
    ];
    for (body, error, cause) in &cases {
        let answer = server.post(body);
        assert_eq!(answer.error(), *error, "{}", answer.body);
        assert!(answer.body.contains(cause), "{}", answer.body);
    }
    assert_eq!(server.send("POST", "/mcp", &[JSON], b"\"\xff\"").error(), (400, -32700));
    assert_eq!(server.outcomes(), vec!["malformed"; cases.len() + 1]);

    assert_eq!(server.post(&pings(100)).json().as_array().unwrap().len(), 100);
}

#[test]
fn a_body_is_served_up_to_1_mib_and_refused_past_it() {
    let server = fixture().serve();
    let ping = request("ping", json!({})).to_string();
    let padded = |length: usize| ping.clone() + &" ".repeat(length - ping.len());
    for length in [MIB + 1, 8 * MIB] {
        let answer = server.post(&padded(length));
        assert_eq!(
            (answer.status, answer.body.as_str()),
            (413, "the request is larger than 1 MiB\n")
        );
    }
    assert_eq!(server.post(&padded(MIB)).status, 200);
    assert_eq!(server.outcomes(), ["malformed"; 2]);
}

#[test]
fn an_oversized_body_is_refused_before_it_has_all_been_sent() {
    let server = fixture().serve();
    let head = "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n";
    let declared = server.connect(&format!("{head}content-length: 9999999999\r\n\r\n"));
    let mut endless =
        server.connect(&format!("{head}transfer-encoding: chunked\r\n\r\nFFFFFFF\r\n"));
    endless.write_all(&vec![b' '; MIB + 1]).unwrap();

    for connection in [declared, endless] {
        assert!(
            BufReader::new(connection).lines().next().unwrap().unwrap().starts_with("HTTP/1.1 413")
        );
    }
}

#[test]
fn http_refusals_are_recorded() {
    let server = fixture().serve();
    let ping = request("ping", json!({})).to_string();
    let status = |headers: &[_]| server.send("POST", "/mcp", headers, ping.as_bytes()).status;

    let get = server.send("GET", "/mcp", &[], b"");
    assert_eq!((get.status, get.headers["allow"].to_str().unwrap()), (405, "POST"));
    assert_eq!(status(&[("content-type", "text/plain")]), 415);
    assert_eq!(status(&[JSON, ("accept", "text/html, application/json;q=0")]), 406);
    assert_eq!(server.outcomes(), ["malformed"; 3]);

    assert_eq!(
        status(&[
            ("content-type", "Application/JSON; charset=utf-8"),
            ("accept", "application/json")
        ]),
        200
    );
}

#[test]
fn an_argument_given_twice_is_refused() {
    let body = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call",
        "params":{"name":"test.echo","arguments":{"word":"hi","word":"ho"}}}"#;
    let reply = fixture().serve().post(body).json();
    assert_eq!(
        text(&reply["result"]),
        "invalid arguments for test.echo:\n- `word` is given twice; send it once"
    );
}

#[test]
fn a_request_that_is_not_http_is_recorded() {
    let server = fixture().serve();
    let connection =
        server.connect("POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: abc\r\n\r\n");
    assert!(std::io::read_to_string(connection).unwrap().starts_with("HTTP/1.1 400"));
    assert_eq!(gateway_tests::eventually("the record", || server.outcomes().pop()), "malformed");
}
