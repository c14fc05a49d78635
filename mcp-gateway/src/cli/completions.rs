//! The `completions` command, which prints a shell completion script.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap_complete::Shell;

use super::output::stdout;

#[derive(clap::Args)]
pub(super) struct Options {
    shell: Shell,
}

pub(super) fn run(options: &Options, cli: &mut clap::Command) -> Result<ExitCode> {
    // A shell identifies the program by its file name, which may differ from the gateway's name.
    let program = std::env::args_os().next().unwrap_or_default();
    let program = Path::new(&program).file_stem().unwrap_or_default().to_string_lossy();
    // The script is buffered because `generate` would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(options.shell, cli, program, &mut script);
    stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
