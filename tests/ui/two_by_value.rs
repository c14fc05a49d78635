use mcp_gateway::{Gateway, ToolError, tool, tools};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Lookup {
    id: u32,
}

/// Search.
#[tool(read_only)]
async fn search(args: Lookup, limit: u32) -> Result<String, ToolError> {
    Ok(format!("{} {limit}", args.id))
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run()
}
