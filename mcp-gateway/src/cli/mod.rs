//! The commands that every gateway has. Results go to standard output, and everything else to standard error.
//!
//! Each command has a file or a folder of its name. One that needs the tools goes through `launch`, so that it starts exactly as
//! `serve` does. `grants` and `shared_sources` word what `check` and `report` both show.

mod audit;
mod call;
mod check;
mod client_config;
mod completions;
mod custom;
mod flags;
mod grants;
mod key_rights;
mod keys;
mod launch;
mod manifest;
mod output;
mod report;
mod role_grants;
mod serve;
mod shared_sources;
mod signals;
mod stdio;
mod switch;
#[cfg(target_os = "linux")]
mod systemd;
mod table;
mod tools;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

pub(crate) use custom::CustomCommand;
use flags::{Flags, LocalCaller};
use launch::Launch;
pub(crate) use launch::SetUp;
use output::tell;

use crate::config::{Config, LogFormat, Setup, StateDir};
use crate::server::instance::Instance;
use crate::telemetry::log::{self, Verbosity};
use crate::telemetry::stderr::{FlushOnDrop, OPERATOR_TARGET};
use crate::tool::Catalog;

/// Serves read-only tools over the Model Context Protocol
#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    flags: Flags,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the tools over HTTP (the default)
    Serve(serve::Options),
    /// Serve the tools over standard input and output, for a client that starts this program
    Stdio(LocalCaller),
    /// Print the `mcpServers` entry to paste into a desktop client or an editor
    ClientConfig(client_config::Options),
    /// List the tools, or disable or enable one
    Tools {
        #[command(subcommand)]
        switch: Option<switch::Command>,
    },
    /// Call one tool, without a server
    Call(call::Options),
    /// Print every tool's description, schemas, limits and parameters, as JSON to commit
    Manifest(manifest::Options),
    /// Validate the configuration, open the sources, and print what each tool can reach
    Check(check::Options),
    /// Create, list, change, rotate and revoke callers' keys
    #[command(subcommand)]
    Keys(keys::Command),
    /// Query, verify, export and prune the audit trail
    #[command(subcommand)]
    Audit(audit::Command),
    /// Write a self-contained HTML page for a security review
    #[command(after_help = audit::options::TIMES)]
    Report(report::Options),
    /// Print a shell completion script
    Completions(completions::Options),
}

pub(crate) fn main(
    catalog: Result<Catalog>,
    set_up: SetUp<'_>,
    custom: Vec<CustomCommand>,
) -> ExitCode {
    let _flush_log = FlushOnDrop;
    catalog.and_then(|catalog| run(catalog, set_up, custom)).unwrap_or_else(|error| {
        let cause = error.downcast_ref::<io::Error>();
        let is_denied = cause.is_some_and(|cause| cause.kind() == io::ErrorKind::PermissionDenied);
        let message = format!(
            "{error:#}{}",
            if is_denied {
                "; run this command as a user with permission, such as the file's owner or root"
            } else {
                ""
            }
        );
        if log::is_json() {
            tracing::error!(target: OPERATOR_TARGET, "{message}");
        } else {
            tell(&format!("error: {message}"));
        }
        ExitCode::FAILURE
    })
}

fn run(catalog: Catalog, set_up: SetUp<'_>, custom: Vec<CustomCommand>) -> Result<ExitCode> {
    let cli = Cli::command().name(catalog.name.clone()).version(catalog.version.clone());
    let mut cli = CustomCommand::add_all(&custom, cli)?;
    let matches =
        cli.clone().get_matches_from(custom::with_shared_flags_first(std::env::args_os()));
    let flags = Flags::from_arg_matches(&matches)?;
    let mut config = Config::load(flags.config.as_deref())?;
    config.portable_names |= flags.portable_names;
    // Only `serve` and `stdio` use the configured log format, because a person reads the other commands.
    match matches.subcommand_name() {
        None | Some("serve") => log::init(Verbosity::Information, config.telemetry.log),
        Some("stdio") => log::init(Verbosity::WarningsAndCheckpoints, config.telemetry.log),
        Some(_) => log::init(Verbosity::Warnings, LogFormat::Text),
    }?;

    let state = StateDir::locate(flags.state_dir.clone(), &catalog.name);
    let instance = Instance::new(catalog, config, state);
    let command = match matches.subcommand() {
        None => Command::Serve(serve::Options::default()),
        Some((name, arguments)) => match custom.into_iter().find(|command| command.name == name) {
            Some(command) => {
                return command.run(&Setup::new(instance.config, instance.state_dir), arguments);
            }
            None => Command::from_arg_matches(&matches)?,
        },
    };

    let mut launch = Launch { instance, set_up };
    let catalog = &launch.instance.catalog;
    match command {
        Command::Serve(options) => serve::run(options, launch),
        Command::Stdio(caller) => stdio::run(caller, launch),
        Command::ClientConfig(options) => client_config::run(options, &flags, &mut launch.instance),
        Command::Call(options) => call::run(options, launch),
        Command::Check(options) => check::run(options, launch),
        Command::Tools { switch: None } => tools::run(&mut launch.instance),
        Command::Tools { switch: Some(command) } => switch::run(&command, &launch.instance),
        Command::Manifest(options) => manifest::run(options, catalog),
        Command::Keys(command) => keys::run(command, &mut launch.instance),
        Command::Audit(command) => audit::run(command, &launch.instance),
        Command::Report(options) => report::run(&options, &mut launch.instance),
        Command::Completions(options) => completions::run(&options, &mut cli),
    }
}
