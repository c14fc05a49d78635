use mcp_gateway::{Gateway, tool, tools};

/// Search.
#[tool(read_only)]
async fn search() {
    println!();
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![search]).run()
}
