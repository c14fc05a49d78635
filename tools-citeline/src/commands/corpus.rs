//! The `corpus fetch` command, which downloads a part of the CFR for the gateway to serve.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser};
use jiff::civil::Date;
use mcp_gateway::{Setup, SetupError};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::output;
use crate::NAME;
use crate::corpus::{self, DRINKING_WATER};
use crate::download;

/// The timeout is long because the eCFR can take two minutes to start responding.
const TIMEOUT: Duration = Duration::from_mins(5);

/// Manage the regulation text that the gateway serves
#[derive(Parser)]
enum Command {
    /// Download a part from the eCFR. The gateway serves all that were fetched, in place of its digest
    Fetch(Fetch),
}

#[derive(Args)]
struct Fetch {
    /// The edition, as YYYY-MM-DD [default: the newest]
    #[arg(long)]
    date: Option<Date>,
    /// The title of the CFR
    #[arg(long, default_value_t = DRINKING_WATER.0)]
    title: u8,
    /// The part of that title
    #[arg(long, default_value_t = DRINKING_WATER.1)]
    part: u32,
    /// The eCFR, or a mirror of it
    #[arg(long, value_name = "URL", default_value = "https://www.ecfr.gov")]
    from: String,
}

#[derive(Deserialize)]
struct Titles {
    titles: Vec<Title>,
}

#[derive(Deserialize)]
struct Title {
    number: u8,
    latest_issue_date: Option<Date>,
    up_to_date_as_of: Option<Date>,
}

/// Runs `corpus fetch [--date D] [--title N] [--part N] [--from URL]`.
///
/// # Errors
///
/// Fails if the download fails or is not the requested part. Text that was fetched earlier is kept.
pub async fn corpus(setup: &Setup, arguments: Vec<String>) -> Result<ExitCode, SetupError> {
    let Command::Fetch(fetch) = super::parse("corpus", arguments);
    let settings: Map<String, Value> = setup.config(NAME)?;
    let state = setup.create_state_dir()?.to_owned();
    let keep = move || {
        let (date, xml) = fetch.download()?;
        corpus::save_fetched(&state, (fetch.title, fetch.part), date, &xml)
    };
    let (path, corpus) = tokio::task::spawn_blocking(keep)
        .await?
        .context("the fetch failed, and nothing was changed")?;

    output::print(&format!(
        "Fetched {}. {}\nKept in {}\n",
        corpus.coverage(),
        corpus.provenance(),
        path.display()
    ))?;
    match ["corpus", "url"].iter().find(|key| settings.contains_key(**key)) {
        Some(key) => output::tell(&format!(
            "The fetched text is not served while `sources.{NAME}.{key}` is set."
        )),
        None => {
            output::tell(
                "The gateway serves it from its next start. `check` indexes it in advance.",
            );
        }
    }
    if !corpus.has_drinking_water() {
        output::tell(
            "Fetched text replaces the built-in digest, so fetch Part 141 too if you want it served.",
        );
    }
    Ok(ExitCode::SUCCESS)
}

impl Fetch {
    fn download(&self) -> Result<(Date, Vec<u8>)> {
        let Self { title, part, .. } = self;
        let api = format!("{}/api/versioner/v1", self.from.trim_end_matches('/'));
        let titles =
            download::get(&format!("{api}/titles.json"), "Asking for the newest edition", TIMEOUT)?;
        let Titles { titles } =
            serde_json::from_slice(&titles).context("the eCFR's list of titles cannot be read")?;
        let listed = titles
            .iter()
            .find(|listed| listed.number == *title)
            .with_context(|| format!("the CFR has no title {title}"))?;
        let newest = listed.up_to_date_as_of.or(listed.latest_issue_date);

        let date = self
            .date
            .or(newest)
            .with_context(|| format!("the eCFR names no edition of title {title}; give --date"))?;
        let newest = newest.unwrap_or(date);
        ensure!(
            date <= newest,
            "the eCFR has title {title} only up to {newest}; give that date or an earlier one"
        );
        let url = format!("{api}/full/{date}/title-{title}.xml?part={part}");
        output::tell(&format!(
            "Downloading {title} CFR Part {part} as of {date}, which can take a minute or two."
        ));
        Ok((date, download::get(&url, "Downloading", TIMEOUT)?))
    }
}
