use mcp_gateway::{Gateway, ToolError, tool, tools};

/// Search.
#[tool(read_only)]
async fn search(query: String) -> Result<String, ToolError> {
    Ok(query)
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run()
}
