use mcp_gateway::{Gateway, ToolError, tool, tools};

#[derive(serde::Serialize)]
struct Order;

/// Search.
#[tool(read_only)]
fn search() -> Result<Order, ToolError> {
    Ok(Order)
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run()
}
