use gateway_tests::{call, request, text};
use serde_json::{Value, json};

use crate::fixture;

#[test]
fn a_handshake_works_from_bare_curl() {
    let server = fixture().serve();
    let initialize =
        |version| server.post(&request("initialize", json!({ "protocolVersion": version })));
    assert_eq!(
        initialize("2025-06-18").json(),
        json!({ "jsonrpc": "2.0", "id": 1, "result": {
            "protocolVersion": "2025-06-18",
            "capabilities": { "tools": { "listChanged": false } },
            "serverInfo": { "name": "fixture", "version": "1.2.3" },
            "instructions": "For tests.",
        }})
    );
    for unsupported in ["2024-11-05", "2026-07-28"] {
        assert_eq!(initialize(unsupported).json()["result"]["protocolVersion"], "2025-11-25");
    }
    let pong = server.post(r#"{"jsonrpc":"2.0","id":2,"method":"ping"}"#);
    assert_eq!(pong.headers["content-type"], "application/json");
    assert_eq!(pong.json(), json!({ "jsonrpc": "2.0", "id": 2, "result": {} }));
}

#[test]
fn a_notification_gets_no_response_not_even_an_error() {
    let server = fixture().serve();
    for notification in [
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "method": "no/such/method", "params": 5 }),
        json!({ "jsonrpc": "2.0", "method": "tools/call", "params": { "name": "whoami" } }),
        json!([{ "jsonrpc": "2.0", "method": "ping" }]),
        json!({ "jsonrpc": "2.0", "id": 4, "result": {} }),
    ] {
        let answer = server.post(&notification);
        assert_eq!((answer.status, answer.body.as_str()), (202, ""), "{notification}");
    }
    // The call was recorded, and not run.
    assert_eq!(
        (server.outcomes(), &server.records()[0]["tool"]),
        (vec!["malformed".into()], &json!("whoami"))
    );
}

#[test]
fn a_tools_failure_is_a_result_not_a_json_rpc_error() {
    let answer = fixture().serve().post(&call("decline", json!({})));
    let result =
        json!({ "content": [{ "type": "text", "text": "no such order" }], "isError": true });
    assert_eq!(
        (answer.status, answer.json()),
        (200, json!({ "jsonrpc": "2.0", "id": 1, "result": result }))
    );
}

#[test]
fn an_unknown_tools_error_names_no_other_tool() {
    let server = fixture().serve();
    let answer = server.post(&call("test.echo2", json!({})));
    assert_eq!(answer.error(), (200, -32602));
    for tool in server.send("GET", "/tools", &[], b"").json()["tools"].as_array().unwrap() {
        assert!(!answer.body.contains(tool["name"].as_str().unwrap()), "{}", answer.body);
    }
    // One that exists, but needs a tenant, cannot be told from it.
    assert_eq!(server.post(&call("my_tenant", json!({}))).body, answer.body);
    assert_eq!(server.outcomes(), ["unknown_tool", "forbidden"]);
}

