use mcp_gateway::{Gateway, ToolError, tool, tools};

/// Search.
#[tool(read_only_hint = false)]
async fn search() -> Result<String, ToolError> {
    Ok(String::new())
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run()
}
