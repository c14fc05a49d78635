//! `check`: everything that `serve` does before it listens, and then what each tool can reach.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use super::launch::Launch;
use super::serve::{self, Exposure};
use super::tell;
use crate::text;
use crate::tool::{Sources, Tool};

pub(super) fn run(launch: Launch<'_>) -> Result<ExitCode> {
    let Exposure { address, .. } = serve::exposure(None, &launch.startup.config)?;
    launch.startup.configured_key()?;
    let report = launch.with_sources(|startup, sources| {
        Ok(startup
            .catalog
            .tools()
            .map(|tool| described(tool, &sources))
            .collect::<Vec<_>>()
            .join("\n"))
    })?;
    writeln!(io::stdout(), "{}", text::printable(&report))?;
    tell(&format!("the configuration is valid; `serve` would listen on {address}"));
    Ok(ExitCode::SUCCESS)
}

fn described(tool: &Tool, sources: &Sources) -> String {
    let mut lines = vec![tool.name().to_owned()];
    for (source, reach) in tool.reach(sources) {
        lines.push(format!("  {source}, declared by its author:"));
        lines.extend(
            reach.in_words().iter().map(|words| format!("    {}", text::printable_line(words))),
        );
    }
    if lines.len() == 1 {
        lines.push("  takes no source".into());
    }
    lines.join("\n")
}
