use mcp_gateway::{Gateway, ToolError, tool, tools};

/// Search.
#[tool(read_only)]
async fn search() -> Result<String, ToolError> {
    let count = std::rc::Rc::new(1);
    std::future::ready(()).await;
    Ok(count.to_string())
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run()
}
