//! The `regulations.*` tools. Clients show a result's text or its structure, so each stands alone.

mod pages;
mod search;
mod section;
mod status;

pub(crate) use search::search_regulations;
pub(crate) use section::read_section;
pub(crate) use status::report_status;

use mcp_gateway::ToolError;

use crate::remote::Refusal;

/// The model reads a service's refusal, and nothing of any other failure.
fn tool_error(error: anyhow::Error) -> ToolError {
    match error.downcast_ref::<Refusal>() {
        Some(refusal) => ToolError::for_model(refusal.to_string()),
        None => error.into(),
    }
}
