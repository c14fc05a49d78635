//! MCP's results. They are joined as text, because their largest parts are serialised already.

use std::fmt::{Display, Write};

use serde_json::{Value, json};

use super::message::Id;
use super::notifications::META_SUBSCRIPTION;
use super::revision::Revision;
use super::{Response, Status, cursor};
use crate::audit::Recorded;
use crate::pipeline::Listing;
use crate::tool::{Catalog, Entry};

const META_SERVER: &str = "io.modelcontextprotocol/serverInfo";
const CAPABILITIES: &str = r#"{"tools":{"listChanged":false}}"#;
/// Short, so that a client soon sees the tools of a new deployment.
const CACHE_FOR_MS: u32 = 60_000;

/// The members of a result, and further ones for its `_meta`, as JSON without braces.
#[derive(Default)]
pub(super) struct Members {
    own: String,
    meta: String,
}

impl Members {
    /// `json` must display as JSON.
    pub(super) fn with(mut self, key: &str, json: impl Display) -> Self {
        let comma = if self.own.is_empty() { "" } else { "," };
        // Writing to a string cannot fail.
        let _ = write!(self.own, r#"{comma}"{key}":{json}"#);
        self
    }

    pub(super) fn with_some(self, key: &str, json: Option<impl Display>) -> Self {
        json.into_iter().fold(self, |members, json| members.with(key, json))
    }

    pub(super) fn cacheable(self, revision: &Revision, is_public: bool) -> Self {
        if !revision.has_caching_hints {
            return self;
        }
        let scope = if is_public { r#""public""# } else { r#""private""# };
        self.with("ttlMs", CACHE_FOR_MS).with("cacheScope", scope)
    }

    pub(super) fn object(&self) -> String {
        format!("{{{}}}", self.own)
    }
}

/// What a gateway says of itself and its tools, serialised once.
pub(super) struct Server {
    info: String,
    instructions: Option<Value>,
    /// By their position in the catalog.
    tools: Vec<String>,
}

impl Server {
    pub(super) fn of(catalog: &Catalog) -> Self {
        Self {
            info: json!({ "name": catalog.name, "version": catalog.version }).to_string(),
            instructions: catalog.instructions.as_deref().map(Value::from),
            tools: catalog.entries().iter().map(|entry| described(entry).to_string()).collect(),
        }
    }

    pub(super) fn initialized(&self, revision: &Revision) -> Members {
        Members::default()
            .with("protocolVersion", json!(revision.name))
            .with("capabilities", CAPABILITIES)
            .with("serverInfo", &self.info)
            .with_some("instructions", self.instructions.as_ref())
    }

    pub(super) fn discovered(&self) -> Members {
        Members::default()
            .with("supportedVersions", json!(Revision::names()))
            .with("capabilities", CAPABILITIES)
            .with_some("instructions", self.instructions.as_ref())
    }

    pub(super) fn listed(&self, listing: Recorded<Listing<'_>>) -> Result<Members, String> {
        let page = listing.into_inner()?;
        let tools: Vec<_> = page.entries.iter().map(|entry| &*self.tools[entry.position]).collect();
        Ok(Members::default()
            .with("tools", format_args!("[{}]", tools.join(",")))
            .with_some("nextCursor", page.next.map(|entry| json!(cursor::to(entry.tool.name())))))
    }

    pub(super) fn response(&self, id: &Id, revision: &Revision, mut members: Members) -> Response {
        if revision.is_stateless {
            let meta = std::mem::take(&mut members.meta);
            members = members
                .with("resultType", r#""complete""#)
                .with("_meta", format_args!(r#"{{"{META_SERVER}":{}{meta}}}"#, self.info));
        }
        let json = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{{}}}}}"#, members.own);
        Response { status: Status::Answered, json }
    }
}

pub(super) fn subscription_ended(id: &Id) -> Members {
    Members { own: String::new(), meta: format!(r#","{META_SUBSCRIPTION}":{id}"#) }
}

/// The same in every revision: the oldest lacks `title` and `outputSchema`, but allows extras.
fn described(Entry { tool, listed_name, .. }: &Entry) -> Value {
    let mut described = json!({
        "name": listed_name,
        "description": tool.description,
        "inputSchema": tool.input_schema,
        "annotations": { "readOnlyHint": true, "destructiveHint": false },
    });
    if let Some(title) = tool.declared.title {
        described["title"] = title.into();
        described["annotations"]["title"] = title.into();
    }
    if let Some(schema) = &tool.output_schema {
        described["outputSchema"] = schema.clone();
    }
    described
}
