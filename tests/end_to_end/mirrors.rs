use gateway_tests::{MODERN, VERSION_HEADER, call, in_revision};
use serde_json::json;

use crate::{fixture, raw_post_with};

const MISMATCH: (u16, i64) = (400, -32020);
const METHOD: (&str, &str) = ("mcp-method", "tools/call");

#[test]
fn a_modern_call_owes_its_method_and_name() {
    let server = fixture().serve();
    let whoami = in_revision(MODERN, &call("whoami", json!({})));
    let post =
        |headers: &[_]| server.post_with(&[headers, &[(VERSION_HEADER, MODERN)]].concat(), &whoami);

    let refused: [&[_]; 7] = [
        &[("mcp-name", "whoami")],
        &[("mcp-method", "Tools/Call"), ("mcp-name", "whoami")],
        &[("mcp-method", "=?base64?dG9vbHMvY2FsbA==?="), ("mcp-name", "whoami")],
        &[METHOD],
        &[METHOD, ("mcp-name", "decline")],
        &[METHOD, ("mcp-name", "whoami"), ("mcp-name", "whoami")],
        &[METHOD, ("mcp-name", "=?BASE64?d2hvYW1p?=")],
    ];
    for headers in refused {
        assert_eq!(post(headers).error(), MISMATCH, "{headers:?}");
    }
    assert_eq!(server.outcomes(), ["malformed"; 7]);
    assert!(post(&[METHOD]).body.contains("`mcp-name` is missing"));

    for name in ["whoami", " whoami\t", "=?base64?d2hvYW1p?="] {
        assert_eq!(post(&[METHOD, ("Mcp-Name", name)]).result()["isError"], false);
    }
}

#[test]
fn a_marked_argument_is_owed_when_it_is_present_and_compared_by_value() {
    let server = fixture().serve();
    for (arguments, header, is_served) in [
        (json!({}), ("mcp-param-other", "x"), true),
        (json!({ "region": null }), ("mcp-param-other", "x"), true),
        (json!({ "region": "eu" }), ("mcp-param-other", "eu"), false),
        (json!({}), ("mcp-param-region", "eu"), false),
        (json!({ "region": "eu" }), ("mcp-param-region", "eu"), true),
        (json!({ "region": "eu" }), ("mcp-param-region", "EU"), false),
        (json!({ "region": "" }), ("mcp-param-region", ""), true),
        (json!({ "region": "é" }), ("mcp-param-region", "=?base64?w6k=?="), true),
        (json!({ "region": "é" }), ("mcp-param-region", "=?base64?w6k?="), false),
        (json!({ "region": "\u{fffd}" }), ("mcp-param-region", "=?base64?/w==?="), false),
        (json!({ "region": "=?base64?w6k=" }), ("mcp-param-region", "=?base64?w6k="), true),
        (json!({ "shard": 42.0 }), ("mcp-param-shard", "42"), true),
        (json!({ "shard": -42 }), ("mcp-param-shard", "-42.0"), true),
        (json!({ "shard": 42 }), ("mcp-param-shard", "43"), false),
        (json!({ "options": { "fresh": true } }), ("mcp-param-fresh", "true"), true),
        (json!({ "options": { "fresh": true } }), ("mcp-param-fresh", "True"), false),
    ] {
        let answer = server.post_as(MODERN, &[header], &call("route", arguments.clone()));
        if is_served {
            assert_eq!(answer.result()["isError"], false, "{arguments} {header:?}");
        } else {
            assert_eq!(answer.error(), MISMATCH, "{arguments} {header:?}");
        }
    }
}

#[test]
fn a_raw_byte_beyond_ascii_is_refused() {
    let server = fixture().serve();
    let sent =
        raw_post_with(&[("mcp-param-region", "é")], &call("route", json!({ "region": "é" })));
    assert!(std::io::read_to_string(server.connect(&sent)).unwrap().contains("-32020"));
}

#[test]
fn a_legacy_call_owes_none_but_what_it_sends_must_match() {
    let server = fixture().serve();
    let route = call("route", json!({ "region": "eu" }));
    assert_eq!(server.post(&route).result()["isError"], false);
    for header in [("mcp-method", "tools/list"), ("mcp-name", "whoami"), ("mcp-param-region", "us")]
    {
        assert_eq!(server.post_as("2025-11-25", &[header], &route).error(), MISMATCH);
        assert_eq!(server.post_with(&[header], &json!([route])).json()[0]["error"]["code"], -32020);
    }
}

#[test]
fn a_hidden_tool_does_not_show_through_the_headers_that_it_wants() {
    let server = fixture().serve();
    let post = |tool| server.post_as(MODERN, &[], &call(tool, json!({ "region": "eu" })));
    assert_eq!(post("my_tenant").body, post("absent").body);
    assert_eq!(server.outcomes(), ["forbidden", "unknown_tool"]);
}
