//! The `audit query` command, which prints the call records that match a filter.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::options::{SourceFlags, Times};
use super::rows::{Form, Rows};
use crate::audit::Outcome;
use crate::audit::read::{self, Filter, Uncertainty};
use crate::cli::output::tell;
use crate::server::instance::Instance;
use crate::util::json::Document;
use crate::util::text::{self, counted};
use crate::util::times::Clock;

#[derive(clap::Args)]
pub(in crate::cli) struct Options {
    #[command(flatten)]
    times: Times,
    /// Include only this caller, by name or as the table shows it
    #[arg(long, value_name = "NAME")]
    caller: Option<String>,
    /// Include only calls made on behalf of this person
    #[arg(long, value_name = "ID")]
    subject: Option<String>,
    /// Include only calls in this tenant
    #[arg(long, value_name = "T")]
    tenant: Option<String>,
    /// Include only calls to this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Include only these outcomes, separated by commas
    #[arg(long, value_delimiter = ',', value_parser = outcomes())]
    outcome: Vec<Outcome>,
    /// Include only calls with exactly these arguments, ignoring key order and spacing
    #[arg(long, value_name = "JSON")]
    arguments: Option<String>,
    /// Include only calls whose tool recorded this id with `Reply::touched`
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    touched: Option<String>,
    /// Print complete records, as JSON Lines
    #[arg(long)]
    json: bool,
    /// Print CSV, for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    reading: SourceFlags,
}

fn outcomes() -> impl TypedValueParser<Value = Outcome> {
    PossibleValuesParser::new(Outcome::ALL.map(Outcome::name))
        .try_map(|name| Outcome::named(&name).ok_or("no such outcome"))
}

pub(super) fn run(options: Options, instance: &Instance) -> Result<ExitCode> {
    let Options {
        times,
        caller,
        subject,
        tenant,
        tool,
        outcome,
        arguments,
        touched,
        json,
        csv,
        reading,
    } = options;
    let clock = Clock::local()?;
    let period = times.period(&clock)?;
    let mut filter =
        Filter { period, caller, subject, tenant, tool, outcomes: outcome, ..Filter::default() };
    if arguments.is_some() || touched.is_some() {
        let arguments =
            arguments.as_deref().map(parse_arguments).transpose().context("--arguments")?;
        filter = filter.with_hashes(
            &reading.keys.load(instance)?,
            arguments.as_ref(),
            touched.as_deref(),
        );
    }
    let source = reading.source(instance)?;

    let form = match (json, csv) {
        (true, _) => Form::Json,
        (_, true) => Form::Csv,
        _ => Form::Table,
    };
    if form == Form::Table || period != crate::util::times::Period::default() {
        tell(&format!("calls {}", clock.described(period)));
    }
    let mut rows = Rows::new(form, clock.zone())?;
    // A table is printed only after the query ends, so it cannot collide with the progress bar.
    let mut must_clear_progress_bar = form != Form::Table && io::stdout().is_terminal();
    let uncertainty = read::query(&source, &filter, &mut |record| {
        if std::mem::take(&mut must_clear_progress_bar) {
            source.end_progress();
        }
        rows.add(record)
    })?;
    if rows.finish()? == 0 && uncertainty.is_complete() {
        tell(&format!("no such calls are recorded in {}", source.name()));
    }
    Ok(explain(&uncertainty))
}

fn parse_arguments(text: &str) -> Result<serde_json::Value> {
    let document = Document::object(text).map_err(anyhow::Error::msg)?;
    anyhow::ensure!(
        document.repeated.is_none(),
        "the JSON has a duplicate key, and such calls have no fingerprint; remove the duplicate"
    );
    Ok(document.value)
}

fn explain(uncertainty @ Uncertainty { warnings, damaged, folded, .. }: &Uncertainty) -> ExitCode {
    for warning in warnings {
        tell(&format!("warning: {}", text::printable_line(warning)));
    }
    if *damaged > 0 {
        tell(&format!(
            "error: {} of the trail could not be read, so calls may be missing from this answer; run `audit verify`",
            counted(*damaged, "damaged part")
        ));
    }
    if *folded > 0 {
        tell(&format!(
            "note: {} in floods may match too: they were merged into summary records that keep only their common fields",
            counted(*folded, "refusal")
        ));
    }
    if uncertainty.under_other_keys() > 0 {
        tell(&format!(
            "error: wrong key: {} cannot be compared, since they were hashed with an audit key that was not given; give each key as --key FILE",
            counted(uncertainty.under_other_keys(), "call")
        ));
    }
    if uncertainty.is_complete() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
