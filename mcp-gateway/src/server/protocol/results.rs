//! MCP's results. They are joined as text, because their largest parts are serialised already.

use serde::Serialize;
use serde_json::{Value, json};

use super::message::Id;
use super::notifications::META_SUBSCRIPTION;
use super::revision::Revision;
use super::{Response, Status, cursor};
use crate::audit::Recorded;
use crate::server::pipeline::Listing;
use crate::tool::{Catalog, Entry};
use crate::util::json::{self, append};

const META_SERVER: &str = "io.modelcontextprotocol/serverInfo";
const CAPABILITIES: &str = r#"{"tools":{"listChanged":false}}"#;
/// Short, so that a client soon sees the tools of a new deployment.
const CACHE_FOR_MS: u32 = 60_000;

/// Room for the members around a result's largest.
const SMALL_MEMBERS: usize = 256;

/// The members of a result, and further ones for its `_meta`, as JSON without braces.
#[derive(Default)]
pub(super) struct Members {
    own: Vec<u8>,
    meta: String,
}

impl Members {
    pub(super) fn with_room(bytes: usize) -> Self {
        Self { own: Vec::with_capacity(bytes + SMALL_MEMBERS), meta: String::new() }
    }

    /// `write` must write JSON.
    #[inline]
    pub(super) fn with_written(mut self, key: &str, write: impl FnOnce(&mut Vec<u8>)) -> Self {
        self.own.extend((!self.own.is_empty()).then_some(b','));
        append(&mut self.own, ["\"", key, "\":"]);
        write(&mut self.own);
        self
    }

    #[inline]
    pub(super) fn with_json(self, key: &str, json: &str) -> Self {
        self.with_written(key, |out| append(out, [json]))
    }

    pub(super) fn with(self, key: &str, value: &(impl Serialize + ?Sized)) -> Self {
        self.with_written(key, |out| json::write(out, value))
    }

    pub(super) fn with_some(self, key: &str, value: Option<&impl Serialize>) -> Self {
        value.into_iter().fold(self, |members, value| members.with(key, value))
    }

    pub(super) fn cacheable(self, revision: &Revision, is_public: bool) -> Self {
        if !revision.has_caching_hints {
            return self;
        }
        self.with("ttlMs", &CACHE_FOR_MS)
            .with("cacheScope", if is_public { "public" } else { "private" })
    }

    pub(super) fn object(&self) -> String {
        text([b"{", &self.own[..], b"}"].concat())
    }
}

/// What a gateway says of itself and its tools, serialised once.
pub(super) struct Server {
    info: String,
    instructions: Option<String>,
    /// By their position in the catalog.
    tools: Vec<String>,
}

impl Server {
    pub(super) fn of(catalog: &Catalog) -> Self {
        Self {
            info: json!({ "name": catalog.name, "version": catalog.version }).to_string(),
            instructions: catalog.instructions.clone(),
            tools: catalog.entries().iter().map(|entry| described(entry).to_string()).collect(),
        }
    }

    pub(super) fn initialized(&self, revision: &Revision) -> Members {
        Members::default()
            .with("protocolVersion", revision.name)
            .with_json("capabilities", CAPABILITIES)
            .with_json("serverInfo", &self.info)
            .with_some("instructions", self.instructions.as_ref())
    }

    pub(super) fn discovered(&self) -> Members {
        Members::default()
            .with("supportedVersions", &Revision::names())
            .with_json("capabilities", CAPABILITIES)
            .with_some("instructions", self.instructions.as_ref())
    }

    pub(super) fn listed(&self, listing: Recorded<Listing<'_>>) -> Result<Members, String> {
        let page = listing.into_inner()?;
        let tools = || page.entries.iter().map(|entry| &*self.tools[entry.position]);
        let list = |out: &mut Vec<u8>| {
            out.push(b'[');
            tools()
                .enumerate()
                .for_each(|(index, tool)| append(out, [if index == 0 { "" } else { "," }, tool]));
            out.push(b']');
        };
        Ok(Members::with_room(tools().map(|tool| tool.len() + 1).sum())
            .with_written("tools", list)
            .with_some("nextCursor", page.next.map(|entry| cursor::to(entry.tool.name())).as_ref()))
    }

    pub(super) fn response(&self, id: &Id, revision: &Revision, mut members: Members) -> Response {
        if revision.is_stateless {
            let meta = std::mem::take(&mut members.meta);
            let meta =
                |out: &mut _| append(out, ["{\"", META_SERVER, "\":", &self.info, &meta, "}"]);
            members = members.with_json("resultType", r#""complete""#).with_written("_meta", meta);
        }
        let mut out = members.own;
        append(&mut out, ["}}"]);
        // The start is written last and turned to the front, so a large result needs no second buffer.
        let end = out.len();
        append(&mut out, [r#"{"jsonrpc":"2.0","id":"#]);
        json::write(&mut out, id);
        append(&mut out, [r#","result":{"#]);
        out.rotate_left(end);
        Response::new(Status::Answered, text(out))
    }
}

fn text(json: Vec<u8>) -> String {
    String::from_utf8(json).expect("it is joined from whole texts")
}

pub(super) fn subscription_ended(id: &Id) -> Members {
    Members { own: Vec::new(), meta: format!(r#","{META_SUBSCRIPTION}":{id}"#) }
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
    if let Some(schema) = &tool.result_rules.schema {
        described["outputSchema"] = schema.clone();
    }
    described
}
