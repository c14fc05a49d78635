use mcp_gateway::{Gateway, ToolError, tool, tools};

#[derive(serde::Deserialize)]
struct Lookup {
    id: u32,
}

/// Search.
#[tool(read_only)]
async fn search(args: Lookup) -> Result<String, ToolError> {
    Ok(args.id.to_string())
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run()
}
