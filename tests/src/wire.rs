//! Checks the reply to arbitrary bytes, for the property test and the fuzzer.

use http::{HeaderMap, HeaderName, HeaderValue};
use mcp_gateway::testing::TestGateway;
use mcp_gateway::{Progress, ToolError, tool, tools};
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

use crate::{MODERN, VERSION_HEADER};

#[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
struct Arguments {
    #[schemars(extend("x-mcp-header" = "Word"))]
    word: Option<String>,
    numbers: Option<Vec<u8>>,
    weight: Option<f64>,
}

/// Give the arguments back.
#[tool(read_only)]
async fn echo(args: Arguments, progress: &Progress) -> Result<Arguments, ToolError> {
    progress.report(1, None);
    Ok(args)
}

/// A gateway in memory. Its trail grows, so a long run needs a new one now and then.
pub struct Target {
    gateway: TestGateway,
    runtime: Runtime,
    /// The headers for each way of sending a request, or `None` for stdio.
    ways: Vec<Option<HeaderMap>>,
}

impl Default for Target {
    fn default() -> Self {
        let http = |headers: &[(&'static str, &'static str)]| {
            let header =
                |&(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value));
            Some(headers.iter().map(header).collect())
        };
        let mirrors =
            [("mcp-method", "tools/call"), ("mcp-name", "echo"), ("mcp-param-word", "hi")];
        Self {
            gateway: TestGateway::new(tools![echo], ()),
            runtime: Builder::new_current_thread().enable_time().build().unwrap(),
            ways: vec![
                None,
                http(&[]),
                http(&[(VERSION_HEADER, "2025-11-25")]),
                http(&[&mirrors[..], &[(VERSION_HEADER, MODERN)]].concat()),
            ],
        }
    }
}

impl Target {
    /// Sends the bytes in each way, checks that only JSON-RPC comes back, and gives the responses.
    pub fn feed(&self, bytes: &[u8]) -> Vec<Value> {
        let mut responses = Vec::new();
        for headers in &self.ways {
            let Some(reply) = self.runtime.block_on(self.gateway.__reply(headers.as_ref(), bytes))
            else {
                continue;
            };
            assert!(!reply.contains(['\n', '\r']), "{reply}");
            match reply.parse().unwrap() {
                Value::Array(batch) if !batch.is_empty() => responses.extend(batch),
                single => responses.push(single),
            }
        }
        for response in &responses {
            assert!(is_response(response), "{response} for {}", bytes.escape_ascii());
        }
        responses
    }
}

fn is_response(response: &Value) -> bool {
    let (id, error) = (&response["id"], &response["error"]);
    let has_id = id.is_string() || id.is_i64() || id.is_u64();
    response["jsonrpc"] == "2.0"
        && match response.get("result") {
            Some(result) => has_id && result.is_object() && response.get("error").is_none(),
            None => {
                (has_id || id.is_null()) && error["code"].is_i64() && error["message"].is_string()
            }
        }
}
