use mcp_gateway::{Gateway, tool, tools};

/// Search.
#[tool(read_only)]
async fn search() -> Result<String, std::io::Error> {
    Ok(String::new())
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run()
}
