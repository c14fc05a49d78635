use mcp_gateway::{Gateway, ToolError, tool, tools};

struct Orders;

impl mcp_gateway::ReadOnly for Orders {
    fn reach(&self) -> mcp_gateway::Reach {
        mcp_gateway::Reach::none()
    }
}

mcp_gateway::tool_group!(Finders = [search]);

/// Search.
#[tool(read_only)]
async fn search(_orders: &Orders) -> Result<String, ToolError> {
    Ok(String::new())
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![Finders]).run()
}
