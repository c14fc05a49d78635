//! `audit`: reading the trail.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::Result;

use super::tell;
use crate::audit::{self, Stored};
use crate::state::StateDir;
use crate::text;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Print the call records, oldest first
    Query {
        /// Print each record whole, as JSON Lines
        #[arg(long)]
        json: bool,
    },
}

pub(super) fn run(command: &Command, state: &StateDir) -> Result<ExitCode> {
    let Command::Query { json } = command;
    let trail = state.trail();
    let mut out = BufWriter::new(io::stdout().lock());
    let mut is_first = true;
    if trail.try_exists()? {
        audit::read(&trail, |record| {
            if record.event != "call" {
                return Ok(());
            }
            if std::mem::take(&mut is_first) && !json {
                writeln!(out, "{}", row(["TIME (UTC)", "CALLER", "OUTCOME", "MS", "TOOL"]))?;
            }
            let line = if *json { record.line } else { table_row(&record) };
            Ok(writeln!(out, "{}", text::printable_line(&line))?)
        })?;
    }
    out.flush()?;
    if is_first {
        tell(&format!("no calls are recorded in {}", trail.display()));
    }
    Ok(ExitCode::SUCCESS)
}

fn table_row(record: &Stored) -> String {
    let milliseconds =
        record.duration_us.map(|micros| format!("{}.{}", micros / 1000, micros % 1000 / 100));
    let time = record.time.strftime("%F %T").to_string();
    let caller = record.caller.as_ref().or(record.auth.as_ref());
    let cells =
        [Some(&time), caller, record.outcome.as_ref(), milliseconds.as_ref(), record.tool.as_ref()];
    row(cells.map(|cell| cell.map_or("-", String::as_str)))
}

// The tool comes last: an unknown one's name is the caller's text, and could pose as other columns.
fn row([time, caller, outcome, milliseconds, tool]: [&str; 5]) -> String {
    format!("{time:<19}  {caller:<16}  {outcome:<17}  {milliseconds:>8}  {tool}")
}
