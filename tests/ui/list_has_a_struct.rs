use mcp_gateway::{Gateway, tools};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Lookup {
    id: u32,
}

fn main() -> std::process::ExitCode {
    Gateway::new("ui", tools![Lookup]).run()
}
