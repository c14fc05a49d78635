//! The benchmark's tools, on this framework.

mod work;

use mcp_gateway::{Gateway, ToolError, tool, tools};
use work::{Export, Lookup, Summary};

/// Sum up a customer's orders.
#[tool(read_only)]
async fn summary(args: Lookup) -> Result<Summary, ToolError> {
    Ok(args.summary())
}

/// List a customer's orders.
#[tool(read_only)]
async fn export(args: Lookup) -> Result<Export, ToolError> {
    Ok(args.export())
}

fn main() -> std::process::ExitCode {
    Gateway::new("orders", tools![summary, export]).run()
}
