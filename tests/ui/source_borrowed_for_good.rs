use mcp_gateway::{Gateway, ToolError, tool, tools};

struct Orders;

impl mcp_gateway::ReadOnly for Orders {
    fn reach(&self) -> mcp_gateway::Reach {
        mcp_gateway::Reach::none()
    }
}

/// Search.
#[tool(read_only)]
async fn search(_orders: &'static Orders) -> Result<String, ToolError> {
    Ok(String::new())
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run_with(async |_| Ok((Orders,)))
}
