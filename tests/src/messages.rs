//! Builds the messages that a client sends.

use serde_json::{Value, json};

/// The stateless revision.
pub const MODERN: &str = "2026-07-28";
/// Every revision, newest first.
pub const REVISIONS: [&str; 4] = [MODERN, "2025-11-25", "2025-06-18", "2025-03-26"];
/// The key of `_meta` that names a request's revision.
pub const META_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
/// The header that names a request's revision.
pub const VERSION_HEADER: &str = "mcp-protocol-version";

/// A JSON-RPC request whose `id` is 1.
pub fn request(method: &str, params: impl Into<Value>) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params.into() })
}

/// A `tools/call` request.
pub fn call(tool: &str, arguments: impl Into<Value>) -> Value {
    request("tools/call", json!({ "name": tool, "arguments": arguments.into() }))
}

/// The same request with another `id`.
pub fn with_id(id: impl Into<Value>, mut request: Value) -> Value {
    request["id"] = id.into();
    request
}

/// The same request with a member of `_meta` set.
pub fn with_meta(key: &str, value: impl Into<Value>, mut request: Value) -> Value {
    request["params"]["_meta"][key] = value.into();
    request
}

/// A request with the `_meta` that its revision requires.
pub fn in_revision(revision: &str, request: &Value) -> Value {
    if revision < MODERN {
        return request.clone();
    }
    let named = with_meta(META_VERSION, revision, request.clone());
    with_meta("io.modelcontextprotocol/clientCapabilities", json!({}), named)
}

/// The headers that a revision requires, except the headers that mirror arguments.
pub fn owed_headers<'a>(revision: &'a str, request: &'a Value) -> Vec<(&'a str, &'a str)> {
    let mirrors = [("mcp-method", &request["method"]), ("mcp-name", &request["params"]["name"])];
    let mirrors = mirrors.into_iter().filter(|_| revision >= MODERN);
    let mirrors = mirrors.filter_map(|(header, value)| Some((header, value.as_str()?)));
    mirrors.chain([(VERSION_HEADER, revision)]).collect()
}

/// The text of a call's result.
#[track_caller]
pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {result}"))
}
