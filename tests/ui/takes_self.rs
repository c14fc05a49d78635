use mcp_gateway::{Gateway, ToolError, tool, tools};

struct Orders;

impl Orders {
    /// Search.
    #[tool(read_only)]
    async fn search(&self) -> Result<String, ToolError> {
        Ok(String::new())
    }
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![]).run()
}
