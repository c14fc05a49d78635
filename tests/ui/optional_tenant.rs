use mcp_gateway::{Gateway, ToolError, tool, tools};

/// Search.
#[tool(read_only)]
async fn search(_tenant: Option<&mcp_gateway::Tenant>) -> Result<String, ToolError> {
    Ok(String::new())
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run()
}
