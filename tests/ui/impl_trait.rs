use mcp_gateway::{Gateway, ToolError, tool, tools};

/// Search.
#[tool(read_only)]
async fn search(orders: &impl ToString) -> Result<String, ToolError> {
    Ok(orders.to_string())
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run()
}
