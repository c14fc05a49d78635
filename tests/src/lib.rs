//! Runs a gateway's real binary, as an operator and a client would.

#![expect(
    clippy::missing_panics_doc,
    clippy::must_use_candidate,
    reason = "a harness fails by panicking"
)]

mod installation;
mod server;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use installation::{Finished, Installation};
use serde_json::{Value, json};
pub use server::{Answer, Server};

/// A path within the test data that lies beside the checkout.
pub fn shared(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared").join(path);
    path.canonicalize()
        .unwrap_or_else(|error| panic!("this test needs {}: {error}", path.display()))
}

/// A JSON-RPC request whose `id` is 1.
pub fn request(method: &str, params: impl Into<Value>) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params.into() })
}

/// A `tools/call` request.
pub fn call(tool: &str, arguments: impl Into<Value>) -> Value {
    request("tools/call", json!({ "name": tool, "arguments": arguments.into() }))
}

/// The text of a call's result.
#[track_caller]
pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {result}"))
}

/// Waits for something that another process does. The limit only keeps a failure from hanging.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    for _ in 0..6000 {
        if let Some(found) = probe() {
            return found;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("gave up waiting for {what}");
}
