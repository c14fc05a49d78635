//! `stdio`: serves the program that started this one, as the OS user.

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::flags::LocalCaller;
use super::launch::Launch;
use super::signals;
use crate::access::Transport;
use crate::server::protocol::Endpoint;
use crate::server::startup::Purpose;
use crate::server::transport::stdio::{self, Streams};

pub(super) fn run(caller: LocalCaller, launch: Launch<'_>) -> Result<ExitCode> {
    // Before the set-up, which may print too.
    let streams = Streams::claim().context("cannot take over standard input and output")?;
    let sender = caller.sender(Transport::Stdio);
    let calls_in_flight = launch.instance.config.limits.calls_in_flight;
    launch.run(Purpose::Stdio, async |pipeline| {
        // A client signals only once it has stopped waiting for answers, so nothing is drained.
        let stop = signals::stop_requested()?;
        tokio::select! {
            served = stdio::serve(streams, Endpoint::new(pipeline), sender, calls_in_flight) => match served {
                // A client that closes its end of the pipe has finished with the gateway.
                Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
                served => served?,
            },
            () = stop => {}
        }
        Ok(ExitCode::SUCCESS)
    })
}
