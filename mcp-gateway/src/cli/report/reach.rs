//! The report section that shows each tool's reach, limits and approval.

use std::collections::HashSet;

use anyhow::Result;
use indicatif::BinaryBytes;
use jiff::Timestamp;
use maud::{Markup, html};
use serde_json::Value;

use super::latency;
use super::markup::{first_few, name, plain, prose, short};
use super::offer::name_of;
use super::review::Review;
use super::runs::Use;
use crate::cli::shared_sources::SharedSources;
use crate::sandbox::Sandbox;
use crate::sources::Reach;
use crate::util::text::{self, counted};
use crate::util::times::Clock;

/// The most tools that are shown for each offer but the latest.
const MAX_DIFFERING: usize = 200;
const MAX_SQL: usize = 10_000;

pub(super) fn of(review @ Review { clock, offered, .. }: &Review<'_>) -> Result<Markup> {
    let tools = offered.parsed.tools();
    let unapproved = tools.iter().filter(|tool| !tool["review"].is_string()).count();
    Ok(html! {
        p {
            @match &offered.recorded {
                Some(used) => { "These are the latest tools in or before this period, from " (runs(used, clock)) ". " }
                None => { "No run is recorded in or before this period, so these are the tools of the program that wrote this page. " }
            }
            "Each is declared read-only, and is handed only the sources shown."
            @match offered.parsed.access["has_manifest"].as_bool() {
                Some(true) => " Start-up checked that they are those of the approved manifest.",
                known => {
                    @if known.is_some() { " No manifest was enforced." }
                    @if unapproved > 0 { " " strong { "No approval is recorded for " (counted(unapproved as u64, "tool")) "." } }
                }
            }
        }
        (table(tools, &offered.parsed.reach, offered.latest.sandbox.as_ref()))
        @if let Some(sandbox) = &offered.latest.sandbox {
            h3 { "What the kernel enforces on every tool’s own code" }
            ul #sandbox {
                @for words in sandbox.describe() { li { (prose(&text::truncated(&words, 2000))) } }
                @if let Some(gap) = sandbox.unenforced() { li.missing { "warning: " (gap) } }
            }
        }
        @for used in &offered.others { (other_offer(review, used)?) }
        @if offered.others_left_out > 0 {
            p.missing { "This page leaves out " (counted(offered.others_left_out as u64, "earlier set")) " of tools; choose a shorter period to see all." }
        }
        @if !offered.changes.is_empty() {
            h3 { "Changed from one start to the next" }
            ul #changes {
                @for (time, change) in &offered.changes { li { (prose(change)) " " span.aside { (clock.shown(*time)) } } }
                @if offered.changes_left_out > 0 { li { "and " (offered.changes_left_out) " more" } }
            }
        }
    })
}

/// Shows how an offer differs from the latest one. Several processes may serve at once, each with its own tools.
fn other_offer(Review { clock, offered, .. }: &Review<'_>, used: &Use) -> Result<Markup> {
    let other = used.offer.parse()?;
    let differing = offered.differing(&other);
    let names: HashSet<_> = other.tools().iter().map(name_of).collect();
    let absent: Vec<_> =
        offered.parsed.tools().iter().map(name_of).filter(|name| !names.contains(name)).collect();
    Ok(html! {
        h3 { "Also offered, by version " (short(&used.offer.version)) }
        p {
            "From " (runs(used, clock)) ". Only the tools that differ from the latest are shown."
            @if !absent.is_empty() { " Not offered: " (short(&text::listed(&absent))) "." }
        }
        @if let Some(gap) = used.offer.identity().2 { p.missing { "warning: " (gap) } }
        @if !differing.is_empty() { (table(differing.iter().copied().take(MAX_DIFFERING), &other.reach, used.offer.sandbox.as_ref())) }
        @if differing.len() > MAX_DIFFERING { p.missing { "and " (differing.len() - MAX_DIFFERING) " more" } }
    })
}

fn runs(used: &Use, clock: &Clock) -> String {
    let end = if used.end == Timestamp::MAX {
        "which may still be serving".into()
    } else {
        format!("until {}", clock.shown(used.end))
    };
    format!("{} since {}, {end}", counted(used.runs, "run"), clock.shown(used.first_start))
}

fn table<'a>(
    tools: impl IntoIterator<Item = &'a Value>,
    reach: &Value,
    sandbox: Option<&Sandbox>,
) -> Markup {
    let mut sources = SharedSources::default();
    html! {
        table {
            thead { tr { th { "Tool" } th { "Reach" } th { "Limits" } th { "Approval" } } }
            @for tool in tools { (row(tool, reach, &mut sources)) }
        }
        div.shared {
            h4 { "What a tool can reach" }
            @for source in sources.0 {
                div { (name(&source.label)) " " span.aside { (source.enforcement) } }
                (lines(source.lines))
            }
            @if let Some(sandbox) = sandbox { div.aside { (short(&sandbox.beyond_sources())) } }
        }
    }
}

fn lines(lines: Vec<String>) -> Markup {
    let line = |words: String| html! { li.missing[words.starts_with("warning:")] { (prose(&text::truncated(&words, 4000))) } };
    html! { @if !lines.is_empty() { ul { (first_few(lines, line)) } } }
}

fn source(source: &Value, shared: &mut SharedSources) -> Markup {
    let reach = Reach::from_json(&source["reach"]);
    html! {
        div { (name(&shared.add(source["source"].as_str().unwrap_or(""), &reach))) }
        (lines(reach.describe_queries()))
    }
}

fn sql(query: &Value) -> Markup {
    let sql = text::truncated(query["sql"].as_str().unwrap_or(""), MAX_SQL);
    html! { pre { (text::printable(&sql)) } }
}

fn row(tool: &Value, reach: &Value, shared: &mut SharedSources) -> Markup {
    let text = |key| tool[key].as_str().unwrap_or("");
    let limit = |key| tool["limits"][key].as_u64().unwrap_or(0);
    let summary = text("description").split("\n\n").next().unwrap_or("").replace('\n', " ");
    html! {
        tr {
            th.tool { (name(text("name"))) div.aside { (plain(&text::truncated(&summary, 200))) } }
            td {
                @match reach[text("name")].as_array() {
                    None => span.aside { "Not recorded; " code { "check" } " prints it" },
                    Some(sources) if sources.is_empty() => span.aside { "takes no source" },
                    Some(sources) => (first_few(sources, |own| source(own, shared))),
                }
                (first_few(tool["queries"].as_array().into_iter().flatten().filter(|query| query["sql"].is_string()), sql))
                @if tool["all_tenants"] == true { div { "Marked " code { "all_tenants" } ": every tenant may see what it gives" } }
            }
            td.limits {
                div { (latency::describe(limit("timeout_ms").saturating_mul(1000))) }
                div { (limit("concurrency")) " at once" }
                div { (BinaryBytes(limit("max_output_bytes")).to_string().replace(".00", "")) " out" }
            }
            td {
                @match tool["review"].as_str() {
                    Some(review) => (short(review)),
                    None => span.missing { "none recorded" },
                }
            }
        }
    }
}
