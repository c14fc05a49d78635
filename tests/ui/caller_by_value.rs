use mcp_gateway::{Gateway, ToolError, tool, tools};

/// Search.
#[tool(read_only)]
async fn search(caller: mcp_gateway::Caller) -> Result<String, ToolError> {
    Ok(caller.name().into())
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run()
}
