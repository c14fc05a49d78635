use mcp_gateway::{Gateway, ToolError, tool, tools};

type OrderId = u32;

/// Search.
#[tool(read_only)]
async fn search(id: OrderId) -> Result<String, ToolError> {
    Ok(id.to_string())
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run()
}
