//! `audit`: querying, verifying and pruning the trail.

pub(super) mod options;
mod prune;
mod query;
mod rows;
mod verify;

use std::process::ExitCode;

use anyhow::Result;

use crate::server::instance::Instance;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Print the call records, oldest first
    #[command(after_help = options::TIMES)]
    Query(Box<query::Options>),
    /// Check that no record was changed, removed or moved, and exit 1 if one was
    Verify(options::Verifying),
    /// Print each run's last record, to keep elsewhere for `verify --checkpoint`
    Checkpoint(options::Verifying),
    /// Remove old records, so that what remains still verifies
    #[command(after_help = options::TIMES)]
    Prune(prune::Options),
}

pub(super) fn run(command: Command, instance: &Instance) -> Result<ExitCode> {
    match command {
        Command::Query(options) => query::run(*options, instance),
        Command::Verify(options) => verify::run(&options, instance),
        Command::Checkpoint(options) => verify::print_checkpoints(&options, instance),
        Command::Prune(options) => prune::run(&options, instance),
    }
}
