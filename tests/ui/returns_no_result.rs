use mcp_gateway::{Gateway, tool, tools};

/// Search.
#[tool(read_only)]
async fn search() -> String {
    String::new()
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run()
}
