//! The commands that every gateway gets. Results go to standard output, all else to standard error.

mod audit;
mod call;
mod check;
mod client_config;
mod completions;
mod grants;
mod keys;
mod launch;
mod manifest;
mod own;
mod report;
mod serve;
mod signals;
mod stdio;
mod table;
mod tools;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use launch::Launch;
pub(crate) use launch::SetUp;
pub(crate) use own::OwnCommand;

use crate::access::{Caller, Origin, Transport};
use crate::audit::Who;
use crate::config::{Config, LogFormat, Setup, StateDir};
use crate::server::pipeline::Sender;
use crate::server::startup::Startup;
use crate::telemetry::log::{self, Verbosity};
use crate::tool::Catalog;
use crate::util::text;

/// Serves read-only tools over the Model Context Protocol
#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    flags: Flags,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Args)]
struct Flags {
    /// The TOML configuration
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where the audit trail and the keys are kept [default: systemd's, or the user's state directory]
    #[arg(long, global = true, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// List a tool `a.b` as `a_b`, for clients that refuse a dot in a name
    #[arg(long, global = true)]
    portable_names: bool,
}

// The OS user, for the commands that need no credentials.
#[derive(clap::Args)]
struct LocalCaller {
    /// The tenant to call as
    #[arg(long, value_name = "T", value_parser = NonEmptyStringValueParser::new())]
    tenant: Option<String>,
}

impl LocalCaller {
    fn sender(self, transport: Transport) -> Sender {
        let caller = self.tenant.into_iter().fold(Caller::os_user(), Caller::with_tenant);
        Sender { caller, origin: Origin::local(transport) }
    }
}

#[derive(Subcommand)]
enum Command {
    /// Serve the tools over HTTP (the default)
    Serve(serve::Options),
    /// Serve the tools over standard input and output, for a client that starts this program
    Stdio(LocalCaller),
    /// Print the `mcpServers` entry to paste into a desktop client or an editor
    ClientConfig(client_config::Options),
    /// List the tools
    Tools,
    /// Call one tool, without a server
    Call(call::Options),
    /// Print every tool's description, schemas, limits and parameters, as JSON to commit
    Manifest(manifest::Options),
    /// Validate the configuration, open the sources, and print what each tool can reach
    Check,
    /// Make, list, rotate and revoke the callers' keys
    #[command(subcommand)]
    Keys(keys::Command),
    /// Query, verify and prune the audit trail
    #[command(subcommand)]
    Audit(audit::Command),
    /// Write one self-contained page for a security review
    #[command(after_help = audit::options::TIMES)]
    Report(report::Options),
    /// Print the script that completes these commands in a shell
    Completions(completions::Options),
}

pub(crate) fn main(catalog: Result<Catalog>, set_up: SetUp<'_>, own: Vec<OwnCommand>) -> ExitCode {
    catalog.and_then(|catalog| run(catalog, set_up, own)).unwrap_or_else(|error| {
        let cause = error.downcast_ref::<io::Error>();
        // The reader of `| head` has all that it wants.
        if cause.is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        let is_denied = cause.is_some_and(|cause| cause.kind() == io::ErrorKind::PermissionDenied);
        let message = format!(
            "{error:#}{}",
            if is_denied { "; run it as a user who may, such as the owner or root" } else { "" }
        );
        if log::is_json() {
            tracing::error!(target: log::TOLD, "{message}");
        } else {
            tell(&format!("error: {message}"));
        }
        ExitCode::FAILURE
    })
}

fn run(mut catalog: Catalog, set_up: SetUp<'_>, own: Vec<OwnCommand>) -> Result<ExitCode> {
    let cli = Cli::command().name(catalog.name.clone()).version(catalog.version.clone());
    let mut cli = OwnCommand::add_all(&own, cli)?;
    let matches = cli.clone().get_matches_from(own::with_shared_flags_first(std::env::args_os()));
    let flags = Flags::from_arg_matches(&matches)?;
    let config = Arc::new(Config::load(flags.config.as_deref())?);
    // The other commands are read by a person.
    match matches.subcommand_name() {
        None | Some("serve") => log::init(Verbosity::Information, config.telemetry.log),
        Some("stdio") => log::init(Verbosity::WarningsAndCheckpoints, config.telemetry.log),
        Some(_) => log::init(Verbosity::Warnings, LogFormat::Text),
    }?;

    let state = StateDir::locate(flags.state_dir.clone(), &catalog.name);
    let command = match matches.subcommand() {
        None => Command::Serve(serve::Options::default()),
        Some((name, arguments)) => match own.into_iter().find(|command| command.name == name) {
            Some(command) => return command.run(&Setup::new(config, state.ok()), arguments),
            None => Command::from_arg_matches(&matches)?,
        },
    };

    if flags.portable_names || config.portable_names {
        catalog.list_portable_names();
    }
    let is_for_stdio = matches!(command, Command::Stdio(_));
    let mut launch =
        Launch { startup: Startup { catalog, config, state: state? }, set_up, is_for_stdio };
    let catalog = &launch.startup.catalog;
    match command {
        Command::Serve(options) => serve::run(options, launch),
        Command::Stdio(caller) => stdio::run(caller, launch),
        Command::ClientConfig(options) => client_config::run(options, &flags, &launch.startup),
        Command::Call(options) => call::run(options, launch),
        Command::Check => check::run(launch),
        Command::Tools => tools::run(catalog),
        Command::Manifest(options) => manifest::run(options, catalog),
        Command::Keys(command) => keys::run(command, &launch.startup),
        Command::Audit(command) => audit::run(command, &launch.startup),
        Command::Report(options) => report::run(&options, &mut launch.startup),
        Command::Completions(options) => completions::run(&options, &mut cli),
    }
}

/// Whoever runs this command, for the record of a change.
fn operator() -> Who {
    Who::new(Some(&Caller::os_user()), Origin::local(Transport::Cli))
}

/// Prints a line for the operator. Unlike `eprintln!`, it survives a closed standard error.
fn tell(message: &str) {
    if log::is_json() {
        return tracing::info!(target: log::TOLD, "{message}");
    }
    let _ = io::stderr().write_all(format!("{}\n", text::printable(message)).as_bytes());
}
