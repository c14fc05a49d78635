//! `check`: everything that `serve` does before it listens; then what each tool can reach, and who may call it.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use super::grants::{Grant, Grants};
use super::launch::Launch;
use super::serve::{self, Exposure};
use super::tell;
use crate::access::{self, Tenancy, oauth::OAuth};
use crate::audit::read::{self, Filter, Source};
use crate::config::Destination;
use crate::sandbox::Sandbox;
use crate::server::startup::Startup;
use crate::tool::{HIDDEN_FROM_TENANTS, Tool};
use crate::util::text;
use crate::util::times::{Clock, Period};

const UNUSED_AFTER: &str = "30 days";
const REVIEW_HEADING: &str =
    "Read these yourself, since the gateway cannot tell whether they keep tenants apart:";

pub(super) fn run(launch: Launch<'_>) -> Result<ExitCode> {
    let Exposure { address, gate } = serve::exposure(None, &launch.startup)?;
    match launch.startup.config.audit.to {
        Destination::Files => drop(launch.startup.configured_key()?),
        Destination::Stdout => drop(launch.startup.stream_key()?),
    }
    launch.startup.shared_limit()?;
    launch.startup.metrics_address()?;
    launch.startup.spans()?;
    match gate.authenticator.oauth.as_ref().map(OAuth::probe) {
        Some(Err(error)) => tell(&format!("warning: every token would be refused: {error:#}")),
        Some(Ok(0)) => tell(
            "warning: every token would be refused: the issuer publishes no asymmetric signing key",
        ),
        _ => {}
    }
    let lines = launch.with_sources(|mut startup, sources| {
        let reach = startup.bind_sources(&sources)?;
        let sandbox = Sandbox::plan(startup.config.sandbox, &reach)?;
        let gap = sandbox.gap().map(|gap| format!("warning: {gap}"));
        let review_items: BTreeSet<_> = reach.review_items().iter().cloned().collect();
        let sections = [
            startup.catalog.tools().flat_map(described).collect(),
            section(REVIEW_HEADING, review_items),
            section("What the sandbox holds:", sandbox.in_words().into_iter().chain(gap)),
            section("Who may call what:", callers(&startup)?),
        ];
        Ok(sections.concat())
    })?;
    writeln!(
        io::stdout(),
        "{}",
        lines.iter().map(|line| text::printable_line(line)).collect::<Vec<_>>().join("\n")
    )?;
    tell(&format!("the configuration is valid; `serve` would listen on {address}"));
    Ok(ExitCode::SUCCESS)
}

/// A heading with its lines indented beneath it, or nothing if there are none.
fn section(heading: &str, lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let lines: Vec<_> = lines.into_iter().map(|line| format!("  {line}")).collect();
    if lines.is_empty() { lines } else { [vec![String::new(), heading.into()], lines].concat() }
}

fn described(tool: &Tool) -> Vec<String> {
    let mut lines = vec![tool.name().to_owned()];
    for (source, reach) in &tool.reaches {
        lines.push(format!("  {source}, {}:", reach.standing()));
        lines.extend(reach.in_words().iter().map(|words| format!("    {words}")));
    }
    if lines.len() == 1 {
        lines.push("  takes no source".into());
    }
    if tool.tenancy == Tenancy::Forbidden {
        lines.push(format!("  {HIDDEN_FROM_TENANTS}"));
    } else if tool.declared.all_tenants {
        lines.push("  marked `all_tenants`: every tenant may see what it gives".into());
    }
    lines
}

fn callers(startup: &Startup) -> Result<Vec<String>> {
    let (mut grants, clock) = (Grants::load(startup)?, Clock::local()?);
    let has_trail = startup.config.audit.to == Destination::Files;
    if has_trail && grants.has_keys() {
        let filter = Filter {
            period: Period { since: Some(clock.read(UNUSED_AFTER)?.start), until: None },
            ..Filter::default()
        };
        read::query(&Source::folder(startup.state.trail())?, &filter, &mut |record| {
            grants.note_use(record);
            Ok(())
        })?;
    }
    let unused = format!("unused: no call in the last {UNUSED_AFTER}");
    let mut lines = Vec::new();
    for Grant { who, terms, tools, warnings } in
        grants.list(startup, &clock, access::has_secret(), has_trail.then_some(&unused))?
    {
        lines.push(format!("{who}: {tools}"));
        lines.extend(terms.iter().map(|term| format!("  {term}")));
        lines.extend(warnings.iter().map(|warning| format!("  warning: {warning}")));
    }
    Ok(lines)
}
