//! The `regulations.*` tools. Clients show either a result's text or its structured value, so each
//! must be complete by itself.

mod pages;
mod search;
mod section;
mod status;

pub(crate) use search::search_regulations;
pub(crate) use section::read_section;
pub(crate) use status::report_status;

use mcp_gateway::ToolError;

use crate::remote::Refusal;

/// Converts an error so that the model reads a service's refusal, but no details of any other failure.
fn tool_error(error: anyhow::Error) -> ToolError {
    match error.downcast_ref::<Refusal>() {
        Some(refusal) => ToolError::for_model(refusal.to_string()),
        None => error.into(),
    }
}
