//! `stdio`: serves the program that started this one, as the OS user.

use std::process::ExitCode;

use anyhow::{Context, Result};

use super::launch::{Launch, Stdout};
use super::{LocalCaller, signals};
use crate::access::Transport;
use crate::protocol::Endpoint;
use crate::transport::stdio::{self, Streams};

pub(super) fn run(caller: LocalCaller, launch: Launch<'_>) -> Result<ExitCode> {
    // Before the set-up, which may print too.
    let streams = Streams::claim().context("cannot take over standard input and output")?;
    let (sender, limits) = (caller.sender(Transport::Stdio), launch.startup.config.limits);
    launch.run(Stdout::Taken, async |pipeline| {
        // A client signals only once it has stopped waiting for answers, so nothing is drained.
        let stop = signals::stop_requested()?;
        tokio::select! {
            served = stdio::serve(streams, Endpoint::new(pipeline), sender, limits) => served?,
            () = stop => {}
        }
        Ok(ExitCode::SUCCESS)
    })
}
