//! The reference gateway.

use std::process::ExitCode;

use mcp_gateway::{Gateway, tools};
use tools_citeline::{Citeline, Regulations, commands};

fn main() -> ExitCode {
    Gateway::new("citeline-gateway", tools![Regulations])
        .instructions(
            "Search first, and read a section when an excerpt is not enough. Cite by CFR \
             reference. When the search abstains, say that the loaded text does not answer.",
        )
        .command("corpus", "Download the official text from the eCFR", commands::corpus)
        .command("eval", "Score the search on a file of labelled questions", commands::eval)
        .run_with(async |setup| Ok((Citeline::open(setup).await?,)))
}
