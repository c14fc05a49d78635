use mcp_gateway::{Gateway, ToolError, tool, tools};

/// Search.
#[tool(read_only)]
async fn search(args: serde_json::Value) -> Result<String, ToolError> {
    Ok(args.to_string())
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run()
}
