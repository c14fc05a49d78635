//! A call's result, which can be built only after its audit record is written.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use super::revision::Revision;
use crate::audit::Recorded;
use crate::server::pipeline::Answer;
use crate::tool::{Block, Contents, Output, Resource};
use crate::util::json::{self, Verbatim};

/// A call's output, or the text of its failure.
#[derive(Debug)]
pub(crate) struct CallResult {
    result: Result<Output, String>,
    pub(crate) notice: Option<String>,
}

#[derive(Debug)]
pub(crate) enum NoResult {
    /// The tool is unknown or forbidden, which is reported as a JSON-RPC error.
    UnknownTool,
    Cancelled,
}

pub(crate) fn call_result(answer: Recorded<Answer>) -> Result<CallResult, NoResult> {
    match answer.into_inner() {
        Answer::Result { result, notice } => Ok(CallResult { result, notice }),
        Answer::UnknownTool => Err(NoResult::UnknownTool),
        Answer::Cancelled => Err(NoResult::Cancelled),
    }
}

impl CallResult {
    pub(crate) fn is_error(&self) -> bool {
        self.result.is_err()
    }

    pub(crate) fn text(&self) -> &str {
        self.result.as_ref().map_or_else(String::as_str, Output::text)
    }

    pub(crate) fn blocks(&self) -> &[Block] {
        self.result.as_ref().map_or(&[], |output| &output.blocks)
    }

    /// Serialises the whole result for a caller that has no MCP revision, such as the `call` command.
    pub(crate) fn to_json(&self) -> String {
        json::to_string(&self.in_revision(Revision::NEWEST_WITH_HANDSHAKE))
    }

    pub(super) fn in_revision(&self, revision: &Revision) -> CallToolResult<'_> {
        // Model APIs reject empty text blocks, so one is sent only if there would otherwise be no content.
        let has_text =
            !self.text().is_empty() || (self.blocks().is_empty() && self.notice.is_none());
        let text = has_text.then(|| Content::Text { text: self.text().into() });
        let blocks = self.blocks().iter().map(|block| content_of(block, revision));
        let notice = self.notice.as_ref().map(|notice| Content::Text { text: notice.into() });
        CallToolResult {
            content: text.into_iter().chain(blocks).chain(notice).collect(),
            structured_content: self
                .result
                .as_ref()
                .ok()
                .and_then(|output| output.structured.as_deref())
                .map(Verbatim),
            is_error: self.is_error(),
        }
    }
}

/// A call's result in MCP's wire format.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CallToolResult<'a> {
    content: Vec<Content<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    structured_content: Option<Verbatim<'a>>,
    is_error: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Content<'a> {
    Text { text: Cow<'a, str> },
    Image { data: String, mime_type: &'a str },
    Audio { data: String, mime_type: &'a str },
    Resource { resource: ResourceFields<'a> },
    ResourceLink(ResourceFields<'a>),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ResourceFields<'a> {
    uri: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    mime_type: Option<&'a str>,
    #[serde(flatten)]
    body: ResourceBody<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum ResourceBody<'a> {
    Text(&'a str),
    Blob(String),
    Name(&'a str),
}

fn content_of<'a>(block: &'a Block, revision: &Revision) -> Content<'a> {
    match block {
        Block::Image(media) => Content::Image {
            data: BASE64_STANDARD.encode(&media.bytes),
            mime_type: &media.media_type,
        },
        Block::Audio(media) => Content::Audio {
            data: BASE64_STANDARD.encode(&media.bytes),
            mime_type: &media.media_type,
        },
        Block::Resource(resource) => resource_content(resource, revision),
    }
}

fn resource_content<'a>(
    Resource { uri, media_type, contents }: &'a Resource,
    revision: &Revision,
) -> Content<'a> {
    let with = |body| ResourceFields { uri, mime_type: media_type.as_deref(), body };
    match contents {
        Contents::Text(text) => Content::Resource { resource: with(ResourceBody::Text(text)) },
        Contents::Bytes(bytes) => {
            Content::Resource { resource: with(ResourceBody::Blob(BASE64_STANDARD.encode(bytes))) }
        }
        Contents::Link { name } if revision.has_resource_links => {
            Content::ResourceLink(with(ResourceBody::Name(name)))
        }
        Contents::Link { name } => Content::Text { text: format!("{name}: {uri}").into() },
    }
}
