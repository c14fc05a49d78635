//! The report section that shows each tool's reach, limits and approval.

use indicatif::BinaryBytes;
use maud::{Markup, html};
use serde_json::Value;

use super::latency;
use super::markup::{name, plain, prose};
use super::offered::tools_of;
use super::review::Review;
use crate::sources::Reach;
use crate::util::text::{self, counted};

const MAX_CHANGES: usize = 30;

pub(super) fn of(Review { clock, offered, .. }: &Review<'_>) -> Markup {
    let tools = tools_of(&offered.manifest);
    let unapproved = tools.iter().filter(|tool| !tool["review"].is_string()).count();
    html! {
        p {
            @match offered.recorded {
                Some(time) => { "These are all the tools of the last run in or before this period, which began " (clock.shown(time)) ". " }
                None => { "No run is recorded in or before this period, so these are the tools of the program that wrote this page. " }
            }
            "Each is declared read-only, and is handed only the sources shown."
            @if unapproved > 0 { " " strong { "No approval is recorded for " (counted(unapproved as u64, "tool")) "." } }
        }
        table {
            thead { tr { th { "Tool" } th { "Reach" } th { "Limits" } th { "Approval" } } }
            @for tool in tools { (row(tool, &offered.reach)) }
        }
        @if let Some(sandbox) = &offered.sandbox {
            h3 { "What the kernel enforces for all tools" }
            ul #sandbox {
                @for words in sandbox.describe() { li { (prose(&words)) } }
                @if let Some(gap) = sandbox.unenforced() { li.missing { "warning: " (gap) } }
            }
        }
        @if !offered.changes.is_empty() {
            h3 { "Changed within the period" }
            ul #changes {
                @for (time, change) in offered.changes.iter().take(MAX_CHANGES) {
                    li { (prose(&text::truncated(change, 300))) " " span.aside { (clock.shown(*time)) } }
                }
                @if offered.changes.len() > MAX_CHANGES { li { "and " (offered.changes.len() - MAX_CHANGES) " more" } }
            }
        }
    }
}

fn row(tool: &Value, reach: &Value) -> Markup {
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
                    Some(sources) => @for source in sources {
                        @let reach = Reach::from_json(&source["reach"]);
                        div { (name(source["source"].as_str().unwrap_or(""))) " " span.aside { (reach.enforcement()) } }
                        ul { @for words in reach.describe() { li.missing[words.starts_with("warning:")] { (prose(&words)) } } }
                    },
                }
                @if tool["all_tenants"] == true { div { "Marked " code { "all_tenants" } ": every tenant may see what it gives" } }
            }
            td.limits {
                div { (latency::describe(limit("timeout_ms").saturating_mul(1000))) }
                div { (limit("concurrency")) " at once" }
                div { (BinaryBytes(limit("max_output_bytes")).to_string().replace(".00", "")) " out" }
            }
            td {
                @match tool["review"].as_str() {
                    Some(review) => (plain(review)),
                    None => span.missing { "none recorded" },
                }
            }
        }
    }
}
