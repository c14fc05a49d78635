use mcp_gateway::{Gateway, ToolError, tool, tools};

/// Find.
#[tool(read_only, name = "orders.search")]
async fn find() -> Result<String, ToolError> {
    Ok(String::new())
}

/// Search.
#[tool(read_only, name = "orders_search")]
async fn search() -> Result<String, ToolError> {
    Ok(String::new())
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![find, search]).run()
}
