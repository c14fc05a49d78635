//! `check`: everything that `serve` does before it listens; then what each tool can reach, and who may call it.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use super::grants::{Grant, Grants};
use super::launch::Launch;
use super::serve::{self, Exposure};
use super::tell;
use crate::access::{self, oauth::OAuth};
use crate::audit::read::{self, Filter, Source};
use crate::config::Destination;
use crate::sandbox::Sandbox;
use crate::startup::Startup;
use crate::text;
use crate::times::{Clock, Period};
use crate::tool::{Sources, Tool};

const UNUSED_AFTER: &str = "30 days";

pub(super) fn run(launch: Launch<'_>) -> Result<ExitCode> {
    let Exposure { address, gate } = serve::exposure(None, &launch.startup)?;
    launch.startup.configured_key()?;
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
    let callers = callers(&launch.startup)?;
    let (tools, sandbox) = launch.with_sources(|startup, sources| {
        let sandbox = Sandbox::plan(startup.config.sandbox, &startup.reach(&sources)?)?;
        Ok((startup.catalog.tools().flat_map(|tool| described(tool, &sources)).collect(), sandbox))
    })?;
    let held =
        sandbox.in_words().into_iter().chain(sandbox.gap().map(|gap| format!("warning: {gap}")));

    let heading = |text: &str| vec![String::new(), text.into()];
    let lines = [
        tools,
        heading("What the sandbox holds:"),
        held.map(|line| format!("  {line}")).collect(),
        heading("Who may call what:"),
        callers,
    ]
    .concat();
    writeln!(
        io::stdout(),
        "{}",
        lines.iter().map(|line| text::printable_line(line)).collect::<Vec<_>>().join("\n")
    )?;
    tell(&format!("the configuration is valid; `serve` would listen on {address}"));
    Ok(ExitCode::SUCCESS)
}

fn described(tool: &Tool, sources: &Sources) -> Vec<String> {
    let mut lines = vec![tool.name().to_owned()];
    for (source, reach) in tool.reach(sources) {
        lines.push(format!("  {source}, {}:", reach.standing()));
        lines.extend(reach.in_words().iter().map(|words| format!("    {words}")));
    }
    if lines.len() == 1 {
        lines.push("  takes no source".into());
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
        lines.push(format!("  {who}: {tools}"));
        lines.extend(terms.iter().map(|term| format!("    {term}")));
        lines.extend(warnings.iter().map(|warning| format!("    warning: {warning}")));
    }
    Ok(lines)
}