#[test]
fn a_listing_has_schemas_and_hints_and_only_what_may_be_called() {
    let server = fixture().serve();
    let listed =
        server.post(r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#).json()["result"].take();
    assert_eq!(listed, server.send("GET", "/tools", &[], b"").json());
    assert!(!listed.to_string().contains("my_tenant"));

    let echo = &listed["tools"][0];
    assert_eq!(
        (&echo["name"], &echo["description"]),
        (&json!("test.echo"), &json!("Give the arguments back."))
    );
    assert_eq!(
        echo["annotations"],
        json!({ "title": "Echo", "readOnlyHint": true, "destructiveHint": false })
    );
    assert_eq!(
        echo["inputSchema"],
        json!({ "type": "object", "required": ["word"], "properties": {
            "word": { "type": "string", "minLength": 2, "maxLength": 20 },
            "times": { "type": "integer", "minimum": 1, "maximum": 10 },
            "tone": { "type": "string", "enum": ["plain", "loud"] },
        }})
    );
}

#[test]
fn each_kind_of_result_has_its_form() {
    let server = fixture().serve();
    let object = server.call("test_echo", json!({ "word": "hi" }));
    assert_eq!(object["structuredContent"], json!({ "word": "hi", "times": null, "tone": null }));
    assert_eq!(serde_json::from_str::<Value>(text(&object)).unwrap(), object["structuredContent"]);
    assert_eq!(server.records()[0]["tool"], "test.echo");

    let reply = server.call("orders", json!({ "note": "open" }));
    assert_eq!(
        (text(&reply), &reply["structuredContent"]),
        ("Two orders: open", &json!({ "result": [7, 8] }))
    );

    let plain = server.post(&request("tools/call", json!({ "name": "whoami" }))).json();
    assert_eq!(
        plain["result"],
        json!({ "content": [{ "type": "text", "text": "anonymous" }], "isError": false })
    );
}

#[test]
fn a_batch_answers_and_records_each_request() {
    let server = fixture().serve();
    let batch = json!([
        { "jsonrpc": "2.0", "id": "a", "method": "tools/call", "params": { "name": "whoami" } },
        { "jsonrpc": "2.0", "method": "notifications/initialized" },
        7,
        { "jsonrpc": "2.0", "id": 0, "method": "tools/call", "params": { "name": "absent" } },
        { "jsonrpc": "2.0", "id": "", "method": "initialize" },
    ]);
    let answer = server.post(&batch);
    let replies = answer.json();
    let summary: Value = replies
        .as_array()
        .unwrap()
        .iter()
        .map(|reply| json!([reply["id"], reply["error"]["code"]]))
        .collect();
    assert_eq!(
        (answer.status, summary),
        (200, json!([["a", null], [null, -32600], [0, -32602], ["", null]]))
    );
    assert_eq!(server.outcomes(), ["ok", "malformed", "unknown_tool"]);

    assert_eq!(
        server.post_with(&[("mcp-protocol-version", "2025-06-18")], &batch).error(),
        (400, -32600)
    );
}

#[test]
fn an_unsupported_revision_is_refused_with_those_that_are_supported() {
    let server = fixture().serve();
    let answer =
        server.post_with(&[("mcp-protocol-version", "1999-01-01")], &request("ping", json!({})));
    assert_eq!(answer.error(), (400, -32022));
    let supported = ["2025-11-25", "2025-06-18", "2025-03-26"];
    assert_eq!(
        answer.json()["error"]["data"],
        json!({ "supported": supported, "requested": "1999-01-01" })
    );

    let meta = json!({ "_meta": { "io.modelcontextprotocol/protocolVersion": "1999-01-01" } });
    assert_eq!(server.post(&request("tools/list", meta)).error(), (400, -32022));
}

#[test]
fn an_unreadable_id_is_null_or_left_out_as_the_revision_has_it() {
    let server = fixture().serve();
    assert_eq!(server.post("{").json().get("id"), Some(&Value::Null));
    assert_eq!(
        server.post_with(&[("mcp-protocol-version", "2025-11-25")], "{").json().get("id"),
        None
    );
}

mod with_shared {
    use super::*;

    #[test]
    #[ignore = "needs the official schemas in ../shared"]
    fn results_fit_the_official_schema_of_each_revision() {
        let server = fixture().serve();
        for (revision, types) in
            [("2025-03-26", "definitions"), ("2025-06-18", "definitions"), ("2025-11-25", "$defs")]
        {
            let file = gateway_tests::shared(&format!("mcp-schema/{revision}.json"));
            let mut schema: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
            for (request, result_type) in [
                (request("initialize", json!({ "protocolVersion": revision })), "InitializeResult"),
                (request("tools/list", json!({})), "ListToolsResult"),
                (call("test.echo", json!({ "word": "hi" })), "CallToolResult"),
                (call("decline", json!({})), "CallToolResult"),
            ] {
                let reply =
                    server.post_with(&[("mcp-protocol-version", revision)], &request).json();
                schema["$ref"] = format!("#/{types}/{result_type}").into();
                jsonschema::validate(&schema, &reply["result"]).unwrap();
            }
        }
    }
}
