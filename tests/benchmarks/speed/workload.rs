//! The requests that the servers are sent, and the checks on their answers.

use gateway_tests::{MODERN, call, in_revision, request, with_meta};
use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Workload {
    Call,
    LoneCall,
    List,
    Legacy,
    Refused,
    Large,
}

impl Workload {
    pub(crate) const ALL: [Self; 6] =
        [Self::Call, Self::LoneCall, Self::List, Self::Legacy, Self::Refused, Self::Large];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Call => "a call",
            Self::LoneCall => "one connection",
            Self::List => "tools/list",
            Self::Legacy => "a 2025-11-25 call",
            Self::Refused => "a refused call",
            Self::Large => "a 100 KB result",
        }
    }

    pub(crate) fn connections(self) -> &'static str {
        if self == Self::LoneCall { "1" } else { "32" }
    }

    pub(crate) fn revision(self) -> &'static str {
        if self == Self::Legacy { "2025-11-25" } else { MODERN }
    }

    pub(crate) fn request(self) -> Value {
        let request = match self {
            Self::Call | Self::LoneCall | Self::Legacy => {
                call("summary", json!({ "customer": "acme", "limit": 25, "status": "shipped" }))
            }
            Self::List => request("tools/list", json!({})),
            Self::Refused => call("summary", json!({ "customer": "acme", "limit": "many" })),
            Self::Large => call("export", json!({ "customer": "a".repeat(36), "limit": 1000 })),
        };
        if self == Self::Legacy {
            return request;
        }
        let client = json!({ "name": "benchmark", "version": "1.0.0" });
        in_revision(MODERN, &with_meta("io.modelcontextprotocol/clientInfo", client, request))
    }

    pub(crate) fn is_answered_by(self, reply: &Value) -> bool {
        let result = &reply["result"];
        match self {
            Self::Call | Self::LoneCall | Self::Legacy => {
                result["structuredContent"]
                    == json!({ "customer": "acme", "orders": 25, "status": "shipped", "overdue": false })
            }
            Self::List => result["tools"].as_array().is_some_and(|tools| tools.len() == 2),
            Self::Refused => result["isError"] == true || reply["error"]["code"] == -32602,
            Self::Large => result["structuredContent"]["rows"][999]["orders"] == 999,
        }
    }
}
