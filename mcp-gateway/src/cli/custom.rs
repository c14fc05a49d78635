//! The custom subcommands that an author adds with `Gateway::command`.

use std::ffi::OsString;
use std::fmt;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Arg, ArgMatches};
use tokio::runtime::Runtime;

use super::launch;
use crate::config::{Setup, SetupError};

const SHARED_FLAGS: [&str; 2] = ["--config", "--state-dir"];
const ARGUMENTS: &str = "ARGUMENTS";

type Run = Box<dyn FnOnce(&Setup, Vec<String>, &Runtime) -> Result<ExitCode, SetupError> + Send>;

pub(crate) struct CustomCommand {
    pub(crate) name: String,
    pub(crate) about: String,
    pub(crate) run: Run,
}

impl CustomCommand {
    pub(super) fn add_all(commands: &[Self], cli: clap::Command) -> Result<clap::Command> {
        commands.iter().try_fold(cli, |cli, Self { name, about, .. }| {
            let is_free = name != "help" && cli.find_subcommand(name).is_none();
            ensure!(is_free, "the command name `{name}` is taken; give `Gateway::command` another");
            ensure!(
                name.starts_with(char::is_alphanumeric),
                "the command name {name:?} must start with a letter or digit"
            );
            let arguments =
                Arg::new(ARGUMENTS).num_args(0..).allow_hyphen_values(true).trailing_var_arg(true);
            // The help flag is disabled so that the author's own parser receives `--help`.
            Ok(cli.subcommand(
                clap::Command::new(name).about(about).disable_help_flag(true).arg(arguments),
            ))
        })
    }

    pub(super) fn run(self, setup: &Setup, matches: &ArgMatches) -> Result<ExitCode> {
        let arguments = matches.get_many(ARGUMENTS).into_iter().flatten().cloned().collect();
        launch::on_set_up_runtime(|runtime| {
            (self.run)(setup, arguments, runtime).map_err(|error| setup.redacted(&error))
        })
    }
}

impl fmt::Debug for CustomCommand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(formatter)
    }
}

/// Moves the global flags to the front, so that a custom subcommand does not take them as its arguments.
pub(super) fn with_shared_flags_first(
    mut arguments: impl Iterator<Item = OsString>,
) -> Vec<OsString> {
    let mut first: Vec<_> = arguments.next().into_iter().collect();
    let mut rest = Vec::new();
    while let Some(argument) = arguments.next() {
        let text = argument.to_string_lossy();
        match text.split_once('=') {
            Some((flag, _)) if SHARED_FLAGS.contains(&flag) => first.push(argument),
            None if SHARED_FLAGS.contains(&&*text) => match arguments.next() {
                Some(value) => first.extend([argument, value]),
                None => rest.push(argument),
            },
            None if text == "--portable-names" => first.push(argument),
            None if text == "--" => {
                rest.extend(std::iter::once(argument).chain(arguments.by_ref()));
            }
            _ => rest.push(argument),
        }
    }
    [first, rest].concat()
}
