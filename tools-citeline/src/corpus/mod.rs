//! The loaded sections, and what can be said of them as a whole.

mod edition;
mod files;
mod heading;
mod markdown;
mod xml;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use crate::citation::Reference;
use crate::section::Section;

const DIGEST: &str = include_str!("../../digest/40-cfr-141.md");
const DIGEST_NOTICE: &str = "This is a model-written summary, not the official text; check it before relying on \
    it. To load the official text, download it from www.ecfr.gov as XML, set `corpus = \"PATH\"` under \
    `[sources.citeline]` in a TOML file, and start the gateway with `--config FILE`.";
const DRINKING_WATER: (u8, u32) = (40, 141);
const MAX_PARTS_NAMED: usize = 12;

pub(crate) struct Corpus {
    /// In the regulation's order.
    pub(crate) sections: Vec<Section>,
    pub(crate) is_digest: bool,
    pub(crate) edition: String,
    /// Each title and part.
    parts: BTreeSet<(u8, u32)>,
}

impl Corpus {
    pub(crate) fn digest() -> Result<Self> {
        let sections = markdown::sections(DIGEST, DRINKING_WATER.0)?;
        Ok(Self::new(
            sections,
            true,
            "built-in digest, of the rules as amended through October 30, 2024".into(),
        ))
    }

    /// Reads eCFR XML and Markdown from a file, or from a folder and all beneath it.
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let sections = files::sections(path)?;
        let edition = edition::of(&sections);
        Ok(Self::new(sections, false, edition))
    }

    fn new(mut sections: Vec<Section>, is_digest: bool, edition: String) -> Self {
        sections.sort_by_cached_key(|section| section.citation.order());
        let parts = sections
            .iter()
            .filter_map(|section| Some((section.citation.title, section.citation.part()?)));
        Self { parts: parts.collect(), sections, is_digest, edition }
    }

    /// The positions of the sections that a reference may mean.
    pub(crate) fn find(&self, reference: &Reference) -> Vec<usize> {
        (0..self.sections.len())
            .filter(|position| reference.matches(&self.sections[*position].citation))
            .collect()
    }

    pub(crate) fn has_part(&self, part: u32) -> bool {
        self.parts.iter().any(|(_, loaded)| *loaded == part)
    }

    pub(crate) fn appendices(&self) -> usize {
        self.sections.iter().filter(|section| section.citation.is_appendix()).count()
    }

    /// Such as `66 sections and 3 appendices of 40 CFR Part 141 (..)`.
    pub(crate) fn coverage(&self) -> String {
        let mut parts: Vec<_> =
            self.parts.iter().take(MAX_PARTS_NAMED).copied().map(part_name).collect();
        if self.parts.len() > MAX_PARTS_NAMED {
            parts.push(format!("{} more parts", self.parts.len() - MAX_PARTS_NAMED));
        }
        let counted = |count, one, many| {
            (count > 0).then(|| format!("{count} {}", if count == 1 { one } else { many }))
        };
        let sections = counted(self.sections.len() - self.appendices(), "section", "sections");
        let counts: Vec<_> = sections
            .into_iter()
            .chain(counted(self.appendices(), "appendix", "appendices"))
            .collect();
        let summaries = if self.is_digest { "summaries of " } else { "" };
        format!("{summaries}{} of {}", counts.join(" and "), parts.join(", "))
    }

    /// What every answer says of where it comes from.
    pub(crate) fn provenance(&self) -> String {
        if self.is_digest { DIGEST_NOTICE.into() } else { format!("Edition: {}.", self.edition) }
    }
}

fn part_name((title, part): (u8, u32)) -> String {
    let subject = " (the National Primary Drinking Water Regulations, for US public water systems)";
    format!("{title} CFR Part {part}{}", if (title, part) == DRINKING_WATER { subject } else { "" })
}
