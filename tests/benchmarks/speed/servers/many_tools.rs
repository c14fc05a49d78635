//! The benchmark's tool, as the last of 1,000.

#[expect(dead_code, reason = "it has no `export`")]
mod work;

use mcp_gateway::{Gateway, ToolError, tool, tools};
use seq_macro::seq;
use work::{Lookup, Summary};

seq!(N in 1..1000 {
    /// Sum up a customer's orders.
    #[tool(read_only)]
    async fn summary_~N(args: Lookup) -> Result<Summary, ToolError> {
        Ok(args.summary())
    }
});

/// Sum up a customer's orders.
#[tool(read_only)]
async fn summary(args: Lookup) -> Result<Summary, ToolError> {
    Ok(args.summary())
}

fn main() -> std::process::ExitCode {
    seq!(N in 1..1000 { Gateway::new("orders", tools![#(summary_~N,)* summary]).run() })
}
