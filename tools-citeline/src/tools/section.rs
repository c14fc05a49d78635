//! The `regulations.section` tool.

use std::fmt;

use mcp_gateway::{Reply, ToolError, tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pages::Pages;
use crate::Citeline;
use crate::citation::Reference;
use crate::citeline::Backend;
use crate::corpus::Corpus;
use crate::section::{Section, collapse_whitespace};

const MAX_CHOICES_NAMED: usize = 10;
const NO_TEXT: &str = "This gateway searches through a citeline service, which cannot give a section's text. \
    Give the section's link from regulations.search.";

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Lookup {
    /// Such as `141.80`, `40 CFR 141.80(c)` or `Appendix B to Subpart Q of Part 141`.
    #[schemars(length(min = 1, max = 200))]
    citation: String,
    /// Which page of a long section. The default is the first, or the one where the cited paragraph starts.
    #[schemars(range(min = 1, max = 10_000))]
    page: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Reading {
    /// Such as `40 CFR 141.80`.
    citation: String,
    title: String,
    /// This page, as Markdown. A `^` starts a footnote's mark or an exponent.
    text: String,
    page: usize,
    pages: usize,
    /// How to get the next page, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
    /// Says when the cited paragraph was not found.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    /// The section's page in the eCFR.
    url: String,
    /// Where the text comes from, and how far to trust it.
    source: String,
}

/// Read one section or appendix of the drinking water regulations (40 CFR Part 141) by its
/// citation, with its tables. A long one comes in pages.
#[tool(read_only, all_tenants, name = "regulations.section", title = "Read a section")]
pub(crate) fn read_section(args: Lookup, citeline: &Citeline) -> Result<Reply<Reading>, ToolError> {
    let Backend::Local(library) = &citeline.0 else {
        return Err(ToolError::for_model(NO_TEXT));
    };
    let corpus = library.corpus();
    let refuse = |cause: String| ToolError::for_model(format!("{cause}\n{}", corpus.provenance()));
    let (section, paragraph) = find(corpus, &args.citation).map_err(refuse)?;
    let citation = section.citation.to_string();

    let mut pages = Pages::of(section);
    let count = pages.texts.len();
    let number = args.page.or_else(|| Some(pages.start_of(paragraph?)? + 1)).unwrap_or(1);
    if number > count {
        return Err(refuse(format!("The last page of {citation} is page {count}.")));
    }
    let next = format!(
        "For the next page, call regulations.section with citation \"{citation}\" and page {}.",
        number + 1
    );
    // The digest has no lettered paragraphs, so a missing one is not reported.
    let unfound = paragraph.filter(|letter| !corpus.is_digest && pages.start_of(*letter).is_none());
    let page = Reading {
        citation,
        title: section.title.clone(),
        text: pages.texts.swap_remove(number - 1),
        page: number,
        pages: count,
        next: (number < count).then_some(next),
        note: unfound.map(|letter| format!("No paragraph ({letter}) was found in this section.")),
        url: section.citation.link(),
        source: corpus.provenance(),
    };
    let text = page.to_string();
    Ok(Reply::new(page).text(text))
}

/// Returns the cited section and paragraph letter, or an error message for the model.
fn find<'a>(corpus: &'a Corpus, written: &str) -> Result<(&'a Section, Option<char>), String> {
    // Try an exact match first, so that any citation from a search is found, however unusual its name.
    let written = collapse_whitespace(written);
    if let Some(section) = corpus
        .sections
        .iter()
        .find(|section| section.citation.to_string().eq_ignore_ascii_case(&written))
    {
        return Ok((section, None));
    }
    let references = Reference::all_in(&written);
    let reference = match &references[..] {
        [reference] => reference,
        [] => return Err("That is not a section's citation. Write it like `141.80`, or use regulations.search to find one.".into()),
        _ => return Err("That cites several sections. Ask for one at a time.".into()),
    };
    match corpus.find(reference)[..] {
        [position] => Ok((&corpus.sections[position], reference.paragraph)),
        [] => Err(format!(
            "That section is not loaded. Covered: {}. Use regulations.search to find a related one.",
            corpus.coverage()
        )),
        ref several => {
            let choices = several
                .iter()
                .take(MAX_CHOICES_NAMED)
                .map(|position| corpus.sections[*position].citation.to_string());
            Err(format!(
                "That could mean {}. Give the whole citation.",
                choices.collect::<Vec<_>>().join(", or ")
            ))
        }
    }
}

impl fmt::Display for Reading {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} - {}", self.citation, self.title)?;
        if self.pages > 1 {
            write!(formatter, " (page {} of {})", self.page, self.pages)?;
        }
        writeln!(formatter, "\n{}\n\n{}\n", self.url, self.text)?;
        for line in self.note.iter().chain(&self.next) {
            writeln!(formatter, "{line}")?;
        }
        formatter.write_str(&self.source)
    }
}
