//! Reads a body into JSON-RPC messages.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::error::RpcError;
use super::revision::{Method, Revision};
use crate::json::{self, Document, Step};

const MAX_BATCH: usize = 100;
pub(super) const META_VERSION: &str = "io.modelcontextprotocol/protocolVersion";

pub(super) enum Body {
    Single(Document),
    Batch(Vec<Document>),
}

pub(super) enum Message {
    Request(Request),
    /// A `tools/call` without an `id`: it is recorded, and not run.
    UnanswerableCall {
        tool: Option<String>,
    },
    /// `notifications/cancelled`, for the request of this `id`.
    Cancel(Id),
    /// Any other notification, or a client's response.
    Unanswered,
    Invalid {
        id: Option<Id>,
        error: RpcError,
    },
}

/// A string or an integer, displayed as JSON.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Id(Value);

pub(super) struct Request {
    pub(super) id: Id,
    pub(super) method: String,
    /// `None` when they are not an object. Absent ones are an empty object.
    pub(super) params: Option<Map<String, Value>>,
    /// The path to a key that stands twice within `params.arguments`.
    pub(super) repeated_argument: Option<Vec<Step>>,
}

pub(super) fn parse_body(bytes: &[u8]) -> Result<Body, RpcError> {
    // RFC 8259 lets a parser pass over the byte order mark of a file saved on Windows.
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let unreadable = |error: serde_json::Error| RpcError::parse(json::explain(&error));
    if !bytes.trim_ascii_start().starts_with(b"[") {
        return serde_json::from_slice(bytes).map(Body::Single).map_err(unreadable);
    }
    match serde_json::from_slice(bytes) {
        Ok(Batch(members)) if !members.is_empty() => Ok(Body::Batch(members)),
        Err(error) if !error.is_data() => Err(unreadable(error)),
        _ => Err(RpcError::invalid_request(format!(
            "a batch must hold from 1 to {MAX_BATCH} messages"
        ))),
    }
}

impl Message {
    pub(super) fn read(document: Document) -> Self {
        let invalid = |id, rule| Self::Invalid { id, error: RpcError::invalid_request(rule) };
        let Value::Object(mut members) = document.value else {
            return invalid(None, "a message must be a JSON object");
        };
        let id = match (members.remove("id"), document.repeated.as_deref()) {
            (_, Some([Step::Key(key)])) if key == "id" => {
                return invalid(None, "`id` is given twice");
            }
            (Some(id), _) if Id::can_be(&id) => Some(Id(id)),
            (None, _) => None,
            // A client's error response has a null `id` when it could not read ours.
            (Some(Value::Null), _) if members.contains_key("error") => None,
            (Some(_), _) => return invalid(None, "`id` must be a string or an integer"),
        };
        if members.get("jsonrpc").is_none_or(|version| version != "2.0") {
            return invalid(id, "`jsonrpc` must be \"2.0\"");
        }
        let method = match members.remove("method") {
            Some(Value::String(method)) => method,
            None if members.contains_key("result") || members.contains_key("error") => {
                return Self::Unanswered;
            }
            _ => return invalid(id, "`method` must be a string"),
        };
        let params = match members.remove("params") {
            None | Some(Value::Null) => Some(Map::new()),
            Some(Value::Object(params)) => Some(params),
            Some(_) => None,
        };

        let Some(id) = id else { return Self::notification(&method, params.as_ref()) };
        let repeated_argument = match document.repeated.as_deref() {
            None => None,
            Some([Step::Key(params), Step::Key(arguments), path @ ..])
                if method == "tools/call"
                    && params == "params"
                    && arguments == "arguments"
                    && !path.is_empty() =>
            {
                Some(path.to_vec())
            }
            Some(_) => return invalid(Some(id), "a key is given twice in one object"),
        };
        Self::Request(Request { id, method, params, repeated_argument })
    }

    fn notification(method: &str, params: Option<&Map<String, Value>>) -> Self {
        match method {
            "tools/call" => {
                Self::UnanswerableCall { tool: tool_name(method, params).map(String::from) }
            }
            "notifications/cancelled" => params
                .and_then(|params| Id::of(params.get("requestId")?))
                .map_or(Self::Unanswered, Self::Cancel),
            _ => Self::Unanswered,
        }
    }
}

impl Request {
    pub(super) fn param(&self, name: &str) -> Option<&Value> {
        self.params.as_ref()?.get(name)
    }

    pub(super) fn tool(&self) -> Option<&str> {
        tool_name(&self.method, self.params.as_ref())
    }

    pub(super) fn meta(&self, key: &str) -> Option<&Value> {
        self.param("_meta")?.get(key)
    }

    pub(super) fn known_method(&self) -> Option<Method> {
        Method::named(&self.method)
    }

    /// The revision that this settles, if it is an `initialize`.
    pub(super) fn negotiated(&self) -> &'static Revision {
        Revision::negotiate(self.param("protocolVersion").and_then(Value::as_str))
    }
}

impl Id {
    /// A progress token has the same form.
    pub(super) fn of(value: &Value) -> Option<Self> {
        Self::can_be(value).then(|| Self(value.clone()))
    }

    /// The `id` of a message that is too long, or has a value that cannot be read, such as half of
    /// a surrogate pair. All else is passed over.
    pub(super) fn within(bytes: &[u8]) -> Option<Self> {
        fn id_as<T: de::DeserializeOwned + Into<Value>>(bytes: &[u8]) -> Option<Value> {
            #[derive(serde::Deserialize)]
            struct With<T> {
                id: T,
            }
            serde_json::from_slice(bytes).ok().map(|With::<T> { id }| id.into())
        }
        // Serde would also read the struct from a batch's array.
        bytes.trim_ascii_start().starts_with(b"{").then_some(())?;
        id_as::<u64>(bytes)
            .or_else(|| id_as::<i64>(bytes))
            .or_else(|| id_as::<String>(bytes))
            .map(Self)
    }

    fn can_be(value: &Value) -> bool {
        value.is_string() || value.is_i64() || value.is_u64()
    }
}

/// The revision that a message names within itself, however malformed the rest of it is.
pub(super) fn revision_within(document: &Document) -> Option<&'static Revision> {
    Revision::named(document.value.get("params")?.get("_meta")?.get(META_VERSION)?.as_str()?)
}

fn tool_name<'a>(method: &str, params: Option<&'a Map<String, Value>>) -> Option<&'a str> {
    params.filter(|_| method == "tools/call")?.get("name")?.as_str()
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Stops reading at the first member too many.
struct Batch(Vec<Document>);

impl<'de> Deserialize<'de> for Batch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Batch {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a batch")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some(member) = members.next_element()? {
            if self.0.len() == MAX_BATCH {
                return Err(de::Error::invalid_length(MAX_BATCH + 1, &self));
            }
            self.0.push(member);
        }
        Ok(self)
    }
}
