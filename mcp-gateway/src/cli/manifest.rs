//! The `manifest` command, which prints the tools for a reviewer to approve, or checks them against a file.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::output::{stdout, tell};
use crate::tool::{Catalog, manifest};
use crate::util::text;

#[derive(clap::Args)]
pub(super) struct Options {
    /// Explain how the tools differ from this manifest, and exit 1 if they do
    #[arg(long, value_name = "FILE")]
    check: Option<PathBuf>,
}

pub(super) fn run(options: Options, catalog: &Catalog) -> Result<ExitCode> {
    let Some(file) = options.check else {
        writeln!(stdout(), "{}", text::printable(&format!("{:#}", manifest::of(catalog))))?;
        return Ok(ExitCode::SUCCESS);
    };
    let drift = manifest::drift(catalog, &file)?;
    if drift.is_empty() {
        tell(&format!("the tools match {}", file.display()));
        return Ok(ExitCode::SUCCESS);
    }
    writeln!(stdout(), "{}", drift.join("\n"))?;
    tell(&manifest::drift_message(&file));
    Ok(ExitCode::FAILURE)
}
