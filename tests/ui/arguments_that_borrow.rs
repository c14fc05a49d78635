use mcp_gateway::{Gateway, ToolError, tool, tools};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Lookup<'a> {
    id: &'a str,
}

/// Search.
#[tool(read_only)]
async fn search(args: Lookup<'_>) -> Result<String, ToolError> {
    Ok(args.id.into())
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run()
}
