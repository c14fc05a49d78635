//! `stdio`: serves the program that started this one, as the OS user.

use std::process::ExitCode;

use anyhow::{Context, Result};

use super::launch::Launch;
use super::{LocalCaller, signals};
use crate::access::Transport;
use crate::server::protocol::Endpoint;
use crate::server::transport::stdio::{self, Streams};

pub(super) fn run(caller: LocalCaller, launch: Launch<'_>) -> Result<ExitCode> {
    // Before the set-up, which may print too.
    let streams = Streams::claim().context("cannot take over standard input and output")?;
    let (sender, calls_in_flight) =
        (caller.sender(Transport::Stdio), launch.startup.config.limits.calls_in_flight);
    let prepared = launch.startup.prepare_local()?;
    launch.run(prepared, async |pipeline| {
        // A client signals only once it has stopped waiting for answers, so nothing is drained.
        let stop = signals::stop_requested()?;
        tokio::select! {
            served = stdio::serve(streams, Endpoint::new(pipeline), sender, calls_in_flight) => served?,
            () = stop => {}
        }
        Ok(ExitCode::SUCCESS)
    })
}
