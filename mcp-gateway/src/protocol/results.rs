//! MCP's result objects. Those that tell of tools are built only from a written record.

use serde_json::{Value, json};

use super::revision::Revision;
use crate::audit::Recorded;
use crate::pipeline::{Answer, Listing};
use crate::tool::Catalog;
use crate::tool::{Output, Tool};

pub(super) fn initialized(catalog: &Catalog, revision: Revision) -> String {
    let mut result = json!({
        "protocolVersion": revision.name(),
        "capabilities": { "tools": { "listChanged": false } },
        "serverInfo": { "name": catalog.name, "version": catalog.version },
    });
    if let Some(instructions) = &catalog.instructions {
        result["instructions"] = instructions.as_str().into();
    }
    result.to_string()
}

pub(crate) fn listed_tools(listing: Recorded<Listing<'_>>) -> Result<Vec<Value>, String> {
    Ok(listing.into_inner()?.into_iter().map(listed).collect())
}

pub(crate) fn tool_list(tools: &[Value]) -> String {
    json!({ "tools": tools }).to_string()
}

fn listed(tool: &Tool) -> Value {
    let mut listed = json!({
        "name": tool.name(),
        "description": tool.description,
        "inputSchema": tool.input_schema,
        "annotations": { "readOnlyHint": true, "destructiveHint": false },
    });
    if let Some(title) = tool.declared.title {
        listed["title"] = title.into();
        // Where 2025-03-26 has it.
        listed["annotations"]["title"] = title.into();
    }
    if let Some(schema) = &tool.output_schema {
        listed["outputSchema"] = schema.clone();
    }
    listed
}

/// A call's output, or the text of its failure.
#[derive(Debug)]
pub(crate) struct CallResult(Result<Output, String>);

/// `None` for an unknown tool, which is an error of the protocol and not a result.
pub(crate) fn call_result(answer: Recorded<Answer>) -> Option<CallResult> {
    match answer.into_inner() {
        Answer::Output(output) => Some(CallResult(Ok(output))),
        Answer::Error(text) => Some(CallResult(Err(text))),
        Answer::UnknownTool => None,
    }
}

impl CallResult {
    pub(crate) fn is_error(&self) -> bool {
        self.0.is_err()
    }

    pub(crate) fn text(&self) -> &str {
        self.0.as_ref().map_or_else(String::as_str, Output::text)
    }

    pub(crate) fn structured(&self) -> Option<&str> {
        self.0.as_ref().ok()?.structured.as_deref()
    }

    /// Written by hand, because the structured value is serialised already.
    pub(crate) fn to_json(&self) -> String {
        let (text, is_error) = (Value::from(self.text()), self.is_error());
        let (label, structured) =
            self.structured().map_or(("", ""), |json| (r#","structuredContent":"#, json));
        format!(
            r#"{{"content":[{{"type":"text","text":{text}}}]{label}{structured},"isError":{is_error}}}"#
        )
    }
}
