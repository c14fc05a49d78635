//! The commands that every gateway gets. Results go to standard output, all else to standard error.

mod audit;
mod call;
mod launch;
mod serve;
mod signals;
mod tools;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tracing::Level;

use launch::Launch;
pub(crate) use launch::SetUp;

use crate::config::Config;
use crate::state::StateDir;
use crate::tool::Catalog;
use crate::{telemetry, text};

/// Serves read-only tools over the Model Context Protocol
#[derive(Parser)]
struct Cli {
    /// The TOML configuration
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where the audit trail and its key are kept [default: systemd's, or the user's state directory]
    #[arg(long, global = true, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the tools over HTTP (the default)
    Serve(serve::Options),
    /// List the tools
    Tools,
    /// Call one tool, without a server
    Call(call::Options),
    /// Read the audit trail
    #[command(subcommand)]
    Audit(audit::Command),
}

pub(crate) fn main(catalog: Result<Catalog>, set_up: SetUp<'_>) -> ExitCode {
    catalog.and_then(|catalog| run(catalog, set_up)).unwrap_or_else(|error| {
        // The reader of `| head` has all that it wants.
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        tell(&format!("error: {error:#}"));
        ExitCode::FAILURE
    })
}

fn run(catalog: Catalog, set_up: SetUp<'_>) -> Result<ExitCode> {
    let matches =
        Cli::command().name(catalog.name.clone()).version(catalog.version.clone()).get_matches();
    let cli = Cli::from_arg_matches(&matches)?;
    let command = cli.command.unwrap_or_else(|| Command::Serve(serve::Options::default()));
    telemetry::init(if matches!(command, Command::Serve(_)) { Level::INFO } else { Level::WARN })?;

    let config = Arc::new(Config::load(cli.config.as_deref())?);
    let state = StateDir::locate(cli.state_dir, &catalog.name)?;
    match command {
        Command::Serve(options) => serve::run(options, Launch { catalog, set_up, config, state }),
        Command::Call(options) => call::run(options, Launch { catalog, set_up, config, state }),
        Command::Tools => tools::run(&catalog),
        Command::Audit(command) => audit::run(&command, &state),
    }
}

/// Prints a line for the operator. Unlike `eprintln!`, it survives a closed standard error.
fn tell(message: &str) {
    let _ = io::stderr().write_all(format!("{}\n", text::printable(message)).as_bytes());
}
