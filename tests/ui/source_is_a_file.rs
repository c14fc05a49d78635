use mcp_gateway::{Gateway, ToolError, tool, tools};

/// Search.
#[tool(read_only)]
fn search(file: &std::fs::File) -> Result<String, ToolError> {
    Ok(file.metadata()?.len().to_string())
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search])
        .run_with(async |_| Ok((std::fs::File::open("orders")?,)))
}
