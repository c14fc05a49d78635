use mcp_gateway::{Gateway, tool, tools};

/// Search.
#[tool(read_only)]
struct Search;

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![]).run()
}
