//! One set of tools that a gateway offered, as a run's `start` record has it.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::audit::read::StoredRecord;
use crate::sandbox::Sandbox;
use crate::sources::Reach;
use crate::tool::{Catalog, manifest};

const MAX_TOOLS: usize = 5000;

/// The tools, their reach and the sandbox. The JSON is kept as text, which is many times smaller.
pub(super) struct Offer {
    pub(super) gateway: String,
    pub(super) version: String,
    manifest: String,
    reach: String,
    access: String,
    pub(super) sandbox: Option<Sandbox>,
}

pub(super) struct ParsedOffer {
    manifest: Value,
    /// The reach of each tool's sources, or null if no run recorded it.
    pub(super) reach: Value,
    /// The tables of roles and budgets, or null if no run recorded them.
    pub(super) access: Value,
}

impl Offer {
    /// Returns the offer of a `start` record, or `None` for a run that serves no tools.
    pub(super) fn of_start(record: &StoredRecord<'_>) -> Option<Self> {
        Some(Self {
            gateway: record.gateway.as_deref().unwrap_or("").into(),
            version: record.version.as_deref().unwrap_or("").into(),
            manifest: record.manifest?.get().into(),
            reach: record.reach.map_or("null", |reach| reach.get()).into(),
            access: record.access.map_or("null", |access| access.get()).into(),
            sandbox: record.sandbox.and_then(|sandbox| serde_json::from_str(sandbox.get()).ok()),
        })
    }

    pub(super) fn of_catalog(catalog: &Catalog) -> Self {
        Self {
            gateway: catalog.name.clone(),
            version: catalog.version.clone(),
            manifest: manifest::of(catalog).to_string(),
            reach: "null".into(),
            access: "null".into(),
            sandbox: None,
        }
    }

    /// Returns the parts in which two offers must differ to be shown apart.
    pub(super) fn identity(&self) -> (&str, &str, Option<String>, &str) {
        (
            &self.manifest,
            &self.reach,
            self.sandbox.as_ref().and_then(Sandbox::unenforced),
            &self.access,
        )
    }

    /// Parses the offer. An export may come from anyone, so the limits apply before any memory is spent.
    pub(super) fn parse(&self) -> Result<ParsedOffer> {
        let parse = |json: &str| -> Result<Value> {
            manifest::check_size(json)?;
            Ok(serde_json::from_str(json)?)
        };
        let manifest = parse(&self.manifest).context("`manifest`")?;
        let offer = ParsedOffer {
            manifest,
            reach: parse(&self.reach).context("`reach`")?,
            access: parse(&self.access).context("`access`")?,
        };
        let tools = offer.tools().len();
        ensure!(
            tools <= MAX_TOOLS,
            "`manifest` has more than 5,000 tools, which is the report's limit"
        );
        let names: HashSet<_> = offer.tools().iter().map(name_of).collect();
        ensure!(names.len() == tools, "`manifest` has two tools with the same name");
        Ok(offer)
    }
}

impl ParsedOffer {
    pub(super) fn tools(&self) -> &[Value] {
        self.manifest["tools"].as_array().map_or(&[], Vec::as_slice)
    }

    pub(super) fn changes_from(&self, old: &Self) -> Vec<String> {
        let mut changes = manifest::differences(&old.manifest, &self.manifest);
        let is_changed =
            |key: &&str| old.access.get(key).is_some_and(|old| *old != self.access[key]);
        let tables = ["roles", "implied_roles", "any_tenant_role", "budgets", "has_manifest"]
            .into_iter()
            .filter(is_changed);
        changes.extend(tables.map(|key| format!("the setting `{key}`: now {}", self.access[key])));
        let reaches = self.reach.as_object().into_iter().flatten();
        for (tool, sources) in reaches.filter(|(tool, sources)| old.reach[tool] != **sources) {
            let sources = sources.as_array().into_iter().flatten();
            let words: Vec<_> = sources
                .map(|source| Reach::from_json(&source["reach"]))
                .flat_map(|reach| [reach.describe(), reach.describe_queries()].concat())
                .collect();
            changes
                .extend((!words.is_empty()).then(|| format!("`{tool}`: now {}", words.join("; "))));
        }
        changes
    }
}

pub(super) fn name_of(tool: &Value) -> &str {
    tool["name"].as_str().unwrap_or("")
}
