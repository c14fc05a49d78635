//! The reference gateway's own commands, for [`Gateway::command`](mcp_gateway::Gateway::command).

mod corpus;
mod eval;
mod output;

pub use corpus::corpus;
pub use eval::eval;

/// Parses a command's arguments. Prints the usage and exits if help is requested or they are invalid.
fn parse<T: clap::Parser>(command: &str, arguments: Vec<String>) -> T {
    T::parse_from(std::iter::once(format!("citeline-gateway {command}")).chain(arguments))
}
