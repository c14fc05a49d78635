use mcp_gateway::{Gateway, ToolError, tools};

async fn search() -> Result<String, ToolError> {
    Ok(String::new())
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run()
}
