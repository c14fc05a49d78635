//! A call's result, which is built only from a written record.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::results::Members;
use super::revision::Revision;
use crate::audit::Recorded;
use crate::pipeline::Answer;
use crate::tool::{Block, Contents, Output, Resource};

/// A call's output, or the text of its failure.
#[derive(Debug)]
pub(crate) struct CallResult(Result<Output, String>);

#[derive(Debug)]
pub(crate) enum NoResult {
    /// An error of the protocol.
    UnknownTool,
    Cancelled,
}

pub(crate) fn call_result(answer: Recorded<Answer>) -> Result<CallResult, NoResult> {
    match answer.into_inner() {
        Answer::Output(output) => Ok(CallResult(Ok(output))),
        Answer::Error(text) => Ok(CallResult(Err(text))),
        Answer::UnknownTool => Err(NoResult::UnknownTool),
        Answer::Cancelled => Err(NoResult::Cancelled),
    }
}

impl CallResult {
    pub(crate) fn is_error(&self) -> bool {
        self.0.is_err()
    }

    pub(crate) fn text(&self) -> &str {
        self.0.as_ref().map_or_else(String::as_str, Output::text)
    }

    pub(crate) fn blocks(&self) -> &[Block] {
        self.0.as_ref().map_or(&[], |output| &output.blocks)
    }

    /// The whole result, for a caller that speaks no revision.
    pub(crate) fn to_json(&self) -> String {
        self.members(Revision::NEWEST_WITH_HANDSHAKE).object()
    }

    pub(super) fn members(&self, revision: &Revision) -> Members {
        // Model APIs refuse an empty text, so it is sent only where there would be no block at all.
        let has_text = !self.text().is_empty() || self.blocks().is_empty();
        let text = has_text.then(|| text_block(self.text()));
        let others = self.blocks().iter().map(|block| other_block(block, revision));
        let structured = self.0.as_ref().ok().and_then(|output| output.structured.as_ref());
        Members::default()
            .with("content", text.into_iter().chain(others).collect::<Value>())
            .with_some("structuredContent", structured)
            .with("isError", self.is_error())
    }
}

fn text_block(text: &str) -> Value {
    json!({ "type": "text", "text": text })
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
        Contents::Link { name } => text_block(&format!("{name}: {uri}")),
    }
}
