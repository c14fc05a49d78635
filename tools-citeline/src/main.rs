//! The reference gateway.

use std::process::ExitCode;

use mcp_gateway::{Gateway, tools};
use tools_citeline::{Citeline, Regulations};

fn main() -> ExitCode {
    Gateway::new("citeline-gateway", tools![Regulations])
        .instructions(
            "Search first, and read a section when an excerpt is not enough. Cite by CFR \
             reference. When the search abstains, say that the loaded text does not answer.",
        )
        .run_with(async |setup| Ok((Citeline::open(setup)?,)))
}
