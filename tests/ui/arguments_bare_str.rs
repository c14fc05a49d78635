use mcp_gateway::{Gateway, ToolError, tool, tools};

/// Search.
#[tool(read_only)]
async fn search(query: &str) -> Result<String, ToolError> {
    Ok(query.into())
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run()
}
