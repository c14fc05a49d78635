//! The smallest gateway. Try `cargo run -p mcp-gateway --example hello -- call greet '{"name":"world"}'`.

use mcp_gateway::{Gateway, ToolError, tool, tools};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Greeting {
    /// Who to greet.
    #[schemars(length(min = 1, max = 40))]
    name: String,
}

/// Greet someone by name.
#[tool(read_only)]
async fn greet(args: Greeting) -> Result<String, ToolError> {
    Ok(format!("Hello, {}!", args.name))
}

fn main() -> std::process::ExitCode {
    Gateway::new("hello", tools![greet]).run()
}
