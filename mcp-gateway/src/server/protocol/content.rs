//! A call's result, which is built only from a written record.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::results::Members;
use super::revision::Revision;
use crate::audit::Recorded;
use crate::server::pipeline::Answer;
use crate::tool::{Block, Contents, Output, Resource};
use crate::util::json::{self, append};

/// A call's output, or the text of its failure.
#[derive(Debug)]
pub(crate) struct CallResult {
    result: Result<Output, String>,
    pub(crate) notice: Option<String>,
}

#[derive(Debug)]
pub(crate) enum NoResult {
    /// An error of the protocol.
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

    /// The whole result, for a caller that speaks no revision.
    pub(crate) fn to_json(&self) -> String {
        self.members(Revision::NEWEST_WITH_HANDSHAKE).object()
    }

    pub(super) fn members(&self, revision: &Revision) -> Members {
        // Model APIs refuse an empty text, so it is sent only where there would be no block at all.
        let has_text =
            !self.text().is_empty() || (self.blocks().is_empty() && self.notice.is_none());
        let content = |out: &mut Vec<u8>| {
            out.push(b'[');
            if has_text {
                append(out, [r#"{"type":"text","text":"#]);
                json::write(out, self.text());
                out.push(b'}');
            }
            let notice = self.notice.iter().map(|notice| json!({ "type": "text", "text": notice }));
            let others = self.blocks().iter().map(|block| other_block(block, revision));
            for (index, block) in others.chain(notice).enumerate() {
                append(out, [if has_text || index > 0 { "," } else { "" }]);
                json::write(out, &block);
            }
            out.push(b']');
        };
        let structured = self.result.as_ref().ok().and_then(|output| output.structured.as_deref());
        // Escapes make JSON about a quarter longer as text.
        let members =
            Members::with_room(self.text().len() * 5 / 4 + structured.map_or(0, str::len))
                .with_written("content", content);
        structured
            .into_iter()
            .fold(members, |members, json| members.with_json("structuredContent", json))
            .with("isError", &self.is_error())
    }
}

fn other_block(block: &Block, revision: &Revision) -> Value {
    let (kind, media) = match block {
        Block::Image(media) => ("image", media),
        Block::Audio(media) => ("audio", media),
        Block::Resource(resource) => return resource_block(resource, revision),
    };
    json!({ "type": kind, "data": BASE64_STANDARD.encode(&media.bytes), "mimeType": media.media_type })
}

fn resource_block(Resource { uri, media_type, contents }: &Resource, revision: &Revision) -> Value {
    let described = |mut resource: Value| {
        resource["uri"] = uri.as_str().into();
        if let Some(media_type) = media_type {
            resource["mimeType"] = media_type.as_str().into();
        }
        resource
    };
    let embedded = |contents| json!({ "type": "resource", "resource": described(contents) });
    match contents {
        Contents::Text(text) => embedded(json!({ "text": text })),
        Contents::Bytes(bytes) => embedded(json!({ "blob": BASE64_STANDARD.encode(bytes) })),
        Contents::Link { name } if revision.has_resource_links => {
            described(json!({ "type": "resource_link", "name": name }))
        }
        Contents::Link { name } => json!({ "type": "text", "text": format!("{name}: {uri}") }),
    }
}
