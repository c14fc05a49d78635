//! Read-only MCP tools over the US drinking water regulations, 40 CFR Part 141.
//!
//! ```no_run
#![doc = include_str!("main.rs")]
//! ```

mod citation;
mod citeline;
mod corpus;
mod search;
mod section;
mod tools;

pub use citeline::Citeline;

mcp_gateway::tool_group! {
    /// `regulations.search`, `regulations.section` and `regulations.status`. They take a [`Citeline`].
    pub Regulations = [tools::search_regulations, tools::read_section, tools::report_status];
}
